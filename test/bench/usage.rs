//! A process's CPU time and memory, as `/proc` gives them.

use std::{
    collections::HashMap,
    ffi::OsString,
    fs,
    path::PathBuf,
    time::{Duration, Instant},
};

use rustix::process::Pid;

/// `USER_HZ` is 100 wherever Kubernetes runs.
const TICK: Duration = Duration::from_millis(10);

#[derive(Clone)]
pub(crate) struct Usage(PathBuf);

impl Usage {
    pub(crate) fn of(pid: Pid) -> Self {
        Self(format!("/proc/{}", pid.as_raw_pid()).into())
    }

    /// The current RSS, in KiB.
    pub(crate) fn rss(&self) -> f64 {
        self.memory("VmRSS:")
    }

    /// The highest RSS since the process started, in KiB.
    pub(crate) fn peak_rss(&self) -> f64 {
        self.memory("VmHWM:")
    }

    fn memory(&self, field: &str) -> f64 {
        let status = fs::read_to_string(self.0.join("status")).unwrap_or_default();
        let value = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next());
        value.expect("the process has ended").parse().unwrap()
    }

    /// User and system time since the process started, to a tick.
    pub(crate) fn cpu(&self) -> Duration {
        let stat = fs::read_to_string(self.0.join("stat")).expect("the process has ended");
        let (_, after_name) = stat.rsplit_once(')').unwrap();
        after_name.split_whitespace().skip(11).take(2).map(|ticks| TICK * ticks.parse().unwrap()).sum()
    }

    fn cpu_by_thread(&self) -> HashMap<OsString, Duration> {
        let threads = fs::read_dir(self.0.join("task")).expect("the process has ended").flatten();
        let times = threads.filter_map(|thread| {
            let stat = fs::read_to_string(thread.path().join("schedstat")).ok()?;
            Some((thread.file_name(), Duration::from_nanos(stat.split(' ').next()?.parse().ok()?)))
        });
        times.collect()
    }

    pub(crate) fn stopwatch(&self) -> Stopwatch {
        Stopwatch { usage: self.clone(), start: Instant::now(), whole: self.cpu(), threads: self.cpu_by_thread() }
    }
}

/// Times a process's CPU more finely than ticks do.
pub(crate) struct Stopwatch {
    usage: Usage,
    start: Instant,
    whole: Duration,
    threads: HashMap<OsString, Duration>,
}

impl Stopwatch {
    pub(crate) fn elapsed(&self) -> Duration {
        self.start.elapsed()
    }

    pub(crate) fn cpu(&self) -> Duration {
        let since =
            |(id, now): (OsString, Duration)| now.saturating_sub(self.threads.get(&id).copied().unwrap_or_default());
        let fine: Duration = self.usage.cpu_by_thread().into_iter().map(since).sum();
        // Only the ticks include threads that have ended. User and system time may each be a tick out.
        fine.max((self.usage.cpu() - self.whole).saturating_sub(2 * TICK))
    }
}
