//! The `oidc` auth-provider: an ID token, and the refresh token with which the next one is obtained.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, SystemTime},
};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use bytes::Bytes;
use http::{Request, Response, StatusCode, Uri, header};
use kube::Config;
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::{
    Credential, CredentialError,
    credential::{basic, bearer},
    source::inline_or_file,
};
use crate::{
    client::{BuildError, Connection, Fence, SendError},
    kubeconfig::{self, OidcTokens, TokenStore},
};

/// A token counts as expired this long before it is, in case the server's clock is ahead.
const EXPIRY_MARGIN: Duration = Duration::from_secs(10);
const FORM_VALUE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const MAX_ERROR_CODE: usize = 60;

#[derive(Clone, Debug, thiserror::Error)]
pub enum OidcError {
    #[error("the kubeconfig has no valid id-token and no {0}; log in again")]
    Missing(&'static str),
    #[error("{0} is not an http or https URL")]
    BadUrl(&'static str),
    #[error(transparent)]
    Credential(#[from] CredentialError),
    #[error("{0}")]
    Proxy(Arc<kubeconfig::Error>),
    #[error("{0}")]
    Client(Arc<BuildError>),
    #[error("the identity provider at {host} can't be reached: {cause}")]
    Unreachable { host: String, cause: Box<SendError> },
    #[error("the identity provider names no token_endpoint; its discovery document was answered with {0}")]
    NoEndpoint(StatusCode),
    /// Holds only OAuth's error code, because a description may quote the token.
    #[error("the identity provider answered {status} ({code}); log in again")]
    Refused { status: StatusCode, code: String },
    #[error("the identity provider returned no id_token; log in with the scope openid")]
    NoIdToken,
}

pub(super) struct OidcProvider {
    settings: HashMap<String, String>,
    store: Option<TokenStore>,
    state: Mutex<TokenState>,
}

struct TokenState {
    current: OidcTokens,
    /// What the kubeconfig held when it was last read. It is behind `current` if the file can't be written.
    stored: OidcTokens,
    /// Whether the ID token has been given out. Being asked again then means that it has expired or was rejected.
    is_used: bool,
}

impl OidcProvider {
    pub(super) fn new(settings: &HashMap<String, String>) -> Self {
        let tokens = OidcTokens::of(settings);
        let state = TokenState { current: tokens.clone(), stored: tokens, is_used: false };
        Self { settings: settings.clone(), store: TokenStore::of(settings), state: Mutex::new(state) }
    }

    pub(super) async fn id_token(&self) -> Result<Credential, OidcError> {
        self.adopt_stored_tokens().await;
        let (tokens, is_used) = {
            let mut state = self.state.lock();
            (state.current.clone(), std::mem::replace(&mut state.is_used, true))
        };
        let unexpired = credential(&tokens.id).ok().filter(|credential| !credential.is_expired(SystemTime::now()));
        if let Some(credential) = unexpired
            && (!is_used || tokens.refresh.is_empty())
        {
            return Ok(credential);
        }
        let refreshed = self.refresh(&tokens.refresh).await?;
        self.state.lock().current = refreshed.clone();
        self.save(&refreshed).await;
        Ok(credential(&refreshed.id)?)
    }

    /// kubectl, or a new login, may have replaced the tokens since they were read.
    async fn adopt_stored_tokens(&self) {
        let Some(store) = &self.store else { return };
        let Some(stored) = store.read().await else { return };
        let mut state = self.state.lock();
        if stored != state.stored {
            *state = TokenState { current: stored.clone(), stored, is_used: false };
        }
    }

    /// Many providers accept a refresh token only once, so the kubeconfig's own is now of no use to anybody.
    async fn save(&self, tokens: &OidcTokens) {
        let Some(store) = &self.store else { return };
        match store.write(tokens).await {
            Ok(()) => self.state.lock().stored = tokens.clone(),
            Err(error) => tracing::warn!("cannot save the refreshed OIDC tokens in the kubeconfig: {error}"),
        }
    }

    fn setting(&self, name: &str) -> Option<&str> {
        self.settings.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    fn required(&self, name: &'static str) -> Result<&str, OidcError> {
        self.setting(name).ok_or(OidcError::Missing(name))
    }

    async fn refresh(&self, refresh_token: &str) -> Result<OidcTokens, OidcError> {
        if refresh_token.is_empty() {
            return Err(OidcError::Missing("refresh-token"));
        }
        let client_id = form_value(self.required("client-id")?);
        let client_secret = self.setting("client-secret").map(form_value);
        let endpoint = self.token_endpoint().await?;
        let grant = format!("grant_type=refresh_token&refresh_token={}", form_value(refresh_token));
        let post = || Request::post(endpoint.clone()).header(header::CONTENT_TYPE, "application/x-www-form-urlencoded");

        // A provider takes the client's name and secret either in a header or in the form, and doesn't have to say which.
        let authorization = basic(&client_id, client_secret.as_deref().unwrap_or_default())?;
        let mut answer = self.send(post().header(header::AUTHORIZATION, authorization), grant.clone()).await?;
        if answer.status().is_client_error() {
            let secret = client_secret.map(|secret| format!("&client_secret={secret}")).unwrap_or_default();
            answer = self.send(post(), format!("{grant}&client_id={client_id}{secret}")).await?;
        }

        let field = |name: &str| answer.body()[name].as_str().filter(|value| !value.is_empty());
        if !answer.status().is_success() {
            let is_code = |code: &&str| code.len() < MAX_ERROR_CODE && code.bytes().all(|c| c.is_ascii_graphic());
            let code = field("error").filter(is_code).unwrap_or("no error code");
            return Err(OidcError::Refused { status: answer.status(), code: code.into() });
        }
        Ok(OidcTokens {
            id: field("id_token").ok_or(OidcError::NoIdToken)?.into(),
            refresh: field("refresh_token").unwrap_or(refresh_token).into(),
        })
    }

    async fn token_endpoint(&self) -> Result<Uri, OidcError> {
        let issuer = self.required("idp-issuer-url")?.trim_end_matches('/');
        let url = parse_url(&format!("{issuer}/.well-known/openid-configuration"), "idp-issuer-url")?;
        let document = self.send(Request::get(url), String::new()).await?;
        let endpoint = document.body()["token_endpoint"].as_str().ok_or(OidcError::NoEndpoint(document.status()))?;
        parse_url(endpoint, "the token_endpoint")
    }

    /// The request has an absolute URL. An answer that is no JSON reads as null.
    async fn send(&self, head: http::request::Builder, body: String) -> Result<Response<Value>, OidcError> {
        let request = head.header(header::ACCEPT, crate::api::JSON).body(Bytes::from(body));
        let request = request.map_err(|_| OidcError::BadUrl("idp-issuer-url"))?;
        let host = request.uri().host().unwrap_or_default().to_owned();
        let connection = self.connect(request.uri())?;
        let answer = connection.send(request).await;
        let answer = answer.map_err(|cause| OidcError::Unreachable { host, cause: Box::new(cause) })?;
        Ok(answer.map(|body| serde_json::from_slice(&body).unwrap_or_default()))
    }

    fn connect(&self, url: &Uri) -> Result<Connection, OidcError> {
        let mut origin = url.clone().into_parts();
        origin.path_and_query = Some(http::uri::PathAndQuery::from_static("/"));
        let mut config = Config::new(Uri::from_parts(origin).map_err(|_| OidcError::BadUrl("idp-issuer-url"))?);
        let field = "idp-certificate-authority";
        let bundle = inline_or_file(field, self.setting("idp-certificate-authority-data"), self.setting(field))?;
        config.root_cert = bundle.map(|bundle| keelson_pki::bundle::from_pem(&bundle));
        let config = kubeconfig::with_ambient_proxy(config).map_err(|error| OidcError::Proxy(Arc::new(error)))?;
        Connection::new(&config, None, Fence::open()).map_err(|error| OidcError::Client(Arc::new(error)))
    }
}

fn parse_url(text: &str, name: &'static str) -> Result<Uri, OidcError> {
    let url = text.parse::<Uri>().ok().filter(|url| matches!(url.scheme_str(), Some("http" | "https")));
    url.ok_or(OidcError::BadUrl(name))
}

fn form_value(text: &str) -> String {
    utf8_percent_encode(text, FORM_VALUE).to_string()
}

/// The token is never refreshed in the background: a command could end before the new tokens were saved.
fn credential(id_token: &str) -> Result<Credential, CredentialError> {
    let expiry = expiry_of(id_token).and_then(|expiry| expiry.checked_sub(EXPIRY_MARGIN));
    Ok(Credential { authorization: Some(bearer(id_token)?), expiry, ..Credential::default() })
}

/// The `exp` claim of a JWT. Checking the signature is up to the server.
fn expiry_of(id_token: &str) -> Option<SystemTime> {
    let payload = BASE64_URL_SAFE_NO_PAD.decode(id_token.split('.').nth(1)?.trim_end_matches('=')).ok()?;
    let seconds = serde_json::from_slice::<Value>(&payload).ok()?["exp"].as_f64()?;
    SystemTime::UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(seconds).ok()?)
}
