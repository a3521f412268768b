//! Holds back a pull member's Work while its dependencies are on their way. An agent can't see what a Work needs, so the
//! manager keeps the order for it.

use std::time::{Duration, Instant};

use async_trait::async_trait;
use dashmap::DashMap;
use keelson_api::{
    cluster::SyncMode,
    work::{ResourceBinding, Work},
};
use keelson_core::{object::meta::MetaExt, work};
use keelson_execution::DEPENDENCY_TIMEOUT;
use keelson_propagation::{Error, HubWriter, Stored, Write, dependencies};
use keelson_runtime::{Key, cache::Indexed};
use keelson_state::{HubView, events::Event};

use crate::writer::Writer;

/// For each binding, when a Work was first held back.
#[derive(Default)]
pub(super) struct DependencyOrder(DashMap<Key, Hold>);

/// Each generation of a binding waits anew.
struct Hold {
    uid: String,
    generation: Option<i64>,
    since: Instant,
}

impl DependencyOrder {
    /// A writer for one binding's changes, which refuses a Work that has to wait.
    pub(super) fn writer<'a>(&'a self, inner: &'a Writer, binding: &'a ResourceBinding) -> OrderedWriter<'a> {
        OrderedWriter { order: self, inner, binding }
    }

    pub(super) fn forget(&self, binding: &Key) {
        self.0.remove(binding);
    }

    fn held_for(&self, binding: &ResourceBinding) -> Duration {
        let metadata = &binding.metadata;
        let new_hold = || Hold { uid: metadata.uid().into(), generation: metadata.generation, since: Instant::now() };
        let mut hold = self.0.entry(Key::of(binding)).or_insert_with(new_hold);
        if hold.uid != metadata.uid() || hold.generation != metadata.generation {
            *hold = new_hold();
        }
        hold.since.elapsed()
    }
}

pub(super) struct OrderedWriter<'a> {
    order: &'a DependencyOrder,
    inner: &'a Writer,
    binding: &'a ResourceBinding,
}

impl OrderedWriter<'_> {
    /// A write that suspends a Work, or leaves its spec as it is, never waits.
    fn must_wait(&self, work: &Work) -> bool {
        let Writer { hub, progress, .. } = self.inner;
        let cluster = work::cluster_of(work).and_then(|name| hub.cluster(name));
        let sends_something = || {
            let stored = hub.works.get(&Key::of(work));
            work.spec.suspend_dispatching != Some(true) && stored.is_none_or(|stored| stored.spec != work.spec)
        };
        cluster.is_some_and(|cluster| cluster.spec.sync_mode == SyncMode::Pull)
            && sends_something()
            && dependencies::are_pending(&**hub, progress, work)
            && self.order.held_for(self.binding) < DEPENDENCY_TIMEOUT
    }
}

#[async_trait]
impl HubWriter for OrderedWriter<'_> {
    async fn write(&self, write: Write) -> Result<Stored, Error> {
        match &write {
            Write::Work { work, .. } if self.must_wait(work) => Err(Error::Waiting("its dependencies")),
            _ => self.inner.write(write).await,
        }
    }

    fn record(&self, event: &Event) {
        self.inner.record(event);
    }
}
