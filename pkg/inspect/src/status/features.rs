//! What else acts on a namespace's workloads: its autoscalers, quotas and MultiClusterServices.

use keelson_api::{
    autoscaling::{ABLE_TO_SCALE, CronFederatedHPA, FederatedHPA, SCALING_ACTIVE, ScaleTarget, VALID_METRIC_FOUND},
    meta::Conditions,
    networking::{ENDPOINT_SLICE_DISPATCHED, MultiClusterService, NamedCluster, SERVICE_APPLIED},
    quota::FederatedResourceQuota,
};
use keelson_core::{
    admission::validation,
    autoscaling::cron,
    object::{Gvk, ObjectId},
    quota, services,
};
use keelson_propagation::services::{is_shared, service_id};
use keelson_runtime::Key;
use keelson_state::object_id;
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Error, Reader,
    error::default_if_forbidden,
    reader::{gvk_of, in_namespace},
};

#[derive(Serialize)]
pub struct FeatureStatus {
    pub object: ObjectId,
    /// What it acts on. `None` is every workload in its namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<ObjectId>,
    /// What it does, and how that stands.
    pub summary: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

impl FeatureStatus {
    fn concerns(&self, id: &ObjectId) -> bool {
        self.object.same_object(id) || self.target.as_ref().is_some_and(|target| target.same_object(id))
    }

    /// Whether it limits the workloads of this namespace.
    fn limits(&self, namespace: &str) -> bool {
        self.target.is_none() && self.object.namespace == namespace
    }
}

/// Whether objects of this kind act on others from the hub, and are never propagated themselves.
pub(crate) fn is_feature(gvk: &Gvk) -> bool {
    matches!(
        (gvk.group(), gvk.kind.as_str()),
        ("autoscaling.karmada.io" | "remedy.karmada.io", _)
            | ("policy.karmada.io", "FederatedResourceQuota")
            | ("networking.karmada.io", "MultiClusterService")
    )
}

/// The template that `id` acts on, if it has one and that exists. Otherwise `id` itself.
pub(crate) async fn acted_on(hub: &Reader, id: &ObjectId) -> Result<ObjectId, Error> {
    if is_feature(&id.gvk) && !id.namespace.is_empty() {
        let all = read(hub, &id.namespace).await?;
        let target_of = |id: &ObjectId| all.iter().find(|it| it.object.same_object(id))?.target.clone();
        if let Some(target) = target_of(id).map(|target| target_of(&target).unwrap_or(target))
            && hub.require(&target).await.is_ok()
        {
            return Ok(target);
        }
    }
    Ok(id.clone())
}

/// Keeps those that act on `id`, themselves or through another, as a schedule does through an autoscaler's bounds.
pub(crate) fn retain_concerning(features: &mut Vec<FeatureStatus>, id: &ObjectId, is_workload: bool) {
    let direct: Vec<ObjectId> = features.iter().filter(|it| it.concerns(id)).map(|it| it.object.clone()).collect();
    features.retain(|it| direct.iter().any(|object| it.concerns(object)) || is_workload && it.limits(&id.namespace));
}

/// A kind that the user may not list is left out without a warning, since a role may be older than that kind.
pub async fn read(hub: &Reader, namespace: &str) -> Result<Vec<FeatureStatus>, Error> {
    let enforces_quotas = hub.settings().await.ok().flatten().is_none_or(|it| it.enforces_quotas);
    let lists = futures::try_join!(
        describe_all(hub, namespace, autoscaler),
        describe_all(hub, namespace, cron_autoscaler),
        describe_all(hub, namespace, |object, quota| federated_quota(object, quota, enforces_quotas)),
        describe_all(hub, namespace, shared_service),
    )?;
    let mut all: Vec<_> = <[_; 4]>::from(lists).into_iter().flatten().collect();
    // Nothing in a CronFederatedHPA's status shows a missing target until a rule fires.
    for schedule in all.iter_mut().filter(|it| it.object.gvk.kind == "CronFederatedHPA" && it.problem.is_none()) {
        if let Some(target) = &schedule.target
            && let Err(Error::NotFound { .. } | Error::UnknownKind { .. }) = hub.require(target).await
        {
            schedule.problem = Some(format!("The hub has no {target}."));
        }
    }
    all.sort_by(|a, b| a.object.namespace.cmp(&b.object.namespace));
    Ok(all)
}

async fn describe_all<K: kube::Resource<DynamicType = ()> + DeserializeOwned>(
    hub: &Reader,
    namespace: &str,
    describe: impl Fn(ObjectId, &K) -> FeatureStatus,
) -> Result<Vec<FeatureStatus>, Error> {
    let objects: Vec<K> = default_if_forbidden(hub.all(in_namespace(namespace)).await, &mut Vec::new())?;
    Ok(objects.iter().map(|object| describe(object_id(&gvk_of::<K>(), &Key::of(object)), object)).collect())
}

fn scaled(autoscaler: &ObjectId, target: &ScaleTarget) -> Option<ObjectId> {
    Some(object_id(&Gvk::new(&target.api_version, &target.kind), &Key::new(&autoscaler.namespace, &target.name)))
}

fn first_unmet(conditions: &Conditions, types: &[&str]) -> Option<String> {
    types.iter().filter_map(|type_| conditions.get(type_)).find(|it| !it.is_true()).map(|it| it.message.clone())
}

fn autoscaler(object: ObjectId, autoscaler: &FederatedHPA) -> FeatureStatus {
    let spec = &autoscaler.spec;
    let status = autoscaler.status.clone().unwrap_or_default();
    let gap = status.conditions.get(SCALING_ACTIVE).filter(|it| it.reason != VALID_METRIC_FOUND);
    let gap = gap.map(|it| it.message.clone());
    let invalid = validation::autoscaler(spec).err().map(|invalid| invalid.to_string());
    FeatureStatus {
        target: scaled(&object, &spec.scale_target_ref),
        object,
        summary: format!("keeps the replicas from {} to {}", spec.min_replicas.unwrap_or(1), spec.max_replicas),
        problem: invalid.or_else(|| first_unmet(&status.conditions, &[ABLE_TO_SCALE, SCALING_ACTIVE])).or(gap),
    }
}

fn cron_autoscaler(object: ObjectId, autoscaler: &CronFederatedHPA) -> FeatureStatus {
    let histories = autoscaler.status.clone().unwrap_or_default().execution_histories;
    let next = histories.iter().filter_map(|rule| Some((rule.next_execution_time?, &rule.rule_name))).min();
    let executions = histories.iter().flat_map(|rule| rule.successful_executions.iter().chain(&rule.failed_executions));
    let failure =
        executions.max_by_key(|it| it.execution_time).map(|it| it.message.clone()).filter(|it| !it.is_empty());
    FeatureStatus {
        target: scaled(&object, &autoscaler.spec.scale_target_ref),
        object,
        summary: next
            .map_or("has no rule that is due".into(), |(time, rule)| format!("runs {rule} at {}", time.timestamp())),
        problem: validation::cron_autoscaler(&autoscaler.spec)
            .err()
            .map(|invalid| invalid.to_string())
            .or(failure)
            .or_else(|| cron::never_firing(&autoscaler.spec.rules)),
    }
}

fn federated_quota(object: ObjectId, limits: &FederatedResourceQuota, is_gate_on: bool) -> FeatureStatus {
    let status = limits.status.clone().unwrap_or_default();
    let usage = limits.spec.overall.iter().map(|(resource, limit)| {
        format!("{resource} {}/{}", status.overall_used.get(resource).map_or("0", |used| &used.0), limit.0)
    });
    let overdrawn =
        quota::first_overdrawn(&status).map(|resource| format!("More {resource} is in use than it allows."));
    let mut assigned = limits.spec.static_assignments.iter().map(|assignment| &assignment.cluster_name);
    let silent = assigned.find(|name| status.aggregated_status.iter().all(|report| report.cluster_name != **name));
    let silent = silent.map(|name| format!("{name} has not reported its part. The quota's events say why."));
    FeatureStatus {
        object,
        target: None,
        summary: format!("has in use {}", usage.collect::<Vec<_>>().join(", ")),
        problem: validation::federated_quota(limits)
            .err()
            .map(|invalid| invalid.to_string())
            .or(overdrawn)
            .or(silent)
            .or_else(|| quota::unenforced(&limits.spec, is_gate_on)),
    }
}

fn shared_service(object: ObjectId, shared: &MultiClusterService) -> FeatureStatus {
    let list = |clusters: &[NamedCluster]| match clusters {
        [] => "every cluster".into(),
        _ => services::names(clusters).collect::<Vec<_>>().join(", "),
    };
    let conditions = shared.status.clone().unwrap_or_default().conditions;
    let mut summary = "is for an outside controller".into();
    let mut problem = first_unmet(&conditions, &[SERVICE_APPLIED, ENDPOINT_SLICE_DISPATCHED]);
    if is_shared(shared) {
        let spec = &shared.spec;
        summary =
            format!("shares the endpoints of {} with {}", list(&spec.provider_clusters), list(&spec.consumer_clusters));
        if conditions.is_empty() {
            problem = Some("No manager has acted on it. It needs --feature-gates=MultiClusterService=true.".into());
        }
    }
    FeatureStatus { target: Some(service_id(&Key::of(shared))), object, summary, problem }
}
