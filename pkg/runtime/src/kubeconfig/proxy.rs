//! `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`, as Go programs read them.

use std::net::IpAddr;

use http::{Uri, uri::Authority};
use hyper_util::client::proxy::matcher::Matcher;
use kube::Config;

use super::Error;

/// Gives a config that has no proxy of its own the one that the environment names for its server, if any.
pub fn with_ambient_proxy(mut config: Config) -> Result<Config, Error> {
    if config.proxy_url.is_none() {
        config.proxy_url = proxy_for(&config.cluster_url, |name| std::env::var(name).ok())?;
    }
    Ok(config)
}

pub(super) fn proxy_for(server: &Uri, variable: impl Fn(&str) -> Option<String>) -> Result<Option<Uri>, Error> {
    let either_case = |name: &str| {
        [name, &name.to_lowercase()].into_iter().filter_map(&variable).find(|value| !value.trim().is_empty())
    };
    let (name, default_port) = match server.scheme_str() {
        Some("http") => ("HTTP_PROXY", 80),
        _ => ("HTTPS_PROXY", 443),
    };
    let Some(proxy) = either_case(name) else { return Ok(None) };
    let port = server.port_u16().unwrap_or(default_port);
    if is_loopback(server) || is_exempt(server, port, &either_case("NO_PROXY").unwrap_or_default()) {
        return Ok(None);
    }
    let scheme = if proxy.contains("://") { "" } else { "http://" };
    format!("{scheme}{}", proxy.trim()).parse().map(Some).map_err(|_| Error::ProxyVariable(name))
}

fn is_loopback(server: &Uri) -> bool {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: IpAddr| ip.to_canonical().is_loopback())
}

/// hyper matches domains, addresses and networks. Go also takes `host:port` and `*.domain`.
fn is_exempt(server: &Uri, port: u16, no_proxy: &str) -> bool {
    no_proxy.split(',').map(str::trim).any(|entry| {
        let with_port = entry.parse::<Authority>().ok().filter(|authority| authority.port().is_some());
        let host = match &with_port {
            Some(authority) if authority.port_u16() != Some(port) => return false,
            Some(authority) => authority.host().trim_matches(['[', ']']),
            None => entry,
        };
        let matcher = Matcher::builder().all("http://proxy").no(host.trim_start_matches('*')).build();
        host == "*" || matcher.intercept(server).is_none()
    })
}
