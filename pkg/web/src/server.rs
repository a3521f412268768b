//! Starts the view, for one user on their own machine or for a team.

use std::{
    convert::Infallible,
    io,
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use keelson_runtime::https;
use keelson_serving::{CertificateError, CertificateResolver, ClientCertificates, MountedCertificate};
use keelson_state::HubState;
use tokio::{net::TcpListener, sync::watch, time::sleep};
use tokio_rustls::{TlsAcceptor, rustls};
use tower::ServiceExt;

use crate::{
    access::{Access, LocalSessions},
    address::Address,
    routes,
    site::Site,
};

const MAX_CONNECTIONS: usize = 1024;
const CERTIFICATE_RELOAD_PERIOD: Duration = Duration::from_secs(10);

pub struct LocalOptions {
    /// The port on loopback, or 0 for any.
    pub port: u16,
    /// Keeps sessions valid across restarts. It is created if it is missing.
    pub key_file: Option<PathBuf>,
}

pub struct TeamOptions {
    pub address: SocketAddr,
    /// `None` serves plain HTTP, for a proxy that ends TLS.
    pub certificate: Option<MountedCertificate>,
    /// The manager's caches, once they have synced.
    pub manager: watch::Receiver<Option<Arc<HubState>>>,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("the web view cannot listen on {address}: {source}")]
    Listen { address: SocketAddr, source: io::Error },
    #[error("the web view cannot keep its session key: {0}")]
    SessionKey(#[source] io::Error),
    #[error("the web view has no certificate: {0}")]
    Certificate(#[from] CertificateError),
    #[error("the web view cannot use TLS: {0}")]
    Tls(#[from] rustls::Error),
}

/// A view that has its port, and has yet to answer on it.
pub struct WebView {
    listener: TcpListener,
    address: SocketAddr,
    site: Arc<Site>,
    tls: Option<Tls>,
}

struct Tls {
    files: MountedCertificate,
    resolver: Arc<CertificateResolver>,
    acceptor: TlsAcceptor,
}

impl WebView {
    /// A view with the rights that `hub` has, for whoever is given its [address](Self::sign_in_url).
    pub async fn local(hub: kube::Config, options: &LocalOptions) -> Result<Self, StartError> {
        let (listener, address) = listen((Ipv4Addr::LOCALHOST, options.port).into()).await?;
        let sessions = LocalSessions::new(options.key_file.as_deref(), address.port(), hub.cluster_url.to_string());
        let access = Access::Local(sessions.map_err(StartError::SessionKey)?.into());
        Ok(Self { listener, address, site: Site::new(hub, access, None).into(), tls: None })
    }

    /// A view at which each user signs in with a token for `hub`. The credentials in `hub` are not used.
    pub async fn for_team(hub: kube::Config, options: TeamOptions) -> Result<Self, StartError> {
        let mut tls = None;
        if let Some(files) = options.certificate {
            let resolver = Arc::new(CertificateResolver::default());
            resolver.set(files.read().await?.into());
            let acceptor = resolver.clone().acceptor(true, ClientCertificates::Ignored)?;
            tls = Some(Tls { files, resolver, acceptor });
        }
        let (listener, address) = listen(options.address).await?;
        Ok(Self { listener, address, site: Site::new(hub, Access::Team, Some(options.manager)).into(), tls })
    }

    /// The address of the first page, for one namespace or with an empty one for all. That of a local view signs its
    /// visitor in.
    pub fn sign_in_url(&self, namespace: &str) -> String {
        self.url(namespace, self.local_sessions().map_or("", |sessions| &sessions.lasting_ticket))
    }

    /// As [`Self::sign_in_url`], but it works once, and so may be put on a command line.
    pub fn single_use_url(&self, namespace: &str) -> io::Result<String> {
        let ticket = self.local_sessions().map(LocalSessions::issue_single_use_ticket).transpose()?;
        Ok(self.url(namespace, &ticket.unwrap_or_default()))
    }

    fn local_sessions(&self) -> Option<&LocalSessions> {
        match &self.site.access {
            Access::Local(sessions) => Some(sessions),
            Access::Team => None,
        }
    }

    fn url(&self, namespace: &str, ticket: &str) -> String {
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        format!("{scheme}://{}{}", self.address, Address::new("/").with("namespace", namespace).with("token", ticket))
    }

    /// Dropping the future closes every connection.
    pub async fn serve(self) -> Infallible {
        let router = routes::router(self.site);
        let handler = move |_| {
            move |request| {
                let answer = router.clone().oneshot(request);
                async { answer.await.unwrap_or_else(|never| match never {}) }
            }
        };
        let acceptor = self.tls.as_ref().map(|tls| tls.acceptor.clone());
        let serving = https::serve(self.listener, acceptor, MAX_CONNECTIONS, handler);
        match self.tls {
            Some(tls) => futures::join!(serving, tls.reload()).0,
            None => serving.await,
        }
    }
}

impl Tls {
    async fn reload(self) -> Infallible {
        loop {
            sleep(CERTIFICATE_RELOAD_PERIOD).await;
            match self.files.read().await {
                Ok(certificate) => self.resolver.set(certificate.into()),
                Err(error) => tracing::warn!("the web view keeps the certificate that it has: {error}"),
            }
        }
    }
}

async fn listen(address: SocketAddr) -> Result<(TcpListener, SocketAddr), StartError> {
    let failed = |source| StartError::Listen { address, source };
    let listener = TcpListener::bind(address).await.map_err(failed)?;
    let bound = listener.local_addr().map_err(failed)?;
    Ok((listener, bound))
}
