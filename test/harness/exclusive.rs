//! What a test may do only while it has the fleet to itself.

use std::{collections::BTreeSet, ops::Deref};

use parking_lot::RwLockWriteGuard;
use serde_json::json;

use super::{Fleet, Json, Manager, Outcome, Server, WriteMeter, block_on, eventually, keelson, objects::*};

/// The Lease is renewed twice a second, so this many renewals outlast the 3 s by which the manager may delay a status.
const RENEWALS_WHEN_IDLE: usize = 8;

/// Dropping it restores the servers, the Leases, the manager with its usual flags, and the Clusters.
pub(crate) struct Exclusive {
    fleet: Fleet,
    _lock: RwLockWriteGuard<'static, ()>,
}

impl Deref for Exclusive {
    type Target = Fleet;

    fn deref(&self) -> &Fleet {
        &self.fleet
    }
}

impl Exclusive {
    pub(super) fn new(lock: RwLockWriteGuard<'static, ()>, fleet: Fleet) -> Self {
        Self { fleet, _lock: lock }
    }

    /// Sends SIGTERM, and expects a clean exit.
    #[track_caller]
    pub(crate) fn stop_manager(&self) {
        let Some(mut manager) = self.environment.manager.lock().take() else { return };
        let status = manager.terminate();
        assert!(status.success(), "the manager ended with {status}:\n{}", manager.log());
    }

    pub(crate) fn kill_manager(&self) {
        self.environment.manager.lock().take();
    }

    /// Stops the manager if it runs, starts it with these flags, and waits until it is ready.
    #[track_caller]
    pub(crate) fn restart_manager(&self, flags: &[&str]) {
        self.stop_manager();
        self.start_manager(flags);
    }

    /// Starts an additional manager against any server.
    pub(crate) fn another_manager(&self, hub: &Server, flags: &[&str]) -> Manager {
        self.spawn_manager(hub, flags)
    }

    #[track_caller]
    pub(crate) fn join(&self, name: &str, member: &Server, flags: &[&str]) -> Outcome {
        self.membership("join", name, member, flags)
    }

    #[track_caller]
    pub(crate) fn unjoin(&self, member: &Server, flags: &[&str]) -> Outcome {
        self.membership("unjoin", member.name(), member, flags)
    }

    /// Joins `member3`, and waits until it can take the test's objects.
    #[track_caller]
    pub(crate) fn join_spare(&self) -> &Server {
        self.join_and_wait(&self.spare);
        self.hub.until_condition(&work_of(&namespace(&self.ns), "member3"), "Applied", "True");
        &self.spare
    }

    pub(crate) fn ensure_running(&self, member: &Server) {
        member.cluster.thaw_api_server();
        block_on(member.cluster.start_api_server()).unwrap();
    }

    /// Waits until the manager has had nothing to do for several renewals of its Lease. Unlike a flush, it causes no
    /// write.
    #[track_caller]
    pub(crate) fn until_idle(&self) {
        self.until_queues_drain();
        let lease = lease("karmada-system", CONTROLLERS_LEASE);
        let mut renewals = BTreeSet::new();
        eventually("the manager renews its Lease", || {
            renewals.insert(self.hub.get(&lease).version());
            renewals.len() > RENEWALS_WHEN_IDLE
        });
        self.until_queues_drain();
    }

    /// Starts counting the writes to the hub, `member1` and `member2`.
    #[track_caller]
    pub(crate) fn meters(&self) -> [WriteMeter<'_>; 3] {
        let servers = [&self.hub, &self.m1, &self.m2];
        servers.into_iter().for_each(|server| self.until_namespaces_settle(server));
        servers.map(WriteMeter::start)
    }

    /// Waits until the namespaces that earlier tests deleted are gone.
    #[track_caller]
    pub(crate) fn until_namespaces_settle(&self, server: &Server) {
        eventually("no namespace is terminating", || server.list(&namespace(""), "").iter().all(Json::is_alive));
    }

    fn restore(&self) {
        [&self.m1, &self.m2, &self.spare].into_iter().for_each(|member| self.ensure_running(member));

        let has_default_flags = self
            .environment
            .manager
            .lock()
            .as_mut()
            .is_some_and(|manager| manager.is_running() && manager.flags.is_empty());
        if !has_default_flags {
            self.kill_manager();
            for name in [CONTROLLERS_LEASE, SCHEDULER_LEASE] {
                self.hub.delete(&lease("karmada-system", name));
            }
            self.start_manager(&[]);
        }

        if self.hub.has(&cluster("member3")) {
            keelson(&["unjoin", "member3", "--kubeconfig", self.hub.kubeconfig(), "--wait=30s", "--force"]).succeeds();
        }
        for member in [&self.m1, &self.m2] {
            let endpoint = member.cluster.config().cluster_url.to_string();
            let spec = json!({"apiEndpoint": endpoint.trim_end_matches('/'), "taints": null, "region": null});
            self.hub.patch(&cluster(member.name()), json!({"metadata": {"labels": null}, "spec": spec}));
            self.hub.until_schedulable(member.name());
        }
        self.clean();
    }
}

impl Drop for Exclusive {
    fn drop(&mut self) {
        self.finish(|| self.restore());
    }
}
