//! Records of what a manifest became in a member.
//!
//! Members default and mutate objects, so a copy never equals its manifest. A record says "this manifest gave this
//! copy". Records are kept in the Work's status, which is written anyway.

use std::{borrow::Cow, collections::BTreeMap};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_api::{
    keys::{annotation, label},
    meta::{Condition, Conditions, RawJson},
};
use serde_json::Value;

use super::Mutations;
use crate::object::{Marks, ObjectExt, meta, names::digest};

/// Tells a mutation's digest from a supplied entry's in a stored record.
const MUTATION_PREFIX: &str = "~";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ApplyRecord {
    manifest: String,
    uid: String,
    /// A digest of the copy. Unlike a generation or a resourceVersion, it ignores the member's own status, labels and
    /// annotations.
    content: String,
    /// A digest of each entry that the hub put into a list which the member adds to as well.
    supplied: Vec<String>,
    mutations: Mutations,
}

/// A ServiceAccount's lists are merged with the member's, so only a record can tell that the hub has removed an entry.
fn shared_lists(object: &Value) -> &'static [&'static str] {
    if object.group_kind() == ("", "ServiceAccount") { &["secrets", "imagePullSecrets"] } else { &[] }
}

fn entry_digest(list: &str, entry: &Value) -> String {
    digest(format!("{list}/{}", entry.str_at(&["name"])).as_bytes())
}

fn supplied_by(manifest: &Value) -> Vec<String> {
    let entries = |&list: &&'static str| {
        manifest[list].as_array().into_iter().flatten().map(move |entry| entry_digest(list, entry))
    };
    shared_lists(manifest).iter().flat_map(entries).collect()
}

impl ApplyRecord {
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
            // The UID salts the digest, so that it reveals nothing of a Secret's values.
            content: digest(&serde_json::to_vec(&(copy.uid(), marks, body)).unwrap_or_default()),
            supplied: supplied_by(manifest),
            mutations: Mutations::default(),
        }
    }

    #[must_use]
    pub fn with_mutations(self, mutations: Mutations) -> Self {
        Self { mutations, ..self }
    }
}

/// The records of one Work.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ApplyRecords(pub Vec<ApplyRecord>);

impl ApplyRecords {
    /// The type of the Work's condition that holds the records.
    pub const CONDITION: &str = "keelson.dev/Recorded";

    /// An entry that can't be parsed counts as no record, which costs one dry run.
    pub fn read(conditions: &Conditions) -> Self {
        let entries = conditions.get(Self::CONDITION).into_iter().flat_map(|condition| condition.message.split(' '));
        let records = entries.filter_map(|entry| match entry.split('/').collect::<Vec<_>>()[..] {
            [manifest, uid, content, ref rest @ ..] => Some(ApplyRecord {
                manifest: manifest.into(),
                uid: uid.into(),
                content: content.into(),
                supplied: rest
                    .iter()
                    .filter(|part| !part.starts_with(MUTATION_PREFIX))
                    .map(|&part| part.into())
                    .collect(),
                mutations: Mutations(
                    rest.iter().filter_map(|part| part.strip_prefix(MUTATION_PREFIX)).map(String::from).collect(),
                ),
            }),
            _ => None,
        });
        Self(records.collect())
    }

    pub fn to_condition(&self) -> Condition {
        let entries = self.0.iter().map(|ApplyRecord { manifest, uid, content, supplied, mutations }| {
            let mut parts: Vec<_> = [manifest, uid, content].into_iter().chain(supplied).cloned().collect();
            parts.extend(mutations.0.iter().map(|digest| format!("{MUTATION_PREFIX}{digest}")));
            parts.join("/")
        });
        Condition::new(Self::CONDITION, true, "Digests", entries.collect::<Vec<_>>().join(" "))
    }

    /// Whether the copy is what its manifest gave.
    pub fn is_up_to_date(&self, now: &ApplyRecord) -> bool {
        self.0.iter().any(|record| {
            (&record.manifest, &record.uid, &record.content, &record.supplied)
                == (&now.manifest, &now.uid, &now.content, &now.supplied)
        })
    }

    /// How the member's admission changed this copy, as far as that is on record.
    pub fn mutations_of(&self, copy: &Value) -> Mutations {
        let latest = self.0.iter().rfind(|record| record.uid == copy.uid());
        latest.map(|record| record.mutations.clone()).unwrap_or_default()
    }

    /// The copy, less the list entries that an earlier manifest supplied and this one doesn't.
    pub fn without_withdrawn<'a>(&self, manifest: &Value, copy: &'a Value) -> Cow<'a, Value> {
        let mut kept = Cow::Borrowed(copy);
        let current = supplied_by(manifest);
        let earlier = || self.0.iter().filter(|record| record.uid == copy.uid()).flat_map(|record| &record.supplied);
        let is_withdrawn = |entry: String| !current.contains(&entry) && earlier().any(|old| *old == entry);
        for &list in shared_lists(manifest) {
            if let Some(Value::Array(entries)) = kept.to_mut().get_mut(list) {
                entries.retain(|entry| !is_withdrawn(entry_digest(list, entry)));
            }
        }
        kept
    }

    /// Whether we adopted this copy, and the Work that had it before has since taken it back. Until then a restored hub
    /// and a second hub look alike, but only a second hub competes with a Work that still exists.
    pub fn has_other_owner(&self, work: &ObjectMeta, manifest: &Value, copy: &Value) -> bool {
        let ids = manifest.label(label::WORK_ID).zip(copy.label(label::WORK_ID));
        ids.is_some_and(|(ours, theirs)| ours != theirs)
            && manifest.annotation(annotation::CONFLICT_RESOLUTION) != Some("overwrite")
            && self.0.iter().any(|record| record.uid == copy.uid())
            && meta::of(copy).creation_timestamp < work.creation_timestamp
    }

    /// Whether this very manifest has been applied before, so that any difference is the member's doing.
    pub fn was_applied_before(&self, stored: &RawJson) -> bool {
        let manifest = digest(stored.as_str().as_bytes());
        self.0.iter().any(|record| record.manifest == manifest)
    }

    /// The latest record that still says something about this manifest or this copy.
    pub fn latest_for(&self, stored: &RawJson, copy: Option<&Value>) -> Option<ApplyRecord> {
        let manifest = digest(stored.as_str().as_bytes());
        let is_relevant =
            |record: &&ApplyRecord| record.manifest == manifest || copy.is_some_and(|copy| copy.uid() == record.uid);
        self.0.iter().rfind(is_relevant).cloned()
    }

    /// Whether this copy was made from another manifest, so that an update is due without a comparison.
    pub fn has_manifest_changed(&self, now: &ApplyRecord) -> bool {
        let mut same_copy = self.0.iter().filter(|record| record.uid == now.uid).peekable();
        same_copy.peek().is_some() && same_copy.all(|record| record.manifest != now.manifest)
    }
}
