//! Takes karmada-webhook and karmada-aggregated-apiserver out of a hub's path.
//!
//! Every step reads what the hub holds and writes the difference, so a run that was cut short is simply run again.

mod cluster_api;
mod copies;
mod dependents;
mod error;
mod leases;
mod webhook;

use keelson_core::{
    object::{ObjectExt, meta},
    policy::claim::Claim,
};
use keelson_runtime::{
    api::Resource,
    server::{Objects, Server},
};
use serde_json::Value;

pub use self::error::Error;
use self::{cluster_api::Stage, webhook::WebhookCallers};

/// Which of Karmada's programs to retire.
#[derive(Clone, Copy, Debug)]
pub struct Programs {
    pub webhook: bool,
    pub aggregated_apiserver: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Outcome {
    /// The Clusters had to be copied, so the agents and the manager must be started again.
    pub clusters_have_new_uids: bool,
}

/// The observer of `hub` is told of each step as it is taken. Warnings go to `warn`, before anything is written.
pub async fn run(hub: &Server, programs: Programs, warn: impl Fn(&str)) -> Result<Outcome, Error> {
    if leases::is_karmada_leading(hub).await? {
        return Err(Error::KarmadaIsLeading);
    }

    // Both programs are checked before either is touched, so that most obstacles leave the hub as it was.
    let mut webhook_callers = None;
    if programs.webhook {
        webhook_callers = Some(WebhookCallers::find(hub, warn).await?);
    }
    let mut cluster_api = None;
    if programs.aggregated_apiserver {
        cluster_api = Some(Stage::read(hub).await?);
    }

    let mut outcome = Outcome::default();
    if let Some(callers) = webhook_callers {
        callers.remove(hub).await?;
    }
    if let Some(stage) = cluster_api {
        outcome.clusters_have_new_uids = stage.move_to_crd(hub).await?;
    }
    Ok(outcome)
}

/// Objects are read as JSON, because a typed struct would drop the fields that it doesn't know.
fn cluster_scoped<'a>(hub: &'a Server, resource: &Resource) -> Objects<'a, Value> {
    hub.objects(resource, "")
}

/// Refuses an object that a policy has claimed, because a change to it would reach the members.
fn ensure_unpropagated(object: &Value) -> Result<(), Error> {
    match Claim::read(&meta::of(object)) {
        Some(_) => Err(Error::Propagated { kind: object.kind().into(), name: object.name().into() }),
        None => Ok(()),
    }
}
