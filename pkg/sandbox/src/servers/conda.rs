//! Installing conda-forge's builds of the servers.

use std::{
    env::consts::{ARCH, OS},
    path::{Path, PathBuf},
    process::Command,
};

use super::{KUBERNETES_VERSION, find_program};
use crate::{
    error::Error,
    options::{Progress, ProgressFn},
    process::Process,
};

/// This is the newest etcd that conda-forge has.
const ETCD_VERSION: &str = "3.4.16";

pub(super) struct Conda {
    tool: &'static str,
    program: PathBuf,
}

impl Conda {
    pub(super) fn find(folders: &[PathBuf]) -> Option<Self> {
        // conda-forge's etcd refuses to run on other processors, so there Linux uses the official releases.
        if OS == "linux" && ARCH != "x86_64" {
            return None;
        }
        let find = |tool| Some(Self { tool, program: find_program(folders, tool)? });
        ["micromamba", "mamba", "conda"].into_iter().find_map(find)
    }

    pub(super) async fn install(&self, prefix: &Path, report: ProgressFn<'_>) -> Result<(), Error> {
        report(Progress::Installing { tool: self.tool });
        let mut command = Command::new(&self.program);
        command
            .args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"])
            .arg(prefix)
            .arg(format!("kubernetes-server={KUBERNETES_VERSION}"))
            .arg(format!("kubernetes-client={KUBERNETES_VERSION}"))
            .arg(format!("etcd={ETCD_VERSION}"));
        Process::spawn(self.tool, &mut command, prefix.parent().unwrap_or(prefix))?.until_success().await
    }
}
