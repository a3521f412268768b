//! The part of a copy's status that travels to the hub. Each change to it costs writes there, so it leaves out what
//! aggregation doesn't read.

use keelson_api::keys::annotation;
use keelson_core::object::ObjectExt;
use serde_json::{Value, json};

use super::{counts::counts_of, kind::Kind};

/// The copy's `metadata.generation`.
pub(crate) const GENERATION: &str = "generation";
/// The generation of the template that the copy was made from.
pub(crate) const TEMPLATE_GENERATION: &str = "resourceTemplateGeneration";
/// The copy's `spec.replicas`, which an override or an autoscaler may have changed. Karmada's agent doesn't send it.
pub(crate) const SIZE: &str = "specReplicas";

pub(super) fn reflect(copy: &Value) -> Option<Option<Value>> {
    let kind = Kind::of(copy);
    let verbatim: &[&str] = match kind {
        Kind::Service if copy["spec"]["type"] != "LoadBalancer" => return Some(None),
        Kind::Service => &["loadBalancer"],
        Kind::Job => &["conditions", "startTime", "completionTime"],
        Kind::StatefulSet => &["observedGeneration", "currentRevision", "updateRevision"],
        Kind::DisruptionBudget => &["observedGeneration", "disruptedPods"],
        Kind::Autoscaler | Kind::DaemonSet | Kind::Deployment | Kind::ReplicaSet => &["observedGeneration"],
        _ => return None,
    };
    let status = &copy["status"];
    if !status.is_object() {
        return Some(None);
    }

    let mut reflected = pick(status, verbatim);
    for count in counts_of(kind) {
        count.write(&mut reflected, status.count_at(&[count.field]));
    }
    if verbatim.contains(&"observedGeneration") {
        add_generations(copy, &mut reflected);
    }
    if kind.size_field() == Some("replicas") {
        reflected.set_at(&[SIZE], copy.spec_replicas());
    }
    if kind == Kind::Deployment {
        let timeless = |condition| pick(condition, &["type", "status", "reason", "message"]);
        reflected
            .set_or_omit_at(&["conditions"], Value::from_iter(status.list_at(&["conditions"]).iter().map(timeless)));
    }
    Some(Some(reflected))
}

pub(crate) fn add_generations(copy: &Value, reflected: &mut Value) {
    let template_generation = copy.annotation(annotation::TEMPLATE_GENERATION).and_then(|n| n.parse::<i64>().ok());
    reflected.set_or_omit_at(&[GENERATION], copy.generation());
    reflected.set_or_omit_at(&[TEMPLATE_GENERATION], template_generation);
}

pub(crate) fn pick(from: &Value, fields: &[&str]) -> Value {
    let mut picked = json!({});
    for field in fields.iter().filter(|field| !from[field].is_null()) {
        picked.set_at(&[field], from[field].clone());
    }
    picked
}
