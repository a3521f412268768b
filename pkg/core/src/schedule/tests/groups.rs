//! Ordered and overflow affinity groups.

use super::*;

fn reported(fixture: &Fixture) -> &str {
    &fixture.binding.status.as_ref().unwrap().scheduler_observing_affinity_name
}

#[test]
fn groups_are_tried_in_order_and_only_a_reschedule_goes_back_even_before_the_status_says_so() {
    for reports in [true, false] {
        let mut fixture = Fixture::new(2, in_groups(json!({}), &[&["planned"], &["a"], &["b"]]));
        fixture.reports = reports;
        assert_eq!(fixture.targets(), "a=2");
        assert_eq!(fixture.evict("a").targets(), "b=2");
        fixture.binding.spec.graceful_eviction_tasks.clear();
        assert_eq!(fixture.targets(), "b=2");
        assert_eq!(fixture.ask_for_reschedule().targets(), "a=2");
        fixture.reports = true;
        assert_eq!((fixture.targets().as_str(), reported(&fixture)), ("a=2", "g1"));
    }
}

#[test]
fn a_later_report_by_another_scheduler_decides_the_group() {
    let mut fixture = Fixture::placed(2, in_groups(json!({}), &[&["a"], &["b"]]));
    fixture.binding.spec.clusters[0].name = "b".into();
    let status = fixture.binding.status.as_mut().unwrap();
    status.scheduler_observing_affinity_name = "g1".into();
    status.last_scheduled_time = Some(at(99));
    assert!(
        fixture
            .decide(|decision| decision.clusters == fixture.binding.spec.clusters && decision.annotations.is_empty())
    );
}

#[test]
fn an_edit_to_another_group_leaves_a_division_alone() {
    let even = || json!({"replicaScheduling": {}});
    let mut fixture = Fixture::placed(4, in_groups(even(), &[&["a", "d"], &["b"]]));
    fixture.clusters.push(cluster("d"));
    assert_eq!(fixture.edit(in_groups(even(), &[&["a", "d"], &["c"]])).targets(), "a=4");
    assert_eq!(fixture.edit(in_groups(even(), &[&["d", "a"], &["c"]])).targets(), "a=2 d=2");
}

#[test]
fn a_full_group_gives_way_to_the_next_and_a_failure_explains_each() {
    let mut fixture = Fixture::new(4, in_groups(dynamic(), &[&["a"], &["b"], &["typo"]]));
    assert_eq!(fixture.room(&[4, 9, 0]).targets(), "a=4");
    assert_eq!(fixture.room(&[0, 9, 0]).scale(10).targets(), "a=4");
    let message = fixture.failure();
    assert!(
        ["g0: There is too little", "g1: There is", "named typo"].iter().all(|part| message.contains(part)),
        "{message}"
    );
    assert_eq!(reported(&fixture), "g0");
    assert_eq!((fixture.scale(9).targets().as_str(), reported(&fixture)), ("b=9", "g1"));
}

#[test]
fn room_is_awaited_even_if_the_first_group_has_no_cluster() {
    let mut fixture = Fixture::new(4, in_groups(dynamic(), &[&["planned"], &["b"]]));
    assert!(
        matches!(fixture.run(), Outcome::NoClusterFit(_)) && fixture.run().waits_for_capacity(&fixture.binding.spec)
    );
}

#[test]
fn a_typo_neither_withdraws_a_copy_nor_gives_up_its_group() {
    let mut fixture = Fixture::placed(1, in_groups(json!({}), &[&["a"], &["b"]]));
    assert_eq!(fixture.edit(in_groups(json!({}), &[&["typo"], &["b"]])).targets(), "a=1 b=1");
    assert_eq!(fixture.run(), Outcome::Held { unknown: vec!["typo".into()], kept: vec!["a".into()] });
    assert_eq!(fixture.edit(in_groups(json!({}), &[&["a"], &["b"]])).targets(), "a=1");
    assert_eq!(fixture.edit(in_groups(json!({}), &[&["typo"], &["slip"]])).targets(), "a=1");
    assert!(matches!(fixture.run(), Outcome::NoClusterFit(_)));
}

#[test]
fn an_absent_cluster_is_no_reason_to_leave_its_group() {
    let mut fixture = Fixture::placed(1, in_groups(json!({}), &[&["a"], &["b"]]));
    fixture.clusters.remove(0);
    fixture.absent.push("a");
    assert_eq!((fixture.targets(), fixture.run()), ("a=1".into(), Outcome::Placed));
    fixture.absent.clear();
    assert_eq!(fixture.targets(), "b=1");
}

#[test]
fn overflow_fills_tier_by_tier_and_empties_from_the_last() {
    let mut fixture = Fixture::new(3, in_tiers(dynamic(), &[&["c"], &["a"], &["b"]]));
    assert_eq!(fixture.room(&[5, 50, 4]).targets(), "c=3");
    assert_eq!(fixture.room(&[5, 50, 1]).scale(99).targets(), "c=3");
    assert_eq!(fixture.scale(12).targets(), "a=5 b=3 c=4");
    assert_eq!(fixture.room(&[0, 47, 0]).scale(6).targets(), "a=2 c=4");
    assert_eq!(Fixture::new(0, in_tiers(dynamic(), &[&["c"], &["a"]])).targets(), "c=0");
}
