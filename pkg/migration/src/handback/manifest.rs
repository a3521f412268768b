//! The parts of a manifest that Karmada would render differently. They are named by path, never by value.

use std::collections::BTreeSet;

use keelson_core::{object::ObjectExt, overrides::containers_path};
use serde_json::Value;

/// The paths of the images that an overrider has edited, and whose digest Karmada would drop: it reads
/// `name:tag@digest` as `name:tag`. `applied` holds the Work's annotations that list its overrides.
pub(super) fn images_losing_digest<'a>(object: &Value, applied: impl Iterator<Item = &'a str>) -> BTreeSet<String> {
    let lists: Vec<Value> = applied.filter_map(|text| serde_json::from_str(text).ok()).collect();
    let mut paths = BTreeSet::new();
    for edit in lists.iter().flat_map(items).flat_map(|policy| items(&policy["overriders"]["imageOverrider"])) {
        let removes_tag = edit["component"] == "Tag" && edit["operator"] == "remove";
        let loses_digest = |path: &String| {
            let pinned = object.pointer(path).and_then(Value::as_str).and_then(|image| image.split_once('@'));
            pinned
                .is_some_and(|(name, _)| removes_tag || name.rsplit('/').next().is_some_and(|last| last.contains(':')))
        };
        let edited =
            edit["predicate"]["path"].as_str().map_or_else(|| container_images(object), |path| vec![path.into()]);
        paths.extend(edited.into_iter().filter(loses_digest));
    }
    paths
}

fn container_images(object: &Value) -> Vec<String> {
    let Some(list) = containers_path(object.kind()) else { return Vec::new() };
    let containers = object.pointer(list).into_iter().flat_map(items);
    containers.enumerate().map(|(index, _)| format!("{list}/{index}/image")).collect()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
