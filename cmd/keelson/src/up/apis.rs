//! Leads the sandbox's hub to the manager's aggregated APIs.

use std::time::Duration;

use anyhow::{Context, bail};
use keelson_api::keys::label;
use keelson_controllers::Options;
use keelson_core::{
    access::apis::{self, Feature},
    object::ObjectExt,
};
use keelson_install::aggregation::{self, ApiEndpoint};
use keelson_runtime::{
    api::{self, Detail},
    server::{Server, poll},
};
use keelson_sandbox::Sandbox;
use kube::api::ListParams;
use serde_json::Value;

const FIELD_MANAGER: &str = "keelson-up";
const TIMEOUT: Duration = Duration::from_secs(60);

pub(super) fn endpoint(options: &Options) -> Option<ApiEndpoint> {
    Some(ApiEndpoint {
        namespace: options.system_namespace.clone(),
        service: aggregation::SERVICE.into(),
        host: Some("127.0.0.1".into()),
        port: options.api.as_ref()?.address.port(),
    })
}

/// Removes the last start's APIServices, which lead nowhere until the manager runs.
pub(super) async fn unregister(sandbox: &Sandbox) -> anyhow::Result<()> {
    let hub = Server::connect("the hub", sandbox.hub().config())?;
    let services = hub.objects::<Value>(&aggregation::api_service_resource(), "");
    for service in services.list(&ListParams::default().labels(label::API), Detail::Metadata).await? {
        services.delete(service.name(), service.uid()).await?;
    }
    Ok(())
}

/// Returns once the administrator can reach every member through the hub.
pub(super) async fn register(sandbox: &Sandbox, endpoint: &ApiEndpoint) -> anyhow::Result<()> {
    let hub = Server::connect("the hub", sandbox.hub().config())?;
    let services = hub.objects::<Value>(&aggregation::api_service_resource(), "");
    for object in endpoint.prerequisites().into_iter().chain([aggregation::admin_binding(keelson_sandbox::ADMIN_USER)])
    {
        hub.apply_built_in(&object, FIELD_MANAGER).await?;
    }
    let mut registered = Vec::new();
    for service in endpoint.api_services(&Feature::ALL) {
        if !services.get(service.name()).await?.is_some_and(|stored| apis::is_foreign(&stored)) {
            registered.push(hub.apply_built_in(&service, FIELD_MANAGER).await?);
        }
    }
    for service in &registered {
        let read = || async {
            let stored = services.get(service.name()).await?.unwrap_or_default();
            anyhow::Ok(apis::why_unavailable(&stored).map(String::from))
        };
        if let Some(cause) = poll(TIMEOUT, read, |outcome| matches!(outcome, Ok(None))).await? {
            bail!("the APIService {} is not available: {cause}", service.name());
        }
    }
    for member in sandbox.members() {
        let path = format!("{}/api", apis::proxy_path(member.name()));
        let reached = poll(TIMEOUT, || api::get(hub.connection(), &path, "application/json"), Result::is_ok).await;
        // The user may have turned off a controller that the proxy needs, and the rest works without it.
        if let Err(error) = reached.with_context(|| format!("cannot reach {} through the hub", member.name())) {
            keelson_cli::output::warning(&format!("{error:#}"));
            break;
        }
    }
    Ok(())
}
