//! Requests for objects of one kind, as plain JSON.

use std::sync::Arc;

use bytes::Bytes;
use http::{Method, Request, Response, header};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::{Value, json};

use crate::{
    cache::Selection,
    client::{Connection, SendError},
    controller::ReconcileFailure,
    list::{List, Listed},
    object::{Key, Object},
    warnings::Warnings,
};

const PATH_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b':');
pub(crate) const JSON: &str = "application/json";
/// An aggregated server may be unable to send metadata alone, so whole objects are accepted too.
pub(crate) const METADATA_LIST: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

/// A kind, and where a server keeps it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resource {
    pub api_version: String,
    pub kind: String,
    pub plural: String,
    /// Whether its objects are read with their `managedFields`, which are often half of an object.
    pub keeps_managed_fields: bool,
}

impl Resource {
    pub fn of<K: kube::Resource<DynamicType = ()>>() -> Self {
        Self::new(K::api_version(&()).into(), K::kind(&()).into(), K::plural(&()).into())
    }

    pub fn new(api_version: String, kind: String, plural: String) -> Self {
        Self { api_version, kind, plural, keeps_managed_fields: false }
    }

    /// The group, which is empty for the core one, and the version.
    pub fn group_version(&self) -> (&str, &str) {
        self.api_version.split_once('/').unwrap_or(("", &self.api_version))
    }

    pub(crate) fn collection(&self, namespace: &str) -> String {
        let Self { api_version, plural, .. } = self;
        let root = if api_version.contains('/') { "apis" } else { "api" };
        match namespace {
            "" => format!("/{root}/{api_version}/{plural}"),
            _ => format!("/{root}/{api_version}/namespaces/{}/{plural}", utf8_percent_encode(namespace, PATH_SEGMENT)),
        }
    }

    fn path(&self, key: &Key) -> String {
        format!("{}/{}", self.collection(key.namespace()), utf8_percent_encode(key.name(), PATH_SEGMENT))
    }
}

/// The `Status` object with which an API server answers a failed request.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct ApiStatus {
    pub code: u16,
    pub reason: String,
    pub message: String,
    pub details: Details,
}

/// The object that a refusal is about, which need not be the one in the request.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Details {
    /// A plural name, such as `namespaces`.
    pub kind: String,
    pub name: String,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{}", .0.message)]
    Refused(Box<ApiStatus>),
    #[error(transparent)]
    Send(#[from] SendError),
    /// Holds a position and no text, because the parser's message may quote a Secret.
    #[error("the JSON does not have the expected form at column {0}")]
    Json(usize),
    #[error("the request is not valid HTTP: {0}")]
    Request(Arc<dyn std::error::Error + Send + Sync>),
    #[error("the server sent an object of more than {} MiB", .0 >> 20)]
    Oversized(usize),
    #[error("the server broke off its answer")]
    Truncated,
    #[error("the server gives no resourceVersion")]
    Unversioned,
    #[error("the watch has ended")]
    WatchEnded,
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Json(error.column())
    }
}

impl Error {
    pub fn status(&self) -> Option<&ApiStatus> {
        match self {
            Self::Refused(status) => Some(status),
            _ => None,
        }
    }

    pub fn is_not_found(&self) -> bool {
        self.status().is_some_and(|status| status.code == 404)
    }

    pub fn is_forbidden(&self) -> bool {
        self.status().is_some_and(|status| status.code == 403)
    }

    /// Someone else wrote first: the version was stale, or the name was taken.
    pub fn is_conflict(&self) -> bool {
        self.status().is_some_and(|status| status.code == 409)
    }

    pub(crate) fn from_response(response: &Response<Bytes>) -> Self {
        let mut status: ApiStatus = serde_json::from_slice(response.body()).unwrap_or_default();
        status.code = response.status().as_u16();
        if status.message.is_empty() {
            status.message = format!("the server answered {}", response.status());
        }
        Self::Refused(Box::new(status))
    }
}

impl ReconcileFailure for Error {
    /// A conflict or a missing object means that the cache is about to show a newer state.
    fn is_transient(&self) -> bool {
        self.is_conflict() || self.is_not_found()
    }
}

/// The body of a successful GET of any path.
pub async fn get(connection: &Connection, path: &str, accept: &str) -> Result<Bytes, Error> {
    exchange(connection, Request::get(path).header(header::ACCEPT, accept), Bytes::new()).await.map(Response::into_body)
}

/// Any request. An answer that is no success is an error.
pub async fn exchange(
    connection: &Connection,
    head: http::request::Builder,
    body: Bytes,
) -> Result<Response<Bytes>, Error> {
    let request = head.body(body).map_err(|error| Error::Request(Arc::new(error)))?;
    // Boxed, because every reconcile's future would otherwise hold several copies of this large one.
    let response = Box::pin(connection.send(request)).await?;
    if response.status().is_success() { Ok(response) } else { Err(Error::from_response(&response)) }
}

/// Starts with room for a usual object, which spares every write several reallocations.
fn to_body(value: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let mut body = Vec::with_capacity(4 << 10);
    serde_json::to_writer(&mut body, value)?;
    Ok(body)
}

/// The part of an object that a write goes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Main,
    Status,
}

impl Part {
    fn suffix(self) -> &'static str {
        match self {
            Self::Main => "",
            Self::Status => "/status",
        }
    }
}

/// How much of each object a list holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    Whole,
    Metadata,
}

impl Detail {
    pub(crate) fn media_type(self) -> &'static str {
        match self {
            Self::Whole => JSON,
            Self::Metadata => METADATA_LIST,
        }
    }

    pub(crate) fn watch_media_type(self) -> &'static str {
        match self {
            Self::Whole => JSON,
            Self::Metadata => "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json",
        }
    }
}

/// Whether a write is stored, or is only a server-side dry run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Store,
    Preview,
}

/// One kind on one server.
#[derive(Clone)]
pub struct Api {
    connection: Connection,
    resource: Arc<Resource>,
    warnings: Option<Warnings>,
}

impl Api {
    pub fn new(connection: &Connection, resource: Resource) -> Self {
        Self { connection: connection.clone(), resource: Arc::new(resource), warnings: None }
    }

    /// Collects what the server warns of when it is written to.
    #[must_use]
    pub fn with_warnings(self, warnings: &Warnings) -> Self {
        Self { warnings: Some(warnings.clone()), ..self }
    }

    pub fn of<K: kube::Resource<DynamicType = ()>>(connection: &Connection) -> Self {
        Self::new(connection, Resource::of::<K>())
    }

    pub fn resource(&self) -> &Resource {
        &self.resource
    }

    pub fn connection(&self) -> &Connection {
        &self.connection
    }

    /// Reads from the server, not from a cache.
    pub async fn get(&self, key: &Key) -> Result<Option<Object>, Error> {
        match get(&self.connection, &self.resource.path(key), JSON).await {
            Ok(body) => Ok(Some(Object::read(&body, &self.resource)?)),
            Err(error) if error.is_not_found() => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// As [`get`](Self::get), for a caller that acts on an object's absence. A version that is no longer served answers
    /// 404 too, without naming the object, and that is an error here.
    pub async fn get_if_served(&self, key: &Key) -> Result<Option<Object>, Error> {
        match get(&self.connection, &self.resource.path(key), JSON).await {
            Ok(body) => Ok(Some(Object::read(&body, &self.resource)?)),
            Err(Error::Refused(status)) if status.code == 404 && status.details.name == key.name() => Ok(None),
            // An aggregated server need not name the object, so a list shows whether the version is there.
            Err(error) if error.is_not_found() => self.try_list().await.map(|()| None),
            Err(error) => Err(error),
        }
    }

    /// The object's `managedFields`, which [`Object`] leaves out, and the resourceVersion that they were read at.
    pub async fn managed_fields(&self, key: &Key) -> Result<(Vec<Value>, Value), Error> {
        let whole: Value = serde_json::from_slice(&get(&self.connection, &self.resource.path(key), JSON).await?)?;
        let metadata = &whole["metadata"];
        Ok((metadata["managedFields"].as_array().cloned().unwrap_or_default(), metadata["resourceVersion"].clone()))
    }

    /// Everything that is selected, for a caller that needs no watch.
    pub async fn list(&self, selection: &Selection, detail: Detail) -> Result<Vec<Object>, Error> {
        self.list_with(selection, detail, |item| Ok(Some(Object::read(item, &self.resource)?))).await
    }

    /// Passes each object's JSON to `read` as it arrives, and holds in memory only what that returns.
    pub(crate) async fn list_with<T>(
        &self,
        selection: &Selection,
        detail: Detail,
        read: impl Fn(&[u8]) -> Result<Option<T>, Error>,
    ) -> Result<Vec<T>, Error> {
        let streams = self.connection.for_one_list();
        let path = selection.path(&self.resource);
        let mut kept = Vec::new();
        let listing = List::new(&streams, &path, detail.media_type()).read(|listed| {
            match listed {
                Listed::Start => kept.clear(),
                Listed::Item(item) => kept.extend(read(item)?),
            }
            Ok(())
        });
        listing.await?;
        Ok(kept)
    }

    /// At most `limit` of the selected objects, in one request. They lack `apiVersion` and `kind`.
    pub async fn list_first(&self, selection: &Selection, limit: usize) -> Result<Vec<Value>, Error> {
        #[derive(Deserialize)]
        struct Page {
            items: Option<Vec<Value>>,
        }
        let body = get(&self.connection, &format!("{}limit={limit}", selection.path(&self.resource)), JSON).await?;
        Ok(serde_json::from_slice::<Page>(&body)?.items.unwrap_or_default())
    }

    /// How many objects of this kind there are. The server sends only one. `None` if it doesn't count the rest.
    pub async fn count(&self) -> Result<Option<u64>, Error> {
        let body = get(&self.connection, &(self.resource.collection("") + "?limit=1"), METADATA_LIST).await?;
        Ok(serde_json::from_slice::<Value>(&body)?["metadata"]["remainingItemCount"].as_u64().map(|rest| rest + 1))
    }

    /// Succeeds if the server lets this kind be listed.
    pub async fn try_list(&self) -> Result<(), Error> {
        get(&self.connection, &(self.resource.collection("") + "?limit=1"), METADATA_LIST).await.map(drop)
    }

    /// Whether the server's watch cache has a selected object. That costs it little, but may be a moment behind.
    pub async fn has_any_cached(&self, selection: &Selection) -> Result<bool, Error> {
        self.has_items(&(selection.path(&self.resource) + "resourceVersion=0"), METADATA_LIST).await
    }

    /// Asks the server's store whether a namespace has none of this kind.
    pub async fn is_empty(&self, namespace: &str) -> Result<bool, Error> {
        Ok(!self.has_items(&(self.resource.collection(namespace) + "?limit=1"), JSON).await?)
    }

    async fn has_items(&self, list_path: &str, accept: &str) -> Result<bool, Error> {
        #[derive(Deserialize)]
        struct Page {
            items: Option<Vec<IgnoredAny>>,
        }
        let body = get(&self.connection, list_path, accept).await?;
        Ok(serde_json::from_slice::<Page>(&body)?.items.is_some_and(|items| !items.is_empty()))
    }

    pub async fn create(&self, namespace: &str, object: &impl Serialize) -> Result<Object, Error> {
        self.write(Method::POST, self.resource.collection(namespace), JSON, to_body(object)?).await
    }

    /// What [`create`](Self::create) would store, after defaulting and admission.
    pub async fn preview_create(&self, namespace: &str, object: &Value) -> Result<Object, Error> {
        let path = self.resource.collection(namespace) + "?dryRun=All";
        self.write(Method::POST, path, JSON, to_body(object)?).await
    }

    /// Server-side apply, which takes any field that another manager has set differently.
    pub async fn apply(&self, key: &Key, object: &Value, manager: &str, effect: Effect) -> Result<Object, Error> {
        self.apply_to(key, Part::Main, object, manager, effect).await
    }

    pub(crate) async fn apply_to(
        &self,
        key: &Key,
        part: Part,
        object: &Value,
        manager: &str,
        effect: Effect,
    ) -> Result<Object, Error> {
        let manager = utf8_percent_encode(manager, NON_ALPHANUMERIC);
        let dry_run = if effect == Effect::Preview { "&dryRun=All" } else { "" };
        let query = format!("?fieldManager={manager}&force=true{dry_run}");
        let path = self.resource.path(key) + part.suffix() + &query;
        self.write(Method::PATCH, path, "application/apply-patch+yaml", to_body(object)?).await
    }

    pub async fn replace(&self, key: &Key, part: Part, object: &impl Serialize) -> Result<Object, Error> {
        self.write(Method::PUT, self.resource.path(key) + part.suffix(), JSON, to_body(object)?).await
    }

    /// What [`replace`](Self::replace) would store, after defaulting and admission.
    pub async fn preview_replace(&self, key: &Key, object: &Value) -> Result<Object, Error> {
        self.write(Method::PUT, self.resource.path(key) + "?dryRun=All", JSON, to_body(object)?).await
    }

    /// Applies a JSON merge patch. A resourceVersion in it is a precondition.
    pub async fn patch(&self, key: &Key, part: Part, patch: &impl Serialize) -> Result<Object, Error> {
        let path = self.resource.path(key) + part.suffix();
        self.write(Method::PATCH, path, "application/merge-patch+json", to_body(patch)?).await
    }

    /// Deletes the object with this UID and no other, and its dependents in the background. Returns what the server
    /// shows of it, if anything: an object with finalizers lingers.
    pub async fn delete(&self, key: &Key, uid: &str) -> Result<Option<Object>, Error> {
        let options = json!({"propagationPolicy": "Background", "preconditions": {"uid": uid}});
        match self.write(Method::DELETE, self.resource.path(key), JSON, serde_json::to_vec(&options)?).await {
            Ok(object) => Ok(Some(object).filter(|object| object.key() == key)),
            Err(error) if error.is_not_found() => Ok(None),
            Err(error) => Err(error),
        }
    }

    async fn write(&self, method: Method, path: String, content_type: &str, body: Vec<u8>) -> Result<Object, Error> {
        let head = Request::builder().method(method).uri(path).header(header::CONTENT_TYPE, content_type);
        let response = exchange(&self.connection, head.header(header::ACCEPT, JSON), body.into()).await?;
        if let Some(warnings) = &self.warnings {
            warnings.record(response.headers());
        }
        Ok(Object::read(response.body(), &self.resource)?)
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::{core::v1::Pod, rbac::v1::ClusterRole};

    use super::*;

    #[test]
    fn a_name_stays_one_path_segment() {
        let path = Resource::of::<ClusterRole>().path(&Key::new("", "a:b c?d#é"));
        assert_eq!(path, "/apis/rbac.authorization.k8s.io/v1/clusterroles/a:b%20c%3Fd%23%C3%A9");
        assert_eq!(Resource::of::<Pod>().path(&Key::new("ns", "a/exec")), "/api/v1/namespaces/ns/pods/a%2Fexec");
    }
}
