//! The part of a copy's status that is reported to the hub. Each change to it costs writes there, so fields that
//! aggregation doesn't read are left out.

use keelson_api::keys::annotation;
use keelson_core::{object::ObjectExt, status::HOLDS_UPDATE};
use serde_json::{Value, json};

use super::{counters::counters_of, kind::Kind};
use crate::update_strategy::holds_update;

/// The reflected field that holds the copy's `metadata.generation`.
pub(crate) const GENERATION: &str = "generation";
/// The reflected field that holds the generation of the template that the copy was made from.
pub(crate) const TEMPLATE_GENERATION: &str = "resourceTemplateGeneration";
/// The reflected field that holds the copy's `spec.replicas`, which an override or an autoscaler may have changed.
/// Karmada's agent doesn't send it.
pub(crate) const SPEC_REPLICAS: &str = "specReplicas";

/// `None` for a kind that has no rule, and `Some(None)` for a copy that has nothing to report.
pub(super) fn reflect(copy: &Value) -> Option<Option<Value>> {
    let kind = Kind::of(copy);
    let verbatim: &[&str] = match kind {
        Kind::Service if copy["spec"]["type"] != "LoadBalancer" => return Some(None),
        Kind::Service => &["loadBalancer"],
        Kind::Job => &["conditions", "startTime", "completionTime"],
        Kind::StatefulSet => &["observedGeneration", "currentRevision", "updateRevision"],
        Kind::PodDisruptionBudget => &["observedGeneration", "disruptedPods"],
        Kind::HorizontalPodAutoscaler | Kind::DaemonSet | Kind::Deployment | Kind::ReplicaSet => {
            &["observedGeneration"]
        }
        _ => return None,
    };
    let status = &copy["status"];
    if !status.is_object() {
        return Some(None);
    }

    let mut reflected = pick_fields(status, verbatim);
    for counter in counters_of(kind) {
        counter.write(&mut reflected, status.count_at(&[counter.field]));
    }
    if verbatim.contains(&"observedGeneration") {
        add_generations(copy, &mut reflected);
    }
    if kind.replicas_field() == Some("replicas") {
        add_replica_spec(copy, &mut reflected);
    }
    if kind == Kind::Deployment {
        let without_timestamps = |condition| pick_fields(condition, &["type", "status", "reason", "message"]);
        reflected.set_or_omit_at(
            &["conditions"],
            Value::from_iter(status.list_at(&["conditions"]).iter().map(without_timestamps)),
        );
    }
    Some(Some(reflected))
}

/// Adds the generations from which the hub learns whether a status describes the current template.
pub(crate) fn add_generations(copy: &Value, reflected: &mut Value) {
    let template_generation = copy.annotation(annotation::TEMPLATE_GENERATION).and_then(|n| n.parse::<i64>().ok());
    reflected.set_or_omit_at(&[GENERATION], copy.generation());
    reflected.set_or_omit_at(&[TEMPLATE_GENERATION], template_generation);
}

/// Adds what the hub must know of a workload's spec to read its counts.
pub(crate) fn add_replica_spec(copy: &Value, reflected: &mut Value) {
    reflected.set_at(&[SPEC_REPLICAS], copy.spec_replicas());
    reflected.set_or_omit_at(&[HOLDS_UPDATE], holds_update(copy));
}

pub(crate) fn pick_fields(from: &Value, fields: &[&str]) -> Value {
    let mut picked = json!({});
    for field in fields.iter().filter(|field| !from[field].is_null()) {
        picked.set_at(&[field], from[field].clone());
    }
    picked
}
