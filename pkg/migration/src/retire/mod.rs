//! Takes karmada-webhook and Karmada's aggregated servers out of a hub's path.
//!
//! Every step reads what the hub holds and writes the difference, so a run that was cut short is simply run again.

mod cluster_api;
mod copies;
mod crd;
mod dependents;
mod error;
mod handover;
mod leases;
mod webhook;

use k8s_openapi::kube_aggregator::pkg::apis::apiregistration::v1::APIService;
use keelson_core::{
    access::apis::AggregatedApi,
    object::{ObjectExt, meta},
    policy::claim::Claim,
};
use keelson_install::aggregation::ApiEndpoint;
use keelson_runtime::{
    api::Resource,
    server::{Objects, Server},
};
use serde_json::Value;

pub use self::error::Error;
use self::{cluster_api::Stage, handover::Handover, webhook::WebhookCallers};

/// Which of Karmada's programs to retire.
#[derive(Clone, Copy, Debug)]
pub struct Programs {
    pub webhook: bool,
    pub aggregated_apiserver: bool,
    pub search: bool,
    pub metrics_adapter: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Outcome {
    /// The Clusters had to be copied, so the agents and the manager must be started again.
    pub clusters_have_new_uids: bool,
    /// The aggregated APIs lead to the manager now.
    pub is_handed_over: bool,
    /// No manager has answered them yet.
    pub awaits_manager: bool,
}

/// The observer of `hub` is told of each step as it is taken. Warnings go to `warn`, before anything is written.
///
/// With no `endpoint`, given or found on the hub, `clusters/proxy` ends, and search and metrics stay with Karmada.
pub async fn run(
    hub: &Server,
    programs: Programs,
    endpoint: Option<ApiEndpoint>,
    warn: impl Fn(&str),
) -> Result<Outcome, Error> {
    if leases::is_karmada_leading(hub).await? {
        return Err(Error::KarmadaIsLeading);
    }

    // Both programs are checked before either is touched, so that most obstacles leave the hub as it was.
    let mut webhook_callers = None;
    if programs.webhook {
        webhook_callers = Some(WebhookCallers::find(hub, &warn).await?);
    }
    let mut cluster_api = None;
    if programs.aggregated_apiserver {
        cluster_api = Some(Stage::read(hub).await?);
    }

    let mut handover = None;
    if programs.aggregated_apiserver || programs.search || programs.metrics_adapter {
        let endpoint = if endpoint.is_some() { endpoint } else { handover::find_endpoint(hub).await? };
        match (endpoint, &cluster_api) {
            (Some(endpoint), _) => handover = Some(Handover::prepare(hub, endpoint).await?),
            (None, None) => return Err(Error::NoManagerAddress),
            (None, Some(Stage::Aggregated(_))) => {
                warn("clusters/proxy ends, unless --api-host and --api-port hand it to the manager");
            }
            (None, Some(_)) => {}
        }
    }

    let mut outcome = Outcome::default();
    if let Some(callers) = webhook_callers {
        callers.remove(hub).await?;
    }
    if let Some(stage) = cluster_api {
        outcome.clusters_have_new_uids = stage.move_to_crd(hub).await?;
    }
    if let Some(handover) = handover {
        handover.lead_to_manager(AggregatedApi::Tunnel).await?;
        if programs.aggregated_apiserver {
            handover.lead_to_manager(AggregatedApi::Cluster).await?;
        }
        if programs.search {
            handover.move_search().await?;
        }
        if programs.metrics_adapter {
            handover.move_metrics().await?;
        }
        outcome.is_handed_over = true;
        outcome.awaits_manager = !handover.is_served;
    }
    Ok(outcome)
}

fn api_services(hub: &Server) -> Objects<'_, Value> {
    cluster_scoped(hub, &Resource::of::<APIService>())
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
