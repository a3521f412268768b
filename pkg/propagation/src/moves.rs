//! Ends the moves whose new replicas are healthy, and starts those back to a first affinity group.

use std::sync::Arc;

use keelson_api::{keys::annotation, meta::Time, work::ResourceBinding};
use keelson_core::{
    binding, cluster,
    object::meta::MetaExt,
    policy::claim::Claim,
    schedule::{Outcome, moves},
};
use keelson_state::{
    HubView,
    events::{Audience, Event},
    index::bindings,
    key_of_policy,
};

use crate::{Changes, Write, eviction, schedule::Candidates};

const EVENT_SOURCE: &str = "move-controller";

/// What a binding's old copies wait for, if anything. A Service or a ConfigMap leaves after the workloads of its policy.
pub fn obstacle(view: &dyn HubView, binding: &ResourceBinding, is_rendered: bool) -> Option<String> {
    moves::obstacle(binding, &eviction::copies(view, binding), is_rendered).or_else(|| {
        if binding::is_workload(binding) {
            return None;
        }
        let claim = Claim::read(&binding.metadata)?;
        let mut origins: Vec<_> = moves::origins(&binding.metadata).into_iter().map(|origin| origin.name).collect();
        origins.retain(|name| binding.spec.clusters.iter().all(|target| target.name != *name));
        // A drain moves such an object only if all those workloads move too, and it comes to them last.
        let is_drained = moves::drained_from(&binding.metadata).iter().any(|name| origins.contains(name));
        let leaves_too = |other: &Arc<ResourceBinding>| {
            let theirs = if is_drained {
                binding::clusters_with_copy(other)
            } else {
                moves::origins(&other.metadata).into_iter().map(|origin| origin.name).collect()
            };
            binding::is_workload(other)
                && Claim::read(&other.metadata).as_ref() == Some(&claim)
                && theirs.iter().any(|name| origins.contains(name))
        };
        let candidates =
            if is_drained { bindings::claimed_by(&key_of_policy(&claim)) } else { bindings::moving_workloads() };
        let candidates = view.bindings().keys(&candidates);
        let awaited = candidates.iter().filter_map(|key| view.binding_unless_deleting(key)).find(leaves_too)?;
        Some(format!("{} {} has yet to move", awaited.spec.resource.kind, awaited.spec.resource.name))
    })
}

pub fn finish(binding: Arc<ResourceBinding>) -> Changes {
    let mut new = ResourceBinding::clone(&binding);
    moves::finish(&mut new.metadata);
    let message = "Its new copies are healthy, so the old ones go.";
    let event = Event::normal(EVENT_SOURCE, Audience::of_binding(&binding), "MoveFinished", message);
    Changes { on_success: vec![event], ..Write::Binding { old: Some(binding), new: new.into(), decision: None }.into() }
}

/// The move back to the binding's first affinity group. `None` unless that can take it now, on clusters that are Ready.
pub async fn failback(view: &dyn HubView, binding: &Arc<ResourceBinding>, now: Time) -> Option<Changes> {
    let mut new = ResourceBinding::clone(binding);
    let mut candidates = Candidates::for_binding(view, binding);
    // Estimates are asked for only when a binding is due for a decision, as it is without this annotation.
    let mut unsettled = new.clone();
    unsettled.metadata.set_annotation(annotation::APPLIED_PLACEMENT, None);
    candidates.estimate(view, &unsettled).await;
    let outcome = moves::bring_back(&mut new, None, &candidates.fleet(), view.settings().scheduling(), now);
    let is_ready = |name: &str| view.cluster(name).is_some_and(|cluster| cluster::is_ready(&cluster));
    let fits = outcome == Outcome::Placed
        && moves::is_in_first_group(&new)
        && new.spec.clusters.iter().all(|target| is_ready(&target.name));
    let message = "Its first affinity group is fit again, so it returns there.";
    let event = Event::normal(EVENT_SOURCE, Audience::of_binding(binding), "FailbackStarted", message);
    let write = Write::Binding { old: Some(binding.clone()), new: new.into(), decision: None };
    (fits && view.is_scheduler_for(binding)).then(|| Changes { on_success: vec![event], ..write.into() })
}
