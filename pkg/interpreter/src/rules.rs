use async_trait::async_trait;
pub use keelson_api::config::DependentObjectReference as Dependency;
use keelson_api::{
    config::Operation,
    work::{Component, Health, ReplicaRequirements},
};
use serde_json::Value;

use crate::{Error, Reports};

/// `Ok(None)` says "I have no rule for this", and passes the question to the next source. An error does not.
pub type Answer<T> = Result<Option<T>, Error>;

/// One source of rules. Implement the operations that it knows, and answer only for the kinds that it knows.
#[async_trait]
pub trait Rules: Send + Sync {
    /// The rule that answers this question, for the error when its answer makes no sense.
    fn name(&self, _operation: Operation, _object: &Value) -> String {
        format!("rule {}", std::any::type_name::<Self>())
    }

    /// How many replicas the object asks for, and what each needs.
    async fn replicas(&self, _object: &Value) -> Answer<Replicas> {
        Ok(None)
    }

    /// The same for each pod template of a workload that has several.
    async fn components(&self, _object: &Value) -> Answer<Vec<Component>> {
        Ok(None)
    }

    /// The object, asking for one cluster's share of its replicas.
    async fn revise_replicas(&self, _object: &Value, _replicas: i32) -> Answer<Value> {
        Ok(None)
    }

    /// `desired`, with the fields that belong to the member taken from its copy.
    async fn retain(&self, _desired: &Value, _observed: &Value) -> Answer<Value> {
        Ok(None)
    }

    /// The part of a copy's status that goes to the hub. `Some(None)` says that none does.
    async fn reflect_status(&self, _copy: &Value) -> Answer<Option<Value>> {
        Ok(None)
    }

    async fn health(&self, _copy: &Value) -> Answer<Health> {
        Ok(None)
    }

    /// The template's whole new status. `Some(None)` leaves it as it is.
    async fn aggregate_status(&self, _template: &Value, _reports: &Reports<'_>) -> Answer<Option<Value>> {
        Ok(None)
    }

    /// The objects that must be wherever this one is.
    async fn dependencies(&self, _object: &Value) -> Answer<Vec<Dependency>> {
        Ok(None)
    }
}

/// The size of a workload.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Replicas {
    pub count: i32,
    pub requirements: Option<ReplicaRequirements>,
}
