//! The objects that a command has read from a hub. They can be edited to ask "what if", and are decided on as a
//! [`Snapshot`].

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use k8s_openapi::api::core::v1::{Namespace, Service};
use keelson_api::{
    cluster::Cluster,
    config::{ResourceInterpreterCustomization, ResourceInterpreterWebhookConfiguration},
    policy::{ClusterOverridePolicy, ClusterPropagationPolicy, OverridePolicy, PropagationPolicy},
    rollout::{RolloutRevision, RolloutStrategy},
    work::{ResourceBinding, Work},
};
use keelson_core::{
    object::{Gvk, ObjectExt, ObjectId, meta, meta::MetaExt, names},
    work::render,
};
use keelson_runtime::{Key, api::Detail};
use keelson_state::{Settings, Snapshot};
use serde_json::Value;

use crate::{
    Error, Reader,
    reader::{gvk_of, within},
};

/// Names a stored object, which every version of its kind shares.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Address {
    pub(crate) group: String,
    pub(crate) kind: String,
    pub(crate) namespace: String,
    pub(crate) name: String,
}

impl Address {
    pub(crate) fn new(gvk: &Gvk, namespace: &str, name: &str) -> Self {
        Self { group: gvk.group().into(), kind: gvk.kind.clone(), namespace: namespace.into(), name: name.into() }
    }

    pub(crate) fn of(object: &Value) -> Self {
        Self::new(&object.gvk(), object.namespace(), object.name())
    }

    pub(crate) fn of_namespace(name: &str) -> Self {
        Self::new(&gvk_of::<Namespace>(), "", name)
    }

    /// Its namespace. A Namespace is its own.
    pub(crate) fn home(&self) -> &str {
        if self.is_namespace() { &self.name } else { &self.namespace }
    }

    pub(crate) fn is_namespace(&self) -> bool {
        self.group.is_empty() && self.kind == "Namespace"
    }

    fn kind_of(gvk: &Gvk) -> Self {
        Self::new(gvk, "", "")
    }

    fn without_name(&self) -> Self {
        Self { namespace: String::new(), name: String::new(), ..self.clone() }
    }
}

impl From<&ObjectId> for Address {
    fn from(id: &ObjectId) -> Self {
        Self::new(&id.gvk, &id.namespace, &id.name)
    }
}

/// An object in a member.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    pub(crate) cluster: String,
    pub(crate) object: Address,
}

impl Place {
    pub(crate) fn of(work: &Work) -> Option<Self> {
        let cluster = names::cluster_of(work.metadata.namespace.as_deref()?)?.into();
        Some(Self { cluster, object: (&render::object_of(work)?).into() })
    }
}

pub(crate) struct HubReading<'a> {
    pub(crate) hub: &'a Reader,
    pub(crate) settings: &'a Settings,
    /// Empty for the whole hub.
    namespace: String,
    /// The namespaces in which something is edited, if nothing cluster-wide is. Only those need the interpreter.
    pub(crate) focus: Option<BTreeSet<String>>,
    /// What people write: templates, policies, Clusters and interpreter rules.
    pub(crate) objects: BTreeMap<Address, Value>,
    /// By their templates.
    pub(crate) bindings: BTreeMap<Address, Arc<ResourceBinding>>,
    pub(crate) revisions: Vec<Arc<RolloutRevision>>,
    pub(crate) works: BTreeMap<Place, Arc<Work>>,
    /// The Services of interpreter webhooks, as they really are.
    pub(crate) services: Vec<Value>,
    /// The kinds that have been read, each with its version.
    kinds: BTreeMap<Address, Gvk>,
    /// Objects, and with no name whole kinds.
    removed: BTreeSet<Address>,
    removed_uids: BTreeSet<String>,
}

impl<'a> HubReading<'a> {
    /// Reads the rules that apply in a namespace, and no template, binding or Work yet.
    pub(crate) async fn read(hub: &'a Reader, settings: &'a Settings, namespace: &str) -> Result<Self, Error> {
        let mut reading = Self {
            hub,
            settings,
            namespace: namespace.into(),
            focus: None,
            objects: BTreeMap::new(),
            bindings: BTreeMap::new(),
            revisions: Vec::new(),
            works: BTreeMap::new(),
            services: Vec::new(),
            kinds: BTreeMap::new(),
            removed: BTreeSet::new(),
            removed_uids: BTreeSet::new(),
        };
        let rules = [
            gvk_of::<Cluster>(),
            gvk_of::<Namespace>(),
            gvk_of::<PropagationPolicy>(),
            gvk_of::<ClusterPropagationPolicy>(),
            gvk_of::<OverridePolicy>(),
            gvk_of::<ClusterOverridePolicy>(),
            gvk_of::<RolloutStrategy>(),
            gvk_of::<ResourceInterpreterCustomization>(),
            gvk_of::<ResourceInterpreterWebhookConfiguration>(),
        ];
        hub.api(&gvk_of::<PropagationPolicy>())?;
        reading.read_kinds(&rules.into()).await?;
        reading.read_services().await?;
        Ok(reading)
    }

    pub(crate) async fn read_services(&mut self) -> Result<(), Error> {
        if self.of_kind(&gvk_of::<ResourceInterpreterWebhookConfiguration>()).next().is_some() {
            self.services = self.hub.list(&gvk_of::<Service>(), within(""), Detail::Whole).await?;
        }
        Ok(())
    }

    pub(crate) async fn read_bindings(&mut self) -> Result<(), Error> {
        let by_template =
            |binding: ResourceBinding| (Address::from(&ObjectId::from(&binding.spec.resource)), Arc::new(binding));
        self.bindings = self.hub.bindings(&self.namespace).await?.into_iter().map(by_template).collect();
        let revisions = self.hub.all::<RolloutRevision>(within(&self.namespace)).await?;
        self.revisions = revisions.into_iter().map(Arc::new).collect();
        Ok(())
    }

    pub(crate) async fn read_works(&mut self) -> Result<(), Error> {
        let works = self.hub.all::<Work>(within("")).await?.into_iter();
        self.works = works.filter_map(|work| Some((Place::of(&work)?, Arc::new(work)))).collect();
        Ok(())
    }

    /// Reads the kinds that it hasn't yet. Of several versions of one, it takes the one that the manager would act on.
    /// Returns whether there were any.
    pub(crate) async fn read_kinds(&mut self, wanted: &BTreeSet<Gvk>) -> Result<bool, Error> {
        let mut chosen = BTreeMap::new();
        for gvk in wanted.iter().filter(|gvk| !self.has_read(gvk)) {
            if self.hub.served(gvk)?.is_some()
                && (self.is_preferred(gvk) || !chosen.contains_key(&Address::kind_of(gvk)))
            {
                chosen.insert(Address::kind_of(gvk), gvk.clone());
            }
        }
        let lists = chosen.values().map(|gvk| self.hub.list::<Value>(gvk, within(&self.namespace), Detail::Whole));
        for object in futures::future::try_join_all(lists).await?.into_iter().flatten() {
            self.objects.entry(Address::of(&object)).or_insert(object);
        }
        let has_read_more = !chosen.is_empty();
        self.kinds.append(&mut chosen);
        self.cascade();
        Ok(has_read_more)
    }

    pub(crate) fn is_in_focus(&self, address: &Address) -> bool {
        self.focus.as_ref().is_none_or(|focus| focus.contains(address.home()))
    }

    pub(crate) fn has_read(&self, gvk: &Gvk) -> bool {
        self.version_read(gvk).is_some()
    }

    pub(crate) fn version_read(&self, gvk: &Gvk) -> Option<&Gvk> {
        self.kinds.get(&Address::kind_of(gvk))
    }

    /// A kind that the hub doesn't serve yet has no better version.
    pub(crate) fn is_preferred(&self, gvk: &Gvk) -> bool {
        self.hub.catalog.preferred(gvk.group(), &gvk.kind).is_none_or(|it| it.resource.api_version == gvk.api_version)
    }

    pub(crate) fn of_kind(&self, gvk: &Gvk) -> impl Iterator<Item = &Value> + use<'_> {
        let first = Address::kind_of(gvk);
        let rest = self.objects.range(first.clone()..);
        rest.take_while(move |(it, _)| (&it.group, &it.kind) == (&first.group, &first.kind)).map(|(_, object)| object)
    }

    /// Leaves out the Works that are being deleted, which are as good as gone.
    pub(crate) fn snapshot(&self) -> Result<Snapshot, Error> {
        let catalog = self.hub.catalog.clone();
        let snapshot = Snapshot::new(self.settings.clone(), catalog, self.objects.values(), &self.services)?;
        self.kinds.values().for_each(|gvk| snapshot.mark_listed(gvk));
        for binding in self.bindings.values() {
            snapshot.bindings.insert(&Key::of(&**binding), binding.clone());
        }
        for revision in &self.revisions {
            snapshot.revisions.insert(&Key::of(&**revision), revision.clone());
        }
        for work in self.works.values().filter(|work| !work.metadata.is_deleting()) {
            snapshot.works.insert(&Key::of(&**work), work.clone());
        }
        Ok(snapshot)
    }

    pub(crate) fn namespace(&self, name: &str) -> Option<&Value> {
        self.objects.get(&Address::of_namespace(name))
    }

    pub(crate) fn put(&mut self, object: Value) {
        self.objects.insert(Address::of(&object), object);
    }

    /// As a server would: with whatever a namespace holds, a CRD defines or an object owns.
    pub(crate) fn remove(&mut self, object: &Value) {
        self.removed.insert(Address::of(object));
        self.removed_uids.insert(object.uid().into());
        if object.group_kind() == ("apiextensions.k8s.io", "CustomResourceDefinition") {
            let version = format!("{}/any", object.str_at(&["spec", "group"]));
            self.removed.insert(Address::kind_of(&Gvk::new(&version, object.str_at(&["spec", "names", "kind"]))));
        }
        self.cascade();
    }

    pub(crate) fn is_removed(&self, address: &Address) -> bool {
        let home = Address::of_namespace(&address.namespace);
        [address, &address.without_name(), &home].iter().any(|it| self.removed.contains(it))
    }

    fn cascade(&mut self) {
        while !self.removed.is_empty() {
            let is_orphan = |object: &Value| {
                let owners = meta::of(object).owner_references.unwrap_or_default();
                !owners.is_empty() && owners.iter().all(|owner| self.removed_uids.contains(&owner.uid))
            };
            let doomed = self.objects.iter().filter(|(address, object)| self.is_removed(address) || is_orphan(object));
            let doomed: Vec<_> = doomed.map(|(address, _)| address.clone()).collect();
            if doomed.is_empty() {
                return;
            }
            let gone = doomed.iter().filter_map(|address| self.objects.remove(address));
            self.removed_uids.extend(gone.map(|object| object.uid().to_owned()));
        }
    }
}
