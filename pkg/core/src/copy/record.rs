//! The memory of what a manifest became in a member.
//!
//! Members default and mutate objects, so a copy never equals its manifest. A record says "this manifest gave this
//! copy". It travels in the Work's status, which is written anyway.

use std::collections::BTreeMap;

use keelson_api::meta::{Condition, Conditions, RawJson};
use serde_json::Value;

use crate::{
    names::digest,
    object::{Marks, ObjectExt},
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    manifest: String,
    uid: String,
    /// Unlike a generation or a resourceVersion, this ignores the member's own status, labels and annotations.
    content: String,
}

impl Record {
    /// `manifest` is `stored`, parsed. The digests are stored, so they must never change for the same input.
    pub fn new(stored: &RawJson, manifest: &Value, copy: &Value) -> Self {
        let marks = Marks::BOTH.map(|marks| {
            let keys = manifest.at(&["metadata", marks.field()]).as_object().into_iter().flat_map(|map| map.keys());
            keys.map(|key| copy.mark(marks, key)).collect::<Vec<_>>()
        });
        let fields = copy.as_object().into_iter().flatten();
        let body: BTreeMap<_, _> = fields.filter(|(key, _)| !matches!(key.as_str(), "metadata" | "status")).collect();
        Self {
            manifest: digest(stored.as_str().as_bytes()),
            uid: copy.uid().into(),
            // The UID salts it, so it tells nothing of a Secret's values.
            content: digest(&serde_json::to_vec(&(copy.uid(), marks, body)).unwrap_or_default()),
        }
    }
}

/// The records of one Work.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Records(pub Vec<Record>);

impl Records {
    /// The type of the condition that holds them.
    pub const CONDITION: &str = "keelson.dev/Recorded";

    /// Whatever can't be read counts as no record, which costs one dry run.
    pub fn read(conditions: &Conditions) -> Self {
        let entries = conditions.get(Self::CONDITION).into_iter().flat_map(|condition| condition.message.split(' '));
        let records = entries.filter_map(|entry| match entry.split('/').collect::<Vec<_>>()[..] {
            [manifest, uid, content] => {
                Some(Record { manifest: manifest.into(), uid: uid.into(), content: content.into() })
            }
            _ => None,
        });
        Self(records.collect())
    }

    pub fn to_condition(&self) -> Condition {
        let entries = self.0.iter().map(|Record { manifest, uid, content }| format!("{manifest}/{uid}/{content}"));
        Condition::new(Self::CONDITION, true, "Digests", entries.collect::<Vec<_>>().join(" "))
    }

    /// Whether the copy is what its manifest gave.
    pub fn vouch_for(&self, now: &Record) -> bool {
        self.0.contains(now)
    }

    /// Whether this very manifest has been applied before, so that any difference is the member's doing.
    pub fn have_applied(&self, stored: &RawJson) -> bool {
        let manifest = digest(stored.as_str().as_bytes());
        self.0.iter().any(|record| record.manifest == manifest)
    }

    /// The latest record that still says something about this manifest or this copy.
    pub fn about(&self, stored: &RawJson, copy: Option<&Value>) -> Option<Record> {
        let manifest = digest(stored.as_str().as_bytes());
        let is_about_it =
            |record: &&Record| record.manifest == manifest || copy.is_some_and(|copy| copy.uid() == record.uid);
        self.0.iter().rfind(is_about_it).cloned()
    }

    /// Whether this copy was made from another manifest, so that an update is due without a comparison.
    pub fn show_an_edit(&self, now: &Record) -> bool {
        let mut same_copy = self.0.iter().filter(|record| record.uid == now.uid).peekable();
        same_copy.peek().is_some() && same_copy.all(|record| record.manifest != now.manifest)
    }
}
