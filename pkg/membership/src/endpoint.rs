//! A member's address and credentials, as its Cluster and its Secret give them.

use base64::{Engine, engine::general_purpose::STANDARD};
use http::{HeaderMap, HeaderName, HeaderValue};
use k8s_openapi::api::core::v1::Secret;
use keelson_api::{
    cluster::{ClusterSpec, SecretReference},
    meta::StringMap,
};
use kube::{
    Config,
    config::{AuthInfo, Cluster, Context, KubeConfigOptions, Kubeconfig, NamedAuthInfo, NamedCluster, NamedContext},
};

/// The part of a Cluster's spec that a client depends on.
#[derive(Clone, PartialEq)]
pub struct Endpoint {
    pub id: String,
    url: String,
    proxy_url: String,
    proxy_headers: StringMap,
    is_insecure: bool,
    pub secret: Option<SecretReference>,
}

impl Endpoint {
    pub fn of(spec: &ClusterSpec) -> Self {
        Self {
            id: spec.id.clone(),
            url: spec.api_endpoint.clone(),
            proxy_url: spec.proxy_url.clone(),
            proxy_headers: spec.proxy_header.clone(),
            is_insecure: spec.insecure_skip_tls_verification,
            secret: spec.secret_ref.clone(),
        }
    }

    /// An error names the header, and never its value, which is often a password.
    pub fn proxy_headers(&self) -> Result<HeaderMap, String> {
        let mut headers = HeaderMap::new();
        for (name, values) in &self.proxy_headers {
            for value in values.split(',') {
                let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value.trim()).ok());
                let appended = header.and_then(|(name, value)| headers.try_append(name, value).ok());
                appended.ok_or_else(|| format!("{name:?} in spec.proxyHeader is not a valid HTTP header"))?;
            }
        }
        Ok(headers)
    }

    /// The client's configuration. An error is a sentence that says what to correct in the Cluster or its Secret.
    pub async fn config(&self, secret: Option<&Secret>) -> Result<Config, String> {
        let reference = self.secret.as_ref().ok_or("spec.secretRef is not set")?;
        let token = token(reference, secret)?;
        let ca = secret.and_then(|secret| entry(secret, "caBundle"));
        if ca.is_none() && !self.is_insecure {
            return Err(format!("the Secret {}/{} has no caBundle", reference.namespace, reference.name));
        }
        self.config_with(token, ca).await
    }

    /// The configuration of a client that may only impersonate. Its CA comes from `own`, the Secret of
    /// `spec.secretRef`, or else from the system.
    pub async fn impersonator_config(
        &self,
        reference: &SecretReference,
        impersonator: Option<&Secret>,
        own: Option<&Secret>,
    ) -> Result<Config, String> {
        self.config_with(token(reference, impersonator)?, own.and_then(|secret| entry(secret, "caBundle"))).await
    }

    async fn config_with(&self, token: &str, ca: Option<&[u8]>) -> Result<Config, String> {
        let ca = if self.is_insecure { None } else { ca };
        if self.url.is_empty() {
            return Err("spec.apiEndpoint is not set".into());
        }
        let cluster = Cluster {
            server: Some(if self.url.contains("://") { self.url.clone() } else { format!("https://{}", self.url) }),
            certificate_authority_data: ca.map(|pem| STANDARD.encode(pem)),
            insecure_skip_tls_verify: Some(self.is_insecure),
            proxy_url: Some(self.proxy_url.clone()).filter(|url| !url.is_empty()),
            ..Default::default()
        };
        let name = String::from("member");
        let user = AuthInfo { token: Some(token.into()), ..Default::default() };
        let context = Context { cluster: name.clone(), user: Some(name.clone()), ..Default::default() };
        let kubeconfig = Kubeconfig {
            clusters: vec![NamedCluster { name: name.clone(), cluster: Some(cluster), ..Default::default() }],
            auth_infos: vec![NamedAuthInfo { name: name.clone(), auth_info: Some(user), ..Default::default() }],
            contexts: vec![NamedContext { name: name.clone(), context: Some(context), ..Default::default() }],
            current_context: Some(name),
            ..Default::default()
        };
        let config = Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await;
        let mut config = config.map_err(|error| {
            format!("the endpoint, proxy or caBundle is not valid: {}", keelson_runtime::cause(&error))
        })?;
        if !self.proxy_url.is_empty() {
            return Ok(config);
        }
        // kube has taken a proxy from HTTPS_PROXY without regard to NO_PROXY, so the choice is made again.
        config.proxy_url = None;
        keelson_runtime::kubeconfig::with_ambient_proxy(config).map_err(|error| error.to_string())
    }
}

fn entry<'a>(secret: &'a Secret, key: &str) -> Option<&'a [u8]> {
    Some(&secret.data.as_ref()?.get(key)?.0[..]).filter(|bytes| !bytes.is_empty())
}

fn token<'a>(reference: &SecretReference, secret: Option<&'a Secret>) -> Result<&'a str, String> {
    let SecretReference { namespace, name } = reference;
    let secret = secret.ok_or_else(|| format!("the Secret {namespace}/{name} does not exist"))?;
    let token = entry(secret, "token")
        .and_then(|bytes| str::from_utf8(bytes).ok())
        .map(str::trim)
        .filter(|token| token.bytes().all(|byte| byte.is_ascii_graphic()));
    token.ok_or_else(|| format!("the Secret {namespace}/{name} has no usable token"))
}
