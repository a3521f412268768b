//! The state of each watch on a connection. A cache looks the same whether it is current or has stopped receiving.

use std::{
    collections::BTreeMap,
    sync::{Arc, Weak},
};

use k8s_openapi::api::core::v1::ObjectReference;
use parking_lot::{Mutex, MutexGuard};
use tokio::{sync::watch, time::Instant};

use crate::{
    api::{self, Resource},
    object::Key,
};

/// Why a list or a watch failed.
#[derive(Clone, Debug, thiserror::Error)]
pub enum WatchError {
    #[error(transparent)]
    Request(api::Error),
    #[error("a subscriber panicked")]
    SubscriberPanicked,
}

/// A watch that has failed, and that the server has not accepted again.
#[derive(Clone, Debug)]
pub struct BrokenWatch {
    pub kind: String,
    /// The cause of the first failure, so that a message about it stays the same while the outage lasts.
    pub cause: WatchError,
    pub since: Instant,
}

/// An object whose latest version a cache can't decode. If only its status is at fault, the cache holds it without that.
/// Otherwise it keeps the version before, if it has one.
#[derive(Clone, Debug)]
pub struct UnreadableObject {
    pub object: ObjectReference,
    pub cause: String,
}

/// When a new leader has a cache listed again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CatchUp {
    /// With [`catch_up_configuration`](super::Connection::catch_up_configuration), which waits for it.
    Configuration,
    /// With [`catch_up_objects`](super::Connection::catch_up_objects), which waits for it.
    Objects,
    /// With the objects, but nothing waits for it. Its owner must check
    /// [`Store::is_synced`](crate::cache::Store::is_synced), unless an outdated object can do no harm.
    Background,
    /// The cache is only good for hints. Its lists come from the server's watch cache, however old that is.
    Never,
}

/// Whether a cache has completed the list that it must have before it may be read.
#[derive(Clone, Debug, Default)]
pub(crate) struct Listing {
    /// Counts catch-ups. A list that began in an earlier round proves nothing about this one.
    pub(crate) round: u64,
    pub(crate) state: ListState,
}

#[derive(Clone, Debug, Default)]
pub(crate) enum ListState {
    #[default]
    InProgress,
    Failing(WatchError),
    /// Final for its round: a later failure of the watch is told by [`BrokenWatch`].
    Synced,
}

impl Listing {
    fn is_synced(&self) -> bool {
        matches!(self.state, ListState::Synced)
    }
}

/// The state of one watch. Clones share it.
#[derive(Clone)]
pub(crate) struct WatchStatus(Arc<Shared>);

struct Shared {
    broken: Mutex<Option<BrokenWatch>>,
    listing: watch::Sender<Listing>,
    resource: Resource,
    catch_up: CatchUp,
    unreadable: Mutex<BTreeMap<Key, UnreadableObject>>,
}

impl WatchStatus {
    fn new(resource: Resource, catch_up: CatchUp) -> Self {
        let listing = watch::Sender::default();
        Self(Arc::new(Shared { broken: Mutex::default(), listing, resource, catch_up, unreadable: Mutex::default() }))
    }

    /// For a cache that has no watch.
    pub(crate) fn detached(resource: Resource) -> Self {
        let status = Self::new(resource, CatchUp::Never);
        status.set_list_state(0, ListState::Synced);
        status
    }

    pub(crate) fn is_broken(&self) -> bool {
        self.0.broken.lock().is_some()
    }

    pub(crate) fn watch_failed(&self, kind: &str, cause: &WatchError) {
        let broken = || BrokenWatch { kind: kind.into(), cause: cause.clone(), since: Instant::now() };
        self.0.broken.lock().get_or_insert_with(broken);
    }

    pub(crate) fn watch_accepted(&self) {
        *self.0.broken.lock() = None;
    }

    pub(crate) fn unreadable(&self) -> MutexGuard<'_, BTreeMap<Key, UnreadableObject>> {
        self.0.unreadable.lock()
    }

    pub(crate) fn is_synced(&self) -> bool {
        self.0.listing.borrow().is_synced()
    }

    pub(crate) fn listing(&self) -> watch::Receiver<Listing> {
        self.0.listing.subscribe()
    }

    /// Does nothing if `round` is over, is synced already, or has failed for the same cause.
    pub(crate) fn set_list_state(&self, round: u64, state: ListState) {
        self.0.listing.send_if_modified(|listing| {
            let is_repeat = match (&listing.state, &state) {
                (ListState::Failing(old), ListState::Failing(new)) => old.to_string() == new.to_string(),
                _ => listing.is_synced(),
            };
            if listing.round != round || is_repeat {
                return false;
            }
            listing.state = state;
            true
        });
    }
}

/// The watches of one connection, for as long as they live.
#[derive(Default)]
pub(super) struct Watches(Mutex<Vec<Weak<Shared>>>);

impl Watches {
    pub(super) fn register(&self, resource: Resource, catch_up: CatchUp) -> WatchStatus {
        let status = WatchStatus::new(resource, catch_up);
        let mut all = self.0.lock();
        all.retain(|watch| watch.strong_count() > 0);
        all.push(Arc::downgrade(&status.0));
        status
    }

    fn live_watches(&self) -> Vec<Arc<Shared>> {
        self.0.lock().iter().filter_map(Weak::upgrade).collect()
    }

    pub(super) fn broken(&self) -> Vec<BrokenWatch> {
        let mut broken: Vec<_> = self.live_watches().iter().filter_map(|watch| watch.broken.lock().clone()).collect();
        broken.sort_by(|a, b| a.kind.cmp(&b.kind));
        broken
    }

    pub(super) fn unreadable(&self) -> Vec<UnreadableObject> {
        self.live_watches().iter().flat_map(|watch| watch.unreadable.lock().clone().into_values()).collect()
    }

    pub(super) async fn catch_up(&self, picks: impl Fn(&Resource, CatchUp) -> bool) {
        let mut awaited = Vec::new();
        for watch in self.live_watches().into_iter().filter(|watch| picks(&watch.resource, watch.catch_up)) {
            watch.listing.send_modify(|listing| *listing = Listing { round: listing.round + 1, ..Default::default() });
            if watch.catch_up != CatchUp::Background {
                awaited.push(watch.listing.subscribe());
            }
        }
        for mut listing in awaited {
            // An error means that the cache has been dropped, and then nobody can read it.
            let _ = listing.wait_for(Listing::is_synced).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn a_catch_up_waits_for_a_list_that_began_after_it() {
        let watches = Watches::default();
        let resource = Resource::new("v1".into(), "Pod".into(), "pods".into());
        let required = watches.register(resource.clone(), CatchUp::Objects);
        let optional = watches.register(resource.clone(), CatchUp::Background);
        let other = watches.register(resource.clone(), CatchUp::Configuration);
        other.set_list_state(0, ListState::Synced);
        required.set_list_state(0, ListState::Synced);
        optional.set_list_state(0, ListState::Synced);

        let mut catching_up = Box::pin(watches.catch_up(|_, class| class != CatchUp::Configuration));
        assert!((&mut catching_up).now_or_never().is_none());
        required.set_list_state(0, ListState::Synced);
        assert!((&mut catching_up).now_or_never().is_none());
        required.set_list_state(1, ListState::Synced);
        assert!(catching_up.now_or_never().is_some());
        assert!(!optional.is_synced());
        assert!(other.is_synced());
    }
}
