//! Resolves a hook's `url` or `service` to the address that is dialled.

use std::{fmt, net::IpAddr};

use http::Uri;
use keelson_runtime::{Key, Object};
use serde::Deserialize;

use super::ServiceLookup;

/// The few fields of a Service's spec that are cached.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ServiceAddress {
    #[serde(rename = "clusterIP")]
    cluster_ip: String,
    external_name: String,
    #[serde(rename = "type")]
    kind: String,
    ports: Vec<Port>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
struct Port {
    port: u16,
}

impl ServiceAddress {
    pub(crate) fn decode(service: Object) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Service {
            #[serde(default)]
            spec: ServiceAddress,
        }
        service.parse().map(|service: Service| service.spec)
    }

    fn host(&self, port: u16) -> Result<String, String> {
        if self.kind == "ExternalName" {
            return Ok(self.external_name.clone());
        }
        if self.cluster_ip == "None" {
            return Err("is headless (clusterIP: None), so it has no address to dial".into());
        }
        if !self.ports.contains(&Port { port }) {
            let listed: Vec<_> = self.ports.iter().map(|listed| listed.port).collect();
            return Err(format!("has no port {port}, only {listed:?}"));
        }
        match self.cluster_ip.parse() {
            Ok(IpAddr::V4(ip)) => Ok(ip.to_string()),
            Ok(IpAddr::V6(ip)) => Ok(format!("[{ip}]")),
            Err(_) => Err("has no clusterIP".into()),
        }
    }
}

/// Where a hook says that its server is.
pub(super) struct Destination {
    /// The URL's host is the name that the certificate must have, whatever address is dialled.
    pub(super) url: Uri,
    pub(super) service: Option<Key>,
}

/// A host and port to dial, and how they were found.
#[derive(Clone, PartialEq)]
pub(super) struct Route {
    /// `https://host:port`.
    pub(super) address: Uri,
    source: Source,
}

#[derive(Clone, PartialEq)]
enum Source {
    Url,
    Service(Key),
    /// The hub has no such Service, so its DNS name is dialled.
    AbsentService(Key),
}

impl Destination {
    pub(super) fn route(&self, services: &ServiceLookup) -> Result<Route, String> {
        let named = self.url.host().unwrap_or_default();
        let port = self.url.port_u16().unwrap_or(443);
        let (host, source) = match self.service.as_ref().map(|key| (key, services(key))) {
            None => (named.into(), Source::Url),
            Some((key, None)) => (named.into(), Source::AbsentService(key.clone())),
            Some((key, Some(service))) => (
                service.host(port).map_err(|problem| format!("Service {key} {problem}"))?,
                Source::Service(key.clone()),
            ),
        };
        let address = format!("https://{host}:{port}").parse().map_err(|_| format!("{host:?} is not a host name"))?;
        Ok(Route { address, source })
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let address = self.address.authority().map_or("", |authority| authority.as_str());
        match &self.source {
            Source::Url => write!(f, "{address}"),
            Source::Service(key) => write!(f, "{address} (Service {key})"),
            Source::AbsentService(key) => write!(f, "{address} (through DNS, because the hub has no Service {key})"),
        }
    }
}
