//! The Spark operator.

use keelson_api::work::Component;
use keelson_core::object::{ObjectExt, quantity::Quantity};
use serde_json::{Value, json};

use crate::{
    Error,
    bundled::{
        kind_rules::KindRules,
        sizing,
        status::{Merge, PhaseOrder, StatusRules},
    },
};

const MEBIBYTE: f64 = 1024.0 * 1024.0;
/// Spark's defaults, in mebibytes.
const DEFAULT_HEAP: f64 = 1024.0;
const MIN_OVERHEAD: f64 = 384.0;

pub(super) const KINDS: &[KindRules] = &[KindRules {
    components: Some(|app| Ok(vec![role(app, "driver", 1)?, role(app, "executor", initial_executors(app)?)?])),
    healthy: Some(|copy| {
        copy.at(&["status", "applicationState", "state"]).as_str().is_some_and(|state| state != "FAILED")
    }),
    as_specified: |copy| {
        !["SUBMISSION_FAILED", "FAILING", "UNKNOWN"].contains(&copy.str_at(&["status", "applicationState", "state"]))
    },
    status: Some(StatusRules {
        reflected_fields: Some(&["applicationState", "driverInfo", "sparkApplicationId", "submissionID"]),
        merges: &[
            Merge::Sum(&["executionAttempts", "submissionAttempts", "executorState"]),
            Merge::Latest("lastSubmissionAttemptTime"),
            Merge::LatestOfAll("terminationTime"),
        ],
        phases: &[PhaseOrder {
            path: &["applicationState", "state"],
            failed: &["FAILED", "SUBMISSION_FAILED", "FAILING"],
            in_progress: &[
                "INVALIDATING",
                "PENDING_RERUN",
                "SUSPENDING",
                "SUSPENDED",
                "RESUMING",
                "SUBMITTED",
                "RUNNING",
                "SUCCEEDING",
            ],
            done: "COMPLETED",
        }],
        required: || json!({"driverInfo": {}}),
        ..StatusRules::REFLECT_ALL
    }),
    ..KindRules::new("sparkoperator.k8s.io/v1beta2", "SparkApplication")
}];

fn initial_executors(app: &Value) -> Result<i32, Error> {
    let count = |path: &[&str]| Ok(sizing::count(app, path)?.unwrap_or(1));
    let mut executors = count(&["spec", "executor", "instances"])?;
    if app["spec"]["dynamicAllocation"]["enabled"] == true {
        for floor in ["initialExecutors", "minExecutors"] {
            executors = executors.max(count(&["spec", "dynamicAllocation", floor])?);
        }
    }
    Ok(executors)
}

fn role(app: &Value, name: &str, replicas: i32) -> Result<Component, Error> {
    let cpu = sizing::quantity(app, &["spec", name, "cores"])?.unwrap_or(Quantity::from_millis(1000));
    let gpus = sizing::quantity(app, &["spec", name, "gpu", "quantity"])?.unwrap_or_default();
    let spec = &app["spec"][name];
    let gpu_name = spec.str_at(&["gpu", "name"]);
    let gpu = (!gpu_name.is_empty() && gpus.to_units() > 0).then_some((gpu_name, gpus));
    sizing::component_with_resources(
        name,
        replicas,
        spec,
        [("cpu", cpu), ("memory", memory(app, name)?)].into_iter().chain(gpu),
    )
}

/// The heap and its overhead, which is a larger share for the languages that run outside the JVM.
fn memory(app: &Value, role: &str) -> Result<Quantity, Error> {
    let mebibytes = |field| {
        let size = sizing::jvm_memory(app, &["spec", role, field], "Mi")?;
        Ok(size.map(|size| size.to_f64() / MEBIBYTE))
    };
    let on_jvm = ["java", "scala"].contains(&app.str_at(&["spec", "type"]).to_lowercase().as_str());
    let factor = sizing::quantity(app, &["spec", "memoryOverheadFactor"])?;
    let factor = factor.map_or(if on_jvm { 0.1 } else { 0.4 }, Quantity::to_f64);
    let heap = mebibytes("memory")?.unwrap_or(DEFAULT_HEAP);
    let overhead = mebibytes("memoryOverhead")?.unwrap_or(MIN_OVERHEAD.max(heap * factor));
    format!("{:.6}Mi", heap + overhead).parse().map_err(|error| Error::field(format!("spec.{role}.memory"), error))
}
