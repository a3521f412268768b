//! Remembers how a member's admission changed a manifest, where `managedFields` can't.
//!
//! A client owns a value that admission rewrote, such as an image, and an atomic list that admission added to, such as
//! tolerations. The earlier manifest is gone by the time of an update, so each such change is kept as a digest of its
//! place, the manifest's value and the copy's. It matches until either the hub or somebody in the member edits that value.

use std::collections::{BTreeSet, HashMap, VecDeque};

use serde_json::Value;

use crate::object::{ObjectExt, names::digest};

/// Bounds the size of a Work's status. What is beyond it is protected by `managedFields` alone.
const MAX_MUTATIONS: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mutations(pub(super) BTreeSet<String>);

impl Mutations {
    /// What `copy` adds to `manifest` or has otherwise. A field that it lacks doesn't count: a member drops the fields
    /// that it doesn't know yet, and they are to arrive once it does.
    pub fn between(manifest: &Value, copy: &Value) -> Self {
        let mut mutations = Self::default();
        // A server moves `stringData` into `data`, which would look like its own doing.
        if manifest.get("stringData").is_none() {
            for (name, theirs) in copy.as_object().into_iter().flatten().filter(|(name, _)| is_content(name)) {
                mutations.collect(&format!("{}/{name}", copy.uid()), &manifest[name], theirs);
            }
        }
        mutations
    }

    /// `path` starts with the copy's UID, which salts the digest so that it reveals nothing of a Secret's values.
    pub(super) fn contains(&self, path: &str, ours: &Value, theirs: &Value) -> bool {
        !self.0.is_empty() && self.0.contains(&digest_of(path, ours, theirs))
    }

    fn collect(&mut self, path: &str, ours: &Value, theirs: &Value) {
        match (ours, theirs) {
            _ if ours == theirs || theirs.is_null() || self.0.len() >= MAX_MUTATIONS => {}
            (Value::Object(_), Value::Object(fields)) => {
                for (name, value) in fields {
                    self.collect(&format!("{path}/{name}"), &ours[name], value);
                }
            }
            (Value::Array(our_items), Value::Array(their_items)) => {
                let mut pairs = pair(our_items, their_items, identity);
                pair_by_position(&mut pairs, our_items, their_items, |_| true);
                let paired = pairs.iter().flatten().count();
                if paired < our_items.len().max(their_items.len()) {
                    self.0.insert(digest_of(path, ours, theirs));
                }
                // Admission replaced the list, so its items are no additions to ours.
                if paired < our_items.len() {
                    return;
                }
                for (item, partner) in their_items.iter().zip(pairs) {
                    self.collect(&item_path(path, item), partner.map_or(&Value::Null, |index| &our_items[index]), item);
                }
            }
            _ => drop(self.0.insert(digest_of(path, ours, theirs))),
        }
    }
}

/// Records are stored, so this must never change for the same input.
fn digest_of(path: &str, ours: &Value, theirs: &Value) -> String {
    digest(&serde_json::to_vec(&(path, ours, theirs)).unwrap_or_default())
}

/// Whether a top-level field is neither metadata nor status, which have rules of their own.
pub(super) fn is_content(field: &str) -> bool {
    !matches!(field, "metadata" | "status")
}

/// It has no index, so that it holds when the hub adds an item.
pub(super) fn item_path(list: &str, item: &Value) -> String {
    format!("{list}/{}", item.str_at(&["name"]))
}

/// What tells an item from the others in a list whose keys are not known: its name, or else all of it.
pub(super) fn identity(item: &Value) -> String {
    item.get("name").unwrap_or(item).to_string()
}

/// For each of `theirs`, the index of the item in `ours` that has the same key.
pub(super) fn pair(ours: &[Value], theirs: &[Value], key: impl Fn(&Value) -> String) -> Vec<Option<usize>> {
    let mut unpaired: HashMap<String, VecDeque<usize>> = HashMap::new();
    for (index, item) in ours.iter().enumerate() {
        unpaired.entry(key(item)).or_default().push_back(index);
    }
    theirs.iter().map(|item| unpaired.get_mut(&key(item))?.pop_front()).collect()
}

/// Pairs the nameless items that are left over, if both lists have equally many. Of `theirs`, only those that `may_pair`
/// are counted.
pub(super) fn pair_by_position(
    pairs: &mut [Option<usize>],
    ours: &[Value],
    theirs: &[Value],
    may_pair: impl Fn(&Value) -> bool,
) {
    let taken: BTreeSet<usize> = pairs.iter().flatten().copied().collect();
    let is_nameless = |item: &Value| item.get("name").is_none();
    let our_rest: Vec<_> =
        (0..ours.len()).filter(|index| !taken.contains(index) && is_nameless(&ours[*index])).collect();
    let is_left_over =
        |index: &usize| pairs[*index].is_none() && is_nameless(&theirs[*index]) && may_pair(&theirs[*index]);
    let their_rest: Vec<_> = (0..theirs.len()).filter(is_left_over).collect();
    if our_rest.len() == their_rest.len() {
        for (our_index, their_index) in our_rest.into_iter().zip(their_rest) {
            pairs[their_index] = Some(our_index);
        }
    }
}
