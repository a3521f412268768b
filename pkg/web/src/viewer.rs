//! One user of the view: a client with their credentials, and what the hub has lately said about them.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures::future::try_join_all;
use keelson_inspect::{
    Reader,
    members::Members,
    status::{self, FeatureStatus},
};
use keelson_runtime::client::{Connection, Fence};
use keelson_state::StatusCaches;
use kube::config::AuthInfo;
use parking_lot::Mutex;
use tokio::{
    sync::{OnceCell, Semaphore},
    time::Instant,
};

use crate::{access::Credential, error::PageError};

/// How long the hub's word on a user counts. A revoked token or role takes effect within this time.
const TRUST_PERIOD: Duration = Duration::from_secs(10);
/// How long a user's connection is kept after their last check.
const IDLE_PERIOD: Duration = Duration::from_secs(120);
const MAX_VIEWERS: usize = 500;
/// Anybody can make the server try a token, so only this many new ones are tried at once.
const NEW_TOKENS_AT_ONCE: usize = 8;

pub(crate) struct Viewer {
    pub(crate) hub: Arc<Reader>,
    pub(crate) name: String,
    /// Whether the hub lets them read every object that the fleet's status is made of.
    pub(crate) sees_whole_hub: bool,
    /// In every namespace.
    pub(crate) may_list_works: bool,
    /// Both kinds of them, in every namespace.
    pub(crate) may_list_bindings: bool,
    config: kube::Config,
    connection: Connection,
    checked_at: Instant,
    features: OnceCell<Vec<FeatureStatus>>,
}

impl Viewer {
    pub(crate) fn members(&self, named: Vec<String>) -> Members {
        Members::new(self.hub.clone(), self.config.clone(), named)
    }

    /// The namespace to show if they may not read all.
    pub(crate) fn default_namespace(&self) -> &str {
        let of_account = self.name.strip_prefix("system:serviceaccount:").and_then(|rest| rest.split(':').next());
        of_account.filter(|_| self.config.default_namespace == "default").unwrap_or(&self.config.default_namespace)
    }

    /// The whole hub's autoscalers, quotas and MultiClusterServices, as of this check.
    pub(crate) async fn features(&self) -> Result<&[FeatureStatus], PageError> {
        Ok(self.features.get_or_try_init(|| status::features(&self.hub, "")).await?)
    }
}

pub(crate) struct Viewers {
    /// The process's own configuration. Its credentials serve only [`Credential::LocalUser`].
    hub: kube::Config,
    known: Mutex<HashMap<Credential, Arc<Viewer>>>,
    new_tokens: Semaphore,
}

impl Viewers {
    pub(crate) fn new(hub: kube::Config) -> Self {
        Self { hub, known: Mutex::default(), new_tokens: Semaphore::new(NEW_TOKENS_AT_ONCE) }
    }

    /// Fails unless the hub has accepted the credential within [`TRUST_PERIOD`].
    pub(crate) async fn get(&self, credential: &Credential) -> Result<Arc<Viewer>, PageError> {
        let known = self.known.lock().get(credential).cloned();
        let viewer = match known {
            Some(known) if known.checked_at.elapsed() < TRUST_PERIOD => return Ok(known),
            Some(known) => check(credential, known.config.clone(), known.connection.clone()).await?,
            None => {
                let _turn = self.new_tokens.acquire().await;
                let config = self.config_for(credential);
                let connection = Connection::new(&config, None, Fence::open())?;
                check(credential, config, connection).await?
            }
        };
        let mut known = self.known.lock();
        known.retain(|_, viewer| viewer.checked_at.elapsed() < IDLE_PERIOD);
        if known.len() < MAX_VIEWERS || known.contains_key(credential) {
            known.insert(credential.clone(), viewer.clone());
        }
        Ok(viewer)
    }

    fn config_for(&self, credential: &Credential) -> kube::Config {
        let mut config = self.hub.clone();
        if let Credential::Token(token) = credential {
            // All of it is replaced: a client certificate would outrank the token.
            config.auth_info = AuthInfo { token: Some(token.as_str().into()), ..Default::default() };
            config.headers.clear();
            config.default_namespace = "default".into();
        }
        config
    }
}

async fn check(
    credential: &Credential,
    config: kube::Config,
    connection: Connection,
) -> Result<Arc<Viewer>, PageError> {
    let checked_at = Instant::now();
    let hub = Reader::new("the hub", connection.clone()).await?;
    let resources = StatusCaches::resources();
    let reader = &hub;
    let rights_to = |verb| try_join_all(resources.iter().map(move |kind| reader.may_everywhere(verb, kind)));
    // A local view keeps the status with its user's own watches.
    let watch_rights =
        async { if *credential == Credential::LocalUser { rights_to("watch").await } else { Ok(Vec::new()) } };
    let (name, rights, watch_rights) = futures::join!(hub.user_name(), rights_to("list"), watch_rights);
    let refused: Vec<&str> =
        resources.iter().zip(rights?).filter(|(_, is_allowed)| !is_allowed).map(|(it, _)| it.kind.as_str()).collect();
    Ok(Arc::new(Viewer {
        hub: hub.into(),
        name,
        sees_whole_hub: refused.is_empty() && !watch_rights?.contains(&false),
        may_list_works: !refused.contains(&"Work"),
        may_list_bindings: !refused.iter().any(|kind| kind.ends_with("ResourceBinding")),
        config,
        connection,
        checked_at,
        features: OnceCell::new(),
    }))
}
