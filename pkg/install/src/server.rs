//! Requests that take an object's kind, namespace and name from its JSON, and comparisons of such objects.

use keelson_api::{keys::annotation, meta::StringMap};
use keelson_core::object::{ObjectExt, names::digest};
use keelson_runtime::{
    api::{Detail, Effect, Resource},
    client::Connection,
    server::{self, Objects, RequestError},
};
use kube::api::{ApiResource, GroupVersionKind, ListParams, PostParams, Preconditions};
use serde_json::{Value, json};

use crate::Error;

const FIELD_MANAGER: &str = "keelson-install";

/// An API version and a kind.
pub(crate) type Kind<'a> = (&'a str, &'a str);

pub(crate) const SECRET: Kind = ("v1", "Secret");
pub(crate) const POD: Kind = ("v1", "Pod");
/// The kinds that a control plane has in its host, with the workloads first.
pub(crate) const HOST_KINDS: [Kind; 5] = [
    ("apps/v1", "Deployment"),
    ("apps/v1", "StatefulSet"),
    ("policy/v1", "PodDisruptionBudget"),
    ("v1", "Service"),
    SECRET,
];

/// A host or a hub, addressed with manifests. The requests themselves are those of [`server::Server`].
pub(crate) struct Server(server::Server);

impl Server {
    pub(crate) fn new(connection: &Connection) -> Self {
        Self(server::Server::new("the cluster", connection.clone()))
    }

    pub(crate) async fn version(&self) -> Result<String, Error> {
        Ok(self.0.version().await?)
    }

    /// Sends one request, so a limit in `params` limits the result. An empty namespace means every namespace.
    pub(crate) async fn list(&self, kind: Kind<'_>, namespace: &str, params: &ListParams) -> Result<Vec<Value>, Error> {
        Ok(self.objects(kind, namespace).list_page(params, Detail::Whole).await?.items)
    }

    /// The stored object of the same kind and name as `like`.
    pub(crate) async fn get(&self, like: &Value) -> Result<Option<Value>, Error> {
        Ok(self.objects_like(like).get(like.name()).await?)
    }

    pub(crate) async fn create(&self, object: &Value) -> Result<Value, Error> {
        let params = PostParams { field_manager: Some(FIELD_MANAGER.into()), dry_run: false };
        Ok(self.objects_like(object).create_with(object, &params).await?)
    }

    /// Server-side apply takes back our fields, drops those that we no longer set, and leaves everyone else's. With
    /// `dry_run`, the server checks the object and stores nothing.
    pub(crate) async fn apply(&self, object: &Value, dry_run: bool) -> Result<Value, Error> {
        let effect = if dry_run { Effect::Preview } else { Effect::Store };
        Ok(self.objects_like(object).apply(object, FIELD_MANAGER, effect).await?)
    }

    /// Deletes the object that was read, and no later one of its name.
    pub(crate) async fn delete(&self, stored: &Value) -> Result<(), Error> {
        Ok(self.objects_like(stored).delete(stored.name(), stored.uid()).await?)
    }

    /// Deletes the object that was read, and fails with a conflict if it has changed since.
    pub(crate) async fn delete_unchanged(&self, stored: &Value) -> Result<(), Error> {
        let resource_version = Some(stored.str_at(&["metadata", "resourceVersion"]).into());
        let preconditions = Preconditions { uid: Some(stored.uid().into()), resource_version };
        Ok(self.objects_like(stored).delete_if(stored.name(), preconditions).await?)
    }

    /// The plural is guessed from the kind, which is right for the built-in kinds that an installation has.
    fn objects(&self, (api_version, kind): Kind, namespace: &str) -> Objects<'_, Value> {
        let (group, version) = keelson_core::object::split_api_version(api_version);
        let plural = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind)).plural;
        self.0.objects(&Resource::new(api_version.into(), kind.into(), plural), namespace)
    }

    fn objects_like(&self, object: &Value) -> Objects<'_, Value> {
        self.objects((object.api_version(), object.kind()), object.namespace())
    }
}

/// The server's name and address are left out, because callers say which host or hub they were working on.
impl From<RequestError> for Error {
    fn from(error: RequestError) -> Self {
        Self::Request { code: error.code(), cause: error.source.to_string(), action: error.action }
    }
}

pub(crate) fn labelled(labels: &StringMap) -> ListParams {
    let pairs: Vec<_> = labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
    ListParams::default().labels(&pairs.join(","))
}

pub(crate) fn title(object: &Value) -> String {
    match object.namespace() {
        "" => format!("{} {}", object.kind(), object.name()),
        namespace => format!("{} {namespace}/{}", object.kind(), object.name()),
    }
}

pub(crate) fn find<'a>(objects: &'a [Value], kind: &str, name: &str) -> Option<&'a Value> {
    objects.iter().find(|object| object.kind() == kind && object.name() == name)
}

/// Adds an annotation with the object's digest. [`covers`] can't see that a field is no longer wanted, but it does see
/// the digest change.
pub(crate) fn stamped(mut object: Value) -> Value {
    object["metadata"]["annotations"][annotation::FINGERPRINT] = json!(digest(object.to_string().as_bytes()));
    object
}

/// Whether `stored` has everything that `desired` sets. Servers add defaults, so the two are never equal.
pub(crate) fn covers(stored: &Value, desired: &Value) -> bool {
    match desired {
        Value::Object(fields) => fields.iter().all(|(key, field)| covers(&stored[key], field)),
        Value::Array(items) => {
            let stored = stored.as_array().map_or(&[][..], Vec::as_slice);
            stored.len() == items.len() && stored.iter().zip(items).all(|(stored, item)| covers(stored, item))
        }
        _ => stored == desired,
    }
}
