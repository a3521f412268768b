//! Lines and tables.

use std::fmt::{Display, Write};

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

const COLUMN_GAP: usize = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum CellStyle {
    #[default]
    Plain,
    Heading,
    Success,
    Pending,
    Failure,
    Dim,
}

impl CellStyle {
    pub(crate) fn cell(self, text: impl Display) -> Cell {
        let escaped = |c: char| if is_unsafe_for_terminal(c) { c.escape_default().to_string() } else { c.into() };
        Cell { text: text.to_string().chars().map(escaped).collect(), style: self }
    }

    fn ansi(self) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Heading => Style::new().bold(),
            Self::Success => AnsiColor::Green.on_default(),
            Self::Pending => AnsiColor::Yellow.on_default(),
            Self::Failure => AnsiColor::Red.on_default(),
            Self::Dim => Style::new().dimmed(),
        }
    }
}

/// Whether a terminal could take the character for a command, or reorder the text around it.
pub(super) fn is_unsafe_for_terminal(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}')
}

/// Text that is safe to show, because its control characters are escaped.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Cell {
    text: String,
    style: CellStyle,
}

impl<T: Display> From<T> for Cell {
    fn from(text: T) -> Self {
        CellStyle::Plain.cell(text)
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

    /// Adds a blank line, unless the page is empty or already ends with one.
    pub(crate) fn blank_line(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    /// Adds a heading and its rows, or nothing if there are no rows.
    pub(crate) fn section(&mut self, heading: &str, rows: Vec<Vec<Cell>>) {
        if !rows.is_empty() {
            self.blank_line();
            self.line(CellStyle::Heading.cell(heading));
            self.rows("  ", rows);
        }
    }

    /// A column that is empty in every row is left out.
    pub(crate) fn table(&mut self, headings: &[&str], mut rows: Vec<Vec<Cell>>) {
        if !rows.is_empty() {
            let is_used = |column: usize| rows.iter().any(|row| !row[column].text.is_empty());
            let heading =
                |(column, text)| if is_used(column) { CellStyle::Heading.cell(text) } else { Cell::default() };
            rows.insert(0, headings.iter().enumerate().map(heading).collect());
            self.blank_line();
            self.rows("", rows);
        }
    }

    pub(crate) fn rows(&mut self, indent: &str, rows: Vec<Vec<Cell>>) {
        let width = |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.text.width()).max();
        let widths: Vec<_> = (0..).map_while(width).collect();
        for row in &rows {
            let mut padding = 0;
            self.text += indent;
            for (Cell { text, style }, width) in row.iter().zip(&widths).filter(|(_, width)| **width > 0) {
                if !text.is_empty() {
                    let ansi = if self.has_colour { style.ansi() } else { Style::new() };
                    let _ = write!(self.text, "{:1$}{ansi}{text}{ansi:#}", "", std::mem::take(&mut padding));
                }
                padding += width + COLUMN_GAP - text.width();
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
            let row = |name: &str, note: &str| vec![name.into(), Cell::default(), CellStyle::Failure.cell(note)];
            page.table(&["NAME", "UNUSED", "NOTE"], vec![row("日本語", "a\u{1b}[2J\n\u{202e}"), row("b", "")]);
            page.into_text()
        };
        assert_eq!(draw(false), "NAME     NOTE\n日本語   a\\u{1b}[2J\\n\\u{202e}\nb\n");
        assert!(draw(true).contains("\u{1b}[31ma\\u{1b}[2J"));
    }
}
