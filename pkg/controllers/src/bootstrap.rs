//! What a manager puts on a bare hub before it starts: its namespaces and its CRDs.

use std::time::Duration;

use k8s_openapi::{
    api::core::v1::Namespace, apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition,
    kube_aggregator::pkg::apis::apiregistration::v1::APIService,
};
use keelson_api::keys::{annotation, label};
use keelson_core::object::{meta::MetaExt, names::digest};
use keelson_runtime::{
    Key,
    api::{self, Api, Part},
    client::{Connection, Fence},
};
use kube::api::ObjectMeta;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use crate::Error;

const FIRST_CONTACT: Duration = Duration::from_secs(10);
const ESTABLISHING_TIME: Duration = Duration::from_secs(60);
const POLL_PERIOD: Duration = Duration::from_millis(50);

/// Installs or updates Keelson's CRDs as a [`Manager`](crate::Manager) does when it starts, and returns once they are
/// served. A kind that the hub already gets from someone else's CRD or APIService is left alone.
pub async fn install_crds(hub: &kube::Config) -> Result<(), Error> {
    crds(&connect(hub).await?).await
}

/// A connection with no rate limit and no fence, to a hub that has answered.
pub(crate) async fn connect(hub: &kube::Config) -> Result<Connection, Error> {
    let connection = Connection::new(hub, None, Fence::open()).map_err(|error| Error::Config(error.to_string()))?;
    let cause = match timeout(FIRST_CONTACT, api::get(&connection, "/api", "application/json")).await {
        Ok(Ok(_)) => return Ok(connection),
        Ok(Err(error)) => error.to_string(),
        Err(_) => format!("no answer within {} s", FIRST_CONTACT.as_secs()),
    };
    Err(Error::Unreachable { url: hub.cluster_url.to_string(), cause })
}

pub(crate) async fn namespace(hub: &Connection, name: &str) -> Result<(), Error> {
    let api = Api::of::<Namespace>(hub);
    let namespace =
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {label::SYSTEM: "true"}}});
    let outcome = match api.get(&Key::new("", name)).await {
        Ok(None) => api.create("", &namespace).await.map(drop),
        found => found.map(drop),
    };
    unless_beaten(outcome)
        .map_err(|error| Error::Install { what: format!("the namespace {name}"), cause: error.to_string() })
}

/// On a worker, whose heap later reuses the megabytes that the schemas take. The main thread's would keep them for ever.
pub(crate) async fn crds(hub: &Connection) -> Result<(), Error> {
    let hub = hub.clone();
    let task = AbortOnDropHandle::new(tokio::spawn(async move { install_all(&hub).await }));
    task.await.map_err(|_| Error::Stopped("CRD installer"))?
}

async fn install_all(hub: &Connection) -> Result<(), Error> {
    let installs = keelson_api::crds().into_iter().map(async |crd| {
        let what = format!("the CRD {}", Key::of(&crd));
        let cause = match timeout(ESTABLISHING_TIME, install(hub, crd)).await {
            Ok(Ok(())) => return Ok(()),
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("it is not established after {} s; see its conditions", ESTABLISHING_TIME.as_secs()),
        };
        Err(Error::Install { what, cause })
    });
    futures::future::try_join_all(installs).await.map(drop)
}

/// A CRD without its schemas, or an APIService.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Outline {
    metadata: ObjectMeta,
    spec: Backend,
    status: Value,
}

#[derive(Default, Deserialize)]
struct Backend {
    service: Option<IgnoredAny>,
}

/// Discovery is never asked: an aggregated server that is down looks just like none.
async fn install(hub: &Connection, mut crd: CustomResourceDefinition) -> Result<(), api::Error> {
    let (api, key) = (Api::of::<CustomResourceDefinition>(hub), Key::of(&crd));
    let read = async |api: &Api, key: &Key| {
        Ok::<_, api::Error>(api.get(key).await?.map(|it| it.parse::<Outline>()).transpose()?)
    };
    let ours = digest(&serde_json::to_vec(&crd.spec)?);
    crd.metadata.set_annotation(annotation::CRD_DIGEST, Some(&ours));

    let mut stored = read(&api, &key).await?;
    match stored.as_ref().map(|stored| stored.metadata.annotation(annotation::CRD_DIGEST)) {
        Some(None) => return Ok(()),
        Some(Some(theirs)) if theirs == ours => {}
        Some(Some(_)) => drop(api.patch(&key, Part::Main, &crd).await?),
        None => {
            for version in &crd.spec.versions {
                let service =
                    read(&Api::of::<APIService>(hub), &Key::new("", &format!("{}.{}", version.name, crd.spec.group)))
                        .await?;
                if service.is_some_and(|service| service.spec.service.is_some()) {
                    return Ok(());
                }
            }
            unless_beaten(api.create("", &crd).await.map(drop))?;
        }
    }
    while !stored.as_ref().is_some_and(is_established) {
        sleep(POLL_PERIOD).await;
        stored = read(&api, &key).await?;
    }
    Ok(())
}

fn is_established(crd: &Outline) -> bool {
    let mut conditions = crd.status["conditions"].as_array().into_iter().flatten();
    conditions.any(|condition| condition["type"] == "Established" && condition["status"] == "True")
}

/// Replicas start together, and any of them may be the one to create a thing.
fn unless_beaten(outcome: Result<(), api::Error>) -> Result<(), api::Error> {
    outcome.or_else(|error| if error.is_conflict() { Ok(()) } else { Err(error) })
}
