//! How many pods a workload runs, and what each one needs.

use std::collections::BTreeMap;

use keelson_api::{
    meta::{self, ResourceList},
    work::{NodeClaim, ReplicaRequirements},
};
use keelson_core::object::{
    ObjectExt,
    quantity::{Notation, Quantity},
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::kind::Kind;
use crate::{Answer, Error, Replicas};

/// The amount of each resource: thousandths for CPU, and whole units for anything else.
type Amounts = BTreeMap<String, i64>;

pub(super) fn read(object: &Value) -> Answer<Replicas> {
    let kind = Kind::of(object);
    let Some(pod_spec) = kind.pod_spec_path() else { return Ok(None) };
    let mut count = match kind.replicas_field() {
        Some(field) => spec_count(object, field)?.unwrap_or(1),
        None if kind == Kind::Pod => 1,
        None => return Ok(None),
    };
    if kind == Kind::Job {
        count = count.min(spec_count(object, "completions")?.unwrap_or(count));
    }
    Ok(Some(Replicas { count, requirements: pod_requirements(object.at(pod_spec))? }))
}

pub(super) fn revise(object: &Value, replicas: i32) -> Option<Value> {
    let field = Kind::of(object).replicas_field()?;
    let mut revised = object.clone();
    revised.set_at(&["spec", field], replicas);
    Some(revised)
}

fn spec_count(object: &Value, field: &str) -> Result<Option<i32>, Error> {
    let value = &object["spec"][field];
    match value.as_u64().map(i32::try_from) {
        Some(Ok(count)) => Ok(Some(count)),
        _ if value.is_null() => Ok(None),
        _ => Err(Error::field(format!("spec.{field}"), format!("expected a whole number from 0 to {}", i32::MAX))),
    }
}

/// What one pod needs. The result must equal Karmada's exactly: after a takeover, any difference would rewrite and
/// reschedule the binding.
pub(crate) fn pod_requirements(pod: &Value) -> Result<Option<ReplicaRequirements>, Error> {
    let claim = NodeClaim {
        hard_node_affinity: deserialize_at(
            pod,
            &["affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution"],
        )?,
        node_selector: deserialize_at(pod, &["nodeSelector"])?,
        tolerations: deserialize_at(pod, &["tolerations"])?,
    };
    let requirements = ReplicaRequirements {
        node_claim: (claim != NodeClaim::default()).then_some(claim),
        resource_request: resource_request(pod)?,
        ..Default::default()
    };
    Ok((requirements != ReplicaRequirements::default()).then_some(requirements))
}

/// The sum of the containers or the largest init container, whichever is more, plus the overhead. Unlike the kubelet,
/// Karmada counts a sidecar as any other init container, and ignores pod-level resources.
fn resource_request(pod: &Value) -> Result<ResourceList, Error> {
    let mut total = Amounts::new();
    let mut include = |amounts: Amounts, combine: fn(i64, i64) -> i64| {
        for (resource, amount) in amounts {
            let so_far = total.entry(resource).or_default();
            *so_far = combine(*so_far, amount);
        }
    };
    for container in pod.list_at(&["containers"]) {
        include(container_request(container)?, i64::saturating_add);
    }
    for container in pod.list_at(&["initContainers"]) {
        include(container_request(container)?, i64::max);
    }
    include(amounts(pod, &["overhead"])?, i64::saturating_add);

    let printed = total.into_iter().filter(|(_, amount)| *amount > 0).filter_map(|(resource, amount)| {
        let quantity = quantity_of(&resource, amount)?;
        Some((resource, meta::Quantity(quantity.to_string())))
    });
    Ok(printed.collect())
}

/// A limit stands in for a missing request.
fn container_request(container: &Value) -> Result<Amounts, Error> {
    let mut request = amounts(container, &["resources", "limits"])?;
    request.extend(amounts(container, &["resources", "requests"])?);
    Ok(request)
}

fn amounts(parent: &Value, path: &[&str]) -> Result<Amounts, Error> {
    let read = |(resource, text): (String, meta::Quantity)| match text.0.parse::<Quantity>() {
        Ok(quantity) if resource == "cpu" => Ok((resource, quantity.to_millis())),
        Ok(quantity) => Ok((resource, quantity.to_units())),
        Err(error) => Err(Error::field(format!("{}.{resource}", path.join(".")), error)),
    };
    deserialize_at::<ResourceList>(parent, path)?.into_iter().map(read).collect()
}

/// `None` for a resource that no node can offer.
fn quantity_of(resource: &str, amount: i64) -> Option<Quantity> {
    let notation = match resource {
        "cpu" => return Some(Quantity::from_millis(amount)),
        "memory" | "ephemeral-storage" => Notation::Binary,
        _ if resource.starts_with("hugepages-") => Notation::Binary,
        _ if resource == "pods" || resource.starts_with("attachable-volumes-") || resource.contains('/') => {
            Notation::Decimal
        }
        _ => return None,
    };
    Some(Quantity::from_units(amount, notation))
}

/// An absent value reads as the default. An ill-typed one is an error that names `path`.
fn deserialize_at<T: DeserializeOwned + Default>(parent: &Value, path: &[&str]) -> Result<T, Error> {
    match parent.at(path) {
        Value::Null => Ok(T::default()),
        value => T::deserialize(value).map_err(|error| Error::field(path.join("."), error)),
    }
}
