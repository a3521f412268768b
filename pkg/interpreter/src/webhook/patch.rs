//! Applies the JSON patch in a webhook's response.

use std::slice;

use json_patch::{AddOperation, CopyOperation, MoveOperation, Patch, PatchOperation, ReplaceOperation};
use keelson_api::config::{InterpreterResponse, JSON_PATCH};
use serde_json::Value;

use super::{client::MAX_RESPONSE_BYTES, request::sanitize};

/// Leaves room for the Work around an object, within the 128 levels that can be read back.
const MAX_DEPTH: usize = 100;

/// Returns `object` with the response's patch applied, or unchanged if there is no patch.
pub(super) fn apply(response: InterpreterResponse, object: &Value) -> Result<Value, String> {
    let text = response.patch.unwrap_or_default().0;
    match (response.patch_type.as_deref(), text.is_empty()) {
        (None, true) => return Ok(object.clone()),
        (Some(JSON_PATCH), false) => {}
        (Some(JSON_PATCH), true) => return Err("the answer has a response.patchType, but no response.patch".into()),
        _ => return Err(format!("response.patchType must be {JSON_PATCH}")),
    }
    let json: Value = serde_json::from_slice(&text).map_err(|_| "response.patch does not hold JSON")?;
    // Go writes an empty list as null.
    let steps: Option<Patch> = serde_json::from_value(json)
        .map_err(|error| format!("response.patch is not a JSON patch: {}", sanitize(object, error)))?;

    let mut patched = object.clone();
    let mut bytes_left = MAX_RESPONSE_BYTES;
    for (index, step) in steps.unwrap_or_default().iter().enumerate() {
        let failure =
            |cause| format!("step {index} of response.patch, at {}, failed: {cause}", sanitize(object, step.path()));
        check_limits(step, &patched, &mut bytes_left).map_err(failure)?;
        // `patch_unsafe` only means that there is no undo log. A half-patched copy is thrown away.
        json_patch::patch_unsafe(&mut patched, slice::from_ref(step))
            .map_err(|error| failure(error.kind.to_string()))?;
    }
    Ok(patched)
}

/// Each `copy` can double an object or its depth, so a short patch could use up the memory or the stack.
fn check_limits(step: &PatchOperation, object: &Value, bytes_left: &mut usize) -> Result<(), String> {
    let placed = match step {
        PatchOperation::Add(AddOperation { value, .. }) | PatchOperation::Replace(ReplaceOperation { value, .. }) => {
            value
        }
        PatchOperation::Copy(CopyOperation { from, .. }) | PatchOperation::Move(MoveOperation { from, .. }) => {
            let Some(value) = object.pointer(from.as_str()) else { return Ok(()) };
            let left = bytes_left.checked_sub(value.to_string().len());
            *bytes_left = left.ok_or_else(|| format!("the patch copies more than {} MiB", MAX_RESPONSE_BYTES >> 20))?;
            value
        }
        PatchOperation::Remove(_) | PatchOperation::Test(_) => return Ok(()),
    };
    match step.path().count() + depth(placed) {
        ..=MAX_DEPTH => Ok(()),
        _ => Err(format!("the object would nest more than {MAX_DEPTH} levels deep")),
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or_default(),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or_default(),
        _ => 0,
    }
}
