//! The flag `--feature-gates`. Karmada's programs all take the same gates.

use super::{List, boolean, ignored};

const ALL_ALPHA: &str = "AllAlpha";
const ALL_BETA: &str = "AllBeta";

/// A gate that turns something on or off in Keelson.
#[derive(Clone, Copy, Debug)]
pub struct Gate {
    name: &'static str,
    /// `AllAlpha` or `AllBeta`, which decides this gate unless the flag names it.
    stage: &'static str,
    default: bool,
}

pub const COMPONENTS: Gate = Gate { name: "MultiplePodTemplatesScheduling", stage: ALL_ALPHA, default: false };
pub const DEPENDENCIES: Gate = Gate { name: "PropagateDeps", stage: ALL_BETA, default: true };
pub const FAILOVER: Gate = Gate { name: "Failover", stage: ALL_BETA, default: false };
pub const PREEMPTION: Gate = Gate { name: "PropagationPolicyPreemption", stage: ALL_ALPHA, default: false };
pub const STATE_INJECTION: Gate = Gate { name: "StatefulFailoverInjection", stage: ALL_ALPHA, default: false };
pub const QUOTA_ENFORCEMENT: Gate = Gate { name: "FederatedQuotaEnforcement", stage: ALL_ALPHA, default: false };
pub const WORKLOAD_AFFINITY: Gate = Gate { name: "WorkloadAffinity", stage: ALL_ALPHA, default: false };
pub const MULTI_CLUSTER_SERVICE: Gate = Gate { name: "MultiClusterService", stage: ALL_ALPHA, default: false };
pub const OVERCOMMIT_PROTECTION: Gate =
    Gate { name: "SchedulingOvercommitProtection", stage: ALL_ALPHA, default: false };
pub const PRIORITY: Gate = Gate { name: "PriorityBasedScheduling", stage: ALL_ALPHA, default: false };
pub const QUOTA_ESTIMATE: Gate = Gate { name: "ResourceQuotaEstimate", stage: ALL_ALPHA, default: false };
/// The gates that turn something on or off in Keelson.
pub const HONOURED: &[Gate] = &[
    COMPONENTS,
    DEPENDENCIES,
    FAILOVER,
    MULTI_CLUSTER_SERVICE,
    OVERCOMMIT_PROTECTION,
    PREEMPTION,
    PRIORITY,
    QUOTA_ENFORCEMENT,
    QUOTA_ESTIMATE,
    STATE_INJECTION,
    WORKLOAD_AFFINITY,
];

/// Karmada's gates for features that Keelson can't turn off.
const ALWAYS_ON: [Gate; 2] = [
    Gate { name: "CustomizedClusterResourceModeling", stage: ALL_BETA, default: true },
    Gate { name: "GracefulEviction", stage: ALL_BETA, default: true },
];

/// Karmada's gates that have no effect in Keelson.
const IGNORED: &str = "ContextualLogging ControllerPriorityQueue LoggingAlphaOptions LoggingBetaOptions";

/// Every gate name that the flag accepts.
pub fn names() -> impl Iterator<Item = &'static str> {
    let gates = HONOURED.iter().chain(&ALWAYS_ON).map(|gate| gate.name);
    gates.chain([ALL_ALPHA, ALL_BETA]).chain(IGNORED.split_whitespace())
}

/// One item of the flag: `NAME=BOOL`.
#[derive(Clone, Copy, Debug)]
pub struct Setting {
    name: &'static str,
    is_on: bool,
}

pub fn parse(text: &str) -> Result<List<Setting>, String> {
    List::parse(text, |item| {
        let (name, value) = item.split_once('=').ok_or_else(|| format!("expected {item}=true or {item}=false"))?;
        let known = names().find(|known| *known == name.trim());
        let name = known.ok_or_else(|| format!("no feature gate is named {name:?}"))?;
        let is_on = boolean(value.trim()).map_err(|expected| format!("{expected} for {name}"))?;
        Ok::<_, String>(Setting { name, is_on })
    })
}

/// The settings from every occurrence of the flag, in order.
pub struct Gates(Vec<Setting>);

impl Gates {
    pub fn new(uses: &[List<Setting>]) -> Self {
        Self(List::concat(uses))
    }

    /// A gate's last mention decides. One that isn't mentioned follows `AllAlpha` or `AllBeta`.
    pub fn is_on(&self, gate: Gate) -> bool {
        self.last_mention(gate.name).or(self.last_mention(gate.stage)).unwrap_or(gate.default)
    }

    /// A warning for each setting that has no effect in a program that acts only on the gates in `read`.
    pub fn warnings(&self, read: &[Gate]) -> Vec<String> {
        let unread = HONOURED.iter().map(|gate| gate.name).filter(|name| read.iter().all(|gate| gate.name != *name));
        let mentioned = unread.chain(IGNORED.split_whitespace()).filter(|name| self.last_mention(name).is_some());
        let refused = ALWAYS_ON.iter().filter(|gate| !self.is_on(**gate));
        mentioned
            .map(|name| ignored::warning(&format!("the feature gate {name}")))
            .chain(refused.map(|gate| format!("the feature gate {} is always on in Keelson", gate.name)))
            .collect()
    }

    fn last_mention(&self, name: &str) -> Option<bool> {
        self.0.iter().rfind(|setting| setting.name == name).map(|setting| setting.is_on)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gates(text: &str) -> Gates {
        Gates::new(&[parse(text).unwrap()])
    }

    #[test]
    fn a_named_gate_beats_its_stage() {
        let cases = [
            ("", [false, false, true]),
            ("AllBeta=true", [true, false, true]),
            ("AllAlpha=true,AllBeta=false", [false, true, false]),
            ("Failover=false,PropagationPolicyPreemption=false,AllAlpha=true,AllBeta=true", [false, false, true]),
            ("Failover=0,Failover=t,AllBeta=f", [true, false, false]),
        ];
        for (text, expected) in cases {
            assert_eq!([FAILOVER, PREEMPTION, DEPENDENCIES].map(|gate| gates(text).is_on(gate)), expected, "{text}");
        }
    }

    #[test]
    fn only_a_setting_that_is_not_followed_is_warned_of() {
        assert_eq!(gates("PropagateDeps=true,GracefulEviction=true,Failover=true").warnings(HONOURED), [""; 0]);
        assert_eq!(
            gates("GracefulEviction=false,Failover=true").warnings(&[]),
            [
                "the feature gate Failover has no effect in Keelson",
                "the feature gate GracefulEviction is always on in Keelson"
            ]
        );
    }
}
