//! The `main` of every program: parse the command line, run until done or signalled, and print a failure as one line.

use std::{ffi::OsString, process::ExitCode};

use anyhow::Context;
use clap::{Parser, error::ErrorKind};
use tokio_util::sync::CancellationToken;

use crate::{flags, output, signals};

const BAD_USAGE: u8 = 2;

/// Runs `work` with the parsed flags, and a token that a signal cancels.
pub fn main<C: Parser>(work: impl AsyncFnOnce(C, CancellationToken) -> anyhow::Result<ExitCode>) -> ExitCode {
    main_with(std::env::args_os(), work)
}

/// [`main`], with `args` in place of the process's command line.
pub fn main_with<C: Parser>(
    args: impl IntoIterator<Item = OsString>,
    work: impl AsyncFnOnce(C, CancellationToken) -> anyhow::Result<ExitCode>,
) -> ExitCode {
    match parse(args) {
        Ok(cli) => run(async |shutdown| work(cli, shutdown).await).unwrap_or_else(|error| {
            output::failure(&error);
            ExitCode::FAILURE
        }),
        Err(error) if error.use_stderr() && error.kind() != ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            output::error(&usage_error_message(&error));
            ExitCode::from(BAD_USAGE)
        }
        Err(help) => help.exit(),
    }
}

/// Parses a command line in the syntax of Go's pflag.
pub fn parse<C: Parser>(args: impl IntoIterator<Item = impl Into<OsString>>) -> Result<C, clap::Error> {
    let command = in_go_style(C::command().args_override_self(true));
    C::from_arg_matches(&command.try_get_matches_from(args.into_iter().map(|arg| flags::with_dashes(arg.into())))?)
}

fn in_go_style(command: clap::Command) -> clap::Command {
    command.mut_args(flags::in_go_style).mut_subcommands(in_go_style)
}

fn run(work: impl AsyncFnOnce(CancellationToken) -> anyhow::Result<ExitCode>) -> anyhow::Result<ExitCode> {
    let runtime = tokio::runtime::Runtime::new().context("cannot start threads")?;
    let outcome = runtime.block_on(async { work(signals::shutdown().context("cannot listen for signals")?).await });
    // A thread that is stuck in a name look-up or on a pipe would hold up the exit.
    runtime.shutdown_background();
    outcome
}

/// clap's message and tips, without its usage block.
pub fn usage_error_message(error: &clap::Error) -> String {
    let text = error.render().to_string();
    let paragraphs = text.trim_start_matches("error: ").split("\n\n");
    let message =
        paragraphs.take_while(|text| !text.starts_with("Usage:") && !text.starts_with("For more information"));
    message.map(|text| text.split_whitespace().collect::<Vec<_>>().join(" ")).collect::<Vec<_>>().join("; ")
}
