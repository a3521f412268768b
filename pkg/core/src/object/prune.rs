//! Strips from a template what belongs to the hub.
//!
//! A takeover rewrites any manifest that differs from Karmada's. So, as in Karmada, kinds are recognised by name alone,
//! whatever their group, and a map that pruning empties stays.

use keelson_api::keys::annotation;
use serde_json::Value;

use crate::object::{Marks, ObjectExt};

const HUB_METADATA: [&str; 10] = [
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "generation",
    "managedFields",
    "ownerReferences",
    "resourceVersion",
    "selfLink",
    "uid",
];
const ANNOTATIONS: &[&str] = &["metadata", "annotations"];
const REVISIONS: [&str; 2] = ["deployment.kubernetes.io/revision", "deployment.kubernetes.io/revision-history"];
const JOB_UID_LABELS: [&str; 2] = ["controller-uid", "batch.kubernetes.io/controller-uid"];
const JOB_NAME_LABELS: [&str; 2] = ["job-name", "batch.kubernetes.io/job-name"];
const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";

pub fn prune(object: &mut Value) {
    object.remove_at(&["status"]);
    remove(object, &["metadata"], &HUB_METADATA);
    if object.annotation(annotation::FINGERPRINT).is_some() {
        object.retain_marks(Marks::Annotations, |key| key != annotation::FINGERPRINT);
    }
    match object.kind() {
        "Deployment" => remove(object, ANNOTATIONS, &REVISIONS),
        "Job" => prune_job(object),
        "PersistentVolumeClaim" if object.annotation(SELECTED_NODE).is_some_and(|node| !node.is_empty()) => {
            remove(object, ANNOTATIONS, &[SELECTED_NODE]);
        }
        "Secret" if object["type"] == "kubernetes.io/service-account-token" => {
            remove(object, ANNOTATIONS, &["kubernetes.io/service-account.uid"]);
            object.map_at(&[]).insert("data".into(), Value::Null);
        }
        "Service" if object["spec"]["clusterIP"].as_str().is_some_and(|address| address != "None") => {
            remove(object, &["spec"], &["clusterIP", "clusterIPs"]);
        }
        "ServiceAccount" => prune_tokens(object),
        _ => {}
    }
}

fn prune_job(job: &mut Value) {
    // The hub expires the Job. A member that did so too would remove a copy that is still wanted.
    job.remove_at(&["spec", "ttlSecondsAfterFinished"]);
    if job["spec"]["manualSelector"] != true {
        remove(job, &["spec", "selector", "matchLabels"], &JOB_UID_LABELS);
        remove(job, &["spec", "template", "metadata", "labels"], &[JOB_UID_LABELS, JOB_NAME_LABELS].concat());
    }
}

fn prune_tokens(account: &mut Value) {
    let generated = format!("{}-token-", account.name());
    if let Some(Value::Array(secrets)) = account.get_mut("secrets") {
        secrets.retain(|secret| !secret.str_at(&["name"]).starts_with(&generated));
    }
}

fn remove(object: &mut Value, path: &[&str], keys: &[&str]) {
    if let Some(Value::Object(map)) = path.iter().try_fold(object, |value, key| value.get_mut(key)) {
        map.retain(|key, _| !keys.contains(&key.as_str()));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pruned(kind: &str, mut object: Value) -> Value {
        object["kind"] = kind.into();
        prune(&mut object);
        object.remove_at(&["kind"]);
        object
    }

    fn annotated(annotations: Value) -> Value {
        json!({"metadata": {"annotations": annotations}})
    }

    fn job(manual: bool, labels: Value) -> Value {
        let template = json!({"metadata": {"labels": labels}});
        json!({"spec": {"manualSelector": manual, "selector": {"matchLabels": labels}, "template": template}})
    }

    #[test]
    fn what_the_hub_filled_in_goes() {
        let token = "kubernetes.io/service-account-token";
        let account = |secrets| json!({"metadata": {"name": "a"}, "secrets": secrets});
        for (kind, before, after) in [
            ("Pod", json!({"metadata": {"name": "a", "uid": "u"}, "status": {}}), json!({"metadata": {"name": "a"}})),
            ("Pod", annotated(json!({annotation::FINGERPRINT: "f"})), json!({"metadata": {}})),
            ("Deployment", annotated(json!({REVISIONS[0]: "1", annotation::FINGERPRINT: "f"})), annotated(json!({}))),
            ("PersistentVolumeClaim", annotated(json!({SELECTED_NODE: "n", "a": "b"})), annotated(json!({"a": "b"}))),
            ("Service", json!({"spec": {"clusterIP": "127.96.0.9", "clusterIPs": []}}), json!({"spec": {}})),
            ("Secret", json!({"type": token, "data": {"token": "x"}}), json!({"type": token, "data": null})),
            ("Job", json!({"spec": {"ttlSecondsAfterFinished": 1}}), json!({"spec": {}})),
            ("Job", job(false, json!({"controller-uid": "u", "a": "b"})), job(false, json!({"a": "b"}))),
            (
                "ServiceAccount",
                account(json!([{"name": "a-token-1"}, {"name": "a-token-2"}, {}, {"name": "b-token-1"}])),
                account(json!([{}, {"name": "b-token-1"}])),
            ),
        ] {
            assert_eq!(pruned(kind, before), after, "{kind}");
        }
    }

    #[test]
    fn what_the_user_chose_stays() {
        for (kind, object) in [
            ("Service", json!({"spec": {"clusterIP": "None", "clusterIPs": ["None"]}})),
            ("Secret", json!({"type": "Opaque", "data": {"a": "x"}})),
            ("Job", job(true, json!({"controller-uid": "u", "job-name": "j"}))),
            ("ReplicaSet", annotated(json!({REVISIONS[0]: "1"}))),
            ("Job", json!({"metadata": 1, "spec": []})),
        ] {
            assert_eq!(pruned(kind, object.clone()), object, "{kind}");
        }
    }
}
