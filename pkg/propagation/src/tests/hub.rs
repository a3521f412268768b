//! A hub in memory, on which a test runs stages and reads what they did.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use keelson_api::work::{ResourceBinding, Work};
use keelson_core::{
    object::{Gvk, ObjectExt, ObjectId, names::execution_namespace},
    rollout::{Clock, CommandRefused, Rollout, RolloutCommand},
    work::{self, render},
};
use keelson_runtime::{Key, events::Severity};
use keelson_state::{HubView, RenderOutcome, Settings, Snapshot, events::Event};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::objects::{LONG_AGO, cluster, condition, namespace, patched};
use crate::{
    Changes, Error, HubWriter, Stored, Write, binding, claim,
    release::{self, Owner, StoredRelease},
    schedule,
    simulation::Simulation,
    sync::sync_binding,
    withdrawal,
};

/// For a comparison with an empty list.
pub(super) const NONE: [&str; 0] = [];

pub(super) struct Hub {
    pub(super) view: Snapshot,
    pub(super) clock: Clock,
    /// What users have written.
    objects: BTreeMap<ObjectId, Value>,
}

/// What a stage did.
#[derive(Debug, Default)]
pub(super) struct Effects {
    /// In order, each like "create Work a/web".
    pub(super) writes: Vec<String>,
    /// The reasons of the Warnings.
    pub(super) warnings: Vec<&'static str>,
    /// The reasons of the other events.
    pub(super) events: Vec<&'static str>,
    /// These two come from [`Hub::sync`] only.
    pub(super) errors: Vec<(Option<String>, Error)>,
    pub(super) rendering: RenderOutcome,
}

impl Effects {
    #[track_caller]
    pub(super) fn assert_none(&self) {
        let is_silent = self.warnings.is_empty() && self.events.is_empty() && self.errors.is_empty();
        assert!(self.writes.is_empty() && is_silent, "{self:?}");
    }

    pub(super) fn work_writes(&self) -> Vec<&str> {
        self.writes.iter().map(String::as_str).filter(|write| write.contains(" Work ")).collect()
    }
}

/// What a member says of its copy.
#[derive(Clone, Copy, Debug)]
pub(super) enum Report {
    Healthy,
    Unhealthy,
    Refused,
}

impl Hub {
    /// A hub with the clusters `a`, `b` and `c`, the namespace `shop`, and `objects`, which may replace those.
    pub(super) fn new(objects: impl IntoIterator<Item = Value>) -> Self {
        Self::with_settings(Settings::default(), objects)
    }

    pub(super) fn with_settings(settings: Settings, objects: impl IntoIterator<Item = Value>) -> Self {
        let fleet = ["a", "b", "c"].into_iter().flat_map(|name| [cluster(name), namespace(&execution_namespace(name))]);
        let objects = fleet.chain([namespace("shop")]).chain(objects);
        let objects = objects.map(|object| (ObjectId::of(&object), object)).collect();
        let now: Timestamp = LONG_AGO.parse().unwrap();
        Self { view: snapshot(settings, &objects), clock: Clock { now, watching_since: now }, objects }
    }

    /// A hub on which every Deployment has been propagated.
    pub(super) async fn settled(objects: impl IntoIterator<Item = Value>) -> Self {
        let hub = Self::new(objects);
        let deployments = hub.objects.keys().filter(|id| id.gvk.kind == "Deployment");
        let mut simulation = Simulation::new(&hub.view);
        simulation.run(deployments.cloned()).await;
        for (id, result) in simulation.results {
            assert!(result.errors.is_empty() && !result.is_unstable, "{id}: {:?}", result.errors);
        }
        hub
    }

    pub(super) fn create(&mut self, object: Value) {
        self.change(|objects| drop(objects.insert(ObjectId::of(&object), object)));
    }

    /// Patches the stored object that has the same kind and name as `object`.
    pub(super) fn edit(&mut self, object: &Value, patch: Value) {
        self.change(|objects| json_patch::merge(objects.get_mut(&ObjectId::of(object)).unwrap(), &patch));
    }

    /// Deletes a template, and its binding as the garbage collector would.
    pub(super) fn prune(&mut self, template: &Value) {
        let mut binding = ResourceBinding::clone(&self.binding(template));
        binding.metadata.deletion_timestamp = Some(Time(self.clock.now));
        self.view.bindings.insert(&Key::of(&binding), binding);
        self.delete(template);
    }

    pub(super) fn delete(&mut self, object: &Value) {
        self.change(|objects| drop(objects.remove(&ObjectId::of(object)).unwrap()));
    }

    /// Takes a new snapshot, with all that the stages have written to the old one.
    fn change(&mut self, change: impl FnOnce(&mut BTreeMap<ObjectId, Value>)) {
        for (id, object) in &mut self.objects {
            if let Some(template) = self.view.template(id).unwrap() {
                *object = template;
            }
        }
        change(&mut self.objects);
        let new = snapshot(self.view.settings().clone(), &self.objects);
        for binding in self.view.bindings().all() {
            new.bindings.insert(&Key::of(&*binding), binding);
        }
        for work in self.view.works().all() {
            new.works.insert(&Key::of(&*work), work);
        }
        for revision in self.view.revisions().all() {
            new.revisions.insert(&Key::of(&*revision), revision);
        }
        for release in self.view.releases().all() {
            new.releases.insert(&Key::of(&*release), release);
        }
        self.view = new;
    }

    pub(super) fn wait(&mut self, seconds: i64) {
        self.clock.now += SignedDuration::from_secs(seconds);
    }

    /// Stores a member's report on the latest generation of the template's Work.
    pub(super) fn report(&self, template: &Value, cluster: &str, report: Report) {
        let mut work = Work::clone(&self.work_of_copy(template, cluster).expect("the cluster has a Work"));
        let generation = *work.metadata.generation.get_or_insert(1);
        let size = work::manifest_of(&work).unwrap().spec_replicas();
        let applied = |status, message| {
            let when = json!({"observedGeneration": generation, "lastTransitionTime": self.clock.now.to_string()});
            patched(condition("Applied", status, message), when)
        };
        let running = |health: &str, ready: i32| {
            let id = json!({"ordinal": 0, "version": "v1", "kind": template.kind(), "resource": "", "name": template.name()});
            let status = json!({"replicas": size, "updatedReplicas": size, "readyReplicas": ready});
            let copy = json!({"identifier": id, "health": health, "status": status});
            json!({"conditions": [applied("True", "")], "manifestStatuses": [copy]})
        };
        let status = match report {
            Report::Healthy => running("Healthy", size),
            Report::Unhealthy => running("Unhealthy", 0),
            Report::Refused => json!({"conditions": [applied("False", "exceeded quota")]}),
        };
        work.status = serde_json::from_str(&status.to_string()).unwrap();
        self.view.works.insert(&Key::of(&work), work);
    }

    pub(super) async fn apply(&self, changes: Changes) -> Effects {
        let writer = RecordingWriter::new(&self.view);
        changes.apply(&writer).await.unwrap();
        writer.effects.into_inner()
    }

    pub(super) async fn claim(&self, template: &Value) -> Effects {
        let claimed = claim::claim(&self.view, &ObjectId::of(template)).unwrap();
        self.apply(claimed.map(|(_, changes)| changes).unwrap_or_default()).await
    }

    /// Runs the claim and binding stages, and returns what the second did.
    pub(super) async fn bind(&self, template: &Value) -> Effects {
        let (mut claimed, marks) = claim::claim(&self.view, &ObjectId::of(template)).unwrap().unwrap();
        claimed.update_from(marks.apply(&RecordingWriter::new(&self.view)).await.unwrap());
        self.apply(binding::binding(&self.view, &claimed).await.unwrap()).await
    }

    /// Runs the rollout, works and withdrawal stages, and again for as long as they ask for that at once.
    pub(super) async fn sync(&self, template: &Value) -> Effects {
        let writer = RecordingWriter::new(&self.view);
        for _ in 0..10 {
            let report = sync_binding(&self.view, &writer, &self.binding(template), self.clock).await;
            if report.due_at != Some(self.clock.now) {
                let rendering = report.rendering.unwrap_or_default();
                return Effects { errors: report.errors, rendering, ..writer.effects.into_inner() };
            }
        }
        panic!("the binding never settles: {:?}", writer.effects.lock());
    }

    /// Runs [`Self::bind`] and [`Self::sync`], and returns what the second did.
    pub(super) async fn propagate(&self, template: &Value) -> Effects {
        self.bind(template).await;
        self.sync(template).await
    }

    /// Every template that exists, or still has a binding or a Work.
    pub(super) fn template_ids(&self) -> BTreeSet<ObjectId> {
        let mut ids: BTreeSet<_> = self.objects.keys().cloned().collect();
        ids.extend(self.view.bindings().all().iter().map(|binding| ObjectId::from(&binding.spec.resource)));
        ids.extend(self.view.works().all().iter().filter_map(|work| render::object_of(work)));
        ids.retain(|id| ["Deployment", "ConfigMap"].contains(&id.gvk.kind.as_str()));
        ids
    }

    /// Takes one template through every stage once, and then each policy's release. The manager crashes after
    /// `most_writes`.
    pub(super) async fn reconcile(&self, id: &ObjectId, most_writes: usize) -> Effects {
        let Self { view, clock, .. } = self;
        let writer = RecordingWriter { most_writes, ..RecordingWriter::new(view) };
        let stages = async {
            if let Some((mut claimed, marks)) = claim::claim(view, id)? {
                claimed.update_from(marks.apply(&writer).await?);
                binding::binding(view, &claimed).await?.apply(&writer).await?;
            }
            if let Some(binding) = view.binding_of(id).filter(|it| it.metadata.deletion_timestamp.is_none()) {
                schedule::reschedule(view, binding).await.apply(&writer).await?;
            }
            if let Some(binding) = view.binding_of(id) {
                let report = sync_binding(view, &writer, &binding, *clock).await;
                writer.effects.lock().errors.extend(report.errors);
            }
            let owners: BTreeSet<Key> =
                view.works().all().iter().flat_map(|work| view.bindings_of_work(work)).collect();
            for binding in owners.iter().filter(|binding| !view.bindings().contains(binding)) {
                withdrawal::orphaned_works(view, binding).await?.unwrap_or_default().apply(&writer).await?;
            }
            for policy in view.policies().all_keys() {
                release::advance_policy(view, &writer, &release::release_key(view, &policy), *clock).await?;
            }
            Ok(())
        };
        let failure: Option<Error> = stages.await.err();
        let mut effects = writer.effects.into_inner();
        effects.errors.extend(failure.map(|error| (None, error)));
        effects
    }

    /// Reconciles everything until nothing is written, and returns all that was done.
    pub(super) async fn settle(&self) -> Effects {
        let mut all = Effects::default();
        for _ in 0..30 {
            let before = all.writes.len();
            for id in self.template_ids() {
                let effects = self.reconcile(&id, usize::MAX).await;
                all.writes.extend(effects.writes);
                all.warnings.extend(effects.warnings);
                all.events.extend(effects.events);
                all.errors.extend(effects.errors);
            }
            if all.writes.len() == before {
                return all;
            }
        }
        panic!("the hub never settles: {:?}", &all.writes[all.writes.len().saturating_sub(20)..]);
    }

    /// The release that the workload leads, or that of its policy.
    pub(super) fn release(&self, workload: &Value) -> Option<StoredRelease> {
        let of_policy = release::including(&self.view, &ObjectId::of(workload)).pop();
        StoredRelease::of(Owner::Binding(self.view.binding_of(&ObjectId::of(workload))?)).or(of_policy)
    }

    pub(super) fn rollout(&self, workload: &Value) -> Rollout {
        self.release(workload).expect("the workload is in a release").rollout
    }

    /// Does what `keelson rollout` does.
    pub(super) async fn steer(&self, workload: &Value, command: RolloutCommand) -> Result<(), CommandRefused> {
        let StoredRelease { owner, mut rollout } = self.release(workload).expect("the workload is in a release");
        rollout.apply_command(&command)?;
        self.apply(owner.store(Some(&rollout)).into()).await;
        Ok(())
    }

    /// The manifest that a cluster is given, whether its template still exists or not.
    pub(super) fn copy(&self, template: &Value, cluster: &str) -> Option<Value> {
        self.work_of_copy(template, cluster).and_then(|work| work::manifest_of(&work))
    }

    fn work_of_copy(&self, template: &Value, cluster: &str) -> Option<Arc<Work>> {
        let holds_it = |work: &Arc<Work>| render::object_of(work) == Some(ObjectId::of(template));
        self.view.works().all().into_iter().filter(holds_it).find(|work| work::cluster_of(work) == Some(cluster))
    }

    pub(super) fn template(&self, template: &Value) -> Value {
        self.view.template(&ObjectId::of(template)).unwrap().unwrap()
    }

    pub(super) fn has_binding(&self, template: &Value) -> bool {
        self.view.binding_of(&ObjectId::of(template)).is_some()
    }

    pub(super) fn binding(&self, template: &Value) -> Arc<ResourceBinding> {
        self.view.binding_of(&ObjectId::of(template)).expect("the template has a binding")
    }

    /// The binding's clusters and their replicas, like "a=2 b=2".
    pub(super) fn placement(&self, template: &Value) -> String {
        let binding = self.binding(template);
        let targets = binding.spec.clusters.iter();
        let mut shares: Vec<_> = targets.map(|target| format!("{}={}", target.name, target.replicas)).collect();
        shares.sort();
        shares.join(" ")
    }

    /// Every Work, like "a/web".
    pub(super) fn works(&self) -> Vec<String> {
        let mut works: Vec<_> = self.view.works().all().iter().map(|work| describe_work(work)).collect();
        works.sort();
        works
    }

    pub(super) fn work(&self, template: &Value, cluster: &str) -> Arc<Work> {
        let works = self.view.works_of(&self.binding(template));
        works.into_iter().find(|work| work::cluster_of(work) == Some(cluster)).expect("the cluster has a Work")
    }

    pub(super) fn manifest(&self, template: &Value, cluster: &str) -> Value {
        work::manifest_of(&self.work(template, cluster)).unwrap()
    }

    pub(super) fn image(&self, template: &Value, cluster: &str) -> String {
        self.manifest(template, cluster)["spec"]["template"]["spec"]["containers"][0].str_at(&["image"]).into()
    }
}

fn snapshot(settings: Settings, objects: &BTreeMap<ObjectId, Value>) -> Snapshot {
    let snapshot = Snapshot::new(settings, Arc::default(), objects.values(), &[]).unwrap();
    snapshot.mark_listed(&Gvk::new("apps/v1", "Deployment"));
    snapshot.mark_listed(&Gvk::new("v1", "ConfigMap"));
    snapshot.mark_listed(&Gvk::new("v1", "PersistentVolumeClaim"));
    snapshot
}

/// Stores writes as the simulation does, and notes them.
struct RecordingWriter<'a> {
    view: &'a Snapshot,
    effects: Mutex<Effects>,
    most_writes: usize,
}

impl<'a> RecordingWriter<'a> {
    fn new(view: &'a Snapshot) -> Self {
        Self { view, effects: Mutex::default(), most_writes: usize::MAX }
    }
}

#[async_trait]
impl HubWriter for RecordingWriter<'_> {
    async fn write(&self, mut write: Write) -> Result<Stored, Error> {
        if self.effects.lock().writes.len() >= self.most_writes {
            return Err(Error::Waiting("the next manager"));
        }
        self.effects.lock().writes.extend(describe(&write));
        // The simulation has no members, and so no use for the generation by which a report is told to be stale.
        if let Write::Work { work, .. } = &mut write
            && self.view.works().get(&Key::of(&**work)).is_none_or(|old| old.spec != work.spec)
        {
            *work.metadata.generation.get_or_insert(0) += 1;
        }
        Simulation::new(self.view).write(write).await
    }

    fn record(&self, event: &Event) {
        let mut effects = self.effects.lock();
        if event.severity == Severity::Warning {
            effects.warnings.push(event.reason);
        } else {
            effects.events.push(event.reason);
        }
    }
}

/// `None` for a write that only records a scheduling decision, and is not sent to the hub.
fn describe(write: &Write) -> Option<String> {
    Some(match write {
        Write::TemplateMetadata { .. } => "mark template".into(),
        Write::TemplateStatus(_) => "update template status".into(),
        Write::Binding { old: None, .. } => "create binding".into(),
        Write::Binding { old: Some(old), new, .. } if **old == **new => return None,
        Write::Binding { .. } => "update binding".into(),
        Write::BindingStatus { .. } => "update binding status".into(),
        Write::DeleteBinding(_) => "delete binding".into(),
        Write::Work { is_new: true, work } => format!("create Work {}", describe_work(work)),
        Write::Work { is_new: false, work } => format!("update Work {}", describe_work(work)),
        Write::DeleteWork { marked, .. } if marked.spec.preserve_resources_on_deletion == Some(true) => {
            format!("delete Work {} but not its copy", describe_work(marked))
        }
        Write::DeleteWork { work, .. } => format!("delete Work {}", describe_work(work)),
        Write::AbandonWork(work) => format!("abandon Work {}", describe_work(work)),
        Write::Revision { .. } => "create revision".into(),
        Write::ReplaceRevision(_) => "replace revision".into(),
        Write::DeleteRevision(_) => "delete revision".into(),
        Write::Release { is_new: true, .. } => "create Release".into(),
        Write::Release { is_new: false, .. } => "update Release".into(),
        Write::DeleteRelease(_) => "delete Release".into(),
    })
}

fn describe_work(work: &Work) -> String {
    format!("{}/{}", work::cluster_of(work).unwrap(), render::object_of(work).unwrap().name)
}
