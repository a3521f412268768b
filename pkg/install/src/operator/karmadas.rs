//! The cache of `Karmada` resources, and the writes to them.

use std::sync::Arc;

use keelson_api::operator::Karmada;
use keelson_runtime::{
    Key,
    api::{self, Api, Part},
    client::Connection,
    patch,
};
use kube::{
    api::DynamicObject,
    runtime::{
        reflector::{self, ObjectRef, Store, store::Writer},
        watcher::Event,
    },
};
use parking_lot::Mutex;
use serde_json::json;

use super::validation::external_etcd;

/// The response to each write goes into the cache. Otherwise a reconcile could compare a new status with a stale one,
/// find them equal, and leave the stored status wrong.
pub(super) struct KarmadaCache {
    store: Store<Karmada>,
    writer: Mutex<Writer<Karmada>>,
}

impl KarmadaCache {
    pub(super) fn new() -> Self {
        let (store, writer) = reflector::store();
        Self { store, writer: Mutex::new(writer) }
    }

    pub(super) fn store(&self) -> Store<Karmada> {
        self.store.clone()
    }

    pub(super) fn all(&self) -> Vec<Arc<Karmada>> {
        self.store.state()
    }

    /// Takes in a watch event, and returns the instances that it calls to reconcile. A list returns none.
    pub(super) fn apply(&self, event: Event<DynamicObject>) -> Vec<Karmada> {
        let mut writer = self.writer.lock();
        match event {
            Event::Init => writer.apply_watcher_event(&Event::Init),
            Event::InitDone => writer.apply_watcher_event(&Event::InitDone),
            Event::InitApply(object) => {
                let last_readable = self.cached(&Key::of(&object));
                if let Some(karmada) = decode_or_log(object).or(last_readable.map(Arc::unwrap_or_clone)) {
                    writer.apply_watcher_event(&Event::InitApply(karmada));
                }
            }
            Event::Apply(object) => {
                let Some(new) = decode_or_log(object) else { return Vec::new() };
                let old = self.cached(&Key::of(&new));
                if old.as_ref().is_some_and(|old| !is_newer(&new, old)) {
                    return Vec::new();
                }
                writer.apply_watcher_event(&Event::Apply(new.clone()));
                return self.affected_by_update(old.as_deref(), new);
            }
            Event::Delete(object) => {
                let deleted = Karmada { metadata: object.metadata, ..Karmada::default() };
                writer.apply_watcher_event(&Event::Delete(deleted.clone()));
                return self.on_external_etcd().chain([deleted]).collect();
            }
        }
        Vec::new()
    }

    fn affected_by_update(&self, old: Option<&Karmada>, new: Karmada) -> Vec<Karmada> {
        match old {
            Some(old) if old.spec != new.spec => self.on_external_etcd().chain([new]).collect(),
            // Reconciling on a change of status alone would let a failing instance skip its backoff.
            Some(old) if old.status != new.status => Vec::new(),
            _ => vec![new],
        }
    }

    /// These may be waiting for an etcd prefix, which another instance's edit or deletion can set free.
    fn on_external_etcd(&self) -> impl Iterator<Item = Karmada> {
        self.store.state_filter(|karmada| external_etcd(&karmada.spec).is_some()).into_iter().map(Arc::unwrap_or_clone)
    }

    fn cached(&self, key: &Key) -> Option<Arc<Karmada>> {
        self.store.get(&ObjectRef::new(key.name()).within(key.namespace()))
    }

    /// Patches what differs between `old` and `new`, provided that `old` is still current. Returns what is then stored.
    pub(super) async fn update(
        &self,
        host: &Connection,
        part: Part,
        old: &Karmada,
        new: Karmada,
    ) -> Result<Karmada, api::Error> {
        let Some(difference) = patch::between(&json!(old), &json!(new)) else { return Ok(new) };
        let patch = patch::guarded(difference, old.metadata.resource_version.as_deref().unwrap_or_default());
        let key = Key::of(old);
        let stored = decode(Api::of::<Karmada>(host).patch(&key, part, &patch).await?.parse()?)?;

        let mut writer = self.writer.lock();
        // If the cache has moved on meanwhile, the watch has already delivered this write or something later.
        if self.cached(&key).is_some_and(|cached| cached.metadata.resource_version == old.metadata.resource_version) {
            writer.apply_watcher_event(&Event::Apply(stored.clone()));
        }
        Ok(stored)
    }
}

/// A version that is not a number can't be ordered, and counts as newer.
fn is_newer(new: &Karmada, old: &Karmada) -> bool {
    let version = |karmada: &Karmada| karmada.metadata.resource_version.as_ref()?.parse::<u64>().ok();
    version(new).zip(version(old)).is_none_or(|(new, old)| new > old)
}

fn decode(mut object: DynamicObject) -> serde_json::Result<Karmada> {
    object.metadata.managed_fields = None;
    // A resource may have no spec at all.
    if object.data["spec"].is_null() {
        object.data["spec"] = json!({});
    }
    serde_json::from_value(json!(object))
}

fn decode_or_log(object: DynamicObject) -> Option<Karmada> {
    let key = Key::of(&object);
    decode(object).inspect_err(|_| tracing::error!(kind = "Karmada", %key, "ignoring an unreadable version")).ok()
}

#[cfg(test)]
mod tests {
    use kube::ResourceExt;
    use serde_json::Value;

    use super::*;

    fn object(name: &str, version: u32, mut fields: Value) -> DynamicObject {
        fields["metadata"] = json!({"namespace": "ns", "name": name, "resourceVersion": version.to_string()});
        serde_json::from_value(fields).unwrap()
    }

    #[test]
    fn each_change_wakes_the_instances_that_it_can_affect() {
        let cache = KarmadaCache::new();
        let external = json!({"spec": {"components": {"etcd": {"external": {"endpoints": ["https://etcd"]}}}}});
        let suspended = json!({"spec": {"suspend": true}});
        let unreadable = json!({"spec": {"suspend": "yes"}});
        for (step, event, expected) in [
            ("a list begins", Event::Init, &[][..]),
            ("an item", Event::InitApply(object("external", 1, external)), &[]),
            ("an unreadable item", Event::InitApply(object("bad", 2, unreadable.clone())), &[]),
            ("the list ends", Event::InitDone, &[]),
            ("a resource without a spec", Event::Apply(object("a", 3, json!({}))), &["a"]),
            ("its metadata", Event::Apply(object("a", 4, json!({}))), &["a"]),
            ("its status", Event::Apply(object("a", 5, json!({"status": {"karmadaVersion": "v1"}}))), &[]),
            ("its spec", Event::Apply(object("a", 6, suspended)), &["external", "a"]),
            ("an older version", Event::Apply(object("a", 5, json!({}))), &[]),
            ("an unreadable version", Event::Apply(object("a", 7, unreadable.clone())), &[]),
            ("its deletion", Event::Delete(object("a", 8, unreadable)), &["external", "a"]),
        ] {
            assert_eq!(cache.apply(event).iter().map(Karmada::name_any).collect::<Vec<_>>(), expected, "{step}");
        }
        assert_eq!(cache.all().len(), 1);
    }
}
