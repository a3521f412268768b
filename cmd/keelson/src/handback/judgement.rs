//! Which of a hub's objects Karmada would treat differently. Nothing here does I/O.

use std::collections::{BTreeSet, HashMap, HashSet};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_api::{
    keys::annotation,
    policy::{OverridePolicy, PurgeMode},
    work::{ResourceBinding, SCHEDULED, Work},
};
use keelson_core::{
    admission::validation,
    binding,
    binding::dependency,
    failover::{self, EvictedCopy},
    object::{Gvk, ObjectExt, ObjectId, meta::MetaExt, names},
    policy::{
        annotations,
        claim::{Claim, Policy},
    },
    rollout::Rollout,
    schedule::WhenNoClusterFits,
    work::render,
};
use keelson_interpreter::has_finished;
use serde_json::Value;

use super::{
    difference::{Difference, Finding},
    manifest,
};

/// A hub's objects. A cluster-scoped policy or binding is held as its namespaced twin.
#[derive(Default)]
pub(super) struct Snapshot {
    pub(super) clusters: BTreeSet<String>,
    pub(super) has_own_cluster_crd: bool,
    pub(super) policies: Vec<Policy>,
    pub(super) overrides: Vec<OverridePolicy>,
    pub(super) bindings: Vec<ResourceBinding>,
    pub(super) works: Vec<Work>,
    /// The templates that Lazy policies have claimed.
    pub(super) lazy_claims: Vec<(ObjectId, Claim)>,
    /// The kinds that have a Retain script, which Karmada runs too.
    pub(super) scripted_retention: HashSet<Gvk>,
}

type Remarks = Vec<(Difference, String)>;

/// In order of difference, and then of object.
pub(super) fn judge(hub: &Snapshot) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut note = |object: String, remarks: Remarks| {
        let finding = |(difference, detail)| Finding { difference, object: object.clone(), detail };
        findings.extend(remarks.into_iter().map(finding));
    };
    let lazy: HashMap<_, _> =
        hub.policies.iter().filter(|policy| is_lazy(policy)).map(|policy| (policy.claim.to_string(), policy)).collect();

    for binding in hub.bindings.iter().filter(|binding| !binding.metadata.is_deleting()) {
        let policy = Claim::read(&binding.metadata).and_then(|claim| lazy.get(&claim.to_string()).copied());
        let remarks = [holds(binding, &hub.clusters), binding_remarks(binding, policy)].concat();
        note(describe("ResourceBinding", &binding.metadata), remarks);
    }
    let bound: HashSet<_> = hub.bindings.iter().map(|binding| ObjectId::from(&binding.spec.resource)).collect();
    for (template, claim) in hub.lazy_claims.iter().filter(|(template, _)| !bound.contains(template)) {
        note(template.to_string(), vec![(Difference::LazyPolicy, format!("{claim} has yet to place it"))]);
    }
    for work in hub.works.iter().filter(|work| !work.metadata.is_deleting()) {
        let cluster = work.metadata.namespace.as_deref().and_then(names::cluster_of).unwrap_or_default();
        for object in work.spec.workload.manifests.iter().filter_map(|manifest| manifest.parse::<Value>().ok()) {
            note(format!("{} in {cluster}", ObjectId::of(&object)), work_remarks(work, &object, hub));
        }
    }
    for policy in hub.policies.iter().filter(|policy| !policy.is_deleting()) {
        note(policy.claim.to_string(), policy_remarks(policy));
    }
    for policy in &hub.overrides {
        let fault =
            validation::override_policy(policy).err().map(|fault| (Difference::InvalidPolicy, fault.to_string()));
        let variables = annotations::has_cluster_variables(&policy.metadata)
            .then(|| (Difference::ClusterVariables, annotation::CLUSTER_VARIABLES.into()));
        note(describe("OverridePolicy", &policy.metadata), fault.into_iter().chain(variables).collect());
    }
    for cluster in hub.clusters.iter().filter(|_| hub.has_own_cluster_crd) {
        note(format!("Cluster {cluster}"), vec![(Difference::ClusterCrd, "it is served by Keelson's CRD".into())]);
    }
    findings.sort();
    findings
}

pub(super) fn is_lazy(policy: &Policy) -> bool {
    policy.spec.activation_preference.is_some() && policy.validity.is_ok()
}

fn policy_remarks(policy: &Policy) -> Remarks {
    if let Err(fault) = &policy.validity {
        return vec![(Difference::InvalidPolicy, fault.to_string())];
    }
    // Keelson fills defaults in as it reads a policy. Karmada counts on its admission to have stored them.
    let (stored, read) = (&policy.stored.spec, &policy.spec);
    let meta = &policy.stored.metadata;
    let remarks = [
        (Difference::MissingDefaults, "spec.placement", stored.placement != read.placement),
        (Difference::MissingDefaults, "spec.propagateDeps", stored.propagate_deps != read.propagate_deps),
        (Difference::MissingDefaults, "spec.failover", stored.failover != read.failover),
        (Difference::RolloutStrategy, annotation::ROLLOUT_STRATEGY, annotations::rollout_strategy(meta).is_some()),
        (Difference::SharedOwnership, annotation::APPLY, annotations::applies_server_side(meta)),
        (Difference::SharedOwnership, annotation::DRIFT, annotations::only_reports_drift(meta)),
    ];
    remarks
        .into_iter()
        .filter(|(.., applies)| *applies)
        .map(|(difference, field, _)| (difference, field.into()))
        .collect()
}

/// The copies that Keelson keeps, and that Karmada wouldn't.
fn holds(binding: &ResourceBinding, clusters: &BTreeSet<String>) -> Remarks {
    let (spec, mut remarks) = (&binding.spec, Remarks::new());
    let targets: Vec<_> = spec.clusters.iter().map(|target| target.name.as_str()).collect();
    if let Some(scheduled) = binding.status.as_ref().and_then(|status| status.conditions.get(SCHEDULED)) {
        match scheduled.reason.as_str() {
            "NoClusterFit" if !targets.is_empty() => {
                remarks.push((Difference::NoClusterFits, format!("it has copies in {}", targets.join(", "))));
            }
            "WithdrawalHeld" => remarks.push((Difference::HeldWithdrawal, scheduled.message.clone())),
            _ => {}
        }
    }
    for task in &spec.graceful_eviction_tasks {
        let cluster = &task.from_cluster;
        let stands_in = matches!(
            failover::evicted_copy(spec, cluster, false, WhenNoClusterFits::Hold),
            Some(EvictedCopy::StandIn(_))
        );
        let is_direct = matches!(task.purge_mode, Some(PurgeMode::Directly | PurgeMode::Immediately));
        let karmada_keeps_it = task.suppress_deletion == Some(true) && !is_direct;
        if stands_in && !karmada_keeps_it {
            remarks.push((Difference::LastCopy, format!("it is leaving {cluster}")));
        }
    }
    let absent = targets.iter().filter(|target| !clusters.contains(**target));
    remarks.extend(absent.map(|target| (Difference::AbsentCluster, format!("there is no Cluster {target}"))));
    remarks
}

fn binding_remarks(binding: &ResourceBinding, lazy_policy: Option<&Policy>) -> Remarks {
    let (template, mut remarks) = (ObjectId::from(&binding.spec.resource), Remarks::new());
    if names::binding_names(&template).last() == binding.metadata.name.as_ref() {
        remarks.push((Difference::HashedBinding, format!("it places {template}")));
    }
    if binding.metadata.namespace.is_none() && !dependency::listed(binding).is_empty() {
        remarks.push((Difference::ClusterScopedParent, format!("{template} takes other objects along")));
    }
    if let Some(rollout) = Rollout::read(&binding.metadata).filter(Rollout::is_open) {
        remarks.push((Difference::OpenRollout, format!("{template} is {:?}. {}", rollout.phase, rollout.message)));
    }
    if let Some(policy) = lazy_policy {
        let mut governed = binding.clone();
        binding::apply_policy(&mut governed, policy);
        if governed.spec != binding.spec {
            remarks.push((Difference::LazyPolicy, format!("a change of {} has yet to reach it", policy.claim)));
        }
    }
    remarks
}

fn work_remarks(work: &Work, object: &Value, hub: &Snapshot) -> Remarks {
    let (id, meta, mut remarks) = (ObjectId::of(object), &work.metadata, Remarks::new());
    if render::binding_id(meta).is_some() && names::work_names(&id).last() == meta.name.as_ref() {
        remarks.push((Difference::HashedWork, format!("its Work is {}", meta.name.as_deref().unwrap_or_default())));
    }
    // Karmada leaves the copy alone for as long as Keelson would.
    if work.spec.suspend_dispatching == Some(true) {
        return remarks;
    }
    let reports = work.status.iter().flat_map(|status| &status.manifest_statuses);
    let mut statuses = reports
        .filter(|report| (&report.identifier.kind, &report.identifier.name) == (&id.gvk.kind, &id.name))
        .filter_map(|report| report.status.as_ref()?.parse::<Value>().ok());
    if statuses.any(|status| has_finished(&id.gvk, &status)) {
        remarks.push((Difference::FinishedJob, "it has finished".into()));
    }
    let field = manifest::retained_field(object).filter(|_| !hub.scripted_retention.contains(&object.gvk()));
    remarks.extend(field.map(|field| (Difference::RetainedField, field.into())));
    let overrides =
        [annotation::APPLIED_CLUSTER_OVERRIDES, annotation::APPLIED_OVERRIDES].map(|key| meta.annotation(key));
    let paths = manifest::endangered_digests(object, overrides.into_iter().flatten());
    remarks.extend(paths.into_iter().map(|path| (Difference::ImageDigest, path)));
    remarks
}

fn describe(namespaced_kind: &str, meta: &ObjectMeta) -> String {
    let name = meta.name.as_deref().unwrap_or_default();
    match &meta.namespace {
        Some(namespace) => format!("{namespaced_kind} {namespace}/{name}"),
        None => format!("Cluster{namespaced_kind} {name}"),
    }
}
