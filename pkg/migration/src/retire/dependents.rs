//! What a Cluster owns: its Secrets, its Lease, its agent's rights, and Works whose deletion would reach the member.
//!
//! The garbage collector deletes these as soon as their owner's name leads to another UID. So each is recorded on the
//! Cluster's copy, then detached from the original, and attached to the copy only once the hub serves the copy.

use std::fmt;

use futures::{StreamExt, TryStreamExt, stream};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use keelson_api::keys::annotation;
use keelson_core::object::{ObjectExt, meta};
use keelson_runtime::{
    Key,
    api::{Detail, Part, Resource},
    server::Server,
};
use kube::api::ListParams;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Error;

const CONCURRENT_LISTS: usize = 8;

/// An object that a Cluster owns. The fields must not change: they are stored in an annotation, and a later release
/// may have to finish a run that this one began.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Dependent {
    api_version: String,
    kind: String,
    plural: String,
    namespace: String,
    name: String,
    uid: String,
    /// The object's reference to the original Cluster.
    pub(super) owner: OwnerReference,
}

impl fmt::Display for Dependent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} {}", self.kind, Key::new(&self.namespace, &self.name))
    }
}

impl Dependent {
    /// Puts `new` in the place of any reference to the Cluster, whatever its UID: an agent may have set one meanwhile.
    async fn set_owner(&self, hub: &Server, action: String, new: Option<&OwnerReference>) -> Result<(), Error> {
        let is_to_cluster = |owner: &OwnerReference| {
            owner.api_version == self.owner.api_version
                && owner.kind == self.owner.kind
                && owner.name == self.owner.name
        };
        let replace_owner = |object: &mut Value| {
            let mut owners = owners(object);
            if object.uid() == self.uid && !owners.iter().filter(|owner| is_to_cluster(owner)).eq(new) {
                owners.retain(|owner| !is_to_cluster(owner));
                owners.extend(new.cloned());
                object["metadata"]["ownerReferences"] = json!(owners);
            }
        };
        let Self { api_version, kind, plural, .. } = self.clone();
        let objects = hub.objects::<Value>(&Resource::new(api_version, kind, plural), &self.namespace);
        Ok(objects.described_as(action).update(&self.name, Part::Main, replace_owner).await?)
    }
}

fn owners(object: &Value) -> Vec<OwnerReference> {
    meta::of(object).owner_references.unwrap_or_default()
}

/// Looks through every kind that the garbage collector does, since anybody may have made a Cluster an owner.
pub(super) async fn find(hub: &Server, clusters: &[Value]) -> Result<Vec<Dependent>, Error> {
    let catalog = hub.discover().await?;
    let mut resources = Vec::new();
    for version in catalog.versions().filter(|version| !version.api_version.starts_with("cluster.karmada.io/")) {
        if !version.readable {
            return Err(Error::ApiUnavailable { api_version: version.api_version.clone() });
        }
        for served in &version.kinds {
            let (group, _) = served.resource.group_version();
            if served.watchable && catalog.preferred(group, &served.resource.kind) == Some(served) {
                resources.push(&served.resource);
            }
        }
    }
    let lists = stream::iter(resources).map(|resource| find_of_kind(hub, resource, clusters));
    lists.buffered(CONCURRENT_LISTS).try_concat().await
}

async fn find_of_kind(hub: &Server, resource: &Resource, clusters: &[Value]) -> Result<Vec<Dependent>, Error> {
    let is_cluster = |owner: &OwnerReference| clusters.iter().any(|cluster| cluster.uid() == owner.uid);
    let is_owned = |object: &Value| owners(object).iter().any(is_cluster);
    let objects = hub.objects::<Value>(resource, "");
    let mut dependents = Vec::new();
    for object in objects.list_filtered(&ListParams::default(), Detail::Metadata, is_owned).await? {
        for owner in owners(&object).into_iter().filter(is_cluster) {
            dependents.push(Dependent {
                api_version: resource.api_version.clone(),
                kind: resource.kind.clone(),
                plural: resource.plural.clone(),
                namespace: object.namespace().into(),
                name: object.name().into(),
                uid: object.uid().into(),
                owner,
            });
        }
    }
    Ok(dependents)
}

/// The dependents that are listed in an annotation on a Cluster's copy.
pub(super) fn recorded(copy: &Value) -> Result<Vec<Dependent>, Error> {
    serde_json::from_str(copy.annotation(annotation::DEPENDENTS).unwrap_or("[]"))
        .map_err(|source| Error::DamagedAnnotation { cluster: copy.name().into(), source })
}

pub(super) async fn detach(hub: &Server, dependents: &[Dependent]) -> Result<(), Error> {
    for dependent in dependents {
        let action = format!("detach {dependent} from the Cluster {}", dependent.owner.name);
        dependent.set_owner(hub, action, None).await?;
    }
    Ok(())
}

pub(super) async fn attach(hub: &Server, copy: &Value) -> Result<(), Error> {
    for dependent in recorded(copy)? {
        let owner = OwnerReference { uid: copy.uid().into(), ..dependent.owner.clone() };
        let action = format!("attach {dependent} to the Cluster {}", copy.name());
        dependent.set_owner(hub, action, Some(&owner)).await?;
    }
    Ok(())
}
