//! Argo Workflows.

use keelson_core::object::ObjectExt;
use serde_json::Value;

use crate::{
    Error, Replicas,
    bundled::{
        kind_rules::{KindRules, Reference, ReplicaRule},
        sizing,
    },
};

const PARALLELISM: &[&str] = &["spec", "parallelism"];

/// A Workflow's spec has a pod's fields for placement, volumes and credentials. Its status is not a subresource. So an
/// update that dropped the status would restart the run, and a status written on the hub would be a new generation of
/// the template.
pub(super) const KINDS: &[KindRules] = &[KindRules {
    replicas: Some(ReplicaRule::Computed { read: replicas, revise: Some(revise) }),
    retained: &[&["spec", "suspend"], &["status"]],
    healthy: Some(|copy| !["", "Failed", "Error"].contains(&copy.str_at(&["status", "phase"]))),
    references: &[
        Reference::Pod(&["spec"]),
        Reference::ServiceAccount(&["spec", "executor", "serviceAccountName"]),
        Reference::VolumeClaim(&["spec", "volumeClaimTemplates", "*", "metadata", "name"]),
    ],
    ..KindRules::new("argoproj.io/v1alpha1", "Workflow")
}];

/// A Workflow with no limit on its parallelism counts as one replica, so that a dividing placement runs it once.
fn replicas(workflow: &Value) -> Result<Replicas, Error> {
    sizing::replicas(sizing::count(workflow, PARALLELISM)?.unwrap_or(1), &workflow["spec"])
}

/// That one replica is the whole Workflow, and no limit of one pod.
fn revise(workflow: &mut Value, replicas: i32) -> Result<(), Error> {
    if replicas != 1 || sizing::count(workflow, PARALLELISM)?.is_some() {
        workflow.set_at(PARALLELISM, replicas);
    }
    Ok(())
}
