//! Which policy a template belongs to.

mod activation;
mod decision;
mod marks;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;

use keelson_api::{
    keys::label,
    policy::{Preemption, PropagationPolicy, PropagationSpec},
};

pub(crate) use self::activation::is_authored;
pub use self::{
    activation::{Activation, activation, authored_version, fingerprint},
    decision::{ClaimDecision, PolicyMatcher, WinReason},
    marks::Claim,
};
use crate::{
    admission::{
        defaults,
        validation::{self, Invalid},
    },
    object::{
        Gvk,
        selector::{Selectable, Specificity, specificity},
    },
    policy::annotations,
};

/// A propagation policy, as admission would have left it.
#[derive(Debug)]
pub struct Policy {
    pub stored: PropagationPolicy,
    /// The stored spec with its defaults.
    pub spec: PropagationSpec,
    pub validity: Result<(), Invalid>,
    /// What the policy's templates and bindings are marked with.
    pub claim: Claim,
}

impl Policy {
    pub fn new(stored: PropagationPolicy) -> Self {
        let meta = &stored.metadata;
        let namespace = meta.namespace.clone().unwrap_or_default();
        let id_label = if namespace.is_empty() { label::CLUSTER_POLICY_ID } else { label::POLICY_ID };
        let id = meta.labels.as_ref().and_then(|labels| labels.get(id_label)).filter(|id| !id.is_empty());
        Self {
            claim: Claim {
                id: id.or(meta.uid.as_ref()).cloned().unwrap_or_default(),
                namespace,
                name: meta.name.clone().unwrap_or_default(),
            },
            spec: defaults::propagation_spec(&stored.spec, meta.namespace.as_deref()),
            validity: validation::propagation_policy(&stored),
            stored,
        }
    }

    pub fn is_deleting(&self) -> bool {
        self.stored.metadata.deletion_timestamp.is_some()
    }

    pub fn selects(&self, object: &Selectable) -> Option<Specificity> {
        specificity(&self.spec.resource_selectors, self.stored.metadata.namespace.as_deref(), object)
    }

    /// Whether the policy asks for an object in a namespace that the manager skips. Such a namespace is full of objects
    /// that each cluster has its own of, so a selector for a whole kind doesn't count.
    pub fn includes(&self, object: &Selectable) -> bool {
        !self.claim.is_namespaced()
            && annotations::includes_namespace(&self.stored.metadata, object.namespace)
            && self.selects(object) > Some(Specificity::All)
    }

    /// The kinds that the policy's selectors name. A manager watches them for as long as the policy exists.
    pub fn selected_kinds(&self) -> impl Iterator<Item = Gvk> {
        self.spec.resource_selectors.iter().map(|selector| Gvk::new(&selector.api_version, &selector.kind))
    }

    /// Any namespaced policy outranks any cluster-scoped one.
    fn rank(&self) -> (bool, i32) {
        (self.claim.is_namespaced(), self.spec.priority)
    }

    /// Among the policies that select an unclaimed object, the greatest wins.
    fn precedence(&self, object: &Selectable) -> Option<((bool, i32), Specificity, Reverse<&str>)> {
        Some((self.rank(), self.selects(object)?, Reverse(&self.claim.name)))
    }

    /// Whether this policy keeps an existing claim. An invalid edit is treated as if admission had refused it, so it
    /// releases nothing.
    fn keeps_claim(&self, claim: &Claim, object: &Selectable) -> bool {
        let in_reach = !self.claim.is_namespaced() || self.claim.namespace == object.namespace;
        self.claim == *claim
            && !self.is_deleting()
            && in_reach
            && (self.validity.is_err() || self.selects(object).is_some())
    }
}

/// What becomes of a template's claim.
#[derive(Clone, Copy, Debug)]
pub enum ClaimChoice<'a> {
    Unclaimed,
    Keep(&'a Policy),
    Take(&'a Policy),
    Preempt { winner: &'a Policy, loser: &'a Policy },
}

impl<'a> ClaimChoice<'a> {
    pub fn policy(self) -> Option<&'a Policy> {
        match self {
            Self::Unclaimed => None,
            Self::Keep(policy) | Self::Take(policy) | Self::Preempt { winner: policy, .. } => Some(policy),
        }
    }
}

/// `candidates` must include every policy that selects the object, and the one that `claim` names if it exists.
pub fn choose<'a>(
    object: &Selectable,
    claim: Option<&Claim>,
    candidates: &[&'a Policy],
    preemption: bool,
) -> ClaimChoice<'a> {
    let best = |eligible: &dyn Fn(&Policy) -> bool| {
        let usable =
            candidates.iter().filter(|policy| policy.validity.is_ok() && !policy.is_deleting() && eligible(policy));
        let ranked = usable.filter_map(|&policy| Some((policy.precedence(object)?, policy)));
        ranked.max_by_key(|(precedence, _)| *precedence).map(|(_, policy)| policy)
    };
    let Some(&holder) = claim.and_then(|claim| candidates.iter().find(|policy| policy.keeps_claim(claim, object)))
    else {
        return best(&|_| true).map_or(ClaimChoice::Unclaimed, ClaimChoice::Take);
    };
    let preempts =
        |other: &Policy| preemption && other.spec.preemption == Preemption::Always && other.rank() > holder.rank();
    best(&preempts).map_or(ClaimChoice::Keep(holder), |winner| ClaimChoice::Preempt { winner, loser: holder })
}
