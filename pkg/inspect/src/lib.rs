//! The logic of the `status`, `explain`, `plan`, `promote`, `rollout`, `drain` and `withdraw` commands, and of those
//! that reach members through the hub. It returns data, and the commands and the web view format it.
//!
//! ```text
//!                    ┌──▶ status, rollouts, drain, removals
//! hub ──▶ Reader ────┴──▶ HubObjects ──▶ Snapshot ──┬──▶ explain
//!                             ▲                     └──▶ Forecast ──▶ plan, promote
//!              files, or a member's objects
//! ```
//!
//! The decisions are made by the controllers' own stages, from `keelson-propagation`, on a snapshot of the hub.
//! Only `promote`, `rollouts`, `drain` and `removals` write. This crate is internal: its API may change in any release.

pub mod diff;
pub mod documents;
pub mod drain;
mod error;
pub mod explain;
mod forecast;
mod hub_objects;
pub mod members;
pub mod plan;
pub mod promote;
mod reader;
pub mod removals;
pub mod rollouts;
mod secret_mask;
pub mod status;
mod tenant;
mod user;

pub use error::Error;
pub use keelson_state::Settings;
pub use reader::Reader;
