use std::{error::Error, fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// A question that the control plane asks about an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Operation {
    /// How many replicas does the object ask for, and what does each need?
    InterpretReplica,
    /// How many replicas does each of the object's pod templates ask for, and what does each need?
    InterpretComponent,
    /// How is the object edited to ask for one cluster's share of the replicas?
    ReviseReplica,
    /// Which fields belong to the member?
    Retain,
    /// Which part of a copy's status goes to the hub?
    InterpretStatus,
    /// Is a copy healthy?
    InterpretHealth,
    /// How do the copies' statuses add up?
    AggregateStatus,
    /// Which other objects must go with the object?
    InterpretDependency,
}

impl Operation {
    /// Every operation.
    pub const ALL: [Self; 8] = [
        Self::InterpretReplica,
        Self::InterpretComponent,
        Self::ReviseReplica,
        Self::Retain,
        Self::InterpretStatus,
        Self::InterpretHealth,
        Self::AggregateStatus,
        Self::InterpretDependency,
    ];

    /// The name that webhook rules and requests use.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::InterpretReplica => "InterpretReplica",
            Self::InterpretComponent => "InterpretComponent",
            Self::ReviseReplica => "ReviseReplica",
            Self::Retain => "Retain",
            Self::InterpretStatus => "InterpretStatus",
            Self::InterpretHealth => "InterpretHealth",
            Self::AggregateStatus => "AggregateStatus",
            Self::InterpretDependency => "InterpretDependency",
        }
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Operation {
    type Err = UnknownOperation;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::ALL.into_iter().find(|operation| operation.as_str() == text).ok_or_else(|| UnknownOperation(text.into()))
    }
}

/// The error for text that is not the name of an [`Operation`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownOperation(String);

impl fmt::Display for UnknownOperation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} is not one of {}", self.0, Operation::ALL.map(Operation::as_str).join(", "))
    }
}

impl Error for UnknownOperation {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_operation_has_one_name_in_text_and_in_json() {
        for operation in Operation::ALL {
            assert_eq!(operation.to_string().parse(), Ok(operation));
            assert_eq!(serde_json::to_value(operation).unwrap(), operation.as_str());
        }
        let error = "retain".parse::<Operation>().unwrap_err().to_string();
        assert!(error.starts_with(r#""retain" is not one of InterpretReplica, "#), "{error}");
    }
}
