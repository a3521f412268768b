//! Predicates on a change to a cached object, shared by the watches of several controllers.

use keelson_api::{cluster::Cluster, policy::OverridePolicy};
use keelson_core::{
    cluster,
    object::{ObjectExt, meta, meta::MetaExt, names::cluster_of},
    policy::annotations,
    schedule::ClusterLimit,
};
use keelson_runtime::cache::Change;
use keelson_state::Template;
use kube::Resource;
use serde_json::Value;

/// Whether the object came, went, or changed in anything but its status.
pub(crate) fn is_edited<K: Resource>(change: &Change<K>) -> bool {
    change.is(|old, new| meta::is_edited(old.meta(), new.meta()))
}

/// Whether a template was created, deleted, or changed outside its status. Status changes must not count: a rule that
/// puts the time into a status would aggregate its own output for ever.
pub(crate) fn is_template_edited(change: &Change<Template>) -> bool {
    change.is(|old, new| old.object.differs_beyond_status(&new.object))
}

/// Whether an override policy may have another effect than before.
pub(crate) fn is_override_edited(change: &Change<OverridePolicy>) -> bool {
    let has_variables = |policy: &OverridePolicy| annotations::has_cluster_variables(&policy.metadata);
    change.is(|old, new| old.spec != new.spec || has_variables(old) != has_variables(new))
}

/// Whether a Cluster came, went, began to be deleted, or changed in what policies and overrides select it by.
pub(crate) fn is_cluster_redefined(change: &Change<Cluster>) -> bool {
    change.is(|old, new| {
        old.metadata.labels != new.metadata.labels
            || old.metadata.is_deleting() != new.metadata.is_deleting()
            || old.spec != new.spec
    })
}

pub(crate) fn has_readiness_changed(change: &Change<Cluster>) -> bool {
    change.is(|old, new| cluster::is_ready(old) != cluster::is_ready(new))
}

pub(crate) fn have_apis_changed(change: &Change<Cluster>) -> bool {
    change.is(|old, new| {
        let [old_apis, new_apis] = [old, new].map(|it| it.status.as_ref().map(|status| &status.api_enablements));
        old_apis != new_apis
    })
}

/// Whether the namespace may now use other clusters than before.
pub(crate) fn has_cluster_limit_changed(change: &Change<Value>) -> bool {
    change.old.and_then(ClusterLimit::of) != change.new.and_then(ClusterLimit::of)
}

/// The cluster whose execution namespace this is, if that namespace came, went or began to be deleted.
pub(crate) fn execution_namespace_change<'a>(change: &Change<'a, Value>) -> Option<&'a str> {
    if change.is(|old, new| old.is_deleting() != new.is_deleting()) { cluster_of(change.key.name()) } else { None }
}
