//! From a Work to its copy in a member cluster, and back to the Work's status. The manager runs this for each push member,
//! and an agent for its own.
//!
//! ```text
//! Supervisor ──one for each member──▶ Executor ──▶ apply, or removal ──▶ status
//! ```
//!
//! Applying and reporting are one reconcile, so a new Work's status is written once. This crate is internal: its API
//! may change in any release.

mod apply;
mod error;
mod executor;
mod memory;
mod metrics;
mod removal;
mod status;
mod supervisor;

use std::sync::Arc;

use keelson_api::work::Work;
use keelson_interpreter::LiveInterpreter;
use keelson_runtime::{cache::Store, events::Recorder, metrics::Metrics, queue::Backoff};

pub use self::{apply::DEPENDENCY_PATIENCE, supervisor::Supervisor};

/// Says whether something that a Work's object needs is still on its way to the Work's cluster.
pub type DependencyGate = Arc<dyn Fn(&Work) -> bool + Send + Sync>;

/// The hub, as far as an executor needs it.
#[derive(Clone)]
pub struct HubAccess {
    pub works: Store<Work>,
    pub interpreter: LiveInterpreter,
    pub recorder: Recorder,
    pub metrics: Metrics,
    /// Says whether the cluster of this name is being removed from the hub.
    pub is_leaving: Arc<dyn Fn(&str) -> bool + Send + Sync>,
    /// `None` for an agent, which may not read bindings. The manager keeps the order for it.
    pub dependency_gate: Option<DependencyGate>,
}

#[derive(Clone, Copy)]
pub struct Settings {
    pub backoff: Backoff,
    /// How many Works of one kind are executed at once in each member.
    pub workers: usize,
    /// Whether the member is written to.
    pub applies: bool,
    /// Whether the status of the copies goes into their Works.
    pub reflects: bool,
}
