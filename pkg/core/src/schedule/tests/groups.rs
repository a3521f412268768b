//! Ordered and overflow affinity groups.

use super::*;

fn reported(hub: &Hub) -> &str {
    &hub.binding.status.as_ref().unwrap().scheduler_observing_affinity_name
}

#[test]
fn groups_are_tried_in_order_and_never_backwards_even_before_the_status_says_so() {
    for reports in [true, false] {
        let mut hub = Hub::new(2, in_groups(json!({}), &[&["planned"], &["a"], &["b"]]));
        hub.reports = reports;
        assert_eq!(hub.targets(), "a=2");
        assert_eq!(hub.evict("a").targets(), "b=2");
        hub.binding.spec.graceful_eviction_tasks.clear();
        assert_eq!(hub.ask_for_reschedule().targets(), "b=2");
        hub.reports = true;
        assert_eq!((hub.targets().as_str(), reported(&hub)), ("b=2", "g2"));
    }
}

#[test]
fn a_later_report_by_another_scheduler_decides_the_group() {
    let mut hub = Hub::placed(2, in_groups(json!({}), &[&["a"], &["b"]]));
    hub.binding.spec.clusters[0].name = "b".into();
    let status = hub.binding.status.as_mut().unwrap();
    status.scheduler_observing_affinity_name = "g1".into();
    status.last_scheduled_time = Some(at(99));
    assert!(hub.decide(|decision| decision.clusters == hub.binding.spec.clusters && decision.annotations.is_empty()));
}

#[test]
fn an_edit_to_another_group_leaves_a_division_alone() {
    let even = || json!({"replicaScheduling": {}});
    let mut hub = Hub::placed(4, in_groups(even(), &[&["a", "d"], &["b"]]));
    hub.clusters.push(cluster("d"));
    assert_eq!(hub.edit(in_groups(even(), &[&["a", "d"], &["c"]])).targets(), "a=4");
    assert_eq!(hub.edit(in_groups(even(), &[&["d", "a"], &["c"]])).targets(), "a=2 d=2");
}

#[test]
fn a_full_group_gives_way_to_the_next_and_a_failure_tells_of_each() {
    let mut hub = Hub::new(4, in_groups(dynamic(), &[&["a"], &["b"], &["typo"]]));
    assert_eq!(hub.room(&[4, 9, 0]).targets(), "a=4");
    assert_eq!(hub.room(&[0, 9, 0]).scale(10).targets(), "a=4");
    let message = hub.failure();
    assert!(
        ["g0: There is too little", "g1: There is", "named typo"].iter().all(|it| message.contains(it)),
        "{message}"
    );
    assert_eq!(reported(&hub), "g0");
    assert_eq!((hub.scale(9).targets().as_str(), reported(&hub)), ("b=9", "g1"));
}

#[test]
fn room_is_awaited_even_if_the_first_group_has_no_cluster() {
    let mut hub = Hub::new(4, in_groups(dynamic(), &[&["planned"], &["b"]]));
    assert!(matches!(hub.run(), Outcome::NoClusterFit(_)) && hub.run().waits_for_capacity(&hub.binding.spec));
}

#[test]
fn a_typo_neither_withdraws_a_copy_nor_gives_up_its_group() {
    let mut hub = Hub::placed(1, in_groups(json!({}), &[&["a"], &["b"]]));
    assert_eq!(hub.edit(in_groups(json!({}), &[&["typo"], &["b"]])).targets(), "a=1 b=1");
    assert_eq!(hub.run(), Outcome::Held { unknown: vec!["typo".into()], kept: vec!["a".into()] });
    assert_eq!(hub.edit(in_groups(json!({}), &[&["a"], &["b"]])).targets(), "a=1");
    assert_eq!(hub.edit(in_groups(json!({}), &[&["typo"], &["slip"]])).targets(), "a=1");
    assert!(matches!(hub.run(), Outcome::NoClusterFit(_)));
}

#[test]
fn an_absent_cluster_is_no_reason_to_leave_its_group() {
    let mut hub = Hub::placed(1, in_groups(json!({}), &[&["a"], &["b"]]));
    hub.clusters.remove(0);
    hub.absent.push("a");
    assert_eq!((hub.targets(), hub.run()), ("a=1".into(), Outcome::Placed));
    hub.absent.clear();
    assert_eq!(hub.targets(), "b=1");
}

#[test]
fn overflow_fills_tier_by_tier_and_empties_from_the_last() {
    let mut hub = Hub::new(3, in_tiers(dynamic(), &[&["c"], &["a"], &["b"]]));
    assert_eq!(hub.room(&[5, 50, 4]).targets(), "c=3");
    assert_eq!(hub.room(&[5, 50, 1]).scale(99).targets(), "c=3");
    assert_eq!(hub.scale(12).targets(), "a=5 b=3 c=4");
    assert_eq!(hub.room(&[0, 47, 0]).scale(6).targets(), "a=2 c=4");
    assert_eq!(Hub::new(0, in_tiers(dynamic(), &[&["c"], &["a"]])).targets(), "c=0");
}
