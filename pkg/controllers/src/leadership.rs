//! Karmada's two Leases: one for the controllers, and one for the scheduler.
//!
//! Only the controllers' leader contends for the scheduler's Lease. So among Keelson's replicas one process has both,
//! while a karmada-scheduler that is still running keeps its own.

use keelson_runtime::{
    client::{Connection, Fence},
    lease::{Candidate, LeaseTiming},
};

use crate::{Error, LeaderElection, hub::fresh_id};

/// What this process may do now.
#[derive(Clone)]
pub(crate) struct WriteFences {
    pub(crate) controllers: Fence,
    pub(crate) scheduler: Fence,
}

impl WriteFences {
    pub(crate) fn new(is_elected: bool) -> Self {
        let fence = if is_elected { Fence::closed } else { Fence::open };
        Self { controllers: fence(), scheduler: fence() }
    }
}

/// A name for this process that no other candidate has.
pub(crate) fn identity() -> String {
    let host = std::env::var("HOSTNAME").unwrap_or_default();
    format!("{}_{}", if host.is_empty() { "keelson" } else { &host }, fresh_id())
}

pub(crate) struct Leadership {
    controllers: Candidate,
    scheduler: Candidate,
    timing: LeaseTiming,
}

impl Leadership {
    pub(crate) fn new(hub: &Connection, namespace: &str, election: &LeaderElection, mandate: &WriteFences) -> Self {
        let identity = identity();
        let candidate =
            |name, fence: &Fence| Candidate::new(hub, namespace, name, &identity, election.timing, fence.clone());
        Self {
            controllers: candidate(&election.controllers_lease, &mandate.controllers),
            scheduler: candidate(&election.scheduler_lease, &mandate.scheduler),
            timing: election.timing,
        }
    }

    /// Returns once this process leads the controllers, having tried once for the scheduler too.
    pub(crate) async fn acquire(&mut self) {
        let observing = async {
            loop {
                self.scheduler.observe().await;
                tokio::time::sleep(self.timing.retry_period).await;
            }
        };
        tokio::select! { () = self.controllers.acquire() => {}, () = observing => {} }
        // Bounded, since the controllers' Lease isn't being renewed yet.
        let _ = tokio::time::timeout(self.timing.retry_period, self.scheduler.attempt()).await;
    }

    /// Returns when the controllers' Lease is lost. `on_scheduling` is called each time the scheduler's is gained.
    pub(crate) async fn hold(&mut self, on_scheduling: impl Fn()) -> Error {
        let scheduling = async {
            loop {
                self.scheduler.acquire().await;
                on_scheduling();
                let lost = self.scheduler.hold().await;
                tracing::warn!("no longer scheduling: {lost}");
            }
        };
        tokio::select! {
            lost = self.controllers.hold() => Error::LeadershipLost(lost.to_string()),
            error = scheduling => error,
        }
    }

    /// The scheduler's goes first, so that the next leader finds both free.
    pub(crate) async fn release(&mut self) {
        self.scheduler.release().await;
        self.controllers.release().await;
    }
}
