//! The resourceVersion and the continue token of a list that spans members, in Karmada's encoding.

use std::collections::BTreeMap;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::json;

use super::fanout::Read;
use crate::response::StatusError;

pub(super) const PARAMETER: &str = "resourceVersion";

/// Each member's own resourceVersion.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Versions(pub(super) BTreeMap<String, String>);

impl Versions {
    /// One that can't be read names no member.
    pub(super) fn decode(text: &str) -> Self {
        decode(text).unwrap_or_default()
    }

    pub(super) fn of_read(read: &Read) -> Self {
        Self::decode(&read.query.get(PARAMETER).unwrap_or_default())
    }

    pub(super) fn encode(&self) -> String {
        if self.0.is_empty() { String::new() } else { encode(self) }
    }

    /// The read with this member's own version. "0", which means any, stays.
    pub(super) fn narrow(&self, read: &Read, cluster: &str) -> Read {
        match self.0.get(cluster) {
            Some(version) => read.with(PARAMETER, Some(version)),
            None if read.query.get(PARAMETER).as_deref() == Some("0") => read.clone(),
            None => read.with(PARAMETER, None).with("resourceVersionMatch", None),
        }
    }
}

/// Where the next page begins.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct ContinueToken {
    /// The whole list's version, encoded.
    #[serde(default)]
    pub(super) rv: String,
    pub(super) cluster: String,
    /// That member's own token, if it has been read in part.
    #[serde(default, rename = "continue", skip_serializing_if = "String::is_empty")]
    pub(super) member_token: String,
}

impl ContinueToken {
    pub(super) fn decode(text: &str) -> Result<Self, StatusError> {
        decode(text).ok_or_else(|| {
            StatusError::bad_request("the continue token is not one that this API gave out; list again without it")
        })
    }

    pub(super) fn encode(&self) -> String {
        encode(self)
    }
}

fn decode<T: DeserializeOwned>(text: &str) -> Option<T> {
    serde_json::from_slice(&URL_SAFE_NO_PAD.decode(text).ok()?).ok()
}

fn encode(value: &impl Serialize) -> String {
    URL_SAFE_NO_PAD.encode(json!(value).to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_is_written_as_karmada_writes_it() {
        let versions = Versions([("b".into(), "2".into()), ("a".into(), "1".into())].into());
        assert_eq!(versions.encode(), "eyJhIjoiMSIsImIiOiIyIn0");
        assert_eq!(Versions::decode(&versions.encode()), versions);
        assert_eq!(Versions::decode("1234"), Versions::default());
        assert!(ContinueToken::decode(&versions.encode()).is_err());
    }
}
