use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Time;

/// Whether a condition holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ConditionStatus {
    /// The condition holds.
    True,
    /// The condition doesn't hold.
    False,
    /// Nobody can say at present.
    Unknown,
}

impl From<bool> for ConditionStatus {
    fn from(holds: bool) -> Self {
        if holds { Self::True } else { Self::False }
    }
}

/// One aspect of an object's state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    /// What the condition is about, such as Ready.
    #[serde(rename = "type")]
    pub type_: String,
    /// Whether the condition holds.
    pub status: ConditionStatus,
    /// One CamelCase word for programs.
    pub reason: String,
    /// The explanation for people.
    pub message: String,
    /// When `status` last changed.
    pub last_transition_time: Time,
    /// The generation of the object that this describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
}

impl Condition {
    /// A condition whose time is filled in by [`Conditions::set`].
    pub fn new(type_: &str, status: impl Into<ConditionStatus>, reason: &str, message: impl Into<String>) -> Self {
        Self {
            type_: type_.into(),
            status: status.into(),
            reason: reason.into(),
            message: message.into(),
            last_transition_time: Time::default(),
            observed_generation: None,
        }
    }

    /// Whether the status is True.
    pub fn is_true(&self) -> bool {
        self.status == ConditionStatus::True
    }
}

/// At most one condition of each type.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Conditions(pub Vec<Condition>);

impl Conditions {
    /// Karmada's schemas refuse a longer message.
    const MESSAGE_LIMIT: usize = 32 * 1024;

    /// Whether there is no condition at all.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The condition of this type.
    pub fn get(&self, type_: &str) -> Option<&Condition> {
        self.0.iter().find(|condition| condition.type_ == type_)
    }

    /// Whether there is a condition of this type, and its status is True.
    pub fn is_true(&self, type_: &str) -> bool {
        self.get(type_).is_some_and(Condition::is_true)
    }

    /// Adds or replaces a condition. Its time moves to `now` only if its status changes.
    pub fn set(&mut self, mut condition: Condition, now: Time) {
        condition.message.truncate(condition.message.floor_char_boundary(Self::MESSAGE_LIMIT));
        condition.last_transition_time = now;
        match self.0.iter_mut().find(|old| old.type_ == condition.type_) {
            Some(old) if old.status == condition.status => {
                *old = Condition { last_transition_time: old.last_transition_time, ..condition };
            }
            Some(old) => *old = condition,
            None => self.0.push(condition),
        }
    }

    /// Like [`set`](Self::set), but keeps the old message while status and reason stay the same, so that another
    /// writer's wording is no reason to write.
    pub fn set_unless_equivalent(&mut self, condition: Condition, now: Time) {
        if self.get(&condition.type_).is_none_or(|old| old.status != condition.status || old.reason != condition.reason)
        {
            self.set(condition, now);
        }
    }

    /// Removes the condition of this type, if there is one.
    pub fn remove(&mut self, type_: &str) {
        self.0.retain(|condition| condition.type_ != type_);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: i64) -> Time {
        jiff::Timestamp::from_second(second).unwrap().into()
    }

    #[test]
    fn the_time_moves_only_with_the_status() {
        let mut conditions = Conditions::default();
        conditions.set(Condition::new("Ready", true, "A", "first"), at(1));
        conditions.set(Condition::new("Ready", true, "B", "second"), at(2));
        assert_eq!((conditions.0[0].last_transition_time, conditions.0[0].reason.as_str()), (at(1), "B"));
        conditions.set(Condition::new("Ready", false, "B", "third"), at(3));
        assert_eq!((conditions.0[0].last_transition_time, conditions.0.len()), (at(3), 1));
    }
}
