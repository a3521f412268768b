//! The rules that come from interpreter webhooks. A `Hook` is one entry of a ResourceInterpreterWebhookConfiguration.
//!
//! ```text
//! Webhooks ──first match──▶ Hook ──Service──▶ Route ──▶ HookClient (pool, circuit breaker) ──▶ server
//! ```

mod breaker;
mod client;
mod hook;
mod patch;
mod request;
mod route;
#[cfg(test)]
mod tests;
mod tls;

use std::{collections::BTreeMap, sync::Arc};

use async_trait::async_trait;
use keelson_api::{
    config::{InterpreterResponse, Operation, ResourceInterpreterWebhookConfiguration},
    work::{Component, Health},
};
use keelson_runtime::Key;
use parking_lot::RwLock;
use serde_json::{Value, json};

use self::{client::Dns, hook::Hook, request::HookRequest};
pub(crate) use self::{client::SystemDns, hook::covers, route::ServiceAddress};
use crate::{AffectedKinds, Answer, Dependency, Replicas, Reports, Rules, changes::Listeners, verify};

/// Reads a complete cache of the hub's Services: `None` must mean that there is no such Service.
type ServiceLookup = Box<dyn Fn(&Key) -> Option<Arc<ServiceAddress>> + Send + Sync>;

/// What every hook needs from the rest of the process.
struct HookContext {
    services: ServiceLookup,
    dns: Arc<dyn Dns>,
    listeners: Listeners,
}

/// The source of rules that calls webhooks. Only the first hook that matches is called.
pub(crate) struct Webhooks {
    /// Keyed by `<configuration>/<hook>`, which is the order of precedence.
    hooks: RwLock<BTreeMap<String, Arc<Hook>>>,
    context: HookContext,
}

impl Webhooks {
    pub(crate) fn new(
        services: impl Fn(&Key) -> Option<Arc<ServiceAddress>> + Send + Sync + 'static,
        dns: Arc<dyn Dns>,
        listeners: Listeners,
    ) -> Self {
        Self { hooks: RwLock::default(), context: HookContext { services: Box::new(services), dns, listeners } }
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
                    Some(same) if same.is_same_as(hook) => *hook = same,
                    other => changed.extend(other.into_iter().chain([hook.clone()])),
                }
            }
            changed.extend(old.into_values());
            hooks.append(&mut new);
        }
        self.notify_listeners(&changed);
    }

    /// Notifies the listeners about the hooks that use this Service. Calls need no update, since each one looks the
    /// Service up.
    pub(crate) fn service_changed(&self, service: &Key) {
        let users: Vec<_> = self.hooks.read().values().filter(|hook| hook.uses(service)).cloned().collect();
        self.notify_listeners(&users);
    }

    fn notify_listeners(&self, hooks: &[Arc<Hook>]) {
        if !hooks.is_empty() {
            self.context.listeners.notify(&AffectedKinds::rules(hooks.iter().flat_map(|hook| hook.rules())));
        }
    }

    /// The hooks that are invalid or whose Service has no usable address: the name of each one's configuration, and
    /// why.
    pub(crate) fn configuration_errors(&self) -> Vec<(String, String)> {
        let error = |hook: &Arc<Hook>| {
            Some((hook.configuration().into(), hook.configuration_error(&self.context)?.to_string()))
        };
        self.hooks.read().values().filter_map(error).collect()
    }

    pub(crate) fn covers(&self, operation: Operation, object: &Value) -> bool {
        self.hook_for(operation, object).is_some()
    }

    fn hook_for(&self, operation: Operation, object: &Value) -> Option<Arc<Hook>> {
        self.hooks.read().values().find(|hook| hook.matches(operation, object)).cloned()
    }

    async fn call<T>(
        &self,
        request: HookRequest<'_>,
        extract: impl FnOnce(InterpreterResponse) -> Result<T, String>,
    ) -> Answer<T> {
        let Some(hook) = self.hook_for(request.operation, request.object) else { return Ok(None) };
        hook.call(&request, &self.context, extract).await.map(Some)
    }
}

#[async_trait]
impl Rules for Webhooks {
    fn name(&self, operation: Operation, object: &Value) -> String {
        self.hook_for(operation, object).map_or_else(|| "a webhook".into(), |hook| hook.name(&self.context))
    }

    async fn replicas(&self, object: &Value) -> Answer<Replicas> {
        let extract = |response: InterpreterResponse| {
            Ok(Replicas {
                count: required("replicas", response.replicas)?,
                requirements: response.replica_requirements,
            })
        };
        self.call(HookRequest::new(Operation::InterpretReplica, object), extract).await
    }

    async fn components(&self, object: &Value) -> Answer<Vec<Component>> {
        self.call(HookRequest::new(Operation::InterpretComponent, object), |response| Ok(response.components)).await
    }

    async fn revise_replicas(&self, object: &Value, replicas: i32) -> Answer<Value> {
        let request = HookRequest { replicas, ..HookRequest::new(Operation::ReviseReplica, object) };
        self.call(request, |response| patch::apply(response, object)).await
    }

    async fn retain(&self, desired: &Value, observed: &Value) -> Answer<Value> {
        let request = HookRequest { observed: Some(observed), ..HookRequest::new(Operation::Retain, desired) };
        self.call(request, |response| patch::apply(response, desired)).await
    }

    async fn reflect_status(&self, copy: &Value) -> Answer<Option<Value>> {
        let extract = |response: InterpreterResponse| required("rawStatus", response.raw_status).map(Some);
        self.call(HookRequest::new(Operation::InterpretStatus, copy), extract).await
    }

    async fn health(&self, copy: &Value) -> Answer<Health> {
        let extract = |response: InterpreterResponse| {
            Ok(if required("healthy", response.healthy)? { Health::Healthy } else { Health::Unhealthy })
        };
        self.call(HookRequest::new(Operation::InterpretHealth, copy), extract).await
    }

    async fn aggregate_status(&self, template: &Value, reports: &Reports<'_>) -> Answer<Option<Value>> {
        let extract = |response| {
            let patched = patch::apply(response, template)?;
            verify::same_object(template, &patched)?;
            Ok(match &patched["status"] {
                same if *same == template["status"] => None,
                Value::Null => Some(json!({})),
                status => Some(status.clone()),
            })
        };
        self.call(
            HookRequest { reports: reports.items, ..HookRequest::new(Operation::AggregateStatus, template) },
            extract,
        )
        .await
    }

    async fn dependencies(&self, object: &Value) -> Answer<Vec<Dependency>> {
        self.call(HookRequest::new(Operation::InterpretDependency, object), |response| Ok(response.dependencies)).await
    }
}

fn required<T>(field: &str, value: Option<T>) -> Result<T, String> {
    value.ok_or_else(|| format!("the answer has no response.{field}"))
}
