//! How the manager starts a controller, and what it offers one.

use std::sync::Arc;

use keelson_members::Members;
use keelson_runtime::{
    api::Api,
    cache::{CacheOptions, Decoder, Indexer, Informer, Selection, Store, typed, unindexed},
    controller::{self, Controller},
    metrics::Metrics,
};
use keelson_state::{HubState, Progress};
use serde::de::DeserializeOwned;
use tokio::sync::watch;

use crate::{Options, leadership::WriteFences, member_reader::MemberReader, tasks::Tasks, writer::Writer};

/// A controller that the manager runs.
pub(crate) trait ManagedController: Controller {
    const RUNS_ON: RunsOn = RunsOn::Leader;

    fn is_enabled(_options: &Options) -> bool {
        true
    }

    /// Takes what the controller needs from the context, registers its metrics, and lists any kind that only it watches.
    fn build(context: &Context) -> impl Future<Output = Self> + Send;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RunsOn {
    /// It is built once this process leads, and its caches have caught up with the last leader.
    Leader,
    /// It is built at once, on a standby too. Its writes are refused for as long as this process doesn't lead.
    EveryReplica,
}

/// What controllers are built from. None keeps the whole of it.
pub(crate) struct Context {
    pub(crate) options: Options,
    pub(crate) hub: Arc<HubState>,
    pub(crate) members: Arc<Members>,
    pub(crate) member_reader: MemberReader,
    pub(crate) progress: Arc<Progress>,
    pub(crate) writer: Writer,
    pub(crate) metrics: Metrics,
    pub(crate) fences: WriteFences,
}

impl Context {
    /// Starts a cache of a kind with few objects, and waits for its first list.
    pub(crate) async fn watch_small_kind<K>(&self) -> Store<K>
    where
        K: kube::Resource<DynamicType = ()> + DeserializeOwned + Send + Sync + 'static,
    {
        self.watch::<K, K>(&Selection::default(), CacheOptions::SMALL, typed, unindexed).await
    }

    /// Starts a cache of the kind `K`, and waits for its first list however long that takes.
    pub(crate) async fn watch<K: kube::Resource<DynamicType = ()>, T: Send + Sync + 'static>(
        &self,
        selection: &Selection,
        options: CacheOptions,
        decode: Decoder<T>,
        index: Indexer<T>,
    ) -> Store<T> {
        let mut informer = Informer::start(Api::of::<K>(&self.hub.connection), selection, options, decode, index);
        let kind = K::kind(&());
        informer
            .synced(|error| tracing::warn!("a controller can't start until {kind} objects can be listed: {error}"))
            .await
    }
}

/// Starts controllers as tasks of the manager.
pub(crate) struct Wiring<'a> {
    pub(crate) context: Arc<Context>,
    pub(crate) tasks: &'a mut Tasks,
    /// Turns true when the controllers of [`RunsOn::Leader`] may start.
    pub(crate) is_leading: watch::Receiver<bool>,
}

impl Wiring<'_> {
    /// `name` is what the manager's exit message calls the controller, should it ever stop.
    pub(crate) fn start<C: ManagedController>(&mut self, name: &'static str) {
        if !C::is_enabled(&self.context.options) {
            return;
        }
        let context = self.context.clone();
        let mut is_leading = self.is_leading.clone();
        self.tasks.spawn(name, async move {
            if C::RUNS_ON == RunsOn::Leader && is_leading.wait_for(|is_leading| *is_leading).await.is_err() {
                return;
            }
            controller::run(C::build(&context).await, context.options.backoff, &context.metrics).await;
        });
    }
}
