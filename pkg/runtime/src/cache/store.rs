use std::{convert::Infallible, sync::Arc};

use kube::api::ObjectMeta;
use serde::Serialize;
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::{
    Decoder, IndexKey, Indexed,
    packing::{Arrival, Packer},
    table::{Change, Epoch, Table},
};
use crate::{
    Subscription,
    api::{Api, Error, Part, Resource},
    client::WatchStatus,
    controller::{Replay, Watchable},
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
    pub(super) status: WatchStatus,
    /// The watch, which ends with the last clone. The clone that the watch itself writes to has none.
    pub(super) task: Option<Arc<AbortOnDropHandle<Infallible>>>,
}

impl<T> Clone for Store<T> {
    fn clone(&self) -> Self {
        Self {
            api: self.api.clone(),
            table: self.table.clone(),
            decode: self.decode,
            packer: self.packer.clone(),
            status: self.status.clone(),
            task: self.task.clone(),
        }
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

impl<T: Send + Sync> Indexed<T> for Store<T> {
    fn get(&self, key: &Key) -> Option<Arc<T>> {
        self.table.get(key)
    }

    fn contains(&self, key: &Key) -> bool {
        self.table.contains(key)
    }

    fn all_keys(&self) -> Vec<Key> {
        self.table.all_keys()
    }

    fn keys(&self, index_key: &IndexKey<T>) -> Vec<Key> {
        self.table.keys(&index_key.text, usize::MAX)
    }

    fn any(&self, index_key: &IndexKey<T>) -> bool {
        !self.table.keys(&index_key.text, 1).is_empty()
    }
}

impl<T: Send + Sync + 'static> Watchable<T> for Store<T> {
    fn subscribe(&self, replay: Replay, handler: impl Fn(&Change<T>) + Clone + Send + Sync + 'static) -> Subscription {
        let id = self.table.subscribe(Box::new(handler), replay == Replay::Existing);
        Subscription::new(Unsubscribe { table: self.table.clone(), id })
    }
}

struct Unsubscribe<T> {
    table: Arc<Table<T>>,
    id: u64,
}

impl<T> Drop for Unsubscribe<T> {
    fn drop(&mut self) {
        self.table.unsubscribe(self.id);
    }
}

impl<T: Send + Sync + 'static> Store<T> {
    /// For requests that must bypass the cache.
    pub fn api(&self) -> &Api {
        &self.api
    }

    /// False from a failure of the watch until the server accepts it again, and so during a fresh list.
    pub fn is_watching(&self) -> bool {
        !self.status.is_broken()
    }

    /// False while a catch-up lists this kind again. See [`CacheOptions`](super::CacheOptions) for who has to ask.
    pub fn is_synced(&self) -> bool {
        self.status.is_synced()
    }

    /// Shows `handler` each cached object, as if it had just been added.
    pub fn replay(&self, handler: impl Fn(&Change<T>)) {
        self.table.replay(&handler);
    }

    /// Reads from the server, for a decision that a cache's word can't carry.
    pub async fn fetch(&self, key: &Key) -> Result<Option<T>, Error> {
        Ok(self.api.get(key).await?.map(self.decode).transpose()?)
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
