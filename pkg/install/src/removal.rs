//! Taking a control plane out of its host. Nothing here calls the hub or an external etcd.

use keelson_core::object::ObjectExt;
use kube::api::ListParams;
use serde_json::Value;

use crate::{
    Error, Host, WaitReason,
    control_plane::{Component, INSTANCE, Identity},
    objects::{
        self,
        credentials::{ADMIN, KUBECONFIG, ROOT_SECRET, secret_data},
        etcd,
    },
    rollout,
    server::{POD, SECRET, find, labelled, title},
    storage_record::{self, Backend, StorageRecord},
};

/// What a removal does with a local etcd's data, and with the CAs and keys without which that data is of no use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataPolicy {
    Keep,
    Purge,
    /// Purge, but leave what is in host paths, for when a node can't be made to erase it.
    PurgeObjects,
}

/// What a removal would do.
pub struct RemovalPlan {
    to_delete: Vec<Value>,
    /// The root Secret, if it is to be deleted. It goes last, since it records where the data is.
    root_secret: Option<Value>,
    erasers: Vec<Value>,
    /// What is lost for good.
    pub lost: Vec<String>,
    /// What stays behind.
    pub kept: Vec<String>,
    /// The administrator's kubeconfig.
    pub kubeconfig: Option<Vec<u8>>,
}

impl RemovalPlan {
    /// The objects that would be deleted.
    pub fn objects(&self) -> Vec<String> {
        self.to_delete.iter().chain(&self.root_secret).map(title).collect()
    }

    /// Whether a pod has to run on a node, to erase a host path.
    pub fn needs_eraser_pods(&self) -> bool {
        !self.erasers.is_empty()
    }
}

impl Host {
    pub async fn removal_plan(&self, identity: &Identity, data: DataPolicy) -> Result<RemovalPlan, Error> {
        let (root_secret, mut to_delete): (Vec<_>, Vec<_>) = self
            .objects_of(identity)
            .await?
            .into_iter()
            .partition(|object| object.name() == identity.object(ROOT_SECRET));
        let mut root_secret = root_secret.into_iter().next();
        let admin = find(&to_delete, "Secret", &identity.object(ADMIN));
        let kubeconfig = admin.and_then(|secret| secret_data(secret).remove(KUBECONFIG));
        let mut lost = Vec::new();
        let mut kept = Vec::new();
        let mut erasers = Vec::new();

        let record = root_secret.as_ref().and_then(|root_secret| StorageRecord::read(root_secret).ok().flatten());
        let is_ephemeral = record.as_ref().is_some_and(|record| matches!(record.store, Backend::EmptyDir { .. }));
        if let Some(record) = &record {
            let mut place = format!("the hub's data, in {record}");
            if let Backend::HostPath { path, .. } = &record.store {
                let nodes = if record.nodes.is_empty() { "etcd's node".into() } else { record.nodes.join(", ") };
                place = format!("the hub's data, in {path}/{} on {nodes}", etcd::host_folder(identity));
                if data == DataPolicy::Purge {
                    let nodes = record.nodes.iter().enumerate();
                    erasers.extend(nodes.map(|(index, node)| etcd::eraser(identity, index, node, path, &record.image)));
                }
            }
            let is_claimed = matches!(record.store, Backend::Claims { .. }) && data != DataPolicy::Keep;
            if is_ephemeral || is_claimed || !erasers.is_empty() { lost.push(place) } else { kept.push(place) }
        } else if let Some(path) = to_delete.iter().find_map(etcd::host_path) {
            let folder = etcd::host_folder(identity);
            kept.push(format!("the hub's data, in {path}/{folder} on etcd's node; to start afresh, erase it yourself"));
        }

        let all = ListParams::default();
        let mut claims = self.server.list(("v1", "PersistentVolumeClaim"), &identity.namespace, &all).await?;
        claims.retain(|claim| etcd::is_claim(identity, claim) && claim["metadata"]["deletionTimestamp"].is_null());
        // A claim without our labels was made by hand, and is kept.
        to_delete.extend(claims.extract_if(.., |claim| data != DataPolicy::Keep && identity.owns(claim)));
        kept.extend(claims.iter().map(|claim| format!("the {}", title(claim))));
        if data == DataPolicy::Keep && !is_ephemeral {
            kept.extend(root_secret.take().map(|secret| format!("the hub's CA, in the {}", title(&secret))));
        }
        Ok(RemovalPlan { to_delete, root_secret, erasers, lost, kept, kubeconfig })
    }

    /// Makes one attempt at the removal. Returns what is awaited, or `None` once everything has gone.
    pub async fn remove(&self, identity: &Identity, data: DataPolicy) -> Result<Option<WaitReason>, Error> {
        let RemovalPlan { to_delete, root_secret, erasers, .. } = self.removal_plan(identity, data).await?;
        for object in &to_delete {
            self.server.delete(object).await?;
        }
        let pods = self.server.list(POD, &identity.namespace, &labelled(&identity.labels())).await?;
        let (running, mut erasing): (Vec<_>, Vec<_>) = pods.into_iter().partition(|pod| Component::of(pod).is_some());
        if let Some(pod) = running.first()
            && data != DataPolicy::PurgeObjects
        {
            return Ok(Some(WaitReason::new("the pods to stop", format!("{} is still there", pod.name()))));
        }
        erasing.retain(|pod| etcd::is_eraser(identity, pod));
        for eraser in &erasers {
            if find(&erasing, "Pod", eraser.name()).is_none() {
                erasing.push(self.server.create(eraser).await?);
            }
        }
        if let Some(pod) = erasing.iter().find(|pod| pod["status"]["phase"] != "Succeeded")
            && !erasers.is_empty()
        {
            let detail =
                rollout::pod_problem(pod).unwrap_or_else(|| format!("the pod {} has not finished", pod.name()));
            return Ok(Some(WaitReason::new("etcd's host path to be erased", detail)));
        }
        for object in erasing.iter().chain(&root_secret) {
            self.server.delete(object).await?;
        }
        Ok(None)
    }

    /// Deletes the eraser pods, and fails for as long as one is left. An eraser that still waits for its image or its
    /// node would erase the data of a new etcd.
    pub(crate) async fn cancel_erasure(&self, identity: &Identity) -> Result<(), Error> {
        let mut pods = self.server.list(POD, &identity.namespace, &labelled(&identity.labels())).await?;
        pods.retain(|pod| etcd::is_eraser(identity, pod));
        for pod in &pods {
            self.server.delete(pod).await?;
        }
        pods.first().map_or(Ok(()), |pod| Err(Error::EraserPending { pod: title(pod) }))
    }

    /// The names of the other control planes in the same namespace.
    pub async fn other_control_planes(&self, identity: &Identity) -> Result<Vec<String>, Error> {
        let root_secrets =
            self.server.list(SECRET, &identity.namespace, &ListParams::default().labels(storage_record::LABEL)).await?;
        Ok(root_secrets
            .iter()
            .filter(|secret| !identity.owns(secret))
            .filter_map(|secret| secret.label(INSTANCE))
            .map(String::from)
            .collect())
    }

    /// Whether `init` made the namespace. `None` if it doesn't exist.
    pub async fn created_namespace(&self, identity: &Identity) -> Result<Option<bool>, Error> {
        let desired = objects::namespace(identity);
        Ok(self.server.get(&desired).await?.map(|stored| crate::server::covers(&stored, &desired)))
    }

    /// Deletes the namespace, with whatever else is in it.
    pub async fn remove_namespace(&self, identity: &Identity) -> Result<(), Error> {
        match self.server.get(&objects::namespace(identity)).await? {
            Some(stored) if stored["metadata"]["deletionTimestamp"].is_null() => self.server.delete(&stored).await,
            _ => Ok(()),
        }
    }
}
