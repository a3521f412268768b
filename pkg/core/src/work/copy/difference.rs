//! Where two versions of an object differ. A path holds no value, so it is safe to show for a Secret.

use serde_json::Value;

/// What a server stamps on every object.
const SERVER_METADATA: [&str; 8] = [
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "selfLink",
    "uid",
];

pub fn first_difference(left: &Value, right: &Value) -> Option<String> {
    differences(left, right, 1).pop()
}

/// JSON Pointers to at most `limit` fields, other than status and server metadata.
pub fn differences(left: &Value, right: &Value, limit: usize) -> Vec<String> {
    let mut search = Search { found: Vec::new(), limit };
    search.compare(Some(left), Some(right), "");
    search.found
}

struct Search {
    found: Vec<String>,
    limit: usize,
}

impl Search {
    fn compare(&mut self, left: Option<&Value>, right: Option<&Value>, path: &str) {
        let is_ignored = |key: &str| match path {
            "" => key == "status",
            "/metadata" => SERVER_METADATA.contains(&key),
            _ => false,
        };
        match (left, right) {
            _ if self.found.len() == self.limit || left == right => {}
            (Some(Value::Object(ours)), Some(Value::Object(theirs))) => {
                let keys = ours.keys().chain(theirs.keys().filter(|key| !ours.contains_key(*key)));
                for key in keys.filter(|key| !is_ignored(key) && ours.get(*key) != theirs.get(*key)) {
                    let step = key.replace('~', "~0").replace('/', "~1");
                    self.compare(ours.get(key), theirs.get(key), &format!("{path}/{step}"));
                }
            }
            (Some(Value::Array(ours)), Some(Value::Array(theirs))) if ours.len() == theirs.len() => {
                for (index, (ours, theirs)) in ours.iter().zip(theirs).enumerate() {
                    self.compare(Some(ours), Some(theirs), &format!("{path}/{index}"));
                }
            }
            _ => self.found.push(path.into()),
        }
    }
}
