//! `keelson agent` alone, for a small image.

use std::process::ExitCode;

use keelson_cli::{agent, logging, program};

/// Keeps one member cluster in line with its hub, from inside the member
#[derive(clap::Parser)]
#[command(name = "keelson-agent", version)]
struct Cli {
    #[command(flatten)]
    agent: agent::Args,
    #[command(flatten)]
    logging: logging::Args,
}

fn main() -> ExitCode {
    program::main(async |cli: Cli, shutdown| {
        logging::configure(cli.logging);
        agent::run(cli.agent, shutdown).await.map(|()| ExitCode::SUCCESS)
    })
}
