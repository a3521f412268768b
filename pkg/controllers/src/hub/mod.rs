//! What the hub's controllers share: caches, queues, the interpreter, and a few questions that several of them ask.

mod caches;
pub(crate) mod index;
mod progress;
mod queues;
mod scoped;

use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_api::{
    cluster::{Cluster, READY},
    meta::{StringMap, Time},
    policy::OverridePolicy,
    work::{ResourceBinding, Work},
};
use keelson_core::{
    binding,
    object::{Gvk, ObjectExt, ObjectId, names::execution_namespace, selector::Selectable},
    policy::{
        claim::Claim,
        lookup::{self, ByLabels},
    },
    schedule,
    schedule::autoscaling,
};
use keelson_interpreter::LiveInterpreter;
use keelson_propagation::{Pipeline, Settings};
use keelson_runtime::{
    Key, Object,
    cache::{CacheOptions, Selection},
    client::{Connection, Fence},
    discovery::Discovery,
};
use serde::Deserialize;
use serde_json::Value;

pub(crate) use self::{
    caches::{Caches, WORKS},
    progress::Rendering,
    scoped::Scoped,
};
use self::{progress::Progress, queues::Queues};
use crate::{
    Controller, Options,
    detector::Losers,
    error::ReconcileError,
    events::Events,
    kinds::{Kinds, Source},
    leadership::WriteFences,
    metrics::Metrics,
    scheduler::SchedulerCache,
};

/// A user's object on the hub.
pub(crate) struct Template {
    pub(crate) object: Object,
    /// The policy that its claim names.
    pub(crate) policy: Option<Key>,
    labels: StringMap,
    /// For an autoscaler, its workload.
    pub(crate) scales: Option<Box<ObjectId>>,
}

impl Template {
    fn decode(object: Object) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Head {
            kind: String,
            metadata: ObjectMeta,
        }
        let Head { kind, metadata } = object.parse()?;
        let scales = (kind == autoscaling::KIND).then(|| object.parse()).transpose()?;
        let scales = scales.map(|whole| Box::new(autoscaling::target_of(&whole)));
        let policy = Claim::read(&metadata).map(|claim| index::key_of_claim(&claim));
        Ok(Self { object, policy, labels: metadata.labels.unwrap_or_default(), scales })
    }
}

pub(crate) struct Hub {
    pub(crate) options: Options,
    pub(crate) settings: Settings,
    pub(crate) leading_since: jiff::Timestamp,
    pub(crate) connection: Connection,
    pub(crate) caches: Caches,
    pub(crate) templates: Arc<Kinds<Template>>,
    pub(crate) interpreter: LiveInterpreter,
    pub(crate) queues: Queues,
    pub(crate) progress: Progress,
    pub(crate) roster: SchedulerCache,
    pub(crate) losers: Losers,
    pub(crate) events: Events,
    pub(crate) metrics: Metrics,
    pub(crate) mandate: WriteFences,
}

impl Hub {
    pub(crate) fn new(
        options: Options,
        connection: Connection,
        caches: Caches,
        interpreter: LiveInterpreter,
        events: Events,
        metrics: Metrics,
        mandate: WriteFences,
    ) -> Self {
        let templates = Source {
            connection: connection.clone(),
            discovery: Arc::new(Discovery::new(&connection)),
            selection: Selection::default(),
            cache_options: CacheOptions { packs: true, ..Default::default() },
            decode: Template::decode,
            index: index::template,
        };
        Self {
            templates: Kinds::new("templateKinds", templates, &metrics),
            queues: Queues::new(&caches, &options, &metrics),
            progress: Progress::default(),
            roster: SchedulerCache::default(),
            losers: Losers::default(),
            settings: options.settings(),
            leading_since: jiff::Timestamp::now(),
            options,
            connection,
            caches,
            interpreter,
            events,
            metrics,
            mandate,
        }
    }

    pub(crate) fn pipeline(&self) -> Pipeline<'_> {
        Pipeline { interpreter: &self.interpreter, settings: &self.settings }
    }

    pub(crate) fn runs(&self, controller: Controller) -> bool {
        self.options.controllers.contains(&controller)
    }

    /// Whether this process is the one to schedule the binding.
    pub(crate) fn schedules(&self, binding: &ResourceBinding) -> bool {
        self.mandate.scheduler.is_open() && schedule::is_for_scheduler(binding, &self.options.scheduler_name)
    }

    /// The permission that every write to a member needs.
    pub(crate) fn fence(&self) -> Fence {
        self.mandate.controllers.clone()
    }

    pub(crate) fn cluster(&self, name: &str) -> Option<Arc<Cluster>> {
        self.caches.clusters.get(&Key::new("", name))
    }

    pub(crate) fn namespace(&self, name: &str) -> Option<Arc<Value>> {
        self.caches.namespaces.get(&Key::new("", name))
    }

    /// Whether Works can be stored for a cluster.
    pub(crate) fn has_execution_namespace(&self, cluster: &str) -> bool {
        self.namespace(&execution_namespace(cluster)).is_some_and(|namespace| !is_deleting(&namespace))
    }

    /// Whether a policy or a binding names a kind, which is then watched.
    pub(crate) fn names_kind(&self, gvk: &Gvk) -> bool {
        let term = index::names_kind(gvk);
        !self.options.scope.skips_kind(gvk) && (self.caches.policies.any(&term) || self.caches.bindings.any(&term))
    }

    /// The version of a kind that the hub prefers, if that is another one.
    pub(crate) fn better_version(&self, gvk: &Gvk) -> Option<Gvk> {
        let catalog = self.templates.source().discovery.latest();
        let preferred = &catalog.preferred(gvk.group(), &gvk.kind)?.resource;
        (preferred.api_version != gvk.api_version).then(|| Gvk::new(&preferred.api_version, &preferred.kind))
    }

    pub(crate) fn binding_of(&self, template: &ObjectId) -> Option<Arc<ResourceBinding>> {
        self.caches.bindings.find(&[index::binds(template)]).into_iter().next()
    }

    /// A binding from the first list may be older than what has been made from it.
    pub(crate) async fn confirm(&self, binding: &ResourceBinding) -> Result<(), ReconcileError> {
        let key = Key::of(binding);
        match self.caches.bindings.store(&key).confirms(&key, &binding.metadata).await? {
            true => Ok(()),
            false => Err(ReconcileError::Waiting(format!("the latest version of binding {key}"))),
        }
    }

    /// The Works that came from the binding at `key`, which may be gone or have been recreated.
    pub(crate) fn works_of(&self, key: &Key, binding: Option<&ResourceBinding>) -> Vec<Arc<Work>> {
        self.work_keys_of(key, binding).iter().filter_map(|key| self.caches.works.get(key)).collect()
    }

    pub(crate) fn work_keys_of(&self, key: &Key, binding: Option<&ResourceBinding>) -> Vec<Key> {
        let by_id = binding.and_then(|binding| binding::id(&binding.metadata)).map(index::binding_id);
        by_id.into_iter().chain([index::works_of(key)]).flat_map(|term| self.caches.works.keys(&term)).collect()
    }

    /// Includes every override policy that can select the object.
    pub(crate) fn overrides_for(&self, object: &Value) -> Vec<Arc<OverridePolicy>> {
        self.caches.overrides.find(&lookup::object_terms(&Selectable::of(object), ByLabels::No))
    }
}

pub(crate) fn is_ready(cluster: &Cluster) -> bool {
    cluster.status.as_ref().is_some_and(|status| status.conditions.is_true(READY))
}

pub(crate) fn is_deleting(object: &Value) -> bool {
    !object.at(&["metadata", "deletionTimestamp"]).is_null()
}

pub(crate) fn now() -> Time {
    jiff::Timestamp::now().into()
}

/// How long ago an object's deletion was asked for.
pub(crate) fn deleting_for(meta: &ObjectMeta) -> Option<std::time::Duration> {
    let since = meta.deletion_timestamp.as_ref()?.0;
    Some(jiff::Timestamp::now().duration_since(since).try_into().unwrap_or_default())
}

pub(crate) fn fresh_id() -> String {
    uuid::Uuid::new_v4().to_string()
}
