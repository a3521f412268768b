//! Publishes the flags that affect placement in a ConfigMap on the hub, so that `plan` and `explain` decide as this
//! manager does.

use std::sync::Arc;

use k8s_openapi::api::core::v1::ConfigMap;
use keelson_api::keys::label;
use keelson_runtime::{
    Key,
    api::{self, Api, Part},
    controller::{Controller, Requeue, Watches},
    queue::Priority,
};
use keelson_state::{HubView, Settings};
use serde_json::{Value, json};

use crate::wiring::{Context, ManagedController};

pub(super) struct SettingsPublisher {
    config_maps: Api,
    settings: Settings,
}

impl ManagedController for SettingsPublisher {
    async fn build(Context { hub, .. }: &Context) -> Self {
        Self { config_maps: Api::of::<ConfigMap>(&hub.connection), settings: hub.settings().clone() }
    }
}

impl Controller for SettingsPublisher {
    type Key = Key;
    type Error = api::Error;

    fn name(&self) -> &str {
        "settings"
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        let (namespace, name) = Settings::CONFIG_MAP;
        watches.queue().add(Key::new(namespace, name), Priority::Fresh);
    }

    async fn reconcile(&self, key: &Key) -> Result<Requeue, api::Error> {
        let wanted = json!({
            "apiVersion": "v1", "kind": "ConfigMap",
            "metadata": {"name": key.name(), "labels": {label::SYSTEM: "true"}},
            "data": {Settings::KEY: serde_json::to_string_pretty(&self.settings)?},
        });
        match self.config_maps.get(key).await?.map(|stored| stored.parse::<Value>()).transpose()? {
            Some(stored) if stored["data"][Settings::KEY] == wanted["data"][Settings::KEY] => {}
            Some(_) => drop(self.config_maps.patch(key, Part::Main, &wanted).await?),
            None => drop(self.config_maps.create(key.namespace(), &wanted).await?),
        }
        Ok(Requeue::Never)
    }
}
