//! Keelson's webhook configurations, as they are deployed.

use base64::{Engine, engine::general_purpose::STANDARD};
use http::Uri;
use k8s_openapi::api::{
    admissionregistration::v1::{MutatingWebhookConfiguration, ValidatingWebhookConfiguration},
    core::v1::ObjectReference,
};
use keelson_api::keys::label;
use keelson_core::{
    admission::{EnabledAdmission, Hook, Phase},
    object::ObjectExt,
};
use keelson_runtime::{
    Key,
    api::{self, Api, Part},
    client::Connection,
    patch,
};
use serde_json::{Value, json};

use crate::certificate::ServingCertificate;

/// Reads and writes the mutating or the validating configuration, which need not exist.
pub(crate) struct ConfigurationApi {
    api: Api,
    key: Key,
}

pub(crate) struct Configuration<'a> {
    location: &'a ConfigurationApi,
    object: Value,
}

impl ConfigurationApi {
    pub(crate) fn new(hub: &Connection, phase: Phase) -> Self {
        let api = match phase {
            Phase::Mutate => Api::of::<MutatingWebhookConfiguration>(hub),
            Phase::Validate => Api::of::<ValidatingWebhookConfiguration>(hub),
        };
        Self { api, key: Key::new("", phase.configuration_name()) }
    }

    pub(crate) async fn read(&self) -> Result<Option<Configuration<'_>>, api::Error> {
        let Some(object) = self.api.get(&self.key).await? else { return Ok(None) };
        Ok(Some(Configuration { location: self, object: object.parse()? }))
    }
}

impl Configuration<'_> {
    /// Goes by the label, because somebody else's configuration could have the same name.
    pub(crate) fn is_ours(&self) -> bool {
        self.object.label(label::ADMISSION) == Some("true")
    }

    pub(crate) fn name(&self) -> &str {
        self.object.name()
    }

    pub(crate) fn reference(&self) -> ObjectReference {
        ObjectReference {
            api_version: Some(self.object.api_version().into()),
            kind: Some(self.object.kind().into()),
            name: Some(self.name().into()),
            uid: Some(self.object.uid().into()),
            ..Default::default()
        }
    }

    fn webhooks(&self) -> impl Iterator<Item = &Value> {
        self.object["webhooks"].as_array().into_iter().flatten()
    }

    /// The names by which the API server will check the certificate.
    pub(crate) fn hosts(&self) -> impl Iterator<Item = String> {
        self.webhooks().filter_map(|webhook| host(&webhook["clientConfig"]))
    }

    /// A warning for each webhook that points at a path which is disabled, or which Keelson lacks.
    pub(crate) fn path_warnings(&self, enabled: &EnabledAdmission) -> impl Iterator<Item = String> {
        self.webhooks().filter_map(|webhook| {
            let name = webhook.str_at(&["name"]);
            let client = &webhook["clientConfig"];
            match Hook::at(client["url"].as_str().unwrap_or(client.str_at(&["service", "path"]))) {
                Some(hook) if enabled.contains(hook) => None,
                Some(hook) => Some(format!(
                    "{name} points at /{hook}, which is disabled and lets everything pass; add it to \
                     --enabled-admission, or give `keelson manifests admission` the same flag and apply its output"
                )),
                None => Some(format!(
                    "{name} points at a path that Keelson lacks, so its calls fail; apply the output of \
                     `keelson manifests admission` again"
                )),
            }
        })
    }

    /// Makes every webhook's `caBundle` trust the certificate. Returns whether that took a write.
    pub(crate) async fn inject_ca_bundle(&self, certificate: &ServingCertificate) -> Result<bool, api::Error> {
        let mut webhooks: Vec<Value> = self.webhooks().cloned().collect();
        for webhook in &mut webhooks {
            let present = STANDARD.decode(webhook.str_at(&["clientConfig", "caBundle"])).unwrap_or_default();
            if let Some(bundle) = certificate.bundle_to_replace(&present) {
                webhook.map_at(&["clientConfig"]).insert("caBundle".into(), STANDARD.encode(bundle).into());
            }
        }
        if webhooks.iter().eq(self.webhooks()) {
            return Ok(false);
        }
        let patch = patch::guarded(json!({"webhooks": webhooks}), self.object.str_at(&["metadata", "resourceVersion"]));
        self.location.api.patch(&self.location.key, Part::Main, &patch).await.map(|_| true)
    }
}

fn host(client: &Value) -> Option<String> {
    if let Some(service) = client.get("service") {
        return Some(format!("{}.{}.svc", service.str_at(&["name"]), service.str_at(&["namespace"])));
    }
    let url: Uri = client["url"].as_str()?.parse().ok()?;
    Some(url.host()?.trim_matches(['[', ']']).trim_end_matches('.').to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_what_the_api_server_looks_for_in_the_certificate() {
        for (client, expected) in [
            (json!({"url": "https://Hub.Example.com.:8443/a"}), "hub.example.com"),
            (json!({"url": "https://[::1]/a"}), "::1"),
            (json!({"service": {"namespace": "ops", "name": "hook", "port": 8443}}), "hook.ops.svc"),
        ] {
            assert_eq!(host(&client).as_deref(), Some(expected));
        }
    }
}
