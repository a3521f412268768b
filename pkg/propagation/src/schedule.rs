//! The third stage: chooses a binding's clusters.
//!
//! Whoever changes a binding's spec schedules it before writing, so that one write stores both. The Scheduled condition
//! is left to the status stage.

use std::{collections::BTreeSet, sync::Arc, time::Instant};

use futures::{StreamExt, future::OptionFuture, stream};
use keelson_api::{
    meta::Time,
    work::{ResourceBinding, SCHEDULED},
};
use keelson_core::{
    cluster::estimate::{Demand, Load, RoomQuestion},
    schedule::{self, ClusterInfo, ClusterLimit, Fleet, KnownRoom, Outcome, RoomByCluster, descheduling, peers::Peers},
    work::render,
};
use keelson_state::{
    HubView, ScheduleDecision, SchedulingTurn,
    events::{Audience, Event},
};

use crate::{Changes, Write, contention, cordon};

const EVENT_SOURCE: &str = "default-scheduler";
const ESTIMATES_AT_ONCE: usize = 64;

/// What goes with the write of a binding that has been through [`schedule`].
#[derive(Default)]
pub struct Scheduling {
    /// `None` if another scheduler is responsible for the binding, or none is.
    decision: Option<ScheduleDecision>,
    event: Option<Event>,
}

impl Scheduling {
    pub(crate) fn outcome(&self) -> Option<&Outcome> {
        Some(&self.decision.as_ref()?.outcome)
    }

    pub fn store(self, old: Option<Arc<ResourceBinding>>, new: ResourceBinding) -> Changes {
        let write = Write::Binding { old, new: new.into(), decision: self.decision };
        Changes { on_success: Vec::from_iter(self.event), ..write.into() }
    }
}

/// Schedules a stored binding again, as after a change to a cluster.
pub async fn reschedule(view: &dyn HubView, binding: Arc<ResourceBinding>) -> Changes {
    let mut new = ResourceBinding::clone(&binding);
    schedule(view, Some(&binding), &mut new).await.store(Some(binding), new)
}

/// Puts the clusters and their replicas into `new`, if this process is the one to schedule it.
pub async fn schedule(view: &dyn HubView, old: Option<&ResourceBinding>, new: &mut ResourceBinding) -> Scheduling {
    if !view.is_scheduler_for(new) {
        return Scheduling::default();
    }
    let started = Instant::now();
    let mut candidates = Candidates::for_binding(view, new);
    let turn = candidates.estimate(view, new).await.map(Arc::new);
    let undecided = (!view.enforced_quotas(&new.spec.resource.namespace).is_empty()).then(|| new.clone());
    let mut outcome = schedule::schedule_in_place(new, &candidates.fleet(), view.settings().scheduling());
    if let Some(undecided) = undecided
        // A binding that replaces a lost one comes with the clusters that it is running in.
        && let Err(refusal) = contention::check_quotas(view, old.or(Some(&undecided)), new)
    {
        *new = undecided;
        schedule::shrink_to_template(&mut new.spec);
        outcome = Outcome::QuotaExceeded(refusal.to_string());
    }
    let duration = started.elapsed();
    Scheduling { event: event(old, new, &outcome), decision: Some(ScheduleDecision { outcome, duration, turn }) }
}

/// The clusters among which one binding is scheduled.
pub struct Candidates {
    clusters: Vec<Arc<ClusterInfo>>,
    /// The binding's targets that have no Cluster but still have their execution namespace, as in the middle of a restore.
    absent: Vec<String>,
    /// The cordoned clusters in which a copy names the binding's template.
    needed_in: Vec<String>,
    limit: Option<ClusterLimit>,
    peers: Option<Peers>,
    room: RoomByCluster,
}

impl Candidates {
    pub fn for_binding(view: &dyn HubView, binding: &ResourceBinding) -> Self {
        let clusters = view.cluster_infos();
        let mut absent: BTreeSet<_> = binding.spec.clusters.iter().map(|target| target.name.as_str()).collect();
        for cluster in &clusters {
            absent.remove(cluster.name());
        }
        let absent = absent.into_iter().filter(|name| view.has_execution_namespace(name)).map(String::from).collect();
        let tainted = clusters.iter().filter(|info| !info.cluster().spec.taints.is_empty());
        let needing = tainted.filter(|info| cordon::is_needed_in(view, binding, info.cluster()));
        let needed_in = needing.map(|info| info.name().into()).collect();
        let limit = view.cluster_limit(&binding.spec.resource.namespace);
        let avoided = descheduling::avoided(&binding.metadata, Time::now()).into_keys();
        let room = avoided.map(|name| (name, KnownRoom { at_most: Some(0), assumed: Vec::new() })).collect();
        Self { clusters, absent, needed_in, limit, peers: contention::peers(view, binding), room }
    }

    /// Adds the assumed loads and the members' estimates, if the decision depends on them. A cluster that gives no
    /// estimate goes by its summary.
    pub(crate) async fn estimate(&mut self, view: &dyn HubView, binding: &ResourceBinding) -> Option<SchedulingTurn> {
        if view.estimator().is_none() && view.assumptions().is_none() {
            return None;
        }
        let demand = &schedule::demand_to_estimate(binding, &self.fleet(), view.settings().scheduling())?;
        let selected = self.clusters.iter().filter(|info| schedule::selects(&binding.spec, info.cluster()));
        let mut names: Vec<String> = selected.map(|info| info.name().into()).collect();
        names.retain(|name| !self.room.contains_key(name));
        self.room.extend(ask_for_room(view, demand, &names).await);

        // Every other decision waits during the turn, so only a cluster that has been given more since is asked in it.
        let assumptions = view.assumptions()?;
        let turn = assumptions.take_turn().await;
        names.retain(|name| has_grown(&self.room[name].assumed, assumptions.loads_in(name)));
        self.room.extend(ask_for_room(view, demand, &names).await);
        Some(turn)
    }

    pub fn fleet(&self) -> Fleet<'_> {
        Fleet {
            clusters: self.clusters.iter().map(Arc::as_ref).collect(),
            absent: self.absent.iter().map(String::as_str).collect(),
            needed_in: self.needed_in.iter().map(String::as_str).collect(),
            limit: self.limit.as_ref(),
            peers: self.peers.as_ref(),
            room: Some(&self.room).filter(|room| !room.is_empty()),
        }
    }
}

/// Workloads of one size have equal loads, so each earlier load accounts for only one.
fn has_grown(earlier: &[Load], mut loads: Vec<Load>) -> bool {
    for known in earlier {
        if let Some(index) = loads.iter().position(|load| load == known) {
            loads.swap_remove(index);
        }
    }
    !loads.is_empty()
}

async fn ask_for_room(view: &dyn HubView, demand: &Demand, clusters: &[String]) -> Vec<(String, KnownRoom)> {
    let ask = |name: String| async move {
        let assumed = view.assumptions().map(|all| all.loads_in(&name)).unwrap_or_default();
        let counts_quotas = view.settings().estimates_quotas && !demand.namespace.is_empty();
        let question = RoomQuestion { demand: demand.clone(), assumed: assumed.clone(), counts_quotas };
        let at_most = OptionFuture::from(view.estimator().map(|it| it.room(&name, question))).await.flatten();
        (name, KnownRoom { at_most, assumed })
    };
    let asking: Vec<_> = clusters.iter().cloned().map(ask).collect();
    stream::iter(asking).buffer_unordered(ESTIMATES_AT_ONCE).collect().await
}

/// `None` if the binding already shows the same result for the same spec.
fn event(old: Option<&ResourceBinding>, new: &ResourceBinding, outcome: &Outcome) -> Option<Event> {
    if *outcome != Outcome::Placed {
        let message = outcome.condition().message;
        let condition = new.status.as_ref().and_then(|status| status.conditions.get(SCHEDULED));
        let is_known =
            condition.is_some_and(|known| known.message == message) && old.is_some_and(|old| old.spec == new.spec);
        return (!is_known)
            .then(|| Event::warning(EVENT_SOURCE, Audience::of_binding(new), "ScheduleBindingFailed", message));
    }
    if old.is_some_and(|old| old.spec.clusters == new.spec.clusters) {
        return None;
    }
    let shares = new.spec.clusters.iter().map(|target| {
        if render::is_workload(&new.spec) {
            format!("{} ({})", target.name, target.replicas)
        } else {
            target.name.clone()
        }
    });
    let message = if new.spec.clusters.is_empty() {
        "It has no replicas, so it is placed nowhere.".into()
    } else {
        format!("Placed on {}.", shares.collect::<Vec<_>>().join(", "))
    };
    Some(Event::normal(EVENT_SOURCE, Audience::of_binding(new), "ScheduleBindingSucceed", message))
}

#[cfg(test)]
mod tests {
    use keelson_api::work::BindingSpec;

    use super::*;

    #[test]
    fn a_second_workload_of_the_same_size_is_a_further_load() {
        let demand = Demand::of(&BindingSpec { replicas: 1, ..Default::default() }).unwrap();
        let loads = |count| vec![Load { demand: Arc::new(demand.clone()), units: 1 }; count];
        assert_eq!([0, 1, 2].map(|count| has_grown(&loads(1), loads(count))), [false, false, true]);
    }
}
