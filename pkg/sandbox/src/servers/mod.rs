//! Finding the server binaries, and installing them when this machine has none.

mod conda;
mod fetch;
mod release;
#[cfg(test)]
mod tests;

use std::{
    env,
    ffi::OsString,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use self::{conda::Conda, fetch::Fetcher, release::Release};
use crate::{
    error::{Error, IoContext},
    files::{self, Lock},
    options::{Progress, ProgressFn},
    process::POLL_PERIOD,
};

const KUBERNETES_VERSION: &str = "1.34.3";
/// This marker file is written last, so that an interrupted installation is never used.
const COMPLETE: &str = ".complete";

#[derive(Debug, PartialEq)]
pub(crate) struct Servers {
    pub(crate) etcd: PathBuf,
    pub(crate) api_server: PathBuf,
    pub(crate) controller_manager: PathBuf,
    pub(crate) kubectl: Option<PathBuf>,
}

impl Servers {
    pub(crate) async fn find_or_install(report: ProgressFn<'_>) -> Result<Self, Error> {
        let folders = search_path([env::var_os("KUBEBUILDER_ASSETS"), env::var_os("PATH")]);
        if let Some(servers) = Self::find(&folders) {
            return Ok(servers);
        }
        let prefix = cache_folder()?.join(format!("kubernetes-{KUBERNETES_VERSION}"));
        install_once(&prefix, report, async {
            match Conda::find(&folders) {
                Some(conda) => conda.install(&prefix, report).await,
                None => {
                    let release = Release::official(env::consts::OS, env::consts::ARCH)?;
                    release.install(&Fetcher::from_env(), &prefix, report).await
                }
            }
        })
        .await
    }

    /// Finds all three servers or none. A partial set is never completed from the cache, whose version may not fit.
    fn find(folders: &[PathBuf]) -> Option<Self> {
        Some(Self {
            etcd: find_program(folders, "etcd")?,
            api_server: find_program(folders, "kube-apiserver")?,
            controller_manager: find_program(folders, "kube-controller-manager")?,
            kubectl: find_program(folders, "kubectl"),
        })
    }
}

/// Awaits `install`, which must create `prefix/bin`, unless another run has done so or is doing it.
async fn install_once(
    prefix: &Path,
    report: ProgressFn<'_>,
    install: impl Future<Output = Result<(), Error>>,
) -> Result<Servers, Error> {
    let find = || Servers::find(&[prefix.join("bin")]);
    let installed = || if prefix.join(COMPLETE).exists() { find() } else { None };
    if let Some(servers) = installed() {
        return Ok(servers);
    }
    let _lock = wait_for_lock(&prefix.with_added_extension("lock"), report).await?;
    if let Some(servers) = installed() {
        return Ok(servers);
    }
    files::remove_folder(prefix)?;
    if let Err(error) = install.await {
        let _ = files::remove_folder(prefix);
        return Err(error);
    }
    let servers = find().ok_or(std::io::ErrorKind::NotFound.into()).cannot("find the installed servers in", prefix)?;
    files::write_private(&prefix.join(COMPLETE), "")?;
    Ok(servers)
}

async fn wait_for_lock(path: &Path, report: ProgressFn<'_>) -> Result<Lock, Error> {
    files::create_private_folder(path.parent().unwrap_or(path))?;
    let mut notice = Some(Progress::WaitingForInstaller);
    loop {
        if let Some(lock) = Lock::try_take(path)? {
            return Ok(lock);
        }
        if let Some(notice) = notice.take() {
            report(notice);
        }
        tokio::time::sleep(POLL_PERIOD).await;
    }
}

fn cache_folder() -> Result<PathBuf, Error> {
    let chosen = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let usual = env::home_dir().map(|home| home.join(".cache"));
    let base = chosen.into_iter().chain(usual).find(|path| path.is_absolute()).ok_or(Error::NoCacheFolder)?;
    Ok(base.join("keelson"))
}

/// The folders in variables like `PATH`, made absolute because the servers run in another directory.
fn search_path(variables: impl IntoIterator<Item = Option<OsString>>) -> Vec<PathBuf> {
    let variables: Vec<_> = variables.into_iter().flatten().collect();
    variables.iter().flat_map(env::split_paths).filter_map(|folder| std::path::absolute(folder).ok()).collect()
}

fn find_program(folders: &[PathBuf], name: &str) -> Option<PathBuf> {
    let is_program =
        |path: &PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0);
    folders.iter().map(|folder| folder.join(name)).find(is_program)
}
