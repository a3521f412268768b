//! Warns of a template that stays on the hub: for its namespace, or for what it is.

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
    claim::{EVENT_SOURCE, is_in_scope, selecting},
    envelopes,
};

const REASON: &str = "NamespaceSkipped";
/// The ConfigMaps that Kubernetes keeps in its own namespaces.
const SYSTEM_CONFIG_MAPS: [&str; 4] = [
    "cluster-info",
    "extension-apiserver-authentication",
    "kube-apiserver-legacy-service-account-token-tracking",
    "kube-root-ca.crt",
];

/// The event reason and the message for a template that stays on the hub in any namespace.
pub fn own_cause(view: &dyn HubView, template: &Value) -> Option<(&'static str, String)> {
    if let Err(error) = envelopes::validate(view, template) {
        return Some(("InvalidEnvelope", format!("Every cluster keeps what it has, because {error}.")));
    }
    let is_dispatched = template["spec"]["managedBy"] == "kueue.x-k8s.io/multikueue"
        && view.binding_of(&ObjectId::of(template)).is_none()
        && !selecting(view, template).is_empty();
    is_dispatched
        .then(|| ("ManagedByMultiKueue", "It stays on the hub: MultiKueue places it, so it would run twice.".into()))
}

/// One Warning for the template, and for a skipped namespace one for each policy that was meant to place it. A policy's
/// doesn't name the template, so that one event serves for the whole namespace.
pub fn warnings(view: &dyn HubView, id: &ObjectId) -> Result<Vec<Event>, Error> {
    let scope = &view.settings().scope;
    let namespace = &id.namespace;
    let Some(template) = view.template(id)?.filter(|template| !template.is_deleting()) else { return Ok(Vec::new()) };
    if let Some((reason, message)) = own_cause(view, &template) {
        return Ok(vec![Event::warning(EVENT_SOURCE, Audience::of_template(&template), reason, message)]);
    }
    if !scope.skips_namespace(namespace) || scope.skips_kind(&id.gvk) || is_in_scope(view, &template) {
        return Ok(Vec::new());
    }
    let object = Selectable::of(&template);
    // A policy for a whole kind also selects what the hub keeps for itself, which nobody expects to be propagated.
    let is_hubs_own = scope.reserves(namespace) || is_made_by_kubernetes(&template);
    let is_meant_for_it = |policy: &Policy| match policy.selects(&object) {
        Some(Specificity::Name | Specificity::Labels) => true,
        Some(Specificity::All) => !is_hubs_own,
        None => false,
    };
    let mut policies = selecting(view, &template);
    policies.retain(|policy| !policy.is_deleting() && is_meant_for_it(policy));
    if policies.is_empty() {
        return Ok(Vec::new());
    }

    let cause = if scope.reserves(namespace) {
        format!("the namespace {namespace} is the control plane's own. Use another namespace.")
    } else if is_made_by_kubernetes(&template) {
        format!("the namespace {namespace} is in --skipped-propagating-namespaces, and each cluster makes its own.")
    } else {
        format!(
            "the namespace {namespace} is in --skipped-propagating-namespaces. Select it by name or by label in a \
             ClusterPropagationPolicy with the annotation keelson.dev/include-namespaces: {namespace}."
        )
    };
    let of_template = format!("A policy selects it, but it stays on the hub: {cause}");
    let of_policy = format!("Some objects that it selects stay on the hub: {cause}");
    let mut warnings = vec![Event::warning(EVENT_SOURCE, Audience::of_template(&template), REASON, of_template)];
    for policy in &policies {
        warnings.push(Event::warning(EVENT_SOURCE, Audience::of_policy(policy), REASON, &of_policy));
    }
    Ok(warnings)
}

pub(crate) fn is_made_by_kubernetes(object: &Value) -> bool {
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
