//! Dynamic weights and Aggregated.

use super::*;

#[test]
fn dynamic_weights_share_out_only_the_change() {
    let mut fixture = Fixture::new(8, dynamic());
    assert_eq!(fixture.room(&[100, 300, 0]).targets(), "a=2 b=6");
    assert_eq!(fixture.room(&[0, 10, 30]).targets(), "a=2 b=6");
    assert_eq!(fixture.scale(12).targets(), "a=2 b=7 c=3");
    assert_eq!(fixture.room(&[0, 0, 0]).scale(7).targets(), "a=1 b=4 c=2");
    assert_eq!(fixture.room(&[5, 2, 0]).ask_for_reschedule().targets(), "a=3 b=3 c=1");
}

#[test]
fn aggregated_fills_the_roomiest_and_then_stays_where_it_is() {
    let mut fixture = Fixture::new(8, aggregated());
    assert_eq!(fixture.room(&[5, 10, 6]).targets(), "b=8");
    assert_eq!(fixture.room(&[5, 2, 60]).scale(10).targets(), "b=10");
    assert_eq!(fixture.room(&[5, 0, 60]).scale(14).targets(), "b=10 c=4");
    assert_eq!(fixture.scale(9).targets(), "b=9");
    assert_eq!(fixture.ask_for_reschedule().targets(), "c=9");
    assert_eq!(Fixture::new(12, aggregated()).room(&[5, 10, 6]).targets(), "b=7 c=5");
}

#[test]
fn any_count_is_divided_without_overflow() {
    let room = [i64::MAX; 3];
    assert_eq!(Fixture::new(i32::MAX, dynamic()).room(&room).targets(), "a=715827883 b=715827882 c=715827882");
    assert_eq!(Fixture::new(i32::MAX, aggregated()).room(&room).targets(), "a=2147483647");
}

#[test]
fn without_room_the_clusters_stay_as_they_are_until_there_is_some() {
    let mut fixture = Fixture::new(4, dynamic());
    fixture.settings.when_no_cluster_fits = WhenNoClusterFits::Withdraw;
    assert_eq!(fixture.room(&[2, 2, 0]).targets(), "a=2 b=2");
    assert_eq!(fixture.scale(9).targets(), "a=2 b=2");
    assert_eq!(fixture.run().condition().reason, "Unschedulable");
    assert_eq!(
        fixture.failure(),
        "There is too little free capacity for 9 replicas in a, b, c. Add some, or ask for less."
    );
    assert!(fixture.run().waits_for_capacity(&fixture.binding.spec));
    terminate(&mut fixture.clusters[1]);
    assert_eq!(fixture.targets(), "a=2");
    assert_eq!(fixture.room(&[0, 0, 7]).targets(), "a=2 c=7");
}

#[test]
fn evicted_replicas_are_refilled_elsewhere_or_the_condition_says_why_not() {
    let mut fixture = Fixture::new(6, dynamic());
    assert_eq!(fixture.room(&[9, 9, 9]).targets(), "a=2 b=2 c=2");
    assert_eq!(fixture.room(&[9, 1, 0]).evict("a").targets(), "b=2 c=2");
    assert!(fixture.failure().ends_with("Ruled out: a (this object is being evicted from it)."));
    assert_eq!(fixture.room(&[9, 2, 0]).targets(), "b=4 c=2");
    assert_eq!(Fixture::placed(6, divided(&[])).evict("a").targets(), "b=3 c=3");
}

#[test]
fn a_reschedule_happens_once_though_its_status_is_lost() {
    let mut fixture = Fixture::new(4, dynamic());
    assert_eq!(fixture.room(&[9, 0, 0]).targets(), "a=4");
    fixture.reports = false;
    assert_eq!(fixture.room(&[0, 4, 0]).ask_for_reschedule().targets(), "a=2 b=2");
    assert_eq!(fixture.room(&[0, 0, 99]).targets(), "a=2 b=2");
    assert_eq!(fixture.ask_for_reschedule().targets(), "c=4");

    // Once the status is written it is enough by itself, for a scheduler that doesn't read the annotation.
    fixture.reports = true;
    fixture.run();
    fixture.binding.metadata.set_annotation(annotation::RESCHEDULED_FOR, None);
    assert_eq!(fixture.room(&[99, 0, 0]).targets(), "c=4");
}

#[test]
fn a_typo_holds_a_dynamic_share_where_it_is() {
    let on = |names: &[&str]| {
        let mut placement = dynamic();
        placement["clusterAffinity"] = json!({"clusterNames": names});
        placement
    };
    let mut fixture = Fixture::new(4, on(&["a", "b"]));
    assert_eq!(fixture.room(&[9, 9, 9]).targets(), "a=2 b=2");
    assert_eq!(fixture.edit(on(&["a", "typo"])).scale(6).targets(), "a=4 b=2");
    assert_eq!(fixture.edit(on(&["a"])).targets(), "a=6");
}

#[test]
fn every_cluster_gets_a_result() {
    let mut fixture = Fixture::new(1, spread(dynamic(), &[("cluster", 1, 2)]));
    fixture.clusters.push(cluster("d"));
    taint(&mut fixture.clusters[3], "k", "NoSchedule");
    let results = |fixture: &Fixture| {
        let line = |result: &ClusterResult| format!("{} {:?} {}", result.cluster, result.free, result.reason);
        fixture.decide(|decision| Vec::from_iter(decision.attempts[0].results.iter().map(line)))
    };
    assert_eq!(
        results(fixture.room(&[1, 2, 3])),
        [
            "a Some(1) outranked under spreadConstraints",
            "b Some(2) no replica falls to it",
            "c Some(3) chosen",
            "d None untolerated taint k:NoSchedule",
        ]
    );
    fixture.run();
    assert_eq!(results(&fixture)[1..3], ["b None the earlier decision stands", "c None chosen earlier"]);
}
