//! Does for policies what admission would: gives them an ID and a finalizer, and says what is wrong with them.

use std::{sync::Arc, time::Duration};

use keelson_api::{
    keys::{annotation, finalizer},
    policy::{ClusterOverridePolicy, OverridePolicy, Preemption},
};
use keelson_core::{
    claim::{self, Policy},
    meta::MetaExt,
    object::Gvk,
    support, validation,
};
use keelson_runtime::{
    Key,
    api::Part,
    patch,
    queue::{Reconciler, Requeue},
};
use serde_json::json;

use crate::{
    DuplicatedStatus,
    error::Setback,
    events::{Audience, scoped_reference},
    failover,
    hub::{Hub, deleting_for, index},
    kinds::Kind,
};

/// How long a policy's deletion waits for its claims to be released. Any that remain are released later.
const RELEASE_PATIENCE: Duration = Duration::from_secs(30);
/// A CRD applied along with its policy is served by then.
const SETTLING_TIME: Duration = Duration::from_secs(5);
/// Events expire, so a fault that remains is told again.
const REMINDER_PERIOD: Duration = Duration::from_secs(21 * 60);

pub(crate) struct Policies(pub(crate) Arc<Hub>);

impl Reconciler for Policies {
    type Key = Key;
    type Error = Setback;

    async fn reconcile(&self, key: &Key) -> Result<Requeue, Setback> {
        let Some(policy) = self.0.caches.policies.get(key) else { return Ok(Requeue::Never) };
        let old = &policy.stored.metadata;
        let finalizer = if key.is_namespaced() { finalizer::POLICY } else { finalizer::CLUSTER_POLICY };
        let mut new = old.clone();
        let mut requeue = Requeue::Never;
        match deleting_for(old).map(|elapsed| RELEASE_PATIENCE.saturating_sub(elapsed)) {
            Some(patience) if !patience.is_zero() && self.has_claims(key, &policy) => {
                requeue = Requeue::After(patience)
            }
            Some(_) => new.remove_finalizer(finalizer),
            None => {
                requeue = self.report_faults(&policy);
                new.set_label(policy.claim.id_label(), Some(&policy.claim.id));
                new.add_finalizer(finalizer);
                if new != *old && policy.spec.activation_preference.is_some() {
                    new.set_annotation(annotation::AUTHORED_VERSION, Some(&claim::authored_version(old)));
                }
            }
        }
        if let Some(difference) = patch::between(&json!({"metadata": old}), &json!({"metadata": new})) {
            let difference = patch::guarded(difference, old.resource_version.as_deref().unwrap_or_default());
            self.0.caches.policies.store(key).patch(key, Part::Main, &difference).await?;
        }
        Ok(requeue)
    }
}

impl Policies {
    fn has_claims(&self, key: &Key, policy: &Policy) -> bool {
        let (hub, term) = (&self.0, index::claimed_by(key));
        let is_claimed = |gvk: Gvk| match &*hub.templates.get(&gvk) {
            Kind::Pending => true,
            Kind::Watched(_, store) => store.any(&term),
            _ => false,
        };
        hub.caches.bindings.any(&term) || kinds_of(policy).filter(|gvk| hub.names_kind(gvk)).any(is_claimed)
    }

    fn report_faults(&self, policy: &Policy) -> Requeue {
        let (hub, meta) = (&self.0, &policy.stored.metadata);
        let mut faults = Vec::new();
        if let Err(invalid) = &policy.validity {
            faults.push(("InvalidPolicy", format!("{invalid}. Until that is corrected the policy claims nothing, and what it has placed stays where it is.")));
        }
        if let Some(Err(invalid)) = meta.annotation(annotation::DUPLICATED_STATUS).map(str::parse::<DuplicatedStatus>) {
            faults.push((
                "InvalidPolicy",
                format!("The annotation {} is ignored: {invalid}.", annotation::DUPLICATED_STATUS),
            ));
        }
        faults.extend(support::unsupported(&policy.spec).into_iter().map(|fault| ("UnsupportedField", fault)));
        let idle = failover::idle_settings(&policy.spec, &hub.options);
        faults.extend(idle.into_iter().map(|fault| ("UnsupportedField", fault)));
        if policy.spec.preemption == Preemption::Always && !hub.options.preemption {
            faults.push(("UnsupportedField", "spec.preemption has no effect until the manager runs with --feature-gates=PropagationPolicyPreemption=true.".into()));
        }
        let age =
            meta.creation_timestamp.as_ref().map(|since| jiff::Timestamp::now().duration_since(since.0).unsigned_abs());
        let settling = SETTLING_TIME.saturating_sub(age.unwrap_or_default());
        if settling.is_zero() {
            faults.extend(
                kinds_of(policy).filter_map(|gvk| self.why_unselectable(&gvk)).map(|fault| ("UnselectableKind", fault)),
            );
        }

        let audience = Audience::of_policy(policy);
        for (reason, message) in &faults {
            hub.events.by("resource-detector").warn(&audience, reason, message);
        }
        match faults.is_empty() {
            _ if !settling.is_zero() => Requeue::After(settling),
            true => Requeue::Never,
            false => Requeue::After(REMINDER_PERIOD),
        }
    }

    fn why_unselectable(&self, gvk: &Gvk) -> Option<String> {
        let hub = &self.0;
        if hub.options.scope.skips_kind(gvk) {
            return Some(format!(
                "{gvk} is never propagated: it is a control plane API, or is in --skipped-propagating-apis."
            ));
        }
        match hub.better_version(gvk) {
            Some(better) => Some(format!(
                "The selector for {gvk} claims nothing: write apiVersion {}, which the hub prefers.",
                better.api_version
            )),
            None => hub
                .templates
                .get(gvk)
                .obstacle(gvk)
                .map(|obstacle| format!("The hub {obstacle}. Its selector matches nothing until that changes.")),
        }
    }
}

fn kinds_of(policy: &Policy) -> impl Iterator<Item = Gvk> {
    policy.spec.resource_selectors.iter().map(|selector| Gvk::new(&selector.api_version, &selector.kind))
}

pub(crate) struct OverridePolicies(pub(crate) Arc<Hub>);

impl Reconciler for OverridePolicies {
    type Key = Key;
    type Error = Setback;

    async fn reconcile(&self, key: &Key) -> Result<Requeue, Setback> {
        let Some(policy) = self.0.caches.overrides.get(key) else { return Ok(Requeue::Never) };
        let Err(invalid) = validation::override_policy(&policy) else { return Ok(Requeue::Never) };
        let audience = Audience::of(scoped_reference::<OverridePolicy, ClusterOverridePolicy>(&policy.metadata));
        let message =
            format!("{invalid}. Until that is corrected, the objects that it selects keep their last good copies.");
        self.0.events.by("override-manager").warn(&audience, "InvalidPolicy", &message);
        Ok(Requeue::After(REMINDER_PERIOD))
    }
}

pub(crate) fn report_interpreter_faults(hub: &Hub) {
    for (configuration, fault) in hub.interpreter.faults() {
        hub.events.by("resource-interpreter").warn(&Audience::of(configuration), "InvalidConfiguration", &fault);
    }
}
