//! The fields that the hub's API server chose for a template, and that each member is to choose for itself.
//!
//! They stay in the manifest, which must equal Karmada's or a takeover would rewrite the copy. An annotation on the Work
//! names them, and the executor leaves them out of a new copy and as they are in an existing one.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_api::{keys::annotation, work::Work};
use serde_json::Value;

use crate::{
    object::{Gvk, ObjectExt, managed_fields::Owners, meta::MetaExt},
    overrides::Applied,
};

const NODE_PORT: &str = "/nodePort";

/// The fields that follow from a cluster's own setup. A `*` stands for each entry of a list or a map.
///
/// Not every field without an owner is listed, because what a webhook on the hub adds is meant for the members.
fn cluster_specific_fields(group: &str, kind: &str) -> &'static [&'static str] {
    match (group, kind) {
        ("", "Service") => {
            &["spec.ipFamilies", "spec.ipFamilyPolicy", "spec.healthCheckNodePort", "spec.ports.*.nodePort"]
        }
        ("", "PersistentVolumeClaim") => &["spec.storageClassName"],
        ("networking.k8s.io", "Ingress") => &["spec.ingressClassName"],
        // From the default PriorityClass, a RuntimeClass, the server's flags and a LimitRange.
        ("", "Pod") => &[
            "spec.priority",
            "spec.priorityClassName",
            "spec.preemptionPolicy",
            "spec.overhead",
            "spec.nodeSelector",
            "spec.tolerations",
            "spec.containers.*.resources.limits.*",
            "spec.containers.*.resources.requests.*",
            "spec.initContainers.*.resources.limits.*",
            "spec.initContainers.*.resources.requests.*",
        ],
        _ => &[],
    }
}

/// Whether templates of this kind have to be read with their `managedFields`.
pub fn concern(gvk: &Gvk) -> bool {
    !cluster_specific_fields(gvk.group(), &gvk.kind).is_empty()
}

/// JSON Pointers into a Work's manifest.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct HubDefaults(Vec<String>);

impl HubDefaults {
    /// `rendered` is the template with the overrides that were `applied`. What an override sets is a choice.
    ///
    /// If the template has no `managedFields`, what the `stored` Work says holds for each value that is unchanged.
    pub fn find(template: &Value, rendered: &Value, applied: &Applied, stored: &Work) -> Self {
        let (group, kind) = template.group_kind();
        let fields = cluster_specific_fields(group, kind);
        if fields.is_empty() {
            return Self::default();
        }
        let mut pointers = Vec::new();
        if let Some(owners) = Owners::of(template, template.list_at(&["metadata", "managedFields"])) {
            for field in fields {
                find_unowned(template, &owners, &field.split('.').collect::<Vec<_>>(), String::new(), &mut pointers);
            }
        } else if let Some(earlier) = super::manifest_of(stored) {
            pointers = Self::read(&stored.metadata).0;
            pointers.retain(|pointer| earlier.pointer(pointer) == rendered.pointer(pointer));
        }
        let overridden = overridden_paths(applied);
        pointers.retain(|pointer| {
            let overlaps = |path: &String| is_within(pointer, path) || is_within(path, pointer);
            template.pointer(pointer) == rendered.pointer(pointer) && !overridden.iter().any(overlaps)
        });
        Self(pointers)
    }

    pub fn read(work: &ObjectMeta) -> Self {
        let pointers = work.annotation(annotation::HUB_DEFAULTS).unwrap_or_default().split(',');
        Self(pointers.filter(|pointer| pointer.starts_with("/spec/")).map(String::from).collect())
    }

    pub fn write(&self, work: &mut ObjectMeta) {
        let text = self.0.join(",");
        work.set_annotation(annotation::HUB_DEFAULTS, (!text.is_empty()).then_some(text.as_str()));
    }

    /// The manifest with the values that `copy` has in place of the hub's. For a new copy, pass null.
    pub fn replaced(&self, manifest: &Value, copy: &Value) -> Value {
        let mut object = manifest.clone();
        for pointer in &self.0 {
            let Some((parent, field)) = pointer.rsplit_once('/') else { continue };
            let Some(Value::Object(fields)) = object.pointer_mut(parent) else { continue };
            let field = unescape(field);
            // Node ports are left to the Retain rule, which also follows a port that was renamed.
            match counterpart(manifest, copy, pointer).filter(|_| !pointer.ends_with(NODE_PORT)) {
                Some(theirs) => fields.insert(field, theirs.clone()),
                None => fields.remove(&field),
            };
        }
        object
    }

    /// `desired` with the hub's node port for each port that has none yet. `None` if there is no such port.
    ///
    /// This is tried first, so that a Service has the same port in every member in which that port is free.
    pub fn with_node_ports(&self, manifest: &Value, desired: &Value) -> Option<Value> {
        let mut preferred: Option<Value> = None;
        for port in self.0.iter().filter_map(|pointer| manifest.pointer(pointer.strip_suffix(NODE_PORT)?)) {
            let lacks_it = |other: &Value| other["name"] == port["name"] && other["nodePort"].is_zero_value();
            if let Some(index) = desired.list_at(&["spec", "ports"]).iter().position(lacks_it) {
                let ports = preferred.get_or_insert_with(|| desired.clone()).list_at_mut(&["spec", "ports"]);
                ports[index].set_at(&["nodePort"], port["nodePort"].clone());
            }
        }
        preferred
    }
}

fn find_unowned(value: &Value, owners: &Owners, path: &[&str], pointer: String, found: &mut Vec<String>) {
    match (path.split_first(), value) {
        (_, Value::Null) => {}
        (None, _) => found.extend(owners.is_nobody().then_some(pointer)),
        (Some((&"*", rest)), Value::Array(items)) => {
            let owners = owners.items();
            for (index, item) in items.iter().enumerate() {
                find_unowned(item, &owners.of(item), rest, format!("{pointer}/{index}"), found);
            }
        }
        (Some((step, rest)), _) => {
            for (name, field) in value.as_object().into_iter().flatten() {
                if *step == "*" || step == name {
                    let escaped = name.replace('~', "~0").replace('/', "~1");
                    find_unowned(field, &owners.field(name), rest, format!("{pointer}/{escaped}"), found);
                }
            }
        }
    }
}

fn overridden_paths(applied: &Applied) -> Vec<String> {
    let mut paths = Vec::new();
    for text in applied.cluster_scoped.iter().chain(&applied.namespaced) {
        let records: Value = serde_json::from_str(text).unwrap_or_default();
        let edited = records.all_at(&["*", "overriders", "plaintext", "*", "path"]);
        paths.extend(edited.into_iter().filter_map(Value::as_str).map(String::from));
    }
    paths
}

fn is_within(inner: &str, outer: &str) -> bool {
    inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// The value in `copy` that `pointer` names in `manifest`. Items are matched by name, as the copy may have more.
fn counterpart<'a>(mut manifest: &Value, mut copy: &'a Value, pointer: &str) -> Option<&'a Value> {
    for step in pointer.split('/').skip(1).map(unescape) {
        if let Value::Array(items) = manifest {
            manifest = items.get(step.parse::<usize>().ok()?)?;
            copy = copy.entry_named(&[], manifest.str_at(&["name"]))?;
        } else {
            manifest = manifest.get(&step)?;
            copy = copy.get(&step)?;
        }
    }
    Some(copy)
}

fn unescape(step: &str) -> String {
    step.replace("~1", "/").replace("~0", "~")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn template(kind: &str, spec: Value, owned: Value) -> Value {
        let entries = json!([{"apiVersion": "v1", "fieldsV1": {"f:spec": owned}}]);
        json!({"apiVersion": "v1", "kind": kind, "metadata": {"managedFields": entries}, "spec": spec})
    }

    /// Its author chose the policy and the first node port.
    fn service() -> Value {
        let ports = json!([{"name": "a", "port": 1, "nodePort": 30001}, {"name": "b", "port": 2, "nodePort": 30002}]);
        let owned_ports = json!({r#"k:{"port":1}"#: {"f:nodePort": {}}, r#"k:{"port":2}"#: {"f:port": {}}});
        template(
            "Service",
            json!({"ipFamilies": ["IPv4"], "ipFamilyPolicy": "PreferDualStack", "ports": ports}),
            json!({"f:ipFamilyPolicy": {}, "f:ports": owned_ports}),
        )
    }

    fn found_in(template: &Value) -> HubDefaults {
        let mut work = ObjectMeta::default();
        HubDefaults::find(template, template, &Applied::default(), &Work::default()).write(&mut work);
        HubDefaults::read(&work)
    }

    #[test]
    fn only_what_nobody_chose_is_a_default() {
        assert_eq!(found_in(&service()).0, ["/spec/ipFamilies", "/spec/ports/1/nodePort"]);
        let mut untracked = service();
        untracked.remove_at(&["metadata", "managedFields"]);
        assert_eq!(found_in(&untracked), HubDefaults::default());
    }

    #[test]
    fn without_managed_fields_a_known_default_stays_one_until_it_is_edited() {
        let mut stored = Work::default();
        stored.spec.workload.manifests = vec![(&service()).into()];
        found_in(&service()).write(&mut stored.metadata);
        let mut edited = service();
        edited.remove_at(&["metadata", "managedFields"]);
        edited["spec"]["ports"][1]["nodePort"] = 30003.into();
        assert_eq!(HubDefaults::find(&edited, &edited, &Applied::default(), &stored).0, ["/spec/ipFamilies"]);
    }

    #[test]
    fn an_override_makes_a_choice_even_with_the_hubs_value() {
        for (path, left) in [("/spec/ipFamilies/0", 1), ("/spec/ports", 1), ("/spec/ports/1/port", 2), ("/spec", 0)] {
            let records = json!([{"overriders": {"plaintext": [{"path": path}]}}]);
            let applied = Applied { namespaced: Some(records.to_string()), ..Default::default() };
            assert_eq!(HubDefaults::find(&service(), &service(), &applied, &Work::default()).0.len(), left, "{path}");
        }
    }

    #[test]
    fn a_new_copy_lacks_them_but_is_offered_the_node_ports() {
        let defaults = found_in(&service());
        let new = defaults.replaced(&service(), &Value::Null);
        let ports = json!([{"name": "a", "port": 1, "nodePort": 30001}, {"name": "b", "port": 2}]);
        assert_eq!(new["spec"], json!({"ipFamilyPolicy": "PreferDualStack", "ports": ports}));
        let preferred = defaults.with_node_ports(&service(), &new).unwrap();
        assert_eq!(preferred["spec"]["ports"], service()["spec"]["ports"]);
        assert_eq!(defaults.with_node_ports(&service(), &preferred), None);
    }

    #[test]
    fn an_existing_copy_keeps_its_own_values() {
        let container = |name, requests| json!({"name": name, "resources": {"requests": requests}});
        let pod = template(
            "Pod",
            json!({"priority": 0, "containers": [container("app", json!({"cpu": "1", "memory": "1", "a.io/b": "1"}))]}),
            json!({"f:containers": {r#"k:{"name":"app"}"#: {"f:resources": {"f:requests": {"f:cpu": {}}}}}}),
        );
        let containers =
            [container("sidecar", json!({"memory": "9"})), container("app", json!({"cpu": "2", "a.io/b": "2"}))];
        let copy = json!({"spec": {"priority": 7, "containers": containers}});
        assert_eq!(
            found_in(&pod).replaced(&pod, &copy)["spec"],
            json!({"priority": 7, "containers": [container("app", json!({"cpu": "1", "a.io/b": "2"}))]})
        );
    }
}
