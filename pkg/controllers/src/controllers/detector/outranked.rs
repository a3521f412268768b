//! Limits the Outranked warnings to one for each pair of policies, and keeps a restart from repeating them.

use std::collections::BTreeSet;

use dashmap::DashMap;
use keelson_propagation::claim::Outranked;
use keelson_runtime::Key;

/// A catch-all policy is meant to lose, and may do so to thousands of others.
const MAX_WINNERS_NAMED: usize = 5;

/// For each policy that is to be warned when it loses, the winners that it has been warned of.
#[derive(Default)]
pub(super) struct OutrankedWarnings(DashMap<Key, BTreeSet<Key>>);

impl OutrankedWarnings {
    /// Starts afresh for a policy that is new or has been edited, so that it is warned of existing claims too.
    pub(super) fn reset(&self, policy: &Key) {
        self.0.insert(policy.clone(), BTreeSet::new());
    }

    pub(super) fn forget(&self, policy: &Key) {
        self.0.remove(policy);
    }

    pub(super) fn is_worth_reporting(&self, Outranked { loser, winner, is_new_claim, .. }: &Outranked) -> bool {
        let winners =
            if *is_new_claim { Some(self.0.entry(loser.clone()).or_default()) } else { self.0.get_mut(loser) };
        winners.is_some_and(|mut winners| winners.len() < MAX_WINNERS_NAMED && winners.insert(winner.clone()))
    }
}
