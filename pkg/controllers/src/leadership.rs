//! Karmada's two Leases: one for the controllers, and one for the scheduler.
//!
//! Only the controllers' leader contends for the scheduler's Lease. So among Keelson's replicas one process has both,
//! while a karmada-scheduler that is still running keeps its own.

use std::sync::Arc;

use keelson_propagation::new_id;
use keelson_runtime::{
    Subscribers, Subscription,
    client::{Connection, Fence},
    lease::{Attempt, Candidate, LeaseTiming},
};
use tokio::time::Instant;

use crate::{Error, LeaderElection};

/// One fence for each Lease. A fence lets writes through only while this process holds that Lease.
#[derive(Clone)]
pub(crate) struct WriteFences {
    pub(crate) controllers: Fence,
    pub(crate) scheduler: Fence,
    on_scheduler_lease: Arc<Subscribers<dyn Fn() + Send + Sync>>,
}

impl WriteFences {
    /// Without leader election, both fences are open from the start.
    pub(crate) fn new(has_election: bool) -> Self {
        let fence = if has_election { Fence::closed } else { Fence::open };
        Self { controllers: fence(), scheduler: fence(), on_scheduler_lease: Arc::default() }
    }

    /// Calls `handler` each time this process gains the scheduler's Lease.
    pub(crate) fn on_scheduler_lease(&self, handler: impl Fn() + Send + Sync + 'static) -> Subscription {
        self.on_scheduler_lease.add(Arc::new(handler))
    }
}

/// A name for this process that no other candidate has.
pub(crate) fn identity() -> String {
    let host = std::env::var("HOSTNAME").unwrap_or_default();
    format!("{}_{}", if host.is_empty() { "keelson" } else { &host }, new_id())
}

pub(crate) struct Leadership {
    controllers: Candidate,
    scheduler: Candidate,
    timing: LeaseTiming,
    fences: WriteFences,
}

impl Leadership {
    pub(crate) fn new(hub: &Connection, namespace: &str, election: &LeaderElection, fences: &WriteFences) -> Self {
        let identity = identity();
        let candidate =
            |name, fence: &Fence| Candidate::new(hub, namespace, name, &identity, election.timing, fence.clone());
        Self {
            controllers: candidate(&election.controllers_lease, &fences.controllers),
            scheduler: candidate(&election.scheduler_lease, &fences.scheduler),
            timing: election.timing,
            fences: fences.clone(),
        }
    }

    /// Reads the controllers' Lease without contending, and returns the time, for [`Self::was_vacant_since`].
    pub(crate) async fn observe(&mut self) -> Instant {
        self.controllers.observe().await;
        Instant::now()
    }

    /// Whether no other process can have led between `moment` and this one's [`acquire`](Self::acquire).
    pub(crate) fn was_vacant_since(&self, moment: Instant) -> bool {
        self.controllers.was_vacant_since(moment)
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
        self.try_for_scheduler().await;
    }

    /// One attempt at what [`acquire`](Self::acquire) does.
    pub(crate) async fn try_acquire(&mut self) -> bool {
        let is_leading = self.controllers.try_acquire().await == Attempt::Leading;
        if is_leading {
            self.try_for_scheduler().await;
        }
        is_leading
    }

    /// The controllers' Lease isn't being renewed yet, so this attempt must not take long.
    async fn try_for_scheduler(&mut self) {
        let _ = tokio::time::timeout(self.timing.retry_period, self.scheduler.attempt()).await;
    }

    /// Returns when the controllers' Lease is lost.
    pub(crate) async fn hold(&mut self) -> Error {
        let scheduling = async {
            loop {
                self.scheduler.acquire().await;
                self.fences.on_scheduler_lease.notify(|handler| handler());
                let lost = self.scheduler.hold().await;
                tracing::warn!("no longer scheduling: {lost}");
            }
        };
        tokio::select! {
            lost = self.controllers.hold() => Error::LeadershipLost(lost.to_string()),
            error = scheduling => error,
        }
    }

    /// Releases the scheduler's Lease first, so that the next leader finds both free.
    pub(crate) async fn release(&mut self) {
        self.scheduler.release().await;
        self.controllers.release().await;
    }
}
