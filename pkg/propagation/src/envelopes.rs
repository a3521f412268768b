//! Checks an envelope against the hub, and warns of a template that should have had one.

use keelson_core::{
    envelope::{self, EnvelopeError},
    object::ObjectExt,
};
use keelson_state::{
    HubView,
    events::{Audience, Event},
};
use serde_json::Value;

use crate::claim::EVENT_SOURCE;

/// Any template that is no envelope passes.
pub fn validate(view: &dyn HubView, template: &Value) -> Result<(), EnvelopeError> {
    if !envelope::is_envelope(template) {
        return Ok(());
    }
    let gvk = envelope::contents(template).gvk();
    let is_namespaced = view.catalog().preferred(gvk.group(), &gvk.kind).map(|served| served.namespaced);
    envelope::validate(template, is_namespaced)?;
    if view.settings().scope.skips_kind(&gvk) { Err(EnvelopeError::Skipped(gvk)) } else { Ok(()) }
}

/// The Warning for a template that the hub's own API server calls out for.
pub(crate) fn acts_on_hub_warning(template: &Value) -> Option<Event> {
    let harm = match template.group_kind() {
        ("admissionregistration.k8s.io", "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration") => {
            "the hub calls these webhooks, and may refuse writes when it can't reach them"
        }
        ("apiregistration.k8s.io", "APIService") if !template["spec"]["service"].is_null() => {
            "its discovery fails, and its namespaces can't be deleted, while it can't reach the Service"
        }
        _ => return None,
    };
    let message = format!("It acts on the hub too: {harm}. If it is for members only, pass it through keelson wrap.");
    Some(Event::warning(EVENT_SOURCE, Audience::of_template(template), "ActsOnHub", message))
}
