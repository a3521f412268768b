//! Reads a hub or a member by group, version and kind. Discovery runs once, so kinds that appear later are unknown.

mod watches;

use std::{collections::BTreeSet, sync::Arc};

use k8s_openapi::api::core::v1::ConfigMap;
use keelson_api::work::{ClusterResourceBinding, ResourceBinding, Work};
use keelson_core::{
    binding,
    object::{Gvk, ObjectId, names},
    work::render,
};
use keelson_runtime::{
    Object,
    api::{Api, Detail, Resource},
    cache::Selection,
    client::Connection,
    discovery::{Catalog, Lookup, Served},
    server::Server,
};
pub(crate) use keelson_state::key_of;
use keelson_state::{Settings, UnreadableObject, object_id, parse_or_stand_in};
use parking_lot::Mutex;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use self::watches::Watches;
use crate::{
    Error,
    error::{ErrorContext, default_if_forbidden},
};

/// A client for one API server, with the result of its discovery.
pub struct Reader {
    /// The server's name in error messages.
    pub(crate) name: String,
    server: Server,
    pub(crate) catalog: Arc<Catalog>,
    /// The objects that lists have left out, each with the cause.
    unreadable: Mutex<BTreeSet<String>>,
    /// Set by [`Self::watching`].
    watches: Option<Watches>,
}

/// Selects one namespace, or every namespace if the name is empty.
pub(crate) fn in_namespace(namespace: &str) -> Selection {
    Selection { namespace: Some(namespace.into()), ..Default::default() }
}

/// Selects the objects that have this name, in one namespace or with an empty one in any.
pub(crate) fn named(namespace: &str, name: &str) -> Selection {
    let escaped = name.replace('\\', "\\\\").replace(',', "\\,").replace('=', "\\=");
    Selection { fields: Some(format!("metadata.name={escaped}")), ..in_namespace(namespace) }
}

impl Reader {
    pub async fn new(name: &str, connection: Connection) -> Result<Self, Error> {
        let server = Server::new(name, connection);
        let catalog = server.discover().await.map_err(|error| error.source);
        let catalog = catalog.cannot(|| format!("reach {name} at {}", server.url()))?;
        Ok(Self { name: name.into(), server, catalog, unreadable: Mutex::default(), watches: None })
    }

    /// From now on, whatever is read is watched too, and is read again from memory.
    #[must_use]
    pub fn watching(self) -> Self {
        Self { watches: Some(Watches::default()), ..self }
    }

    /// Returns when something that was read since the last call may have changed. That is at once if it has no working
    /// watch, so a caller has to pause between its reads.
    pub async fn changed(&self) {
        if let Some(watches) = &self.watches {
            watches.changed().await;
        }
    }

    async fn list_watched(&self, served: &Served, selection: &Selection, detail: Detail) -> Option<Vec<Object>> {
        self.watches.as_ref()?.list(Api::new(self.connection(), served.resource.clone()), selection, detail).await
    }

    /// A refusal is the one answer that needs no watch.
    fn unwatched<T>(&self, outcome: Result<T, Error>) -> Result<T, Error> {
        if let Some(watches) = &self.watches
            && !outcome.as_ref().is_err_and(Error::is_forbidden)
        {
            watches.note_direct_read();
        }
        outcome
    }

    pub(crate) fn connection(&self) -> &Connection {
        self.server.connection()
    }

    /// Fails if the server is not a hub, where a report would otherwise just be empty.
    pub fn require_hub(&self) -> Result<(), Error> {
        self.api(&gvk_of::<Work>()).map(drop)
    }

    /// Resolves `kind` as kubectl does: a kind, a plural or a short name, with or without its group.
    pub fn identify(&self, kind: &str, namespace: &str, name: &str) -> Result<ObjectId, Error> {
        let unknown = || Error::UnknownKind { server: self.name.clone(), kind: kind.into() };
        let Served { resource, namespaced, .. } = self.catalog.resolve(kind).ok_or_else(unknown)?;
        let namespace = if *namespaced { namespace } else { "" };
        Ok(ObjectId {
            gvk: Gvk::new(&resource.api_version, &resource.kind),
            namespace: namespace.into(),
            name: name.into(),
        })
    }

    /// The manager's settings, or `None` if no manager has published them or the user may not read them.
    pub async fn settings(&self) -> Result<Option<Settings>, Error> {
        let (namespace, name) = Settings::CONFIG_MAP;
        // They change only when a manager starts, and most users may get them but not watch them.
        let config_maps = self.server.objects(&Resource::of::<ConfigMap>(), namespace);
        let stored: Option<Value> = match config_maps.get(name).await.map_err(Error::from) {
            Err(error) if error.is_forbidden() => None,
            stored => stored?,
        };
        let parse = |stored: Value| serde_json::from_str(stored["data"][Settings::KEY].as_str().unwrap_or_default());
        stored.map(parse).transpose().cannot(|| format!("read the ConfigMap {namespace}/{name}"))
    }

    /// Returns `None` if the kind is not served, and an error if discovery failed for its group.
    pub(crate) fn served(&self, gvk: &Gvk) -> Result<Option<&Served>, Error> {
        match self.catalog.lookup(&gvk.api_version, &gvk.kind) {
            Lookup::Served(served) => Ok(Some(served)),
            Lookup::NotServed => Ok(None),
            Lookup::Unknown => Err(Error::Refused(format!("{} cannot say whether it serves {gvk}", self.name))),
        }
    }

    pub(crate) fn api(&self, gvk: &Gvk) -> Result<Api, Error> {
        let served = self.served(gvk)?.ok_or_else(|| Error::Refused(format!("{} does not serve {gvk}", self.name)))?;
        Ok(Api::new(self.server.connection(), served.resource.clone()))
    }

    pub(crate) async fn get<T: DeserializeOwned>(&self, id: &ObjectId) -> Result<Option<T>, Error> {
        let Some(served) = self.served(&id.gvk)? else { return Ok(None) };
        if let Some(mut found) = self.list_watched(served, &named(&id.namespace, &id.name), Detail::Whole).await {
            return found
                .pop()
                .map(|object| object.parse())
                .transpose()
                .cannot(|| format!("read {id} in {}", self.name));
        }
        self.unwatched(self.server.objects(&served.resource, &id.namespace).get(&id.name).await.map_err(Error::from))
    }

    pub(crate) async fn require(&self, id: &ObjectId) -> Result<Value, Error> {
        self.get(id).await?.ok_or_else(|| Error::NotFound { server: self.name.clone(), object: id.clone().into() })
    }

    /// One sentence for each object that was left out because it can't be decoded, since this was last called.
    pub fn take_unreadable(&self) -> BTreeSet<String> {
        std::mem::take(&mut self.unreadable.lock())
    }

    /// As [`take_unreadable`](Self::take_unreadable), for a reader that several requests share.
    pub fn unreadable(&self) -> BTreeSet<String> {
        self.unreadable.lock().clone()
    }

    pub(crate) fn note_unreadable(&self, unreadable: &UnreadableObject) {
        self.unreadable.lock().insert(unreadable.to_string());
    }

    /// The list is empty if the kind is not served. A cluster-scoped kind is listed whatever the namespace.
    pub(crate) async fn list_undecoded(
        &self,
        gvk: &Gvk,
        mut selection: Selection,
        detail: Detail,
    ) -> Result<Vec<Object>, Error> {
        let Some(served) = self.served(gvk)? else { return Ok(Vec::new()) };
        selection.namespace.take_if(|_| !served.namespaced);
        if let Some(objects) = self.list_watched(served, &selection, detail).await {
            return Ok(objects);
        }
        let objects = self.api(gvk)?.list(&selection, detail).await;
        self.unwatched(objects.cannot(|| format!("list {} in {}", served.resource.plural, self.name)))
    }

    /// `None` if the object can't be decoded, which is noted.
    pub(crate) fn decode<T: DeserializeOwned>(&self, gvk: &Gvk, object: &Object) -> Option<T> {
        let note = |error: &serde_json::Error| {
            let id = object_id(gvk, object.key()).into();
            self.note_unreadable(&UnreadableObject { id, cause: object.explain(error) });
        };
        parse_or_stand_in(object).inspect_err(note).ok()
    }

    /// The objects that can be decoded.
    pub(crate) async fn list<T: DeserializeOwned>(
        &self,
        gvk: &Gvk,
        selection: Selection,
        detail: Detail,
    ) -> Result<Vec<T>, Error> {
        let objects = self.list_undecoded(gvk, selection, detail).await?;
        Ok(objects.into_iter().filter_map(|object| self.decode(gvk, &object)).collect())
    }

    pub(crate) async fn all<K>(&self, selection: Selection) -> Result<Vec<K>, Error>
    where
        K: kube::Resource<DynamicType = ()> + DeserializeOwned,
    {
        self.list(&gvk_of::<K>(), selection, Detail::Whole).await
    }

    /// Lists a namespaced kind and its cluster-scoped counterpart, both as the namespaced type.
    pub(crate) async fn list_both_scopes<K, ClusterScoped>(&self, namespace: &str) -> Result<Vec<K>, Error>
    where
        K: kube::Resource<DynamicType = ()> + DeserializeOwned,
        ClusterScoped: kube::Resource<DynamicType = ()>,
    {
        let mut objects: Vec<K> = self.all(in_namespace(namespace)).await?;
        objects.extend(self.list(&gvk_of::<ClusterScoped>(), in_namespace(""), Detail::Whole).await?);
        Ok(objects)
    }

    /// ClusterResourceBindings are included only when `namespace` is empty.
    pub(crate) async fn bindings(&self, namespace: &str) -> Result<Vec<ResourceBinding>, Error> {
        match namespace {
            "" => self.list_both_scopes::<ResourceBinding, ClusterResourceBinding>("").await,
            _ => self.all(in_namespace(namespace)).await,
        }
    }

    /// The template's binding. If the hub has no such template, that of an envelope which holds it.
    pub(crate) async fn binding_of(&self, template: &ObjectId) -> Result<Option<ResourceBinding>, Error> {
        for name in names::binding_names(template) {
            let found: Option<ResourceBinding> = self.get(&binding_id(&template.namespace, &name)).await?;
            if let Some(binding) = found.filter(|binding| ObjectId::from(&binding.spec.resource).same_object(template))
            {
                return Ok(Some(binding));
            }
        }
        if !matches!(self.get::<IgnoredAny>(template).await, Ok(None)) {
            return Ok(None);
        }
        let kind = binding_id(&template.namespace, "").gvk;
        let listed = self.list(&kind, in_namespace(&template.namespace), Detail::Whole);
        let bindings: Vec<ResourceBinding> = default_if_forbidden(listed.await, &mut Vec::new())?;
        Ok(bindings.into_iter().find(|binding| binding::enveloped(binding).is_some_and(|id| id.same_object(template))))
    }

    /// A template's Works in every cluster. They are looked up by label, because an override may have renamed the
    /// object, and by name too, because a Work may have outlived its binding.
    pub(crate) async fn works_of(
        &self,
        template: &ObjectId,
        binding: Option<&ResourceBinding>,
    ) -> Result<Vec<Work>, Error> {
        let label = binding.and_then(|it| Some((binding::id_label(&it.metadata), binding::id(&it.metadata)?)));
        let by_label = async {
            let Some((key, id)) = label else { return Ok(Vec::new()) };
            self.all::<Work>(Selection { labels: Some(format!("{key}={id}")), ..Default::default() }).await
        };
        let by_name = names::work_names(template).into_iter().map(async |name| {
            let selection = Selection { labels: label.map(|(key, id)| format!("{key}!={id}")), ..named("", &name) };
            // Such a list makes the server read every Work from etcd, and is nearly always empty.
            if self.watches.is_none() && !self.api(&gvk_of::<Work>())?.has_any_cached(&selection).await.unwrap_or(true)
            {
                return Ok(Vec::new());
            }
            self.all::<Work>(selection).await
        });
        let (mut works, others) = futures::try_join!(by_label, futures::future::try_join_all(by_name))?;
        let holds_template = |work: &Work| render::object_of(work).is_some_and(|object| object.same_object(template));
        works.extend(others.into_iter().flatten().filter(|work| holds_template(work) && !render::is_report_only(work)));
        Ok(works)
    }
}

pub(crate) fn gvk_of<K: kube::Resource<DynamicType = ()>>() -> Gvk {
    let Resource { api_version, kind, .. } = Resource::of::<K>();
    Gvk { api_version, kind }
}

pub(crate) fn id_of<K: kube::Resource<DynamicType = ()>>(namespace: &str, name: &str) -> ObjectId {
    ObjectId { gvk: gvk_of::<K>(), namespace: namespace.into(), name: name.into() }
}

pub(crate) fn binding_id(namespace: &str, name: &str) -> ObjectId {
    match namespace {
        "" => id_of::<ClusterResourceBinding>("", name),
        _ => id_of::<ResourceBinding>(namespace, name),
    }
}
