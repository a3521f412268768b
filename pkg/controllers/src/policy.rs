//! Does for policies what admission would: gives them an ID and a finalizer, and says what is wrong with them.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_api::{
    keys::{annotation, finalizer},
    policy::{ClusterOverridePolicy, OverridePolicy, Preemption},
};
use keelson_core::{
    admission::{clusters_named, validation},
    object::{Gvk, meta::MetaExt},
    policy::{
        annotations,
        claim::{self, Policy},
        support,
    },
};
use keelson_runtime::{
    Key,
    api::{Part, Resource},
    discovery::Lookup,
    patch,
    queue::{Reconciler, Requeue},
};
use serde::Serialize;
use serde_json::json;

use crate::{
    binding,
    error::ReconcileError,
    events::{Audience, Events, scoped_reference},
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
    type Error = ReconcileError;

    async fn reconcile(&self, key: &Key) -> Result<Requeue, ReconcileError> {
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
        let ignored = annotations::faults(meta, annotations::OF_PROPAGATION);
        faults.extend(ignored.into_iter().map(|fault| ("InvalidPolicy", fault)));
        if policy.spec.propagate_deps && !hub.options.dependencies {
            faults.push((
                "UnsupportedField",
                "spec.propagateDeps has no effect until the manager runs with --feature-gates=PropagateDeps=true."
                    .into(),
            ));
        }
        faults.extend(support::unsupported(&policy.spec).into_iter().map(|fault| ("UnsupportedField", fault)));
        let idle = failover::idle_settings(&policy.spec, &hub.options);
        faults.extend(idle.into_iter().map(|fault| ("UnsupportedField", fault)));
        if policy.spec.preemption == Preemption::Always && !hub.options.preemption {
            faults.push(("UnsupportedField", "spec.preemption has no effect until the manager runs with --feature-gates=PropagationPolicyPreemption=true.".into()));
        }
        let lacks = || {
            let kinds = kinds_of(policy).filter_map(|gvk| self.why_unselectable(&gvk));
            let strategy = annotations::rollout_strategy(meta).and_then(|name| binding::strategy(hub, name).err());
            let mut faults: Vec<_> = kinds.map(|fault| ("UnselectableKind", fault)).collect();
            faults.extend(strategy.map(|fault| ("RolloutStalled", fault)));
            faults.extend(unknown_clusters(hub, &policy.stored));
            faults
        };
        report(&hub.events.by("resource-detector"), &Audience::of_policy(policy), meta, faults, lacks)
    }

    fn why_unselectable(&self, gvk: &Gvk) -> Option<String> {
        let hub = &self.0;
        if hub.options.scope.skips_kind(gvk) {
            return Some(format!(
                "{gvk} is never propagated: it is a control plane API, or is in --skipped-propagating-apis."
            ));
        }
        if let Some(better) = hub.better_version(gvk) {
            let version = better.api_version;
            return Some(format!(
                "The selector for {gvk} claims nothing: write apiVersion {version}, which the hub prefers."
            ));
        }
        let obstacle = hub.templates.get(gvk).obstacle(gvk)?;
        Some(match hub.templates.source().discovery.latest().instead_of(&gvk.api_version, &gvk.kind) {
            Some(Resource { api_version, kind, .. }) => {
                format!(
                    "The hub {obstacle}, so its selector matches nothing. It serves apiVersion {api_version}, kind {kind}."
                )
            }
            None => format!("The hub {obstacle}. Its selector matches nothing until that changes."),
        })
    }
}

/// An event's reason and message.
type Fault = (&'static str, String);

/// `lacks` are the things that a policy names in vain. They are not looked for at once, since they may come with it.
fn report(
    events: &Events,
    audience: &Audience,
    policy: &ObjectMeta,
    mut faults: Vec<Fault>,
    lacks: impl FnOnce() -> Vec<Fault>,
) -> Requeue {
    let age =
        policy.creation_timestamp.as_ref().map(|since| jiff::Timestamp::now().duration_since(since.0).unsigned_abs());
    let settling = SETTLING_TIME.saturating_sub(age.unwrap_or_default());
    if settling.is_zero() {
        faults.extend(lacks());
    }
    faults.iter().for_each(|(reason, message)| events.warn(audience, reason, message));
    match faults.is_empty() {
        _ if !settling.is_zero() => Requeue::After(settling),
        true => Requeue::Never,
        false => Requeue::After(REMINDER_PERIOD),
    }
}

fn unknown_clusters(hub: &Hub, policy: &impl Serialize) -> Option<Fault> {
    let policy = serde_json::to_value(policy).ok()?;
    let mut unknown = clusters_named(&policy);
    unknown.retain(|mention| hub.cluster(mention.named).is_none());
    let names: BTreeSet<_> = unknown.iter().map(|mention| mention.named).collect();
    let (names, field) = (Vec::from_iter(names).join(", "), &unknown.first()?.field);
    Some(("UnknownCluster", format!("No Cluster is named {names}. Correct {field}, or join the cluster.")))
}

fn kinds_of(policy: &Policy) -> impl Iterator<Item = Gvk> {
    policy.spec.resource_selectors.iter().map(|selector| Gvk::new(&selector.api_version, &selector.kind))
}

pub(crate) struct OverridePolicies(pub(crate) Arc<Hub>);

impl Reconciler for OverridePolicies {
    type Key = Key;
    type Error = ReconcileError;

    async fn reconcile(&self, key: &Key) -> Result<Requeue, ReconcileError> {
        let hub = &self.0;
        let Some(policy) = hub.caches.overrides.get(key) else { return Ok(Requeue::Never) };
        let invalid = validation::override_policy(&policy).err().map(|invalid| {
            format!("{invalid}. Until that is corrected, the objects that it selects keep their last good copies.")
        });
        let faults = invalid.into_iter().chain(annotations::faults(&policy.metadata, annotations::OF_OVERRIDES));
        let catalog = hub.templates.source().discovery.fresh(SETTLING_TIME / 2).await?;
        let lacks = || {
            let kinds = policy.spec.resource_selectors.iter().filter_map(|it| {
                let gvk = Gvk::new(&it.api_version, &it.kind);
                let advice = match catalog.instead_of(&it.api_version, &it.kind) {
                    Some(Resource { api_version, kind, .. }) => format!("write apiVersion {api_version}, kind {kind}"),
                    None if catalog.lookup(&it.api_version, &it.kind) == Lookup::NotServed => {
                        "the hub does not serve it".into()
                    }
                    None => return None,
                };
                Some(("UnselectableKind", format!("The selector for {gvk} matches nothing: {advice}.")))
            });
            kinds.chain(unknown_clusters(hub, &*policy)).collect()
        };
        let audience = Audience::of(scoped_reference::<OverridePolicy, ClusterOverridePolicy>(&policy.metadata));
        let faults = faults.map(|fault| ("InvalidPolicy", fault)).collect();
        Ok(report(&hub.events.by("override-manager"), &audience, &policy.metadata, faults, lacks))
    }
}

pub(crate) fn report_interpreter_faults(hub: &Hub) {
    for (configuration, fault) in hub.interpreter.faults() {
        hub.events.by("resource-interpreter").warn(&Audience::of(configuration), "InvalidConfiguration", &fault);
    }
}
