//! HTTP GET that follows redirects and obeys the proxy variables.

use std::{io, time::Duration};

use bytes::Bytes;
use http::{Request, Response, Uri, header, uri::Scheme};
use http_body_util::{BodyExt, Empty};
use hyper::body::{Body, Incoming};
use hyper_rustls::HttpsConnectorBuilder;
use hyper_util::{
    client::{
        legacy::{
            Client,
            connect::{HttpConnector, proxy::Tunnel},
        },
        proxy::matcher::Matcher,
    },
    rt::TokioExecutor,
};

use crate::error::Error;

type BoxError = Box<dyn std::error::Error + Send + Sync>;

const REDIRECT_LIMIT: usize = 10;
const IDLE_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) struct Fetcher {
    pub(super) proxies: Matcher,
}

impl Fetcher {
    pub(super) fn from_env() -> Self {
        Self { proxies: Matcher::from_env() }
    }

    /// Hands `sink` each piece of a body of at most `limit` bytes, with the whole size if that is known.
    pub(super) async fn get(
        &self,
        url: &str,
        limit: u64,
        mut sink: impl FnMut(&[u8], Option<u64>) -> io::Result<()>,
    ) -> Result<(), Error> {
        let transfer = async {
            let mut body = self.follow(url.parse()?).await?;
            let total = body.size_hint().exact();
            let mut left = limit;
            while let Some(frame) = with_idle_timeout(body.frame()).await? {
                let Ok(bytes) = frame?.into_data() else { continue };
                left = left.checked_sub(bytes.len() as u64).ok_or_else(|| format!("it is over {limit} bytes long"))?;
                sink(&bytes, total)?;
            }
            Ok(())
        };
        transfer.await.map_err(|source| Error::Download { url: url.into(), source })
    }

    async fn follow(&self, mut url: Uri) -> Result<Incoming, BoxError> {
        for _ in 0..=REDIRECT_LIMIT {
            let response = with_idle_timeout(self.send(&url)).await??;
            let status = response.status();
            match response.headers().get(header::LOCATION) {
                Some(location) if status.is_redirection() => url = redirect(&url, location.to_str()?)?,
                _ if status.is_success() => return Ok(response.into_body()),
                _ => return Err(format!("the server answered {status}").into()),
            }
        }
        Err(format!("it redirects more than {REDIRECT_LIMIT} times").into())
    }

    async fn send(&self, url: &Uri) -> Result<Response<Incoming>, BoxError> {
        let request = Request::get(url).header(header::USER_AGENT, "keelson").body(Empty::<Bytes>::new())?;
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but it is the provider that kube uses")]
        let provider = rustls::crypto::ring::default_provider();
        let tls = HttpsConnectorBuilder::new().with_provider_and_native_roots(provider)?.https_or_http().enable_http1();
        let client = Client::builder(TokioExecutor::new());
        let response = match self.proxies.intercept(url) {
            None => client.build(tls.build()).request(request),
            Some(proxy) => {
                let mut tunnel = Tunnel::new(proxy.uri().clone(), HttpConnector::new());
                if let Some(credentials) = proxy.basic_auth() {
                    tunnel = tunnel.with_auth(credentials.clone());
                }
                client.build(tls.wrap_connector(tunnel)).request(request)
            }
        };
        Ok(response.await?)
    }
}

async fn with_idle_timeout<T>(step: impl Future<Output = T>) -> Result<T, BoxError> {
    let timed_out = |_| format!("nothing arrived for {} s", IDLE_TIMEOUT.as_secs()).into();
    tokio::time::timeout(IDLE_TIMEOUT, step).await.map_err(timed_out)
}

pub(super) fn redirect(from: &Uri, location: &str) -> Result<Uri, BoxError> {
    let mut to = location.parse::<Uri>()?.into_parts();
    to.scheme = to.scheme.or_else(|| from.scheme().cloned());
    to.authority = to.authority.or_else(|| from.authority().cloned());
    // The checksums come the same way as the files, so only TLS protects them from tampering.
    if from.scheme() == Some(&Scheme::HTTPS) && to.scheme != Some(Scheme::HTTPS) {
        return Err("it redirects away from HTTPS".into());
    }
    Ok(Uri::from_parts(to)?)
}
