//! Moves a Deployment's unschedulable replicas to other clusters, in one write.

use std::sync::Arc;

use keelson_api::{
    meta::Time,
    work::{ResourceBinding, TargetCluster},
};
use keelson_core::schedule::{Outcome, descheduling};
use keelson_state::{
    HubView,
    events::{Audience, Event},
};

use crate::{Changes, schedule::schedule};

const EVENT_SOURCE: &str = "karmada-descheduler";

/// Nothing is taken from a cluster unless another has room for it, and no other replica would move.
pub async fn deschedule(
    view: &dyn HubView,
    binding: Arc<ResourceBinding>,
    unschedulable: &[TargetCluster],
    now: Time,
) -> Changes {
    let mut new = ResourceBinding::clone(&binding);
    let taken = descheduling::take_back(&mut new, unschedulable, now);
    if taken.is_empty() {
        return Changes::default();
    }
    let staying = new.spec.clusters.clone();
    let scheduling = schedule(view, Some(&binding), &mut new).await;
    let share = |name: &str| new.spec.clusters.iter().find(|it| it.name == name).map_or(0, |it| it.replicas);
    let has_moved = scheduling.outcome() == Some(&Outcome::Placed)
        && staying.iter().all(|target| share(&target.name) >= target.replicas);

    let audience = Audience::of_binding(&binding);
    let taken = taken.iter().map(|it| format!("{} in {}", it.replicas, it.name)).collect::<Vec<_>>().join(", ");
    if !has_moved {
        let message = format!("Its unschedulable replicas stay, because no other cluster can take them: {taken}.");
        let events = vec![Event::warning(EVENT_SOURCE, audience, "DescheduleBindingFailed", message)];
        return Changes { events, ..Default::default() };
    }
    let mut changes = scheduling.store(Some(binding), new);
    let message = format!("Its unschedulable replicas have moved to other clusters: {taken}.");
    changes.on_success.push(Event::normal(EVENT_SOURCE, audience, "DescheduleBindingSucceed", message));
    changes
}
