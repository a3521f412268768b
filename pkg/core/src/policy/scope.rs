//! The kinds, namespaces and objects that are never propagated.

use keelson_api::keys::{label, namespace};
use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    envelope,
    object::{Gvk, ObjectExt},
};

/// The default of `--skipped-propagating-namespaces`.
pub const DEFAULT_SKIPPED_NAMESPACES: &str = "kube-.*";

/// The control plane's own kinds, and those that mean something in one cluster only.
const ALWAYS_SKIPPED_APIS: &str = "cluster.karmada.io;policy.karmada.io;work.karmada.io;config.karmada.io;\
    networking.karmada.io;autoscaling.karmada.io;remedy.karmada.io;apps.karmada.io;keelson.dev;\
    events.k8s.io;v1/Event;coordination.k8s.io/v1";

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("--skipped-propagating-apis: {0:?} is none of GROUP, GROUP/VERSION, GROUP/VERSION/KINDS and v1/KINDS")]
    Api(String),
    #[error("--skipped-propagating-namespaces: {pattern:?} is not a regular expression: {}", summary(cause))]
    Namespace { pattern: String, cause: regex::Error },
}

/// A regex error draws the pattern over several lines. Only the last one, which has the cause, fits in a message.
fn summary(error: &regex::Error) -> String {
    error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ").into()
}

/// The kinds, namespaces and objects that a manager doesn't propagate.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "ScopeConfig", into = "ScopeConfig")]
pub struct Scope {
    apis: Vec<SkippedApi>,
    namespaces: Vec<Regex>,
    config: ScopeConfig,
}

/// A [`Scope`] as the flags give it, which is also its serialized form.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ScopeConfig {
    skipped_apis: String,
    skipped_namespaces: Vec<String>,
    reserved_namespaces: Vec<String>,
}

impl TryFrom<ScopeConfig> for Scope {
    type Error = Error;

    fn try_from(config: ScopeConfig) -> Result<Self, Error> {
        let entries = ALWAYS_SKIPPED_APIS.split(';').chain(config.skipped_apis.split(';')).map(str::trim);
        Ok(Self {
            apis: entries.filter(|entry| !entry.is_empty()).map(SkippedApi::parse).collect::<Result<_, _>>()?,
            namespaces: config.skipped_namespaces.iter().map(|pattern| anchored(pattern)).collect::<Result<_, _>>()?,
            config,
        })
    }
}

impl From<Scope> for ScopeConfig {
    fn from(scope: Scope) -> Self {
        scope.config
    }
}

#[derive(Clone, Debug)]
enum SkippedApi {
    Group(String),
    Version(String),
    Kinds { api_version: String, kinds: Vec<String> },
}

impl Default for Scope {
    fn default() -> Self {
        Self::new("", &[DEFAULT_SKIPPED_NAMESPACES.into()]).expect("the defaults are well formed")
    }
}

impl Scope {
    /// Takes the values of `--skipped-propagating-apis` and `--skipped-propagating-namespaces`.
    pub fn new(skipped_apis: &str, skipped_namespaces: &[String]) -> Result<Self, Error> {
        Self::try_from(ScopeConfig {
            skipped_apis: skipped_apis.into(),
            skipped_namespaces: skipped_namespaces.into(),
            reserved_namespaces: vec![namespace::DEFAULT_SYSTEM.into(), namespace::CLUSTER.into()],
        })
    }

    /// Also skips the manager's own namespace.
    pub fn reserving(mut self, system_namespace: &str) -> Self {
        let reserved = &mut self.config.reserved_namespaces;
        if !reserved.iter().any(|name| name == system_namespace) {
            reserved.push(system_namespace.into());
        }
        self
    }

    pub fn skips_kind(&self, gvk: &Gvk) -> bool {
        self.apis.iter().any(|api| match api {
            // Envelopes share the group of the control plane's own kinds.
            SkippedApi::Group(group) => {
                group == gvk.group() && !envelope::is_envelope_kind(&gvk.api_version, &gvk.kind)
            }
            SkippedApi::Version(api_version) => *api_version == gvk.api_version,
            SkippedApi::Kinds { api_version, kinds } => *api_version == gvk.api_version && kinds.contains(&gvk.kind),
        })
    }

    /// Whether the objects in this namespace are skipped. Cluster-scoped objects, whose namespace is empty, never are.
    pub fn skips_namespace(&self, name: &str) -> bool {
        !name.is_empty()
            && (self.reserves(name) || self.namespaces.iter().any(|pattern| pattern.is_match(name.as_bytes())))
    }

    /// Whether the namespace is the control plane's own, and so is skipped whatever the flags say.
    pub fn reserves(&self, name: &str) -> bool {
        name.starts_with(namespace::EXECUTION_PREFIX)
            || self.config.reserved_namespaces.iter().any(|reserved| reserved == name)
    }

    /// Whether no policy may claim this object, unless it includes the object's namespace.
    pub fn skips_object(&self, object: &Value) -> bool {
        self.skips_namespace(object.namespace()) || self.always_skips_object(object)
    }

    /// Whether no policy may claim this object, not even one that includes its skipped namespace.
    pub fn always_skips_object(&self, object: &Value) -> bool {
        // Every API server writes this ConfigMap for itself.
        const AUTHENTICATION: (&str, &str, &str) = ("ConfigMap", "kube-system", "extension-apiserver-authentication");
        self.skips_kind(&object.gvk())
            || self.reserves(object.namespace())
            || (object.kind(), object.namespace(), object.name()) == AUTHENTICATION
            || object.label(label::CLAIMED_BY).is_some_and(|controller| !controller.is_empty())
    }

    /// Whether this Namespace goes to every cluster without a policy.
    pub fn auto_propagates(&self, namespace: &Value) -> bool {
        let opted_out = namespace.label(label::SKIP_AUTO_PROPAGATION).is_some_and(|v| v.eq_ignore_ascii_case("true"));
        !opted_out && namespace.name() != "default" && !self.skips_namespace(namespace.name())
    }
}

impl SkippedApi {
    fn parse(entry: &str) -> Result<Self, Error> {
        let invalid = || Error::Api(entry.into());
        let kinds = |api_version, kinds: &str| Self::Kinds {
            api_version,
            kinds: kinds.split(',').map(|kind| kind.trim().into()).collect(),
        };
        let parts: Vec<_> = entry.split('/').collect();
        match parts[..] {
            _ if parts.contains(&"") => Err(invalid()),
            ["v1", list] => Ok(kinds("v1".into(), list)),
            [group, ..] if group.contains(',') => Err(invalid()),
            [_, version, ..] if version.contains(',') => Err(invalid()),
            [group] => Ok(Self::Group(group.into())),
            [_, _] => Ok(Self::Version(entry.into())),
            [group, version, list] => Ok(kinds(format!("{group}/{version}"), list)),
            _ => Err(invalid()),
        }
    }
}

/// Anchors a pattern at both ends. The pattern is not grouped, so `a|b` skips all that it does in Karmada: a takeover
/// must not propagate more than before.
fn anchored(pattern: &str) -> Result<Regex, Error> {
    RegexBuilder::new(&format!("^{pattern}$"))
        .unicode(false)
        .build()
        .map_err(|cause| Error::Namespace { pattern: pattern.into(), cause })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn apis_are_skipped_by_group_version_or_kind() {
        let scope = Scope::new("a.io;b.io/v1;c.io/v1/X,Y;v1/Node,Pod;", &[]).unwrap();
        let skipped = ["a.io/v7 Z", "b.io/v1 Z", "c.io/v1 Y", "v1 Pod", "v1 Event", "keelson.dev/v1 Z"];
        let kept = ["b.io/v2 Z", "c.io/v1 Z", "c.io/v2 X", "v1 Secret", "x.a.io/v1 Z"];
        for text in skipped.iter().chain(&kept) {
            let (api_version, kind) = text.split_once(' ').unwrap();
            assert_eq!(scope.skips_kind(&Gvk::new(api_version, kind)), skipped.contains(text), "{text}");
        }
    }

    #[test]
    fn a_bad_flag_is_named_in_one_line() {
        for apis in ["a/b/c/d", "a.io/", "v1/Node,v1/Pod", "a.io,b.io"] {
            assert!(Scope::new(apis, &[]).unwrap_err().to_string().contains(apis));
        }
        assert_eq!(
            Scope::new("", &["(a".into()]).unwrap_err().to_string(),
            r#"--skipped-propagating-namespaces: "(a" is not a regular expression: unclosed group"#
        );
    }

    #[test]
    fn reserved_and_matching_namespaces_are_skipped() {
        let scope = Scope::default().reserving("ops");
        for name in ["kube-public", "karmada-system", "karmada-cluster", "karmada-es-m1", "ops"] {
            assert!(scope.skips_namespace(name), "{name}");
        }
        assert!(!scope.skips_namespace("default") && !scope.skips_namespace("my-kube-x"));
        assert!(!Scope::new("", &[".*".into()]).unwrap().skips_namespace(""));
    }

    #[test]
    fn objects_that_others_own_are_skipped() {
        let scope = Scope::new("", &[]).unwrap();
        let skips =
            |metadata| scope.skips_object(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}));
        assert!(skips(json!({"namespace": "kube-system", "name": "extension-apiserver-authentication"})));
        assert!(skips(json!({"namespace": "a", "labels": {label::CLAIMED_BY: "MultiClusterService"}})));
        assert!(skips(json!({"namespace": "karmada-cluster"})));
        assert!(!skips(json!({"namespace": "kube-system", "name": "other"})));
    }

    #[test]
    fn namespaces_propagate_unless_skipped_or_opted_out() {
        let propagates = |name: &str, skip: &str| {
            let metadata = json!({"name": name, "labels": {label::SKIP_AUTO_PROPAGATION: skip}});
            Scope::default().auto_propagates(&json!({"metadata": metadata}))
        };
        assert!(propagates("shop", "false"));
        assert!(!propagates("shop", "True") && !propagates("default", "") && !propagates("kube-system", ""));
    }
}
