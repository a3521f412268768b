//! The two ways by which a hub calls karmada-webhook: for admission, and to convert bindings.

use k8s_openapi::{
    api::admissionregistration::v1::{MutatingWebhookConfiguration, ValidatingWebhookConfiguration},
    apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition,
};
use keelson_api::work::{ClusterResourceBinding, ResourceBinding};
use keelson_cli::output;
use keelson_core::{admission::Phase, object::ObjectExt};
use keelson_runtime::{
    Key,
    api::{Part, Resource},
};
use kube::api::ListParams;
use serde_json::{Value, json};

use super::editor::{Detail, Editor, ensure_unpropagated, key_of};

/// What still calls the webhook.
pub(super) struct Remains {
    configurations: Vec<(Resource, Value)>,
    /// Each kind of binding, with its CRD.
    conversions: Vec<(Resource, Value)>,
}

pub(super) async fn survey(hub: &Editor) -> anyhow::Result<Remains> {
    let (mutating, validating) =
        (Resource::of::<MutatingWebhookConfiguration>(), Resource::of::<ValidatingWebhookConfiguration>());
    let successor = hub.get(&validating, &Key::new("", Phase::Validate.configuration_name())).await?;
    let mut remains = Remains { configurations: Vec::new(), conversions: Vec::new() };
    for (resource, name) in [(mutating, "mutating-config"), (validating, "validating-config")] {
        let found = hub.get(&resource, &Key::new("", name)).await?.filter(|it| webhooks(it).any(is_karmadas));
        remains.configurations.extend(found.map(|configuration| (resource, configuration)));
    }
    for kind in [Resource::of::<ResourceBinding>(), Resource::of::<ClusterResourceBinding>()] {
        let name = format!("{}.{}", kind.plural, kind.group_version().0);
        let crd = hub.get(&Resource::of::<CustomResourceDefinition>(), &Key::new("", &name)).await?;
        let converting = crd.filter(|crd| crd.str_at(&["spec", "conversion", "strategy"]) == "Webhook");
        remains.conversions.extend(converting.map(|crd| (kind, crd)));
    }
    remains.configurations.iter().chain(&remains.conversions).try_for_each(|(_, it)| ensure_unpropagated(it))?;
    if successor.is_none() && !remains.configurations.is_empty() {
        output::warning(
            "Keelson's admission is not deployed, so deletion protection ends and mistakes are told only in events; \
             see `keelson manifests admission`",
        );
    }
    Ok(remains)
}

fn webhooks(configuration: &Value) -> impl Iterator<Item = &Value> {
    configuration["webhooks"].as_array().into_iter().flatten()
}

/// The configurations' names are common enough to be somebody else's.
fn is_karmadas(webhook: &Value) -> bool {
    webhook.str_at(&["name"]).ends_with(".karmada.io")
}

impl Remains {
    /// Admission goes first, so that it can't refuse a binding that has to be stored anew.
    pub(super) async fn retire(&self, hub: &Editor) -> anyhow::Result<()> {
        for (resource, configuration) in &self.configurations {
            let (key, kind) = (key_of(configuration), &resource.kind);
            if webhooks(configuration).all(is_karmadas) {
                hub.act(&format!("delete the {kind} {key}"), hub.api(resource).delete(&key, configuration.uid()))
                    .await?;
            } else {
                let deed = format!("take Karmada's webhooks out of the {kind} {key}");
                let keep_others =
                    |it: &mut Value| it["webhooks"] = webhooks(it).filter(|it| !is_karmadas(it)).cloned().collect();
                hub.edit(&deed, (resource, &key, Part::Main), keep_others).await?;
            }
        }
        for (kind, crd) in &self.conversions {
            end_conversion(hub, kind, crd).await?;
        }
        Ok(())
    }
}

/// The versions have different fields. With no webhook, an older one can be neither served nor read from etcd.
async fn end_conversion(hub: &Editor, kind: &Resource, crd: &Value) -> anyhow::Result<()> {
    let (crds, key, current) = (Resource::of::<CustomResourceDefinition>(), key_of(crd), kind.group_version().1);
    let mut versions = crd.at(&["spec", "versions"]).as_array().into_iter().flatten();
    anyhow::ensure!(
        versions.any(|version| version["name"] == current && version["storage"] == true),
        "the CRD {key} does not store {current}; upgrade Karmada's CRDs first"
    );
    if *crd.at(&["status", "storedVersions"]) != json!([current]) {
        let (api, bindings) = (hub.api(kind), hub.list(kind, ListParams::default(), Detail::Metadata, |_| true).await?);
        let rewrite = async {
            for binding in &bindings {
                // The server stores even an unchanged object, if it was stored in another version.
                match api.patch(&key_of(binding), Part::Main, &json!({})).await {
                    Err(error) if !error.is_not_found() => return Err(error),
                    _ => {}
                }
            }
            Ok(())
        };
        hub.act(&format!("store the {} {} as {current}", bindings.len(), kind.plural), rewrite).await?;
        let deed = format!("note in the CRD {key} that only {current} is stored");
        hub.edit(&deed, (&crds, &key, Part::Status), |crd| crd["status"]["storedVersions"] = json!([current])).await?;
    }
    hub.edit(&format!("serve only {current} of {key}, with no conversion"), (&crds, &key, Part::Main), |crd| {
        crd["spec"]["conversion"] = json!({"strategy": "None"});
        for version in crd["spec"]["versions"].as_array_mut().into_iter().flatten() {
            version["served"] = json!(version["name"] == current);
        }
    })
    .await
}
