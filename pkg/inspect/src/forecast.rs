//! Predicts what the controllers would do to each copy in each member, if nothing else changed on the hub.
//!
//! A [`Simulation`] runs the controllers' own stages. This module reads the objects that it needs, and turns its
//! results into planned copies and notes for the user.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use keelson_api::{
    keys::annotation,
    quota::FederatedResourceQuota,
    work::{ResourceBinding, Work},
};
use keelson_core::{
    binding,
    failover::{self, Deadline},
    object::{Gvk, ObjectExt, ObjectId, meta::MetaExt},
    policy::claim,
    removal::{self, Consent, Contents, Reason, Removal, RemovalRecord, Stake, Verdict},
    rollout::Phase,
    schedule::{self, Outcome, WhenNoClusterFits},
    services,
    work::{self, render},
};
use keelson_propagation::{
    release::{self, StoredRelease},
    schedule::Candidates,
    simulation::{Simulation, TemplateResult},
    skipped,
};
use keelson_runtime::{Key, cache::Indexed, controller::ReconcileFailure};
use keelson_state::{HubView, Snapshot};
use serde_json::Value;

use crate::{
    Error,
    explain::placement::room_caveat,
    hub_objects::{CopyKey, HubObjects, ObjectKey},
    reader::gvk_of,
};

/// The scheduler breaks ties between clusters by the template's UID. These two UIDs break a tie in opposite ways.
const TIE_BREAKING_UIDS: [&str; 2] = ["a", "b"];

#[derive(Default)]
pub(crate) struct Forecast {
    /// A copy that is not here stays as it is.
    pub(crate) copies: BTreeMap<CopyKey, PlannedCopy>,
    /// The simulated bindings, keyed by their templates.
    pub(crate) bindings: BTreeMap<ObjectKey, Arc<ResourceBinding>>,
    pub(crate) notes: BTreeSet<Note>,
    /// The simulated Works, for a tenant, who can't read the real ones.
    pub(crate) works: BTreeMap<CopyKey, Arc<Work>>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum PlannedCopy {
    /// `strategy` names the RolloutStrategy that a change to the copy waits for.
    Placed { manifest: Value, strategy: Option<String> },
    /// The copy is deleted from the member.
    Withdrawn,
    /// The Work is deleted, and the copy stays in the member.
    Released,
    /// The copy is no longer wanted, and the removal rules keep it or have it wait. The text says why.
    Held(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Note {
    pub(crate) object: ObjectId,
    pub(crate) text: String,
    /// Whether an interpreter failed, so that what becomes of the object can't be told.
    pub(crate) is_unknown: bool,
}

impl Forecast {
    /// Lists the kinds of template that are in use, and simulates. The simulation can find a dependency of a kind that
    /// hasn't been listed, and is then repeated.
    pub(crate) async fn of(objects: &mut HubObjects<'_>) -> Result<Self, Error> {
        objects.read_envelopes().await?;
        loop {
            let snapshot = objects.snapshot()?;
            if objects.read_kinds(&kinds_in_use(&snapshot)).await? {
                continue;
            }
            let forecast = Self::simulate(objects, &snapshot).await;
            if !objects.read_kinds(&kinds_in_use(&snapshot)).await? {
                return Ok(forecast);
            }
        }
    }

    async fn simulate(objects: &HubObjects<'_>, snapshot: &Snapshot) -> Self {
        let mut simulation = Simulation::new(snapshot);
        for (template, binding) in objects.bindings.iter().filter(|(template, _)| objects.is_removed(template)) {
            // A binding with no owner isn't garbage collected with its template. It is only deleted with its namespace.
            if binding.metadata.controller().is_some()
                || objects.is_removed(&ObjectKey::of_namespace(&template.namespace))
            {
                simulation.delete_binding(binding);
            }
        }
        simulation.remove_orphaned_works().await;
        simulation.run(templates_to_simulate(objects, snapshot)).await;
        if objects.has_read(&gvk_of::<FederatedResourceQuota>()) {
            simulation.assign_quotas().await;
        }

        let mut forecast = Self::default();
        let deletions = simulation.take_deletions();
        for deletion in &deletions {
            let planned = if deletion.preserves_copy { PlannedCopy::Released } else { PlannedCopy::Withdrawn };
            if let Some(copy_key) = CopyKey::of(&deletion.work)
                && objects.works.contains_key(&copy_key)
            {
                forecast.copies.insert(copy_key, planned);
            }
        }
        for (policy, error) in &simulation.stalled_releases {
            forecast.note(policy, format!("Every cluster keeps what it has: {error}"));
        }
        for (id, result) in &simulation.results {
            if let Some((_, cause)) =
                snapshot.template(id).ok().flatten().and_then(|it| skipped::own_cause(snapshot, &it))
            {
                forecast.note(id, cause);
            }
            let binding = snapshot.binding_of(id);
            forecast.add_copies(snapshot, id, binding.as_deref(), result);
            forecast.add_failures(id, result);
            if let Some(binding) = binding {
                forecast.add_binding_notes(snapshot, id, &binding, !objects.bindings.contains_key(&id.into()));
                let stored =
                    objects.bindings.get(&id.into()).map(|stored| (&stored.spec.placement, stored.spec.replicas));
                if !snapshot.can_place(&binding)
                    && binding.spec.placement.is_some()
                    && stored != Some((&binding.spec.placement, binding.spec.replicas))
                {
                    forecast
                        .note_unknown(id, "its clusters and their shares depend on Clusters, which you may not read");
                }
                forecast.bindings.insert(id.into(), binding);
            }
        }
        for work in snapshot.works.all() {
            let Some((copy_key, record)) = CopyKey::of(&work).zip(RemovalRecord::of_held(&work.metadata)) else {
                continue;
            };
            let stored = objects.works.get(&copy_key).map(|stored| RemovalRecord::of_held(&stored.metadata));
            if stored.is_some_and(|stored| stored.is_none_or(|stored| stored.state != record.state)) {
                forecast.copies.insert(copy_key, PlannedCopy::Held(record.summary()));
            }
        }
        if objects.is_tenant {
            forecast.works =
                snapshot.works.all().into_iter().filter_map(|work| Some((CopyKey::of(&work)?, work))).collect();
        }
        for container in &deletions {
            forecast.decide_in_member(objects, snapshot, &container.work);
        }
        forecast
    }

    fn add_copies(
        &mut self,
        view: &Snapshot,
        id: &ObjectId,
        binding: Option<&ResourceBinding>,
        result: &TemplateResult,
    ) {
        let strategy = release::including(view, id).first().map(|release| release.owner.strategy_name().to_owned());
        for work in result.placed.iter().filter_map(|key| view.works.get(key)) {
            let Some(copy_key) = CopyKey::of(&work) else { continue };
            let Some(manifest) = work::manifest_of(&work) else { continue };
            let cluster = &copy_key.cluster;
            let binding = binding.filter(|binding| view.bindings_of_work(&work).contains(&Key::of(*binding)));
            if let Some((binding, cluster_object)) = binding.zip(view.cluster(cluster))
                && failover::taint_deadline(&binding.spec, &cluster_object) != Deadline::Never
            {
                self.note(id, format!("A NoExecute taint may evict it from {cluster}, which this plan leaves out."));
            }
            if work.spec.suspend_dispatching == Some(true) {
                self.note(
                    id,
                    format!("Dispatching to {cluster} is suspended, so nothing is created or changed there."),
                );
            } else {
                self.copies.insert(copy_key, PlannedCopy::Placed { manifest, strategy: strategy.clone() });
            }
        }
    }

    fn add_failures(&mut self, id: &ObjectId, result: &TemplateResult) {
        if let Some(cause) = &result.missing_override {
            self.note(id, cause);
        }
        if let Some(outcome) = result.outcome.as_ref().filter(|outcome| **outcome != Outcome::Placed) {
            self.note(id, outcome.condition().message);
        }
        for (cluster, error) in result.errors.iter().filter(|(_, error)| !error.is_transient()) {
            match (cluster, error) {
                (_, keelson_propagation::Error::Interpreter { .. }) => self.note_unknown(id, error.to_string()),
                (Some(cluster), _) => self.note(id, format!("{cluster} keeps what it has: {error}")),
                (None, _) => self.note(id, error.to_string()),
            }
        }
        if result.is_unstable {
            self.note_unknown(id, "its interpreter gives another answer each time");
        }
    }

    fn add_binding_notes(&mut self, view: &Snapshot, id: &ObjectId, binding: &ResourceBinding, is_new: bool) {
        if binding::has_lost_policy(binding) && !is_current(view, id, binding) && !view.work_keys_of(binding).is_empty()
        {
            self.note(id, "No policy selects it, so its copies stay as they are.");
        }
        if let Some(caveat) = room_caveat(view.settings(), binding) {
            self.note(id, caveat);
        }
        if is_new && view.is_scheduler_for(binding) && has_tie(view, binding) {
            self.note(id, "Clusters tie for a replica. Its UID will decide, so the shares may differ by one.");
        }
        for StoredRelease { owner, rollout } in release::including(view, id) {
            let cause = match rollout.phase {
                Phase::Halted | Phase::RolledBack => Some("its rollout has stopped".into()),
                Phase::Progressing => {
                    release::strategy(view, owner.strategy_name()).err().map(|error| error.to_string())
                }
                Phase::Complete => None,
            };
            if let Some(cause) = cause {
                self.note(id, format!("Only its replicas can change, because {cause}."));
            }
        }
    }

    /// Asks the removal rules about a deleted namespace or CRD, as its member's executor will. Only the objects that the
    /// hub knows of are counted as its contents.
    fn decide_in_member(&mut self, objects: &HubObjects, view: &Snapshot, work: &Work) {
        let Some((container, manifest)) = CopyKey::of(work).zip(work::manifest_of(work)) else { return };
        let stake = Stake::of(&manifest);
        if !matches!(stake, Stake::Namespace | Stake::CustomResources)
            || self.copies.get(&container) != Some(&PlannedCopy::Withdrawn)
        {
            return;
        }
        let defined = (manifest.str_at(&["spec", "group"]), manifest.str_at(&["spec", "names", "kind"]));
        let is_inside = |CopyKey { cluster, object }: &CopyKey| match stake {
            _ if *cluster != container.cluster => false,
            Stake::Namespace => object.namespace == container.object.name,
            _ => (object.group.as_str(), object.kind.as_str()) == defined,
        };
        let inside: Vec<_> = objects.works.iter().filter(|(copy_key, _)| is_inside(copy_key)).collect();
        let staying = inside.iter().find(|(copy_key, work)| {
            !work.metadata.is_deleting() && self.copies.get(copy_key) != Some(&PlannedCopy::Withdrawn)
        });
        let reason = RemovalRecord::read(&work.metadata).map_or(Reason::TemplateDeleted, |record| record.reason);
        let removal = Removal {
            consent: Consent::read(&work.metadata),
            follows_karmada: view.settings().when_no_cluster_fits == WhenNoClusterFits::Withdraw,
            contents: staying.and_then(|(_, work)| render::object_of(work)).map(|id| Contents::Staying(id.to_string())),
            ..Removal::new(reason, stake)
        };
        match removal::decide(&removal) {
            verdict @ Verdict::Keep(_) => {
                self.copies.insert(container, PlannedCopy::Held(RemovalRecord::new(reason, &verdict).summary()));
            }
            _ => self.copies.extend(inside.into_iter().map(|(copy_key, _)| (copy_key.clone(), PlannedCopy::Withdrawn))),
        }
    }

    fn note(&mut self, object: &ObjectId, text: impl Into<String>) {
        self.notes.insert(Note { object: object.clone(), text: text.into(), is_unknown: false });
    }

    fn note_unknown(&mut self, object: &ObjectId, text: impl Into<String>) {
        self.notes.insert(Note { object: object.clone(), text: text.into(), is_unknown: true });
    }
}

/// The kinds that a manager would watch, and those of the Works that have lost their binding.
fn kinds_in_use(view: &Snapshot) -> BTreeSet<Gvk> {
    let mut kinds = BTreeSet::from_iter(Some(services::service_kind()).filter(|gvk| view.is_kind_in_use(gvk)));
    for policy in view.policies().all() {
        kinds.extend(policy.selected_kinds());
    }
    for binding in view.bindings.all() {
        kinds.extend(binding::kinds_used(&binding));
    }
    for work in view.works.all() {
        if view.bindings_of_work(&work).iter().any(|binding| !view.bindings.contains(binding)) {
            kinds.extend(render::object_of(&work).map(|object| object.gvk));
        }
    }
    kinds.retain(|gvk| !view.settings().scope.skips_kind(gvk));
    kinds
}

/// The templates that the simulation starts from. They include deleted templates that still have a binding, and deleted
/// namespaces that still have Works.
fn templates_to_simulate(objects: &HubObjects, view: &Snapshot) -> Vec<ObjectId> {
    let mut ids = BTreeMap::new();
    for (copy_key, work) in objects.works.iter().filter(|(copy_key, _)| copy_key.object.is_namespace()) {
        ids.extend(render::object_of(work).map(|id| (&copy_key.object, id)));
    }
    ids.extend(objects.bindings.iter().map(|(key, binding)| (key, ObjectId::from(&binding.spec.resource))));
    for (key, object) in &objects.stored {
        let id = ObjectId::of(object);
        if key.is_namespace() || view.is_kind_in_use(&id.gvk) {
            ids.insert(key, id);
        }
    }
    ids.into_iter().filter(|(key, _)| objects.is_simulated(key)).map(|(_, id)| id).collect()
}

fn is_current(view: &Snapshot, id: &ObjectId, binding: &ResourceBinding) -> bool {
    let template = view.template(id).ok().flatten();
    template.is_some_and(|template| binding::is_current(binding, &template, &claim::fingerprint(&template)))
}

/// Whether a first scheduling of the binding depends on its template's UID, which a new object has yet to be given.
fn has_tie(view: &Snapshot, binding: &ResourceBinding) -> bool {
    let candidates = Candidates::for_binding(view, binding);
    let [one, other] = TIE_BREAKING_UIDS.map(|uid| {
        let mut unscheduled = binding.clone();
        unscheduled.spec.clusters.clear();
        unscheduled.metadata.set_annotation(annotation::APPLIED_PLACEMENT, None);
        unscheduled.spec.resource.uid = uid.into();
        schedule::schedule(&unscheduled, &candidates.fleet(), view.settings().scheduling()).clusters
    });
    one != other
}
