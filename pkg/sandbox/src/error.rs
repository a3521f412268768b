use std::{
    io,
    path::{Path, PathBuf},
    process::ExitStatus,
    time::Duration,
};

/// Why a sandbox could not start, or stopped working.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot {action} {}", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    #[error("another sandbox is running in {}; stop it, or choose another folder", .0.display())]
    InUse(PathBuf),
    #[error("no sandbox is running in {}; start one with keelson up", .0.display())]
    NotRunning(PathBuf),
    #[error("the sandbox runs no member named {0}")]
    NoSuchMember(String),
    #[error("{} holds files that are not a sandbox's; choose an empty or new folder", .0.display())]
    ForeignFolder(PathBuf),
    #[error("{} is damaged; start the sandbox afresh", .0.display())]
    Damaged(PathBuf),
    #[error("found no free port on 127.0.0.1")]
    NoFreePort,
    #[error("cannot create the sandbox's certificates")]
    Certificates(#[from] keelson_pki::GenerateError),
    #[error("{name} stopped ({status}); {log}")]
    Exited { name: String, status: ExitStatus, log: LogTail },
    #[error("{name} was not ready after {} s; {log}", waited.as_secs())]
    NotReady { name: String, waited: Duration, log: LogTail },
    #[error("the simulated node of {0} stopped")]
    NodeStopped(String),
    #[error("cannot serve the simulated node's logs and metrics")]
    Kubelet(#[source] io::Error),
    #[error("a request to {cluster} failed")]
    Request { cluster: String, source: Box<kube::Error> },
    #[error("there is no cache folder for the Kubernetes servers; set HOME or XDG_CACHE_HOME")]
    NoCacheFolder,
    #[error(
        "Kubernetes publishes no servers for {os}/{arch}; install micromamba, or put etcd, kube-apiserver and \
         kube-controller-manager on PATH or in KUBEBUILDER_ASSETS"
    )]
    UnsupportedPlatform { os: &'static str, arch: &'static str },
    #[error("cannot download {url}")]
    Download { url: String, source: Box<dyn std::error::Error + Send + Sync> },
    #[error("{url} has the SHA-256 {actual}, but its publisher lists {expected}; nothing was installed")]
    Checksum { url: String, expected: String, actual: String },
}

/// The last lines that a process wrote.
#[derive(Debug)]
pub struct LogTail {
    pub path: PathBuf,
    pub lines: String,
}

impl std::fmt::Display for LogTail {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.lines.as_str() {
            "" => write!(f, "{} is empty", self.path.display()),
            lines => write!(f, "{} ends with:\n{lines}", self.path.display()),
        }
    }
}

pub(crate) trait IoContext<T> {
    /// Reads as "cannot `action` `path`".
    fn cannot(self, action: &'static str, path: &Path) -> Result<T, Error>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn cannot(self, action: &'static str, path: &Path) -> Result<T, Error> {
        self.map_err(|source| Error::Io { action, path: path.into(), source })
    }
}
