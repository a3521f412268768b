//! Objects of any kind, held as compact JSON.

use std::{
    borrow::Cow,
    collections::BTreeMap,
    fmt,
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::{RawValue, to_raw_value};

use crate::api::Resource;

/// An object's namespace and name. The namespace is empty for a cluster-scoped one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    /// `namespace/name`. Neither part can hold a slash.
    text: Arc<str>,
}

impl Key {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { text: format!("{namespace}/{name}").into() }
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

/// What a server sent, less `managedFields`, and with the `apiVersion` and `kind` that list items lack.
pub struct Object {
    pub(crate) key: Key,
    /// The resourceVersion, if it is a number and so can be ordered.
    pub(crate) version: Option<u64>,
    /// A hash of everything but the status.
    pub(crate) content: u64,
    pub(crate) json: Box<str>,
}

type Fields<'a> = BTreeMap<Cow<'a, str>, &'a RawValue>;

impl Object {
    pub(crate) fn read(text: &[u8], resource: &Resource) -> serde_json::Result<Self> {
        let mut fields: Fields = serde_json::from_slice(text)?;
        let mut metadata: Fields = serde_json::from_str(fields.get("metadata").map_or("{}", |raw| raw.get()))?;
        metadata.remove("managedFields");
        let string = |name: &str| metadata.get(name).and_then(|raw| String::deserialize(*raw).ok()).unwrap_or_default();
        let key = Key::new(&string("namespace"), &string("name"));
        let version = string("resourceVersion").parse().ok();

        let mut content = DefaultHasher::new();
        let outer =
            fields.iter().filter(|(name, _)| !matches!(&***name, "apiVersion" | "kind" | "metadata" | "status"));
        for (name, value) in outer.chain(metadata.iter().filter(|(name, _)| *name != "resourceVersion")) {
            (name, value.get()).hash(&mut content);
        }

        let heading = [
            ("apiVersion", to_raw_value(&resource.api_version)?),
            ("kind", to_raw_value(&resource.kind)?),
            ("metadata", to_raw_value(&metadata)?),
        ];
        fields.extend(heading.iter().map(|(name, value)| (Cow::from(*name), &**value)));
        Ok(Self { key, version, content: content.finish(), json: serde_json::to_string(&fields)?.into() })
    }

    pub fn key(&self) -> &Key {
        &self.key
    }

    /// Whether the two differ in anything but their status.
    pub fn differs_beyond_status(&self, other: &Self) -> bool {
        self.content != other.content
    }

    pub fn parse<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_str(&self.json)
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
