//! TCP, proxies, TLS and HTTP/2: the part of a client that moves bytes.

use std::time::Duration;

use base64::{Engine, engine::general_purpose::STANDARD};
use http::{HeaderMap, HeaderValue, Uri};
use hyper::rt::{Read, Write};
use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{
        self,
        connect::{
            Connection, HttpConnector,
            proxy::{SocksV5, Tunnel},
        },
    },
    rt::{TokioExecutor, TokioTimer},
};
use kube::{Client, Config, client::ConfigExt};
use tower::{BoxError, Service, ServiceBuilder};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A connection that answers no ping is dropped, which also ends the watches on it.
const PING_INTERVAL: Duration = Duration::from_secs(15);
const PING_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Debug, thiserror::Error)]
pub enum BuildError {
    #[error("the credentials or certificates can't be used: {}", crate::cause(.0))]
    Credentials(Box<kube::Error>),
    #[error("{0:?} is not a valid TLS server name")]
    ServerName(String),
    #[error("a proxy's scheme must be http, https or socks5")]
    ProxyScheme,
}

impl From<kube::Error> for BuildError {
    fn from(error: kube::Error) -> Self {
        Self::Credentials(Box::new(error))
    }
}

/// A client with a connection pool of its own, and with no deadline, limit or retry.
pub(super) fn open(config: &Config, proxy_headers: &HeaderMap) -> Result<Client, BuildError> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_keepalive(Some(PING_INTERVAL));
    tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
    let Some(proxy) = &config.proxy_url else { return client_with_connector(tcp, config) };
    match proxy.scheme_str() {
        Some("http") => client_with_connector(tunnel(proxy, proxy_headers, tcp), config),
        Some("https") => client_with_connector(
            tunnel(proxy, proxy_headers, config.rustls_https_connector_with_connector(tcp)?),
            config,
        ),
        Some("socks5") => client_with_connector(SocksV5::new(proxy.clone(), tcp), config),
        _ => Err(BuildError::ProxyScheme),
    }
}

fn tunnel<C>(proxy: &Uri, headers: &HeaderMap, connector: C) -> Tunnel<C> {
    let tunnel = Tunnel::new(proxy.clone(), connector).with_headers(headers.clone());
    let user = proxy.authority().and_then(|authority| authority.as_str().rsplit_once('@'));
    let user = user.map(|(user, _)| percent_encoding::percent_decode_str(user).collect::<Vec<u8>>());
    match user.and_then(|user| HeaderValue::try_from(format!("Basic {}", STANDARD.encode(user))).ok()) {
        Some(header) => tunnel.with_auth(header),
        None => tunnel,
    }
}

fn client_with_connector<C>(connector: C, config: &Config) -> Result<Client, BuildError>
where
    C: Service<Uri> + Clone + Send + Sync + 'static,
    C::Response: Connection + Read + Write + Send + Unpin + 'static,
    C::Future: Send + 'static,
    C::Error: Into<BoxError>,
{
    let mut tls = HttpsConnectorBuilder::new().with_tls_config(config.rustls_client_config()?).https_or_http();
    if let Some(name) = &config.tls_server_name {
        let name = name.clone().try_into().map_err(|_| BuildError::ServerName(name.clone()))?;
        tls = tls.with_server_name_resolver(FixedServerNameResolver::new(name));
    }
    let pool: legacy::Client<_, kube::client::Body> = legacy::Client::builder(TokioExecutor::new())
        .timer(TokioTimer::new())
        .pool_timer(TokioTimer::new())
        .http2_keep_alive_interval(PING_INTERVAL)
        .http2_keep_alive_timeout(PING_TIMEOUT)
        .http2_keep_alive_while_idle(true)
        .build(tls.enable_all_versions().wrap_connector(connector));
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(pool);
    Ok(Client::new(service, config.default_namespace.clone()))
}
