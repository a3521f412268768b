//! Spread constraints.

use super::*;

/// `a` and `b` are in the east, `c` and `d` in the west, and `e` in the north.
fn in_regions(replicas: i32, placement: Value) -> Fixture {
    let mut fixture = Fixture::new(replicas, placement);
    fixture.clusters.extend(["d", "e"].map(cluster));
    for (cluster, region) in fixture.clusters.iter_mut().zip(["east", "east", "west", "west", "north"]) {
        cluster.spec.region = region.into();
    }
    fixture
}

#[test]
fn the_roomiest_clusters_are_taken_up_to_the_bound() {
    for (placement, max, expected) in [
        (json!({}), 1, "b=6"),
        (json!({}), 2, "b=6 c=6"),
        (json!({}), 0, "a=6 b=6 c=6"),
        (dynamic(), 2, "b=4 c=2"),
        (divided(&[]), 1, "a=2 b=2 c=2"),
        (weighted(&[]), 2, "b=3 c=3"),
    ] {
        assert_eq!(Fixture::new(6, spread(placement, &[("cluster", 1, max)])).room(&[1, 20, 10]).targets(), expected);
    }
}

#[test]
fn a_target_is_kept_until_it_is_evicted_or_a_division_outgrows_it() {
    let mut fixture = Fixture::new(2, spread(json!({}), &[("cluster", 2, 2)]));
    assert_eq!(fixture.room(&[9, 9, 0]).targets(), "a=2 b=2");
    assert_eq!(fixture.room(&[0, 0, 99]).scale(5).targets(), "a=5 b=5");
    assert_eq!(fixture.evict("a").targets(), "b=5 c=5");
    assert_eq!(fixture.evict("b").scale(6).targets(), "c=6");
    assert!(fixture.failure().starts_with("spreadConstraints need 2 clusters, which can't be had from c."));

    let mut fixture = Fixture::new(2, spread(dynamic(), &[("cluster", 1, 1)]));
    assert_eq!(fixture.room(&[3, 2, 1]).targets(), "a=2");
    assert_eq!(fixture.room(&[1, 2, 9]).scale(3).targets(), "a=3");
    assert_eq!(fixture.room(&[0, 2, 9]).scale(4).targets(), "c=4");
    assert!(fixture.scale(99).failure().contains("too little free capacity"));
}

#[test]
fn an_absent_target_keeps_its_place_in_the_bound() {
    let mut fixture = Fixture::placed(1, spread(json!({}), &[("cluster", 1, 1)]));
    fixture.clusters.remove(0);
    fixture.absent.push("a");
    assert_eq!(fixture.targets(), "a=1");
}

#[test]
fn each_chosen_region_gets_a_cluster_and_the_roomiest_fill_up() {
    for (placement, regions, clusters, expected) in [
        (json!({}), (2, 2), (2, 2), "b=6 c=6"),
        (json!({}), (2, 2), (2, 3), "b=6 c=6 d=6"),
        (json!({}), (1, 3), (1, 5), "c=6 d=6"),
        (json!({}), (1, 3), (5, 5), "a=6 b=6 c=6 d=6 e=6"),
        (json!({}), (3, 3), (1, 0), "b=6 c=6 e=6"),
        (dynamic(), (2, 2), (2, 2), "b=2 c=4"),
        (json!({}), (4, 4), (1, 9), ""),
        (json!({}), (1, 1), (3, 3), ""),
    ] {
        let constraints = [("region", regions.0, regions.1), ("cluster", clusters.0, clusters.1)];
        let mut fixture = in_regions(6, spread(placement, &constraints));
        assert_eq!(fixture.room(&[1, 10, 20, 8, 2]).targets(), expected, "{constraints:?}");
    }
}

#[test]
fn regions_are_not_traded_as_capacity_drifts_but_are_on_request() {
    let mut fixture = in_regions(2, spread(json!({}), &[("region", 1, 1), ("cluster", 1, 1)]));
    assert_eq!(fixture.targets(), "a=2");
    assert_eq!(fixture.room(&[0, 0, 9, 9, 0]).targets(), "a=2");
    assert_eq!(fixture.ask_for_reschedule().targets(), "c=2");
}

#[test]
fn a_cluster_must_have_each_field_that_is_spread_by() {
    let mut fixture = Fixture::new(1, spread(json!({}), &[("zone", 1, 1), ("provider", 1, 1), ("cluster", 1, 3)]));
    fixture.clusters[0].spec.zones.push("z".into());
    assert_eq!(
        fixture.failure(),
        "No cluster fits. Ruled out: a (no provider to spread by); b, c (no zone to spread by)."
    );
    fixture.clusters[0].spec.provider = "p".into();
    assert_eq!(fixture.targets(), "a=1");
}
