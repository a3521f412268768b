//! The Lua scripts that can't run here. A forecast alone would miss those for status and health, which it never calls,
//! and those whose kind has no object yet.

use keelson_api::config::{Operation, ResourceInterpreterCustomization};
use keelson_core::object::ObjectId;
use serde::Deserialize;

use crate::{hub_objects::HubObjects, reader::gvk_of};

/// A note for each script that doesn't compile, fails at its top level, or doesn't define its function.
pub(super) fn broken(objects: &HubObjects, is_shown: impl Fn(&ObjectId) -> bool) -> Vec<String> {
    let mut notes = Vec::new();
    let stored = objects.of_kind(&gvk_of::<ResourceInterpreterCustomization>());
    for object in stored.filter(|object| is_shown(&ObjectId::of(object))) {
        let Ok(customization) = ResourceInterpreterCustomization::deserialize(object) else { continue };
        for operation in Operation::ALL {
            let Some(script) = customization.spec.customizations.script(operation) else { continue };
            if script.lua_script.is_empty() {
                continue;
            }
            if let Err(problem) = keelson_interpreter::check_script(operation, &script.lua_script) {
                notes.push(format!("{}: its {operation} script can't run: {problem}", ObjectId::of(object)));
            }
        }
    }
    notes
}
