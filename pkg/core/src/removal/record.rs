//! What a Work says about the removal of its copy. Both annotations are stored formats.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_api::keys::annotation;
use serde::{Deserialize, Serialize};

use super::{Obstacle, Reason, Verdict};
use crate::object::{ObjectId, meta::MetaExt};

/// A user's answer for a copy that is kept or waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Consent {
    /// Deletes the copy, whatever goes with it.
    Delete,
    /// Leaves the copy to the member.
    Orphan,
    /// Lifts the limit on mass withdrawal, and no other rule.
    MassWithdrawal,
}

impl Consent {
    pub const ALL: [Self; 3] = [Self::Delete, Self::Orphan, Self::MassWithdrawal];

    /// The annotation's value.
    pub fn text(self) -> &'static str {
        match self {
            Self::Delete => "delete",
            Self::Orphan => "orphan",
            Self::MassWithdrawal => "approved",
        }
    }

    pub fn read(work: &ObjectMeta) -> Option<Self> {
        let text = work.annotation(annotation::WITHDRAW)?;
        Self::ALL.into_iter().find(|consent| consent.text() == text)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum State {
    /// The hub has decided, and the record only tells the member the reason.
    Leaving,
    Waiting,
    /// Waits for [`Consent::MassWithdrawal`].
    AwaitingApproval,
    Kept,
}

/// Why a Work is no longer wanted, and what has been decided about its copy.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RemovalRecord {
    pub reason: Reason,
    pub state: State,
    /// What is in the way, in words.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub obstacle: String,
    /// The Work may outlast its binding, and an override may have given the copy another name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub template: Option<ObjectId>,
    /// The name of the Work, in the same namespace, whose copy still names this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub awaited_work: Option<String>,
}

impl RemovalRecord {
    pub fn new(reason: Reason, verdict: &Verdict) -> Self {
        let (state, obstacle) = match verdict {
            Verdict::Wait(obstacle @ Obstacle::MassWithdrawal(_)) => (State::AwaitingApproval, obstacle.to_string()),
            Verdict::Wait(obstacle) => (State::Waiting, obstacle.to_string()),
            Verdict::Keep(obstacle) => (State::Kept, obstacle.to_string()),
            Verdict::Delete | Verdict::DeleteWithoutClaims | Verdict::Release => (State::Leaving, String::new()),
        };
        Self { reason, state, obstacle, template: None, awaited_work: None }
    }

    pub fn read(work: &ObjectMeta) -> Option<Self> {
        serde_json::from_str(work.annotation(annotation::REMOVAL)?).ok()
    }

    /// The record of a Work whose copy is kept or waits.
    pub fn of_held(work: &ObjectMeta) -> Option<Self> {
        Self::read(work).filter(|record| record.state != State::Leaving)
    }

    pub fn is_kept(work: &ObjectMeta) -> bool {
        Self::read(work).is_some_and(|record| record.state == State::Kept)
    }

    pub fn write(&self, work: &mut ObjectMeta) {
        work.set_annotation(annotation::REMOVAL, serde_json::to_string(self).ok().as_deref());
    }

    /// For a Work that is wanted again. A consent must not outlast the removal that it was given for.
    pub fn clear(work: &mut ObjectMeta) {
        work.set_annotation(annotation::REMOVAL, None);
        work.set_annotation(annotation::WITHDRAW, None);
    }

    /// Such as "its placement changed, but it holds data".
    pub fn summary(&self) -> String {
        format!("{}, but {}", self.reason, self.obstacle)
    }

    /// The reason and the message of the event for a copy that is kept or waits. Unless it [needs a
    /// user](Self::needs_user), the event is a Normal one.
    pub fn event(&self, copy: &ObjectId, cluster: &str) -> (&'static str, String) {
        let summary = self.summary();
        match self.state {
            State::Kept => {
                let kind = copy.gvk.kind.to_lowercase();
                let namespace =
                    if copy.namespace.is_empty() { String::new() } else { format!(" -n {}", copy.namespace) };
                let command = format!("keelson withdraw {kind}/{}{namespace} --cluster {cluster}", copy.name);
                ("CopyKept", format!("Its copy is kept in {cluster}: {summary}. To delete it, run: {command}"))
            }
            State::AwaitingApproval => {
                let command = format!("keelson withdraw --approve --cluster {cluster}");
                ("WithdrawalNeedsApproval", format!("Its copy stays in {cluster}: {summary}. To go on, run: {command}"))
            }
            State::Waiting | State::Leaving => {
                ("WithdrawalWaiting", format!("Its copy stays in {cluster} for now: {summary}."))
            }
        }
    }

    pub fn needs_user(&self) -> bool {
        matches!(self.state, State::Kept | State::AwaitingApproval)
    }
}
