//! Progress on standard error, and a time limit on each step.

use std::{
    io::{self, Write},
    time::Duration,
};

use anyhow::bail;
use keelson_install::{Error, WaitReason};
use tokio::time::{Instant, sleep};

const POLL_PERIOD: Duration = Duration::from_millis(500);

pub(super) struct StepTimer {
    /// A limit of zero waits for ever.
    limit: Duration,
    last: Option<WaitReason>,
    /// The steps so far. One that comes back gets no new time, so a flapping component can't keep the command waiting.
    steps: Vec<String>,
    since: Instant,
}

impl StepTimer {
    pub(super) fn new(seconds: u64) -> Self {
        Self { limit: Duration::from_secs(seconds), last: None, steps: Vec::new(), since: Instant::now() }
    }

    /// Prints what is awaited if that has changed, and pauses before the next try. Fails once the step is out of time.
    pub(super) async fn wait(&mut self, awaited: Result<WaitReason, Error>) -> anyhow::Result<()> {
        let wait_reason =
            awaited.unwrap_or_else(|error| WaitReason { step: "the host".into(), detail: error.to_string() });
        if !self.steps.contains(&wait_reason.step) {
            self.steps.push(wait_reason.step.clone());
            self.since = Instant::now();
        }
        if !self.limit.is_zero() && self.since.elapsed() > self.limit {
            bail!("after {} s, still waiting for {wait_reason}", self.limit.as_secs());
        }
        if self.last.as_ref() != Some(&wait_reason) {
            print_progress(&format!("waiting for {wait_reason}"));
        }
        self.last = Some(wait_reason);
        sleep(POLL_PERIOD).await;
        Ok(())
    }
}

/// The text may quote a server, so control characters must not reach the terminal.
pub(super) fn print_progress(line: &str) {
    let _ = writeln!(io::stderr(), "{}", line.replace(char::is_control, " "));
}
