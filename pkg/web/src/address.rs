//! The addresses of pages. Everything that a page shows by, such as a filter, is in its address.

use std::collections::BTreeMap;

use http::Uri;
use keelson_core::object::{ObjectId, syntax::is_dns_label};
use keelson_inspect::Reader;

use crate::error::PageError;

/// The fields of a query or a form. An empty one counts as absent.
#[derive(Clone, Default)]
pub(crate) struct Fields(BTreeMap<String, String>);

impl Fields {
    pub(crate) fn parse(encoded: &[u8]) -> Self {
        Self(form_urlencoded::parse(encoded).into_owned().filter(|(_, value)| !value.is_empty()).collect())
    }

    pub(crate) fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    /// A field that names a namespace or a cluster, and so becomes part of a request's path.
    pub(crate) fn label(&self, name: &str) -> Result<&str, PageError> {
        match self.get(name).trim() {
            value if value.is_empty() || is_dns_label(value) => Ok(value),
            _ => Err(PageError::BadRequest(format!("A {name}'s name has only lowercase letters, digits and dashes."))),
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Address {
    pub(crate) path: String,
    pub(crate) query: Fields,
}

impl Address {
    pub(crate) fn new(path: &str) -> Self {
        Self { path: path.into(), query: Fields::default() }
    }

    pub(crate) fn of_request(uri: &Uri) -> Self {
        Self { path: uri.path().into(), query: Fields::parse(uri.query().unwrap_or_default().as_bytes()) }
    }

    pub(crate) fn of_cluster(name: &str) -> Self {
        Self::new("/cluster").with("name", name)
    }

    /// The page at `path` for one object.
    pub(crate) fn of_object(path: &str, id: &ObjectId) -> Self {
        let kind = format!("{}.{}", id.gvk.kind, id.gvk.group());
        Self::new(path).with("kind", kind.trim_end_matches('.')).with("namespace", &id.namespace).with("name", &id.name)
    }

    /// The object that [`Self::of_object`] named.
    pub(crate) fn object(&self, hub: &Reader) -> Result<ObjectId, PageError> {
        let name = self.query.get("name");
        if ["", ".", ".."].contains(&name) {
            return Err(PageError::BadRequest("The address names no object.".into()));
        }
        Ok(hub.identify(self.query.get("kind"), self.query.label("namespace")?, name)?)
    }

    /// Sets a field, or with an empty value removes it.
    #[must_use]
    pub(crate) fn with(&self, name: &str, value: &str) -> Self {
        let mut changed = self.clone();
        if value.is_empty() {
            changed.query.0.remove(name);
        } else {
            changed.query.0.insert(name.into(), value.into());
        }
        changed
    }
}

impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        // A browser takes a path that starts with two slashes, or a backslash, for another host.
        let is_plain = self.path.bytes().skip(1).all(|byte| byte.is_ascii_lowercase() || byte == b'-');
        f.write_str(if is_plain && self.path.starts_with('/') { &self.path } else { "/" })?;
        if self.query.0.is_empty() {
            return Ok(());
        }
        write!(f, "?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.query.0).finish())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_stays_on_this_site_and_keeps_any_text_in_its_query() {
        for path in ["//example.test", "/\\example.test", "https://example.test", "x"] {
            assert_eq!(Address::new(path).to_string(), "/");
        }
        let text = "a&b=c \"#<é>";
        let written = Address::new("/object").with("name", text).with("namespace", "").to_string();
        assert_eq!(Address::of_request(&written.parse().unwrap()).query.get("name"), text);
        assert!(!written.contains("namespace"), "{written}");
    }
}
