//! The objects that tell an API server where one of our servers is, and which CA to trust for it.

use std::convert::Infallible;

use base64::{Engine, engine::general_purpose::STANDARD};
use http::Uri;
use k8s_openapi::api::core::v1::ObjectReference;
use keelson_core::object::ObjectExt;
use keelson_runtime::{
    Key,
    api::{self, Api, Part, Resource},
    client::Connection,
    patch,
};
use serde_json::Value;
use tokio::sync::Notify;

use crate::ServingCertificate;

/// What one server and its objects are called.
#[derive(Clone, Copy, Debug)]
pub struct ServerNames {
    /// Follows "cannot keep", as in "admission".
    pub feature: &'static str,
    /// As in "the webhook's certificate".
    pub certificate: &'static str,
    /// As in "the webhook configuration".
    pub registration: &'static str,
    /// The Secret in which the replicas share a certificate that they issue.
    pub secret: &'static str,
    /// `true` on that Secret, and on the registrations whose CA bundles are kept.
    pub label: &'static str,
    /// What to do about somebody else's Secret of that name.
    pub foreign_secret_advice: &'static str,
}

/// The webhook configurations, or the APIServices, that may lead to one server.
pub trait Registrations: Send + Sync {
    const NAMES: ServerNames;

    /// The kind and the name of each. None need exist.
    fn candidates(&self) -> Vec<(Resource, String)>;

    /// The parts of a registration that have a `caBundle`, and a `service` or a `url`.
    fn client_configs(registration: &mut Value) -> Vec<&mut Value>;

    /// The reason and the message of each Warning that a candidate deserves.
    fn warnings(&self, registration: &Value, is_ours: bool) -> Vec<(&'static str, String)>;

    /// Notifies `changed` whenever a candidate changes.
    fn watch(&self, hub: &Connection, changed: &Notify) -> impl Future<Output = Infallible> + Send;
}

/// One registration, as it is deployed.
pub(crate) struct Registration {
    pub(crate) api: Api,
    pub(crate) object: Value,
}

impl Registration {
    pub(crate) fn reference(&self) -> ObjectReference {
        ObjectReference {
            api_version: Some(self.object.api_version().into()),
            kind: Some(self.object.kind().into()),
            name: Some(self.object.name().into()),
            uid: Some(self.object.uid().into()),
            ..Default::default()
        }
    }

    /// The names by which the API server will check the certificate.
    pub(crate) fn hosts<R: Registrations>(&self) -> Vec<String> {
        R::client_configs(&mut self.object.clone()).into_iter().filter_map(|client| host(client)).collect()
    }

    /// Makes every `caBundle` trust the certificate. Returns whether that took a write.
    pub(crate) async fn inject_ca_bundle<R: Registrations>(
        &self,
        certificate: &ServingCertificate,
    ) -> Result<bool, api::Error> {
        let mut injected = self.object.clone();
        for client in R::client_configs(&mut injected) {
            let present = STANDARD.decode(client.str_at(&["caBundle"])).unwrap_or_default();
            if let Some(bundle) = certificate.bundle_to_replace(&present) {
                client.map_at(&[]).insert("caBundle".into(), STANDARD.encode(bundle).into());
                // An APIService can't have both.
                client.remove_at(&["insecureSkipTLSVerify"]);
            }
        }
        let Some(difference) = patch::between(&self.object, &injected) else { return Ok(false) };
        let patch = patch::guarded(difference, self.object.str_at(&["metadata", "resourceVersion"]));
        self.api.patch(&Key::new("", self.object.name()), Part::Main, &patch).await.map(|_| true)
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
    use serde_json::json;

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
