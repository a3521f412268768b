//! What a Cluster owns: its Secrets, its Lease, its agent's rights, and Works whose deletion would reach the member.
//!
//! The garbage collector deletes these as soon as their owner's name leads to another UID. So each is recorded on the
//! copy, then detached, and attached to the copy only when that is the one being served.

use std::{fmt, time::Duration};

use anyhow::{Context, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use keelson_api::keys::annotation;
use keelson_core::object::{ObjectExt, meta};
use keelson_runtime::{
    Key,
    api::{Part, Resource},
    discovery::Discovery,
};
use kube::api::ListParams;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::editor::{Detail, Editor};

const LISTS_AT_ONCE: usize = 8;

/// A stored format: a later release may have to finish a run.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Dependent {
    api_version: String,
    kind: String,
    plural: String,
    namespace: String,
    name: String,
    uid: String,
    /// Its reference to the original Cluster.
    pub(super) owner: OwnerReference,
}

impl fmt::Display for Dependent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} {}", self.kind, Key::new(&self.namespace, &self.name))
    }
}

impl Dependent {
    /// Puts `new` in the place of any reference to its Cluster. An agent may have set one meanwhile.
    async fn set_owner(&self, hub: &Editor, deed: &str, new: Option<&OwnerReference>) -> anyhow::Result<()> {
        let Self { api_version, kind, plural, .. } = self.clone();
        let (resource, key) = (Resource { api_version, kind, plural }, Key::new(&self.namespace, &self.name));
        let is_to_cluster = |it: &OwnerReference| {
            (&it.api_version, &it.kind, &it.name) == (&self.owner.api_version, &self.owner.kind, &self.owner.name)
        };
        hub.edit(deed, (&resource, &key, Part::Main), |object| {
            let mut owners = owners(object);
            if object.uid() == self.uid && !owners.iter().filter(|it| is_to_cluster(it)).eq(new) {
                owners.retain(|it| !is_to_cluster(it));
                owners.extend(new.cloned());
                object["metadata"]["ownerReferences"] = json!(owners);
            }
        })
        .await
    }
}

fn owners(object: &Value) -> Vec<OwnerReference> {
    meta::of(object).owner_references.unwrap_or_default()
}

/// Looks through every kind that the garbage collector does, since anybody may have made a Cluster an owner.
pub(super) async fn find(hub: &Editor, clusters: &[Value]) -> anyhow::Result<Vec<Dependent>> {
    let catalog = Discovery::new(&hub.connection).fresh(Duration::ZERO).await.context("cannot list the hub's kinds")?;
    let mut kinds = Vec::new();
    for version in catalog.versions().filter(|version| !version.api_version.starts_with("cluster.karmada.io/")) {
        let name = &version.api_version;
        ensure!(
            version.readable,
            "the API {name} does not answer, and may hold what a Cluster owns; mend or remove it"
        );
        kinds.extend(version.kinds.iter().filter(|it| {
            it.watchable && catalog.preferred(it.resource.group_version().0, &it.resource.kind) == Some(it)
        }));
    }
    let is_cluster = |owner: &OwnerReference| clusters.iter().any(|cluster| cluster.uid() == owner.uid);
    let lists = stream::iter(kinds).map(async |served| {
        let is_owned = |object: &Value| owners(object).iter().any(is_cluster);
        let mut found = Vec::new();
        for object in hub.list(&served.resource, ListParams::default(), Detail::Metadata, is_owned).await? {
            found.extend(owners(&object).into_iter().filter(is_cluster).map(|owner| {
                let Resource { api_version, kind, plural } = served.resource.clone();
                let [namespace, name, uid] = [object.namespace(), object.name(), object.uid()].map(String::from);
                Dependent { api_version, kind, plural, namespace, name, uid, owner }
            }));
        }
        anyhow::Ok(found)
    });
    lists.buffered(LISTS_AT_ONCE).try_concat().await
}

pub(super) fn recorded(copy: &Value) -> anyhow::Result<Vec<Dependent>> {
    serde_json::from_str(copy.annotation(annotation::DEPENDENTS).unwrap_or("[]"))
        .with_context(|| format!("the annotation {} of the Cluster {} is damaged", annotation::DEPENDENTS, copy.name()))
}

pub(super) async fn detach(hub: &Editor, dependents: &[Dependent]) -> anyhow::Result<()> {
    for it in dependents {
        it.set_owner(hub, &format!("detach {it} from the Cluster {}", it.owner.name), None).await?;
    }
    Ok(())
}

pub(super) async fn attach(hub: &Editor, copy: &Value) -> anyhow::Result<()> {
    for it in recorded(copy)? {
        let owner = OwnerReference { uid: copy.uid().into(), ..it.owner.clone() };
        it.set_owner(hub, &format!("attach {it} to the Cluster {}", copy.name()), Some(&owner)).await?;
    }
    Ok(())
}
