//! `keelson operator`.

use std::path::PathBuf;

use keelson_cli::{
    daemon::{ElectionFlags, ProcessFlags},
    flags, logging,
};
use keelson_install::{
    control_plane,
    operator::{self, Options},
};
use keelson_membership::pull::RegisterRequest;
use keelson_runtime::kubeconfig;
use tokio_util::sync::CancellationToken;

#[derive(clap::Args)]
#[command(mut_arg("leader_elect_resource_namespace", |arg| arg.help("Where that Lease is [default: the pod's or the context's namespace]")))]
pub(crate) struct Args {
    /// The host's kubeconfig [default: KUBECONFIG, else the pod's service account, else ~/.kube/config]
    #[arg(long, value_name = "FILE", value_parser = flags::path())]
    kubeconfig: Option<PathBuf>,
    /// The host's context [default: the current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// The image of the managers whose resource names none
    #[arg(long, visible_alias = "image", value_name = "IMAGE", value_parser = control_plane::check_image)]
    #[arg(default_value = RegisterRequest::DEFAULT_IMAGE)]
    manager_image: String,
    #[command(flatten)]
    process: ProcessFlags,
    #[command(flatten)]
    election: ElectionFlags,
}

pub(crate) async fn run(args: Args, shutdown: CancellationToken) -> anyhow::Result<()> {
    let timing = args.election.timing()?;
    let load = kubeconfig::load(args.kubeconfig.as_deref(), args.context.as_deref());
    let Some(host) = shutdown.run_until_cancelled(load).await.transpose()? else { return Ok(()) };
    let lease_namespace = args.election.namespace().unwrap_or(host.default_namespace.clone());
    let options = Options {
        manager_image: args.manager_image,
        election: timing.map(|timing| (lease_namespace, timing)),
        health_address: args.process.health_address(),
        metrics_address: args.process.metrics_address(),
    };

    logging::to_stderr()?;
    for warning in args.process.warnings(&[]) {
        tracing::warn!("{warning}");
    }
    Ok(operator::run(&host, options, shutdown).await?)
}
