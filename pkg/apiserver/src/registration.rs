//! The APIServices that lead to this server.

use std::convert::Infallible;

use futures::future::select_all;
use k8s_openapi::kube_aggregator::pkg::apis::apiregistration::v1::APIService;
use keelson_api::keys::label;
use keelson_core::access::apis::AggregatedApi;
use keelson_runtime::{api::Resource, client::Connection};
use keelson_serving::{Registrations, ServerNames, notify_on_change};
use serde_json::Value;
use tokio::sync::Notify;

pub(crate) struct ApiServices;

impl Registrations for ApiServices {
    const NAMES: ServerNames = ServerNames {
        feature: "the aggregated APIs",
        certificate: "the aggregated APIs' certificate",
        registration: "the APIService",
        secret: "keelson-api-cert",
        label: label::API,
        foreign_secret_advice: "delete it",
    };

    fn candidates(&self) -> Vec<(Resource, String)> {
        AggregatedApi::ALL.map(|api| (Resource::of::<APIService>(), api.service_name())).into()
    }

    fn client_configs(service: &mut Value) -> Vec<&mut Value> {
        Vec::from_iter(service.get_mut("spec").filter(|spec| spec["service"].is_object()))
    }

    /// It is usual for some to be somebody else's, such as a metrics-server's.
    fn warnings(&self, _: &Value, _: bool) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    async fn watch(&self, hub: &Connection, changed: &Notify) -> Infallible {
        let names = AggregatedApi::ALL.map(AggregatedApi::service_name);
        let watches =
            names.each_ref().map(|name| Box::pin(notify_on_change::<APIService>(hub, kube::Api::all, name, changed)));
        select_all(watches).await.0
    }
}
