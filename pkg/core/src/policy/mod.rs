//! Propagation policies: which one claims a template, and which of their settings have an effect.

pub mod annotations;
pub mod claim;
pub mod lookup;
pub mod scope;
pub mod support;
