//! Applies each Work to its member cluster, and writes the status of the resulting objects, the Work's *copies*, back
//! to the Work. The manager runs this for each push member, and an agent for its own cluster.
//!
//! ```text
//! Supervisor ──one for each member──▶ Executor ──▶ apply, or removal ──▶ status
//! ```
//!
//! Applying and reporting are one reconcile, so a new Work's status is written once. This crate is internal: its API
//! may change in any release.

mod apply;
mod attempts;
mod contents;
mod diagnosis;
mod direct_reads;
mod endpoint_collector;
mod error;
mod executor;
mod member_fields;
mod metrics;
mod once;
mod recreate;
mod removal;
mod status;
mod supervisor;
mod work_state;

use std::sync::Arc;

use keelson_api::work::Work;
use keelson_interpreter::LiveInterpreter;
use keelson_runtime::{cache::Store, events::Recorder, metrics::Metrics, queue::Backoff};

pub use self::{
    apply::DEPENDENCY_TIMEOUT, endpoint_collector::EndpointCollector, once::execute_once, supervisor::Supervisor,
};

/// Returns true while a dependency of the Work's object, such as a ConfigMap, has yet to reach the Work's cluster.
pub type DependencyGate = Arc<dyn Fn(&Work) -> bool + Send + Sync>;

/// What an executor reads from the hub and writes to it.
#[derive(Clone)]
pub struct HubAccess {
    pub works: Store<Work>,
    pub interpreter: LiveInterpreter,
    pub recorder: Recorder,
    pub metrics: Metrics,
    /// Says whether the cluster of this name is being removed from the hub.
    pub is_leaving: Arc<dyn Fn(&str) -> bool + Send + Sync>,
    /// `None` for an agent, which may not read bindings. The manager orders the Works of pull members instead.
    pub dependency_gate: Option<DependencyGate>,
}

#[derive(Clone, Copy)]
pub struct Settings {
    pub backoff: Backoff,
    /// How many Works of one kind are executed at once in each member.
    pub workers: usize,
    /// Whether objects are created, updated and deleted in the member.
    pub applies: bool,
    /// Whether the status of the copies goes into their Works.
    pub reflects: bool,
    /// `--when-no-cluster-fits=withdraw`. An agent doesn't know that flag, so the manager marks its Works instead.
    pub follows_karmada: bool,
    /// Whether a volume's Work always says why the hub deletes it, so that one which doesn't was deleted by someone else.
    /// An agent can't count on that, because its manager may be Karmada's, and goes by each Work's `keelson.dev/guarded`.
    pub hub_records_removals: bool,
}
