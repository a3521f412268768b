//! Services across clusters: `networking.karmada.io/v1alpha1`, and SIG Multicluster's `multicluster.x-k8s.io/v1alpha1`.

mod export;
mod ingress;
mod service;

pub use self::{export::*, ingress::*, service::*};
