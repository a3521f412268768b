//! What a decision may read of the hub.

use std::sync::Arc;

use async_trait::async_trait;
use keelson_api::{
    cluster::Cluster,
    networking::MultiClusterService,
    policy::{OverridePolicy, ResourceSelector},
    quota::FederatedResourceQuota,
    rollout::RolloutRevision,
    strategy::{Release, RolloutStrategy},
    work::{ResourceBinding, Work},
};
use keelson_core::{
    binding::{self, dependency},
    cluster::estimate::RoomQuestion,
    envelope,
    object::{Gvk, ObjectExt, ObjectId, meta::MetaExt, names::execution_namespace, selector::Selectable},
    policy::claim::{Claim, Policy},
    rollout::gate::{GateAnswer, GateRequest},
    schedule::{self, ClusterInfo, ClusterLimit},
    services,
    work::render,
};
use keelson_interpreter::Interpreter;
use keelson_runtime::{Key, api, cache::Indexed, discovery::Catalog};
use serde_json::Value;

use crate::{Assumptions, Settings, Template, index};

pub fn key_of(id: &ObjectId) -> Key {
    Key::new(&id.namespace, &id.name)
}

pub fn key_of_policy(claim: &Claim) -> Key {
    Key::new(&claim.namespace, &claim.name)
}

pub fn object_id(gvk: &Gvk, key: &Key) -> ObjectId {
    ObjectId { gvk: gvk.clone(), namespace: key.namespace().into(), name: key.name().into() }
}

pub fn priority_class_kind() -> Gvk {
    Gvk::new("scheduling.k8s.io/v1", "PriorityClass")
}

/// Asks members how much room they have.
#[async_trait]
pub trait Estimator: Send + Sync {
    /// `None` if the member gives no answer in time.
    async fn room(&self, cluster: &str, question: RoomQuestion) -> Option<i64>;
}

/// What is known of the templates of one kind. Only `Listed` can show that a template doesn't exist.
pub enum Templates {
    /// The kind has yet to be listed.
    Pending,
    /// Holds the cause, worded to follow "the hub": "does not serve example.com/v1 Widget".
    Unavailable(String),
    Listed(Arc<dyn Indexed<Template>>),
}

impl Templates {
    pub fn listed(self) -> Option<Arc<dyn Indexed<Template>>> {
        match self {
            Self::Listed(templates) => Some(templates),
            Self::Pending | Self::Unavailable(_) => None,
        }
    }
}

/// Why it is not known whether an object exists.
#[derive(Debug, thiserror::Error)]
pub enum FetchError {
    #[error(transparent)]
    Api(#[from] api::Error),
    #[error("waiting for the hub to say whether it serves {0}")]
    UnknownKind(Gvk),
}

/// A hub's objects, from live caches or from a snapshot.
///
/// A cluster-scoped policy or binding is read as its namespaced twin with no namespace. The `fetch_` methods read past
/// any cache: a deletion must not rest on a cache alone.
#[async_trait]
pub trait HubView: Send + Sync {
    fn settings(&self) -> &Settings;
    fn interpreter(&self) -> &Interpreter;
    /// The kinds that the hub served when it was last asked.
    fn catalog(&self) -> Arc<Catalog>;
    /// False while another process, such as karmada-scheduler, holds the scheduler's Lease.
    fn holds_scheduler_lease(&self) -> bool;

    fn clusters(&self) -> &dyn Indexed<Cluster>;
    /// Every cluster, in the form that the scheduler reads.
    fn cluster_infos(&self) -> Vec<Arc<ClusterInfo>>;
    fn namespaces(&self) -> &dyn Indexed<Value>;
    fn policies(&self) -> &dyn Indexed<Policy>;
    fn overrides(&self) -> &dyn Indexed<OverridePolicy>;
    fn bindings(&self) -> &dyn Indexed<ResourceBinding>;
    fn works(&self) -> &dyn Indexed<Work>;
    fn strategies(&self) -> &dyn Indexed<RolloutStrategy>;
    fn revisions(&self) -> &dyn Indexed<RolloutRevision>;
    fn releases(&self) -> &dyn Indexed<Release>;
    /// The quotas that are enforced in a namespace.
    fn enforced_quotas(&self, namespace: &str) -> Vec<Arc<FederatedResourceQuota>>;
    /// `None` while the gate MultiClusterService is off.
    fn multi_cluster_services(&self) -> Option<&dyn Indexed<MultiClusterService>>;
    fn templates(&self, gvk: &Gvk) -> Templates;
    /// What a rollout's gate last said. This never waits for the gate.
    fn gate_answer(&self, request: &GateRequest) -> GateAnswer;

    async fn fetch_binding(&self, key: &Key) -> Result<Option<Arc<ResourceBinding>>, api::Error>;
    async fn fetch_revision(&self, key: &Key) -> Result<Option<Arc<RolloutRevision>>, api::Error>;
    async fn fetch_release(&self, key: &Key) -> Result<Option<Arc<Release>>, api::Error>;
    /// Reads the template in whichever version the hub serves. `None` too if it serves none.
    async fn fetch_template(&self, id: &ObjectId) -> Result<Option<Value>, FetchError>;

    /// `None` if it is turned off, and in a snapshot.
    fn estimator(&self) -> Option<&dyn Estimator> {
        None
    }

    /// `None` without overcommit protection, and in a snapshot.
    fn assumptions(&self) -> Option<&Assumptions> {
        None
    }

    fn cluster(&self, name: &str) -> Option<Arc<Cluster>> {
        self.clusters().get(&Key::new("", name))
    }

    /// The cluster, unless it is absent or is being deleted.
    fn cluster_unless_deleting(&self, name: &str) -> Option<Arc<Cluster>> {
        self.cluster(name).filter(|cluster| !cluster.metadata.is_deleting())
    }

    /// The cluster, if it can be given a Work now.
    fn cluster_accepting_works(&self, name: &str) -> Option<Arc<Cluster>> {
        if self.has_execution_namespace(name) { self.cluster_unless_deleting(name) } else { None }
    }

    fn namespace(&self, name: &str) -> Option<Arc<Value>> {
        self.namespaces().get(&Key::new("", name))
    }

    /// Whether the namespace may exist, and have a limit, though it isn't in the cache yet.
    fn awaits_namespace(&self, _name: &str) -> bool {
        false
    }

    /// The clusters that a namespace may use, if it may not use all.
    fn cluster_limit(&self, namespace: &str) -> Option<ClusterLimit> {
        ClusterLimit::of(&*self.namespace(namespace)?)
    }

    /// Whether the cluster's execution namespace exists, and is not being deleted.
    fn has_execution_namespace(&self, cluster: &str) -> bool {
        self.namespace(&execution_namespace(cluster)).is_some_and(|namespace| !namespace.is_deleting())
    }

    /// Whether this process is the one to schedule the binding.
    fn is_scheduler_for(&self, binding: &ResourceBinding) -> bool {
        self.holds_scheduler_lease() && schedule::is_for_scheduler(binding, &self.settings().scheduler_name)
    }

    /// Whether a policy, a binding or a MultiClusterService names the kind, or it is an envelope. A manager watches those
    /// kinds as templates.
    fn is_kind_in_use(&self, gvk: &Gvk) -> bool {
        let is_shared = |all: &dyn Indexed<MultiClusterService>| {
            *gvk == services::service_kind() && all.any(&index::services::any())
        };
        !self.settings().scope.skips_kind(gvk)
            && (envelope::is_envelope_kind(&gvk.api_version, &gvk.kind)
                || self.multi_cluster_services().is_some_and(is_shared)
                || self.policies().any(&index::policies::selecting_kind(gvk))
                || self.bindings().any(&index::bindings::using_kind(gvk)))
    }

    /// The version of a kind that the hub prefers, if that is not `gvk` itself.
    fn preferred_version(&self, gvk: &Gvk) -> Option<Gvk> {
        let catalog = self.catalog();
        let preferred = &catalog.preferred(gvk.group(), &gvk.kind)?.resource;
        (preferred.api_version != gvk.api_version).then(|| Gvk::new(&preferred.api_version, &preferred.kind))
    }

    /// The version in which templates of a kind are acted on. Every version shows the same objects, so if the preferred
    /// one is in use too, the others give way to it.
    fn active_version(&self, gvk: &Gvk) -> Gvk {
        self.preferred_version(gvk).filter(|preferred| self.is_kind_in_use(preferred)).unwrap_or_else(|| gvk.clone())
    }

    /// `None` too while the template's kind is not listed.
    fn template(&self, id: &ObjectId) -> serde_json::Result<Option<Value>> {
        let cached = self.templates(&id.gvk).listed().and_then(|templates| templates.get(&key_of(id)));
        cached.map(|template| template.object.parse()).transpose()
    }

    /// The listed templates of a kind, in that version and in the preferred one, and the envelopes that hold
    /// such objects. An empty namespace or name matches
    /// any, and a cluster-scoped template matches every namespace.
    fn matching_templates(&self, gvk: &Gvk, namespace: &str, name: &str) -> Vec<ObjectId> {
        let mut ids = self.envelopes_holding(gvk, namespace, name);
        for gvk in self.preferred_version(gvk).iter().chain([gvk]) {
            let Some(templates) = self.templates(gvk).listed() else { continue };
            let scopes = [namespace, ""].into_iter();
            let keys = match (namespace, name) {
                ("", "") => templates.all_keys(),
                ("", _) => templates.keys(&index::templates::named(name)),
                (_, "") => scopes.flat_map(|scope| templates.keys(&index::templates::in_namespace(scope))).collect(),
                _ => scopes.map(|scope| Key::new(scope, name)).filter(|key| templates.contains(key)).collect(),
            };
            ids.extend(keys.iter().map(|key| object_id(gvk, key)));
        }
        ids
    }

    /// The envelopes that hold an object of the kind. An empty namespace or name matches any.
    fn envelopes_holding(&self, gvk: &Gvk, namespace: &str, name: &str) -> Vec<ObjectId> {
        let mut ids = Vec::new();
        for kind in envelope::kinds() {
            let Some(envelopes) = self.templates(&kind).listed() else { continue };
            let keys = envelopes.keys(&index::templates::holding(gvk, name));
            let in_reach = keys.iter().filter(|key| namespace.is_empty() || [namespace, ""].contains(&key.namespace()));
            ids.extend(in_reach.map(|key| object_id(&kind, key)));
        }
        ids
    }

    /// The templates in `namespace`, or with an empty one in any, that have a label which the selector requires. `None` if
    /// it requires none, or the index can't tell.
    fn templates_with_required_label(&self, selector: &ResourceSelector, namespace: &str) -> Option<Vec<ObjectId>> {
        let gvk = Gvk::new(&selector.api_version, &selector.kind);
        if self.preferred_version(&gvk).is_some() {
            return None;
        }
        let keys = self.templates(&gvk).listed()?.keys(&index::templates::with_required_label(selector)?);
        let in_reach = keys.iter().filter(|key| namespace.is_empty() || [namespace, ""].contains(&key.namespace()));
        Some(in_reach.map(|key| object_id(&gvk, key)).chain(self.envelopes_holding(&gvk, namespace, "")).collect())
    }

    /// The templates that a binding's list of dependencies can refer to.
    fn possible_dependencies(&self, parent: &ResourceBinding) -> Vec<ObjectId> {
        let matching = dependency::listed(parent).into_iter().flat_map(|needed| {
            self.matching_templates(&Gvk::new(&needed.api_version, &needed.kind), &needed.namespace, &needed.name)
        });
        matching.collect()
    }

    /// The templates whose bindings follow the binding at `parent` now.
    fn current_dependencies(&self, parent: &Key) -> Vec<ObjectId> {
        let followers = self.bindings().find(&[index::bindings::required_by(parent)]);
        followers.iter().map(|follower| ObjectId::from(&follower.spec.resource)).collect()
    }

    /// The policy that has claimed a template or a binding, if it exists.
    fn claiming_policy(&self, claim: Option<Claim>) -> Option<Arc<Policy>> {
        self.policies().get(&key_of_policy(&claim?))
    }

    /// Includes every override policy that can select the object.
    fn overrides_for(&self, object: &Value) -> Vec<Arc<OverridePolicy>> {
        self.overrides().find(&index::overrides::may_select(&Selectable::of(object)))
    }

    fn binding_of(&self, template: &ObjectId) -> Option<Arc<ResourceBinding>> {
        self.bindings().keys(&index::bindings::of_template(template)).first().and_then(|key| self.bindings().get(key))
    }

    /// The binding, unless it is absent or is being deleted.
    fn binding_unless_deleting(&self, key: &Key) -> Option<Arc<ResourceBinding>> {
        self.bindings().get(key).filter(|binding| !binding.metadata.is_deleting())
    }

    /// The keys of the bindings that a Work came from, which need not exist any more.
    fn bindings_of_work(&self, work: &Work) -> Vec<Key> {
        match (render::binding_of(&work.metadata), render::binding_id(&work.metadata)) {
            (Some((namespace, name)), _) => vec![Key::new(namespace, name)],
            (None, Some(id)) => self.bindings().keys(&index::bindings::with_id(id)),
            (None, None) => Vec::new(),
        }
    }

    /// The template that a Work came from. Once its binding has gone, that is taken to be the Work's own object.
    fn templates_of_work(&self, work: &Work) -> Vec<ObjectId> {
        let bindings = self.bindings_of_work(work).into_iter().filter_map(|key| self.bindings().get(&key));
        let templates: Vec<_> = bindings.map(|binding| ObjectId::from(&binding.spec.resource)).collect();
        if templates.is_empty() { Vec::from_iter(render::object_of(work)) } else { templates }
    }

    /// The keys of the Works that came from the binding, or from an earlier one of the same name.
    fn work_keys_of(&self, binding: &ResourceBinding) -> Vec<Key> {
        let by_id = binding::id(&binding.metadata).map(index::works::of_binding_id);
        let by_name = index::works::of_binding(&Key::of(binding));
        by_id.into_iter().chain([by_name]).flat_map(|index_key| self.works().keys(&index_key)).collect()
    }

    fn works_of(&self, binding: &ResourceBinding) -> Vec<Arc<Work>> {
        self.work_keys_of(binding).iter().filter_map(|key| self.works().get(key)).collect()
    }
}
