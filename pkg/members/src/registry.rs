//! The registry of members, and the loop that probes each one.

use std::{
    convert::Infallible,
    pin::pin,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use dashmap::DashMap;
use futures::{FutureExt, future::Fuse};
use keelson_runtime::{Subscribers, Subscription, client::Connection, discovery::Discovery};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout};

use crate::{AccessError, NodePodCache, ProbeResult, probe::probe};

/// How long the first probe waits for the Nodes and Pods, so that a Cluster isn't Ready with no capacity.
const FIRST_LIST_WAIT: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug)]
pub struct ProbeSettings {
    pub period: Duration,
    pub watches_nodes_and_pods: bool,
}

/// What has happened to a member.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemberEvent {
    /// It was added, replaced or removed, or [`Member::verified_client`] has changed.
    AccessChanged,
    /// It has a new [`Member::latest_probe`].
    Probed,
    /// It answers again after a probe that failed.
    Recovered,
}

#[derive(Clone)]
pub struct MemberClient {
    pub connection: Connection,
    pub discovery: Arc<Discovery>,
}

#[derive(Clone)]
pub struct Probe {
    pub started: Instant,
    pub result: ProbeResult,
}

/// One member cluster, reached with one set of credentials. Another endpoint or Secret makes another `Member`.
pub struct Member {
    /// `None` if no client could be made.
    client: Option<MemberClient>,
    is_verified: AtomicBool,
    latest_probe: Mutex<Option<Probe>>,
    nodes_and_pods: OnceLock<NodePodCache>,
}

impl Member {
    /// The client, while the server is known to be the cluster that was joined. Nothing may be written to any other.
    pub fn verified_client(&self) -> Option<&MemberClient> {
        if self.is_verified.load(Ordering::SeqCst) { self.client.as_ref() } else { None }
    }

    pub fn latest_probe(&self) -> Option<Probe> {
        self.latest_probe.lock().clone()
    }

    /// `None` until both kinds have been listed, and always if they aren't watched.
    pub fn nodes_and_pods(&self) -> Option<&NodePodCache> {
        self.nodes_and_pods.get()
    }
}

type Handler = dyn Fn(&str, MemberEvent) + Send + Sync;

/// The members that this process reaches, by the names of their Clusters.
#[derive(Default)]
pub struct Members {
    by_name: DashMap<String, Arc<Member>>,
    subscribers: Subscribers<Handler>,
}

impl Members {
    pub fn get(&self, cluster: &str) -> Option<Arc<Member>> {
        self.by_name.get(cluster).map(|member| member.clone())
    }

    pub fn names(&self) -> Vec<String> {
        self.by_name.iter().map(|member| member.key().clone()).collect()
    }

    /// Calls `handler` with a cluster's name for each event from now on.
    pub fn subscribe(&self, handler: impl Fn(&str, MemberEvent) + Send + Sync + 'static) -> Subscription {
        self.subscribers.add(Arc::new(handler))
    }

    /// Registers a member and probes it, until the future is dropped. `expected_id` is the UID that its kube-system must
    /// have, or is empty for any.
    pub async fn connect(
        &self,
        cluster: &str,
        expected_id: &str,
        connection: Result<Connection, AccessError>,
        settings: ProbeSettings,
    ) -> Infallible {
        let client =
            connection.map(|connection| MemberClient { discovery: Discovery::new(&connection).into(), connection });
        let member = Arc::new(Member {
            client: client.as_ref().ok().cloned(),
            is_verified: AtomicBool::new(false),
            latest_probe: Mutex::default(),
            nodes_and_pods: OnceLock::new(),
        });
        self.by_name.insert(cluster.into(), member.clone());
        let registration = Registration { members: self, cluster, member };
        registration.notify(MemberEvent::AccessChanged);
        match client {
            Ok(client) => registration.keep_probing(&client, expected_id, settings).await,
            Err(error) => {
                let result = ProbeResult::from(error);
                loop {
                    registration.publish(Probe { started: Instant::now(), result: result.clone() });
                    sleep(settings.period).await;
                }
            }
        }
    }
}

/// Takes the member out of the registry when it is dropped.
struct Registration<'a> {
    members: &'a Members,
    cluster: &'a str,
    member: Arc<Member>,
}

impl Registration<'_> {
    async fn keep_probing(&self, client: &MemberClient, expected_id: &str, settings: ProbeSettings) -> Infallible {
        let mut first_lists = pin!(Fuse::terminated());
        if settings.watches_nodes_and_pods {
            let listing = NodePodCache::start(&client.connection);
            first_lists.set(listing.map(|cache| drop(self.member.nodes_and_pods.set(cache))).fuse());
        }
        let set_verified = |is_verified| {
            if self.member.is_verified.swap(is_verified, Ordering::SeqCst) != is_verified {
                self.notify(MemberEvent::AccessChanged);
            }
        };
        let mut was_healthy = None;
        loop {
            let started = Instant::now();
            let result = probe(client, expected_id, set_verified).await;
            let is_healthy = matches!(result, ProbeResult::Healthy { .. });
            match was_healthy.replace(is_healthy) {
                Some(false) if is_healthy => self.notify(MemberEvent::Recovered),
                None if is_healthy && settings.watches_nodes_and_pods => {
                    drop(timeout(FIRST_LIST_WAIT, &mut first_lists).await)
                }
                _ => {}
            }
            self.publish(Probe { started, result });
            // Lists that end late are reported at once. A fused future that has ended never ends again.
            let _ = timeout(settings.period, &mut first_lists).await;
        }
    }

    fn publish(&self, probe: Probe) {
        *self.member.latest_probe.lock() = Some(probe);
        self.notify(MemberEvent::Probed);
    }

    fn notify(&self, event: MemberEvent) {
        self.members.subscribers.notify(|handler| handler(self.cluster, event));
    }
}

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        self.members.by_name.remove_if(self.cluster, |_, registered| Arc::ptr_eq(registered, &self.member));
        self.notify(MemberEvent::AccessChanged);
    }
}
