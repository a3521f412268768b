//! Where an object is stuck, and what to do about it.

use keelson_api::{
    keys::label,
    work::{PASSED_OVER, ResourceBinding, SCHEDULED},
};
use keelson_core::{
    binding,
    failover::{self, Deadline},
    object::{ObjectExt, ObjectId},
    policy::{
        annotations,
        claim::{self, Claim, ClaimDecision},
    },
    rollout::{Phase, Rollout},
    schedule,
};
use keelson_propagation::{claim::is_in_scope, release, skipped};
use keelson_state::{HubView, Snapshot};
use serde::Serialize;
use serde_json::Value;

use crate::status::{CopyStatus, FeatureStatus, State, Workload, features};

const CHECK_MANAGER: &str = "If this lasts, check that a manager is running, and read its log.";

const ROOM_ADVICE: &str = "Check each Cluster's resourceModels, by which a node counts as the least of its grade. The \
    estimator also leaves out the nodes that the pods' nodeSelector, node affinity or tolerations rule out.";

#[derive(Serialize)]
pub struct Finding {
    pub problem: String,
    pub next: String,
}

fn finding(problem: impl Into<String>, next: impl Into<String>) -> Finding {
    Finding { problem: problem.into(), next: next.into() }
}

pub(super) fn findings(
    view: &Snapshot,
    template: &Value,
    decision: &ClaimDecision,
    binding: Option<&ResourceBinding>,
    status: &Workload,
) -> Vec<Finding> {
    let namespace_flag =
        if template.namespace().is_empty() { String::new() } else { format!(" -n {}", template.namespace()) };
    let name = format!("{}/{}{namespace_flag}", template.kind().to_lowercase(), template.name());
    let unconfirmed = binding.is_some_and(schedule::is_status_outdated) && status.own_state == State::Pending;
    let first = of_claim(view, template, decision, binding, status).or_else(|| unconfirmed.then(not_acted_on));
    let mut findings = Vec::from_iter(first);
    if let Some(binding) = binding {
        findings.extend(of_scheduling(view, binding));
        findings.extend(of_limit(view, template.namespace()));
        findings.extend(of_passed_over(binding));
        findings.extend(of_ignored_taints(view, binding));
        if let Some(strategy) = annotations::rollout_strategy(&binding.metadata)
            && let Err(error) = release::strategy(view, strategy)
        {
            findings.push(finding(format!("Its changes wait, because {error}."), "Create or correct the strategy."));
        }
    }
    findings.extend(status.rollout.as_ref().and_then(|rollout| of_rollout(rollout, &name)));
    findings.extend(status.copies.iter().filter_map(|copy| of_copy(copy, &name)));
    findings
}

fn of_claim(
    view: &Snapshot,
    template: &Value,
    decision: &ClaimDecision,
    binding: Option<&ResourceBinding>,
    status: &Workload,
) -> Option<Finding> {
    let is_current = |binding: &ResourceBinding| binding::is_current(binding, template, &claim::fingerprint(template));
    let has_rules_of = |policy: &claim::Policy, binding: &ResourceBinding| {
        binding::with_policy(binding, policy) == *binding
            && Claim::read(&binding.metadata).as_ref() == Some(&policy.claim)
    };
    Some(match (decision.choice.policy(), &decision.missing_override) {
        _ if let Some((_, cause)) = skipped::own_cause(view, template) => finding(cause, "Correct the object."),
        _ if template.label(label::CLAIMED_BY).is_some() && binding.is_some() => return None,
        _ if features::is_feature(&ObjectId::of(template).gvk) && binding.is_none() => return None,
        _ if !is_in_scope(view, template) => finding(
            "It is never propagated: its kind or its namespace is one that the manager skips.",
            "Move it, include its namespace with keelson.dev/include-namespaces, or change --skipped-propagating-apis or --skipped-propagating-namespaces.",
        ),
        (_, Some(missing_override)) => finding(missing_override, "Create the override policy."),
        (None, _) if !status.needed_by.is_empty() && !binding.is_none_or(is_current) => not_acted_on(),
        (None, _) if !status.needed_by.is_empty() || (binding.is_none() && !status.copies.is_empty()) => return None,
        (None, _) if status.copies.is_empty() => {
            finding("No policy claims it.", "Correct a policy above, or write a PropagationPolicy that selects it.")
        }
        (None, _) => finding(
            "No policy claims it any more, so its copies stay as they were and no edit reaches them.",
            "Give it a policy, or delete it to remove the copies.",
        ),
        (Some(policy), _) if policy.validity.is_err() => {
            finding(format!("{} is invalid, so its latest rules don't apply.", policy.claim), "Correct the policy.")
        }
        (Some(policy), _) if !decision.is_active => {
            if binding.is_some_and(|binding| has_rules_of(policy, binding)) {
                return None;
            }
            finding(
                format!("{} is Lazy, and its rules wait for the object's next edit.", policy.claim),
                "Edit the object.",
            )
        }
        (Some(policy), _) if binding.is_some_and(|binding| is_current(binding) && has_rules_of(policy, binding)) => {
            return None;
        }
        (Some(_), _) => not_acted_on(),
    })
}

fn not_acted_on() -> Finding {
    let next = format!("If it has refused an edit, a warning says why. {CHECK_MANAGER}");
    finding("The manager has yet to act on it as it is now.", next)
}

fn of_scheduling(view: &Snapshot, binding: &ResourceBinding) -> Option<Finding> {
    let scheduled = binding.status.as_ref().and_then(|status| status.conditions.get(SCHEDULED));
    match scheduled {
        Some(condition) if condition.reason == "Success" => None,
        Some(condition) if condition.reason == "QuotaExceeded" => {
            Some(finding(&condition.message, "Ask for less, free some of the quota, or have it raised."))
        }
        Some(condition) if condition.reason != "NoClusterFit" && schedule::goes_by_room(&binding.spec) => {
            Some(finding(&condition.message, ROOM_ADVICE))
        }
        Some(condition) if view.cluster_limit(&binding.spec.resource.namespace).is_some() => {
            Some(finding(&condition.message, "Change the policy's placement, or have the namespace's limit changed."))
        }
        Some(condition) => Some(finding(&condition.message, "Change the policy's placement, or the clusters.")),
        None if Claim::read(&binding.metadata).is_none() => None,
        None if schedule::is_for_scheduler(binding, &view.settings().scheduler_name) => {
            Some(finding("It has not been scheduled yet.", CHECK_MANAGER))
        }
        None => Some(finding(
            format!("Its scheduling is suspended, or is left to the scheduler {}.", binding.spec.scheduler_name),
            "Check the policy's schedulerName, and the binding's suspension.",
        )),
    }
}

pub(super) fn of_feature(FeatureStatus { object, problem, .. }: &FeatureStatus) -> Option<Finding> {
    let next = format!("kubectl describe {}/{} -n {}", object.gvk.kind.to_lowercase(), object.name, object.namespace);
    Some(finding(format!("{object}: {}", problem.as_ref()?), next))
}

fn of_limit(view: &Snapshot, namespace: &str) -> Option<Finding> {
    let limit = view.cluster_limit(namespace).filter(|_| !view.knows_only_cluster_names)?;
    let allows_any = view.clusters().all().iter().any(|cluster| limit.allows(cluster));
    let next = format!("Correct the keelson.dev/allowed-cluster annotations of the Namespace {namespace}.");
    (!allows_any).then(|| finding(format!("Its namespace may use {limit}, which matches no Cluster."), next))
}

fn of_passed_over(binding: &ResourceBinding) -> Option<Finding> {
    let condition = binding.status.as_ref()?.conditions.get(PASSED_OVER)?;
    Some(finding(&condition.message, "Change the policy's placement, or the clusters."))
}

fn of_ignored_taints(view: &Snapshot, binding: &ResourceBinding) -> Vec<Finding> {
    if view.settings().evicts_for_taints {
        return Vec::new();
    }
    let clusters = binding.spec.clusters.iter().filter_map(|target| view.cluster_unless_deleting(&target.name));
    let untolerated = clusters.filter(|cluster| failover::taint_deadline(&binding.spec, cluster) != Deadline::Never);
    let messages = untolerated.filter_map(|cluster| failover::ignored_taints(&cluster));
    messages.map(|message| finding(message, "Turn eviction on, or take the cluster out of the policy.")).collect()
}

fn of_rollout(rollout: &Rollout, name: &str) -> Option<Finding> {
    let next = match rollout.phase {
        Phase::Halted => format!("Correct the change, or run keelson rollout undo {name}, or resume to try again."),
        Phase::RolledBack => format!("Correct the change, or try it again with keelson rollout resume {name}"),
        Phase::Progressing if rollout.awaiting.is_some() => format!("keelson rollout approve {name}"),
        Phase::Progressing if rollout.paused => format!("keelson rollout resume {name}"),
        Phase::Progressing => format!("Follow it with keelson rollout status {name}"),
        Phase::Complete => return None,
    };
    Some(finding(format!("Its rollout is {:?}. {}", rollout.phase, rollout.message), next))
}

fn of_copy(copy: &CopyStatus, name: &str) -> Option<Finding> {
    let cluster = &copy.cluster;
    let next = match copy.state {
        State::Unreachable => format!("kubectl describe cluster {cluster}"),
        State::Failed => "Remove the cause. It is tried again by itself.".into(),
        State::Unhealthy => format!("In {cluster}, run kubectl describe {name}"),
        State::Suspended => "Take the suspension out of the policy.".into(),
        State::Drifted => format!("Undo the change in {cluster}, or edit the template, which overwrites it."),
        State::Removing => format!("It goes once nothing holds it and {cluster} answers."),
        State::Pending => CHECK_MANAGER.replace("a manager", "the manager, or the member's agent,"),
        _ => return None,
    };
    Some(finding(format!("{cluster} is {:?}: {}", copy.state, copy.cause()), next))
}
