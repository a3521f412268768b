//! Argo Workflows.

use keelson_core::object::ObjectExt;

use crate::bundled::kind_rules::{KindRules, Reference, ReplicaRule};

/// A Workflow's spec has a pod's fields for placement, volumes and credentials. Its status is not a subresource. So an
/// update that dropped the status would restart the run, and a status written on the hub would be a new generation of
/// the template.
pub(super) const KINDS: &[KindRules] = &[KindRules {
    replicas: Some(ReplicaRule::At { count: &["spec", "parallelism"], pod: &["spec"] }),
    retained: &[&["spec", "suspend"], &["status"]],
    healthy: Some(|copy| !["", "Failed", "Error"].contains(&copy.str_at(&["status", "phase"]))),
    references: &[
        Reference::Pod(&["spec"]),
        Reference::ServiceAccount(&["spec", "executor", "serviceAccountName"]),
        Reference::VolumeClaim(&["spec", "volumeClaimTemplates", "*", "metadata", "name"]),
    ],
    ..KindRules::new("argoproj.io/v1alpha1", "Workflow")
}];
