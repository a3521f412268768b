//! The cluster status controller: writes what each probe of a member finds to its Cluster's status. The manager runs it
//! for the push members, and an agent for its own.

mod conditions;

use std::sync::Arc;

use dashmap::DashMap;
use keelson_api::cluster::{Cluster, ClusterStatus};
use keelson_core::object::meta::MetaExt;
use keelson_members::{Member, MemberEvent, Members, Probe, ProbeResult};
use keelson_runtime::{
    Key,
    api::{self, Part},
    cache::{Indexed, Store},
    controller::{Controller, Requeue, Watches},
    metrics::{Metrics, Timers},
    queue::Priority,
};

use self::conditions::ReadyDebouncer;
use crate::{
    ClusterTiming, Controller as OptionalController, Options,
    wiring::{Context, ManagedController},
};

/// The writes go to the hub, so no member can hold up a worker.
const WORKERS: usize = 8;

pub(crate) struct ClusterStatusController {
    clusters: Store<Cluster>,
    members: Arc<Members>,
    timing: ClusterTiming,
    /// Whether the status has the sums of the member's Nodes and Pods.
    reports_resources: bool,
    /// By cluster name. The Cluster's UID is kept with each, so that a recreated Cluster gets a new debouncer.
    debouncers: DashMap<String, (String, ReadyDebouncer)>,
    sync_duration: Timers,
}

impl ManagedController for ClusterStatusController {
    fn is_enabled(options: &Options) -> bool {
        options.runs(OptionalController::ClusterStatus)
    }

    async fn build(Context { hub, members, options, metrics, .. }: &Context) -> Self {
        Self::new(hub.clusters.clone(), members.clone(), options.clusters.clone(), options.resource_modeling, metrics)
    }
}

impl Controller for ClusterStatusController {
    type Key = String;
    type Error = api::Error;

    fn name(&self) -> &str {
        "clusterStatus"
    }

    fn workers(&self) -> usize {
        WORKERS
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        watches.other(|_, queue| {
            self.members.subscribe(move |name, event| {
                if event == MemberEvent::Probed {
                    queue.add(name.into(), Priority::Fresh);
                }
            })
        });
        watches.changes(&self.clusters, |_, queue, change| {
            if change.new.is_none() {
                queue.add(change.key.name().into(), Priority::Backlog);
            }
        });
        watches.queue().add_all(self.members.names(), Priority::Fresh);
    }

    async fn reconcile(&self, name: &String) -> Result<Requeue, api::Error> {
        let key = Key::new("", name);
        let series = [("member_cluster", name.as_str())];
        let Some(old) = self.clusters.get(&key) else {
            self.debouncers.remove(name);
            self.sync_duration.remove(&series);
            return Ok(Requeue::Never);
        };
        let Some(member) = self.members.get(name) else { return Ok(Requeue::Never) };
        let Some(probe) = member.latest_probe() else { return Ok(Requeue::Never) };
        let status = self.status(name, &old, &member, &probe);
        let mut outcome = Ok(Requeue::Never);
        if old.status.as_ref() != Some(&status) {
            // Karmada's role for an agent allows an update of the status, but not a patch.
            let new = Cluster { metadata: old.metadata.clone(), spec: old.spec.clone(), status: Some(status) };
            outcome = self.clusters.replace(&key, Part::Status, &new).await.map(|_| Requeue::Never);
        }
        self.sync_duration.observe(&series, probe.started.elapsed());
        outcome
    }
}

impl ClusterStatusController {
    pub(crate) fn new(
        clusters: Store<Cluster>,
        members: Arc<Members>,
        timing: ClusterTiming,
        reports_resources: bool,
        metrics: &Metrics,
    ) -> Self {
        let sync_duration = metrics.timer("cluster_sync_status_duration_seconds", "Time to probe a member");
        Self { clusters, members, timing, reports_resources, debouncers: DashMap::new(), sync_duration }
    }

    fn status(&self, name: &str, cluster: &Cluster, member: &Member, probe: &Probe) -> ClusterStatus {
        let mut entry = self.debouncers.entry(name.into()).or_default();
        let (uid, debouncer) = &mut *entry;
        if uid != cluster.metadata.uid() {
            *uid = cluster.metadata.uid().into();
            *debouncer = ReadyDebouncer::default();
        }
        let old = cluster.status.clone().unwrap_or_default();
        let mut status = debouncer.status(old, &probe.result, probe.started, &self.timing);
        if let (ProbeResult::Healthy { .. }, Some(client)) = (&probe.result, member.verified_client()) {
            conditions::set_complete_watches(
                &mut status,
                &client.connection.broken_watches(),
                self.timing.failure_threshold,
            );
            // While the Nodes and Pods can't be counted, the last sums stay.
            let summary = member.nodes_and_pods().and_then(|cache| cache.summary(&cluster.spec.resource_models));
            if summary.is_some() || !self.reports_resources {
                let (nodes, resources) = summary.unzip();
                status.node_summary = nodes;
                status.resource_summary = resources;
            }
        }
        status
    }
}
