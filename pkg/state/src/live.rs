//! The hub's objects, kept current by watches.

use std::{
    collections::BTreeSet,
    convert::Infallible,
    sync::{Arc, OnceLock, Weak},
    time::Duration,
};

use async_trait::async_trait;
use dashmap::DashMap;
use k8s_openapi::api::core::v1::Namespace;
use keelson_api::{
    cluster::Cluster,
    networking::MultiClusterService,
    policy::{ClusterOverridePolicy, ClusterPropagationPolicy, OverridePolicy, PropagationPolicy},
    quota::FederatedResourceQuota,
    rollout::RolloutRevision,
    strategy::{Release, RolloutStrategy},
    work::{ClusterResourceBinding, ResourceBinding, Work},
};
use keelson_core::{
    binding, envelope,
    object::{Gvk, ObjectId, meta},
    policy::claim::Policy,
    rollout::gate::{GateAnswer, GateRequest},
    schedule::ClusterInfo,
    services,
    work::hub_defaults,
};
use keelson_interpreter::{Interpreter, LiveInterpreter};
use keelson_runtime::{
    Key, Object,
    api::{self, Api},
    cache::{CacheOptions, Change, Decoder, Indexed, Indexer, Informer, Selection, Store, typed, unindexed},
    client::{Connection, Fence},
    controller::{Replay, Watchable},
    discovery::{Catalog, Discovery, Lookup},
    endpoints::Readiness,
    metrics::Metrics,
};
use serde_json::Value;

use crate::{
    Assumptions, Estimator, FetchError, GateAnswers, HubView, Scoped, Settings, Template, Templates, index, key_of,
    kinds::{KindSource, KindState, KindWatches},
    parse_or_stand_in, priority_class_kind,
};

/// A binding is read several times as it goes through the stages, so the latest ones stay decoded. A wide one is
/// read for each change of one of its Works.
const BINDING_CACHE: CacheOptions =
    CacheOptions { recent: 128, recent_includes_large: true, ..CacheOptions::COMPRESSED };
/// How Works are cached, by the manager and by an agent.
pub const WORK_CACHE: CacheOptions = CacheOptions { recent: 256, ..CacheOptions::COMPRESSED };
/// How long ago the hub may have been asked which kinds it serves, when a deletion depends on the answer.
const DISCOVERY_MAX_AGE: Duration = Duration::from_secs(5);

/// The hub's caches. Each has completed its first list, except those of templates, which come and go with their kinds.
pub struct HubState {
    pub connection: Connection,
    pub discovery: Arc<Discovery>,
    pub interpreter: LiveInterpreter,
    pub clusters: Store<Cluster>,
    pub namespaces: Store<Value>,
    pub policies: Scoped<Policy>,
    pub overrides: Scoped<OverridePolicy>,
    pub bindings: Scoped<ResourceBinding>,
    pub works: Store<Work>,
    pub strategies: Store<RolloutStrategy>,
    pub revisions: Store<RolloutRevision>,
    pub releases: Store<Release>,
    /// `None` unless quotas are enforced.
    pub enforced_quotas: Option<Store<FederatedResourceQuota>>,
    /// `None` while the gate MultiClusterService is off.
    pub multi_cluster_services: Option<Store<MultiClusterService>>,
    /// The manager sets it, if it is turned on, before any controller starts.
    pub estimator: OnceLock<Box<dyn Estimator>>,
    assumptions: Option<Assumptions>,
    pub gates: GateAnswers,
    pub templates: Arc<KindWatches<Template>>,
    settings: Settings,
    scheduler_fence: Fence,
    /// Each is reused until its Cluster changes.
    cluster_infos: DashMap<Key, Arc<ClusterInfo>>,
}

impl HubState {
    /// Returns once the kinds that are always watched have been listed, and `interpreter` is loaded. Until then
    /// `readiness` names the caches that are missing. `scheduler_fence` is open while this process may schedule.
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
                loader.load_both::<ResourceBinding, ClusterResourceBinding, _>(
                    BINDING_CACHE,
                    typed,
                    index::bindings::index_keys
                ),
                loader.load::<Work, _>(WORK_CACHE, typed, index::works::index_keys),
                loader.load::<RolloutStrategy, _>(CacheOptions::SMALL, typed, unindexed),
                loader.load::<RolloutRevision, _>(CacheOptions::COMPRESSED, typed, index::revisions::index_keys),
                loader.load::<Release, _>(CacheOptions::SMALL, typed, index::releases::index_keys),
            ))
        };
        let (caches, interpreter) = futures::try_join!(caches, interpreter)?;
        let (clusters, namespaces, policies, overrides, bindings, works, strategies, revisions, releases) = caches;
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
        let discovery = Arc::new(Discovery::new(connection));
        let source = KindSource {
            connection: connection.clone(),
            discovery: discovery.clone(),
            selection: Selection::default(),
            decode: Template::decode,
            index: index::templates::index_keys,
            keeps_managed_fields: hub_defaults::concern,
        };
        Ok(Arc::new_cyclic(|hub: &Weak<Self>| {
            let hub = hub.clone();
            let is_in_use = move |gvk: &Gvk| {
                hub.upgrade().is_some_and(|hub| hub.is_kind_in_use(gvk) || hub.reads_priorities_from(gvk))
            };
            Self {
                connection: connection.clone(),
                discovery,
                interpreter,
                clusters,
                namespaces,
                policies,
                overrides,
                bindings,
                works,
                strategies,
                revisions,
                releases,
                enforced_quotas,
                multi_cluster_services,
                estimator: OnceLock::new(),
                assumptions: settings.prevents_overcommit.then(Assumptions::default),
                gates: GateAnswers::default(),
                templates: KindWatches::new(source, is_in_use),
                settings,
                scheduler_fence,
                cluster_infos: DashMap::new(),
            }
        }))
    }

    /// Watches each kind of template for as long as a policy or a binding names it. Runs until it is dropped.
    pub async fn watch_templates(self: Arc<Self>, metrics: Metrics) -> Infallible {
        envelope::kinds().iter().for_each(|gvk| self.watch_kind(gvk));
        if self.reads_priorities_from(&priority_class_kind()) {
            self.templates.get_or_start(&priority_class_kind());
        }
        let _services = self.multi_cluster_services.as_ref().map(|all| {
            let hub = self.clone();
            all.subscribe(Replay::Existing, move |_| hub.watch_kind(&services::service_kind()))
        });
        let hub = self.clone();
        let _policies = self.policies.subscribe(Replay::Existing, move |change: &Change<Policy>| {
            change.new.into_iter().flat_map(Policy::selected_kinds).for_each(|gvk| hub.watch_kind(&gvk));
        });
        let hub = self.clone();
        let _bindings = self.bindings.subscribe(Replay::Existing, move |change: &Change<ResourceBinding>| {
            if let Some(binding) = change.new
                && change.is(|old, new| meta::is_edited(&old.metadata, &new.metadata))
            {
                binding::kinds_used(binding).for_each(|gvk| hub.watch_kind(&gvk));
            }
        });
        self.templates.clone().run("templateKinds".into(), &metrics).await
    }

    /// Whether any policy has a rollout strategy, or had one. Watches that only rollouts need can return early if not.
    pub fn has_rollouts(&self) -> bool {
        self.policies.any(&index::policies::with_any_rollout_strategy())
            || self.bindings.any(&index::bindings::with_any_rollout_strategy())
    }

    fn reads_priorities_from(&self, gvk: &Gvk) -> bool {
        self.settings.schedules_by_priority && *gvk == priority_class_kind()
    }

    fn watch_kind(&self, gvk: &Gvk) {
        if !self.settings.scope.skips_kind(gvk) {
            self.templates.get_or_start(gvk);
        }
    }

    /// For requests about templates of a kind, whether it is watched or not. `None` if the hub serves no version of it.
    /// Discovery is asked each time, because a version that is no longer served answers 404 for every object.
    pub async fn template_api(&self, gvk: &Gvk) -> Result<Option<Api>, FetchError> {
        let catalog = self.discovery.fresh(DISCOVERY_MAX_AGE).await?;
        match (catalog.preferred(gvk.group(), &gvk.kind), catalog.lookup(&gvk.api_version, &gvk.kind)) {
            (Some(served), _) => Ok(Some(Api::new(&self.connection, served.resource.clone()))),
            (None, Lookup::Unknown) => Err(FetchError::UnknownKind(gvk.clone())),
            (None, _) => Ok(None),
        }
    }
}

#[async_trait]
impl HubView for HubState {
    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn interpreter(&self) -> &Interpreter {
        &self.interpreter
    }

    fn catalog(&self) -> Arc<Catalog> {
        self.discovery.latest()
    }

    fn holds_scheduler_lease(&self) -> bool {
        self.scheduler_fence.is_open()
    }

    fn clusters(&self) -> &dyn Indexed<Cluster> {
        &self.clusters
    }

    fn cluster_infos(&self) -> Vec<Arc<ClusterInfo>> {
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

    fn namespaces(&self) -> &dyn Indexed<Value> {
        &self.namespaces
    }

    fn policies(&self) -> &dyn Indexed<Policy> {
        &self.policies
    }

    fn overrides(&self) -> &dyn Indexed<OverridePolicy> {
        &self.overrides
    }

    fn bindings(&self) -> &dyn Indexed<ResourceBinding> {
        &self.bindings
    }

    fn works(&self) -> &dyn Indexed<Work> {
        &self.works
    }

    fn strategies(&self) -> &dyn Indexed<RolloutStrategy> {
        &self.strategies
    }

    fn awaits_namespace(&self, name: &str) -> bool {
        !name.is_empty() && !self.namespaces.contains(&Key::new("", name))
    }

    fn enforced_quotas(&self, namespace: &str) -> Vec<Arc<FederatedResourceQuota>> {
        self.enforced_quotas.as_ref().map(|all| all.find(&[index::quotas::in_namespace(namespace)])).unwrap_or_default()
    }

    fn multi_cluster_services(&self) -> Option<&dyn Indexed<MultiClusterService>> {
        Some(self.multi_cluster_services.as_ref()?)
    }

    fn estimator(&self) -> Option<&dyn Estimator> {
        self.estimator.get().map(Box::as_ref)
    }

    fn assumptions(&self) -> Option<&Assumptions> {
        self.assumptions.as_ref()
    }

    fn revisions(&self) -> &dyn Indexed<RolloutRevision> {
        &self.revisions
    }

    fn releases(&self) -> &dyn Indexed<Release> {
        &self.releases
    }

    fn gate_answer(&self, request: &GateRequest) -> GateAnswer {
        self.gates.latest(request)
    }

    fn templates(&self, gvk: &Gvk) -> Templates {
        let Some(state) = self.templates.get(gvk) else { return Templates::Pending };
        match &*state {
            KindState::Watched(_, store) => Templates::Listed(Arc::new(store.clone())),
            state => state.why_unavailable(gvk).map_or(Templates::Pending, Templates::Unavailable),
        }
    }

    async fn fetch_binding(&self, key: &Key) -> Result<Option<Arc<ResourceBinding>>, api::Error> {
        Ok(self.bindings.store(key).fetch(key).await?.map(Arc::new))
    }

    async fn fetch_revision(&self, key: &Key) -> Result<Option<Arc<RolloutRevision>>, api::Error> {
        Ok(self.revisions.fetch(key).await?.map(Arc::new))
    }

    async fn fetch_release(&self, key: &Key) -> Result<Option<Arc<Release>>, api::Error> {
        Ok(self.releases.fetch(key).await?.map(Arc::new))
    }

    async fn fetch_template(&self, id: &ObjectId) -> Result<Option<Value>, FetchError> {
        let Some(api) = self.template_api(&id.gvk).await? else { return Ok(None) };
        let template = api.get(&key_of(id)).await?;
        Ok(template.map(|object| object.parse()).transpose().map_err(api::Error::from)?)
    }
}

/// Starts caches, and keeps the process unready until each has been listed.
struct CacheLoader<'a> {
    connection: &'a Connection,
    readiness: &'a Readiness,
}

impl CacheLoader<'_> {
    async fn load<K: kube::Resource<DynamicType = ()>, T: Send + Sync + 'static>(
        &self,
        options: CacheOptions,
        decode: Decoder<T>,
        index: Indexer<T>,
    ) -> Store<T> {
        let api = Api::of::<K>(self.connection);
        let pending = self.readiness.wait_for(&format!("the {} cache", api.resource().kind));
        let mut informer = Informer::start(api, &Selection::default(), options, decode, index);
        informer.synced(|error| pending.set_error(error.to_string())).await
    }

    async fn load_both<Namespaced, ClusterScoped, T>(
        &self,
        options: CacheOptions,
        decode: Decoder<T>,
        index: Indexer<T>,
    ) -> Scoped<T>
    where
        Namespaced: kube::Resource<DynamicType = ()>,
        ClusterScoped: kube::Resource<DynamicType = ()>,
        T: Send + Sync + 'static,
    {
        let (namespaced, cluster_scoped) = futures::join!(
            self.load::<Namespaced, T>(options, decode, index),
            self.load::<ClusterScoped, T>(options, decode, index)
        );
        Scoped { namespaced, cluster_scoped }
    }
}
