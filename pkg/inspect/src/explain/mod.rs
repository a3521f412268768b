//! Explains why one object is where it is: its policy, its clusters, its overrides, and anything that holds it up.

mod diagnosis;
mod events;
pub(crate) mod placement;
mod policies;

use std::borrow::Cow;

use keelson_api::{config::Operation, work::ResourceBinding};
use keelson_core::{binding, object::ObjectId, overrides, policy::claim, schedule::ClusterLimit, work::copy};
use keelson_propagation::{
    claim::{candidates, decide, selecting},
    manifest::RenderInput,
};
use keelson_runtime::Key;
use keelson_state::{HubView, Settings, Snapshot};
use serde::Serialize;
use serde_json::Value;

pub use self::{
    diagnosis::Finding,
    events::EventSummary,
    placement::ClusterResult,
    policies::{Outcome, PolicyResult},
};
use crate::{
    Error, Reader,
    error::default_if_forbidden,
    hub_objects::HubObjects,
    removals::HeldCopy,
    status::{self, FeatureStatus, Placed, Workload, features},
    tenant,
};

/// How many of the fields that an override edits are named.
const MAX_FIELDS: usize = 10;
const MAX_WARNINGS: usize = 5;
const MAX_EVENTS: usize = 20;
const OPERATIONS: [Operation; 8] = [
    Operation::InterpretReplica,
    Operation::InterpretComponent,
    Operation::ReviseReplica,
    Operation::InterpretDependency,
    Operation::Retain,
    Operation::InterpretStatus,
    Operation::InterpretHealth,
    Operation::AggregateStatus,
];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Explanation {
    pub status: Workload,
    pub policies: Vec<PolicyResult>,
    pub clusters: Vec<ClusterResult>,
    /// The clusters that its namespace may use, if it may not use all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowed_clusters: Option<String>,
    /// How the replicas were shared out.
    pub division: Option<String>,
    /// What else its placement goes by, that the reasons above don't show.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scheduling: Vec<String>,
    /// The autoscalers, quotas and MultiClusterServices that act on it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub features: Vec<FeatureStatus>,
    pub overrides: Vec<OverrideEffect>,
    pub interpreter: Vec<InterpreterRule>,
    /// Empty if it isn't stuck.
    pub stuck: Vec<Finding>,
    /// The latest Warning events, which may be about something that has passed.
    pub warnings: Vec<String>,
    /// The latest events of any type, newest first.
    #[serde(skip)]
    pub events: Vec<EventSummary>,
    /// Its copies that are no longer wanted.
    #[serde(skip)]
    pub kept: Vec<HeldCopy>,
    /// What could not be read.
    #[serde(skip)]
    pub gaps: Vec<String>,
}

#[derive(Serialize)]
pub struct OverrideEffect {
    pub cluster: String,
    pub policy: String,
    /// The edited fields, as JSON Pointers. Their values are left out, because they may be secret.
    pub fields: Vec<String>,
}

/// The rule that interprets one operation for the object's kind.
#[derive(Serialize)]
pub struct InterpreterRule {
    pub operation: Operation,
    pub rule: String,
}

/// An autoscaler or a MultiClusterService is explained by the object that it acts on.
pub async fn explain(hub: &Reader, settings: &Settings, id: &ObjectId) -> Result<Explanation, Error> {
    let id = &features::acted_on(hub, id).await?;
    let mut gaps = Vec::new();
    let placed = Placed::read(hub, id, &mut gaps).await?;
    let binding = &placed.binding;
    let template = hub.require(&placed.template_id()).await?;
    let concerned = placement::concerned_clusters(hub, &placed).await;
    let mut objects = match HubObjects::read_for_object(hub, settings, id, concerned.as_ref()).await {
        Err(error) if error.is_forbidden() && !id.namespace.is_empty() => {
            gaps = vec![tenant::CAVEAT.into()];
            HubObjects::read_as_tenant(hub, settings, &id.namespace).await?
        }
        objects => objects?,
    };
    if binding.as_ref().is_some_and(|binding| binding.spec.workload_affinity_groups.is_some()) {
        objects.read_bindings().await?;
    }
    let view = objects.snapshot()?;
    if let Some(binding) = &binding {
        view.bindings.insert(&Key::of(binding), binding.clone());
    }
    let status = if objects.is_tenant {
        // The caveat stands for all that a tenant can't read.
        let gaps = &mut Vec::new();
        placed.workload(hub, Some(&template), &placed.read_clusters(hub, gaps).await?, gaps).await?
    } else {
        let clusters = status::by_name(view.clusters().all().iter().map(AsRef::as_ref));
        placed.workload(hub, Some(&template), &clusters, &mut gaps).await?
    };
    let candidates = candidates(&view, &template);
    let selecting = selecting(&view, &template);
    let decision = decide(&view, &template, &claim::fingerprint(&template), &candidates);

    let mut policies = policies::results(&view, &template, &selecting, &decision);
    if decision.choice.policy().is_none() && status.needed_by.is_empty() {
        policies.extend(policies::near_misses(hub, &view, &template).await?);
    }
    let mut features = if id.namespace.is_empty() { Vec::new() } else { features::read(hub, &id.namespace).await? };
    let is_workload = binding.as_ref().is_some_and(binding::is_workload);
    features::retain_concerning(&mut features, id, is_workload);
    let mut stuck = diagnosis::findings(&view, &template, &decision, binding.as_ref(), &status);
    stuck.extend(features.iter().filter_map(diagnosis::of_feature));
    let mut interpreter = Vec::new();
    for operation in
        OPERATIONS.into_iter().filter(|operation| settings.components || *operation != Operation::InterpretComponent)
    {
        interpreter
            .extend(view.rules().rule(operation, &template).await.map(|rule| InterpreterRule { operation, rule }));
    }
    let mut overrides = Vec::new();
    if let Some(binding) = &binding
        && let Err(error) = trace_overrides(&view, binding, &template, &mut overrides).await
    {
        gaps.push(format!("the overrides are not shown: {error}"));
    }
    let events = default_if_forbidden(events::of(hub, &template).await, &mut gaps)?;
    let mut scheduling = binding.as_ref().map(|binding| placement::notes(settings, binding)).unwrap_or_default();
    scheduling.extend(concerned.map(|_| "The clusters that its placement doesn't name are left out.".into()));
    Ok(Explanation {
        clusters: binding.as_ref().map(|binding| placement::results(&view, binding)).unwrap_or_default(),
        allowed_clusters: objects.namespace(&id.namespace).and_then(ClusterLimit::of).map(|limit| limit.to_string()),
        scheduling,
        features,
        division: binding.as_ref().and_then(placement::division),
        warnings: events.iter().filter(|it| it.is_warning).take(MAX_WARNINGS).map(ToString::to_string).collect(),
        events: events.into_iter().take(MAX_EVENTS).collect(),
        kept: placed.kept(),
        status,
        policies,
        overrides,
        interpreter,
        stuck,
        gaps,
    })
}

/// Renders each copy with one more override policy at a time, to see which fields each edits. A policy that fails is
/// left out here, because the copy's status reports it.
async fn trace_overrides(
    view: &Snapshot,
    binding: &ResourceBinding,
    template: &Value,
    effects: &mut Vec<OverrideEffect>,
) -> Result<(), keelson_propagation::Error> {
    let all = view.overrides_for(template);
    if all.is_empty() {
        return Ok(());
    }
    for target in binding::targets(&binding.spec) {
        let Some(cluster) = view.cluster_unless_deleting(&target.name) else { continue };
        let render_with = async |policies| {
            let input = RenderInput::new(binding, Cow::Borrowed(template), policies);
            match input.render(view, &cluster, target.replicas).await {
                Err(keelson_propagation::Error::Override(_)) => Ok(None),
                outcome => outcome.map(Some),
            }
        };
        let (Some(whole), Some(mut last)) = (render_with(all.clone()).await?, render_with(Vec::new()).await?) else {
            continue;
        };
        let mut so_far = Vec::new();
        for policy in whole.applied.policies {
            so_far.extend(all.iter().filter(|candidate| overrides::title(candidate) == policy).cloned());
            let Some(next) = render_with(so_far.clone()).await? else { break };
            let fields = copy::differences(&last.object, &next.object, MAX_FIELDS);
            effects.push(OverrideEffect { cluster: target.name.clone(), policy, fields });
            last = next;
        }
    }
    Ok(())
}
