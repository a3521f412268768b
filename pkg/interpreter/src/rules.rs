//! The trait that every source of rules implements, and the types of its answers.

use async_trait::async_trait;
/// An object that must be in every cluster that has the object which depends on it.
pub use keelson_api::config::DependentObjectReference as Dependency;
use keelson_api::{
    config::Operation,
    work::{Component, Health, ReplicaRequirements},
};
use serde_json::Value;

use crate::{Error, Reports};

/// What a source of [`Rules`] returns. `Ok(None)` means that it has no rule for the object, and the next source is
/// asked. After an answer or an error, no other source is asked.
pub type Answer<T> = Result<Option<T>, Error>;

/// One source of rules. Implement the operations that it knows, and answer only for the kinds that it knows. Every
/// operation defaults to `Ok(None)`, which passes the object on to the next source.
///
/// A *template* is the object on the hub, and a *copy* is that object in a member cluster.
#[async_trait]
pub trait Rules: Send + Sync {
    /// Names the rule that handles this operation for this object. The name appears in the error for an invalid answer.
    fn name(&self, _operation: Operation, _object: &Value) -> String {
        format!("rule {}", std::any::type_name::<Self>())
    }

    /// How many replicas the object asks for, and what each needs.
    async fn replicas(&self, _object: &Value) -> Answer<Replicas> {
        Ok(None)
    }

    /// The replicas and requirements of each pod template, for a workload that has several.
    async fn components(&self, _object: &Value) -> Answer<Vec<Component>> {
        Ok(None)
    }

    /// Returns the object with its replica count set to one cluster's share.
    async fn revise_replicas(&self, _object: &Value, _replicas: i32) -> Answer<Value> {
        Ok(None)
    }

    /// Returns the desired object, with the fields that belong to the member taken from the observed copy.
    async fn retain(&self, _desired: &Value, _observed: &Value) -> Answer<Value> {
        Ok(None)
    }

    /// The part of a copy's status that is reported to the hub. `Ok(Some(None))` means that none of it is.
    async fn reflect_status(&self, _copy: &Value) -> Answer<Option<Value>> {
        Ok(None)
    }

    /// Whether a copy is healthy. Failover and rollouts act on the answer.
    async fn health(&self, _copy: &Value) -> Answer<Health> {
        Ok(None)
    }

    /// Whether application failover may move a copy that [`health`](Self::health) has called unhealthy. Answer no if
    /// another cluster would do no better.
    fn allows_failover(&self, _copy: &Value) -> bool {
        true
    }

    /// Merges the clusters' reports into the template's whole new `status`. `Ok(Some(None))` leaves the status as it
    /// is.
    async fn aggregate_status(&self, _template: &Value, _reports: &Reports<'_>) -> Answer<Option<Value>> {
        Ok(None)
    }

    /// The objects that must be in every cluster that has this one, such as the ConfigMaps that its pods mount.
    async fn dependencies(&self, _object: &Value) -> Answer<Vec<Dependency>> {
        Ok(None)
    }
}

/// How many replicas a workload asks for, and what each one needs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Replicas {
    /// The number of replicas. A negative count is refused as an invalid answer.
    pub count: i32,
    /// The resources and the kind of node that one replica needs. `None` if it has no requirements.
    pub requirements: Option<ReplicaRequirements>,
}
