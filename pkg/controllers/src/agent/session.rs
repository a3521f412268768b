//! A session: the agent's work from one registration until the hub becomes unreachable or the Cluster is replaced.
//!
//! A hub that comes back may have been restored or replaced, and a watch that merely resumed would not notice. So
//! after any outage the agent registers again and lists everything afresh.

use std::{convert::Infallible, future::pending, sync::Arc, time::Duration};

use keelson_api::{
    cluster::{Cluster, SyncMode},
    work::Work,
};
use keelson_core::{
    object::{meta::MetaExt, names::execution_namespace},
    services::Sharing,
};
use keelson_execution::{EndpointCollector, HubAccess, Supervisor};
use keelson_interpreter::InterpreterLoader;
use keelson_members::{Members, ProbeSettings};
use keelson_runtime::{
    Key,
    api::Api,
    cache::{Indexed, Informer, Selection, Store, typed},
    controller,
    endpoints::Pending,
};
use keelson_state::{WORK_CACHE, index};
use tokio::time::sleep;

use super::{AgentContext, cluster_watch::ClusterWatch, credentials, heartbeat, retry_until_ok, tunnel};
use crate::{Error, controllers::cluster_status::ClusterStatusController};

const SESSION: &str = "a session with the hub";
const CHECK_PERIOD: Duration = Duration::from_millis(500);

impl AgentContext {
    /// Runs while another replica leads. A standby watches its Cluster so as not to miss a deletion, and is ready once
    /// that watch has synced.
    pub(super) async fn stand_by(&self, starting: &mut Option<Pending>) -> Infallible {
        let watching = async {
            let _watch = ClusterWatch::start(self).await;
            *starting = None;
            pending().await
        };
        tokio::select! { never = watching => never, never = self.publish_broken_watches() => never }
    }

    /// Runs one session after another. Returns only when the hub refuses this member for good.
    pub(super) async fn run_sessions(&self, starting: Option<Pending>) -> Error {
        let mut unready = Some(self.readiness.wait_for(SESSION));
        drop(starting);
        let name = &self.options.cluster_name;
        let sessions = async {
            loop {
                let what = format!("the hub at {}", self.hub.url());
                let cluster = match retry_until_ok(&self.readiness, &what, || self.register()).await {
                    Ok(cluster) => cluster,
                    Err(refusal) => return Error::Refused(refusal),
                };
                let end = self.run_session(&cluster, &mut unready).await;
                tracing::warn!(cluster = name, "leaving the workloads as they are: {end}");
                unready.get_or_insert_with(|| self.readiness.wait_for(SESSION)).set_error(end);
                sleep(CHECK_PERIOD).await;
            }
        };
        tokio::select! { error = sessions => error, never = self.publish_broken_watches() => match never {} }
    }

    /// Runs the controllers until the session ends, and returns the reason.
    async fn run_session(&self, cluster: &Cluster, unready: &mut Option<Pending>) -> String {
        let options = &self.options;
        let name = &options.cluster_name;
        let selection = Selection { namespace: Some(execution_namespace(name)), ..Default::default() };
        let mut informer =
            Informer::start(Api::of::<Work>(&self.hub), &selection, WORK_CACHE, typed, index::works::index_keys);
        let interpreter = InterpreterLoader::new(&self.hub, &self.readiness).ready(self.rules.clone(), Duration::MAX);
        let watch = ClusterWatch::start(self).await;
        let (works, interpreter) = tokio::select! {
            (works, Ok(interpreter)) = futures::future::join(informer.synced(|_| {}), interpreter) => (works, interpreter),
            end = self.until_cluster_replaced(cluster, &watch) => return end,
        };

        let members = Arc::new(Members::default());
        let probes = ProbeSettings {
            period: options.clusters.status_period,
            watches_nodes_and_pods: options.reports_cluster && options.resource_modeling,
        };
        let deletion = self.deletion.clone();
        let hub = HubAccess {
            works: works.clone(),
            interpreter,
            recorder: self.recorder.clone(),
            metrics: self.metrics.clone(),
            is_leaving: Arc::new(move |_| deletion.was_seen()),
            dependency_gate: None,
        };
        let settings = keelson_execution::Settings {
            backoff: options.backoff,
            workers: options.concurrent_works,
            applies: options.executes,
            reflects: options.reflects_status,
            follows_karmada: false,
            hub_records_removals: false,
        };
        let execution = Supervisor::new(watch.clusters.clone(), members.clone(), hub, settings);
        let cluster_status = ClusterStatusController::new(
            watch.clusters.clone(),
            members.clone(),
            options.clusters.clone(),
            options.resource_modeling,
            &self.metrics,
        );
        let mut sharings = Vec::new();
        sharings.extend(options.collects_for_multi_cluster_services.then_some(Sharing::MultiClusterService));
        sharings.extend(options.collects_for_service_exports.then_some(Sharing::ServiceExport));
        let collector = EndpointCollector::new(works.clone(), members.clone(), sharings);
        *unready = None;
        tracing::info!(cluster = name, hub = %self.hub.url(), version = env!("CARGO_PKG_VERSION"), "ready");
        tokio::select! {
            biased;
            end = self.until_cluster_replaced(cluster, &watch) => end,
            end = until_works_watch_breaks(&works) => end,
            end = heartbeat::run(self, cluster), if options.reports_cluster => end,
            never = credentials::report(self, cluster) => match never {},
            never = tunnel::run(self, cluster, &watch.clusters, members.clone()) => match never {},
            never = members.connect(name, &self.id, Ok(self.member.clone()), probes) => match never {},
            never = controller::run(cluster_status, options.backoff, &self.metrics), if options.reports_cluster => match never {},
            never = controller::run(collector, options.backoff, &self.metrics) => match never {},
            never = controller::run(execution, options.backoff, &self.metrics), if settings.applies || settings.reflects => match never {},
        }
    }

    /// Returns when the hub's Cluster is no longer the one that was registered.
    async fn until_cluster_replaced(&self, registered: &Cluster, watch: &ClusterWatch) -> String {
        let is_same = |now: Arc<Cluster>| {
            now.metadata.uid() == registered.metadata.uid()
                && now.spec.id == registered.spec.id
                && now.spec.sync_mode == SyncMode::Pull
        };
        while watch.clusters.get(&Key::of(registered)).is_some_and(is_same) {
            sleep(CHECK_PERIOD).await;
        }
        "the Cluster is gone, or is no longer this agent's".into()
    }

    /// Keeps `/readyz` failing while any watch of the hub is broken.
    async fn publish_broken_watches(&self) -> Infallible {
        let mut unready = None;
        loop {
            match self.hub.broken_watches().first() {
                Some(watch) => unready
                    .get_or_insert_with(|| self.readiness.wait_for("the hub's watches"))
                    .set_error(format!("{}: {}", watch.kind, watch.cause)),
                None => unready = None,
            }
            sleep(CHECK_PERIOD).await;
        }
    }
}

/// Returns when the watch of Works breaks. The watch of Clusters doesn't count, because an aggregated server may serve
/// them, and Works can be executed during its outage.
async fn until_works_watch_breaks(works: &Store<Work>) -> String {
    while works.is_watching() {
        sleep(CHECK_PERIOD).await;
    }
    "the hub's Works can't be watched".into()
}
