//! The binding controller: one Work for each of a binding's clusters, and none for any other.

mod eviction;
mod slot;
mod withdrawal;

use std::{borrow::Cow, sync::Arc, time::Instant};

use futures::{StreamExt, stream};
use keelson_api::{
    cluster::{Cluster, SyncMode},
    keys::finalizer,
    policy::OverridePolicy,
    work::{ResourceBinding, TargetCluster, Work},
};
use keelson_core::{
    binding,
    claim::{self, Claim},
    copy,
    failover::Fate,
    meta::MetaExt,
    names::cluster_of,
    object::{ObjectExt, ObjectId},
    overrides, render,
};
use keelson_runtime::{
    Key,
    api::Part,
    queue::{Failure, Priority, Reconciler, Requeue},
};
use serde_json::Value;
use tokio::sync::OnceCell;

pub(crate) use self::slot::Slot;
use crate::{
    error::Setback,
    events::{Audience, Events},
    execution::{DEPENDENCY_PATIENCE, Outlook},
    hub::{Hub, Rendering, fresh_id, index, is_deleting},
    kinds::Kind,
    metrics,
};

/// How many of one binding's Works are written at once.
const WRITES_AT_ONCE: usize = 16;

pub(crate) struct Bindings(pub(crate) Arc<Hub>);

/// What every one of a binding's Works is made from.
struct Inputs<'a> {
    binding: &'a ResourceBinding,
    template: &'a Value,
    overrides: Vec<Arc<OverridePolicy>>,
    completions: Vec<TargetCluster>,
    /// Set before the first Work is written.
    confirmed: OnceCell<()>,
}

impl Reconciler for Bindings {
    type Key = Key;
    type Error = Setback;

    async fn reconcile(&self, key: &Key) -> Result<Requeue, Setback> {
        let (hub, started) = (&self.0, Instant::now());
        let Some(binding) = hub.caches.bindings.get(key) else {
            return withdrawal::sweep_orphans(hub, key).await;
        };
        let policy =
            Claim::read(&binding.metadata).and_then(|claim| hub.caches.policies.get(&index::key_of_claim(&claim)));
        let safe = policy.map_or(Cow::Borrowed(&*binding), |policy| binding::safeguarded(&binding, &policy));
        let mut admitted = ResourceBinding::clone(&binding);
        if binding.metadata.is_deleting() {
            withdrawal::withdraw(hub, &safe, hub.works_of(key, Some(&binding))).await?;
            admitted.metadata.remove_finalizer(binding::finalizer(&binding.metadata));
            admitted.metadata.remove_finalizer(finalizer::DEPENDENCIES);
        } else {
            binding::admit(&mut admitted.metadata, &fresh_id());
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
    async fn converge(&self, key: &Key, binding: &ResourceBinding) -> Result<Requeue, Setback> {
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
        let template =
            template.filter(|it| !is_deleting(it) && binding::is_current(binding, it, &claim::fingerprint(it)));
        let template = template.filter(|_| !eviction::is_purging(hub, binding));

        let mut rendering = Rendering { is_current: template.is_some(), failures: Vec::new() };
        let (mut placed, mut setbacks) = (Vec::new(), Vec::new());
        for (cluster, outcome) in self.place_all(binding, template.as_ref()).await {
            match outcome {
                Ok(work) => placed.push(work),
                Err(setback) => {
                    if !setback.is_transient() {
                        let message = format!("{cluster} keeps what it has: {setback}");
                        events(hub, binding).warn(&Audience::of_binding(binding), "SyncWorkFailed", &message);
                        rendering.failures.push((cluster, setback.to_string()));
                    }
                    setbacks.push(setback);
                }
            }
        }
        rendering.is_current &= rendering.failures.len() == setbacks.len();
        hub.progress.note_rendering(binding, rendering);
        hub.queues.status.add(key.clone(), Priority::Backlog);

        self.tend_the_rest(key, binding, &placed).await?;
        match setbacks.into_iter().min_by_key(Failure::retry_within) {
            Some(setback) => Err(setback),
            None if template.is_none() => withdrawal::collect(hub, binding).await,
            None => Ok(Requeue::Never),
        }
    }

    /// A cluster that is absent or leaving gets no Work, and one whose namespace is still being made is woken by that.
    async fn place_all(
        &self,
        binding: &ResourceBinding,
        template: Option<&Value>,
    ) -> Vec<(String, Result<Key, Setback>)> {
        let (hub, Some(template)) = (&self.0, template) else { return Vec::new() };
        let inputs = Inputs {
            binding,
            template,
            overrides: hub.overrides_for(template),
            completions: render::job_completions(template, &binding.spec),
            confirmed: OnceCell::new(),
        };
        let (stand_ins, mut placements) = (eviction::stand_ins(hub, binding), Vec::new());
        for target in binding::targets(&binding.spec).into_iter().chain(&stand_ins) {
            let cluster = hub
                .cluster(&target.name)
                .filter(|it| !it.metadata.is_deleting() && hub.has_execution_namespace(&target.name));
            if let Some(cluster) = cluster {
                let inputs = &inputs;
                placements.push(async move { (target.name.clone(), self.place(inputs, target, &cluster).await) });
            }
        }
        stream::iter(placements).buffered(WRITES_AT_ONCE).collect().await
    }

    async fn place(&self, inputs: &Inputs<'_>, target: &TargetCluster, cluster: &Cluster) -> Result<Key, Setback> {
        let (hub, binding, name) = (&self.0, inputs.binding, &target.name);
        let revised = match render::is_workload(&binding.spec) {
            true => hub.interpreter.revise_replicas(inputs.template, target.replicas).await?,
            false => None,
        };
        let mut object = revised.unwrap_or_else(|| inputs.template.clone());
        if let Some(share) = inputs.completions.iter().find(|share| share.name == *name) {
            object.map_at(&["spec"]).insert("completions".into(), share.replicas.into());
        }
        let applied = apply_overrides(hub, &mut object, &inputs.overrides, cluster)?;
        eviction::inject_state(hub, binding, name, &mut object);

        let slot = Slot::find(hub, name, &ObjectId::of(&object))?;
        let holder = slot
            .stored
            .as_ref()
            .and_then(|work| render::binding_of(&work.metadata))
            .map(|(namespace, name)| Key::new(namespace, name));
        if let Some(holder) =
            holder.filter(|holder| *holder != Key::of(binding) && hub.caches.bindings.contains(holder))
        {
            return Err(Setback::Failed(format!("binding {holder} places the same object there")));
        }
        let mut work = slot.draft()?;
        render::for_binding(&mut work, binding, name, object, &applied)
            .map_err(|error| Setback::Failed(error.to_string()))?;
        if slot.stored.as_deref() == Some(&work) {
            return Ok(slot.key);
        }
        inputs.confirmed.get_or_try_init(|| hub.confirm(binding)).await?;
        // An agent can't see what a Work needs, so for a pull member the order is kept here.
        let is_held = cluster.spec.sync_mode == SyncMode::Pull && hub.awaits_dependencies(name, &work);
        if is_held && hub.progress.held_for(binding) < DEPENDENCY_PATIENCE {
            return Err(Setback::Waiting("its dependencies".into()));
        }
        slot.store(hub, work).await.map_err(|setback| match setback {
            Setback::Api(error) if !error.is_conflict() && !error.is_not_found() => Setback::Failed(format!(
                "its Work was not stored: {}",
                copy::redact(inputs.template, &error.to_string())
            )),
            setback => setback,
        })?;
        if slot.stored.is_none() {
            events(hub, binding).announce(
                &Audience::of_binding(binding),
                "SyncWorkSucceed",
                &format!("Its Work for {name} is stored."),
            );
            for policy in &applied.policies {
                let message = format!("{policy} edits it for {name}.");
                hub.events.by("override-manager").announce(
                    &Audience::of_template(inputs.template),
                    "ApplyOverridePolicySucceed",
                    &message,
                );
            }
        }
        Ok(slot.key)
    }

    /// Withdraws the Works that are no longer wanted, and keeps the switches of those that couldn't be rendered current.
    async fn tend_the_rest(&self, key: &Key, binding: &ResourceBinding, placed: &[Key]) -> Result<(), Setback> {
        let (hub, targets) = (&self.0, binding::targets(&binding.spec));
        let is_target = |cluster: &str| targets.iter().any(|target| target.name == cluster);
        let mut works = hub.works_of(key, Some(binding));
        works.retain(|work| !work.metadata.is_deleting());
        // If no target has a Work yet, the old ones hold the last good copies.
        let has_landed = (targets.is_empty() && binding::is_decided(binding))
            || !placed.is_empty()
            || works.iter().any(|work| is_target(cluster_name(work)));
        let mut unwanted = Vec::new();
        for work in works.into_iter().filter(|work| !placed.contains(&Key::of(&**work))) {
            let cluster = cluster_name(&work);
            let is_replaced = placed.iter().any(|new| Some(new.namespace()) == work.metadata.namespace.as_deref());
            let is_dropped = match eviction::fate(hub, binding, &work) {
                Some(fate) => fate == Fate::Purge,
                None => has_landed && !is_target(cluster),
            };
            if is_replaced || is_dropped {
                unwanted.push(work);
            } else if is_target(cluster) && hub.cluster(cluster).is_some_and(|it| !it.metadata.is_deleting()) {
                let mut new = Work::clone(&work);
                render::follow(&mut new, binding, cluster);
                if new != *work {
                    hub.confirm(binding).await?;
                    Slot { key: Key::of(&new), stored: Some(work) }.store(hub, new).await?;
                }
            }
        }
        withdrawal::withdraw(hub, binding, unwanted).await
    }
}

/// Warns on the object if an override fails.
pub(crate) fn apply_overrides(
    hub: &Hub,
    object: &mut Value,
    policies: &[Arc<OverridePolicy>],
    cluster: &Cluster,
) -> Result<overrides::Applied, Setback> {
    let audience = Audience::of_template(object);
    overrides::apply(object, &policies.iter().map(Arc::as_ref).collect::<Vec<_>>(), cluster).map_err(|error| {
        let message = format!("For {}, {error}", cluster.metadata.name.as_deref().unwrap_or_default());
        hub.events.by("override-manager").warn(&audience, "ApplyOverridePolicyFailed", &message);
        Setback::Failed(error.to_string())
    })
}
