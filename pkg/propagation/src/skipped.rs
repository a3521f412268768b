//! Warns of a template that a policy selects, and that stays on the hub because its namespace is skipped.

use keelson_core::{
    object::{
        ObjectExt, ObjectId,
        selector::{Selectable, Specificity},
    },
    policy::claim::Policy,
};
use keelson_state::{
    HubView,
    events::{Audience, Event},
};
use serde_json::Value;

use crate::{
    Error,
    claim::{EVENT_SOURCE, candidates},
};

const REASON: &str = "NamespaceSkipped";
/// The ConfigMaps that Kubernetes keeps in its own namespaces.
const SYSTEM_CONFIG_MAPS: [&str; 4] = [
    "cluster-info",
    "extension-apiserver-authentication",
    "kube-apiserver-legacy-service-account-token-tracking",
    "kube-root-ca.crt",
];

/// One Warning for the template, and one for each policy that was meant to place it. A policy's doesn't name the
/// template, so that one event serves for the whole namespace.
pub fn warnings(view: &dyn HubView, id: &ObjectId) -> Result<Vec<Event>, Error> {
    let scope = &view.settings().scope;
    let namespace = &id.namespace;
    if !scope.skips_namespace(namespace) || scope.skips_kind(&id.gvk) {
        return Ok(Vec::new());
    }
    let Some(template) = view.template(id)?.filter(|template| !template.is_deleting()) else { return Ok(Vec::new()) };
    let object = Selectable::of(&template);
    // A policy for a whole kind also selects what the hub keeps for itself, which nobody expects to be propagated.
    let is_hubs_own = scope.reserves(namespace) || is_made_by_kubernetes(&template);
    let is_meant_for_it = |policy: &Policy| match policy.selects(&object) {
        Some(Specificity::Name | Specificity::Labels) => true,
        Some(Specificity::All) => !is_hubs_own,
        None => false,
    };
    let mut policies = candidates(view, &template);
    policies.retain(|policy| !policy.is_deleting() && is_meant_for_it(policy));
    if policies.is_empty() {
        return Ok(Vec::new());
    }

    let cause = if scope.reserves(namespace) {
        format!("the namespace {namespace} is the control plane's own. Use another namespace.")
    } else {
        format!("the namespace {namespace} is in --skipped-propagating-namespaces. Use another, or change that flag.")
    };
    let of_template = format!("A policy selects it, but it stays on the hub: {cause}");
    let of_policy = format!("Some objects that it selects stay on the hub: {cause}");
    let mut warnings = vec![Event::warning(EVENT_SOURCE, Audience::of_template(&template), REASON, of_template)];
    for policy in &policies {
        warnings.push(Event::warning(EVENT_SOURCE, Audience::of_policy(policy), REASON, &of_policy));
    }
    Ok(warnings)
}

fn is_made_by_kubernetes(object: &Value) -> bool {
    match object.group_kind() {
        ("", "ConfigMap") => SYSTEM_CONFIG_MAPS.contains(&object.name()),
        ("", "Secret") => object["type"] == "bootstrap.kubernetes.io/token",
        // The controllers' accounts carry no mark, and one from a chart or from `kubectl apply` does.
        ("", "ServiceAccount") => {
            ["labels", "annotations"].iter().all(|marks| object["metadata"][marks].is_zero_value())
        }
        _ => object.label("kubernetes.io/bootstrapping").is_some(),
    }
}
