//! The objects that a command has read from a hub. They can be edited in memory to try out a change, and turned into a
//! [`Snapshot`] for the controllers' stages.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use k8s_openapi::api::core::v1::{Namespace, Service};
use keelson_api::{
    cluster::Cluster,
    config::{ResourceInterpreterCustomization, ResourceInterpreterWebhookConfiguration},
    networking::MultiClusterService,
    policy::{ClusterOverridePolicy, ClusterPropagationPolicy, OverridePolicy, PropagationPolicy},
    quota::FederatedResourceQuota,
    rollout::RolloutRevision,
    strategy::{Release, RolloutStrategy},
    work::{ResourceBinding, Work},
};
use keelson_core::{
    binding, envelope,
    object::{Gvk, ObjectExt, ObjectId, meta, meta::MetaExt},
    work::{self, render},
};
use keelson_runtime::{Key, api::Detail};
use keelson_state::{Settings, Snapshot, Template, object_id, priority_class_kind};
use serde_json::Value;

use crate::{
    Error, Reader,
    error::default_if_forbidden,
    reader::{gvk_of, id_of, in_namespace, named},
};

/// Identifies a stored object. It has no version, because every version of a kind names the same object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ObjectKey {
    pub(crate) group: String,
    pub(crate) kind: String,
    pub(crate) namespace: String,
    pub(crate) name: String,
}

impl ObjectKey {
    pub(crate) fn new(gvk: &Gvk, namespace: &str, name: &str) -> Self {
        Self { group: gvk.group().into(), kind: gvk.kind.clone(), namespace: namespace.into(), name: name.into() }
    }

    pub(crate) fn of(object: &Value) -> Self {
        Self::new(&object.gvk(), object.namespace(), object.name())
    }

    pub(crate) fn of_namespace(name: &str) -> Self {
        Self::new(&gvk_of::<Namespace>(), "", name)
    }

    /// The object's namespace, or its own name if it is a Namespace.
    pub(crate) fn enclosing_namespace(&self) -> &str {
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

impl From<&ObjectId> for ObjectKey {
    fn from(id: &ObjectId) -> Self {
        Self::new(&id.gvk, &id.namespace, &id.name)
    }
}

/// Identifies the copy of an object in one member.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CopyKey {
    pub(crate) cluster: String,
    pub(crate) object: ObjectKey,
}

impl CopyKey {
    pub(crate) fn of(work: &Work) -> Option<Self> {
        let cluster = work::cluster_of(work)?.into();
        Some(Self { cluster, object: (&render::object_of(work)?).into() })
    }
}

pub(crate) struct HubObjects<'a> {
    pub(crate) reader: &'a Reader,
    pub(crate) settings: &'a Settings,
    /// The namespace that is read, or empty for the whole hub.
    namespace: String,
    /// The namespaces to simulate, or `None` for all. If every edit is namespaced, the other namespaces can't change,
    /// and skipping them saves interpreter calls.
    pub(crate) simulated_namespaces: Option<BTreeSet<String>>,
    /// What people write: templates, policies, Clusters and interpreter rules.
    pub(crate) stored: BTreeMap<ObjectKey, Value>,
    /// The templates that are nested too deeply to be in `stored`.
    too_deep: Vec<(Gvk, Arc<Template>)>,
    /// The objects in `stored` that came from files.
    edited: BTreeSet<ObjectKey>,
    /// The bindings, keyed by their templates.
    pub(crate) bindings: BTreeMap<ObjectKey, Arc<ResourceBinding>>,
    pub(crate) revisions: Vec<Arc<RolloutRevision>>,
    releases: Vec<Arc<Release>>,
    pub(crate) works: BTreeMap<CopyKey, Arc<Work>>,
    /// The hub's Services, for resolving interpreter webhooks. They are kept apart from `stored`, so that edits don't
    /// affect them.
    pub(crate) services: Vec<Value>,
    /// The kinds that have been read, each with its version.
    kinds: BTreeMap<ObjectKey, Gvk>,
    /// The objects that have been removed in memory. An entry with no name stands for a whole kind.
    removed: BTreeSet<ObjectKey>,
    removed_uids: BTreeSet<String>,
    /// The user may read only `namespace`. Stand-ins take the place of the rest.
    pub(crate) is_tenant: bool,
    /// Whether the Clusters are stand-ins, which have nothing but their names.
    pub(crate) are_clusters_hidden: bool,
}

impl<'a> HubObjects<'a> {
    /// Reads the Clusters, Namespaces, policies, strategies and interpreter rules that apply in a namespace. Templates,
    /// bindings and Works are read by the other methods.
    pub(crate) async fn read(hub: &'a Reader, settings: &'a Settings, namespace: &str) -> Result<Self, Error> {
        let mut objects = Self::new(hub, settings, namespace, false);
        objects.read_rules(&[gvk_of::<Cluster>(), gvk_of::<Namespace>()]).await?;
        Ok(objects)
    }

    /// As [`Self::read`], for one object. It has no other Namespace than the object's, and only the Clusters that are
    /// named, if any are.
    pub(crate) async fn read_for_object(
        hub: &'a Reader,
        settings: &'a Settings,
        id: &ObjectId,
        clusters: Option<&BTreeSet<String>>,
    ) -> Result<Self, Error> {
        let mut objects = Self::new(hub, settings, &id.namespace, false);
        objects.read_rules(&Vec::from_iter(clusters.is_none().then(gvk_of::<Cluster>))).await?;
        objects.read_named::<Namespace>([ObjectKey::from(id).enclosing_namespace()]).await?;
        if let Some(names) = clusters {
            objects.read_named::<Cluster>(names.iter().map(String::as_str)).await?;
        }
        Ok(objects)
    }

    /// Reads some objects of a cluster-scoped kind, which then counts as read. It takes the same right as a whole list.
    async fn read_named<K: kube::Resource<DynamicType = ()>>(
        &mut self,
        names: impl IntoIterator<Item = &str>,
    ) -> Result<(), Error> {
        let gvk = gvk_of::<K>();
        let lists = names.into_iter().map(|name| self.reader.list::<Value>(&gvk, named("", name), Detail::Whole));
        let found = futures::future::try_join_all(lists).await?;
        self.stored.extend(found.into_iter().flatten().map(|object| (ObjectKey::of(&object), object)));
        self.kinds.insert(ObjectKey::kind_of(&gvk), gvk);
        Ok(())
    }

    /// As [`Self::read`] and [`Self::read_bindings`], as far as the user may read.
    pub(crate) async fn read_as_tenant(
        hub: &'a Reader,
        settings: &'a Settings,
        namespace: &str,
    ) -> Result<Self, Error> {
        let mut objects = Self::new(hub, settings, namespace, true);
        objects.read_rules(&[gvk_of::<Cluster>(), gvk_of::<Namespace>()]).await?;
        let cluster_count = objects.of_kind(&gvk_of::<Cluster>()).count();
        objects.are_clusters_hidden = cluster_count == 0;
        let own: Option<Value> =
            default_if_forbidden(hub.get(&id_of::<Namespace>("", namespace)).await, &mut Vec::new())?;
        objects.stored.extend(own.map(|own| (ObjectKey::of(&own), own)));
        objects.read_bindings().await?;
        objects.add_stand_ins(namespace);
        Ok(objects)
    }

    fn new(hub: &'a Reader, settings: &'a Settings, namespace: &str, is_tenant: bool) -> Self {
        Self {
            is_tenant,
            are_clusters_hidden: false,
            reader: hub,
            settings,
            namespace: namespace.into(),
            simulated_namespaces: None,
            stored: BTreeMap::new(),
            too_deep: Vec::new(),
            edited: BTreeSet::new(),
            bindings: BTreeMap::new(),
            revisions: Vec::new(),
            releases: Vec::new(),
            works: BTreeMap::new(),
            services: Vec::new(),
            kinds: BTreeMap::new(),
            removed: BTreeSet::new(),
            removed_uids: BTreeSet::new(),
        }
    }

    /// Reads the policies, strategies and interpreter rules, and at the same time the kinds in `also`.
    async fn read_rules(&mut self, also: &[Gvk]) -> Result<(), Error> {
        let mut kinds = BTreeSet::from([
            gvk_of::<PropagationPolicy>(),
            gvk_of::<ClusterPropagationPolicy>(),
            gvk_of::<OverridePolicy>(),
            gvk_of::<ClusterOverridePolicy>(),
            gvk_of::<RolloutStrategy>(),
            gvk_of::<ResourceInterpreterCustomization>(),
            gvk_of::<ResourceInterpreterWebhookConfiguration>(),
        ]);
        kinds.extend(also.iter().cloned());
        kinds.extend(self.settings.enforces_quotas.then(gvk_of::<FederatedResourceQuota>));
        kinds.extend(self.settings.multi_cluster_services.then(gvk_of::<MultiClusterService>));
        kinds.extend((self.settings.schedules_by_priority && !self.is_tenant).then(priority_class_kind));
        // Fails if the server is not a hub, where the lists would otherwise just be empty.
        self.reader.api(&gvk_of::<PropagationPolicy>())?;
        self.read_kinds(&kinds).await?;
        self.read_services().await
    }

    pub(crate) async fn read_services(&mut self) -> Result<(), Error> {
        if self.of_kind(&gvk_of::<ResourceInterpreterWebhookConfiguration>()).next().is_some() && !self.is_tenant {
            self.services = self.reader.list(&gvk_of::<Service>(), in_namespace(""), Detail::Whole).await?;
        }
        Ok(())
    }

    pub(crate) async fn read_bindings(&mut self) -> Result<(), Error> {
        let by_template =
            |binding: ResourceBinding| (ObjectKey::from(&ObjectId::from(&binding.spec.resource)), Arc::new(binding));
        self.bindings = self.reader.bindings(&self.namespace).await?.into_iter().map(by_template).collect();
        if self.is_tenant {
            return Ok(());
        }
        let revisions = self.reader.all::<RolloutRevision>(in_namespace(&self.namespace)).await?;
        self.revisions = revisions.into_iter().map(Arc::new).collect();
        if !self.revisions.is_empty() {
            let releases = self.reader.all::<Release>(in_namespace(&self.namespace)).await?;
            self.releases = releases.into_iter().map(Arc::new).collect();
        }
        Ok(())
    }

    pub(crate) async fn read_works(&mut self) -> Result<(), Error> {
        let works = self.reader.all::<Work>(in_namespace("")).await?.into_iter();
        self.works = works.filter_map(|work| Some((CopyKey::of(&work)?, Arc::new(work)))).collect();
        Ok(())
    }

    /// A role that was written before there were envelopes can't list them. That matters only if some are placed.
    pub(crate) async fn read_envelopes(&mut self) -> Result<(), Error> {
        let are_placed = self.bindings.values().any(|binding| binding::enveloped(binding).is_some());
        match self.read_kinds(&envelope::kinds().into()).await {
            Err(error) if error.is_forbidden() && !are_placed => Ok(()),
            outcome => outcome.map(drop),
        }
    }

    /// Lists the kinds that haven't been listed yet, and returns whether there were any. Of several versions of one
    /// kind, it lists the one that the manager would act on.
    pub(crate) async fn read_kinds(&mut self, wanted: &BTreeSet<Gvk>) -> Result<bool, Error> {
        let mut chosen = BTreeMap::new();
        for gvk in wanted.iter().filter(|gvk| !self.has_read(gvk)) {
            if self.reader.served(gvk)?.is_some()
                && (self.is_preferred(gvk) || !chosen.contains_key(&ObjectKey::kind_of(gvk)))
            {
                chosen.insert(ObjectKey::kind_of(gvk), gvk.clone());
            }
        }
        let lists = chosen.values().map(async |gvk| {
            let listed = self.reader.list_undecoded(gvk, in_namespace(&self.namespace), Detail::Whole).await;
            if self.is_tenant { default_if_forbidden(listed, &mut Vec::new()) } else { listed }
        });
        for (gvk, objects) in chosen.values().zip(futures::future::try_join_all(lists).await?) {
            for object in objects {
                match self.reader.decode::<Value>(gvk, &object) {
                    Some(object) => drop(self.stored.entry(ObjectKey::of(&object)).or_insert(object)),
                    None => self.too_deep.extend(Template::decode(object).map(|it| (gvk.clone(), Arc::new(it)))),
                }
            }
        }
        let has_read_more = !chosen.is_empty();
        self.kinds.append(&mut chosen);
        self.cascade_deletions();
        Ok(has_read_more)
    }

    pub(crate) fn is_simulated(&self, key: &ObjectKey) -> bool {
        self.simulated_namespaces.as_ref().is_none_or(|namespaces| namespaces.contains(key.enclosing_namespace()))
    }

    pub(crate) fn has_read(&self, gvk: &Gvk) -> bool {
        self.version_read(gvk).is_some()
    }

    pub(crate) fn version_read(&self, gvk: &Gvk) -> Option<&Gvk> {
        self.kinds.get(&ObjectKey::kind_of(gvk))
    }

    /// Whether this is the hub's preferred version of the kind. Any version is, for a kind that the hub doesn't serve
    /// yet.
    pub(crate) fn is_preferred(&self, gvk: &Gvk) -> bool {
        self.reader
            .catalog
            .preferred(gvk.group(), &gvk.kind)
            .is_none_or(|served| served.resource.api_version == gvk.api_version)
    }

    pub(crate) fn of_kind(&self, gvk: &Gvk) -> impl Iterator<Item = &Value> + use<'_> {
        let first = ObjectKey::kind_of(gvk);
        let rest = self.stored.range(first.clone()..);
        rest.take_while(move |(key, _)| (&key.group, &key.kind) == (&first.group, &first.kind))
            .map(|(_, object)| object)
    }

    /// Builds a snapshot of the objects as they are now. Works that are being deleted are left out.
    pub(crate) fn snapshot(&self) -> Result<Snapshot, Error> {
        let catalog = self.reader.catalog.clone();
        let (mut snapshot, unreadable) =
            Snapshot::of_readable(self.settings.clone(), catalog, self.stored.values(), &self.services);
        snapshot.knows_only_cluster_names = self.are_clusters_hidden;
        for object in unreadable {
            if self.edited.contains(&ObjectKey::from(&*object.id)) {
                return Err(object.into());
            }
            self.reader.note_unreadable(&object);
        }
        for (gvk, template) in &self.too_deep {
            let key = ObjectKey::from(&object_id(gvk, template.object.key()));
            if !self.is_removed(&key) && !self.edited.contains(&key) {
                snapshot.put_unreadable_template(gvk, template.clone());
            }
        }
        for gvk in self.kinds.values() {
            snapshot.mark_listed(gvk);
        }
        for binding in self.bindings.values() {
            snapshot.bindings.insert(&Key::of(&**binding), binding.clone());
        }
        for revision in &self.revisions {
            snapshot.revisions.insert(&Key::of(&**revision), revision.clone());
        }
        for release in &self.releases {
            snapshot.releases.insert(&Key::of(&**release), release.clone());
        }
        for work in self.works.values().filter(|work| !work.metadata.is_deleting()) {
            snapshot.works.insert(&Key::of(&**work), work.clone());
        }
        Ok(snapshot)
    }

    pub(crate) fn namespace(&self, name: &str) -> Option<&Value> {
        self.stored.get(&ObjectKey::of_namespace(name))
    }

    pub(crate) fn put(&mut self, object: Value) {
        self.edited.insert(ObjectKey::of(&object));
        self.stored.insert(ObjectKey::of(&object), object);
    }

    /// Removes an object in memory, and cascades as a cluster would: to a namespace's contents, a CRD's objects and an
    /// owner's dependents.
    pub(crate) fn remove(&mut self, object: &Value) {
        self.removed.insert(ObjectKey::of(object));
        self.removed_uids.insert(object.uid().into());
        if object.group_kind() == ("apiextensions.k8s.io", "CustomResourceDefinition") {
            let version = format!("{}/any", object.str_at(&["spec", "group"]));
            self.removed.insert(ObjectKey::kind_of(&Gvk::new(&version, object.str_at(&["spec", "names", "kind"]))));
        }
        self.cascade_deletions();
    }

    pub(crate) fn is_removed(&self, key: &ObjectKey) -> bool {
        let namespace = ObjectKey::of_namespace(&key.namespace);
        [key, &key.without_name(), &namespace].iter().any(|key| self.removed.contains(key))
    }

    fn cascade_deletions(&mut self) {
        while !self.removed.is_empty() {
            let is_orphan = |object: &Value| {
                let owners = meta::of(object).owner_references.unwrap_or_default();
                !owners.is_empty() && owners.iter().all(|owner| self.removed_uids.contains(&owner.uid))
            };
            let deleted = self.stored.iter().filter(|(key, object)| self.is_removed(key) || is_orphan(object));
            let deleted: Vec<_> = deleted.map(|(key, _)| key.clone()).collect();
            if deleted.is_empty() {
                return;
            }
            let gone = deleted.iter().filter_map(|key| self.stored.remove(key));
            self.removed_uids.extend(gone.map(|object| object.uid().to_owned()));
        }
    }
}
