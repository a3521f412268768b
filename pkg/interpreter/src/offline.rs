//! An interpreter whose configuration is given to it once, with no hub to follow.

use std::sync::Arc;

use keelson_api::config::{Operation, ResourceInterpreterCustomization, ResourceInterpreterWebhookConfiguration};
use serde_json::Value;

use crate::{
    Answer, Interpreter, Reports, Rules,
    built_in::BuiltIn,
    bundled::Bundled,
    changes::Listeners,
    lua::Scripts,
    webhook::{SystemDns, Webhooks},
};

/// Asks the same sources as the manager, in the same order. It knows no Services, so hooks should have a `url`.
pub fn offline(
    customizations: &[ResourceInterpreterCustomization],
    configurations: &[ResourceInterpreterWebhookConfiguration],
) -> Interpreter {
    let webhooks = Webhooks::new(|_| None, Arc::new(SystemDns), Listeners::default());
    for configuration in configurations {
        webhooks.configure(configuration.metadata.name.as_deref().unwrap_or_default(), Some(configuration));
    }
    let sources: [Arc<dyn Rules>; 3] = [Arc::new(scripts(customizations)), Arc::new(webhooks), Arc::new(Bundled)];
    sources.into_iter().rfold(Interpreter::built_in(), Interpreter::preceded_by)
}

/// Names the rule that [`offline`] would use, given no webhooks. It runs no script.
pub async fn offline_rule(
    customizations: &[ResourceInterpreterCustomization],
    operation: Operation,
    object: &Value,
) -> Option<String> {
    let scripts = scripts(customizations);
    if scripts.covers(operation, object) {
        Some(scripts.name(operation, object))
    } else if answers(&Bundled, operation, object).await {
        Some("a bundled rule".into())
    } else {
        answers(&BuiltIn, operation, object).await.then(|| "a built-in rule".into())
    }
}

fn scripts(customizations: &[ResourceInterpreterCustomization]) -> Scripts {
    let scripts = Scripts::default();
    customizations.iter().for_each(|customization| scripts.set(customization));
    scripts
}

/// Whether there is a rule depends on the object alone, so the other arguments can be anything.
async fn answers(rules: &dyn Rules, operation: Operation, object: &Value) -> bool {
    fn is_given<T>(answer: Answer<T>) -> bool {
        !matches!(answer, Ok(None))
    }
    let reports = Reports { items: &[], settled: false, counting: Default::default() };
    match operation {
        Operation::InterpretReplica => is_given(rules.replicas(object).await),
        Operation::InterpretComponent => is_given(rules.components(object).await),
        Operation::ReviseReplica => is_given(rules.revise_replicas(object, 1).await),
        Operation::Retain => is_given(rules.retain(object, object).await),
        Operation::InterpretStatus => is_given(rules.reflect_status(object).await),
        Operation::InterpretHealth => is_given(rules.health(object).await),
        Operation::AggregateStatus => is_given(rules.aggregate_status(object, &reports).await),
        Operation::InterpretDependency => is_given(rules.dependencies(object).await),
    }
}
