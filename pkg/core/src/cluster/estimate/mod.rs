//! The scheduler estimator: how much more of a workload fits in one member, node by node and within its quotas.

mod nodes;
mod quotas;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use keelson_api::work::{BindingSpec, Component, ComponentRequirements};
use serde::{Deserialize, Serialize};

pub use self::{nodes::NodeLedger, quotas::room_in_quotas};
use super::summary::{parse_amounts, requests::Requests};

/// The room for something that needs none.
pub const UNLIMITED: i64 = i32::MAX as i64;

/// The unit in which a workload is counted: one replica, or one whole set of its components.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Demand {
    pub namespace: String,
    pub components: Vec<Component>,
}

/// Units that are placed in a cluster, and that it may not show yet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Load {
    pub demand: Arc<Demand>,
    pub units: i32,
}

/// How many more units of `demand` fit, once the `assumed` loads have taken their room?
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RoomQuestion {
    pub demand: Demand,
    pub assumed: Vec<Load>,
    /// Whether the namespace's ResourceQuotas limit the answer too.
    pub counts_quotas: bool,
}

impl Demand {
    /// `None` for an object that runs no pods.
    pub fn of(spec: &BindingSpec) -> Option<Self> {
        let mut components = spec.components.clone();
        if components.is_empty() && spec.replicas > 0 {
            let replica_requirements = spec.replica_requirements.clone().map(|it| ComponentRequirements {
                node_claim: it.node_claim,
                resource_request: it.resource_request,
                priority_class_name: it.priority_class_name,
            });
            components.push(Component { name: String::new(), replicas: 1, replica_requirements });
        }
        components.retain(|component| component.replicas > 0);
        (!components.is_empty()).then(|| Self { namespace: spec.resource.namespace.clone(), components })
    }
}

/// What one pod of the component takes, its slot included.
fn requests_of(component: &Component) -> Requests {
    let mut requests = Requests::one_pod();
    let list = component.replica_requirements.as_ref().map(|it| it.resource_request.clone()).unwrap_or_default();
    requests.include(parse_amounts(list), i64::max);
    requests
}
