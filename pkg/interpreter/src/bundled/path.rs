//! Dotted paths, which keep the tables short.

use keelson_core::object::ObjectExt;
use serde_json::Value;

pub(super) trait Paths: ObjectExt {
    /// Null where the path leads nowhere.
    fn find(&self, path: &str) -> &Value {
        path.split('.').fold(self.json(), |value, field| &value[field])
    }

    fn text(&self, path: &str) -> &str {
        self.find(path).as_str().unwrap_or_default()
    }

    fn is_one_of(&self, path: &str, choices: &[&str]) -> bool {
        choices.contains(&self.text(path))
    }

    /// Everything at a path in which `*` stands for each entry of a list or a map.
    fn find_all(&self, path: &str) -> Vec<&Value> {
        path.split('.').fold(vec![self.json()], |parents, field| {
            let children = parents.into_iter().flat_map(|parent| match (field, parent) {
                ("*", Value::Array(list)) => list.iter().collect(),
                ("*", Value::Object(map)) => map.values().collect(),
                _ => Vec::from_iter(parent.get(field)),
            });
            children.collect()
        })
    }

    /// Creates the parents, replacing anything that stands in their way.
    fn put(&mut self, path: &str, value: impl Into<Value>) {
        if let [parents @ .., field] = path.split('.').collect::<Vec<_>>().as_slice() {
            self.map_at(parents).insert((*field).into(), value.into());
        }
    }
}

impl Paths for Value {}
