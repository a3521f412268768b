//! The Lua scripts of ResourceInterpreterCustomizations.
//!
//! ```text
//! Scripts ──▶ Script ──blocking thread──▶ Vm ──▶ library.lua ──▶ the user's function ──▶ json ──▶ results
//!  by kind    throttle, permits           limits
//! ```

mod dialect;
mod error;
mod json;
mod jumps;
mod kube;
mod limits;
mod numbers;
mod pattern;
mod results;
mod rewrite;
mod script;
mod strings;
#[cfg(test)]
mod tests;
mod throttle;
mod tokens;
mod vm;

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use async_trait::async_trait;
use keelson_api::{
    config::{Operation, ResourceInterpreterCustomization},
    work::{Component, Health},
};
use keelson_core::object::ObjectExt;
use parking_lot::RwLock;
use serde_json::{Value, json};

use self::script::{ResultParser, Script};
use crate::{Answer, Dependency, Error, Replicas, Reports, Rules};

/// The source of rules that runs Lua. If several customizations have a script for one kind and operation, the first by
/// name answers. Dependencies are the exception: those of all the scripts are added together.
#[derive(Default)]
pub(crate) struct Scripts {
    /// Keyed by the target kind, then by the customization's name.
    customizations: RwLock<HashMap<String, BTreeMap<String, Customization>>>,
}

struct Customization {
    api_version: String,
    scripts: BTreeMap<Operation, Arc<Script>>,
}

impl Scripts {
    /// Adds or replaces a customization. A script that doesn't compile is kept, and fails every call.
    pub(crate) fn set(&self, customization: &ResourceInterpreterCustomization) {
        let name = customization.metadata.name.as_deref().unwrap_or_default();
        let target = &customization.spec.target;
        let scripts = Operation::ALL.into_iter().filter_map(|operation| {
            let source = &customization.spec.customizations.script(operation)?.lua_script;
            let compile = || Arc::new(Script::compile(name, operation, source));
            (!source.is_empty())
                .then(|| (operation, self.compiled_from(name, operation, source).unwrap_or_else(compile)))
        });
        let compiled = Customization { api_version: target.api_version.clone(), scripts: scripts.collect() };

        let mut customizations = self.customizations.write();
        remove_by_name(&mut customizations, name);
        customizations.entry(target.kind.clone()).or_default().insert(name.into(), compiled);
    }

    pub(crate) fn remove(&self, name: &str) {
        remove_by_name(&mut self.customizations.write(), name);
    }

    /// For each script that doesn't compile, its customization's name and the reason.
    pub(crate) fn configuration_errors(&self) -> Vec<(String, String)> {
        let customizations = self.customizations.read();
        let errors = customizations.values().flatten().flat_map(|(name, customization)| {
            customization.scripts.values().filter_map(|script| Some((name.clone(), script.compile_error()?)))
        });
        let mut errors: Vec<_> = errors.collect();
        errors.sort();
        errors
    }

    pub(crate) fn covers(&self, operation: Operation, object: &Value) -> bool {
        !self.matching(operation, object).is_empty()
    }

    /// The existing script, if it has this source. An edit of something else in the customization must not recompile
    /// the script, or reset its throttle.
    fn compiled_from(&self, name: &str, operation: Operation, source: &str) -> Option<Arc<Script>> {
        let customizations = self.customizations.read();
        let script = customizations.values().find_map(|named| named.get(name))?.scripts.get(&operation)?;
        (script.source() == source).then(|| script.clone())
    }

    fn matching(&self, operation: Operation, object: &Value) -> Vec<Arc<Script>> {
        let customizations = self.customizations.read();
        let of_kind = customizations.get(object.kind()).into_iter().flat_map(BTreeMap::values);
        let of_version = of_kind.filter(|customization| customization.api_version == object.api_version());
        let limit = if operation == Operation::InterpretDependency { usize::MAX } else { 1 };
        of_version.filter_map(|customization| customization.scripts.get(&operation)).take(limit).cloned().collect()
    }

    /// Runs the script for this operation, if there is one. `second_argument` is called only then, to save a copy.
    async fn call<T: Send + 'static>(
        &self,
        operation: Operation,
        object: &Value,
        second_argument: impl FnOnce() -> Result<Value, Error>,
        parse: ResultParser<T>,
    ) -> Answer<T> {
        let Some(script) = self.matching(operation, object).pop() else { return Ok(None) };
        script.call([object.clone(), second_argument()?], parse).await.map(Some)
    }
}

#[async_trait]
impl Rules for Scripts {
    fn name(&self, operation: Operation, object: &Value) -> String {
        self.matching(operation, object).iter().map(|script| script.name()).collect::<Vec<_>>().join(" and ")
    }

    async fn replicas(&self, object: &Value) -> Answer<Replicas> {
        self.call(Operation::InterpretReplica, object, nil, results::replicas).await
    }

    async fn components(&self, object: &Value) -> Answer<Vec<Component>> {
        self.call(Operation::InterpretComponent, object, nil, results::components).await
    }

    async fn revise_replicas(&self, object: &Value, replicas: i32) -> Answer<Value> {
        self.call(Operation::ReviseReplica, object, || Ok(replicas.into()), results::object).await
    }

    async fn retain(&self, desired: &Value, observed: &Value) -> Answer<Value> {
        self.call(Operation::Retain, desired, || Ok(observed.clone()), results::object).await
    }

    async fn reflect_status(&self, copy: &Value) -> Answer<Option<Value>> {
        self.call(Operation::InterpretStatus, copy, nil, results::reflected_status).await
    }

    async fn health(&self, copy: &Value) -> Answer<Health> {
        self.call(Operation::InterpretHealth, copy, nil, results::health).await
    }

    async fn aggregate_status(&self, template: &Value, reports: &Reports<'_>) -> Answer<Option<Value>> {
        let operation = Operation::AggregateStatus;
        // With no items, Karmada passes nil at first and an empty table on a retry. A script may expect either.
        if reports.items.is_empty()
            && let Ok(answer) = self.call(operation, template, nil, results::aggregated_status).await
        {
            return Ok(answer);
        }
        self.call(operation, template, || items(reports), results::aggregated_status).await
    }

    async fn dependencies(&self, object: &Value) -> Answer<Vec<Dependency>> {
        let mut union = None;
        for script in self.matching(Operation::InterpretDependency, object) {
            let found = script.call([object.clone(), Value::Null], results::dependencies).await?;
            union.get_or_insert_with(Vec::new).extend(found);
        }
        Ok(union.map(|mut union| {
            union.sort_by_cached_key(|found: &Dependency| {
                let Dependency { api_version, kind, namespace, name, label_selector } = found.clone();
                [api_version, kind, namespace, name, json!(label_selector).to_string()]
            });
            union.dedup();
            union
        }))
    }
}

/// Compiles a script, runs its top level, and checks that it defines the operation's function. Blocks for up to a
/// second.
pub fn check_script(operation: Operation, source: &str) -> Result<(), String> {
    let checked = vm::compile(source).and_then(|code| vm::Vm::new(&code)?.check(operation));
    checked.map_err(|error| error.to_string())
}

fn remove_by_name(customizations: &mut HashMap<String, BTreeMap<String, Customization>>, name: &str) {
    customizations.retain(|_, named| {
        named.remove(name);
        !named.is_empty()
    });
}

fn nil() -> Result<Value, Error> {
    Ok(Value::Null)
}

fn items(reports: &Reports<'_>) -> Result<Value, Error> {
    let items = reports.items.iter().map(|item| {
        serde_json::to_value(item)
            .map_err(|error| Error::Report { cluster: item.cluster_name.clone(), problem: error.to_string() })
    });
    items.collect()
}
