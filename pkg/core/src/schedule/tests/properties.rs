use proptest::{prelude::*, sample::subsequence, strategy::Strategy};

use super::{super::strategy::Shares, *};

const NAMES: [&str; 4] = ["a", "b", "c", "d"];

fn by_capacity() -> impl Strategy<Value = Value> {
    prop_oneof![Just(dynamic()), Just(aggregated())]
}

fn any_placement() -> impl Strategy<Value = Value> {
    let names = || subsequence(vec!["a", "b", "c", "d", "x", "y"], 0..4);
    let open = || prop_oneof![Just(json!({})), Just(json!({"replicaScheduling": {}})), by_capacity(), by_capacity()];
    let plain = prop_oneof![
        names().prop_map(|names| duplicated(&names)),
        names().prop_map(|names| divided(&names)),
        (names(), 1..4i64).prop_map(|(names, first)| weighted(&Vec::from_iter(names.into_iter().zip(first..)))),
        open(),
        (open(), names(), names()).prop_map(|(placement, first, second)| in_groups(placement, &[&first, &second])),
        (by_capacity(), names(), names())
            .prop_map(|(placement, first, second)| in_tiers(placement, &[&first, &second])),
    ];
    (plain, 0..4, 1..3i64, 0..2i64).prop_map(|(placement, shape, min, extra)| match shape {
        0 => spread(placement, &[("cluster", min, min + extra)]),
        1 => spread(placement, &[("region", min, 2), ("cluster", min, min + extra)]),
        _ => placement,
    })
}

fn any_room() -> impl Strategy<Value = [i64; 4]> {
    prop::array::uniform4(0..8i64)
}

fn member(name: &str) -> Cluster {
    let mut cluster = cluster(name);
    cluster.spec.region = if name < "c" { "east" } else { name }.into();
    cluster
}

fn four_clusters(replicas: i32, placement: Value) -> Fixture {
    Fixture { clusters: NAMES.map(member).into(), ..Fixture::new(replicas, placement) }
}

fn shares(fixture: &Fixture) -> Shares<'_> {
    fixture.binding.spec.clusters.iter().map(|target| (target.name.as_str(), target.replicas)).collect()
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(1024))]

    #[test]
    fn through_any_history_decisions_stand_conserve_replicas_and_honour_holds(
        (withdraw, empty, requirements) in any::<(bool, bool, bool)>(),
        history in prop::collection::vec(
            (prop::option::of(any_placement()), prop::option::of(0..9), prop::array::uniform4(0..12), any_room(), 0..6),
            1..6,
        ),
    ) {
        let mut fixture = Fixture::new(3, divided(&[]));
        fixture.settings.when_no_cluster_fits =
            if withdraw { WhenNoClusterFits::Withdraw } else { WhenNoClusterFits::Hold };
        fixture.settings.propagate_empty_workloads = empty;
        fixture.binding.spec.replica_requirements = requirements.then(ReplicaRequirements::default);
        for (placement, replicas, cluster_events, room, reschedule_roll) in history {
            if let Some(placement) = placement {
                fixture.edit(placement);
            }
            if reschedule_roll == 0 {
                fixture.ask_for_reschedule();
            }
            fixture.scale(replicas.unwrap_or(fixture.binding.spec.replicas));
            fixture.clusters.clear(); fixture.absent.clear(); fixture.binding.spec.graceful_eviction_tasks.clear();
            let mut leaving = Vec::new();
            for (name, event) in NAMES.into_iter().zip(cluster_events) {
                let mut cluster = member(name);
                match event {
                    0 => fixture.absent.push(name),
                    1 => terminate(&mut cluster),
                    2 => _ = fixture.evict(name),
                    3 | 4 => taint(&mut cluster, "k", "NoSchedule"),
                    _ => {}
                }
                leaving.extend(matches!(event, 1 | 2).then_some(name));
                fixture.clusters.extend((event != 0).then_some(cluster));
            }

            let before = fixture.room(&room).clone();
            let outcome = fixture.run();
let after = shares(&fixture);
let total = fixture.binding.spec.replicas;
            prop_assert!(!leaving.iter().any(|name| after.contains_key(name)));
            if is_divided(&fixture.binding.spec) {
                let sum: i32 = after.values().sum();
                prop_assert!(sum == total || sum < total && !outcome.is_success(), "{:?} {:?}", outcome, fixture);
            }
            if !withdraw && outcome != Outcome::Placed && total > 0 {
                prop_assert!(shares(&before).keys().all(|old| after.contains_key(old) || leaving.contains(old)));
            }
        }
    }

    #[test]
    fn the_order_of_the_fleet_is_irrelevant(
        (placement, first, second, room) in (any_placement(), 1..12, 1..12, any_room()),
        order in Just(vec![0, 1, 2, 3]).prop_shuffle(),
    ) {
        let mut fixture = four_clusters(first, placement);
        fixture.room(&room);
        let mut shuffled = Fixture { clusters: order.iter().map(|&n| fixture.clusters[n].clone()).collect(), ..fixture.clone() };
        for replicas in [first, second] {
            prop_assert_eq!(fixture.scale(replicas).run(), shuffled.scale(replicas).run());
            prop_assert_eq!(&fixture.binding, &shuffled.binding);
        }
    }

    #[test]
    fn what_is_placed_does_not_move_as_capacity_drifts(
        (placement, replicas, room, later, reports) in (any_placement(), 1..12, any_room(), any_room(), any::<bool>()),
    ) {
        let mut fixture = Fixture { reports, ..four_clusters(replicas, placement) };
        if fixture.room(&room).run() == Outcome::Placed {
            let before = fixture.targets();
            prop_assert_eq!(fixture.room(&later).targets(), before);
        }
    }

    #[test]
    fn a_reschedule_moves_nothing_if_only_its_own_replicas_have_taken_room(
        (placement, replicas, room) in (by_capacity(), 1..12, any_room()),
    ) {
        let mut fixture = four_clusters(replicas, placement);
        let before = fixture.room(&room).targets();
        let taken = NAMES.map(|name| shares(&fixture).get(name).copied().unwrap_or_default());
        let left: Vec<_> = room.iter().zip(taken).map(|(room, taken)| room - i64::from(taken)).collect();
        prop_assert_eq!(fixture.room(&left).ask_for_reschedule().targets(), before);
    }

    #[test]
    fn scaling_by_room_moves_replicas_in_one_direction_only(
        placement in by_capacity(),
        steps in prop::collection::vec((1..20, any_room()), 2..6),
    ) {
        let mut fixture = four_clusters(1, placement);
        for (replicas, room) in steps {
            let before = fixture.clone();
            fixture.scale(replicas).room(&room).run();
let before = shares(&before);
let after = shares(&fixture);
            let (less, more) = if before.values().sum::<i32>() <= replicas { (before, after) } else { (after, before) };
            prop_assert!(less.iter().all(|(name, count)| more.get(name) >= Some(count)), "{:?} {:?}", less, more);
        }
    }
}
