//! The one etcd in which every cluster keeps its data, under a prefix.

use std::{path::PathBuf, time::Duration};

use crate::{
    error::Error,
    process::{Process, server_command},
    servers::Servers,
    state::StateFolder,
};

// etcd listens on Unix sockets in its private folder, out of other users' reach. Older versions insist on names of the
// form host:port. The names are relative, which also avoids the limit on the length of a socket's path, so a client
// must run in that folder.
const CLIENT_SOCKET: &str = "localhost:0";
const PEER_SOCKET: &str = "localhost:1";

pub(crate) struct Etcd {
    process: Process,
    socket: PathBuf,
}

pub(crate) fn client_url() -> String {
    format!("unix://{CLIENT_SOCKET}")
}

impl Etcd {
    pub(crate) fn spawn(servers: &Servers, state: &StateFolder, disposable: bool) -> Result<Self, Error> {
        let socket = state.etcd().join(CLIENT_SOCKET);
        // A socket that a killed etcd left behind would make the new one look ready.
        let _ = std::fs::remove_file(&socket);
        let client = client_url();
        let peer = format!("unix://{PEER_SOCKET}");
        let mut command = server_command(&servers.etcd, &state.etcd());
        command
            .args(["--data-dir=data", "--enable-grpc-gateway=false", "--quota-backend-bytes=8000000000"])
            .args([format!("--listen-client-urls={client}"), format!("--advertise-client-urls={client}")])
            .args([format!("--listen-peer-urls={peer}"), format!("--initial-advertise-peer-urls={peer}")])
            .arg(format!("--initial-cluster=default={peer}"))
            .args(disposable.then_some("--unsafe-no-fsync"));
        Ok(Self { process: Process::spawn("etcd", &mut command, &state.logs())?, socket })
    }

    pub(crate) async fn until_listening(&self) -> Result<(), Error> {
        self.process.until_ready(|| async { self.socket.exists() }).await
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        self.process.check()
    }
}

impl Drop for Etcd {
    fn drop(&mut self) {
        // Only etcd is stopped gracefully. The other servers hold no state, and are simply killed.
        self.process.terminate(Duration::from_secs(10));
    }
}
