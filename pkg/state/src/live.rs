//! The hub's objects, kept current by watches.

use std::{ops::Deref, sync::Arc, time::Duration};

use async_trait::async_trait;
use keelson_api::{
    cluster::Cluster,
    networking::MultiClusterService,
    policy::OverridePolicy,
    quota::FederatedResourceQuota,
    rollout::RolloutRevision,
    strategy::{Release, RolloutStrategy},
    work::{ResourceBinding, Work},
};
use keelson_core::{
    object::{Gvk, ObjectId},
    policy::claim::Policy,
    rollout::gate::{GateAnswer, GateRequest},
    schedule::ClusterInfo,
};
use keelson_interpreter::Interpreter;
use keelson_runtime::{
    Key, Subscription,
    api::{self, Api},
    cache::{Indexed, Store},
    discovery::{Catalog, Lookup},
};
use serde_json::Value;

use crate::{
    Assumptions, Estimator, FetchError, HubConfiguration, HubView, Scoped, Settings, Template, Templates, index,
    key_of,
    kinds::{KindState, KindWatches},
};

/// How long ago the hub may have been asked which kinds it serves, when a deletion depends on the answer.
const DISCOVERY_MAX_AGE: Duration = Duration::from_secs(5);

/// The hub's caches. Each has completed its first list, except those of templates, which come and go with their kinds.
pub struct HubState {
    pub(crate) configuration: Arc<HubConfiguration>,
    pub bindings: Scoped<ResourceBinding>,
    pub works: Store<Work>,
    pub revisions: Store<RolloutRevision>,
    pub templates: Arc<KindWatches<Template>>,
    /// Starts a watch for each kind of template that a binding names.
    pub(crate) _bound_kinds: Option<Subscription>,
}

impl Deref for HubState {
    type Target = HubConfiguration;

    fn deref(&self) -> &HubConfiguration {
        &self.configuration
    }
}

impl HubState {
    /// Whether any policy has a rollout strategy, or had one. Watches that only rollouts need can return early if not.
    pub fn has_rollouts(&self) -> bool {
        self.policies.any(&index::policies::with_any_rollout_strategy())
            || self.bindings.any(&index::bindings::with_any_rollout_strategy())
    }

    /// For requests about templates of a kind, whether it is watched or not. `None` if the hub serves no version of it.
    /// It keeps to the version of `gvk` while a recent discovery lists that, so that a request fails if it has gone since.
    pub async fn template_api(&self, gvk: &Gvk) -> Result<Option<Api>, FetchError> {
        let catalog = self.discovery.fresh(DISCOVERY_MAX_AGE).await?;
        match catalog.lookup_or_preferred(&gvk.api_version, &gvk.kind) {
            Lookup::Served(served) => Ok(Some(Api::new(&self.connection, served.resource.clone()))),
            Lookup::Unknown => Err(FetchError::UnknownKind(gvk.clone())),
            Lookup::NotServed => Ok(None),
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
        self.current_cluster_infos()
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
        let template = match api.get_if_served(&key_of(id)).await {
            // The version has gone since the last discovery.
            Err(error) if error.is_not_found() => return Err(FetchError::UnknownKind(id.gvk.clone())),
            answer => answer?,
        };
        Ok(template.map(|object| object.parse()).transpose().map_err(api::Error::from)?)
    }
}
