//! The resource detector: gives each template its policy's claim, and its binding.
//!
//! A binding is written once, whole: with its ID, its finalizer, its clusters and the parents that it follows.

mod autoscalers;
mod news;
mod parents;

use std::{sync::Arc, time::Instant};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_api::{config::Operation, work::ResourceBinding};
use keelson_core::{
    binding,
    object::{
        ObjectExt, ObjectId,
        meta::{self, MetaExt},
        names,
        selector::Selectable,
    },
    policy::{
        claim::{self, Claim, ClaimChoice, ClaimDecision, Policy, PolicyMatcher},
        lookup::{self, ByLabels},
    },
    rollout::Rollout,
    work::copy,
};
use keelson_propagation::{InterpretError, Subject};
use keelson_runtime::{
    Key,
    api::Part,
    cache::Store,
    patch,
    queue::{ReconcileFailure, Reconciler, Requeue},
};
use serde_json::{Value, json};

pub(crate) use self::news::Losers;
use crate::{
    binding::recall,
    error::ReconcileError,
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
    type Error = ReconcileError;

    async fn reconcile(&self, id: &ObjectId) -> Result<Requeue, ReconcileError> {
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
        let error = match self.detect(&store, &mut case).await {
            Ok(()) => return Ok(Requeue::Never),
            Err(error) if error.is_transient() => return Err(error),
            Err(ReconcileError::Api(error)) => ReconcileError::Failed(copy::redact(&case.template, &error.to_string())),
            Err(error) => error,
        };
        self.events.warn(&Audience::of_template(&case.template), "ApplyPolicyFailed", &error.to_string());
        Err(error)
    }
}

impl Detector {
    pub(crate) fn new(hub: &Arc<Hub>) -> Self {
        Self { hub: hub.clone(), events: hub.events.by("resource-detector") }
    }

    async fn detect(&self, store: &Store<Template>, case: &mut Case<'_>) -> Result<(), ReconcileError> {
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
        let has_override = |namespace: &str, name: &str| hub.caches.overrides.contains(&Key::new(namespace, name));
        let matcher =
            PolicyMatcher { candidates: &candidates, preemption: hub.options.preemption, has_override: &has_override };
        let bound = case.binding.as_ref().map(|binding| &binding.metadata);
        let ClaimDecision { choice, marked, is_active, obstacle } =
            matcher.decide(&case.template, &case.fingerprint, bound);
        hub.metrics.match_policy.observe(started, &[]);
        if let Some(obstacle) = obstacle {
            self.events.warn(&Audience::of_template(&case.template), "ApplyPolicyFailed", &obstacle);
        }
        self.tell_the_losers(choice, &candidates, &object);

        let marking = self.mark(store, case, &metadata, &marked).await;
        if let ClaimChoice::Preempt { winner, loser } = choice {
            self.report_preemption(&case.template, winner, loser, &marking);
        }
        marking?;

        let started = Instant::now();
        let outcome = self.bind(case, choice.policy(), is_active).await;
        if choice.policy().is_some() {
            hub.metrics.apply_policy.observe(started, &[metrics::result(&outcome)]);
            hub.metrics.apply_attempts.count(&[metrics::result(&outcome)]);
        }
        outcome?;
        self.warn_of_autoscalers(case.id, &case.template).await
    }

    async fn mark(
        &self,
        store: &Store<Template>,
        case: &mut Case<'_>,
        old: &ObjectMeta,
        new: &ObjectMeta,
    ) -> Result<(), ReconcileError> {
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
    async fn bind(&self, case: &Case<'_>, policy: Option<&Policy>, is_active: bool) -> Result<(), ReconcileError> {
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
        let subject = Subject { template: &case.template, fingerprint: &case.fingerprint, policy, is_active };
        self.govern(&mut new, subject).await?;
        let disputed = subject.follow(&mut new, &parents.iter().map(Arc::as_ref).collect::<Vec<_>>());
        if !new.spec.clusters.is_empty() && !binding::is_current(&new, &case.template, &case.fingerprint) {
            let message =
                "No policy selects it any more, so its copies stay as they were and this edit doesn't reach them.";
            self.events.warn(&Audience::of_template(&case.template), "ApplyPolicyFailed", message);
        }
        binding::ensure_id_and_finalizer(&mut new.metadata, &fresh_id());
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

    async fn govern(&self, new: &mut ResourceBinding, subject: Subject<'_>) -> Result<(), ReconcileError> {
        let mut revisions = Vec::new();
        if let Some(rollout) = Rollout::read(&new.metadata).filter(|_| new.spec.propagate_deps) {
            revisions.extend(recall(&self.hub, new, &rollout).await?.into_iter().map(|(_, revision)| revision));
        }
        self.hub.pipeline().govern(new, subject, &revisions).await.map_err(|InterpretError { operation, error }| {
            let (source, reason) = match operation {
                Operation::InterpretComponent => ("resource-detector", "GetComponentsFailed"),
                Operation::InterpretDependency => ("dependencies-distributor", "GetDependenciesFailed"),
                _ => ("resource-detector", "GetReplicasFailed"),
            };
            self.events.by(source).warn(&Audience::of_template(subject.template), reason, &error.to_string());
            error.into()
        })
    }

    async fn blank_binding(&self, template: &ObjectId, is_placed: bool) -> Result<ResourceBinding, ReconcileError> {
        let is_free = |name: &String| !self.hub.caches.bindings.contains(&Key::new(&template.namespace, name));
        let name = names::binding_names(template).into_iter().find(is_free);
        let name = name.ok_or_else(|| {
            ReconcileError::Failed("Other bindings have taken every name that its binding could have.".into())
        })?;
        let mut binding = ResourceBinding::new(&name, Default::default());
        binding.metadata.namespace = Some(template.namespace.clone()).filter(|namespace| !namespace.is_empty());
        if is_placed {
            let works = self.hub.works_of(&Key::of(&binding), None);
            binding.spec.clusters = self.hub.pipeline().former_targets(&works).await?;
        }
        Ok(binding)
    }

    async fn store(
        &self,
        old: Option<&ResourceBinding>,
        new: &ResourceBinding,
    ) -> Result<Arc<ResourceBinding>, ReconcileError> {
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
