//! The ClusterProfile controller: publishes each Cluster in the inventory namespaces.

mod options;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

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
    client::Connection,
    controller::{Controller, ReconcileFailure, Requeue, Watches},
    discovery::Discovery,
    queue::Lane,
};
use keelson_state::{
    HubView,
    events::{Audience, Event},
};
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
const PROFILE_CACHE: CacheOptions = CacheOptions { delays_catch_up: false, ..CacheOptions::COMPRESSED };

pub(super) struct ClusterProfileController {
    clusters: Store<Cluster>,
    /// The profiles in each namespace, other managers' too.
    inventories: BTreeMap<String, Store<Value>>,
    publisher: Publisher,
    writer: Writer,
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
        let mut inventories = BTreeMap::new();
        for namespace in profiles.namespaces {
            let selection = Selection { namespace: Some(namespace.clone()), ..Default::default() };
            let api = Api::new(&connection, resource.clone());
            let mut informer = Informer::start(api, &selection, PROFILE_CACHE, typed, unindexed);
            let store = informer.synced(|error| tracing::warn!("no ClusterProfile is published yet: {error}")).await;
            inventories.insert(namespace, store);
        }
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
        Self { clusters: hub.clusters.clone(), inventories, publisher, writer: writer.clone() }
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
        for inventory in self.inventories.values() {
            watches.objects(inventory, |_, queue, change| {
                if !change.is_own {
                    queue.add(change.key.clone(), change.priority);
                }
            });
        }
    }

    async fn reconcile(&self, key: &Key) -> Result<Requeue, PublishError> {
        let Some(inventory) = self.inventories.get(key.namespace()) else { return Ok(Requeue::Never) };
        let cluster_key = Key::new("", key.name());
        let Some(cluster) = self.clusters.get(&cluster_key) else {
            if let Some(stored) = inventory.get(key).filter(|stored| self.publisher.owns(stored))
                && self.clusters.fetch(&cluster_key).await?.is_none()
            {
                inventory.delete(key, stored.uid()).await?;
            }
            return Ok(Requeue::Never);
        };
        let outcome = self.publish(inventory, key, &cluster).await;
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
            // The other profile is watched.
            Ok(()) | Err(PublishError::NameTaken) => Ok(Requeue::Never),
            Err(error) => Err(error),
        }
    }
}

impl ClusterProfileController {
    async fn publish(&self, inventory: &Store<Value>, key: &Key, cluster: &Cluster) -> Result<(), PublishError> {
        let mut stored = inventory.get(key);
        if stored.is_none() {
            // An apply would take over a profile that somebody else has just made.
            stored = inventory.fetch(key).await?.map(Arc::new);
        }
        if stored.as_ref().is_some_and(|stored| !self.publisher.owns(stored)) {
            return Err(PublishError::NameTaken);
        }
        let update = self.publisher.update(cluster, key.namespace(), &stored.unwrap_or_default(), Time::now());
        for (part, object) in [(Part::Main, update.main), (Part::Status, update.status)] {
            if let Some(object) = object {
                inventory.apply(key, part, &object, "keelson").await?;
            }
        }
        Ok(())
    }
}

#[derive(Debug, thiserror::Error)]
pub(super) enum PublishError {
    #[error("another cluster manager, or another hub, has a profile of that name there")]
    NameTaken,
    #[error(transparent)]
    Api(#[from] api::Error),
}

impl ReconcileFailure for PublishError {
    /// A 404 means that the namespace or the CRD is missing, which somebody has to be told.
    fn is_transient(&self) -> bool {
        matches!(self, Self::Api(error) if error.is_conflict())
    }
}
