//! The parts that several pages have. Each is a template, so whatever text it is given stays text.

use askama::{Template, filters::HtmlSafe};
use keelson_core::object::ObjectId;
use keelson_inspect::{
    diff::{self, DiffLine, LineKind},
    status::{ClusterStatus, State},
};
use serde_json::Value;

use crate::{address::Address, error::PageError};

const MAX_DIFF_LINES: usize = 400;
const MAX_DIFF_LINE_CHARS: usize = 500;

/// How good a state is. It is displayed as the CSS class that gives it a colour.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tone {
    Good,
    Busy,
    Warning,
    Bad,
    Neutral,
}

impl std::fmt::Display for Tone {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Good => "good",
            Self::Busy => "busy",
            Self::Warning => "warn",
            Self::Bad => "bad",
            Self::Neutral => "neutral",
        })
    }
}

/// A state, told by a symbol and a word as well as by a colour.
#[derive(Template, Clone)]
#[template(
    ext = "html",
    source = r#"<span class="badge {{ tone }}"><i aria-hidden="true">{{ symbol }}</i>{{ label }}</span>"#
)]
pub(crate) struct Badge {
    pub(crate) tone: Tone,
    pub(crate) symbol: &'static str,
    pub(crate) label: String,
}

impl HtmlSafe for Badge {}

impl Badge {
    pub(crate) fn new(tone: Tone, label: impl Into<String>) -> Self {
        let symbol = match tone {
            Tone::Good => "✓",
            Tone::Busy => "↻",
            Tone::Warning => "!",
            Tone::Bad => "✕",
            Tone::Neutral => "○",
        };
        Self { tone, symbol, label: label.into() }
    }

    pub(crate) fn of_state(state: State) -> Self {
        let (tone, symbol) = match state {
            State::Healthy => (Tone::Good, "✓"),
            State::Drifted => (Tone::Warning, "≠"),
            State::Suspended => (Tone::Neutral, "‖"),
            State::Removing => (Tone::Neutral, "−"),
            State::Pending => (Tone::Busy, "…"),
            State::RollingOut => (Tone::Busy, "↻"),
            State::Partial => (Tone::Warning, "◐"),
            State::Unreachable => (Tone::Warning, "?"),
            State::Unhealthy => (Tone::Bad, "!"),
            State::RolledBack => (Tone::Bad, "↺"),
            State::Unplaced | State::Halted | State::Failed => (Tone::Bad, "✕"),
        };
        Self { tone, symbol, label: format!("{state:?}") }
    }

    pub(crate) fn of_cluster(cluster: &ClusterStatus) -> Self {
        match cluster {
            ClusterStatus { is_leaving: true, .. } => Self::new(Tone::Neutral, "Leaving"),
            ClusterStatus { is_ready: true, .. } => Self::new(Tone::Good, "Ready"),
            _ => Self::new(Tone::Bad, "NotReady"),
        }
    }
}

/// An object's name, as a link to one of its pages.
#[derive(Template)]
#[template(
    ext = "html",
    source = r#"<a class="object" href="{{ address }}"><b>{{ id.name }}</b> <small>{{ id.gvk.kind }}{% if !id.namespace.is_empty() %} in {{ id.namespace }}{% endif %}</small></a>"#
)]
pub(crate) struct ObjectLink {
    id: ObjectId,
    address: Address,
}

impl HtmlSafe for ObjectLink {}

impl ObjectLink {
    pub(crate) fn new(id: &ObjectId) -> Self {
        Self { id: id.clone(), address: Address::of_object("/object", id) }
    }

    pub(crate) fn to_release(id: &ObjectId) -> Self {
        Self { id: id.clone(), address: Address::of_object("/release", id) }
    }
}

/// One page of a long list, chosen by a field of the address.
#[derive(Template)]
#[template(path = "components/pager.html")]
pub(crate) struct Pager {
    noun: &'static str,
    start: usize,
    end: usize,
    total: usize,
    previous: Option<Address>,
    next: Option<Address>,
}

impl HtmlSafe for Pager {}

impl Pager {
    /// A page past the end is the last, since a live list can shrink under its reader.
    pub(crate) fn new(address: &Address, field: &str, noun: &'static str, total: usize, size: usize) -> Self {
        let last = total.div_ceil(size).max(1);
        let page = address.query.get(field).parse().unwrap_or(1).clamp(1, last);
        let link = |page: usize| address.with(field, &page.to_string());
        Self {
            noun,
            start: (page - 1) * size,
            end: total.min(page * size),
            total,
            previous: (page > 1).then(|| link(page - 1)),
            next: (page < last).then(|| link(page + 1)),
        }
    }

    pub(crate) fn select<I: IntoIterator>(&self, items: I) -> impl Iterator<Item = I::Item> + use<I> {
        items.into_iter().take(self.end).skip(self.start)
    }
}

#[derive(Template)]
#[template(path = "components/diff.html")]
pub(crate) struct Diff {
    lines: Vec<DiffLine>,
    left_out: usize,
}

impl HtmlSafe for Diff {}

impl Diff {
    pub(crate) fn new(before: Option<&Value>, after: Option<&Value>) -> Result<Self, PageError> {
        let mut lines = diff::lines(before, after, diff::Context::AroundChanges)?;
        let left_out = lines.len().saturating_sub(MAX_DIFF_LINES);
        lines.truncate(MAX_DIFF_LINES);
        lines.iter_mut().for_each(|line| line.text = shortened(&line.text, MAX_DIFF_LINE_CHARS));
        Ok(Self { lines, left_out })
    }

    fn class_of(line: &DiffLine) -> &'static str {
        match line.kind {
            LineKind::HunkHeader => "hunk",
            LineKind::Unchanged => "same",
            LineKind::Removed => "removed",
            LineKind::Added => "added",
        }
    }
}

/// A message about what the user has just done, or about the whole page.
#[derive(Template)]
#[template(ext = "html", source = r#"<p class="notice {{ badge.tone }}">{{ badge }} <span>{{ text }}</span></p>"#)]
pub(crate) struct Notice {
    badge: Badge,
    text: String,
}

impl HtmlSafe for Notice {}

impl Notice {
    pub(crate) fn new(tone: Tone, label: &str, text: &str) -> Self {
        Self { badge: Badge::new(tone, label), text: sentence(text) }
    }
}

/// The commands' messages start in lower case, to follow a prefix.
pub(crate) fn sentence(text: &str) -> String {
    let is_word = |word: &str| word.chars().all(|c| c.is_ascii_lowercase());
    match text.split_once(' ') {
        Some((first, _)) if !first.is_empty() && is_word(first) => text[..1].to_uppercase() + &text[1..],
        _ => text.into(),
    }
}

pub(crate) fn shortened(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

/// Such as "1 copy" or "2 copies".
pub(crate) fn counted(count: usize, singular: &str, plural: &str) -> String {
    format!("{count} {}", if count == 1 { singular } else { plural })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_number_out_of_range_is_the_nearest_page() {
        for (asked, expected) in [("", 0..10), ("0", 0..10), ("2", 10..20), ("99", 20..25), ("-1", 0..10)] {
            let pager = Pager::new(&Address::new("/").with("page", asked), "page", "rows", 25, 10);
            assert!(pager.select(0..25).eq(expected), "page {asked}");
        }
    }

    #[test]
    fn a_state_can_be_told_by_its_symbol_apart_from_the_three_that_have_stopped() {
        let mut looks = State::ALL.map(Badge::of_state).map(|badge| badge.symbol).to_vec();
        looks.retain(|symbol| *symbol != "✕");
        let count = looks.len();
        looks.sort_unstable();
        looks.dedup();
        assert_eq!((looks.len(), count), (10, 10));
    }
}
