//! `keelson_api::apps`, as released.

use std::fmt::Debug;

use keelson_api::{apps::*, meta::Time};
use kube::{
    CustomResourceExt, Resource,
    api::ObjectMeta,
    core::object::{HasSpec, HasStatus},
};
use serde::{Serialize, de::DeserializeOwned};

const _: &str = SUCCESSFUL;
const _: &str = FAILED;
const _: &str = BINDING_NOT_FOUND;

fields!(RebalancerSpec {
    workloads: Vec<WorkloadReference>,
    ttl_seconds_after_finished: Option<i32>,
});
implements!(RebalancerSpec: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(WorkloadRebalancer {
    metadata: ObjectMeta,
    spec: RebalancerSpec,
    status: Option<RebalancerStatus>,
});
implements!(
    WorkloadRebalancer: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned, Resource, CustomResourceExt,
    HasSpec, HasStatus
);
const _: fn(&str, RebalancerSpec) -> WorkloadRebalancer = WorkloadRebalancer::new;

fields!(WorkloadReference { api_version: String, kind: String, namespace: String, name: String });
implements!(WorkloadReference: Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, DeserializeOwned);

fields!(RebalancerStatus {
    observed_workloads: Vec<ObservedWorkload>,
    observed_generation: i64,
    finish_time: Option<Time>,
});
implements!(RebalancerStatus: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(ObservedWorkload { workload: WorkloadReference, result: String, reason: String });
implements!(ObservedWorkload: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);
