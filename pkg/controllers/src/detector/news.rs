//! What the detector tells templates and policies about a change of claim.

use keelson_api::work::ResourceBinding;
use keelson_core::claim::{Claim, Policy};
use keelson_runtime::queue::Failure;
use serde_json::Value;

use super::{Case, Detector, parents};
use crate::{error::Setback, events::Audience, hub::index, metrics};

impl Detector {
    /// One event serves for all the templates that the two policies contest.
    pub(super) fn tell_the_latecomer(&self, better: &Policy, holder: &Policy) {
        let policy = Audience::of_policy(better);
        let message = format!(
            "It matches better than {}, which keeps what it claimed first. Narrow or delete that policy, or use preemption.",
            holder.claim
        );
        self.events.warn(&policy, "AlreadyClaimed", &message);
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
        outcome: &Result<(), Setback>,
    ) {
        self.hub.metrics.preemptions.count(&[metrics::result(outcome)]);
        let (audience, winner, loser) = (Audience::of_template(template), &winner.claim, &loser.claim);
        match outcome {
            Ok(()) => {
                self.events.announce(&audience, "PreemptPolicySucceed", &format!("{winner} took it from {loser}."))
            }
            Err(setback) if setback.is_transient() => {}
            Err(setback) => self.events.warn(
                &audience,
                "PreemptPolicyFailed",
                &format!("{winner} could not take it from {loser}: {setback}"),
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
