//! What a command did.

use std::sync::Arc;

use parking_lot::Mutex;

/// The writes that a command made or, in a dry run, would make.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// One phrase for each write, such as `create Secret karmada-cluster/member1 in the hub`.
    pub changes: Vec<String>,
    /// One sentence for each thing that was left behind or needs attention.
    pub warnings: Vec<String>,
}

/// Collects one command's [`Report`]. Clones share it, so the writes to the hub and to the member stay in order.
#[derive(Clone, Default)]
pub(crate) struct ReportBuilder(Arc<Mutex<Report>>);

impl ReportBuilder {
    pub(crate) fn add_change(&self, action: &str, server: &str) {
        self.0.lock().changes.push(format!("{action} in {server}"));
    }

    pub(crate) fn warn(&self, warning: impl Into<String>) {
        self.0.lock().warnings.push(warning.into());
    }

    pub(crate) fn build(&self) -> Report {
        self.0.lock().clone()
    }
}
