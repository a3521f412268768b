use std::{
    iter,
    path::{Path, PathBuf},
};

use futures::future::try_join_all;

use crate::{
    cluster::{Cluster, HUB},
    error::Error,
    etcd::Etcd,
    options::{MemberKind, Options, Progress},
    pki::Pki,
    process::POLL_PERIOD,
    servers::Servers,
    state::StateFolder,
};

/// A running hub and its members. Dropping it stops them.
///
/// A sandbox is tied to no async runtime, so tests that each have their own runtime may share one.
pub struct Sandbox {
    // Fields are dropped in this order: the API servers before etcd, and the folder's lock last.
    members: Vec<Cluster>,
    hub: Cluster,
    etcd: Etcd,
    state: StateFolder,
    servers: Servers,
}

impl Sandbox {
    /// Installs the servers if need be, starts them, and waits until they are ready.
    ///
    /// Dropping the future stops whatever it has started.
    pub async fn start(options: Options) -> Result<Self, Error> {
        let report = &*options.progress;
        let state = StateFolder::open(&options.folder, options.fresh)?;
        let servers = Servers::find_or_install(report).await?;
        let pki = Pki::load_or_create(&state.pki())?;

        let names: Vec<_> = iter::once(HUB.into()).chain((1..=options.members).map(|n| format!("member{n}"))).collect();
        let ports = state.assign_ports(&names, report)?;
        let prepare = |index: usize, kind| Cluster::prepare(&names[index], ports[index], kind, &servers, &state, &pki);
        let hub = prepare(0, MemberKind::Bare)?;
        let members = (1..names.len()).map(|index| prepare(index, options.member_kind)).collect::<Result<_, _>>()?;

        report(Progress::Starting { clusters: names.len() });
        let etcd = Etcd::spawn(&servers, &state, options.disposable)?;
        let sandbox = Self { members, hub, etcd, state, servers };
        let contexts: Vec<_> =
            sandbox.clusters().map(|cluster| (cluster.name(), &cluster.config().cluster_url)).collect();
        pki.write_kubeconfig(&sandbox.kubeconfig(), &contexts)?;

        tokio::select! {
            // If etcd dies, its own error comes first, since it says more than that of an API server that has lost it.
            biased;
            error = sandbox.failure() => return Err(error),
            started = sandbox.start_clusters(&options) => started?,
        }
        Ok(sandbox)
    }

    async fn start_clusters(&self, options: &Options) -> Result<(), Error> {
        self.etcd.until_listening().await?;
        let starts = self.clusters().map(|cluster| async move {
            cluster.start_api_server().await?;
            cluster.start_node().await?;
            if !(options.defer_hub_controllers && cluster.name() == self.hub.name()) {
                cluster.start_controllers().await?;
            }
            (options.progress)(Progress::Ready { cluster: cluster.name().into() });
            Ok(())
        });
        try_join_all(starts).await.map(drop)
    }

    pub fn hub(&self) -> &Cluster {
        &self.hub
    }

    /// `member1`, `member2` and so on.
    pub fn members(&self) -> &[Cluster] {
        &self.members
    }

    /// The hub, then the members.
    pub fn clusters(&self) -> impl Iterator<Item = &Cluster> {
        iter::once(&self.hub).chain(&self.members)
    }

    /// The state folder, as an absolute path.
    pub fn folder(&self) -> &Path {
        self.state.root()
    }

    /// A kubeconfig with a context for each cluster, of which `hub` is the current one.
    pub fn kubeconfig(&self) -> PathBuf {
        self.state.kubeconfig()
    }

    /// The folder with a log for each process. It is emptied at each start.
    pub fn logs(&self) -> PathBuf {
        self.state.logs()
    }

    /// A free port on loopback for a server of the caller's: the one that it had in the last start, if possible.
    pub fn port_for(&self, server: &str) -> Result<u16, Error> {
        Ok(self.state.assign_ports(&[server.into()], &|_| {})?[0])
    }

    /// The path of kubectl. It is `None` if the servers were already on this machine and kubectl was not.
    pub fn kubectl(&self) -> Option<&Path> {
        self.servers.kubectl.as_deref()
    }

    /// Fails if a process has ended without being asked to.
    pub fn check(&self) -> Result<(), Error> {
        self.etcd.check()?;
        self.clusters().try_for_each(Cluster::check)
    }

    /// Completes when [`check`](Self::check) would fail.
    pub async fn failure(&self) -> Error {
        loop {
            if let Err(error) = self.check() {
                return error;
            }
            tokio::time::sleep(POLL_PERIOD).await;
        }
    }

    /// Stops the sandbox as dropping it does, but without blocking the async runtime.
    pub async fn shutdown(self) {
        let _ = tokio::task::spawn_blocking(move || drop(self)).await;
    }
}
