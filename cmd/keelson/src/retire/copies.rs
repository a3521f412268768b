//! Copies of Clusters, for a CRD that does not share the aggregated server's storage.

use anyhow::{bail, ensure};
use keelson_api::keys::annotation;
use keelson_core::object::{Marks, ObjectExt};
use keelson_runtime::api::{Part, Resource};
use kube::api::ListParams;
use serde_json::{Value, json};

use super::{
    dependents::{self, Dependent},
    editor::{Detail, Editor, key_of},
};

/// The metadata that a client may set.
const METADATA: [&str; 4] = ["labels", "annotations", "finalizers", "ownerReferences"];

/// Until its dependents are attached.
pub(super) fn is_copy(cluster: &Value) -> bool {
    cluster.annotation(annotation::DEPENDENTS).is_some()
}

/// Makes the objects behind `door` equal the originals, and records each one's dependents on its copy.
pub(super) async fn converge(
    hub: &Editor,
    door: &Resource,
    originals: &[Value],
    found: &[Dependent],
) -> anyhow::Result<()> {
    let (api, held) = (hub.api(door), hub.list(door, ListParams::default(), Detail::Whole, |_| true).await?);
    for stray in held.iter().filter(|held| originals.iter().all(|original| original.name() != held.name())) {
        let key = key_of(stray);
        ensure!(
            is_copy(stray),
            "the CRD holds a Cluster {key} that the aggregated server lacks; delete it in {}",
            door.api_version
        );
        let release = |it: &mut Value| drop(it.remove_at(&["metadata", "finalizers"]));
        hub.edit(&format!("release the copy of {key}, which has left"), (door, &key, Part::Main), release).await?;
        hub.act(&format!("delete the copy of {key}"), api.delete(&key, stray.uid())).await?;
    }
    for original in originals {
        let (key, stored) = (key_of(original), held.iter().find(|held| held.name() == original.name()));
        // What an earlier run has detached is known from its record alone.
        let mut record = stored.map_or(Ok(Vec::new()), dependents::recorded)?;
        let news = found.iter().filter(|it| it.owner.uid == original.uid() && !record.contains(it));
        record.extend(news.cloned().collect::<Vec<_>>());
        let follow = |copy: &mut Value| imitate(copy, original, &record);
        if stored.is_some() {
            hub.edit(&format!("update the copy of {key}"), (door, &key, Part::Main), follow).await?;
        } else {
            let mut copy = json!({"apiVersion": door.api_version, "kind": door.kind, "metadata": {"name": key.name()}});
            follow(&mut copy);
            hub.act(&format!("copy the Cluster {key}"), api.create("", &copy)).await?;
        }
        // The scheduler would take a Cluster with no status for one that fits nothing.
        let report = |copy: &mut Value| take(copy, original, "status");
        hub.edit(&format!("copy the status of {key}"), (door, &key, Part::Status), report).await?;
    }
    Ok(())
}

fn imitate(copy: &mut Value, original: &Value, record: &[Dependent]) {
    take(copy, original, "spec");
    METADATA.iter().for_each(|field| take(&mut copy["metadata"], &original["metadata"], field));
    copy.set_mark(Marks::Annotations, annotation::DEPENDENTS, &json!(record).to_string());
}

fn take(copy: &mut Value, original: &Value, field: &str) {
    let _ = match original.get(field) {
        Some(value) => copy.map_at(&[]).insert(field.into(), without_nulls(value)),
        None => copy.remove_at(&[field]),
    };
}

/// A CRD stores none, so a copy would differ for ever.
fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            fields.iter().filter(|(_, it)| !it.is_null()).map(|(key, it)| (key.clone(), without_nulls(it))).collect()
        }
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        other => other.clone(),
    }
}

/// A CRD drops the fields that its schema lacks, and says nothing.
pub(super) fn ensure_whole(originals: &[Value], held: &[Value]) -> anyhow::Result<()> {
    for original in originals {
        let copy = held.iter().find(|held| held.name() == original.name()).unwrap_or(&Value::Null);
        if let Some(field) = lost(&original["spec"], &copy["spec"], "spec") {
            bail!(
                "the CRD does not keep {field} of the Cluster {}; if that was just edited run this again, and if not \
                 remove the field, which Keelson does not know",
                original.name()
            );
        }
    }
    Ok(())
}

fn lost(original: &Value, copy: &Value, at: &str) -> Option<String> {
    match original {
        Value::Object(fields) => fields.iter().find_map(|(key, it)| lost(it, &copy[key], &format!("{at}.{key}"))),
        Value::Array(items) => items.iter().enumerate().find_map(|(n, it)| lost(it, &copy[n], &format!("{at}[{n}]"))),
        _ => (original != copy).then(|| at.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dropped_field_is_named_and_a_dropped_null_is_not() {
        let cluster = |spec: Value| [json!({"metadata": {"name": "a"}, "spec": spec})];
        let kept = cluster(json!({"taints": [{"key": "k"}]}));
        ensure_whole(&cluster(json!({"taints": [{"key": "k", "timeAdded": null}], "zones": []})), &kept).unwrap();
        let error = ensure_whole(&cluster(json!({"taints": [{"key": "k", "novel": 1}]})), &kept).unwrap_err();
        assert!(error.to_string().contains("spec.taints[0].novel of the Cluster a"), "{error}");
        assert!(ensure_whole(&kept, &[]).is_err());
    }
}
