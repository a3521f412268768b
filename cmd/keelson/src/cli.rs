//! The subcommands.

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use keelson_cli::{logging, output};
use tokio_util::sync::CancellationToken;

use crate::{interpret, manager, membership, up};

/// Places Kubernetes objects from one hub in many member clusters, through Karmada's API
#[derive(Parser)]
#[command(name = "keelson", version)]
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
    /// Run an interpreter rule on files, or check Lua scripts, with no cluster
    Interpret(interpret::Args),
    /// Print the version
    Version,
}

pub(crate) async fn run(cli: Cli, shutdown: CancellationToken) -> anyhow::Result<ExitCode> {
    logging::configure(cli.logging);
    match cli.command {
        Command::Up(args) => up::run(args, shutdown).await,
        Command::Manager(args) => manager::run(*args, shutdown).await,
        Command::Join(args) => membership::join(args, shutdown).await,
        Command::Unjoin(args) => membership::unjoin(args, shutdown).await,
        Command::Interpret(args) => interpret::run(args, shutdown).await,
        Command::Version => output::line(Cli::command().render_version().trim_end()),
    }?;
    Ok(ExitCode::SUCCESS)
}

#[cfg(test)]
pub(crate) fn parse(args: impl IntoIterator<Item = impl Into<std::ffi::OsString>>) -> Result<Cli, clap::Error> {
    keelson_cli::program::parse(args)
}

#[cfg(test)]
mod tests {
    use keelson_cli::program::complaint;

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
