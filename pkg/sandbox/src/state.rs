//! The folder in which a sandbox keeps everything between starts.

use std::{
    collections::BTreeMap,
    fs, io,
    net::{Ipv4Addr, TcpListener},
    ops::Range,
    path::{Path, PathBuf},
};

use crate::{
    error::{Error, IoContext},
    files::{self, Lock},
    options::{Progress, ProgressFn},
};

/// The lock file, which also marks the folder as a sandbox's.
const LOCK: &str = "sandbox.lock";
/// The folder through which another process stops and starts members. Every start empties it.
pub(crate) const MEMBER_STATES: &str = "member-states";
/// These ports are below the ephemeral range, so that no outgoing connection takes one while its server is stopped.
const PORTS: Range<u16> = 12_000..30_000;

/// Whether a sandbox is running in the folder.
pub(crate) fn is_in_use(folder: &Path) -> Result<bool, Error> {
    let lock = folder.join(LOCK);
    Ok(lock.exists() && Lock::try_take(&lock)?.is_none())
}

pub(crate) struct StateFolder {
    root: PathBuf,
    _lock: Lock,
}

impl StateFolder {
    pub(crate) fn open(folder: &Path, fresh: bool) -> Result<Self, Error> {
        // The path must be absolute, because the servers run in another directory.
        let root = std::path::absolute(folder).cannot("resolve", folder)?;
        files::create_private_folder(&root)?;
        if fs::read_dir(&root).cannot("read", &root)?.next().is_some() && !root.join(LOCK).exists() {
            return Err(Error::ForeignFolder(root));
        }
        let Some(lock) = Lock::try_take(&root.join(LOCK))? else { return Err(Error::InUse(root)) };
        let state = Self { root, _lock: lock };

        files::remove_folder(&state.logs())?;
        let member_states = state.root.join(MEMBER_STATES);
        files::remove_folder(&member_states)?;
        for folder in [state.etcd(), state.pki(), state.clusters(), state.logs(), member_states] {
            if fresh {
                files::remove_folder(&folder)?;
            }
            files::create_private_folder(&folder)?;
        }
        Ok(state)
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    pub(crate) fn etcd(&self) -> PathBuf {
        self.root.join("etcd")
    }

    pub(crate) fn pki(&self) -> PathBuf {
        self.root.join("pki")
    }

    pub(crate) fn clusters(&self) -> PathBuf {
        self.root.join("clusters")
    }

    pub(crate) fn logs(&self) -> PathBuf {
        self.root.join("logs")
    }

    pub(crate) fn kubeconfig(&self) -> PathBuf {
        self.root.join("kubeconfig")
    }

    /// A port for each cluster: the one that it had before, unless that is taken.
    pub(crate) fn assign_ports(&self, clusters: &[String], report: ProgressFn<'_>) -> Result<Vec<u16>, Error> {
        let path = self.clusters().join("ports.json");
        let mut saved: BTreeMap<String, u16> = match fs::read(&path) {
            Ok(bytes) => serde_json::from_slice(&bytes).map_err(|_| Error::Damaged(path.clone()))?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => BTreeMap::new(),
            Err(error) => return Err(error).cannot("read", &path),
        };
        let mut ports = Vec::new();
        for cluster in clusters {
            let before = saved.get(cluster).copied();
            let unclaimed = random_ports().filter(|port| saved.values().all(|claimed| claimed != port));
            let port = before.into_iter().chain(unclaimed).find(|&port| is_free(port)).ok_or(Error::NoFreePort)?;
            if let Some(from) = before.filter(|&from| from != port) {
                report(Progress::PortMoved { cluster: cluster.clone(), from, to: port });
            }
            saved.insert(cluster.clone(), port);
            ports.push(port);
        }
        files::write_private(&path, serde_json::json!(saved).to_string())?;
        Ok(ports)
    }
}

/// The ports are random, so that sandboxes that start at the same moment don't choose the same ones.
fn random_ports() -> impl Iterator<Item = u16> {
    (0..100).map(|_| PORTS.start + (uuid::Uuid::new_v4().as_fields().0 % PORTS.len() as u32) as u16)
}

fn is_free(port: u16) -> bool {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok()
}

#[cfg(test)]
mod tests {
    use parking_lot::Mutex;

    use super::*;

    #[test]
    fn a_folder_serves_one_sandbox_at_a_time() {
        let folder = tempfile::tempdir().unwrap();
        let first = StateFolder::open(folder.path(), false).unwrap();
        fs::write(first.etcd().join("data"), "").unwrap();
        assert!(matches!(StateFolder::open(folder.path(), true), Err(Error::InUse(_))));
        drop(first);
        assert!(StateFolder::open(folder.path(), false).unwrap().etcd().join("data").exists());
    }

    #[test]
    fn starting_afresh_removes_only_the_sandboxs_own_files() {
        let folder = tempfile::tempdir().unwrap();
        let data = folder.path().join("etcd/data");
        let notes = folder.path().join("notes");
        drop(StateFolder::open(folder.path(), false).unwrap());
        fs::write(&data, "").unwrap();
        fs::write(&notes, "").unwrap();
        StateFolder::open(folder.path(), true).unwrap();
        assert_eq!((data.exists(), notes.exists()), (false, true));
    }

    #[test]
    fn a_folder_with_someone_elses_files_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("logs")).unwrap();
        assert!(matches!(StateFolder::open(folder.path(), true), Err(Error::ForeignFolder(_))));
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_cluster_whose_port_is_taken_moves_and_says_so() {
        let folder = tempfile::tempdir().unwrap();
        let state = StateFolder::open(folder.path(), false).unwrap();
        let other_listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let from = other_listener.local_addr().unwrap().port();
        fs::write(state.clusters().join("ports.json"), format!(r#"{{"hub": {from}}}"#)).unwrap();

        let seen = Mutex::new(Vec::new());
        let to = state.assign_ports(&["hub".into()], &|step| seen.lock().push(step)).unwrap()[0];
        assert!(PORTS.contains(&to));
        assert_eq!(seen.into_inner(), [Progress::PortMoved { cluster: "hub".into(), from, to }]);
    }
}
