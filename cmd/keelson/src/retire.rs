//! `keelson retire`.

use anyhow::Context;
use keelson_api::keys::namespace;
use keelson_cli::{flags, output};
use keelson_install::aggregation::{self, ApiEndpoint};
use keelson_migration::retire::{self, Programs};
use tokio_util::sync::CancellationToken;

use crate::{hub, manifests::api};

#[derive(clap::Args)]
#[command(after_help = "Run it once Keelson has replaced karmada-controller-manager, and before you stop any of \
                        Karmada's other programs. It can be interrupted and run again.")]
pub(crate) struct Args {
    #[command(flatten)]
    hub: hub::Args,
    /// Retire this one, and keep the others [default: all]
    #[arg(long, value_name = "PROGRAM", value_enum)]
    only: Option<Program>,
    /// Where the hub reaches the manager's --api-bind-address, which then serves clusters/proxy, search and metrics
    #[arg(long, value_name = "HOST", value_parser = api::host, requires = "api_port")]
    api_host: Option<String>,
    /// The port there
    #[arg(long, value_name = "PORT", value_parser = clap::value_parser!(u16).range(1..), requires = "api_host")]
    api_port: Option<u16>,
    /// The hub's namespace for the Service that leads there
    #[arg(long, value_name = "NAME", value_parser = flags::namespace, default_value = namespace::DEFAULT_SYSTEM)]
    system_namespace: String,
    /// Say what would be done, and write nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Program {
    Webhook,
    AggregatedApiserver,
    Search,
    MetricsAdapter,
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
        search: is_chosen(Program::Search),
        metrics_adapter: is_chosen(Program::MetricsAdapter),
    };
    let endpoint = args.api_port.map(|port| ApiEndpoint {
        namespace: args.system_namespace.clone(),
        service: aggregation::SERVICE.into(),
        host: args.api_host.clone(),
        port,
    });
    let outcome = retire::run(&hub, programs, endpoint, output::warning).await?;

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
    if outcome.is_handed_over {
        let moved = [(programs.search, "karmada-search"), (programs.metrics_adapter, "karmada-metrics-adapter")];
        for (_, program) in moved.into_iter().filter(|(is_moved, _)| *is_moved) {
            output::line(&format!("The hub no longer calls {program}, which can be stopped."))?;
        }
    }
    if outcome.awaits_manager {
        output::line("The aggregated APIs lead to the manager, and answer 503 until it runs with --api-bind-address.")?;
    }
    if outcome.clusters_have_new_uids {
        output::line("The Clusters have new UIDs. Start the agents and the manager again.")?;
    }
    Ok(())
}
