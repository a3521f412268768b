//! Two controllers that do for policies what admission would: give them an ID and a finalizer, and say what is wrong
//! with them.

mod overrides;
mod propagation;
mod warnings;

pub(super) use self::{overrides::OverridePolicyController, propagation::PolicyController};
