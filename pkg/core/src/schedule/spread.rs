//! Narrows the clusters that fit down to the numbers that `spreadConstraints` allow.

use std::cmp::Reverse;

use keelson_api::policy::{Placement, SpreadField};

use super::{GroupFailure, filter::Candidate, region};
use crate::policy::support;

#[derive(Clone, Copy, Debug)]
pub(super) struct Bounds {
    pub(super) min: usize,
    pub(super) max: Option<usize>,
}

#[derive(Clone, Copy)]
pub(super) struct Spread {
    pub(super) clusters: Bounds,
    regions: Option<Bounds>,
    pub(super) replicas: i64,
    /// Whether the clusters need room for the replicas between them, as opposed to each on its own.
    pub(super) is_divided: bool,
}

impl Spread {
    /// `None` if every cluster that fits is taken. `placement` must have its defaults.
    pub(super) fn of(placement: &Placement, replicas: i32) -> Option<Self> {
        let bounds = |field| {
            let constraint =
                placement.spread_constraints.iter().rfind(|constraint| constraint.spread_by_field == Some(field))?;
            Some(Bounds {
                min: constraint.min_groups.try_into().unwrap_or(1),
                max: constraint.max_groups.try_into().ok().filter(|&max| max > 0),
            })
        };
        let clusters = bounds(SpreadField::Cluster);
        let regions = bounds(SpreadField::Region);
        (clusters.or(regions).is_some() && !support::weights_overrule_spread(placement)).then(|| Self {
            clusters: clusters.unwrap_or(Bounds { min: 1, max: None }),
            regions,
            replicas: replicas.max(0).into(),
            is_divided: support::division(placement).is_some(),
        })
    }

    /// The constraints that are left for the other clusters when some targets have no Cluster. Those targets still
    /// count, so that no replacement is added that would have to leave again. They push out none of the `present` ones.
    pub(super) fn without_absent(mut self, absent: usize, absent_replicas: i64, present: usize) -> Self {
        let Bounds { min, max } = self.clusters;
        let max = max.map(|max| max.saturating_sub(absent).max(present.min(max)));
        self.clusters = Bounds { min: min.saturating_sub(absent), max };
        self.regions = self.regions.map(|regions| Bounds { min: regions.min.saturating_sub(absent), ..regions });
        if self.is_divided {
            self.replicas -= absent_replicas;
        }
        self
    }

    /// `ranked` is in the order of [`rank`]. While `is_steady`, regions that still qualify are not traded for better.
    pub(super) fn select<'a>(
        &self,
        ranked: Vec<Candidate<'a>>,
        is_steady: bool,
    ) -> Result<Vec<Candidate<'a>>, GroupFailure> {
        match self.regions {
            Some(regions) if self.clusters.max != Some(0) => region::select(self, regions, &ranked, is_steady),
            _ => self.select_clusters(ranked),
        }
    }

    /// Takes the best-ranked clusters. While they lack capacity, each in turn, from the last, is swapped for the
    /// largest of the rest.
    fn select_clusters<'a>(&self, mut ranked: Vec<Candidate<'a>>) -> Result<Vec<Candidate<'a>>, GroupFailure> {
        if ranked.len() < self.clusters.min {
            return Err(GroupFailure::TooFew { by: SpreadField::Cluster, wanted: self.clusters.min });
        }
        let mut rest = ranked.split_off(self.clusters.max.unwrap_or(usize::MAX).min(ranked.len()));
        let mut shortfall =
            if self.is_divided { self.replicas - ranked.iter().map(Candidate::max_replicas).sum::<i64>() } else { 0 };
        for chosen in ranked.iter_mut().rev() {
            if shortfall <= 0 {
                break;
            }
            if let Some(largest) = rest.iter_mut().min_by_key(|other| Reverse(other.max_replicas()))
                && largest.max_replicas() > chosen.max_replicas()
            {
                shortfall -= largest.max_replicas() - chosen.max_replicas();
                std::mem::swap(chosen, largest);
            }
        }
        if shortfall > 0 { Err(GroupFailure::InsufficientCapacity) } else { Ok(ranked) }
    }
}

/// Sorts the best first: by tier, then current targets, then by capacity, then by name.
pub(super) fn rank(candidates: &mut [Candidate]) {
    candidates.sort_unstable_by_key(|candidate| {
        (candidate.tier, !candidate.is_target, Reverse(candidate.max_replicas()), candidate.index)
    });
}
