//! The difference between two versions of an object, as lines of YAML.

use std::time::Duration;

use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use crate::Error;

/// After this long, a diff is still right but may not be the shortest.
const TIMEOUT: Duration = Duration::from_secs(1);
const CONTEXT_LINES: usize = 3;

/// One line of a unified diff.
pub struct DiffLine {
    pub kind: LineKind,
    /// With its leading `+`, `-` or space.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineKind {
    HunkHeader,
    Unchanged,
    Removed,
    Added,
}

/// How many unchanged lines a diff has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Context {
    AroundChanges,
    WholeObject,
}

/// `None` stands for an object that doesn't exist.
pub fn lines(before: Option<&Value>, after: Option<&Value>, context: Context) -> Result<Vec<DiffLine>, Error> {
    let before = yaml(before)?;
    let after = yaml(after)?;
    let diff = TextDiff::configure().timeout(TIMEOUT).diff_lines(&before, &after);
    let radius = if context == Context::WholeObject { before.len() } else { CONTEXT_LINES };
    let mut lines = Vec::new();
    for hunk in diff.unified_diff().context_radius(radius).iter_hunks() {
        lines.push(DiffLine { kind: LineKind::HunkHeader, text: hunk.header().to_string() });
        for line in hunk.iter_changes() {
            let kind = match line.tag() {
                ChangeTag::Equal => LineKind::Unchanged,
                ChangeTag::Delete => LineKind::Removed,
                ChangeTag::Insert => LineKind::Added,
            };
            lines.push(DiffLine { kind, text: format!("{}{}", line.tag(), line.value().trim_end_matches('\n')) });
        }
    }
    Ok(lines)
}

fn yaml(object: Option<&Value>) -> Result<String, Error> {
    let text = object.map(serde_saphyr::to_string).transpose().map_err(|error| Error::Yaml(error.into()))?;
    Ok(text.unwrap_or_default())
}
