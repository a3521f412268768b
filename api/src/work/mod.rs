//! `work.karmada.io`: where one template is placed (`v1alpha2`), and what one cluster receives (`v1alpha1`).

mod binding;
mod manifest;
mod replicas;

pub use binding::*;
pub use manifest::*;
pub use replicas::*;
