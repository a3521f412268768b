//! `keelson status`.

mod view;

use anyhow::Context;
use keelson_cli::output;
use keelson_inspect::status;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

pub(crate) use self::view::state_style;
use crate::{
    screen::{self, Output},
    target,
};

const CLEAR_SCREEN: &str = "\u{1b}[H\u{1b}[2J";

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  keelson status -A                       # every cluster, workload and policy
  keelson status deploy/web -n shop -w    # one workload in each cluster, as it changes
  keelson status pp/web -n shop           # what a policy has won and lost
  keelson status cluster/member1          # what one cluster holds")]
pub(crate) struct Args {
    /// A template, a propagation policy or a cluster [default: an overview]
    #[arg(value_name = "KIND/NAME", num_args = 0..=2)]
    object: Vec<String>,
    /// Show every namespace, and cluster-scoped objects
    #[arg(short = 'A', long, conflicts_with = "object")]
    all_namespaces: bool,
    /// Show it again whenever it changes
    #[arg(short, long)]
    watch: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    target: target::Args,
}

pub(crate) async fn run(args: Args, shutdown: CancellationToken) -> anyhow::Result<()> {
    let outcome = shutdown.run_until_cancelled(show(&args)).await;
    if args.watch { outcome.unwrap_or(Ok(())) } else { outcome.context("interrupted")? }
}

async fn show(args: &Args) -> anyhow::Result<()> {
    let mut session = args.target.open().await?;
    if args.watch {
        session.hub = session.hub.watching();
    }
    let object = (!args.object.is_empty()).then(|| session.identify(&args.object)).transpose()?;
    let namespace = if args.all_namespaces { "" } else { &session.namespace };
    let mut shown = None;
    let mut last_error = None;
    let mut last_gaps = Vec::new();
    loop {
        let started = Instant::now();
        let report = match &object {
            Some(id) => status::of(&session.hub, id).await,
            None => status::overview(&session.hub, namespace).await,
        };
        match report {
            Ok(report) => {
                let frame = args.output.render(&report, |page| {
                    view::draw(page, &report, object.as_ref(), namespace, args.output.is_wide())
                })?;
                let separator = match shown {
                    _ if args.watch && args.output.is_text() && screen::is_interactive() => CLEAR_SCREEN,
                    Some(_) => args.output.separator(),
                    None => "",
                };
                if shown.as_ref() != Some(&frame) && !output::text(&format!("{separator}{frame}"))? {
                    return Ok(());
                }
                report.gaps.iter().filter(|gap| !last_gaps.contains(*gap)).for_each(|gap| output::warning(gap));
                if shown.is_none() {
                    session.warn_of_unreadable();
                    if report.workloads.is_empty() && object.is_none() && !namespace.is_empty() && args.output.is_text()
                    {
                        output::note(&format!("nothing is placed from the namespace {namespace}; -A shows them all"));
                    }
                }
                shown = Some(frame);
                last_error = None;
                last_gaps = report.gaps;
            }
            Err(error) if shown.is_none() => return Err(error.into()),
            // A watch goes on through an outage, and after its object is deleted. Each new error is shown once.
            Err(error) if last_error.replace(error.to_string()) != Some(error.to_string()) => {
                output::warning(&error.to_string())
            }
            Err(_) => {}
        }
        if !args.watch {
            return Ok(());
        }
        screen::sleep_before_refresh(started).await;
        session.hub.changed().await;
    }
}
