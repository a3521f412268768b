//! The second stage: gives a claimed template its binding.
//!
//! A binding is written once, whole: with its ID, its finalizer, its clusters and the parents that depend on it.

use std::sync::Arc;

use keelson_api::{
    config::Operation,
    work::{BindingPriority, ResourceBinding, TargetCluster, Work},
};
use keelson_core::{
    binding::{
        self, WorkloadSize, dependency,
        job::{self, IndexedJob},
    },
    envelope,
    object::{ObjectExt, ObjectId, meta::MetaExt, names},
    policy::claim::{Claim, Policy},
    removal::RemovalRecord,
    schedule::{peers, selects},
    work::{self, render},
};
use keelson_runtime::Key;
use keelson_state::{
    HubView, Templates,
    events::{Audience, Event},
    priority_class_kind,
};
use serde_json::Value;

use crate::{
    Changes, Error, Write,
    claim::{Claimed, EVENT_SOURCE},
    contention, dependencies, envelopes, new_id, schedule,
};

/// Creates or updates the template's binding. A template with no active policy has one only if a parent needs it.
pub async fn binding(view: &dyn HubView, claimed: &Claimed) -> Result<Changes, Error> {
    let template = &claimed.template;
    let old = view.binding_of(&ObjectId::of(template));
    let parents = dependencies::parents(view, template, old.as_deref()).await?;
    let is_wanted = claimed.is_active || !parents.is_empty();
    let mut new = match old.as_deref() {
        // The template is reconciled again when that binding has gone.
        Some(old) if old.metadata.is_deleting() || is_for_earlier_template(old, template) => {
            return Ok(Changes::default());
        }
        Some(old) if is_wanted && job::is_for_earlier_run(old, template) => {
            return end_earlier_run(view, old, template).await;
        }
        Some(old) => old.clone(),
        None if is_wanted => new_binding(view, claimed).await?,
        None => return Ok(Changes::default()),
    };

    Claim::write(claimed.policy.as_ref().map(|policy| &policy.claim), &mut new.metadata);
    let active_policy = if claimed.is_active { claimed.policy.as_deref() } else { None };
    let mut changes = Changes::default();
    if let Some(policy) = active_policy {
        binding::apply_policy(&mut new, policy);
        if view.settings().schedules_by_priority {
            match set_priority(view, &mut new, policy) {
                // What runs must go on following its edits, and failing over.
                Err(error) if old.is_some() => changes.events = failure_events(template, &error),
                outcome => outcome?,
            }
        }
    }
    let mut indexed_job = None;
    if claimed.policy.is_some() && new.spec.placement.is_some() {
        let mut size = WorkloadSize::default();
        if !was_placed_without_size_rule(&new, claimed) {
            size = workload_size(view, template).await?;
        }
        indexed_job = job::keep_whole(&mut new.spec, template, &mut size);
        binding::set_template(&mut new, template, &claimed.fingerprint, size);
        if view.settings().workload_affinity {
            new.spec.workload_affinity_groups = peers::groups_of(&new.spec, template);
        }
        dependencies::update_list(view, &mut new, template).await?;
    } else if !parents.is_empty() {
        let size = WorkloadSize::of(&new.spec);
        binding::set_template(&mut new, template, &claimed.fingerprint, size);
    }
    let disputed = dependency::attach(&mut new, &parents.iter().map(Arc::as_ref).collect::<Vec<_>>());
    binding::ensure_id_and_finalizer(&mut new.metadata, &new_id());

    let is_left_behind = !new.spec.clusters.is_empty() && !binding::is_current(&new, template, &claimed.fingerprint);
    let conflict = dependencies::conflict_warning(&new, &disputed);
    if old.as_deref() != Some(&new) {
        let scheduling = schedule::schedule(view, old.as_deref(), &mut new).await;
        // Larger requests take quota with no further replica.
        if old.is_some() {
            contention::check_quotas(view, old.as_deref(), &new)?;
        }
        let mut events = policy_events(view, claimed, active_policy, old.as_deref(), &new);
        events.extend(dependencies::events(old.as_deref(), &new, &parents));
        changes = Changes { events: changes.events, ..scheduling.store(old, new) };
        changes.on_success.extend(events.into_iter().chain(conflict));
    } else {
        changes.events.extend(conflict);
    }
    changes.events.extend(indexed_job.map(|outcome| indexed_job_warning(template, outcome)));
    if is_wanted {
        changes.events.extend(envelopes::acts_on_hub_warning(template));
    }
    if claimed.policy.is_some() {
        changes.events.extend(contention::uncounted_warning(view, template));
    }
    if is_left_behind {
        let message =
            "No policy selects it any more, so its copies stay as they were and this edit doesn't reach them.";
        changes.events.push(Event::warning(
            EVENT_SOURCE,
            Audience::of_template(template),
            "ApplyPolicyFailed",
            message,
        ));
    }
    Ok(changes)
}

/// The Warnings for a template whose claim or binding could not be worked out or stored.
pub fn failure_events(template: &Value, error: &Error) -> Vec<Event> {
    let warning = |source, reason| Event::warning(source, Audience::of_template(template), reason, error.to_string());
    let specific = match error {
        Error::Interpreter { operation: Operation::InterpretDependency, .. } => {
            Some(warning(dependencies::EVENT_SOURCE, "GetDependenciesFailed"))
        }
        Error::Interpreter { operation: Operation::InterpretComponent, .. } => {
            Some(warning(EVENT_SOURCE, "GetComponentsFailed"))
        }
        Error::Interpreter { .. } => Some(warning(EVENT_SOURCE, "GetReplicasFailed")),
        _ => None,
    };
    specific.into_iter().chain([warning(EVENT_SOURCE, "ApplyPolicyFailed")]).collect()
}

/// Whether the binding is owned by a template of the same name that has since been deleted.
pub(crate) fn is_for_earlier_template(binding: &ResourceBinding, template: &Value) -> bool {
    binding.metadata.controller().is_some_and(|owner| owner.uid != template.uid())
}

/// Deletes the binding that a deleted Job left behind, and so its copies, for the new Job to get its own.
async fn end_earlier_run(view: &dyn HubView, old: &ResourceBinding, template: &Value) -> Result<Changes, Error> {
    let latest = view.fetch_template(&ObjectId::of(template)).await?;
    if latest.is_none_or(|latest| latest.uid() != template.uid()) {
        return Err(Error::Waiting("the template's latest version"));
    }
    Ok(Write::DeleteBinding(old.clone().into()).into())
}

fn indexed_job_warning(template: &Value, outcome: IndexedJob) -> Event {
    let message = match outcome {
        IndexedJob::Whole => {
            "An Indexed Job can't be divided, because every part would count its indexes from 0. It is placed whole, in \
             one cluster. To use several clusters, write a Job for each."
        }
        IndexedJob::AlreadyDivided => {
            "This Indexed Job was divided earlier, so its first indexes run in every cluster and its last in none. \
             Delete it and submit it again, and it is placed whole."
        }
    };
    Event::warning(EVENT_SOURCE, Audience::of_template(template), "IndivisibleWorkload", message)
}

/// A binding that replaces a lost one starts from the clusters that still have its Works, so that no replica moves.
async fn new_binding(view: &dyn HubView, claimed: &Claimed) -> Result<ResourceBinding, Error> {
    let id = ObjectId::of(&claimed.template);
    let is_free = |name: &String| !view.bindings().contains(&Key::new(&id.namespace, name));
    let name = names::binding_names(&id).into_iter().find(is_free).ok_or(Error::NoFreeBindingName)?;
    let mut binding = ResourceBinding::new(&name, Default::default());
    binding.metadata.namespace = Some(id.namespace.clone()).filter(|namespace| !namespace.is_empty());
    if !claimed.is_active {
        return Ok(binding);
    }
    let placed = envelope::contents_id(&claimed.template).unwrap_or(id);
    // An agent can put a binding's marks on any of its Works, but it can't choose a Work's name.
    let is_placed = |work: &&Arc<Work>| {
        let meta = &work.metadata;
        let has_its_name = meta.name.as_ref().is_some_and(|name| names::work_names(&placed).contains(name));
        has_its_name && !meta.is_deleting() && RemovalRecord::read(meta).is_none()
    };
    // A Work can also be made to outlast its time, so it counts only where the policy allows a copy.
    let governed = claimed.policy.as_ref().map(|policy| binding::with_policy(&binding, policy));
    let is_allowed = |work: &&Arc<Work>| {
        let cluster = work::cluster_of(work).and_then(|name| view.cluster(name));
        cluster.zip(governed.as_ref()).is_none_or(|(cluster, governed)| selects(&governed.spec, &cluster))
    };
    for work in view.works_of(&binding).iter().filter(is_placed).filter(is_allowed) {
        if let Some((cluster, manifest)) = work::cluster_of(work).zip(work::manifest_of(work)) {
            let replicas = view.interpreter().replicas(&manifest).await;
            let replicas = replicas.map_err(Error::interpreting(Operation::InterpretReplica))?.unwrap_or_default();
            binding.spec.clusters.push(TargetCluster { name: cluster.into(), replicas: replicas.count });
        }
    }
    Ok(binding)
}

/// Whether Karmada or an earlier release placed this edit of the template whole, for want of a rule at its version.
/// Sizing it now would divide running copies at a takeover or an upgrade, so that waits for the template's next edit.
fn was_placed_without_size_rule(binding: &ResourceBinding, claimed: &Claimed) -> bool {
    let spec = &binding.spec;
    keelson_interpreter::is_sized_beyond_karmada(&claimed.template)
        && !spec.clusters.is_empty()
        && spec.resource.uid == claimed.template.uid()
        && !render::is_workload(spec)
        && spec.components.is_empty()
        && binding::is_current(binding, &claimed.template, &claimed.fingerprint)
}

async fn workload_size(view: &dyn HubView, template: &Value) -> Result<WorkloadSize, Error> {
    let interpreter = view.interpreter();
    if view.settings().components
        && let Some(components) =
            interpreter.components(template).await.map_err(Error::interpreting(Operation::InterpretComponent))?
    {
        return Ok(WorkloadSize { components, ..Default::default() });
    }
    let replicas = interpreter.replicas(template).await.map_err(Error::interpreting(Operation::InterpretReplica))?;
    let replicas = replicas.unwrap_or_default();
    let mut size =
        WorkloadSize { replicas: replicas.count, requirements: replicas.requirements, components: Vec::new() };
    if view.settings().estimates_quotas {
        size.add_quota_scope(template);
    }
    Ok(size)
}

/// Until the PriorityClasses are listed, a binding keeps the priority that it has.
fn set_priority(view: &dyn HubView, binding: &mut ResourceBinding, policy: &Policy) -> Result<(), Error> {
    let Some(wanted) = &policy.spec.schedule_priority else {
        binding.spec.schedule_priority = None;
        return Ok(());
    };
    let name = &wanted.priority_class_name;
    let class = match view.templates(&priority_class_kind()) {
        Templates::Pending => return Ok(()),
        Templates::Unavailable(cause) => return Err(Error::KindUnavailable(cause)),
        Templates::Listed(all) => all.get(&Key::new("", name)).ok_or_else(|| Error::NoPriorityClass(name.clone()))?,
    };
    let priority = class.object.parse::<Value>()?.int_at(&["value"]).try_into().unwrap_or_default();
    binding.spec.schedule_priority = Some(BindingPriority { priority });
    Ok(())
}

/// The events for a binding that has gained, changed or lost its policy.
fn policy_events(
    view: &dyn HubView,
    claimed: &Claimed,
    active_policy: Option<&Policy>,
    old: Option<&ResourceBinding>,
    new: &ResourceBinding,
) -> Vec<Event> {
    let mut events = Vec::new();
    let audience = || Audience::of_template(&claimed.template);
    let old_claim = old.and_then(|old| Claim::read(&old.metadata));
    if let Some(policy) = active_policy
        && (old_claim.as_ref() != Some(&policy.claim) || old.is_none_or(|old| old.spec.placement != new.spec.placement))
    {
        events.push(Event::normal(
            EVENT_SOURCE,
            audience(),
            "ApplyPolicySucceed",
            format!("{} applies.", policy.claim),
        ));
    }
    if old.is_none() && new.spec.replicas > 0 {
        let message = format!("It asks for {} replicas.", new.spec.replicas);
        events.push(Event::detail(EVENT_SOURCE, audience(), "GetReplicasSucceed", message));
    }
    if claimed.policy.is_none()
        && !new.spec.clusters.is_empty()
        && let Some(former) = view.claiming_policy(old_claim)
    {
        let message = "Objects that it placed now have no policy. Their copies keep running, and follow overrides but \
                       not edits. Delete the templates to remove them.";
        events.push(Event::warning(EVENT_SOURCE, Audience::of_policy(&former), "CopiesLeftRunning", message));
    }
    events
}
