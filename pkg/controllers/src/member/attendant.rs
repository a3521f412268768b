//! What is done for one member, by the manager in push mode and by its agent in pull mode: probe, count and execute.

use std::{
    convert::Infallible,
    future::pending,
    sync::{Arc, Weak},
    time::Duration,
};

use dashmap::DashMap;
use keelson_api::{cluster::Cluster, work::Work};
use keelson_core::object::names::cluster_of;
use keelson_runtime::{
    Key,
    api::Part,
    cache::{Store, Subscription},
    client::Connection,
    discovery::Discovery,
};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};

use super::{
    census::NodePodCache,
    probe::{self, Finding},
    report::{Reporter, tell_of_watches},
};
use crate::{
    ClusterTiming,
    execution::{self, Executor, Upstream},
};

const AFTER_A_CONFLICT: Duration = Duration::from_millis(100);
/// How long the first report waits for the Nodes and Pods, so that a Cluster isn't Ready with no capacity.
const FIRST_COUNT: Duration = Duration::from_secs(2);

/// The executors that are running, by cluster.
#[derive(Clone, Default)]
pub(crate) struct Executors(Arc<DashMap<String, Weak<Executor>>>);

impl Executors {
    /// Passes each change of a Work to its cluster's executor.
    pub(crate) fn follow(&self, works: &Store<Work>) -> Subscription {
        let executors = self.clone();
        works.subscribe_to_changes(move |change| {
            if let Some(executor) = cluster_of(change.key.namespace()).and_then(|cluster| executors.get(cluster)) {
                executor.work_changed(change);
            }
        })
    }

    fn get(&self, cluster: &str) -> Option<Arc<Executor>> {
        self.0.get(cluster)?.upgrade()
    }

    pub(super) fn forget(&self, cluster: &str) {
        self.0.remove(cluster);
    }
}

pub(crate) struct Duties {
    pub(crate) execution: execution::Settings,
    pub(crate) timing: ClusterTiming,
    /// Whether the Cluster's status is written.
    pub(crate) reports: bool,
    /// Whether that includes the sums of Nodes and Pods.
    pub(crate) counts: bool,
}

pub(crate) struct MemberWorker {
    pub(crate) name: String,
    /// The UID that the member's kube-system must have. Any will do if this is empty.
    pub(crate) id: String,
    pub(crate) clusters: Store<Cluster>,
    pub(crate) upstream: Upstream,
    pub(crate) duties: Duties,
    /// Whether the Cluster's Ready condition lets its Works be executed.
    pub(crate) is_open: watch::Receiver<bool>,
    pub(crate) executors: Executors,
}

impl MemberWorker {
    pub(crate) async fn serve(&self, member: &Connection, reporter: &mut Reporter) -> Infallible {
        let (discovery, (verdict, is_identified)) = (Arc::new(Discovery::new(member)), watch::channel(false));
        let probing = self.probe(member, &discovery, &verdict, reporter);
        futures::future::join(probing, self.execute(member, &discovery, is_identified)).await.0
    }

    /// Keeps reporting why the member can't be called.
    pub(super) async fn lament(&self, cause: &str, reporter: &mut Reporter) -> Infallible {
        loop {
            sleep(self.report(reporter, &Finding::without_access(cause), Instant::now(), None).await).await;
        }
    }

    async fn probe(
        &self,
        member: &Connection,
        discovery: &Discovery,
        is_identified: &watch::Sender<bool>,
        reporter: &mut Reporter,
    ) -> Infallible {
        let mut census = (self.duties.reports && self.duties.counts).then(|| NodePodCache::start(member));
        let (mut was_healthy, mut is_first) = (true, true);
        loop {
            let started = Instant::now();
            let finding = probe::examine(member, discovery, &self.id, is_identified).await;
            let is_healthy = matches!(finding, Finding::Healthy { .. });
            if is_healthy
                && !was_healthy
                && let Some(executor) = self.executors.get(&self.name)
            {
                executor.retry_failed();
            }
            if let Some(census) = census.as_mut().filter(|_| is_first && is_healthy) {
                let _ = timeout(FIRST_COUNT, census.completion()).await;
            }
            (was_healthy, is_first) = (is_healthy, false);
            let watches = is_healthy.then_some((member, census.as_ref()));
            let pause = self.report(reporter, &finding, started, watches).await;
            match &mut census {
                Some(census) => drop(timeout(pause, census.completion()).await),
                None => sleep(pause).await,
            }
        }
    }

    /// Writes the Cluster's status if it has changed, and says when to look again.
    async fn report(
        &self,
        reporter: &mut Reporter,
        finding: &Finding,
        started: Instant,
        watches: Option<(&Connection, Option<&NodePodCache>)>,
    ) -> Duration {
        let (timing, key) = (&self.duties.timing, Key::new("", &self.name));
        let Some(old) = self.clusters.get(&key).filter(|_| self.duties.reports) else { return timing.status_period };
        let mut status = reporter.status(old.status.clone().unwrap_or_default(), finding, started, timing);
        if let Some((member, census)) = watches {
            tell_of_watches(&mut status, &member.broken_watches(), timing.failure_threshold);
            if let Some(summary) = census.map_or(Some(None), |it| it.summary(&old.spec.resource_models).map(Some)) {
                (status.node_summary, status.resource_summary) = summary.unzip();
            }
        }
        let mut outcome = Ok(());
        if old.status.as_ref() != Some(&status) {
            // Not a patch, which the role that Karmada gives an agent doesn't allow.
            let new = Cluster { metadata: old.metadata.clone(), spec: old.spec.clone(), status: Some(status) };
            outcome = self.clusters.replace(&key, Part::Status, &new).await.map(drop);
        }
        self.upstream.metrics.sync_cluster_status.observe(started.into_std(), &[("member_cluster", &self.name)]);
        match outcome {
            Ok(()) => {}
            Err(error) if error.is_conflict() => return AFTER_A_CONFLICT,
            Err(error) => tracing::warn!(cluster = self.name, "cannot write the Cluster's status: {error}"),
        }
        timing.status_period
    }

    /// Each executor starts with empty caches: nothing from before an outage is trusted after it.
    async fn execute(
        &self,
        member: &Connection,
        discovery: &Arc<Discovery>,
        is_identified: watch::Receiver<bool>,
    ) -> Infallible {
        let (settings, mut gates) = (self.duties.execution, [self.is_open.clone(), is_identified]);
        if !settings.applies && !settings.reflects {
            return pending().await;
        }
        loop {
            until_all(&mut gates, true).await;
            let executor = Executor::new(&self.name, member, discovery, self.upstream.clone(), settings);
            self.executors.0.insert(self.name.clone(), Arc::downgrade(&executor));
            tokio::select! { () = until_all(&mut gates, false) => {}, () = executor.run() => {} }
        }
    }
}

/// Waits until "both are true" has the wanted value.
async fn until_all([first, second]: &mut [watch::Receiver<bool>; 2], wanted: bool) {
    while (*first.borrow_and_update() & *second.borrow_and_update()) != wanted {
        tokio::select! { Ok(()) = first.changed() => {}, Ok(()) = second.changed() => {}, else => pending().await }
    }
}
