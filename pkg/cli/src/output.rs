//! Output for people. Unlike `println!`, these functions don't panic when the pipe is closed.

use std::io::{self, ErrorKind, Write};

use anyhow::Context;

pub fn line(text: &str) -> anyhow::Result<()> {
    self::text(&format!("{text}\n")).map(drop)
}

/// Writes to standard output. Returns false if the reader has closed the pipe.
pub fn text(text: &str) -> anyhow::Result<bool> {
    match io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        written => written.map(|()| true).context("cannot write to standard output"),
    }
}

pub fn note(text: &str) {
    to_stderr("note", text);
}

pub fn warning(text: &str) {
    to_stderr("warning", text);
}

/// Prints the error and its causes on one line.
pub fn failure(failure: &anyhow::Error) {
    error(&keelson_runtime::cause(&**failure));
}

pub fn error(text: &str) {
    to_stderr("error", text);
}

/// The text may quote a server or an argument, so control characters are replaced before they reach the terminal.
fn to_stderr(severity: &str, text: &str) {
    let _ = writeln!(io::stderr(), "{severity}: {}", text.replace(char::is_control, " ").trim_end());
}
