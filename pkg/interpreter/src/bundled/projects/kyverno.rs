//! Kyverno.

use keelson_core::object::ObjectExt;

use crate::bundled::{
    kind::Kind,
    status::{Merge, Status},
};

pub(super) const KINDS: &[Kind] = &[policy("ClusterPolicy"), policy("Policy")];

/// Older releases have a `ready` flag, and newer ones only the condition.
const fn policy(name: &'static str) -> Kind {
    Kind {
        healthy: Some(|copy| {
            copy["status"]["ready"].as_bool().unwrap_or_else(|| copy["status"].is_condition_true("Ready"))
        }),
        status: Some(Status {
            shown: Some(&["autogen"]),
            merged: &[Merge::All("ready"), Merge::Sum(&["rulecount"]), Merge::Conditions { anywhere: &[] }],
            ..Status::WHOLE
        }),
        ..Kind::new("kyverno.io/v1", name)
    }
}
