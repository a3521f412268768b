//! Keelson's annotations on policies. They carry its additions, since Karmada's schemas gain no fields.

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_api::keys::annotation::*;

use crate::object::meta::MetaExt;

const PREFIX: &str = "keelson.dev/";

/// An annotation's key, and its legal values. An empty list allows any value.
pub type KnownAnnotation = (&'static str, &'static [&'static str]);

/// The annotations of a propagation policy, which are copied to its bindings.
pub const ON_PROPAGATION_POLICIES: &[KnownAnnotation] = &[
    (DUPLICATED_STATUS, &["sum", "slowest"]),
    (ROLLOUT_STRATEGY, &[]),
    (APPLY, &["replace", "server-side"]),
    (DRIFT, &["repair", "report"]),
    (ON_IMMUTABLE_CHANGE, &["fail", "recreate"]),
    (TRACKING_ANNOTATIONS, &["copy", "strip"]),
    (MOVE_ORDER, &["together", "start-first"]),
    (FAILBACK_SECONDS, &[]),
    (INCLUDE_NAMESPACES, &[]),
];
/// The annotations of an override policy.
pub const ON_OVERRIDE_POLICIES: &[KnownAnnotation] = &[(CLUSTER_VARIABLES, &["true", "false"])];
/// The annotations that are copied from a binding to its Works.
pub(crate) const ON_WORKS: [&str; 3] = [APPLY, DRIFT, ON_IMMUTABLE_CHANGE];

pub fn rollout_strategy(meta: &ObjectMeta) -> Option<&str> {
    meta.annotation(ROLLOUT_STRATEGY).filter(|name| !name.is_empty())
}

pub fn applies_server_side(meta: &ObjectMeta) -> bool {
    meta.annotation(APPLY) == Some("server-side")
}

pub fn only_reports_drift(meta: &ObjectMeta) -> bool {
    meta.annotation(DRIFT) == Some("report")
}

pub fn recreates_immutable(meta: &ObjectMeta) -> bool {
    meta.annotation(ON_IMMUTABLE_CHANGE) == Some("recreate")
}

pub fn strips_tracking(meta: &ObjectMeta) -> bool {
    meta.annotation(TRACKING_ANNOTATIONS) == Some("strip")
}

pub fn starts_first(meta: &ObjectMeta) -> bool {
    meta.annotation(MOVE_ORDER) == Some("start-first")
}

pub fn failback_delay(meta: &ObjectMeta) -> Option<Duration> {
    meta.annotation(FAILBACK_SECONDS)?.parse::<u32>().ok().map(|seconds| Duration::from_secs(seconds.into()))
}

pub fn includes_namespace(meta: &ObjectMeta, namespace: &str) -> bool {
    meta.annotation(INCLUDE_NAMESPACES).is_some_and(|names| names.split(',').any(|name| name.trim() == namespace))
}

pub fn has_cluster_variables(meta: &ObjectMeta) -> bool {
    meta.annotation(CLUSTER_VARIABLES) == Some("true")
}

/// One sentence for each of Keelson's annotations on a policy that has no effect as it is written.
pub fn warnings(policy: &ObjectMeta, known: &[KnownAnnotation]) -> Vec<String> {
    let is_user_setting = |key: &str| key.starts_with(PREFIX) && ![AUTHORED_VERSION, PROMOTING].contains(&key);
    let warning = |(key, value): (&String, &String)| match known.iter().find(|(name, _)| name == key) {
        Some(&(FAILBACK_SECONDS, _)) if failback_delay(policy).is_none() => {
            Some(format!("The annotation {key} is ignored: expected a number of seconds, not {value:?}."))
        }
        Some(&(INCLUDE_NAMESPACES, _)) if policy.namespace.is_some() => {
            Some(format!("The annotation {key} is ignored: only a ClusterPropagationPolicy takes it."))
        }
        Some((_, values)) if values.is_empty() || values.contains(&value.as_str()) => None,
        Some((_, values)) => {
            Some(format!("The annotation {key} is ignored: expected {}, not {value:?}.", values.join(" or ")))
        }
        None => {
            let names: Vec<_> = known.iter().map(|(name, _)| *name).collect();
            Some(format!("The annotation {key} is ignored: this kind of policy takes {}.", names.join(", ")))
        }
    };
    policy.annotations.iter().flatten().filter(|(key, _)| is_user_setting(key)).filter_map(warning).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistyped_key_or_value_is_named() {
        for (key, value, expected) in [
            (DRIFT, "report", None),
            (ROLLOUT_STRATEGY, "anything", None),
            (AUTHORED_VERSION, "1", None),
            ("example.com/drift", "x", None),
            (DRIFT, "Report", Some(r#"expected repair or report, not "Report""#)),
            ("keelson.dev/rollout", "x", Some(ROLLOUT_STRATEGY)),
            (FAILBACK_SECONDS, "10m", Some("a number of seconds")),
            (CLUSTER_VARIABLES, "true", Some("this kind of policy")),
        ] {
            let mut meta = ObjectMeta::default();
            meta.set_annotation(key, Some(value));
            let warning = warnings(&meta, ON_PROPAGATION_POLICIES).pop();
            assert_eq!(warning.is_some(), expected.is_some(), "{key}");
            assert!(warning.zip(expected).is_none_or(|(warning, expected)| warning.contains(expected)), "{key}");
        }
    }
}
