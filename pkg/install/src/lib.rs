//! The objects of a Keelson control plane, and what installs them. Internal to Keelson.
//!
//! ```text
//! init's flags ──────┐                      ┌──▶ host: Secrets, Services, etcd, API server, controllers
//!                    ├──▶ Plane ──objects──▶│
//! Karmada resource ──┘                      └──▶ hub: the system namespace, the webhook configurations, the APIServices
//! ```
//!
//! The *host* is the cluster in which a control plane's pods run, and the *hub* is the API server that they provide.
//! [`Host::converge`] and [`Host::remove`] each make one attempt and say what is still awaited. They keep no state, so
//! `init`, `deinit` and the operator simply call them again.

mod addresses;
pub mod admission;
pub mod aggregation;
pub mod control_plane;
mod error;
mod etcd_nodes;
mod host;
mod hub;
mod objects;
pub mod operator;
pub mod pki;
mod removal;
mod rollout;
mod server;
mod storage_record;

pub use error::{Error, RootSecretError};
pub use host::{ControlPlaneStatus, Host};
pub use objects::{preview, to_yaml};
pub use removal::{DataPolicy, RemovalPlan};
pub use rollout::WaitReason;
