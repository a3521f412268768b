//! TCP, proxies, TLS and HTTP/2: the part of a client that moves bytes.

use std::{sync::Arc, time::Duration};

use base64::{Engine, engine::general_purpose::STANDARD};
use http::{HeaderMap, HeaderValue, Request, Response, Uri};
use hyper::{
    body::Incoming,
    rt::{Read, Write},
};
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder, builderstates::WantsProtocols1};
use hyper_util::{
    client::legacy::{
        self,
        connect::{
            Connection, HttpConnector,
            proxy::{SocksV5, Tunnel},
        },
    },
    rt::{TokioExecutor, TokioIo, TokioTimer},
};
use kube::{
    Config,
    client::{Body, ConfigExt, middleware::BaseUriLayer},
};
use parking_lot::Mutex;
use rustls::{ClientConfig, pki_types::ServerName};
use tokio::net::TcpStream;
use tower::{BoxError, Layer, Service, ServiceExt, util::BoxCloneSyncService};

use super::{
    BuildError,
    batching::{BatchedSocket, Batching},
    tls::{self, ClientIdentity},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A connection that answers no ping is dropped, which also ends the watches on it.
const PING_INTERVAL: Duration = Duration::from_secs(15);
const PING_TIMEOUT: Duration = Duration::from_secs(15);
/// Shorter than an API server's 90 s, so that no request is sent on a connection that is being closed.
const HTTP1_IDLE_TIMEOUT: Duration = Duration::from_secs(60);
const HTTP1_MAX_IDLE: usize = 16;
const HTTP1_BUFFER_BYTES: usize = 128 << 10;

pub(super) type HttpClient = BoxCloneSyncService<Request<Body>, Response<Incoming>, legacy::Error>;

/// How to reach one server.
pub(super) struct Transport {
    base_uri: BaseUriLayer,
    tls: ClientConfig,
    server_name: Option<ServerName<'static>>,
    proxy: Option<Proxy>,
    batching: Option<Arc<Batching>>,
}

enum Proxy {
    Http(Uri, HeaderMap),
    Https(Uri, HeaderMap),
    Socks(Uri),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Protocol {
    /// HTTP/2, if the server has it.
    Negotiated,
    Http1,
}

/// Connections to one server, with no deadline, limit or retry.
pub(super) struct Pool {
    transport: Arc<Transport>,
    protocol: Protocol,
    opened: Mutex<Option<(Option<ClientIdentity>, HttpClient)>>,
}

impl Pool {
    pub(super) fn new(transport: &Arc<Transport>, protocol: Protocol) -> Arc<Self> {
        Arc::new(Self { transport: transport.clone(), protocol, opened: Mutex::default() })
    }

    /// A connection keeps the client certificate of its handshake, so another certificate needs new connections.
    pub(super) fn client(&self, identity: &Option<ClientIdentity>) -> HttpClient {
        let mut opened = self.opened.lock();
        opened.take_if(|(opened_with, _)| opened_with != identity);
        opened.get_or_insert_with(|| (identity.clone(), self.transport.open(identity, self.protocol))).1.clone()
    }
}

impl Transport {
    pub(super) fn new(
        config: &Config,
        proxy_headers: &HeaderMap,
        batching: Option<Arc<Batching>>,
    ) -> Result<Self, BuildError> {
        let parse_name = |name: String| name.clone().try_into().map_err(|_| BuildError::ServerName(name));
        let proxy = config.proxy_url.clone().map(|url| match url.scheme_str() {
            Some("http") => Ok(Proxy::Http(url, proxy_headers.clone())),
            Some("https") => Ok(Proxy::Https(url, proxy_headers.clone())),
            Some("socks5" | "socks5h") => Ok(Proxy::Socks(url)),
            _ => Err(BuildError::ProxyScheme),
        });
        Ok(Self {
            base_uri: config.base_uri_layer(),
            tls: tls::anonymous(config)?,
            server_name: config.tls_server_name.clone().map(parse_name).transpose()?,
            proxy: proxy.transpose()?,
            batching,
        })
    }

    fn open(&self, identity: &Option<ClientIdentity>, protocol: Protocol) -> HttpClient {
        let mut tls = self.tls.clone();
        if let Some(identity) = identity {
            identity.present_in(&mut tls);
        }
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_keepalive(Some(PING_INTERVAL));
        tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
        let batching = match protocol {
            Protocol::Negotiated => self.batching.clone(),
            // These carry relayed requests, which a user is waiting for.
            Protocol::Http1 => None,
        };
        let tcp = tcp.map_response(move |stream: TokioIo<TcpStream>| {
            TokioIo::new(BatchedSocket::new(stream.into_inner(), batching.clone()))
        });
        match &self.proxy {
            None => self.client_over(tcp, tls, protocol),
            Some(Proxy::Http(url, headers)) => self.client_over(tunnel(url, headers, tcp), tls, protocol),
            Some(Proxy::Https(url, headers)) => {
                let to_proxy = self.with_tls(tls.clone()).enable_http1().wrap_connector(tcp);
                self.client_over(tunnel(url, headers, to_proxy), tls, protocol)
            }
            Some(Proxy::Socks(url)) => self.client_over(socks(url, tcp), tls, protocol),
        }
    }

    fn with_tls(&self, tls: ClientConfig) -> HttpsConnectorBuilder<WantsProtocols1> {
        let builder = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http();
        match &self.server_name {
            Some(name) => builder.with_server_name_resolver(FixedServerNameResolver::new(name.clone())),
            None => builder,
        }
    }

    fn client_over<C>(&self, connector: C, tls: ClientConfig, protocol: Protocol) -> HttpClient
    where
        C: Service<Uri> + Clone + Send + Sync + 'static,
        C::Response: Connection + Read + Write + Send + Unpin + 'static,
        C::Future: Send + 'static,
        C::Error: Into<BoxError>,
    {
        let mut builder = legacy::Client::builder(TokioExecutor::new());
        builder
            .timer(TokioTimer::new())
            .pool_timer(TokioTimer::new())
            .http2_keep_alive_interval(PING_INTERVAL)
            .http2_keep_alive_timeout(PING_TIMEOUT)
            .http2_keep_alive_while_idle(true);
        let connector = match protocol {
            Protocol::Negotiated => self.with_tls(tls).enable_all_versions().wrap_connector(connector),
            Protocol::Http1 => {
                builder.pool_idle_timeout(HTTP1_IDLE_TIMEOUT).pool_max_idle_per_host(HTTP1_MAX_IDLE);
                builder.http1_max_buf_size(HTTP1_BUFFER_BYTES);
                self.with_tls(tls).enable_http1().wrap_connector(connector)
            }
        };
        let pool: legacy::Client<HttpsConnector<C>, Body> = builder.build(connector);
        HttpClient::new(self.base_uri.layer(pool))
    }
}

fn tunnel<C>(proxy: &Uri, headers: &HeaderMap, connector: C) -> Tunnel<C> {
    let tunnel = Tunnel::new(proxy.clone(), connector).with_headers(headers.clone());
    let encoded = user_and_password(proxy).map(|(user, password)| STANDARD.encode(format!("{user}:{password}")));
    match encoded.and_then(|encoded| HeaderValue::try_from(format!("Basic {encoded}")).ok()) {
        Some(header) => tunnel.with_auth(header),
        None => tunnel,
    }
}

fn socks<C>(proxy: &Uri, connector: C) -> SocksV5<C> {
    let socks = SocksV5::new(proxy.clone(), connector);
    match user_and_password(proxy) {
        Some((user, password)) => socks.with_auth(user, password),
        None => socks,
    }
}

fn user_and_password(proxy: &Uri) -> Option<(String, String)> {
    let (user_info, _) = proxy.authority()?.as_str().rsplit_once('@')?;
    let (user, password) = user_info.split_once(':').unwrap_or((user_info, ""));
    let decode = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
    Some((decode(user), decode(password)))
}
