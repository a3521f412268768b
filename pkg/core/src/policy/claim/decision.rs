//! The whole decision on a template: which policy claims it, whether that policy's rules apply yet, and why it won.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_api::keys::annotation;
use serde_json::Value;

use super::{Claim, ClaimChoice, Policy, activation, choose};
use crate::object::{
    meta::{self, MetaExt},
    selector::{Selectable, Specificity},
};

/// The policies and settings that a template is matched against.
#[derive(Clone, Copy)]
pub struct PolicyMatcher<'a, 'p> {
    /// Every policy that selects the template, and the one that has claimed it.
    pub candidates: &'a [&'p Policy],
    pub preemption: bool,
    /// Whether there is an override policy of this namespace and name.
    pub has_override: &'a (dyn Fn(&str, &str) -> bool + Sync),
}

pub struct ClaimDecision<'a> {
    pub choice: ClaimChoice<'a>,
    /// The template's metadata from now on.
    pub new_metadata: ObjectMeta,
    /// Whether the policy's rules apply now. If not, the binding keeps the rules that it has.
    pub is_active: bool,
    /// A message that names the entry of `dependentOverrides` for which a policy waits.
    pub missing_override: Option<String>,
}

impl<'p> PolicyMatcher<'_, 'p> {
    pub fn decide(&self, template: &Value, fingerprint: &str, binding: Option<&ObjectMeta>) -> ClaimDecision<'p> {
        let metadata = meta::of(template);
        let mut missing_override = None;
        let mut is_blocked = |policy: &Policy| {
            let message = self.missing_override_message(policy);
            let is_blocked = message.is_some();
            missing_override = missing_override.take().or(message);
            is_blocked
        };
        let claim = Claim::read(&metadata);
        // A policy that lacks an override makes no new claim, and no lower-ranked policy takes the template instead.
        let choice = match choose(&Selectable::of(template), claim.as_ref(), self.candidates, self.preemption) {
            ClaimChoice::Take(policy) if is_blocked(policy) => ClaimChoice::Unclaimed,
            ClaimChoice::Preempt { winner, loser } if is_blocked(winner) => ClaimChoice::Keep(loser),
            choice => choice,
        };
        let activation = choice.policy().map(|policy| activation(policy, &metadata, fingerprint, binding));
        let mut new_metadata = metadata;
        Claim::write(choice.policy().map(|policy| &policy.claim), &mut new_metadata);
        new_metadata.set_annotation(
            annotation::FINGERPRINT,
            activation.as_ref().and_then(|state| state.fingerprint_annotation.as_deref()),
        );
        let is_active =
            choice.policy().zip(activation).is_some_and(|(policy, state)| state.is_active && !is_blocked(policy));
        ClaimDecision { choice, new_metadata, is_active, missing_override }
    }

    fn missing_override_message(&self, policy: &Policy) -> Option<String> {
        let Policy { claim, spec, .. } = policy;
        let missing = spec.dependent_overrides.iter().find(|name| !(self.has_override)(&claim.namespace, name))?;
        let kind = if claim.is_namespaced() { "OverridePolicy" } else { "ClusterOverridePolicy" };
        Some(format!("{claim} waits for {kind} {missing}: create it, or take it out of dependentOverrides."))
    }
}

/// Why one policy has claimed an object, and not another that also selects it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WinReason {
    Namespaced,
    Priority {
        winner: i32,
        loser: i32,
    },
    MoreSpecific(Specificity),
    Name,
    /// The other policy would win if the object were unclaimed.
    Earlier,
}

impl WinReason {
    /// `None` unless `loser` is another policy, and could have claimed the object.
    pub fn between(winner: &Policy, loser: &Policy, object: &Selectable) -> Option<Self> {
        let could_claim = loser.claim != winner.claim && loser.validity.is_ok() && !loser.is_deleting();
        if !could_claim {
            return None;
        }
        let theirs = loser.precedence(object)?;
        let ours = winner.precedence(object);
        Some(match ours.filter(|ours| *ours > theirs) {
            None => Self::Earlier,
            Some(((true, _), ..)) if !loser.claim.is_namespaced() => Self::Namespaced,
            Some(((_, winner), ..)) if winner != loser.spec.priority => {
                Self::Priority { winner, loser: loser.spec.priority }
            }
            Some((_, specificity, _)) if specificity != theirs.1 => Self::MoreSpecific(specificity),
            Some(_) => Self::Name,
        })
    }
}

/// Worded to follow the winner's name.
impl std::fmt::Display for WinReason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Namespaced => f.write_str("is namespaced, which beats any cluster-scoped policy"),
            Self::Priority { winner, loser } => write!(f, "has the higher priority, {winner} against {loser}"),
            Self::MoreSpecific(Specificity::Name) => f.write_str("has the same priority, and selects by name"),
            Self::MoreSpecific(_) => f.write_str("has the same priority, and selects by labels"),
            Self::Name => f.write_str("matches equally well, and comes first in the alphabet"),
            Self::Earlier => f.write_str("was there first, and a claim stands unless it is preempted"),
        }
    }
}
