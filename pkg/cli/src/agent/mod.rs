//! The agent's command line, which is all of `keelson-agent` and one subcommand of `keelson`.

mod args;
#[cfg(test)]
mod tests;

use anyhow::Context;
use keelson_controllers::Agent;
use keelson_runtime::kubeconfig;
use tokio_util::sync::CancellationToken;

pub use self::args::Args;
use crate::logging;

/// Runs the agent until `shutdown` is cancelled or the agent fails.
pub async fn run(args: Args, shutdown: CancellationToken) -> anyhow::Result<()> {
    let options = args.options()?;
    let read = async {
        let hub = kubeconfig::load(args.karmada_kubeconfig.as_deref(), args.karmada_context.as_deref()).await;
        let member = kubeconfig::load(args.kubeconfig.as_deref(), None).await;
        anyhow::Ok((hub.context("for the hub")?, member.context("for the member")?))
    };
    let Some((hub, member)) = shutdown.run_until_cancelled(read).await.transpose()? else { return Ok(()) };

    logging::to_stderr()?;
    for warning in args.warnings() {
        tracing::warn!("{warning}");
    }
    Ok(Agent::new(hub, member, options).run(shutdown).await?)
}
