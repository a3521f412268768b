//! The log: text or JSON, a line for each record.

use std::{
    env,
    fs::File,
    io::{self, IsTerminal, Write},
    path::Path,
    sync::{Mutex, OnceLock},
};

use anyhow::Context;
use clap::ValueEnum;
use tracing::{Subscriber, level_filters::LevelFilter};
use tracing_subscriber::{Layer, filter::Targets, layer::SubscriberExt};

#[derive(Clone, Copy, Debug, Default, clap::Args)]
#[command(next_help_heading = "Logging")]
#[group(skip)]
pub struct Args {
    /// How each record is written
    #[arg(long, global = true, value_enum, default_value_t, value_name = "FORMAT")]
    logging_format: Format,
    /// 4 adds debug records, 6 traces, and 8 the libraries' debug records
    #[arg(short = 'v', long = "v", global = true, default_value_t, value_name = "LEVEL")]
    verbosity: u32,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

static ARGS: OnceLock<Args> = OnceLock::new();

/// Nothing is logged until the subcommand chooses [`to_stderr`] or [`to_file`], once.
pub fn configure(args: Args) {
    ARGS.get_or_init(|| args);
}

pub fn to_stderr() -> anyhow::Result<()> {
    let colour = io::stderr().is_terminal() && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    install(io::stderr(), colour)
}

/// Sends the log to the end of this file.
pub fn to_file(path: &Path) -> anyhow::Result<()> {
    let file = File::options().create(true).append(true).open(path);
    install(file.with_context(|| format!("cannot open the log {path:?}"))?, false)
}

fn install(sink: impl Write + Send + 'static, colour: bool) -> anyhow::Result<()> {
    let args = ARGS.get().copied().unwrap_or_default();
    tracing::subscriber::set_global_default(subscriber(args, sink, colour)).context("the log is already open")
}

fn subscriber(args: Args, sink: impl Write + Send + 'static, colour: bool) -> impl Subscriber + Send + Sync {
    // Reporting a failed write would use `eprintln!`, which panics when standard error is closed.
    let layer =
        tracing_subscriber::fmt::layer().with_writer(Mutex::new(SingleLineWriter(sink))).log_internal_errors(false);
    let layer = match args.logging_format {
        Format::Text => layer.with_ansi(colour).boxed(),
        Format::Json => layer.json().flatten_event(true).with_span_list(false).boxed(),
    };
    tracing_subscriber::registry().with(layer).with(filter(args.verbosity))
}

fn filter(verbosity: u32) -> Targets {
    let (own, libraries) = match verbosity {
        0..4 => (LevelFilter::INFO, LevelFilter::ERROR),
        4..6 => (LevelFilter::DEBUG, LevelFilter::WARN),
        6..8 => (LevelFilter::TRACE, LevelFilter::INFO),
        8.. => (LevelFilter::TRACE, LevelFilter::DEBUG),
    };
    // A target is a prefix. kube's client logs any response that it can't parse, Secrets included.
    Targets::new()
        .with_default(libraries)
        .with_target("keelson", own)
        .with_target("kube_client::client", LevelFilter::OFF)
}

/// Escapes the line breaks within a record, so that a quoted message can't forge another record. Each write must be one
/// whole record.
struct SingleLineWriter<W>(W);

impl<W: Write> Write for SingleLineWriter<W> {
    fn write(&mut self, record: &[u8]) -> io::Result<usize> {
        let text = String::from_utf8_lossy(record);
        self.0.write_all((text.trim_end().replace('\n', "\\n").replace('\r', "\\r") + "\n").as_bytes())?;
        Ok(record.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn logged(logging_format: Format, verbosity: u32) -> Vec<String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        let subscriber = subscriber(Args { logging_format, verbosity }, file.reopen().unwrap(), false);
        tracing::subscriber::with_default(subscriber, || {
            tracing::info!(target: "keelson_runtime::queue", cause = %"a\r\nb", "one\ntwo");
            tracing::debug!(target: "keelson_controllers", "detail");
            tracing::warn!(target: "h2::proto", "library");
            tracing::error!(target: "kube_client::client::builder", "secret");
        });
        std::fs::read_to_string(file).unwrap().lines().map(str::to_owned).collect()
    }

    #[test]
    fn a_record_is_one_line_in_either_format() {
        let [text] = &logged(Format::Text, 0)[..] else { panic!("not one line") };
        assert!(text.ends_with(r"one\ntwo cause=a\r\nb"), "{text}");
        let [json] = &logged(Format::Json, 0)[..] else { panic!("not one line") };
        assert_eq!(serde_json::from_str::<serde_json::Value>(json).unwrap()["message"], "one\ntwo");
    }

    #[test]
    fn no_verbosity_lets_kubes_client_through() {
        let lines = logged(Format::Text, u32::MAX);
        assert_eq!(lines.len(), 3);
        assert!(!lines.concat().contains("secret"));
    }
}
