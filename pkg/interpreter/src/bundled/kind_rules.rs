//! The description of one third-party kind, and the operations that follow from it.

use keelson_api::work::Component;
use keelson_core::{
    object::{ObjectExt, split_api_version},
    status::is_current,
};
use serde_json::Value;

use super::{projects, sizing, status::StatusRules};
use crate::{
    Answer, Dependency, Error, Replicas,
    built_in::dependencies::{KindsAndNames, in_namespace_of, pod_references},
};

/// The fields that lead from the top of an object to a value.
pub(super) type FieldPath = &'static [&'static str];
type Reader<T> = fn(&Value) -> Result<T, Error>;
type Reviser = fn(&mut Value, i32) -> Result<(), Error>;

/// The rules for one kind. An operation whose field is `None` or empty has no rule.
pub(super) struct KindRules {
    /// For a kind that has a size, this must be the version of Karmada's rule.
    pub(super) api_version: &'static str,
    /// The other versions in the same group that the rules apply to.
    pub(super) other_versions: &'static [&'static str],
    pub(super) name: &'static str,
    pub(super) replicas: Option<ReplicaRule>,
    pub(super) components: Option<Reader<Vec<Component>>>,
    /// The fields that keep the member's value, once the member has one.
    pub(super) retained: &'static [FieldPath],
    /// A copy that fails this test is unhealthy, and may be failed over.
    pub(super) healthy: Option<fn(&Value) -> bool>,
    /// A copy that fails only this test is unhealthy too, but stays where it is. By default it asks whether the status is
    /// about the current generation, and so must any test that replaces it.
    pub(super) as_specified: fn(&Value) -> bool,
    pub(super) status: Option<StatusRules>,
    /// Where the object names its dependencies.
    pub(super) references: &'static [Reference],
}

/// How to read and revise a kind's replica count.
pub(super) enum ReplicaRule {
    /// The field `count`, which is 1 when unset, counts replicas of the pod spec at `pod`.
    At { count: FieldPath, pod: FieldPath },
    /// Functions do the work. Without `revise`, the kind has no rule for revising its count.
    Computed { read: Reader<Replicas>, revise: Option<Reviser> },
}

/// A path at which an object names others in its namespace. A `*` stands for each entry of a list or a map.
pub(super) enum Reference {
    /// A pod spec, with all that it names.
    Pod(FieldPath),
    ConfigMap(FieldPath),
    Secret(FieldPath),
    ServiceAccount(FieldPath),
    VolumeClaim(FieldPath),
    /// An entry with a `kind` and a `name`.
    ConfigMapOrSecret(FieldPath),
}

impl KindRules {
    /// A kind with no rules, as the base for `..KindRules::new(…)`.
    pub(super) const fn new(api_version: &'static str, name: &'static str) -> Self {
        Self {
            api_version,
            other_versions: &[],
            name,
            replicas: None,
            components: None,
            retained: &[],
            healthy: None,
            as_specified: is_current,
            status: None,
            references: &[],
        }
    }

    pub(super) fn of(object: &Value) -> Option<&'static Self> {
        let name = object.kind();
        let api_version = object.api_version();
        projects::all().find(|kind| kind.name == name && kind.applies_at(api_version))
    }

    fn applies_at(&self, api_version: &str) -> bool {
        let (group, version) = split_api_version(api_version);
        let (own_group, own_version) = split_api_version(self.api_version);
        group == own_group && (version == own_version || self.other_versions.contains(&version))
    }

    pub(super) fn is_healthy(&self, copy: &Value) -> Option<bool> {
        self.healthy.map(|healthy| healthy(copy) && (self.as_specified)(copy))
    }

    pub(super) fn replicas(&self, object: &Value) -> Answer<Replicas> {
        let read = |rule: &ReplicaRule| match rule {
            ReplicaRule::At { count, pod } => {
                sizing::replicas(sizing::count(object, count)?.unwrap_or(1), object.at(pod))
            }
            ReplicaRule::Computed { read, .. } => read(object),
        };
        self.replicas.as_ref().map(read).transpose()
    }

    pub(super) fn revise(&self, object: &Value, replicas: i32) -> Answer<Value> {
        let mut revised = object.clone();
        match self.replicas {
            Some(ReplicaRule::At { count, .. }) => revised.set_at(count, replicas),
            Some(ReplicaRule::Computed { revise: Some(revise), .. }) => revise(&mut revised, replicas)?,
            _ => return Ok(None),
        }
        Ok(Some(revised))
    }

    pub(super) fn retain(&self, desired: &Value, observed: &Value) -> Option<Value> {
        if self.retained.is_empty() {
            return None;
        }
        let mut retained = desired.clone();
        for path in self.retained.iter().filter(|path| !observed.at(path).is_null()) {
            retained.set_at(path, observed.at(path).clone());
        }
        Some(retained)
    }

    pub(super) fn dependencies(&self, object: &Value) -> Option<Vec<Dependency>> {
        if self.references.is_empty() {
            return None;
        }
        let mut named: KindsAndNames<'_> =
            self.references.iter().flat_map(|reference| reference.resolve(object)).collect();
        named.retain(|(_, name)| !name.is_empty());
        Some(named.into_iter().map(|(kind, name)| in_namespace_of(object, "v1", kind, name)).collect())
    }
}

impl Reference {
    fn resolve<'a>(&self, object: &'a Value) -> KindsAndNames<'a> {
        let found = |path| object.all_at(path).into_iter();
        let names = |kind, path| found(path).filter_map(|name| Some((kind, name.as_str()?))).collect();
        match *self {
            Self::Pod(path) => found(path).flat_map(pod_references).collect(),
            Self::ConfigMap(path) => names("ConfigMap", path),
            Self::Secret(path) => names("Secret", path),
            Self::ServiceAccount(path) => names("ServiceAccount", path),
            Self::VolumeClaim(path) => names("PersistentVolumeClaim", path),
            Self::ConfigMapOrSecret(path) => found(path)
                .filter_map(|entry| {
                    let kind = ["ConfigMap", "Secret"].into_iter().find(|kind| entry["kind"] == *kind)?;
                    Some((kind, entry.str_at(&["name"])))
                })
                .collect(),
        }
    }
}
