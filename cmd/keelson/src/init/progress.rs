//! Progress on standard error, and a time limit on each step.

use std::{
    io::{self, Write},
    time::Duration,
};

use anyhow::bail;
use keelson_install::{Error, Obstacle};
use tokio::time::{Instant, sleep};

const POLL_PERIOD: Duration = Duration::from_millis(500);

pub(super) struct StepTimer {
    /// A limit of zero waits for ever.
    limit: Duration,
    last: Option<Obstacle>,
    /// The steps so far. One that comes back gets no new time, so a flapping component can't keep the command waiting.
    steps: Vec<String>,
    since: Instant,
}

impl StepTimer {
    pub(super) fn new(seconds: u64) -> Self {
        Self { limit: Duration::from_secs(seconds), last: None, steps: Vec::new(), since: Instant::now() }
    }

    /// Prints what is awaited if that has changed, and pauses before the next try. Fails once the step is out of time.
    pub(super) async fn wait(&mut self, awaited: Result<Obstacle, Error>) -> anyhow::Result<()> {
        let obstacle = awaited.unwrap_or_else(|error| Obstacle { step: "the host".into(), detail: error.to_string() });
        if !self.steps.contains(&obstacle.step) {
            self.steps.push(obstacle.step.clone());
            self.since = Instant::now();
        }
        if !self.limit.is_zero() && self.since.elapsed() > self.limit {
            bail!("after {} s, still waiting for {obstacle}", self.limit.as_secs());
        }
        if self.last.as_ref() != Some(&obstacle) {
            print_progress(&format!("waiting for {obstacle}"));
        }
        self.last = Some(obstacle);
        sleep(POLL_PERIOD).await;
        Ok(())
    }
}

/// The text may quote a server, so control characters must not reach the terminal.
pub(super) fn print_progress(line: &str) {
    let _ = writeln!(io::stderr(), "{}", line.replace(char::is_control, " "));
}
