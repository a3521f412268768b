//! Which other objects a copy names, as its member really has it.
//!
//! A Work's manifest is not enough to tell. Until the member has applied it, the copy there is still made from an earlier
//! one. So a Work lists what its earlier manifests named and its present one doesn't.

use std::sync::Arc;

use keelson_api::{
    cluster::SyncMode,
    config::Operation,
    keys::annotation,
    work::{APPLIED, Work},
};
use keelson_core::{
    binding::dependency,
    envelope,
    object::{ObjectId, meta::MetaExt, selector::Selectable},
    removal::RemovalRecord,
    work,
};
use keelson_interpreter::{Dependency, is_named_by_built_in_kinds};
use keelson_runtime::Key;
use keelson_state::{HubView, index};
use serde_json::Value;

use crate::Error;

/// Whether the member is known to have the Work's present manifest. Karmada's agent names no generation, and is taken
/// at its word. In a push member, a condition with no generation is from before a takeover.
pub fn is_applied(view: &dyn HubView, work: &Work) -> bool {
    let applied = work.status.as_ref().and_then(|status| status.conditions.get(APPLIED));
    let Some(applied) = applied.filter(|applied| applied.is_true()) else { return false };
    let is_current = match applied.observed_generation {
        Some(observed) => Some(observed) == work.metadata.generation,
        None => {
            let cluster = work::cluster_of(work).and_then(|name| view.cluster(name));
            cluster.is_some_and(|cluster| cluster.spec.sync_mode == SyncMode::Pull)
        }
    };
    is_current && work.spec.suspend_dispatching != Some(true)
}

/// What only an earlier manifest names, while the member may still have that.
fn formerly_named(view: &dyn HubView, work: &Work) -> Vec<Dependency> {
    match work.metadata.annotation(annotation::FORMERLY_NAMED) {
        Some(text) if !is_applied(view, work) => serde_json::from_str(text).unwrap_or_default(),
        _ => Vec::new(),
    }
}

pub(crate) async fn named_in(view: &dyn HubView, object: &Value) -> Result<Vec<Dependency>, Error> {
    view.interpreter()
        .dependencies(&envelope::open(object))
        .await
        .map_err(Error::interpreting(Operation::InterpretDependency))
}

/// Notes on `new` what `stored` names and `new` doesn't. It causes no write of its own.
///
/// A failing interpreter leaves the note as it is. The update must not wait for a rule that only this note needs.
pub(crate) async fn note_dropped(view: &dyn HubView, stored: &Work, new: &mut Work) {
    if stored.spec == new.spec {
        return;
    }
    let mut dropped = formerly_named(view, stored);
    if stored.spec.workload != new.spec.workload {
        let Some((before, after)) = work::manifest_of(stored).zip(work::manifest_of(new)) else { return };
        let Ok((before, after)) = futures::try_join!(named_in(view, &before), named_in(view, &after)) else { return };
        dropped.retain(|name| !before.contains(name));
        dropped.extend(before);
        dropped.retain(|name| !after.contains(name));
    }
    let text = if dropped.is_empty() { None } else { serde_json::to_string(&dropped).ok() };
    new.metadata.set_annotation(annotation::FORMERLY_NAMED, text.as_deref());
}

/// The Works in the same cluster whose copies may still name `object`, which is the manifest of `work`.
///
/// A search of the object's whole namespace would make every large withdrawal quadratic. So it is made only for a kind that
/// built-in workloads name, or if the object `was_dependency`.
pub(crate) fn possible_users(view: &dyn HubView, work: &Work, object: &Value, was_dependency: bool) -> Vec<Arc<Work>> {
    let own_key = Key::of(work);
    let id = ObjectId::of(object);
    let by_name_or_selector = [&id.name, ""].map(|name| index::bindings::depending_on(&id.gvk, &id.namespace, name));
    let parents = view.bindings().find(&by_name_or_selector);
    let mut keys: Vec<Key> = parents.iter().flat_map(|parent| view.work_keys_of(parent)).collect();
    keys.retain(|key| key.namespace() == own_key.namespace());
    let mut users: Vec<_> = keys.iter().filter_map(|key| view.works().get(key)).collect();

    let neighbours = view.works().find(&[if was_dependency && id.namespace.is_empty() {
        index::works::in_namespace(own_key.namespace())
    } else if was_dependency || is_named_by_built_in_kinds(&id.gvk) {
        index::works::with_references_in(own_key.namespace(), &id.namespace)
    } else {
        index::works::with_former_references(own_key.namespace())
    }]);
    // Looking for the name in the text spares the interpreter nearly every Work.
    let quoted_name = Value::from(id.name).to_string();
    let mentions_it = |other: &Arc<Work>| {
        let manifests = other.spec.workload.manifests.iter().map(|manifest| manifest.as_str());
        manifests.chain(other.metadata.annotation(annotation::FORMERLY_NAMED)).any(|text| text.contains(&quoted_name))
    };
    users.extend(neighbours.into_iter().filter(mentions_it));

    // Two objects that name each other must not wait for each other.
    let awaits_it = |other: &Work| {
        RemovalRecord::read(&other.metadata)
            .is_some_and(|record| record.awaited_work.as_deref() == Some(own_key.name()))
    };
    users.retain(|other| Key::of(&**other) != own_key && !awaits_it(other));
    users
}

/// Whether the copy of `user` may still name `object`.
pub(crate) async fn is_named_by(view: &dyn HubView, user: &Work, object: &Value) -> Result<bool, Error> {
    let mut named = formerly_named(view, user);
    if let Some(manifest) = work::manifest_of(user) {
        named.extend(named_in(view, &manifest).await?);
    }
    Ok(covers(&named, object))
}

pub(crate) fn covers(named: &[Dependency], object: &Value) -> bool {
    let object = Selectable::of(object);
    named.iter().any(|name| dependency::covers(name, &object))
}
