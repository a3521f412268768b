//! The checks that an answer from any source must pass. The object may be a Secret, so a message names the place and
//! never quotes a value.

use keelson_api::{
    meta::{Requirement, ResourceList},
    work::Component,
};
use keelson_core::object::{ObjectExt, quantity::Quantity};
use serde_json::Value;

use crate::{Dependency, Replicas};

/// The error says what is wrong with the answer.
pub(crate) type Validity = Result<(), String>;

pub(crate) fn replicas(replicas: &Replicas) -> Validity {
    count_and_request(replicas.count, replicas.requirements.as_ref().map(|requirements| &requirements.resource_request))
}

pub(crate) fn components(components: &[Component]) -> Validity {
    each("components", components, |component| {
        count_and_request(
            component.replicas,
            component.replica_requirements.as_ref().map(|requirements| &requirements.resource_request),
        )
    })
}

fn count_and_request(count: i32, request: Option<&ResourceList>) -> Validity {
    if count < 0 {
        return Err(format!("the replica count is negative: {count}"));
    }
    match request.into_iter().flatten().find(|(_, amount)| amount.0.parse::<Quantity>().is_err()) {
        Some(_) => Err("resourceRequest holds something that is not a quantity, such as 100m or 4Gi".into()),
        None => Ok(()),
    }
}

/// An edit that renamed an object would be written over some other one.
pub(crate) fn same_object(before: &Value, after: &Value) -> Validity {
    let identity: [&[&str]; 4] = [&["apiVersion"], &["kind"], &["metadata", "name"], &["metadata", "namespace"]];
    match identity.into_iter().find(|path| before.str_at(path) != after.str_at(path)) {
        Some(path) => Err(format!("the object's {} was changed", path.join("."))),
        None => Ok(()),
    }
}

pub(crate) fn status(status: &Option<Value>) -> Validity {
    if status.as_ref().is_none_or(Value::is_object) { Ok(()) } else { Err("the status is not an object".into()) }
}

pub(crate) fn dependencies(dependencies: &[Dependency]) -> Validity {
    each("dependencies", dependencies, |dependency| match &dependency.label_selector {
        _ if dependency.api_version.is_empty() => Err("it has no apiVersion".into()),
        _ if dependency.kind.is_empty() => Err("it has no kind".into()),
        _ if !dependency.name.is_empty() => Ok(()),
        None => Err("it has neither a name nor a labelSelector".into()),
        Some(selector) => each("labelSelector.matchExpressions", &selector.match_expressions, requirement),
    })
}

/// A malformed selector would match nothing, so the objects that it was meant to select would stop being dependencies.
fn requirement(requirement: &Requirement) -> Validity {
    match (requirement.operator.as_str(), requirement.values.is_empty()) {
        ("In" | "NotIn", false) | ("Exists" | "DoesNotExist", true) => Ok(()),
        _ => Err("expected In or NotIn with values, or Exists or DoesNotExist with none".into()),
    }
}

fn each<T>(list: &str, items: &[T], verify: impl Fn(&T) -> Validity) -> Validity {
    let verify = |(index, item)| verify(item).map_err(|problem| format!("{list}[{index}]: {problem}"));
    items.iter().enumerate().try_for_each(verify)
}
