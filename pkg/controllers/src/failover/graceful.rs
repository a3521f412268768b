//! Ends eviction tasks, whoever opened them, and says why one can't end.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use keelson_api::{meta::Condition, work::ResourceBinding};
use keelson_core::failover::{self, EVICTION_HELD, EvictionProgress, Settings};
use keelson_runtime::{
    Key,
    api::Part,
    queue::{Reconciler, Requeue},
};

use super::{Edit, FAILED, SUCCEEDED, at, evicts_for_taints, living_binding, queue, sites};
use crate::{
    Controller,
    error::ReconcileError,
    events::{Audience, Events},
    hub::{Hub, Rendering, index, is_ready, now},
};

const SOURCES: [&str; 2] =
    ["resource-binding-graceful-eviction-controller", "cluster-resource-binding-graceful-eviction-controller"];
/// Nothing is written, and so nothing is announced, when the Works turn out to be current already.
const RENDERING_POLL: Duration = Duration::from_secs(1);

pub(super) async fn run(hub: &Arc<Hub>) {
    let queue = queue(hub, "gracefulEviction");
    // Whatever a Work reports reaches its binding's status, so Works need no subscription.
    let _bindings = hub.caches.bindings.subscribe({
        let queue = queue.clone();
        move |change| {
            if change.new.is_some_and(is_evicting) {
                queue.add(change.key.clone(), change.priority);
            }
        }
    });
    let _clusters = hub.caches.clusters.subscribe({
        let (bindings, queue) = (hub.caches.bindings.clone(), queue.clone());
        move |change| {
            if change.is(|old, new| old.spec.taints != new.spec.taints || is_ready(old) != is_ready(new)) {
                queue.add_all(bindings.keys(index::EVICTING), change.priority);
            }
        }
    });
    queue.run(hub.options.concurrency.clusters, Arc::new(Evictions(hub.clone()))).await;
}

fn is_evicting(binding: &ResourceBinding) -> bool {
    !binding.spec.graceful_eviction_tasks.is_empty() || hold_of(binding).is_some()
}

fn hold_of(binding: &ResourceBinding) -> Option<&Condition> {
    binding.status.as_ref()?.conditions.get(EVICTION_HELD)
}

struct Evictions(Arc<Hub>);

impl Reconciler for Evictions {
    type Key = Key;
    type Error = ReconcileError;

    async fn reconcile(&self, key: &Key) -> Result<Requeue, ReconcileError> {
        let hub = &self.0;
        let Some(binding) = living_binding(hub, key).filter(|it| is_evicting(it)) else { return Ok(Requeue::Never) };
        // Asked before the Works are read, so that they are no older than the answer.
        let rendering = match hub.runs(Controller::Binding) {
            true => hub.progress.rendering(&binding).unwrap_or_default(),
            false => Rendering { is_current: true, ..Default::default() },
        };
        let is_rendered = rendering.is_current && rendering.failures.is_empty();
        let (assessment, edit) = self.decide(&binding, is_rendered);

        let (events, audience) = (hub.events.by_scope(&binding, SOURCES), Audience::of_binding(&binding));
        let stored = edit.store(hub, &events).await?;
        for cluster in &assessment.left {
            events.announce(&audience, SUCCEEDED, &format!("It has left {cluster}."));
        }
        for cluster in &assessment.returned {
            let message = format!("It stays in {cluster}: the reason to leave has gone, and nothing had replaced it.");
            events.announce(&audience, "EvictionCancelled", &message);
        }
        self.tell(stored.as_ref().unwrap_or(&binding), assessment.held, &events).await?;
        Ok(if rendering.is_current { at(assessment.deadline) } else { Requeue::After(RENDERING_POLL) })
    }
}

impl Evictions {
    fn decide<'a>(&self, binding: &'a ResourceBinding, is_rendered: bool) -> (EvictionProgress, Edit<'a>) {
        let (hub, sites) = (&self.0, sites(&self.0, binding));
        let attempt = |may_return| {
            let settings = Settings {
                when_no_cluster_fits: hub.options.when_no_cluster_fits,
                timeout: hub.options.failover.graceful_timeout,
                evicts_for_taints: evicts_for_taints(&hub.options),
                may_return,
            };
            let assessment = failover::check_progress(binding, &sites, is_rendered, settings, Timestamp::now());
            let mut new = ResourceBinding { spec: assessment.spec.clone(), ..binding.clone() };
            // karmada-scheduler would find the counts in order, and leave its last failure standing.
            if !assessment.returned.is_empty() && !hub.schedules(&new) {
                new.spec.reschedule_triggered_at = Some(now());
            }
            (assessment, Edit::schedule(hub, binding, new))
        };
        let (assessment, edit) = attempt(true);
        // A copy that the scheduler would drop on its return is safer under its task.
        let is_kept = |name: &String| edit.new.spec.clusters.iter().any(|target| target.name == *name);
        if assessment.returned.iter().all(is_kept) { (assessment, edit) } else { attempt(false) }
    }

    async fn tell(&self, old: &ResourceBinding, held: Option<String>, events: &Events) -> Result<(), ReconcileError> {
        if hold_of(old).map(|hold| &hold.message) == held.as_ref() {
            return Ok(());
        }
        let mut new = old.clone();
        let conditions = &mut new.status.get_or_insert_default().conditions;
        match &held {
            Some(why) => conditions.set(Condition::new(EVICTION_HELD, true, "NoReplacement", why), now()),
            None => conditions.remove(EVICTION_HELD),
        }
        let stored = self.0.caches.bindings.store(&Key::of(old)).update(Part::Status, old, &new).await?;
        if let Some(why) = held.filter(|_| stored.is_some()) {
            events.warn(&Audience::of_binding(old), FAILED, &why);
        }
        Ok(())
    }
}
