//! What the operator watches, and which instances each change wakes.

use k8s_openapi::api::{
    apps::v1::{Deployment, StatefulSet},
    core::v1::{Secret, Service},
    policy::v1::PodDisruptionBudget,
};
use keelson_api::operator::Karmada;
use keelson_core::object::{ObjectExt, meta::MetaExt};
use keelson_runtime::{
    Key, Object,
    api::Api,
    cache::{Informer, Selection, Store, Subscription, unindexed},
    client::Connection,
    endpoints::Pending,
    queue::{Priority, Queue},
};
use kube::api::ObjectMeta;
use serde::Deserialize;

use super::validation::{external_etcd, secret_references};
use crate::plane::{INSTANCE, Installer, MANAGED_BY};

/// The index of the instances that may be waiting for another's etcd prefix.
pub(super) const ON_EXTERNAL_ETCD: &str = "external";

/// All that is cached of a host's object, and so of its Secrets: the instance that it belongs to.
type Owner = Option<String>;

pub(super) struct Watches {
    pub(super) karmadas: Store<Karmada>,
    objects: Vec<Store<Owner>>,
    _informers: (Informer<Karmada>, Vec<Informer<Owner>>),
}

impl Watches {
    pub(super) async fn sync(host: &Connection, starting: Pending) -> Self {
        let ours =
            Selection { labels: Some(format!("{MANAGED_BY}={}", Installer::Operator.label())), ..Selection::default() };
        let kinds = [Api::of::<Deployment>, Api::of::<StatefulSet>, Api::of::<Service>, Api::of::<PodDisruptionBudget>];
        let mut informers = Vec::from(kinds.map(|api| Informer::start(api(host), ours.clone(), owner, unindexed)));
        // A user's Secret has any name and no label.
        informers.push(Informer::start(Api::of::<Secret>(host), Selection::default(), owner, unindexed));
        let mut instances = Informer::start(Api::of::<Karmada>(host), Selection::default(), instance, terms);

        let hint = "cannot list the Karmada resources; `keelson manifests operator` prints their CRD and the rights";
        let karmadas = synced(&mut instances, hint, &starting).await;
        let mut objects = Vec::new();
        for informer in &mut informers {
            objects.push(synced(informer, "cannot list the host's objects", &starting).await);
        }
        Self { karmadas, objects, _informers: (instances, informers) }
    }

    pub(super) fn connect(&self, queue: &Queue<Key>) -> Vec<Subscription> {
        let on_object = |store: &Store<Owner>| {
            let (queue, karmadas) = (queue.clone(), self.karmadas.clone());
            store.subscribe(move |change| {
                let owners = change.versions().flatten().map(|name| Key::new(change.key.namespace(), name));
                queue.add_all(owners.chain(karmadas.keys(&change.key.to_string())), change.priority);
            })
        };
        let (queue, karmadas) = (queue.clone(), self.karmadas.clone());
        let on_instance = self.karmadas.subscribe(move |change| {
            if change.is(|old, new| old.spec != new.spec || old.status == new.status) {
                queue.add(change.key.clone(), change.priority);
            }
            if change.old.is_some_and(|old| change.new.is_none_or(|new| new.spec != old.spec)) {
                queue.add_all(karmadas.keys(ON_EXTERNAL_ETCD), Priority::Backlog);
            }
        });
        self.objects.iter().map(on_object).chain([on_instance]).collect()
    }
}

async fn synced<T: Send + Sync + 'static>(informer: &mut Informer<T>, hint: &str, starting: &Pending) -> Store<T> {
    loop {
        match informer.synced().await {
            Ok(store) => return store,
            Err(cause) => {
                tracing::warn!("{hint}: {cause}");
                starting.set_error(cause);
            }
        }
    }
}

/// A resource may have no spec at all.
fn instance(object: Object) -> serde_json::Result<Karmada> {
    let mut karmada: serde_json::Value = object.parse()?;
    karmada.map_at(&["spec"]);
    serde_json::from_value(karmada)
}

fn owner(object: Object) -> serde_json::Result<Owner> {
    #[derive(Deserialize)]
    struct Head {
        metadata: ObjectMeta,
    }
    let Head { metadata } = object.parse()?;
    let is_ours = metadata.label(MANAGED_BY) == Some(Installer::Operator.label());
    Ok(metadata.label(INSTANCE).filter(|_| is_ours).map(String::from))
}

/// The keys of an instance's Secrets, and whether its etcd is external.
fn terms(karmada: &Karmada) -> Vec<String> {
    let key = Key::of(karmada);
    let secrets = secret_references(&karmada.spec).map(|secret| Key::new(key.namespace(), &secret.name).to_string());
    secrets.chain(external_etcd(&karmada.spec).map(|_| ON_EXTERNAL_ETCD.into())).collect()
}
