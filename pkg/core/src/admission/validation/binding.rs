use std::collections::BTreeSet;

use keelson_api::{keys::annotation, work::ResourceBinding};
use serde_json::{Map, Value};

use super::{Field, Invalid, SPEC};
use crate::object::meta::MetaExt;

const ANNOTATIONS: Field = Field { parent: None, name: "metadata.annotations", index: None };

pub fn binding(binding: &ResourceBinding) -> Result<(), Invalid> {
    let is_list = |text| serde_json::from_str::<Option<Vec<Map<String, Value>>>>(text).is_ok();
    let is_readable = binding.metadata.annotation(annotation::DEPENDENCIES).is_none_or(is_list);
    ANNOTATIONS.child(annotation::DEPENDENCIES).require(is_readable, "must be a JSON list of references")?;
    let mut names = BTreeSet::new();
    for (field, component) in SPEC.each("components", &binding.spec.components) {
        field.child("name").forbid(component.name.is_empty(), "is required")?;
        field.child("name").require(names.insert(&component.name), "is already the name of another component")?;
    }
    Ok(())
}
