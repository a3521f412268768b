use std::sync::Arc;

use kube::api::ObjectMeta;
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    Decoder,
    packing::{Arrival, Packer},
    table::{Change, Epoch, Table},
};
use crate::{
    api::{Api, Error, Part, Resource},
    client::WatchHealth,
    object::{Key, Object},
    patch,
};

/// A cache that has synced, and the way to write to its kind. Only an [`Informer`](super::Informer) gives one out.
///
/// Each write's response goes into the cache, so the next read is not stale and the watch's echo is no news.
pub struct Store<T> {
    pub(super) api: Api,
    pub(super) table: Arc<Table<T>>,
    pub(super) decode: Decoder<T>,
    pub(super) packer: Option<Arc<Packer>>,
    pub(super) health: WatchHealth,
}

impl<T> Clone for Store<T> {
    fn clone(&self) -> Self {
        let Self { api, table, decode, packer, health } = self;
        Self { api: api.clone(), table: table.clone(), decode: *decode, packer: packer.clone(), health: health.clone() }
    }
}

impl<T> Store<T> {
    pub(super) fn take_in(&self, object: Object) -> serde_json::Result<Arrival<T>> {
        match &self.packer {
            Some(packer) => packer.take_in(object, self.decode),
            None => (self.decode)(object).map(Arrival::from),
        }
    }

    fn keep_response(&self, sent_in: Option<Epoch>, object: Object) -> serde_json::Result<Arc<T>> {
        let (key, version) = (object.key.clone(), object.version);
        let arrival = self.take_in(object)?;
        let value = arrival.value.clone();
        self.table.record(sent_in, &key, version, arrival);
        Ok(value)
    }
}

/// Ends a subscription when it is dropped.
#[must_use]
pub struct Subscription(Option<Box<dyn FnOnce() + Send + Sync>>);

impl Drop for Subscription {
    fn drop(&mut self) {
        if let Some(unsubscribe) = self.0.take() {
            unsubscribe();
        }
    }
}

impl<T: Send + Sync + 'static> Store<T> {
    /// For requests that must bypass the cache.
    pub fn api(&self) -> &Api {
        &self.api
    }

    /// False from a failure of the watch until the server accepts it again, and so during a fresh list.
    pub fn is_current(&self) -> bool {
        !self.health.is_broken()
    }

    pub fn get(&self, key: &Key) -> Option<Arc<T>> {
        self.table.get(key)
    }

    pub fn contains(&self, key: &Key) -> bool {
        self.table.contains(key)
    }

    pub fn all_keys(&self) -> Vec<Key> {
        self.table.all_keys()
    }

    /// For small caches: a packed one would decode everything at once.
    pub fn all(&self) -> Vec<(Key, Arc<T>)> {
        self.table.all()
    }

    /// The keys of the objects indexed under `term`, in order.
    pub fn keys(&self, term: &str) -> Vec<Key> {
        self.table.keys(term, usize::MAX)
    }

    pub fn any(&self, term: &str) -> bool {
        !self.table.keys(term, 1).is_empty()
    }

    /// The objects indexed under `term`, in order of their keys.
    pub fn find(&self, term: &str) -> Vec<Arc<T>> {
        self.keys(term).iter().filter_map(|key| self.get(key)).collect()
    }

    /// Calls `handler` for every object there is, and then for every change.
    ///
    /// It may read any cache and add to any queue. It must be quick, and must not subscribe or unsubscribe.
    pub fn subscribe(&self, handler: impl Fn(&Change<T>) + Send + Sync + 'static) -> Subscription {
        self.subscription(self.table.subscribe(Box::new(handler), true))
    }

    /// The same, without the objects that are there already.
    pub fn subscribe_to_changes(&self, handler: impl Fn(&Change<T>) + Send + Sync + 'static) -> Subscription {
        self.subscription(self.table.subscribe(Box::new(handler), false))
    }

    fn subscription(&self, id: u64) -> Subscription {
        let table = self.table.clone();
        Subscription(Some(Box::new(move || table.unsubscribe(id))))
    }

    /// Reads from the server, for a decision that a cache's word can't carry.
    pub async fn fetch(&self, key: &Key) -> Result<Option<T>, Error> {
        Ok(self.api.get(key).await?.map(self.decode).transpose()?)
    }

    /// Has [`confirms`](Self::confirms) ask about every version up to the server's latest. A watch can lag unnoticed,
    /// and another process may have acted on what it has yet to deliver.
    pub async fn doubt_the_past(&self) -> Result<(), Error> {
        self.table.doubt_until(self.api.try_list().await?.unwrap_or(u64::MAX));
        Ok(())
    }

    /// Whether an object is as new as this process can know. Only if it is in doubt, as after a cached list, is the
    /// server asked.
    pub async fn confirms(&self, key: &Key, metadata: &ObjectMeta) -> Result<bool, Error> {
        let version = metadata.resource_version.as_ref().and_then(|version| version.parse().ok());
        Ok(!self.table.is_hearsay(version) || self.api.get(key).await?.is_some_and(|live| live.version == version))
    }

    pub async fn create(&self, namespace: &str, object: &impl Serialize) -> Result<Arc<T>, Error> {
        self.record(self.api.create(namespace, object)).await
    }

    pub async fn replace(&self, key: &Key, part: Part, object: &impl Serialize) -> Result<Arc<T>, Error> {
        self.record(self.api.replace(key, part, object)).await
    }

    /// Provided that `metadata` is still current. The server reads no spec from this, and merging a patch costs it more.
    pub async fn replace_status(&self, metadata: &ObjectMeta, status: &impl Serialize) -> Result<Arc<T>, Error> {
        let Resource { api_version, kind, .. } = self.api.resource();
        let name = |part: &Option<String>| part.clone().unwrap_or_default();
        let body = json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "status": status});
        self.replace(&Key::new(&name(&metadata.namespace), &name(&metadata.name)), Part::Status, &body).await
    }

    pub async fn patch(&self, key: &Key, part: Part, patch: &impl Serialize) -> Result<Arc<T>, Error> {
        self.record(self.api.patch(key, part, patch)).await
    }

    pub async fn delete(&self, key: &Key, uid: &str) -> Result<(), Error> {
        let sent_in = self.table.epoch();
        if let Some(object) = self.api.delete(key, uid).await? {
            self.keep_response(sent_in, object)?;
        }
        Ok(())
    }

    /// Sends a write, and caches its response if `is_selected` says that the watch will follow the object. Any other
    /// would never leave the cache. The write also yields the object in the form that the caller wants back.
    pub async fn record_if<V>(
        &self,
        write: impl Future<Output = Result<(V, Object), Error>>,
        is_selected: fn(&V) -> bool,
    ) -> Result<V, Error> {
        let sent_in = self.table.epoch();
        let (view, object) = write.await?;
        if is_selected(&view) {
            self.keep_response(sent_in, object)?;
        }
        Ok(view)
    }

    async fn record(&self, write: impl Future<Output = Result<Object, Error>>) -> Result<Arc<T>, Error> {
        let sent_in = self.table.epoch();
        Ok(self.keep_response(sent_in, write.await?)?)
    }
}

impl<T: kube::Resource + Serialize + Send + Sync + 'static> Store<T> {
    /// Writes what differs between `old` and `new`, if anything does, provided that `old` is still current.
    pub async fn update(&self, part: Part, old: &T, new: &T) -> Result<Option<Arc<T>>, Error> {
        match patch::between(&serde_json::to_value(old)?, &serde_json::to_value(new)?) {
            Some(difference) => self.patch_if_current(part, old, difference).await.map(Some),
            None => Ok(None),
        }
    }

    /// Applies a merge patch, provided that `old` is still current.
    pub async fn patch_if_current(&self, part: Part, old: &T, difference: Value) -> Result<Arc<T>, Error> {
        let version = old.meta().resource_version.as_deref().unwrap_or_default();
        self.patch(&Key::of(old), part, &patch::guarded(difference, version)).await
    }
}
