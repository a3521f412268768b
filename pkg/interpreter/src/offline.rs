//! An interpreter whose configuration is given to it once, with no hub to follow.

use std::{collections::HashMap, sync::Arc};

use keelson_api::config::{Operation, ResourceInterpreterCustomization, ResourceInterpreterWebhookConfiguration};
use keelson_core::object::ObjectExt;
use keelson_runtime::Key;
use serde::Deserialize;
use serde_json::Value;

use crate::{
    Answer, Interpreter, Reports, Rules,
    built_in::{BuiltIn, retain},
    bundled::Bundled,
    changes::Listeners,
    lua::Scripts,
    webhook::{ServiceAddress, SystemDns, Webhooks},
};

/// A fixed set of Lua scripts and webhooks, for commands that work on a snapshot of the hub or on files.
pub struct OfflineRules {
    scripts: Arc<Scripts>,
    webhooks: Arc<Webhooks>,
}

impl OfflineRules {
    /// A webhook that names a Service is reached at its address in `services`.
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

    /// An interpreter that asks the same sources as the manager, in the same order.
    pub fn interpreter(&self) -> Interpreter {
        let sources: [Arc<dyn Rules>; 3] = [self.scripts.clone(), self.webhooks.clone(), Arc::new(Bundled)];
        sources.into_iter().rfold(Interpreter::built_in(), Interpreter::preceded_by)
    }

    /// Names the rule that the interpreter would use, without running a script or calling a webhook.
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

    /// Names the field of `object` that Keelson leaves to the member, and that Karmada would overwrite. `None` where a
    /// Retain script covers the kind, because Karmada runs that script too.
    pub fn retained_beyond_karmada(&self, object: &Value) -> Option<&'static str> {
        if self.scripts.covers(Operation::Retain, object) { None } else { retain::retained_beyond_karmada(object) }
    }
}

/// An interpreter with these scripts and webhooks. No Service is known to it, so webhooks should have a `url`.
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

#[cfg(test)]
mod tests {
    use keelson_api::keys::label;
    use serde_json::json;

    use super::*;

    /// A manifest, the same object with the member's own value, and the field that is expected to be named.
    fn cases() -> Vec<(Value, Value, Option<&'static str>)> {
        let case = |api_version: &str, kind: &str, mut manifest: Value, in_member: &Value, field| {
            json_patch::merge(&mut manifest, &json!({"apiVersion": api_version, "kind": kind}));
            let mut copy = manifest.clone();
            json_patch::merge(&mut copy, in_member);
            (manifest, copy, field)
        };
        let labelled = || json!({"metadata": {"labels": {label::RETAIN_REPLICAS: "true"}}});
        let scaled = json!({"spec": {"replicas": 7, "parallelism": 7}});
        let class = |name: &str| json!({"spec": {"storageClassName": name}});
        let claim = |manifest, field| case("v1", "PersistentVolumeClaim", manifest, &class("fast"), field);
        let rules = json!({"rules": [{"verbs": ["get"]}]});
        let role = |manifest, field| case("rbac.authorization.k8s.io/v1", "ClusterRole", manifest, &rules, field);
        let hooks = |bundle: &str| json!({"webhooks": [{"name": "a", "clientConfig": {"caBundle": bundle}}]});
        let admission = |kind, bundle, field| {
            case("admissionregistration.k8s.io/v1", kind, hooks(bundle), &hooks("injected"), field)
        };
        let conversion = |strategy: &str, bundle: &str| {
            let webhook = json!({"clientConfig": {"caBundle": bundle}});
            json!({"spec": {"conversion": {"strategy": strategy, "webhook": webhook}}})
        };
        let crd = |strategy, bundle, field| {
            let in_member = conversion(strategy, "injected");
            case("apiextensions.k8s.io/v1", "CustomResourceDefinition", conversion(strategy, bundle), &in_member, field)
        };
        let api_service = |spec: Value, field| {
            let in_member = json!({"spec": {"caBundle": "injected"}});
            case("apiregistration.k8s.io/v1", "APIService", json!({"spec": spec}), &in_member, field)
        };
        vec![
            case("apps/v1", "StatefulSet", labelled(), &scaled, Some("spec.replicas")),
            case("apps/v1", "StatefulSet", json!({}), &scaled, None),
            case("apps/v1", "ReplicaSet", labelled(), &scaled, Some("spec.replicas")),
            case("batch/v1", "Job", labelled(), &scaled, Some("spec.parallelism")),
            case("batch/v1", "Job", json!({}), &scaled, None),
            case("example.com/v1", "Widget", labelled(), &scaled, Some("the replicas")),
            case("example.com/v1", "Widget", json!({}), &scaled, None),
            claim(json!({}), Some("spec.storageClassName")),
            claim(class(""), None),
            role(json!({"aggregationRule": {}}), Some("rules")),
            role(json!({}), None),
            admission("MutatingWebhookConfiguration", "", Some("webhooks.clientConfig.caBundle")),
            admission("ValidatingWebhookConfiguration", "", Some("webhooks.clientConfig.caBundle")),
            admission("ValidatingWebhookConfiguration", "own", None),
            crd("Webhook", "", Some("spec.conversion.webhook.clientConfig.caBundle")),
            crd("Webhook", "own", None),
            crd("None", "", None),
            api_service(json!({"service": {}}), Some("spec.caBundle")),
            api_service(json!({"service": {}, "caBundle": "own"}), None),
            api_service(json!({"service": {}, "insecureSkipTLSVerify": true}), None),
            api_service(json!({}), None),
        ]
    }

    #[tokio::test]
    async fn a_field_is_named_exactly_when_the_members_value_is_retained() {
        let rules = OfflineRules::new(&[], &[], &[]);
        for (manifest, copy, field) in cases() {
            assert_eq!(rules.retained_beyond_karmada(&manifest), field, "{manifest}");
            let retained = rules.interpreter().retain(manifest.clone(), &copy).await.unwrap();
            assert_eq!(retained != manifest, field.is_some(), "{manifest}");
        }
    }

    #[test]
    fn a_deployments_replicas_are_not_named_because_karmada_retains_them_too() {
        let labels = json!({label::RETAIN_REPLICAS: "true"});
        let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"labels": labels}});
        assert_eq!(OfflineRules::new(&[], &[], &[]).retained_beyond_karmada(&deployment), None);
    }

    #[test]
    fn no_field_is_named_for_a_kind_that_has_a_retain_script() {
        for (manifest, _, field) in cases() {
            for (operation, expected) in [("retention", None), ("healthInterpretation", field)] {
                let spec = json!({"target": manifest.gvk(), "customizations": {operation: {"luaScript": "return"}}});
                let customization = ResourceInterpreterCustomization::new("a", serde_json::from_value(spec).unwrap());
                let rules = OfflineRules::new(&[customization], &[], &[]);
                assert_eq!(rules.retained_beyond_karmada(&manifest), expected, "{manifest}");
            }
        }
    }
}
