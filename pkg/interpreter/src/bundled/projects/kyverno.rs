//! Kyverno.

use keelson_core::object::ObjectExt;

use crate::bundled::{
    kind_rules::KindRules,
    status::{Merge, StatusRules},
};

pub(super) const KINDS: &[KindRules] = &[policy("ClusterPolicy"), policy("Policy")];

/// Older releases have a `ready` flag, and newer ones only the condition.
const fn policy(name: &'static str) -> KindRules {
    KindRules {
        other_versions: &["v2beta1"],
        healthy: Some(|copy| {
            copy["status"]["ready"].as_bool().unwrap_or_else(|| copy["status"].is_condition_true("Ready"))
        }),
        status: Some(StatusRules {
            reflected_fields: Some(&["autogen"]),
            merges: &[Merge::All("ready"), Merge::Sum(&["rulecount"]), Merge::Conditions { true_if_any: &[] }],
            ..StatusRules::REFLECT_ALL
        }),
        ..KindRules::new("kyverno.io/v1", name)
    }
}
