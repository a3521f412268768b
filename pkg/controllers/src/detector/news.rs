//! What the detector tells templates and policies about a change of claim.

use std::collections::BTreeSet;

use dashmap::DashMap;
use keelson_api::work::ResourceBinding;
use keelson_core::{
    object::selector::Selectable,
    policy::claim::{Claim, ClaimChoice, Policy, WinReason},
};
use keelson_runtime::{Key, queue::ReconcileFailure};
use serde_json::Value;

use super::{Case, Detector, parents};
use crate::{error::ReconcileError, events::Audience, hub::index, metrics};

/// A catch-all policy is meant to lose, and may do so to thousands.
const MOST_WINNERS_NAMED: usize = 5;

/// The policies whose losses are news, and the winners that each has been told of. A restart has no news.
#[derive(Default)]
pub(crate) struct Losers(DashMap<Key, BTreeSet<Key>>);

impl Losers {
    /// For a policy that is new or has been edited.
    pub(crate) fn listen(&self, policy: &Key) {
        self.0.insert(policy.clone(), BTreeSet::new());
    }

    pub(crate) fn forget(&self, policy: &Key) {
        self.0.remove(policy);
    }

    fn is_news(&self, loser: &Policy, winner: &Policy, is_new_claim: bool) -> bool {
        let loser = index::key_of_claim(&loser.claim);
        let told = if is_new_claim { Some(self.0.entry(loser).or_default()) } else { self.0.get_mut(&loser) };
        told.is_some_and(|mut told| told.len() < MOST_WINNERS_NAMED && told.insert(index::key_of_claim(&winner.claim)))
    }
}

impl Detector {
    /// One event serves for all the templates that two policies contest.
    pub(super) fn tell_the_losers(&self, choice: ClaimChoice, candidates: &[&Policy], object: &Selectable) {
        let Some(winner) = choice.policy().filter(|winner| winner.validity.is_ok()) else { return };
        for loser in candidates {
            let (reason, message) = match WinReason::between(winner, loser, object) {
                Some(WinReason::Earlier) => (
                    "AlreadyClaimed",
                    format!(
                        "It matches better than {}, which keeps what it claimed first. Narrow or delete that policy, or use preemption.",
                        winner.claim
                    ),
                ),
                Some(edge) if self.hub.losers.is_news(loser, winner, !matches!(choice, ClaimChoice::Keep(_))) => (
                    "Outranked",
                    format!("It loses objects to {}, which {edge}. keelson status counts them.", winner.claim),
                ),
                _ => continue,
            };
            self.events.warn(&Audience::of_policy(loser), reason, &message);
        }
    }

    pub(super) fn tell_of_release(&self, released: &Claim) {
        let Some(policy) = self.hub.caches.policies.get(&index::key_of_claim(released)) else { return };
        let policy = Audience::of_policy(&policy);
        let message = "Objects that it placed now have no policy. Their copies keep running, and follow overrides but not edits. Delete the templates to remove them.";
        self.events.warn(&policy, "CopiesLeftRunning", message);
    }

    pub(super) fn report_preemption(
        &self,
        template: &Value,
        winner: &Policy,
        loser: &Policy,
        outcome: &Result<(), ReconcileError>,
    ) {
        self.hub.metrics.preemptions.count(&[metrics::result(outcome)]);
        let (audience, winner, loser) = (Audience::of_template(template), &winner.claim, &loser.claim);
        match outcome {
            Ok(()) => {
                self.events.announce(&audience, "PreemptPolicySucceed", &format!("{winner} took it from {loser}."))
            }
            Err(error) if error.is_transient() => {}
            Err(error) => self.events.warn(
                &audience,
                "PreemptPolicyFailed",
                &format!("{winner} could not take it from {loser}: {error}"),
            ),
        }
    }

    pub(super) fn announce(
        &self,
        case: &Case<'_>,
        policy: Option<&Policy>,
        stored: &ResourceBinding,
        disputed: &[&str],
    ) {
        let (audience, old) = (Audience::of_template(&case.template), case.binding.as_deref());
        let is_new_to = |policy: &&Policy| {
            old.is_none_or(|old| {
                Claim::read(&old.metadata).as_ref() != Some(&policy.claim)
                    || old.spec.placement != stored.spec.placement
            })
        };
        if let Some(policy) = policy.filter(is_new_to) {
            self.events.announce(&audience, "ApplyPolicySucceed", &format!("{} applies.", policy.claim));
        }
        if old.is_none() && stored.spec.replicas > 0 {
            self.events.mention(
                &audience,
                "GetReplicasSucceed",
                &format!("It asks for {} replicas.", stored.spec.replicas),
            );
        }
        parents::announce(&self.hub, old, stored, disputed);
    }
}
