//! The module that `require("kube")` returns.

use keelson_core::object::quantity::Quantity;
use mlua::{Lua, Table, Value as LuaValue, Variadic};
use serde_json::{Value, json};

use super::{
    error::{self, ScriptError},
    json::{self, EmptyTables, Inputs},
    numbers,
};
use crate::built_in::{dependencies, replicas};

const MAX_NAMESPACE: usize = 63;

pub(super) fn module(lua: &Lua) -> mlua::Result<Table> {
    lua.create_table_from([
        ("resourceAdd", lua.create_function(resource_add)?),
        ("getResourceQuantity", lua.create_function(resource_quantity)?),
        ("accuratePodRequirements", lua.create_function(pod_requirements)?),
        ("getPodDependencies", lua.create_function(pod_dependencies)?),
    ])
}

fn resource_add(_: &Lua, terms: Variadic<LuaValue>) -> mlua::Result<String> {
    let sum = terms.iter().try_fold(Quantity::default(), |sum, term| {
        sum.checked_add(quantity(term)?).ok_or_else(|| mlua::Error::runtime("the sum of the quantities is too large"))
    });
    Ok(sum?.to_string())
}

fn resource_quantity(_: &Lua, value: LuaValue) -> mlua::Result<f64> {
    let amount = quantity(&value)?.to_f64();
    if amount < 0.0 { Err(mlua::Error::runtime("the quantity is negative")) } else { Ok(amount) }
}

/// Returns nil for a pod that needs nothing.
fn pod_requirements(lua: &Lua, template: LuaValue) -> mlua::Result<LuaValue> {
    let requirements = replicas::pod_requirements(&pod_spec(lua, template)?).map_err(mlua::Error::runtime)?;
    Inputs::new(lua, None)?.add(&json!(requirements))
}

fn pod_dependencies(lua: &Lua, (template, namespace): (LuaValue, Option<String>)) -> mlua::Result<LuaValue> {
    let namespace = namespace.as_deref().unwrap_or("default");
    // The namespace is copied for each dependency, in Rust memory that the script's limit doesn't cover.
    if namespace.len() > MAX_NAMESPACE {
        return Err(mlua::Error::runtime(format!("a namespace has at most {MAX_NAMESPACE} characters")));
    }
    let pod = pod_spec(lua, template)?;
    let namespace = (!namespace.is_empty()).then_some(namespace);
    let references = dependencies::pod_references(&pod)
        .into_iter()
        .map(|(kind, name)| json!({"apiVersion": "v1", "kind": kind, "namespace": namespace, "name": name}));
    Inputs::new(lua, None)?.add(&references.collect())
}

/// Nil reads as zero.
fn quantity(value: &LuaValue) -> mlua::Result<Quantity> {
    let text = match value {
        LuaValue::Nil => return Ok(Quantity::default()),
        LuaValue::String(text) => text.to_string_lossy(),
        LuaValue::Integer(integer) => integer.to_string(),
        LuaValue::Number(float) => numbers::text(*float),
        other => return Err(mlua::Error::runtime(format!("expected a quantity, not {}", json::type_of(other)))),
    };
    text.parse().map_err(|error| mlua::Error::runtime(format!("{:?} is invalid: {error}", error::sanitize(&text))))
}

fn pod_spec(lua: &Lua, template: LuaValue) -> mlua::Result<Value> {
    if !template.is_table() {
        return Err(mlua::Error::runtime(format!("expected a pod template, not {}", json::type_of(&template))));
    }
    match Inputs::new(lua, None)?.read(template, EmptyTables::Dropped) {
        Ok(mut template) => Ok(template.get_mut("spec").map(Value::take).unwrap_or_default()),
        Err(ScriptError::InvalidResult(problem)) => {
            Err(mlua::Error::runtime(format!("the pod template is invalid: {problem}")))
        }
        Err(ScriptError::OutOfMemory(_)) => Err(mlua::Error::MemoryError(String::new())),
        Err(other) => Err(mlua::Error::runtime(other)),
    }
}
