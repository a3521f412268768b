//! The manager's flags that decide what goes where.

use k8s_openapi::jiff::Timestamp;
use keelson_api::{keys::namespace, policy::DEFAULT_SCHEDULER};
use keelson_core::{
    policy::scope::Scope,
    schedule::{self, WhenNoClusterFits},
};
use serde::{Deserialize, Serialize};

/// The flags of a manager that decide what goes where. It publishes them on its hub, for `plan` and `explain`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    pub system_namespace: String,
    pub scope: Scope,
    pub preemption: bool,
    pub dependencies: bool,
    pub components: bool,
    pub state_injection: bool,
    pub syncs_namespaces: bool,
    pub scheduler_name: String,
    pub propagate_empty_workloads: bool,
    pub when_no_cluster_fits: WhenNoClusterFits,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub evicts_for_taints: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub workload_affinity: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub enforces_quotas: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_estimator: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub estimates_quotas: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub prevents_overcommit: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub schedules_by_priority: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub multi_cluster_services: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_withdrawals: Option<usize>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            system_namespace: namespace::DEFAULT_SYSTEM.into(),
            scope: Scope::default(),
            preemption: false,
            dependencies: true,
            components: false,
            state_injection: false,
            syncs_namespaces: true,
            scheduler_name: DEFAULT_SCHEDULER.into(),
            propagate_empty_workloads: false,
            when_no_cluster_fits: WhenNoClusterFits::default(),
            evicts_for_taints: false,
            workload_affinity: false,
            enforces_quotas: false,
            has_estimator: false,
            estimates_quotas: false,
            prevents_overcommit: false,
            schedules_by_priority: false,
            multi_cluster_services: false,
            max_withdrawals: None,
        }
    }
}

impl Settings {
    /// The namespace and the name of the ConfigMap that holds them. That namespace is the same on every hub.
    pub const CONFIG_MAP: (&str, &str) = (namespace::CLUSTER, "keelson-settings");
    /// The key under which it holds them, as JSON.
    pub const KEY: &str = "settings.json";

    pub fn scheduling(&self) -> schedule::Settings {
        let Self { when_no_cluster_fits, propagate_empty_workloads, has_estimator, .. } = *self;
        let evicts_at = self.evicts_for_taints.then(Timestamp::now);
        schedule::Settings { when_no_cluster_fits, propagate_empty_workloads, evicts_at, has_estimator }
    }
}
