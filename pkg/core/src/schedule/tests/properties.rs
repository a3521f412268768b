use proptest::{prelude::*, sample::subsequence, strategy::Strategy};

use super::{super::strategy::Shares, *};

const NAMES: [&str; 4] = ["a", "b", "c", "d"];

fn by_room() -> impl Strategy<Value = Value> {
    prop_oneof![Just(dynamic()), Just(aggregated())]
}

fn any_placement() -> impl Strategy<Value = Value> {
    let names = || subsequence(vec!["a", "b", "c", "d", "x", "y"], 0..4);
    let open = || prop_oneof![Just(json!({})), Just(json!({"replicaScheduling": {}})), by_room(), by_room()];
    let plain = prop_oneof![
        names().prop_map(|names| duplicated(&names)),
        names().prop_map(|names| divided(&names)),
        (names(), 1..4i64).prop_map(|(names, first)| weighted(&Vec::from_iter(names.into_iter().zip(first..)))),
        open(),
        (open(), names(), names()).prop_map(|(it, first, second)| in_groups(it, &[&first, &second])),
        (by_room(), names(), names()).prop_map(|(it, first, second)| in_tiers(it, &[&first, &second])),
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

fn hub_of_four(replicas: i32, placement: Value) -> Hub {
    Hub { clusters: NAMES.map(member).into(), ..Hub::new(replicas, placement) }
}

fn shares(hub: &Hub) -> Shares<'_> {
    hub.binding.spec.clusters.iter().map(|target| (target.name.as_str(), target.replicas)).collect()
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
        let mut hub = Hub::new(3, divided(&[]));
        hub.settings.when_no_cluster_fits =
            if withdraw { WhenNoClusterFits::Withdraw } else { WhenNoClusterFits::Hold };
        hub.settings.propagate_empty_workloads = empty;
        hub.binding.spec.replica_requirements = requirements.then(ReplicaRequirements::default);
        for (placement, replicas, fates, room, whim) in history {
            if let Some(placement) = placement {
                hub.edit(placement);
            }
            if whim == 0 {
                hub.ask_for_reschedule();
            }
            hub.scale(replicas.unwrap_or(hub.binding.spec.replicas));
            hub.clusters.clear(); hub.absent.clear(); hub.binding.spec.graceful_eviction_tasks.clear();
            let mut leaving = Vec::new();
            for (name, fate) in NAMES.into_iter().zip(fates) {
                let mut cluster = member(name);
                match fate {
                    0 => hub.absent.push(name),
                    1 => terminate(&mut cluster),
                    2 => _ = hub.evict(name),
                    3 | 4 => taint(&mut cluster, "k", "NoSchedule"),
                    _ => {}
                }
                leaving.extend(matches!(fate, 1 | 2).then_some(name));
                hub.clusters.extend((fate != 0).then_some(cluster));
            }

            let before = hub.room(&room).clone();
            let outcome = hub.run();
let after = shares(&hub);
let total = hub.binding.spec.replicas;
            prop_assert!(!leaving.iter().any(|name| after.contains_key(name)));
            if is_divided(&hub.binding.spec) {
                let sum: i32 = after.values().sum();
                prop_assert!(sum == total || sum < total && !outcome.is_success(), "{:?} {:?}", outcome, hub);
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
        let mut hub = hub_of_four(first, placement);
        hub.room(&room);
        let mut shuffled = Hub { clusters: order.iter().map(|&n| hub.clusters[n].clone()).collect(), ..hub.clone() };
        for replicas in [first, second] {
            prop_assert_eq!(hub.scale(replicas).run(), shuffled.scale(replicas).run());
            prop_assert_eq!(&hub.binding, &shuffled.binding);
        }
    }

    #[test]
    fn what_is_placed_does_not_move_as_capacity_drifts(
        (placement, replicas, room, later, reports) in (any_placement(), 1..12, any_room(), any_room(), any::<bool>()),
    ) {
        let mut hub = Hub { reports, ..hub_of_four(replicas, placement) };
        if hub.room(&room).run() == Outcome::Placed {
            let before = hub.targets();
            prop_assert_eq!(hub.room(&later).targets(), before);
        }
    }

    #[test]
    fn a_reschedule_moves_nothing_if_only_its_own_replicas_have_taken_room(
        (placement, replicas, room) in (by_room(), 1..12, any_room()),
    ) {
        let mut hub = hub_of_four(replicas, placement);
        let before = hub.room(&room).targets();
        let taken = NAMES.map(|name| shares(&hub).get(name).copied().unwrap_or_default());
        let left: Vec<_> = room.iter().zip(taken).map(|(room, taken)| room - i64::from(taken)).collect();
        prop_assert_eq!(hub.room(&left).ask_for_reschedule().targets(), before);
    }

    #[test]
    fn scaling_by_room_moves_replicas_in_one_direction_only(
        placement in by_room(),
        steps in prop::collection::vec((1..20, any_room()), 2..6),
    ) {
        let mut hub = hub_of_four(1, placement);
        for (replicas, room) in steps {
            let before = hub.clone();
            hub.scale(replicas).room(&room).run();
let before = shares(&before);
let after = shares(&hub);
            let (less, more) = if before.values().sum::<i32>() <= replicas { (before, after) } else { (after, before) };
            prop_assert!(less.iter().all(|(name, count)| more.get(name) >= Some(count)), "{:?} {:?}", less, more);
        }
    }
}
