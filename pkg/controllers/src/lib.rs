//! Keelson's controllers, and the [`Manager`] that runs them. An [`Agent`] runs one member's share of them.
//!
//! ```text
//! template + policy ──detector──▶ binding ──binding──▶ Work ──execution──▶ member object
//!         ▲                      (scheduler)                     │
//!         └────────── status ◀── binding status ◀── Work status ◀┘
//! ```
//!
//! Each controller watches what it reads, asks a stage in `keelson-propagation` what should change, and writes that.
//!
//! What this page lists is the promised API for embedding Keelson in another program:
//!
//! ```no_run
//! # async fn embed(hub: kube::Config) -> Result<(), keelson_controllers::Error> {
//! use keelson_controllers::{CancellationToken, Manager, Options};
//!
//! Manager::new(hub, Options::default()).run(CancellationToken::new()).await
//! # }
//! ```

#![warn(missing_docs)]

mod agent;
mod bootstrap;
mod controllers;
mod error;
mod estimator;
mod leader_start;
mod leadership;
mod manager;
mod member_reader;
mod optional_controller;
mod options;
mod predicates;
mod queueing;
mod scale;
mod shared_services;
mod tasks;
mod warm_up;
mod wiring;
mod writer;

pub use agent::{Agent, AgentElection, AgentOptions, CertRotation, ReportSecrets};
pub use bootstrap::install_crds;
pub use error::Error;
pub use manager::Manager;
pub use optional_controller::Controller;
pub use options::*;
pub use tokio_util::sync::CancellationToken;

/// The types for writing a resource interpreter in Rust. See [`Manager::with_rules`].
pub mod interpret {
    pub use async_trait::async_trait;
    pub use keelson_interpreter::{Answer, Dependency, Error, Replicas, Reports, Rules};
}
