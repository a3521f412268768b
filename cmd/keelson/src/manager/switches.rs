//! `--controllers` and `--feature-gates`.

use std::collections::BTreeSet;

use keelson_controllers::Controller;

use crate::flags::{self, List, ignored};

/// Karmada's controllers that Keelson doesn't have.
pub(super) const IGNORED_CONTROLLERS: &str = "
    agentcsrapproving applicationFailover clustertaintpolicy cronFederatedHorizontalPodAutoscaler
    deploymentReplicasSyncer endpointSlice endpointsliceCollect endpointsliceDispatch federatedHorizontalPodAutoscaler
    federatedResourceQuotaEnforcement federatedResourceQuotaStatus federatedResourceQuotaSync gracefulEviction
    hpaScaleTargetMarker multiclusterservice remedy serviceExport serviceImport unifiedAuth workloadRebalancer";

const PREEMPTION: &str = "PropagationPolicyPreemption";
const ALL_ALPHA: &str = "AllAlpha";
pub(super) const IGNORED_GATES: &str = "
    AllBeta ContextualLogging ControllerPriorityQueue CustomizedClusterResourceModeling Failover
    FederatedQuotaEnforcement GracefulEviction LoggingAlphaOptions LoggingBetaOptions MultiClusterService
    MultiplePodTemplatesScheduling PriorityBasedScheduling PropagateDeps ResourceQuotaEstimate
    SchedulingOvercommitProtection StatefulFailoverInjection WorkloadAffinity";

const EVERY_CONTROLLER: &str = "*";

#[derive(Clone, Copy, Debug)]
pub(super) struct Switch {
    name: &'static str,
    is_on: bool,
}

pub(super) fn controllers(text: &str) -> Result<List<Switch>, String> {
    let own = || Controller::ALL.iter().map(|controller| controller.name());
    List::parse(text, |item| {
        if item == EVERY_CONTROLLER {
            return Ok(Switch { name: EVERY_CONTROLLER, is_on: true });
        }
        let (name, is_on) = item.strip_prefix('-').map_or((item, true), |name| (name, false));
        let known = own().chain(IGNORED_CONTROLLERS.split_whitespace()).find(|known| *known == name);
        let unknown =
            || format!("no controller is named {name:?}; Keelson has {}", own().collect::<Vec<_>>().join(", "));
        known.map(|name| Switch { name, is_on }).ok_or_else(unknown)
    })
}

pub(super) fn gates(text: &str) -> Result<List<Switch>, String> {
    List::parse(text, |item| {
        let (name, value) = item.split_once('=').ok_or_else(|| format!("expected {item}=true or {item}=false"))?;
        let mut known = [PREEMPTION, ALL_ALPHA].into_iter().chain(IGNORED_GATES.split_whitespace());
        let name =
            known.find(|known| *known == name.trim()).ok_or_else(|| format!("no feature gate is named {name:?}"))?;
        let is_on = flags::boolean(value.trim()).map_err(|expected| format!("{expected} for {name}"))?;
        Ok::<_, String>(Switch { name, is_on })
    })
}

/// A controller's first mention decides. One that isn't mentioned runs if `*` is there.
pub(super) fn enabled_controllers(switches: &[Switch]) -> BTreeSet<Controller> {
    let first = |name| switches.iter().find(|switch| switch.name == name).map(|switch| switch.is_on);
    let is_on = |controller: &Controller| first(controller.name()).or(first(EVERY_CONTROLLER)).unwrap_or(false);
    Controller::ALL.iter().copied().filter(is_on).collect()
}

/// A gate's last mention decides. One that isn't mentioned follows `AllAlpha`.
pub(super) fn preemption(gates: &[Switch]) -> Option<bool> {
    let last = |name| gates.iter().rfind(|gate| gate.name == name).map(|gate| gate.is_on);
    last(PREEMPTION).or(last(ALL_ALPHA))
}

pub(super) fn warnings(noun: &str, table: &'static str, given: &[Switch]) -> Vec<String> {
    let names = table.split_whitespace().filter(|name| given.iter().any(|switch| switch.name == *name));
    names.map(|name| ignored::warning(&format!("the {noun} {name}"))).collect()
}
