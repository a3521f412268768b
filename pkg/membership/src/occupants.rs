//! What else would be lost with a member's credentials namespace.

use kube::{
    Api, Discovery, ResourceExt,
    api::{DynamicObject, ListParams},
    core::PartialObjectMeta,
    discovery::{Scope, verbs},
};

use crate::{
    Error,
    account::TOKEN_ACCOUNT_NAME,
    registration::{IMPERSONATOR, Registration, is_marked},
    server::Server,
};

/// More objects of one kind than Kubernetes and a registration ever put in a namespace.
const PAGE: u32 = 100;

/// Names an object that is neither this registration's nor one that every namespace is given.
pub(crate) async fn first_foreign(
    member: &Server<'_>,
    registration: &Registration<'_>,
) -> Result<Option<String>, Error> {
    let discovery = Discovery::new(member.client.clone()).run().await;
    let discovery = discovery.map_err(|error| member.failed("discover the APIs", &error))?;
    let kinds: Vec<_> =
        discovery.groups_alphabetical().iter().flat_map(|group| group.resources_by_stability()).collect();
    let account = registration.account();
    for (resource, abilities) in kinds {
        let is_stored = abilities.supports_operation(verbs::LIST) && abilities.supports_operation(verbs::DELETE);
        if abilities.scope != Scope::Namespaced || !is_stored || resource.kind == "Event" {
            continue;
        }
        let api = Api::<DynamicObject>::namespaced_with(member.client.clone(), registration.namespace, &resource);
        let page = api.list_metadata(&ListParams::default().limit(PAGE)).await;
        let page = page.map_err(|error| member.failed(&format!("list {}", resource.plural), &error))?;
        if let Some(object) = page.iter().find(|object| !is_expendable(&resource.kind, object, &account)) {
            return Ok(Some(format!("{} {}", resource.kind, object.name_any())));
        }
        if page.metadata.continue_.is_some_and(|token| !token.is_empty()) {
            return Ok(Some(format!("more than {PAGE} {}", resource.plural)));
        }
    }
    Ok(None)
}

fn is_expendable(kind: &str, object: &PartialObjectMeta<DynamicObject>, account: &str) -> bool {
    let name = object.name_any();
    let is_ours = |name: &str| name == account || name == IMPERSONATOR;
    object.metadata.deletion_timestamp.is_some()
        || match kind {
            "ServiceAccount" => name == "default" || (is_ours(&name) && is_marked(object)),
            "Secret" => object.annotations().get(TOKEN_ACCOUNT_NAME).is_some_and(|of| of == "default" || is_ours(of)),
            "ConfigMap" => matches!(&*name, "kube-root-ca.crt" | "istio-ca-root-cert" | "openshift-service-ca.crt"),
            _ => false,
        }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_our_own_objects_and_those_of_every_namespace_are_expendable() {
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
            let object = serde_json::from_value(json!({"metadata": metadata})).unwrap();
            assert_eq!(is_expendable(kind, &object, "karmada-a"), expected, "{kind} {metadata}");
        }
    }
}
