//! A child process that logs to a file and cannot outlive this one.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};

use crate::error::{Error, IoContext, LogTail};

pub(crate) const POLL_PERIOD: Duration = Duration::from_millis(100);
/// This is generous, because several API servers may be starting on a busy machine.
const READY_TIMEOUT: Duration = Duration::from_secs(300);

/// A shell script that kills its own process group when its input closes, which the kernel does however the parent
/// ends. A group with a frozen member is sent SIGHUP at that moment, hence the trap.
const WATCHDOG: &str = "trap '' HUP INT TERM; read -r line; kill -s KILL 0";

/// A running child process. Dropping this kills the process and whatever that started.
pub(crate) struct Process {
    name: String,
    log: PathBuf,
    child: Mutex<Child>,
    watchdog: Watchdog,
}

struct Watchdog(Child);

impl Watchdog {
    /// The watchdog leads a new process group, which a terminal's Ctrl-C does not reach, so that the parent decides the
    /// order of stopping.
    fn spawn() -> Result<Self, Error> {
        let shell = Path::new("/bin/sh");
        let mut command = Command::new(shell);
        command.args(["-c", WATCHDOG]).process_group(0).env_clear();
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        command.spawn().map(Self).cannot("run", shell)
    }

    fn group(&self) -> i32 {
        Pid::from_child(&self.0).as_raw_pid()
    }

    fn kill_group(&mut self) {
        drop(self.0.stdin.take());
        let _ = self.0.wait();
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        self.kill_group();
    }
}

/// A command for a server, which sees no proxy setting, `ETCD_*` variable or surrounding cluster.
pub(crate) fn server_command(program: &Path, directory: &Path) -> Command {
    let mut command = Command::new(program);
    let kept = std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "HOME");
    command.current_dir(directory).env_clear().envs(kept);
    command
}

impl Process {
    /// Starts `command`, and appends its output to `NAME.log` in `logs`.
    pub(crate) fn spawn(name: &str, command: &mut Command, logs: &Path) -> Result<Self, Error> {
        let log = logs.join(format!("{name}.log"));
        let open = || File::options().create(true).append(true).open(&log).cannot("open", &log);
        let watchdog = Watchdog::spawn()?;
        command.process_group(watchdog.group()).stdin(Stdio::null()).stdout(open()?).stderr(open()?);
        let child = command.spawn().cannot("run", Path::new(command.get_program()))?;
        Ok(Self { name: name.into(), log, child: Mutex::new(child), watchdog })
    }

    fn status(&self) -> Option<ExitStatus> {
        self.child.lock().try_wait().ok().flatten()
    }

    /// Fails if the process has ended.
    pub(crate) fn check(&self) -> Result<(), Error> {
        self.status().map_or(Ok(()), |status| Err(self.exited(status)))
    }

    pub(crate) async fn until_ready<F: Future<Output = bool>>(&self, ready: impl Fn() -> F) -> Result<(), Error> {
        let poll = async {
            // A probe that hangs must not hide the death of the process.
            while !tokio::time::timeout(Duration::from_secs(10), ready()).await.unwrap_or(false) {
                self.check()?;
                tokio::time::sleep(POLL_PERIOD).await;
            }
            Ok(())
        };
        tokio::time::timeout(READY_TIMEOUT, poll).await.unwrap_or_else(|_| {
            Err(Error::NotReady { name: self.name.clone(), waited: READY_TIMEOUT, log: self.tail() })
        })
    }

    pub(crate) async fn until_success(&self) -> Result<(), Error> {
        loop {
            match self.status() {
                Some(status) if status.success() => return Ok(()),
                Some(status) => return Err(self.exited(status)),
                None => tokio::time::sleep(POLL_PERIOD).await,
            }
        }
    }

    pub(crate) fn signal(&self, signal: Signal) {
        let mut child = self.child.lock();
        // Once a child is reaped, its ID may be someone else's.
        if matches!(child.try_wait(), Ok(None)) {
            let _ = kill_process(Pid::from_child(&child), signal);
        }
    }

    /// Asks the process to end, and blocks until it has or `grace` is over.
    pub(crate) fn terminate(&self, grace: Duration) {
        self.signal(Signal::TERM);
        let asked = Instant::now();
        while self.status().is_none() && asked.elapsed() < grace {
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    fn exited(&self, status: ExitStatus) -> Error {
        Error::Exited { name: self.name.clone(), status, log: self.tail() }
    }

    fn tail(&self) -> LogTail {
        let lines = last_lines(&self.log).unwrap_or_else(|error| format!("  (unreadable: {error})"));
        LogTail { path: self.log.clone(), lines }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let child = self.child.get_mut();
        let _ = child.kill();
        let _ = child.wait();
        self.watchdog.kill_group();
    }
}

fn last_lines(path: &Path) -> io::Result<String> {
    const BYTES: u64 = 4096;
    const LINES: usize = 10;
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(BYTES)))?;
    let mut bytes = Vec::new();
    file.take(BYTES).read_to_end(&mut bytes)?;
    let lines: Vec<_> = String::from_utf8_lossy(&bytes).lines().map(|line| format!("  {line}")).collect();
    Ok(lines[lines.len().saturating_sub(LINES)..].join("\n"))
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;

    use super::*;

    fn shell(script: &str, logs: &Path) -> Process {
        Process::spawn("server", Command::new("/bin/sh").args(["-c", script]), logs).unwrap()
    }

    #[tokio::test]
    async fn an_early_death_is_reported_with_the_end_of_the_log() {
        let logs = tempfile::tempdir().unwrap();
        let process = shell("seq 100; echo address in use >&2; exit 3", logs.path());
        let message = process.until_ready(|| async { false }).await.unwrap_err().to_string();
        assert!(message.starts_with("server stopped (exit status: 3)"), "{message}");
        assert!(message.ends_with("  100\n  address in use"), "{message}");
        assert_eq!(message.lines().count(), 11);
    }

    #[tokio::test]
    async fn even_a_frozen_child_dies_when_its_parents_descriptors_close() {
        let logs = tempfile::tempdir().unwrap();
        let mut process = shell("exec sleep 600", logs.path());
        process.signal(Signal::STOP);
        drop(process.watchdog.0.stdin.take());
        let Err(Error::Exited { status, .. }) = process.until_success().await else { panic!("it was not killed") };
        assert_eq!(status.signal(), Some(Signal::KILL.as_raw()));
    }
}
