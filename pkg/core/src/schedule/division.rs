//! Shares a count out by weight, with Webster's method.

use std::{cmp::Reverse, collections::BinaryHeap};

use keelson_api::work::TargetCluster;

use crate::object::names::fnv1a;

/// Gives the shares that result when each replica in turn goes to the cluster with the largest
/// `weight / (2 * assigned + 1)`, in time that depends only on the number of clusters.
///
/// A tie goes to the cluster that holds fewer, and then by name. The template's `uid` picks the direction, so that the
/// odd replicas of a fleet don't all land in one cluster. The result is sorted by name and includes zero shares.
/// A cluster with no positive weight gets nothing.
pub fn divide(total: i32, weights: &[(&str, i64)], uid: &str) -> Vec<TargetCluster> {
    let mut named = weights.to_vec();
    named.sort_unstable();
    let shares = apportion(total, &named.iter().map(|&(_, weight)| weight).collect::<Vec<_>>(), uid);
    named.iter().zip(shares).map(|(&(name, _), replicas)| TargetCluster { name: name.into(), replicas }).collect()
}

/// Like [`divide`], for weights that are already in the order of their clusters' names.
pub(super) fn apportion(total: i32, weights: &[i64], uid: &str) -> Vec<i32> {
    let weights: Vec<_> = weights.iter().map(|&weight| weight.max(0)).collect();
    let mut shares = minimum_shares(total, &weights);

    let last_name_wins = !uid.is_empty() && fnv1a(uid.as_bytes()) % 2 == 1;
    let queue_entry = |index: usize, assigned: i32| {
        // Karmada compares these rounded quotients, and exact ones would break some ties in another way.
        // The bits of positive floats sort as the floats do.
        let priority = (weights[index] as f64 / (2.0 * f64::from(assigned) + 1.0)).to_bits();
        (priority, Reverse(assigned), if last_name_wins { index } else { weights.len() - index }, index)
    };
    let mut queue: BinaryHeap<_> =
        (0..weights.len()).filter(|&index| weights[index] > 0).map(|index| queue_entry(index, shares[index])).collect();
    for _ in shares.iter().sum()..total {
        let Some((.., winner)) = queue.pop() else { break };
        shares[winner] += 1;
        queue.push(queue_entry(winner, shares[winner]));
    }
    shares
}

/// A share that each cluster is sure to reach, leaving at most three replicas per cluster to hand out one by one.
///
/// Webster's shares are `weight / d`, rounded, for some common `d`. Rounding n of them adds at most n / 2, so none is
/// below its exact part of `total - n / 2` by more than a half. The wider margin here covers floating-point error.
fn minimum_shares(total: i32, weights: &[i64]) -> Vec<i32> {
    let sum: i128 = weights.iter().map(|&weight| i128::from(weight)).sum();
    let certain = i128::from(total) - weights.len() as i128;
    let share = |weight| (certain * i128::from(weight)).checked_div(sum).map_or(0, |part| (part - 1).max(0));
    weights.iter().map(|&weight| i32::try_from(share(weight)).unwrap_or_default()).collect()
}

/// Shares a divided Job's completions in proportion to each cluster's replicas. Empty if no cluster has any.
pub fn job_completions(completions: i32, clusters: &[TargetCluster], uid: &str) -> Vec<TargetCluster> {
    if clusters.iter().all(|cluster| cluster.replicas <= 0) {
        return Vec::new();
    }
    let weights: Vec<_> = clusters.iter().map(|cluster| (cluster.name.as_str(), cluster.replicas.into())).collect();
    divide(completions, &weights, uid)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const NAMES: [&str; 8] = ["a", "b", "c", "d", "e", "f", "g", "h"];

    fn named(weights: &[i64]) -> Vec<(&'static str, i64)> {
        NAMES.into_iter().zip(weights.iter().copied()).collect()
    }

    fn shares(total: i32, weights: &[i64], uid: &str) -> Vec<i32> {
        divide(total, &named(weights), uid).iter().map(|share| share.replicas).collect()
    }

    fn priority(weight: i64, assigned: i32) -> f64 {
        weight as f64 / (2 * i64::from(assigned) + 1) as f64
    }

    fn one_at_a_time(total: i32, weights: &[i64], uid: &str) -> Vec<i32> {
        let descending = !uid.is_empty() && fnv1a(uid.as_bytes()) & 1 == 1;
        let mut assigned = vec![0; weights.len()];
        for _ in 0..total {
            let winner = (0..weights.len()).min_by(|&a, &b| {
                let by_priority = priority(weights[b], assigned[b]).total_cmp(&priority(weights[a], assigned[a]));
                by_priority.then(assigned[a].cmp(&assigned[b])).then(if descending { b.cmp(&a) } else { a.cmp(&b) })
            });
            assigned[winner.unwrap()] += 1;
        }
        assigned
    }

    fn weights() -> impl Strategy<Value = Vec<i64>> {
        let weight = prop_oneof![4 => 1..8i64, 2 => 1..1000i64, 1 => 1..=i64::MAX, 1 => i64::MAX - 2000..=i64::MAX];
        prop::collection::vec(weight, 1..=NAMES.len())
    }

    #[test]
    fn shares_follow_the_weights() {
        assert_eq!(shares(9, &[1, 2], ""), [3, 6]);
        assert_eq!(shares(9, &[1, 3], ""), [2, 7]);
        assert_eq!(shares(2, &[3, 1], ""), [1, 1]);
        assert_eq!(shares(5, &[0, 1, -1], ""), [0, 5, 0]);
        assert_eq!(shares(5, &[0, 0], ""), [0, 0]);
        assert_eq!(shares(-5, &[1, 1], ""), [0, 0]);
        assert_eq!(shares(i32::MAX, &[1], ""), [i32::MAX]);
        assert_eq!(shares(i32::MAX, &[i64::MAX, i64::MAX, 1], ""), [1 << 30, (1 << 30) - 1, 0]);
    }

    #[test]
    fn the_uid_picks_who_gets_the_odd_replica() {
        assert_eq!((fnv1a(b"a"), fnv1a(b"b")), (0xe40c_292c, 0xe70c_2de5));
        assert_eq!(["", "a", "b"].map(|uid| shares(3, &[1, 1], uid)), [[2, 1], [2, 1], [1, 2]]);
    }

    #[test]
    fn completions_follow_the_replicas() {
        let targets = |counts: [i32; 2]| [0, 1].map(|i| TargetCluster { name: NAMES[i].into(), replicas: counts[i] });
        assert_eq!(job_completions(12, &targets([1, 3]), ""), targets([3, 9]));
        assert_eq!(job_completions(12, &targets([0, 0]), ""), []);
    }

    proptest! {
        #[test]
        fn it_equals_handing_out_one_replica_at_a_time(total in 0..400, weights in weights(), uid in "[a-d]?") {
            prop_assert_eq!(shares(total, &weights, &uid), one_at_a_time(total, &weights, &uid));
        }

        #[test]
        fn any_total_is_conserved_and_no_replica_is_owed_elsewhere(total in 0..=i32::MAX, weights in weights()) {
            let shares = shares(total, &weights, "");
            prop_assert_eq!(shares.iter().sum::<i32>(), total);
            let best_loser = weights.iter().zip(&shares).map(|(&w, &assigned)| priority(w, assigned)).fold(0.0, f64::max);
            for (&weight, &assigned) in weights.iter().zip(&shares).filter(|(_, assigned)| **assigned > 0) {
                prop_assert!(priority(weight, assigned - 1) >= best_loser);
            }
        }

        #[test]
        fn the_order_of_the_input_is_irrelevant(
            total in 0..50,
            shuffled in weights().prop_map(|weights| named(&weights)).prop_shuffle(),
        ) {
            let mut sorted = shuffled.clone();
            sorted.sort_unstable();
            prop_assert_eq!(divide(total, &shuffled, "b"), divide(total, &sorted, "b"));
        }
    }
}
