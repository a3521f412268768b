//! The building blocks of a controller: the client, caches, work queues, leader election, discovery, events and probes.
//!
//! ```text
//! API server ──watch──▶ Informer ──▶ Store ──Change──▶ Queue ──▶ Controller
//!      ▲                               ▲                             │
//!      └───────────── Connection ◀─────┴── response ◀──── write ─────┘
//! ```
//!
//! It knows no Karmada type. This crate is internal: its API may change in any release.

pub mod api;
pub mod cache;
pub mod client;
pub mod controller;
pub mod discovery;
pub mod endpoints;
pub mod events;
mod history;
pub mod https;
pub mod kubeconfig;
pub mod lease;
mod list;
pub mod metrics;
mod object;
pub mod patch;
pub mod queue;
pub mod server;
mod subscription;
mod warnings;
pub mod watcher;

pub use object::{Key, Object};
pub use queue::Backoff;
pub use subscription::{Subscribers, Subscription};
pub use warnings::Warnings;

/// An error and its sources on one line, without the repeats of errors that print their own source.
pub fn cause(error: &dyn std::error::Error) -> String {
    let mut line = error.to_string();
    for source in std::iter::successors(error.source(), |error| error.source()) {
        let text = source.to_string();
        if !line.contains(&text) {
            line = format!("{line}: {text}");
        }
    }
    line.replace(['\r', '\n'], " ")
}
