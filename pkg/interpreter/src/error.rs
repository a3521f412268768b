/// Why an object could not be interpreted. It is never a reason to assume a default.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A field holds something that its kind does not allow.
    #[error("{field} is invalid: {problem}")]
    Field { field: String, problem: String },
    #[error("the status that cluster {cluster} reported is unreadable: {problem}")]
    Report { cluster: String, problem: String },
    /// A rule from outside this crate failed, or gave an answer that makes no sense.
    #[error("{rule} failed: {problem}")]
    Rule { rule: String, problem: String },
}

impl Error {
    pub(crate) fn field(field: impl Into<String>, problem: impl ToString) -> Self {
        Self::Field { field: field.into(), problem: problem.to_string() }
    }
}
