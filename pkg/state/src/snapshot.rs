//! A hub's objects at one moment, in memory. `plan`, `explain`, `handback` and the table tests decide on one of these.

use std::{collections::BTreeMap, sync::Arc};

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
    object::{Gvk, ObjectExt, ObjectId},
    policy::claim::Policy,
    rollout::gate::{GateAnswer, GateRequest},
    schedule::{self, ClusterInfo, ClusterLimit},
};
use keelson_interpreter::{Interpreter, OfflineRules};
use keelson_runtime::{
    Key, Object, api,
    cache::{Indexed, MemoryCache, unindexed},
    discovery::{Catalog, Lookup},
};
use parking_lot::RwLock;
use serde_json::Value;

use crate::{FetchError, HubView, Settings, Template, Templates, index, key_of, parse_or_stand_in};

#[derive(Debug, thiserror::Error)]
#[error("cannot read {id}: {cause}")]
pub struct UnreadableObject {
    pub id: Box<ObjectId>,
    /// No typed source, because a parser's message may quote a Secret.
    pub cause: String,
}

/// A kind's group and name. A snapshot holds each kind in one version, and shows that for any.
type GroupKind = (String, String);

fn group_kind(gvk: &Gvk) -> GroupKind {
    (gvk.group().into(), gvk.kind.clone())
}

/// What controllers write can be changed in place, to simulate them. What people write is fixed once it is built.
pub struct Snapshot {
    pub namespaces: MemoryCache<Value>,
    pub bindings: MemoryCache<ResourceBinding>,
    pub works: MemoryCache<Work>,
    pub revisions: MemoryCache<RolloutRevision>,
    pub releases: MemoryCache<Release>,
    /// The Clusters are stand-ins, so a binding whose placement goes by more than names is left where it is.
    pub knows_only_cluster_names: bool,
    settings: Settings,
    catalog: Arc<Catalog>,
    rules: OfflineRules,
    interpreter: Interpreter,
    clusters: MemoryCache<Cluster>,
    cluster_infos: Vec<Arc<ClusterInfo>>,
    policies: MemoryCache<Policy>,
    overrides: MemoryCache<OverridePolicy>,
    strategies: MemoryCache<RolloutStrategy>,
    pub quotas: MemoryCache<FederatedResourceQuota>,
    multi_cluster_services: MemoryCache<MultiClusterService>,
    templates: RwLock<BTreeMap<GroupKind, Arc<MemoryCache<Template>>>>,
}

impl Snapshot {
    /// Whether enough is known of the clusters to schedule the binding.
    pub fn can_place(&self, binding: &ResourceBinding) -> bool {
        !self.knows_only_cluster_names || schedule::goes_by_names(&binding.spec)
    }

    /// `objects` are of any kinds, templates and Karmada's own alike. `services` are those that interpreter webhooks
    /// may name. A kind of template counts as listed if there is an object of it, or after [`Self::mark_listed`].
    pub fn new<'a>(
        settings: Settings,
        catalog: Arc<Catalog>,
        objects: impl IntoIterator<Item = &'a Value>,
        services: &[Value],
    ) -> Result<Self, UnreadableObject> {
        let (snapshot, unreadable) = Self::of_readable(settings, catalog, objects, services);
        unreadable.into_iter().next().map_or(Ok(snapshot), Err)
    }

    /// As [`Self::new`], but it leaves out the objects that can't be decoded, as a manager's caches do.
    pub fn of_readable<'a>(
        settings: Settings,
        catalog: Arc<Catalog>,
        objects: impl IntoIterator<Item = &'a Value>,
        services: &[Value],
    ) -> (Self, Vec<UnreadableObject>) {
        let no_rules = OfflineRules::new(&[], &[], &[]);
        let mut snapshot = Self {
            namespaces: MemoryCache::new(unindexed),
            bindings: MemoryCache::new(index::bindings::index_keys),
            works: MemoryCache::new(index::works::index_keys),
            revisions: MemoryCache::new(index::revisions::index_keys),
            releases: MemoryCache::new(index::releases::index_keys),
            knows_only_cluster_names: false,
            settings,
            catalog,
            interpreter: no_rules.interpreter(),
            rules: no_rules,
            clusters: MemoryCache::new(unindexed),
            cluster_infos: Vec::new(),
            policies: MemoryCache::new(index::policies::index_keys),
            overrides: MemoryCache::new(index::overrides::index_keys),
            strategies: MemoryCache::new(unindexed),
            quotas: MemoryCache::new(index::quotas::index_keys),
            multi_cluster_services: MemoryCache::new(index::services::index_keys),
            templates: RwLock::default(),
        };
        let mut customizations = Vec::new();
        let mut webhooks = Vec::new();
        let mut unreadable = Vec::new();
        for value in objects {
            let mut insert = || {
                let object = Object::from_value(value)?;
                let key = object.key();
                match value.group_kind() {
                    ("cluster.karmada.io", "Cluster") => snapshot.clusters.insert(key, object.parse::<Cluster>()?),
                    ("policy.karmada.io", "PropagationPolicy" | "ClusterPropagationPolicy") => {
                        snapshot.policies.insert(key, Policy::new(parse_or_stand_in(&object)?));
                    }
                    ("policy.karmada.io", "OverridePolicy" | "ClusterOverridePolicy") => {
                        snapshot.overrides.insert(key, parse_or_stand_in::<OverridePolicy>(&object)?);
                    }
                    ("work.karmada.io", "ResourceBinding" | "ClusterResourceBinding") => {
                        snapshot.bindings.insert(key, object.parse::<ResourceBinding>()?);
                    }
                    ("policy.karmada.io", "FederatedResourceQuota") => {
                        snapshot.quotas.insert(key, object.parse::<FederatedResourceQuota>()?);
                    }
                    ("networking.karmada.io", "MultiClusterService") => {
                        snapshot.multi_cluster_services.insert(key, object.parse::<MultiClusterService>()?);
                    }
                    ("work.karmada.io", "Work") => snapshot.works.insert(key, object.parse::<Work>()?),
                    ("keelson.dev", "RolloutStrategy") => {
                        snapshot.strategies.insert(key, object.parse::<RolloutStrategy>()?);
                    }
                    ("keelson.dev", "RolloutRevision") => {
                        snapshot.revisions.insert(key, object.parse::<RolloutRevision>()?);
                    }
                    ("keelson.dev", "Release") => snapshot.releases.insert(key, object.parse::<Release>()?),
                    ("config.karmada.io", "ResourceInterpreterCustomization") => customizations.push(object.parse()?),
                    ("config.karmada.io", "ResourceInterpreterWebhookConfiguration") => webhooks.push(object.parse()?),
                    _ => snapshot.put_template(value)?,
                }
                Ok::<_, serde_json::Error>(())
            };
            if let Err(error) = insert() {
                let cause = Object::from_value(value).map(|object| object.explain(&error)).unwrap_or_default();
                unreadable.push(UnreadableObject { id: ObjectId::of(value).into(), cause });
            }
        }
        snapshot.rules = OfflineRules::new(&customizations, &webhooks, services);
        snapshot.interpreter = snapshot.rules.interpreter();
        let infos = snapshot.clusters.all().into_iter().map(ClusterInfo::new);
        snapshot.cluster_infos = infos.map(Arc::new).collect();
        (snapshot, unreadable)
    }

    /// The hub's scripts and webhooks, for telling which of them would answer.
    pub fn rules(&self) -> &OfflineRules {
        &self.rules
    }

    /// Says that the snapshot has every template of the kind, even if that is none.
    pub fn mark_listed(&self, gvk: &Gvk) {
        self.templates_of(gvk);
    }

    pub fn put_template(&self, template: &Value) -> serde_json::Result<()> {
        let key = Key::new(template.namespace(), template.name());
        if template.group_kind() == ("", "Namespace") {
            self.namespaces.insert(&key, template.clone());
        }
        self.templates_of(&template.gvk()).insert(&key, Template::decode(Object::from_value(template)?)?);
        Ok(())
    }

    /// For a template that is too deep to be decoded. The stages then fail on it, and don't take it for deleted.
    pub fn put_unreadable_template(&self, gvk: &Gvk, template: Arc<Template>) {
        self.templates_of(gvk).insert(&template.object.key().clone(), template);
    }

    fn templates_of(&self, gvk: &Gvk) -> Arc<MemoryCache<Template>> {
        let empty = || Arc::new(MemoryCache::new(index::templates::index_keys));
        self.templates.write().entry(group_kind(gvk)).or_insert_with(empty).clone()
    }
}

#[async_trait]
impl HubView for Snapshot {
    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn interpreter(&self) -> &Interpreter {
        &self.interpreter
    }

    fn catalog(&self) -> Arc<Catalog> {
        self.catalog.clone()
    }

    fn holds_scheduler_lease(&self) -> bool {
        true
    }

    fn is_scheduler_for(&self, binding: &ResourceBinding) -> bool {
        self.can_place(binding) && schedule::is_for_scheduler(binding, &self.settings.scheduler_name)
    }

    fn cluster_limit(&self, namespace: &str) -> Option<ClusterLimit> {
        ClusterLimit::of(&*self.namespace(namespace)?)
            .filter(|limit| !(self.knows_only_cluster_names && limit.goes_by_labels()))
    }

    fn clusters(&self) -> &dyn Indexed<Cluster> {
        &self.clusters
    }

    fn cluster_infos(&self) -> Vec<Arc<ClusterInfo>> {
        self.cluster_infos.clone()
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

    fn enforced_quotas(&self, namespace: &str) -> Vec<Arc<FederatedResourceQuota>> {
        if self.settings.enforces_quotas {
            self.quotas.find(&[index::quotas::in_namespace(namespace)])
        } else {
            Vec::new()
        }
    }

    fn multi_cluster_services(&self) -> Option<&dyn Indexed<MultiClusterService>> {
        if self.settings.multi_cluster_services { Some(&self.multi_cluster_services) } else { None }
    }

    fn revisions(&self) -> &dyn Indexed<RolloutRevision> {
        &self.revisions
    }

    fn releases(&self) -> &dyn Indexed<Release> {
        &self.releases
    }

    fn gate_answer(&self, _: &GateRequest) -> GateAnswer {
        GateAnswer::Pending
    }

    fn templates(&self, gvk: &Gvk) -> Templates {
        if self.settings.scope.skips_kind(gvk) {
            return Templates::Pending;
        }
        match (self.templates.read().get(&group_kind(gvk)), self.catalog.lookup(&gvk.api_version, &gvk.kind)) {
            (Some(templates), _) => Templates::Listed(templates.clone()),
            (None, Lookup::NotServed) => Templates::Unavailable(format!("does not serve {gvk}")),
            (None, Lookup::Served(_) | Lookup::Unknown) => Templates::Pending,
        }
    }

    async fn fetch_binding(&self, key: &Key) -> Result<Option<Arc<ResourceBinding>>, api::Error> {
        Ok(self.bindings.get(key))
    }

    async fn fetch_revision(&self, key: &Key) -> Result<Option<Arc<RolloutRevision>>, api::Error> {
        Ok(self.revisions.get(key))
    }

    async fn fetch_release(&self, key: &Key) -> Result<Option<Arc<Release>>, api::Error> {
        Ok(self.releases.get(key))
    }

    async fn fetch_template(&self, id: &ObjectId) -> Result<Option<Value>, FetchError> {
        match self.templates(&id.gvk) {
            Templates::Listed(templates) => {
                let template = templates.get(&key_of(id)).map(|template| template.object.parse()).transpose();
                Ok(template.map_err(api::Error::from)?)
            }
            Templates::Unavailable(_) if self.preferred_version(&id.gvk).is_none() => Ok(None),
            Templates::Unavailable(_) | Templates::Pending => Err(FetchError::UnknownKind(id.gvk.clone())),
        }
    }
}
