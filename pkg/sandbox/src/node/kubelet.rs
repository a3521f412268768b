//! The simulated node's HTTPS server, from which the API server gets logs and metrics. Both are made up, and say so.

use std::{
    convert::Infallible,
    io,
    net::{Ipv4Addr, TcpListener},
    sync::Arc,
    time::Duration,
};

use bytes::Bytes;
use futures::{StreamExt, stream};
use http::{Request, Response, StatusCode, header};
use http_body_util::{BodyExt, Full, StreamBody, combinators::UnsyncBoxBody};
use hyper::body::{Frame, Incoming};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use keelson_pki::{Authority, CaProfile, Key, LeafProfile, Validity, bundle};
use keelson_runtime::https;
use kube::{Api, Client};
use rustls::{
    ServerConfig,
    pki_types::{PrivateKeyDer, pem::PemObject},
};

use super::metrics;
use crate::error::Error;

const MAX_CONNECTIONS: usize = 1024;
const LINE_PERIOD: Duration = Duration::from_secs(2);

type Body = UnsyncBoxBody<Bytes, Infallible>;

pub(crate) struct Kubelet {
    pub(crate) port: u16,
    listener: TcpListener,
    tls: Arc<ServerConfig>,
}

impl Kubelet {
    /// An API server verifies no kubelet unless it is told to, so any certificate will do.
    pub(crate) fn bind() -> Result<Self, Error> {
        let ca = CaProfile { common_name: "simulated-node", max_path_length: None, digital_signature: false };
        let key = Key::generate()?;
        let profile = LeafProfile::server("kubelet", vec!["127.0.0.1".into()]);
        let chain = Authority::generate(ca, Validity::UNLIMITED)?.issue(&profile, Validity::UNLIMITED, &key)?;
        Self::bind_with(&chain, &key.to_pem()).map_err(Error::Kubelet)
    }

    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but it is the provider that kube uses")]
    fn bind_with(chain: &str, key: &str) -> io::Result<Self> {
        let chain = bundle::from_pem(chain.as_bytes()).into_iter().map(Into::into).collect();
        let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).map_err(io::Error::other)?;
        let tls = ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
            .map_err(io::Error::other)?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        Ok(Self { port: listener.local_addr()?.port(), listener, tls: Arc::new(tls) })
    }

    /// Returns only if it can't start.
    pub(super) async fn serve(self, client: Client) -> io::Result<()> {
        let listener = tokio::net::TcpListener::from_std(self.listener)?;
        let connected = move |_| move |request| answer(client.clone(), request);
        match https::serve(listener, Some(self.tls.into()), MAX_CONNECTIONS, connected).await {}
    }
}

async fn answer(client: Client, request: Request<Incoming>) -> Response<Body> {
    let parameter = |name: &str| {
        let mut pairs = form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
        pairs.find(|(key, _)| key == name).map(|(_, value)| value.into_owned()).unwrap_or_default()
    };
    match request.uri().path().split('/').skip(1).collect::<Vec<_>>()[..] {
        ["containerLogs", namespace, pod, container] => {
            let log = Log {
                pods: Api::namespaced(client, namespace),
                pod: pod.into(),
                container: container.into(),
                has_timestamps: parameter("timestamps") == "true",
            };
            log.respond(parameter("tailLines") != "0", parameter("follow") == "true")
        }
        ["apis", metrics::GROUP, metrics::VERSION, ref rest @ ..] => {
            match metrics::read(client, rest, &parameter("labelSelector")).await {
                Ok(Some(json)) => whole(StatusCode::OK, "application/json", json.to_string()),
                Ok(None) => whole(StatusCode::NOT_FOUND, "text/plain", "no such metrics".into()),
                Err(error) => whole(StatusCode::BAD_REQUEST, "text/plain", error.to_string()),
            }
        }
        ["exec" | "attach" | "portForward", ..] => {
            whole(StatusCode::BAD_REQUEST, "text/plain", "this node is simulated, and runs no container".into())
        }
        _ => whole(StatusCode::NOT_FOUND, "text/plain", "404 page not found".into()),
    }
}

fn whole(status: StatusCode, format: &'static str, text: String) -> Response<Body> {
    let mut response = Response::new(Full::from(text).boxed_unsync());
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, header::HeaderValue::from_static(format));
    response
}

struct Log {
    pods: Api<Pod>,
    pod: String,
    container: String,
    has_timestamps: bool,
}

impl Log {
    fn line(&self, text: &str) -> Result<Frame<Bytes>, Infallible> {
        let timestamp = if self.has_timestamps { format!("{} ", Timestamp::now()) } else { String::new() };
        Ok(Frame::data(format!("{timestamp}(simulated) {} {text}\n", self.container).into()))
    }

    /// One line for the start, and when following, one more now and then for as long as the pod runs.
    fn respond(self, shows_start: bool, follows: bool) -> Response<Body> {
        let start = shows_start.then(|| self.line("has started; no real container runs on this node"));
        let later = stream::unfold(follows.then_some(self), |log| async {
            let log = log?;
            tokio::time::sleep(LINE_PERIOD).await;
            let phase = log.pods.get(&log.pod).await.ok()?.status?.phase?;
            (phase == "Running").then(|| (log.line("is running"), Some(log)))
        });
        Response::new(StreamBody::new(stream::iter(start).chain(later)).boxed_unsync())
    }
}
