//! Reaches a CRD past the aggregated API server that stands in front of it.
//!
//! An APIService takes a whole version of a group. The CRDs of the groups below have a second version, with the same
//! storage, which the hub serves by itself. Every client uses that one where it exists, and so never depends on a
//! running manager. Callers go on naming the public version.

use std::time::Duration;

use bytes::Bytes;
use http::Request;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::Instant;

/// The name of the second version. It is no Kubernetes version name, so discovery ranks it last.
pub const DIRECT_VERSION: &str = "direct";
/// The public `apiVersion` and the plural of each kind that has a direct version.
const KINDS: [(&str, &str); 2] =
    [("cluster.karmada.io/v1alpha1", "clusters"), ("search.karmada.io/v1alpha1", "resourceregistries")];
/// How long a server that lacks a direct version is not asked for it again.
const ABSENCE_TRUSTED_FOR: Duration = Duration::from_secs(30);

/// Which direct versions one server was found to lack, and when.
#[derive(Default)]
pub(super) struct DirectVersions(Mutex<[Option<Instant>; KINDS.len()]>);

pub(super) struct DirectRequest {
    pub(super) request: Request<Bytes>,
    /// Answers 404 if the server lacks the version, which tells that from a missing object.
    pub(super) discovery: Request<Bytes>,
    kind: usize,
}

impl DirectVersions {
    /// The same request for the direct version, unless it is about something else or the server lacks that version.
    pub(super) fn redirect(&self, request: &Request<Bytes>) -> Option<DirectRequest> {
        let target = request.uri().path_and_query()?.as_str().strip_prefix("/apis/")?;
        let kind = KINDS.iter().position(|(public, _)| target.starts_with(public))?;
        let (public, plural) = KINDS[kind];
        let rest = &target[public.len()..];
        let mut segments = rest.split('?').next()?.split('/').skip(1);
        let is_stored = segments.next() == Some(plural) && segments.nth(1).is_none_or(|part| part == "status");
        if !is_stored || self.0.lock()[kind].is_some_and(|found| found.elapsed() < ABSENCE_TRUSTED_FOR) {
            return None;
        }
        let direct = direct_api_version(public);
        let mut redirected = request.clone().map(|body| with_api_version(body, public, &direct));
        *redirected.uri_mut() = format!("/apis/{direct}{rest}").parse().ok()?;
        let discovery = Request::get(format!("/apis/{direct}")).body(Bytes::new()).ok()?;
        Some(DirectRequest { request: redirected, discovery, kind })
    }

    pub(super) fn record_absence(&self, request: &DirectRequest) {
        self.0.lock()[request.kind] = Some(Instant::now());
    }
}

/// The direct version of the same group, as an `apiVersion`.
pub fn direct_api_version(public: &str) -> String {
    format!("{}/{DIRECT_VERSION}", public.split('/').next().unwrap_or_default())
}

/// Changes the `apiVersion` of a JSON object that has `from`. Any other body stays as it is.
pub fn with_api_version(body: Bytes, from: &str, to: &str) -> Bytes {
    match serde_json::from_slice::<Value>(&body) {
        Ok(mut object) if object["apiVersion"] == from => {
            object["apiVersion"] = to.into();
            object.to_string().into()
        }
        _ => body,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_requests_for_stored_objects_go_to_the_direct_version() {
        let versions = DirectVersions::default();
        let request = |rest: &str| {
            let body = Bytes::from(r#"{"apiVersion": "cluster.karmada.io/v1alpha1"}"#);
            Request::put(format!("/apis/cluster.karmada.io/v1alpha1{rest}")).body(body).unwrap()
        };
        for rest in ["/clusters?watch=true", "/clusters/proxy", "/clusters/a/status?x=/y"] {
            let direct = versions.redirect(&request(rest)).unwrap().request;
            assert_eq!(direct.uri().to_string(), format!("/apis/cluster.karmada.io/direct{rest}"));
            assert_eq!(direct.body(), r#"{"apiVersion":"cluster.karmada.io/direct"}"#);
        }
        for rest in ["", "/clusters/a/proxy", "/clusters/a/proxy/api", "/others"] {
            assert!(versions.redirect(&request(rest)).is_none(), "{rest}");
        }
        versions.record_absence(&versions.redirect(&request("/clusters")).unwrap());
        assert!(versions.redirect(&request("/clusters")).is_none());
    }
}
