//! Kubeflow's notebooks and training jobs.

use keelson_api::work::Component;
use keelson_core::object::ObjectExt;
use serde_json::{Value, json};

use crate::{
    Error,
    bundled::{
        kind_rules::{KindRules, Reference::Pod, ReplicaRule},
        sizing,
        status::{Merge, StatusRules},
    },
};

pub(super) const KINDS: &[KindRules] = &[
    KindRules {
        replicas: Some(ReplicaRule::Computed {
            read: |object| sizing::replicas(1, object.at(&["spec", "template", "spec"])),
            revise: None,
        }),
        other_versions: &["v1beta1", "v1alpha1"],
        healthy: Some(notebook_is_healthy),
        status: Some(StatusRules {
            reflected_fields: Some(&["containerState"]),
            merges: &[Merge::Sum(&["readyReplicas"]), Merge::Conditions { true_if_any: &["Waiting", "Terminated"] }],
            required: || json!({"conditions": [], "containerState": {}, "readyReplicas": 0}),
            ..StatusRules::REFLECT_ALL
        }),
        ..KindRules::new("kubeflow.org/v1", "Notebook")
    },
    KindRules {
        components: Some(|job| roles(job.at(&["spec", "pytorchReplicaSpecs"]), &["Master", "Worker"])),
        references: &[Pod(&["spec", "pytorchReplicaSpecs", "*", "template", "spec"])],
        ..training("kubeflow.org/v1", "PyTorchJob")
    },
    KindRules {
        components: Some(|job| {
            roles(job.at(&["spec", "tfReplicaSpecs"]), &["PS", "Worker", "Chief", "Master", "Evaluator"])
        }),
        references: &[Pod(&["spec", "tfReplicaSpecs", "*", "template", "spec"])],
        ..training("kubeflow.org/v1", "TFJob")
    },
    KindRules { other_versions: &["v1"], components: Some(mpi_roles), ..training("kubeflow.org/v2beta1", "MPIJob") },
];

const fn training(api_version: &'static str, name: &'static str) -> KindRules {
    KindRules {
        healthy: Some(|copy| {
            !copy["status"]["conditions"].is_zero_value() && !copy["status"].is_condition_true("Failed")
        }),
        status: Some(StatusRules {
            merges: &[
                Merge::Sum(&["replicaStatuses"]),
                Merge::Earliest("startTime"),
                Merge::LatestOfAll("completionTime"),
                Merge::Latest("lastReconcileTime"),
                Merge::Conditions { true_if_any: &["Created", "Running", "Restarting", "Suspended", "Failed"] },
            ],
            required: || json!({"conditions": [], "replicaStatuses": {}}),
            ..StatusRules::REFLECT_ALL
        }),
        ..KindRules::new(api_version, name)
    }
}

fn notebook_is_healthy(copy: &Value) -> bool {
    let state = copy.at(&["status", "containerState"]);
    let ended_well = state["terminated"].is_object()
        && state["terminated"].int_at(&["exitCode"]) == 0
        && !["Error", "OOMKilled", "ContainerCannotRun"].contains(&state.str_at(&["terminated", "reason"]));
    state["running"].is_object() || state.str_at(&["waiting", "reason"]) == "ContainerCreating" || ended_well
}

fn roles(specs: &Value, names: &[&str]) -> Result<Vec<Component>, Error> {
    let present = names.iter().filter(|name| specs[name].is_object());
    present.map(|name| role(&name.to_lowercase(), &specs[name], 1)).collect()
}

/// The MPI operator starts no worker unless it is told to.
fn mpi_roles(job: &Value) -> Result<Vec<Component>, Error> {
    let specs = job.at(&["spec", "mpiReplicaSpecs"]).as_object().into_iter().flatten();
    let present = specs.filter(|(_, spec)| spec["template"].is_object());
    present.map(|(name, spec)| role(name, spec, if name.eq_ignore_ascii_case("Worker") { 0 } else { 1 })).collect()
}

fn role(name: &str, spec: &Value, default: i32) -> Result<Component, Error> {
    sizing::component(name, sizing::count(spec, &["replicas"])?.unwrap_or(default), spec.at(&["template", "spec"]))
}
