//! What a drain does with each object in a cluster.

use keelson_api::work::{ResourceBinding, TargetCluster};
use keelson_core::{
    binding::{self, job},
    envelope,
    object::ObjectExt,
    removal::Stake,
    rollout::unavailability,
    schedule::{self, Outcome, WhenNoClusterFits, moves},
};
use keelson_interpreter::built_in_dependencies;
use keelson_propagation::schedule::Candidates;
use keelson_state::HubView;
use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "action", rename_all = "camelCase")]
pub enum Action {
    /// `to` has each destination's new share.
    Move { to: Vec<TargetCluster> },
    /// Nothing needs it to move.
    Stay { reason: String },
    /// It runs there, and can't be started elsewhere.
    Stuck { reason: String },
}

fn stay(reason: &str) -> Action {
    Action::Stay { reason: reason.into() }
}

/// One cluster's drain, on a view in which that cluster is cordoned.
pub(super) struct Planner<'a> {
    pub(super) view: &'a dyn HubView,
    pub(super) cluster: &'a str,
    /// Whether a workload may start on empty volumes elsewhere.
    pub(super) moves_without_data: bool,
}

impl Planner<'_> {
    /// The binding as the drain leaves it.
    pub(super) fn drained(&self, binding: &ResourceBinding) -> (ResourceBinding, Outcome) {
        let mut drained = binding.clone();
        let candidates = Candidates::for_binding(self.view, binding);
        let outcome = moves::drain(&mut drained, self.cluster, &candidates.fleet(), self.view.settings().scheduling());
        (drained, outcome)
    }

    /// `manifest` is what the cluster has been given. `None` if the binding's own placement has no copy there.
    pub(super) fn action(&self, binding: &ResourceBinding, manifest: &Value) -> Option<Action> {
        let spec = &binding.spec;
        let stake = Stake::of_kind(&binding::placed_kind(binding));
        if !spec.clusters.iter().any(|target| target.name == self.cluster) {
            return match stake {
                _ if super::is_leaving(binding, self.cluster) => Some(Action::Move { to: new_shares(binding) }),
                Stake::Volume if !manifest.is_null() => Some(stay("it holds data")),
                _ => None,
            };
        }
        let cannot = |reason: &str| {
            let reason = reason.trim_end_matches('.').into();
            if binding::is_workload(binding) { Action::Stuck { reason } } else { Action::Stay { reason } }
        };
        let (drained, outcome) = self.drained(binding);
        let to = new_shares(&drained);
        let is_unfit = |target: &&TargetCluster| {
            self.view.cluster(&target.name).is_none_or(|cluster| unavailability(&cluster).next().is_some())
                || binding::is_suspended(spec, &target.name)
        };
        let deletes_volumes = self.view.settings().when_no_cluster_fits == WhenNoClusterFits::Withdraw;
        Some(match stake {
            Stake::Volume if !self.moves_without_data || deletes_volumes || to.is_empty() => stay("it holds data"),
            Stake::CustomResources | Stake::Namespace => stay("it may hold the cluster's own objects"),
            _ if !self.view.is_scheduler_for(binding) => cannot("it has no policy, or is left to another scheduler"),
            _ if drained.spec.clusters.iter().any(|it| it.name == self.cluster) => {
                stay("its policy tolerates the cordon")
            }
            _ if job::has_identity(&binding::placed_kind(binding)) => stay("a job ends where it has started"),
            _ if outcome != Outcome::Placed && !binding::is_workload(binding) => stay("it is placed nowhere else"),
            _ if outcome != Outcome::Placed => cannot(&outcome.condition().message),
            _ if to.is_empty() && schedule::is_divided(spec) => stay("it has no replicas there"),
            _ if to.is_empty() => stay("it is in every cluster that its policy selects"),
            _ if binding::is_suspended(spec, self.cluster) => cannot("dispatching to the cluster is suspended"),
            _ if spec.preserve_resources_on_deletion == Some(true) => {
                cannot("its policy has preserveResourcesOnDeletion, so the old copy would keep running")
            }
            _ if let Some(unfit) = to.iter().find(is_unfit) => {
                cannot(&format!("it would go to {}, which is cordoned, suspended or not Ready", unfit.name))
            }
            _ if deletes_volumes && (names_claim(manifest) || has_claim_templates(manifest)) => {
                cannot("the manager has --when-no-cluster-fits=withdraw, so its volumes could be deleted with it")
            }
            _ if !self.moves_without_data && starts_on_empty_volumes(binding, manifest, &to) => {
                cannot("its data can't go with it; --move-without-data starts it on empty volumes")
            }
            _ => Action::Move { to },
        })
    }
}

fn new_shares(moving: &ResourceBinding) -> Vec<TargetCluster> {
    let destinations = moves::destinations(moving);
    moving.spec.clusters.iter().filter(|target| destinations.contains(&target.name)).cloned().collect()
}

/// A cluster that runs the workload already has the claims that it names. Each new pod of a StatefulSet gets new ones.
fn starts_on_empty_volumes(binding: &ResourceBinding, manifest: &Value, to: &[TargetCluster]) -> bool {
    let is_new = |target: &TargetCluster| binding.spec.clusters.iter().all(|known| known.name != target.name);
    has_claim_templates(manifest) || (names_claim(manifest) && to.iter().any(is_new))
}

/// Whether the workload keeps data in volumes, or is one.
pub(super) fn has_data(template: &Value) -> bool {
    let object = envelope::contents(template);
    Stake::of(object) == Stake::Volume || names_claim(object) || has_claim_templates(object)
}

fn names_claim(manifest: &Value) -> bool {
    built_in_dependencies(manifest).iter().any(|named| named.kind == "PersistentVolumeClaim")
}

fn has_claim_templates(manifest: &Value) -> bool {
    !manifest.list_at(&["spec", "volumeClaimTemplates"]).is_empty()
}
