//! What all requests share, and the limits on them.

use std::{sync::Arc, time::Duration};

use keelson_inspect::status::{self, FeatureStatus, FleetStatus, LiveFleet};
use keelson_runtime::cache::Indexed;
use keelson_state::{HubState, StatusCaches};
use tokio::{
    runtime::Handle,
    sync::{OnceCell, Semaphore, watch},
    time::timeout,
};
use tokio_util::sync::CancellationToken;

use crate::{
    access::Access,
    error::PageError,
    viewer::{Viewer, Viewers},
};

const PAGES_AT_ONCE: usize = 16;
/// How long a page waits for its turn.
const QUEUE_TIMEOUT: Duration = Duration::from_secs(20);
const PAGE_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_PAGE_STREAMS: usize = 256;
const MAX_LOG_STREAMS: usize = 32;

pub(crate) struct Site {
    pub(crate) access: Access,
    pub(crate) viewers: Viewers,
    pub(crate) page_streams: Arc<Semaphore>,
    pub(crate) log_streams: Arc<Semaphore>,
    /// Held by a request that reads the whole hub into memory.
    pub(crate) whole_hub_read: Semaphore,
    /// The caches of the manager that this runs in, once they have synced.
    manager: Option<watch::Receiver<Option<Arc<HubState>>>>,
    /// Started by its first viewer, so that a view which nobody opens costs nothing.
    live: OnceCell<LiveFleet>,
    pages: Arc<Semaphore>,
}

/// The fleet, as far as one viewer may see it.
pub(crate) struct VisibleFleet<'a> {
    pub(crate) status: &'a FleetStatus,
    pub(crate) features: &'a [FeatureStatus],
    /// The namespace that it is limited to, or empty.
    pub(crate) namespace: &'a str,
    /// Why it may be out of date.
    pub(crate) staleness: Option<String>,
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
            page_streams: Semaphore::new(MAX_PAGE_STREAMS).into(),
            log_streams: Semaphore::new(MAX_LOG_STREAMS).into(),
            whole_hub_read: Semaphore::new(1),
            manager,
            live: OnceCell::new(),
            pages: Semaphore::new(PAGES_AT_ONCE).into(),
        }
    }

    /// How many Works the manager has, if this runs in one.
    pub(crate) async fn manager_works(&self) -> Option<usize> {
        Some(self.manager_state().await?.works.all_keys().len())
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
            return live.read(&viewer.hub, |status| show(VisibleFleet { status, features, namespace, staleness }));
        }
        let mut namespace = namespace;
        let mut report = match namespace {
            "" => {
                let _turn = self.whole_hub_read.acquire().await;
                status::overview(&viewer.hub, "").await
            }
            _ => status::overview(&viewer.hub, namespace).await,
        };
        if namespace.is_empty() && report.as_ref().is_err_and(keelson_inspect::Error::is_forbidden) {
            namespace = viewer.default_namespace();
            report = status::overview(&viewer.hub, namespace).await;
        }
        let mut report = report?;
        let features = std::mem::take(&mut report.features);
        show(VisibleFleet { status: &report.into(), features: &features, namespace, staleness: None })
    }

    /// Runs the work for one page, when it is its turn.
    pub(crate) async fn run<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl AsyncFnOnce(&Self) -> Result<T, PageError> + Send + 'static,
    ) -> Result<T, PageError> {
        let turn = timeout(QUEUE_TIMEOUT, self.pages.clone().acquire_owned()).await.map_err(|_| PageError::Busy)?;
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
