//! Marks an object with the member that it came from, and takes the marks off one that is written back.

use bytes::Bytes;
use keelson_api::keys::annotation;
use keelson_core::object::{Marks, ObjectExt};
use prost::encoding::{DecodeContext, WireType, decode_key, encode_key, encode_varint, skip_field};
use serde_json::{Value, json};

use super::{
    scope::{Scope, Target},
    version::Versions,
};

pub(super) fn cluster_column() -> Value {
    json!({"name": "Cluster", "type": "string", "format": "", "priority": 0, "description": "The member that has it."})
}

/// Marks an object, or a Table's row. Returns false if it lies outside the target's namespaces.
pub(super) fn mark_item(item: &mut Value, is_row: bool, scope: &Scope, target: &Target) -> bool {
    if is_row && let Some(cells) = item["cells"].as_array_mut() {
        cells.push(target.name().into());
    }
    let object = if is_row { &mut item["object"] } else { item };
    object.set_mark(Marks::Annotations, scope.origin_annotation(), target.name());
    // The items of a built-in kind's list lack these two.
    if let Some(kind) = scope.kind().filter(|_| object.kind().is_empty()) {
        object["apiVersion"] = kind.api_version.as_str().into();
        object["kind"] = kind.kind.as_str().into();
    }
    target.namespaces.include(object.namespace())
}

/// Marks the answer to a get, or what a watch event holds: one object, or a Table of it.
pub(super) fn mark(answer: &mut Value, scope: &Scope, target: &Target) -> bool {
    if !is_table(answer) {
        return mark_item(answer, false, scope, target);
    }
    if let Some(columns) = answer["columnDefinitions"].as_array_mut().filter(|columns| !columns.is_empty()) {
        columns.push(cluster_column());
    }
    let rows = answer["rows"].as_array_mut().into_iter().flatten();
    rows.filter(|row| row.is_object()).all(|row| mark_item(row, true, scope, target))
}

pub(super) fn is_table(answer: &Value) -> bool {
    answer.group_kind() == ("meta.k8s.io", "Table")
}

/// The body of a write as the member is to get it: without the annotation, and with its own resourceVersion.
pub(super) fn unmark(body: Bytes, cluster: &str) -> Bytes {
    let own_version = |combined: &str| Versions::decode(combined).0.remove(cluster);
    if let Some(envelope) = body.strip_prefix(PROTOBUF_MAGIC) {
        return unmark_protobuf(envelope, &own_version)
            .map_or(body.clone(), |edited| [PROTOBUF_MAGIC, &edited].concat().into());
    }
    let Ok(original) = serde_json::from_slice::<Value>(&body) else { return body };
    let mut object = original.clone();
    object.remove_at(&["metadata", "annotations", annotation::CACHED_FROM]);
    for parent in ["metadata", "preconditions"] {
        if let Some(version) = own_version(object.str_at(&[parent, "resourceVersion"])) {
            object[parent]["resourceVersion"] = version.into();
        }
    }
    if object == original { body } else { object.to_string().into() }
}

/// client-go sends built-in kinds in this form. Every one has its metadata in the same field.
const PROTOBUF_MAGIC: &[u8] = b"k8s\0";
const ENVELOPE_OBJECT: u32 = 2;
const OBJECT_METADATA: u32 = 1;
const METADATA_VERSION: u32 = 6;
const METADATA_ANNOTATION: u32 = 12;
const ENTRY_KEY: u32 = 1;

fn unmark_protobuf(envelope: &[u8], own_version: &dyn Fn(&str) -> Option<String>) -> Option<Vec<u8>> {
    edit_field(envelope, ENVELOPE_OBJECT, &|object| {
        edit_field(object, OBJECT_METADATA, &|metadata| {
            let versioned = edit_field(metadata, METADATA_VERSION, &|version| {
                Some(str::from_utf8(version).ok().and_then(own_version).map_or(version.into(), String::into_bytes))
            })?;
            let is_origin = |field: &Field| {
                let mut entry = fields(field.content).into_iter().flatten();
                field.number == METADATA_ANNOTATION
                    && entry.any(|part| part.number == ENTRY_KEY && part.content == annotation::CACHED_FROM.as_bytes())
            };
            Some(
                fields(&versioned)?
                    .iter()
                    .filter(|field| !is_origin(field))
                    .flat_map(|field| field.whole)
                    .copied()
                    .collect(),
            )
        })
    })
}

struct Field<'a> {
    number: u32,
    whole: &'a [u8],
    /// Empty unless it is a string or a message.
    content: &'a [u8],
}

fn fields(mut message: &[u8]) -> Option<Vec<Field<'_>>> {
    let mut fields = Vec::new();
    while !message.is_empty() {
        let start = message;
        let (number, wire_type) = decode_key(&mut message).ok()?;
        let mut content = message;
        skip_field(wire_type, number, &mut message, DecodeContext::default()).ok()?;
        let length = if wire_type == WireType::LengthDelimited {
            prost::decode_length_delimiter(&mut content).ok()?
        } else {
            0
        };
        fields.push(Field { number, whole: &start[..start.len() - message.len()], content: content.get(..length)? });
    }
    Some(fields)
}

type Edit<'a> = &'a dyn Fn(&[u8]) -> Option<Vec<u8>>;

/// Replaces the content of one string or message field, and keeps every other byte.
fn edit_field(message: &[u8], number: u32, edit: Edit) -> Option<Vec<u8>> {
    let mut edited = Vec::with_capacity(message.len());
    for field in fields(message)? {
        if field.number == number && !field.content.is_empty() {
            let content = edit(field.content)?;
            encode_key(number, WireType::LengthDelimited, &mut edited);
            encode_varint(content.len() as u64, &mut edited);
            edited.extend(content);
        } else {
            edited.extend_from_slice(field.whole);
        }
    }
    Some(edited)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `{"a":"1","b":"2"}`.
    const COMBINED: &str = "eyJhIjoiMSIsImIiOiIyIn0";

    #[test]
    fn json_loses_the_marks_and_any_other_body_stays() {
        let marked =
            json!({"metadata": {"resourceVersion": COMBINED, "annotations": {annotation::CACHED_FROM: "b", "k": "v"}}});
        let expected = json!({"metadata": {"resourceVersion": "2", "annotations": {"k": "v"}}});
        assert_eq!(unmark(marked.to_string().into(), "b"), expected.to_string());
        for other in [&b"[{\"op\": \"test\"}]"[..], b"{ \"metadata\": 1 }", b"k8s\0\xff", b""] {
            assert_eq!(unmark(other.into(), "b"), other);
        }
    }

    #[test]
    fn protobuf_loses_the_marks_and_keeps_every_other_field() {
        let field = |number: u8, content: &[u8]| [&[number << 3 | 2, content.len() as u8], content].concat();
        let entry = |key: &str| field(12, &[field(1, key.as_bytes()), field(2, b"b")].concat());
        let body = |version: &str, origin: Vec<u8>| {
            let metadata = [field(1, b"n"), field(6, version.as_bytes()), vec![7 << 3, 5], origin, entry("k")].concat();
            let object = [field(1, &metadata), field(2, b"spec")].concat();
            Bytes::from([PROTOBUF_MAGIC, &field(1, b"type"), &field(2, &object)].concat())
        };
        assert_eq!(unmark(body(COMBINED, entry(annotation::CACHED_FROM)), "b"), body("2", Vec::new()));
    }
}
