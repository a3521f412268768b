//! What all requests share, and the limits on them.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use keelson_inspect::status::{self, FeatureStatus, FleetStatus, LiveFleet};
use keelson_runtime::cache::Indexed;
use keelson_state::{HubState, StatusCaches};
use tokio::{
    runtime::Handle,
    sync::{OnceCell, Semaphore, SemaphorePermit, watch},
    time::timeout,
};
use tokio_util::sync::CancellationToken;

use crate::{
    access::Access,
    error::PageError,
    slots::Slots,
    viewer::{Viewer, Viewers},
};

const PAGES_AT_ONCE: usize = 16;
/// How long a page waits for its turn.
const QUEUE_TIMEOUT: Duration = Duration::from_secs(20);
const PAGE_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_PAGE_STREAMS: usize = 256;
const MAX_LOG_STREAMS: usize = 32;
/// How many plans may be made, or wait for their turn, at once.
const MAX_PLANS: usize = 4;
/// A request that reads the hub's Works holds them in memory, and in a manager that memory is the controllers'.
const MAX_WORKS_IN_MANAGER: usize = 20_000;

pub(crate) struct Site {
    pub(crate) access: Access,
    pub(crate) viewers: Viewers,
    pub(crate) page_streams: Slots,
    pub(crate) log_streams: Slots,
    pub(crate) plans: Slots,
    /// Held by a request that reads the whole hub into memory.
    whole_hub_read: Semaphore,
    /// The caches of the manager that this runs in, once they have synced.
    manager: Option<watch::Receiver<Option<Arc<HubState>>>>,
    /// Started by its first viewer, so that a view which nobody opens costs nothing.
    live: OnceCell<LiveFleet>,
    pages: Slots,
}

/// The fleet, as far as one viewer may see it.
pub(crate) struct VisibleFleet<'a> {
    pub(crate) status: &'a FleetStatus,
    pub(crate) features: &'a [FeatureStatus],
    /// The namespace that it is limited to, or empty.
    pub(crate) namespace: &'a str,
    /// Why it may be out of date.
    pub(crate) staleness: Option<String>,
    /// A sentence for each object that is left out because it can't be decoded.
    pub(crate) unreadable: BTreeSet<String>,
}

impl Site {
    pub(crate) fn new(
        hub: kube::Config,
        access: Access,
        manager: Option<watch::Receiver<Option<Arc<HubState>>>>,
    ) -> Self {
        Self {
            access,
            viewers: Viewers::new(hub),
            page_streams: Slots::new(MAX_PAGE_STREAMS),
            log_streams: Slots::new(MAX_LOG_STREAMS),
            plans: Slots::new(MAX_PLANS),
            whole_hub_read: Semaphore::new(1),
            manager,
            live: OnceCell::new(),
            pages: Slots::new(PAGES_AT_ONCE),
        }
    }

    /// Waits until no other request reads the whole hub. Fails if this viewer's would take too much of a manager's memory.
    pub(crate) async fn turn_to_read_hub(&self, viewer: &Viewer) -> Result<SemaphorePermit<'_>, PageError> {
        let works = self.manager_state().await.map_or(0, |hub| hub.works.all_keys().len());
        if viewer.may_list_works && works > MAX_WORKS_IN_MANAGER {
            return Err(PageError::Refused(format!(
                "That takes reading every Work, which the manager won't do for over {MAX_WORKS_IN_MANAGER} of them. Use keelson ui."
            )));
        }
        self.whole_hub_read.acquire().await.map_err(|_| PageError::Busy)
    }

    async fn manager_state(&self) -> Option<Arc<HubState>> {
        self.manager.clone()?.wait_for(Option::is_some).await.ok()?.clone()
    }

    /// Marked as changed whenever the hub has. `None` while nothing watches it.
    pub(crate) fn changes(&self) -> Option<watch::Receiver<()>> {
        self.live.get().map(LiveFleet::changes)
    }

    async fn live(&self, viewer: &Viewer) -> Result<&LiveFleet, PageError> {
        let start = async || match self.manager_state().await {
            Some(hub) => Ok(LiveFleet::new(StatusCaches::of(&hub))),
            None => LiveFleet::watch(&viewer.hub).await,
        };
        Ok(self.live.get_or_try_init(start).await?)
    }

    /// Passes the fleet to `show`. It has at least what is in `namespace`, or with an empty one all that the viewer may
    /// read.
    pub(crate) async fn with_fleet<T>(
        &self,
        viewer: &Viewer,
        namespace: &str,
        show: impl FnOnce(VisibleFleet) -> Result<T, PageError>,
    ) -> Result<T, PageError> {
        if viewer.sees_whole_hub {
            let live = self.live(viewer).await?;
            let features = viewer.features().await?;
            let staleness = live.staleness();
            let unreadable = live.unreadable();
            return live
                .read(&viewer.hub, |status| show(VisibleFleet { status, features, namespace, staleness, unreadable }));
        }
        let namespace =
            if namespace.is_empty() && !viewer.may_list_bindings { viewer.default_namespace() } else { namespace };
        let reads_whole_hub = namespace.is_empty() || viewer.may_list_works;
        let _turn = if reads_whole_hub { Some(self.turn_to_read_hub(viewer).await?) } else { None };
        let mut report = status::overview(&viewer.hub, namespace).await?;
        let features = &std::mem::take(&mut report.features);
        let unreadable = viewer.hub.unreadable();
        show(VisibleFleet { status: &report.into(), features, namespace, staleness: None, unreadable })
    }

    /// Runs the work for one page, when it is its turn.
    pub(crate) async fn run<T: Send + 'static>(
        self: &Arc<Self>,
        viewer: &Viewer,
        work: impl AsyncFnOnce(&Self) -> Result<T, PageError> + Send + 'static,
    ) -> Result<T, PageError> {
        let turn = timeout(QUEUE_TIMEOUT, self.pages.take(&viewer.name)).await.map_err(|_| PageError::Busy)??;
        let site = self.clone();
        on_own_thread(async move || {
            let _turn = turn;
            let too_slow = || PageError::Refused(format!("It took more than {} s.", PAGE_TIMEOUT.as_secs()));
            timeout(PAGE_TIMEOUT, work(&site)).await.map_err(|_| too_slow())?
        })
        .await
    }
}

/// A plan or a large fleet computes for seconds, which must not hold up the manager's controllers. Dropping the future
/// cancels the work.
pub(crate) async fn on_own_thread<T: Send + 'static>(
    work: impl AsyncFnOnce() -> Result<T, PageError> + Send + 'static,
) -> Result<T, PageError> {
    let cancellation = CancellationToken::new();
    let _cancel_on_drop = cancellation.clone().drop_guard();
    let runtime = Handle::current();
    let outcome = tokio::task::spawn_blocking(move || runtime.block_on(cancellation.run_until_cancelled(work())));
    outcome.await?.unwrap_or(Err(PageError::Busy))
}
