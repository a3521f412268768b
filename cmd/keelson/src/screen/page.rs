//! Lines and tables.

use std::fmt::{Display, Write};

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

const GAP: usize = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Tone {
    #[default]
    Plain,
    Heading,
    Good,
    Busy,
    Bad,
    Faint,
}

impl Tone {
    pub(crate) fn of(self, text: impl Display) -> Cell {
        let escaped = |c: char| if is_hazard(c) { c.escape_default().to_string() } else { c.into() };
        Cell { text: text.to_string().chars().map(escaped).collect(), tone: self }
    }

    fn style(self) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Heading => Style::new().bold(),
            Self::Good => AnsiColor::Green.on_default(),
            Self::Busy => AnsiColor::Yellow.on_default(),
            Self::Bad => AnsiColor::Red.on_default(),
            Self::Faint => Style::new().dimmed(),
        }
    }
}

/// Whether a terminal could take it for a command, or it could reorder the text around it.
pub(super) fn is_hazard(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}')
}

/// Text that is safe to show.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Cell {
    text: String,
    tone: Tone,
}

impl<T: Display> From<T> for Cell {
    fn from(text: T) -> Self {
        Tone::Plain.of(text)
    }
}

pub(crate) struct Page {
    text: String,
    has_colour: bool,
}

impl Page {
    pub(super) fn new(has_colour: bool) -> Self {
        Self { text: String::new(), has_colour }
    }

    pub(super) fn into_text(self) -> String {
        self.text
    }

    pub(crate) fn line(&mut self, cell: impl Into<Cell>) {
        self.rows("", vec![vec![cell.into()]]);
    }

    /// One blank line, unless this is the top.
    pub(crate) fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    /// Nothing, if there are no rows.
    pub(crate) fn section(&mut self, heading: &str, rows: Vec<Vec<Cell>>) {
        if !rows.is_empty() {
            self.gap();
            self.line(Tone::Heading.of(heading));
            self.rows("  ", rows);
        }
    }

    /// A column that is empty in every row is left out.
    pub(crate) fn table(&mut self, headings: &[&str], mut rows: Vec<Vec<Cell>>) {
        if !rows.is_empty() {
            let is_used = |column: usize| rows.iter().any(|row| !row[column].text.is_empty());
            let heading = |(column, text)| if is_used(column) { Tone::Heading.of(text) } else { Cell::default() };
            rows.insert(0, headings.iter().enumerate().map(heading).collect());
            self.gap();
            self.rows("", rows);
        }
    }

    pub(crate) fn rows(&mut self, indent: &str, rows: Vec<Vec<Cell>>) {
        let width = |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|it| it.text.width()).max();
        let widths: Vec<_> = (0..).map_while(width).collect();
        for row in &rows {
            let mut padding = 0;
            self.text += indent;
            for (Cell { text, tone }, width) in row.iter().zip(&widths).filter(|(_, width)| **width > 0) {
                if !text.is_empty() {
                    let style = if self.has_colour { tone.style() } else { Style::new() };
                    let _ = write!(self.text, "{:1$}{style}{text}{style:#}", "", std::mem::take(&mut padding));
                }
                padding += width + GAP - text.width();
            }
            self.text.push('\n');
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_and_only_our_own_colours_reach_the_terminal() {
        let draw = |has_colour| {
            let mut page = Page::new(has_colour);
            let row = |name: &str, note: &str| vec![name.into(), Cell::default(), Tone::Bad.of(note)];
            page.table(&["NAME", "UNUSED", "NOTE"], vec![row("日本語", "a\u{1b}[2J\n\u{202e}"), row("b", "")]);
            page.into_text()
        };
        assert_eq!(draw(false), "NAME     NOTE\n日本語   a\\u{1b}[2J\\n\\u{202e}\nb\n");
        assert!(draw(true).contains("\u{1b}[31ma\\u{1b}[2J"));
    }
}
