//! Carries what a member's own defaulting and admission put into a copy over to its update.
//!
//! | A field of the copy that the manifest lacks | Was put there by | And so it |
//! |---|---|---|
//! | Has no owner in `managedFields` | The member's API server | Stays |
//! | Has an owner | An earlier manifest, or somebody in the member | Goes |
//! | Lies inside an atomic value | Either | Stays if it is among the recorded [`Mutations`] |

#[cfg(test)]
mod tests;

use serde_json::{Map, Value, json};

use super::mutations::{Mutations, identity, is_content, item_path, pair, pair_by_position};
use crate::object::{ObjectExt, is_built_in_group, managed_fields::Owners};

/// Maps whose entries have nothing to do with each other, so that the member's stay when the hub removes its last. Any
/// other map that the hub removes goes whole: what admission filled in there makes no sense alone.
const OPEN_MAPS: [&str; 6] = ["annotations", "data", "labels", "limits", "metadata", "requests"];
/// Structures that a server adds empty to a built-in kind. `managedFields` shows an empty one as it shows an atomic one.
const EMPTY_BY_DEFAULT: [&str; 4] = ["metadata", "resources", "securityContext", "spec"];
/// The lists in a pod that are merged by name. When admission made the whole list, no owned item shows that it is one.
const MERGED_BY_NAME: [&str; 7] =
    ["env", "imagePullSecrets", "initContainers", "resourceClaims", "schedulingGates", "volumeMounts", "volumes"];

/// Whether [`with_member_fields`] has any use for the copy's `managedFields`, which cost a request.
pub fn needs_managed_fields(desired: &Value, copy: &Value) -> bool {
    let mut content = copy.as_object().into_iter().flatten().filter(|(name, _)| is_content(name));
    is_pod(copy) || content.any(|(name, theirs)| has_more(theirs, &desired[name]))
}

fn has_more(theirs: &Value, ours: &Value) -> bool {
    match theirs {
        _ if theirs == ours || theirs.is_null() => false,
        _ if ours.is_null() => true,
        Value::Object(fields) => fields.iter().any(|(name, value)| has_more(value, &ours[name])),
        Value::Array(items) => {
            let our_items = ours.list_at(&[]);
            let mut pairs = items.iter().zip(pair(our_items, items, identity));
            pairs.any(|(item, partner)| partner.is_none_or(|index| has_more(item, &our_items[index])))
        }
        _ => false,
    }
}

/// `desired`, with the member's own part of `copy`. `managed_fields` must be from the same version of the copy.
pub fn with_member_fields(desired: &Value, copy: &Value, managed_fields: &[Value], mutations: &Mutations) -> Value {
    let mut merged = desired.clone();
    let owners = Owners::of(copy, managed_fields);
    let content = copy.as_object().into_iter().flatten().filter(|(name, _)| is_content(name));
    let merge = Merge { mutations, is_built_in: is_built_in_group(copy.group_kind().0) };
    merge.fields(copy.uid(), merged.map_at(&[]), content, owners.as_ref());
    if is_pod(copy) {
        keep_resized(&mut merged, copy, &Owners::through("resize", managed_fields));
    }
    merged
}

/// Whether `object` has every value that `part` has outside its metadata and status. Lists may be in another order.
pub fn includes_content(object: &Value, part: &Value) -> bool {
    let mut content = part.as_object().into_iter().flatten().filter(|(name, _)| is_content(name));
    content.all(|(name, value)| includes(&object[name], value))
}

fn includes(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        _ if whole == part || part.is_null() => true,
        (Value::Object(_), Value::Object(fields)) => fields.iter().all(|(name, value)| includes(&whole[name], value)),
        (Value::Array(candidates), Value::Array(items)) => items.iter().enumerate().all(|(index, item)| {
            // An item is usually at the same place, so the search starts there.
            let mut from_its_place = candidates.iter().skip(index).chain(candidates.iter().take(index));
            from_its_place.any(|candidate| includes(candidate, item))
        }),
        _ => false,
    }
}

fn is_pod(object: &Value) -> bool {
    object.group_kind() == ("", "Pod")
}

/// A container that was resized in place can't be changed back by an update of its pod.
fn keep_resized(desired: &mut Value, copy: &Value, resized: &Owners) {
    for list in ["containers", "initContainers"] {
        let owners = resized.field("spec").field(list).items();
        for container in desired.list_at_mut(&["spec", list]) {
            if !owners.of(container).is_nobody()
                && let Some(running) = copy.entry_named(&["spec", list], container.str_at(&["name"]))
            {
                container.set_at(&["resources"], running["resources"].clone());
            }
        }
    }
}

/// In every method, `ours` is the manifest's value and `theirs` the copy's. `owners` is `None` where `managedFields`
/// says nothing.
struct Merge<'a> {
    mutations: &'a Mutations,
    is_built_in: bool,
}

impl Merge<'_> {
    fn value(&self, path: &str, ours: &mut Value, theirs: &Value, owners: Option<&Owners>) {
        match (&mut *ours, theirs) {
            (ours, theirs) if ours == theirs => {}
            (Value::Object(ours), Value::Object(theirs)) => self.fields(path, ours, theirs.iter(), owners),
            (ours, theirs) if self.mutations.contains(path, ours, theirs) => ours.clone_from(theirs),
            (Value::Array(ours), Value::Array(theirs)) => self.items(path, ours, theirs, owners),
            _ => {}
        }
    }

    fn fields<'v>(
        &self,
        parent: &str,
        ours: &mut Map<String, Value>,
        theirs: impl Iterator<Item = (&'v String, &'v Value)>,
        owners: Option<&Owners>,
    ) {
        for (name, theirs) in theirs {
            if theirs.is_null() || ours.get(name) == Some(theirs) {
                continue;
            }
            let path = format!("{parent}/{name}");
            let owners = owners.map(|owners| owners.field(name));
            if let Some(value) = ours.get_mut(name).filter(|value| !value.is_null()) {
                let owners = owners.filter(|owners| self.tells_parts_apart(owners, name, value));
                self.value(&path, value, theirs, owners.as_ref());
            } else if self.is_members(&path, theirs, owners.as_ref()) {
                ours.insert(name.clone(), theirs.clone());
            } else if let Some(mut rest) = empty_collection(name, theirs) {
                // The update that took the hub's last item out of an atomic list made us the owner of the member's.
                if rest.is_array() && self.mutations.contains(&path, &Value::Null, theirs) {
                    rest.clone_from(theirs);
                }
                self.value(&path, &mut rest, theirs, owners.filter(|owners| !owners.is_atomic()).as_ref());
                if !rest.is_zero_value() {
                    ours.insert(name.clone(), rest);
                }
            }
        }
    }

    /// The member's items keep their places, each after the item that it follows in the copy.
    fn items(&self, list: &str, ours: &mut Vec<Value>, theirs: &[Value], owners: Option<&Owners>) {
        let owners = owners.map(Owners::items);
        let key =
            |item: &Value| owners.as_ref().and_then(|owners| owners.key_of(item)).unwrap_or_else(|| identity(item));
        let mut pairs = pair(ours, theirs, key);
        if owners.is_none() {
            pair_by_position(&mut pairs, ours, theirs, |item| !self.is_members(&item_path(list, item), item, None));
        }

        let mut additions = Vec::new();
        let mut position = 0;
        for (item, partner) in theirs.iter().zip(pairs) {
            let path = item_path(list, item);
            let owners = owners.as_ref().map(|owners| owners.of(item));
            if let Some(index) = partner {
                self.value(&path, &mut ours[index], item, owners.filter(|owners| !owners.is_atomic()).as_ref());
                position = index + 1;
            } else if self.is_members(&path, item, owners.as_ref()) {
                additions.push((position, item));
            }
        }
        additions.sort_by_key(|(position, _)| *position);
        for (position, item) in additions.into_iter().rev() {
            ours.insert(position, item.clone());
        }
    }

    /// Whether a value that the manifest lacks was put there by the member's API server.
    fn is_members(&self, path: &str, theirs: &Value, owners: Option<&Owners>) -> bool {
        owners.map_or_else(|| self.mutations.contains(path, &Value::Null, theirs), Owners::is_nobody)
    }

    /// Whether the owners of a field that the manifest has can say which of its parts are the member's.
    fn tells_parts_apart(&self, owners: &Owners, name: &str, ours: &Value) -> bool {
        if owners.is_nobody() && ours.is_array() {
            return MERGED_BY_NAME.contains(&name);
        }
        let is_empty_structure = ours.as_object().is_some_and(Map::is_empty);
        !owners.is_atomic() || (is_empty_structure && self.is_built_in && EMPTY_BY_DEFAULT.contains(&name))
    }
}

/// An empty stand-in for a field that the hub removed, if the member's entries in it can stay without the hub's.
fn empty_collection(name: &str, theirs: &Value) -> Option<Value> {
    match theirs {
        Value::Array(items) if items.iter().all(Value::is_object) => Some(json!([])),
        Value::Object(_) if OPEN_MAPS.contains(&name) => Some(json!({})),
        _ => None,
    }
}
