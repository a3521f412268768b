use std::sync::Arc;

use jiff::Timestamp;
use keelson_api::{cluster::Cluster, policy::OverridePolicy, strategy::StrategySpec, work::ResourceBinding};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::{
    gate::GateAnswer,
    revision::{Identity, Revision},
    *,
};
use crate::admission::validation;

const NAMES: [&str; 5] = ["a", "b", "c", "d", "e"];

/// Five clusters on revision `old`, of which `a` is the canary, `b` to `d` are the middle, and `e` has no stage.
struct Fixture {
    rollout: Rollout,
    strategy: StrategySpec,
    clusters: Vec<Cluster>,
    health: BTreeMap<&'static str, RevisionHealth>,
    unaffected: Vec<&'static str>,
    absent: Vec<&'static str>,
    gate: GateAnswer,
    clock: Clock,
}

fn unhealthy() -> RevisionHealth {
    RevisionHealth::Unhealthy("no pod is up".into())
}

fn cluster(name: &str, is_ready: bool, is_cordoned: bool) -> Cluster {
    let cordon = is_cordoned.then(|| json!({"key": "cluster.karmada.io/unschedulable", "effect": "NoSchedule"}));
    let ready = json!({"type": "Ready", "status": if is_ready { "True" } else { "False" }, "reason": "", "message": "",
                       "lastTransitionTime": "2026-01-01T00:00:00Z"});
    let spec = json!({"syncMode": "Push", "taints": Vec::from_iter(cordon)});
    serde_json::from_value(json!({"metadata": {"name": name}, "spec": spec, "status": {"conditions": [ready]}}))
        .unwrap()
}

impl Fixture {
    fn new(extra: Value) -> Self {
        let mut strategy = json!({"progressDeadlineSeconds": 60, "stages": [
            {"name": "canary", "clusters": {"clusterNames": ["a"]}, "soakSeconds": 10},
            {"name": "middle", "clusters": {"clusterNames": ["a", "b", "c", "d"]}, "maxConcurrency": "67%"},
        ]});
        json_patch::merge(&mut strategy, &extra);
        let mut rollout = Rollout { phase: Phase::Complete, target: "old".into(), ..Default::default() };
        rollout.set_target("new");
        Self {
            rollout,
            strategy: serde_json::from_value(strategy).unwrap(),
            clusters: NAMES.map(|name| cluster(name, true, false)).into(),
            health: NAMES.map(|name| (name, unhealthy())).into(),
            unaffected: Vec::new(),
            absent: Vec::new(),
            gate: GateAnswer::Pending,
            clock: Clock { now: Timestamp::UNIX_EPOCH, watching_since: Timestamp::UNIX_EPOCH },
        }
    }

    /// Lets time pass, and advances as a manager would: from the stored text, until nothing changes.
    fn after(&mut self, seconds: i64) -> &mut Self {
        self.clock.now += jiff::SignedDuration::from_secs(seconds);
        for _ in 0..2 * NAMES.len() {
            let mut stored = Default::default();
            self.rollout.write_to_release(&mut stored);
            self.rollout = Rollout::of_release(&stored).unwrap();
            let before = self.rollout.clone();
            let progress = self.clusters.iter().map(|cluster| {
                let name = cluster.metadata.name.as_deref().unwrap();
                let has_target = self.rollout.revision_for(name) == Some(&self.rollout.target);
                let health =
                    Some(self.health[name].clone()).filter(|health| has_target || *health == RevisionHealth::Suspended);
                let is_left_out = self.rollout.record.behind(name).is_some() || !self.rollout.record.is_catching_up;
                ClusterProgress {
                    cluster,
                    is_target: !self.absent.contains(&name),
                    is_affected: !self.unaffected.contains(&name) && is_left_out,
                    health: health.unwrap_or_else(unhealthy),
                }
            });
            let progress: Vec<_> = progress.collect();
            self.rollout.advance(&self.strategy, &progress, &|_| self.gate.clone(), self.clock);
            if self.rollout == before {
                return self;
            }
        }
        panic!("it never settles: {:?}", self.rollout);
    }

    fn reports(&mut self, names: &[&'static str], health: RevisionHealth) -> &mut Self {
        self.health.extend(names.iter().map(|&name| (name, health.clone())));
        self.after(0)
    }

    fn command(&mut self, command: RolloutCommand) -> &mut Self {
        self.rollout.apply_command(&command).unwrap();
        self.after(0)
    }

    /// The clusters that have the target.
    fn reached(&self) -> String {
        NAMES.into_iter().filter(|name| self.rollout.revision_for(name) == Some(&self.rollout.target)).collect()
    }

    #[track_caller]
    fn expect(&mut self, phase: Phase, reached: &str) -> &mut Self {
        assert_eq!((self.rollout.phase, &*self.reached()), (phase, reached), "{:?}", self.rollout);
        self
    }
}

use Phase::*;

#[test]
fn stages_go_in_order_within_their_concurrency_after_their_soak() {
    let mut fixture = Fixture::new(json!({}));
    fixture
        .after(0)
        .expect(Progressing, "a")
        .reports(&["a"], RevisionHealth::Healthy)
        .after(10)
        .expect(Progressing, "a");
    fixture.after(1).expect(Progressing, "abc").reports(&["c"], RevisionHealth::Healthy).expect(Progressing, "abcd");
    fixture.reports(&["b", "d"], RevisionHealth::Healthy).expect(Progressing, "abcde");
    fixture.reports(&["e"], RevisionHealth::Healthy).expect(Complete, "abcde");
    assert_eq!(fixture.rollout.revisions(), ["new", "old"].into());
    fixture.command(RolloutCommand::Undo).expect(RolledBack, "");
}

#[test]
fn a_failure_halts_or_rolls_back_and_resuming_tries_again() {
    for (how, phase, reached) in [("Pause", Halted, "a"), ("Rollback", RolledBack, "")] {
        let mut fixture = Fixture::new(json!({"onFailure": how}));
        fixture.after(0).after(60).expect(Progressing, "a").after(1).expect(phase, reached);
        assert!(fixture.rollout.message.contains("in a: not healthy within 60 s: no pod is up"));
        fixture.reports(&["a"], RevisionHealth::Healthy).after(100).expect(phase, reached);
        assert_eq!(fixture.rollout.apply_command(&RolloutCommand::Approve(None)), Err(CommandRefused::Stopped));
        fixture.command(RolloutCommand::Resume).expect(Progressing, "a").after(11).expect(Progressing, "abc");
    }
}

#[test]
fn with_no_earlier_revision_a_rollback_is_a_halt() {
    let mut fixture = Fixture::new(json!({"onFailure": "Rollback"}));
    fixture.rollout.stable = None;
    fixture.after(0).after(61).expect(Halted, "a");
    assert_eq!(
        (fixture.rollout.revision_for("b"), fixture.rollout.clone().apply_command(&RolloutCommand::Undo)),
        (None, Err(CommandRefused::NoEarlierRevision))
    );
}

#[test]
fn failures_within_the_budget_are_passed_over() {
    let mut fixture = Fixture::new(json!({"maxFailures": "39%"}));
    fixture.after(0).after(61).expect(Progressing, "abc").after(61).expect(Halted, "abc");
    let mut fixture = Fixture::new(json!({"maxFailures": 1}));
    fixture.reports(&["b", "c", "d", "e"], RevisionHealth::Healthy).after(61).expect(Complete, "abcde");
    assert!(fixture.rollout.message.contains("failed in a"));
}

#[test]
fn a_copy_that_flaps_never_passes_and_runs_out_of_time() {
    let mut fixture = Fixture::new(json!({}));
    for _ in 0..2 {
        fixture.after(0).after(25).reports(&["a"], RevisionHealth::Healthy).after(9).reports(&["a"], unhealthy());
        fixture.expect(Progressing, "a");
    }
    fixture.after(11).expect(Halted, "a");
}

#[test]
fn a_relapse_holds_up_the_later_stages() {
    let mut fixture = Fixture::new(json!({}));
    fixture.reports(&["a"], RevisionHealth::Healthy).after(11).reports(&["a"], unhealthy());
    fixture.reports(&["b", "c"], RevisionHealth::Healthy).expect(Progressing, "abc").after(61).expect(Halted, "abc");
}

#[test]
fn time_without_a_manager_or_with_dispatching_suspended_does_not_count() {
    let mut fixture = Fixture::new(json!({}));
    fixture.reports(&["a"], RevisionHealth::Suspended).after(1000).expect(Progressing, "");
    fixture
        .reports(&["a"], unhealthy())
        .reports(&["a"], RevisionHealth::Suspended)
        .after(1000)
        .expect(Progressing, "a");
    fixture.reports(&["a"], unhealthy());
    fixture.clock.watching_since = fixture.clock.now + jiff::SignedDuration::from_secs(1000);
    fixture.after(1000).expect(Progressing, "a").after(61).expect(Halted, "a");
}

#[test]
fn an_unconfirmed_report_is_believed_only_after_a_while() {
    let mut fixture = Fixture::new(json!({}));
    fixture
        .reports(&["a"], RevisionHealth::HealthyUnconfirmed)
        .after(30)
        .expect(Progressing, "a")
        .after(1)
        .expect(Progressing, "abc");
}

#[test]
fn a_canary_that_is_evicted_has_failed() {
    let mut fixture = Fixture::new(json!({}));
    fixture.after(0).clusters.remove(0);
    fixture.after(0).expect(Halted, "a").command(RolloutCommand::Resume).expect(Progressing, "bc");
}

#[test]
fn an_approval_is_for_one_stage_of_one_revision() {
    let stages = json!([{"name": "canary", "clusters": {"clusterNames": ["a"]}}, {"name": "all", "approval": true}]);
    let mut fixture = Fixture::new(json!({"stages": stages}));
    assert_eq!(
        fixture.after(0).rollout.apply_command(&RolloutCommand::Approve(None)),
        Err(CommandRefused::NothingAwaited)
    );
    assert!(matches!(
        fixture.rollout.apply_command(&RolloutCommand::Approve(Some("al".into()))),
        Err(CommandRefused::NoSuchStage(_))
    ));
    fixture.command(RolloutCommand::Approve(Some("all".into()))).rollout.set_target("newer");
    fixture.reports(&NAMES, RevisionHealth::Healthy).after(1000).expect(Progressing, "a");
    assert_eq!(fixture.rollout.awaiting.as_deref(), Some("all"));
    fixture.command(RolloutCommand::Pause).command(RolloutCommand::Approve(None)).expect(Progressing, "a");
    fixture.command(RolloutCommand::Resume).expect(Complete, "abcde");
}

#[test]
fn a_stage_whose_copies_do_not_change_is_skipped() {
    let mut fixture = Fixture::new(json!({}));
    fixture.unaffected = vec!["a", "b", "c", "e"];
    fixture.after(0).expect(Progressing, "d").reports(&["d"], RevisionHealth::Healthy).expect(Complete, "abcde");
}

#[test]
fn an_overtaken_rollout_moves_no_cluster_out_of_turn_and_taking_the_edit_back_ends_it() {
    let mut fixture = Fixture::new(json!({}));
    fixture.reports(&["a"], RevisionHealth::Healthy).after(11).rollout.set_target("newer");
    fixture.after(0);
    assert_eq!(NAMES.map(|name| fixture.rollout.revision_for(name).unwrap()), ["newer", "new", "new", "old", "old"]);
    fixture.rollout.set_target("old");
    fixture.after(0).expect(Complete, "abcde");
}

#[test]
fn a_later_edit_that_spares_the_canary_does_not_let_its_failing_change_out() {
    let mut fixture = Fixture::new(json!({}));
    fixture.after(0).after(61).expect(Halted, "a").rollout.set_target("newer");
    fixture.unaffected = vec!["a"];
    fixture.after(0).expect(Progressing, "a").after(61).expect(Halted, "a");

    fixture.rollout = Rollout::default();
    fixture.rollout.set_target("newer");
    fixture.after(0).expect(Progressing, "a");
}

fn canary_then(rest: Value) -> Value {
    let mut last = json!({"name": "rest"});
    json_patch::merge(&mut last, &rest);
    json!({"stages": [{"name": "canary", "clusters": {"clusterNames": ["a"]}}, last], "onFailure": "Rollback"})
}

#[test]
fn clusters_that_leave_before_their_approval_return_on_the_earlier_revision() {
    let mut fixture = Fixture::new(canary_then(json!({"approval": true})));
    fixture.reports(&NAMES, RevisionHealth::Healthy).absent = vec!["b", "c", "d", "e"];
    fixture.after(0).expect(Complete, "a").rollout.set_target("newer");
    fixture.after(0).expect(Complete, "a").absent = vec!["c", "d", "e"];
    fixture.after(0).expect(Progressing, "a");
    assert_eq!((fixture.rollout.revision_for("b"), fixture.rollout.awaiting.as_deref()), (Some("old"), Some("rest")));
    fixture.command(RolloutCommand::Approve(None)).expect(Complete, "abcde");
}

#[test]
fn a_new_cluster_gets_no_more_than_its_stage_has_been_allowed() {
    let mut fixture = Fixture::new(canary_then(json!({"approval": true})));
    let newcomer = fixture.clusters.pop().unwrap();
    fixture.reports(&NAMES, RevisionHealth::Healthy).absent = vec!["b", "c", "d"];
    fixture.after(0).clusters.push(newcomer);
    fixture.after(0).expect(Progressing, "a");
}

#[test]
fn a_deferred_cluster_is_no_failure_and_a_failed_catch_up_rolls_nothing_back() {
    let mut strategy = canary_then(json!({}));
    strategy["deferClusters"] = json!(["NotReady"]);
    let mut fixture = Fixture::new(strategy);
    fixture.clusters[4] = cluster("e", false, false);
    fixture.reports(&["a", "b", "c", "d"], RevisionHealth::Healthy).expect(Complete, "abcd");
    assert!(fixture.rollout.message.contains("without e") && !fixture.rollout.is_at_rest());
    fixture.clusters[4] = cluster("e", true, false);
    fixture.after(0).expect(Progressing, "abcde").after(61).expect(Halted, "abcde");
    fixture.reports(&["e"], RevisionHealth::Healthy).command(RolloutCommand::Resume).expect(Complete, "abcde");
}

#[test]
fn only_a_user_can_go_on_with_no_canary_and_that_ends_with_the_outage() {
    let mut strategy = canary_then(json!({}));
    strategy["deferClusters"] = json!(["Cordoned"]);
    let mut fixture = Fixture::new(strategy);
    fixture.clusters[0] = cluster("a", true, true);
    fixture.reports(&NAMES, RevisionHealth::Healthy).after(1000).expect(Progressing, "");
    assert!(fixture.rollout.message.contains("Bring back a"));
    fixture.command(RolloutCommand::Defer("a".into())).expect(Complete, "bcde");
    fixture.clusters[0] = cluster("a", true, false);
    fixture.after(0).expect(Complete, "abcde");
    assert!(!fixture.rollout.is_deferred_by_user("a"));
}

#[test]
fn deferring_a_cluster_that_failed_lets_a_resumed_rollout_go_on() {
    let mut fixture = Fixture::new(json!({}));
    fixture.clusters[1] = cluster("b", false, false);
    fixture.reports(&["a", "c", "d", "e"], RevisionHealth::Healthy).after(11).after(61).expect(Halted, "abcd");
    fixture.command(RolloutCommand::Defer("b".into())).command(RolloutCommand::Resume).expect(Complete, "abcde");
}

#[test]
fn a_stage_starts_only_in_its_window() {
    let mut fixture = Fixture::new(canary_then(json!({"windows": [{"start": "01:00", "end": "02:00"}]})));
    fixture.reports(&NAMES, RevisionHealth::Healthy).after(3599).expect(Progressing, "a");
    assert!(fixture.rollout.message.contains("opens at 1970-01-01T01:00:00Z"));
    fixture.after(1).expect(Complete, "abcde");
}

#[test]
fn a_gate_that_refuses_fails_the_rollout_and_one_that_is_broken_only_holds_it() {
    let mut fixture = Fixture::new(canary_then(json!({"gate": {"url": "http://check"}})));
    fixture.gate = GateAnswer::Unusable("no answer".into());
    fixture.reports(&NAMES, RevisionHealth::Healthy).after(1000).expect(Progressing, "a");
    fixture.gate = GateAnswer::Refused("too many errors".into());
    fixture.after(0).after(59).expect(Progressing, "a").after(1).expect(RolledBack, "");
    fixture.gate = GateAnswer::Passed;
    fixture.command(RolloutCommand::Resume).expect(Complete, "abcde");
}

#[test]
fn a_strategy_that_could_not_work_is_refused() {
    let canary = json!({"name": "canary", "clusters": {}});
    for (extra, field) in [
        (json!({"stages": [{"name": "a"}, {"name": "b"}]}), "spec.stages[0].clusters"),
        (json!({"stages": [canary, canary]}), "spec.stages[1].name"),
        (json!({"stages": [{"name": "(rest)"}]}), "spec.stages[0].name"),
        (json!({"stages": [{"name": "a", "maxConcurrency": 0}]}), "spec.stages[0].maxConcurrency"),
        (
            json!({"stages": [{"name": "a", "windows": [{"start": "9:00", "end": "25:00"}]}]}),
            "spec.stages[0].windows[0].end",
        ),
        (
            json!({"stages": [{"name": "a", "windows": [{"start": "09:00", "end": "17:00", "timeZone": "Mars/Base"}]}]}),
            r#"spec.stages[0].windows[0].timeZone: "Mars/Base""#,
        ),
        (json!({"stages": [{"name": "a", "gate": {"url": "http://${name}.checks/"}}]}), "spec.stages[0].gate.url"),
        (json!({"stages": [{"name": "a", "gate": {"url": "file:///etc/passwd"}}]}), "spec.stages[0].gate.url"),
        (json!({"stages": [{"name": "a", "gate": {"url": "http://a", "query": "up"}}]}), "spec.stages[0].gate.query"),
        (json!({"maxFailures": "101%"}), "spec.maxFailures"),
    ] {
        let error = validation::rollout_strategy(&Fixture::new(extra).strategy).unwrap_err().to_string();
        assert!(error.starts_with(field), "{error}");
    }
    assert_eq!(validation::rollout_strategy(&Fixture::new(json!({})).strategy), Ok(()));
}

#[test]
fn a_revision_is_what_authors_wrote_and_a_forged_one_is_refused() {
    let mut binding = ResourceBinding::new("web", Default::default());
    crate::binding::ensure_id_and_finalizer(&mut binding.metadata, "id");
    let template = |data: &str, annotations: Value| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "web", "annotations": annotations}, "data": {"a": data}});
    let policy = |name: &str| -> Arc<OverridePolicy> {
        let selectors = json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": name}]);
        serde_json::from_value(json!({"metadata": {"name": "edit"}, "spec": {"resourceSelectors": selectors}})).unwrap()
    };
    let digest = |template, policies: &[_]| {
        Revision::new(template, false, policies).digest(Identity::Binding(&binding.metadata))
    };
    let plain = digest(template("1", json!({})), &[]);
    let notes = json!({annotation::LAST_APPLIED: "{}", annotation::POLICY_NAME: "p"});
    assert_eq!(digest(template("1", notes), &[policy("other")]), plain);
    assert_ne!(digest(template("2", json!({})), &[]), plain);
    assert_ne!(digest(template("1", json!({})), &[policy("web")]), plain);
    // Stored rollouts name their revisions by this digest.
    assert_eq!(plain, "6ff5a76ebbf5ac25");

    let revision = Revision::new(template("1", json!({"note": "old"})), true, &[policy("web")]);
    let mut object = keelson_api::rollout::RolloutRevision::new("web", revision.to_spec());
    let digest = revision.digest(Identity::Binding(&binding.metadata));
    let read = Revision::from_object(&object, &[], Identity::Binding(&binding.metadata), &digest).unwrap();
    let restored = read.template_with_metadata_of(&template("2", json!({"note": "new", annotation::POLICY_NAME: "p"})));
    assert_eq!(restored["metadata"]["annotations"], json!({"note": "old", annotation::POLICY_NAME: "p"}));
    assert_eq!(restored["data"]["a"], "1");
    object.spec.template = (&template("forged", json!({"note": "old"}))).into();
    assert!(Revision::from_object(&object, &[], Identity::Binding(&binding.metadata), &digest).is_none());
}

proptest! {
    #[test]
    fn no_cluster_starts_before_the_canary_has_been_healthy_for_its_whole_soak(
        events in prop::collection::vec((0..NAMES.len(), 0..4_u8, 0..15_i64), 1..60),
    ) {
let mut fixture = Fixture::new(json!({"onFailure": "Rollback"}));
let mut healthy_for = None;
        for (cluster, event, seconds) in events {
            let before = fixture.reached().len();
            healthy_for = healthy_for.map(|so_far| so_far + seconds);
            let has_soaked = healthy_for > Some(10);
            fixture.after(seconds);
            match event {
                0 => fixture.reports(&[NAMES[cluster]], unhealthy()),
                1 => fixture.command(RolloutCommand::Resume),
                _ => fixture.reports(&[NAMES[cluster]], RevisionHealth::Healthy),
            };
            let is_healthy = fixture.reached().contains('a') && fixture.health["a"] == RevisionHealth::Healthy;
            healthy_for = is_healthy.then(|| healthy_for.unwrap_or(0));
            prop_assert!(fixture.reached().len() <= before.max(1) || has_soaked, "{:?}", fixture.rollout);
        }
    }
}
