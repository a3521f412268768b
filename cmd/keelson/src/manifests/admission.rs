//! `keelson manifests admission`.

use anyhow::Context;
use clap::value_parser;
use http::Uri;
use keelson_api::keys::namespace;
use keelson_cli::{flags, output};
use keelson_core::admission::EnabledAdmission;
use keelson_install::admission::{Address, DEFAULT_SERVICE, configurations};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Where the hub's API server reaches the manager's --webhook-bind-address [default: the Service]
    #[arg(long, value_name = "URL", value_parser = url, conflicts_with_all = ["service", "service_port"])]
    url: Option<String>,
    /// The Service, on the hub, that leads to the manager
    #[arg(long, value_name = "NAME", value_parser = flags::namespace, default_value = DEFAULT_SERVICE)]
    service: String,
    /// Its port
    #[arg(long, value_name = "PORT", value_parser = value_parser!(u16).range(1..), default_value_t = 443)]
    service_port: u16,
    /// Its namespace
    #[arg(short, long, visible_alias = "system-namespace", value_name = "NAME", value_parser = flags::namespace)]
    #[arg(default_value = namespace::DEFAULT_SYSTEM)]
    namespace: String,
    /// The webhooks, as the manager is given them: * for all, NAME for one, -NAME to leave one out
    #[arg(long, value_name = "LIST", default_value_t)]
    enabled_admission: EnabledAdmission,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<()> {
    let service =
        || Address::Service { namespace: args.namespace.clone(), name: args.service.clone(), port: args.service_port };
    let address = args.url.clone().map_or_else(service, Address::Url);
    for mut configuration in configurations(&address, &args.enabled_admission) {
        for webhook in configuration["webhooks"].as_array_mut().into_iter().flatten() {
            webhook["clientConfig"]["caBundle"] = "".into();
        }
        let yaml = serde_saphyr::to_string(&configuration).context("cannot write YAML")?;
        output::line(&format!("---\n{}", yaml.trim_end()))?;
    }
    Ok(())
}

fn url(text: &str) -> Result<String, &'static str> {
    let is_plain = |url: Uri| {
        let authority = url.authority().map_or("", |authority| authority.as_str());
        let host = url.host().unwrap_or_default();
        let has_host_and_port_only = !authority.contains('@') && (url.port().is_some() || host == authority);
        text.starts_with("https://") && !host.is_empty() && has_host_and_port_only && !text.contains(['?', '#'])
    };
    let expected = "expected https://HOST[:PORT][/PATH], with no user, query or fragment";
    text.parse().is_ok_and(is_plain).then(|| text.into()).ok_or(expected)
}
