//! One server, and the kinds that it served when it was first asked.

use std::{sync::Arc, time::Duration};

use k8s_openapi::api::core::v1::ConfigMap;
use keelson_api::work::{ClusterResourceBinding, ResourceBinding, Work};
use keelson_core::{
    binding,
    object::{Gvk, ObjectId, names},
    work::render,
};
use keelson_propagation::Settings;
use keelson_runtime::{
    Key,
    api::{Api, Detail, Resource},
    cache::Selection,
    client::Connection,
    discovery::{Catalog, Discovery, Lookup, Served},
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Error, error::Attempt};

pub struct Reader {
    /// What errors call it.
    pub(crate) name: String,
    pub(crate) connection: Connection,
    pub(crate) catalog: Arc<Catalog>,
}

/// Empty means every namespace.
pub(crate) fn within(namespace: &str) -> Selection {
    Selection { namespace: Some(namespace.into()), ..Default::default() }
}

impl Reader {
    pub async fn new(name: &str, connection: Connection) -> Result<Self, Error> {
        let catalog = Discovery::new(&connection).fresh(Duration::ZERO).await;
        let catalog = catalog.cannot(|| format!("reach {name} at {}", connection.url()))?;
        Ok(Self { name: name.into(), connection, catalog })
    }

    /// Reads `kind` as kubectl does: a kind, a plural or a short name, with or without its group.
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

    /// `None` if no manager has published them, or they may not be read.
    pub async fn settings(&self) -> Result<Option<Settings>, Error> {
        let (namespace, name) = Settings::CONFIG_MAP;
        let stored: Option<Value> = match self.get(&id_of::<ConfigMap>(namespace, name)).await {
            Err(error) if error.is_forbidden() => None,
            stored => stored?,
        };
        let parse = |stored: Value| serde_json::from_str(stored["data"][Settings::KEY].as_str().unwrap_or_default());
        stored.map(parse).transpose().cannot(|| format!("read the ConfigMap {namespace}/{name}"))
    }

    /// `None` if the kind is not served.
    pub(crate) fn served(&self, gvk: &Gvk) -> Result<Option<&Served>, Error> {
        match self.catalog.lookup(&gvk.api_version, &gvk.kind) {
            Lookup::Served(served) => Ok(Some(served)),
            Lookup::NotServed => Ok(None),
            Lookup::Unknown => Err(Error::Refused(format!("{} cannot say whether it serves {gvk}", self.name))),
        }
    }

    pub(crate) fn api(&self, gvk: &Gvk) -> Result<Api, Error> {
        let served = self.served(gvk)?.ok_or_else(|| Error::Refused(format!("{} does not serve {gvk}", self.name)))?;
        Ok(Api::new(&self.connection, served.resource.clone()))
    }

    pub(crate) async fn get<T: DeserializeOwned>(&self, id: &ObjectId) -> Result<Option<T>, Error> {
        if self.served(&id.gvk)?.is_none() {
            return Ok(None);
        }
        let action = || format!("read {id} in {}", self.name);
        let found = self.api(&id.gvk)?.get(&key_of(id)).await.cannot(action)?;
        found.map(|object| object.parse()).transpose().cannot(action)
    }

    pub(crate) async fn require(&self, id: &ObjectId) -> Result<Value, Error> {
        self.get(id).await?.ok_or_else(|| Error::NotFound { server: self.name.clone(), object: id.clone().into() })
    }

    /// Empty if the kind is not served. A cluster-scoped kind is listed whatever the namespace.
    pub(crate) async fn list<T: DeserializeOwned>(
        &self,
        gvk: &Gvk,
        mut selection: Selection,
        detail: Detail,
    ) -> Result<Vec<T>, Error> {
        let Some(served) = self.served(gvk)? else { return Ok(Vec::new()) };
        selection.namespace.take_if(|_| !served.namespaced);
        let action = || format!("list {} in {}", served.resource.plural, self.name);
        let objects = self.api(gvk)?.list(&selection, detail).await.cannot(action)?;
        objects.into_iter().map(|object| object.parse()).collect::<Result<_, _>>().cannot(action)
    }

    pub(crate) async fn all<K>(&self, selection: Selection) -> Result<Vec<K>, Error>
    where
        K: kube::Resource<DynamicType = ()> + DeserializeOwned,
    {
        self.list(&gvk_of::<K>(), selection, Detail::Whole).await
    }

    /// A namespaced kind, and its cluster-scoped twin read as the same type.
    pub(crate) async fn twins<K, Twin>(&self, namespace: &str) -> Result<Vec<K>, Error>
    where
        K: kube::Resource<DynamicType = ()> + DeserializeOwned,
        Twin: kube::Resource<DynamicType = ()>,
    {
        let mut objects: Vec<K> = self.all(within(namespace)).await?;
        objects.extend(self.list(&gvk_of::<Twin>(), within(""), Detail::Whole).await?);
        Ok(objects)
    }

    /// Cluster-scoped ones count only when `namespace` is empty.
    pub(crate) async fn bindings(&self, namespace: &str) -> Result<Vec<ResourceBinding>, Error> {
        match namespace {
            "" => self.twins::<ResourceBinding, ClusterResourceBinding>("").await,
            _ => self.all(within(namespace)).await,
        }
    }

    pub(crate) async fn binding_of(&self, template: &ObjectId) -> Result<Option<ResourceBinding>, Error> {
        for name in names::binding_names(template) {
            let found: Option<ResourceBinding> = self.get(&binding_id(&template.namespace, &name)).await?;
            if let Some(binding) = found.filter(|it| ObjectId::from(&it.spec.resource).same_object(template)) {
                return Ok(Some(binding));
            }
        }
        Ok(None)
    }

    /// In every cluster. An override may have renamed the object, and a Work may have outlived its binding.
    pub(crate) async fn works_of(
        &self,
        template: &ObjectId,
        binding: Option<&ResourceBinding>,
    ) -> Result<Vec<Work>, Error> {
        let mut works = Vec::<Work>::new();
        if let Some((meta, id)) = binding.and_then(|it| Some((&it.metadata, binding::id(&it.metadata)?))) {
            let labels = Some(format!("{}={id}", binding::id_label(meta)));
            works = self.all(Selection { labels, ..Default::default() }).await?;
        }
        for name in names::work_names(template) {
            let fields = Some(format!("metadata.name={name}"));
            for work in self.all::<Work>(Selection { fields, ..Default::default() }).await? {
                let holds_it = render::object_of(&work).is_some_and(|it| it.same_object(template));
                if holds_it && works.iter().all(|known| known.metadata.uid != work.metadata.uid) {
                    works.push(work);
                }
            }
        }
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

pub(crate) fn key_of(id: &ObjectId) -> Key {
    Key::new(&id.namespace, &id.name)
}
