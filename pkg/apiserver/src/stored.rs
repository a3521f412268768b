//! Serves Clusters and ResourceRegistries, which CRDs store, by relaying each request to the CRD's direct version.

use bytes::Bytes;
use futures::TryStreamExt;
use http::{HeaderValue, Response, StatusCode, header};
use http_body_util::{BodyDataStream, StreamBody};
use hyper::body::Frame;
use keelson_core::access::{apis::AggregatedApi, path::RequestPath};
use keelson_runtime::{
    api,
    client::{direct_api_version, with_api_version},
};
use memchr::memmem;
use serde_json::Value;

use crate::{
    authentication::Caller,
    call::Call,
    response::{Body, JSON, StatusError, boxed},
    routes::Server,
};

/// `call` has the path that follows the version.
pub(crate) async fn relay(
    server: &Server,
    api: AggregatedApi,
    caller: &Caller,
    mut call: Call,
) -> Result<Response<Body>, StatusError> {
    let public = api.api_version();
    let direct = direct_api_version(public);
    call.path = RequestPath::parse(&format!("/apis/{direct}{}", call.path)).map_err(StatusError::bad_request)?;
    call.body = with_api_version(json_body(&call)?, public, &direct);
    if mentions(call.headers.get(header::CONTENT_TYPE), "strategic-merge-patch") && is_plain_merge(&call.body) {
        call.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/merge-patch+json"));
    }
    // The answer is edited as it passes, so it must be compact JSON. That is valid YAML too.
    call.upgrade = None;
    call.query = call.query.with("pretty", Some("false"));
    call.headers.remove(header::ACCEPT_ENCODING);
    if mentions(call.headers.get(header::ACCEPT), "yaml") {
        call.headers.insert(header::ACCEPT, JSON);
    }

    let mut answer = server.send_to_hub(caller, &call).await?;
    if answer.status() == StatusCode::NOT_FOUND {
        let served = api::get(&server.hub, &format!("/apis/{direct}"), "application/json").await;
        served
            .map_err(|error| StatusError::unavailable(format!("the hub doesn't serve {direct} from a CRD: {error}")))?;
    }
    // The other format is protobuf, in which a CRD sends only metadata.
    if mentions(answer.headers().get(header::CONTENT_TYPE), "json") {
        answer.headers_mut().remove(header::CONTENT_LENGTH);
        let field = |version: &str| format!(r#""apiVersion":"{version}""#).into_bytes();
        let mut replacer = Replacer { from: field(&direct), to: field(public), held: Vec::new() };
        answer = answer.map(|body| {
            boxed(StreamBody::new(BodyDataStream::new(body).map_ok(move |chunk| Frame::data(replacer.feed(&chunk)))))
        });
    }
    Ok(server.pass_on_from_hub(call, answer))
}

fn mentions(header: Option<&HeaderValue>, format: &str) -> bool {
    header.is_some_and(|header| memmem::find(header.as_bytes(), format.as_bytes()).is_some())
}

/// Karmada's server takes strategic patches, and a CRD takes none. The two kinds of patch differ only in directives, and in
/// the lists that have a merge key.
fn is_plain_merge(patch: &[u8]) -> bool {
    let differing = [r#""$"#, r#""finalizers""#, r#""ownerReferences""#, r#""conditions""#];
    differing.iter().all(|text| memmem::find(patch, text.as_bytes()).is_none())
}

fn json_body(call: &Call) -> Result<Bytes, StatusError> {
    if call.body.is_empty() || !mentions(call.headers.get(header::CONTENT_TYPE), "yaml") {
        return Ok(call.body.clone());
    }
    let object: Value = serde_saphyr::from_slice(&call.body).map_err(StatusError::bad_request)?;
    Ok(object.to_string().into())
}

/// Replaces a JSON field in a stream. The same text inside a string has escaped quotes, and so is left alone.
struct Replacer {
    from: Vec<u8>,
    to: Vec<u8>,
    /// The end of the last chunk, which may be the start of `from`. No whole document ends that way.
    held: Vec<u8>,
}

impl Replacer {
    fn feed(&mut self, chunk: &[u8]) -> Bytes {
        let mut input = std::mem::take(&mut self.held);
        input.extend_from_slice(chunk);
        let mut output = Vec::with_capacity(input.len());
        let mut rest = &input[..];
        while let Some(at) = memmem::find(rest, &self.from) {
            output.extend_from_slice(&rest[..at]);
            output.extend_from_slice(&self.to);
            rest = &rest[at + self.from.len()..];
        }
        let undecided = (1..self.from.len()).rev().find(|&length| rest.ends_with(&self.from[..length])).unwrap_or(0);
        let (decided, undecided) = rest.split_at(rest.len() - undecided);
        output.extend_from_slice(decided);
        self.held = undecided.into();
        output.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_replaced_wherever_the_stream_is_cut_and_text_is_left_alone() {
        let text = r#"{"v":"old","note":"{\"v\":\"old\"}","items":[{"v":"old"},{"v":"older"}]}"#;
        for size in 1..=text.len() {
            let mut replacer = Replacer { from: br#""v":"old""#.into(), to: br#""v":"n""#.into(), held: Vec::new() };
            let output: Vec<u8> = text.as_bytes().chunks(size).flat_map(|chunk| replacer.feed(chunk)).collect();
            let expected = r#"{"v":"n","note":"{\"v\":\"old\"}","items":[{"v":"n"},{"v":"older"}]}"#;
            assert_eq!(String::from_utf8(output).unwrap(), expected, "in chunks of {size}");
        }
    }
}
