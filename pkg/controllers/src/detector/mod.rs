//! The resource detector: gives each template its policy's claim, and its binding.
//!
//! A binding is written once, whole: with its ID, its finalizer, its clusters and the parents that it follows.

mod news;
mod parents;

use std::{sync::Arc, time::Instant};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_api::{
    keys::annotation,
    work::{ResourceBinding, TargetCluster},
};
use keelson_core::{
    binding::{self, Demand},
    claim::{self, Choice, Claim, Policy},
    copy, dependency,
    lookup::{self, ByLabels},
    meta::{self, MetaExt},
    names,
    object::{ObjectExt, ObjectId},
    selector::Selectable,
};
use keelson_runtime::{
    Key,
    api::Part,
    cache::Store,
    patch,
    queue::{Failure, Reconciler, Requeue},
};
use serde_json::{Value, json};

use crate::{
    error::Setback,
    events::{Audience, Events},
    hub::{Hub, Template, fresh_id, index, is_deleting},
    metrics, scheduler,
};

pub(crate) struct Detector {
    hub: Arc<Hub>,
    events: Events,
}

/// One template, in one reconcile.
struct Case<'a> {
    id: &'a ObjectId,
    template: Value,
    fingerprint: String,
    binding: Option<Arc<ResourceBinding>>,
}

impl Reconciler for Detector {
    type Key = ObjectId;
    type Error = Setback;

    async fn reconcile(&self, id: &ObjectId) -> Result<Requeue, Setback> {
        let hub = &self.hub;
        let Some(store) = hub.templates.store(&id.gvk) else { return Ok(Requeue::Never) };
        let Some(cached) = store.get(&index::key_of_object(id)) else { return Ok(Requeue::Never) };
        let template: Value = cached.object.parse()?;
        // Every version shows the same objects, so only one version's watch may act on them.
        let is_outranked = hub.better_version(&id.gvk).is_some_and(|better| hub.names_kind(&better));
        let is_going = is_deleting(&template) || hub.namespace(&id.namespace).is_some_and(|it| is_deleting(&it));
        if is_going || hub.options.scope.skips_object(&template) || is_outranked {
            return Ok(Requeue::Never);
        }
        let mut case = Case { id, fingerprint: claim::fingerprint(&template), template, binding: hub.binding_of(id) };
        let setback = match self.detect(&store, &mut case).await {
            Ok(()) => return Ok(Requeue::Never),
            Err(setback) if setback.is_transient() => return Err(setback),
            Err(Setback::Api(error)) => Setback::Failed(copy::redact(&case.template, &error.to_string())),
            Err(setback) => setback,
        };
        self.events.warn(&Audience::of_template(&case.template), "ApplyPolicyFailed", &setback.to_string());
        Err(setback)
    }
}

impl Detector {
    pub(crate) fn new(hub: &Arc<Hub>) -> Self {
        Self { hub: hub.clone(), events: hub.events.by("resource-detector") }
    }

    async fn detect(&self, store: &Store<Template>, case: &mut Case<'_>) -> Result<(), Setback> {
        let (hub, started) = (&self.hub, Instant::now());
        let (metadata, object) = (meta::of(&case.template), Selectable::of(&case.template));
        let claim = Claim::read(&metadata);
        let mut candidates = hub.caches.policies.find(&lookup::object_terms(&object, ByLabels::Yes));
        // A version that the hub has stopped preferring keeps the claims that it has, and makes no new ones.
        if hub.better_version(&case.id.gvk).is_some() {
            candidates.clear();
        }
        candidates.extend(claim.as_ref().and_then(|claim| hub.caches.policies.get(&index::key_of_claim(claim))));
        let candidates: Vec<&Policy> = candidates.iter().map(Arc::as_ref).collect();
        let choice = claim::choose(&object, claim.as_ref(), &candidates, hub.options.preemption);
        // A policy that lacks an override makes no new claim, and no lesser policy steps in for it.
        let choice = match choice {
            Choice::Take(policy) if self.lacks_override(policy, case) => Choice::Unclaimed,
            Choice::Preempt { winner, loser } if self.lacks_override(winner, case) => Choice::Keep(loser),
            choice => choice,
        };
        hub.metrics.match_policy.observe(started, &[]);
        if let Choice::Keep(holder) = choice
            && let Choice::Take(better) = claim::choose(&object, None, &candidates, false)
            && holder.validity.is_ok()
            && better.claim != holder.claim
        {
            self.tell_the_latecomer(better, holder);
        }

        let bound = case.binding.as_ref().map(|binding| &binding.metadata);
        let activation = choice.policy().map(|policy| claim::activation(policy, &metadata, &case.fingerprint, bound));
        let mut marked = metadata.clone();
        Claim::write(choice.policy().map(|policy| &policy.claim), &mut marked);
        marked.set_annotation(annotation::FINGERPRINT, activation.as_ref().and_then(|it| it.note.as_deref()));
        let marking = self.mark(store, case, &metadata, &marked).await;
        if let Choice::Preempt { winner, loser } = choice {
            self.report_preemption(&case.template, winner, loser, &marking);
        }
        marking?;

        let started = Instant::now();
        let is_active = choice
            .policy()
            .zip(activation)
            .is_some_and(|(policy, it)| it.is_active && !self.lacks_override(policy, case));
        let outcome = self.bind(case, choice.policy(), is_active).await;
        if choice.policy().is_some() {
            hub.metrics.apply_policy.observe(started, &[metrics::result(&outcome)]);
            hub.metrics.apply_attempts.count(&[metrics::result(&outcome)]);
        }
        outcome
    }

    /// Whether one of the policy's `dependentOverrides` doesn't exist. If so, the template is told.
    fn lacks_override(&self, policy: &Policy, case: &Case) -> bool {
        let is_missing =
            |name: &&String| self.hub.caches.overrides.get(&Key::new(&policy.claim.namespace, name)).is_none();
        let Some(missing) = policy.spec.dependent_overrides.iter().find(is_missing) else { return false };
        let kind = if policy.claim.is_namespaced() { "OverridePolicy" } else { "ClusterOverridePolicy" };
        let message =
            format!("{} waits for {kind} {missing}: create it, or take it out of dependentOverrides.", policy.claim);
        self.events.warn(&Audience::of_template(&case.template), "ApplyPolicyFailed", &message);
        true
    }

    async fn mark(
        &self,
        store: &Store<Template>,
        case: &mut Case<'_>,
        old: &ObjectMeta,
        new: &ObjectMeta,
    ) -> Result<(), Setback> {
        if old != new
            && let Some(difference) = patch::between(&json!({"metadata": old}), &json!({"metadata": new}))
        {
            let difference = patch::guarded(difference, old.resource_version.as_deref().unwrap_or_default());
            case.template =
                store.patch(&index::key_of_object(case.id), Part::Main, &difference).await?.object.parse()?;
            // The hub's own admission may have changed more than the marks.
            case.fingerprint = claim::fingerprint(&case.template);
        }
        Ok(())
    }

    /// `is_active` says whether the policy's rules apply now. If not, the binding keeps the rules that it has.
    async fn bind(&self, case: &Case<'_>, policy: Option<&Policy>, is_active: bool) -> Result<(), Setback> {
        let (hub, old) = (&self.hub, case.binding.as_deref());
        let parents = parents::of(hub, &case.template, old).await?;
        let mut new = match old {
            // Its departure wakes the template again.
            Some(old)
                if old.metadata.is_deleting()
                    || old.metadata.controller().is_some_and(|owner| owner.uid != case.template.uid()) =>
            {
                return Ok(());
            }
            Some(old) => old.clone(),
            None if is_active || !parents.is_empty() => self.blank_binding(case.id, is_active).await?,
            None => return Ok(()),
        };
        Claim::write(policy.map(|policy| &policy.claim), &mut new.metadata);
        if let Some(policy) = policy.filter(|_| is_active) {
            binding::govern(&mut new, policy);
        }
        if policy.is_some() && new.spec.placement.is_some() {
            self.interpret(case, &mut new).await?;
        } else if !parents.is_empty() {
            let demand = Demand::of(&new.spec);
            binding::describe(&mut new, &case.template, &case.fingerprint, demand);
        } else if !new.spec.clusters.is_empty() && !binding::is_current(&new, &case.template, &case.fingerprint) {
            let message =
                "No policy selects it any more, so its copies stay as they were and this edit doesn't reach them.";
            self.events.warn(&Audience::of_template(&case.template), "ApplyPolicyFailed", message);
        }
        let disputed = dependency::attach(&mut new, &parents.iter().map(Arc::as_ref).collect::<Vec<_>>());
        binding::admit(&mut new.metadata, &fresh_id());
        if old == Some(&new) {
            return Ok(());
        }

        parents::confirm(hub, &parents, old, &new).await?;
        let outcome = hub.schedules(&new).then(|| scheduler::decide(hub, &mut new));
        let stored = self.store(old, &new).await?;
        if let Some(outcome) = outcome {
            scheduler::conclude(hub, old, &stored, outcome);
        }
        self.announce(case, policy.filter(|_| is_active), &stored, &disputed);
        if let Some(released) = old
            .and_then(|old| Claim::read(&old.metadata))
            .filter(|_| policy.is_none() && !stored.spec.clusters.is_empty())
        {
            self.tell_of_release(&released);
        }
        Ok(())
    }

    async fn interpret(&self, case: &Case<'_>, new: &mut ResourceBinding) -> Result<(), Setback> {
        let (Hub { interpreter, options, .. }, template) = (&*self.hub, &case.template);
        let warn = |source, reason| {
            move |error: &keelson_interpreter::Error| {
                self.events.by(source).warn(&Audience::of_template(template), reason, &error.to_string())
            }
        };
        let components = match options.components {
            true => {
                interpreter.components(template).await.inspect_err(warn("resource-detector", "GetComponentsFailed"))?
            }
            false => None,
        };
        let demand = if let Some(components) = components {
            Demand { components, ..Default::default() }
        } else {
            let replicas = interpreter
                .replicas(template)
                .await
                .inspect_err(warn("resource-detector", "GetReplicasFailed"))?
                .unwrap_or_default();
            Demand { replicas: replicas.count, requirements: replicas.requirements, components: Vec::new() }
        };
        binding::describe(new, template, &case.fingerprint, demand);
        if !new.spec.propagate_deps {
            dependency::list(new, Vec::new());
        } else if options.dependencies {
            let mut needed = interpreter
                .dependencies(template)
                .await
                .inspect_err(warn("dependencies-distributor", "GetDependenciesFailed"))?;
            if binding::has_frozen_copy(&new.spec) {
                needed.extend(dependency::listed(new));
            }
            dependency::list(new, needed);
        }
        Ok(())
    }

    /// A binding that takes the place of a lost one starts from the clusters that still have its Works.
    async fn blank_binding(&self, template: &ObjectId, is_placed: bool) -> Result<ResourceBinding, Setback> {
        let is_free = |name: &String| !self.hub.caches.bindings.contains(&Key::new(&template.namespace, name));
        let name = names::binding_names(template).into_iter().find(is_free);
        let name = name.ok_or_else(|| {
            Setback::Failed("Other bindings have taken every name that its binding could have.".into())
        })?;
        let mut binding = ResourceBinding::new(&name, Default::default());
        binding.metadata.namespace = Some(template.namespace.clone()).filter(|namespace| !namespace.is_empty());
        for work in
            self.hub.works_of(&Key::of(&binding), None).iter().filter(|work| is_placed && !work.metadata.is_deleting())
        {
            let cluster = work.metadata.namespace.as_deref().and_then(names::cluster_of);
            if let Some((cluster, manifest)) = cluster.zip(work.spec.workload.manifests.first()) {
                let replicas = self.hub.interpreter.replicas(&manifest.parse()?).await?.unwrap_or_default().count;
                binding.spec.clusters.push(TargetCluster { name: cluster.into(), replicas });
            }
        }
        Ok(binding)
    }

    async fn store(
        &self,
        old: Option<&ResourceBinding>,
        new: &ResourceBinding,
    ) -> Result<Arc<ResourceBinding>, Setback> {
        let key = Key::of(new);
        let store = self.hub.caches.bindings.store(&key);
        if let Some(old) = old {
            return Ok(store.update(Part::Main, old, new).await?.unwrap_or_else(|| Arc::new(old.clone())));
        }
        let mut body = serde_json::to_value(new)?;
        body["kind"] = store.api().resource().kind.as_str().into();
        Ok(store.create(key.namespace(), &body).await?)
    }
}
