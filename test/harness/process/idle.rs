//! Waiting until managers and agents have nothing left to do.

use std::collections::BTreeSet;

use super::Manager;
use crate::harness::{CONTROLLERS_LEASE, Json, Server, eventually, lease};

/// A default manager renews its Lease every 2 s, so this many versions span the 3 s by which it may delay a status.
const LEASE_VERSIONS: usize = 4;

impl Manager {
    /// Waits until the processes have had empty queues, and executed no Work, for several renewals of the manager's
    /// Lease on `hub`. It causes no write.
    #[track_caller]
    pub(crate) fn until_all_idle(processes: &[&Self], hub: &Server) {
        let total = |name: &str| -> f64 { processes.iter().filter_map(|it| it.metrics().sum(name, &[])).sum() };
        let mut executed = 0.0;
        let mut lease_versions = BTreeSet::new();
        eventually("the manager and its agents are idle", || {
            let executed_now = total("work_sync_workload_duration_seconds_count");
            if executed_now != executed || total("workqueue_depth") > 0.0 {
                executed = executed_now;
                lease_versions.clear();
            }
            lease_versions.insert(hub.get(&lease("karmada-system", CONTROLLERS_LEASE)).version());
            lease_versions.len() >= LEASE_VERSIONS
        });
    }
}
