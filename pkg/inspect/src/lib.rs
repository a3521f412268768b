//! What the commands for seeing and steering find out and do. How it is shown is up to them.
//!
//! ```text
//!                    ┌──▶ status, rollouts
//! hub ──▶ Reader ────┴──▶ World ──▶ Judge ──┬──▶ explain
//!                           ▲               └──▶ Forecast ──▶ plan, promote
//!            files, or a member's objects
//! ```
//!
//! A Judge takes the controllers' own steps, from `keelson-core` and `keelson-propagation`, on one reading of the hub.
//! Only `promote` and `rollouts` write. This crate is internal: its API may change in any release.

mod error;
pub mod explain;
mod forecast;
mod judge;
pub mod plan;
pub mod promote;
mod reader;
pub mod rollouts;
pub mod status;
mod world;

pub use error::Error;
pub use keelson_propagation::Settings;
pub use reader::Reader;
