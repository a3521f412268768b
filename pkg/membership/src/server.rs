//! One API server, whose writes are reported, skipped in a dry run, and named in errors.

use std::{fmt::Debug, time::Duration};

use k8s_openapi::{ClusterResourceScope, NamespaceResourceScope, api::core::v1::Namespace};
use keelson_api::cluster::Cluster;
use keelson_runtime::cause;
use kube::{
    Api, Client, Config, Resource, ResourceExt,
    api::{DeleteParams, ListParams, Patch, PatchParams, PostParams, Preconditions},
    core::PartialObjectMeta,
};
use parking_lot::Mutex;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::{Change, Error, Refusal, Report, Side, Verb, registration};

pub(crate) const POLL_PERIOD: Duration = Duration::from_millis(200);
/// Enough for the namespace that an unjoin has just deleted to go.
const TERMINATION_PATIENCE: Duration = Duration::from_secs(60);

/// Shared by both sides of one command.
pub(crate) struct Journal {
    pub(crate) dry_run: bool,
    report: Mutex<Report>,
}

impl Journal {
    pub(crate) fn new(dry_run: bool) -> Self {
        Self { dry_run, report: Mutex::default() }
    }

    pub(crate) fn warn(&self, warning: impl Into<String>) {
        self.report.lock().warnings.push(warning.into());
    }

    /// Reports a write that is not made through [`Objects`].
    pub(crate) fn record(&self, side: Side, verb: Verb, object: &str) {
        self.report.lock().changes.push(Change { side, verb, object: object.into() });
    }

    pub(crate) fn report(&self) -> Report {
        self.report.lock().clone()
    }
}

pub(crate) struct Server<'a> {
    pub(crate) client: Client,
    pub(crate) url: String,
    pub(crate) journal: &'a Journal,
    side: Side,
}

impl<'a> Server<'a> {
    pub(crate) fn connect(side: Side, config: &Config, journal: &'a Journal) -> Result<Self, Error> {
        let url = registration::endpoint(config);
        match keelson_runtime::client::connect(config) {
            Ok(client) => Ok(Self { client, url, journal, side }),
            Err(error) => Err(Error::Client { side, url, cause: cause(&error) }),
        }
    }

    pub(crate) fn all<K: Kind<Scope = ClusterResourceScope>>(&self) -> Objects<'_, K> {
        Objects { server: self, api: Api::all(self.client.clone()) }
    }

    pub(crate) fn within<K: Kind<Scope = NamespaceResourceScope>>(&self, namespace: &str) -> Objects<'_, K> {
        Objects { server: self, api: Api::namespaced(self.client.clone(), namespace) }
    }

    /// What tells clusters apart, whatever their addresses.
    pub(crate) async fn id(&self) -> Result<String, Error> {
        let namespace = self.all::<Namespace>().api.get_metadata("kube-system").await;
        Ok(namespace.map_err(|error| self.failed("read Namespace kube-system", &error))?.uid().unwrap_or_default())
    }

    /// `None` for a user who may register clusters and do no more.
    pub(crate) async fn id_if_readable(&self) -> Result<Option<String>, Error> {
        match self.id().await {
            Err(error) if error.has_code(403) || error.has_code(404) => Ok(None),
            id => id.map(Some),
        }
    }

    pub(crate) async fn clusters(&self) -> Result<Vec<Cluster>, Error> {
        match self.all::<Cluster>().api.list(&ListParams::default()).await {
            Ok(list) => Ok(list.items),
            Err(error) if code(&error) == Some(404) => Err(Refusal::NoClusterApi { url: self.url.clone() }.into()),
            Err(error) => Err(self.failed("list Clusters", &error)),
        }
    }

    /// An existing namespace is used as it is, without our mark, so that it is never taken for ours.
    pub(crate) async fn ensure_namespace(&self, name: &str) -> Result<(), Error> {
        let desired = Namespace { metadata: registration::marked(name), ..Namespace::default() };
        self.all().ensure(desired).await.map(drop)
    }

    pub(crate) fn failed(&self, action: &str, error: &kube::Error) -> Error {
        let cause = match error {
            kube::Error::Api(status) => status.message.clone(),
            other => cause(other),
        };
        Error::Request { side: self.side, url: self.url.clone(), action: action.into(), code: code(error), cause }
    }
}

fn code(error: &kube::Error) -> Option<u16> {
    match error {
        kube::Error::Api(status) => Some(status.code),
        _ => None,
    }
}

pub(crate) trait Kind: Resource<DynamicType = ()> + Clone + Debug + Serialize + DeserializeOwned {}
impl<K: Resource<DynamicType = ()> + Clone + Debug + Serialize + DeserializeOwned> Kind for K {}

/// The objects of one kind, in one namespace if the kind has namespaces.
pub(crate) struct Objects<'a, K> {
    server: &'a Server<'a>,
    api: Api<K>,
}

impl<K: Kind> Objects<'_, K> {
    pub(crate) async fn get(&self, name: &str) -> Result<Option<K>, Error> {
        let object = self.api.get_opt(name).await;
        object.map_err(|error| self.server.failed(&format!("read {}", self.describe(name)), &error))
    }

    pub(crate) async fn list(&self) -> Result<Vec<PartialObjectMeta<K>>, Error> {
        let list = self.api.list_metadata(&ListParams::default()).await;
        Ok(list.map_err(|error| self.server.failed(&format!("list {}", K::plural(&())), &error))?.items)
    }

    /// As [`Self::get`], but an object that is being deleted is waited out.
    pub(crate) async fn get_settled(&self, name: &str) -> Result<Option<K>, Error> {
        let start = Instant::now();
        loop {
            match self.get(name).await? {
                Some(object) if object.meta().deletion_timestamp.is_some() => {}
                settled => return Ok(settled),
            }
            if self.server.journal.dry_run {
                return Ok(None);
            }
            if start.elapsed() >= TERMINATION_PATIENCE {
                let (side, object) = (self.server.side, self.describe(name));
                return Err(Error::Terminating { side, object, waited: TERMINATION_PATIENCE });
            }
            sleep(POLL_PERIOD).await;
        }
    }

    /// Returns the existing object, whatever it holds, or else creates this one.
    pub(crate) async fn ensure(&self, desired: K) -> Result<K, Error> {
        let name = desired.name_any();
        if let Some(existing) = self.get_settled(&name).await? {
            return Ok(existing);
        }
        match self.create(desired).await {
            // Joins that run side by side share the namespace.
            Err(error) if error.has_code(409) => self.get(&name).await?.ok_or(error),
            created => created,
        }
    }

    pub(crate) async fn create(&self, desired: K) -> Result<K, Error> {
        let params = PostParams::default();
        let created = self.write(Verb::Create, &desired.name_any(), self.api.create(&params, &desired)).await?;
        Ok(created.unwrap_or(desired))
    }

    /// Sends a merge patch, which Karmada's aggregated Cluster API takes too. It fails on a namesake of `object`.
    pub(crate) async fn patch(&self, object: &impl Resource, mut patch: Value) -> Result<(), Error> {
        patch["metadata"]["uid"] = json!(object.uid());
        let (name, params, patch) = (object.name_any(), PatchParams::default(), Patch::Merge(patch));
        self.write(Verb::Update, &name, self.api.patch(&name, &params, &patch)).await.map(drop)
    }

    /// Deletes this very object, unless it is gone or going.
    pub(crate) async fn delete(&self, object: &K) -> Result<(), Error> {
        if object.meta().deletion_timestamp.is_some() {
            return Ok(());
        }
        let params =
            DeleteParams::background().preconditions(Preconditions { uid: object.uid(), ..Default::default() });
        let name = object.name_any();
        match self.write(Verb::Delete, &name, self.api.delete(&name, &params)).await {
            Err(error) if !error.has_code(404) => Err(error),
            _ => Ok(()),
        }
    }

    pub(crate) fn describe(&self, name: &str) -> String {
        match self.api.namespace() {
            Some(namespace) => format!("{} {namespace}/{name}", K::kind(&())),
            None => format!("{} {name}", K::kind(&())),
        }
    }

    async fn write<T>(
        &self,
        verb: Verb,
        name: &str,
        request: impl Future<Output = kube::Result<T>>,
    ) -> Result<Option<T>, Error> {
        let Server { side, journal, .. } = *self.server;
        let change = Change { side, verb, object: self.describe(name) };
        let mut response = None;
        if !journal.dry_run {
            tracing::debug!("{change}");
            let failed = |error| self.server.failed(&format!("{verb} {}", change.object), &error);
            response = Some(request.await.map_err(failed)?);
        }
        journal.report.lock().changes.push(change);
        Ok(response)
    }
}
