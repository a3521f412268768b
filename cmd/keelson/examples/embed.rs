//! Runs a manager inside another program, with its own choice of controllers and rules for one kind in Rust.
//!
//! ```sh
//! KUBECONFIG=hub.kubeconfig cargo run --example embed
//! ```

use keelson_controllers::{
    CancellationToken, Controller, Manager, Options,
    interpret::{Answer, Error, Replicas, Rules, async_trait},
};
use serde_json::Value;

/// A Widget's replica count is its `spec.size`.
struct Widgets;

fn is_widget(object: &Value) -> bool {
    object["apiVersion"] == "example.com/v1" && object["kind"] == "Widget"
}

#[async_trait]
impl Rules for Widgets {
    async fn replicas(&self, object: &Value) -> Answer<Replicas> {
        if !is_widget(object) {
            return Ok(None);
        }
        let count = object["spec"]["size"].as_i64().and_then(|size| size.try_into().ok());
        let count =
            count.ok_or_else(|| Error::Field { field: "spec.size".into(), problem: "it is no count".into() })?;
        Ok(Some(Replicas { count, requirements: None }))
    }

    async fn revise_replicas(&self, object: &Value, replicas: i32) -> Answer<Value> {
        if !is_widget(object) {
            return Ok(None);
        }
        let mut revised = object.clone();
        let Some(size) = revised.pointer_mut("/spec/size") else { return Ok(None) };
        *size = replicas.into();
        Ok(Some(revised))
    }
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let mut options = Options::default();
    // This program's users make their namespaces in each member themselves.
    options.controllers.remove(&Controller::Namespace);

    let shutdown = CancellationToken::new();
    let manager = Manager::new(kube::Config::infer().await?, options).with_rules(Widgets);
    let mut running = tokio::spawn(manager.run(shutdown.clone()));
    tokio::select! {
        ended = &mut running => return Ok(ended??),
        signal = tokio::signal::ctrl_c() => signal?,
    }
    shutdown.cancel();
    Ok(running.await??)
}
