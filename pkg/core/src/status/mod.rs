//! A binding's status: how its scheduling went, and what its Works say.

use keelson_api::{
    cluster::{Cluster, READY},
    meta::{Condition, Conditions, RawJson, Time},
    work::{APPLIED, AggregatedStatusItem, BindingStatus, FULLY_APPLIED, Health, ResourceBinding, SCHEDULED, Work},
};
use serde_json::Value;

use crate::{
    object::{ObjectExt, selector::name_of},
    rollout::RevisionHealth,
    schedule::{self, Outcome},
};

/// How many clusters a message names before it only counts them.
const MAX_LISTED: usize = 10;
const CLOCK_SKEW: jiff::SignedDuration = jiff::SignedDuration::from_secs(60);

/// What is known of one cluster that a binding targets, or that still has its copy.
#[derive(Clone, Copy, Debug)]
pub struct ClusterReport<'a> {
    pub cluster: &'a str,
    pub is_target: bool,
    pub is_ready: bool,
    /// `None` also when the Work is being deleted.
    pub work: Option<&'a Work>,
    /// Why the cluster's Work could not be rendered or stored.
    pub failure: Option<&'a str>,
    /// Whether a rollout keeps the cluster on an earlier revision.
    pub is_held: bool,
}

/// What a binding's status says about all its clusters.
#[derive(Debug)]
pub struct BindingSummary {
    /// Each cluster's entry, sorted by name.
    pub items: Vec<AggregatedStatusItem>,
    pub fully_applied: Condition,
    /// Every target has its latest Work applied.
    pub is_settled: bool,
    /// Some target can be expected to report shortly, so a write now would soon be outdated.
    pub awaits_reports: bool,
}

/// How far a cluster has got with applying its latest Work.
enum ApplyState<'a> {
    Applied,
    Failed(&'a str),
    /// Nothing will happen until someone acts.
    Blocked(&'static str),
    Pending,
}

impl<'a> ClusterReport<'a> {
    /// The report of a target cluster, from its Work alone.
    pub fn of(cluster: &'a Cluster, work: Option<&'a Work>) -> Self {
        let is_ready = cluster.status.as_ref().is_some_and(|status| status.conditions.is_true(READY));
        Self { cluster: name_of(cluster), is_target: true, is_ready, work, failure: None, is_held: false }
    }

    /// Whether the Work's latest manifest is applied and healthy.
    pub fn revision_health(&self) -> RevisionHealth {
        let applied = self.work.and_then(|work| work.status.as_ref()?.conditions.get(APPLIED));
        let item = self.item();
        RevisionHealth::Unhealthy(match self.apply_state() {
            _ if !self.is_ready => "the cluster is not Ready".into(),
            ApplyState::Failed(cause) | ApplyState::Blocked(cause) => cause.into(),
            ApplyState::Pending => "no report yet".into(),
            ApplyState::Applied if is_rolled_out(&item) => {
                return if applied.is_some_and(|condition| condition.observed_generation.is_some()) {
                    RevisionHealth::Healthy
                } else {
                    RevisionHealth::HealthyUnconfirmed
                };
            }
            ApplyState::Applied => unhealthy_reason(&item),
        })
    }

    fn apply_state(&self) -> ApplyState<'a> {
        let applied = self.work.and_then(|work| {
            let condition = work.status.as_ref()?.conditions.get(APPLIED)?;
            // Karmada's agent doesn't say which generation it reports on.
            Some(condition).filter(|condition| {
                condition.observed_generation.is_none() || condition.observed_generation == work.metadata.generation
            })
        });
        match (self.failure, applied) {
            (Some(failure), _) => ApplyState::Failed(failure),
            (None, Some(condition)) if condition.is_true() && self.is_held => {
                ApplyState::Blocked("its rollout keeps it on an earlier revision")
            }
            (None, Some(condition)) if condition.is_true() => ApplyState::Applied,
            (None, Some(condition)) => ApplyState::Failed(&condition.message),
            _ if self.work.is_some_and(|work| work.spec.suspend_dispatching == Some(true)) => {
                ApplyState::Blocked("dispatching is suspended")
            }
            _ if !self.is_ready => ApplyState::Blocked("the cluster is not Ready"),
            _ => ApplyState::Pending,
        }
    }

    pub fn item(&self) -> AggregatedStatusItem {
        let status = self.work.and_then(|work| work.status.as_ref());
        let reflected = status.and_then(|status| status.manifest_statuses.first());
        let (applied, applied_message) = match self.apply_state() {
            ApplyState::Failed(cause) => (false, cause.into()),
            _ => (status.is_some_and(|status| status.conditions.is_true(APPLIED)), String::new()),
        };
        let health = if self.is_ready { reflected.and_then(|manifest| manifest.health) } else { None };
        AggregatedStatusItem {
            cluster_name: self.cluster.into(),
            status: reflected.and_then(|manifest| manifest.status.as_ref()).map(without_nulls),
            applied,
            applied_message,
            health: Some(health.unwrap_or(Health::Unknown)),
        }
    }
}

fn reflected(item: &AggregatedStatusItem) -> Value {
    item.status.as_ref().and_then(|status| status.parse().ok()).unwrap_or_default()
}

fn old_pods(status: &Value) -> i64 {
    status["replicas"].as_i64().zip(status["updatedReplicas"].as_i64()).map_or(0, |(all, new)| all.saturating_sub(new))
}

/// Whether a copy is healthy and has no old pods left. Health alone is not enough: Karmada's rule calls a Deployment of
/// one replica healthy while its old pod stands in for a new one that never starts.
pub fn is_rolled_out(item: &AggregatedStatusItem) -> bool {
    item.health == Some(Health::Healthy) && old_pods(&reflected(item)) <= 0
}

/// What a copy that isn't rolled out says is wrong with it.
pub fn unhealthy_reason(item: &AggregatedStatusItem) -> String {
    let status = reflected(item);
    let rank = |condition: &Value| match (condition.str_at(&["type"]), condition.str_at(&["status"])) {
        ("ReplicaFailure" | "Failed" | "Degraded" | "Stalled", "True") => Some(0),
        ("Progressing", "False") => Some(1),
        ("Available" | "Ready", "False") => Some(2),
        _ => None,
    };
    let conditions = status["conditions"].as_array().into_iter().flatten();
    let worst = conditions.filter_map(|condition| Some((rank(condition)?, condition))).min_by_key(|(rank, _)| *rank);
    let count = |field: &str| status[field].as_i64().unwrap_or_default();
    match worst.map(|(_, condition)| [condition.str_at(&["reason"]), condition.str_at(&["message"])]) {
        Some([reason, message]) if !reason.is_empty() && !message.is_empty() => format!("{reason}: {message}"),
        Some([reason, message]) if !reason.is_empty() || !message.is_empty() => format!("{reason}{message}"),
        _ if item.health == Some(Health::Healthy) => "its old pods have not been replaced".into(),
        _ if item.health != Some(Health::Unhealthy) => "its health is unknown".into(),
        _ if status["specReplicas"].is_i64() => {
            let [size, updated, ready] = ["specReplicas", "updatedReplicas", "readyReplicas"].map(count);
            format!("of {size} replicas, {updated} are updated and {ready} are ready")
        }
        _ => "it is not healthy".into(),
    }
}

pub fn summarize(reports: &[ClusterReport]) -> BindingSummary {
    let mut reports = reports.to_vec();
    reports.sort_by_key(|report| report.cluster);
    let targets = || reports.iter().filter(|report| report.is_target);
    let unapplied: Vec<String> = targets()
        .filter_map(|report| match report.apply_state() {
            ApplyState::Applied => None,
            ApplyState::Failed(cause) | ApplyState::Blocked(cause) => Some(format!("{}: {cause}", report.cluster)),
            ApplyState::Pending => Some(format!("{}: no report yet", report.cluster)),
        })
        .collect();
    let not_applied = |message: String| Condition::new(FULLY_APPLIED, false, "FullyAppliedFailed", message);
    let fully_applied = match unapplied.len() {
        0 if targets().next().is_none() => not_applied("No cluster is targeted.".into()),
        0 => Condition::new(FULLY_APPLIED, true, "FullyAppliedSuccess", "Every target cluster has its copy."),
        count if count <= MAX_LISTED => not_applied(unapplied.join("; ")),
        count => not_applied(format!("{}; and {} more", unapplied[..MAX_LISTED].join("; "), count - MAX_LISTED)),
    };
    BindingSummary {
        items: reports.iter().map(ClusterReport::item).collect(),
        fully_applied,
        is_settled: unapplied.is_empty(),
        awaits_reports: targets().any(|report| matches!(report.apply_state(), ApplyState::Pending)),
    }
}

impl BindingSummary {
    /// The items, as if their copies came from this generation of the template. Releasing a claim can move the
    /// template's generation, but rewrites no copy.
    pub fn items_at_generation(&self, generation: i64) -> Vec<AggregatedStatusItem> {
        let with_generation = |status: &RawJson| {
            let mut status: Value = status.parse().ok()?;
            *status.get_mut("resourceTemplateGeneration")? = generation.into();
            Some(RawJson::from(&status))
        };
        let at_generation = |item: &AggregatedStatusItem| AggregatedStatusItem {
            status: item.status.as_ref().and_then(with_generation).or_else(|| item.status.clone()),
            ..item.clone()
        };
        self.items.iter().map(at_generation).collect()
    }

    pub fn record(&self, status: &mut BindingStatus, now: Time) {
        status.aggregated_status.clone_from(&self.items);
        set_condition(&mut status.conditions, self.fully_applied.clone(), now);
    }
}

impl Outcome {
    /// The Scheduled condition for this outcome.
    pub fn condition(&self) -> Condition {
        match self {
            Self::Placed => Condition::new(SCHEDULED, true, "Success", "It has its clusters."),
            Self::Held { unknown, kept } => {
                let unknown = unknown.join(", ");
                let kept = kept.join(", ");
                let message = format!(
                    "The policy names {unknown}, but no such Cluster exists, so the copy in {kept} is kept. Correct or remove that name."
                );
                Condition::new(SCHEDULED, true, "WithdrawalHeld", message)
            }
            Self::NoClusterFit(message) => Condition::new(SCHEDULED, false, "NoClusterFit", message),
            Self::Unschedulable(message) => Condition::new(SCHEDULED, false, "Unschedulable", message),
            Self::Unsupported(message) => Condition::new(SCHEDULED, false, "SchedulerError", message),
        }
    }

    pub fn record(&self, binding: &ResourceBinding, status: &mut BindingStatus, now: Time) {
        let condition = self.condition();
        let generation = binding.metadata.generation.unwrap_or_default();
        if condition.is_true() && status.scheduler_observed_generation != generation {
            // A reschedule request from a clock that is slightly ahead must not look unanswered to the next scheduler.
            let is_near = |triggered_at: &Time| triggered_at.timestamp().duration_since(now.timestamp()) <= CLOCK_SKEW;
            let time = binding.spec.reschedule_triggered_at.filter(is_near).max(Some(now));
            status.scheduler_observed_generation = generation;
            status.last_scheduled_time = time;
        }
        status.scheduler_observing_affinity_name = schedule::group_in_use(binding).into();
        set_condition(&mut status.conditions, condition, now);
    }
}

/// Sets a condition. A success keeps its stored message, so that Karmada's wording causes no write. A failure's message
/// is updated whenever it changes.
fn set_condition(conditions: &mut Conditions, condition: Condition, now: Time) {
    if condition.reason.ends_with("Success") {
        conditions.set_unless_equivalent(condition, now)
    } else {
        conditions.set(condition, now)
    }
}

/// A merge patch can't store a null, so one here would look like a change for ever.
fn without_nulls(status: &RawJson) -> RawJson {
    match status.as_str().contains("null").then(|| status.parse()) {
        Some(Ok(mut value)) => {
            strip(&mut value, &Value::is_null);
            RawJson::from(&value)
        }
        _ => status.clone(),
    }
}

/// Whether the template has this status already. For its own kinds, a server drops zero and empty values.
pub fn has_status(template: &Value, status: &Value) -> bool {
    let group = template.group_kind().0;
    let is_built_in = !group.contains('.') || group.ends_with(".k8s.io");
    let is_blank = |value: &Value| match value {
        Value::Null => true,
        _ if !is_built_in => false,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_i64() == Some(0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
    };
    let without_blanks = |status: &Value| {
        let mut status = status.clone();
        strip(&mut status, &is_blank);
        Some(status).filter(|status| !is_blank(status))
    };
    template["status"] == *status || without_blanks(&template["status"]) == without_blanks(status)
}

fn strip(value: &mut Value, is_unwanted: &dyn Fn(&Value) -> bool) {
    match value {
        Value::Object(fields) => fields.retain(|_, field| {
            strip(field, is_unwanted);
            !is_unwanted(field)
        }),
        Value::Array(items) => items.iter_mut().for_each(|item| strip(item, is_unwanted)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// A Work at generation 2.
    fn work(applied: &str, observed_generation: Option<i64>) -> Work {
        let condition = json!({"type": "Applied", "status": applied, "reason": "R", "message": "quota exceeded",
                               "lastTransitionTime": "2026-01-01T00:00:00Z", "observedGeneration": observed_generation});
        let identifier = json!({"ordinal": 0, "version": "v1", "kind": "Pod", "resource": "", "name": "a"});
        let reflected =
            json!({"identifier": identifier, "health": "Healthy", "status": {"list": [{"a": null, "b": 1}]}});
        let work = json!({"metadata": {"generation": 2}, "spec": {}, "status": {"conditions": [condition], "manifestStatuses": [reflected]}});
        serde_json::from_str(&work.to_string()).unwrap()
    }

    fn target(work: Option<&Work>) -> ClusterReport<'_> {
        ClusterReport { cluster: "m1", is_target: true, is_ready: true, work, failure: None, is_held: false }
    }

    #[test]
    fn fully_applied_needs_the_latest_work_applied_and_names_each_cluster_without_it() {
        let current = work("True", Some(2));
        let by_karmada = work("True", None);
        let stale = work("True", Some(1));
        let refused = work("False", Some(2));
        for (report, message, awaits_reports) in [
            (target(Some(&current)), None, false),
            (target(Some(&by_karmada)), None, false),
            (target(Some(&stale)), Some("m1: no report yet"), true),
            (target(None), Some("m1: no report yet"), true),
            (target(Some(&refused)), Some("m1: quota exceeded"), false),
            (ClusterReport { is_ready: false, ..target(Some(&stale)) }, Some("m1: the cluster is not Ready"), false),
            (
                ClusterReport { failure: Some("bad override"), ..target(Some(&current)) },
                Some("m1: bad override"),
                false,
            ),
            (
                ClusterReport { is_held: true, ..target(Some(&current)) },
                Some("m1: its rollout keeps it on an earlier revision"),
                false,
            ),
            (ClusterReport { is_target: false, ..target(Some(&current)) }, Some("No cluster is targeted."), false),
        ] {
            let BindingSummary { fully_applied, awaits_reports: awaits, .. } = summarize(&[report]);
            assert_eq!(
                ((!fully_applied.is_true()).then_some(fully_applied.message.as_str()), awaits),
                (message, awaits_reports)
            );
        }
    }

    #[test]
    fn an_unreachable_member_keeps_its_numbers_but_not_its_health() {
        let work = work("True", Some(2));
        let item = |is_ready| summarize(&[ClusterReport { is_ready, ..target(Some(&work)) }]).items.remove(0);
        assert_eq!((item(true).health, item(false).health), (Some(Health::Healthy), Some(Health::Unknown)));
        assert_eq!(item(false).status.unwrap().as_str(), r#"{"list":[{"b":1}]}"#);
    }

    #[test]
    fn blank_fields_are_no_difference_only_where_the_server_drops_them() {
        let built_in = json!({"apiVersion": "apps/v1"});
        let custom = json!({"apiVersion": "example.com/v1"});
        assert!(has_status(&built_in, &json!({"replicas": 0, "loadBalancer": {"ingress": []}})));
        assert!(!has_status(&built_in, &json!({"replicas": 1})));
        assert!(!has_status(&custom, &json!({"up": 0})));
    }
}
