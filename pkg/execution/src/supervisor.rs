//! Runs an executor for each member while its Works may be executed.
//!
//! Each executor starts with empty caches, so nothing from before an outage is trusted after it.

use std::{
    convert::Infallible,
    sync::{Arc, OnceLock},
    time::Duration,
};

use dashmap::DashMap;
use keelson_api::{
    cluster::{Cluster, READY, SyncMode},
    meta::ConditionStatus,
    work::Work,
};
use keelson_core::{
    cluster,
    object::{meta, names::cluster_of},
    work,
};
use keelson_members::{Member, MemberEvent, Members};
use keelson_runtime::{
    Key,
    cache::{Change, Indexed, Store},
    controller::{self, Controller, Requeue, Watches},
    queue::{Priority, Queue},
};
use tokio_util::task::AbortOnDropHandle;

use crate::{HubAccess, Settings, executor::Executor};

/// How often an executor's task is checked for having died.
const RECHECK_PERIOD: Duration = Duration::from_secs(10);

pub struct Supervisor {
    clusters: Store<Cluster>,
    members: Arc<Members>,
    hub: HubAccess,
    settings: Settings,
    running: DashMap<String, RunningExecutor>,
}

struct RunningExecutor {
    member: Arc<Member>,
    /// Set once the executor has started.
    queue: Arc<OnceLock<Queue<Key>>>,
    task: AbortOnDropHandle<Infallible>,
}

impl Supervisor {
    pub fn new(clusters: Store<Cluster>, members: Arc<Members>, hub: HubAccess, settings: Settings) -> Self {
        Self { clusters, members, hub, settings, running: DashMap::new() }
    }

    fn executor_queue(&self, cluster: &str) -> Option<Queue<Key>> {
        self.running.get(cluster)?.queue.get().cloned()
    }

    /// One subscription serves every executor, so that a change costs the same however many members there are.
    fn work_changed(&self, _: &Queue<String>, change: &Change<Work>) {
        if change.is(|old, new| meta::is_edited(&old.metadata, &new.metadata) || !work::is_reported(new))
            && let Some(queue) = cluster_of(change.key.namespace()).and_then(|cluster| self.executor_queue(cluster))
        {
            queue.add(change.key.clone(), change.priority);
        }
    }

    fn member_changed(&self, queue: &Queue<String>, cluster: &str, event: MemberEvent) {
        match event {
            MemberEvent::AccessChanged => queue.add(cluster.into(), Priority::Fresh),
            // The outage was too short to end the Ready condition, so the executor is still waiting out its backoff.
            MemberEvent::Recovered => self.executor_queue(cluster).iter().for_each(Queue::retry_failed),
            MemberEvent::Probed => {}
        }
    }
}

/// A pull member's Ready turns Unknown when the hub hasn't heard from its agent, which is no reason for that agent to
/// stop.
fn accepts_works(cluster: &Cluster) -> bool {
    let ready = cluster.status.as_ref().and_then(|status| status.conditions.get(READY));
    match cluster.spec.sync_mode {
        SyncMode::Push => cluster::is_ready(cluster),
        SyncMode::Pull => ready.is_none_or(|ready| ready.status != ConditionStatus::False),
    }
}

impl Controller for Supervisor {
    type Key = String;
    type Error = Infallible;

    fn name(&self) -> &str {
        "executionSupervisor"
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        watches.changes(&self.hub.works, Self::work_changed);
        watches.changes(&self.clusters, |_, queue, change| {
            if change.is(|old, new| accepts_works(old) != accepts_works(new)) {
                queue.add(change.key.name().into(), change.priority);
            }
        });
        watches
            .other(|this, queue| self.members.subscribe(move |name, event| this.member_changed(&queue, name, event)));
        watches.queue().add_all(self.members.names(), Priority::Fresh);
    }

    async fn reconcile(&self, name: &String) -> Result<Requeue, Infallible> {
        let member = self.members.get(name);
        let is_accepting = self.clusters.get(&Key::new("", name)).is_some_and(|cluster| accepts_works(&cluster));
        let wanted =
            if is_accepting { member.as_ref().filter(|member| member.verified_client().is_some()) } else { None };
        let is_outdated = |_: &String, running: &RunningExecutor| {
            running.task.is_finished() || !wanted.is_some_and(|member| Arc::ptr_eq(member, &running.member))
        };
        if let Some((_, RunningExecutor { task, .. })) = self.running.remove_if(name, is_outdated) {
            task.abort();
            if task.await.is_err_and(|end| end.is_panic()) {
                tracing::error!(cluster = name, "the member's executor panicked, and starts again");
            }
        }
        if member.is_none() {
            Executor::queue_names(name).iter().for_each(|queue| self.hub.metrics.queues().forget(queue));
        }
        let Some((member, client)) = wanted.and_then(|member| Some((member, member.verified_client()?))) else {
            return Ok(Requeue::Never);
        };
        self.running.entry(name.clone()).or_insert_with(|| {
            let queue = Arc::new(OnceLock::new());
            let executor = Executor::new(name, client, self.hub.clone(), self.settings, queue.clone());
            let backoff = self.settings.backoff;
            let metrics = self.hub.metrics.clone();
            let task = tokio::spawn(async move { controller::run(executor, backoff, &metrics).await });
            RunningExecutor { member: member.clone(), queue, task: AbortOnDropHandle::new(task) }
        });
        Ok(Requeue::After(RECHECK_PERIOD))
    }
}
