//! Index keys of override policies.

use keelson_api::policy::OverridePolicy;
use keelson_core::{
    object::selector::Selectable,
    overrides,
    policy::lookup::{self, ByLabels},
};
use keelson_runtime::{Key, cache::IndexKey};

/// Every policy that can select the object is under one of these keys, whatever labels an earlier override gives it.
pub fn may_select(object: &Selectable) -> Vec<IndexKey<OverridePolicy>> {
    lookup::object_terms(object, ByLabels::No).into_iter().map(IndexKey::new).collect()
}

/// Policies that can change labels, and so what a later policy selects.
pub fn changing_labels() -> IndexKey<OverridePolicy> {
    IndexKey::new("relabels")
}

pub fn index_keys(policy: &OverridePolicy) -> Vec<IndexKey<OverridePolicy>> {
    let terms = lookup::policy_terms(&policy.spec.resource_selectors, Key::of(policy).namespace(), ByLabels::No);
    terms.into_iter().map(IndexKey::new).chain(overrides::relabels(policy).then(changing_labels)).collect()
}
