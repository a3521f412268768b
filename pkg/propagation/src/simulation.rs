//! Runs the stages on a snapshot until none has anything left to write.
//!
//! Only what lies outside the stages is modelled here: the API server stores each write, finalizers and the garbage
//! collector act at once, and every rollout that can go on is taken to succeed. No cluster fails, so nothing is evicted.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::Arc,
};

use async_trait::async_trait;
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use keelson_api::work::{ResourceBinding, Work};
use keelson_core::{
    object::{Gvk, ObjectExt, ObjectId, meta::MetaExt, names::execution_namespace},
    removal::{RemovalRecord, State},
    rollout::{Clock, Phase, Rollout},
    schedule::{Outcome, moves},
    work::render,
};
use keelson_runtime::{Key, cache::Indexed};
use keelson_state::{HubView, Snapshot, events::Event, index, key_of, object_id};
use parking_lot::Mutex;
use serde_json::json;

use crate::{
    Error, HubWriter, Stored, Write, binding, claim, namespace, new_id, quota,
    release::{self, Advanced, Owner, StoredRelease},
    schedule, services,
    sync::sync_binding,
    withdrawal,
};

/// A Lua script or a webhook that answers differently each time would keep an object changing for ever.
const MOST_PASSES: usize = 64;

/// What the stages last said of one template.
#[derive(Default)]
pub struct TemplateResult {
    /// Says which of a policy's `dependentOverrides` is missing.
    pub missing_override: Option<String>,
    pub outcome: Option<Outcome>,
    /// The Works that were rendered, whether they changed or not.
    pub placed: Vec<Key>,
    /// Each failure, with its cluster unless it concerns them all.
    pub errors: Vec<(Option<String>, Error)>,
    /// Whether the stages were still writing when the simulation gave up on it.
    pub is_unstable: bool,
}

/// A Work that was deleted.
pub struct Deletion {
    pub work: Arc<Work>,
    /// Whether its copy stays in the member.
    pub preserves_copy: bool,
}

/// One run of the stages. The snapshot ends up with the bindings and Works that the hub would have.
pub struct Simulation<'a> {
    snapshot: &'a Snapshot,
    clock: Clock,
    pub results: BTreeMap<ObjectId, TemplateResult>,
    /// The policies whose releases can't take in their edits, each with the cause.
    pub stalled_releases: BTreeMap<ObjectId, Error>,
    log: Mutex<WriteLog>,
}

#[derive(Default)]
struct WriteLog {
    count: usize,
    deletions: Vec<Deletion>,
    outcome: Option<Outcome>,
}

impl<'a> Simulation<'a> {
    /// Gives each cluster the execution namespace that the cluster controller would make.
    pub fn new(snapshot: &'a Snapshot) -> Self {
        for cluster in snapshot.clusters().all_keys() {
            let key = Key::new("", &execution_namespace(cluster.name()));
            if !snapshot.namespaces.contains(&key) {
                let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": key.name()}});
                snapshot.namespaces.insert(&key, namespace);
            }
        }
        let now = Timestamp::now();
        Self {
            snapshot,
            clock: Clock { now, watching_since: now },
            results: BTreeMap::new(),
            stalled_releases: BTreeMap::new(),
            log: Mutex::default(),
        }
    }

    /// Marks a binding as being deleted, as the hub does when its template, its namespace or its template's CRD goes.
    pub fn delete_binding(&self, binding: &ResourceBinding) {
        let mut deleted = binding.clone();
        deleted.metadata.deletion_timestamp = Some(Time(Timestamp::UNIX_EPOCH));
        self.snapshot.bindings.insert(&Key::of(binding), deleted);
    }

    /// Deletes the Works whose binding and template have both gone. One whose template can't be looked for stays.
    pub async fn remove_orphaned_works(&self) {
        let view = self.snapshot;
        let owners: BTreeSet<Key> = view.works.all().iter().flat_map(|work| view.bindings_of_work(work)).collect();
        for binding in owners.iter().filter(|binding| !view.bindings.contains(binding)) {
            if let Ok(Some(changes)) = withdrawal::orphaned_works(view, binding).await {
                changes.apply(self).await.ok();
            }
        }
    }

    /// Takes each of `templates` through the stages, and then whatever they depend on or come to depend on. A template
    /// need not exist: its binding, or a namespace's Works, may have outlived it.
    pub async fn run(&mut self, templates: impl IntoIterator<Item = ObjectId>) {
        self.settle(templates).await;
        // A release may have moved on, and a removal may have waited for that or for another Work.
        for _ in 0..MOST_PASSES {
            let before = self.counts();
            let mut waiting = self.finish_releases().await;
            let records = self.snapshot.works.all().into_iter().filter_map(|work| RemovalRecord::read(&work.metadata));
            waiting
                .extend(records.filter(|record| record.state == State::Waiting).filter_map(|record| record.template));
            waiting.retain(|id| self.results.contains_key(id));
            if waiting.is_empty() {
                return;
            }
            self.remove_orphaned_works().await;
            self.settle(waiting).await;
            if self.counts() == before {
                return;
            }
        }
    }

    async fn settle(&mut self, templates: impl IntoIterator<Item = ObjectId>) {
        let mut queue: VecDeque<ObjectId> = templates.into_iter().collect();
        let mut queued: BTreeSet<ObjectId> = queue.iter().cloned().collect();
        let mut passes = BTreeMap::<ObjectId, usize>::new();
        while let Some(id) = queue.pop_front() {
            queued.remove(&id);
            let pass = passes.entry(id.clone()).or_default();
            *pass += 1;
            let mut affected = self.dependencies_of(&id);
            let (writes, deletions) = self.counts();
            let mut result = self.reconcile(&id).await;
            let has_written = self.counts().0 > writes;
            if has_written && *pass >= MOST_PASSES {
                result.is_unstable = true;
                affected.clear();
            } else if has_written {
                affected.extend(self.dependencies_of(&id));
                affected.push(id.clone());
            } else {
                affected.retain(|dependency| !self.results.contains_key(dependency));
            }
            // A Work that has gone may have been in the way of another.
            if self.counts().1 > deletions {
                let failed = self.results.iter().filter(|(_, result)| !result.errors.is_empty() && !result.is_unstable);
                affected.extend(failed.map(|(id, _)| id.clone()));
            }
            self.results.insert(id, result);
            queue.extend(affected.into_iter().filter(|id| queued.insert(id.clone())));
        }
    }

    /// The Works that have been deleted, in order.
    pub fn take_deletions(&mut self) -> Vec<Deletion> {
        std::mem::take(&mut self.log.get_mut().deletions)
    }

    /// How many writes there have been, and how many of them deleted a Work.
    fn counts(&self) -> (usize, usize) {
        let log = self.log.lock();
        (log.count, log.deletions.len())
    }

    fn dependencies_of(&self, id: &ObjectId) -> Vec<ObjectId> {
        let view = self.snapshot;
        let Some(binding) = view.binding_of(id) else { return Vec::new() };
        let mut dependencies = view.possible_dependencies(&binding);
        dependencies.extend(view.current_dependencies(&Key::of(&*binding)));
        dependencies.retain(|dependency| view.active_version(&dependency.gvk) == dependency.gvk);
        dependencies
    }

    /// One pass of one template through every stage.
    async fn reconcile(&self, id: &ObjectId) -> TemplateResult {
        let mut result = TemplateResult::default();
        if let Err(error) = self.reconcile_template(id, &mut result).await {
            result.errors.push((None, error));
        }
        if let Err(error) = self.reconcile_binding(id, &mut result).await {
            result.errors.push((None, error));
        }
        if id.gvk == Gvk::new("v1", "Namespace") {
            self.reconcile_namespace(&id.name, &mut result).await;
        }
        result.outcome = self.log.lock().outcome.take();
        result
    }

    async fn reconcile_template(&self, id: &ObjectId, result: &mut TemplateResult) -> Result<(), Error> {
        self.reconcile_shared_service(id).await?;
        let Some((mut claimed, marks)) = claim::claim(self.snapshot, id)? else { return Ok(()) };
        result.missing_override = claimed.missing_override.take();
        claimed.update_from(marks.apply(self).await?);
        binding::binding(self.snapshot, &claimed).await?.apply(self).await.map(drop)
    }

    /// Endpoints are left out, since only the members know them.
    async fn reconcile_shared_service(&self, id: &ObjectId) -> Result<(), Error> {
        let view = self.snapshot;
        let key = key_of(id);
        let Some(all) = view.multi_cluster_services().filter(|_| *id == services::service_id(&key)) else {
            return Ok(());
        };
        let shared = all.get(&key).filter(|shared| services::is_shared(shared));
        if shared.as_ref().is_none_or(|shared| services::why_unshared(view, shared).is_none()) {
            services::claim_service(view, &key, shared.as_deref())?.apply(self).await?;
            services::bind_service(view, &key, shared.as_deref()).await?.apply(self).await?;
        }
        Ok(())
    }

    /// Sends out the static assignments. The snapshot must have every FederatedResourceQuota.
    pub async fn assign_quotas(&mut self) {
        let view = self.snapshot;
        let assigned = view.works.find(&[index::works::of_any_quota()]);
        let keys = assigned.iter().filter_map(|work| index::works::quota_of(work)).chain(view.quotas.all_keys());
        for key in keys.collect::<BTreeSet<_>>() {
            let mut result = TemplateResult::default();
            let assigning =
                async { quota::assignment_works(view, &key, view.quotas.get(&key).as_deref())?.apply(self).await };
            result.errors.extend(assigning.await.err().map(|error| (None, error)));
            result.placed = view.works.keys(&index::works::of_quota(&key));
            self.results
                .insert(object_id(&Gvk::new("policy.karmada.io/v1alpha1", "FederatedResourceQuota"), &key), result);
        }
    }

    async fn reconcile_binding(&self, id: &ObjectId, result: &mut TemplateResult) -> Result<(), Error> {
        let view = self.snapshot;
        let Some(mut binding) = view.binding_of(id) else { return Ok(()) };
        if !binding.metadata.is_deleting()
            && let Stored::Binding(scheduled) = schedule::reschedule(view, binding.clone()).await.apply(self).await?
        {
            binding = scheduled;
        }
        // Every move is taken to succeed.
        let is_placed = self.log.lock().outcome == Some(Outcome::Placed);
        if is_placed
            && !moves::origins(&binding.metadata).is_empty()
            && let Stored::Binding(moved) = crate::moves::finish(binding.clone()).apply(self).await?
        {
            binding = moved;
        }
        let report = sync_binding(view, self, &binding, self.clock).await;
        result.placed = report.placed;
        result.errors.extend(report.errors);
        if report.may_be_ownerless {
            withdrawal::ownerless_binding(view, &binding).await?.apply(self).await?;
        }
        if let Some(binding) = view.binding_of(id).filter(|_| report.due_at != Some(self.clock.now)) {
            self.complete_rollout(Owner::Binding(binding)).await?;
        }
        Ok(())
    }

    /// Takes each policy's release to its end. Returns the templates that are part of any release.
    async fn finish_releases(&mut self) -> BTreeSet<ObjectId> {
        let view = self.snapshot;
        let mut keys: BTreeSet<Key> = view.releases.all_keys().into_iter().collect();
        keys.extend(view.policies().all_keys().iter().map(|policy| release::release_key(view, policy)));
        let mut templates = BTreeSet::new();
        for key in keys {
            templates.extend(
                view.releases.get(&key).iter().flat_map(|it| release::objects_of(Rollout::of_release(&it.spec))),
            );
            let outcome = self.finish_release(&key).await;
            let Some(policy) = release::policy_of(view, &key) else { continue };
            let claimed = view.bindings.find(&[index::bindings::claimed_by(&Key::of(&policy.stored))]);
            templates.extend(claimed.iter().map(|binding| ObjectId::from(&binding.spec.resource)));
            match outcome {
                Ok(()) => drop(self.stalled_releases.remove(&policy.claim.object_id())),
                Err(error) => drop(self.stalled_releases.insert(policy.claim.object_id(), error)),
            }
        }
        for binding in view.bindings.all() {
            templates.extend(release::objects_of(Rollout::read(&binding.metadata)));
        }
        templates
    }

    async fn finish_release(&self, key: &Key) -> Result<(), Error> {
        let view = self.snapshot;
        for _ in 0..MOST_PASSES {
            if release::advance_policy(view, self, key, self.clock).await? != Advanced::Stored {
                break;
            }
        }
        match release::policy_of(view, key).zip(view.releases.get(key)) {
            Some((policy, release)) => self.complete_rollout(Owner::Policy { policy, release }).await,
            None => Ok(()),
        }
    }

    /// Skips the stages, soaks and approvals of a rollout that nothing has stopped.
    async fn complete_rollout(&self, owner: Owner) -> Result<(), Error> {
        let Some(StoredRelease { owner, mut rollout }) = StoredRelease::of(owner) else { return Ok(()) };
        let is_under_way =
            rollout.phase == Phase::Progressing || (rollout.phase == Phase::Complete && rollout.has_lagging_cluster());
        if is_under_way && release::strategy(self.snapshot, owner.strategy_name()).is_ok() {
            rollout.assume_success();
            self.write(owner.store(Some(&rollout))).await?;
        }
        Ok(())
    }

    async fn reconcile_namespace(&self, name: &str, result: &mut TemplateResult) {
        let view = self.snapshot;
        for cluster in view.clusters().all_keys() {
            let cluster = cluster.name();
            if view.namespace(name).is_none() {
                self.collect_namespace_work(cluster, name);
            } else if view.settings().syncs_namespaces {
                let placed = async {
                    let Some((key, changes)) = namespace::namespace_work(view, cluster, name)? else { return Ok(None) };
                    changes.apply(self).await.map(|_| Some(key))
                };
                match placed.await {
                    Ok(key) => result.placed.extend(key),
                    Err(error) => result.errors.push((Some(cluster.into()), error)),
                }
            }
        }
    }

    /// Does what the garbage collector does to the Work that a deleted namespace owned.
    fn collect_namespace_work(&self, cluster: &str, name: &str) {
        let gvk = Gvk::new("v1", "Namespace");
        let holding = index::works::with_object(&execution_namespace(cluster), &gvk, &Key::new("", name));
        for work in self.snapshot.works.find(&[holding]) {
            if work.metadata.controller().is_some_and(|owner| owner.kind == gvk.kind) {
                self.delete_work(work);
            }
        }
    }

    fn delete_work(&self, work: Arc<Work>) {
        self.snapshot.works.remove(&Key::of(&*work));
        let preserves_copy = work.spec.preserve_resources_on_deletion == Some(true);
        let mut log = self.log.lock();
        log.count += 1;
        if render::object_of(&work).is_some() {
            log.deletions.push(Deletion { work, preserves_copy });
        }
    }

    fn store_binding(&self, old: Option<Arc<ResourceBinding>>, mut new: ResourceBinding) -> Arc<ResourceBinding> {
        let key = Key::of(&new);
        if new.metadata.is_deleting() {
            self.snapshot.bindings.remove(&key);
        } else if old.as_deref() == Some(&new) {
            return new.into();
        } else {
            new.metadata.uid.get_or_insert_with(new_id);
            if old.is_none_or(|old| old.spec != new.spec) {
                *new.metadata.generation.get_or_insert(0) += 1;
            }
            self.snapshot.bindings.insert(&key, new.clone());
        }
        self.log.lock().count += 1;
        new.into()
    }
}

#[async_trait]
impl HubWriter for Simulation<'_> {
    async fn write(&self, write: Write) -> Result<Stored, Error> {
        let snapshot = self.snapshot;
        let mut stored = Stored::Nothing;
        match write {
            Write::Binding { old, new, decision } => {
                if let Some(decision) = decision {
                    self.log.lock().outcome = Some(decision.outcome);
                }
                return Ok(Stored::Binding(self.store_binding(old, *new)));
            }
            Write::TemplateMetadata { id, new, .. } => {
                let mut template = snapshot.template(&id)?.unwrap_or_default();
                template.map_at(&[]).insert("metadata".into(), json!(new));
                snapshot.put_template(&template)?;
                stored = Stored::Template(template);
            }
            Write::TemplateStatus(template) => snapshot.put_template(&template)?,
            Write::BindingStatus { binding, status } => {
                let new = ResourceBinding { status: Some(status), ..ResourceBinding::clone(&binding) };
                snapshot.bindings.insert(&Key::of(&new), new);
            }
            Write::DeleteBinding(binding) => self.delete_binding(&binding),
            Write::Work { work, .. } => snapshot.works.insert(&Key::of(&*work), work),
            Write::DeleteWork { marked, .. } => self.delete_work(Arc::from(marked)),
            Write::AbandonWork(work) => snapshot.works.remove(&Key::of(&*work)),
            Write::Revision { new, .. } | Write::ReplaceRevision(new) => {
                snapshot.revisions.insert(&Key::of(&*new), new)
            }
            Write::DeleteRevision(revision) => snapshot.revisions.remove(&Key::of(&*revision)),
            Write::Release { mut release, .. } => {
                release.metadata.uid.get_or_insert_with(new_id);
                snapshot.releases.insert(&Key::of(&*release), release);
            }
            Write::DeleteRelease(release) => snapshot.releases.remove(&Key::of(&*release)),
        }
        self.log.lock().count += 1;
        Ok(stored)
    }

    fn record(&self, _: &Event) {}
}
