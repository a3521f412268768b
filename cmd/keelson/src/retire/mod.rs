//! `keelson retire`: takes karmada-webhook and karmada-aggregated-apiserver out of a hub's path.
//!
//! Every step reads what the hub holds and writes the difference, so a run that was cut short is simply run again.

mod clusters;
mod copies;
mod dependents;
mod editor;
mod leases;
mod webhook;

use anyhow::{Context, ensure};
use keelson_cli::output;
use tokio_util::sync::CancellationToken;

use self::editor::Editor;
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
    shutdown.run_until_cancelled(retire(&args)).await.context("interrupted; run it again to go on")?
}

async fn retire(args: &Args) -> anyhow::Result<()> {
    let hub = Editor::new(args.hub.connect().await?, args.dry_run);
    ensure!(
        !leases::is_karmada_leading(&hub).await?,
        "karmada-controller-manager is still at work, and needs both programs; replace it with Keelson first"
    );
    // Both are looked at before either is touched, so that most obstacles leave the hub as it was.
    let wanted = |program| args.only.is_none_or(|only| only == program);
    let webhook = if wanted(Program::Webhook) { Some(webhook::survey(&hub).await?) } else { None };
    let clusters = if wanted(Program::AggregatedApiserver) { Some(clusters::survey(&hub).await?) } else { None };

    let mut closing = Vec::new();
    if let Some(remains) = webhook {
        remains.retire(&hub).await?;
        closing.push("The hub no longer calls karmada-webhook, which can be stopped.");
    }
    if let Some(stage) = clusters {
        let are_new = stage.retire(&hub).await?;
        closing.push(
            "The hub serves Clusters from a CRD. Stop karmada-aggregated-apiserver, which may still hold watches.",
        );
        closing.extend(are_new.then_some("The Clusters have new UIDs. Start the agents and the manager again."));
    }
    match args.dry_run {
        true => output::line("This was a dry run, and nothing was changed."),
        false => closing.into_iter().try_for_each(output::line),
    }
}
