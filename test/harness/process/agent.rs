//! `keelson agent`, which is watched and stopped just as a manager is.

use std::path::Path;

use super::{Manager, Running, command, free_port};

impl Manager {
    pub(crate) fn agent(flags: &[&str], logs: &Path) -> Self {
        let (health_port, metrics_port) = (free_port(), free_port());
        let log = logs.join(format!("agent-{health_port}.log"));
        let mut command = command();
        command
            .arg("agent")
            .args(flags)
            .arg(format!("--health-probe-bind-address=127.0.0.1:{health_port}"))
            .arg(format!("--metrics-bind-address=127.0.0.1:{metrics_port}"));
        let process = Running::spawn(&mut command, &log, &log);
        Self { flags: flags.iter().map(|&flag| flag.into()).collect(), process, log, health_port, metrics_port }
    }
}
