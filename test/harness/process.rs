//! The `keelson` binary, as a command and as a running manager.

mod agent;
mod freezing;
mod idle;

use std::{
    fs::{self, File},
    io::{Read, Write},
    net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    sync::atomic::{AtomicU32, Ordering},
};

use rustix::process::{Pid, Signal, kill_process};
use tokio::net::TcpSocket;

use super::{
    Metrics, Server, eventually,
    wait::{TIMEOUT, retry},
};

/// Cargo gives the path to tests and benchmarks. The fixture recorder gets none, and runs only a released binary.
pub(crate) const KEELSON: &str = match option_env!("CARGO_BIN_EXE_keelson") {
    Some(path) => path,
    None => "/nonexistent/keelson",
};

/// The flags that every manager gets, ahead of a test's own. The last use of a flag wins.
const FLAGS: &[&str] = &[
    "--cluster-status-update-frequency=1s",
    "--cluster-failure-threshold=3s",
    "--cluster-success-threshold=1s",
    "--leader-elect-retry-period=500ms",
    "--rate-limiter-max-delay=2s",
];

/// A shell that runs a script when this is dropped or the process ends, however that happens. Statics get no `Drop`.
pub(super) struct Watchdog(Child);

impl Watchdog {
    pub(super) fn spawn(script: &str, folder: &Path) -> Self {
        let mut shell = Command::new("/bin/sh");
        shell.arg("-c").arg(format!("trap '' HUP INT TERM; read -r line; {script}")).arg("sh").arg(folder);
        Self(shell.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        // `wait` first closes the watchdog's stdin, which is its signal to act.
        let _ = self.0.wait();
    }
}

/// A command with an empty environment, so that it sees none of the developer's kubeconfigs or proxies.
pub(super) fn command(program: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("HOME", "/nonexistent").stdin(Stdio::null());
    command
}

#[derive(Debug)]
pub(crate) struct Outcome {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Outcome {
    #[track_caller]
    pub(crate) fn succeeds(&self) {
        assert_eq!(self.code, Some(0), "{self:?}");
    }

    /// Asserts that, for each of `lines`, one line of the output has all of its words.
    #[track_caller]
    pub(crate) fn shows(&self, lines: &[&[&str]]) -> &Self {
        let absent = lines.iter().find(|words| !self.has_line(words));
        assert!(absent.is_none(), "no line has {absent:?}:\n{}{}", self.stdout, self.stderr);
        self
    }

    pub(crate) fn has_line(&self, words: &[&str]) -> bool {
        self.stdout.lines().any(|line| words.iter().all(|word| line.contains(word)))
    }

    #[track_caller]
    pub(crate) fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{self:?}"))
    }

    /// Asserts that the command exited with `code` and printed one error line, which has all of `words`.
    #[track_caller]
    pub(crate) fn fails_with(&self, code: i32, words: &[&str]) {
        assert_eq!((self.code, self.stderr.lines().count(), &*self.stdout), (Some(code), 1, ""), "{self:?}");
        assert!(words.iter().all(|word| self.stderr.contains(word)), "expected {words:?} in {self:?}");
    }
}

/// Runs a command to its end.
#[track_caller]
pub(crate) fn keelson(args: &[&str]) -> Outcome {
    Background::spawn(command(KEELSON.as_ref()).args(args)).finish()
}

/// A command whose output can be read while it runs. Dropping it kills the process.
pub(crate) struct Background {
    process: Running,
    folder: tempfile::TempDir,
}

impl Background {
    pub(crate) fn spawn(command: &mut Command) -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { process: Running::spawn(command, &folder.path().join("stdout"), &folder.path().join("stderr")), folder }
    }

    /// The output so far. The exit code is `None` while the command runs.
    pub(crate) fn so_far(&mut self) -> Outcome {
        let code = self.process.child.try_wait().unwrap().and_then(|status| status.code());
        let read = |name| String::from_utf8_lossy(&fs::read(self.folder.path().join(name)).unwrap()).into();
        Outcome { code, stdout: read("stdout"), stderr: read("stderr") }
    }

    #[track_caller]
    pub(crate) fn until_printed(&mut self, text: &str) {
        retry(|| match self.so_far() {
            outcome if outcome.stdout.contains(text) => Ok(()),
            outcome => Err(format!("it prints {text:?}: {outcome:?}")),
        });
    }

    #[track_caller]
    pub(crate) fn finish(mut self) -> Outcome {
        self.process.until_exit();
        self.so_far()
    }
}

/// A child process, which is killed when this is dropped.
struct Running {
    child: Child,
    _watchdog: Watchdog,
}

impl Running {
    fn spawn(command: &mut Command, stdout: &Path, stderr: &Path) -> Self {
        // The watchdog kills its process group, which holds only itself and this process.
        let watchdog = Watchdog::spawn("kill -s KILL 0", Path::new(""));
        let open = |path| File::options().create(true).append(true).open(path).unwrap();
        command.process_group(watchdog.0.id().try_into().unwrap()).stdout(open(stdout)).stderr(open(stderr));
        Self { child: command.spawn().unwrap(), _watchdog: watchdog }
    }

    #[track_caller]
    fn until_exit(&mut self) -> ExitStatus {
        retry(|| self.child.try_wait().unwrap().ok_or_else(|| "the command ends".into()))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A running `keelson manager`. Dropping it is `kill -9`.
pub(crate) struct Manager {
    pub(super) flags: Vec<String>,
    process: Running,
    log: PathBuf,
    health_port: u16,
    metrics_port: u16,
}

impl Manager {
    pub(crate) fn spawn(hub: &Server, flags: &[&str], logs: &Path) -> Self {
        let args = [&["manager", "--kubeconfig", hub.kubeconfig()], FLAGS].concat();
        Self::launch(KEELSON.as_ref(), &args, flags, logs)
    }

    /// Runs any program that takes Karmada's flags for its probes and metrics. `flags` follow those, and `args` precede.
    pub(crate) fn launch(program: &Path, args: &[&str], flags: &[&str], logs: &Path) -> Self {
        let health_port = free_port();
        let metrics_port = free_port();
        let log = logs.join(format!("{}-{health_port}.log", program.file_name().unwrap().display()));
        let mut command = command(program);
        command
            .args(args)
            .arg(format!("--health-probe-bind-address=127.0.0.1:{health_port}"))
            .arg(format!("--metrics-bind-address=127.0.0.1:{metrics_port}"))
            .args(flags);
        let process = Running::spawn(&mut command, &log, &log);
        Self { flags: flags.iter().map(|&flag| flag.into()).collect(), process, log, health_port, metrics_port }
    }

    pub(crate) fn pid(&self) -> Pid {
        Pid::from_child(&self.process.child)
    }

    #[track_caller]
    pub(crate) fn until_ready(&mut self) {
        retry(|| {
            assert!(self.is_running(), "the manager stopped:\n{}", self.log());
            match self.probe("/readyz") {
                Some((200, _)) => Ok(()),
                answer => Err(format!("the manager is ready. It answers {answer:?}, and logged:\n{}", self.log())),
            }
        });
    }

    pub(crate) fn is_running(&mut self) -> bool {
        self.process.child.try_wait().unwrap().is_none()
    }

    /// The status and body of an answer from the health port.
    pub(crate) fn probe(&self, path: &str) -> Option<(u16, String)> {
        get(self.health_port, path)
    }

    pub(crate) fn metrics(&self) -> Metrics {
        Metrics::parse(&get(self.metrics_port, "/metrics").expect("the manager serves no metrics").1)
    }

    pub(crate) fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    #[track_caller]
    pub(crate) fn until_logged(&self, text: &str) {
        eventually(&format!("the manager logs {text:?}"), || self.log().contains(text));
    }

    #[track_caller]
    pub(crate) fn until_exit(&mut self) -> ExitStatus {
        self.process.until_exit()
    }

    /// Sends SIGTERM, and waits.
    #[track_caller]
    pub(crate) fn terminate(&mut self) -> ExitStatus {
        if self.is_running() {
            kill_process(self.pid(), Signal::TERM).unwrap();
        }
        self.until_exit()
    }
}

/// A free port above the sandbox's range and below the ephemeral one, so that nothing takes it before the manager does.
pub(crate) fn free_port() -> u16 {
    static TRIED: AtomicU32 = AtomicU32::new(0);
    let next = |_| 30_000 + ((std::process::id() % 27 * 100 + TRIED.fetch_add(1, Ordering::Relaxed)) % 2700) as u16;
    (0..2700).map(next).find(|&port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok()).unwrap()
}

fn get(port: u16, path: &str) -> Option<(u16, String)> {
    let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).ok()?;
    let mut answer = String::new();
    stream.set_read_timeout(Some(TIMEOUT)).ok()?;
    stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).ok()?;
    stream.read_to_string(&mut answer).ok()?;
    let (head, body) = answer.split_once("\r\n\r\n")?;
    Some((head.split(' ').nth(1)?.parse().ok()?, body.into()))
}

/// A loopback port that is ours and has no listener, so that connections to it fail.
pub(crate) struct ClosedPort(TcpSocket);

impl ClosedPort {
    pub(crate) fn new() -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(SocketAddr::from((Ipv4Addr::LOCALHOST, 0))).unwrap();
        Self(socket)
    }

    pub(crate) fn url(&self) -> String {
        format!("https://{}", self.0.local_addr().unwrap())
    }
}
