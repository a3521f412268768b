use std::{convert::Infallible, pin::pin, sync::Arc, time::Duration};

use kube::api::ObjectMeta;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::{
    Decoder, IndexKey, Indexed, Indexer,
    compression::{CacheEntry, Compressor},
    recent::Recent,
    table::{Change, Epoch, Table},
};
use crate::{
    Subscription,
    api::{Api, Effect, Error, Part, Resource},
    client::WatchStatus,
    controller::{Replay, Watchable},
    object::{Key, Object},
    patch,
};

/// How long a slow write may hold up somebody else's change to the same object.
const ECHO_TIMEOUT: Duration = Duration::from_millis(500);

/// A cache that has synced, and the way to write to its kind. An [`Informer`](super::Informer) gives one out.
///
/// Each write's response goes into the cache, so the next read is not stale and the watch event for that write is
/// skipped. Under load, another writer's change to an object can wait for the response to ours, for half a second at most.
pub struct Store<T> {
    pub(super) api: Api,
    pub(super) table: Arc<Table<T>>,
    pub(super) decode: Decoder<T>,
    pub(super) compressor: Option<Arc<Compressor>>,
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
            compressor: self.compressor.clone(),
            status: self.status.clone(),
            task: self.task.clone(),
        }
    }
}

impl<T> Store<T> {
    pub(super) fn make_entry(&self, object: Object) -> serde_json::Result<CacheEntry<T>> {
        match &self.compressor {
            Some(compressor) => compressor.make_entry(object, self.decode),
            None => (self.decode)(object).map(CacheEntry::from),
        }
    }

    fn cache_response(&self, sent_in: Option<Epoch>, object: Object) -> serde_json::Result<Arc<T>> {
        let key = object.key.clone();
        let version = object.version;
        if let Some(echo) = self.table.claim_echo(&key, version) {
            return Ok(echo);
        }
        let entry = self.make_entry(object)?;
        let value = entry.value.clone();
        self.table.record(sent_in, &key, version, entry);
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
        self.table.keys(index_key, usize::MAX)
    }

    fn any(&self, index_key: &IndexKey<T>) -> bool {
        !self.table.keys(index_key, 1).is_empty()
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
    /// A cache with no list and no watch. It holds what is [loaded](Self::load) into it or written through it, so an
    /// object's absence means nothing until that object has been loaded.
    pub fn detached(api: Api, decode: Decoder<T>, index: Indexer<T>) -> Self {
        let table = Arc::new(Table::new(index, Recent::new(0, false)));
        table.end_list();
        let status = WatchStatus::detached(api.resource().clone());
        Self { api, table, decode, compressor: None, status, task: None }
    }

    /// Reads one object from the server into a [detached](Self::detached) cache, if it `is_selected`.
    pub async fn load(&self, key: &Key, is_selected: fn(&T) -> bool) -> Result<(), Error> {
        let Some(object) = self.api.get(key).await? else { return Ok(()) };
        let version = object.version;
        let entry = self.make_entry(object)?;
        if is_selected(&entry.value) {
            self.table.observe(key, version, || Some(entry));
        }
        Ok(())
    }

    /// An object's resourceVersion, without decoding it.
    pub fn version_of(&self, key: &Key) -> Option<u64> {
        self.table.version_of(key)
    }

    /// For requests that must bypass the cache.
    pub fn api(&self) -> &Api {
        &self.api
    }

    /// The length of an object's JSON, without decoding it. It is zero unless the cache is compressed.
    pub fn size_of(&self, key: &Key) -> usize {
        self.table.size_of(key)
    }

    /// Whether an object is indexed under `index_key`, without decoding it.
    pub fn is_indexed(&self, key: &Key, index_key: &IndexKey<T>) -> bool {
        self.table.is_indexed(key, index_key)
    }

    /// False from a failure of the watch until the server accepts it again, and so during a fresh list.
    pub fn is_watching(&self) -> bool {
        !self.status.is_broken()
    }

    /// False while a catch-up lists this kind again. See [`CatchUp`](crate::client::CatchUp) for who has to ask.
    pub fn is_synced(&self) -> bool {
        self.status.is_synced()
    }

    /// Shows `handler` each cached object, as if it had just been added.
    pub fn replay(&self, handler: impl Fn(&Change<T>)) {
        self.table.replay(&handler);
    }

    /// Reads from the server, for a decision that would be unsafe if the cache were stale.
    pub async fn fetch(&self, key: &Key) -> Result<Option<T>, Error> {
        Ok(self.api.get(key).await?.map(self.decode).transpose()?)
    }

    /// `key` must be the namespace and name of `object`.
    pub async fn create(&self, key: &Key, object: &impl Serialize) -> Result<Arc<T>, Error> {
        self.record(key, self.api.create(key.namespace(), object)).await
    }

    pub async fn replace(&self, key: &Key, part: Part, object: &impl Serialize) -> Result<Arc<T>, Error> {
        self.record(key, self.api.replace(key, part, object)).await
    }

    /// Fails with a conflict unless `metadata` has the current resourceVersion. It sends a PUT without the spec, which
    /// the status subresource ignores, because a patch costs the server more.
    pub async fn replace_status(&self, metadata: &ObjectMeta, status: &impl Serialize) -> Result<Arc<T>, Error> {
        let Resource { api_version, kind, .. } = self.api.resource();
        let name = |part: &Option<String>| part.clone().unwrap_or_default();
        let body = json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "status": status});
        self.replace(&Key::new(&name(&metadata.namespace), &name(&metadata.name)), Part::Status, &body).await
    }

    pub async fn patch(&self, key: &Key, part: Part, patch: &impl Serialize) -> Result<Arc<T>, Error> {
        self.record(key, self.api.patch(key, part, patch)).await
    }

    /// Server-side apply, as the field manager `manager`.
    pub async fn apply(&self, key: &Key, part: Part, object: &Value, manager: &str) -> Result<Arc<T>, Error> {
        self.record(key, self.api.apply_to(key, part, object, manager, Effect::Store)).await
    }

    pub async fn delete(&self, key: &Key, uid: &str) -> Result<(), Error> {
        let sent_in = self.table.epoch();
        if let Some(object) = self.api.delete(key, uid).await? {
            self.cache_response(sent_in, object)?;
        }
        Ok(())
    }

    /// Sends a write, and caches its response if `is_selected` says that the watch will follow the object. The watch
    /// would never report the deletion of any other. `write` also yields the object in the form that is returned.
    pub async fn record_if<V>(
        &self,
        key: &Key,
        write: impl Future<Output = Result<(V, Object), Error>>,
        is_selected: fn(&V) -> bool,
    ) -> Result<V, Error> {
        let cache = |sent_in, (view, object)| {
            if is_selected(&view) {
                self.cache_response(sent_in, object)?;
            }
            Ok(view)
        };
        self.send(key, write, cache).await
    }

    async fn record(&self, key: &Key, write: impl Future<Output = Result<Object, Error>>) -> Result<Arc<T>, Error> {
        self.send(key, write, |sent_in, object| self.cache_response(sent_in, object)).await
    }

    /// Awaits a write to `key`, and passes its response to `cache`.
    async fn send<Response, Cached>(
        &self,
        key: &Key,
        write: impl Future<Output = Result<Response, Error>>,
        cache: impl FnOnce(Option<Epoch>, Response) -> serde_json::Result<Cached>,
    ) -> Result<Cached, Error> {
        let sent_in = self.table.epoch();
        let mut write = pin!(write);
        // Holding an echo saves CPU. Without load, it is better that the next stage starts on whichever comes first.
        if self.api.connection().is_batching()
            && let Some(_holding) = self.table.expect_echo(key)
            && let Ok(response) = timeout(ECHO_TIMEOUT, &mut write).await
        {
            return Ok(cache(sent_in, response?)?);
        }
        Ok(cache(sent_in, write.await?)?)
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

#[cfg(test)]
mod tests {
    use std::future::pending;

    use futures::poll;
    use k8s_openapi::api::core::v1::Pod;

    use super::*;
    use crate::{
        cache::{typed, unindexed},
        client::{Connection, Fence},
    };

    fn config() -> kube::Config {
        kube::Config::new("http://127.0.0.1:1".parse().unwrap())
    }

    fn store_on(connection: &Connection) -> Store<Value> {
        Store::detached(Api::of::<Pod>(connection), typed, unindexed)
    }

    fn edit_by_another_writer(store: &Store<Value>, key: &Key, version: u64) {
        store.table.observe(key, Some(version), || Some(json!({}).into()));
    }

    #[tokio::test(start_paused = true)]
    async fn a_write_that_hangs_or_is_cancelled_holds_up_another_writers_change_only_briefly() {
        let (connection, _load) = Connection::under_load(&config()).await;
        let store = store_on(&connection);
        let key = Key::new("shop", "web");

        let mut hanging = Box::pin(store.record(&key, pending()));
        assert!(poll!(&mut hanging).is_pending());
        edit_by_another_writer(&store, &key, 1);
        assert_eq!(store.version_of(&key), None);
        timeout(2 * ECHO_TIMEOUT, &mut hanging).await.unwrap_err();
        assert_eq!(store.version_of(&key), Some(1));

        let mut cancelled = Box::pin(store.record(&key, pending()));
        assert!(poll!(&mut cancelled).is_pending());
        edit_by_another_writer(&store, &key, 2);
        assert_eq!(store.version_of(&key), Some(1));
        drop(cancelled);
        assert_eq!(store.version_of(&key), Some(2));
    }

    #[tokio::test]
    async fn without_load_no_change_is_held() {
        let store = store_on(&Connection::new(&config(), None, Fence::open()).unwrap());
        let key = Key::new("shop", "web");
        let mut hanging = Box::pin(store.record(&key, pending()));
        assert!(poll!(&mut hanging).is_pending());
        edit_by_another_writer(&store, &key, 1);
        assert_eq!(store.version_of(&key), Some(1));
    }
}
