//! `config.karmada.io/v1alpha1`: how users teach the control plane what their own kinds mean.

mod context;
mod customization;
mod operation;
mod webhook;

pub use context::*;
pub use customization::*;
pub use operation::*;
pub use webhook::*;
