//! What the mutating webhooks add: defaults, permanent IDs, and the labels and annotations on a Work's manifests.

use keelson_api::{autoscaling::FederatedHpaSpec, keys::finalizer, policy::PropagationSpec};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Subject, Write, id};
use crate::{
    admission::defaults,
    object::{Marks, ObjectExt, meta},
    work::render,
};

/// The object as it is to be stored. A malformed field is left alone, since the schema refuses it in better words.
pub fn mutated(write: Write, fresh_id: &str) -> Value {
    let mut object = write.new.clone();
    match write.subject {
        _ if !write.changes_content() => {}
        Subject::PropagationPolicy => mutate_policy(&mut object, write, finalizer::POLICY, fresh_id),
        Subject::ClusterPropagationPolicy => mutate_policy(&mut object, write, finalizer::CLUSTER_POLICY, fresh_id),
        Subject::FederatedHpa => default_autoscaler(&mut object),
        Subject::OverridePolicy => default_selector_namespaces(&mut object),
        Subject::ResourceBinding | Subject::ClusterResourceBinding | Subject::MultiClusterService => {
            ensure_id(&mut object, write, fresh_id);
        }
        Subject::Work => {
            ensure_id(&mut object, write, fresh_id);
            mark_manifests(&mut object);
        }
        _ => {}
    }
    object
}

fn mutate_policy(object: &mut Value, write: Write, finalizer: &str, fresh_id: &str) {
    if let Ok(spec) = PropagationSpec::deserialize(&object["spec"])
        && let Some(raw) = object.get_mut("spec")
    {
        let namespace = Some(write.new.namespace()).filter(|namespace| !namespace.is_empty());
        apply_diff(raw, &json!(spec), &json!(defaults::propagation_spec(&spec, namespace)));
    }
    // A new policy always gets a fresh ID, since YAML that was copied from another policy brings that one's.
    if write.old.is_null()
        && let Some(key) = write.id_label()
    {
        object.set_mark(Marks::Labels, key, fresh_id);
        let mut finalizers = object.at(&["metadata", "finalizers"]).as_array().cloned().unwrap_or_default();
        if !finalizers.iter().any(|present| present == finalizer) {
            finalizers.push(finalizer.into());
            object.map_at(&["metadata"]).insert("finalizers".into(), finalizers.into());
        }
    }
}

/// Makes in `raw` the changes that lead from `before` to `after`, and no others. Defaults remove nothing.
fn apply_diff(raw: &mut Value, before: &Value, after: &Value) {
    match (raw, after) {
        _ if before == after => {}
        (Value::Object(raw), Value::Object(after)) => {
            for (key, after) in after.iter().filter(|(key, after)| before[key.as_str()] != **after) {
                apply_diff(raw.entry(key).or_insert(Value::Null), &before[key], after);
            }
        }
        (Value::Array(raw), Value::Array(after)) if raw.len() == after.len() => {
            for (index, (raw, after)) in raw.iter_mut().zip(after).enumerate() {
                apply_diff(raw, &before[index], after);
            }
        }
        (raw, after) => raw.clone_from(after),
    }
}

fn default_autoscaler(autoscaler: &mut Value) {
    let Ok(spec) = FederatedHpaSpec::deserialize(&autoscaler["spec"]) else { return };
    autoscaler["spec"]["minReplicas"] = spec.min_replicas.unwrap_or(1).into();
    if spec.metrics.is_empty() {
        autoscaler["spec"]["metrics"] = json!(crate::autoscaling::metrics_of(&spec));
    }
}

fn default_selector_namespaces(policy: &mut Value) {
    let own = Value::from(policy.namespace());
    for selector in objects_at(policy, "/spec/resourceSelectors") {
        if selector.str_at(&["namespace"]).is_empty() {
            selector["namespace"] = own.clone();
        }
    }
}

/// An update that leaves the ID out keeps the old one, or the member's copy would look like another Work's.
fn ensure_id(object: &mut Value, write: Write, fresh_id: &str) {
    if let Some(key) = write.id_label().filter(|key| id(write.new, key).is_none()) {
        object.set_mark(Marks::Labels, key, id(write.old, key).unwrap_or(fresh_id));
    }
}

/// A Work that uses `generateName` has no name yet, so its manifests are marked when it is executed.
fn mark_manifests(work: &mut Value) {
    let metadata = meta::of(work);
    if metadata.name.as_ref().is_some_and(|name| !name.is_empty()) {
        objects_at(work, "/spec/workload/manifests").for_each(|manifest| render::mark_as_managed(manifest, &metadata));
    }
}

fn objects_at<'a>(object: &'a mut Value, pointer: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    object.pointer_mut(pointer).and_then(Value::as_array_mut).into_iter().flatten().filter(|entry| entry.is_object())
}
