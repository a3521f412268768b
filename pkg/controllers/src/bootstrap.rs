//! Installs what a manager needs on the hub before it starts: its namespaces and its CRDs.

use std::time::Duration;

use k8s_openapi::{
    api::core::v1::Namespace, apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition,
    kube_aggregator::pkg::apis::apiregistration::v1::APIService,
};
use keelson_api::{
    cluster::Cluster,
    keys::{annotation, label},
    search::ResourceRegistry,
};
use keelson_core::{
    access::apis::{self, AggregatedApi},
    object::{
        meta::MetaExt,
        names::{cluster_of, digest},
    },
};
use keelson_runtime::{
    Key,
    api::{self, Api, Detail, Part},
    cache::Selection,
    client::{Connection, DIRECT_VERSION, Fence},
};
use kube::{CustomResourceExt, api::ObjectMeta};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use crate::Error;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const ESTABLISH_TIMEOUT: Duration = Duration::from_secs(60);
const POLL_PERIOD: Duration = Duration::from_millis(50);

/// Installs or updates Keelson's CRDs as a [`Manager`](crate::Manager) does when it starts, and returns once they are
/// served. A kind that the hub already gets from someone else's CRD or APIService is left alone.
pub async fn install_crds(hub: &kube::Config) -> Result<(), Error> {
    ensure_crds(&connect(hub).await?, false).await
}

/// Checks that the hub answers, and returns a connection that has no rate limit and may write without a Lease.
pub(crate) async fn connect(hub: &kube::Config) -> Result<Connection, Error> {
    let connection = Connection::new(hub, None, Fence::open()).map_err(|error| Error::Config(error.to_string()))?;
    connection.authenticate().await.map_err(|error| Error::Config(error.to_string()))?;
    let cause = match timeout(CONNECT_TIMEOUT, api::get(&connection, "/api", "application/json")).await {
        Ok(Ok(_)) => return Ok(connection),
        Ok(Err(error)) => error.to_string(),
        Err(_) => format!("no answer within {} s", CONNECT_TIMEOUT.as_secs()),
    };
    Err(Error::Unreachable { url: hub.cluster_url.to_string(), cause })
}

pub(crate) async fn ensure_namespace(hub: &Connection, name: &str) -> Result<(), Error> {
    let api = Api::of::<Namespace>(hub);
    let namespace =
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {label::SYSTEM: "true"}}});
    let outcome = match api.get(&Key::new("", name)).await {
        Ok(None) => api.create("", &namespace).await.map(drop),
        found => found.map(drop),
    };
    ignore_conflict(outcome)
        .map_err(|error| Error::Install { what: format!("the namespace {name}"), cause: error.to_string() })
}

/// Installs the CRDs in a spawned task. The schemas take megabytes, which a worker thread's heap reuses later and the
/// main thread's heap would keep for ever.
pub(crate) async fn ensure_crds(hub: &Connection, serves_search: bool) -> Result<(), Error> {
    let hub = hub.clone();
    let task = AbortOnDropHandle::new(tokio::spawn(async move { install_all(&hub, serves_search).await }));
    task.await.map_err(|_| Error::Stopped("CRD installer"))?
}

async fn install_all(hub: &Connection, serves_search: bool) -> Result<(), Error> {
    check_clusters_are_not_hidden(hub).await?;
    let mut crds = keelson_api::crds();
    crds.retain(|crd| serves_search || Key::of(crd).name() != ResourceRegistry::crd_name());
    let installs = crds.into_iter().map(async |crd| {
        let what = format!("the CRD {}", Key::of(&crd));
        let cause = match timeout(ESTABLISH_TIMEOUT, install(hub, crd)).await {
            Ok(Ok(())) => return Ok(()),
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("it is not established after {} s; see its conditions", ESTABLISH_TIMEOUT.as_secs()),
        };
        Err(Error::Install { what, cause })
    });
    futures::future::try_join_all(installs).await.map(drop)
}

/// Refuses a hub whose members were Karmada's aggregated server's, if our APIService has simply replaced that one. A new
/// CRD might hold none of them, and the garbage collector would then delete their credentials.
async fn check_clusters_are_not_hidden(hub: &Connection) -> Result<(), Error> {
    let is_hidden = async {
        let crd = Api::of::<CustomResourceDefinition>(hub).get(&Key::new("", Cluster::crd_name())).await?;
        if crd.is_some()
            || !api_service(hub, &AggregatedApi::Cluster.service_name()).await?.is_some_and(|it| apis::is_ours(&it))
        {
            return Ok(false);
        }
        let namespaces = Api::of::<Namespace>(hub).list(&Selection::default(), Detail::Metadata).await?;
        Ok::<_, api::Error>(namespaces.iter().any(|namespace| cluster_of(namespace.key().name()).is_some()))
    };
    let cause = match is_hidden.await {
        Ok(false) => return Ok(()),
        Ok(true) => "this hub has members, whose Clusters another server held; put that server's APIService back, and \
                     run `keelson retire`"
            .into(),
        Err(error) => error.to_string(),
    };
    Err(Error::Install { what: format!("the CRD {}", Cluster::crd_name()), cause })
}

async fn api_service(hub: &Connection, name: &str) -> Result<Option<Value>, api::Error> {
    Ok(Api::of::<APIService>(hub).get(&Key::new("", name)).await?.map(|object| object.parse()).transpose()?)
}

/// The fields that are read from a CRD. The large schemas are skipped.
#[derive(Default, Deserialize)]
#[serde(default)]
struct PartialObject {
    metadata: ObjectMeta,
    status: Value,
}

/// Creates or updates one CRD and waits until it is established, unless something else provides its kind. It reads
/// APIServices, because discovery can't tell an aggregated server that is down from one that doesn't exist.
async fn install(hub: &Connection, mut crd: CustomResourceDefinition) -> Result<(), api::Error> {
    let api = Api::of::<CustomResourceDefinition>(hub);
    let key = Key::of(&crd);
    let read = async |api: &Api, key: &Key| {
        Ok::<_, api::Error>(api.get(key).await?.map(|object| object.parse::<PartialObject>()).transpose()?)
    };
    let mut stored = read(&api, &key).await?;
    let stored_digest = stored.as_ref().map(|stored| stored.metadata.annotation(annotation::CRD_DIGEST));
    // A CRD without the digest annotation was installed by someone else.
    if stored_digest == Some(None) {
        return Ok(());
    }
    let has_direct_version = crd.spec.versions.iter().any(|version| version.name == DIRECT_VERSION);
    if stored.is_none() || has_direct_version {
        let public = crd.spec.versions.first().map(|version| format!("{}.{}", version.name, crd.spec.group));
        // Clients prefer the direct version, so the CRD must not gain one while another server holds the objects.
        if api_service(hub, &public.unwrap_or_default()).await?.is_some_and(|service| apis::is_foreign(&service)) {
            if stored_digest.flatten() == Some(&digest(&serde_json::to_vec(&crd.spec)?)) {
                crd.spec.versions.retain(|version| version.name != DIRECT_VERSION);
            } else {
                return Ok(());
            }
        }
    }
    let ours = digest(&serde_json::to_vec(&crd.spec)?);
    crd.metadata.set_annotation(annotation::CRD_DIGEST, Some(&ours));
    match stored_digest.flatten() {
        Some(theirs) if theirs == ours => {}
        Some(_) => drop(api.patch(&key, Part::Main, &crd).await?),
        None => ignore_conflict(api.create("", &crd).await.map(drop))?,
    }
    while !stored.as_ref().is_some_and(is_established) {
        sleep(POLL_PERIOD).await;
        stored = read(&api, &key).await?;
    }
    Ok(())
}

fn is_established(crd: &PartialObject) -> bool {
    let mut conditions = crd.status["conditions"].as_array().into_iter().flatten();
    conditions.any(|condition| condition["type"] == "Established" && condition["status"] == "True")
}

/// Replicas start together, so another one may have just created the same object.
fn ignore_conflict(outcome: Result<(), api::Error>) -> Result<(), api::Error> {
    match outcome {
        Err(error) if error.is_conflict() => Ok(()),
        outcome => outcome,
    }
}
