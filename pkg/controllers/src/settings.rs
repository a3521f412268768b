//! Puts the flags that decide what goes where on the hub, so that `plan` and `explain` judge as this manager does.

use std::{convert::Infallible, sync::Arc, time::Duration};

use k8s_openapi::api::core::v1::ConfigMap;
use keelson_api::keys::label;
use keelson_propagation::Settings;
use keelson_runtime::{
    Key,
    api::{self, Api, Part},
    queue::Backoff,
};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::hub::Hub;

const BACKOFF: Backoff = Backoff { base: Duration::from_secs(1), max: Duration::from_secs(600) };

pub(crate) async fn publish(hub: Arc<Hub>) -> Infallible {
    let mut failures = 0_u32;
    while let Err(error) = write(&hub).await {
        failures = failures.saturating_add(1);
        tracing::warn!("cannot publish the settings that keelson plan goes by: {error}");
        sleep(BACKOFF.after(failures)).await;
    }
    std::future::pending().await
}

async fn write(hub: &Hub) -> Result<(), api::Error> {
    let (api, (namespace, name)) = (Api::of::<ConfigMap>(&hub.connection), Settings::CONFIG_MAP);
    let wanted = json!({
        "apiVersion": "v1", "kind": "ConfigMap",
        "metadata": {"name": name, "labels": {label::SYSTEM: "true"}},
        "data": {Settings::KEY: serde_json::to_string_pretty(&hub.settings)?},
    });
    let key = Key::new(namespace, name);
    match api.get(&key).await?.map(|stored| stored.parse::<Value>()).transpose()? {
        Some(stored) if stored["data"][Settings::KEY] == wanted["data"][Settings::KEY] => Ok(()),
        Some(_) => api.patch(&key, Part::Main, &wanted).await.map(drop),
        None => api.create(namespace, &wanted).await.map(drop),
    }
}
