//! The rules for well-known third-party kinds. `projects` describes each kind as a `KindRules` value, and the other
//! modules carry those descriptions out.

mod conditions;
mod kind_rules;

mod projects;
mod sizing;
mod status;
#[cfg(test)]
mod tests;

use async_trait::async_trait;
use keelson_api::work::{Component, Health};
use keelson_core::object::ObjectExt;
use serde_json::Value;

use self::kind_rules::KindRules;
use crate::{Answer, Dependency, Replicas, Reports, Rules, built_in::aggregate::AggregationInput};

pub(crate) struct Bundled;

/// Whether a bundled rule gives the object a size, at a version for which Karmada has no rule.
pub fn is_sized_beyond_karmada(object: &Value) -> bool {
    KindRules::of(object).is_some_and(|rules| {
        (rules.replicas.is_some() || rules.components.is_some()) && object.api_version() != rules.api_version
    })
}

#[async_trait]
impl Rules for Bundled {
    async fn replicas(&self, object: &Value) -> Answer<Replicas> {
        KindRules::of(object).map_or(Ok(None), |rules| rules.replicas(object))
    }

    async fn components(&self, object: &Value) -> Answer<Vec<Component>> {
        KindRules::of(object).and_then(|rules| rules.components).map(|components| components(object)).transpose()
    }

    async fn revise_replicas(&self, object: &Value, replicas: i32) -> Answer<Value> {
        KindRules::of(object).map_or(Ok(None), |rules| rules.revise(object, replicas))
    }

    async fn retain(&self, desired: &Value, observed: &Value) -> Answer<Value> {
        Ok(KindRules::of(desired).and_then(|rules| rules.retain(desired, observed)))
    }

    async fn reflect_status(&self, copy: &Value) -> Answer<Option<Value>> {
        Ok(KindRules::of(copy).and_then(|rules| rules.status.as_ref()).map(|status| status.reflect(copy)))
    }

    async fn health(&self, copy: &Value) -> Answer<Health> {
        let is_healthy = KindRules::of(copy).and_then(|rules| rules.is_healthy(copy));
        Ok(is_healthy.map(|is_healthy| if is_healthy { Health::Healthy } else { Health::Unhealthy }))
    }

    fn allows_failover(&self, copy: &Value) -> bool {
        KindRules::of(copy).and_then(|rules| rules.healthy).is_some_and(|healthy| !healthy(copy))
    }

    async fn aggregate_status(&self, template: &Value, reports: &Reports<'_>) -> Answer<Option<Value>> {
        let Some(status) = KindRules::of(template).and_then(|rules| rules.status.as_ref()) else { return Ok(None) };
        let input = AggregationInput::new(template, reports, jiff::Timestamp::now().into())?;
        Ok(Some(status.aggregate(&input).filter(|merged| *merged != template["status"])))
    }

    async fn dependencies(&self, object: &Value) -> Answer<Vec<Dependency>> {
        Ok(KindRules::of(object).and_then(|rules| rules.dependencies(object)))
    }
}
