//! Leads `clusters/proxy`, search and metrics to the manager, in place of Karmada's servers.

use std::time::Duration;

use k8s_openapi::api::core::v1::Service;
use keelson_api::{keys::label, search::ResourceRegistry};
use keelson_core::{
    access::apis::{self, AggregatedApi},
    object::ObjectExt,
};
use keelson_install::aggregation::ApiEndpoint;
use keelson_runtime::{
    api::{Detail, Effect, Resource},
    server::{Server, poll},
};
use kube::{CustomResourceExt, api::ListParams};
use serde_json::{Value, json};

use super::{
    Error, api_services, cluster_api, cluster_scoped, copies::without_nulls, crd, ensure_unpropagated, leases,
};

const FIELD_MANAGER: &str = "keelson-retire";
const AVAILABLE_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) struct Handover<'a> {
    hub: &'a Server,
    endpoint: ApiEndpoint,
    /// Whether the hub has reached a manager there.
    pub(super) is_served: bool,
}

/// The address in the Service that `keelson manifests api` prints, if the hub has that.
pub(super) async fn find_endpoint(hub: &Server) -> Result<Option<ApiEndpoint>, Error> {
    let params = ListParams::default().labels(&format!("{}=true", label::API));
    let services = cluster_scoped(hub, &Resource::of::<Service>()).list(&params, Detail::Whole).await?;
    Ok(services.first().and_then(|service| {
        let port = service["spec"]["ports"][0]["port"].as_u64()?.try_into().ok()?;
        Some(ApiEndpoint { namespace: service.namespace().into(), service: service.name().into(), host: None, port })
    }))
}

impl<'a> Handover<'a> {
    /// Tries the address with the tunnels' API, on which nothing depends yet, before any of Karmada's is given up.
    pub(super) async fn prepare(hub: &'a Server, endpoint: ApiEndpoint) -> Result<Self, Error> {
        let mut handover = Self { hub, endpoint, is_served: false };
        let earlier = api_services(hub).get(&AggregatedApi::Tunnel.service_name()).await?;
        if let Some(earlier) = &earlier {
            handover.refuse_to_move(earlier).await?;
        }
        for object in handover.endpoint.prerequisites() {
            handover.apply(&object).await?;
        }
        let trial = handover.apply(&handover.endpoint.api_service(AggregatedApi::Tunnel)).await?;
        if hub.is_dry_run() {
            return Ok(handover);
        }
        let Some(cause) = handover.why_unavailable(AggregatedApi::Tunnel).await? else {
            handover.is_served = true;
            return Ok(handover);
        };
        if earlier.is_none() {
            api_services(hub).delete(trial.name(), trial.uid()).await?;
        }
        // Copying Clusters needs the manager stopped, so that alone is no reason to refuse.
        if leases::is_any_controller_running(hub).await? {
            Err(Error::ManagerUnreachable { cause })
        } else {
            Ok(handover)
        }
    }

    /// A new address can't be tried without cutting off the APIs that an earlier run has handed over.
    async fn refuse_to_move(&self, api_service: &Value) -> Result<(), Error> {
        let Some(host) = &self.endpoint.host else { return Ok(()) };
        let reference = &api_service["spec"]["service"];
        let services = self.hub.objects::<Value>(&Resource::of::<Service>(), reference.str_at(&["namespace"]));
        let service = services.get(reference.str_at(&["name"])).await?.unwrap_or_default();
        if service["spec"]["externalName"] == host.as_str() && reference["port"] == self.endpoint.port {
            return Ok(());
        }
        Err(Error::OtherAddress)
    }

    async fn why_unavailable(&self, api: AggregatedApi) -> Result<Option<String>, Error> {
        let read = || async {
            let service = api_services(self.hub).get(&api.service_name()).await?.unwrap_or_default();
            Ok(apis::why_unavailable(&service).map(String::from))
        };
        poll(AVAILABLE_TIMEOUT, read, |outcome| matches!(outcome, Ok(None))).await
    }

    async fn apply(&self, object: &Value) -> Result<Value, Error> {
        Ok(self.hub.apply_built_in(object, FIELD_MANAGER).await?)
    }

    /// The APIService, unless it is the manager's already or leads nowhere.
    async fn foreign(&self, api: AggregatedApi) -> Result<Option<Value>, Error> {
        let service = api_services(self.hub).get(&api.service_name()).await?.filter(apis::is_foreign);
        service.as_ref().map(ensure_unpropagated).transpose()?;
        Ok(service)
    }

    pub(super) async fn lead_to_manager(&self, api: AggregatedApi) -> Result<(), Error> {
        let name = api.service_name();
        let stored = api_services(self.hub).get(&name).await?;
        if !stored.as_ref().is_some_and(apis::is_ours) {
            self.apply(&self.endpoint.api_service(api)).await?;
        }
        if self.is_served
            && let Some(cause) = self.why_unavailable(api).await?
        {
            return Err(Error::HandoverUnavailable { name, cause });
        }
        Ok(())
    }

    /// karmada-search keeps its registries under a key at which no CRD looks, so they are always copied.
    pub(super) async fn move_search(&self) -> Result<(), Error> {
        let hub = self.hub;
        let public = Resource::of::<ResourceRegistry>();
        if let Some(service) = self.foreign(AggregatedApi::Search).await? {
            cluster_api::keep_public_version_preferred(hub, &service).await?;
            crd::install(hub, ResourceRegistry::crd_name(), true).await?;
            let temporary = crd::temporary_version(public.clone());
            let copies = cluster_scoped(hub, &temporary);
            if !hub.is_dry_run() {
                let served = || async { Ok(copies.list(&ListParams::default(), Detail::Metadata).await?) };
                cluster_api::wait_until("the CRD is served", served).await?;
            }
            for original in cluster_scoped(hub, &public).list(&ListParams::default(), Detail::Whole).await? {
                let metadata = &original["metadata"];
                let copy = json!({
                    "apiVersion": temporary.api_version, "kind": temporary.kind, "spec": original["spec"],
                    "metadata": {"name": metadata["name"], "labels": metadata["labels"], "annotations": metadata["annotations"]},
                });
                let action = format!("copy the ResourceRegistry {}", original.name());
                cluster_scoped(hub, &temporary)
                    .described_as(action)
                    .apply(&without_nulls(&copy), FIELD_MANAGER, Effect::Store)
                    .await?;
            }
            api_services(hub).delete(service.name(), service.uid()).await?;
        }
        crd::install(hub, ResourceRegistry::crd_name(), false).await?;
        self.lead_to_manager(AggregatedApi::Search).await
    }

    /// A metrics API that some other server has, such as a metrics-server, stays with it.
    pub(super) async fn move_metrics(&self) -> Result<(), Error> {
        for api in [AggregatedApi::Metrics, AggregatedApi::CustomMetricsV1Beta1, AggregatedApi::CustomMetricsV1Beta2] {
            let foreign = self.foreign(api).await?;
            match foreign.as_ref().map(|service| service.str_at(&["spec", "service", "name"])) {
                Some(server) if server != "metrics-adapter" && !server.ends_with("karmada-metrics-adapter") => {
                    self.hub.report(&format!("leave the APIService {} to {server}", api.service_name()));
                }
                _ => self.lead_to_manager(api).await?,
            }
        }
        Ok(())
    }
}
