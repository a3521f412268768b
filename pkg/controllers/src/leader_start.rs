//! From contending for the Lease to the start of the leader's controllers.

use std::{future::pending, sync::Arc, time::Duration};

use keelson_runtime::{client::Connection, metrics::Metrics};
use keelson_state::HubState;
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};

use crate::{
    Error,
    leadership::Leadership,
    warm_up::{self, Delivery, RecentEdits},
};

/// The edits that were made while nobody led go before the lists, which keep the hub busy for seconds.
const WARM_UP_HEAD_START: Duration = Duration::from_millis(200);

/// Is filled in once the bindings and Works have been listed.
type PendingHub = watch::Receiver<Option<Arc<HubState>>>;

pub(crate) struct LeaderStart {
    pub(crate) connection: Connection,
    pub(crate) hub: PendingHub,
    pub(crate) edits: RecentEdits,
    pub(crate) delivery: Delivery,
    pub(crate) metrics: Metrics,
    pub(crate) sync_timeout: Duration,
    /// Set once the leader's controllers may start.
    pub(crate) start_leading: watch::Sender<bool>,
}

impl LeaderStart {
    /// Returns when this process can lead no longer. `candidacy` is `None` without an election. It has the time at which
    /// the Lease was first read, before any list began.
    pub(crate) async fn lead(mut self, candidacy: Option<(&mut Leadership, Instant)>) -> Error {
        let Some((leadership, before_lists)) = candidacy else { return self.start(false).await };
        // A process that isn't ready takes only a Lease that nobody held, so that it doesn't displace a ready standby.
        let is_leading = leadership.was_vacant_since(before_lists) && leadership.try_acquire().await;
        if !is_leading {
            until_listed(&mut self.hub).await;
            leadership.acquire().await;
        }
        let has_predecessor = !leadership.was_vacant_since(before_lists);
        tokio::select! { lost = leadership.hold() => lost, error = self.start(has_predecessor) => error }
    }

    /// A predecessor may have written objects that this process's watches have yet to deliver.
    async fn start(self, has_predecessor: bool) -> Error {
        let Self { connection, mut hub, edits, delivery, metrics, sync_timeout, start_leading } = self;
        let catching_up = async {
            if has_predecessor {
                connection.catch_up_configuration().await;
            }
            let listed = async {
                if has_predecessor {
                    sleep(WARM_UP_HEAD_START).await;
                    connection.catch_up_objects().await;
                }
                until_listed(&mut hub).await
            };
            warm_up::run(edits, delivery, &metrics, listed).await;
        };
        if timeout(sync_timeout, catching_up).await.is_err() {
            let seconds = sync_timeout.as_secs();
            let broken = connection.broken_watches().into_iter();
            let causes: String = broken.map(|watch| format!("; {}: {}", watch.kind, watch.cause)).collect();
            return Error::NotReady(format!("after {seconds} s, the hub has not been listed again{causes}"));
        }
        tracing::info!("the hub has been listed, so the leader's controllers start");
        start_leading.send_replace(true);
        pending().await
    }
}

async fn until_listed(hub: &mut PendingHub) -> Arc<HubState> {
    let listed = hub.wait_for(Option::is_some).await.ok().and_then(|hub| hub.clone());
    match listed {
        Some(hub) => hub,
        // The manager is stopping.
        None => pending().await,
    }
}
