//! The input of status aggregation.

use std::{fmt, str::FromStr};

use keelson_api::work::AggregatedStatusItem;

/// What the member clusters have reported about their copies of one template.
#[derive(Clone, Copy, Debug)]
pub struct Reports<'a> {
    /// One item for each cluster, in order of name. A target with no Work or no report yet is not `applied` and has no
    /// status. One that failed to apply has an `applied_message`. An unreachable one keeps its last status, with health
    /// Unknown and with counters such as `readyReplicas` at zero.
    pub items: &'a [AggregatedStatusItem],
    /// Whether the binding reflects this template and is scheduled, and every target's Work is applied at its latest
    /// generation. Until then, the reports may describe an earlier template.
    pub settled: bool,
    /// How to count replicas. This is `Slowest` only when the binding is Duplicated and the user asked for it.
    pub counting: DuplicatedStatus,
}

/// How a template's status counts replicas when every cluster runs all of them. Written as `sum` or `slowest`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DuplicatedStatus {
    /// Add the copies up: four replicas on two clusters read `8/4`.
    #[default]
    Sum,
    /// Show the least advanced copy, so that the template is ready only when every copy is.
    Slowest,
}

/// The error for a text that names no [`DuplicatedStatus`].
#[derive(Debug, thiserror::Error)]
#[error("expected sum or slowest, not {0:?}")]
pub struct UnknownDuplicatedStatus(String);

impl FromStr for DuplicatedStatus {
    type Err = UnknownDuplicatedStatus;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "sum" => Ok(Self::Sum),
            "slowest" => Ok(Self::Slowest),
            _ => Err(UnknownDuplicatedStatus(text.into())),
        }
    }
}

impl fmt::Display for DuplicatedStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Sum => "sum",
            Self::Slowest => "slowest",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_way_of_counting_is_read_as_it_is_printed() {
        for counting in [DuplicatedStatus::Sum, DuplicatedStatus::Slowest] {
            assert_eq!(counting.to_string().parse::<DuplicatedStatus>().unwrap(), counting);
        }
        let error = "fastest".parse::<DuplicatedStatus>().unwrap_err();
        assert_eq!(error.to_string(), r#"expected sum or slowest, not "fastest""#);
    }
}
