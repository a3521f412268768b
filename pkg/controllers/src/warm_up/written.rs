//! The versions of the templates, bindings and Works that the warm-up has acted on.

use std::{collections::BTreeSet, time::Duration};

use dashmap::DashMap;
use keelson_core::object::{Gvk, ObjectId};
use keelson_runtime::{
    Key,
    cache::{Indexed, Store},
};
use keelson_state::{HubState, key_of};
use tokio::{
    sync::Mutex,
    time::{Instant, sleep},
};

const POLL_PERIOD: Duration = Duration::from_millis(10);
/// How long a cache gets to show those versions, before its kind is listed again.
const CACHE_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Written {
    templates: DashMap<ObjectId, Option<u64>>,
    bindings: DashMap<Key, Option<u64>>,
    works: DashMap<Key, Option<u64>>,
    /// Held while an edit is written to the hub, so that the end of the lists doesn't cut a write off. It might still be
    /// stored, at a version that nobody knows.
    pub(super) hub_writes: Mutex<()>,
}

impl Written {
    /// Must come before a binding is written from the template that `view` has.
    pub(super) fn note_template(&self, view: &HubState, id: &ObjectId) {
        let version = view.templates.store(&id.gvk).and_then(|templates| templates.version_of(&key_of(id)));
        self.templates.insert(id.clone(), version);
    }

    pub(super) fn has_template(&self, id: &ObjectId) -> bool {
        self.templates.contains_key(id)
    }

    /// A controller could neither render nor update an older binding, and would wait for as long as its watch is stalled.
    pub(super) fn note_binding(&self, view: &HubState, key: Key) {
        let version = view.bindings.store(&key).version_of(&key);
        self.bindings.insert(key, version);
    }

    /// Must come before any Work that `view` has is executed.
    pub(super) fn note_works(&self, view: &HubState) {
        for key in view.works.all_keys() {
            let version = view.works.version_of(&key);
            self.works.insert(key, version);
        }
    }

    /// Returns once no cache of `hub` can show an older version. A kind of template that is still being listed by then
    /// counts as unknown until that ends, and holds up no other.
    pub(super) async fn until_cached(&self, hub: &HubState) {
        let started = Instant::now();
        while !self.kinds_behind(hub).is_empty() && started.elapsed() < CACHE_TIMEOUT {
            sleep(POLL_PERIOD).await;
        }
        for gvk in self.kinds_behind(hub) {
            tracing::info!(kind = gvk.kind, "its cache may lack an edit that has been sent, so it is listed again");
            hub.connection.catch_up_kind(&gvk.api_version, &gvk.kind).await;
        }
    }

    fn kinds_behind(&self, hub: &HubState) -> BTreeSet<Gvk> {
        let mut kinds = BTreeSet::new();
        for noted in &self.templates {
            let (id, version) = noted.pair();
            // A list that is under way may have begun before the edit.
            if !hub.templates.store(&id.gvk).is_some_and(|templates| has_reached(&templates, &key_of(id), *version)) {
                kinds.insert(id.gvk.clone());
            }
        }
        for noted in &self.bindings {
            kinds.extend(kind_if_behind(hub.bindings.store(noted.key()), noted.key(), *noted.value()));
        }
        for noted in &self.works {
            kinds.extend(kind_if_behind(&hub.works, noted.key(), *noted.value()));
        }
        kinds
    }
}

fn kind_if_behind<T: Send + Sync + 'static>(cache: &Store<T>, key: &Key, version: Option<u64>) -> Option<Gvk> {
    let resource = cache.api().resource();
    (!has_reached(cache, key, version)).then(|| Gvk::new(&resource.api_version, &resource.kind))
}

/// Each noted object had its binding or its Work before the lists began. So one that a cache lacks has been deleted since.
fn has_reached<T: Send + Sync + 'static>(cache: &Store<T>, key: &Key, version: Option<u64>) -> bool {
    !cache.contains(key) || (version.is_some() && cache.version_of(key) >= version)
}
