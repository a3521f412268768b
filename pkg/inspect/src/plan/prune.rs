//! Which objects `kubectl apply --prune` deletes.

use std::collections::BTreeSet;

use keelson_api::keys::annotation::LAST_APPLIED;
use keelson_core::object::{Gvk, Marks, ObjectExt, ObjectId};
use keelson_runtime::{api::Detail, cache::Selection};
use serde_json::Value;

use super::Input;
use crate::{Error, Reader, hub_objects::ObjectKey};

/// The kinds that kubectl prunes unless it is given others.
const DEFAULT_KINDS: [(&str, &[&str]); 4] = [
    (
        "v1",
        &[
            "ConfigMap",
            "Endpoints",
            "PersistentVolumeClaim",
            "Pod",
            "ReplicationController",
            "Secret",
            "Service",
            "Namespace",
            "PersistentVolume",
        ],
    ),
    ("batch/v1", &["Job", "CronJob"]),
    ("networking.k8s.io/v1", &["Ingress"]),
    ("apps/v1", &["DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"]),
];
const SET_ID: &str = "applyset.kubernetes.io/id";
const SET_KINDS: &str = "applyset.kubernetes.io/contains-group-kinds";
const SET_NAMESPACES: &str = "applyset.kubernetes.io/additional-namespaces";
const PART_OF_SET: &str = "applyset.kubernetes.io/part-of";

/// The objects that an apply deletes unless its files have them.
#[derive(Clone, Debug)]
pub enum Prune {
    /// Those of these kinds that were applied before, in the files' namespaces and outside any. With no kinds, kubectl's
    /// own list counts.
    Applied { selector: Option<String>, kinds: Vec<Gvk> },
    /// The members of the ApplySet that has this parent.
    ApplySet(ObjectId),
}

/// The objects that would be pruned. The inputs get the label that an ApplySet gives its members.
pub(super) async fn pruned(hub: &Reader, prune: &Prune, inputs: &mut [Input]) -> Result<Vec<Value>, Error> {
    let mut found = Vec::new();
    match prune {
        Prune::Applied { selector, kinds } => {
            let defaults =
                DEFAULT_KINDS.iter().flat_map(|(version, kinds)| kinds.iter().map(|kind| Gvk::new(version, kind)));
            let kinds = if kinds.is_empty() { defaults.collect() } else { kinds.clone() };
            let namespaces =
                inputs.iter().map(|input| input.object.namespace()).filter(|name| !name.is_empty()).collect();
            for gvk in &kinds {
                hub.api(gvk)?;
                found.extend(list(hub, gvk, &namespaces, selector.clone()).await?);
            }
            found.retain(|object| object.annotation(LAST_APPLIED).is_some());
        }
        Prune::ApplySet(id) => {
            // A first apply creates the parent, and prunes nothing.
            let Some(parent) = hub.get::<Value>(id).await? else { return Ok(found) };
            let Some(set) = parent.label(SET_ID) else {
                return Err(Error::Refused(format!("{id} is no ApplySet's parent: it lacks the label {SET_ID}")));
            };
            let words = |key| parent.annotation(key).unwrap_or_default().split(',').filter(|word| !word.is_empty());
            let namespaces =
                words(SET_NAMESPACES).chain([parent.namespace()]).filter(|name| !name.is_empty()).collect();
            for kind in words(SET_KINDS) {
                let gvk = hub.identify(kind, "", "")?.gvk;
                found.extend(list(hub, &gvk, &namespaces, Some(format!("{PART_OF_SET}={set}"))).await?);
            }
            inputs.iter_mut().for_each(|input| input.object.set_mark(Marks::Labels, PART_OF_SET, set));
        }
    }
    let applied: BTreeSet<_> = inputs.iter().map(|input| ObjectKey::of(&input.object)).collect();
    found.retain(|object| !applied.contains(&ObjectKey::of(object)));
    Ok(found)
}

async fn list(
    hub: &Reader,
    gvk: &Gvk,
    namespaces: &BTreeSet<&str>,
    labels: Option<String>,
) -> Result<Vec<Value>, Error> {
    let is_namespaced = hub.served(gvk)?.is_some_and(|served| served.namespaced);
    let mut objects = Vec::new();
    for namespace in if is_namespaced { namespaces.clone() } else { [""].into() } {
        let selection = Selection { namespace: Some(namespace.into()), labels: labels.clone(), fields: None };
        objects.extend(hub.list::<Value>(gvk, selection, Detail::Whole).await?);
    }
    Ok(objects)
}
