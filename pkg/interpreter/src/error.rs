//! The error that every source of rules returns.

/// Why an object could not be interpreted. A caller must retry or report the error, and never assume a default.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A field holds something that its kind does not allow.
    #[error("{field} is invalid: {problem}")]
    Field {
        /// The path of the field, such as `spec.replicas`.
        field: String,
        /// What is wrong with the field's value.
        problem: String,
    },
    /// The status that a member cluster reported can't be parsed.
    #[error("the status that cluster {cluster} reported is unreadable: {problem}")]
    Report {
        /// The name of the cluster.
        cluster: String,
        /// Why the status can't be parsed.
        problem: String,
    },
    /// A script, a webhook or an embedding program's rule failed, or gave an invalid answer.
    #[error("{rule} failed: {problem}")]
    Rule {
        /// The name of the rule, as [`Rules::name`](crate::Rules::name) gives it.
        rule: String,
        /// What went wrong. This ends up in events and conditions, so it must not quote a Secret's values.
        problem: String,
    },
}

impl Error {
    pub(crate) fn field(field: impl Into<String>, problem: impl ToString) -> Self {
        Self::Field { field: field.into(), problem: problem.to_string() }
    }
}
