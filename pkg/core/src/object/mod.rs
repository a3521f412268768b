//! Users' objects, which stay JSON from end to end.

pub mod managed_fields;
pub mod meta;
pub mod names;
pub(crate) mod packing;
pub mod prune;
pub mod quantity;
pub mod selector;
pub mod size;
pub mod syntax;

use std::fmt;

use keelson_api::{meta::StringMap, work::ObjectReference};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// A kind, at one version.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Gvk {
    pub api_version: String,
    pub kind: String,
}

impl Gvk {
    pub fn new(api_version: &str, kind: &str) -> Self {
        Self { api_version: api_version.into(), kind: kind.into() }
    }

    /// Empty for the core group.
    pub fn group(&self) -> &str {
        split_api_version(&self.api_version).0
    }

    pub fn version(&self) -> &str {
        split_api_version(&self.api_version).1
    }
}

impl fmt::Display for Gvk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.api_version, self.kind)
    }
}

/// The group and the version.
pub fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

/// Whether the API group is one of Kubernetes' own.
pub fn is_built_in_group(group: &str) -> bool {
    !group.contains('.') || group.ends_with(".k8s.io")
}

/// Names one object within a cluster. The namespace is empty for a cluster-scoped one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ObjectId {
    #[serde(flatten)]
    pub gvk: Gvk,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    pub name: String,
}

impl ObjectId {
    pub fn of(object: &Value) -> Self {
        Self { gvk: object.gvk(), namespace: object.namespace().into(), name: object.name().into() }
    }

    /// Whether both name the same stored object, which every version of a kind shares.
    pub fn same_object(&self, other: &Self) -> bool {
        (self.gvk.group(), &self.gvk.kind, &self.namespace, &self.name)
            == (other.gvk.group(), &other.gvk.kind, &other.namespace, &other.name)
    }
}

impl From<&ObjectReference> for ObjectId {
    fn from(reference: &ObjectReference) -> Self {
        Self {
            gvk: Gvk::new(&reference.api_version, &reference.kind),
            namespace: reference.namespace.clone(),
            name: reference.name.clone(),
        }
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(f, "{} {}", self.gvk.kind, self.name),
            namespace => write!(f, "{} {namespace}/{}", self.gvk.kind, self.name),
        }
    }
}

/// Labels or annotations. Together they are called an object's marks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marks {
    Labels,
    Annotations,
}

impl Marks {
    pub const BOTH: [Self; 2] = [Self::Labels, Self::Annotations];

    pub fn field(self) -> &'static str {
        match self {
            Self::Labels => "labels",
            Self::Annotations => "annotations",
        }
    }
}

/// Reads and edits an object of any shape without panicking. An absent or ill-typed string reads as empty.
pub trait ObjectExt {
    fn json(&self) -> &Value;

    /// The map at `path`, which is created if need be. Any value on the path that is no map is replaced.
    fn map_at(&mut self, path: &[&str]) -> &mut Map<String, Value>;

    /// Removes and returns the value at `path`.
    fn remove_at(&mut self, path: &[&str]) -> Option<Value>;

    fn at(&self, path: &[&str]) -> &Value {
        path.iter().fold(self.json(), |value, key| &value[key])
    }

    fn str_at(&self, path: &[&str]) -> &str {
        self.at(path).as_str().unwrap_or_default()
    }

    fn api_version(&self) -> &str {
        self.str_at(&["apiVersion"])
    }

    fn kind(&self) -> &str {
        self.str_at(&["kind"])
    }

    fn gvk(&self) -> Gvk {
        Gvk::new(self.api_version(), self.kind())
    }

    fn group_kind(&self) -> (&str, &str) {
        (split_api_version(self.api_version()).0, self.kind())
    }

    fn namespace(&self) -> &str {
        self.str_at(&["metadata", "namespace"])
    }

    fn name(&self) -> &str {
        self.str_at(&["metadata", "name"])
    }

    fn uid(&self) -> &str {
        self.str_at(&["metadata", "uid"])
    }

    fn is_deleting(&self) -> bool {
        !self.at(&["metadata", "deletionTimestamp"]).is_null()
    }

    /// Zero for a kind that has none.
    fn generation(&self) -> i64 {
        self.at(&["metadata", "generation"]).as_i64().unwrap_or_default()
    }

    fn mark(&self, marks: Marks, key: &str) -> Option<&str> {
        self.at(&["metadata", marks.field(), key]).as_str()
    }

    fn label(&self, key: &str) -> Option<&str> {
        self.mark(Marks::Labels, key)
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self.mark(Marks::Annotations, key)
    }

    fn marks(&self, marks: Marks) -> StringMap {
        let entries = self.at(&["metadata", marks.field()]).as_object().into_iter().flatten();
        entries.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.into()))).collect()
    }

    fn set_mark(&mut self, marks: Marks, key: &str, value: &str) {
        self.map_at(&["metadata", marks.field()]).insert(key.into(), value.into());
    }

    /// Keeps the keys that pass, and drops the map if none does, as an API server would.
    fn retain_marks(&mut self, marks: Marks, mut keep: impl FnMut(&str) -> bool) {
        let map = self.map_at(&["metadata", marks.field()]);
        map.retain(|key, _| keep(key));
        if map.is_empty() {
            self.remove_at(&["metadata", marks.field()]);
        }
    }

    /// The integer at `path`. An absent or ill-typed one reads as zero.
    fn int_at(&self, path: &[&str]) -> i64 {
        self.at(path).as_i64().unwrap_or_default()
    }

    /// The integer at `path`, clamped to `0..=i32::MAX`, which is the range of Kubernetes' counters.
    fn count_at(&self, path: &[&str]) -> i32 {
        i32::try_from(self.int_at(path).max(0)).unwrap_or(i32::MAX)
    }

    /// The list at `path`. An absent or ill-typed one reads as empty.
    fn list_at(&self, path: &[&str]) -> &[Value] {
        self.at(path).as_array().map_or(&[], Vec::as_slice)
    }

    /// The entries of the list field at `path`, for editing. Unlike [`Self::map_at`], this creates nothing.
    fn list_at_mut(&mut self, path: &[&str]) -> &mut [Value] {
        let Some((field, parents)) = path.split_last() else { return &mut [] };
        if !self.at(path).is_array() {
            return &mut [];
        }
        self.map_at(parents).get_mut(*field).and_then(Value::as_array_mut).map_or(&mut [], Vec::as_mut_slice)
    }

    /// The first entry of the list at `path` that has this `name`, such as a container.
    fn entry_named(&self, path: &[&str], name: &str) -> Option<&Value> {
        self.list_at(path).iter().find(|entry| entry.str_at(&["name"]) == name)
    }

    /// Every value at a path in which `*` stands for each entry of a list or a map.
    fn all_at(&self, path: &[&str]) -> Vec<&Value> {
        path.iter().fold(vec![self.json()], |parents, field| {
            let children = parents.into_iter().flat_map(|parent| match (*field, parent) {
                ("*", Value::Array(list)) => list.iter().collect(),
                ("*", Value::Object(map)) => map.values().collect(),
                _ => Vec::from_iter(parent.get(field)),
            });
            children.collect()
        })
    }

    /// `spec.replicas`, which Kubernetes defaults to 1.
    fn spec_replicas(&self) -> i32 {
        let path = &["spec", "replicas"];
        if self.at(path).is_null() { 1 } else { self.count_at(path) }
    }

    /// The condition of this type. Call it on a status, not on the whole object.
    fn find_condition(&self, condition_type: &str) -> Option<&Value> {
        self.list_at(&["conditions"]).iter().find(|condition| condition["type"] == condition_type)
    }

    /// Whether the condition of this type is `True`. Call it on a status, not on the whole object.
    fn is_condition_true(&self, condition_type: &str) -> bool {
        self.find_condition(condition_type).is_some_and(|condition| condition["status"] == "True")
    }

    /// Whether this is null, false, zero, or an empty string, list or map. Kubernetes mostly reads those as absent.
    fn is_zero_value(&self) -> bool {
        match self.json() {
            Value::Null => true,
            Value::Bool(flag) => !flag,
            Value::Number(number) => number.as_i64() == Some(0),
            Value::String(text) => text.is_empty(),
            Value::Array(list) => list.is_empty(),
            Value::Object(map) => map.is_empty(),
        }
    }

    /// Writes the field at `path`. Its parents are created as by [`Self::map_at`].
    fn set_at(&mut self, path: &[&str], value: impl Into<Value>) {
        if let Some((field, parents)) = path.split_last() {
            self.map_at(parents).insert((*field).into(), value.into());
        }
    }

    /// Writes the field at `path`, or removes it if the value is zero, as an API server does for `omitempty`.
    fn set_or_omit_at(&mut self, path: &[&str], value: impl Into<Value>) {
        let value = value.into();
        if value.is_zero_value() {
            self.remove_at(path);
        } else {
            self.set_at(path, value);
        }
    }
}

impl ObjectExt for Value {
    fn json(&self) -> &Value {
        self
    }

    fn map_at(&mut self, path: &[&str]) -> &mut Map<String, Value> {
        if !self.is_object() {
            *self = Value::Object(Map::new());
        }
        let Value::Object(map) = self else { unreachable!("it was just made an object") };
        match path.split_first() {
            Some((key, rest)) => map.entry(*key).or_insert(Value::Null).map_at(rest),
            None => map,
        }
    }

    fn remove_at(&mut self, path: &[&str]) -> Option<Value> {
        let (last, parents) = path.split_last()?;
        parents.iter().try_fold(self, |value, key| value.get_mut(key))?.as_object_mut()?.remove(*last)
    }
}
