//! Reports a member's EndpointSlices in the status of each Work that asks for them. [`keelson_core::services`] draws the flow.
//!
//! A member's slices are watched only while some Work asks.

use std::{
    convert::Infallible,
    future::pending,
    sync::{Arc, OnceLock},
    time::Duration,
};

use dashmap::DashMap;
use k8s_openapi::api::discovery::v1::EndpointSlice;
use keelson_api::work::Work;
use keelson_core::{
    object::{
        ObjectExt, meta,
        names::{cluster_of, execution_namespace},
    },
    services::{self, EndpointReport, Role, SERVICE_NAME, SLICE_MANAGED_BY, SharedWork, Sharing, Slice},
};
use keelson_members::{Member, MemberEvent, Members};
use keelson_runtime::{
    Key,
    api::{self, Api},
    cache::{CacheOptions, IndexKey, Indexed, Informer, Selection, Store, typed},
    client::Connection,
    controller::{Controller, Replay, Requeue, Watchable, Watches},
    queue::{Lane, Priority, Queue},
};
use keelson_state::index;
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;

/// A rolling update changes endpoints in bursts, and one report serves for each.
const BATCH_DELAY: Duration = Duration::from_millis(200);
const WORKERS: usize = 4;

pub struct EndpointCollector {
    works: Store<Work>,
    members: Arc<Members>,
    /// The kinds of sharing whose requests are answered.
    sharings: Vec<Sharing>,
    queue: OnceLock<Queue<Key>>,
    by_cluster: DashMap<String, SliceWatch>,
}

struct SliceWatch {
    member: Arc<Member>,
    /// Set once the slices have been listed.
    slices: Arc<OnceLock<Store<Value>>>,
    _task: AbortOnDropHandle<Infallible>,
}

impl EndpointCollector {
    pub fn new(works: Store<Work>, members: Arc<Members>, sharings: Vec<Sharing>) -> Self {
        Self { works, members, sharings, queue: OnceLock::new(), by_cluster: DashMap::new() }
    }

    fn request_in(&self, work: &Work) -> Option<SharedWork> {
        services::parts_of(work).into_iter().find(|it| it.role == Role::Request && self.sharings.contains(&it.sharing))
    }

    /// Starts, replaces or stops the cluster's watch as needed. `None` until it has listed the slices.
    fn slices_of(&self, cluster: &str) -> Option<Store<Value>> {
        let is_asked = self.works.any(&index::works::requesting_endpoints(&execution_namespace(cluster)));
        let member = self.members.get(cluster).filter(|member| is_asked && member.verified_client().is_some());
        self.by_cluster
            .remove_if(cluster, |_, watch| !member.as_ref().is_some_and(|it| Arc::ptr_eq(it, &watch.member)));
        let member = member?;
        let connection = member.verified_client()?.connection.clone();
        let queue = self.queue.get()?.clone();
        let watch = self.by_cluster.entry(cluster.into()).or_insert_with(|| {
            let slices = Arc::new(OnceLock::new());
            let watching = watch_slices(cluster.into(), connection, self.works.clone(), queue, slices.clone());
            SliceWatch { member, slices, _task: AbortOnDropHandle::new(tokio::spawn(watching)) }
        });
        watch.slices.get().cloned()
    }
}

fn service_of(slice: &Value) -> Key {
    Key::new(slice.namespace(), slice.label(SERVICE_NAME).unwrap_or_default())
}

fn of_service(service: &Key) -> IndexKey<Value> {
    IndexKey::new(service.to_string())
}

async fn watch_slices(
    cluster: String,
    member: Connection,
    works: Store<Work>,
    queue: Queue<Key>,
    listed: Arc<OnceLock<Store<Value>>>,
) -> Infallible {
    let copied = Sharing::BOTH.map(Sharing::slice_manager).join(",");
    let own =
        Selection { labels: Some(format!("{SERVICE_NAME},{SLICE_MANAGED_BY} notin ({copied})")), ..Default::default() };
    let index = |slice: &Value| vec![of_service(&service_of(slice))];
    let mut informer = Informer::start(Api::of::<EndpointSlice>(&member), &own, CacheOptions::COMPRESSED, typed, index);
    let slices = informer.synced(|error| tracing::warn!(cluster, "cannot list its EndpointSlices: {error}")).await;
    let slices = listed.get_or_init(|| slices);
    let namespace = execution_namespace(&cluster);
    let _subscription = slices.subscribe(Replay::ChangesOnly, {
        let works = works.clone();
        let queue = queue.clone();
        let namespace = namespace.clone();
        move |change| {
            for service in change.versions().map(service_of) {
                let shared =
                    Sharing::BOTH.map(|sharing| works.keys(&index::works::of_shared_service(sharing, &service)));
                for key in shared.into_iter().flatten().filter(|key| key.namespace() == namespace) {
                    queue.add_after(key, Priority::Fresh, BATCH_DELAY);
                }
            }
        }
    });
    queue.add_all(works.keys(&index::works::requesting_endpoints(&namespace)), Priority::Fresh);
    pending().await
}

impl Controller for EndpointCollector {
    /// The key of a Work.
    type Key = Key;
    type Error = api::Error;

    fn name(&self) -> &str {
        "endpointsliceCollect"
    }

    fn workers(&self) -> usize {
        WORKERS
    }

    fn lane(&self, key: &Key) -> Lane {
        Lane::new("", key.namespace())
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        self.queue.get_or_init(|| watches.queue().clone());
        watches.changes(&self.works, |this, queue, change| {
            let is_news = !change.is_own || change.is(|old, new| meta::is_edited(&old.metadata, &new.metadata));
            if is_news && change.versions().any(|work| this.request_in(work).is_some()) {
                queue.add(change.key.clone(), change.priority);
            }
        });
        let requests = |this: &Self, cluster: &str| {
            this.works.keys(&index::works::requesting_endpoints(&execution_namespace(cluster)))
        };
        watches.other(|this, queue| {
            self.members.subscribe(move |cluster, event| {
                if event == MemberEvent::AccessChanged {
                    queue.add_all(requests(&this, cluster), Priority::Fresh);
                }
            })
        });
        watches.queue().add_all(self.members.names().iter().flat_map(|name| requests(self, name)), Priority::Backlog);
    }

    async fn reconcile(&self, key: &Key) -> Result<Requeue, api::Error> {
        let slices = cluster_of(key.namespace()).and_then(|cluster| self.slices_of(cluster));
        let Some((slices, work)) = slices.zip(self.works.get(key)) else { return Ok(Requeue::Never) };
        let Some(SharedWork { namespace, name, .. }) = self.request_in(&work) else { return Ok(Requeue::Never) };
        let own = slices.keys(&of_service(&Key::new(&namespace, &name)));
        let report = EndpointReport::new(own.iter().filter_map(|key| Some(Slice::of(&*slices.get(key)?))).collect());
        if EndpointReport::read(&work).as_ref() != Some(&report) {
            self.works.replace_status(&work.metadata, &report.to_status(&work)).await?;
        }
        Ok(Requeue::Never)
    }
}
