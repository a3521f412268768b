//! `--max-withdrawals`: counts the objects that are leaving one cluster.
//!
//! An edit reaches its bindings one by one. Counting only those that it has reached would let every copy slip through in
//! turn, so the others are scheduled here as they soon will be.

use keelson_api::work::{ResourceBinding, Work};
use keelson_core::{
    binding,
    object::meta::MetaExt,
    policy::claim::Claim,
    removal::{Consent, RemovalRecord, Stake, State},
    schedule,
    work::{self, render},
};
use keelson_runtime::Key;
use keelson_state::{HubView, index};

use crate::schedule::Candidates;

/// The limit, if more objects than that are leaving the Work's cluster. A Work that has been stopped stays stopped, even
/// when the others have gone.
pub(super) fn exceeded_limit(view: &dyn HubView, work: &Work) -> Option<usize> {
    let limit = view.settings().max_withdrawals?;
    if RemovalRecord::read(&work.metadata).is_some_and(|record| record.state == State::AwaitingApproval) {
        return Some(limit);
    }
    let keys = view.works().keys(&index::works::in_namespace(Key::of(work).namespace()));
    if keys.len() <= limit {
        return None;
    }
    let works = keys.iter().filter_map(|key| view.works().get(key));
    works.filter(|other| is_leaving(view, other)).nth(limit).map(|_| limit)
}

fn is_leaving(view: &dyn HubView, work: &Work) -> bool {
    let is_volume = render::object_of(work).is_some_and(|id| Stake::of_kind(&id.gvk) == Stake::Volume);
    let stays = is_volume || work.spec.preserve_resources_on_deletion == Some(true);
    if stays || work.metadata.is_deleting() || Consent::read(&work.metadata).is_some() {
        return false;
    }
    let binding = view.bindings_of_work(work).first().and_then(|key| view.binding_unless_deleting(key));
    let Some((binding, cluster)) = binding.zip(work::cluster_of(work)) else { return false };
    binding.spec.placement.is_some() && will_drop(view, &binding, cluster)
}

fn will_drop(view: &dyn HubView, binding: &ResourceBinding, name: &str) -> bool {
    if !binding::targets(&binding.spec).iter().any(|target| target.name == name) {
        let is_evicted = binding.spec.graceful_eviction_tasks.iter().any(|task| task.from_cluster == name);
        return !is_evicted && !schedule::moves::is_drained_from(&binding.metadata, name);
    }
    let policy = view.claiming_policy(Claim::read(&binding.metadata));
    let policy = policy.filter(|policy| policy.validity.is_ok() && policy.spec.activation_preference.is_none());
    let next = policy.map_or_else(|| binding.clone(), |policy| binding::with_policy(binding, &policy));
    let limit = view.cluster_limit(&next.spec.resource.namespace);
    let is_selected = view.cluster(name).is_some_and(|cluster| {
        schedule::selects(&next.spec, &cluster) && limit.is_none_or(|limit| limit.allows(&cluster))
    });
    if (next.spec.placement == binding.spec.placement && is_selected) || !view.is_scheduler_for(&next) {
        return false;
    }
    let candidates = Candidates::for_binding(view, &next);
    let decision = schedule::schedule(&next, &candidates.fleet(), view.settings().scheduling());
    decision.clusters.iter().all(|target| target.name != name)
}
