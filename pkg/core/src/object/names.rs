//! The names of clusters, execution namespaces, bindings and Works.

use std::{fmt, str::FromStr};

use keelson_api::keys::namespace::EXECUTION_PREFIX;
use ring::digest::SHA256;

use crate::object::{ObjectId, syntax};

/// A legal name for a Cluster.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClusterName(String);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidClusterName {
    #[error("a cluster's name may have at most {} characters", ClusterName::MAX_LENGTH)]
    TooLong,
    #[error("a cluster's name must be lowercase letters, digits and '-', with a letter or digit at each end")]
    Malformed,
}

impl ClusterName {
    /// Leaves room for the prefixes of the namespaces and accounts that are named after a cluster.
    const MAX_LENGTH: usize = 48;

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for ClusterName {
    type Err = InvalidClusterName;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        if name.chars().count() > Self::MAX_LENGTH {
            Err(InvalidClusterName::TooLong)
        } else if !syntax::is_dns_label(name) {
            Err(InvalidClusterName::Malformed)
        } else {
            Ok(Self(name.into()))
        }
    }
}

impl fmt::Display for ClusterName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// The hub namespace that holds a cluster's Works.
pub fn execution_namespace(cluster: &str) -> String {
    format!("{EXECUTION_PREFIX}{cluster}")
}

/// The cluster whose execution namespace this is.
pub fn cluster_of(namespace: &str) -> Option<&str> {
    namespace.strip_prefix(EXECUTION_PREFIX).filter(|cluster| !cluster.is_empty())
}

/// The names that a template's binding may have, best first. Karmada's name leaves out the API group and folds case, so
/// another template may hold it already. The last name is unique to this template.
pub fn binding_names(template: &ObjectId) -> Vec<String> {
    candidates(format!("{}-{}", normalized(&template.name), template.gvk.kind.to_lowercase()), template)
}

/// The names that an object's Work may have, best first. See [`binding_names`].
pub fn work_names(object: &ObjectId) -> Vec<String> {
    let name = normalized(&object.name);
    let kind = object.gvk.kind.to_lowercase();
    let identity = match object.namespace.as_str() {
        "" => format!("{name}-{kind}"),
        namespace => format!("{namespace}-{name}-{kind}"),
    };
    candidates(format!("{name}-{}", short_hash(&identity)), object)
}

/// Karmada's suffix for a name or a label key.
pub(crate) fn short_hash(text: &str) -> String {
    let decimal = fnv1a(text.as_bytes()).to_string();
    decimal.bytes().map(|digit| char::from(b"456789bcdf"[usize::from(digit - b'0')])).collect()
}

fn normalized(name: &str) -> String {
    name.replace(':', ".").to_lowercase()
}

fn candidates(karmada: String, object: &ObjectId) -> Vec<String> {
    let legal = Some(karmada).filter(|name| syntax::is_dns_subdomain(name));
    legal.into_iter().chain([hashed_name(object)]).collect()
}

/// Stored objects carry these names, so this function may never change.
fn hashed_name(object: &ObjectId) -> String {
    const READABLE_LENGTH: usize = 46;
    let ObjectId { gvk, namespace, name } = object;
    // Only the name can hold a slash, and it comes last, so no two objects share this text.
    let suffix = digest(format!("{}/{}/{namespace}/{name}", gvk.group(), gvk.kind).as_bytes());

    let whole = format!("{name}-{}", gvk.kind).to_ascii_lowercase();
    let words: Vec<_> = whole.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let mut readable = words.join("-");
    readable.truncate(READABLE_LENGTH);
    match readable.trim_end_matches('-') {
        "" => suffix,
        readable => format!("{readable}-{suffix}"),
    }
}

/// The 32-bit FNV-1a hash.
pub fn fnv1a(bytes: &[u8]) -> u32 {
    bytes.iter().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(*byte)).wrapping_mul(0x0100_0193))
}

/// The first 16 hex digits of the SHA-256.
pub fn digest(bytes: &[u8]) -> String {
    let hash = ring::digest::digest(&SHA256, bytes);
    format!("{:016x}", hash.as_ref().iter().take(8).fold(0, |head, byte| head << 8 | u64::from(*byte)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::object::Gvk;

    fn id(api_version: &str, kind: &str, namespace: &str, name: &str) -> ObjectId {
        ObjectId { gvk: Gvk::new(api_version, kind), namespace: namespace.into(), name: name.into() }
    }

    #[test]
    fn karmadas_names_come_first() {
        for (object, binding, work) in [
            (id("v1", "Pod", "", "pod"), "pod-pod", "pod-6c46fd8b9d"),
            (id("v1", "pods", "default", "Pod"), "pod-pods", "pod-5fdddc94c5"),
            (id("v1", "Pods", "default", "work:pod"), "work.pod-pods", "work.pod-85bc474696"),
            (id("apps/v1", "Deployment", "default", "nginx"), "nginx-deployment", "nginx-687f7fb96f"),
        ] {
            assert_eq!((&*binding_names(&object)[0], &*work_names(&object)[0]), (binding, work));
        }
    }

    #[test]
    fn hashed_names_never_change() {
        let role = id("rbac.authorization.k8s.io/v1", "ClusterRole", "", "Team A_admin!");
        assert_eq!(binding_names(&role), ["team-a-admin-clusterrole-9cff7498fb2bddff"]);
        assert_eq!(
            work_names(&id("apps/v1", "Deployment", "default", "nginx"))[1],
            "nginx-deployment-83094793c606a257"
        );
    }

    #[test]
    fn hashed_names_tell_groups_and_case_apart_but_not_versions() {
        let name = |api_version, name| hashed_name(&id(api_version, "Job", "default", name));
        assert_ne!(name("batch/v1", "a"), name("batch.volcano.sh/v1", "a"));
        assert_ne!(name("batch/v1", "a"), name("batch/v1", "A"));
        assert_eq!(name("batch/v1", "a"), name("batch/v2", "a"));
    }

    #[test]
    fn cluster_names_are_short_dns_labels() {
        assert_eq!("member-1".parse::<ClusterName>().unwrap().as_str(), "member-1");
        assert!("a".repeat(48).parse::<ClusterName>().is_ok());
        assert_eq!("a".repeat(49).parse::<ClusterName>(), Err(InvalidClusterName::TooLong));
        for name in ["", "Member", "a.b", "-a", "a-"] {
            assert_eq!(name.parse::<ClusterName>(), Err(InvalidClusterName::Malformed), "{name}");
        }
    }

    #[test]
    fn an_execution_namespace_leads_back_to_its_cluster() {
        assert_eq!(cluster_of(&execution_namespace("m1")), Some("m1"));
        assert_eq!((cluster_of("default"), cluster_of("karmada-es-")), (None, None));
    }

    proptest! {
        #[test]
        fn every_candidate_is_legal(name in ".{0,20}|[a-z:.-]{1,300}", kind in "[A-Za-z]{0,12}") {
            let object = id("v1", &kind, "ns", &name);
            for names in [binding_names(&object), work_names(&object)] {
                prop_assert!(!names.is_empty() && names.iter().all(|name| syntax::is_dns_subdomain(name)));
            }
        }
    }
}
