//! What a release's revisions hold, and which of them each cluster runs. This is a stored format.
//!
//! It is kept apart from the [`Rollout`](super::Rollout), because an earlier `keelson rollout` rewrites that without the
//! fields that it doesn't know.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use keelson_api::work::TargetCluster;
use serde::{Deserialize, Serialize};

use crate::object::{ObjectId, names};

/// Stands for an object's digest, or for a revision, where the content is not on record. A cluster keeps what it has.
pub const UNKNOWN: &str = "";

/// The objects of one revision, each with the digest of its [`Revision`](super::revision::Revision).
pub type Contents = BTreeMap<ObjectId, String>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ReleaseRecord {
    /// Every object that some revision holds, and the configuration that is named but has yet to be propagated.
    pub objects: Vec<ReleaseObject>,
    /// The clusters that the release is placed on, and those that it left on an earlier revision.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub clusters: BTreeMap<String, ClusterRecord>,
    /// No cluster starts before this time, so that further edits can join the target.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub batch_ends_at: Option<Timestamp>,
    /// Whether the target is a policy's first. Objects that come before its batch ends are part of that installation.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_first_target: bool,
    /// Whether the target was complete already, and the rollout is open again only for clusters that have returned.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_catching_up: bool,
    /// Since when the open stage's gate has been refusing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused_since: Option<Timestamp>,
    /// Why the latest edits can't be taken in.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub problem: String,
    /// The latest approval of each stage, which may have been for an earlier revision.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub approvals: BTreeMap<String, Approval>,
    /// The UIDs of the latest requests that were carried out, so that a crash repeats none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub requests: Vec<String>,
    /// Only in the stored form of a wide rollout, in place of all that it keeps for each cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) packed: Option<String>,
}

/// Who approved a stage.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Approval {
    pub revision: String,
    pub user: String,
    /// The hub had no admission policy that holds an approver to their own name.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_unverified: bool,
    pub time: Timestamp,
}

/// One template of a release.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReleaseObject {
    /// An empty name stands for the objects that a workload selects by label.
    #[serde(flatten)]
    pub id: ObjectId,
    /// A ConfigMap or a Secret. It reaches a cluster before the other objects of its revision.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_configuration: bool,
    /// Whether the object is in a cluster only if that cluster's revision holds it. Otherwise a revision that lacks it
    /// has no say.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_exclusive: bool,
    /// Its digest in each revision that holds it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub digests: BTreeMap<String, String>,
    /// See [`revision::inputs`](super::revision::inputs). Empty once it is deleted, and for the owner's own template.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub inputs: String,
    /// The inputs without the cluster-wide overrides, if there are any. A tenant can work out only these.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespaced_inputs: Option<String>,
    /// Where it was placed when its template was deleted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pruned: Option<PrunedPlacement>,
}

/// Where a deleted template is still placed, in the clusters whose revision holds it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum PrunedPlacement {
    WithRelease,
    /// It had replicas to share out, or a policy of its own. The clusters are in order of their names.
    Only(Vec<TargetCluster>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterRecord {
    /// The latest revision whose configuration has arrived, and so the one that its workloads run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub running: Option<String>,
    /// The revision that it was left on, when a rollout completed without it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub behind: Option<String>,
    /// Whether the release is not placed there at present.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_absent: bool,
    /// Set by `keelson rollout defer`, until the cluster is back in service.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_deferred: bool,
}

impl ReleaseObject {
    pub fn new(id: ObjectId) -> Self {
        Self {
            id,
            is_configuration: false,
            is_exclusive: false,
            digests: BTreeMap::new(),
            inputs: String::new(),
            namespaced_inputs: None,
            pruned: None,
        }
    }

    pub fn digest_in(&self, revision: &str) -> Option<&str> {
        self.digests.get(revision).map(String::as_str)
    }
}

impl ReleaseRecord {
    pub fn object(&self, id: &ObjectId) -> Option<&ReleaseObject> {
        self.objects.iter().find(|object| object.id.same_object(id))
    }

    /// The object's entry, which is added if there is none.
    pub fn object_mut(&mut self, id: &ObjectId) -> &mut ReleaseObject {
        let position = self.objects.iter().position(|object| object.id.same_object(id)).unwrap_or_else(|| {
            self.objects.push(ReleaseObject::new(id.clone()));
            self.objects.len() - 1
        });
        let object = &mut self.objects[position];
        object.id.clone_from(id);
        object
    }

    pub fn contents(&self, revision: &str) -> Contents {
        self.objects.iter().filter_map(|object| Some((object.id.clone(), object.digest_in(revision)?.into()))).collect()
    }

    /// The name of the revision with these contents, which is recorded if it is new. A name stays the same when an object
    /// is added to its revision later, so it can't be worked out from the contents alone.
    pub fn name_revision(&mut self, contents: &Contents, preferred: &[&str]) -> String {
        let known: BTreeSet<&str> = self.objects.iter().flat_map(|it| it.digests.keys()).map(String::as_str).collect();
        if let Some(name) = preferred.iter().chain(&known).find(|name| self.contents(name) == *contents) {
            return (*name).into();
        }
        let mut name = match Vec::from_iter(contents.values())[..] {
            [only] => only.clone(),
            ref digests => names::digest(serde_json::json!(digests).to_string().as_bytes()),
        };
        while known.contains(name.as_str()) {
            name = names::digest(name.as_bytes());
        }
        for (id, digest) in contents {
            self.object_mut(id).digests.insert(name.clone(), digest.clone());
        }
        name
    }

    pub(super) fn behind(&self, cluster: &str) -> Option<&str> {
        self.clusters.get(cluster)?.behind.as_deref()
    }

    pub fn running(&self, cluster: &str) -> Option<&str> {
        self.clusters.get(cluster)?.running.as_deref()
    }

    /// Whether the release is placed on the cluster.
    pub fn is_placed_on(&self, cluster: &str) -> bool {
        self.clusters.get(cluster).is_some_and(|record| !record.is_absent)
    }

    pub fn has_cluster_behind(&self) -> bool {
        self.clusters.values().any(|record| record.behind.is_some())
    }
}
