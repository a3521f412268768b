//! Keeps the registry in step with the hub's push-mode Clusters and their Secrets.

use std::{convert::Infallible, future::pending, sync::Arc, time::Duration};

use dashmap::DashMap;
use k8s_openapi::api::core::v1::Secret;
use keelson_api::cluster::{Cluster, SecretReference, SyncMode};
use keelson_core::object::meta::MetaExt;
use keelson_membership::Endpoint;
use keelson_runtime::{
    Key,
    api::Api,
    cache::{CacheOptions, Indexed, Informer, Selection, Store, typed, unindexed},
    client::{CatchUp, Connection, Fence, RateLimit, WatchError},
    controller::{Controller, Replay, Requeue, Watchable, Watches},
};
use tokio::sync::{Notify, watch};
use tokio_util::task::AbortOnDropHandle;

use crate::{AccessError, Members, ProbeSettings};

/// How often a member's task is checked for having died.
const RECHECK_PERIOD: Duration = Duration::from_secs(10);
/// Outdated credentials are refused by the member, so a new leader need not wait for this cache.
const SECRET_CACHE: CacheOptions = CacheOptions { catch_up: CatchUp::Background, ..CacheOptions::SMALL };

#[derive(Clone)]
pub struct PushSettings {
    pub probes: ProbeSettings,
    /// Applies to each member separately.
    pub rate_limit: RateLimit,
    /// The permission that every write to a member needs.
    pub fence: Fence,
}

/// The controller that runs one task for each push member, and starts it afresh when the member's endpoint changes.
pub struct PushMembers {
    hub: Connection,
    clusters: Store<Cluster>,
    members: Arc<Members>,
    settings: PushSettings,
    tasks: DashMap<String, MemberTask>,
}

struct MemberTask {
    cluster_uid: String,
    endpoint: Endpoint,
    handle: AbortOnDropHandle<Infallible>,
}

impl PushMembers {
    pub fn new(hub: Connection, clusters: Store<Cluster>, members: Arc<Members>, settings: PushSettings) -> Self {
        Self { hub, clusters, members, settings, tasks: DashMap::new() }
    }
}

impl Controller for PushMembers {
    type Key = String;
    type Error = Infallible;

    fn name(&self) -> &str {
        "member"
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        watches.objects(&self.clusters, |_, queue, change| queue.add(change.key.name().into(), change.priority));
    }

    async fn reconcile(&self, name: &String) -> Result<Requeue, Infallible> {
        let cluster = self.clusters.get(&Key::new("", name)).filter(|cluster| cluster.spec.sync_mode == SyncMode::Push);
        let is_outdated = |_: &String, task: &MemberTask| {
            let is_for = |cluster: &Arc<Cluster>| {
                cluster.metadata.uid() == task.cluster_uid && Endpoint::of(&cluster.spec) == task.endpoint
            };
            task.handle.is_finished() || !cluster.as_ref().is_some_and(is_for)
        };
        if let Some((_, MemberTask { handle, .. })) = self.tasks.remove_if(name, is_outdated) {
            handle.abort();
            let Err(end) = handle.await;
            if end.is_panic() {
                tracing::error!(cluster = name, "the member's task panicked, and starts again");
            }
        }
        let Some(cluster) = cluster else { return Ok(Requeue::Never) };
        self.tasks.entry(name.clone()).or_insert_with(|| {
            let endpoint = Endpoint::of(&cluster.spec);
            let worker = MemberWorker {
                name: name.clone(),
                endpoint: endpoint.clone(),
                hub: self.hub.clone(),
                members: self.members.clone(),
                settings: self.settings.clone(),
            };
            let handle = AbortOnDropHandle::new(tokio::spawn(worker.run()));
            MemberTask { cluster_uid: cluster.metadata.uid().into(), endpoint, handle }
        });
        Ok(Requeue::After(RECHECK_PERIOD))
    }
}

/// Keeps one push member connected, with whatever credentials its Secret has now.
struct MemberWorker {
    name: String,
    endpoint: Endpoint,
    hub: Connection,
    members: Arc<Members>,
    settings: PushSettings,
}

impl MemberWorker {
    async fn run(self) -> Infallible {
        let Some(reference) = &self.endpoint.secret else { return self.connect(self.open(None).await).await };
        let secrets = self.watch_secret(reference).await;
        let changed = Arc::new(Notify::new());
        let signal = changed.clone();
        let _subscription = secrets.subscribe(Replay::ChangesOnly, move |_| signal.notify_one());
        let key = Key::new(&reference.namespace, &reference.name);
        let data = |secret: &Option<Arc<Secret>>| secret.as_ref().map(|secret| secret.data.clone());
        loop {
            let current = secrets.get(&key);
            let rotated = async {
                while data(&secrets.get(&key)) == data(&current) {
                    changed.notified().await;
                }
            };
            let connected = async { self.connect(self.open(current.as_deref()).await).await };
            tokio::select! { () = rotated => {}, never = connected => match never {} }
        }
    }

    /// Until the Secret can be listed, the member is registered with the latest reason why it can't.
    async fn watch_secret(&self, reference: &SecretReference) -> Store<Secret> {
        let selection = Selection {
            namespace: Some(reference.namespace.clone()),
            fields: Some(format!("metadata.name={}", reference.name)),
            labels: None,
        };
        let mut informer = Informer::start(Api::of::<Secret>(&self.hub), &selection, SECRET_CACHE, typed, unindexed);
        let (latest_error, mut errors) = watch::channel(None::<WatchError>);
        let reporting = async {
            loop {
                let error = errors.borrow_and_update().clone();
                let registered = async {
                    match error {
                        Some(error) => self.connect(Err(AccessError::UnreadableSecret(error))).await,
                        None => pending().await,
                    }
                };
                tokio::select! { _ = errors.changed() => {}, never = registered => return never }
            }
        };
        tokio::select! {
            secrets = informer.synced(|error| drop(latest_error.send_replace(Some(error.clone())))) => secrets,
            never = reporting => match never {},
        }
    }

    async fn open(&self, secret: Option<&Secret>) -> Result<Connection, AccessError> {
        let config = self.endpoint.config(secret).await.map_err(AccessError::InvalidEndpoint)?;
        let headers = self.endpoint.proxy_headers().map_err(AccessError::InvalidEndpoint)?;
        let PushSettings { rate_limit, fence, .. } = &self.settings;
        Ok(Connection::with_proxy_headers(&config, headers, Some(*rate_limit), fence.clone())?)
    }

    async fn connect(&self, connection: Result<Connection, AccessError>) -> Infallible {
        self.members.connect(&self.name, &self.endpoint.id, connection, self.settings.probes).await
    }
}
