//! Encodes the request to a webhook, and decodes its response.

use std::fmt::Display;

use bytes::Bytes;
use keelson_api::{
    config::{InterpreterRequest, InterpreterResponse, Operation, ResourceInterpreterContext},
    work::AggregatedStatusItem,
};
use keelson_core::object::{ObjectExt, split_api_version};
use kube::core::GroupVersionKind;
use serde::Deserialize;
use serde_json::{Map, Value, json};

const MAX_QUOTED_CHARS: usize = 500;

pub(super) struct HookRequest<'a> {
    pub(super) operation: Operation,
    pub(super) object: &'a Value,
    pub(super) observed: Option<&'a Value>,
    /// Sent for every operation, since Karmada does.
    pub(super) replicas: i32,
    pub(super) reports: &'a [AggregatedStatusItem],
}

impl<'a> HookRequest<'a> {
    pub(super) fn new(operation: Operation, object: &'a Value) -> Self {
        Self { operation, object, observed: None, replicas: 0, reports: &[] }
    }

    pub(super) fn encode(&self, uid: &str) -> Result<Bytes, String> {
        let (group, version) = split_api_version(self.object.api_version());
        let context = ResourceInterpreterContext::from(InterpreterRequest {
            uid: uid.into(),
            kind: GroupVersionKind::gvk(group, version, self.object.kind()),
            name: self.object.name().into(),
            namespace: self.object.namespace().into(),
            operation: self.operation,
            object: self.object,
            observed_object: self.observed,
            replicas: Some(self.replicas),
            aggregated_status: self.reports.to_vec(),
        });
        serde_json::to_vec(&context).map(Bytes::from).map_err(|error| format!("cannot write the request: {error}"))
    }

    /// Decodes the response to the request with this `uid`. A response that isn't `successful` is an error.
    pub(super) fn decode_response(&self, uid: &str, body: &[u8]) -> Result<InterpreterResponse, String> {
        // The parser's message is left out: it has a position, which may differ from call to call and so make new
        // events.
        let mut context: Value =
            serde_json::from_slice(body).map_err(|_| "the answer is not JSON, or nests more than 127 levels deep")?;
        let Some(Value::Object(mut fields)) = context.remove_at(&["response"]) else {
            return Err("the answer has no response".into());
        };
        if fields.get("uid").and_then(Value::as_str) != Some(uid) {
            return Err("response.uid is not the uid of the request".into());
        }
        let raw_status = fields.remove("rawStatus").filter(|status| !status.is_null());
        drop_nulls(&mut fields);
        let response = InterpreterResponse::deserialize(&fields).map_err(|error| {
            let is_bad =
                |(name, value): &(&String, &Value)| InterpreterResponse::deserialize(json!({*name: value})).is_err();
            let name = fields.iter().find(is_bad).map_or("", |(name, _)| name);
            format!("response.{name} is malformed: {}", sanitize(self.object, error))
        })?;
        if response.successful {
            return Ok(InterpreterResponse { raw_status, ..response });
        }
        let status = response.status.unwrap_or_default();
        let code = if status.code == 0 { String::new() } else { format!(" with code {}", status.code) };
        Err(match status.message.as_str() {
            "" => format!("it refused{code}, and gave no reason"),
            reason => format!("it refused{code}: {}", sanitize(self.object, reason.replace(uid, "<uid>"))),
        })
    }
}

/// Go reads a null as an absent field, so servers in other languages have never had to leave theirs out.
fn drop_nulls(fields: &mut Map<String, Value>) {
    fn within(value: &mut Value) {
        match value {
            Value::Object(fields) => drop_nulls(fields),
            Value::Array(items) => items.iter_mut().for_each(within),
            _ => {}
        }
    }
    fields.retain(|_, value| !value.is_null());
    fields.values_mut().for_each(within);
}

/// Makes a server's text fit for an event. For a Secret the text is withheld, since it may repeat the object in any
/// encoding.
pub(super) fn sanitize(object: &Value, text: impl Display) -> String {
    if object.group_kind() == ("", "Secret") {
        return "(withheld, since it may quote the Secret)".into();
    }
    text.to_string().chars().take(MAX_QUOTED_CHARS).map(|c| if c.is_control() { ' ' } else { c }).collect()
}
