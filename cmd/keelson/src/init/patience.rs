//! Progress on standard error, and a limit on each step.

use std::{
    io::{self, Write},
    time::Duration,
};

use anyhow::bail;
use keelson_install::{Error, Obstacle};
use tokio::time::{Instant, sleep};

const POLL_PERIOD: Duration = Duration::from_millis(500);

pub(super) struct Patience {
    /// Zero waits for ever.
    limit: Duration,
    last: Option<Obstacle>,
    /// A step that comes back doesn't get its time again, so a component that flaps can't keep the command waiting.
    steps: Vec<String>,
    since: Instant,
}

impl Patience {
    pub(super) fn new(seconds: u64) -> Self {
        Self { limit: Duration::from_secs(seconds), last: None, steps: Vec::new(), since: Instant::now() }
    }

    /// Tells of any news, and pauses before the next try.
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
            note(&format!("waiting for {obstacle}"));
        }
        self.last = Some(obstacle);
        sleep(POLL_PERIOD).await;
        Ok(())
    }
}

/// The text may quote a server, so it can't be trusted with the terminal.
pub(super) fn note(line: &str) {
    let _ = writeln!(io::stderr(), "{}", line.replace(char::is_control, " "));
}
