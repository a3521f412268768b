//! The command line as a whole: its subcommands, and how a failure ends the process.

use std::{ffi::OsString, process::ExitCode};

use anyhow::Context;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand, error::ErrorKind};

use crate::{flags, logging, manager, membership, output, signals, up};

const BAD_USAGE: u8 = 2;

/// Places Kubernetes objects from one hub in many member clusters, through Karmada's API
#[derive(Parser)]
#[command(name = "keelson", version, args_override_self = true)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten)]
    pub(crate) logging: logging::Args,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Start a local hub, its members and the manager, to try things out
    Up(up::Args),
    /// Run the controllers and the scheduler against a hub
    Manager(Box<manager::Args>),
    /// Add a cluster to a hub, in push mode
    Join(membership::JoinArgs),
    /// Remove a push-mode cluster from a hub
    Unjoin(membership::UnjoinArgs),
    /// Print the version
    Version,
}

pub(crate) fn main() -> ExitCode {
    let outcome = match parse(std::env::args_os()) {
        Ok(cli) => run(cli),
        Err(error) if error.use_stderr() && error.kind() != ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            output::error(&complaint(&error));
            return ExitCode::from(BAD_USAGE);
        }
        Err(help) => help.exit(),
    };
    outcome.map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
        output::error(&keelson_runtime::cause(&*error));
        ExitCode::FAILURE
    })
}

pub(crate) fn parse(args: impl IntoIterator<Item = impl Into<OsString>>) -> Result<Cli, clap::Error> {
    let command = Cli::command().mut_subcommands(|command| command.mut_args(flags::in_go_style));
    Cli::from_arg_matches(&command.try_get_matches_from(args.into_iter().map(|arg| flags::with_dashes(arg.into())))?)
}

fn run(Cli { command, logging }: Cli) -> anyhow::Result<()> {
    logging::configure(logging);
    let runtime = tokio::runtime::Runtime::new().context("cannot start threads")?;
    let outcome = runtime.block_on(async {
        let shutdown = signals::shutdown().context("cannot listen for signals")?;
        match command {
            Command::Up(args) => up::run(args, shutdown).await,
            Command::Manager(args) => manager::run(*args, shutdown).await,
            Command::Join(args) => membership::join(args, shutdown).await,
            Command::Unjoin(args) => membership::unjoin(args, shutdown).await,
            Command::Version => output::line(Cli::command().render_version().trim_end()),
        }
    });
    // A thread that is stuck in a name look-up or on a pipe would hold up the exit.
    runtime.shutdown_background();
    outcome
}

/// clap's message and tips, without its usage block.
pub(crate) fn complaint(error: &clap::Error) -> String {
    let text = error.render().to_string();
    let paragraphs = text.trim_start_matches("error: ").split("\n\n");
    let said = paragraphs.take_while(|text| !text.starts_with("Usage:") && !text.starts_with("For more information"));
    said.map(|text| text.split_whitespace().collect::<Vec<_>>().join(" ")).collect::<Vec<_>>().join("; ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_flags_are_consistent() {
        Cli::command().debug_assert();
    }

    #[test]
    fn a_bad_command_line_gets_one_line_that_names_the_fault() {
        let cases = [
            ("keelson manger", "unrecognized subcommand 'manger'; tip:"),
            ("keelson manager --kubeconfg=x", "'--kubeconfig'"),
            ("keelson manager --logging-format=xml", "[possible values: text, json]"),
            ("keelson join", "<NAME>"),
            ("keelson join a b", "unexpected argument 'b'"),
            ("keelson join Not_A_Name", "invalid value 'Not_A_Name'"),
            ("keelson join a --cluster-zones=z1,z/2", "--cluster-zones"),
            ("keelson join a --karmada-as-group=admins", "--karmada-as <"),
            ("keelson unjoin a --wait=0", "--wait"),
            ("keelson unjoin a --wait -5s", "negative"),
        ];
        for (line, fault) in cases {
            let said = complaint(&parse(line.split(' ')).err().unwrap());
            assert!(said.contains(fault) && !said.contains('\n') && !said.contains("Usage"), "{line}: {said}");
        }
    }
}
