//! Requests for objects of several kinds, as plain JSON, with errors that name the object.

use keelson_api::{keys::annotation, meta::StringMap};
use keelson_core::object::{ObjectExt, names::digest};
use keelson_runtime::client::{Connection, SendError};
use kube::{
    Resource,
    api::{
        ApiResource, DeleteParams, DynamicObject, GetParams, GroupVersionKind, ListParams, Patch, PatchParams,
        PostParams, Preconditions,
    },
    core::{Request, request},
};
use serde_json::{Value, json};

use crate::Error;

const FIELD_MANAGER: &str = "keelson-install";

/// An API version and a kind.
pub(crate) type Kind<'a> = (&'a str, &'a str);

pub(crate) const SECRET: Kind = ("v1", "Secret");
pub(crate) const POD: Kind = ("v1", "Pod");
/// What a control plane has in its host, with the workloads first.
pub(crate) const HOST_KINDS: [Kind; 5] = [
    ("apps/v1", "Deployment"),
    ("apps/v1", "StatefulSet"),
    ("policy/v1", "PodDisruptionBudget"),
    ("v1", "Service"),
    SECRET,
];

pub(crate) struct Server(kube::Client);

impl Server {
    pub(crate) fn new(connection: &Connection) -> Self {
        Self(connection.client())
    }

    pub(crate) async fn version(&self) -> Result<String, Error> {
        let version = self.0.apiserver_version().await.map_err(|error| failure("ask for the version".into(), error))?;
        Ok(version.git_version)
    }

    /// In every namespace, if none is given.
    pub(crate) async fn list(&self, kind: Kind<'_>, namespace: &str, params: &ListParams) -> Result<Vec<Value>, Error> {
        let action = format!("list the {}", resource(kind).plural);
        let mut list = self.send(action, collection(kind, namespace).list(params)).await?;
        let Value::Array(mut items) = list["items"].take() else { return Ok(Vec::new()) };
        for item in &mut items {
            (item["apiVersion"], item["kind"]) = (json!(kind.0), json!(kind.1));
        }
        Ok(items)
    }

    /// The stored object of the same kind and name.
    pub(crate) async fn get(&self, like: &Value) -> Result<Option<Value>, Error> {
        let request = collection_of(like).get(like.name(), &GetParams::default());
        unless_absent(self.send(format!("read the {}", title(like)), request).await)
    }

    pub(crate) async fn create(&self, object: &Value) -> Result<Value, Error> {
        let params = PostParams { field_manager: Some(FIELD_MANAGER.into()), dry_run: false };
        let request = collection_of(object).create(&params, object.to_string().into_bytes());
        self.send(format!("create the {}", title(object)), request).await
    }

    /// Server-side apply: it takes back our fields, drops those that we no longer set, and leaves everyone else's.
    pub(crate) async fn apply(&self, object: &Value, dry_run: bool) -> Result<Value, Error> {
        let params = PatchParams { dry_run, ..PatchParams::apply(FIELD_MANAGER).force() };
        let request = collection_of(object).patch(object.name(), &params, &Patch::Apply(object));
        self.send(format!("write the {}", title(object)), request).await
    }

    /// Deletes the object that was read, and no later one of its name.
    pub(crate) async fn delete(&self, stored: &Value) -> Result<(), Error> {
        self.delete_at(stored, None).await
    }

    /// Fails with a conflict if the object has changed since it was read.
    pub(crate) async fn delete_unchanged(&self, stored: &Value) -> Result<(), Error> {
        self.delete_at(stored, Some(stored.str_at(&["metadata", "resourceVersion"]).into())).await
    }

    async fn delete_at(&self, stored: &Value, resource_version: Option<String>) -> Result<(), Error> {
        let uid = Some(stored.str_at(&["metadata", "uid"]).into());
        let params = DeleteParams::background().preconditions(Preconditions { uid, resource_version });
        let request = collection_of(stored).delete(stored.name(), &params);
        unless_absent(self.send(format!("delete the {}", title(stored)), request).await).map(drop)
    }

    async fn send(
        &self,
        action: String,
        request: Result<http::Request<Vec<u8>>, request::Error>,
    ) -> Result<Value, Error> {
        let answer = async { self.0.request(request.map_err(kube::Error::BuildRequest)?).await };
        answer.await.map_err(|error| failure(action, error))
    }
}

fn failure(action: String, error: kube::Error) -> Error {
    match error {
        kube::Error::Api(status) => Error::Request { action, code: Some(status.code), cause: status.message },
        other => Error::Request { action, code: None, cause: SendError::from(other).to_string() },
    }
}

fn unless_absent(answer: Result<Value, Error>) -> Result<Option<Value>, Error> {
    answer.map(Some).or_else(|error| if error.has_code(404) { Ok(None) } else { Err(error) })
}

pub(crate) fn resource((api_version, kind): Kind) -> ApiResource {
    let (group, version) = keelson_core::object::split_api_version(api_version);
    ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind))
}

fn collection(kind: Kind, namespace: &str) -> Request {
    Request::new(DynamicObject::url_path(&resource(kind), Some(namespace).filter(|name| !name.is_empty())))
}

fn collection_of(object: &Value) -> Request {
    collection((object.api_version(), object.kind()), object.namespace())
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

/// Notes a digest of the object in it, which shows a later pass that a field has been dropped from the description.
pub(crate) fn stamped(mut object: Value) -> Value {
    object["metadata"]["annotations"][annotation::FINGERPRINT] = json!(digest(object.to_string().as_bytes()));
    object
}

/// Whether `stored` has everything that `desired` sets. Servers add defaults, so the two are never equal.
pub(crate) fn covers(stored: &Value, desired: &Value) -> bool {
    match desired {
        Value::Object(fields) => fields.iter().all(|(key, field)| covers(&stored[key], field)),
        Value::Array(items) => {
            let have = stored.as_array().map_or(&[][..], Vec::as_slice);
            have.len() == items.len() && have.iter().zip(items).all(|(have, item)| covers(have, item))
        }
        _ => stored == desired,
    }
}
