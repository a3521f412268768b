//! `keelson init` and `keelson deinit`.

mod args;
mod components;
mod config;
mod deinit;
mod files;
mod progress;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use anyhow::{Context, anyhow};
use keelson_api::keys::namespace;
use keelson_cli::{
    flags::{
        self,
        ignored::{Ignored, Klog},
    },
    logging, output,
};
use keelson_install::{
    ControlPlaneStatus, Error, Host,
    control_plane::{ControlPlane, Identity},
    preview, to_yaml,
};
use keelson_runtime::{
    client::{Connection, Fence},
    kubeconfig,
};
use tokio_util::sync::CancellationToken;

use self::progress::{StepTimer, print_progress};
pub(crate) use self::{
    args::InitArgs,
    components::ImagePullArgs,
    deinit::{DeinitArgs, deinit},
};

/// Which control plane a command is about.
#[derive(clap::Args)]
struct ControlPlaneArgs {
    /// The control plane's namespace, in the host and inside the hub
    #[arg(short, long, value_name = "NAME", value_parser = flags::namespace, default_value = namespace::DEFAULT_SYSTEM)]
    namespace: String,
    /// The host's kubeconfig [default: KUBECONFIG, else ~/.kube/config]
    #[arg(long, value_name = "FILE", value_parser = flags::path())]
    kubeconfig: Option<PathBuf>,
    /// The host's context [default: the current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// The folder of the administrator's kubeconfig [default: /etc/karmada if it can be written to, else ~/.kube]
    #[arg(short = 'd', long, value_name = "FOLDER")]
    karmada_data: Option<PathBuf>,
    #[command(flatten)]
    klog: Ignored<Klog>,
}

impl ControlPlaneArgs {
    fn identity(&self) -> Identity {
        Identity::of_init(&self.namespace)
    }

    /// Returns the host and its address.
    async fn connect(&self) -> anyhow::Result<(Host, String)> {
        logging::to_stderr()?;
        self.klog.warnings().for_each(|warning| output::warning(&warning));
        let config = kubeconfig::load(self.kubeconfig.as_deref(), self.context.as_deref()).await?;
        let connection = Connection::new(&config, None, Fence::open()).context("cannot make a client for the host")?;
        Ok((Host::new(&connection, config.proxy_url), config.cluster_url.to_string().trim_end_matches('/').into()))
    }
}

pub(crate) async fn init(args: InitArgs, shutdown: CancellationToken) -> anyhow::Result<()> {
    let args = match &args.config {
        Some(path) => config::merged_with_flags(path, crate::arguments())?,
        None => args,
    };
    let control_plane = args.control_plane()?;
    args.warnings().iter().for_each(|warning| output::warning(warning));
    if args.dry_run {
        let (host, hub) = preview(&control_plane)?;
        let host = to_yaml(&host);
        let hub = to_yaml(&hub);
        return output::line(&format!(
            "# For the host, without the private keys.\n{host}# For the hub.\n{}",
            hub.trim_end()
        ));
    }
    let outcome = shutdown.run_until_cancelled(Box::pin(install(&args, &control_plane))).await;
    outcome.context("interrupted; run the same command again to resume")?
}

async fn install(args: &InitArgs, control_plane: &ControlPlane) -> anyhow::Result<()> {
    let (host, url) = args.target.connect().await?;
    let path = files::kubeconfig_destination(args.target.karmada_data.as_deref())?;
    host.ensure_namespace(&control_plane.identity).await.with_context(|| format!("the host at {url}"))?;
    print_progress(&format!("installing in the namespace {} of {url}", control_plane.identity.namespace));

    let mut timer = StepTimer::new(args.wait_component_ready_timeout);
    let hub_url = loop {
        let awaited = match host.converge(control_plane).await {
            Ok(ControlPlaneStatus { awaited, written, kubeconfig, url, .. }) => {
                written.iter().for_each(|object| print_progress(&format!("wrote the {object}")));
                files::write_kubeconfig(&path, &kubeconfig)?;
                let Some(wait_reason) = awaited else { break url };
                Ok(wait_reason)
            }
            Err(error) if error.is_transient() => Err(error),
            Err(error) => return Err(with_advice(&error)),
        };
        timer.wait(awaited).await.map_err(|error| anyhow!("{error}; run the same command again to resume"))?;
    };
    let path = path.display();
    output::line(&format!(
        "The control plane is ready at {hub_url}, and its administrator's kubeconfig is {path}\n\n\
         Add a member in push mode:\n  keelson join NAME --kubeconfig={path} --cluster-kubeconfig=FILE\n\
         Or invite one in pull mode:\n  keelson token create --kubeconfig={path} --print-register-command"
    ))
}

fn with_advice(error: &Error) -> anyhow::Error {
    let advice = match error {
        Error::NameTaken { .. } => "; choose another --namespace",
        Error::StorageChanged { .. } => {
            "; pass the same etcd flags as before, or start afresh with deinit --purge-data"
        }
        Error::EtcdPrefixInUse { .. } => " with --external-etcd-key-prefix",
        Error::TooFewNodes { .. } => "; see --etcd-node-selector-labels and --etcd-storage-mode",
        Error::AuthorityLost { .. } => ", or start afresh with deinit --purge-data",
        Error::Rejected { cause, .. } | Error::Request { cause, .. } if cause.contains("nodePort") => {
            "; choose another --port, or 0 for any"
        }
        _ => "",
    };
    anyhow!("{error}{advice}")
}
