//! Who is calling. The hub names the user in headers, which count only with its front proxy's certificate.

use std::{
    collections::BTreeMap,
    net::SocketAddr,
    sync::Arc,
    time::{Duration, Instant},
};

use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap;
use keelson_pki::Certificate;
use keelson_runtime::{
    Key, Object,
    api::Api,
    cache::{CacheOptions, Indexed, Informer, Selection, Store, unindexed},
    client::Connection,
    https::Peer,
};
use keelson_serving::CertificateResolver;
use parking_lot::Mutex;

use crate::response::StatusError;

const CONFIG_MAP: (&str, &str) = ("kube-system", "extension-apiserver-authentication");
/// A connection's certificate is checked again after this long, so that its expiry is noticed.
const VERIFIED_FOR: Duration = Duration::from_secs(60);

/// A user, as the hub has authenticated them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Caller {
    pub(crate) user: String,
    pub(crate) uid: Option<String>,
    pub(crate) groups: Vec<String>,
    /// The keys are percent-encoded, as in a header's name.
    pub(crate) extra: BTreeMap<String, Vec<String>>,
}

impl Caller {
    /// Names the whole identity, for a request to the hub that vouched for it.
    pub(crate) fn impersonate_in(&self, headers: &mut HeaderMap) -> Result<(), StatusError> {
        impersonate(headers, &self.user, self.groups.iter().map(String::as_str))?;
        if let Some(uid) = &self.uid {
            append(headers, "impersonate-uid", uid)?;
        }
        for (key, values) in &self.extra {
            values.iter().try_for_each(|value| append(headers, &format!("impersonate-extra-{key}"), value))?;
        }
        Ok(())
    }
}

pub(crate) fn impersonate<'a>(
    headers: &mut HeaderMap,
    user: &str,
    groups: impl IntoIterator<Item = &'a str>,
) -> Result<(), StatusError> {
    append(headers, "impersonate-user", user)?;
    groups.into_iter().try_for_each(|group| append(headers, "impersonate-group", group))
}

fn append(headers: &mut HeaderMap, name: &str, value: &str) -> Result<(), StatusError> {
    let header = HeaderName::try_from(name).ok().zip(HeaderValue::from_bytes(value.as_bytes()).ok());
    let appended = header.and_then(|(name, value)| headers.try_append(name, value).ok());
    appended.map(drop).ok_or_else(|| StatusError::bad_request("the caller's identity doesn't fit in HTTP headers"))
}

/// One connection to this server.
pub(crate) struct Client {
    peer: Peer,
    /// The settings under which its certificate last passed, and when.
    verified: Mutex<Option<(Arc<FrontProxy>, Instant)>>,
}

impl Client {
    pub(crate) fn new(peer: Peer) -> Self {
        Self { peer, verified: Mutex::default() }
    }

    pub(crate) fn local_address(&self) -> SocketAddr {
        self.peer.local_address
    }

    /// Replicas share their serving certificate, and nobody else has its key.
    pub(crate) fn is_replica(&self, own: &CertificateResolver) -> bool {
        let presented = self.peer.certificates.first();
        presented.is_some() && own.current().is_some_and(|own| own.leaf() == presented)
    }

    fn is_front_proxy(&self, settings: &Arc<FrontProxy>) -> bool {
        let mut verified = self.verified.lock();
        verified.take_if(|(under, at)| !Arc::ptr_eq(under, settings) || at.elapsed() > VERIFIED_FOR);
        if verified.is_none() && settings.trusts(&self.peer) {
            *verified = Some((settings.clone(), Instant::now()));
        }
        verified.is_some()
    }
}

/// The hub's `--requestheader-*` flags. Header names are in lower case.
struct FrontProxy {
    authorities: String,
    /// Empty allows any certificate of those CAs.
    allowed_names: Vec<String>,
    user_headers: Vec<String>,
    uid_headers: Vec<String>,
    group_headers: Vec<String>,
    extra_prefixes: Vec<String>,
}

impl FrontProxy {
    fn decode(object: Object) -> serde_json::Result<Self> {
        let data = object.parse::<ConfigMap>()?.data.unwrap_or_default();
        let list = |name: &str| -> serde_json::Result<Vec<String>> {
            let text = data.get(&format!("requestheader-{name}")).map_or("null", String::as_str);
            Ok(serde_json::from_str::<Option<_>>(text)?.unwrap_or_default())
        };
        let headers = |name: &str| list(name).map(|names| names.iter().map(|name| name.to_lowercase()).collect());
        Ok(Self {
            authorities: data.get("requestheader-client-ca-file").cloned().unwrap_or_default(),
            allowed_names: list("allowed-names")?,
            user_headers: headers("username-headers")?,
            uid_headers: headers("uid-headers")?,
            group_headers: headers("group-headers")?,
            extra_prefixes: headers("extra-headers-prefix")?,
        })
    }

    fn trusts(&self, peer: &Peer) -> bool {
        let Some(leaf) = peer.certificates.first().and_then(|der| Certificate::from_der(der)) else { return false };
        let is_allowed = match &leaf.subject().common_names[..] {
            [name] => self.allowed_names.contains(name),
            _ => false,
        };
        (is_allowed || self.allowed_names.is_empty())
            && keelson_pki::is_client_chain_trusted(&peer.certificates, self.authorities.as_bytes(), Timestamp::now())
    }

    /// Removes the identity from the headers, so that it travels no further.
    fn take_caller(&self, headers: &mut HeaderMap) -> Option<Caller> {
        let extra_key = |name: &HeaderName| {
            let key = self.extra_prefixes.iter().find_map(|prefix| name.as_str().strip_prefix(prefix))?;
            Some((key.to_owned(), name.to_string()))
        };
        let extra_headers: Vec<_> = headers.keys().filter_map(extra_key).collect();
        let mut take = |names: &[String]| {
            let mut values = Vec::new();
            for name in names {
                let texts = headers.get_all(name).iter().filter_map(|value| str::from_utf8(value.as_bytes()).ok());
                values.extend(texts.filter(|text| !text.is_empty()).map(String::from));
                headers.remove(name);
            }
            values
        };
        Some(Caller {
            user: take(&self.user_headers).into_iter().next()?,
            uid: take(&self.uid_headers).into_iter().next(),
            groups: take(&self.group_headers),
            extra: extra_headers.into_iter().map(|(key, name)| (key, take(&[name]))).collect(),
        })
    }
}

pub(crate) struct Authenticator(Store<FrontProxy>);

impl Authenticator {
    /// Waits until the hub's settings can be read, however long that takes.
    pub(crate) async fn sync(hub: &Connection) -> Self {
        let (namespace, name) = CONFIG_MAP;
        let selection = Selection {
            namespace: Some(namespace.into()),
            fields: Some(format!("metadata.name={name}")),
            labels: None,
        };
        let mut informer =
            Informer::start(Api::of::<ConfigMap>(hub), &selection, CacheOptions::SMALL, FrontProxy::decode, unindexed);
        Self(informer.synced(|error| tracing::warn!("the aggregated APIs wait for {namespace}/{name}: {error}")).await)
    }

    pub(crate) fn authenticate(&self, client: &Client, headers: &mut HeaderMap) -> Result<Caller, StatusError> {
        let refuse = |message: &str| StatusError::new(StatusCode::UNAUTHORIZED, message);
        let settings = self.0.get(&Key::new(CONFIG_MAP.0, CONFIG_MAP.1)).filter(|it| !it.authorities.is_empty());
        let settings = settings.ok_or_else(|| refuse("the hub's API server has no --requestheader-client-ca-file"))?;
        if !client.is_front_proxy(&settings) {
            return Err(refuse("only the hub's API server may call this server, with its front proxy's certificate"));
        }
        settings.take_caller(headers).ok_or_else(|| refuse("the request names no user"))
    }
}
