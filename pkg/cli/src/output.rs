//! Lines for people. Unlike `println!`, these don't panic when the reader has gone.

use std::io::{self, ErrorKind, Write};

use anyhow::Context;

pub fn line(text: &str) -> anyhow::Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

pub fn warning(text: &str) {
    complain("warning", text);
}

/// The error and its causes.
pub fn failure(failure: &anyhow::Error) {
    error(&keelson_runtime::cause(&**failure));
}

pub fn error(text: &str) {
    complain("error", text);
}

/// The text may quote a server or an argument, so it can't be trusted with the terminal.
fn complain(severity: &str, text: &str) {
    let _ = writeln!(io::stderr(), "{severity}: {}", text.replace(char::is_control, " ").trim_end());
}
