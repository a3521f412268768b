//! Moves a hub between Karmada and Keelson.
//!
//! ```text
//! Karmada ──swap the managers──▶ Keelson, with Karmada's webhook and aggregated API server ──retire──▶ Keelson alone
//! Karmada ◀──handback lists what Karmada would do differently── Keelson
//! ```
//!
//! [`retire`] writes to the hub, and [`handback`] only reads it. Neither prints anything: the commands of the same
//! names do that. This crate is internal: its API may change in any release.

pub mod handback;
pub mod retire;
