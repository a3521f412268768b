//! Why a call to a script failed. The message ends up in events and conditions, so it holds nothing that changes
//! between retries.

use std::fmt;

use tokio::sync::oneshot::error::RecvError;

use super::limits::{MAX_MEMORY, MAX_TIME};

/// The most characters that are kept of a text that a script wrote.
const MAX_TEXT: usize = 400;

#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum ScriptError {
    #[error("{line}{text}")]
    Syntax { line: ScriptLine, text: String },
    #[error("it defines no global function {0}")]
    Undefined(&'static str),
    #[error("{line}{text}")]
    Runtime { line: ScriptLine, text: String },
    #[error("{0}it ran for more than {seconds} s", seconds = MAX_TIME.as_secs())]
    Timeout(ScriptLine),
    #[error("{0}it needed more than {mebibytes} MiB", mebibytes = MAX_MEMORY >> 20)]
    OutOfMemory(ScriptLine),
    #[error("it returned {found}, not {expected}")]
    WrongType { found: &'static str, expected: &'static str },
    #[error("its result is invalid: {0}")]
    InvalidResult(String),
    #[error("it is paused, having gone over its limits for several objects")]
    Paused,
    #[error("it is too slow to keep up with the objects that wait for it")]
    Busy,
    #[error("it could not be run: {}", message(.0))]
    Lua(#[source] mlua::Error),
    #[error("it could not be run: its thread ended")]
    ThreadEnded(#[source] RecvError),
}

impl ScriptError {
    /// Whether the call used up its time or its memory.
    pub(super) fn is_over_limit(&self) -> bool {
        matches!(self, Self::Timeout(_) | Self::OutOfMemory(_))
    }

    /// Drops all text that the script could have shaped, for a call about a Secret. Searching for the Secret's values
    /// would not be enough, since the script may have cut or encoded them.
    pub(super) fn redacted(self) -> Self {
        const WITHHELD: &str = "the reason is withheld, because the object is a Secret";
        match self {
            Self::Runtime { line, .. } => Self::Runtime { line, text: WITHHELD.into() },
            Self::InvalidResult(_) => Self::InvalidResult(WITHHELD.into()),
            other => other,
        }
    }
}

impl From<mlua::Error> for ScriptError {
    fn from(error: mlua::Error) -> Self {
        match root_cause(&error) {
            mlua::Error::MemoryError(_) => Self::OutOfMemory(ScriptLine(None)),
            _ => Self::Lua(error),
        }
    }
}

/// A line number in the script, if one is known. Displays as the prefix of a message.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ScriptLine(pub(super) Option<usize>);

impl fmt::Display for ScriptLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.map_or(Ok(()), |line| write!(f, "line {line}: "))
    }
}

pub(super) fn root_cause(error: &mlua::Error) -> &mlua::Error {
    match error {
        mlua::Error::CallbackError { cause, .. } => root_cause(cause),
        other => other,
    }
}

/// What went wrong, with no traceback.
pub(super) fn message(error: &mlua::Error) -> String {
    match root_cause(error) {
        mlua::Error::RuntimeError(text) | mlua::Error::SyntaxError { message: text, .. } => {
            text.split("\nstack traceback:").next().unwrap_or(text).into()
        }
        other => other.to_string(),
    }
}

/// Splits off the `chunk:12: ` that Lua puts before a message.
pub(super) fn split_position(text: &str) -> (ScriptLine, &str) {
    let position = || {
        let (line, rest) = text.strip_prefix("script:").or(text.strip_prefix("library:"))?.split_once(": ")?;
        Some((ScriptLine(Some(line.parse().ok()?)), rest))
    };
    position().unwrap_or((ScriptLine(None), text))
}

/// Makes a script's text fit for an event: one line of bounded length.
pub(super) fn sanitize(text: &str) -> String {
    let mut characters = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    let kept: String = characters.by_ref().take(MAX_TEXT).collect();
    if characters.next().is_some() { kept + "..." } else { kept }
}
