//! How a command that talks only to the hub finds it.

use std::{
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering},
};

use keelson_cli::{
    flags::{
        self,
        ignored::{Ignored, Klog},
    },
    logging, output,
};
use keelson_runtime::{kubeconfig, server::Server};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Args {
    /// The hub's kubeconfig [default: KUBECONFIG, else ~/.kube/config]
    #[arg(long, value_name = "FILE", value_parser = flags::path())]
    kubeconfig: Option<PathBuf>,
    /// The hub's context [default: the current one]
    #[arg(long, visible_alias = "context", value_name = "NAME")]
    karmada_context: Option<String>,
    #[command(flatten)]
    klog: Ignored<Klog>,
}

impl Args {
    pub(crate) fn kubeconfig(&self) -> Option<&Path> {
        self.kubeconfig.as_deref()
    }

    pub(crate) async fn config(&self) -> anyhow::Result<kube::Config> {
        // A command may connect more than once.
        static IS_LOG_OPEN: AtomicBool = AtomicBool::new(false);
        if !IS_LOG_OPEN.swap(true, Ordering::Relaxed) {
            logging::to_stderr()?;
            self.klog.warnings().for_each(|warning| output::warning(&warning));
        }
        Ok(kubeconfig::load(self.kubeconfig.as_deref(), self.karmada_context.as_deref()).await?)
    }

    pub(crate) async fn connect(&self) -> anyhow::Result<Server> {
        Ok(Server::connect("the hub", &self.config().await?)?)
    }
}
