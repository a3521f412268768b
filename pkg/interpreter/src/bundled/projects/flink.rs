//! The Flink operator.

use keelson_api::work::{Component, ReplicaRequirements};
use keelson_core::{object::ObjectExt, status::is_current};
use serde_json::Value;

use crate::{
    Error, Replicas,
    built_in::reflect::pick_fields,
    bundled::{
        kind_rules::{KindRules, ReplicaRule},
        sizing,
        status::{PhaseOrder, StatusRules},
    },
};

const SLOTS: &str = "taskmanager.numberOfTaskSlots";
/// A job that can't start for one of these reasons would do no better in another cluster.
const WORKLOAD_ERRORS: [&str; 3] = ["ErrImagePull", "ImagePullBackOff", "CrashLoopBackOff"];

pub(super) const KINDS: &[KindRules] = &[KindRules {
    replicas: Some(ReplicaRule::Computed { read: replicas, revise: None }),
    components: Some(managers),
    healthy: Some(cluster_can_run_it),
    as_specified: runs_as_specified,
    status: Some(StatusRules {
        reflected_fields: Some(&[
            "clusterInfo",
            "error",
            "jobManagerDeploymentStatus",
            "jobStatus",
            "lifecycleState",
            "reconciliationStatus",
            "taskManager",
        ]),
        phases: &[
            PhaseOrder {
                path: &["jobStatus", "state"],
                failed: &["FAILED", "FAILING"],
                in_progress: &["SUSPENDED", "CANCELED", "RUNNING"],
                done: "FINISHED",
            },
            PhaseOrder {
                path: &["lifecycleState"],
                failed: &["FAILED", "ROLLED_BACK"],
                in_progress: &["DEPLOYED"],
                done: "STABLE",
            },
        ],
        has_observed_generation: true,
        ..StatusRules::REFLECT_ALL
    }),
    ..KindRules::new("flink.apache.org/v1beta1", "FlinkDeployment")
}];

/// The job has started and has not failed, and the operator has not gone back to an earlier spec.
fn runs_as_specified(copy: &Value) -> bool {
    let job = copy.str_at(&["status", "jobStatus", "state"]);
    let lifecycle = copy.str_at(&["status", "lifecycleState"]);
    is_current(copy)
        && !["CREATED", "INITIALIZING", "RECONCILING", "RESTARTING", "FAILING", "FAILED"].contains(&job)
        && !["UPGRADING", "ROLLING_BACK", "ROLLED_BACK", "FAILED"].contains(&lifecycle)
}

/// Failover asks whether the cluster could run the job, and not how the job ended.
fn cluster_can_run_it(copy: &Value) -> bool {
    let status = &copy["status"];
    match status.at(&["jobStatus", "state"]).as_str() {
        // A session cluster has no job of its own.
        None => status["jobManagerDeploymentStatus"] == "READY" && status["lifecycleState"] == "STABLE",
        Some("CREATED" | "INITIALIZING" | "RECONCILING") => {
            WORKLOAD_ERRORS.iter().any(|reason| status.str_at(&["error"]).contains(reason))
        }
        Some("RUNNING" | "RESTARTING" | "FAILING" | "CANCELLING") => true,
        Some(state) => ["FINISHED", "FAILED", "CANCELED", "SUSPENDED"].contains(&state),
    }
}

/// Counts the job managers and task managers together, each with the requirements of the largest.
fn replicas(deployment: &Value) -> Result<Replicas, Error> {
    let managers = managers(deployment)?;
    let shared = managers.iter().find_map(|manager| manager.replica_requirements.clone()).unwrap_or_default();
    let requirements = ReplicaRequirements {
        node_claim: shared.node_claim,
        resource_request: sizing::largest_request(&managers),
        namespace: deployment.namespace().into(),
        priority_class_name: shared.priority_class_name,
    };
    Ok(Replicas {
        count: sizing::total(&managers),
        requirements: (requirements != Default::default()).then_some(requirements),
    })
}

fn managers(deployment: &Value) -> Result<Vec<Component>, Error> {
    let placement = pick_fields(
        deployment.at(&["spec", "podTemplate", "spec"]),
        &["nodeSelector", "tolerations", "priorityClassName"],
    );
    let manager = |role: &str, replicas| {
        // `resources`, which has a container's form, replaces the deprecated `resource`.
        let requested = |name| sizing::quantity(deployment, &["spec", role, "resources", "requests", name]);
        let cpu = requested("cpu")?.or(sizing::quantity(deployment, &["spec", role, "resource", "cpu"])?);
        let memory =
            requested("memory")?.or(sizing::jvm_memory(deployment, &["spec", role, "resource", "memory"], "")?);
        let amounts = [cpu.map(|cpu| ("cpu", cpu)), memory.map(|memory| ("memory", memory))];
        sizing::component_with_resources(&role.to_lowercase(), replicas, &placement, amounts.into_iter().flatten())
    };
    let job_managers = sizing::count(deployment, &["spec", "jobManager", "replicas"])?.unwrap_or(1);
    Ok(vec![manager("jobManager", job_managers)?, manager("taskManager", task_managers(deployment)?)?])
}

/// The stated number of task managers, or else enough to give each parallel task a slot.
fn task_managers(deployment: &Value) -> Result<i32, Error> {
    if let Some(stated) = sizing::count(deployment, &["spec", "taskManager", "replicas"])? {
        return Ok(stated);
    }
    let tasks = sizing::count(deployment, &["spec", "job", "parallelism"])?;
    Ok(match (tasks, sizing::count_in(&deployment["spec"]["flinkConfiguration"][SLOTS], &[SLOTS])?) {
        (Some(tasks), Some(slots @ 1..)) => tasks / slots + i32::from(tasks % slots > 0),
        _ => 1,
    })
}
