//! The two ways by which a hub calls karmada-webhook: for admission, and to convert bindings.

use k8s_openapi::{
    api::admissionregistration::v1::{MutatingWebhookConfiguration, ValidatingWebhookConfiguration},
    apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition,
};
use keelson_api::work::{ClusterResourceBinding, ResourceBinding};
use keelson_core::{admission::Phase, object::ObjectExt};
use keelson_runtime::{
    Key,
    api::{Api, Detail, Part, Resource},
    server::{RequestError, Server},
};
use kube::api::ListParams;
use serde_json::{Value, json};

use super::{Error, cluster_scoped, ensure_unpropagated};

/// The objects that make the hub call karmada-webhook.
pub(super) struct WebhookCallers {
    /// Each kind of webhook configuration, with Karmada's object of that kind.
    configurations: Vec<(Resource, Value)>,
    /// Each kind of binding, with its CRD.
    converting_crds: Vec<(Resource, Value)>,
}

impl WebhookCallers {
    /// Writes nothing, and refuses a hub that propagates any of the objects.
    pub(super) async fn find(hub: &Server, warn: impl Fn(&str)) -> Result<Self, Error> {
        let mutating = Resource::of::<MutatingWebhookConfiguration>();
        let validating = Resource::of::<ValidatingWebhookConfiguration>();
        let keelsons = cluster_scoped(hub, &validating).get(Phase::Validate.configuration_name()).await?;

        let mut configurations = Vec::new();
        for (resource, name) in [(mutating, "mutating-config"), (validating, "validating-config")] {
            if let Some(configuration) = cluster_scoped(hub, &resource).get(name).await?
                && webhooks(&configuration).any(is_karmadas)
            {
                configurations.push((resource, configuration));
            }
        }
        let mut converting_crds = Vec::new();
        for resource in [Resource::of::<ResourceBinding>(), Resource::of::<ClusterResourceBinding>()] {
            let name = format!("{}.{}", resource.plural, resource.group_version().0);
            if let Some(crd) = cluster_scoped(hub, &Resource::of::<CustomResourceDefinition>()).get(&name).await?
                && crd.str_at(&["spec", "conversion", "strategy"]) == "Webhook"
            {
                converting_crds.push((resource, crd));
            }
        }

        for (_, object) in configurations.iter().chain(&converting_crds) {
            ensure_unpropagated(object)?;
        }
        if keelsons.is_none() && !configurations.is_empty() {
            warn(
                "Keelson's admission is not deployed, so deletion protection ends and mistakes are told only in events; \
                 see `keelson manifests admission`",
            );
        }
        Ok(Self { configurations, converting_crds })
    }

    /// Admission goes first, so that it can't refuse a binding that has to be stored anew.
    pub(super) async fn remove(&self, hub: &Server) -> Result<(), Error> {
        for (resource, configuration) in &self.configurations {
            let objects = cluster_scoped(hub, resource);
            let kind = &resource.kind;
            let name = configuration.name();
            if webhooks(configuration).all(is_karmadas) {
                objects.described_as(format!("delete the {kind} {name}")).delete(name, configuration.uid()).await?;
            } else {
                let keep_others = |stored: &mut Value| {
                    stored["webhooks"] = webhooks(stored).filter(|webhook| !is_karmadas(webhook)).cloned().collect();
                };
                let action = format!("take Karmada's webhooks out of the {kind} {name}");
                objects.described_as(action).update(name, Part::Main, keep_others).await?;
            }
        }
        for (resource, crd) in &self.converting_crds {
            end_conversion(hub, resource, crd).await?;
        }
        Ok(())
    }
}

fn webhooks(configuration: &Value) -> impl Iterator<Item = &Value> {
    configuration["webhooks"].as_array().into_iter().flatten()
}

/// Goes by the webhook's own name, because the configurations' names are common enough to be somebody else's.
fn is_karmadas(webhook: &Value) -> bool {
    webhook.str_at(&["name"]).ends_with(".karmada.io")
}

/// Leaves only the current version of a binding CRD in use. Its versions have different fields, so without the webhook
/// an older one can be neither served nor read from etcd.
async fn end_conversion(hub: &Server, resource: &Resource, crd: &Value) -> Result<(), Error> {
    let crds = |action: String| cluster_scoped(hub, &Resource::of::<CustomResourceDefinition>()).described_as(action);
    let name = crd.name();
    let (_, current) = resource.group_version();

    let mut versions = crd.at(&["spec", "versions"]).as_array().into_iter().flatten();
    if !versions.any(|version| version["name"] == current && version["storage"] == true) {
        return Err(Error::OutdatedCrd { crd: name.into(), version: current.into() });
    }
    if *crd.at(&["status", "storedVersions"]) != json!([current]) {
        migrate_storage(hub, resource).await?;
        crds(format!("note in the CRD {name} that only {current} is stored"))
            .update(name, Part::Status, |crd| crd["status"]["storedVersions"] = json!([current]))
            .await?;
    }
    let serve_only_current = |crd: &mut Value| {
        crd["spec"]["conversion"] = json!({"strategy": "None"});
        for version in crd["spec"]["versions"].as_array_mut().into_iter().flatten() {
            version["served"] = json!(version["name"] == current);
        }
    };
    let action = format!("serve only {current} of {name}, with no conversion");
    Ok(crds(action).update(name, Part::Main, serve_only_current).await?)
}

/// Has the server store every binding of one kind in the current version. The writes are reported as one step.
async fn migrate_storage(hub: &Server, resource: &Resource) -> Result<(), RequestError> {
    let bindings: Vec<Value> = hub.objects(resource, "").list(&ListParams::default(), Detail::Metadata).await?;
    let api = Api::new(hub.connection(), resource.clone());
    let rewrite_all = async {
        for binding in &bindings {
            // The server stores even an unchanged object again, if it was stored in another version.
            match api.patch(&Key::new(binding.namespace(), binding.name()), Part::Main, &json!({})).await {
                Err(error) if !error.is_not_found() => return Err(error),
                _ => {}
            }
        }
        Ok(())
    };
    let (_, current) = resource.group_version();
    hub.write(&format!("store the {} {} as {current}", bindings.len(), resource.plural), rewrite_all).await.map(drop)
}
