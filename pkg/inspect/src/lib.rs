//! What the commands for seeing and steering find out and do. How it is shown is up to them.
//!
//! ```text
//!                    ┌──▶ status, rollouts
//! hub ──▶ Reader ────┴──▶ HubReading ──▶ Snapshot ──┬──▶ explain
//!                             ▲                     └──▶ Forecast ──▶ plan, promote
//!              files, or a member's objects
//! ```
//!
//! The decisions are made by the controllers' own stages, from `keelson-propagation`, on a snapshot of the hub.
//! Only `promote` and `rollouts` write. This crate is internal: its API may change in any release.

mod error;
pub mod explain;
mod forecast;
pub mod plan;
pub mod promote;
mod reader;
mod reading;
pub mod rollouts;
pub mod status;

pub use error::Error;
pub use keelson_state::Settings;
pub use reader::Reader;
