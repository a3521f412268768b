//! `keelson retire`.

use anyhow::Context;
use keelson_cli::output;
use keelson_migration::retire::{self, Programs};
use tokio_util::sync::CancellationToken;

use crate::hub;

#[derive(clap::Args)]
#[command(
    after_help = "Run it once Keelson has replaced karmada-controller-manager, and before you stop either of the \
                        two programs. It can be interrupted and run again."
)]
pub(crate) struct Args {
    #[command(flatten)]
    hub: hub::Args,
    /// Retire this one, and keep the other [default: both]
    #[arg(long, value_name = "PROGRAM", value_enum)]
    only: Option<Program>,
    /// Say what would be done, and write nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Program {
    Webhook,
    AggregatedApiserver,
}

pub(crate) async fn run(args: Args, shutdown: CancellationToken) -> anyhow::Result<()> {
    shutdown.run_until_cancelled(execute(&args)).await.context("interrupted; run it again to go on")?
}

async fn execute(args: &Args) -> anyhow::Result<()> {
    let prefix = if args.dry_run { "would " } else { "" };
    let print_step = move |step: &str| {
        // Whoever can write to the hub chose the names in the text, so control characters must not reach the terminal.
        // If standard output fails, the closing line fails too and reports it.
        let _ = output::line(&format!("{prefix}{}", step.replace(char::is_control, " ")));
    };
    let hub = args.hub.connect().await?.with_dry_run(args.dry_run).with_observer(print_step);
    let is_chosen = |program| args.only.is_none_or(|only| only == program);
    let programs = Programs {
        webhook: is_chosen(Program::Webhook),
        aggregated_apiserver: is_chosen(Program::AggregatedApiserver),
    };
    let outcome = retire::run(&hub, programs, output::warning).await?;

    if args.dry_run {
        return output::line("This was a dry run, and nothing was changed.");
    }
    if programs.webhook {
        output::line("The hub no longer calls karmada-webhook, which can be stopped.")?;
    }
    if programs.aggregated_apiserver {
        output::line(
            "The hub serves Clusters from a CRD. Stop karmada-aggregated-apiserver, which may still hold watches.",
        )?;
    }
    if outcome.clusters_have_new_uids {
        output::line("The Clusters have new UIDs. Start the agents and the manager again.")?;
    }
    Ok(())
}
