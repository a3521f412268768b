//! Start-up progress on standard error: a spinner on a terminal, plain lines elsewhere.

use std::{
    io::{self, Write},
    time::Duration,
};

use indicatif::{HumanBytes, ProgressBar, ProgressFinish};
use keelson_sandbox::Progress;

pub(super) struct Steps(ProgressBar);

impl Steps {
    pub(super) fn new() -> Self {
        Self(ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear))
    }

    /// Shows what is under way.
    pub(super) fn begin(&self, step: &str) {
        if self.0.is_hidden() {
            return self.note(step);
        }
        self.0.set_message(step.to_owned());
        if self.0.is_finished() {
            self.0.reset();
        }
        self.0.enable_steady_tick(Duration::from_millis(100));
    }

    /// Prints a line that stays.
    pub(super) fn note(&self, line: &str) {
        // After a hang-up there is no terminal to write to, and the clusters must still be stopped.
        let _ = self.0.suspend(|| writeln!(io::stderr(), "{line}"));
    }

    /// Removes the spinner until the next step begins.
    pub(super) fn finish(&self) {
        self.0.disable_steady_tick();
        self.0.finish_and_clear();
    }

    pub(super) fn report(&self, progress: &Progress) {
        match progress {
            Progress::Downloading { received: received @ 1.., total, .. } => {
                let of_total = total.map(|total| format!(" of {}", HumanBytes(total))).unwrap_or_default();
                self.0.set_message(format!("{progress}: {}{of_total}", HumanBytes(*received)));
            }
            Progress::PortMoved { .. } | Progress::Ready { .. } => self.note(&progress.to_string()),
            _ => self.begin(&progress.to_string()),
        }
    }
}
