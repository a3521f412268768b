//! Parses what each Lua function returns. The checks for an answer from any source are in `verify`.

use keelson_api::{
    meta::ResourceList,
    work::{Component, Health, NodeClaim, ReplicaRequirements},
};
use keelson_core::object::{ObjectExt, quantity::Quantity};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{
    error::{self, ScriptError},
    vm::Results,
};
use crate::{Dependency, Replicas};

/// The field names of requirements, components and dependencies. Go matches them in any letter case, and scripts rely
/// on that.
const FIELDS: &str = "apiVersion effect hardNodeAffinity key kind labelSelector matchExpressions matchFields \
    matchLabels name namespace nodeClaim nodeSelector nodeSelectorTerms operator priorityClassName \
    replicaRequirements replicas resourceRequest tolerationSeconds tolerations value values";
/// The fields that are maps with the user's own keys, whose case must be kept.
const MAPS: [&str; 3] = ["matchLabels", "nodeSelector", "resourceRequest"];

pub(super) fn replicas(_: &Value, [count, requirements]: Results) -> Result<Replicas, ScriptError> {
    let count = count.as_f64().ok_or_else(|| wrong_type(&count, "a number of replicas"))?;
    let mut requirements: Option<ReplicaRequirements> = match requirements {
        Value::Null | Value::Object(_) => deserialize(requirements)?,
        other => return Err(wrong_type(&other, "a table of requirements or nil")),
    };
    if let Some(requirements) = &mut requirements {
        normalize_quantities(&mut requirements.resource_request)?;
        // Karmada stores no empty table.
        requirements.node_claim.take_if(|claim| *claim == NodeClaim::default());
    }
    Ok(Replicas { count: replica_count(count)?, requirements })
}

pub(super) fn components(_: &Value, [components, _]: Results) -> Result<Vec<Component>, ScriptError> {
    if components.is_null() {
        return Ok(Vec::new());
    }
    let read = |mut entry: Value| {
        normalize_field_names(&mut entry);
        if let Some(fields) = entry.as_object_mut() {
            fields.entry("name").or_insert("".into());
            fields.entry("replicas").or_insert(0.into());
        }
        let mut component: Component = deserialize(entry)?;
        component
            .replica_requirements
            .iter_mut()
            .try_for_each(|requirements| normalize_quantities(&mut requirements.resource_request))?;
        Ok(component)
    };
    list(components, "a list of components or nil")?.into_iter().map(read).collect()
}

pub(super) fn object(_: &Value, [object, _]: Results) -> Result<Value, ScriptError> {
    if object.is_object() { Ok(object) } else { Err(wrong_type(&object, "the object")) }
}

pub(super) fn reflected_status(_: &Value, [status, _]: Results) -> Result<Option<Value>, ScriptError> {
    if status.is_object() { Ok(Some(status)) } else { Err(wrong_type(&status, "a table of status fields")) }
}

pub(super) fn health(_: &Value, [healthy, _]: Results) -> Result<Health, ScriptError> {
    match healthy {
        Value::Bool(true) => Ok(Health::Healthy),
        Value::Bool(false) => Ok(Health::Unhealthy),
        other => Err(wrong_type(&other, "a boolean")),
    }
}

pub(super) fn aggregated_status(template: &Value, [mut object, _]: Results) -> Result<Option<Value>, ScriptError> {
    if object.kind().is_empty() {
        return Err(wrong_type(&object, "the object with its new status"));
    }
    match object.remove_at(&["status"]).unwrap_or_default() {
        Value::Null => Ok(template["status"].is_object().then(|| Map::new().into())),
        status @ Value::Object(_) => Ok(Some(status)),
        _ => Err(ScriptError::InvalidResult("status is not a table of fields".into())),
    }
}

pub(super) fn dependencies(_: &Value, [references, _]: Results) -> Result<Vec<Dependency>, ScriptError> {
    list(references, "a list of dependencies")?.into_iter().map(deserialize).collect()
}

/// Drops a fraction, as Karmada does.
fn replica_count(count: f64) -> Result<i32, ScriptError> {
    if (0.0..=i32::MAX.into()).contains(&count.trunc()) {
        return Ok(count as i32);
    }
    Err(ScriptError::InvalidResult(format!("{} replicas is not from 0 to {}", super::numbers::text(count), i32::MAX)))
}

/// Writes each quantity in canonical form, as Karmada does: `0.5` becomes `500m`. Any other spelling would rewrite the
/// binding in a takeover.
fn normalize_quantities(request: &mut ResourceList) -> Result<(), ScriptError> {
    request.iter_mut().try_for_each(|(resource, amount)| {
        let quantity = amount.0.parse::<Quantity>();
        let invalid =
            |error| ScriptError::InvalidResult(format!("resourceRequest.{}: {error}", error::sanitize(resource)));
        amount.0 = quantity.map_err(invalid)?.to_string();
        Ok(())
    })
}

fn list(value: Value, expected: &'static str) -> Result<Vec<Value>, ScriptError> {
    match value {
        Value::Array(items) => Ok(items),
        Value::Object(fields) if fields.is_empty() => Ok(Vec::new()),
        other => Err(wrong_type(&other, expected)),
    }
}

fn deserialize<T: DeserializeOwned>(mut value: Value) -> Result<T, ScriptError> {
    normalize_field_names(&mut value);
    serde_json::from_value(value).map_err(|error| ScriptError::InvalidResult(error::sanitize(&error.to_string())))
}

/// Gives each known field the letter case of [`FIELDS`], and drops the other fields.
fn normalize_field_names(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(normalize_field_names),
        Value::Object(fields) => {
            for (name, mut field) in std::mem::take(fields) {
                let Some(name) = FIELDS.split(' ').find(|known| known.eq_ignore_ascii_case(&name)) else { continue };
                if !MAPS.contains(&name) {
                    normalize_field_names(&mut field);
                }
                fields.insert(name.into(), field);
            }
        }
        _ => {}
    }
}

fn wrong_type(found: &Value, expected: &'static str) -> ScriptError {
    let found = match found {
        Value::Null => "nil",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(_) => "a table of fields",
    };
    ScriptError::WrongType { found, expected }
}
