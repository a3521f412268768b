//! What those who wait for a rollout see on the hub.

use super::*;

fn workload(kind: &str, size: i32) -> Value {
    object(kind, json!({"spec": {"replicas": size}}))
}

fn pods(total: i32, updated: i32, ready: i32) -> Value {
    json!({
        "observedGeneration": 2, "replicas": total, "updatedReplicas": updated,
        "readyReplicas": ready, "availableReplicas": ready,
    })
}

fn with_conditions(conditions: &[(&str, &str, &str)]) -> AggregatedStatusItem {
    let condition = |(name, status, reason): &(&str, &str, &str)| json!({"type": name, "status": status, "reason": reason, "message": reason.to_lowercase()});
    let mut status = pods(3, 3, 3);
    status.set_at(&["conditions"], Value::from_iter(conditions.iter().map(condition)));
    report(&workload("Deployment", 3), status)
}

fn done() -> AggregatedStatusItem {
    with_conditions(&[("Available", "True", "Up"), ("Progressing", "True", "NewReplicaSetAvailable")])
}

fn condition(name: &str, items: &[AggregatedStatusItem]) -> String {
    let status = merged(&workload("Deployment", 3), Sum, items);
    let summary = |condition: &Value| ["status", "reason", "message"].map(|field| condition.str_at(&[field])).join(" ");
    status.find_condition(name).map(summary).unwrap_or_default()
}

#[test]
fn counts_are_summed_and_saturate() {
    let web = workload("ReplicaSet", 3);
    let sum = |total| merged(&web, Sum, &[report(&web, pods(total, 0, 0)), report(&web, pods(total, 0, 1))]);
    assert_eq!(sum(3), json!({"observedGeneration": 2, "replicas": 6, "readyReplicas": 1, "availableReplicas": 1}));
    assert_eq!(sum(i32::MAX)["replicas"], i32::MAX);
}

#[test]
fn no_count_exceeds_what_the_hub_allows() {
    let web = workload("StatefulSet", 3);
    let status =
        json!({"replicas": 2, "updatedReplicas": 9, "readyReplicas": 1, "availableReplicas": 2, "currentReplicas": -1});
    let allowed = json!({"replicas": 2, "updatedReplicas": 2, "readyReplicas": 1, "availableReplicas": 1});
    assert_eq!(merged(&web, Sum, &[report(&web, status)]), allowed);
}

#[test]
fn a_generation_is_observed_only_when_every_copy_has_seen_it() {
    let item = |copy: i32, seen: i32, from: i32| AggregatedStatusItem {
        status: Some(
            (&json!({"generation": copy, "observedGeneration": seen, "resourceTemplateGeneration": from})).into(),
        ),
        applied: true,
        ..silent()
    };
    for kind in
        ["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "PodDisruptionBudget", "HorizontalPodAutoscaler"]
    {
        let template = object(kind, json!({"status": {"observedGeneration": 1}}));
        let observed = |items: &[_]| merged(&template, Sum, items).int_at(&["observedGeneration"]);
        assert_eq!(observed(&[item(7, 7, 2), report(&template, json!({"observedGeneration": 2}))]), 2, "{kind}");
        assert_eq!(observed(&[]), 2, "{kind} scaled to zero");
        let unsettled = AggregatedStatusItem { applied: false, ..item(1, 1, 2) };
        for laggard in [item(7, 6, 2), item(7, 7, 1), item(0, 0, 2), silent(), unsettled] {
            assert_eq!(observed(&[item(7, 7, 2), laggard]), 1, "{kind}");
        }
    }
}

#[test]
fn a_condition_holds_when_it_does_everywhere() {
    let from_karmada = report(&workload("Deployment", 3), pods(3, 3, 3));
    for items in [&[done(), done()][..], &[done(), from_karmada], &[]] {
        assert!(condition("Available", items).starts_with("True MinimumReplicasAvailable"));
        assert!(condition("Progressing", items).starts_with("True NewReplicaSetAvailable"));
        assert_eq!(condition("ReplicaFailure", items), "");
    }
}

#[test]
fn a_failure_is_copied_up_with_its_cluster() {
    let refused = |item| AggregatedStatusItem { applied: false, applied_message: "denied".into(), ..item };
    for (name, item, expected) in [
        ("Available", with_conditions(&[("Available", "False", "Down")]), "False Down m2: down"),
        ("Available", silent(), "Unknown AwaitingReport m2: not reported yet"),
        ("Available", unreachable(done()), "Unknown ClusterUnreachable m2: its last report is out of date"),
        ("Available", refused(silent()), "False ApplyFailed m2: denied"),
        ("Progressing", refused(done()), "False ApplyFailed m2: denied"),
        ("Progressing", with_conditions(&[("Progressing", "True", "Rolling")]), "True Rolling m2: rolling"),
        ("ReplicaFailure", with_conditions(&[("ReplicaFailure", "True", "Quota")]), "True Quota m2: quota"),
    ] {
        assert_eq!(condition(name, &[done(), item]), expected);
    }
    assert!(condition("Available", &[refused(done())]).starts_with("True"));
    let stuck = with_conditions(&[("Progressing", "False", "ProgressDeadlineExceeded")]);
    assert_eq!(
        condition("Progressing", &[refused(silent()), stuck]),
        "False ProgressDeadlineExceeded m2: progressdeadlineexceeded; m1: denied"
    );
}

#[test]
fn a_message_stays_short_in_a_large_fleet() {
    let refused = AggregatedStatusItem { applied_message: "é".repeat(10_000), ..silent() };
    let message = condition("Available", &vec![refused; 100]);
    assert!(message.ends_with("; and 95 more") && message.chars().count() < 2600);
}

#[test]
fn timestamps_move_only_with_the_status() {
    let since = |status| {
        let conditions = json!([{"type": "Available", "status": status, "lastTransitionTime": "2020-01-01T00:00:00Z"}]);
        let template = object("Deployment", json!({"status": {"conditions": conditions}}));
        merged(&template, Sum, &[done()])["conditions"][0]["lastTransitionTime"].clone()
    };
    assert_eq!([since("True"), since("False")], ["2020-01-01T00:00:00Z", NOW]);
}

#[test]
fn what_departed_copies_reported_is_withdrawn() {
    let mut web = workload("Deployment", 3);
    web.set_at(&["status"], merged(&web, Sum, &[done()]));
    let status = merged(&web, Sum, &[silent()]);
    assert_eq!((status.count_at(&["readyReplicas"]), status.is_condition_true("Available")), (0, false));
}

#[test]
fn the_slowest_copy_is_shown_and_a_silent_one_has_nothing_ready() {
    let web = workload("Deployment", 4);
    let counts = |other| {
        let status = merged(&web, Slowest, &[report(&web, pods(4, 4, 4)), other]);
        ["replicas", "updatedReplicas", "readyReplicas"].map(|field| status.count_at(&[field]))
    };
    assert_eq!(counts(report(&web, pods(4, 4, 4))), [4, 4, 4]);
    assert_eq!(counts(report(&web, pods(4, 4, 1))), [4, 4, 1]);
    assert_eq!(counts(report(&web, pods(5, 4, 4))), [5, 4, 4]);
    assert_eq!(counts(report(&workload("Deployment", 2), pods(2, 2, 2))), [4, 4, 4]);
    assert_eq!(counts(unreachable(report(&web, pods(4, 4, 4)))), [4, 0, 0]);
    assert_eq!(counts(silent()), [4, 0, 0]);
}

#[test]
fn a_copy_that_an_override_has_changed_is_not_updated_yet() {
    let mut web = workload("Deployment", 4);
    web.set_at(&["status"], pods(4, 4, 4));
    let mut behind = pods(4, 4, 4);
    behind.set_at(&["observedGeneration"], 1);
    assert_eq!(merged(&web, Slowest, &[report(&web, behind)]).count_at(&["updatedReplicas"]), 0);
}

#[test]
fn revisions_differ_while_they_do_in_any_copy() {
    let db = workload("StatefulSet", 1);
    let at = |current, update| report(&db, json!({"currentRevision": current, "updateRevision": update}));
    let revisions = |items: &[_]| {
        let status = merged(&db, Slowest, items);
        ["currentRevision", "updateRevision"].map(|field| status[field].clone())
    };
    assert_eq!(revisions(&[at("b", "b"), at("x", "y")]), ["x", "y"]);
    assert_eq!(revisions(&[at("", ""), at("b", "b"), at("y", "y")]), ["b", "b"]);
}

#[test]
fn a_silent_daemon_set_keeps_the_slowest_count_from_completing() {
    let agent = object("DaemonSet", json!({}));
    let on = |nodes| report(&agent, json!({"desiredNumberScheduled": nodes, "numberAvailable": nodes}));
    let counts = |counting, other| {
        let status = merged(&agent, counting, &[on(2), other]);
        (status.count_at(&["numberAvailable"]), status.count_at(&["desiredNumberScheduled"]))
    };
    assert_eq!(counts(Slowest, on(5)), (7, 7));
    assert_eq!(counts(Slowest, unreachable(on(5))), (2, 7));
    assert_eq!(counts(Slowest, silent()), (2, 3));
    assert_eq!(counts(Sum, unreachable(on(5))), (7, 7));
}

/// Whether `kubectl rollout status` and Helm would each take these counts for a finished rollout.
fn finished(size: i32, status: &Value) -> (bool, bool) {
    let [total, updated, available] =
        ["replicas", "updatedReplicas", "availableReplicas"].map(|field| status.count_at(&[field]));
    let kubectl = updated >= size && total <= updated && available >= updated;
    (kubectl, kubectl && total == size)
}

proptest! {
    #[test]
    fn the_slowest_count_finishes_when_every_copy_has(
        size in 1..4,
        copies in proptest::collection::vec((0..4, 0..2, 0..2, 0..2), 1..4),
    ) {
        let copies = copies.into_iter().map(|(own_size, missing, old, unready): (i32, i32, i32, i32)| {
            let updated = (own_size - missing).max(0);
            (own_size, pods(updated + old, updated, (updated + old - unready).max(0)))
        });
        let (items, finishes): (Vec<_>, Vec<_>) = copies
            .map(|(own_size, status)| (report(&workload("Deployment", own_size), status.clone()), finished(own_size, &status)))
            .unzip();
        let everywhere = (finishes.iter().all(|finished| finished.0), finishes.iter().all(|finished| finished.1));
        prop_assert_eq!(finished(size, &merged(&workload("Deployment", size), Slowest, &items)), everywhere);
    }
}
