//! One task for each push member, with its own client, probe and executor, so that a member's trouble stays its own.
//!
//! The task starts afresh when the endpoint or the credentials change. What it does once it has a client is in
//! `attendant`, which an agent runs too.

mod attendant;
mod census;
mod outlook;
mod probe;
mod report;

use std::{convert::Infallible, future::pending, sync::Arc, time::Duration};

use dashmap::DashMap;
use k8s_openapi::api::core::v1::Secret;
use keelson_api::cluster::SyncMode;
use keelson_core::object::meta::MetaExt;
use keelson_membership::Endpoint;
use keelson_runtime::{
    Key,
    api::Api,
    cache::{Informer, Selection, typed, unindexed},
    client::Connection,
    queue::{Reconciler, Requeue},
};
use tokio::sync::{Notify, watch};
use tokio_util::task::AbortOnDropHandle;

pub(crate) use self::{
    attendant::{Duties, Executors, MemberWorker},
    census::synced,
    probe::identity,
    report::Reporter,
};
use crate::{
    Controller,
    error::ReconcileError,
    execution::{self, Executor, Upstream},
    hub::{Hub, is_ready},
};

/// How often a member's task is checked for having died.
const REVIEW_PERIOD: Duration = Duration::from_secs(10);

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
    let _subscription = executors.follow(&hub.caches.works);
    let members = Arc::new(Members { hub: hub.clone(), attended: DashMap::new(), executors });
    hub.queues.members.run(1, members).await;
}

impl Reconciler for Members {
    type Key = String;
    type Error = ReconcileError;

    async fn reconcile(&self, name: &String) -> Result<Requeue, ReconcileError> {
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
            self.executors.forget(name);
            Executor::queue_names(name).iter().for_each(|queue| self.hub.metrics.queues.forget(queue));
            return Ok(Requeue::Never);
        };
        let attendance = self.attended.entry(name.clone()).or_insert_with(|| {
            let (is_ready, is_open) = watch::channel(false);
            let attendant = self.attendant(name, &endpoint.id, is_open);
            let member = Member { hub: self.hub.clone(), endpoint: endpoint.clone(), attendant };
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

impl Members {
    fn attendant(&self, name: &str, id: &str, is_open: watch::Receiver<bool>) -> MemberWorker {
        let (hub, options) = (&self.hub, &self.hub.options);
        let upstream = Upstream {
            works: hub.caches.works.clone(),
            interpreter: hub.interpreter.clone(),
            events: hub.events.clone(),
            metrics: hub.metrics.clone(),
            outlook: hub.clone(),
        };
        let duties = Duties {
            execution: execution::Settings {
                backoff: options.backoff,
                workers: options.concurrency.works,
                applies: hub.runs(Controller::Execution),
                reflects: hub.runs(Controller::WorkStatus),
            },
            timing: options.clusters.clone(),
            reports: hub.runs(Controller::ClusterStatus),
            counts: options.resource_modeling,
        };
        let (clusters, executors) = (hub.caches.clusters.clone(), self.executors.clone());
        MemberWorker { name: name.into(), id: id.into(), clusters, upstream, duties, is_open, executors }
    }
}

struct Member {
    hub: Arc<Hub>,
    endpoint: Endpoint,
    attendant: MemberWorker,
}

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
                    Some(cause) => {
                        self.attendant.lament(&format!("its Secret can't be read: {cause}"), &mut reporter).await
                    }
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
            let (headers, limit) = (self.endpoint.proxy_headers()?, Some(self.hub.options.member_rate_limit));
            Connection::with_proxy_headers(&config, headers, limit, self.hub.fence()).map_err(|error| error.to_string())
        });
        match connection {
            Ok(connection) => self.attendant.serve(&connection, reporter).await,
            Err(cause) => self.attendant.lament(&cause, reporter).await,
        }
    }
}
