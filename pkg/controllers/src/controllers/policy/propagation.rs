//! Gives each PropagationPolicy and ClusterPropagationPolicy its ID and finalizer, and warns of its mistakes.

use std::{sync::Arc, time::Duration};

use keelson_api::{
    keys::{annotation, finalizer},
    policy::{Preemption, PropagationSpec},
};
use keelson_core::{
    envelope, failover,
    object::{Gvk, meta::MetaExt},
    policy::{
        annotations,
        claim::{self, Claim, Policy},
        support,
    },
};
use keelson_propagation::{claim::EVENT_SOURCE, release};
use keelson_runtime::{
    Key,
    api::{self, Part, Resource},
    cache::Indexed,
    controller::{Controller, Requeue, Watches},
    events::Recorder,
    patch,
    queue::{Lane, Priority, Queue},
};
use keelson_state::{HubState, HubView, Templates, events::Audience, index, key_of_policy};
use serde_json::json;

use super::warnings::{PolicyWarnings, Warning, unknown_clusters};
use crate::{
    Controller as OptionalController, Options, predicates,
    queueing::deleting_for,
    wiring::{Context, ManagedController},
};

/// How long a policy's deletion waits for its claims to be released. Any that remain are released later.
const RELEASE_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) struct PolicyController {
    hub: Arc<HubState>,
    recorder: Recorder,
    /// A policy is warned of the fields that these options leave without effect.
    options: Options,
}

impl ManagedController for PolicyController {
    async fn build(Context { hub, writer, options, .. }: &Context) -> Self {
        Self { hub: hub.clone(), recorder: writer.recorder.clone(), options: options.clone() }
    }
}

impl Controller for PolicyController {
    type Key = Key;
    type Error = api::Error;

    fn name(&self) -> &str {
        "policy"
    }

    fn workers(&self) -> usize {
        self.options.concurrency.policies
    }

    fn lane(&self, key: &Key) -> Lane {
        Lane::new("", key.namespace())
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        let hub = &self.hub;
        watches.objects(&hub.policies, |_, queue, change| queue.add(change.key.clone(), change.priority));

        // A policy that is being deleted waits for its claims to be released.
        watches.changes(&hub.bindings, |this, queue, change| {
            if predicates::is_edited(change) {
                let claim = change.old.and_then(|old| Claim::read(&old.metadata));
                this.queue_if_deleting(queue, claim.as_ref().map(key_of_policy));
            }
        });
        watches.other(|this, queue| {
            hub.templates.on_object_change(move |_, change| {
                if predicates::is_template_edited(change) {
                    this.queue_if_deleting(&queue, change.old.and_then(|old| old.policy.clone()));
                }
            })
        });

        // A policy's warnings depend on whether the kinds, strategy and clusters that it names exist.
        watches.other(|this, queue| {
            hub.templates.on_state_change(move |gvk| {
                queue.add_all(this.hub.policies.keys(&index::policies::selecting_kind(gvk)), Priority::Backlog);
            })
        });
        watches.changes(&hub.strategies, |this, queue, change| {
            let following = index::policies::with_rollout_strategy(change.key.name());
            queue.add_all(this.hub.policies.keys(&following), Priority::Backlog);
        });
        watches.changes(&hub.clusters, |this, queue, change| {
            if change.new.is_none() {
                queue.add_all(this.hub.policies.all_keys(), Priority::Backlog);
            }
        });
    }

    async fn reconcile(&self, key: &Key) -> Result<Requeue, api::Error> {
        let Some(policy) = self.hub.policies.get(key) else { return Ok(Requeue::Never) };
        let old = &policy.stored.metadata;
        let finalizer = if key.is_namespaced() { finalizer::POLICY } else { finalizer::CLUSTER_POLICY };
        let mut new = old.clone();
        let mut requeue = Requeue::Never;
        match deleting_for(old).map(|elapsed| RELEASE_TIMEOUT.saturating_sub(elapsed)) {
            Some(time_left) if !time_left.is_zero() && self.has_claims(key, &policy) => {
                requeue = Requeue::After(time_left)
            }
            Some(_) => new.remove_finalizer(finalizer),
            None => {
                let audience = Audience::of_policy(&policy);
                let events = PolicyWarnings { recorder: &self.recorder, source: EVENT_SOURCE, audience, policy: old };
                requeue = events.record(self.spec_warnings(&policy), || self.missing_references(&policy));
                new.set_label(policy.claim.id_label(), Some(&policy.claim.id));
                new.add_finalizer(finalizer);
                if new != *old && policy.spec.activation_preference.is_some() {
                    new.set_annotation(annotation::AUTHORED_VERSION, Some(&claim::authored_version(old)));
                }
            }
        }
        if let Some(difference) = patch::between(&json!({"metadata": old}), &json!({"metadata": new})) {
            let difference = patch::guarded(difference, old.resource_version.as_deref().unwrap_or_default());
            self.hub.policies.store(key).patch(key, Part::Main, &difference).await?;
        }
        Ok(requeue)
    }
}

impl PolicyController {
    fn queue_if_deleting(&self, queue: &Queue<Key>, policy: Option<Key>) {
        let is_deleting = |key: &Key| self.hub.policies.get(key).is_some_and(|policy| policy.is_deleting());
        queue.add_all(policy.filter(is_deleting), Priority::Fresh);
    }

    fn has_claims(&self, key: &Key, policy: &Policy) -> bool {
        let may_be_claimed = |gvk: Gvk| match self.hub.templates(&gvk) {
            Templates::Pending => true,
            Templates::Listed(templates) => templates.any(&index::templates::claimed_by(key)),
            Templates::Unavailable(_) => false,
        };
        self.hub.bindings.any(&index::bindings::claimed_by(key))
            || selected_kinds(policy).filter(|gvk| self.hub.is_kind_in_use(gvk)).any(may_be_claimed)
    }

    /// Warnings for invalid fields, unsupported fields, and fields that this manager's flags turn off.
    fn spec_warnings(&self, policy: &Policy) -> Vec<Warning> {
        let invalid = policy.validity.as_ref().err().map(|invalid| {
            format!(
                "{invalid}. Until that is corrected the policy claims nothing, and what it has placed stays where it is."
            )
        });
        let invalid = invalid
            .into_iter()
            .chain(annotations::warnings(&policy.stored.metadata, annotations::ON_PROPAGATION_POLICIES));
        let unsupported =
            support::unsupported(&policy.spec).into_iter().chain(disabled_fields(&policy.spec, &self.options));
        let invalid = invalid.map(|message| ("InvalidPolicy", message));
        invalid.chain(unsupported.map(|message| ("UnsupportedField", message))).collect()
    }

    /// Warnings for the kinds, the RolloutStrategy and the clusters that the policy names and that are missing or
    /// unusable.
    fn missing_references(&self, policy: &Policy) -> Vec<Warning> {
        let kinds = selected_kinds(policy).filter_map(|gvk| self.why_unselectable(&gvk));
        let mut warnings: Vec<_> = kinds.map(|message| ("UnselectableKind", message)).collect();
        if let Some(name) = annotations::rollout_strategy(&policy.stored.metadata)
            && let Err(error) = release::strategy(&*self.hub, name)
        {
            warnings.push(("RolloutStalled", error.advice()));
        }
        warnings.extend(unknown_clusters(&*self.hub, &policy.stored));
        warnings
    }

    fn why_unselectable(&self, gvk: &Gvk) -> Option<String> {
        if self.hub.settings().scope.skips_kind(gvk) {
            return Some(format!(
                "{gvk} is never propagated: it is a control plane API, or is in --skipped-propagating-apis."
            ));
        }
        if envelope::is_envelope_kind(&gvk.api_version, &gvk.kind) {
            return Some(format!("The selector for {gvk} claims nothing: select the object that the envelope holds."));
        }
        if !self.hub.envelopes_holding(gvk, "", "").is_empty() {
            return None;
        }
        if let Some(Gvk { api_version, .. }) = self.hub.preferred_version(gvk) {
            return Some(format!(
                "The selector for {gvk} claims nothing: write apiVersion {api_version}, which the hub prefers."
            ));
        }
        let Templates::Unavailable(cause) = self.hub.templates(gvk) else { return None };
        Some(match self.hub.catalog().instead_of(&gvk.api_version, &gvk.kind) {
            Some(Resource { api_version, kind, .. }) => {
                format!(
                    "The hub {cause}, so its selector matches nothing. It serves apiVersion {api_version}, kind {kind}."
                )
            }
            None => format!("The hub {cause}. Its selector matches nothing until that changes."),
        })
    }
}

fn selected_kinds(policy: &Policy) -> impl Iterator<Item = Gvk> {
    policy.spec.resource_selectors.iter().map(|selector| Gvk::new(&selector.api_version, &selector.kind))
}

/// One sentence for each of a policy's settings that a manager with these options won't act on.
fn disabled_fields(spec: &PropagationSpec, options: &Options) -> Vec<String> {
    let asked = spec.failover.clone().unwrap_or_default();
    let preservation = [
        asked.application.as_ref().and_then(|application| application.state_preservation.as_ref()),
        asked.cluster.as_ref().and_then(|cluster| cluster.state_preservation.as_ref()),
    ];
    let state_rules: Vec<_> =
        preservation.into_iter().flatten().flat_map(|preserved| preserved.rules.clone()).collect();
    let fields = [
        (
            "spec.placement.workloadAffinity",
            support::has_workload_affinity(&spec.placement) && !options.workload_affinity,
            "--feature-gates=WorkloadAffinity=true",
        ),
        (
            "spec.schedulePriority",
            spec.schedule_priority.is_some() && !options.schedules_by_priority,
            "--feature-gates=PriorityBasedScheduling=true",
        ),
        ("spec.propagateDeps", spec.propagate_deps && !options.dependencies, "--feature-gates=PropagateDeps=true"),
        (
            "spec.preemption",
            spec.preemption == Preemption::Always && !options.preemption,
            "--feature-gates=PropagationPolicyPreemption=true",
        ),
        (
            "spec.failover.cluster",
            asked.cluster.is_some() && !options.evicts_for_taints(),
            "--feature-gates=Failover=true and --enable-no-execute-taint-eviction",
        ),
        (
            "spec.failover.application",
            asked.application.is_some() && !options.runs(OptionalController::ApplicationFailover),
            "applicationFailover among its --controllers",
        ),
        (
            "statePreservation",
            !state_rules.is_empty() && !options.failover.state_injection,
            "--feature-gates=StatefulFailoverInjection=true",
        ),
    ];
    let disabled = fields.into_iter().filter(|(_, is_disabled, _)| *is_disabled);
    let mut messages: Vec<_> = disabled
        .map(|(field, _, flags)| format!("{field} has no effect until the manager runs with {flags}."))
        .collect();
    if options.failover.state_injection {
        messages.extend(failover::unreadable_rules(&state_rules));
    }
    messages
}
