//! Text for people, and data for programs. Whoever can write to a hub or a member chooses what is shown here, so
//! nothing reaches the terminal except through a [`Page`] or an [`Output`], which escape control characters.

mod page;

use std::{
    io::{self, IsTerminal},
    time::Duration,
};

use clap::ValueEnum;
use keelson_cli::output;
use serde::Serialize;
use tokio::time::{Instant, sleep};

pub(crate) use self::page::{Cell, CellStyle, Page};

/// A live view asks the hub again after this long, at the earliest.
const POLL_PERIOD: Duration = Duration::from_millis(500);
/// To spare a slow hub, a live view waits this many times as long as the hub took to answer.
const IDLE_FACTOR: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    Json,
    Yaml,
    /// The text, with nothing left out
    Wide,
}

#[derive(clap::Args, Clone, Copy)]
pub(crate) struct Output {
    /// The form of the output [default: text]
    #[arg(short = 'o', long = "output", value_name = "FORMAT")]
    format: Option<Format>,
}

impl Output {
    pub(crate) fn is_wide(self) -> bool {
        self.format == Some(Format::Wide)
    }

    pub(crate) fn is_text(self) -> bool {
        matches!(self.format, None | Some(Format::Wide))
    }

    pub(crate) fn render(self, value: &impl Serialize, draw: impl FnOnce(&mut Page)) -> anyhow::Result<String> {
        Ok(match self.format {
            Some(Format::Json) => json(value)?,
            Some(Format::Yaml) => {
                let text = yaml(value)?;
                // An escape only works in a quoted string. JSON quotes every string, and is valid YAML too.
                if text.contains(needs_escape) { json(value)? } else { text }
            }
            Some(Format::Wide) | None => {
                let mut page = Page::new(wants_colour());
                draw(&mut page);
                page.into_text()
            }
        })
    }

    pub(crate) fn print(self, value: &impl Serialize, draw: impl FnOnce(&mut Page)) -> anyhow::Result<()> {
        output::text(&self.render(value, draw)?).map(drop)
    }

    /// What goes before each further frame of a live view.
    pub(crate) fn separator(self) -> &'static str {
        match self.format {
            Some(Format::Json) => "",
            Some(Format::Yaml) => "---\n",
            _ => "\n",
        }
    }
}

pub(crate) fn yaml(value: &impl Serialize) -> anyhow::Result<String> {
    Ok(serde_saphyr::to_string(&serde_json::to_value(value)?)?)
}

/// One line of somebody's log. Its tabs stay.
pub(crate) fn escaped_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for c in text.chars() {
        if c != '\t' && page::is_unsafe_for_terminal(c) { line.extend(c.escape_default()) } else { line.push(c) }
    }
    line
}

fn needs_escape(c: char) -> bool {
    !matches!(c, '\n' | '\t') && page::is_unsafe_for_terminal(c)
}

/// Also escapes the control characters that serde_json leaves as they are.
fn json(value: &impl Serialize) -> anyhow::Result<String> {
    let escaped = |c: char| if needs_escape(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    Ok(serde_json::to_string_pretty(value)?.chars().chain(['\n']).map(escaped).collect())
}

pub(crate) fn is_interactive() -> bool {
    io::stdout().is_terminal() && std::env::var_os("TERM").is_some_and(|term| term != "dumb")
}

fn wants_colour() -> bool {
    is_interactive() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// Waits before a live view reads the hub again. `since` is when the last read began.
pub(crate) async fn sleep_before_refresh(since: Instant) {
    sleep(POLL_PERIOD.max(since.elapsed() * IDLE_FACTOR)).await;
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn data_has_no_control_character_and_reads_back_the_same() {
        let texts =
            ["a\u{1b}[31m\u{9b}\u{7f}b", "two\nlines\u{7}", "tab\there\n", "\u{202e}txet", "yes", "010", "a\r\nb"];
        for (format, text) in
            [Format::Json, Format::Yaml].into_iter().flat_map(|format| texts.map(|text| (format, text)))
        {
            let value = json!({"text": text, text: 1});
            let shown = Output { format: Some(format) }.render(&value, |_| {}).unwrap();
            assert!(!shown.contains(needs_escape), "{shown:?}");
            assert_eq!(serde_saphyr::from_str::<Value>(&shown).unwrap(), value, "{shown}");
        }
    }
}
