//! How a member that holds only a token and a hash comes to trust the hub.

use std::{collections::BTreeMap, time::Duration};

use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::api::core::v1::ConfigMap;
use keelson_core::cluster::registration::x509;
use keelson_runtime::{cause, client::BuildError};
use kube::{Api, Config, config::Kubeconfig};
use serde_json::json;
use tokio::time::{Instant, sleep, timeout_at};

use super::Token;

pub(super) const PUBLIC_NAMESPACE: &str = "kube-public";
pub(super) const CLUSTER_INFO: &str = "cluster-info";
const KUBECONFIG_KEY: &str = "kubeconfig";
const RETRY_PERIOD: Duration = Duration::from_millis(500);

#[derive(Clone, Debug)]
pub struct TokenDiscovery {
    /// The hub's address and any proxy, with no credentials or authorities.
    pub hub: Config,
    pub token: Token,
    /// Hashes of the hub's CAs, each as `sha256:<hex>`. With none, whoever knows the token is taken for the hub.
    pub pins: Vec<String>,
    /// How long the hub gets to answer with a signed `cluster-info`, and then again to issue a certificate.
    pub timeout: Duration,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DiscoveryError {
    #[error("no answer within {0:?}")]
    Timeout(Duration),
    #[error("{}", cause(.0))]
    Client(#[source] BuildError),
    #[error("{}", cause(.0))]
    Request(#[source] Box<kube::Error>),
    #[error("it publishes no cluster-info to anonymous users; run `keelson token create` against it")]
    NotPublished,
    #[error("it knows no token with the ID {0}; the token may have expired, so create another")]
    UnknownToken(String),
    #[error("its signature does not match the token {0}; check the part after the dot")]
    WrongToken(String),
    #[error("its certificate authority does not match --discovery-token-ca-cert-hash; check the hash and the address")]
    WrongAuthority,
}

impl TokenDiscovery {
    /// Returns the hub's authorities. The token itself is not sent.
    pub(super) async fn run(&self) -> Result<Vec<Vec<u8>>, DiscoveryError> {
        let deadline = Instant::now() + self.timeout;
        let mut last_error = DiscoveryError::Timeout(self.timeout);
        while let Ok(outcome) = timeout_at(deadline, self.attempt()).await {
            match outcome {
                Ok(_) | Err(DiscoveryError::WrongToken(_) | DiscoveryError::WrongAuthority) => return outcome,
                Err(error) => last_error = error,
            }
            if Instant::now() + RETRY_PERIOD >= deadline {
                break;
            }
            sleep(RETRY_PERIOD).await;
        }
        Err(last_error)
    }

    async fn attempt(&self) -> Result<Vec<Vec<u8>>, DiscoveryError> {
        let mut config = self.hub.clone();
        config.accept_invalid_certs = true;
        config.root_cert = Some(Vec::new());
        let mut offered = self.fetch(&config).await?;
        // Whoever knows the token could add an authority of their own beside the real one. So only the pinned ones
        // are trusted for the second reading, and only that reading is believed.
        offered.retain(|ca| self.pins.is_empty() || x509::pin(ca).is_some_and(|pin| self.pins.contains(&pin)));
        if offered.is_empty() {
            return Err(DiscoveryError::WrongAuthority);
        }
        config.accept_invalid_certs = false;
        config.root_cert = Some(offered);
        self.fetch(&config).await
    }

    async fn fetch(&self, config: &Config) -> Result<Vec<Vec<u8>>, DiscoveryError> {
        let client = keelson_runtime::client::connect(config).map_err(DiscoveryError::Client)?;
        let info =
            Api::<ConfigMap>::namespaced(client, PUBLIC_NAMESPACE).get(CLUSTER_INFO).await.map_err(
                |error| match error {
                    kube::Error::Api(status) if matches!(status.code, 401 | 403 | 404) => DiscoveryError::NotPublished,
                    other => DiscoveryError::Request(Box::new(other)),
                },
            )?;
        match is_signed(&info, &self.token) {
            Some(true) => Ok(authorities(&info)),
            Some(false) => Err(DiscoveryError::WrongToken(self.token.id.clone())),
            None => Err(DiscoveryError::UnknownToken(self.token.id.clone())),
        }
    }
}

/// Whether this token has signed `cluster-info`, or `None` if there is no signature under the token's ID.
pub(super) fn is_signed(info: &ConfigMap, token: &Token) -> Option<bool> {
    let data = info.data.as_ref()?;
    Some(token.has_signed(data.get(KUBECONFIG_KEY)?, data.get(&format!("jws-kubeconfig-{}", token.id))?))
}

pub(super) fn authorities(info: &ConfigMap) -> Vec<Vec<u8>> {
    let kubeconfig = info.data.as_ref().and_then(|data| Kubeconfig::from_yaml(data.get(KUBECONFIG_KEY)?).ok());
    let cluster = kubeconfig.and_then(|kubeconfig| kubeconfig.clusters.into_iter().next()?.cluster);
    cluster.as_ref().map(authorities_of).unwrap_or_default()
}

pub(super) fn authorities_of(cluster: &kube::config::Cluster) -> Vec<Vec<u8>> {
    let bundle = cluster.certificate_authority_data.as_ref().and_then(|data| BASE64_STANDARD.decode(data).ok());
    x509::from_pem(&bundle.unwrap_or_default())
}

/// A kubeconfig's entry for a server.
pub(super) fn entry(url: &str, authorities: &[Vec<u8>]) -> kube::config::Cluster {
    let certificate_authority_data = Some(BASE64_STANDARD.encode(x509::to_pem(authorities)));
    kube::config::Cluster { server: Some(url.into()), certificate_authority_data, ..Default::default() }
}

/// The data of `cluster-info`, before it is signed.
pub(super) fn cluster_info_data(url: &str, authorities: &[Vec<u8>]) -> BTreeMap<String, String> {
    let clusters = json!([{"name": "", "cluster": entry(url, authorities)}]);
    [(KUBECONFIG_KEY.into(), format!("{:#}\n", json!({"apiVersion": "v1", "kind": "Config", "clusters": clusters})))]
        .into()
}
