//! Notices a server that has gone back in time, as after its etcd was restored from a snapshot.
//!
//! Such a server accepts a watch from a resourceVersion that it has yet to reach, and then says nothing about what it
//! has lost.

use serde_json::Value;

use crate::{
    api::{ApiStatus, Error, METADATA_LIST},
    client::{Streams, read_body},
};

/// Fails as an expired watch does if the server is behind `version`. `list_url` is that of the watch's list.
pub(crate) async fn check_reached(streams: &Streams, list_url: &str, version: &str) -> Result<(), Error> {
    let Ok(seen) = version.parse::<u64>() else { return Ok(()) };
    let body = read_body(streams.open(&probe_url(list_url), METADATA_LIST).await?).await?;
    let list: Value = serde_json::from_slice(&body)?;
    let current = list["metadata"]["resourceVersion"].as_str().and_then(|version| version.parse::<u64>().ok());
    if current.is_some_and(|current| current < seen) {
        return Err(must_list("the server has gone back in time"));
    }
    Ok(())
}

pub(crate) fn must_list(message: &str) -> Error {
    let status = ApiStatus { code: 410, reason: "Expired".into(), message: message.into(), ..ApiStatus::default() };
    Error::Refused(Box::new(status))
}

/// A list of one object. A selector could make the server scan the whole kind, so only one for a name stays, which RBAC
/// may require.
fn probe_url(list_url: &str) -> String {
    let (collection, query) = list_url.split_once('?').unwrap_or((list_url, ""));
    let is_by_name = |pair: &&str| {
        let pair = percent_encoding::percent_decode_str(pair).decode_utf8_lossy();
        pair.starts_with("fieldSelector=") && pair.contains("metadata.name=")
    };
    match query.split('&').find(is_by_name) {
        Some(by_name) => format!("{collection}?limit=1&{by_name}"),
        None => format!("{collection}?limit=1"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_probe_keeps_only_a_selector_for_a_name() {
        let cases = [
            ("/api/v1/pods?", "/api/v1/pods?limit=1"),
            ("/api/v1/pods?labelSelector=a&fieldSelector=status%2Ephase%3DRunning&", "/api/v1/pods?limit=1"),
            ("/s?&watch=true&fieldSelector=metadata.name%3Da", "/s?limit=1&fieldSelector=metadata.name%3Da"),
        ];
        for (list, probe) in cases {
            assert_eq!(probe_url(list), probe);
        }
    }
}
