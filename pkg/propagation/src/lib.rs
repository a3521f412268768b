//! The steps from a template to its manifests that ask the interpreter. The controllers take them and write the
//! result; `plan` and `explain` take the same steps and show it.
//!
//! ```text
//! template ──govern──▶ binding ──follow──▶ (schedule) ──▶ Recipe ──draft──▶ one object for each cluster
//!                                                           └──stage──▶ an earlier Recipe, for a cluster that waits
//! ```
//!
//! Nothing here reads or writes a server. This crate is internal: its API may change in any release.

mod bind;
mod draft;
mod settings;
mod stage;

use keelson_interpreter::Interpreter;

pub use self::{
    bind::{InterpretError, Subject},
    draft::{RenderError, RenderInput, RenderedManifest},
    settings::Settings,
    stage::{Staging, Target, Turn},
};

#[derive(Clone, Copy)]
pub struct Pipeline<'a> {
    pub interpreter: &'a Interpreter,
    pub settings: &'a Settings,
}
