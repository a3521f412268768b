//! The versions of the templates and Works that the warm-up has acted on.

use std::time::Duration;

use dashmap::DashMap;
use keelson_core::object::ObjectId;
use keelson_runtime::{
    Key,
    cache::{Indexed, Store},
};
use keelson_state::{HubState, key_of};
use tokio::time::sleep;

const POLL_PERIOD: Duration = Duration::from_millis(10);

/// Bindings are left out. A cached binding that is behind its template renders nothing, and can't be overwritten.
#[derive(Default)]
pub(super) struct Written {
    templates: DashMap<ObjectId, Option<u64>>,
    works: DashMap<Key, Option<u64>>,
}

impl Written {
    /// Must come before any write that is made from the template that `view` has.
    pub(super) fn note_template(&self, view: &HubState, id: &ObjectId) {
        let version = view.templates.store(&id.gvk).and_then(|templates| templates.version_of(&key_of(id)));
        self.templates.insert(id.clone(), version);
    }

    pub(super) fn has_template(&self, id: &ObjectId) -> bool {
        self.templates.contains_key(id)
    }

    /// Must come before any Work that `view` has is executed.
    pub(super) fn note_works(&self, view: &HubState) {
        for key in view.works.all_keys() {
            let version = view.works.version_of(&key);
            self.works.insert(key, version);
        }
    }

    pub(super) async fn until_cached(&self, hub: &HubState) {
        while !self.is_cached(hub) {
            sleep(POLL_PERIOD).await;
        }
    }

    fn is_cached(&self, hub: &HubState) -> bool {
        let has_template = |id: &ObjectId, version| {
            hub.templates.store(&id.gvk).is_some_and(|templates| has_reached(&templates, &key_of(id), version))
        };
        self.templates.iter().all(|noted| has_template(noted.key(), *noted.value()))
            && self.works.iter().all(|noted| has_reached(&hub.works, noted.key(), *noted.value()))
    }
}

/// Each noted object had its binding or its Work before the lists began. So one that a cache lacks has been deleted since.
fn has_reached<T: Send + Sync + 'static>(cache: &Store<T>, key: &Key, version: Option<u64>) -> bool {
    !cache.contains(key) || (version.is_some() && cache.version_of(key) >= version)
}
