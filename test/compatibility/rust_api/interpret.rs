//! `keelson_controllers::interpret`, as released.

use std::fmt::Debug;

use keelson_api::{
    config::{DependentObjectReference, Operation},
    work::{AggregatedStatusItem, Component, Health, ReplicaRequirements},
};
use keelson_controllers::{DuplicatedStatus, interpret::*};
use serde_json::Value;

const _: fn(Answer<i32>) -> Result<Option<i32>, Error> = |alias| alias;
const _: fn(Dependency) -> DependentObjectReference = |alias| alias;

implements!(Error: std::error::Error);
const _: fn(String, String) -> Error = |field, problem| Error::Field { field, problem };
const _: fn(String, String) -> Error = |cluster, problem| Error::Report { cluster, problem };
const _: fn(String, String) -> Error = |rule, problem| Error::Rule { rule, problem };

fields!(Replicas { count: i32, requirements: Option<ReplicaRequirements> });
implements!(Replicas: Clone, Debug, Default, PartialEq);

const _: fn(&[AggregatedStatusItem], bool, DuplicatedStatus) -> Reports<'_> =
    |items, settled, counting| Reports { items, settled, counting };
implements!(Reports<'static>: Clone, Copy, Debug);

// Every method has a default, and the trait can be made into an object.
struct NoRules;
impl Rules for NoRules {}
const _: &dyn Rules = &NoRules;

struct EveryRule;
const _: &dyn Rules = &EveryRule;

#[async_trait]
impl Rules for EveryRule {
    fn name(&self, _operation: Operation, _object: &Value) -> String {
        String::new()
    }

    async fn replicas(&self, _object: &Value) -> Answer<Replicas> {
        Ok(None)
    }

    async fn components(&self, _object: &Value) -> Answer<Vec<Component>> {
        Ok(None)
    }

    async fn revise_replicas(&self, _object: &Value, _replicas: i32) -> Answer<Value> {
        Ok(None)
    }

    async fn retain(&self, _desired: &Value, _observed: &Value) -> Answer<Value> {
        Ok(None)
    }

    async fn reflect_status(&self, _copy: &Value) -> Answer<Option<Value>> {
        Ok(None)
    }

    async fn health(&self, _copy: &Value) -> Answer<Health> {
        Ok(None)
    }

    async fn aggregate_status(&self, _template: &Value, _reports: &Reports<'_>) -> Answer<Option<Value>> {
        Ok(None)
    }

    async fn dependencies(&self, _object: &Value) -> Answer<Vec<Dependency>> {
        Ok(None)
    }
}
