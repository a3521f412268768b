//! Rules that an HTTPS server gives.
//!
//! ```text
//! Webhooks ──least match──▶ Hook ──Service──▶ Route ──▶ Link (pool, breaker) ──▶ server ──▶ Question::read
//! ```

mod breaker;
mod hook;
mod link;
mod patch;
mod question;
mod route;
#[cfg(test)]
mod tests;
mod trust;

use std::{collections::BTreeMap, sync::Arc};

use async_trait::async_trait;
use keelson_api::{
    config::{InterpreterResponse, Operation, ResourceInterpreterWebhookConfiguration},
    work::{Component, Health},
};
use keelson_runtime::Key;
use parking_lot::RwLock;
use serde_json::{Value, json};

use self::{hook::Hook, link::Dns, question::Question};
pub(crate) use self::{hook::covers, link::SystemDns, route::ServiceAddress};
use crate::{AffectedKinds, Answer, Dependency, Replicas, Reports, Rules, changes::Listeners, verify};

/// Reads a complete cache of the hub's Services: `None` must mean that there is no such Service.
type Services = Box<dyn Fn(&Key) -> Option<Arc<ServiceAddress>> + Send + Sync>;

/// What every hook needs from the rest of the process.
struct Surroundings {
    services: Services,
    dns: Arc<dyn Dns>,
    listeners: Listeners,
}

pub(crate) struct Webhooks {
    /// By `<configuration>/<hook>`, which is the order of precedence.
    hooks: RwLock<BTreeMap<String, Arc<Hook>>>,
    surroundings: Surroundings,
}

impl Webhooks {
    pub(crate) fn new(
        services: impl Fn(&Key) -> Option<Arc<ServiceAddress>> + Send + Sync + 'static,
        dns: Arc<dyn Dns>,
        listeners: Listeners,
    ) -> Self {
        Self { hooks: RwLock::default(), surroundings: Surroundings { services: Box::new(services), dns, listeners } }
    }

    /// Replaces or removes one configuration's hooks, in one step. A hook that stays the same keeps its connections.
    pub(crate) fn configure(&self, name: &str, configuration: Option<&ResourceInterpreterWebhookConfiguration>) {
        let specs = configuration.map_or(&[][..], |configuration| &configuration.webhooks);
        let mut new: BTreeMap<_, _> = Hook::all(name, specs).map(|hook| (hook.id(), Arc::new(hook))).collect();
        let mut changed = Vec::new();
        {
            let mut hooks = self.hooks.write();
            let mut old: BTreeMap<_, _> = hooks.extract_if(.., |_, hook| hook.configuration() == name).collect();
            for (id, hook) in &mut new {
                match old.remove(id) {
                    Some(same) if same.is_like(hook) => *hook = same,
                    other => changed.extend(other.into_iter().chain([hook.clone()])),
                }
            }
            changed.extend(old.into_values());
            hooks.append(&mut new);
        }
        self.announce(&changed);
    }

    /// Calls follow a Service by themselves. This only tells the listeners.
    pub(crate) fn service_changed(&self, service: &Key) {
        let users: Vec<_> = self.hooks.read().values().filter(|hook| hook.uses(service)).cloned().collect();
        self.announce(&users);
    }

    fn announce(&self, hooks: &[Arc<Hook>]) {
        if !hooks.is_empty() {
            self.surroundings.listeners.tell(&AffectedKinds::rules(hooks.iter().flat_map(|hook| hook.rules())));
        }
    }

    /// The hooks that can't even be dialled: the name of each one's configuration, and why.
    pub(crate) fn faults(&self) -> Vec<(String, String)> {
        let fault = |hook: &Arc<Hook>| Some((hook.configuration().into(), hook.fault(&self.surroundings)?.to_string()));
        self.hooks.read().values().filter_map(fault).collect()
    }

    pub(crate) fn covers(&self, operation: Operation, object: &Value) -> bool {
        self.hook_for(operation, object).is_some()
    }

    fn hook_for(&self, operation: Operation, object: &Value) -> Option<Arc<Hook>> {
        self.hooks.read().values().find(|hook| hook.matches(operation, object)).cloned()
    }

    async fn ask<T>(
        &self,
        question: Question<'_>,
        take: impl FnOnce(InterpreterResponse) -> Result<T, String>,
    ) -> Answer<T> {
        let Some(hook) = self.hook_for(question.operation, question.object) else { return Ok(None) };
        hook.call(&question, &self.surroundings, take).await.map(Some)
    }
}

#[async_trait]
impl Rules for Webhooks {
    fn name(&self, operation: Operation, object: &Value) -> String {
        self.hook_for(operation, object).map_or_else(|| "a webhook".into(), |hook| hook.name(&self.surroundings))
    }

    async fn replicas(&self, object: &Value) -> Answer<Replicas> {
        let take = |response: InterpreterResponse| {
            Ok(Replicas {
                count: required("replicas", response.replicas)?,
                requirements: response.replica_requirements,
            })
        };
        self.ask(Question::new(Operation::InterpretReplica, object), take).await
    }

    async fn components(&self, object: &Value) -> Answer<Vec<Component>> {
        self.ask(Question::new(Operation::InterpretComponent, object), |response| Ok(response.components)).await
    }

    async fn revise_replicas(&self, object: &Value, replicas: i32) -> Answer<Value> {
        let question = Question { replicas, ..Question::new(Operation::ReviseReplica, object) };
        self.ask(question, |response| patch::apply(response, object)).await
    }

    async fn retain(&self, desired: &Value, observed: &Value) -> Answer<Value> {
        let question = Question { observed: Some(observed), ..Question::new(Operation::Retain, desired) };
        self.ask(question, |response| patch::apply(response, desired)).await
    }

    async fn reflect_status(&self, copy: &Value) -> Answer<Option<Value>> {
        let take = |response: InterpreterResponse| required("rawStatus", response.raw_status).map(Some);
        self.ask(Question::new(Operation::InterpretStatus, copy), take).await
    }

    async fn health(&self, copy: &Value) -> Answer<Health> {
        let take = |response: InterpreterResponse| {
            Ok(if required("healthy", response.healthy)? { Health::Healthy } else { Health::Unhealthy })
        };
        self.ask(Question::new(Operation::InterpretHealth, copy), take).await
    }

    async fn aggregate_status(&self, template: &Value, reports: &Reports<'_>) -> Answer<Option<Value>> {
        let take = |response| {
            let patched = patch::apply(response, template)?;
            verify::same_object(template, &patched)?;
            Ok(match &patched["status"] {
                same if *same == template["status"] => None,
                Value::Null => Some(json!({})),
                status => Some(status.clone()),
            })
        };
        self.ask(Question { reports: reports.items, ..Question::new(Operation::AggregateStatus, template) }, take).await
    }

    async fn dependencies(&self, object: &Value) -> Answer<Vec<Dependency>> {
        self.ask(Question::new(Operation::InterpretDependency, object), |response| Ok(response.dependencies)).await
    }
}

fn required<T>(field: &str, value: Option<T>) -> Result<T, String> {
    value.ok_or_else(|| format!("the answer has no response.{field}"))
}
