//! Which policies select an object, and which nearly do.

use std::sync::Arc;

use keelson_api::policy::{PropagationPolicy, ResourceSelector};
use keelson_core::{
    object::{
        selector::{Selectable, Specificity, labels_match},
        split_api_version,
    },
    policy::claim::{ClaimDecision, Policy, WinReason},
};
use keelson_state::{HubView, Snapshot};
use serde::Serialize;
use serde_json::Value;

use crate::{Error, Reader, reader::within};

const MOST_MISSES: usize = 5;
/// Names that are further apart than this many edits are no typing mistake.
const TYPO_DISTANCE: usize = 2;

#[derive(Serialize)]
pub struct PolicyVerdict {
    pub policy: String,
    pub outcome: Outcome,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Outcome {
    Won,
    Lost,
    /// It selects the object, and can claim nothing.
    Idle,
    NearMiss,
}

pub(super) fn results(
    view: &Snapshot,
    template: &Value,
    candidates: &[Arc<Policy>],
    decision: &ClaimDecision,
) -> Vec<PolicyVerdict> {
    let (object, winner) = (Selectable::of(template), decision.choice.policy());
    let is_skipped = view.settings().scope.skips_object(template);
    let verdict = |policy: &Policy| {
        let how = policy.selects(&object).map(|closeness| match closeness {
            Specificity::Name => "by name",
            Specificity::Labels => "by labels",
            Specificity::All => "by kind",
        });
        let (outcome, reason) = match (winner, &policy.validity) {
            (Some(winner), Err(fault)) if winner.claim == policy.claim => {
                (Outcome::Won, format!("claimed it before it became invalid: {fault}"))
            }
            _ if how.is_none() => return None,
            _ if is_skipped => (Outcome::Idle, "the object is never propagated".into()),
            (_, Err(fault)) => (Outcome::Idle, format!("is invalid: {fault}")),
            _ if policy.is_deleting() => (Outcome::Idle, "is being deleted".into()),
            (Some(winner), _) => match WinReason::between(winner, policy, &object) {
                Some(edge) => (Outcome::Lost, format!("{} {edge}", winner.claim)),
                None => (Outcome::Won, format!("selects it {}, at priority {}", how?, policy.spec.priority)),
            },
            (None, _) => (Outcome::Idle, decision.missing_override.clone().unwrap_or_default()),
        };
        Some(PolicyVerdict { policy: policy.claim.to_string(), outcome, reason })
    };
    let mut results: Vec<_> = candidates.iter().map(Arc::as_ref).filter_map(verdict).collect();
    results.sort_by(|a, b| (a.outcome, &a.policy).cmp(&(b.outcome, &b.policy)));
    results.dedup_by(|a, b| a.policy == b.policy);
    results
}

/// The policies, of any namespace that can be read, with a selector that is one step from the object.
pub(super) async fn near_misses(hub: &Reader, view: &Snapshot, template: &Value) -> Result<Vec<PolicyVerdict>, Error> {
    let object = Selectable::of(template);
    let mut elsewhere = match hub.all::<PropagationPolicy>(within("")).await {
        Err(error) if error.is_forbidden() => Vec::new(),
        all => all?,
    };
    elsewhere.retain(|it| !object.namespace.is_empty() && it.metadata.namespace.as_deref() != Some(object.namespace));
    let elsewhere: Vec<_> = elsewhere.into_iter().map(Policy::new).collect();
    let here = view.policies().all();
    let policies = here.iter().map(Arc::as_ref).chain(&elsewhere);
    let verdict = |policy: &Policy| {
        let mut selectors = policy.spec.resource_selectors.iter();
        let reason = selectors.find_map(|selector| miss(selector, &policy.claim.namespace, &object))?;
        Some(PolicyVerdict { policy: policy.claim.to_string(), outcome: Outcome::NearMiss, reason })
    };
    Ok(policies.filter(|policy| policy.selects(&object).is_none()).filter_map(verdict).take(MOST_MISSES).collect())
}

/// The one thing that keeps a selector from the object, if it could well be a mistake.
fn miss(selector: &ResourceSelector, home: &str, object: &Selectable) -> Option<String> {
    let ResourceSelector { api_version, kind, namespace, name, label_selector } = selector;
    let is_named = name == object.name;
    let is_typo = |written: &str, real: &str| {
        strsim::damerau_levenshtein(&written.to_lowercase(), &real.to_lowercase()) <= TYPO_DISTANCE
    };
    let labels = label_selector.as_ref().filter(|_| name.is_empty());
    let unmet = labels.filter(|it| !labels_match(it, &object.labels)).map(|it| {
        match it.match_labels.iter().find(|(key, value)| object.labels.get(*key) != Some(value)) {
            Some((key, value)) => match object.labels.get(key) {
                Some(own) => format!("asks for the label {key}={value}, and the object has {key}={own}"),
                None => format!("asks for the label {key}={value}, which the object lacks"),
            },
            None => "has matchExpressions that the object's labels don't meet".into(),
        }
    });
    let reach = if home.is_empty() { namespace } else { home };
    let is_out_of_reach = !reach.is_empty() && reach != object.namespace;
    let other_kind = kind != object.kind;
    // Another kind is often in another group, which is then no second mistake.
    let other_version = api_version != object.api_version
        && !(other_kind && split_api_version(api_version).0 != split_api_version(object.api_version).0);
    let misses = [
        other_kind
            .then(|| (is_named || is_typo(kind, object.kind), format!("selects the kind {kind}, not {}", object.kind))),
        other_version.then(|| {
            (true, format!("selects apiVersion {api_version}, and the hub serves it as {}", object.api_version))
        }),
        is_out_of_reach.then(|| match object.namespace {
            "" => (
                true,
                "can't select a cluster-scoped object: that takes a ClusterPropagationPolicy with no namespace".into(),
            ),
            own => (is_named || labels.is_some(), format!("selects in the namespace {reach}, not in {own}")),
        }),
        (!name.is_empty() && !is_named)
            .then(|| (is_typo(name, object.name), format!("selects the name {name}, not {}", object.name))),
        unmet.map(|reason| (true, reason)),
    ];
    let [(is_plausible, reason)]: [_; 1] = misses.into_iter().flatten().collect::<Vec<_>>().try_into().ok()?;
    is_plausible.then_some(reason)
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
        for (mut selector, home, expected) in [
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
            let said = miss(&serde_json::from_value(selector.clone()).unwrap(), home, &Selectable::of(&web));
            assert_eq!(said.is_some(), expected.is_some(), "{selector}: {said:?}");
            assert!(said.iter().zip(expected).all(|(said, expected)| said.contains(expected)), "{said:?}");
        }
    }
}
