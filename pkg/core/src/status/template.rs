//! Compares an aggregated status with the one that a template has.

use serde_json::Value;

use super::strip;
use crate::object::{ObjectExt, is_built_in_group};

/// Whether the template has this status already. For its own kinds, a server drops zero and empty values.
pub fn has_status(template: &Value, status: &Value) -> bool {
    let is_built_in = is_built_in_group(template.group_kind().0);
    let is_blank = |value: &Value| match value {
        Value::Null => true,
        _ if !is_built_in => false,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_i64() == Some(0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
    };
    let without_blanks = |status: &Value| {
        let mut status = status.clone();
        strip(&mut status, &is_blank);
        Some(status).filter(|status| !is_blank(status))
    };
    template["status"] == *status || without_blanks(&template["status"]) == without_blanks(status)
}
