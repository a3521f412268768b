//! Finds other people's objects in a member's credentials namespace, which would be lost if it were deleted.

use keelson_api::keys::label;
use keelson_core::object::ObjectExt;
use keelson_runtime::{
    api::{Detail, Resource},
    server::{RequestError, Server},
};
use kube::{
    Discovery,
    api::ListParams,
    discovery::{Scope, verbs},
};
use serde_json::Value;

use crate::{
    account::TOKEN_ACCOUNT_NAME,
    registration::{IMPERSONATOR, Registration},
};

/// One page is enough, because Kubernetes and a registration never put this many objects of a kind in a namespace.
const PAGE_SIZE: u32 = 100;

/// Names an object that is neither this registration's nor one that every namespace is given.
pub(crate) async fn first_foreign_object(
    member: &Server,
    registration: &Registration<'_>,
) -> Result<Option<String>, RequestError> {
    let discovery = Discovery::new(member.connection().client()).run().await;
    let discovery = discovery.map_err(|error| member.kube_error("discover the APIs", error))?;
    let kinds: Vec<_> =
        discovery.groups_alphabetical().iter().flat_map(|group| group.resources_by_stability()).collect();
    let account = registration.account();
    for (resource, capabilities) in kinds {
        let is_stored = capabilities.supports_operation(verbs::LIST) && capabilities.supports_operation(verbs::DELETE);
        if capabilities.scope != Scope::Namespaced || !is_stored || resource.kind == "Event" {
            continue;
        }
        let resource = Resource::new(resource.api_version, resource.kind, resource.plural);
        let objects = member.objects::<Value>(&resource, registration.namespace);
        let page = objects.list_page(&ListParams::default().limit(PAGE_SIZE), Detail::Metadata).await?;
        if let Some(object) = page.items.iter().find(|object| !is_safe_to_delete(&resource.kind, object, &account)) {
            return Ok(Some(format!("{} {}", resource.kind, object.name())));
        }
        if page.continue_token.is_some() {
            return Ok(Some(format!("more than {PAGE_SIZE} {}", resource.plural)));
        }
    }
    Ok(None)
}

fn is_safe_to_delete(kind: &str, object: &Value, account: &str) -> bool {
    let name = object.name();
    let is_ours = |name: &str| name == account || name == IMPERSONATOR;
    object.at(&["metadata", "deletionTimestamp"]).is_string()
        || match kind {
            "ServiceAccount" => name == "default" || (is_ours(name) && object.label(label::SYSTEM) == Some("true")),
            "Secret" => object.annotation(TOKEN_ACCOUNT_NAME).is_some_and(|owner| owner == "default" || is_ours(owner)),
            "ConfigMap" => matches!(name, "kube-root-ca.crt" | "istio-ca-root-cert" | "openshift-service-ca.crt"),
            _ => false,
        }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_our_own_objects_and_those_of_every_namespace_are_safe_to_delete() {
        let mark = json!({"karmada.io/system": "true"});
        let cases = [
            ("ServiceAccount", json!({"name": "default"}), true),
            ("ServiceAccount", json!({"name": "karmada-a", "labels": mark}), true),
            ("ServiceAccount", json!({"name": "karmada-a"}), false),
            ("ServiceAccount", json!({"name": "karmada-b", "labels": mark}), false),
            ("Secret", json!({"name": "default-token-x", "annotations": {TOKEN_ACCOUNT_NAME: "default"}}), true),
            ("Secret", json!({"name": "ci", "annotations": {TOKEN_ACCOUNT_NAME: "ci"}}), false),
            ("Secret", json!({"name": "karmada-a", "labels": mark}), false),
            ("ConfigMap", json!({"name": "kube-root-ca.crt"}), true),
            ("ConfigMap", json!({"name": "notes"}), false),
            ("Widget", json!({"name": "default"}), false),
            ("Widget", json!({"name": "going", "deletionTimestamp": "2026-01-01T00:00:00Z"}), true),
        ];
        for (kind, metadata, expected) in cases {
            let object = json!({"metadata": metadata});
            assert_eq!(is_safe_to_delete(kind, &object, "karmada-a"), expected, "{kind} {metadata}");
        }
    }
}
