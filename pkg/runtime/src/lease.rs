//! Leader election with the kube-leader-election crate, and a guard against its two hazards.
//!
//! That crate writes without a precondition, so two candidates can both win, and it judges expiry by the holder's
//! clock. It is therefore given a private client, which makes each write a compare-and-swap against the preceding
//! read, and shows it a Lease as expired only once the Lease has been unchanged for its duration on our own clock.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use http::{Method, Request, Response, StatusCode};
use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::MicroTime,
};
use kube::{Client, client::Body};
use kube_leader_election::{LeaseLock, LeaseLockParams, LeaseLockResult};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tower::BoxError;

use crate::{
    client::{Connection, Fence},
    patch,
};

/// How long a Lease lasts, and how often it is renewed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LeaseTiming {
    /// How long others wait after the last renewal that they saw. Rounded up to whole seconds.
    pub duration: Duration,
    /// How long a leader goes on without a renewal. It must be shorter than `duration`.
    pub renew_deadline: Duration,
    /// How often the Lease is renewed or tried for. It must be shorter than `renew_deadline`.
    pub retry_period: Duration,
}

/// Why a [`LeaseTiming`] can't keep to one leader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidLeaseTiming {
    #[error("the renew deadline must be shorter than the Lease's duration, or there could be two leaders")]
    RenewDeadlineTooLong,
    #[error("the retry period must be shorter than the renew deadline, or the Lease could never be renewed")]
    RetryPeriodTooLong,
    #[error("the retry period can't be zero")]
    RetryPeriodIsZero,
}

/// Checks that a leader with this timing can renew its Lease, and stops before another candidate may take it.
pub fn validate_timing(timing: &LeaseTiming) -> Result<(), InvalidLeaseTiming> {
    if timing.renew_deadline >= timing.duration {
        Err(InvalidLeaseTiming::RenewDeadlineTooLong)
    } else if timing.retry_period >= timing.renew_deadline {
        Err(InvalidLeaseTiming::RetryPeriodTooLong)
    } else if timing.retry_period.is_zero() {
        Err(InvalidLeaseTiming::RetryPeriodIsZero)
    } else {
        Ok(())
    }
}

/// Why a leader no longer holds its Lease.
#[derive(Debug, thiserror::Error)]
pub enum Lost {
    #[error("the Lease {lease} is now held by {holder}")]
    Taken { lease: String, holder: String },
    #[error("the Lease {lease} could not be renewed in time: {cause}")]
    Expired { lease: String, cause: AttemptError },
}

/// The result of one try for the Lease.
#[derive(Debug, PartialEq, Eq)]
pub enum Attempt {
    Leading,
    HeldBy(String),
    Failed(AttemptError),
}

/// Why a Lease could not be acquired or renewed.
#[derive(Debug, thiserror::Error)]
pub enum AttemptError {
    #[error("{}", crate::cause(.0))]
    Request(#[source] Box<kube_leader_election::Error>),
    #[error("the API server did not answer")]
    Timeout,
    /// The renew deadline passed before any attempt had failed.
    #[error("this process was not running, or the API server did not answer")]
    DeadlineMissed,
}

/// Errors with the same message are equal, so that a lasting failure is logged once.
impl PartialEq for AttemptError {
    fn eq(&self, other: &Self) -> bool {
        self.to_string() == other.to_string()
    }
}

impl Eq for AttemptError {}

/// One process's part in one election. `&mut self` keeps each read and its write together.
pub struct Candidate {
    name: String,
    identity: String,
    lock: LeaseLock,
    leases: kube::Api<Lease>,
    transport: Arc<LeaseTransport>,
    timing: LeaseTiming,
    fence: Fence,
    deadline: Instant,
}

impl Candidate {
    /// `fence` is open while this candidate may act as the leader. `connection` should have no rate limit.
    pub fn new(
        connection: &Connection,
        namespace: &str,
        name: &str,
        identity: &str,
        timing: LeaseTiming,
        fence: Fence,
    ) -> Self {
        let duration = Duration::from_secs(timing.duration.as_secs() + u64::from(timing.duration.subsec_nanos() > 0));
        let transport =
            Arc::new(LeaseTransport { connection: connection.clone(), duration, last_read: Mutex::default() });
        let relay = transport.clone();
        let client = Client::new(tower::service_fn(move |request| relay.clone().relay(request)), namespace);
        let params = LeaseLockParams { lease_name: name.into(), holder_id: identity.into(), lease_ttl: duration };
        Self {
            name: name.into(),
            identity: identity.into(),
            lock: LeaseLock::new(client.clone(), namespace, params),
            leases: kube::Api::namespaced(client, namespace),
            transport,
            timing,
            fence,
            deadline: Instant::now(),
        }
    }

    /// Reads the Lease without contending, so that the wait for its expiry has begun when this candidate contends.
    pub async fn observe(&mut self) {
        if let Ok(Err(error)) = timeout(self.timing.renew_deadline, self.leases.get_opt(&self.name)).await {
            tracing::debug!(lease = self.name, "cannot read the Lease: {error}");
        }
    }

    /// Whether no process can have led between `moment` and this candidate's latest attempt: the Lease had no holder
    /// when it was read before `moment`, and had not changed when that attempt read it.
    pub fn was_vacant_since(&self, moment: Instant) -> bool {
        self.transport.last_read.lock().as_ref().is_some_and(|read| {
            read.spec.holder_identity.as_deref().is_none_or(str::is_empty) && read.unchanged_since <= moment
        })
    }

    /// Acquires or renews the Lease, if that is possible now.
    pub async fn attempt(&mut self) -> Attempt {
        // Counted from before the write. Other candidates count from when they see it, so this leader stops first.
        let deadline = Instant::now() + self.timing.renew_deadline;
        let lease = match timeout_at(deadline, self.lock.try_acquire_or_renew()).await {
            Ok(Ok(LeaseLockResult::Acquired(lease) | LeaseLockResult::NotAcquired(lease))) => lease,
            Ok(Err(error)) => return Attempt::Failed(AttemptError::Request(Box::new(error))),
            Err(_) => return Attempt::Failed(AttemptError::Timeout),
        };
        match lease.spec.and_then(|spec| spec.holder_identity).unwrap_or_default() {
            holder if holder == self.identity => {
                self.deadline = deadline;
                self.fence.open_until(deadline);
                Attempt::Leading
            }
            holder => {
                self.fence.close();
                Attempt::HeldBy(holder)
            }
        }
    }

    /// An [`attempt`](Self::attempt) by a candidate that doesn't lead yet.
    pub async fn try_acquire(&mut self) -> Attempt {
        let attempt = self.attempt().await;
        if attempt == Attempt::Leading {
            tracing::info!(lease = self.name, identity = self.identity, "leading");
        }
        attempt
    }

    /// Returns once this candidate leads.
    pub async fn acquire(&mut self) {
        let mut reported = None;
        loop {
            let attempt = self.try_acquire().await;
            match &attempt {
                Attempt::Leading => return,
                _ if reported.as_ref() == Some(&attempt) => {}
                Attempt::HeldBy(holder) => tracing::info!(lease = self.name, holder, "standing by"),
                Attempt::Failed(cause) => tracing::warn!(lease = self.name, "cannot contend: {cause}"),
            }
            reported = Some(attempt);
            sleep(self.timing.retry_period).await;
        }
    }

    /// Renews the Lease until it is lost.
    pub async fn hold(&mut self) -> Lost {
        let mut cause = AttemptError::DeadlineMissed;
        loop {
            let deadline = self.deadline;
            let renewal = async {
                sleep(self.timing.retry_period).await;
                // A process that wakes from a freeze finds both timers due, and must not renew.
                if self.fence.is_open() { Some(self.attempt().await) } else { None }
            };
            match timeout_at(deadline, renewal).await {
                Ok(Some(Attempt::Leading)) => {}
                Ok(Some(Attempt::HeldBy(holder))) => return Lost::Taken { lease: self.name.clone(), holder },
                Ok(Some(Attempt::Failed(latest))) => cause = latest,
                Ok(None) | Err(_) => return Lost::Expired { lease: self.name.clone(), cause },
            }
        }
    }

    /// Hands the Lease on at once, if this candidate holds it. Everything that it guarded must have stopped.
    pub async fn release(&mut self) {
        let was_leading = self.fence.is_open();
        self.fence.close();
        if !was_leading {
            return;
        }
        match timeout(self.timing.retry_period, self.lock.step_down()).await {
            Ok(Ok(())) => tracing::info!(lease = self.name, "released the Lease"),
            _ => tracing::warn!(lease = self.name, "cannot release the Lease, so it will expire instead"),
        }
    }
}

/// Rewrites the requests and responses between kube-leader-election and the API server.
struct LeaseTransport {
    connection: Connection,
    duration: Duration,
    last_read: Mutex<Option<ObservedLease>>,
}

struct ObservedLease {
    resource_version: String,
    spec: LeaseSpec,
    unchanged_since: Instant,
}

impl LeaseTransport {
    async fn relay(self: Arc<Self>, request: Request<Body>) -> Result<Response<Body>, BoxError> {
        let (head, body) = request.into_parts();
        let method = head.method.clone();
        let mut body = body.collect_bytes().await?;
        if method == Method::PATCH {
            let version = self.last_read.lock().as_ref().map(|read| read.resource_version.clone());
            let patch = patch::guarded(serde_json::from_slice(&body)?, &version.ok_or("the Lease was never read")?);
            body = serde_json::to_vec(&patch)?.into();
        }
        let mut response = self.connection.send_once(Request::from_parts(head, body)).await?;
        if method == Method::GET && response.status().is_success() {
            let lease = self.with_local_expiry(serde_json::from_slice(response.body())?);
            *response.body_mut() = Bytes::from(serde_json::to_vec(&lease)?);
        } else if method == Method::GET && response.status() == StatusCode::NOT_FOUND {
            self.record_read(&Lease::default());
        }
        Ok(response.map(Body::from))
    }

    /// Returns since when the Lease has been seen like this.
    fn record_read(&self, lease: &Lease) -> Instant {
        let spec = lease.spec.clone().unwrap_or_default();
        let mut last_read = self.last_read.lock();
        let unchanged = last_read.take().filter(|read| read.spec == spec);
        let unchanged_since = unchanged.map_or_else(Instant::now, |read| read.unchanged_since);
        let resource_version = lease.metadata.resource_version.clone().unwrap_or_default();
        *last_read = Some(ObservedLease { resource_version, spec, unchanged_since });
        unchanged_since
    }

    /// Rewrites a Lease so that the library agrees with this process's clock on whether it has expired, and finds every
    /// field that it insists on.
    fn with_local_expiry(&self, mut lease: Lease) -> Lease {
        let unchanged_since = self.record_read(&lease);
        let mut spec = lease.spec.take().unwrap_or_default();
        let duration = spec
            .lease_duration_seconds
            .and_then(|seconds| seconds.try_into().ok())
            .map_or(self.duration, Duration::from_secs);
        let is_free = spec.holder_identity.get_or_insert_default().is_empty() || unchanged_since.elapsed() >= duration;
        let renewed = if is_free { jiff::Timestamp::UNIX_EPOCH } else { jiff::Timestamp::now() };
        spec.renew_time = Some(MicroTime(renewed));
        spec.lease_duration_seconds = Some(if is_free { 1 } else { i32::MAX });
        spec.lease_transitions = Some(spec.lease_transitions.unwrap_or_default().min(i32::MAX - 1));
        Lease { spec: Some(spec), ..lease }
    }
}
