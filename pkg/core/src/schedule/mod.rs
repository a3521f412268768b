//! Chooses a binding's clusters and their replica counts.
//!
//! ```text
//! fleet ──filters──▶ clusters that fit ──strategy──▶ shares ──holds──▶ Decision
//! ```
//!
//! A hold keeps a copy that the placement would withdraw when the edit looks like a mistake. The applied-placement
//! annotation doesn't advance meanwhile, which is how the next call knows that the edit is still in question.

mod division;
mod filter;
mod strategy;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

pub use division::{divide, job_completions};
use keelson_api::{
    cluster::Cluster,
    keys::{annotation, label},
    policy::{DEFAULT_SCHEDULER, Placement},
    work::{BindingSpec, BindingStatus, ResourceBinding, SCHEDULED, TargetCluster},
};
use strategy::{Shares, Strategy};

use crate::{
    defaults,
    selector::{admits_name, name_of},
    support,
};

/// `--when-no-cluster-fits`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum WhenNoClusterFits {
    /// Keep the copies that a mistaken edit would withdraw.
    #[default]
    Hold,
    /// Take every placement at its word, as Karmada does.
    Withdraw,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    pub when_no_cluster_fits: WhenNoClusterFits,
    /// Whether a cluster whose share is zero still gets the workload.
    pub propagate_empty_workloads: bool,
}

/// A target in neither list has left for good, and leaves the binding as a terminating one does.
#[derive(Clone, Debug, Default)]
pub struct Fleet<'a> {
    pub clusters: Vec<&'a Cluster>,
    /// Names with an execution namespace but no Cluster.
    pub absent: BTreeSet<&'a str>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    /// In the binding's own order if it has the same clusters, else by name.
    pub clusters: Vec<TargetCluster>,
    /// The annotation's value from now on: the old text when it doesn't advance or means the same.
    pub applied_placement: Option<String>,
    pub outcome: Outcome,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Placed,
    /// An edit brought in the `unknown` names, so the clusters in `kept`, which it drops, keep their copies.
    Held {
        unknown: Vec<String>,
        kept: Vec<String>,
    },
    NoClusterFit(String),
    /// The placement uses a field that has no behaviour yet.
    Unsupported(String),
}

/// Whether the scheduler of this name should place the binding now.
pub fn is_ours(binding: &ResourceBinding, scheduler_name: &str) -> bool {
    let spec = &binding.spec;
    let named = if spec.scheduler_name.is_empty() { DEFAULT_SCHEDULER } else { &spec.scheduler_name };
    let is_suspended = spec.suspension.as_ref().is_some_and(|suspension| suspension.scheduling == Some(true));
    // A binding that its policy has released has none of these, and stays as it is.
    let has_owner = [label::POLICY_ID, label::CLUSTER_POLICY_ID, label::BINDING_MANAGED_BY]
        .iter()
        .filter_map(|key| binding.metadata.labels.as_ref()?.get(*key))
        .any(|value| !value.is_empty());
    named == scheduler_name && !is_suspended && has_owner && spec.placement.is_some()
}

/// Whether the clusters share one count, as opposed to each having a whole copy.
pub fn is_divided(spec: &BindingSpec) -> bool {
    matches!(Strategy::of(spec), Strategy::Weighted { .. })
}

/// Decides where a binding belongs. Once the decision is stored, with its outcome as the Scheduled condition, the same
/// fleet gives the same decision again.
pub fn schedule(binding: &ResourceBinding, fleet: &Fleet, settings: Settings) -> Decision {
    let spec = &binding.spec;
    let old_text = binding.metadata.annotations.as_ref().and_then(|all| all.get(annotation::APPLIED_PLACEMENT));
    let mut request = Request {
        spec,
        placement: defaults::placement(spec.placement.as_ref().unwrap_or(&Placement::default())),
        applied: old_text.and_then(|text| serde_json::from_str(text).ok()).as_ref().map(defaults::placement),
        current: spec.clusters.iter().map(|target| (target.name.clone(), target.replicas.max(0))).collect(),
        strategy: Strategy::of(spec),
        fleet,
        settings,
    };

    let unsupported: Vec<_> = support::unsupported_placement(&request.placement).collect();
    let (shares, outcome) = if !unsupported.is_empty() {
        (request.strategy.rescale(&request.remaining()), Outcome::Unsupported(unsupported.join(" ")))
    } else if request.is_settled(binding.status.as_ref()) {
        (request.current.clone(), Outcome::Placed)
    } else {
        request.place()
    };

    let advances = match outcome {
        Outcome::Placed => true,
        Outcome::NoClusterFit(_) => !request.holds(),
        Outcome::Held { .. } | Outcome::Unsupported(_) => false,
    };
    let applied_placement = match advances && !request.is_applied() {
        true => serde_json::to_string(&request.placement).ok(),
        false => old_text.cloned(),
    };
    Decision { clusters: in_order(shares, &spec.clusters), applied_placement, outcome }
}

/// One binding, and all that its placement depends on.
struct Request<'a> {
    spec: &'a BindingSpec,
    placement: Placement,
    /// The placement that `current` follows from.
    applied: Option<Placement>,
    current: Shares,
    strategy: Strategy<'a>,
    fleet: &'a Fleet<'a>,
    settings: Settings,
}

impl Request<'_> {
    fn holds(&self) -> bool {
        self.settings.when_no_cluster_fits == WhenNoClusterFits::Hold
    }

    fn is_applied(&self) -> bool {
        self.applied.as_ref() == Some(&self.placement)
    }

    /// Moving replicas restarts pods, so a division stands while the fleet changes around it.
    fn is_settled(&self, status: Option<&BindingStatus>) -> bool {
        let Strategy::Weighted { total, .. } = self.strategy else { return false };
        let last_time = status.and_then(|status| status.last_scheduled_time);
        let is_asked_for = self.spec.reschedule_triggered_at.zip(last_time).is_some_and(|(asked, last)| asked > last);
        // A hold leaves the counts adding up, so only this shows that the last attempt is still owed.
        let has_failed = status.and_then(|status| status.conditions.get(SCHEDULED)).is_some_and(|last| !last.is_true());
        self.is_applied()
            && strategy::sum(&self.current) == i64::from(total)
            && !is_asked_for
            && !has_failed
            && self.remaining().len() == self.current.len()
    }

    fn place(&mut self) -> (Shares, Outcome) {
        let verdicts = filter::run(self, &self.fleet.clusters);
        let remaining = self.remaining();
        let mut pinned = self.strategy.rescale(&self.current);
        pinned.retain(|name, _| self.is_absent_but_wanted(name));

        if verdicts.fitting.is_empty() {
            let kept = if self.holds() { &remaining } else { &pinned };
            let outcome = match !pinned.is_empty() && kept.len() == pinned.len() {
                true => Outcome::Placed,
                false => Outcome::NoClusterFit(verdicts.explain(self.unknown(selected_names(&self.placement)))),
            };
            return (self.strategy.rescale(kept), outcome);
        }

        let shares = self.assign(&verdicts.fitting, &pinned);
        let dropped: Vec<_> = remaining.keys().filter(|name| !shares.contains_key(*name)).cloned().collect();
        let unknown = self.newly_unknown();
        if self.holds() && !dropped.is_empty() && !unknown.is_empty() {
            pinned.extend(self.strategy.rescale(&self.current).into_iter().filter(|(name, _)| dropped.contains(name)));
            let mut shares: Shares = remaining.into_keys().map(|name| (name, 0)).collect();
            shares.extend(self.assign(&verdicts.fitting, &pinned));
            return (shares, Outcome::Held { unknown, kept: dropped });
        }
        if shares.is_empty() && !self.current.is_empty() {
            // Scaled to zero. A cluster that fitted only because it was a target fits no longer.
            self.current.clear();
            return self.place();
        }
        (shares, Outcome::Placed)
    }

    /// The `pinned` targets keep their counts, and the clusters that fit share the rest.
    fn assign(&self, fitting: &[&Cluster], pinned: &Shares) -> Shares {
        let mut shares = self.strategy.assign(fitting, pinned);
        if !self.settings.propagate_empty_workloads && !matches!(self.strategy, Strategy::Uncounted) {
            shares.retain(|_, replicas| *replicas > 0);
        }
        shares.extend(pinned.clone());
        shares
    }

    /// The current targets, less those that are leaving the fleet or have left it.
    fn remaining(&self) -> Shares {
        let staying = self.fleet.clusters.iter().filter(|cluster| !filter::is_terminating(cluster));
        let names = staying.map(|cluster| name_of(cluster)).chain(self.fleet.absent.iter().copied());
        names.filter_map(|name| Some((name.into(), *self.current.get(name)?))).collect()
    }

    /// A missing Cluster has no labels to judge, so only its name can rule it out.
    fn is_absent_but_wanted(&self, name: &str) -> bool {
        self.fleet.absent.contains(name)
            && self.placement.cluster_affinity.as_ref().is_none_or(|affinity| admits_name(affinity, name))
    }

    /// The names that the last edit brought in and that no Cluster has.
    fn newly_unknown(&self) -> Vec<String> {
        let before: BTreeSet<_> = self.applied.iter().flat_map(all_names).collect();
        let added = all_names(&self.placement).filter(|name| !before.contains(name));
        self.unknown(added).into_iter().map(Into::into).collect()
    }

    fn unknown<'n>(&self, names: impl Iterator<Item = &'n str>) -> Vec<&'n str> {
        let mut names: BTreeSet<_> = names.collect();
        for cluster in &self.fleet.clusters {
            names.remove(name_of(cluster));
        }
        names.into_iter().collect()
    }
}

fn selected_names(placement: &Placement) -> impl Iterator<Item = &str> {
    placement.cluster_affinity.iter().flat_map(|affinity| &affinity.cluster_names).map(String::as_str)
}

fn all_names(placement: &Placement) -> impl Iterator<Item = &str> {
    let preference = support::division(placement).and_then(|division| division.weight_preference.as_ref());
    let weights = preference.into_iter().flat_map(|preference| &preference.static_weight_list);
    selected_names(placement).chain(weights.flat_map(|entry| &entry.target_cluster.cluster_names).map(String::as_str))
}

/// Another scheduler's order is no reason to write.
fn in_order(shares: Shares, existing: &[TargetCluster]) -> Vec<TargetCluster> {
    let names: BTreeSet<_> = existing.iter().map(|target| &target.name).collect();
    if existing.len() == shares.len() && names.into_iter().eq(shares.keys()) {
        existing.iter().map(|old| TargetCluster { name: old.name.clone(), replicas: shares[&old.name] }).collect()
    } else {
        shares.into_iter().map(|(name, replicas)| TargetCluster { name, replicas }).collect()
    }
}
