//! The rules of FederatedHPA and CronFederatedHPA.
//!
//! ```text
//! each member: pods + samples ──tally──▶ Observation ──▶ proposal ──behavior──▶ the template's replicas
//! ```
//!
//! Pods are counted where they run, and only sums travel. So pods of one name in two members are two pods.

pub mod behavior;
pub mod cron;
pub mod proposal;
pub mod tally;

use std::time::Duration;

use keelson_api::autoscaling::{FederatedHpaSpec, Metric};
use serde_json::json;

/// The manager's `--horizontal-pod-autoscaler-*` flags.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct AutoscalerSettings {
    /// How often each autoscaler reads its metrics.
    pub sync_period: Duration,
    /// How far from its target a metric may be, as a fraction.
    pub tolerance: f64,
    /// How long a lower proposal must hold, unless the autoscaler has a window of its own.
    pub downscale_stabilization: Duration,
    /// How long after its start a pod's CPU counts only once it is Ready.
    pub cpu_initialization_period: Duration,
    /// A pod that turned unready this soon after its start has never been Ready.
    pub initial_readiness_delay: Duration,
}

impl Default for AutoscalerSettings {
    fn default() -> Self {
        Self {
            sync_period: Duration::from_secs(15),
            tolerance: 0.1,
            downscale_stabilization: Duration::from_secs(5 * 60),
            cpu_initialization_period: Duration::from_secs(5 * 60),
            initial_readiness_delay: Duration::from_secs(30),
        }
    }
}

/// The metrics, or the default one.
pub fn metrics_of(spec: &FederatedHpaSpec) -> Vec<Metric> {
    if !spec.metrics.is_empty() {
        return spec.metrics.clone();
    }
    let cpu = json!({"type": "Resource", "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 80}}});
    Vec::from_iter(serde_json::from_value(cpu).ok())
}
