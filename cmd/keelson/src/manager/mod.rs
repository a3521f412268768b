//! `keelson manager`.

mod admission;
mod args;
mod autoscaler;
mod capacity;
mod ignored;
#[cfg(test)]
mod tests;

pub(crate) use args::Args;
use keelson_cli::logging;
use keelson_controllers::Manager;
use keelson_runtime::kubeconfig;
use tokio_util::sync::CancellationToken;

pub(crate) async fn run(args: Args, shutdown: CancellationToken) -> anyhow::Result<()> {
    let options = args.options()?;
    let read = kubeconfig::read(args.kubeconfig.as_deref(), args.karmada_context.as_deref());
    let Some(mut hub) = shutdown.run_until_cancelled(read).await.transpose()? else { return Ok(()) };
    if let Some(url) = &args.master {
        hub.cluster_url = url.clone();
    }
    let hub = kubeconfig::with_ambient_proxy(hub)?;

    logging::to_stderr()?;
    for warning in args.warnings() {
        tracing::warn!("{warning}");
    }
    Ok(Manager::new(hub, options).run(shutdown).await?)
}
