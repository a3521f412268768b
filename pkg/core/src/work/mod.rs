//! Works: rendering a manifest into one, and comparing that manifest with its copy in a member.

pub mod copy;
pub mod hub_defaults;
pub mod render;

use keelson_api::work::{APPLIED, Work};
use serde_json::Value;

use crate::object::names;

/// The cluster in whose execution namespace the Work is.
pub fn cluster_of(work: &Work) -> Option<&str> {
    names::cluster_of(work.metadata.namespace.as_deref()?)
}

/// The manifest of a Work that the control plane wrote, which holds just one.
pub fn manifest_of(work: &Work) -> Option<Value> {
    work.spec.workload.manifests.first()?.parse().ok()
}

/// Whether the Work's status is about its current spec. Karmada's agent names no generation, and is taken at its word.
pub fn is_reported(work: &Work) -> bool {
    let applied = work.status.as_ref().and_then(|status| status.conditions.get(APPLIED));
    applied.is_some_and(|applied| applied.observed_generation.is_none_or(|seen| Some(seen) == work.metadata.generation))
}

/// Whether the member has applied the Work's current spec.
pub fn is_applied(work: &Work) -> bool {
    is_reported(work) && work.status.as_ref().is_some_and(|status| status.conditions.is_true(APPLIED))
}
