//! Moves the Cluster API from the aggregated server to a CRD, with no moment at which a Cluster is missing.
//!
//! ```text
//! CRD with a side door ──▶ copies made ──▶ dependents detached ──▶ APIService deleted ──▶ attached ──▶ door shut
//! ```
//!
//! An APIService covers one version. So while it still leads `v1alpha1` to the aggregated server, a second version of
//! the CRD shows what the CRD holds. Where both servers share etcd and its prefix, as Karmada's installers have it, that
//! is the very same objects, and nothing is copied or detached.
//!
//! The CRD is never deleted: with shared storage that would delete every Cluster.

use std::time::Duration;

use anyhow::{bail, ensure};
use k8s_openapi::{
    apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition,
    kube_aggregator::pkg::apis::apiregistration::v1::APIService,
};
use keelson_api::{cluster::Cluster, keys::annotation};
use keelson_core::object::{Marks, ObjectExt, meta::MetaExt, names::digest};
use keelson_runtime::{
    Key,
    api::{Part, Resource},
};
use kube::{CustomResourceExt, api::ListParams};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::{
    copies, dependents,
    editor::{Detail, Editor, ensure_unpropagated, key_of},
    leases,
};

const SIDE_DOOR: &str = "v0retiring";
/// That of every version of a CRD, in discovery.
const CRD_PRIORITY: u64 = 100;
const PATIENCE: Duration = Duration::from_secs(60);
const POLL_PERIOD: Duration = Duration::from_millis(100);
/// For the hub's other API servers to follow. Asking one that has not, the garbage collector would find no owner.
const SETTLING_TIME: Duration = Duration::from_secs(2);

/// How far the move has come.
pub(super) enum Stage {
    /// With the APIService.
    Aggregated(Value),
    /// The CRD serves, and still has its side door.
    Switched,
    /// The side door is shut, perhaps early: a manager of another release does that when it starts.
    Shut,
}

fn front_door() -> Resource {
    Resource::of::<Cluster>()
}

fn side_door() -> Resource {
    Resource { api_version: format!("{}/{SIDE_DOOR}", front_door().group_version().0), ..front_door() }
}

fn crds() -> (Resource, Key) {
    (Resource::of::<CustomResourceDefinition>(), Key::new("", Cluster::crd_name()))
}

async fn all(hub: &Editor, door: &Resource) -> anyhow::Result<Vec<Value>> {
    hub.list(door, ListParams::default(), Detail::Whole, |_| true).await
}

pub(super) async fn survey(hub: &Editor) -> anyhow::Result<Stage> {
    let (door, (resource, key)) = (front_door(), crds());
    let (group, version) = door.group_version();
    let service = hub.get(&Resource::of::<APIService>(), &Key::new("", &format!("{version}.{group}"))).await?;
    let crd = hub.get(&resource, &key).await?;
    let Some(service) = service.filter(|service| service.at(&["spec", "service"]).is_object()) else {
        let Some(crd) = crd else { bail!("the hub serves no Clusters; is this the hub's kubeconfig?") };
        return Ok(if versions(&crd).any(|it| it["name"] == SIDE_DOOR) { Stage::Switched } else { Stage::Shut });
    };
    ensure_unpropagated(&service)?;
    ensure!(
        crd.is_none_or(|crd| crd.annotation(annotation::CRD_DIGEST).is_some()),
        "the hub has a CRD {key} that Keelson did not install; do not delete it, since that may delete the Clusters"
    );
    originals(hub).await?;
    Ok(Stage::Aggregated(service))
}

fn versions(crd: &Value) -> impl Iterator<Item = &Value> {
    crd.at(&["spec", "versions"]).as_array().into_iter().flatten()
}

/// A copy can't be born deleted, so it would bring such a Cluster back.
async fn originals(hub: &Editor) -> anyhow::Result<Vec<Value>> {
    let originals = all(hub, &front_door()).await?;
    match originals.iter().find(|it| it.at(&["metadata", "deletionTimestamp"]).is_string()) {
        Some(leaving) => bail!("the Cluster {} is being deleted; wait until it has gone", leaving.name()),
        None => Ok(originals),
    }
}

impl Stage {
    /// Says whether the Clusters have new UIDs.
    pub(super) async fn retire(&self, hub: &Editor) -> anyhow::Result<bool> {
        if let Self::Aggregated(service) = self {
            keep_preferred(hub, service).await?;
            define(hub, true).await?;
            if hub.is_dry {
                rehearse(hub).await?
            } else {
                prepare(hub).await?
            }
            let (api, key) = (hub.api(&Resource::of::<APIService>()), key_of(service));
            hub.act(&format!("delete the APIService {key}"), api.delete(&key, service.uid())).await?;
            if hub.is_dry {
                return Ok(false);
            }
        }
        let has_side_door = !matches!(self, Self::Shut);
        let held = all(hub, &if has_side_door { side_door() } else { front_door() }).await?;
        let copies: Vec<_> = held.iter().filter(|cluster| copies::is_copy(cluster)).collect();
        if !copies.is_empty() {
            until("the hub serves Clusters from the CRD", || async {
                let served = all(hub, &front_door()).await?;
                let is_served =
                    |copy: &&Value| served.iter().all(|it| it.name() != copy.name() || it.uid() == copy.uid());
                ensure!(copies.iter().all(is_served), "the aggregated server still answers");
                Ok(())
            })
            .await?;
            sleep(SETTLING_TIME).await;
        }
        for copy in &copies {
            dependents::attach(hub, copy).await?;
            let deed = format!("drop the list of dependents from the Cluster {}", copy.name());
            let forget = |it: &mut Value| it.retain_marks(Marks::Annotations, |key| key != annotation::DEPENDENTS);
            hub.edit(&deed, (&front_door(), &key_of(copy), Part::Main), forget).await?;
        }
        if has_side_door {
            define(hub, false).await?;
        }
        Ok(!copies.is_empty())
    }
}

/// Otherwise a client that names no version, as kubectl does, would take the side door.
async fn keep_preferred(hub: &Editor, service: &Value) -> anyhow::Result<()> {
    let (resource, key) = (Resource::of::<APIService>(), key_of(service));
    hub.edit(&format!("raise the priority of the APIService {key}"), (&resource, &key, Part::Main), |service| {
        if service["spec"]["versionPriority"].as_u64() <= Some(CRD_PRIORITY) {
            service["spec"]["versionPriority"] = json!(CRD_PRIORITY + 1);
        }
    })
    .await
}

/// Installs Keelson's CRD, as a manager would, with the side door or without.
async fn define(hub: &Editor, has_side_door: bool) -> anyhow::Result<()> {
    let (resource, key) = crds();
    let Some(mut crd) = keelson_api::crds().into_iter().find(|crd| Key::of(crd) == key) else { bail!("no CRD {key}") };
    crd.metadata.set_annotation(annotation::CRD_DIGEST, Some(&digest(&serde_json::to_vec(&crd.spec)?)));
    if has_side_door {
        let mut twins = crd.spec.versions.clone();
        twins.iter_mut().for_each(|twin| (twin.name, twin.storage) = (SIDE_DOOR.into(), false));
        crd.spec.versions.extend(twins);
    }
    let api = hub.api(&resource);
    match hub.get(&resource, &key).await? {
        None => hub.act(&format!("create the CRD {key}"), api.create("", &crd)).await,
        Some(stored) if versions(&stored).any(|it| it["name"] == SIDE_DOOR) == has_side_door => Ok(()),
        Some(_) => {
            let deed = format!("{} the version {SIDE_DOOR} of {key}", if has_side_door { "add" } else { "remove" });
            hub.act(&deed, api.patch(&key, Part::Main, &json!(crd))).await
        }
    }
}

/// Makes the CRD hold what the aggregated server does, and leaves nothing that the garbage collector could take.
async fn prepare(hub: &Editor) -> anyhow::Result<()> {
    let door = side_door();
    let held = until("the CRD is served", || all(hub, &door)).await?;
    let mut moving = originals(hub).await?;
    if moving.len() == held.len() && moving.iter().all(|it| held.iter().any(|same| same.uid() == it.uid())) {
        copies::ensure_whole(&moving, &held)?;
        return hub.announce(&format!("keep the {} Clusters as they are: the CRD shares their storage", held.len()));
    }
    ensure!(
        !held.iter().any(|same| moving.iter().any(|it| it.uid() == same.uid())),
        "a Cluster joined or left just now; run this again"
    );
    // They would go on giving objects to the old UIDs, through watches that stay with the aggregated server.
    ensure!(
        !leases::is_anyone_at_work(hub).await?,
        "the aggregated server has storage of its own, so the Clusters must be copied; stop the manager, \
         karmada-scheduler and every agent, and run this again"
    );
    let found = dependents::find(hub, &moving).await?;
    copies::converge(hub, &door, &moving, &found).await?;
    dependents::detach(hub, &found).await?;
    // That may have taken a while.
    let latest = originals(hub).await?;
    ensure!(
        latest.iter().map(Value::uid).eq(moving.iter().map(Value::uid)),
        "a Cluster joined or left; run this again"
    );
    moving = latest;
    copies::converge(hub, &door, &moving, &found).await?;
    copies::ensure_whole(&moving, &all(hub, &door).await?)
}

/// Whether the storage is shared shows only once there is a CRD.
async fn rehearse(hub: &Editor) -> anyhow::Result<()> {
    let originals = originals(hub).await?;
    let found = match dependents::find(hub, &originals).await {
        Ok(found) => found,
        Err(error) => {
            return hub.announce(&format!("stop, unless the CRD shares the Clusters' storage: {error:#}"));
        }
    };
    originals.iter().try_for_each(|cluster| {
        let owned = found.iter().filter(|it| it.owner.uid == cluster.uid()).map(ToString::to_string);
        let owned = Some(owned.collect::<Vec<_>>().join(", ")).filter(|list| !list.is_empty());
        hub.announce(&format!(
            "copy the Cluster {}, unless the CRD shares its storage, and have the copy own {}",
            cluster.name(),
            owned.as_deref().unwrap_or("nothing")
        ))
    })
}

async fn until<T, F: Future<Output = anyhow::Result<T>>>(what: &str, attempt: impl Fn() -> F) -> anyhow::Result<T> {
    let started = Instant::now();
    loop {
        match attempt().await {
            Ok(value) => return Ok(value),
            Err(_) if started.elapsed() < PATIENCE => sleep(POLL_PERIOD).await,
            Err(error) => return Err(error.context(format!("waited {} s in vain until {what}", PATIENCE.as_secs()))),
        }
    }
}
