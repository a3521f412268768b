//! One task for each push member, with its own client, probe and executor, so that a member's trouble stays its own.
//!
//! The task starts afresh when the endpoint or the credentials change. The executor runs only while the Cluster is
//! Ready, and starts with empty caches each time: nothing from before an outage is trusted after it.

mod access;
mod outlook;
mod probe;

use std::{
    convert::Infallible,
    future::pending,
    sync::{Arc, Weak},
    time::Duration,
};

use dashmap::DashMap;
use k8s_openapi::api::core::v1::Secret;
use keelson_api::cluster::SyncMode;
use keelson_core::{meta::MetaExt, names::cluster_of};
use keelson_runtime::{
    Key,
    api::Api,
    cache::{Informer, Selection, typed, unindexed},
    client::Connection,
    discovery::Discovery,
    queue::{Reconciler, Requeue},
};
use tokio::{
    sync::{Notify, watch},
    time::{Instant, sleep},
};
use tokio_util::task::AbortOnDropHandle;

use self::{
    access::Endpoint,
    probe::{Finding, Reporter},
};
use crate::{
    Controller,
    error::Setback,
    execution::{Executor, Upstream},
    hub::{Hub, is_ready},
};

/// How often a member's task is checked for having died.
const REVIEW_PERIOD: Duration = Duration::from_secs(10);
const AFTER_A_CONFLICT: Duration = Duration::from_millis(100);

type Executors = Arc<DashMap<String, Weak<Executor>>>;

struct Attendance {
    uid: String,
    endpoint: Endpoint,
    is_ready: watch::Sender<bool>,
    task: AbortOnDropHandle<Infallible>,
}

struct Members {
    hub: Arc<Hub>,
    attended: DashMap<String, Attendance>,
    executors: Executors,
}

pub(crate) async fn run(hub: Arc<Hub>) {
    let executors = Executors::default();
    let members = Arc::new(Members { hub: hub.clone(), attended: DashMap::new(), executors: executors.clone() });
    let _subscription = hub.caches.works.subscribe(move |change| {
        if let Some(executor) = cluster_of(change.key.namespace()).and_then(|cluster| executors.get(cluster)?.upgrade())
        {
            executor.work_changed(change);
        }
    });
    hub.queues.members.run(1, members).await;
}

impl Reconciler for Members {
    type Key = String;
    type Error = Setback;

    async fn reconcile(&self, name: &String) -> Result<Requeue, Setback> {
        let cluster = self.hub.cluster(name).filter(|cluster| cluster.spec.sync_mode == SyncMode::Push);
        let wanted = cluster.as_ref().map(|cluster| (cluster.metadata.uid(), Endpoint::of(&cluster.spec)));
        let is_outdated =
            |_: &String, it: &Attendance| it.task.is_finished() || wanted != Some((&it.uid, it.endpoint.clone()));
        if let Some((_, Attendance { task, .. })) = self.attended.remove_if(name, is_outdated) {
            task.abort();
            let Err(end) = task.await;
            if end.is_panic() {
                tracing::error!(cluster = name, "the member's task panicked, and starts again");
            }
        }
        let Some(((uid, endpoint), cluster)) = wanted.zip(cluster.as_ref()) else {
            self.executors.remove(name);
            Executor::queue_names(name).iter().for_each(|queue| self.hub.metrics.queues.forget(queue));
            return Ok(Requeue::Never);
        };
        let attendance = self.attended.entry(name.clone()).or_insert_with(|| {
            let (is_ready, readiness) = watch::channel(false);
            let member = Member {
                hub: self.hub.clone(),
                name: name.clone(),
                endpoint: endpoint.clone(),
                readiness,
                executors: self.executors.clone(),
            };
            Attendance {
                uid: uid.into(),
                endpoint,
                is_ready,
                task: AbortOnDropHandle::new(tokio::spawn(member.attend())),
            }
        });
        attendance.is_ready.send_replace(is_ready(cluster));
        Ok(Requeue::After(REVIEW_PERIOD))
    }
}

struct Member {
    hub: Arc<Hub>,
    name: String,
    endpoint: Endpoint,
    readiness: watch::Receiver<bool>,
    executors: Executors,
}

type Link = (Connection, Arc<Discovery>);

impl Member {
    async fn attend(self) -> Infallible {
        let mut reporter = Reporter::default();
        let Some(secret) = &self.endpoint.secret else { return self.serve(None, &mut reporter).await };
        let selection = Selection {
            namespace: Some(secret.namespace.clone()),
            fields: Some(format!("metadata.name={}", secret.name)),
            labels: None,
        };
        let mut informer =
            Informer::<Secret>::start(Api::of::<Secret>(&self.hub.connection), selection, typed, unindexed);
        let mut obstacle: Option<String> = None;
        let secrets = loop {
            let reporting = async {
                match obstacle.take() {
                    Some(cause) => self.probe(Err(&format!("its Secret can't be read: {cause}")), &mut reporter).await,
                    None => pending().await,
                }
            };
            let synced = tokio::select! { synced = informer.synced() => synced, never = reporting => match never {} };
            match synced {
                Ok(secrets) => break secrets,
                Err(cause) => obstacle = Some(cause),
            }
        };
        let rotated = Arc::new(Notify::new());
        let signal = rotated.clone();
        let _subscription = secrets.subscribe(move |_| signal.notify_one());
        let key = Key::new(&secret.namespace, &secret.name);
        let data = |secret: &Option<Arc<Secret>>| secret.as_ref().map(|secret| secret.data.clone());
        loop {
            let current = secrets.get(&key);
            let rotation = async {
                while data(&secrets.get(&key)) == data(&current) {
                    rotated.notified().await;
                }
            };
            tokio::select! { () = rotation => {}, never = self.serve(current.as_deref(), &mut reporter) => match never {} }
        }
    }

    async fn serve(&self, secret: Option<&Secret>, reporter: &mut Reporter) -> Infallible {
        let connection = self.endpoint.config(secret).await.and_then(|config| {
            Connection::new(&config, Some(self.hub.options.member_rate_limit), self.hub.fence())
                .map_err(|error| error.to_string())
        });
        match connection.map(|connection| (connection.clone(), Arc::new(Discovery::new(&connection)))) {
            Ok(link) => futures::future::join(self.probe(Ok(&link), reporter), self.execute(&link)).await.0,
            Err(cause) => self.probe(Err(&cause), reporter).await,
        }
    }

    async fn probe(&self, link: Result<&Link, &str>, reporter: &mut Reporter) -> Infallible {
        let (hub, mut was_healthy) = (&self.hub, true);
        if !hub.runs(Controller::ClusterStatus) {
            return pending().await;
        }
        loop {
            let started = Instant::now();
            let finding = match link {
                Ok((connection, discovery)) => probe::examine(connection, discovery).await,
                Err(cause) => Finding::without_access(cause),
            };
            let is_healthy = matches!(finding, Finding::Healthy { .. });
            if is_healthy
                && !was_healthy
                && let Some(executor) = self.executors.get(&self.name).and_then(|it| it.upgrade())
            {
                executor.retry_failed();
            }
            was_healthy = is_healthy;
            let outcome = reporter.report(hub, &self.name, &finding, started).await;
            hub.metrics.sync_cluster_status.observe(started.into_std(), &[("member_cluster", &self.name)]);
            match outcome {
                Err(error) if error.is_conflict() => sleep(AFTER_A_CONFLICT).await,
                outcome => {
                    if let Err(error) = outcome {
                        tracing::warn!(cluster = self.name, "cannot write the Cluster's status: {error}");
                    }
                    sleep(hub.options.clusters.status_period).await;
                }
            }
        }
    }

    async fn execute(&self, (connection, discovery): &Link) -> Infallible {
        let (hub, mut readiness) = (&self.hub, self.readiness.clone());
        let is_enabled = hub.runs(Controller::Execution) || hub.runs(Controller::WorkStatus);
        while is_enabled && readiness.wait_for(|is_ready| *is_ready).await.is_ok() {
            let upstream = Upstream {
                works: hub.caches.works.clone(),
                interpreter: hub.interpreter.clone(),
                events: hub.events.clone(),
                metrics: hub.metrics.clone(),
                outlook: hub.clone(),
            };
            let executor = Executor::new(&self.name, connection, discovery, upstream, &hub.options);
            self.executors.insert(self.name.clone(), Arc::downgrade(&executor));
            let outage = async { readiness.wait_for(|is_ready| !is_ready).await.is_ok() };
            if !tokio::select! { is_attended = outage => is_attended, () = executor.run() => true } {
                break;
            }
        }
        pending().await
    }
}
