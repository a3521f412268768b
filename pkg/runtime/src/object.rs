//! Objects of any kind, held as compact JSON.

use std::{
    fmt,
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, MapAccess, Visitor},
};
use serde_json::{Value, value::RawValue};

use crate::api::Resource;

/// An object's namespace and name. The namespace is empty for a cluster-scoped one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    /// `namespace/name`. Neither part can hold a slash.
    text: Arc<str>,
}

impl Key {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { text: [namespace, "/", name].concat().into() }
    }

    pub fn of(object: &impl kube::Resource) -> Self {
        let meta = object.meta();
        Self::new(meta.namespace.as_deref().unwrap_or_default(), meta.name.as_deref().unwrap_or_default())
    }

    pub fn namespace(&self) -> &str {
        self.parts().0
    }

    pub fn name(&self) -> &str {
        self.parts().1
    }

    pub fn is_namespaced(&self) -> bool {
        !self.namespace().is_empty()
    }

    fn parts(&self) -> (&str, &str) {
        self.text.split_once('/').unwrap_or_default()
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text.strip_prefix('/').unwrap_or(&self.text))
    }
}

/// What a server sent, with the `apiVersion` and `kind` that list items lack, and usually less `managedFields`.
#[derive(Clone)]
pub struct Object {
    pub(crate) key: Key,
    /// The resourceVersion, if it is a number and so can be ordered.
    pub(crate) version: Option<u64>,
    /// A hash of everything but the status.
    pub(crate) hash_without_status: u64,
    pub(crate) json: Box<str>,
}

/// The raw JSON text of each field's name and value. A name still has its quotes.
type Fields<'a> = Vec<(&'a str, &'a str)>;
/// Room for all the fields of most objects' metadata.
const USUAL_FIELDS: usize = 16;

/// An object in the text that a server sent, after one pass that finds its fields and those of its metadata.
#[derive(Default)]
pub(crate) struct RawObject<'a> {
    fields: Fields<'a>,
    metadata: Fields<'a>,
}

impl<'de> Deserialize<'de> for RawObject<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(RawObject::default())
    }
}

impl<'de> Visitor<'de> for RawObject<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        self.fields.reserve(USUAL_FIELDS);
        while let Some(name) = map.next_key::<&RawValue>()? {
            match name.get() {
                r#""metadata""# => self.metadata = map.next_value::<Option<Self>>()?.unwrap_or_default().fields,
                name => self.fields.push((name, map.next_value::<&RawValue>()?.get())),
            }
        }
        Ok(self)
    }
}

impl RawObject<'_> {
    fn string(&self, name: &str) -> String {
        let field = self.metadata.iter().find(|(other, _)| other.trim_matches('"') == name);
        field.and_then(|(_, value)| serde_json::from_str(value).ok()).unwrap_or_default()
    }

    pub(crate) fn key(&self) -> Key {
        Key::new(&self.string("namespace"), &self.string("name"))
    }

    pub(crate) fn without_status(&self) -> Self {
        let fields = self.fields.iter().copied().filter(|(name, _)| *name != r#""status""#).collect();
        Self { fields, metadata: self.metadata.clone() }
    }

    pub(crate) fn uid(&self) -> String {
        self.string("uid")
    }

    pub(crate) fn version(&self) -> String {
        self.string("resourceVersion")
    }

    pub(crate) fn compact(&self, resource: &Resource) -> Object {
        let metadata =
            self.metadata.iter().filter(|(name, _)| resource.keeps_managed_fields || *name != r#""managedFields""#);
        let fields = self.fields.iter().filter(|(name, _)| !matches!(*name, r#""apiVersion""# | r#""kind""#));
        let mut hasher = DefaultHasher::new();
        for field in fields.clone().filter(|(name, _)| *name != r#""status""#) {
            field.hash(&mut hasher);
        }
        for field in
            metadata.clone().filter(|(name, _)| !matches!(*name, r#""resourceVersion""# | r#""managedFields""#))
        {
            field.hash(&mut hasher);
        }

        let api_version = Value::from(&*resource.api_version);
        let kind = Value::from(&*resource.kind);
        let heading = format!(r#"{{"apiVersion":{api_version},"kind":{kind},"metadata":{{"#);
        let mut parts = Vec::with_capacity(4 * (self.metadata.len() + self.fields.len()) + 2);
        parts.push(heading.as_str());
        parts.extend(metadata.flat_map(|&(name, value)| [",", name, ":", value]).skip(1));
        parts.push("}");
        parts.extend(fields.flat_map(|&(name, value)| [",", name, ":", value]).chain(["}"]));
        let version = self.version().parse().ok();
        Object { key: self.key(), version, hash_without_status: hasher.finish(), json: parts.concat().into() }
    }
}

impl Object {
    /// Finds the key and decodes nothing else, so it succeeds for an object that [`parse`](Self::parse) fails on.
    pub fn read(text: &[u8], resource: &Resource) -> serde_json::Result<Self> {
        Ok(serde_json::from_slice::<RawObject>(text)?.compact(resource))
    }

    /// For an object that comes from somewhere other than a watch. It must have an `apiVersion` and a `kind`.
    pub fn from_value(object: &Value) -> serde_json::Result<Self> {
        let text = |field: &str| object[field].as_str().unwrap_or_default().to_owned();
        let resource = Resource::new(text("apiVersion"), text("kind"), String::new());
        Self::read(&serde_json::to_vec(object)?, &resource)
    }

    pub fn key(&self) -> &Key {
        &self.key
    }

    /// Whether the two differ in anything but their status.
    pub fn differs_beyond_status(&self, other: &Self) -> bool {
        self.hash_without_status != other.hash_without_status
    }

    pub fn parse<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_str(&self.json)
    }

    /// Says why [`parse`](Self::parse) failed. The parser's own message may quote a value, and so a Secret.
    pub fn explain(&self, error: &serde_json::Error) -> String {
        // The text came from a server, so it can break no other rule of the parser's.
        if error.is_syntax() {
            return "it is nested more than 127 levels deep, or holds a number that is out of range".into();
        }
        let mut before = self.json.get(..error.column()).unwrap_or_default().rsplit("\":").skip(1);
        // A quote that is escaped is inside a value.
        let field = before.find(|text| !text.ends_with('\\')).and_then(|text| text.rsplit('"').next());
        format!("the value of {} has the wrong form or is out of range", field.unwrap_or("a field"))
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use serde_json::{Value, json};

    use super::*;

    pub(crate) fn read(value: &Value) -> Object {
        Object::read(value.to_string().as_bytes(), &Resource::of::<k8s_openapi::api::core::v1::Pod>()).unwrap()
    }

    #[test]
    fn a_list_item_gains_its_kind_and_loses_only_managed_fields() {
        let object = read(&json!({
            "metadata": {"name": "a\"b", "namespace": "ns", "resourceVersion": "7", "managedFields": [{}], "new": 1},
            "odd\nkey": {"big": 9007199254740993_u64, "empty": {}, "none": []},
        }));
        let expected = json!({
            "apiVersion": "v1", "kind": "Pod",
            "metadata": {"name": "a\"b", "namespace": "ns", "resourceVersion": "7", "new": 1},
            "odd\nkey": {"big": 9007199254740993_u64, "empty": {}, "none": []},
        });
        assert_eq!(object.parse::<Value>().unwrap(), expected);
        assert_eq!((object.key(), object.version), (&Key::new("ns", "a\"b"), Some(7)));
    }

    #[test]
    fn a_status_write_is_told_apart_from_an_edit() {
        let pod = |version: &str, label: &str, phase: &str| {
            read(&json!({"metadata": {"resourceVersion": version, "labels": {"a": label}}, "status": {"phase": phase}}))
        };
        assert!(!pod("1", "x", "Pending").differs_beyond_status(&pod("2", "x", "Running")));
        assert!(pod("1", "x", "Pending").differs_beyond_status(&pod("2", "y", "Pending")));
    }
}
