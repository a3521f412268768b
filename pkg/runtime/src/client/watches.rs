//! Whether each watch is being served. A cache looks the same whether it is current or blind.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::time::Instant;

/// A watch that has failed, and that the server has not accepted again.
#[derive(Clone, Debug)]
pub struct BrokenWatch {
    pub kind: String,
    /// The first failure's, so that it stays the same while the outage lasts.
    pub cause: String,
    pub since: Instant,
}

type State = Mutex<Option<BrokenWatch>>;

/// The state of one watch. Clones share it.
#[derive(Clone, Default)]
pub(crate) struct WatchHealth(Arc<State>);

impl WatchHealth {
    pub(crate) fn is_broken(&self) -> bool {
        self.0.lock().is_some()
    }

    pub(crate) fn failed(&self, kind: &str, cause: &str) {
        let broken = || BrokenWatch { kind: kind.into(), cause: cause.into(), since: Instant::now() };
        self.0.lock().get_or_insert_with(broken);
    }

    pub(crate) fn accepted(&self) {
        *self.0.lock() = None;
    }
}

/// The watches of one connection, for as long as they live.
#[derive(Default)]
pub(super) struct Watches(Mutex<Vec<Weak<State>>>);

impl Watches {
    pub(super) fn add(&self, health: &WatchHealth) {
        let mut all = self.0.lock();
        all.retain(|state| state.strong_count() > 0);
        all.push(Arc::downgrade(&health.0));
    }

    pub(super) fn broken(&self) -> Vec<BrokenWatch> {
        let mut broken: Vec<_> = self.0.lock().iter().filter_map(|state| state.upgrade()?.lock().clone()).collect();
        broken.sort_by(|a, b| a.kind.cmp(&b.kind));
        broken
    }
}
