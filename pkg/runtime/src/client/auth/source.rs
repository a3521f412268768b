//! Which of a user's fields count, in client-go's order: a token file, a token, a password, and then a provider.

use std::{
    fs::File,
    io::Read,
    sync::Arc,
    time::{Duration, SystemTime},
};

use base64::prelude::{BASE64_STANDARD, Engine};
use http::HeaderValue;
use kube::config::AuthInfo;
use secrecy::{ExposeSecret, SecretString};

use super::{
    AuthError, Credential, CredentialError,
    credential::{basic, bearer},
    exec::Plugin,
    gcp,
    oidc::OidcProvider,
};
use crate::client::tls::ClientIdentity;

/// The kubelet replaces a pod's token, and cert-manager a certificate, well ahead of its expiry.
const FILE_RELOAD_PERIOD: Duration = Duration::from_secs(30);
const MAX_FILE_BYTES: u64 = 8 << 20;

pub(super) struct Source {
    user: AuthInfo,
    provider: Option<Provider>,
}

enum Provider {
    Exec(Box<Plugin>),
    Oidc(OidcProvider),
    Gcp,
}

impl Source {
    pub(super) fn new(user: &AuthInfo) -> Result<Self, AuthError> {
        let has_token = secret(&user.token).or(text(&user.token_file)).is_some();
        let has_password = text(&user.username).or(secret(&user.password)).is_some();
        let has_certificate = text(&user.client_certificate_data).or(text(&user.client_certificate)).is_some();
        let provider = match (&user.auth_provider, &user.exec) {
            _ if has_token || has_password => None,
            (Some(provider), _) => Some(match provider.name.as_str() {
                "oidc" => Provider::Oidc(OidcProvider::new(&provider.config)),
                "gcp" => Provider::Gcp,
                other => return Err(AuthError::Provider(other.into())),
            }),
            (None, Some(exec)) if !has_certificate => Some(Provider::Exec(Box::new(Plugin::new(exec)?))),
            (None, _) => None,
        };
        Ok(Self { user: user.clone(), provider })
    }

    pub(super) fn has_provider(&self) -> bool {
        self.provider.is_some()
    }

    pub(super) async fn obtain(&self) -> Result<Credential, AuthError> {
        let configured = self.configured()?;
        let provided = match &self.provider {
            None => return Ok(configured),
            Some(Provider::Exec(plugin)) => return plugin.run().await,
            Some(Provider::Oidc(provider)) => {
                provider.id_token().await.map_err(|error| AuthError::Oidc(error.into()))?
            }
            Some(Provider::Gcp) => gcp::access_token(&self.user).await?,
        };
        Ok(Credential { identity: configured.identity, ..provided })
    }

    /// What the kubeconfig holds, and the files that it names.
    pub(super) fn configured(&self) -> Result<Credential, CredentialError> {
        let AuthInfo { token_file, client_certificate, client_key, .. } = &self.user;
        let has_files = [token_file, client_certificate, client_key].into_iter().any(|path| text(path).is_some());
        Ok(Credential {
            authorization: self.authorization()?,
            identity: self.identity()?,
            renew_at: has_files.then(|| SystemTime::now() + FILE_RELOAD_PERIOD),
            expiry: None,
        })
    }

    fn authorization(&self) -> Result<Option<HeaderValue>, CredentialError> {
        let from_file = |path| bearer(&String::from_utf8_lossy(&read_file("tokenFile", path)?));
        match (text(&self.user.token_file).map(from_file), secret(&self.user.token)) {
            (Some(Ok(header)), _) => Ok(Some(header)),
            (_, Some(token)) => bearer(token).map(Some),
            (Some(Err(error)), None) => Err(error),
            (None, None) => match (text(&self.user.username), secret(&self.user.password)) {
                (None, _) => Ok(None),
                (Some(name), password) => basic(name, password.unwrap_or_default()).map(Some),
            },
        }
    }

    fn identity(&self) -> Result<Option<ClientIdentity>, CredentialError> {
        let user = &self.user;
        let chain =
            inline_or_file("client-certificate", text(&user.client_certificate_data), text(&user.client_certificate))?;
        let Some(chain) = chain else { return Ok(None) };
        let key = inline_or_file("client-key", secret(&user.client_key_data), text(&user.client_key))?;
        let key = key.ok_or(CredentialError::IncompleteIdentity)?;
        Ok(Some(ClientIdentity::from_pem(&chain, &key)?))
    }
}

/// Go reads an empty string as an absent field.
pub(super) fn text(field: &Option<String>) -> Option<&str> {
    field.as_deref().filter(|value| !value.is_empty())
}

fn secret(field: &Option<SecretString>) -> Option<&str> {
    field.as_ref().map(ExposeSecret::expose_secret).filter(|value| !value.is_empty())
}

pub(super) fn inline_or_file(
    field: &'static str,
    base64: Option<&str>,
    path: Option<&str>,
) -> Result<Option<Vec<u8>>, CredentialError> {
    match (base64, path) {
        (Some(data), _) => {
            let unwrapped: String = data.split_ascii_whitespace().collect();
            BASE64_STANDARD.decode(unwrapped).map(Some).map_err(|_| CredentialError::NotBase64(field))
        }
        (None, Some(path)) => read_file(field, path).map(Some),
        (None, None) => Ok(None),
    }
}

fn read_file(field: &'static str, path: &str) -> Result<Vec<u8>, CredentialError> {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)) {
        Ok(_) => Ok(bytes),
        Err(cause) => Err(CredentialError::Unreadable { field, cause: Arc::new(cause) }),
    }
}
