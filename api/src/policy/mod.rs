//! `policy.karmada.io/v1alpha1`: what goes where, and how it is edited on the way.

mod failover;
mod overrides;
mod placement;
mod propagation;
mod taint;

pub use failover::*;
pub use overrides::*;
pub use placement::*;
pub use propagation::*;
pub use taint::*;
