//! The user of a kubeconfig: which credential a request carries, and when it is renewed.
//!
//! kube's own layer never renews a certificate or reacts to a 401, runs a plugin for each connection on the caller's
//! thread, and quotes the plugin's arguments and environment when it fails.

mod credential;
mod exec;
mod gcp;
mod impersonation;
mod oidc;
mod source;

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, SystemTime},
};

use futures::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use kube::Config;
use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use self::source::Source;
pub(super) use self::{credential::Credential, impersonation::impersonation_headers};
pub use self::{credential::CredentialError, exec::PluginError, oidc::OidcError};

/// The outcome of a renewal is used for this long, so that a burst of requests starts one plugin and not hundreds.
const RENEWAL_PAUSE: Duration = Duration::from_secs(1);

/// One authenticator for each server and user that has a plugin or a provider. Otherwise each connection would ask the
/// user to log in, or spend a refresh token that another one has used up.
static SHARED: Mutex<BTreeMap<String, Arc<Authenticator>>> = Mutex::new(BTreeMap::new());

/// Why there is no credential to send. Each variant displays as one whole line, and holds no secret.
#[derive(Clone, Debug, thiserror::Error)]
pub enum AuthError {
    #[error(transparent)]
    Credential(#[from] CredentialError),
    #[error("the credential plugin {command:?} {problem}")]
    Plugin { command: String, problem: Box<PluginError> },
    #[error("the OIDC token can't be refreshed: {0}")]
    Oidc(Box<OidcError>),
    #[error("the auth-provider {0:?} gives no token, and kubectl no longer supports it; use an exec plugin")]
    Provider(String),
    #[error("the renewal of the credentials was interrupted")]
    Interrupted,
}

pub(super) struct Authenticator {
    source: Arc<Source>,
    current: Arc<Mutex<Option<Arc<Credential>>>>,
    latest_renewal: Mutex<Option<(Trigger, Renewal)>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Trigger {
    Expiry,
    Rejection,
}

/// Resolves to the outcome, and the time at which it was known.
type Renewal = Shared<BoxFuture<'static, (Result<Arc<Credential>, AuthError>, Instant)>>;

impl Authenticator {
    /// Checks what the kubeconfig itself holds. No plugin runs before the first request.
    pub(super) fn of(config: &Config) -> Result<Arc<Self>, AuthError> {
        let source = Source::new(&config.auth_info)?;
        let configured = source.configured()?;
        if !source.has_provider() {
            return Ok(Self::new(source, Some(Arc::new(configured))));
        }
        // A JSON value has its keys sorted, which the maps in `auth_info` do not.
        let key = serde_json::json!([config.cluster_url.to_string(), config.auth_info]).to_string();
        Ok(SHARED.lock().entry(key).or_insert_with(|| Self::new(source, None)).clone())
    }

    fn new(source: Source, current: Option<Arc<Credential>>) -> Arc<Self> {
        let current = Arc::new(Mutex::new(current));
        Arc::new(Self { source: Arc::new(source), current, latest_renewal: Mutex::default() })
    }

    /// Waits for a renewal only if the current credential has expired. One that is merely due is renewed in the
    /// background, so that a slow plugin doesn't cost a leader its Lease.
    pub(super) async fn credential(&self) -> Result<Arc<Credential>, AuthError> {
        let now = SystemTime::now();
        let current = self.current.lock().clone();
        let Some(current) = current.filter(|credential| !credential.is_expired(now)) else {
            return self.renewal(Trigger::Expiry).await.0;
        };
        if current.is_due(now) {
            drop(self.renewal(Trigger::Expiry));
        }
        Ok(current)
    }

    /// Another credential to try after the server has answered 401, if the source has one.
    pub(super) async fn replacement(&self, rejected: &Credential) -> Result<Option<Arc<Credential>>, AuthError> {
        let current = self.current.lock().clone();
        let next = match current {
            Some(current) if !current.is_same(rejected) => current,
            _ => self.renewal(Trigger::Rejection).await.0?,
        };
        Ok(if next.is_same(rejected) { None } else { Some(next) })
    }

    /// The renewal that is under way or has just ended, or else a new one. The first 401 always gets a new one.
    fn renewal(&self, trigger: Trigger) -> Renewal {
        let mut latest = self.latest_renewal.lock();
        if let Some((latest_trigger, renewal)) = &*latest {
            let is_first_rejection = trigger == Trigger::Rejection && *latest_trigger == Trigger::Expiry;
            let is_reusable = match renewal.clone().now_or_never() {
                None => true,
                Some((_, ended)) => ended.elapsed() < RENEWAL_PAUSE && !is_first_rejection,
            };
            if is_reusable {
                return renewal.clone();
            }
        }
        let renewal = self.start_renewal();
        *latest = Some((trigger, renewal.clone()));
        renewal
    }

    /// A renewal is a task of its own, because a caller's timeout must not abort a login or lose a new refresh token.
    fn start_renewal(&self) -> Renewal {
        let source = self.source.clone();
        let current = self.current.clone();
        let task = AbortOnDropHandle::new(tokio::spawn(async move {
            let outcome = source.obtain().await.map(Arc::new);
            if let Ok(credential) = &outcome {
                *current.lock() = Some(credential.clone());
            }
            (outcome, Instant::now())
        }));
        task.map(|ended| ended.unwrap_or_else(|_| (Err(AuthError::Interrupted), Instant::now()))).boxed().shared()
    }
}
