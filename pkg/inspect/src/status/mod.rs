//! The status of the fleet, a workload or a policy, from what the manager has reported.

mod copy;
pub(crate) mod features;
mod fleet;
mod live;
mod placed;
mod policy;
mod workload;

use std::collections::{BTreeMap, HashMap};

use keelson_api::{
    cluster::{Cluster, READY, SyncMode},
    work::Work,
};
use keelson_core::{
    binding,
    cluster::is_ready,
    object::{ObjectId, meta::MetaExt},
    work::render,
};
use serde::Serialize;

pub use self::{
    copy::{CopyStatus, ReadyCount},
    features::{FeatureStatus, read as features},
    fleet::{CopyCounts, FleetStatus, Problem, Tally},
    live::LiveFleet,
    policy::{Loss, PolicyStatus},
    workload::{State, Workload},
};
pub(crate) use self::{
    placed::{MOST_CLUSTERS_READ_SINGLY, Placed},
    workload::is_held_back,
};
use crate::{
    Error, Reader,
    error::default_if_forbidden,
    hub_objects::ObjectKey,
    reader::{id_of, in_namespace},
    removals::HeldCopy,
    rollouts::recorded::RecordedRollouts,
};

#[derive(Default, Serialize)]
pub struct Report {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub clusters: Vec<ClusterStatus>,
    pub workloads: Vec<Workload>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub policies: Vec<PolicyStatus>,
    /// The copies that are no longer wanted, and that are kept or wait.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub kept: Vec<HeldCopy>,
    /// Autoscalers, quotas and MultiClusterServices.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub features: Vec<FeatureStatus>,
    /// What could not be read.
    #[serde(skip)]
    pub gaps: Vec<String>,
}

/// Each Cluster by its name.
pub type ClusterStatuses = BTreeMap<String, ClusterStatus>;

#[derive(PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterStatus {
    pub name: String,
    pub mode: SyncMode,
    pub is_ready: bool,
    pub is_leaving: bool,
    pub version: String,
    /// Why it is not Ready.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
    pub taints: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub remedy_actions: Vec<String>,
}

impl ClusterStatus {
    pub fn of(cluster: &Cluster) -> Self {
        let ready = cluster.status.as_ref().and_then(|status| status.conditions.get(READY));
        Self {
            name: cluster.metadata.name.clone().unwrap_or_default(),
            mode: cluster.spec.sync_mode,
            is_ready: is_ready(cluster),
            is_leaving: cluster.metadata.is_deleting(),
            version: cluster.status.as_ref().map(|status| status.kubernetes_version.clone()).unwrap_or_default(),
            reason: match ready {
                Some(ready) if ready.is_true() => String::new(),
                Some(ready) => ready.message.clone(),
                None => "no report yet".into(),
            },
            remedy_actions: cluster.status.as_ref().map(|status| status.remedy_actions.clone()).unwrap_or_default(),
            taints: cluster.spec.taints.iter().map(|taint| format!("{}:{:?}", taint.key, taint.effect)).collect(),
        }
    }
}

/// The status of one namespace, or of the whole hub if `namespace` is empty.
pub async fn overview(hub: &Reader, namespace: &str) -> Result<Report, Error> {
    let mut report = clusters_and_workloads(hub, namespace).await?;
    report.policies = policy::count(hub, namespace, None, &mut report.gaps).await?;
    report.features = features::read(hub, namespace).await?;
    Ok(report)
}

/// The status of a policy and its templates, of a Cluster and its copies, or of one template.
pub async fn of(hub: &Reader, id: &ObjectId) -> Result<Report, Error> {
    let mut report = Report::default();
    match (id.gvk.group(), id.gvk.kind.as_str()) {
        ("policy.karmada.io", "PropagationPolicy" | "ClusterPropagationPolicy") => {
            hub.require(id).await?;
            report = Report { clusters: Vec::new(), ..clusters_and_workloads(hub, &id.namespace).await? };
            report.policies = policy::count(hub, &id.namespace, Some(id), &mut report.gaps).await?;
            report.workloads.retain(|workload| workload.policy == Some(id.to_string()));
            report.kept.retain(|copy| report.workloads.iter().any(|workload| copy.is(&workload.object)));
        }
        ("cluster.karmada.io", "Cluster") => {
            hub.require(id).await?;
            report = clusters_and_workloads(hub, "").await?;
            report.clusters.retain(|cluster| cluster.name == id.name);
            report.kept.retain(|copy| copy.cluster == id.name);
            report.workloads.iter_mut().for_each(|workload| workload.copies.retain(|copy| copy.cluster == id.name));
            report.workloads.retain(|workload| !workload.copies.is_empty());
        }
        ("remedy.karmada.io", _) => {
            hub.require(id).await?;
            report.clusters = clusters(hub, &mut report.gaps).await?.into_values().collect();
        }
        _ if features::is_feature(&id.gvk) => {
            hub.require(id).await?;
            report.features = features_of(hub, id).await?;
        }
        _ => {
            report.features = features_of(hub, id).await?;
            let placed = Placed::read(hub, id, &mut report.gaps).await?;
            let clusters = placed.read_clusters(hub, &mut report.gaps).await?;
            let template = placed.read_template(hub, &mut report.gaps).await;
            let workload = placed.workload(hub, template.as_ref(), &clusters, &mut report.gaps).await?;
            let kept = placed.kept();
            report.workloads = vec![workload];
            report.kept = kept;
        }
    }
    Ok(report)
}

async fn features_of(hub: &Reader, id: &ObjectId) -> Result<Vec<FeatureStatus>, Error> {
    let mut features = if id.namespace.is_empty() { Vec::new() } else { features::read(hub, &id.namespace).await? };
    features::retain_concerning(&mut features, id, false);
    Ok(features)
}

/// One Cluster, whole.
pub async fn cluster(hub: &Reader, name: &str) -> Result<Cluster, Error> {
    let id = id_of::<Cluster>("", name);
    hub.get(&id).await?.ok_or_else(|| Error::NotFound { server: hub.name.clone(), object: id.into() })
}

async fn clusters(hub: &Reader, gaps: &mut Vec<String>) -> Result<ClusterStatuses, Error> {
    hub.require_hub()?;
    let clusters = default_if_forbidden(hub.all::<Cluster>(in_namespace("")).await, gaps)?;
    Ok(by_name(clusters.iter()))
}

pub(crate) fn by_name<'a>(clusters: impl Iterator<Item = &'a Cluster>) -> ClusterStatuses {
    clusters.map(ClusterStatus::of).map(|status| (status.name.clone(), status)).collect()
}

/// A report of the clusters and the workloads. Its list of policies is left empty.
async fn clusters_and_workloads(hub: &Reader, namespace: &str) -> Result<Report, Error> {
    let mut gaps = Vec::new();
    let clusters = clusters(hub, &mut gaps).await?;
    let bindings = hub.bindings(namespace).await?;
    let works = default_if_forbidden(hub.all::<Work>(in_namespace("")).await, &mut gaps)?;

    let rollouts = RecordedRollouts::read(hub, namespace, &bindings).await?;

    let mut entries = BTreeMap::new();
    let mut template_of = HashMap::new();
    for binding in &bindings {
        let id = ObjectId::from(&binding.spec.resource);
        template_of.extend(binding::id(&binding.metadata).map(|key| (key, id.clone())));
        entries.insert(ObjectKey::from(&id), (id, Some(binding), Vec::new()));
    }
    for work in &works {
        let template = render::binding_id(&work.metadata)
            .and_then(|id| template_of.get(id).cloned().or_else(|| render::object_of(work)));
        if let Some(id) = template.filter(|id| namespace.is_empty() || id.namespace == namespace) {
            let (_, _, its_works) = entries.entry(ObjectKey::from(&id)).or_insert((id, None, Vec::new()));
            its_works.push(work);
        }
    }
    let mut workloads: Vec<_> = entries
        .into_values()
        .filter_map(|(id, binding, works)| {
            Workload::new(id, binding, &works, &clusters, &rollouts).in_overview(&hub.catalog)
        })
        .collect();
    workloads.sort_by(|a, b| {
        a.object.namespace.cmp(&b.object.namespace).then_with(|| a.object.gvk.kind.cmp(&b.object.gvk.kind))
    });
    let mut kept: Vec<_> = works.iter().filter_map(HeldCopy::of).collect();
    kept.retain(|copy| namespace.is_empty() || ObjectKey::from(&copy.object).enclosing_namespace() == namespace);
    Ok(Report { clusters: clusters.into_values().collect(), workloads, kept, gaps, ..Default::default() })
}
