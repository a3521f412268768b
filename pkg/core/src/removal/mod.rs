//! Whether a copy that the hub no longer wants in a member is deleted.
//!
//! Every removal passes through [`decide`]: on the hub before a Work is deleted, and in the member before its copy is.
//! Each side fills in the facts that it can see. `docs/deletion.md` gives the same rules for users.

mod record;
#[cfg(test)]
mod tests;

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::record::{Consent, RemovalRecord, State};
use crate::object::{Gvk, ObjectExt};

/// Why a copy is no longer wanted. The names are stored in [`RemovalRecord`]s.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reason {
    TemplateDeleted,
    /// The copy was a dependency, and the last workload that needed it was deleted.
    LastUserDeleted,
    PlacementChanged,
    ScaledToZero,
    Evicted,
    /// The copy was a dependency, and the workloads that needed it have moved, stopped or been edited.
    DependencyReleased,
    /// Someone deleted the binding or the Work, and not the template.
    DerivedObjectDeleted,
    /// A release added the object, and the cluster has returned to a revision without it.
    RolledBack,
    /// The copy is to be created again, because its update changes an immutable field.
    Recreated,
    Unjoin,
}

impl Reason {
    /// Whether a user asked for the object to be gone, and not merely to be somewhere else.
    pub fn is_deletion(self) -> bool {
        matches!(self, Self::TemplateDeleted | Self::LastUserDeleted)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TemplateDeleted => "its template was deleted",
            Self::LastUserDeleted => "the last workload that needed it was deleted",
            Self::PlacementChanged => "its placement changed",
            Self::ScaledToZero => "it was scaled to zero",
            Self::Evicted => "it was evicted",
            Self::DependencyReleased => "no workload needs it there",
            Self::DerivedObjectDeleted => "its binding or its Work was deleted",
            Self::RolledBack => "its release was rolled back",
            Self::Recreated => "an immutable field has changed",
            Self::Unjoin => "the cluster is leaving",
        })
    }
}

/// What would be lost together with a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stake {
    Nothing,
    /// A PersistentVolumeClaim or a PersistentVolume.
    Volume,
    /// A StatefulSet whose `persistentVolumeClaimRetentionPolicy` deletes its claims with it.
    OwnedClaims,
    /// A CustomResourceDefinition.
    CustomResources,
    Namespace,
}

impl Stake {
    /// Where a StatefulSet says what becomes of its claims when it is deleted.
    pub const CLAIM_RETENTION: [&str; 3] = ["spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted"];

    pub fn of(object: &Value) -> Self {
        if object.group_kind() == ("apps", "StatefulSet") && object.str_at(&Self::CLAIM_RETENTION) == "Delete" {
            return Self::OwnedClaims;
        }
        Self::of_kind(&object.gvk())
    }

    /// The stake that every object of the kind has.
    pub fn of_kind(gvk: &Gvk) -> Self {
        match (gvk.group(), gvk.kind.as_str()) {
            ("", "PersistentVolumeClaim" | "PersistentVolume") => Self::Volume,
            ("", "Namespace") => Self::Namespace,
            ("apiextensions.k8s.io", "CustomResourceDefinition") => Self::CustomResources,
            _ => Self::Nothing,
        }
    }
}

/// What a namespace or a CRD holds that its deletion would take along. Each variant names one such object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Contents {
    /// The hub has yet to remove this object, and may then delete it or leave it.
    Undecided(String),
    Staying(String),
}

/// One copy that is no longer wanted, with what is known about it.
#[derive(Clone, Debug)]
pub struct Removal {
    pub reason: Reason,
    pub stake: Stake,
    pub consent: Option<Consent>,
    /// `preserveResourcesOnDeletion`, or an unjoin with `--keep-resources`.
    pub is_preserved: bool,
    /// Whether dispatching to the cluster is suspended.
    pub is_suspended: bool,
    /// `--when-no-cluster-fits=withdraw`.
    pub follows_karmada: bool,
    /// Holds `--max-withdrawals`, if more objects than that are leaving the cluster.
    pub exceeded_limit: Option<usize>,
    /// The release whose revision in this cluster still holds the object, although its template was deleted.
    pub held_by_release: Option<String>,
    /// Another copy in the member that still names this one.
    pub named_by: Option<String>,
    pub contents: Option<Contents>,
}

impl Removal {
    /// A removal with nothing in its way but its stake.
    pub fn new(reason: Reason, stake: Stake) -> Self {
        Self {
            reason,
            stake,
            consent: None,
            is_preserved: false,
            is_suspended: false,
            follows_karmada: false,
            exceeded_limit: None,
            held_by_release: None,
            named_by: None,
            contents: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Delete,
    /// The StatefulSet is deleted, after its volume claims have been made to outlast it.
    DeleteWithoutClaims,
    /// The Work goes, and the copy stays as the member's own.
    Release,
    /// The copy stays until the obstacle has gone, and is then decided again.
    Wait(Obstacle),
    /// The copy stays until it is wanted again, or someone consents to its removal.
    Keep(Obstacle),
}

impl Verdict {
    pub fn deletes(&self) -> bool {
        matches!(self, Self::Delete | Self::DeleteWithoutClaims)
    }
}

/// Why a copy is not deleted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    Data,
    Suspension,
    /// Holds the limit.
    MassWithdrawal(usize),
    Release(String),
    NamedBy(String),
    Holds(String),
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Data => f.write_str("it holds data"),
            Self::Suspension => f.write_str("dispatching is suspended"),
            Self::MassWithdrawal(limit) => write!(f, "more than {limit} objects would leave the cluster at once"),
            Self::Release(release) => write!(f, "the cluster runs a revision of {release} that has it"),
            Self::NamedBy(user) => write!(f, "{user} still names it"),
            Self::Holds(object) => write!(f, "{object} would go with it"),
        }
    }
}

/// The first rule that applies decides.
pub fn decide(removal: &Removal) -> Verdict {
    let verdict = apply_rules(removal);
    if removal.reason != Reason::Unjoin {
        return verdict;
    }
    // The hub keeps no record of a cluster that has left, so what can't be deleted now is left to the member. Only the
    // hub's own removals are waited for, and they end within the unjoin.
    match verdict {
        Verdict::Wait(Obstacle::Holds(_)) => verdict,
        Verdict::Wait(_) | Verdict::Keep(_) => Verdict::Release,
        _ if removal.stake == Stake::Namespace => Verdict::Release,
        _ => verdict,
    }
}

fn apply_rules(removal: &Removal) -> Verdict {
    let Removal { reason, stake, consent, follows_karmada, .. } = *removal;
    match consent {
        Some(Consent::Orphan) => return Verdict::Release,
        Some(Consent::Delete) => return Verdict::Delete,
        Some(Consent::MassWithdrawal) | None => {}
    }
    if removal.is_suspended && !reason.is_deletion() && !follows_karmada {
        return Verdict::Wait(Obstacle::Suspension);
    }
    if let Some(release) = &removal.held_by_release {
        return Verdict::Wait(Obstacle::Release(release.clone()));
    }
    if removal.is_preserved {
        return Verdict::Release;
    }
    // A namespace or a CRD may be empty now, and not by the time that it goes.
    if reason == Reason::Recreated && matches!(stake, Stake::Volume | Stake::Namespace | Stake::CustomResources) {
        return Verdict::Keep(Obstacle::Data);
    }
    if stake == Stake::Volume && !reason.is_deletion() && !follows_karmada {
        return Verdict::Keep(Obstacle::Data);
    }
    if let Some(limit) = removal.exceeded_limit
        && reason == Reason::PlacementChanged
        && consent.is_none()
    {
        return Verdict::Wait(Obstacle::MassWithdrawal(limit));
    }
    if follows_karmada {
        return Verdict::Delete;
    }
    if let Some(user) = &removal.named_by {
        return Verdict::Wait(Obstacle::NamedBy(user.clone()));
    }
    match &removal.contents {
        Some(Contents::Undecided(object)) => Verdict::Wait(Obstacle::Holds(object.clone())),
        Some(Contents::Staying(object)) => Verdict::Keep(Obstacle::Holds(object.clone())),
        None if stake == Stake::OwnedClaims && !reason.is_deletion() => Verdict::DeleteWithoutClaims,
        None => Verdict::Delete,
    }
}
