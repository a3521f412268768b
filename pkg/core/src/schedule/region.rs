//! Spread by region: first the regions, and then clusters within them.

use std::{cmp::Reverse, collections::BTreeMap};

use keelson_api::policy::SpreadField;

use super::{
    GroupFailure,
    filter::Candidate,
    spread::{Bounds, Spread, rank},
};

/// The points that a region scores for each unit of capacity.
const CAPACITY_POINTS: i64 = 1000;
/// What a region gains when all the clusters that count are targets already.
const TARGET_POINTS: i64 = 100;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Region<'a> {
    name: &'a str,
    score: i64,
    clusters: usize,
}

pub(super) fn select<'a>(
    spread: &Spread,
    bounds: Bounds,
    ranked: &[Candidate<'a>],
    is_steady: bool,
) -> Result<Vec<Candidate<'a>>, GroupFailure> {
    let mut by_region = BTreeMap::<&str, Vec<Candidate>>::new();
    for candidate in ranked {
        by_region.entry(&candidate.info.cluster().spec.region).or_default().push(*candidate);
    }
    let constraints = RegionConstraints {
        min: bounds.min.max(1),
        max: bounds.max.unwrap_or(usize::MAX),
        clusters: spread.clusters.min,
    };
    if by_region.len() < constraints.min {
        return Err(GroupFailure::TooFew { by: SpreadField::Region, wanted: constraints.min });
    }
    let regions: Vec<_> = (by_region.iter())
        .map(|(name, clusters)| Region {
            name,
            score: score(spread, constraints.min, clusters),
            clusters: clusters.len(),
        })
        .collect();

    let in_use: Vec<_> = regions
        .iter()
        .filter(|region| by_region[region.name].iter().any(|candidate| candidate.is_target))
        .copied()
        .collect();
    let chosen =
        if is_steady && in_use.len() <= constraints.max && constraints.is_met(in_use.len(), cluster_count(&in_use)) {
            in_use
        } else {
            best(regions, constraints)
                .ok_or(GroupFailure::TooFew { by: SpreadField::Cluster, wanted: constraints.clusters })?
        };

    let mut selected = Vec::new();
    let mut rest = Vec::new();
    for (first, others) in chosen.iter().filter_map(|region| by_region[region.name].split_first()) {
        selected.push(*first);
        rest.extend(others);
    }
    rank(&mut rest);
    // With no upper bound, a region gets its one cluster and no more, as in Karmada.
    rest.truncate(spread.clusters.max.unwrap_or_default().saturating_sub(selected.len()));
    Ok([selected, rest].concat())
}

fn score(spread: &Spread, regions: usize, ranked: &[Candidate]) -> i64 {
    let target_bonus = |clusters: &[Candidate]| {
        let targets = clusters.iter().filter(|cluster| cluster.is_target).count();
        TARGET_POINTS * targets as i64 / clusters.len().max(1) as i64
    };
    if !spread.is_divided {
        let large_enough: Vec<_> =
            ranked.iter().filter(|cluster| cluster.max_replicas() >= spread.replicas).copied().collect();
        return CAPACITY_POINTS * large_enough.len() as i64 + target_bonus(&large_enough);
    }
    let share = (spread.replicas + regions as i64 - 1) / regions as i64;
    let mut capacity = 0;
    let mut counted = 0;
    while counted < ranked.len() && (capacity < share || counted < spread.clusters.min.max(regions)) {
        capacity += ranked[counted].max_replicas();
        counted += 1;
    }
    CAPACITY_POINTS * capacity.min(share) + target_bonus(&ranked[..counted])
}

fn cluster_count(regions: &[Region]) -> usize {
    regions.iter().map(|region| region.clusters).sum()
}

/// From `min` to `max` regions, with at least `clusters` clusters between them.
#[derive(Clone, Copy, Debug)]
struct RegionConstraints {
    min: usize,
    max: usize,
    clusters: usize,
}

impl RegionConstraints {
    fn is_met(self, regions: usize, clusters: usize) -> bool {
        regions >= self.min && clusters >= self.clusters
    }

    /// Whether the regions meet the constraints, and would not without their largest.
    fn is_just_met(self, regions: &[Region]) -> bool {
        let largest = regions.iter().map(|region| region.clusters).max().unwrap_or_default();
        self.is_met(regions.len(), cluster_count(regions))
            && !self.is_met(regions.len() - 1, cluster_count(regions) - largest)
    }
}

/// A set of regions. The better of two sets compares as greater.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct RegionSet {
    score: i64,
    clusters: usize,
    indexes: Reverse<Vec<usize>>,
}

/// The best-scoring set that just meets the constraints, without any last regions that it doesn't need. The best region
/// comes first.
///
/// Trying every set would take for ever with a few dozen regions. Of the unfinished sets that are equally far from
/// meeting the constraints, only the best can lead to the winner, so only that one is extended.
fn best(mut regions: Vec<Region>, constraints: RegionConstraints) -> Option<Vec<Region>> {
    regions.sort_unstable_by_key(|region| (region.clusters, Reverse(region.score), region.name));
    let mut unfinished = BTreeMap::from([((0, 0), RegionSet::default())]);
    let mut winner = None;
    for (index, region) in regions.iter().enumerate() {
        for mut set in unfinished.values().cloned().collect::<Vec<_>>() {
            set.score += region.score;
            set.clusters += region.clusters;
            set.indexes.0.push(index);
            let count = set.indexes.0.len();
            if constraints.is_met(count, set.clusters) {
                if count <= constraints.max {
                    winner = winner.max(Some(set));
                }
            } else if count < constraints.max {
                let best_so_far = unfinished.entry((count, set.clusters.min(constraints.clusters))).or_default();
                *best_so_far = set.max(std::mem::take(best_so_far));
            }
        }
    }
    let mut chosen: Vec<_> = winner?.indexes.0.into_iter().map(|index| regions[index]).collect();
    chosen.sort_unstable_by_key(|region| (Reverse(region.score), region.name));
    chosen.truncate((1..=chosen.len()).find(|&count| constraints.is_just_met(&chosen[..count]))?);
    Some(chosen)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const NAMES: [&str; 7] = ["a", "b", "c", "d", "e", "f", "g"];

    fn by_trying_every_set(mut regions: Vec<Region>, constraints: RegionConstraints) -> Option<Vec<Region>> {
        regions.sort_by_key(|region| (region.clusters, -region.score, region.name));
        let subset = |mask: usize| Vec::from_iter((0..regions.len()).filter(|index| mask >> index & 1 == 1));
        let mut subsets: Vec<_> = (1..1 << regions.len()).map(subset).collect();
        subsets.sort();
        let mut sets: Vec<Vec<Region>> =
            subsets.iter().map(|indexes| indexes.iter().map(|&index| regions[index]).collect()).collect();
        let meets = |set: &[Region]| set.len() >= constraints.min && cluster_count(set) >= constraints.clusters;
        sets.retain(|set| set.len() <= constraints.max && meets(set) && !meets(&set[..set.len() - 1]));
        sets.sort_by_key(|set| Reverse((set.iter().map(|region| region.score).sum::<i64>(), cluster_count(set))));
        sets.iter_mut().for_each(|set| set.sort_by_key(|region| (-region.score, region.name)));
        sets.into_iter().reduce(|best, other| if best.starts_with(&other) { other } else { best })
    }

    #[test]
    fn half_of_sixty_regions_can_be_chosen() {
        let names: Vec<_> = (0..60).map(|n| format!("r{n}")).collect();
        let regions = (0..).zip(&names).map(|(score, name)| Region { name, score, clusters: 2 }).collect();
        let chosen = best(regions, RegionConstraints { min: 30, max: 40, clusters: 30 }).unwrap();
        assert!(chosen.iter().map(|region| region.score).eq((30..60).rev()));
    }

    proptest! {
            #![proptest_config(ProptestConfig::with_cases(1024))]

            #[test]
            fn it_equals_trying_every_set(
                regions in prop::collection::vec((0..4_i64, 1..5_usize), 1..=NAMES.len()),
                (min, extra, clusters) in (1..4_usize, 0..4_usize, 0..12_usize),
            ) {
                let named = NAMES.into_iter().zip(regions).map(|(name, (score, clusters))| Region { name, score, clusters });
    let regions = Vec::from_iter(named);
    let constraints = RegionConstraints { min, max: min + extra, clusters };
                prop_assert_eq!(best(regions.clone(), constraints), by_trying_every_set(regions, constraints));
            }
        }
}
