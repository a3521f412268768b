//! Types that several API groups share.

mod condition;
mod quantity;
mod raw_json;
mod selector;
mod time;

use std::collections::BTreeMap;

pub use condition::{Condition, ConditionStatus, Conditions};
pub use quantity::Quantity;
pub use raw_json::RawJson;
pub use selector::{LabelSelector, Requirement, Taint, TaintEffect, Toleration};
pub use time::Time;

/// Labels or annotations.
pub type StringMap = BTreeMap<String, String>;

/// Amounts of resources, such as `cpu` and `memory`, by name.
pub type ResourceList = BTreeMap<String, Quantity>;
