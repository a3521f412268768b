//! Counts the templates that each policy selects, has claimed, and has lost to another policy.

use std::collections::{BTreeMap, BTreeSet};

use keelson_api::policy::{ClusterPropagationPolicy, PropagationPolicy};
use keelson_core::{
    envelope,
    object::{Gvk, ObjectId, meta, selector::Selectable},
    policy::claim::{Claim, Policy, WinReason},
};
use keelson_runtime::{
    Key,
    api::Detail,
    cache::{Indexed, MemoryCache},
    discovery::{Catalog, Lookup},
};
use keelson_state::{index, key_of_policy};
use serde::Serialize;
use serde_json::Value;

use crate::{
    Error, Reader,
    error::default_if_forbidden,
    reader::{gvk_of, in_namespace, key_of},
};

#[derive(Serialize)]
pub struct PolicyStatus {
    /// Empty for a ClusterPropagationPolicy.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    pub name: String,
    pub priority: i32,
    pub matched: usize,
    pub won: usize,
    pub lost: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub losses: Vec<Loss>,
    /// Why the policy is invalid, or which of its kinds the hub doesn't serve.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
}

/// A template that the policy selects and another policy has claimed.
#[derive(Serialize)]
pub struct Loss {
    pub object: ObjectId,
    pub winner: String,
    pub reason: String,
}

fn kinds_in_selectors(policy: &Policy) -> impl Iterator<Item = Gvk> {
    policy.spec.resource_selectors.iter().map(|selector| Gvk::new(&selector.api_version, &selector.kind))
}

/// Why the policy is invalid, or which of its kinds the hub doesn't serve.
pub(super) fn fault(policy: &Policy, catalog: &Catalog) -> Option<String> {
    if let Err(invalid) = &policy.validity {
        return Some(invalid.to_string());
    }
    let unserved =
        kinds_in_selectors(policy).find(|gvk| catalog.lookup(&gvk.api_version, &gvk.kind) == Lookup::NotServed);
    unserved.map(|gvk| format!("the hub does not serve {gvk}"))
}

/// Counts within `namespace`, for every policy or for `only` one. Of a template it reads nothing but the metadata.
pub(super) async fn count(
    hub: &Reader,
    namespace: &str,
    only: Option<&ObjectId>,
    gaps: &mut Vec<String>,
) -> Result<Vec<PolicyStatus>, Error> {
    let mut stored = default_if_forbidden(hub.all::<PropagationPolicy>(in_namespace(namespace)).await, gaps)?;
    stored.extend(default_if_forbidden(
        hub.list(&gvk_of::<ClusterPropagationPolicy>(), in_namespace(""), Detail::Whole).await,
        gaps,
    )?);
    let policies = MemoryCache::new(index::policies::index_keys);
    for policy in stored {
        policies.insert(&Key::of(&policy), Policy::new(policy));
    }
    let scope = hub.settings().await?.unwrap_or_default().scope;
    let mut rows = BTreeMap::new();
    let mut kinds = BTreeSet::new();
    for policy in policies.all() {
        let key = Key::of(&policy.stored);
        if only.is_some_and(|only| key_of(only) != key) {
            continue;
        }
        let row = PolicyStatus {
            namespace: key.namespace().into(),
            name: key.name().into(),
            priority: policy.spec.priority,
            matched: 0,
            won: 0,
            lost: 0,
            losses: Vec::new(),
            fault: fault(&policy, &hub.catalog),
        };
        rows.insert(key.clone(), row);
        kinds.extend(kinds_in_selectors(&policy).filter(|gvk| !scope.skips_kind(gvk)));
    }
    kinds.extend(envelope::kinds());
    for gvk in kinds {
        let templates: Vec<Value> = if envelope::is_envelope_kind(&gvk.api_version, &gvk.kind) {
            default_if_forbidden(hub.list(&gvk, in_namespace(namespace), Detail::Whole).await, &mut Vec::new())?
        } else {
            default_if_forbidden(hub.list(&gvk, in_namespace(namespace), Detail::Metadata).await, gaps)?
        };
        for template in templates.iter().filter(|template| !scope.always_skips_object(template)) {
            let object = Selectable::of(template);
            if !namespace.is_empty() && object.namespace != namespace {
                continue;
            }
            let claim = Claim::read(&meta::of(template));
            let holder = claim.and_then(|claim| policies.get(&key_of_policy(&claim)));

            let candidates = policies.find(&index::policies::may_select(&object));
            let is_skipped = scope.skips_namespace(object.namespace);
            let matching = candidates
                .iter()
                .filter(|it| if is_skipped { it.includes(&object) } else { it.selects(&object).is_some() });
            for policy in matching {
                let Some(row) = rows.get_mut(&Key::of(&policy.stored)) else { continue };
                row.matched += 1;
                match &holder {
                    Some(holder) if holder.claim == policy.claim => row.won += 1,
                    Some(holder) => {
                        let reason = WinReason::between(holder, policy, &object)
                            .map_or("is valid".into(), |reason| reason.to_string());
                        row.lost += 1;
                        row.losses.push(Loss {
                            object: ObjectId::of(template),
                            winner: holder.claim.to_string(),
                            reason,
                        });
                    }
                    None => {}
                }
            }
        }
    }
    // A namespace's report leaves out the ClusterPropagationPolicies that select nothing in it.
    rows.retain(|key, row| namespace.is_empty() || key.is_namespaced() || row.matched > 0);
    Ok(rows.into_values().collect())
}
