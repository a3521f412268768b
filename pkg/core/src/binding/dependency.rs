//! `propagateDeps`: a binding (the parent) lists the objects that its template needs, and each of those goes to the
//! clusters of its parents.
//!
//! The list is stored on the parent, so a restart or a failing interpreter can never make it look empty.

use std::collections::HashSet;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_api::{
    config::DependentObjectReference as Dependency,
    keys::{annotation, finalizer, label},
    policy::ConflictResolution,
    work::{BindingSnapshot, ResourceBinding},
};

use crate::{
    binding,
    object::{
        meta::MetaExt,
        names,
        selector::{Selectable, labels_match},
        split_api_version,
    },
    policy::annotations,
};

/// The dependencies that are stored on a binding.
pub fn listed(parent: &ResourceBinding) -> Vec<Dependency> {
    if !parent.spec.propagate_deps {
        return Vec::new();
    }
    let text = parent.metadata.annotation(annotation::DEPENDENCIES);
    text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}

/// Whether a binding asks for its dependencies but doesn't list them yet. That is unknown, not empty.
pub fn awaits_dependency_list(parent: &ResourceBinding) -> bool {
    parent.spec.propagate_deps
        && !parent.metadata.is_deleting()
        && parent.metadata.annotation(annotation::DEPENDENCIES).is_none()
}

/// Stores the dependencies on a binding. A list that differs only in order is left alone, to avoid a write.
pub fn list(parent: &mut ResourceBinding, mut needed: Vec<Dependency>) {
    let known = listed(parent);
    if !parent.spec.propagate_deps {
        parent.metadata.set_annotation(annotation::DEPENDENCIES, None);
        parent.metadata.remove_finalizer(finalizer::DEPENDENCIES);
    } else if awaits_dependency_list(parent)
        || !(needed.iter().all(|entry| known.contains(entry)) && known.iter().all(|entry| needed.contains(entry)))
    {
        needed.sort_by(|a, b| {
            (&a.api_version, &a.kind, &a.namespace, &a.name).cmp(&(&b.api_version, &b.kind, &b.namespace, &b.name))
        });
        needed.dedup();
        parent.metadata.set_annotation(annotation::DEPENDENCIES, serde_json::to_string(&needed).ok().as_deref());
        // Karmada puts this finalizer on namespaced bindings only, so after a handback it would never remove it from
        // the others.
        if parent.metadata.namespace.is_some() {
            parent.metadata.add_finalizer(finalizer::DEPENDENCIES);
        }
    }
}

/// Whether a dependency refers to the object, in any version of its kind. With a name, its selector is ignored.
pub fn covers(dependency: &Dependency, object: &Selectable) -> bool {
    let is_chosen = match &dependency.label_selector {
        Some(selector) if dependency.name.is_empty() => labels_match(selector, &object.labels),
        _ => dependency.name == object.name,
    };
    split_api_version(&dependency.api_version).0 == split_api_version(object.api_version).0
        && dependency.kind == object.kind
        && (object.namespace.is_empty() || dependency.namespace == object.namespace)
        && is_chosen
}

/// Whether a binding needs the object now.
pub fn needs(parent: &ResourceBinding, object: &Selectable) -> bool {
    let own = &parent.spec.resource;
    let is_itself = (own.kind.as_str(), own.namespace.as_str(), own.name.as_str())
        == (object.kind, object.namespace, object.name)
        && split_api_version(&own.api_version).0 == split_api_version(object.api_version).0;
    !parent.metadata.is_deleting() && !is_itself && listed(parent).iter().any(|dependency| covers(dependency, object))
}

/// Thirty workloads on a thousand clusters can share one Secret, whose binding would then outgrow etcd's limit. The
/// dependency goes to the same clusters if each parent lists only those that no earlier one has.
fn name_each_cluster_once_if_wide(parents: &mut [BindingSnapshot]) {
    const MAX_ENTRIES: usize = 5000;
    if parents.iter().map(|parent| parent.clusters.len()).sum::<usize>() > MAX_ENTRIES {
        let mut seen = HashSet::new();
        parents.iter_mut().for_each(|parent| parent.clusters.retain(|target| seen.insert(target.name.clone())));
    }
}

/// Makes a dependency's binding follow exactly these parents. If the binding has no placement of its own, it also takes
/// their settings, and a phrase is returned for each one on which they disagree.
pub fn attach(binding: &mut ResourceBinding, parents: &[&ResourceBinding]) -> Vec<&'static str> {
    let mut snapshots: Vec<_> = parents.iter().map(|parent| snapshot(parent)).collect();
    let known = &binding.spec.required_by;
    snapshots.sort_by_key(|new| {
        known.iter().position(|old| (&old.namespace, &old.name) == (&new.namespace, &new.name)).unwrap_or(usize::MAX)
    });
    name_each_cluster_once_if_wide(&mut snapshots);
    binding.spec.required_by = snapshots;
    if parents.iter().any(|parent| !parent.metadata.is_deleting()) {
        binding.metadata.set_annotation(annotation::USER_DELETED, None);
    }

    let marked = binding.metadata.labels.iter().flat_map(|labels| labels.keys());
    for key in marked.filter(|key| key.starts_with(label::DEPENDED_BY_PREFIX)).cloned().collect::<Vec<_>>() {
        binding.metadata.set_label(&key, None);
    }
    for parent in parents {
        binding.metadata.set_label(&depended_by(&parent.metadata), binding::id(&parent.metadata));
    }

    // With no parent left the settings stay, since they decide how the copies are removed.
    if binding.spec.placement.is_some() || parents.is_empty() {
        return Vec::new();
    }
    let count = |asks: fn(&ResourceBinding) -> bool| parents.iter().filter(|parent| asks(parent)).count();
    let overwriting = count(|parent| parent.spec.conflict_resolution == ConflictResolution::Overwrite);
    let preserving = count(|parent| parent.spec.preserve_resources_on_deletion == Some(true));
    binding.spec.conflict_resolution =
        if overwriting > 0 { ConflictResolution::Overwrite } else { ConflictResolution::Abort };
    binding.spec.preserve_resources_on_deletion = Some(preserving > 0);
    let is_stripped = parents.iter().any(|parent| annotations::strips_tracking(&parent.metadata));
    binding.metadata.set_annotation(annotation::TRACKING_ANNOTATIONS, is_stripped.then_some("strip"));
    let is_recreated = parents.iter().all(|parent| annotations::recreates_immutable(&parent.metadata));
    binding.metadata.set_annotation(annotation::ON_IMMUTABLE_CHANGE, is_recreated.then_some("recreate"));
    // Karmada's clients match on these phrases.
    let counts = [
        ("ConflictResolution conflicted (Overwrite vs Abort)", overwriting),
        ("PreserveResourcesOnDeletion conflicted (true vs false)", preserving),
    ];
    counts.into_iter().filter(|(_, count)| (1..parents.len()).contains(count)).map(|(setting, _)| setting).collect()
}

fn snapshot(parent: &ResourceBinding) -> BindingSnapshot {
    BindingSnapshot {
        namespace: parent.metadata.namespace.clone().unwrap_or_default(),
        name: parent.metadata.name.clone().unwrap_or_default(),
        clusters: parent.spec.clusters.clone(),
    }
}

fn depended_by(parent: &ObjectMeta) -> String {
    let name = parent.name.as_deref().unwrap_or_default();
    let key = parent.namespace.as_ref().map_or_else(|| name.into(), |namespace| format!("{namespace}/{name}"));
    format!("{}{}", label::DEPENDED_BY_PREFIX, names::short_hash(&key))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn parent(name: &str, cluster: &str, mut spec: Value) -> ResourceBinding {
        let base = json!({"resource": {"apiVersion": "v1", "kind": "Pod", "name": name}, "propagateDeps": true, "clusters": [{"name": cluster}]});
        json_patch::merge(&mut spec, &base);
        let mut parent = ResourceBinding::new(name, serde_json::from_value(spec).unwrap());
        parent.metadata.namespace = Some("test".into());
        binding::ensure_id_and_finalizer(&mut parent.metadata, &format!("id-{name}"));
        parent
    }

    fn settings(name: &str) -> Dependency {
        Dependency {
            api_version: "v1".into(),
            kind: "ConfigMap".into(),
            namespace: "test".into(),
            name: name.into(),
            label_selector: None,
        }
    }

    #[test]
    fn wide_parents_name_each_cluster_once_and_the_others_take_over_when_one_goes() {
        let parents = [("a", 0..3000), ("b", 1000..4000)].map(|(name, numbers)| {
            let mut wide = parent(name, "", json!({}));
            wide.spec.clusters =
                serde_json::from_value(numbers.map(|n| json!({"name": format!("c{n}")})).collect()).unwrap();
            wide
        });
        let mut shared = ResourceBinding::default();
        let sizes = |it: &ResourceBinding| Vec::from_iter(it.spec.required_by.iter().map(|by| by.clusters.len()));
        attach(&mut shared, &[&parents[0], &parents[1]]);
        assert_eq!((sizes(&shared), binding::targets(&shared.spec).len()), (vec![3000, 1000], 4000));
        attach(&mut shared, &[&parents[1]]);
        assert_eq!(sizes(&shared), [3000]);
    }

    #[test]
    fn the_list_is_stored_once_and_goes_with_the_setting() {
        let mut web = parent("web", "m1", json!({}));
        list(&mut web, vec![settings("b"), settings("a"), settings("b")]);
        assert_eq!(listed(&web), [settings("a"), settings("b")]);
        let object = |namespace, name| Selectable {
            api_version: "v1",
            kind: "ConfigMap",
            namespace,
            name,
            labels: Default::default(),
        };
        assert!(
            needs(&web, &object("test", "a"))
                && !needs(&web, &object("test", "c"))
                && !needs(&web, &object("else", "a"))
        );
        web.spec.propagate_deps = false;
        list(&mut web, Vec::new());
        assert!(web.metadata.annotations.is_none() && !web.metadata.has_finalizer(finalizer::DEPENDENCIES));
    }

    #[test]
    fn a_dependency_follows_its_parents_and_the_stronger_setting_wins() {
        let plain = parent("test-binding", "m1", json!({}));
        let preserving = parent("b", "m2", json!({"preserveResourcesOnDeletion": true}));
        let mut attached = ResourceBinding::default();
        assert_eq!(
            attach(&mut attached, &[&plain, &preserving]),
            ["PreserveResourcesOnDeletion conflicted (true vs false)"]
        );
        assert_eq!(
            attached.metadata.label("resourcebinding.karmada.io/depended-by-5dbb6dc9c8"),
            Some("id-test-binding")
        );
        assert_eq!(binding::targets(&attached.spec).len(), 2);

        let before = attached.clone();
        attach(&mut attached, &[&preserving, &plain]);
        assert_eq!(attached, before);
        attach(&mut attached, &[]);
        assert!(attached.spec.required_by.is_empty() && attached.metadata.labels.is_none());
        assert_eq!(attached.spec.preserve_resources_on_deletion, Some(true));
    }
}
