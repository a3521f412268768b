//! Keelson's webhook configurations, as they are deployed.

use std::convert::Infallible;

use k8s_openapi::api::admissionregistration::v1::{MutatingWebhookConfiguration, ValidatingWebhookConfiguration};
use keelson_api::keys::label;
use keelson_core::{
    admission::{EnabledAdmission, Hook, Phase},
    object::ObjectExt,
};
use keelson_runtime::{api::Resource, client::Connection};
use keelson_serving::{Registrations, ServerNames, notify_on_change};
use kube::Api;
use serde_json::Value;
use tokio::sync::Notify;

pub(crate) struct Configurations {
    pub(crate) enabled: EnabledAdmission,
}

impl Registrations for Configurations {
    const NAMES: ServerNames = ServerNames {
        feature: "admission",
        certificate: "the webhook's certificate",
        registration: "the webhook configuration",
        secret: "keelson-webhook-cert",
        label: label::ADMISSION,
        foreign_secret_advice: "delete it, or mount it and pass --webhook-cert-dir",
    };

    fn candidates(&self) -> Vec<(Resource, String)> {
        let kind = |phase: Phase| match phase {
            Phase::Mutate => Resource::of::<MutatingWebhookConfiguration>(),
            Phase::Validate => Resource::of::<ValidatingWebhookConfiguration>(),
        };
        Phase::BOTH.map(|phase| (kind(phase), phase.configuration_name().into())).into()
    }

    fn client_configs(configuration: &mut Value) -> Vec<&mut Value> {
        let webhooks = configuration.get_mut("webhooks").and_then(Value::as_array_mut);
        webhooks.into_iter().flatten().filter_map(|webhook| webhook.get_mut("clientConfig")).collect()
    }

    fn warnings(&self, configuration: &Value, is_ours: bool) -> Vec<(&'static str, String)> {
        if !is_ours {
            let warning = format!("it lacks the label {}=true, and is left alone", label::ADMISSION);
            return vec![("ForeignConfiguration", warning)];
        }
        let webhooks = configuration["webhooks"].as_array().into_iter().flatten();
        webhooks.filter_map(|webhook| Some(("WebhookDisabled", self.path_warning(webhook)?))).collect()
    }

    async fn watch(&self, hub: &Connection, changed: &Notify) -> Infallible {
        let [mutating, validating] = Phase::BOTH.map(Phase::configuration_name);
        tokio::select! {
            never = notify_on_change::<MutatingWebhookConfiguration>(hub, Api::all, mutating, changed) => never,
            never = notify_on_change::<ValidatingWebhookConfiguration>(hub, Api::all, validating, changed) => never,
        }
    }
}

impl Configurations {
    /// A warning for a webhook that points at a path which is disabled, or which Keelson lacks.
    fn path_warning(&self, webhook: &Value) -> Option<String> {
        let name = webhook.str_at(&["name"]);
        let client = &webhook["clientConfig"];
        match Hook::at(client["url"].as_str().unwrap_or(client.str_at(&["service", "path"]))) {
            Some(hook) if self.enabled.contains(hook) => None,
            Some(hook) => Some(format!(
                "{name} points at /{hook}, which is disabled and lets everything pass; add it to \
                 --enabled-admission, or give `keelson manifests admission` the same flag and apply its output"
            )),
            None => Some(format!(
                "{name} points at a path that Keelson lacks, so its calls fail; apply the output of \
                 `keelson manifests admission` again"
            )),
        }
    }
}
