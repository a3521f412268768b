//! Whether a copy's status is about the spec that the copy has now.

use serde_json::Value;

use crate::object::ObjectExt;

/// Whether nothing in the status names another generation than the copy's. Many controllers name none, and are taken at
/// their word.
pub fn is_current(copy: &Value) -> bool {
    let status = &copy["status"];
    let by_ready = status.find_condition("Ready").and_then(generation_of_condition);
    let mut named = status["observedGeneration"].as_i64().into_iter().chain(by_ready);
    copy.generation() == 0 || named.all(|observed| observed == copy.generation())
}

/// Whether one of the copy's conditions is current. Its own generation counts before the status's, because Flux
/// advances the status's only after a success.
pub(super) fn is_condition_current(copy: &Value, condition: &Value) -> bool {
    let observed = generation_of_condition(condition).or(copy["status"]["observedGeneration"].as_i64());
    copy.generation() == 0 || observed.is_none_or(|observed| observed == copy.generation())
}

/// Zero is what a controller writes if it never fills the field in.
pub(super) fn generation_of_condition(condition: &Value) -> Option<i64> {
    condition["observedGeneration"].as_i64().filter(|generation| *generation != 0)
}
