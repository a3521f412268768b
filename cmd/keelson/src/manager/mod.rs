//! `keelson manager`.

mod admission;
mod args;
mod autoscaler;
mod capacity;
mod cluster_profiles;
mod ignored;
#[cfg(test)]
mod tests;
mod ui;

pub(crate) use args::Args;
use keelson_cli::logging;
use keelson_controllers::{Manager, Options};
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
    serve(&args, hub, options, shutdown).await
}

/// Runs a manager, and its web view if the flags ask for one.
pub(crate) async fn serve(
    args: &Args,
    hub: kube::Config,
    mut options: Options,
    shutdown: CancellationToken,
) -> anyhow::Result<()> {
    options.cluster_profiles = args.cluster_profiles.options().await?;
    let manager = Manager::new(hub.clone(), options);
    let Some(view) = args.ui.bind(hub, &manager).await? else { return Ok(manager.run(shutdown).await?) };
    tokio::select! {
        outcome = manager.run(shutdown) => Ok(outcome?),
        never = view.serve() => match never {},
    }
}
