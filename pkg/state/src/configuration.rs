//! The caches that say how objects are propagated. They are few and small beside the bindings and Works, so a manager
//! lists them first.

use std::{
    collections::BTreeSet,
    sync::{Arc, OnceLock},
};

use dashmap::DashMap;
use k8s_openapi::api::core::v1::Namespace;
use keelson_api::{
    cluster::Cluster,
    networking::MultiClusterService,
    policy::{ClusterOverridePolicy, ClusterPropagationPolicy, OverridePolicy, PropagationPolicy},
    quota::FederatedResourceQuota,
    strategy::{Release, RolloutStrategy},
};
use keelson_core::{policy::claim::Policy, schedule::ClusterInfo};
use keelson_interpreter::LiveInterpreter;
use keelson_runtime::{
    Key, Object,
    cache::{CacheOptions, Indexed, Store, typed, unindexed},
    client::{Connection, Fence},
    discovery::Discovery,
    endpoints::Readiness,
};
use serde_json::Value;

use crate::{
    Assumptions, Estimator, GateAnswers, Scoped, Settings, cache_loader::CacheLoader, index, parse_or_stand_in,
};

/// All of a [`HubState`](crate::HubState) but its templates, bindings, Works and revisions.
pub struct HubConfiguration {
    pub connection: Connection,
    pub discovery: Arc<Discovery>,
    pub interpreter: LiveInterpreter,
    pub clusters: Store<Cluster>,
    pub namespaces: Store<Value>,
    pub policies: Scoped<Policy>,
    pub overrides: Scoped<OverridePolicy>,
    pub strategies: Store<RolloutStrategy>,
    pub releases: Store<Release>,
    /// `None` unless quotas are enforced.
    pub enforced_quotas: Option<Store<FederatedResourceQuota>>,
    /// `None` while the gate MultiClusterService is off.
    pub multi_cluster_services: Option<Store<MultiClusterService>>,
    /// The manager sets it, if it is turned on, before any controller starts.
    pub estimator: OnceLock<Box<dyn Estimator>>,
    pub gates: GateAnswers,
    pub(crate) assumptions: Option<Assumptions>,
    pub(crate) settings: Settings,
    pub(crate) scheduler_fence: Fence,
    /// Each is reused until its Cluster changes.
    cluster_infos: DashMap<Key, Arc<ClusterInfo>>,
}

impl HubConfiguration {
    /// Returns once its kinds have been listed, and `interpreter` is loaded. Until then `readiness` names the caches that
    /// are missing. `scheduler_fence` is open while this process may schedule.
    pub async fn sync<E>(
        connection: &Connection,
        readiness: &Readiness,
        interpreter: impl Future<Output = Result<LiveInterpreter, E>>,
        settings: Settings,
        scheduler_fence: Fence,
    ) -> Result<Arc<Self>, E> {
        let loader = CacheLoader { connection, readiness };
        let decode_policy = |object: Object| parse_or_stand_in(&object).map(Policy::new);
        let caches = async {
            Ok(futures::join!(
                loader.load::<Cluster, _>(CacheOptions::LARGE, typed, unindexed),
                loader.load::<Namespace, _>(CacheOptions::LARGE, typed, index::namespaces::index_keys),
                loader.load_both::<PropagationPolicy, ClusterPropagationPolicy, _>(
                    CacheOptions::LARGE,
                    decode_policy,
                    index::policies::index_keys
                ),
                loader.load_both::<OverridePolicy, ClusterOverridePolicy, _>(
                    CacheOptions::LARGE,
                    |object| parse_or_stand_in(&object),
                    index::overrides::index_keys
                ),
                loader.load::<RolloutStrategy, _>(CacheOptions::SMALL, typed, unindexed),
                loader.load::<Release, _>(CacheOptions::SMALL, typed, index::releases::index_keys),
            ))
        };
        let (caches, interpreter) = futures::try_join!(caches, interpreter)?;
        let (clusters, namespaces, policies, overrides, strategies, releases) = caches;
        let mut enforced_quotas = None;
        if settings.enforces_quotas {
            let loading =
                loader.load::<FederatedResourceQuota, _>(CacheOptions::SMALL, typed, index::quotas::index_keys);
            enforced_quotas = Some(loading.await);
        }
        let mut multi_cluster_services = None;
        if settings.multi_cluster_services {
            let loading =
                loader.load::<MultiClusterService, _>(CacheOptions::SMALL, typed, index::services::index_keys);
            multi_cluster_services = Some(loading.await);
        }
        Ok(Arc::new(Self {
            connection: connection.clone(),
            discovery: Arc::new(Discovery::new(connection)),
            interpreter,
            clusters,
            namespaces,
            policies,
            overrides,
            strategies,
            releases,
            enforced_quotas,
            multi_cluster_services,
            estimator: OnceLock::new(),
            gates: GateAnswers::default(),
            assumptions: settings.prevents_overcommit.then(Assumptions::default),
            settings,
            scheduler_fence,
            cluster_infos: DashMap::new(),
        }))
    }

    pub(crate) fn current_cluster_infos(&self) -> Vec<Arc<ClusterInfo>> {
        let keys = self.clusters.all_keys();
        if self.cluster_infos.len() > keys.len() {
            let present: BTreeSet<_> = keys.iter().collect();
            self.cluster_infos.retain(|key, _| present.contains(key));
        }
        let info = |key: Key| {
            let cluster = self.clusters.get(&key)?;
            let known = self.cluster_infos.get(&key).map(|info| info.clone());
            Some(known.filter(|info| Arc::ptr_eq(info.cluster(), &cluster)).unwrap_or_else(|| {
                let info = Arc::new(ClusterInfo::new(cluster));
                self.cluster_infos.insert(key, info.clone());
                info
            }))
        };
        keys.into_iter().filter_map(info).collect()
    }
}
