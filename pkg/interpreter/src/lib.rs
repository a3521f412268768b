//! What each kind of object means: how many replicas it has, which of its fields belong to a member, when it is
//! healthy, how its copies' statuses add up, and what it depends on.
//!
//! ```text
//! controller ──▶ Interpreter ──▶ Rules ──▶ Rules ──▶ built-in Rules      the first answer or error wins
//! ```
//!
//! [`Interpreter`] is the entry point, and [`Rules`] is what each source implements. The sources are asked in this
//! order: `lua` scripts, `webhook`s, an embedding program's own rules, `bundled` rules for third-party kinds, and
//! `built_in` rules for Kubernetes' kinds. [`InterpreterLoader`] builds an interpreter that follows a hub, and
//! [`OfflineRules`] builds one from a fixed configuration.
//!
//! A *template* is the object on the hub, and a *copy* is that object in a member cluster. Both are JSON of any shape.
//! This crate is internal: its API may change in any release.

mod built_in;
mod bundled;
mod changes;
mod error;
mod interpreter;
mod kueue;
mod lua;
mod offline;
mod ready;
mod reports;
mod rules;
mod update_strategy;
mod verify;
mod webhook;

pub use built_in::{
    dependencies::{built_in_dependencies, is_named_by_built_in_kinds},
    has_finished,
};
pub use bundled::is_sized_beyond_karmada;
pub use changes::{AffectedKinds, ChangeSubscription};
pub use error::Error;
pub use interpreter::{Assessment, Interpreter};
pub use lua::check_script;
pub use offline::{OfflineRules, offline};
pub use ready::{InterpreterLoader, LiveInterpreter, NotReady};
pub use reports::{DuplicatedStatus, Reports, UnknownDuplicatedStatus};
pub use rules::{Answer, Dependency, Replicas, Rules};
