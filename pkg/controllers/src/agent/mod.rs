//! Pull mode: one member's share of the controllers, run from inside it. Every connection goes outwards.
//!
//! ```text
//! identify the member ──▶ lead ──▶ register ──▶ sync ──▶ serve ──┐
//!                                      ▲                         │ the hub goes away, or loses its past
//!                                      └─────────────────────────┘
//! ```
//!
//! Each round is a `session`, with caches of its own. Between sessions nothing is written to the member's workloads.

mod credentials;
mod heartbeat;
mod options;
mod record;
mod registration;
mod rotation;
mod session;

use std::{convert::Infallible, sync::Arc, time::Duration};

use keelson_core::object::names::ClusterName;
use keelson_interpreter::Rules;
use keelson_runtime::{
    client::{Connection, Fence},
    endpoints::Readiness,
    events::Recorder,
    lease::Candidate,
    metrics::Metrics,
    queue::Backoff,
};
use prometheus_client::registry::Registry;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

pub use self::options::{AgentElection, AgentOptions, CertRotation, ReportSecrets};
use self::record::Deletion;
use crate::{
    Error, bootstrap, leadership,
    options::validate_lease_timing,
    tasks::{Tasks, process_metrics},
};

const BACKOFF: Backoff = Backoff { base: Duration::from_millis(200), max: Duration::from_secs(5) };

/// Registers a member with a hub, reports on it, and executes its Works.
pub struct Agent {
    hub: kube::Config,
    member: kube::Config,
    options: AgentOptions,
    rules: Vec<Arc<dyn Rules>>,
}

impl Agent {
    /// An agent that connects the cluster of `member` to the hub of `hub`. Nothing is contacted before
    /// [`run`](Self::run).
    pub fn new(hub: kube::Config, member: kube::Config, options: AgentOptions) -> Self {
        Self { hub, member, options, rules: Vec::new() }
    }

    /// Adds rules written in Rust, as [`Manager::with_rules`](crate::Manager::with_rules) does. Give both the same.
    #[must_use]
    pub fn with_rules(mut self, rules: impl Rules + 'static) -> Self {
        self.rules.push(Arc::new(rules));
        self
    }

    /// Runs on the current tokio runtime until `shutdown` is cancelled, and then releases its Lease in the member.
    ///
    /// A hub that is away is no error: the agent keeps trying, and is not ready meanwhile.
    pub async fn run(self, shutdown: CancellationToken) -> Result<(), Error> {
        let (mut tasks, mut candidate) = (Tasks::default(), None);
        let outcome = shutdown.run_until_cancelled(Box::pin(self.serve(&mut tasks, &mut candidate))).await;
        tasks.shutdown().await;
        if let Some(candidate) = &mut candidate {
            candidate.release().await;
        }
        outcome.map_or(Ok(()), |Err(error)| Err(error))
    }

    async fn serve(self, tasks: &mut Tasks, candidate: &mut Option<Candidate>) -> Result<Infallible, Error> {
        let Self { hub: hub_config, member: member_config, options, rules } = self;
        check(&options).map_err(Error::Options)?;
        options.leader_election.iter().try_for_each(|election| validate_lease_timing(&election.timing))?;
        let fence = if options.leader_election.is_some() { Fence::closed() } else { Fence::open() };
        let hub = Connection::new(&hub_config, Some(options.hub_rate_limit), fence.clone())
            .map_err(|error| Error::Config(error.to_string()))?;
        let to_member = |limit, fence| {
            Connection::new(&member_config, limit, fence).map_err(|error| Error::MemberConfig(error.to_string()))
        };
        let member = to_member(Some(options.member_rate_limit), fence.clone())?;

        let (readiness, mut registry) = (Readiness::default(), Registry::default());
        let mut starting = Some(readiness.wait_for("the start-up"));
        let rotation = rotation::Rotation::new(&hub_config, &hub, &member, &fence, &mut registry);
        if let Some((rotation, settings)) = rotation.zip(options.cert_rotation.clone()) {
            tasks.spawn("certificate rotation", rotation.run(settings));
        }
        let metrics = process_metrics(registry);
        tasks.serve_health(options.health_address, &readiness).await?;
        tasks.serve_metrics(options.metrics_address, &metrics).await?;
        let id = persist(&readiness, "the member's identity", || keelson_members::cluster_id(&member)).await;
        let (recorder, sending) = Recorder::new(&hub);
        tasks.spawn("event recorder", sending);
        let (is_insecure, deletion) = (member_config.accept_invalid_certs, Deletion::default());
        let post =
            AgentContext { options, rules, hub, member, id, is_insecure, readiness, metrics, recorder, deletion };

        if let Some(election) = &post.options.leader_election {
            // The Lease keeps this connection to itself, so no flood of writes can delay a renewal.
            let unlimited = to_member(None, Fence::open())?;
            if let Err(error) = bootstrap::namespace(&unlimited, &election.namespace).await {
                tracing::debug!("{error}");
            }
            let (name, identity) = (format!("karmada-agent-{}", post.options.cluster_name), leadership::identity());
            let ours = Candidate::new(&unlimited, &election.namespace, &name, &identity, election.timing, fence);
            let elected = candidate.insert(ours).acquire();
            tokio::select! { () = elected => {}, never = post.stand_by(&mut starting) => match never {} }
        }

        let leading = async {
            match candidate {
                Some(candidate) => Error::LeadershipLost(candidate.hold().await.to_string()),
                None => std::future::pending().await,
            }
        };
        Err(tokio::select! {
            error = post.work(starting) => error,
            error = leading => error,
            error = tasks.first_death() => error,
        })
    }
}

/// What outlasts a session.
struct AgentContext {
    options: AgentOptions,
    rules: Vec<Arc<dyn Rules>>,
    hub: Connection,
    member: Connection,
    /// The UID of the member's kube-system.
    id: String,
    /// Whether the member's certificate goes unchecked.
    is_insecure: bool,
    readiness: Readiness,
    metrics: Metrics,
    recorder: Recorder,
    deletion: Deletion,
}

fn check(options: &AgentOptions) -> Result<(), String> {
    let name = &options.cluster_name;
    name.parse::<ClusterName>().map_err(|invalid| format!("{name:?} can't name a Cluster: {invalid}"))?;
    if options.report_secrets.credentials && credentials::is_reserved(name) {
        return Err(format!("the name {name} is reserved for the account that impersonates users; choose another"));
    }
    if !(options.lease_renew_fraction > 0.0 && options.lease_renew_fraction < 1.0) {
        return Err("the share of its duration after which the Lease is renewed must lie between 0 and 1".into());
    }
    if options.lease_duration < Duration::from_secs(1) || options.clusters.status_period.is_zero() {
        return Err("the Lease must last at least a second, and the status period can't be zero".into());
    }
    Ok(())
}

/// Tries until it succeeds. Meanwhile `/readyz` has the latest obstacle, and the log has each new one.
async fn persist<T, E: ToString, F>(readiness: &Readiness, what: &str, attempt: impl Fn() -> F) -> T
where
    F: Future<Output = Result<T, E>>,
{
    let (pending, mut failures, mut logged) = (readiness.wait_for(what), 0_u32, String::new());
    loop {
        let obstacle = match attempt().await {
            Ok(value) => return value,
            Err(obstacle) => obstacle.to_string(),
        };
        if obstacle != logged {
            tracing::warn!("waiting for {what}: {obstacle}");
            pending.set_error(obstacle.clone());
        }
        (failures, logged) = (failures.saturating_add(1), obstacle);
        sleep(BACKOFF.after(failures)).await;
    }
}
