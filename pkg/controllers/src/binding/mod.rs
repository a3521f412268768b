//! The binding controller: one Work for each of a binding's clusters, and none for any other.

mod placement;
mod revisions;
mod rollout;
mod slot;
mod withdrawal;

use std::{borrow::Cow, collections::HashMap, sync::Arc, time::Instant};

use keelson_api::{
    keys::finalizer,
    work::{ResourceBinding, TargetCluster, Work},
};
use keelson_core::{
    binding,
    failover::{self, EvictedCopy},
    object::{ObjectId, meta::MetaExt, names::cluster_of},
    policy::claim::{self, Claim},
    work::render,
};
use keelson_propagation::{RenderInput, Target};
use keelson_runtime::{
    Key,
    api::Part,
    queue::{Priority, ReconcileFailure, Reconciler, Requeue},
};
use serde_json::Value;

use self::rollout::Pace;
pub(crate) use self::{placement::override_failed, revisions::recall, rollout::strategy, slot::Slot};
use crate::{
    error::ReconcileError,
    events::{Audience, Events},
    hub::{Hub, Rendering, fresh_id, index, is_deleting},
    kinds::Kind,
    metrics,
};

pub(crate) struct Bindings(pub(crate) Arc<Hub>);

impl Reconciler for Bindings {
    type Key = Key;
    type Error = ReconcileError;

    async fn reconcile(&self, key: &Key) -> Result<Requeue, ReconcileError> {
        let (hub, started) = (&self.0, Instant::now());
        let Some(binding) = hub.caches.bindings.get(key) else {
            return withdrawal::sweep_orphans(hub, key).await;
        };
        let policy =
            Claim::read(&binding.metadata).and_then(|claim| hub.caches.policies.get(&index::key_of_claim(&claim)));
        let safe = policy.map_or(Cow::Borrowed(&*binding), |policy| binding::with_policy_safeguards(&binding, &policy));
        let mut admitted = ResourceBinding::clone(&binding);
        if binding.metadata.is_deleting() {
            withdrawal::withdraw(hub, &safe, hub.works_of(key, Some(&binding))).await?;
            admitted.metadata.remove_finalizer(binding::finalizer(&binding.metadata));
            admitted.metadata.remove_finalizer(finalizer::DEPENDENCIES);
        } else {
            binding::ensure_id_and_finalizer(&mut admitted.metadata, &fresh_id());
        }
        if admitted != *binding || binding.metadata.is_deleting() {
            hub.caches.bindings.store(key).update(Part::Main, &binding, &admitted).await?;
            return Ok(Requeue::Never);
        }
        let outcome = self.converge(key, &safe).await;
        hub.metrics.sync_work.observe(started, &[metrics::result(&outcome)]);
        outcome
    }
}

fn events(hub: &Hub, binding: &ResourceBinding) -> Events {
    hub.events.by_scope(binding, ["binding-controller", "cluster-resource-binding-controller"])
}

fn cluster_name(work: &Work) -> &str {
    work.metadata.namespace.as_deref().and_then(cluster_of).unwrap_or_default()
}

impl Bindings {
    async fn converge(&self, key: &Key, binding: &ResourceBinding) -> Result<Requeue, ReconcileError> {
        let (hub, id) = (&self.0, ObjectId::from(&binding.spec.resource));
        let mut template = None;
        if !hub.options.scope.skips_kind(&id.gvk) {
            match &*hub.templates.get(&id.gvk) {
                Kind::Pending => return Ok(Requeue::Never),
                Kind::Watched(_, store) => {
                    template = store
                        .get(&index::key_of_object(&id))
                        .map(|cached| cached.object.parse::<Value>())
                        .transpose()?;
                }
                kind => {
                    let message = format!(
                        "Its copies stay as they are, because the hub {}.",
                        kind.obstacle(&id.gvk).unwrap_or_default()
                    );
                    events(hub, binding).warn(&Audience::of_binding(binding), "SyncWorkFailed", &message);
                }
            }
        }
        let works = hub.works_of(key, Some(binding));
        let template = template.filter(|it| {
            !is_deleting(it)
                && binding::is_current(binding, it, &claim::fingerprint(it))
                && !self.is_purging(binding, &works)
        });
        let input = template.as_ref().map(|it| RenderInput::new(binding, Cow::Borrowed(it), hub.overrides_for(it)));

        let mut rendering = Rendering { is_current: input.is_some(), ..Default::default() };
        let mut outcomes = Vec::new();
        if let Some(input) = &input {
            let posts = self.posts(binding, &works);
            outcomes = match rollout::pace(hub, input, &posts).await {
                // That write wakes the binding again.
                Ok(Pace::Moved) => return Ok(Requeue::Never),
                Ok(Pace::AtOnce) => placement::place_all(hub, input, &posts, None).await,
                Ok(Pace::Staged { staging, held }) => {
                    (rendering.held, rendering.is_rolling) = (held, staging.rollout.is_open());
                    placement::place_all(hub, input, &posts, Some(&staging)).await
                }
                Err(error) => vec![(None, Err(error))],
            };
        }
        let (mut placed, mut errors) = (Vec::new(), Vec::new());
        for (cluster, outcome) in outcomes {
            match outcome {
                Ok(work) => placed.push(work),
                Err(error) => {
                    self.note_setback(binding, cluster, &error, &mut rendering);
                    errors.push(error);
                }
            }
        }
        hub.progress.note_rendering(binding, rendering);
        hub.queues.status.add(key.clone(), Priority::Backlog);

        self.tend_the_rest(key, binding, &placed).await?;
        match errors.into_iter().min_by_key(ReconcileFailure::retry_within) {
            Some(error) => Err(error),
            None if input.is_none() => withdrawal::collect(hub, binding).await,
            None => Ok(Requeue::Never),
        }
    }

    /// With no `cluster`, the setback concerns them all.
    fn note_setback(
        &self,
        binding: &ResourceBinding,
        cluster: Option<String>,
        error: &ReconcileError,
        rendering: &mut Rendering,
    ) {
        if error.is_transient() {
            rendering.is_current = false;
            return;
        }
        let message = format!("{} keeps what it has: {error}", cluster.as_deref().unwrap_or("Every cluster"));
        events(&self.0, binding).warn(&Audience::of_binding(binding), "SyncWorkFailed", &message);
        let all = || binding::targets(&binding.spec).iter().map(|target| target.name.clone()).collect();
        let clusters: Vec<_> = cluster.map_or_else(all, |one| vec![one]);
        rendering.failures.extend(clusters.into_iter().map(|cluster| (cluster, error.to_string())));
    }

    /// Whether a copy that must never run beside its replacement is still there. Its Work's departure wakes the binding.
    fn is_purging(&self, binding: &ResourceBinding, works: &[Arc<Work>]) -> bool {
        let when = self.0.options.when_no_cluster_fits;
        let fate =
            |work: &Work| failover::evicted_copy(&binding.spec, cluster_name(work), work.metadata.is_deleting(), when);
        works.iter().any(|work| fate(work) == Some(EvictedCopy::Purge))
    }

    /// A cluster that is absent or leaving gets no Work, and one whose namespace is still being made is woken by that.
    fn posts(&self, binding: &ResourceBinding, works: &[Arc<Work>]) -> Vec<Target> {
        let hub = &self.0;
        let living = works.iter().filter(|work| !work.metadata.is_deleting());
        let works: HashMap<_, _> = living.map(|work| (cluster_name(work), work)).collect();
        let when = hub.options.when_no_cluster_fits;
        let recipients = failover::targets_with_stand_ins(&binding.spec, |cluster| works.contains_key(cluster), when);
        let post = |TargetCluster { name, replicas }| {
            let cluster =
                hub.cluster(&name).filter(|it| !it.metadata.is_deleting() && hub.has_execution_namespace(&name))?;
            Some(Target { cluster, replicas, work: works.get(name.as_str()).copied().cloned() })
        };
        recipients.into_iter().filter_map(post).collect()
    }

    /// Withdraws the Works that are no longer wanted, and keeps the switches of those that couldn't be rendered current.
    async fn tend_the_rest(&self, key: &Key, binding: &ResourceBinding, placed: &[Key]) -> Result<(), ReconcileError> {
        let (hub, targets) = (&self.0, binding::targets(&binding.spec));
        let mut rest = hub.work_keys_of(key, Some(binding));
        rest.retain(|key| !placed.contains(key));
        let mut works: Vec<_> = rest.iter().filter_map(|key| hub.caches.works.get(key)).collect();
        works.retain(|work| !work.metadata.is_deleting());
        let holding: Vec<_> = works.iter().map(|work| cluster_name(work)).collect();
        let dropped =
            binding::clusters_to_withdraw_from(binding, &holding, !placed.is_empty(), hub.options.when_no_cluster_fits);
        let mut unwanted = Vec::new();
        for work in &works {
            let cluster = cluster_name(work);
            let is_replaced = placed.iter().any(|new| Some(new.namespace()) == work.metadata.namespace.as_deref());
            let is_target = targets.iter().any(|target| target.name == cluster);
            if is_replaced || dropped.contains(&cluster) {
                unwanted.push(work.clone());
            } else if is_target && hub.cluster(cluster).is_some_and(|it| !it.metadata.is_deleting()) {
                let mut new = Work::clone(work);
                render::copy_binding_settings(&mut new, binding, cluster);
                if new != **work {
                    hub.confirm(binding).await?;
                    Slot { key: Key::of(&new), stored: Some(work.clone()) }.store(hub, new).await?;
                }
            }
        }
        withdrawal::withdraw(hub, binding, unwanted).await
    }
}
