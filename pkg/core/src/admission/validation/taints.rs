use keelson_api::{meta::TaintEffect, policy::ClusterTaintPolicy};

use super::{Invalid, SPEC};

pub fn taint_policy(policy: &ClusterTaintPolicy, allows_no_execute: bool) -> Result<(), Invalid> {
    let mut seen = Vec::new();
    for (field, taint) in SPEC.each("taints", &policy.spec.taints) {
        field.child("effect").require(
            allows_no_execute || taint.effect != TaintEffect::NoExecute,
            "NoExecute evicts workloads, and needs the manager's --allow-no-execute-taint-policy",
        )?;
        field.forbid(seen.contains(&(&taint.key, taint.effect)), "has the key and the effect of an earlier taint")?;
        seen.push((&taint.key, taint.effect));
    }
    Ok(())
}
