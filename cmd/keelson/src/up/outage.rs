//! `keelson sandbox`: takes a member of `keelson up` down, and brings it back.

use std::path::PathBuf;

use anyhow::Context;
use clap::Subcommand;
use keelson_cli::output;
use keelson_core::object::names::ClusterName;
use tokio_util::sync::CancellationToken;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Stop a member's API server. Its data stays
    Stop(Args),
    /// Start a member that was stopped
    Start(Args),
}

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Such as member1
    member: ClusterName,
    /// The folder that `keelson up` was given [default: the same as its own]
    #[arg(long, value_name = "FOLDER")]
    dir: Option<PathBuf>,
}

pub(crate) async fn run(command: Command, shutdown: CancellationToken) -> anyhow::Result<()> {
    let (Args { member, dir }, is_running) = match command {
        Command::Stop(args) => (args, false),
        Command::Start(args) => (args, true),
    };
    let folder = dir.map_or_else(super::default_folder, Ok)?;
    let change = keelson_sandbox::set_running(&folder, member.as_str(), is_running);
    shutdown.run_until_cancelled(change).await.context("interrupted")??;
    output::line(&format!("{member} {}", if is_running { "started" } else { "stopped" }))
}
