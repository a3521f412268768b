//! The member clusters that this process can reach: a client for each, its latest probe, and its Nodes and Pods.
//!
//! ```text
//! Cluster + Secret ──PushMembers──▶ Members ──▶ Member ──MemberEvent──▶ the cluster status and execution controllers
//! an agent's own kubeconfig ──────────▲
//! ```
//!
//! Every replica of the manager has a registry, and nothing here writes to any server. Each member has its own task
//! and its own client, so that its trouble stays its own. This crate is internal: its API may change in any release.

mod autoscaling;
mod estimator;
mod node_pod_cache;
mod probe;
mod push;
pub mod question;
mod registry;

pub use self::{
    node_pod_cache::NodePodCache,
    probe::{AccessError, ProbeResult, cluster_id},
    push::{PushMembers, PushSettings},
    registry::{Member, MemberClient, MemberEvent, Members, Probe, ProbeSettings},
};
