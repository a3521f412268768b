//! `keelson manifests api`.

use clap::{ValueEnum, value_parser};
use keelson_api::keys::namespace;
use keelson_cli::{flags, output};
use keelson_core::{
    access::apis::{self, Feature},
    object::{ObjectExt, syntax},
};
use keelson_install::{
    aggregation::{self, ApiEndpoint},
    to_yaml,
};
use serde_json::Value;

use crate::hub;

#[derive(clap::Args)]
#[command(
    after_help = "With --kubeconfig, the APIServices that lead to another server on that hub are left out. To take \
                        over those of Karmada's servers, use `keelson retire`."
)]
pub(crate) struct Args {
    /// Where the hub's API server reaches the manager's --api-bind-address [default: the Service exists already]
    #[arg(long, value_name = "HOST", value_parser = host, required_unless_present = "service")]
    host: Option<String>,
    /// The port there
    #[arg(long, value_name = "PORT", value_parser = value_parser!(u16).range(1..), default_value_t = 443)]
    port: u16,
    /// The Service, on the hub, that leads there [default: keelson-api]
    #[arg(long, value_name = "NAME", value_parser = flags::namespace)]
    service: Option<String>,
    /// Its namespace, and the manager's
    #[arg(short, long, visible_alias = "system-namespace", value_name = "NAME", value_parser = flags::namespace)]
    #[arg(default_value = namespace::DEFAULT_SYSTEM)]
    namespace: String,
    /// The APIs to serve
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = "proxy,search,metrics")]
    apis: Vec<ApiChoice>,
    /// The user who may reach every member
    #[arg(long, value_name = "NAME", default_value = aggregation::ADMIN_USER)]
    admin_user: String,
    /// Grant this user, such as system:serviceaccount:NAMESPACE:NAME, what a manager needs to serve the APIs
    #[arg(long, value_name = "NAME")]
    manager_user: Option<String>,
    #[command(flatten)]
    hub: hub::Args,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum ApiChoice {
    Proxy,
    Search,
    Metrics,
    None,
}

pub(crate) fn features(choices: &[ApiChoice]) -> Vec<Feature> {
    let feature = |choice: &ApiChoice| match choice {
        ApiChoice::Proxy => Some(Feature::Proxy),
        ApiChoice::Search => Some(Feature::Search),
        ApiChoice::Metrics => Some(Feature::Metrics),
        ApiChoice::None => None,
    };
    choices.iter().filter_map(feature).collect()
}

pub(crate) async fn run(args: &Args) -> anyhow::Result<()> {
    let endpoint = ApiEndpoint {
        namespace: args.namespace.clone(),
        service: args.service.clone().unwrap_or(aggregation::SERVICE.into()),
        host: args.host.clone(),
        port: args.port,
    };
    let mut objects = endpoint.prerequisites();
    objects.push(aggregation::admin_binding(&args.admin_user));
    objects.extend(args.manager_user.iter().flat_map(|user| endpoint.manager_rights(user)));
    let hub = if args.hub.kubeconfig().is_some() { Some(args.hub.connect().await?) } else { None };
    for service in endpoint.api_services(&features(&args.apis)) {
        let resource = aggregation::api_service_resource();
        if let Some(hub) = &hub
            && hub.objects::<Value>(&resource, "").get(service.name()).await?.is_some_and(|it| apis::is_foreign(&it))
        {
            output::warning(&format!("the APIService {} leads to another server, and is left out", service.name()));
            continue;
        }
        objects.push(service);
    }
    output::line(to_yaml(&objects).trim_end())
}

pub(crate) fn host(text: &str) -> Result<String, &'static str> {
    let host = text.to_ascii_lowercase();
    syntax::is_dns_subdomain(&host)
        .then_some(host)
        .ok_or("expected a DNS name or an IPv4 address, with no scheme or port")
}
