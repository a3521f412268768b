//! Reads replica counts and resource requirements. A malformed value is an error, because a guess would scale a
//! workload.

use keelson_api::{
    meta::{self, ResourceList},
    work::{Component, ComponentRequirements},
};
use keelson_core::object::{ObjectExt, quantity::Quantity};
use serde::Deserialize;
use serde_json::Value;

use crate::{Error, Replicas, built_in::replicas::pod_requirements};

/// The count at `path`, or `None` when it is unset.
pub(super) fn count(parent: &Value, path: &[&str]) -> Result<Option<i32>, Error> {
    count_in(parent.at(path), path)
}

/// Reads `value` as a count. A string of digits is accepted, because Flink's settings are strings. `path` is only for
/// the error.
pub(super) fn count_in(value: &Value, path: &[&str]) -> Result<Option<i32>, Error> {
    let number = value.as_u64().or_else(|| value.as_str()?.parse().ok());
    match number.map(i32::try_from) {
        Some(Ok(count)) => Ok(Some(count)),
        _ if value.is_null() || value == "" => Ok(None),
        _ => Err(Error::field(path.join("."), format!("expected a whole number from 0 to {}", i32::MAX))),
    }
}

pub(super) fn replicas(count: i32, pod: &Value) -> Result<Replicas, Error> {
    Ok(Replicas { count, requirements: pod_requirements(pod)? })
}

pub(super) fn component(name: &str, replicas: i32, pod: &Value) -> Result<Component, Error> {
    let replica_requirements = pod_requirements(pod)?.map(|requirements| ComponentRequirements {
        node_claim: requirements.node_claim,
        resource_request: requirements.resource_request,
        priority_class_name: requirements.priority_class_name,
    });
    Ok(Component { name: name.into(), replicas, replica_requirements })
}

/// A component whose resources are stated outside a pod spec. `placement` has a pod's fields for choosing a node.
pub(super) fn component_with_resources<'a>(
    name: &str,
    replicas: i32,
    placement: &Value,
    amounts: impl IntoIterator<Item = (&'a str, Quantity)>,
) -> Result<Component, Error> {
    let printed = |(resource, amount): (&str, Quantity)| (resource.into(), meta::Quantity(amount.to_string()));
    let requirements = ComponentRequirements {
        node_claim: pod_requirements(placement)?.and_then(|requirements| requirements.node_claim),
        resource_request: amounts.into_iter().map(printed).collect(),
        priority_class_name: placement.str_at(&["priorityClassName"]).into(),
    };
    let replica_requirements = (requirements != ComponentRequirements::default()).then_some(requirements);
    Ok(Component { name: name.into(), replicas, replica_requirements })
}

pub(super) fn total(components: &[Component]) -> i32 {
    components.iter().map(|component| component.replicas).fold(0, i32::saturating_add)
}

/// The most CPU and the most memory that a replica of any component asks for.
pub(super) fn largest_request(components: &[Component]) -> ResourceList {
    let largest = |resource: &str| {
        let requirements = components.iter().filter_map(|component| component.replica_requirements.as_ref());
        let amounts = requirements.filter_map(|requirements| requirements.resource_request.get(resource));
        Some((resource.into(), amounts.max_by_key(|amount| amount.0.parse::<Quantity>().ok())?.clone()))
    };
    ["cpu", "memory"].into_iter().filter_map(largest).collect()
}

/// A Kubernetes quantity, written as a string or a number. `None` when unset.
pub(super) fn quantity(parent: &Value, path: &[&str]) -> Result<Option<Quantity>, Error> {
    let text =
        Option::<meta::Quantity>::deserialize(parent.at(path)).map_err(|error| Error::field(path.join("."), error))?;
    match text
        .map(|text| text.0.parse::<Quantity>())
        .transpose()
        .map_err(|error| Error::field(path.join("."), error))?
    {
        Some(amount) if amount < Quantity::default() => Err(Error::field(path.join("."), "it is negative")),
        amount => Ok(amount),
    }
}

/// A size as Spark and Flink write it, where `512m` is mebibytes and not thousandths of a byte. A bare number gets
/// `bare_suffix`. Any other form is read as a Kubernetes quantity.
pub(super) fn jvm_memory(parent: &Value, path: &[&str], bare_suffix: &str) -> Result<Option<Quantity>, Error> {
    let text = parent.str_at(path).trim();
    let number = text.trim_end_matches(char::is_alphabetic);
    let suffix = match text[number.len()..].to_ascii_lowercase().as_str() {
        _ if text.is_empty() || text.starts_with('-') => return quantity(parent, path),
        "" => bare_suffix,
        "b" => "",
        "k" | "kb" => "Ki",
        "m" | "mb" => "Mi",
        "g" | "gb" => "Gi",
        "t" | "tb" => "Ti",
        "p" | "pb" => "Pi",
        _ => return quantity(parent, path),
    };
    let amount = format!("{}{suffix}", number.trim_end()).parse();
    amount.map(Some).map_err(|_| Error::field(path.join("."), "expected a size such as 512m or 2g"))
}
