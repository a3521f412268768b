//! The web view: what `status`, `explain`, `plan` and `rollout` find, as pages that update themselves.
//!
//! ```text
//! browser ──▶ guard ──▶ Access ──▶ Viewer ──▶ keelson-inspect ──▶ hub, as that user
//!    ▲                                              │
//!    └── a page, and then a stream of its versions ◀┘
//! ```
//!
//! Every request to the hub carries the viewer's own credentials. The one exception is the fleet's status, which is kept
//! in memory, and shown only to those whom the hub lets read all of it. This crate is internal: its API may change in
//! any release.

mod access;
mod address;
mod components;
mod error;
mod guard;
mod pages;
mod routes;
mod server;
mod site;
mod slots;
mod stream;
mod viewer;

pub use server::{LocalOptions, StartError, TeamOptions, WebView};
