//! An interpreter whose configuration is given to it once, with no hub to follow.

use std::{collections::HashMap, sync::Arc};

use keelson_api::config::{Operation, ResourceInterpreterCustomization, ResourceInterpreterWebhookConfiguration};
use keelson_core::object::ObjectExt;
use keelson_runtime::Key;
use serde::Deserialize;
use serde_json::Value;

use crate::{
    Answer, Interpreter, Reports, Rules,
    built_in::BuiltIn,
    bundled::Bundled,
    changes::Listeners,
    lua::Scripts,
    webhook::{ServiceAddress, SystemDns, Webhooks},
};

/// Scripts and webhooks.
pub struct OfflineRules {
    scripts: Arc<Scripts>,
    webhooks: Arc<Webhooks>,
}

impl OfflineRules {
    /// A hook that names a Service needs it among `services`.
    pub fn new(
        customizations: &[ResourceInterpreterCustomization],
        configurations: &[ResourceInterpreterWebhookConfiguration],
        services: &[Value],
    ) -> Self {
        let address = |service: &Value| {
            let address = ServiceAddress::deserialize(&service["spec"]).ok()?;
            Some((Key::new(service.namespace(), service.name()), Arc::new(address)))
        };
        let services: HashMap<_, _> = services.iter().filter_map(address).collect();
        let webhooks = Webhooks::new(move |key| services.get(key).cloned(), Arc::new(SystemDns), Listeners::default());
        for configuration in configurations {
            webhooks.configure(configuration.metadata.name.as_deref().unwrap_or_default(), Some(configuration));
        }
        let scripts = Scripts::default();
        customizations.iter().for_each(|customization| scripts.set(customization));
        Self { scripts: Arc::new(scripts), webhooks: Arc::new(webhooks) }
    }

    /// Asks the same sources as the manager, in the same order.
    pub fn interpreter(&self) -> Interpreter {
        let sources: [Arc<dyn Rules>; 3] = [self.scripts.clone(), self.webhooks.clone(), Arc::new(Bundled)];
        sources.into_iter().rfold(Interpreter::built_in(), Interpreter::preceded_by)
    }

    /// Names the rule that the interpreter would use. It runs no script, and calls no webhook.
    pub async fn rule(&self, operation: Operation, object: &Value) -> Option<String> {
        if self.scripts.covers(operation, object) {
            Some(self.scripts.name(operation, object))
        } else if self.webhooks.covers(operation, object) {
            Some(self.webhooks.name(operation, object))
        } else if has_rule(&Bundled, operation, object).await {
            Some("a bundled rule".into())
        } else {
            has_rule(&BuiltIn, operation, object).await.then(|| "a built-in rule".into())
        }
    }
}

/// It knows no Services, so hooks should have a `url`.
pub fn offline(
    customizations: &[ResourceInterpreterCustomization],
    configurations: &[ResourceInterpreterWebhookConfiguration],
) -> Interpreter {
    OfflineRules::new(customizations, configurations, &[]).interpreter()
}

/// Whether there is a rule depends on the object alone, so the other arguments can be anything.
async fn has_rule(rules: &dyn Rules, operation: Operation, object: &Value) -> bool {
    fn is_answered<T>(answer: Answer<T>) -> bool {
        !matches!(answer, Ok(None))
    }
    let reports = Reports { items: &[], settled: false, counting: Default::default() };
    match operation {
        Operation::InterpretReplica => is_answered(rules.replicas(object).await),
        Operation::InterpretComponent => is_answered(rules.components(object).await),
        Operation::ReviseReplica => is_answered(rules.revise_replicas(object, 1).await),
        Operation::Retain => is_answered(rules.retain(object, object).await),
        Operation::InterpretStatus => is_answered(rules.reflect_status(object).await),
        Operation::InterpretHealth => is_answered(rules.health(object).await),
        Operation::AggregateStatus => is_answered(rules.aggregate_status(object, &reports).await),
        Operation::InterpretDependency => is_answered(rules.dependencies(object).await),
    }
}
