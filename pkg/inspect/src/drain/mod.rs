//! Moves a cluster's workloads elsewhere, and back.
//!
//! A drain is one write to each binding that moves. The manager does the rest, so nothing depends on the command once
//! those are written, and running it again writes the others.

mod plan;

use std::collections::{BTreeMap, BTreeSet};

use keelson_api::{
    cluster::Cluster,
    keys::taint::UNSCHEDULABLE,
    meta::{Taint, TaintEffect, Time},
    work::{ResourceBinding, SCHEDULED, Work},
};
use keelson_core::{
    binding, cluster,
    object::{ObjectId, meta::MetaExt, names::execution_namespace},
    policy::claim::Claim,
    removal::RemovalRecord,
    schedule::{Outcome, moves},
    status,
    work::{self, render},
};
use keelson_propagation::schedule::Candidates;
use keelson_runtime::{Key, api::Part, patch};
use keelson_state::{HubView, Settings, Snapshot};
use serde::Serialize;
use serde_json::{Value, json};

pub use self::plan::Action;
use self::plan::Planner;
use crate::{
    Error, Reader,
    error::ErrorContext,
    reader::{binding_id, gvk_of, id_of, in_namespace},
};

/// The manager writes the same bindings, so a patch may meet a few conflicts.
const ATTEMPTS: usize = 10;

#[derive(Serialize)]
pub struct Item {
    #[serde(flatten)]
    pub object: ObjectId,
    #[serde(flatten)]
    pub action: Action,
    #[serde(skip)]
    binding: Key,
    #[serde(skip)]
    is_workload: bool,
}

impl Item {
    fn new(binding: &ResourceBinding, action: Action) -> Self {
        let object = binding::enveloped(binding).unwrap_or_else(|| (&binding.spec.resource).into());
        Self { object, action, binding: Key::of(binding), is_workload: binding::is_workload(binding) }
    }

    pub fn moves(&self) -> bool {
        matches!(self.action, Action::Move { .. })
    }
}

/// What is to become of the objects in one cluster.
pub struct Drain {
    pub items: Vec<Item>,
    cluster: String,
    fleet: Snapshot,
    moves_without_data: bool,
}

/// Whether a drain of the cluster has reached the binding, and its old copy is still held there.
fn is_leaving(binding: &ResourceBinding, cluster: &str) -> bool {
    moves::is_drained_from(&binding.metadata, cluster)
        && moves::origins(&binding.metadata).iter().any(|origin| origin.name == cluster)
}

/// The hub's Clusters, as they are with the cluster `name` cordoned or not.
async fn read_fleet(hub: &Reader, settings: &Settings, name: &str, is_cordoned: bool) -> Result<Snapshot, Error> {
    hub.api(&gvk_of::<Work>())?;
    hub.require(&id_of::<Cluster>("", name)).await?;
    let mut clusters = hub.all::<Cluster>(in_namespace("")).await?;
    for cluster in clusters.iter_mut().filter(|cluster| cluster.metadata.name.as_deref() == Some(name)) {
        cluster.spec.taints.retain(|taint| taint.key != UNSCHEDULABLE);
        let cordon = Taint {
            key: UNSCHEDULABLE.into(),
            value: String::new(),
            effect: TaintEffect::NoSchedule,
            time_added: None,
        };
        cluster.spec.taints.extend(is_cordoned.then_some(cordon));
    }
    let clusters: Vec<Value> = clusters.iter().map(|cluster| json!(cluster)).collect();
    Ok(Snapshot::new(settings.clone(), hub.catalog.clone(), &clusters, &[])?)
}

/// The cluster's Works, by the keys of their bindings.
async fn read_works(hub: &Reader, cluster: &str) -> Result<BTreeMap<Key, Work>, Error> {
    let works = hub.all::<Work>(in_namespace(&execution_namespace(cluster))).await?.into_iter();
    Ok(works
        .filter_map(|work| Some((render::binding_of(&work.metadata).map(|(a, b)| Key::new(a, b))?, work)))
        .collect())
}

async fn living_bindings(hub: &Reader) -> Result<Vec<ResourceBinding>, Error> {
    Ok(hub.bindings("").await?.into_iter().filter(|binding| !binding.metadata.is_deleting()).collect())
}

/// Stores what `edit` makes of a binding as it is now. Returns false if it has gone, or `edit` gives nothing.
async fn edit_binding(
    hub: &Reader,
    key: &Key,
    mut edit: impl FnMut(&ResourceBinding) -> Option<ResourceBinding>,
) -> Result<bool, Error> {
    let id = binding_id(key.namespace(), key.name());
    for _ in 0..ATTEMPTS {
        let Some(old) = hub.get::<ResourceBinding>(&id).await? else { return Ok(false) };
        let Some(change) = edit(&old).and_then(|new| patch::between(&json!(old), &json!(new))) else {
            return Ok(false);
        };
        let change = patch::guarded(change, old.metadata.resource_version.as_deref().unwrap_or_default());
        match hub.api(&id.gvk)?.patch(key, Part::Main, &change).await {
            Err(error) if error.is_conflict() || error.is_not_found() => {}
            outcome => return outcome.map(|_| true).cannot(|| format!("update {id}")),
        }
    }
    Err(Error::Refused(format!("{id} keeps changing; run the command again")))
}

impl Drain {
    pub async fn plan(
        hub: &Reader,
        settings: &Settings,
        cluster: &str,
        moves_without_data: bool,
    ) -> Result<Self, Error> {
        let fleet = read_fleet(hub, settings, cluster, true).await?;
        let works = read_works(hub, cluster).await?;
        let planner = Planner { view: &fleet, cluster, moves_without_data };
        let mut items = Vec::new();
        for binding in living_bindings(hub).await? {
            let manifest = works.get(&Key::of(&binding)).and_then(work::manifest_of).unwrap_or_default();
            if let Some(action) = planner.action(&binding, &manifest) {
                items
                    .push((Claim::read(&binding.metadata).map(|claim| claim.to_string()), Item::new(&binding, action)));
            }
        }
        // A workload that stays needs its Services and its configuration.
        let staying = items.iter().filter(|(_, item)| item.is_workload && !item.moves());
        let staying: BTreeSet<_> = staying.map(|(policy, _)| policy.clone()).collect();
        for (_, item) in
            items.iter_mut().filter(|(policy, item)| !item.is_workload && item.moves() && staying.contains(policy))
        {
            item.action = Action::Stay { reason: "a workload of its policy stays".into() };
        }
        let mut items: Vec<_> = items.into_iter().map(|(_, item)| item).collect();
        items.sort_by(|a, b| (a.is_workload, &a.object).cmp(&(b.is_workload, &b.object)));
        Ok(Self { items, cluster: cluster.into(), fleet, moves_without_data })
    }

    /// Starts the moves, once the cluster is cordoned. Workloads come last, so that they find what they need. An object
    /// that can no longer move becomes stuck.
    pub async fn start(&mut self, hub: &Reader) -> Result<(), Error> {
        let Self { items, cluster, fleet, moves_without_data } = self;
        let planner = Planner { view: fleet, cluster, moves_without_data: *moves_without_data };
        for item in items.iter_mut().filter(|item| item.moves()) {
            let mut refusal = None;
            let edit = |binding: &ResourceBinding| match planner.action(binding, &Value::Null)? {
                Action::Move { .. } => (!is_leaving(binding, cluster)).then(|| planner.drained(binding).0),
                other => {
                    refusal = Some(other);
                    None
                }
            };
            edit_binding(hub, &item.binding, edit).await?;
            if let Some(action) = refusal {
                item.action = action;
            }
        }
        Ok(())
    }

    /// The objects that have yet to leave, each with what it waits for.
    pub async fn waiting(&self, hub: &Reader) -> Result<BTreeMap<ObjectId, String>, Error> {
        let bindings: BTreeMap<_, _> = living_bindings(hub).await?.into_iter().map(|it| (Key::of(&it), it)).collect();
        let works = read_works(hub, &self.cluster).await?;
        // A cluster that is down deletes nothing until it is back.
        let is_ready = hub.get(&id_of::<Cluster>("", &self.cluster)).await?.is_some_and(|it| cluster::is_ready(&it));
        let awaited = |item: &Item| {
            let binding = bindings.get(&item.binding)?;
            if binding.spec.clusters.iter().any(|target| target.name == self.cluster) {
                return Some("it has been placed there again; run the drain again".into());
            }
            if is_leaving(binding, &self.cluster) {
                return Some(awaited_by(binding));
            }
            let work = works.get(&item.binding).filter(|work| RemovalRecord::of_held(&work.metadata).is_none())?;
            let is_required = binding::targets(&binding.spec).iter().any(|target| target.name == self.cluster);
            (!is_required && (is_ready || !work.metadata.is_deleting())).then(|| "its old copy is being removed".into())
        };
        Ok(self
            .items
            .iter()
            .filter(|item| item.moves())
            .filter_map(|it| Some((it.object.clone(), awaited(it)?)))
            .collect())
    }
}

/// What a moving binding waits for, as its status has it.
fn awaited_by(binding: &ResourceBinding) -> String {
    let status = binding.status.clone().unwrap_or_default();
    if let Some(failure) = status.conditions.get(SCHEDULED).filter(|condition| !condition.is_true()) {
        return failure.message.clone();
    }
    let destinations = moves::destinations(binding);
    let mut items = status.aggregated_status.iter().filter(|item| destinations.contains(&item.cluster_name));
    match items.find(|item| !item.applied_message.is_empty() || !status::is_rolled_out(item)) {
        Some(item) if !item.applied_message.is_empty() => format!("{}: {}", item.cluster_name, item.applied_message),
        Some(item) if item.applied => format!("{}: {}", item.cluster_name, status::unhealthy_reason(item)),
        _ if binding::is_workload(binding) => format!("it is starting in {}", destinations.join(", ")),
        _ => "it leaves after the workloads of its policy".into(),
    }
}

/// Schedules afresh whatever was drained from the cluster, which has been uncordoned. Returns the objects that go back,
/// each with its share there, and those that don't.
pub async fn bring_back(
    hub: &Reader,
    settings: &Settings,
    cluster: &str,
    moves_without_data: bool,
    is_dry_run: bool,
) -> Result<Vec<Item>, Error> {
    let fleet = read_fleet(hub, settings, cluster, false).await?;
    let returned = |binding: &ResourceBinding| {
        let mut new = binding.clone();
        let candidates = Candidates::for_binding(&fleet, binding);
        let outcome =
            moves::bring_back(&mut new, Some(cluster), &candidates.fleet(), settings.scheduling(), Time::now());
        let share = new.spec.clusters.iter().find(|target| target.name == cluster).cloned();
        share.filter(|_| outcome == Outcome::Placed && fleet.is_scheduler_for(binding)).map(|share| (new, share))
    };
    let mut drained = living_bindings(hub).await?;
    drained.retain(|binding| moves::is_drained_from(&binding.metadata, cluster));
    // Workloads go first, since the rest of their policy waits only for those that have started to move.
    drained.sort_by_key(|binding| !binding::is_workload(binding));
    let mut items = Vec::new();
    let mut policies_with_data = BTreeSet::new();
    for binding in drained {
        let policy = Claim::read(&binding.metadata).map(|claim| claim.to_string());
        let template = hub.get::<Value>(&(&binding.spec.resource).into()).await?;
        let action = match returned(&binding) {
            Some(_) if !moves_without_data && template.as_ref().is_some_and(plan::has_data) => {
                policies_with_data.insert(policy);
                let reason =
                    "what it has written since can't go with it; --move-without-data returns it to its old volumes";
                Action::Stay { reason: reason.into() }
            }
            Some(_) if !binding::is_workload(&binding) && policies_with_data.contains(&policy) => {
                Action::Stay { reason: "a workload of its policy stays".into() }
            }
            Some((_, share)) => {
                if !is_dry_run {
                    edit_binding(hub, &Key::of(&binding), |latest| Some(returned(latest)?.0)).await?;
                }
                Action::Move { to: vec![share] }
            }
            None => Action::Stay { reason: format!("its placement gives {cluster} no share now") },
        };
        items.push(Item::new(&binding, action));
    }
    Ok(items)
}
