//! The webhook configurations.
//!
//! The selectors and match conditions let Keelson's own writes past, so propagation never waits for a webhook. They go
//! by what is written and not by who writes, since the manager may share its identity with an administrator.

use keelson_api::keys::{finalizer, label};
use keelson_core::admission::{EnabledAdmission, Hook, Phase, Subject};
use serde_json::{Value, json};

/// The Service, in the system namespace, at which the configurations point unless they are told otherwise.
pub const DEFAULT_SERVICE: &str = "keelson-webhook";

/// How the hub's API server reaches the manager.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    /// An https URL, to which each webhook's path is added.
    Url(String),
    /// A Service on the hub.
    Service { namespace: String, name: String, port: u16 },
}

/// One configuration for each phase that has an enabled webhook.
///
/// The configurations have no `caBundle`. The manager owns that field, so applying them again leaves it alone.
pub fn configurations(address: &Address, enabled: &EnabledAdmission) -> Vec<Value> {
    let configuration = |phase: Phase| {
        let webhooks: Vec<_> = enabled.of_phase(phase).map(|hook| webhook(hook, address)).collect();
        (!webhooks.is_empty()).then(|| {
            json!({
                "apiVersion": "admissionregistration.k8s.io/v1",
                "kind": phase.configuration_kind(),
                "metadata": {"name": phase.configuration_name(), "labels": {label::ADMISSION: "true"}},
                "webhooks": webhooks,
            })
        })
    };
    Phase::BOTH.into_iter().filter_map(configuration).collect()
}

fn webhook(hook: Hook, address: &Address) -> Value {
    let client = match address {
        Address::Url(url) => json!({"url": format!("{}/{hook}", url.trim_end_matches('/'))}),
        Address::Service { namespace, name, port } => {
            json!({"service": {"namespace": namespace, "name": name, "port": port, "path": format!("/{hook}")}})
        }
    };
    let mut webhook = json!({
        "name": format!("{}.admission.keelson.dev", hook.subject.name()),
        "clientConfig": client,
        "rules": [rule(hook.subject)],
        "admissionReviewVersions": ["v1"],
        "failurePolicy": "Fail",
        "sideEffects": "None",
        "timeoutSeconds": if hook.subject == Subject::Customization { 10 } else { 3 },
    });
    if let Some(requirements) = labels(hook) {
        webhook["objectSelector"] = json!({"matchExpressions": requirements});
    }
    if let Some(expression) = condition(hook) {
        webhook["matchConditions"] = json!([{"name": "not-the-managers-write", "expression": expression}]);
    }
    webhook
}

fn rule(subject: Subject) -> Value {
    const WRITES: &[&str] = &["CREATE", "UPDATE"];
    const POLICY: (&str, &str) = ("policy.karmada.io", "v1alpha1");
    const AUTOSCALING: (&str, &str) = ("autoscaling.karmada.io", "v1alpha1");
    const NETWORKING: (&str, &str) = ("networking.karmada.io", "v1alpha1");
    const CONFIG: (&str, &str) = ("config.karmada.io", "v1alpha1");
    const BINDING: (&str, &str) = ("work.karmada.io", "v1alpha2");
    let ((group, version), resource, operations) = match subject {
        Subject::PropagationPolicy => (POLICY, "propagationpolicies", WRITES),
        Subject::ClusterPropagationPolicy => (POLICY, "clusterpropagationpolicies", WRITES),
        Subject::OverridePolicy => (POLICY, "overridepolicies", WRITES),
        Subject::ClusterOverridePolicy => (POLICY, "clusteroverridepolicies", WRITES),
        Subject::ClusterTaintPolicy => (POLICY, "clustertaintpolicies", WRITES),
        Subject::ResourceBinding => (BINDING, "resourcebindings", &["CREATE"][..]),
        Subject::ClusterResourceBinding => (BINDING, "clusterresourcebindings", &["CREATE"][..]),
        Subject::Work => (("work.karmada.io", "v1alpha1"), "works", WRITES),
        Subject::Customization => (CONFIG, "resourceinterpretercustomizations", WRITES),
        Subject::InterpreterWebhooks => (CONFIG, "resourceinterpreterwebhookconfigurations", WRITES),
        Subject::FederatedHpa => (AUTOSCALING, "federatedhpas", WRITES),
        Subject::CronFederatedHpa => (AUTOSCALING, "cronfederatedhpas", WRITES),
        Subject::FederatedResourceQuota => (POLICY, "federatedresourcequotas", WRITES),
        Subject::MultiClusterService => (NETWORKING, "multiclusterservices", WRITES),
        Subject::MultiClusterIngress => (NETWORKING, "multiclusteringresses", WRITES),
        Subject::Deletion => (("*", "*"), "*", &["DELETE"][..]),
    };
    json!({
        "apiGroups": [group], "apiVersions": [version], "resources": [resource], "operations": operations, "scope": "*",
    })
}

/// An object selector costs the API server less than a match condition, so it filters out the bulk of the writes.
fn labels(hook: Hook) -> Option<Value> {
    let without = |keys: &[&str]| keys.iter().map(|key| json!({"key": key, "operator": "DoesNotExist"})).collect();
    Some(match (hook.phase, hook.subject) {
        (Phase::Mutate, Subject::ResourceBinding) => without(&[label::BINDING_ID]),
        (Phase::Mutate, Subject::ClusterResourceBinding) => without(&[label::CLUSTER_BINDING_ID]),
        (_, Subject::Work) => without(&[label::BINDING_ID, label::CLUSTER_BINDING_ID]),
        (_, Subject::Deletion) => json!([{"key": label::DELETION_PROTECTED, "operator": "In", "values": ["Always"]}]),
        _ => return None,
    })
}

/// A mutating webhook is matched before the schema is checked, so no field of `object` can be counted on.
fn condition(hook: Hook) -> Option<String> {
    const IS_NEW: &str = "oldObject == null || !has(object.spec)";
    let has_label =
        |object: &str, key: &str| format!("has({object}.metadata.labels) && '{key}' in {object}.metadata.labels");
    let changes_id = |key: &str| {
        let had = has_label("oldObject", key);
        let has = has_label("object", key);
        let old = format!("oldObject.metadata.labels['{key}']");
        let new = format!("object.metadata.labels['{key}']");
        format!("{had} && {old} != '' && !({has} && {new} == {old})")
    };
    let edits_spec = format!("{IS_NEW} || object.spec != oldObject.spec");
    Some(match (hook.phase, hook.subject) {
        // The manager changes only a policy's metadata, and sets only an ID that is missing.
        (Phase::Mutate, Subject::PropagationPolicy | Subject::ClusterPropagationPolicy)
        | (_, Subject::MultiClusterService) => edits_spec,
        (_, Subject::PropagationPolicy) => format!("{edits_spec} || {}", changes_id(label::POLICY_ID)),
        (_, Subject::ClusterPropagationPolicy) => format!("{edits_spec} || {}", changes_id(label::CLUSTER_POLICY_ID)),
        // The manager creates its own bindings with this finalizer already set.
        (Phase::Validate, Subject::ResourceBinding) => {
            format!("!(has(object.metadata.finalizers) && '{}' in object.metadata.finalizers)", finalizer::BINDING)
        }
        // The manager writes the Works of bindings and of namespaces. The object selector also matches a Work that the
        // manager adopts, since it is tried on the old object too.
        (_, Subject::Work) => format!(
            "!({} || {}) \
             && !(has(object.metadata.ownerReferences) && object.metadata.ownerReferences.exists(o, o.kind == 'Namespace')) \
             && ({IS_NEW} || has(object.spec.workload) \
             && (!has(oldObject.spec.workload) || object.spec.workload != oldObject.spec.workload))",
            has_label("object", label::BINDING_ID),
            has_label("object", label::CLUSTER_BINDING_ID),
        ),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_enabled_webhooks_are_configured() {
        let [only] = &configurations(&Address::Url("https://hub:8443/".into()), &"work".parse().unwrap())[..] else {
            panic!("a phase with no webhook has a configuration");
        };
        assert_eq!(only["metadata"]["name"], "keelson-mutating");
        assert_eq!(only["webhooks"].as_array().unwrap().len(), 1);
        assert_eq!(only["webhooks"][0]["clientConfig"], json!({"url": "https://hub:8443/mutate-work"}));
    }

    #[test]
    fn every_rule_names_a_resource_that_keelson_serves() {
        let crds = keelson_api::crds();
        for hook in Hook::ALL.into_iter().filter(|hook| hook.subject != Subject::Deletion) {
            let rule = rule(hook.subject);
            let crd = crds.iter().find(|crd| crd.spec.names.kind.to_lowercase() == hook.subject.name()).unwrap();
            let served = [&crd.spec.group, &crd.spec.versions[0].name, &crd.spec.names.plural];
            assert_eq!(json!([rule["apiGroups"][0], rule["apiVersions"][0], rule["resources"][0]]), json!(served));
        }
    }
}
