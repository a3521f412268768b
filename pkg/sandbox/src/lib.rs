//! A hub and its members on this machine, for `keelson up` and for tests. Internal to Keelson.
//!
//! ```text
//!         ┌── hub:     kube-apiserver ◀── kube-controller-manager (no workload controllers)
//! etcd ◀──┼── member1: kube-apiserver ◀── kube-controller-manager, simulated node
//!         └── member2: ...
//! ```
//!
//! The servers are real, and listen only on loopback. They are taken from `KUBEBUILDER_ASSETS` or `PATH`, or else
//! installed into the user's cache folder, from conda-forge or from their projects' releases. None outlives the process
//! that started it, even if that is killed.

mod cluster;
mod error;
mod etcd;
mod files;
mod node;
mod options;
mod outage;
mod pki;
mod process;
mod sandbox;
mod servers;
mod state;

pub use cluster::{Cluster, SERVICE_CIDR};
pub use error::{Error, LogTail};
pub use options::{MemberKind, Options, Progress};
pub use outage::set_running;
pub use pki::ADMIN_USER;
pub use sandbox::Sandbox;
