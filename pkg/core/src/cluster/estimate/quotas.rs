//! What a member's ResourceQuotas leave.

use keelson_api::{
    meta::{Requirement, ResourceList},
    work::Component,
};
use serde::Deserialize;
use serde_json::Value;

use super::{Demand, RoomQuestion, UNLIMITED, nodes::holds, requests_of};
use crate::{
    cluster::summary::{parse_amounts, requests::to_integer},
    object::ObjectExt,
};

/// `quotas` are those of the demand's namespace. A binding doesn't record limits, so quotas on those are not counted.
pub fn room_in_quotas(quotas: &[Value], RoomQuestion { demand, assumed, .. }: &RoomQuestion) -> i64 {
    let mut room = UNLIMITED;
    for quota in quotas {
        let amounts = |list: &Value| parse_amounts(ResourceList::deserialize(list).unwrap_or_default());
        // The spec is read because a new quota has no status yet.
        for (name, hard) in amounts(&quota["spec"]["hard"]) {
            let resource = if name == "count/pods" { "pods" } else { name.trim_start_matches("requests.") };
            let per_unit = usage(quota, demand, resource);
            if per_unit == 0 {
                continue;
            }
            let used = amounts(&quota["status"]["used"]).find(|(other, _)| *other == name).unwrap_or_default().1;
            let awaited = assumed.iter().filter(|load| load.demand.namespace == demand.namespace);
            let awaited = awaited.map(|load| usage(quota, &load.demand, resource).saturating_mul(load.units.into()));
            let left =
                awaited.chain([to_integer(resource, used)]).fold(to_integer(resource, hard), i64::saturating_sub);
            room = room.min(left.max(0) / per_unit);
        }
    }
    room
}

/// How much of a resource one unit counts against the quota.
fn usage(quota: &Value, demand: &Demand, resource: &str) -> i64 {
    let covered = demand.components.iter().filter(|component| covers(quota, component));
    let amounts = covered.map(|it| requests_of(it).get(resource).saturating_mul(it.replicas.into()));
    amounts.fold(0, i64::saturating_add).max(0)
}

/// Whether the component's pods are in every one of the quota's scopes.
fn covers(quota: &Value, component: &Component) -> bool {
    let requirements = component.replica_requirements.clone().unwrap_or_default();
    let class = Some(requirements.priority_class_name.as_str()).filter(|name| !name.is_empty());
    let is_best_effort = ["cpu", "memory"].iter().all(|name| !requirements.resource_request.contains_key(*name));
    let is_in = |scope: &str, operator: &str, values: &Value| match scope {
        "PriorityClass" => {
            let values = Vec::deserialize(values).unwrap_or_default();
            holds(&Requirement { key: String::new(), operator: operator.into(), values }, class)
        }
        "BestEffort" => is_best_effort,
        "NotBestEffort" => !is_best_effort,
        "NotTerminating" => true,
        _ => false,
    };
    let scopes = quota.list_at(&["spec", "scopes"]);
    let tests = quota.list_at(&["spec", "scopeSelector", "matchExpressions"]);
    scopes.iter().all(|scope| is_in(scope.str_at(&[]), "Exists", &Value::Null))
        && tests.iter().all(|test| is_in(test.str_at(&["scopeName"]), test.str_at(&["operator"]), &test["values"]))
}
