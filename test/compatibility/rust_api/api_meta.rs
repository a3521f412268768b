//! `keelson_api::meta`, as released.

use std::{collections::BTreeMap, fmt::Debug};

use jiff::Timestamp;
use keelson_api::meta::*;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

const _: fn(StringMap) -> BTreeMap<String, String> = |alias| alias;
const _: fn(ResourceList) -> BTreeMap<String, Quantity> = |alias| alias;

fields!(Condition {
    type_: String,
    status: ConditionStatus,
    reason: String,
    message: String,
    last_transition_time: Time,
    observed_generation: Option<i64>,
});
implements!(Condition: Clone, Debug, PartialEq, Serialize, DeserializeOwned);
const _: fn(&str, ConditionStatus, &str, String) -> Condition = |a, b, c, d| Condition::new(a, b, c, d);
const _: fn(&str, bool, &str, &str) -> Condition = |a, b, c, d| Condition::new(a, b, c, d);
const _: fn(&Condition) -> bool = Condition::is_true;

variants!(ConditionStatus { True, False, Unknown });
implements!(ConditionStatus: Clone, Copy, Debug, PartialEq, Eq, Serialize, DeserializeOwned, From<bool>);

const _: fn(Vec<Condition>) -> Conditions = Conditions;
implements!(Conditions: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);
const _: fn(&Conditions) -> bool = Conditions::is_empty;
const _: for<'a> fn(&'a Conditions, &str) -> Option<&'a Condition> = Conditions::get;
const _: fn(&Conditions, &str) -> bool = Conditions::is_true;
const _: fn(&mut Conditions, Condition, Time) = Conditions::set;
const _: fn(&mut Conditions, Condition, Time) = Conditions::set_unless_equivalent;
const _: fn(&mut Conditions, &str) = Conditions::remove;

const _: fn(String) -> Quantity = Quantity;
implements!(Quantity: Clone, Debug, Default, PartialEq, Eq, Serialize, DeserializeOwned);

implements!(RawJson: Clone, Debug, PartialEq, Serialize, DeserializeOwned, From<&'static Value>);
const _: fn(&RawJson) -> &str = RawJson::as_str;
const _: fn(&RawJson) -> serde_json::Result<Value> = |json| json.parse();

fields!(LabelSelector { match_labels: StringMap, match_expressions: Vec<Requirement> });
implements!(LabelSelector: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(Requirement { key: String, operator: String, values: Vec<String> });
implements!(Requirement: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

fields!(Taint { key: String, value: String, effect: TaintEffect, time_added: Option<Time> });
implements!(Taint: Clone, Debug, PartialEq, Serialize, DeserializeOwned);

variants!(TaintEffect { NoSchedule, PreferNoSchedule, NoExecute });
implements!(TaintEffect: Clone, Copy, Debug, PartialEq, Eq, Serialize, DeserializeOwned);

fields!(Toleration {
    key: String,
    operator: String,
    value: String,
    effect: String,
    toleration_seconds: Option<i64>,
});
implements!(Toleration: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

implements!(
    Time: Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, DeserializeOwned, From<Timestamp>
);
const _: fn(Time) -> Timestamp = Time::timestamp;
