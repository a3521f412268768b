//! What a plan has found, and the words for it.

use keelson_core::{object::ObjectId, removal::Stake};
use serde::Serialize;
use serde_json::Value;

#[derive(Default, Serialize)]
pub struct Plan {
    /// Sorted by cluster, and then by object.
    pub changes: Vec<Change>,
    pub notes: Vec<String>,
    /// The objects for which nothing can be predicted, each with the cause.
    pub unknown: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    pub cluster: String,
    pub action: Action,
    #[serde(flatten)]
    pub object: ObjectId,
    /// The RolloutStrategy that an update waits for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub strategy: Option<String>,
    /// Why an update has no `before`, or why a copy is kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
    /// The copy before the change. A Secret's values are masked, here and in `after`.
    pub before: Option<Value>,
    pub after: Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Create,
    Update,
    Delete,
    /// The hub stops managing the copy, which stays in the member.
    Release,
    /// The copy is no longer wanted, and stays for now. `keelson status` will list it.
    Keep,
}

impl Plan {
    /// Such as "1 to create, 2 to update, 0 to delete".
    pub fn summary(&self) -> String {
        let count = |action| self.changes.iter().filter(|change| change.action == action).count();
        if self.changes.is_empty() {
            return "no cluster would change".into();
        }
        let [created, updated, deleted] = [Action::Create, Action::Update, Action::Delete].map(count);
        let mut summary = format!("{created} to create, {updated} to update, {deleted} to delete");
        for (number, verb) in [(count(Action::Release), "release"), (count(Action::Keep), "keep")] {
            if number > 0 {
                summary += &format!(", {number} to {verb}");
            }
        }
        summary
    }
}

impl Change {
    /// What follows the object's name, such as ", with its data". It may be empty.
    pub fn qualifier(&self) -> String {
        match (&self.strategy, self.action, Stake::of_kind(&self.object.gvk)) {
            (Some(strategy), ..) => format!(", in its stage of RolloutStrategy {strategy}"),
            (_, Action::Release, _) => ", which stays in the cluster".into(),
            (_, Action::Delete, Stake::Namespace) => ", with everything in it".into(),
            (_, Action::Delete, Stake::Volume) => ", with its data".into(),
            (_, Action::Delete, Stake::CustomResources) => ", unless the cluster has objects of that kind".into(),
            _ => self.remark.as_ref().map(|remark| format!(", {remark}")).unwrap_or_default(),
        }
    }
}
