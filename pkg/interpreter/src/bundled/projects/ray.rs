//! KubeRay.

use keelson_api::work::Component;
use keelson_core::{object::ObjectExt, status::is_current};
use serde_json::Value;

use crate::{
    Error, Replicas,
    bundled::{
        kind_rules::{KindRules, Reference::Pod, ReplicaRule},
        sizing,
        status::{Merge, PhaseOrder, StatusRules},
    },
};

pub(super) const KINDS: &[KindRules] = &[
    KindRules {
        components: Some(|cluster| groups(&cluster["spec"])),
        healthy: Some(|copy| {
            let status = &copy["status"];
            if !has_conditions(copy) {
                return status["state"] == "ready";
            }
            status.is_condition_true("HeadPodReady")
                && status.is_condition_true("RayClusterProvisioned")
                && !status.is_condition_true("ReplicaFailure")
        }),
        status: Some(StatusRules {
            merges: &[
                Merge::Sum(&["readyWorkerReplicas", "availableWorkerReplicas", "desiredWorkerReplicas"]),
                Merge::Sum(&["minWorkerReplicas", "maxWorkerReplicas"]),
                Merge::Quantities(&["desiredCPU", "desiredMemory", "desiredGPU", "desiredTPU"]),
                Merge::Latest("lastUpdateTime"),
                Merge::Conditions { true_if_any: &["ReplicaFailure", "RayClusterSuspending"] },
            ],
            phases: &[PhaseOrder { path: &["state"], failed: &["failed"], in_progress: &[], done: "ready" }],
            has_observed_generation: true,
            ..StatusRules::REFLECT_ALL
        }),
        ..ray_kind("RayCluster")
    },
    KindRules {
        components: Some(|job| groups(job.at(&["spec", "rayClusterSpec"]))),
        healthy: Some(|copy| {
            let states = (copy.str_at(&["status", "jobDeploymentStatus"]), copy.str_at(&["status", "jobStatus"]));
            matches!(states, ("Running", _) | ("Complete", "SUCCEEDED"))
        }),
        as_specified: |copy| is_current(copy) && copy["status"]["jobStatus"] != "FAILED",
        status: Some(StatusRules {
            merges: &[
                Merge::Sum(&["succeeded", "failed"]),
                Merge::Earliest("startTime"),
                Merge::LatestOfAll("endTime"),
            ],
            phases: &[
                PhaseOrder {
                    path: &["jobDeploymentStatus"],
                    failed: &["Failed", "ValidationFailed"],
                    in_progress: &["Retrying", "Suspending", "Suspended", "Initializing", "Waiting", "Running"],
                    done: "Complete",
                },
                PhaseOrder {
                    path: &["jobStatus"],
                    failed: &["FAILED", "STOPPED"],
                    in_progress: &["PENDING", "RUNNING"],
                    done: "SUCCEEDED",
                },
            ],
            has_observed_generation: true,
            ..StatusRules::REFLECT_ALL
        }),
        references: &[
            Pod(&["spec", "rayClusterSpec", "headGroupSpec", "template", "spec"]),
            Pod(&["spec", "rayClusterSpec", "workerGroupSpecs", "*", "template", "spec"]),
            Pod(&["spec", "submitterPodTemplate", "spec"]),
        ],
        ..ray_kind("RayJob")
    },
    KindRules {
        replicas: Some(ReplicaRule::Computed { read: service_replicas, revise: Some(revise_service) }),
        healthy: Some(|copy| {
            let status = &copy["status"];
            if has_conditions(copy) { status.is_condition_true("Ready") } else { status["serviceStatus"] == "Running" }
        }),
        status: Some(StatusRules {
            merges: &[
                Merge::Sum(&["numServeEndpoints"]),
                Merge::Latest("lastUpdateTime"),
                Merge::Conditions { true_if_any: &["UpgradeInProgress", "RollbackInProgress", "Suspending"] },
            ],
            phases: &[
                PhaseOrder { path: &["serviceStatus"], failed: &[], in_progress: &[], done: "Running" },
                PhaseOrder {
                    path: &["activeServiceStatus", "applicationStatuses", "*", "status"],
                    failed: &["DEPLOY_FAILED", "UNHEALTHY"],
                    in_progress: &[],
                    done: "RUNNING",
                },
            ],
            has_observed_generation: true,
            ..StatusRules::REFLECT_ALL
        }),
        references: &[
            Pod(&["spec", "rayClusterConfig", "headGroupSpec", "template", "spec"]),
            Pod(&["spec", "rayClusterConfig", "workerGroupSpecs", "*", "template", "spec"]),
        ],
        ..ray_kind("RayService")
    },
];

const fn ray_kind(name: &'static str) -> KindRules {
    KindRules { other_versions: &["v1alpha1"], ..KindRules::new("ray.io/v1", name) }
}

/// `v1alpha1` has no conditions, and older operators write none in `v1`.
fn has_conditions(copy: &Value) -> bool {
    !copy["status"]["conditions"].is_zero_value()
}

/// The components of a Ray cluster: the head, and then each group of workers.
fn groups(cluster: &Value) -> Result<Vec<Component>, Error> {
    let head = cluster.at(&["headGroupSpec", "template"]);
    let head = head.is_object().then(|| sizing::component("ray-head", 1, &head["spec"]));
    let workers = cluster.list_at(&["workerGroupSpecs"]).iter().zip(1_usize..).map(|(group, number)| {
        let name = group["groupName"].as_str().filter(|name| !name.is_empty());
        sizing::component(
            name.unwrap_or(&format!("worker-{number}")),
            group_replicas(group)?,
            group.at(&["template", "spec"]),
        )
    });
    head.into_iter().chain(workers).collect()
}

fn group_replicas(group: &Value) -> Result<i32, Error> {
    Ok(sizing::count(group, &["replicas"])?.unwrap_or_default())
}

/// Counts all pods, each with the head's requirements but the CPU and memory of the largest group.
fn service_replicas(service: &Value) -> Result<Replicas, Error> {
    let cluster = service.at(&["spec", "rayClusterConfig"]);
    let head = cluster.at(&["headGroupSpec", "template"]);
    if !head.is_object() {
        return Ok(Replicas::default());
    }
    let groups = groups(cluster)?;
    let mut replicas = sizing::replicas(sizing::total(&groups), &head["spec"])?;
    if let Some(requirements) = &mut replicas.requirements {
        requirements.resource_request.extend(sizing::largest_request(&groups));
    }
    Ok(replicas)
}

/// One replica is the head. The groups share the others in proportion to their sizes, or evenly when all are empty,
/// and the last takes what rounding leaves.
fn revise_service(service: &mut Value, replicas: i32) -> Result<(), Error> {
    let Some(Value::Array(groups)) = service.pointer_mut("/spec/rayClusterConfig/workerGroupSpecs") else {
        return Ok(());
    };
    let sizes = groups.iter().map(group_replicas).collect::<Result<Vec<_>, _>>()?;
    let total: f64 = sizes.iter().copied().map(f64::from).sum();
    let workers = replicas.max(1) - 1;
    let mut left = workers;
    for (index, (group, size)) in groups.iter_mut().zip(&sizes).enumerate() {
        let share = match sizes.len() - index {
            1 => f64::from(left),
            unfilled if total == 0.0 => (f64::from(left) / unfilled as f64).ceil(),
            _ => (f64::from(workers) * (f64::from(*size) / total)).round(),
        };
        let share = left.min(share as i32);
        group.set_at(&["replicas"], share);
        left -= share;
    }
    Ok(())
}
