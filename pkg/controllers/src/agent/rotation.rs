//! Renews the agent's client certificate for the hub.
//!
//! A new certificate reaches the other replicas, and the next start, through a Secret in the member. Every replica
//! reads that Secret from the API, because a mounted file lags behind it. Only the leader renews and writes.

use std::{fmt, sync::Arc, time::Duration};

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Secret;
use keelson_core::cluster::registration::x509::Validity;
use keelson_membership::pull::{AgentKubeconfig, Credential, KUBECONFIG_SECRET};
use keelson_runtime::{
    Key,
    api::{Api, Part},
    client::{Connection, Fence},
    patch,
};
use parking_lot::Mutex;
use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, EncodeMetric},
    metrics::gauge::ConstGauge,
    registry::Registry,
};
use serde_json::json;
use tokio::time::sleep;

use super::CertRotation;
use crate::{bootstrap, error::ReconcileError};

const RETRY_PERIOD: Duration = Duration::from_secs(10);
const ISSUE_TIMEOUT: Duration = Duration::from_secs(2 * 60);

pub(super) struct Rotation {
    config: kube::Config,
    credential: Credential,
    expiry: ExpiryCollector,
    hub: Connection,
    member: Connection,
    fence: Fence,
}

impl Rotation {
    /// `None` unless the hub's kubeconfig holds an agent's certificate. Its time to expiry is exported from here on.
    pub(super) fn new(
        config: &kube::Config,
        hub: &Connection,
        member: &Connection,
        fence: &Fence,
        registry: &mut Registry,
    ) -> Option<Self> {
        let credential = Credential::of(&config.auth_info)?;
        let expiry = ExpiryCollector(Arc::new(Mutex::new(credential.validity)));
        registry.register_collector(Box::new(expiry.clone()));
        Some(Self {
            config: config.clone(),
            credential,
            expiry,
            hub: hub.clone(),
            member: member.clone(),
            fence: fence.clone(),
        })
    }

    pub(super) async fn run(mut self, settings: CertRotation) {
        let key = Key::new(&settings.kubeconfig_namespace, KUBECONFIG_SECRET);
        loop {
            // A member that doesn't answer must not keep the certificate from being renewed.
            let mut synced = self.sync_with_secret(&key).await;
            let mut renewed = Ok(());
            if self.until_due(&settings).is_zero() && self.fence.is_open() {
                renewed = self.renew().await;
                synced = self.sync_with_secret(&key).await;
            }
            let expiry = self.credential.validity.end;
            match &renewed {
                Err(_) if expiry < Timestamp::now() => tracing::error!("the certificate has expired; register again"),
                Err(error) => tracing::warn!(%expiry, "cannot renew the certificate: {error}"),
                Ok(()) => {}
            }
            if let Err(error) = &synced {
                tracing::warn!("cannot keep the certificate in the member's Secret {key}: {error}");
            }
            let due = self.until_due(&settings);
            let pause = if due.is_zero() || synced.is_err() { RETRY_PERIOD } else { due };
            sleep(pause.min(settings.check_period)).await;
        }
    }

    fn until_due(&self, settings: &CertRotation) -> Duration {
        self.credential.validity.until_share_left(settings.remaining_threshold, Timestamp::now())
    }

    async fn renew(&mut self) -> Result<(), ReconcileError> {
        let cluster = &self.credential.cluster;
        let lifetime = self.credential.validity.as_requested();
        let issued = Credential::obtain(self.hub.client(), cluster, None, lifetime, ISSUE_TIMEOUT).await?;
        self.switch_to(issued, "renewed the certificate")
    }

    fn switch_to(&mut self, credential: Credential, log_message: &str) -> Result<(), ReconcileError> {
        let config = credential.applied_to(&self.config);
        self.hub.reconfigure(&config)?;
        tracing::info!(expiry = %credential.validity.end, "{log_message}");
        *self.expiry.0.lock() = credential.validity;
        self.credential = credential;
        Ok(())
    }

    /// Compares this process's certificate with the Secret's, and replaces the older one with the newer.
    async fn sync_with_secret(&mut self, key: &Key) -> Result<(), ReconcileError> {
        let secrets = Api::of::<Secret>(&self.member);
        let Some(secret) = secrets.get(key).await?.map(|secret| secret.parse::<Secret>()).transpose()? else {
            if self.fence.is_open() {
                bootstrap::ensure_namespace(&self.member, key.namespace())
                    .await
                    .map_err(ReconcileError::CreateNamespace)?;
                let kubeconfig = AgentKubeconfig::new(&self.config, self.credential.clone());
                secrets.create(key.namespace(), &kubeconfig.secret()).await?;
            }
            return Ok(());
        };
        let is_ours = |stored: &AgentKubeconfig| {
            stored.is_for(&self.config) && stored.credential.cluster == self.credential.cluster
        };
        let Some(mut stored) = AgentKubeconfig::read(&secret).filter(is_ours) else {
            return Err(ReconcileError::Failed("it is not this agent's; check --karmada-kubeconfig-namespace".into()));
        };
        if stored.credential.validity > self.credential.validity {
            self.switch_to(stored.credential, "took up a newer certificate from the member's Secret")?;
        } else if stored.credential.validity < self.credential.validity && self.fence.is_open() {
            stored.credential = self.credential.clone();
            let version = secret.metadata.resource_version.unwrap_or_default();
            secrets.patch(key, Part::Main, &patch::guarded(json!({"data": stored.secret().data}), &version)).await?;
        }
        Ok(())
    }
}

/// Exports the certificate's remaining lifetime, computed at each scrape.
#[derive(Clone, Debug)]
struct ExpiryCollector(Arc<Mutex<Validity>>);

impl Collector for ExpiryCollector {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let left = ConstGauge::new(self.0.lock().left(Timestamp::now()).as_secs_f64());
        let help = "Time until the agent's certificate for the hub expires.";
        left.encode(encoder.encode_descriptor("agent_certificate_ttl_seconds", help, None, left.metric_type())?)
    }
}
