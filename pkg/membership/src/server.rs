//! The requests that several of this crate's commands make to a hub or a member.

use std::time::Duration;

use k8s_openapi::api::core::v1::Namespace;
use keelson_api::cluster::Cluster;
use keelson_core::object::ObjectExt;
pub(crate) use keelson_runtime::server::POLL_PERIOD;
use keelson_runtime::{
    api::{self, Detail},
    server::{Objects, RequestError, Server, poll},
};
use kube::{Api, Config, Resource, ResourceExt, api::ListParams};
use serde::Deserialize;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{Error, PreconditionError, registration, report::ReportBuilder};

/// What errors and reports call the two servers.
pub(crate) const HUB: &str = "the hub";
pub(crate) const MEMBER: &str = "the member";
/// Long enough for a namespace that an unjoin has just deleted to go.
const TERMINATION_TIMEOUT: Duration = Duration::from_secs(60);

/// Each write to the returned server is added to `report`.
pub(crate) fn connect(
    name: &'static str,
    config: &Config,
    dry_run: bool,
    report: &ReportBuilder,
) -> Result<Server, Error> {
    let report = report.clone();
    let server = Server::connect(name, config)?.with_dry_run(dry_run);
    Ok(server.with_observer(move |action| report.add_change(action, name)))
}

/// The UID of `kube-system`, which identifies a cluster whatever its address.
pub(crate) async fn cluster_id(server: &Server) -> Result<String, RequestError> {
    let namespace = Api::<Namespace>::all(server.connection().client()).get_metadata("kube-system").await;
    let namespace = namespace.map_err(|error| server.kube_error("read Namespace kube-system", error))?;
    Ok(namespace.uid().unwrap_or_default())
}

/// Returns `None` for a user who may register clusters and do no more.
pub(crate) async fn cluster_id_if_readable(server: &Server) -> Result<Option<String>, RequestError> {
    match cluster_id(server).await {
        Err(error) if error.is_forbidden() || error.is_not_found() => Ok(None),
        id => id.map(Some),
    }
}

pub(crate) async fn list_clusters(hub: &Server) -> Result<Vec<Cluster>, Error> {
    let clusters = hub.objects::<Value>(&api::Resource::of::<Cluster>(), "").described_as("list Clusters");
    let listed = match clusters.list(&ListParams::default(), Detail::Whole).await {
        Err(error) if error.is_not_found() => {
            return Err(PreconditionError::NoClusterApi { url: hub.url().into() }.into());
        }
        listed => listed?,
    };
    // A date that is out of range must not hide a Cluster's name and credentials, nor stop a command for another.
    let decode = |mut cluster: Value| {
        Cluster::deserialize(&cluster).or_else(|_| {
            cluster.remove_at(&["status"]);
            cluster.remove_at(&["spec", "taints"]);
            Cluster::deserialize(&cluster)
        })
    };
    let decoded: serde_json::Result<_> = listed.into_iter().map(decode).collect();
    Ok(decoded.map_err(|error| hub.error("list Clusters", error.into()))?)
}

/// An existing namespace is used as it is. It doesn't get our label, so that it is never deleted as ours.
pub(crate) async fn ensure_namespace(server: &Server, name: &str) -> Result<(), Error> {
    let desired = Namespace { metadata: registration::marked(name), ..Namespace::default() };
    get_or_create(&server.cluster_scoped(), &desired).await.map(drop)
}

/// Reads an object, and waits for it to go if it is being deleted. A dry run takes such an object for gone.
pub(crate) async fn get_unless_terminating<K>(objects: &Objects<'_, K>, name: &str) -> Result<Option<K>, Error>
where
    K: Resource + DeserializeOwned,
{
    let server = objects.server();
    let is_terminating = |object: &K| object.meta().deletion_timestamp.is_some();
    if server.is_dry_run() {
        return Ok(objects.get(name).await?.filter(|object| !is_terminating(object)));
    }
    let is_done = |found: &Result<Option<K>, _>| !matches!(found, Ok(Some(object)) if is_terminating(object));
    match poll(TERMINATION_TIMEOUT, || objects.get(name), is_done).await? {
        Some(object) if is_terminating(&object) => Err(Error::StillTerminating {
            server: server.name().into(),
            object: objects.describe(name),
            waited: TERMINATION_TIMEOUT,
        }),
        found => Ok(found),
    }
}

/// Returns the existing object, whatever it holds, or else creates `desired`.
pub(crate) async fn get_or_create<K>(objects: &Objects<'_, K>, desired: &K) -> Result<K, Error>
where
    K: Resource + Clone + Serialize + DeserializeOwned,
{
    let name = desired.name_any();
    if let Some(existing) = get_unless_terminating(objects, &name).await? {
        return Ok(existing);
    }
    match objects.create(desired).await {
        // Joins that run side by side share the namespace, so another one may have just created it.
        Err(error) if error.is_conflict() => Ok(objects.get(&name).await?.ok_or(error)?),
        created => Ok(created?),
    }
}

/// Deletes whichever object has this name now, if there is one.
pub(crate) async fn delete_by_name<K>(objects: &Objects<'_, K>, name: &str) -> Result<(), Error>
where
    K: Resource + DeserializeOwned,
{
    if let Some(object) = objects.get(name).await? {
        objects.delete_object(&object).await?;
    }
    Ok(())
}
