//! The rules under which one binding's decision depends on others: quotas, and workload affinity.
//!
//! Bindings are decided in parallel. So whoever stores one that [`is_contended`] does so one at a time for its namespace,
//! and calls [`confirm`] first.

use keelson_api::work::{BindingSpec, ResourceBinding};
use keelson_core::{
    object::{ObjectExt, meta::MetaExt},
    quota::{self, QuotaExceeded, Usage},
    removal::RemovalRecord,
    schedule::{peers::Peers, selects},
    work,
};
use keelson_runtime::Key;
use keelson_state::{
    HubView,
    events::{Audience, Event},
    index,
};
use serde_json::Value;

use crate::{Error, claim};

/// What the namespace's bindings request together, but for the one at `except`.
pub fn usage_in(view: &dyn HubView, namespace: &str, except: Option<&Key>) -> Usage {
    let mut usage = Usage::default();
    for key in view.bindings().keys(&index::bindings::in_namespace(namespace)).iter().filter(|key| Some(*key) != except)
    {
        usage.add(view.binding_unless_deleting(key).map(|binding| Usage::of(&binding.spec)).unwrap_or_default());
    }
    usage
}

fn usages(old: Option<&ResourceBinding>, new: &ResourceBinding) -> [Usage; 2] {
    [old, Some(new)].map(|binding| binding.map(|binding| Usage::of(&binding.spec)).unwrap_or_default())
}

fn takes_quota(view: &dyn HubView, old: Option<&ResourceBinding>, new: &ResourceBinding) -> bool {
    !view.enforced_quotas(&new.spec.resource.namespace).is_empty() && {
        let [before, after] = usages(old, new);
        after.exceeds(&before)
    }
}

pub(crate) fn check_quotas(
    view: &dyn HubView,
    old: Option<&ResourceBinding>,
    new: &ResourceBinding,
) -> Result<(), QuotaExceeded> {
    if !takes_quota(view, old, new) {
        return Ok(());
    }
    let namespace = &new.spec.resource.namespace;
    let [before, after] = usages(old, new);
    let others = usage_in(view, namespace, Some(&Key::of(new)));
    view.enforced_quotas(namespace).iter().try_for_each(|quota| quota::check(quota, &others, &before, &after))
}

/// The Warning for a template that runs pods, but has no number of replicas by which a quota could count them.
pub(crate) fn uncounted_warning(view: &dyn HubView, template: &Value) -> Option<Event> {
    let kind = ["DaemonSet", "CronJob"].into_iter().find(|kind| *kind == template.kind())?;
    let message = format!("No FederatedResourceQuota counts a {kind}'s pods. Only staticAssignments limit them.");
    let warning = Event::warning(claim::EVENT_SOURCE, Audience::of_template(template), "NotEnforced", message);
    (!view.enforced_quotas(template.namespace()).is_empty()).then_some(warning)
}

/// `None` while the gate WorkloadAffinity is off.
pub(crate) fn peers(view: &dyn HubView, binding: &ResourceBinding) -> Option<Peers> {
    if !view.settings().workload_affinity {
        return None;
    }
    let mut others = view.bindings().find(&index::bindings::in_groups_of(binding));
    others.retain(|other| other.metadata.name != binding.metadata.name && !other.metadata.is_deleting());
    let may_stay = |peer: &BindingSpec, name: &str| view.cluster(name).is_none_or(|cluster| selects(peer, &cluster));
    Some(Peers::of(&binding.spec, others.iter().map(|other| &other.spec), may_stay))
}

fn gained_clusters<'a>(old: Option<&'a ResourceBinding>, new: &'a ResourceBinding) -> impl Iterator<Item = &'a str> {
    let names = new.spec.clusters.iter().map(|target| target.name.as_str());
    names.filter(move |name| old.is_none_or(|old| old.spec.clusters.iter().all(|target| target.name != *name)))
}

pub fn is_contended(view: &dyn HubView, old: Option<&ResourceBinding>, new: &ResourceBinding) -> bool {
    let joins_group = new.spec.workload_affinity_groups.is_some() && gained_clusters(old, new).next().is_some();
    joins_group || takes_quota(view, old, new)
}

/// Fails if another binding has been stored since this one was decided, so that it must be decided again.
pub fn confirm(view: &dyn HubView, old: Option<&ResourceBinding>, new: &ResourceBinding) -> Result<(), Error> {
    // A binding that replaces a lost one starts from the clusters that it is running in.
    let mut running = view.works_of(new);
    running.retain(|work| !work.metadata.is_deleting() && RemovalRecord::read(&work.metadata).is_none());
    let has_copy = |cluster: &str| running.iter().any(|work| work::cluster_of(work) == Some(cluster));
    let suits_peers = peers(view, new)
        .is_none_or(|peers| gained_clusters(old, new).all(|name| peers.admit(name).is_ok() || has_copy(name)));
    // Only its decision knew how many replicas those are, and has checked the rest against the quotas.
    let is_recovered = old.is_none() && !running.is_empty();
    if suits_peers && (is_recovered || check_quotas(view, old, new).is_ok()) {
        Ok(())
    } else {
        Err(Error::Waiting("another binding's decision"))
    }
}
