//! What takes the place of a policy that can't be decoded.
//!
//! Treating it as absent would strip its overrides from the copies, or hand its templates to another policy. So it is
//! read as an invalid policy with the same selectors, and what it selects stays as it is.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_api::policy::ResourceSelector;
use keelson_core::{admission::validation::UNREADABLE, object::meta::MetaExt};
use keelson_runtime::Object;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct StandIn {
    api_version: String,
    kind: String,
    metadata: ObjectMeta,
    spec: Selectors,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Selectors {
    #[serde(default)]
    resource_selectors: Vec<ResourceSelector>,
}

/// Decodes any object. Only a propagation policy or an override policy has a stand-in.
pub fn parse_or_stand_in<T: DeserializeOwned>(object: &Object) -> serde_json::Result<T> {
    object.parse().or_else(|error| {
        let is_policy = |it: &StandIn| {
            it.api_version.starts_with("policy.karmada.io/")
                && (it.kind.ends_with("PropagationPolicy") || it.kind.ends_with("OverridePolicy"))
        };
        let Some(mut stand_in) = object.parse().ok().filter(is_policy) else { return Err(error) };
        stand_in.metadata.set_annotation(UNREADABLE, Some(&object.explain(&error)));
        serde_json::from_value(serde_json::to_value(stand_in)?)
    })
}

#[cfg(test)]
mod tests {
    use keelson_api::policy::{OverridePolicy, PropagationPolicy};
    use keelson_core::{admission::validation, policy::claim::Policy};
    use serde_json::{Value, json};

    use super::*;

    fn policy(kind: &str, mut spec: Value) -> Object {
        spec["resourceSelectors"] = json!([{"apiVersion": "v1", "kind": "ConfigMap"}]);
        let metadata = json!({"namespace": "shop", "name": "a"});
        let object =
            json!({"apiVersion": "policy.karmada.io/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec});
        Object::from_value(&object).unwrap()
    }

    #[test]
    fn an_unreadable_policy_is_invalid_and_selects_what_it_did() {
        let deep = (0..200).fold(json!(1), |inner, _| json!([inner]));
        let edit = json!({"operator": "add", "path": "/a", "value": deep});
        let object = policy("OverridePolicy", json!({"overrideRules": [{"overriders": {"plaintext": [edit]}}]}));
        let overrides: OverridePolicy = parse_or_stand_in(&object).unwrap();
        assert_eq!(overrides.spec.resource_selectors.len(), 1);
        assert!(validation::override_policy(&overrides).unwrap_err().to_string().contains("127 levels"));

        let object = policy("PropagationPolicy", json!({"priority": "hunter2"}));
        let propagation = Policy::new(parse_or_stand_in::<PropagationPolicy>(&object).unwrap());
        let cause = propagation.validity.as_ref().unwrap_err().to_string();
        assert!(cause.contains("priority") && !cause.contains("hunter2"), "{cause}");
        assert_eq!(propagation.selected_kinds().count(), 1);
    }
}
