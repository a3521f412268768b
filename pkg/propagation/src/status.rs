//! The last stage: gathers a binding's Works into its status, and that into its template's status.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use keelson_api::{
    config::Operation,
    keys::annotation,
    meta::{Condition, Time},
    work::{BindingStatus, FULLY_APPLIED, PASSED_OVER, ResourceBinding},
};
use keelson_core::{
    binding, cluster,
    object::{ObjectExt, ObjectId, meta::MetaExt},
    policy::claim::{self, Claim},
    removal::RemovalRecord,
    rollout::template_status::{self, RolloutNotice},
    schedule::{self, Outcome},
    status::{self, BindingSummary, ClusterReport, autoscaled},
};
use keelson_interpreter::{DuplicatedStatus, Reports};
use keelson_state::{
    HubView, RenderOutcome,
    events::{Audience, Event, source_for},
};

use crate::{Changes, Error, Write, schedule::Candidates, works};

fn event_source(binding: &ResourceBinding) -> &'static str {
    source_for(binding, ["resource-binding-status-controller", "cluster-resource-binding-status-controller"])
}

/// All that is known of how one binding stands.
pub struct Collected {
    /// Whether a result is due within moments, which would outdate a status that is written now.
    pub awaits_results: bool,
    binding: Arc<ResourceBinding>,
    summary: BindingSummary,
    status: BindingStatus,
    /// Whether every cluster has the binding's latest spec, and no rollout is under way.
    pub is_settled: bool,
    /// The same as `summary`, without the clusters that a complete rollout has deferred. `None` if there are none.
    without_deferred: Option<BindingSummary>,
    rollout: Option<RolloutNotice>,
    now: Time,
}

/// `outcome` is this process's scheduling of the binding, once there is one. With `reports_works` false, as when the
/// bindingStatus controller is off, only that outcome goes into the status.
pub fn collect(
    view: &dyn HubView,
    binding: Arc<ResourceBinding>,
    rendering: &RenderOutcome,
    outcome: Option<Outcome>,
    reports_works: bool,
    now: Time,
) -> Collected {
    let summary = summarize(view, &binding, rendering, &[]);
    let without_deferred =
        (!rendering.deferred.is_empty()).then(|| summarize(view, &binding, rendering, &rendering.deferred));
    let mut awaits_results = summary.awaits_reports || !rendering.is_from_latest_template;
    let mut status = binding.status.clone().unwrap_or_default();
    if view.is_scheduler_for(&binding) {
        match outcome {
            Some(outcome) => outcome.record(&binding, &mut status, now),
            None => awaits_results = true,
        }
    }
    if reports_works {
        summary.record(&binding, &mut status, now);
        match passed_over(view, &binding) {
            Some(message) => status.conditions.set(Condition::new(PASSED_OVER, true, "ClusterUnfit", message), now),
            None => status.conditions.remove(PASSED_OVER),
        }
    }
    let is_scheduled = binding.spec.placement.is_none()
        || !binding.spec.clusters.is_empty()
        || status.scheduler_observed_generation >= binding.metadata.generation.unwrap_or_default();
    let is_applied = without_deferred.as_ref().unwrap_or(&summary).is_settled;
    let rollout = rendering.rollout.clone();
    let is_settled = is_applied && rendering.is_from_latest_template && rollout.is_none() && is_scheduled;
    // A release takes an edit in within moments.
    awaits_results |= rendering.awaits_release;
    Collected { awaits_results, binding, summary, status, is_settled, without_deferred, rollout, now }
}

fn passed_over(view: &dyn HubView, binding: &ResourceBinding) -> Option<String> {
    // Nearly every binding ends here, without a look at the fleet.
    if schedule::named_without_copy(binding).is_empty() || Claim::read(&binding.metadata).is_none() {
        return None;
    }
    schedule::passed_over(binding, &Candidates::for_binding(view, binding).fleet(), view.settings().scheduling())
}

/// The `deferred` clusters are not waited for. Their copies count only if they hold a share of the replicas.
fn summarize(
    view: &dyn HubView,
    binding: &ResourceBinding,
    rendering: &RenderOutcome,
    deferred: &[String],
) -> BindingSummary {
    let works = view.works_of(binding);
    let held_back: HashSet<&str> = rendering.held_back.iter().map(String::as_str).collect();
    let unwritten: HashMap<&str, &str> = rendering.unwritten.iter().map(|(name, cause)| (&**name, &**cause)).collect();
    // Of several failures in one cluster, the first counts.
    let failures: HashMap<&str, &str> =
        rendering.failures.iter().rev().map(|(name, cause)| (&**name, &**cause)).collect();
    let report = |name, is_target| ClusterReport {
        cluster: name,
        is_target,
        is_ready: view.cluster(name).is_some_and(|cluster| cluster::is_ready(&cluster)),
        work: None,
        failure: failures.get(name).copied(),
        is_held: held_back.contains(name),
        unwritten: unwritten.get(name).copied(),
    };
    let targets = binding::targets(&binding.spec).into_iter().map(|target| target.name.as_str());
    let mut reports: BTreeMap<&str, ClusterReport> = targets.map(|name| (name, report(name, true))).collect();
    for (name, work) in works::by_cluster(&works) {
        if reports.contains_key(name) || !RemovalRecord::is_kept(&work.metadata) {
            reports.entry(name).or_insert_with(|| report(name, false)).work = Some(work);
        }
    }
    for name in deferred {
        match reports.get_mut(name.as_str()) {
            Some(report) if schedule::is_divided(&binding.spec) => report.is_target = false,
            _ => drop(reports.remove(name.as_str())),
        }
    }
    status::summarize(&reports.into_values().collect::<Vec<_>>())
}

impl Collected {
    /// Writes the binding's status, if it has changed, and warns of what that says is wrong.
    pub fn binding_status(&self) -> Changes {
        let Self { binding, status, .. } = self;
        let none = BindingStatus::default();
        let old = binding.status.as_ref().unwrap_or(&none);
        let mut changes = Changes { events: self.warnings(), ..Default::default() };
        if status == old {
            return changes;
        }
        changes.writes.push(Write::BindingStatus { binding: binding.clone(), status: status.clone() });
        if status.conditions.is_true(FULLY_APPLIED) && !old.conditions.is_true(FULLY_APPLIED) {
            let message = "Every target cluster has its copy.";
            let audience = Audience::of_binding(binding);
            changes.on_success.push(Event::normal(event_source(binding), audience, "AggregateStatusSucceed", message));
        }
        changes
    }

    /// The hub gives these, and not the executor, so that an agent needs no rights in the template's namespace.
    fn warnings(&self) -> Vec<Event> {
        let binding = &self.binding;
        let warning =
            |reason, message| Event::warning(event_source(binding), Audience::of_binding(binding), reason, message);
        let mut warnings = Vec::new();
        for (cluster, cause) in &self.summary.degraded {
            warnings.push(warning("CopyUnhealthy", format!("Its copy in {cluster} is unhealthy: {cause}")));
        }
        if let Some(condition) = self.status.conditions.get(PASSED_OVER) {
            warnings.push(warning("ClusterPassedOver", condition.message.clone()));
        }
        warnings
    }

    /// Writes the template's status, if it has changed. `duplicated` says how whole copies are counted, unless the
    /// binding's policy chooses.
    pub async fn template_status(&self, view: &dyn HubView, duplicated: DuplicatedStatus) -> Result<Changes, Error> {
        let binding = &*self.binding;
        let Some(mut template) = view.template(&ObjectId::from(&binding.spec.resource))? else {
            return Ok(Changes::default());
        };
        if template.is_deleting() || ![template.uid(), ""].contains(&binding.spec.resource.uid.as_str()) {
            return Ok(Changes::default());
        }
        let is_current = binding::is_current(binding, &template, &claim::fingerprint(&template));
        let settled = self.is_settled && is_current;
        let summary = self.without_deferred.as_ref().unwrap_or(&self.summary);
        let is_credited = settled && (binding::has_lost_policy(binding) || self.without_deferred.is_some());
        let credited = is_credited.then(|| summary.items_at_generation(template.generation()));
        let chosen = binding.metadata.annotation(annotation::DUPLICATED_STATUS).and_then(|text| text.parse().ok());
        let counting =
            if schedule::is_divided(&binding.spec) { DuplicatedStatus::Sum } else { chosen.unwrap_or(duplicated) };
        let items = credited.as_deref().unwrap_or(summary.items_to_aggregate());
        let reports = Reports { items, settled, counting };
        let aggregated = view.interpreter().aggregate_status(&template, &reports).await;
        let mut aggregated = aggregated.map_err(Error::interpreting(Operation::AggregateStatus))?;
        if schedule::is_divided(&binding.spec) && autoscaled::is_autoscaled(&template) && !items.is_empty() {
            autoscaled::scale_to_template(
                &template,
                items,
                aggregated.get_or_insert_with(|| template["status"].clone()),
            );
        }
        if self.rollout.is_some() || template_status::has_notice(&template) {
            // A failure must not be laid at the door of a later edit.
            let notice = self.rollout.as_ref().filter(|_| is_current);
            let status = aggregated.get_or_insert_with(|| template["status"].clone());
            template_status::show(&template, status, notice, self.now);
        }
        match aggregated {
            Some(status) if !status::has_status(&template, &status) => {
                template.map_at(&[]).insert("status".into(), status);
                Ok(Write::TemplateStatus(template).into())
            }
            _ => Ok(Changes::default()),
        }
    }

    /// The Warning for a status that could not be worked out or stored.
    pub fn failure_event(&self, error: &Error) -> Event {
        let message = match error {
            Error::NoStatusSubresource(_) => format!("Its status can't be written: {error}."),
            _ => format!("Its status is out of date: {error}"),
        };
        Event::warning(
            event_source(&self.binding),
            Audience::of_binding(&self.binding),
            "AggregateStatusFailed",
            message,
        )
    }
}
