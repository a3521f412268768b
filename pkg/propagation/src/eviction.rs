//! Opens and ends a binding's eviction tasks. Each edit is scheduled before it is written, so one write stores both.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use jiff::Timestamp;
use keelson_api::{
    meta::{Condition, Time},
    work::ResourceBinding,
};
use keelson_core::{
    binding,
    failover::{self, ClusterCopies, ClusterCopy, EVICTION_HELD, EvictionCause, EvictionProgress},
    object::{ObjectId, meta::MetaExt},
    policy::claim::{self, Claim},
    work,
};
use keelson_state::{
    HubView,
    events::{Audience, Event, source_for},
};

use crate::{
    Changes, Error, Write,
    schedule::{self, Scheduling},
};

const FAILED: &str = "EvictWorkloadFromClusterFailed";

/// The clusters that a binding targets or is being evicted from, each with its Work.
pub fn copies(view: &dyn HubView, binding: &ResourceBinding) -> ClusterCopies {
    let works = view.works_of(binding);
    // Of several Works in one cluster, the first counts.
    let staying = works.iter().rev().filter(|work| !work.metadata.is_deleting());
    let works: HashMap<&str, _> = staying.filter_map(|work| Some((work::cluster_of(work)?, work))).collect();
    let copy = |name: &String| {
        let work = works.get(name.as_str()).copied();
        (name.clone(), ClusterCopy { cluster: view.cluster(name), work: work.cloned() })
    };
    let targets = binding.spec.clusters.iter().map(|target| &target.name);
    targets.chain(binding.spec.graceful_eviction_tasks.iter().map(|task| &task.from_cluster)).map(copy).collect()
}

/// Opens a task for each cluster in `leaving` that the binding has room for. If it has none, or the state that the policy
/// wants preserved can't be read, there is no write, and the error comes with the changes that report it.
pub async fn start(
    view: &dyn HubView,
    binding: &Arc<ResourceBinding>,
    leaving: &[String],
    cause: EvictionCause,
    now: Timestamp,
) -> (Changes, Result<(), Error>) {
    let (source, why) = match cause {
        EvictionCause::Taint(_) => ("taint-manager", "has a NoExecute taint that it does not tolerate"),
        EvictionCause::Application => (cause.producer(binding), "has had an unhealthy copy for too long"),
    };
    let audience = || Audience::of_binding(binding);
    if !view.enforced_quotas(&binding.spec.resource.namespace).is_empty() && is_behind_template(view, binding) {
        let message = "It stays for now. Its template's last edit has yet to be accepted, and until then no replacement \
                       can be made. The template's events say why.";
        let events = vec![Event::warning(source, audience(), FAILED, message)];
        return (Changes { events, ..Default::default() }, Err(Error::Waiting("its template's last edit")));
    }
    let copies = copies(view, binding);
    let from: Vec<_> = leaving.iter().filter_map(|name| Some((name.as_str(), copies.get(name)?))).collect();
    let mut new = ResourceBinding::clone(binding);
    if let Err(error) = failover::evict(&mut new, &from, cause, view.settings().state_injection, now) {
        let events = vec![Event::warning(source, audience(), FAILED, error.to_string())];
        return (Changes { events, ..Default::default() }, Err(error.into()));
    }
    let remaining: HashSet<&String> = new.spec.clusters.iter().map(|target| &target.name).collect();
    let (waiting, started): (Vec<_>, Vec<_>) = leaving.iter().partition(|name| remaining.contains(name));
    if started.is_empty() && !waiting.is_empty() {
        let message = format!(
            "It has yet to leave {} clusters. Its binding has no room for more eviction tasks until some have ended.",
            waiting.len()
        );
        let events = vec![Event::warning(source, audience(), FAILED, message)];
        return (Changes { events, ..Default::default() }, Err(Error::Waiting("room for an eviction task")));
    }
    let mut changes = store(schedule_if_changed(view, binding, &mut new).await, binding, new, source);
    changes.on_success.extend(started.iter().map(|cluster| {
        Event::normal(source, audience(), "EvictionStarted", format!("It is leaving {cluster}, which {why}."))
    }));
    (changes, Ok(()))
}

/// Whether the detector has yet to store an edit, as when a quota refuses it. No Work is rendered meanwhile.
fn is_behind_template(view: &dyn HubView, binding: &ResourceBinding) -> bool {
    let template = view.template(&ObjectId::from(&binding.spec.resource)).ok().flatten();
    Claim::read(&binding.metadata).is_some()
        && template.is_some_and(|template| !binding::is_current(binding, &template, &claim::fingerprint(&template)))
}

/// The manager's flags that decide when an eviction task ends.
#[derive(Clone, Copy)]
pub struct GracefulSettings {
    /// How long an evicted copy waits for a healthy replacement, unless its task says otherwise.
    pub timeout: Duration,
    pub evicts_for_taints: bool,
}

/// Ends the tasks whose copies have been replaced, or may stay after all. `is_rendered` says that every Work was rendered
/// from this generation of the binding.
pub async fn finish(
    view: &dyn HubView,
    binding: &Arc<ResourceBinding>,
    is_rendered: bool,
    settings: GracefulSettings,
    now: Timestamp,
) -> (EvictionProgress, Changes) {
    let copies = &copies(view, binding);
    let attempt = |may_return| async move {
        let settings = failover::Settings {
            when_no_cluster_fits: view.settings().when_no_cluster_fits,
            timeout: settings.timeout,
            evicts_for_taints: settings.evicts_for_taints,
            may_return,
            has_other_scheduler: !view.is_scheduler_for(binding),
        };
        let progress = failover::check_progress(binding, copies, is_rendered, settings, now);
        let mut new = ResourceBinding { spec: progress.spec.clone(), ..ResourceBinding::clone(binding) };
        // karmada-scheduler would find the counts in order, and leave its last failure standing.
        if !progress.returned.is_empty() && !view.is_scheduler_for(&new) {
            new.spec.reschedule_triggered_at = Some(now.into());
        }
        let scheduling = schedule_if_changed(view, binding, &mut new).await;
        (progress, new, scheduling)
    };
    let (mut progress, mut new, mut scheduling) = attempt(true).await;
    // A copy that the scheduler would drop as soon as it returned is safer under its task.
    if !progress.returned.iter().all(|name| new.spec.clusters.iter().any(|target| target.name == *name)) {
        // It may hold the turn that the second attempt needs.
        drop(scheduling);
        (progress, new, scheduling) = attempt(false).await;
    }

    let source = graceful_source(binding);
    let mut changes = store(scheduling, binding, new, source);
    let event = |reason, message| Event::normal(source, Audience::of_binding(binding), reason, message);
    for cluster in &progress.left {
        changes.on_success.push(event("EvictWorkloadFromClusterSucceed", format!("It has left {cluster}.")));
    }
    for cluster in &progress.returned {
        let message = format!("It stays in {cluster}: the reason to leave has gone, and nothing had replaced it.");
        changes.on_success.push(event("EvictionCancelled", message));
    }
    (progress, changes)
}

/// The condition that a binding has while an evicted copy stays for want of a replacement.
pub fn held_condition(binding: &ResourceBinding) -> Option<&Condition> {
    binding.status.as_ref()?.conditions.get(EVICTION_HELD)
}

/// Sets that condition to say `why`, or with `None` removes it.
pub fn report_held(binding: Arc<ResourceBinding>, why: Option<String>, now: Time) -> Changes {
    if held_condition(&binding).map(|held| &held.message) == why.as_ref() {
        return Changes::default();
    }
    let mut status = binding.status.clone().unwrap_or_default();
    match &why {
        Some(why) => status.conditions.set(Condition::new(EVICTION_HELD, true, "NoReplacement", why), now),
        None => status.conditions.remove(EVICTION_HELD),
    }
    let warning = why.map(|why| Event::warning(graceful_source(&binding), Audience::of_binding(&binding), FAILED, why));
    Changes { on_success: Vec::from_iter(warning), ..Write::BindingStatus { binding, status }.into() }
}

fn graceful_source(binding: &ResourceBinding) -> &'static str {
    source_for(
        binding,
        ["resource-binding-graceful-eviction-controller", "cluster-resource-binding-graceful-eviction-controller"],
    )
}

async fn schedule_if_changed(view: &dyn HubView, old: &ResourceBinding, new: &mut ResourceBinding) -> Scheduling {
    if new.spec == old.spec { Scheduling::default() } else { schedule::schedule(view, Some(old), new).await }
}

fn store(scheduling: Scheduling, old: &Arc<ResourceBinding>, new: ResourceBinding, source: &'static str) -> Changes {
    let on_failure = Event::warning(source, Audience::of_binding(old), FAILED, "Its binding was not stored");
    Changes { on_failure: Some(on_failure), ..scheduling.store(Some(old.clone()), new) }
}
