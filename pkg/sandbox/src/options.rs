use std::{fmt, path::PathBuf, sync::Arc};

/// What to start. Begin with [`Options::new`] and change the fields that matter.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// The folder for the keys, ports, etcd's data, kubeconfigs and logs. It must be new, empty, or an earlier
    /// sandbox's.
    pub folder: PathBuf,
    /// How many members run. Any further ones that an earlier start made keep their data, but don't run.
    pub members: usize,
    pub member_kind: MemberKind,
    /// Discards what earlier starts left in the folder.
    pub fresh: bool,
    /// Turns off etcd's fsync. Writes are faster, and a power cut may ruin the data.
    pub disposable: bool,
    /// Leaves the hub's controllers for the caller to start, with [`Cluster::start_controllers`].
    ///
    /// The garbage collector looks for new kinds only every 30 s, so it is best started after the CRDs are installed.
    ///
    /// [`Cluster::start_controllers`]: crate::Cluster::start_controllers
    pub defer_hub_controllers: bool,
    pub progress: Arc<dyn Fn(Progress) + Send + Sync>,
}

impl Options {
    /// The defaults: two simulated members, and no progress reports.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            members: 2,
            member_kind: MemberKind::Simulated,
            fresh: false,
            disposable: false,
            defer_hub_controllers: false,
            progress: Arc::new(|_| {}),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemberKind {
    /// Runs no workload controller, so nothing makes pods or writes a workload's status, and a test can do that itself.
    Bare,
    /// The workload controllers, and a node on which pods become Ready although no container runs.
    Simulated,
}

/// A step of the start-up. Its `Display` is a line for people.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Progress {
    WaitingForInstaller,
    Installing {
        tool: &'static str,
    },
    /// Reported once before the first byte, and again as bytes arrive.
    Downloading {
        file: String,
        received: u64,
        total: Option<u64>,
    },
    PortMoved {
        cluster: String,
        from: u16,
        to: u16,
    },
    Starting {
        clusters: usize,
    },
    Ready {
        cluster: String,
    },
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::WaitingForInstaller => write!(f, "Waiting for another process to install the Kubernetes servers"),
            Self::Installing { tool } => write!(f, "Installing the Kubernetes servers with {tool} (first start only)"),
            Self::Downloading { file, .. } => write!(f, "Downloading {file} (first start only)"),
            Self::PortMoved { cluster, from, to } => write!(f, "Port {from} is taken, so {cluster} moves to {to}"),
            Self::Starting { clusters } => write!(f, "Starting etcd and {clusters} clusters"),
            Self::Ready { cluster } => write!(f, "Started {cluster}"),
        }
    }
}

pub(crate) type ProgressFn<'a> = &'a (dyn Fn(Progress) + Send + Sync);
