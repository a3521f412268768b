//! The credential that an agent adds to the hub's requests: a short-lived token of the account that may only
//! impersonate. It never leaves the member.

use std::time::Duration;

use k8s_openapi::api::{
    authentication::v1::TokenRequest,
    core::v1::{Namespace, ServiceAccount},
};
use keelson_api::keys::label;
use keelson_core::access::impersonation::ACCOUNT;
use keelson_runtime::{
    cause,
    client::{Connection, Fence},
};
use kube::{
    Api, Config,
    api::{ObjectMeta, PostParams},
    config::AuthInfo,
};
use tokio::{sync::Mutex, time::Instant};

use crate::response::StatusError;

/// No API server issues a token for less than ten minutes.
const TOKEN_USED_FOR: Duration = Duration::from_secs(8 * 60);

/// Nothing is asked of the member before the first request.
pub(super) struct Impersonator {
    /// With the agent's own rights.
    member: Connection,
    member_config: Config,
    namespace: String,
    current: Mutex<Option<(Connection, Instant)>>,
}

impl Impersonator {
    pub(super) fn new(member: Connection, member_config: Config, namespace: String) -> Self {
        Self { member, member_config, namespace, current: Mutex::default() }
    }

    pub(super) async fn connection(&self) -> Result<Connection, StatusError> {
        let mut current = self.current.lock().await;
        if let Some((connection, _)) = current.as_ref().filter(|(_, issued)| issued.elapsed() < TOKEN_USED_FOR) {
            return Ok(connection.clone());
        }
        let failed = |cause: String| {
            StatusError::unavailable(format!("the agent cannot get a token for {}/{ACCOUNT}: {cause}", self.namespace))
        };
        let token = self.token().await.map_err(|error| failed(cause(&error)))?;
        let mut config = self.member_config.clone();
        config.auth_info = AuthInfo { token: Some(token.into()), ..AuthInfo::default() };
        let connection = Connection::new(&config, None, Fence::open()).map_err(|error| failed(error.to_string()))?;
        Ok(current.insert((connection, Instant::now())).0.clone())
    }

    /// For a token that the member has refused, as it does when the account was deleted.
    pub(super) async fn forget(&self) {
        self.current.lock().await.take();
    }

    async fn token(&self) -> kube::Result<String> {
        let accounts = Api::<ServiceAccount>::namespaced(self.member.client(), &self.namespace);
        let params = PostParams::default();
        if accounts.get_opt(ACCOUNT).await?.is_none() {
            let marked = |name: &str| ObjectMeta {
                name: Some(name.into()),
                labels: Some([(label::SYSTEM.into(), "true".into())].into()),
                ..ObjectMeta::default()
            };
            let namespaces = Api::<Namespace>::all(self.member.client());
            if namespaces.get_opt(&self.namespace).await?.is_none() {
                namespaces
                    .create(&params, &Namespace { metadata: marked(&self.namespace), ..Default::default() })
                    .await?;
            }
            accounts.create(&params, &ServiceAccount { metadata: marked(ACCOUNT), ..Default::default() }).await?;
        }
        let request = TokenRequest { spec: Some(Default::default()), ..TokenRequest::default() };
        let issued = accounts.create_token_request(ACCOUNT, &params, &request).await?;
        Ok(issued.status.and_then(|status| status.token).unwrap_or_default())
    }
}
