//! Copies of Clusters, for a CRD that does not share the aggregated server's storage.

use keelson_api::keys::annotation;
use keelson_core::object::{Marks, ObjectExt};
use keelson_runtime::{
    api::{Detail, Part, Resource},
    server::Server,
};
use kube::api::ListParams;
use serde_json::{Value, json};

use super::{
    Error, cluster_scoped,
    dependents::{self, Dependent},
};

/// The metadata that a client may set.
const WRITABLE_METADATA: [&str; 4] = ["labels", "annotations", "finalizers", "ownerReferences"];

/// A Cluster counts as a copy until its dependents are attached, and the annotation that lists them is dropped.
pub(super) fn is_copy(cluster: &Value) -> bool {
    cluster.annotation(annotation::DEPENDENTS).is_some()
}

/// Makes the Clusters in `crd_version` equal the originals, and records each one's dependents on its copy.
pub(super) async fn sync(
    hub: &Server,
    crd_version: &Resource,
    originals: &[Value],
    dependents: &[Dependent],
) -> Result<(), Error> {
    let clusters = |action: String| cluster_scoped(hub, crd_version).described_as(action);
    let in_crd = cluster_scoped(hub, crd_version).list(&ListParams::default(), Detail::Whole).await?;

    for extra in in_crd.iter().filter(|cluster| find(originals, cluster.name()).is_none()) {
        let name = extra.name();
        if !is_copy(extra) {
            return Err(Error::ExtraCluster { cluster: name.into(), api_version: crd_version.api_version.clone() });
        }
        let remove_finalizers = |copy: &mut Value| drop(copy.remove_at(&["metadata", "finalizers"]));
        let action = format!("release the copy of {name}, which has left");
        clusters(action).update(name, Part::Main, remove_finalizers).await?;
        clusters(format!("delete the copy of {name}")).delete(name, extra.uid()).await?;
    }

    for original in originals {
        let name = original.name();
        let stored = find(&in_crd, name);
        // A dependent that an earlier run has detached can't be found any more, and is known only from the copy.
        let mut recorded = stored.map_or(Ok(Vec::new()), dependents::recorded)?;
        for dependent in dependents {
            if dependent.owner.uid == original.uid() && !recorded.contains(dependent) {
                recorded.push(dependent.clone());
            }
        }

        let match_original = |copy: &mut Value| copy_spec_and_metadata(copy, original, &recorded);
        if stored.is_some() {
            clusters(format!("update the copy of {name}")).update(name, Part::Main, match_original).await?;
        } else {
            let Resource { api_version, kind, .. } = crd_version;
            let mut copy = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}});
            match_original(&mut copy);
            clusters(format!("copy the Cluster {name}")).create(&copy).await?;
        }
        // The scheduler would take a Cluster with no status for one that fits nothing.
        let copy_status = |copy: &mut Value| copy_field(copy, original, "status");
        clusters(format!("copy the status of {name}")).update(name, Part::Status, copy_status).await?;
    }
    Ok(())
}

fn find<'a>(clusters: &'a [Value], name: &str) -> Option<&'a Value> {
    clusters.iter().find(|cluster| cluster.name() == name)
}

fn copy_spec_and_metadata(copy: &mut Value, original: &Value, dependents: &[Dependent]) {
    copy_field(copy, original, "spec");
    for field in WRITABLE_METADATA {
        copy_field(&mut copy["metadata"], &original["metadata"], field);
    }
    copy.set_mark(Marks::Annotations, annotation::DEPENDENTS, &json!(dependents).to_string());
}

fn copy_field(copy: &mut Value, original: &Value, field: &str) {
    match original.get(field) {
        Some(value) => copy.map_at(&[]).insert(field.into(), without_nulls(value)),
        None => copy.remove_at(&[field]),
    };
}

/// A CRD stores no nulls, so a copy that was sent some would differ from its original for ever.
pub(super) fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let set_fields = fields.iter().filter(|(_, field)| !field.is_null());
            set_fields.map(|(key, field)| (key.clone(), without_nulls(field))).collect()
        }
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        other => other.clone(),
    }
}

/// Checks that the CRD shows each original's whole spec, because a CRD silently drops the fields that its schema lacks.
pub(super) fn ensure_complete(originals: &[Value], in_crd: &[Value]) -> Result<(), Error> {
    for original in originals {
        let copy = find(in_crd, original.name()).unwrap_or(&Value::Null);
        if let Some(field) = first_lost_field(&original["spec"], &copy["spec"], "spec") {
            return Err(Error::FieldDropped { cluster: original.name().into(), field });
        }
    }
    Ok(())
}

fn first_lost_field(original: &Value, copy: &Value, path: &str) -> Option<String> {
    match original {
        Value::Object(fields) => {
            fields.iter().find_map(|(key, field)| first_lost_field(field, &copy[key], &format!("{path}.{key}")))
        }
        Value::Array(items) => {
            let mut items = items.iter().enumerate();
            items.find_map(|(index, item)| first_lost_field(item, &copy[index], &format!("{path}[{index}]")))
        }
        _ => (original != copy).then(|| path.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dropped_field_is_named_and_a_dropped_null_is_not() {
        let cluster = |spec: Value| [json!({"metadata": {"name": "a"}, "spec": spec})];
        let kept = cluster(json!({"taints": [{"key": "k"}]}));
        ensure_complete(&cluster(json!({"taints": [{"key": "k", "timeAdded": null}], "zones": []})), &kept).unwrap();
        let error = ensure_complete(&cluster(json!({"taints": [{"key": "k", "novel": 1}]})), &kept).unwrap_err();
        assert!(error.to_string().contains("spec.taints[0].novel of the Cluster a"), "{error}");
        assert!(ensure_complete(&kept, &[]).is_err());
    }
}
