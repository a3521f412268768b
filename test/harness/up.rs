//! `keelson up`, whose members simulate pods, with a shell as its user has.

use std::{
    env,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::{Arc, Weak},
    thread,
    time::Duration,
};

use parking_lot::Mutex;
use tempfile::TempDir;

use super::{Background, KEELSON, Outcome, Value, sandbox::STARTING};

pub(crate) const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
/// Where `keelson sandbox` looks, under the home folder.
const DEFAULT_FOLDER: &str = ".local/state/keelson/sandbox";
const HELM_VERSION: &str = "4.2";

/// A sandbox with three members, which runs for as long as some test holds it.
pub(crate) struct Up {
    _process: Mutex<Background>,
    /// The `export` lines that `keelson up` tells its user to paste.
    exports: String,
    /// The address that signs a browser in to its web view.
    pub(crate) view_url: String,
    search_path: OsString,
    folder: TempDir,
}

impl Up {
    pub(crate) fn shared() -> Arc<Self> {
        static CURRENT: Mutex<Weak<Up>> = Mutex::new(Weak::new());
        let mut current = CURRENT.lock();
        let up = current.upgrade().unwrap_or_else(|| Arc::new(Self::start(&[])));
        *current = Arc::downgrade(&up);
        up
    }

    pub(crate) fn start(manager_flags: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut up = Command::new(KEELSON);
        up.args(["up", "--members=3", "--dir"]).arg(folder.path().join(DEFAULT_FOLDER)).stdin(Stdio::null());
        up.arg("--").args(manager_flags);
        let _starting = STARTING.lock();
        let mut process = Background::spawn(&mut up);
        let helm = helm_folder();
        // There is no timeout here: the command may have to download servers, and it times out by itself.
        while !process.so_far().stdout.contains("Ctrl-C") {
            assert_eq!(process.so_far().code, None, "{:?}", process.so_far());
            thread::sleep(Duration::from_millis(100));
        }
        let exports =
            process.so_far().stdout.lines().filter(|line| line.contains("export ")).collect::<Vec<_>>().join("\n");
        let own = [Path::new(KEELSON).parent().unwrap().into(), helm];
        let search_path =
            env::join_paths(own.into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap()))).unwrap();
        let view_url = process.so_far().stdout.split_whitespace().find(|it| it.starts_with("http://")).unwrap().into();
        Self { _process: Mutex::new(process), exports, view_url, search_path, folder }
    }

    /// Runs a line of shell, as a user would in a checkout.
    #[track_caller]
    pub(crate) fn sh(&self, line: &str) -> Outcome {
        let mut shell = Command::new("/bin/sh");
        shell
            .env_clear()
            .env("PATH", &self.search_path)
            .env("HOME", self.folder.path())
            .current_dir(ROOT)
            .stdin(Stdio::null());
        println!("$ {line}");
        Background::spawn(shell.arg("-c").arg(format!("{}\n{line}", self.exports))).finish()
    }

    #[track_caller]
    pub(crate) fn fails(&self, line: &str, cause: &str) {
        let outcome = self.sh(line);
        assert!(outcome.code == Some(1) && outcome.stderr.contains(cause), "{line}: {outcome:?}");
    }

    /// Runs each line of a page in `docs` that starts with `$ `. It must succeed, unless it says `# exits with 1`.
    pub(crate) fn follow(&self, page: &str) {
        let text = fs::read_to_string(format!("{ROOT}/docs/{page}")).unwrap();
        let commands: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("$ ")).collect();
        assert!(commands.len() > 5, "{page} has too few commands");
        for command in commands {
            let outcome = self.sh(command);
            assert_eq!(outcome.code, Some(i32::from(command.contains("# exits with 1"))), "{outcome:?}");
        }
    }

    #[track_caller]
    pub(crate) fn apply(&self, object: &Value) {
        self.sh(&format!("echo '{object}' | kubectl apply -f -")).succeeds();
    }
}

/// The folder with Helm: from `PATH`, or else installed from conda-forge. Helm 3 can't wait for a hub's Deployment.
pub(crate) fn helm_folder() -> PathBuf {
    let find = |name: &str| env::split_paths(&env::var_os("PATH")?).find(|folder| folder.join(name).is_file());
    let version = Command::new("helm").args(["version", "--short"]).output().map(|output| output.stdout);
    let is_recent = version.is_ok_and(|version| !version.starts_with(b"v3"));
    if is_recent && let Some(folder) = find("helm") {
        return folder;
    }
    let cache = env::var_os("XDG_CACHE_HOME").map_or_else(|| env::home_dir().unwrap().join(".cache"), PathBuf::from);
    let prefix = cache.join(format!("keelson/helm-{HELM_VERSION}"));
    if !prefix.join("bin/helm").is_file() {
        let tool = ["micromamba", "mamba", "conda"].into_iter().find(|tool| find(tool).is_some());
        let mut conda = Command::new(tool.expect("these tests need Helm 4 on PATH, or micromamba to install it"));
        conda.args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"]);
        let output = conda.arg(&prefix).arg(format!("kubernetes-helm={HELM_VERSION}")).output().unwrap();
        assert!(output.status.success(), "cannot install Helm: {}", String::from_utf8_lossy(&output.stderr));
    }
    prefix.join("bin")
}
