//! Which policies select an object, and which nearly do.

use std::sync::Arc;

use keelson_api::{
    keys::label,
    policy::{PropagationPolicy, ResourceSelector},
};
use keelson_core::{
    object::{
        ObjectExt,
        selector::{Selectable, Specificity, labels_match},
        split_api_version,
    },
    policy::claim::{ClaimDecision, Policy, WinReason},
};
use keelson_propagation::claim::is_in_scope;
use keelson_state::{HubView, Snapshot};
use serde::Serialize;
use serde_json::Value;

use crate::{Error, Reader, reader::in_namespace};

const MAX_NEAR_MISSES: usize = 5;
/// Names that are further apart than this many edits are no typing mistake.
const TYPO_DISTANCE: usize = 2;

#[derive(Serialize)]
pub struct PolicyResult {
    pub policy: String,
    pub outcome: Outcome,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Outcome {
    Won,
    Lost,
    /// The policy selects the object but can't claim it, for instance because it is invalid.
    Idle,
    NearMiss,
}

pub(super) fn results(
    view: &Snapshot,
    template: &Value,
    candidates: &[Arc<Policy>],
    decision: &ClaimDecision,
) -> Vec<PolicyResult> {
    let object = Selectable::of(template);
    let winner = decision.choice.policy();
    let is_skipped = !is_in_scope(view, template);
    let result = |policy: &Policy| {
        let how = policy.selects(&object).map(|specificity| match specificity {
            Specificity::Name => "by name",
            Specificity::Labels => "by labels",
            Specificity::All => "by kind",
        });
        let (outcome, reason) = match (winner, &policy.validity) {
            (Some(winner), Err(error)) if winner.claim == policy.claim => {
                (Outcome::Won, format!("claimed it before it became invalid: {error}"))
            }
            _ if how.is_none() => return None,
            _ if let Some(kind) = template.label(label::CLAIMED_BY) => {
                (Outcome::Idle, format!("a {kind} has taken it"))
            }
            _ if is_skipped => (Outcome::Idle, "the object is never propagated".into()),
            (_, Err(error)) => (Outcome::Idle, format!("is invalid: {error}")),
            _ if policy.is_deleting() => (Outcome::Idle, "is being deleted".into()),
            (Some(winner), _) => match WinReason::between(winner, policy, &object) {
                Some(reason) => (Outcome::Lost, format!("{} {reason}", winner.claim)),
                None => (Outcome::Won, format!("selects it {}, at priority {}", how?, policy.spec.priority)),
            },
            (None, _) => (Outcome::Idle, decision.missing_override.clone().unwrap_or_default()),
        };
        Some(PolicyResult { policy: policy.claim.to_string(), outcome, reason })
    };
    let mut results: Vec<_> = candidates.iter().map(Arc::as_ref).filter_map(result).collect();
    results.sort_by(|a, b| (a.outcome, &a.policy).cmp(&(b.outcome, &b.policy)));
    results.dedup_by(|a, b| a.policy == b.policy);
    results
}

/// The policies with a selector that misses the object by one likely mistake. Other namespaces are searched too, if the
/// user may list them.
pub(super) async fn near_misses(hub: &Reader, view: &Snapshot, template: &Value) -> Result<Vec<PolicyResult>, Error> {
    let object = Selectable::of(template);
    let mut elsewhere = match hub.all::<PropagationPolicy>(in_namespace("")).await {
        Err(error) if error.is_forbidden() => Vec::new(),
        all => all?,
    };
    elsewhere.retain(|policy| {
        !object.namespace.is_empty() && policy.metadata.namespace.as_deref() != Some(object.namespace)
    });
    let elsewhere: Vec<_> = elsewhere.into_iter().map(Policy::new).collect();
    let here = view.policies().all();
    let policies = here.iter().map(Arc::as_ref).chain(&elsewhere);
    let result = |policy: &Policy| {
        let mut selectors = policy.spec.resource_selectors.iter();
        let reason = selectors.find_map(|selector| near_miss_reason(selector, &policy.claim.namespace, &object))?;
        Some(PolicyResult { policy: policy.claim.to_string(), outcome: Outcome::NearMiss, reason })
    };
    Ok(policies.filter(|policy| policy.selects(&object).is_none()).filter_map(result).take(MAX_NEAR_MISSES).collect())
}

/// Why a selector doesn't match the object, if there is exactly one reason and it looks like a mistake.
fn near_miss_reason(selector: &ResourceSelector, policy_namespace: &str, object: &Selectable) -> Option<String> {
    let ResourceSelector { api_version, kind, namespace, name, label_selector } = selector;
    let is_named = name == object.name;
    let is_typo = |written: &str, real: &str| {
        strsim::damerau_levenshtein(&written.to_lowercase(), &real.to_lowercase()) <= TYPO_DISTANCE
    };
    let labels = if name.is_empty() { label_selector.as_ref() } else { None };
    let unmet = labels.filter(|labels| !labels_match(labels, &object.labels)).map(|labels| {
        match labels.match_labels.iter().find(|(key, value)| object.labels.get(*key) != Some(value)) {
            Some((key, value)) => match object.labels.get(key) {
                Some(own) => format!("asks for the label {key}={value}, and the object has {key}={own}"),
                None => format!("asks for the label {key}={value}, which the object lacks"),
            },
            None => "has matchExpressions that the object's labels don't meet".into(),
        }
    });
    let scope = if policy_namespace.is_empty() { namespace } else { policy_namespace };
    let other_kind = kind != object.kind;
    // Another kind is often in another group, which then doesn't count as a second mistake.
    let other_version = api_version != object.api_version
        && !(other_kind && split_api_version(api_version).0 != split_api_version(object.api_version).0);

    // Each mismatch, with whether it is a plausible mistake.
    let mut mismatches = Vec::new();
    if other_kind {
        let is_plausible = is_named || is_typo(kind, object.kind);
        mismatches.push((is_plausible, format!("selects the kind {kind}, not {}", object.kind)));
    }
    if other_version {
        let reason = format!("selects apiVersion {api_version}, and the hub serves it as {}", object.api_version);
        mismatches.push((true, reason));
    }
    if !scope.is_empty() && scope != object.namespace {
        if object.namespace.is_empty() {
            let reason =
                "can't select a cluster-scoped object: that takes a ClusterPropagationPolicy with no namespace";
            mismatches.push((true, reason.into()));
        } else {
            let reason = format!("selects in the namespace {scope}, not in {}", object.namespace);
            mismatches.push((is_named || labels.is_some(), reason));
        }
    }
    if !name.is_empty() && !is_named {
        mismatches.push((is_typo(name, object.name), format!("selects the name {name}, not {}", object.name)));
    }
    if let Some(reason) = unmet {
        mismatches.push((true, reason));
    }
    match mismatches.as_slice() {
        [(true, reason)] => Some(reason.clone()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_selector_is_near_if_one_likely_mistake_keeps_it_from_the_object() {
        let metadata = json!({"namespace": "shop", "name": "web", "labels": {"tier": "front"}});
        let web = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata});
        let labels = |labels: Value| json!({"labelSelector": {"matchLabels": labels}});
        for (mut selector, policy_namespace, expected) in [
            (json!({"apiVersion": "apps/v1beta1"}), "shop", Some("serves it as apps/v1")),
            (json!({"kind": "deployments"}), "shop", Some("the kind deployments")),
            (json!({"apiVersion": "v1", "kind": "Service", "name": "web"}), "shop", Some("the kind Service")),
            (json!({"name": "wbe"}), "shop", Some("the name wbe")),
            (json!({"name": "web"}), "default", Some("the namespace default")),
            (labels(json!({"tier": "back"})), "", Some("has tier=front")),
            (labels(json!({"app": "web"})), "shop", Some("lacks")),
            (json!({"name": "database"}), "shop", None),
            (json!({"kind": "StatefulSet"}), "shop", None),
            (json!({}), "default", None),
            (json!({"name": "wbe"}), "default", None),
        ] {
            for field in ["apiVersion", "kind"] {
                selector.as_object_mut().unwrap().entry(field).or_insert(web[field].clone());
            }
            let said = near_miss_reason(
                &serde_json::from_value(selector.clone()).unwrap(),
                policy_namespace,
                &Selectable::of(&web),
            );
            assert_eq!(said.is_some(), expected.is_some(), "{selector}: {said:?}");
            assert!(said.iter().zip(expected).all(|(said, expected)| said.contains(expected)), "{said:?}");
        }
    }
}
