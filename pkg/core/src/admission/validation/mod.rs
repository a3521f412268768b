//! The validation that admission does. The controllers validate policies too, since admission may be off, and Clusters,
//! which have no webhook.
//!
//! Each function reports the first error. No message repeats a value that an override would write.

mod autoscaling;
mod binding;
mod cluster;
mod interpreter;
mod networking;
mod overrides;
mod propagation;
mod quota;
mod strategy;
mod taints;
#[cfg(test)]
mod tests;

use std::fmt;

pub use autoscaling::{autoscaler, cron_autoscaler};
pub use binding::binding;
pub use cluster::cluster;
pub use interpreter::{interpreter_webhooks, no_duplicate_script};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_api::{
    meta::LabelSelector,
    policy::{ClusterAffinity, ResourceSelector},
    search::ResourceRegistrySpec,
};
pub use networking::{multi_cluster_ingress, multi_cluster_service};
pub use overrides::override_policy;
pub use propagation::propagation_policy;
pub use quota::federated_quota;
pub use strategy::rollout_strategy;
pub use taints::taint_policy;

use crate::object::{meta::MetaExt, selector, syntax};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {cause}")]
pub struct Invalid {
    field: String,
    cause: String,
}

/// The annotation that says why a policy's stand-in has taken its place. It exists only in memory.
pub const UNREADABLE: &str = "keelson.dev/unreadable";

fn readable(policy: &ObjectMeta) -> ValidationResult {
    policy.annotation(UNREADABLE).map_or(Ok(()), |cause| SPEC.reject(format!("can't be read: {cause}")))
}

type ValidationResult = Result<(), Invalid>;

/// A field's path. It is turned into text only for an error.
#[derive(Clone, Copy)]
struct Field<'a> {
    parent: Option<&'a Field<'a>>,
    name: &'static str,
    index: Option<usize>,
}

const METADATA: Field = Field { parent: None, name: "metadata", index: None };
const SPEC: Field = Field { parent: None, name: "spec", index: None };

impl Field<'_> {
    fn child(&self, name: &'static str) -> Field<'_> {
        Field { parent: Some(self), name, index: None }
    }

    /// The entries of the list `name`, each with its path.
    fn each<'a, T>(&'a self, name: &'static str, list: &'a [T]) -> impl Iterator<Item = (Field<'a>, &'a T)> {
        list.iter().enumerate().map(move |(index, entry)| (Field { index: Some(index), ..self.child(name) }, entry))
    }

    fn reject(&self, cause: impl Into<String>) -> ValidationResult {
        Err(Invalid { field: self.to_string(), cause: cause.into() })
    }

    fn require(&self, condition: bool, cause: &str) -> ValidationResult {
        if condition { Ok(()) } else { self.reject(cause) }
    }

    fn forbid(&self, condition: bool, cause: &str) -> ValidationResult {
        self.require(!condition, cause)
    }
}

impl fmt::Display for Field<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.parent.map_or(Ok(()), |parent| write!(f, "{parent}."))?;
        f.write_str(self.name)?;
        self.index.map_or(Ok(()), |index| write!(f, "[{index}]"))
    }
}

fn resource_selectors(selectors: &[ResourceSelector], policy_namespace: Option<&str>) -> ValidationResult {
    for (field, selector) in SPEC.each("resourceSelectors", selectors) {
        field.child("namespace").forbid(
            !selector.namespace.is_empty() && policy_namespace.is_some_and(|own| own != selector.namespace),
            "must be the policy's own namespace; only a cluster-scoped policy reaches others",
        )?;
        // The label selector is ignored when there is a name.
        if selector.name.is_empty() {
            label_selector(field, selector.label_selector.as_ref())?;
        }
    }
    Ok(())
}

pub fn resource_registry(spec: &ResourceRegistrySpec) -> Result<(), Invalid> {
    cluster_affinity(SPEC.child("targetCluster"), &spec.target_cluster)
}

fn cluster_affinity(field: Field, affinity: &ClusterAffinity) -> ValidationResult {
    let requirements = affinity.field_selector.as_ref().map_or(&[][..], |selector| &selector.match_expressions);
    for (field, requirement) in field.child("fieldSelector").each("matchExpressions", requirements) {
        let key = requirement.key.as_str();
        let operator = requirement.operator.as_str();
        field
            .child("key")
            .require(matches!(key, "provider" | "region" | "zone"), "must be provider, region or zone")?;
        field.child("operator").require(matches!(operator, "In" | "NotIn"), "must be In or NotIn")?;
    }
    label_selector(field, affinity.label_selector.as_ref())
}

fn label_selector(parent: Field, selector: Option<&LabelSelector>) -> ValidationResult {
    let problem = selector.and_then(selector::label_selector_error);
    problem.map_or(Ok(()), |(key, problem)| parent.child("labelSelector").reject(format!("{key:?} {problem}")))
}

fn label_key(field: Field, key: &str) -> ValidationResult {
    field.require(syntax::is_label_key(key), "must have the form of a label key, such as tier or example.com/tier")
}
