//! The `gcp` auth-provider, which kubectl has dropped and kube still reads.

use std::time::{Duration, SystemTime};

use http::{HeaderValue, Request, Response, header::AUTHORIZATION};
use kube::{
    Config,
    client::{Body, ConfigExt},
    config::AuthInfo,
};
use tokio::{runtime::Handle, task::spawn_blocking};
use tower::{BoxError, Layer, ServiceExt, service_fn};

use super::{AuthError, Credential};

/// kube doesn't tell when the token expires.
const RENEWAL_PERIOD: Duration = Duration::from_secs(300);

/// kube's errors are dropped, because they quote the arguments and the output of the provider's command.
pub(super) async fn access_token(user: &AuthInfo) -> Result<Credential, AuthError> {
    let mut config = Config::new(http::Uri::default());
    config.auth_info = user.clone();
    let authorization = spawn_blocking(move || authorization(&config)).await.ok().flatten();
    if authorization.is_none() {
        return Err(AuthError::Provider("gcp".into()));
    }
    Ok(Credential { authorization, renew_at: Some(SystemTime::now() + RENEWAL_PERIOD), ..Credential::default() })
}

/// Blocks while the provider's command runs. kube gives the token out only by adding it to a request.
fn authorization(config: &Config) -> Option<HeaderValue> {
    let echo = service_fn(async |request: Request<Body>| {
        Ok::<_, BoxError>(Response::new(request.headers().get(AUTHORIZATION).cloned()))
    });
    let echoed = config.auth_layer().ok()??.layer(echo).oneshot(Request::new(Body::empty()));
    Handle::current().block_on(echoed).ok()?.into_body()
}
