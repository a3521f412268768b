//! Index keys of propagation policies.

use keelson_core::{
    object::{Gvk, selector::Selectable},
    policy::{
        annotations,
        claim::Policy,
        lookup::{self, ByLabels},
    },
};
use keelson_runtime::{Key, cache::IndexKey};

/// Every policy that selects the object is under one of these keys, and so may a few others be.
pub fn may_select(object: &Selectable) -> Vec<IndexKey<Policy>> {
    lookup::object_terms(object, ByLabels::Yes).into_iter().map(IndexKey::new).collect()
}

pub fn selecting_kind(gvk: &Gvk) -> IndexKey<Policy> {
    IndexKey::new(format!("kind {gvk}"))
}

/// Policies that list the override policy in `dependentOverrides`.
pub fn depending_on_override(override_policy: &Key) -> IndexKey<Policy> {
    IndexKey::new(format!("awaits {override_policy}"))
}

pub fn with_rollout_strategy(strategy: &str) -> IndexKey<Policy> {
    IndexKey::new(format!("follows {strategy}"))
}

pub fn with_any_rollout_strategy() -> IndexKey<Policy> {
    IndexKey::new("staged")
}

pub fn index_keys(policy: &Policy) -> Vec<IndexKey<Policy>> {
    let selectors = &policy.spec.resource_selectors;
    let namespace = &policy.claim.namespace;
    let mut keys: Vec<_> =
        lookup::policy_terms(selectors, namespace, ByLabels::Yes).into_iter().map(IndexKey::new).collect();
    keys.extend(policy.selected_kinds().map(|gvk| selecting_kind(&gvk)));
    keys.extend(policy.spec.dependent_overrides.iter().map(|name| depending_on_override(&Key::new(namespace, name))));
    if let Some(strategy) = annotations::rollout_strategy(&policy.stored.metadata) {
        keys.extend([with_rollout_strategy(strategy), with_any_rollout_strategy()]);
    }
    keys
}
