use keelson_api::{
    autoscaling::{CronFederatedHpaSpec, CronRule, FederatedHpaSpec, Metric, ScaleTarget, ScalingRules},
    meta,
};

use super::{Field, Invalid, SPEC, ValidationResult};
use crate::{
    autoscaling::{
        cron::{Schedule, ScheduleError},
        proposal::target_of,
    },
    object::quantity::Quantity,
};

const MAX_METRICS: usize = 32;
const MAX_RULES: usize = 256;
const GROUP: &str = "autoscaling.karmada.io/";

pub fn autoscaler(spec: &FederatedHpaSpec) -> Result<(), Invalid> {
    object_reference(SPEC.child("scaleTargetRef"), &spec.scale_target_ref)?;
    let least = spec.min_replicas.unwrap_or(1);
    SPEC.child("minReplicas").require(least >= 1, "must be at least 1")?;
    SPEC.child("maxReplicas").require(spec.max_replicas >= least, "must be at least minReplicas")?;
    SPEC.child("metrics").require(spec.metrics.len() <= MAX_METRICS, "may have 32 entries")?;
    for (field, entry) in SPEC.each("metrics", &spec.metrics) {
        metric(field, entry)?;
    }
    let behavior = spec.behavior.clone().unwrap_or_default();
    for (name, rules) in [("scaleUp", behavior.scale_up), ("scaleDown", behavior.scale_down)] {
        scaling_rules(SPEC.child("behavior").child(name), &rules.unwrap_or_default())?;
    }
    Ok(())
}

/// The names go into URLs.
fn path_segment(field: Field, text: &str) -> ValidationResult {
    field.forbid(["", ".", ".."].contains(&text) || text.contains(['/', '%']), "must be a name, with no / or %")
}

fn object_reference(field: Field, target: &ScaleTarget) -> ValidationResult {
    path_segment(field.child("kind"), &target.kind)?;
    path_segment(field.child("name"), &target.name)
}

fn metric(field: Field, metric: &Metric) -> ValidationResult {
    let sources = [
        ("Resource", metric.resource.is_some()),
        ("ContainerResource", metric.container_resource.is_some()),
        ("Pods", metric.pods.is_some()),
        ("Object", metric.object.is_some()),
    ];
    let is_known = sources.iter().any(|(name, _)| *name == metric.type_);
    field.child("type").require(is_known, "must be Resource, ContainerResource, Pods or Object")?;
    let is_exact = metric.external.is_none() && sources.iter().all(|(name, is_set)| *is_set == (*name == metric.type_));
    field.require(is_exact, "must have just the source that its type names")?;
    if let Some(source) = &metric.container_resource {
        field.child("containerResource").child("container").forbid(source.container.is_empty(), "is required")?;
    }
    for source in metric.pods.iter().chain(&metric.object) {
        path_segment(field.child("metric").child("name"), &source.metric.name)?;
    }
    if let Some(source) = &metric.object {
        object_reference(
            field.child("object").child("describedObject"),
            &source.described_object.clone().unwrap_or_default(),
        )?;
    }

    let target = target_of(metric).cloned().unwrap_or_default();
    let field = field.child("target");
    let is_positive = |amount: &meta::Quantity| amount.0.parse::<Quantity>().is_ok_and(|amount| amount.to_f64() > 0.0);
    let are_positive = target.value.iter().chain(&target.average_value).all(is_positive);
    field.require(are_positive && target.average_utilization.is_none_or(|percent| percent > 0), "must be positive")?;
    let has_average = target.average_value.is_some();
    let has_utilization = target.average_utilization.is_some();
    match metric.type_.as_str() {
        "Pods" => field.require(has_average && !has_utilization, "must have averageValue"),
        "Object" => field
            .require((has_average || target.value.is_some()) && !has_utilization, "must have value or averageValue"),
        _ => field.require(has_average != has_utilization, "must have one of averageUtilization and averageValue"),
    }
}

fn scaling_rules(field: Field, rules: &ScalingRules) -> ValidationResult {
    let window = rules.stabilization_window_seconds.unwrap_or_default();
    field.child("stabilizationWindowSeconds").require((0..=3600).contains(&window), "must be from 0 to 3600")?;
    let is_known = ["", "Max", "Min", "Disabled"].contains(&rules.select_policy.as_str());
    field.child("selectPolicy").require(is_known, "must be Max, Min or Disabled")?;
    let is_fraction = |amount: &meta::Quantity| amount.0.parse::<Quantity>().is_ok_and(|amount| amount.to_f64() >= 0.0);
    field.child("tolerance").require(rules.tolerance.iter().all(is_fraction), "must not be negative")?;
    for (field, policy) in field.each("policies", &rules.policies) {
        field.child("type").require(["Pods", "Percent"].contains(&policy.type_.as_str()), "must be Pods or Percent")?;
        field.child("value").require(policy.value > 0, "must be positive")?;
        field.child("periodSeconds").require((1..=1800).contains(&policy.period_seconds), "must be from 1 to 1800")?;
    }
    Ok(())
}

pub fn cron_autoscaler(spec: &CronFederatedHpaSpec) -> Result<(), Invalid> {
    let target = &spec.scale_target_ref;
    object_reference(SPEC.child("scaleTargetRef"), target)?;
    let sets_bounds = target.api_version.starts_with(GROUP);
    SPEC.child("scaleTargetRef")
        .child("kind")
        .require(!sets_bounds || target.kind == "FederatedHPA", "must be FederatedHPA")?;
    SPEC.child("rules").require(spec.rules.len() <= MAX_RULES, "may have 256 entries")?;
    for (index, (field, rule)) in SPEC.each("rules", &spec.rules).enumerate() {
        field.child("name").require((1..=32).contains(&rule.name.len()), "must have 1 to 32 characters")?;
        field
            .child("name")
            .forbid(spec.rules[..index].iter().any(|it| it.name == rule.name), "is an earlier rule's")?;
        cron_rule(field, rule, sets_bounds)?;
    }
    Ok(())
}

fn cron_rule(field: Field, rule: &CronRule, sets_bounds: bool) -> ValidationResult {
    if let Err(error) = Schedule::of(rule) {
        let name = if matches!(error, ScheduleError::Zone) { "timeZone" } else { "schedule" };
        return field.child(name).reject(error.to_string());
    }
    for (name, limit, least) in [
        ("successfulHistoryLimit", rule.successful_history_limit, 1),
        ("failedHistoryLimit", rule.failed_history_limit, 0),
    ] {
        field
            .child(name)
            .require(limit.is_none_or(|limit| (least..=32).contains(&limit)), &format!("must be from {least} to 32"))?;
    }
    if !sets_bounds {
        return field
            .child("targetReplicas")
            .require(rule.target_replicas.is_some_and(|count| count >= 0), "must be 0 or more");
    }
    let bounds: Vec<i32> = rule.target_min_replicas.into_iter().chain(rule.target_max_replicas).collect();
    field.forbid(bounds.is_empty(), "must have targetMinReplicas or targetMaxReplicas")?;
    field.require(
        bounds[0] >= 1 && bounds.is_sorted(),
        "must have bounds of at least 1, with the minimum not above the maximum",
    )
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    #[test]
    fn a_mistake_in_an_autoscaler_is_named() {
        let cpu =
            |target: Value| json!({"metrics": [{"type": "Resource", "resource": {"name": "cpu", "target": target}}]});
        for (mut spec, expected) in [
            (json!({"minReplicas": 0}), "spec.minReplicas"),
            (json!({"minReplicas": 6}), "spec.maxReplicas"),
            (json!({"metrics": [{"type": "External"}]}), "spec.metrics[0].type"),
            (json!({"metrics": [{"type": "Pods"}]}), "just the source"),
            (cpu(json!({"type": "Utilization", "averageUtilization": 0})), "must be positive"),
            (cpu(json!({"type": "Utilization"})), "one of averageUtilization"),
            (json!({"behavior": {"scaleUp": {"stabilizationWindowSeconds": 9999}}}), "scaleUp.stabilization"),
        ] {
            spec["scaleTargetRef"] = json!({"kind": "Deployment", "name": "web"});
            spec["maxReplicas"] = 5.into();
            let message = autoscaler(&from_value(spec).unwrap()).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }

    #[test]
    fn a_mistake_in_a_rule_is_named() {
        let hpa = json!({"apiVersion": "autoscaling.karmada.io/v1alpha1", "kind": "FederatedHPA", "name": "web"});
        let web = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
        for (target, rule, expected) in [
            (&web, json!({"name": "a", "schedule": "daily", "targetReplicas": 1}), "rules[0].schedule"),
            (&web, json!({"name": "a", "schedule": "@daily", "timeZone": "CEST", "targetReplicas": 1}), "timeZone"),
            (&web, json!({"name": "a", "schedule": "@daily", "targetMinReplicas": 1}), "targetReplicas"),
            (&hpa, json!({"name": "a", "schedule": "@daily", "targetReplicas": 1}), "targetMinReplicas or"),
            (
                &hpa,
                json!({"name": "a", "schedule": "@daily", "targetMinReplicas": 3, "targetMaxReplicas": 2}),
                "not above",
            ),
        ] {
            let spec = from_value(json!({"scaleTargetRef": target, "rules": [rule]})).unwrap();
            let message = cron_autoscaler(&spec).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }
}
