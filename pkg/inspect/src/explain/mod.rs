//! Why one object is where it is, step by step.

mod diagnosis;
mod placement;
mod policies;

use std::borrow::Cow;

use k8s_openapi::api::core::v1::Event;
use keelson_api::{config::Operation, work::ResourceBinding};
use keelson_core::{
    binding,
    object::{ObjectExt, ObjectId},
    overrides,
    policy::claim,
    work::copy,
};
use keelson_propagation::{
    claim::{candidates, decide},
    manifest::RenderInput,
};
use keelson_runtime::{Key, cache::Selection};
use keelson_state::{HubView, Settings, Snapshot};
use serde::Serialize;
use serde_json::Value;

pub use self::{
    diagnosis::Finding,
    placement::ClusterVerdict,
    policies::{Outcome, PolicyVerdict},
};
use crate::{
    Error, Reader,
    error::unless_forbidden,
    reading::HubReading,
    status::{self, Workload},
};

/// How many of the fields that an override edits are named.
const MOST_FIELDS: usize = 10;
const MOST_WARNINGS: usize = 5;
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
    pub policies: Vec<PolicyVerdict>,
    pub clusters: Vec<ClusterVerdict>,
    /// How the replicas were shared out.
    pub division: Option<String>,
    pub overrides: Vec<OverrideEffect>,
    pub interpreter: Vec<Answerer>,
    /// Empty if it isn't stuck.
    pub stuck: Vec<Finding>,
    /// The latest Warning events, which may be about something that has passed.
    pub warnings: Vec<String>,
    /// What could not be read.
    #[serde(skip)]
    pub gaps: Vec<String>,
}

#[derive(Serialize)]
pub struct OverrideEffect {
    pub cluster: String,
    pub policy: String,
    /// JSON Pointers. The values may be secret.
    pub fields: Vec<String>,
}

#[derive(Serialize)]
pub struct Answerer {
    pub operation: Operation,
    pub rule: String,
}

pub async fn explain(hub: &Reader, settings: &Settings, id: &ObjectId) -> Result<Explanation, Error> {
    let mut gaps = Vec::new();
    let (status, binding) = (status::workload(hub, id, &mut gaps).await?, hub.binding_of(id).await?);
    // Its binding may be for another version than the one that the hub prefers.
    let template = hub.require(&binding.as_ref().map_or_else(|| id.clone(), |it| (&it.spec.resource).into())).await?;
    let view = HubReading::read(hub, settings, &id.namespace).await?.snapshot()?;
    if let Some(binding) = &binding {
        view.bindings.insert(&Key::of(binding), binding.clone());
    }
    let candidates = candidates(&view, &template);
    let decision = decide(&view, &template, &claim::fingerprint(&template), &candidates);

    let mut policies = policies::results(&view, &template, &candidates, &decision);
    if decision.choice.policy().is_none() && status.needed_by.is_empty() {
        policies.extend(policies::near_misses(hub, &view, &template).await?);
    }
    let stuck = diagnosis::findings(&view, &template, &decision, binding.as_ref(), &status);
    let mut interpreter = Vec::new();
    for operation in OPERATIONS.into_iter().filter(|it| settings.components || *it != Operation::InterpretComponent) {
        interpreter.extend(view.rules().rule(operation, &template).await.map(|rule| Answerer { operation, rule }));
    }
    let mut overrides = Vec::new();
    if let Some(binding) = &binding
        && let Err(error) = trace_overrides(&view, binding, &template, &mut overrides).await
    {
        gaps.push(format!("the overrides are not shown: {error}"));
    }
    Ok(Explanation {
        clusters: binding.as_ref().map(|it| placement::results(&view, it)).unwrap_or_default(),
        division: binding.as_ref().and_then(placement::division),
        warnings: unless_forbidden(warnings(hub, &template).await, &mut gaps)?,
        status,
        policies,
        overrides,
        interpreter,
        stuck,
        gaps,
    })
}

/// Applies the policies one more at a time, to see what each does. One that fails is in the copy's status.
async fn trace_overrides(
    view: &Snapshot,
    binding: &ResourceBinding,
    template: &Value,
    effects: &mut Vec<OverrideEffect>,
) -> Result<(), keelson_propagation::Error> {
    let all = view.overrides_for(template);
    for target in binding::targets(&binding.spec).into_iter().filter(|_| !all.is_empty()) {
        let Some(cluster) = view.staying_cluster(&target.name) else { continue };
        let draft = async |policies| {
            let input = RenderInput::new(binding, Cow::Borrowed(template), policies);
            match input.render(view, &cluster, target.replicas).await {
                Err(keelson_propagation::Error::Override(_)) => Ok(None),
                outcome => outcome.map(Some),
            }
        };
        let (Some(whole), Some(mut last)) = (draft(all.clone()).await?, draft(Vec::new()).await?) else { continue };
        let mut so_far = Vec::new();
        for policy in whole.applied.policies {
            so_far.extend(all.iter().filter(|it| overrides::title(it) == policy).cloned());
            let Some(next) = draft(so_far.clone()).await? else { break };
            let fields = copy::differences(&last.object, &next.object, MOST_FIELDS);
            effects.push(OverrideEffect { cluster: target.name.clone(), policy, fields });
            last = next;
        }
    }
    Ok(())
}

async fn warnings(hub: &Reader, template: &Value) -> Result<Vec<String>, Error> {
    let namespace = Some(template.namespace()).filter(|it| !it.is_empty()).unwrap_or("default");
    let fields = Some(format!("involvedObject.uid={},type=Warning", template.uid()));
    let mut events: Vec<Event> = hub.all(Selection { namespace: Some(namespace.into()), fields, labels: None }).await?;
    events.sort_by(|a, b| b.last_timestamp.cmp(&a.last_timestamp));
    let line = |event: Event| {
        let time = event.last_timestamp.map(|it| it.0.to_string()).unwrap_or_default();
        format!("{time} {}: {}", event.reason.unwrap_or_default(), event.message.unwrap_or_default())
    };
    Ok(events.into_iter().take(MOST_WARNINGS).map(line).collect())
}
