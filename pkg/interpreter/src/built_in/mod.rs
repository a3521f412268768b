//! The rules for Kubernetes' own kinds, one module per operation.

pub(crate) mod aggregate;
pub(crate) mod counters;
pub(crate) mod dependencies;
pub(crate) mod health;
mod kind;
pub(crate) mod reflect;
pub(crate) mod replicas;
pub(crate) mod retain;
#[cfg(test)]
mod tests;

use async_trait::async_trait;
use keelson_api::work::Health;
use keelson_core::object::{Gvk, ObjectExt};
use serde_json::Value;

use self::kind::Kind;
use crate::{Answer, Dependency, Replicas, Reports, Rules};

/// The last source that is asked. No built-in kind has several pod templates, so there is no rule for components.
pub(crate) struct BuiltIn;

#[async_trait]
impl Rules for BuiltIn {
    async fn replicas(&self, object: &Value) -> Answer<Replicas> {
        replicas::read(object)
    }

    async fn revise_replicas(&self, object: &Value, replicas: i32) -> Answer<Value> {
        Ok(replicas::revise(object, replicas))
    }

    async fn retain(&self, desired: &Value, observed: &Value) -> Answer<Value> {
        Ok(retain::retain(desired, observed))
    }

    async fn reflect_status(&self, copy: &Value) -> Answer<Option<Value>> {
        Ok(reflect::reflect(copy))
    }

    async fn health(&self, copy: &Value) -> Answer<Health> {
        Ok(health::is_healthy(copy).map(|healthy| if healthy { Health::Healthy } else { Health::Unhealthy }))
    }

    fn allows_failover(&self, copy: &Value) -> bool {
        health::is_serving(copy) == Some(false)
    }

    async fn aggregate_status(&self, template: &Value, reports: &Reports<'_>) -> Answer<Option<Value>> {
        aggregate::aggregate(template, reports, jiff::Timestamp::now().into())
    }

    async fn dependencies(&self, object: &Value) -> Answer<Vec<Dependency>> {
        Ok(dependencies::dependencies(object))
    }
}

/// Whether a copy is a Job that is Complete or Failed, and so must not be recreated.
pub fn has_finished(gvk: &Gvk, reflected_status: &Value) -> bool {
    Kind::from_gvk(&gvk.api_version, &gvk.kind) == Kind::Job && is_job_finished(reflected_status)
}

fn is_job_finished(status: &Value) -> bool {
    status.is_condition_true("Complete") || status.is_condition_true("Failed")
}
