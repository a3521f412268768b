//! Moves the Cluster API from the aggregated server to a CRD, with no moment at which a Cluster is missing.
//!
//! ```text
//! CRD with a temporary version ──▶ Clusters copied ──▶ dependents detached ──▶ APIService deleted
//!                                                      ──▶ dependents attached ──▶ temporary version removed
//! ```
//!
//! An APIService covers one version. So while it still leads `v1alpha1` to the aggregated server, a second, temporary
//! version of the CRD shows what the CRD holds. Where both servers share etcd and its prefix, as Karmada's installers
//! have it, the CRD holds the very same objects, and nothing is copied or detached.
//!
//! The CRD is never deleted: with shared storage that would delete every Cluster.

use std::time::Duration;

use keelson_api::{cluster::Cluster, keys::annotation};
use keelson_core::{
    access::apis,
    object::{Marks, ObjectExt},
};
use keelson_runtime::{
    api::{Detail, Part, Resource},
    server::{Server, poll},
};
use kube::{CustomResourceExt, api::ListParams};
use serde_json::{Value, json};
use tokio::time::sleep;

use super::{
    Error, api_services, cluster_scoped, copies,
    crd::{self, crds, has_temporary_version},
    dependents, ensure_unpropagated, leases,
};

/// The priority that discovery gives to every version of a CRD.
const CRD_VERSION_PRIORITY: u64 = 100;
const WAIT_TIMEOUT: Duration = Duration::from_secs(60);
/// The time that the hub's other API servers get to switch to the CRD too. If the garbage collector asked one that had
/// not switched, it would find no owner for the dependents.
const SWITCH_DELAY: Duration = Duration::from_secs(2);

/// How far the move has come.
pub(super) enum Stage {
    /// This APIService still leads to the aggregated server.
    Aggregated(Value),
    /// The CRD serves the Clusters, and still has its temporary version.
    Switched,
    /// The temporary version is gone. Dependents may still be detached, because a manager of another release removes
    /// that version when it starts.
    TemporaryVersionRemoved,
}

impl Stage {
    /// Writes nothing, and refuses a hub on which the move can't start.
    pub(super) async fn read(hub: &Server) -> Result<Self, Error> {
        let public = public_version();
        let (group, version) = public.group_version();
        let service = api_services(hub).get(&format!("{version}.{group}")).await?;
        let crd = crds(hub).get(Cluster::crd_name()).await?;
        let Some(service) = service.filter(apis::is_foreign) else {
            let crd = crd.ok_or(Error::NoClusterApi)?;
            return Ok(if has_temporary_version(&crd) { Self::Switched } else { Self::TemporaryVersionRemoved });
        };
        ensure_unpropagated(&service)?;
        if crd.is_some_and(|crd| crd.annotation(annotation::CRD_DIGEST).is_none()) {
            return Err(Error::ForeignCrd { crd: Cluster::crd_name().into() });
        }
        list_originals(hub).await?;
        Ok(Self::Aggregated(service))
    }

    /// Takes the remaining steps, and returns whether the Clusters have new UIDs.
    pub(super) async fn move_to_crd(&self, hub: &Server) -> Result<bool, Error> {
        if let Self::Aggregated(service) = self {
            keep_public_version_preferred(hub, service).await?;
            crd::install(hub, Cluster::crd_name(), true).await?;
            if hub.is_dry_run() {
                report_copies(hub).await?;
            } else {
                copy_clusters(hub).await?;
            }
            let action = format!("delete the APIService {}", service.name());
            api_services(hub).described_as(action).delete(service.name(), service.uid()).await?;
            if hub.is_dry_run() {
                return Ok(false);
            }
        }

        let has_temporary_version = !matches!(self, Self::TemporaryVersionRemoved);
        let crd_version = if has_temporary_version { temporary_version() } else { public_version() };
        let mut copies = list_clusters(hub, &crd_version).await?;
        copies.retain(copies::is_copy);
        if !copies.is_empty() {
            wait_until("the hub serves Clusters from the CRD", || ensure_served(hub, &copies)).await?;
            sleep(SWITCH_DELAY).await;
        }
        for copy in &copies {
            dependents::attach(hub, copy).await?;
            cluster_scoped(hub, &public_version())
                .described_as(format!("drop the list of dependents from the Cluster {}", copy.name()))
                .update(copy.name(), Part::Main, |cluster| {
                    cluster.retain_marks(Marks::Annotations, |key| key != annotation::DEPENDENTS);
                })
                .await?;
        }
        if has_temporary_version {
            crd::install(hub, Cluster::crd_name(), false).await?;
        }
        Ok(!copies.is_empty())
    }
}

/// The version that clients use, whichever server answers it.
fn public_version() -> Resource {
    Resource::of::<Cluster>()
}

/// The version that only the CRD answers.
fn temporary_version() -> Resource {
    crd::temporary_version(public_version())
}

async fn list_clusters(hub: &Server, version: &Resource) -> Result<Vec<Value>, Error> {
    Ok(cluster_scoped(hub, version).list(&ListParams::default(), Detail::Whole).await?)
}

/// The aggregated server's Clusters. One that is being deleted is an error: a copy can't be created with a
/// `deletionTimestamp`, so it would bring that Cluster back.
async fn list_originals(hub: &Server) -> Result<Vec<Value>, Error> {
    let originals = list_clusters(hub, &public_version()).await?;
    match originals.iter().find(|cluster| cluster.at(&["metadata", "deletionTimestamp"]).is_string()) {
        Some(terminating) => Err(Error::ClusterTerminating { cluster: terminating.name().into() }),
        None => Ok(originals),
    }
}

/// Fails while the public version still answers with the original of one of these copies.
async fn ensure_served(hub: &Server, copies: &[Value]) -> Result<(), Error> {
    let served = list_clusters(hub, &public_version()).await?;
    for copy in copies {
        if served.iter().any(|cluster| cluster.name() == copy.name() && cluster.uid() != copy.uid()) {
            return Err(Error::StillAggregated);
        }
    }
    Ok(())
}

/// Unless the APIService outranks the CRD, a client that names no version, as kubectl does, takes the temporary one.
pub(super) async fn keep_public_version_preferred(hub: &Server, service: &Value) -> Result<(), Error> {
    let raise_priority = |service: &mut Value| {
        if service["spec"]["versionPriority"].as_u64() <= Some(CRD_VERSION_PRIORITY) {
            service["spec"]["versionPriority"] = json!(CRD_VERSION_PRIORITY + 1);
        }
    };
    let action = format!("raise the priority of the APIService {}", service.name());
    Ok(api_services(hub).described_as(action).update(service.name(), Part::Main, raise_priority).await?)
}

/// Makes the CRD hold what the aggregated server does, and leaves nothing that the garbage collector could take.
async fn copy_clusters(hub: &Server) -> Result<(), Error> {
    let crd_version = temporary_version();
    let in_crd = wait_until("the CRD is served", || list_clusters(hub, &crd_version)).await?;
    let originals = list_originals(hub).await?;

    let is_in_crd = |original: &Value| in_crd.iter().any(|cluster| cluster.uid() == original.uid());
    if originals.len() == in_crd.len() && originals.iter().all(is_in_crd) {
        copies::ensure_complete(&originals, &in_crd)?;
        hub.report(&format!("keep the {} Clusters as they are: the CRD shares their storage", in_crd.len()));
        return Ok(());
    }
    if originals.iter().any(is_in_crd) {
        return Err(Error::ClustersChangedBetweenLists);
    }
    // Running controllers would go on making the old UIDs owners, as their watches stay with the aggregated server.
    if leases::is_any_controller_running(hub).await? {
        return Err(Error::ControllersRunning);
    }

    let dependents = dependents::find(hub, &originals).await?;
    copies::sync(hub, &crd_version, &originals, &dependents).await?;
    dependents::detach(hub, &dependents).await?;

    // The Clusters may have changed while the dependents were being detached, so they are copied once more.
    let latest = list_originals(hub).await?;
    if !latest.iter().map(Value::uid).eq(originals.iter().map(Value::uid)) {
        return Err(Error::ClustersChangedWhileCopying);
    }
    copies::sync(hub, &crd_version, &latest, &dependents).await?;
    copies::ensure_complete(&latest, &list_clusters(hub, &crd_version).await?)
}

/// Says what [`copy_clusters`] might do. A dry run can't be sure, because it makes no CRD, and only a CRD shows
/// whether the storage is shared.
async fn report_copies(hub: &Server) -> Result<(), Error> {
    let originals = list_originals(hub).await?;
    let dependents = match dependents::find(hub, &originals).await {
        Ok(dependents) => dependents,
        Err(error) => {
            hub.report(&format!("stop, unless the CRD shares the Clusters' storage: {error}"));
            return Ok(());
        }
    };
    for cluster in &originals {
        let owned = dependents.iter().filter(|dependent| dependent.owner.uid == cluster.uid());
        let owned: Vec<_> = owned.map(ToString::to_string).collect();
        let owned = if owned.is_empty() { "nothing".into() } else { owned.join(", ") };
        let name = cluster.name();
        hub.report(&format!(
            "copy the Cluster {name}, unless the CRD shares its storage, and have the copy own {owned}"
        ));
    }
    Ok(())
}

/// Repeats `attempt` until it succeeds. After a timeout, the error names `condition` and the last failure.
pub(super) async fn wait_until<T, F>(condition: &'static str, attempt: impl Fn() -> F) -> Result<T, Error>
where
    F: Future<Output = Result<T, Error>>,
{
    let outcome = poll(WAIT_TIMEOUT, attempt, Result::is_ok).await;
    outcome.map_err(|error| Error::Timeout { condition, waited: WAIT_TIMEOUT, source: Box::new(error) })
}
