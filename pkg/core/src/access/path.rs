//! The path of a request, read as an API server reads it.

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const SEGMENT: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b':').remove(b'*');

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a path must be UTF-8, and can't have an empty segment, \".\" or \"..\"")]
pub struct InvalidPath;

/// A decoded path that means the same to every server on its way, because none could shorten it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RequestPath {
    segments: Vec<String>,
    has_trailing_slash: bool,
}

impl RequestPath {
    pub fn parse(encoded: &str) -> Result<Self, InvalidPath> {
        // An API server decodes before it splits, so `%2F` separates segments too.
        let decoded = percent_decode_str(encoded).decode_utf8().map_err(|_| InvalidPath)?;
        let relative = decoded.strip_prefix('/').ok_or(InvalidPath)?;
        let segments: Vec<String> = relative.split_terminator('/').map(String::from).collect();
        if segments.iter().any(|segment| matches!(segment.as_str(), "" | "." | "..")) {
            return Err(InvalidPath);
        }
        Ok(Self { segments, has_trailing_slash: relative.ends_with('/') })
    }

    pub fn segments(&self) -> Vec<&str> {
        self.segments.iter().map(String::as_str).collect()
    }

    /// What follows the first `count` segments.
    #[must_use]
    pub fn after(&self, count: usize) -> Self {
        Self { segments: self.segments.iter().skip(count).cloned().collect(), ..*self }
    }

    /// `None` for discovery, `/version` and the like.
    pub fn resource(&self) -> Option<ResourcePath<'_>> {
        let segments = self.segments();
        let (api_version, rest) = match &segments[..] {
            ["api", version, rest @ ..] => ((*version).to_owned(), rest),
            ["apis", group, version, rest @ ..] => (format!("{group}/{version}"), rest),
            _ => return None,
        };
        let (is_watch, rest) = rest.strip_prefix(&["watch"]).map_or((false, rest), |rest| (true, rest));
        let (namespace, rest) = match rest {
            ["namespaces", namespace, resource, ..] if !matches!(*resource, "status" | "finalize") => {
                (*namespace, &rest[2..])
            }
            _ => ("", rest),
        };
        let part = |index: usize| rest.get(index).copied().unwrap_or_default();
        let resource = rest.first().copied()?;
        Some(ResourcePath { api_version, namespace, resource, name: part(1), subresource: part(2), is_watch })
    }
}

/// Percent-encoded, as it is sent on.
impl fmt::Display for RequestPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for segment in &self.segments {
            write!(f, "/{}", utf8_percent_encode(segment, SEGMENT))?;
        }
        if self.has_trailing_slash || self.segments.is_empty() { f.write_str("/") } else { Ok(()) }
    }
}

/// What a path names. A part that it lacks is empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResourcePath<'a> {
    pub api_version: String,
    pub namespace: &'a str,
    pub resource: &'a str,
    pub name: &'a str,
    pub subresource: &'a str,
    /// Whether it has the old form of a watch, `/api/v1/watch/pods`.
    pub is_watch: bool,
}

impl ResourcePath<'_> {
    /// Whether it leads on into a container, a node or a Service, where even a GET can change something.
    pub fn connects(&self) -> bool {
        matches!(self.subresource, "attach" | "exec" | "portforward" | "proxy")
    }

    /// Whether an answer may go on for any time.
    pub fn is_long_running(&self) -> bool {
        self.is_watch || self.connects() || self.subresource == "log"
    }

    /// Whether a POST only asks what the caller is or may do.
    pub fn is_self_review(&self) -> bool {
        let is_auth_group =
            ["authentication.k8s.io/", "authorization.k8s.io/"].iter().any(|group| self.api_version.starts_with(group));
        is_auth_group && self.resource.starts_with("selfsubject")
    }

    /// The path of the object itself, or of the collection if there is no name.
    pub fn object_path(&self) -> RequestPath {
        let mut segments = vec![if self.api_version.contains('/') { "apis" } else { "api" }];
        segments.extend(self.api_version.split('/'));
        if !self.namespace.is_empty() {
            segments.extend(["namespaces", self.namespace]);
        }
        segments.extend([self.resource, self.name].into_iter().filter(|part| !part.is_empty()));
        RequestPath { segments: segments.into_iter().map(String::from).collect(), has_trailing_slash: false }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_that_could_be_shortened_is_refused_however_it_is_encoded() {
        for path in ["/a/../b", "/a/%2e%2E/b", "/a%2f..%2Fb", "/a/./b", "/a/..", "//a", "/a//b", "a", "/%ff"] {
            assert_eq!(RequestPath::parse(path), Err(InvalidPath), "{path}");
        }
    }

    #[test]
    fn a_path_is_sent_on_with_the_same_meaning() {
        for (given, sent) in
            [("/", "/"), ("/a/b/", "/a/b/"), ("/a%2Fb:c", "/a/b:c"), ("/%252e%252e/%3F", "/%252e%252e/%3F")]
        {
            assert_eq!(RequestPath::parse(given).unwrap().to_string(), sent);
        }
        assert_eq!(RequestPath::parse("/a/b").unwrap().after(2).to_string(), "/");
    }

    #[test]
    fn a_resource_is_found_as_an_api_server_finds_it() {
        for (path, expected) in [
            ("/api/v1/pods", Some(["v1", "", "pods", "", ""])),
            ("/api/v1/namespaces/a", Some(["v1", "", "namespaces", "a", ""])),
            ("/api/v1/namespaces/a/finalize", Some(["v1", "", "namespaces", "a", "finalize"])),
            ("/api/v1/watch/namespaces/a/pods/b/exec", Some(["v1", "a", "pods", "b", "exec"])),
            ("/api/v1/nodes/n/proxy/run/x", Some(["v1", "", "nodes", "n", "proxy"])),
            ("/apis/apps/v1/namespaces/a/deployments", Some(["apps/v1", "a", "deployments", "", ""])),
            ("/apis/apps/v1", None),
            ("/version", None),
        ] {
            let parsed = RequestPath::parse(path).unwrap();
            let found = parsed.resource();
            let parts = found.as_ref().map(|it| [&it.api_version, it.namespace, it.resource, it.name, it.subresource]);
            assert_eq!(parts, expected, "{path}");
        }
    }
}
