//! The ClusterProfile controller: publishes each Cluster in the inventory namespaces.

mod options;

use std::{collections::BTreeMap, convert::Infallible, future::pending, sync::Arc, time::Duration};

use base64::{Engine, engine::general_purpose::STANDARD};
use keelson_api::{cluster::Cluster, meta::Time};
use keelson_core::{
    cluster::profile::{self, Publisher},
    object::ObjectExt,
};
use keelson_pki::bundle;
use keelson_propagation::HubWriter;
use keelson_runtime::{
    Key,
    api::{self, Api, Part, Resource},
    cache::{CacheOptions, Indexed, Informer, Selection, Store, typed, unindexed},
    client::CatchUp,
    client::Connection,
    controller::{Controller, ReconcileFailure, Replay, Requeue, Watchable, Watches},
    discovery::Discovery,
    queue::{Lane, Priority, Queue},
};
use keelson_state::{
    HubView,
    events::{Audience, Event},
};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::sleep;

pub use self::options::ClusterProfileOptions;
use crate::{
    Options,
    wiring::{Context, ManagedController},
    writer::Writer,
};

const NAME: &str = "clusterProfile";
const DISCOVERY_PERIOD: Duration = Duration::from_secs(5);
/// The versions that are known to fit, the preferred one first.
const VERSIONS: [&str; 2] = ["v1alpha2", "v1alpha1"];
/// An inventory that doesn't answer must not keep a new leader from starting.
const PROFILE_CACHE: CacheOptions = CacheOptions { catch_up: CatchUp::Background, ..CacheOptions::COMPRESSED };

pub(super) struct ClusterProfileController {
    clusters: Store<Cluster>,
    api: Api,
    /// By namespace.
    inventories: BTreeMap<String, Mutex<Inventory>>,
    publisher: Publisher,
    writer: Writer,
}

/// The profiles in one namespace, other managers' too.
#[derive(Clone, Default)]
enum Inventory {
    #[default]
    Listing,
    Failing(String),
    Listed(Store<Value>),
}

impl ManagedController for ClusterProfileController {
    fn is_enabled(options: &Options) -> bool {
        options.cluster_profiles.is_some()
    }

    async fn build(Context { hub, options, writer, fences, .. }: &Context) -> Self {
        let profiles = options.cluster_profiles.clone().expect("the controller is enabled");
        let connection = match &profiles.destination {
            Some(config) => Connection::new(config, Some(options.member_rate_limit), fences.controllers.clone())
                .expect("the options have been validated"),
            None => hub.connection.clone(),
        };
        let resource = served_resource(&connection).await;
        let api = Api::new(&connection, resource.clone());
        let inventories = profiles.namespaces.into_iter().map(|namespace| (namespace, Mutex::default())).collect();
        let config = hub.connection.config();
        let authorities = profiles.hub_authorities.or(config.root_cert);
        let publisher = Publisher {
            api_version: resource.api_version,
            manager_name: profiles.manager_name,
            hub_id: hub.namespace(&options.system_namespace).map(|it| it.uid().into()).unwrap_or_default(),
            tls_server_name: config.tls_server_name.filter(|_| profiles.hub_url.is_none()),
            hub_url: profiles.hub_url.unwrap_or(config.cluster_url).to_string(),
            authorities: authorities.map(|certificates| STANDARD.encode(bundle::to_pem(&certificates))),
        };
        Self { clusters: hub.clusters.clone(), api, inventories, publisher, writer: writer.clone() }
    }
}

/// Waits until the CRD is installed. It belongs to the inventory's owner, so the manager doesn't install it.
async fn served_resource(connection: &Connection) -> Resource {
    let discovery = Discovery::new(connection);
    let mut last_cause = String::new();
    loop {
        let cause = match discovery.fresh(Duration::ZERO).await {
            Ok(catalog) => {
                let served =
                    |version: &&str| catalog.resolve(&format!("{}.{version}.{}", profile::KIND, profile::GROUP));
                match VERSIONS.iter().find_map(served) {
                    Some(served) => return served.resource.clone(),
                    None => format!("install the CRD clusterprofiles.{} on {}", profile::GROUP, connection.url()),
                }
            }
            Err(error) => error.to_string(),
        };
        if cause != last_cause {
            tracing::warn!("no ClusterProfile is published yet: {cause}");
            last_cause = cause;
        }
        sleep(DISCOVERY_PERIOD).await;
    }
}

impl Controller for ClusterProfileController {
    /// The profile's own key.
    type Key = Key;
    type Error = PublishError;

    fn name(&self) -> &str {
        NAME
    }

    fn workers(&self) -> usize {
        4
    }

    fn lane(&self, key: &Key) -> Lane {
        Lane::new(key.namespace(), "")
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        watches.objects(&self.clusters, |this, queue, change| {
            queue.add_all(this.inventories.keys().map(|it| Key::new(it, change.key.name())), change.priority);
        });
        for namespace in self.inventories.keys() {
            watches.run_alongside(self.clone().follow_inventory(namespace.clone(), watches.queue().clone()));
        }
    }

    async fn reconcile(&self, key: &Key) -> Result<Requeue, PublishError> {
        let inventory = self.inventories.get(key.namespace()).map(|it| it.lock().clone()).unwrap_or_default();
        let cluster_key = Key::new("", key.name());
        let Some(cluster) = self.clusters.get(&cluster_key) else {
            if let Inventory::Listed(inventory) = inventory
                && let Some(stored) = inventory.get(key).filter(|stored| self.publisher.owns(stored))
                && self.clusters.fetch(&cluster_key).await?.is_none()
            {
                inventory.delete(key, stored.uid()).await?;
            }
            return Ok(Requeue::Never);
        };
        let outcome = match inventory {
            Inventory::Listing => Ok(()),
            Inventory::Failing(cause) => Err(PublishError::Unlisted(cause)),
            Inventory::Listed(inventory) => self.publish(&inventory, key, &cluster).await,
        };
        if let Some(error) = outcome.as_ref().err().filter(|error| !error.is_transient()) {
            let message = format!("Its ClusterProfile in {} is not published: {error}", key.namespace());
            self.writer.record(&Event::warning(
                NAME,
                Audience::of_kind::<Cluster>(&cluster.metadata),
                "ClusterProfileFailed",
                message,
            ));
        }
        match outcome {
            // The other profile is watched, and the list is tried again.
            Ok(()) | Err(PublishError::NameTaken | PublishError::Unlisted(_)) => Ok(Requeue::Never),
            Err(error) => Err(error),
        }
    }
}

impl ClusterProfileController {
    /// Each namespace is listed by itself, so that one which can't be holds up no other.
    async fn follow_inventory(self: Arc<Self>, namespace: String, queue: Queue<Key>) -> Infallible {
        let set = |inventory| {
            *self.inventories[&namespace].lock() = inventory;
            queue.add_all(self.clusters.all_keys().iter().map(|it| Key::new(&namespace, it.name())), Priority::Backlog);
        };
        let selection = Selection { namespace: Some(namespace.clone()), ..Default::default() };
        let mut informer = Informer::start(self.api.clone(), &selection, PROFILE_CACHE, typed, unindexed);
        let store = informer.synced(|error| set(Inventory::Failing(error.to_string()))).await;
        set(Inventory::Listed(store.clone()));
        let _subscription = store.subscribe(Replay::Existing, move |change| {
            if !change.is_own {
                queue.add(change.key.clone(), change.priority);
            }
        });
        pending().await
    }

    async fn publish(&self, inventory: &Store<Value>, key: &Key, cluster: &Cluster) -> Result<(), PublishError> {
        let mut stored = inventory.get(key);
        if stored.is_none() {
            // An apply would take over a profile that somebody else has just made.
            stored = inventory.fetch(key).await?.map(Arc::new);
        }
        if stored.as_ref().is_some_and(|stored| !self.publisher.owns(stored)) {
            return Err(PublishError::NameTaken);
        }
        let mut stored = stored.unwrap_or_default();
        let update = self.publisher.update(cluster, key.namespace(), &stored, Time::now());
        for (part, object) in [(Part::Main, update.main), (Part::Status, update.status)] {
            if let Some(mut object) = object {
                // The server then refuses the write if somebody else's profile has taken the place of ours.
                object.set_or_omit_at(&["metadata", "uid"], stored.uid());
                stored = inventory.apply(key, part, &object, "keelson").await?;
            }
        }
        Ok(())
    }
}

#[derive(Debug, thiserror::Error)]
pub(super) enum PublishError {
    #[error("another cluster manager, or another hub, has a profile of that name there")]
    NameTaken,
    #[error("the profiles there can't be listed: {0}")]
    Unlisted(String),
    #[error(transparent)]
    Api(#[from] api::Error),
}

impl ReconcileFailure for PublishError {
    /// A 404 means that the namespace or the CRD is missing, which somebody has to be told.
    fn is_transient(&self) -> bool {
        matches!(self, Self::Api(error) if error.is_conflict())
    }
}
