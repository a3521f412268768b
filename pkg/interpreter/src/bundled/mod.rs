//! The rules for well-known third-party kinds. `projects` describes each kind as data, and the rest reads that.

mod conditions;
mod kind;

mod projects;
mod sizing;
mod status;
#[cfg(test)]
mod tests;

use async_trait::async_trait;
use keelson_api::work::{Component, Health};
use serde_json::Value;

use self::kind::Kind;
use crate::{Answer, Dependency, Replicas, Reports, Rules, built_in::aggregate::Fleet};

pub(crate) struct Bundled;

#[async_trait]
impl Rules for Bundled {
    async fn replicas(&self, object: &Value) -> Answer<Replicas> {
        Kind::of(object).map_or(Ok(None), |kind| kind.replicas(object))
    }

    async fn components(&self, object: &Value) -> Answer<Vec<Component>> {
        Kind::of(object).and_then(|kind| kind.components).map(|components| components(object)).transpose()
    }

    async fn revise_replicas(&self, object: &Value, replicas: i32) -> Answer<Value> {
        Kind::of(object).map_or(Ok(None), |kind| kind.revise(object, replicas))
    }

    async fn retain(&self, desired: &Value, observed: &Value) -> Answer<Value> {
        Ok(Kind::of(desired).and_then(|kind| kind.retain(desired, observed)))
    }

    async fn reflect_status(&self, copy: &Value) -> Answer<Option<Value>> {
        Ok(Kind::of(copy).and_then(|kind| kind.status.as_ref()).map(|status| status.reflect(copy)))
    }

    async fn health(&self, copy: &Value) -> Answer<Health> {
        let is_healthy = Kind::of(copy).and_then(|kind| kind.healthy);
        Ok(is_healthy.map(|is_healthy| if is_healthy(copy) { Health::Healthy } else { Health::Unhealthy }))
    }

    async fn aggregate_status(&self, template: &Value, reports: &Reports<'_>) -> Answer<Option<Value>> {
        let Some(status) = Kind::of(template).and_then(|kind| kind.status.as_ref()) else { return Ok(None) };
        let fleet = Fleet::new(template, reports, jiff::Timestamp::now().into())?;
        Ok(Some(status.aggregate(&fleet).filter(|merged| *merged != template["status"])))
    }

    async fn dependencies(&self, object: &Value) -> Answer<Vec<Dependency>> {
        Ok(Kind::of(object).and_then(|kind| kind.dependencies(object)))
    }
}
