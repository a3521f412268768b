//! Installs the tenants' roles and the approvers' admission policy, as far as this manager may.

use std::sync::Arc;

use k8s_openapi::api::{
    admissionregistration::v1::{ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding},
    rbac::v1::ClusterRole,
};
use keelson_api::keys::annotation;
use keelson_core::{
    access::tenants,
    object::{Marks, ObjectExt, names::digest},
};
use keelson_runtime::{
    Key,
    api::{self, Api, Part},
    client::Connection,
    controller::{Controller, Requeue, Watches},
    queue::Priority,
};
use serde_json::Value;

use crate::wiring::{Context, ManagedController};

pub(super) struct TenantRoles {
    hub: Connection,
}

impl ManagedController for TenantRoles {
    async fn build(context: &Context) -> Self {
        Self { hub: context.hub.connection.clone() }
    }
}

impl Controller for TenantRoles {
    type Key = Key;
    type Error = api::Error;

    fn name(&self) -> &str {
        "tenantRoles"
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        watches.queue().add(Key::new("", "all"), Priority::Backlog);
    }

    async fn reconcile(&self, _: &Key) -> Result<Requeue, api::Error> {
        for object in tenants::objects() {
            let title = format!("{} {}", object.kind(), object.name());
            match self.install(object).await {
                // A hub before Kubernetes 1.30 has no admission policies.
                Err(error) if error.is_forbidden() || error.is_not_found() => {
                    tracing::debug!("the {title} is left to `keelson manifests tenants`: {error}");
                }
                outcome => outcome?,
            }
        }
        Ok(Requeue::Never)
    }
}

impl TenantRoles {
    /// An object that somebody else installed, such as Karmada's own role, is left as it is.
    async fn install(&self, mut wanted: Value) -> Result<(), api::Error> {
        let api = match wanted.kind() {
            "ClusterRole" => Api::of::<ClusterRole>(&self.hub),
            "ValidatingAdmissionPolicy" => Api::of::<ValidatingAdmissionPolicy>(&self.hub),
            _ => Api::of::<ValidatingAdmissionPolicyBinding>(&self.hub),
        };
        let fingerprint = digest(wanted.to_string().as_bytes());
        wanted.set_mark(Marks::Annotations, annotation::FINGERPRINT, &fingerprint);
        let key = Key::new("", wanted.name());
        let Some(stored) = api.get(&key).await? else { return api.create("", &wanted).await.map(drop) };
        if stored.parse::<Value>()?.annotation(annotation::FINGERPRINT).is_some_and(|old| old != fingerprint) {
            api.patch(&key, Part::Main, &wanted).await?;
        }
        Ok(())
    }
}
