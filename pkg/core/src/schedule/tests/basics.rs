//! Filters, static divisions and holds.

use super::*;

#[test]
fn replicas_are_duplicated_or_divided_by_weight() {
    for (replicas, placement, expected) in [
        (4, json!({}), "a=4 b=4 c=4"),
        (4, duplicated(&["c", "a"]), "a=4 c=4"),
        (4, divided(&[]), "a=2 b=1 c=1"),
        (1, divided(&[]), "a=1"),
        (9, weighted(&[("a", 1), ("b", 1), ("b", 2)]), "a=3 b=6"),
        (3, weighted(&[("x", 5)]), "a=1 b=1 c=1"),
        (0, weighted(&[("a", 1)]), "a=0 b=0 c=0"),
    ] {
        assert_eq!(Fixture::new(replicas, placement).targets(), expected);
    }
}

#[test]
fn a_workload_with_requirements_leaves_clusters_that_get_none_of_it() {
    for placement in [duplicated(&["a", "b"]), divided(&["a", "b"])] {
        let mut fixture = Fixture::placed(2, placement.clone());
        fixture.binding.spec.replica_requirements = Some(ReplicaRequirements::default());
        assert_eq!((fixture.scale(0).targets(), fixture.run()), (String::new(), Outcome::Placed));

        let mut fixture = Fixture::placed(2, placement);
        fixture.binding.spec.replica_requirements = Some(ReplicaRequirements::default());
        fixture.settings.propagate_empty_workloads = true;
        assert_eq!(fixture.scale(0).targets(), "a=0 b=0");
    }
}

#[test]
fn only_a_counted_workload_is_divided() {
    let spec = |replicas, placement| Fixture::new(replicas, placement).binding.spec;
    assert!(is_divided(&spec(1, divided(&[]))));
    assert!(!is_divided(&spec(0, divided(&[]))) && !is_divided(&spec(1, duplicated(&[]))));
    assert!(!is_divided(&BindingSpec { components: vec![Default::default(); 2], ..spec(1, divided(&[])) }));
}

#[test]
fn taints_and_missing_apis_keep_out_newcomers_only() {
    let spoil = |fixture: &mut Fixture| {
        taint(&mut fixture.clusters[0], "k", "NoExecute");
        fixture.clusters[1].status = None;
        taint(&mut fixture.clusters[2], "k", "PreferNoSchedule");
    };
    let mut fresh = Fixture::new(1, json!({}));
    let mut placed = Fixture::placed(1, json!({}));
    spoil(&mut fresh);
    spoil(&mut placed);
    assert_eq!([fresh.targets(), placed.targets()], ["c=1", "a=1 b=1 c=1"]);
}

#[test]
fn a_toleration_must_match_key_value_and_effect() {
    for (toleration, tolerated) in [
        (json!({"operator": "Exists"}), true),
        (json!({"key": "k", "value": "v", "effect": "NoSchedule"}), true),
        (json!({"key": "k"}), false),
        (json!({"key": "other", "operator": "Exists"}), false),
        (json!({"key": "k", "operator": "Exists", "effect": "NoExecute"}), false),
    ] {
        let mut fixture = Fixture::new(1, json!({"clusterTolerations": [toleration]}));
        taint(&mut fixture.clusters[0], "k", "NoSchedule");
        assert_eq!(fixture.targets().contains('a'), tolerated, "{toleration}");
    }
}

#[test]
fn a_toleration_that_has_run_out_admits_no_new_copy_if_taints_evict() {
    let tolerating = json!({"clusterTolerations": [{"operator": "Exists", "tolerationSeconds": 10}]});
    for (second, expected) in [(None, "a=1 b=1 c=1"), (Some(109), "a=1 b=1 c=1"), (Some(110), "b=1 c=1")] {
        let mut fixture = Fixture::new(1, tolerating.clone());
        taint(&mut fixture.clusters[0], "k", "NoExecute");
        fixture.clusters[0].spec.taints[0].time_added = Some(at(100));
        fixture.settings.evicts_at = second.map(|second| at(second).timestamp());
        assert_eq!(fixture.targets(), expected, "{second:?}");
    }
}

#[test]
fn a_health_taint_lapses_once_the_cluster_is_ready() {
    let mut fixture = Fixture::new(1, duplicated(&["a", "b"]));
    taint(&mut fixture.clusters[0], keelson_api::keys::taint::NOT_READY, "NoSchedule");
    assert_eq!(fixture.targets(), "b=1");
    fixture.clusters[0].status.as_mut().unwrap().conditions.set(Condition::new("Ready", true, "", ""), at(1));
    assert_eq!(fixture.targets(), "a=1 b=1");
}

#[test]
fn a_division_stands_until_something_triggers_it() {
    let grown = || {
        let mut fixture = Fixture::placed(12, divided(&[]));
        fixture.clusters.push(cluster("d"));
        fixture
    };
    assert_eq!(grown().targets(), "a=4 b=4 c=4");
    assert_eq!(grown().scale(8).targets(), "a=2 b=2 c=2 d=2");
    assert_eq!(grown().edit(divided(&["a", "d"])).targets(), "a=6 d=6");

    let mut fixture = grown();
    terminate(&mut fixture.clusters[0]);
    assert_eq!(fixture.targets(), "b=4 c=4 d=4");

    let mut fixture = grown();
    fixture.binding.spec.reschedule_triggered_at = Some(at(5));
    fixture.binding.status.as_mut().unwrap().last_scheduled_time = Some(at(5));
    assert_eq!(fixture.targets(), "a=4 b=4 c=4");
    fixture.binding.spec.reschedule_triggered_at = Some(at(6));
    assert_eq!(fixture.targets(), "a=3 b=3 c=3 d=3");
}

#[test]
fn another_schedulers_order_and_wording_are_kept() {
    let mut fixture = Fixture::new(2, duplicated(&["a", "b"]));
    let text = r#"{ "clusterAffinity": {"clusterNames": ["a", "b"]}, "clusterTolerations": [] }"#;
    fixture.binding.metadata.annotations = Some([(annotation::APPLIED_PLACEMENT.into(), text.into())].into());
    fixture.binding.spec.clusters = ["b", "a"].map(|name| TargetCluster { name: name.into(), replicas: 2 }).into();
    assert_eq!((fixture.targets(), fixture.applied()), ("b=2 a=2".into(), Some(text.into())));
}

#[test]
fn when_nothing_fits_the_copies_stay_and_still_scale() {
    let mut fixture = Fixture::placed(4, weighted(&[("a", 1), ("b", 3)]));
    let applied = fixture.applied();
    assert_eq!(fixture.edit(divided(&["typo"])).scale(8).targets(), "a=2 b=6");
    assert_eq!(fixture.applied(), applied);
    assert_eq!(
        fixture.failure(),
        "No cluster fits. No Cluster is named typo: check clusterNames. \
         Ruled out: a, b, c (not selected by clusterAffinity)."
    );
    terminate(&mut fixture.clusters[1]);
    assert_eq!(fixture.targets(), "a=8");
    fixture.settings.when_no_cluster_fits = WhenNoClusterFits::Withdraw;
    assert_eq!(fixture.targets(), "");
    assert_ne!(fixture.applied(), applied);
}

#[test]
fn the_failure_gives_each_reason_at_a_bounded_length() {
    let mut fixture = Fixture::new(1, json!({}));
    terminate(&mut fixture.clusters[0]);
    fixture.clusters[1].status = None;
    fixture.binding.spec.graceful_eviction_tasks.push(EvictionTask { from_cluster: "c".into(), ..Default::default() });
    assert_eq!(
        fixture.failure(),
        "No cluster fits. Ruled out: a (being deleted); b (not known to serve apps/v1 Deployment); \
         c (this object is being evicted from it)."
    );
    for n in 0..1000 {
        fixture.clusters.push(cluster(&format!("m{n}")));
        taint(fixture.clusters.last_mut().unwrap(), &format!("k{}", n % 50), "NoSchedule");
    }
    let message = fixture.failure();
    assert!(message.len() < 500 && message.contains("and 15 more") && message.contains("960 more"), "{message}");
}

#[test]
fn an_edit_with_a_new_unknown_name_withdraws_nothing_until_it_is_put_right() {
    let mut fixture = Fixture::placed(2, duplicated(&["a", "b"]));
    assert_eq!(fixture.edit(duplicated(&["a", "c", "typo"])).scale(3).targets(), "a=3 b=3 c=3");
    assert_eq!(fixture.run(), Outcome::Held { unknown: vec!["typo".into()], kept: vec!["b".into()] });
    assert_eq!(fixture.edit(duplicated(&["a", "c"])).targets(), "a=3 c=3");

    assert_eq!(fixture.edit(duplicated(&["a", "late"])).targets(), "a=3 c=3");
    fixture.clusters.push(cluster("late"));
    assert_eq!(fixture.targets(), "a=3 late=3");

    fixture.settings.when_no_cluster_fits = WhenNoClusterFits::Withdraw;
    assert_eq!(fixture.edit(duplicated(&["a", "typo"])).targets(), "a=3");
}

#[test]
fn an_unknown_name_that_was_already_applied_holds_nothing() {
    let mut fixture = Fixture::placed(1, duplicated(&["a", "b", "planned"]));
    assert_eq!(fixture.edit(duplicated(&["a", "planned"])).targets(), "a=1");
}

#[test]
fn held_clusters_keep_their_part_of_a_division() {
    let mut fixture = Fixture::placed(8, weighted(&[("a", 3), ("b", 1)]));
    assert_eq!(fixture.edit(weighted(&[("a", 1), ("c", 1), ("typo", 1)])).targets(), "a=3 b=2 c=3");
    assert_eq!(fixture.scale(16).targets(), "a=6 b=4 c=6");
    assert_eq!(fixture.scale(1).targets(), "a=1 b=0 c=0");
}

#[test]
fn an_absent_cluster_stays_until_its_name_is_ruled_out_or_its_namespace_goes() {
    let lost = |placement| {
        let mut fixture = Fixture::placed(6, placement);
        fixture.settings.when_no_cluster_fits = WhenNoClusterFits::Withdraw;
        fixture.clusters.remove(0);
        fixture.absent.push("a");
        fixture
    };
    assert_eq!(lost(duplicated(&[])).scale(2).targets(), "a=2 b=2 c=2");
    assert_eq!(lost(duplicated(&["a"])).run(), Outcome::Placed);
    assert_eq!(lost(divided(&[])).edit(divided(&["a", "b"])).targets(), "a=2 b=4");
    assert_eq!(lost(divided(&[])).edit(divided(&["b"])).targets(), "b=6");
    assert_eq!(Fixture { absent: Vec::new(), ..lost(divided(&[])) }.targets(), "b=3 c=3");
}

#[test]
fn an_unsupported_placement_moves_nothing_under_either_setting() {
    let mut fixture = Fixture::placed(2, duplicated(&["a", "b"]));
    fixture.settings.when_no_cluster_fits = WhenNoClusterFits::Withdraw;
    terminate(&mut fixture.clusters[1]);
    assert_eq!(fixture.edit(json!({"spreadConstraints": [{"spreadByLabel": "rack"}]})).scale(3).targets(), "a=3");
    assert!(fixture.failure().contains("spreadByLabel"));
}

#[test]
fn a_binding_is_ours_if_it_is_claimed_placed_by_us_and_not_suspended() {
    let mut binding = Fixture::new(1, json!({})).binding;
    assert!(!is_for_scheduler(&binding, "default-scheduler"));
    binding.metadata.labels = Some([(label::CLUSTER_POLICY_ID.into(), "id".into())].into());
    assert!(is_for_scheduler(&binding, "default-scheduler") && !is_for_scheduler(&binding, "other"));
    let suspension = from_value(json!({"scheduling": true})).unwrap();
    let spec = binding.spec.clone();
    for spec in [BindingSpec { suspension, ..spec.clone() }, BindingSpec { placement: None, ..spec }] {
        assert!(!is_for_scheduler(&ResourceBinding { spec, ..binding.clone() }, "default-scheduler"));
    }
}

#[test]
fn a_placement_that_names_ten_thousand_clusters_fits_in_its_annotation_and_is_still_recognised() {
    for (count, is_plain) in [(2_000, true), (10_000, false)] {
        let names: Vec<_> = (0..count).map(|number| format!("store-{number:05}-europe-west")).collect();
        let weights: Vec<_> = names.iter().map(|name| (name.as_str(), 1)).chain([("a", 1), ("b", 3)]).collect();
        let mut fixture = Fixture::new(4, weighted(&weights));
        // `run` also checks that a second decision writes nothing.
        assert_eq!(fixture.targets(), "a=1 b=3");
        let text = fixture.applied().unwrap();
        assert!(text.starts_with('{') == is_plain && text.len() < 180 << 10, "{} bytes", text.len());
    }
}

#[test]
fn the_message_of_a_held_withdrawal_ends_with_its_advice_however_many_copies_are_kept() {
    let names: Vec<_> = (0..10_000).map(|number| format!("store-{number:05}")).collect();
    let message = Outcome::Held { unknown: names.clone(), kept: names }.condition().message;
    assert!(message.len() < 500 && message.ends_with("Correct or remove that name."), "{message}");
}
