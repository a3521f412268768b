//! A command's requests for the objects of one kind.

use std::{marker::PhantomData, sync::Arc};

use bytes::Bytes;
use http::{HeaderValue, header};
use kube::{
    ResourceExt,
    api::{DeleteParams, ListMeta, ListParams, PostParams, Preconditions},
    core::{PartialObjectMeta, Request, request},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};

use super::{RequestError, Server};
use crate::{
    Key,
    api::{self, Api, Detail, Effect, Part, Resource},
    cache::Selection,
    patch,
};

/// How often [`Objects::update`] tries before it returns a conflict.
const UPDATE_ATTEMPTS: usize = 5;

/// The objects of one kind on one [`Server`], in one namespace if one was given, and read as `T`.
pub struct Objects<'a, T> {
    server: &'a Server,
    api: Api,
    namespace: String,
    description: Option<String>,
    read_as: PhantomData<fn() -> T>,
}

/// One answer to a list request.
pub struct ListPage {
    /// Each item has its `apiVersion` and `kind`, and keeps its `managedFields`.
    pub items: Vec<Value>,
    /// Set if the server has more items.
    pub continue_token: Option<String>,
}

impl<'a, T> Objects<'a, T> {
    pub(super) fn new(server: &'a Server, resource: Resource, namespace: &str) -> Self {
        let api = Api::new(server.connection(), resource);
        Self { server, api, namespace: namespace.into(), description: None, read_as: PhantomData }
    }

    /// Errors and the observer then say `action`, in place of a verb and a name such as `update Secret shop/keys`.
    #[must_use]
    pub fn described_as(self, action: impl Into<String>) -> Self {
        Self { description: Some(action.into()), ..self }
    }

    pub fn server(&self) -> &Server {
        self.server
    }

    /// The object's kind and name, such as `Secret shop/keys`.
    pub fn describe(&self, name: &str) -> String {
        format!("{} {}", self.api.resource().kind, self.key(name))
    }

    /// Sends a single list request, which `params` may limit or continue.
    pub async fn list_page(&self, params: &ListParams, detail: Detail) -> Result<ListPage, RequestError> {
        #[derive(Deserialize)]
        struct List {
            #[serde(default)]
            metadata: ListMeta,
            items: Option<Vec<Map<String, Value>>>,
        }
        let body = self.send(self.collection().list(params), detail.media_type()).await;
        let list = body.and_then(|body| Ok(serde_json::from_slice::<List>(&body)?));
        let list = list.map_err(|error| self.list_error(error))?;

        let items = list.items.into_iter().flatten().map(|item| self.with_kind(item)).collect();
        Ok(ListPage { items, continue_token: list.metadata.continue_.filter(|token| !token.is_empty()) })
    }

    /// Reads every page, and holds in memory only the items that `keep` accepts.
    pub async fn list_filtered(
        &self,
        params: &ListParams,
        detail: Detail,
        keep: impl Fn(&Value) -> bool,
    ) -> Result<Vec<Value>, RequestError> {
        let read = |item: &[u8]| Ok(Some(self.with_kind(serde_json::from_slice(item)?)).filter(&keep));
        self.api.list_with(&self.selection(params), detail, read).await.map_err(|error| self.list_error(error))
    }

    /// Reads every page, and passes each item's JSON to `read` as the server sent it, so that an item which can't be
    /// decoded fails no other. An item may lack `apiVersion` and `kind`, and is passed again if the list restarts.
    pub async fn list_raw<U>(
        &self,
        params: &ListParams,
        detail: Detail,
        read: impl Fn(&[u8]) -> Option<U>,
    ) -> Result<Vec<U>, RequestError> {
        let listed = self.api.list_with(&self.selection(params), detail, |item| Ok(read(item))).await;
        listed.map_err(|error| self.list_error(error))
    }

    fn with_kind(&self, mut item: Map<String, Value>) -> Value {
        let resource = self.api.resource();
        item.insert("apiVersion".into(), json!(resource.api_version));
        item.insert("kind".into(), json!(resource.kind));
        Value::Object(item)
    }

    fn selection(&self, params: &ListParams) -> Selection {
        Selection {
            namespace: Some(self.namespace.clone()),
            labels: params.label_selector.clone(),
            fields: params.field_selector.clone(),
        }
    }

    /// Sends a JSON merge patch. A UID or a resourceVersion in the patch is a precondition.
    pub async fn patch(&self, name: &str, part: Part, patch: &Value) -> Result<(), RequestError> {
        let action = self.action("update", name);
        self.server.write(&action, self.api.patch(&self.key(name), part, patch)).await.map(drop)
    }

    /// Reads the object, lets `change` edit it, and writes the difference. After a conflict it starts again. Nothing
    /// is written if the object is gone, or if `change` leaves it as it was.
    pub async fn update(&self, name: &str, part: Part, change: impl Fn(&mut Value)) -> Result<(), RequestError> {
        let mut attempts = 1;
        loop {
            let Some(old) = self.get_as::<Value>(name).await? else { return Ok(()) };
            let mut new = old.clone();
            change(&mut new);
            let Some(difference) = patch::between(&old, &new) else { return Ok(()) };
            let resource_version = old["metadata"]["resourceVersion"].as_str().unwrap_or_default();
            match self.patch(name, part, &patch::guarded(difference, resource_version)).await {
                Err(error) if error.is_conflict() && attempts < UPDATE_ATTEMPTS => attempts += 1,
                outcome => return outcome,
            }
        }
    }

    /// Deletes the object that has this UID, and never a later one of the same name.
    pub async fn delete(&self, name: &str, uid: &str) -> Result<(), RequestError> {
        self.delete_if(name, Preconditions { uid: Some(uid.into()), resource_version: None }).await
    }

    /// Deletes the object, and its dependents in the background. An object that is already gone is no error.
    pub async fn delete_if(&self, name: &str, preconditions: Preconditions) -> Result<(), RequestError> {
        let request = self.collection().delete(name, &DeleteParams::background().preconditions(preconditions));
        match self.server.write(&self.action("delete", name), self.send(request, api::JSON)).await {
            Err(error) if error.is_not_found() => Ok(()),
            outcome => outcome.map(drop),
        }
    }

    async fn get_as<U: DeserializeOwned>(&self, name: &str) -> Result<Option<U>, RequestError> {
        let found = self.api.get(&self.key(name)).await;
        let parsed = found.and_then(|found| Ok(found.map(|object| object.parse()).transpose()?));
        parsed.map_err(|error| self.server.error(&self.action("read", name), error))
    }

    async fn list_as<U: DeserializeOwned>(&self, params: &ListParams, detail: Detail) -> Result<Vec<U>, RequestError> {
        let objects = self.api.list(&self.selection(params), detail).await;
        let parsed = objects.and_then(|objects| objects.into_iter().map(|object| Ok(object.parse()?)).collect());
        parsed.map_err(|error| self.list_error(error))
    }

    fn key(&self, name: &str) -> Key {
        Key::new(&self.namespace, name)
    }

    fn action(&self, verb: &str, name: &str) -> String {
        self.description.clone().unwrap_or_else(|| format!("{verb} {}", self.describe(name)))
    }

    fn list_error(&self, error: api::Error) -> RequestError {
        let action = self.description.clone().unwrap_or_else(|| format!("list {}", self.api.resource().plural));
        self.server.error(&action, error)
    }

    fn collection(&self) -> Request {
        Request::new(self.api.resource().collection(&self.namespace))
    }

    /// Sends a request that needs a parameter which [`Api`] does not offer.
    async fn send(
        &self,
        request: Result<http::Request<Vec<u8>>, request::Error>,
        accept: &'static str,
    ) -> Result<Bytes, api::Error> {
        let mut request = request.map_err(|error| api::Error::Request(Arc::new(error)))?.map(Bytes::from);
        request.headers_mut().insert(header::ACCEPT, HeaderValue::from_static(accept));
        let response = self.server.connection().send(request).await?;
        if response.status().is_success() {
            Ok(response.into_body())
        } else {
            Err(api::Error::from_response(&response))
        }
    }
}

impl<T: DeserializeOwned> Objects<'_, T> {
    /// The object, without its `managedFields`.
    pub async fn get(&self, name: &str) -> Result<Option<T>, RequestError> {
        self.get_as(name).await
    }

    /// Every object that the selectors in `params` match, without its `managedFields`.
    pub async fn list(&self, params: &ListParams, detail: Detail) -> Result<Vec<T>, RequestError> {
        self.list_as(params, detail).await
    }
}

impl<T: Serialize + DeserializeOwned + Clone> Objects<'_, T> {
    /// Returns what the server stored, or `object` itself in a dry run.
    pub async fn create(&self, object: &T) -> Result<T, RequestError> {
        self.create_with(object, &PostParams::default()).await
    }

    /// Like [`Self::create`], for a caller that names its field manager.
    pub async fn create_with(&self, object: &T, params: &PostParams) -> Result<T, RequestError> {
        let body = json!(object);
        let action = self.action("create", body["metadata"]["name"].as_str().unwrap_or_default());
        let request = async {
            let request = self.collection().create(params, body.to_string().into_bytes());
            Ok(serde_json::from_slice(&self.send(request, api::JSON).await?)?)
        };
        Ok(self.server.write(&action, request).await?.unwrap_or_else(|| object.clone()))
    }
}

impl Objects<'_, Value> {
    /// Server-side apply, which takes over any field that another manager has set differently. Returns what the
    /// server stored or, with [`Effect::Preview`], would store. A dry run returns `object` itself.
    pub async fn apply(&self, object: &Value, field_manager: &str, effect: Effect) -> Result<Value, RequestError> {
        let name = object["metadata"]["name"].as_str().unwrap_or_default();
        let request = async { Ok(self.api.apply(&self.key(name), object, field_manager, effect).await?.parse()?) };
        Ok(self.server.write(&self.action("write", name), request).await?.unwrap_or_else(|| object.clone()))
    }
}

impl<K: kube::Resource> Objects<'_, K> {
    pub async fn list_metadata(&self) -> Result<Vec<PartialObjectMeta<K>>, RequestError> {
        self.list_as(&ListParams::default(), Detail::Metadata).await
    }

    /// Patches the object that was read, and fails on a later one of the same name. A merge patch is used because
    /// aggregated API servers take it too.
    pub async fn patch_object(&self, object: &K, mut patch: Value) -> Result<(), RequestError> {
        patch["metadata"]["uid"] = json!(object.uid());
        self.patch(&object.name_any(), Part::Main, &patch).await
    }

    /// Deletes the object that was read, unless it is already gone or being deleted.
    pub async fn delete_object(&self, object: &K) -> Result<(), RequestError> {
        if object.meta().deletion_timestamp.is_some() {
            return Ok(());
        }
        self.delete_if(&object.name_any(), Preconditions { uid: object.uid(), resource_version: None }).await
    }
}
