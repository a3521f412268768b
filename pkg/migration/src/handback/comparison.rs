//! Which of a hub's objects Karmada would treat differently. Nothing here does I/O.

use std::collections::HashSet;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_api::{
    cluster::SyncMode,
    keys::annotation::{self, INCLUDE_NAMESPACES},
    policy::PurgeMode,
    work::{ResourceBinding, SCHEDULED, Work},
};
use keelson_core::{
    admission::validation,
    binding,
    binding::{dependency, job},
    failover::{self, EvictedCopy},
    object::{ObjectId, meta::MetaExt, names},
    policy::{
        annotations,
        claim::{Claim, Policy},
    },
    removal::RemovalRecord,
    rollout::Rollout,
    schedule::{ClusterLimit, WhenNoClusterFits, moves},
    services::{self, EndpointReport, Role},
    work::{self, render},
};
use keelson_interpreter::has_finished;
use keelson_state::{HubView, Snapshot};
use serde_json::Value;

use super::{AffectedObject, Difference, Reading, manifest};

/// The differences that apply to one object, each with a detail that says why.
type Differences = Vec<(Difference, String)>;

/// Lists the objects that Karmada would treat differently, in order of difference and then of object.
pub fn compare(reading: &Reading) -> Vec<AffectedObject> {
    let hub = &reading.snapshot;
    let mut affected = Vec::new();
    let mut add = |object: String, differences: Differences| {
        for (difference, detail) in differences {
            affected.push(AffectedObject { difference, object: object.clone(), detail });
        }
    };

    let bindings = hub.bindings().all();
    for binding in bindings.iter().filter(|binding| !binding.metadata.is_deleting()) {
        let policy = hub.claiming_policy(Claim::read(&binding.metadata)).filter(|policy| is_lazy(policy));
        let differences = [kept_copies(binding, hub), binding_differences(binding, policy.as_deref())].concat();
        add(describe("ResourceBinding", &binding.metadata), differences);
    }
    let bound: HashSet<_> = bindings.iter().map(|binding| ObjectId::from(&binding.spec.resource)).collect();
    for (template, claim) in reading.lazy_claims.iter().filter(|(template, _)| !bound.contains(template)) {
        add(template.to_string(), vec![(Difference::LazyPolicy, format!("{claim} has yet to place it"))]);
    }
    for work in &hub.works().all() {
        let cluster = work::cluster_of(work).unwrap_or_default();
        if let Some((record, object)) = RemovalRecord::of_held(&work.metadata).zip(render::object_of(work)) {
            add(format!("{object} in {cluster}"), vec![(Difference::KeptCopy, record.summary())]);
        }
        if work.metadata.is_deleting() {
            continue;
        }
        let is_reported_by_agent = || {
            hub.cluster(cluster).is_some_and(|it| it.spec.sync_mode == SyncMode::Pull)
                && EndpointReport::read(work).is_some()
        };
        for part in services::parts_of(work).iter().filter(|it| it.role == Role::Request && is_reported_by_agent()) {
            let service = format!("{} {}/{}", part.sharing.kind(), part.namespace, part.name);
            add(service, vec![(Difference::EndpointReport, format!("{cluster} provides it"))]);
        }
        for object in work.spec.workload.manifests.iter().filter_map(|manifest| manifest.parse::<Value>().ok()) {
            add(format!("{} in {cluster}", ObjectId::of(&object)), work_differences(work, &object, hub));
        }
    }
    for policy in hub.policies().all().iter().filter(|policy| !policy.is_deleting()) {
        add(policy.claim.to_string(), policy_differences(policy));
    }
    for namespace in &hub.namespaces().all() {
        let limit = ClusterLimit::of(namespace).map(|limit| (Difference::ClusterLimit, format!("it may use {limit}")));
        add(ObjectId::of(namespace).to_string(), Vec::from_iter(limit));
    }
    for release in &hub.releases().all() {
        let differences = Vec::from_iter(open_rollout("it", Rollout::of_release(&release.spec)));
        add(describe("Release", &release.metadata), differences);
    }
    for policy in &hub.overrides().all() {
        let mut differences = Differences::new();
        if let Err(error) = validation::override_policy(policy) {
            differences.push((Difference::InvalidPolicy, error.to_string()));
        }
        if annotations::has_cluster_variables(&policy.metadata) {
            differences.push((Difference::ClusterVariables, annotation::CLUSTER_VARIABLES.into()));
        }
        add(describe("OverridePolicy", &policy.metadata), differences);
    }
    if reading.has_own_cluster_crd {
        for cluster in hub.clusters().all_keys() {
            add(
                format!("Cluster {}", cluster.name()),
                vec![(Difference::ClusterCrd, "it is served by Keelson's CRD".into())],
            );
        }
    }
    affected.sort();
    affected
}

pub(super) fn is_lazy(policy: &Policy) -> bool {
    policy.spec.activation_preference.is_some() && policy.validity.is_ok()
}

fn policy_differences(policy: &Policy) -> Differences {
    if let Err(error) = &policy.validity {
        return vec![(Difference::InvalidPolicy, error.to_string())];
    }
    // Keelson fills defaults in as it reads a policy. Karmada counts on its admission to have stored them.
    let stored = &policy.stored.spec;
    let defaulted = &policy.spec;
    let meta = &policy.stored.metadata;
    let differences = [
        (Difference::MissingDefaults, "spec.placement", stored.placement != defaulted.placement),
        (Difference::MissingDefaults, "spec.propagateDeps", stored.propagate_deps != defaulted.propagate_deps),
        (Difference::MissingDefaults, "spec.failover", stored.failover != defaulted.failover),
        (Difference::RolloutStrategy, annotation::ROLLOUT_STRATEGY, annotations::rollout_strategy(meta).is_some()),
        (Difference::SharedOwnership, annotation::APPLY, annotations::applies_server_side(meta)),
        (Difference::SharedOwnership, annotation::DRIFT, annotations::only_reports_drift(meta)),
        (Difference::PolicyAnnotation, annotation::MOVE_ORDER, annotations::starts_first(meta)),
        (Difference::PolicyAnnotation, annotation::FAILBACK_SECONDS, annotations::failback_delay(meta).is_some()),
        (Difference::PolicyAnnotation, annotation::TRACKING_ANNOTATIONS, annotations::strips_tracking(meta)),
        (Difference::PolicyAnnotation, annotation::ON_IMMUTABLE_CHANGE, annotations::recreates_immutable(meta)),
        (Difference::PolicyAnnotation, INCLUDE_NAMESPACES, meta.annotation(INCLUDE_NAMESPACES).is_some()),
    ];
    differences
        .into_iter()
        .filter(|(.., applies)| *applies)
        .map(|(difference, field, _)| (difference, field.into()))
        .collect()
}

/// The copies that Keelson keeps, and that Karmada wouldn't.
fn kept_copies(binding: &ResourceBinding, hub: &dyn HubView) -> Differences {
    let spec = &binding.spec;
    let mut differences = Differences::new();
    let targets: Vec<_> = spec.clusters.iter().map(|target| target.name.as_str()).collect();
    if let Some(scheduled) = binding.status.as_ref().and_then(|status| status.conditions.get(SCHEDULED)) {
        match scheduled.reason.as_str() {
            "NoClusterFit" if !targets.is_empty() => {
                differences.push((Difference::NoClusterFits, format!("it has copies in {}", targets.join(", "))));
            }
            "WithdrawalHeld" => differences.push((Difference::HeldWithdrawal, scheduled.message.clone())),
            _ => {}
        }
    }
    for task in &spec.graceful_eviction_tasks {
        let cluster = &task.from_cluster;
        let is_last_copy = matches!(
            failover::evicted_copy(spec, cluster, false, WhenNoClusterFits::Hold),
            Some(EvictedCopy::StandIn(_))
        );
        let is_direct = matches!(task.purge_mode, Some(PurgeMode::Directly | PurgeMode::Immediately));
        let karmada_keeps_it = task.suppress_deletion == Some(true) && !is_direct;
        if is_last_copy && !karmada_keeps_it {
            differences.push((Difference::LastCopy, format!("it is leaving {cluster}")));
        }
    }
    let absent = targets.iter().filter(|target| hub.cluster(target).is_none());
    differences.extend(absent.map(|target| (Difference::AbsentCluster, format!("there is no Cluster {target}"))));
    differences
}

fn binding_differences(binding: &ResourceBinding, lazy_policy: Option<&Policy>) -> Differences {
    let template = ObjectId::from(&binding.spec.resource);
    let mut differences = Differences::new();
    if names::binding_names(&template).last() == binding.metadata.name.as_ref() {
        differences.push((Difference::HashedBinding, format!("it places {template}")));
    }
    if binding.metadata.namespace.is_none() && !dependency::listed(binding).is_empty() {
        differences.push((Difference::ClusterScopedParent, format!("{template} takes other objects along")));
    }
    differences.extend(open_rollout(&template.to_string(), Rollout::read(&binding.metadata)));
    if !moves::origins(&binding.metadata).is_empty() {
        differences.push((Difference::OpenMove, format!("{template} is moving")));
    }
    differences.extend(binding::enveloped(binding).map(|object| (Difference::Envelope, format!("it places {object}"))));
    // Only the spec is compared, since Karmada ignores Keelson's annotations.
    if let Some(policy) = lazy_policy
        && binding::with_policy(binding, policy).spec != binding.spec
    {
        differences.push((Difference::LazyPolicy, format!("a change of {} has yet to reach it", policy.claim)));
    }
    differences
}

fn open_rollout(subject: &str, rollout: Option<Rollout>) -> Option<(Difference, String)> {
    let rollout = rollout.filter(|rollout| rollout.is_open() || rollout.has_lagging_cluster())?;
    Some((Difference::OpenRollout, format!("{subject} is {:?}. {}", rollout.phase, rollout.message)))
}

fn work_differences(work: &Work, object: &Value, hub: &Snapshot) -> Differences {
    let id = ObjectId::of(object);
    let meta = &work.metadata;
    let mut differences = Differences::new();
    if render::binding_id(meta).is_some() && names::work_names(&id).last() == meta.name.as_ref() {
        differences.push((Difference::HashedWork, format!("its Work is {}", meta.name.as_deref().unwrap_or_default())));
    }
    // While dispatching is suspended, Karmada leaves the copy alone just as Keelson does.
    if work.spec.suspend_dispatching == Some(true) {
        return differences;
    }
    let reports = work.status.iter().flat_map(|status| &status.manifest_statuses);
    let mut statuses = reports
        .filter(|report| report.identifier.kind == id.gvk.kind && report.identifier.name == id.name)
        .filter_map(|report| report.status.as_ref()?.parse::<Value>().ok());
    if statuses.any(|status| has_finished(&id.gvk, &status)) {
        differences.push((Difference::FinishedJob, "it has finished".into()));
    }
    let is_placed_whole =
        |key: &_| hub.bindings().get(key).is_some_and(|binding| job::pods_per_replica(&binding.spec, object) > 1);
    if hub.bindings_of_work(work).iter().any(is_placed_whole) {
        differences.push((Difference::IndexedJob, "it is placed whole".into()));
    }
    if let Some(field) = hub.rules().retained_beyond_karmada(object) {
        differences.push((Difference::RetainedField, field.into()));
    }
    let overrides =
        [annotation::APPLIED_CLUSTER_OVERRIDES, annotation::APPLIED_OVERRIDES].map(|key| meta.annotation(key));
    let paths = manifest::images_losing_digest(object, overrides.into_iter().flatten());
    differences.extend(paths.into_iter().map(|path| (Difference::ImageDigest, path)));
    differences
}

fn describe(namespaced_kind: &str, meta: &ObjectMeta) -> String {
    let name = meta.name.as_deref().unwrap_or_default();
    match &meta.namespace {
        Some(namespace) => format!("{namespaced_kind} {namespace}/{name}"),
        None => format!("Cluster{namespaced_kind} {name}"),
    }
}
