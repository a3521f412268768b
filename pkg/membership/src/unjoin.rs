//! Removes a member in push mode. Pull mode removes its Cluster in the same way.

use std::time::Duration;

use k8s_openapi::api::core::v1::{Namespace, Secret};
use keelson_api::{
    cluster::Cluster,
    keys::{annotation, finalizer, namespace},
    work::Work,
};
use keelson_core::object::names::{ClusterName, execution_namespace};
use keelson_runtime::server::{Objects, RequestError, Server, poll};
use kube::{Config, Resource, ResourceExt};
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::{
    Error, PreconditionError, Report,
    account::Accounts,
    registration::{Registration, is_marked, is_same_cluster},
    report::ReportBuilder,
    server::{HUB, MEMBER, cluster_id, cluster_id_if_readable, connect, delete_by_name, list_clusters},
};

/// How often the removal of a finalizer is tried again after a conflict.
const CONFLICT_RETRIES: usize = 5;

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct UnjoinRequest {
    pub name: ClusterName,
    /// The namespace that holds the credentials, on the hub and in the member.
    pub namespace: String,
    /// How long the manager gets to withdraw the workloads and let go of the Cluster.
    pub wait: Duration,
    /// Removes the finalizers once `wait` has passed, and turns a failure in the member into a warning.
    pub force: bool,
    /// Asks the manager to withdraw nothing.
    pub keep_resources: bool,
    /// Reads and checks, and reports the writes without making them.
    pub dry_run: bool,
}

impl UnjoinRequest {
    pub const DEFAULT_WAIT: Duration = Duration::from_secs(60);

    pub fn new(name: ClusterName) -> Self {
        Self {
            name,
            namespace: namespace::CLUSTER.into(),
            wait: Self::DEFAULT_WAIT,
            force: false,
            keep_resources: false,
            dry_run: false,
        }
    }
}

/// Removes a push-mode cluster from `hub`, and then its credentials from `member` if that is given. A member that
/// doesn't answer still leaves the hub.
pub async fn unjoin(hub: &Config, member: Option<&Config>, request: &UnjoinRequest) -> Result<Report, Error> {
    let report = ReportBuilder::default();
    let hub = connect(HUB, hub, request.dry_run, &report)?;
    let member = member.map(|config| connect(MEMBER, config, request.dry_run, &report)).transpose()?;
    let registration = Registration { name: request.name.as_str(), namespace: &request.namespace };
    let accounts = member.as_ref().map(|member| Accounts { member, registration: &registration, report: &report });

    let clusters = list_clusters(&hub).await?;
    let cluster = registration.find(&clusters)?;
    let revocable = match &accounts {
        Some(accounts) => is_revocable(&hub, accounts, cluster).await,
        None => Ok(false),
    };
    // Any other failure in the member is reported at the end, once the cluster has left the hub.
    if let Err(Error::Precondition(error)) = revocable {
        return Err(error.into());
    }

    if let Some(cluster) = cluster {
        remove_cluster(&hub, cluster, request, &report).await?;
    }
    // The garbage collector would miss the Secrets of a join that stopped before they had an owner.
    for reference in registration.secrets().iter().filter(|reference| !registration.is_shared(reference, &clusters)) {
        let secrets = hub.namespaced::<Secret>(&reference.namespace);
        if let Some(secret) = secrets.get(&reference.name).await?.filter(is_marked) {
            secrets.delete_object(&secret).await?;
        }
    }

    let revoked = match (accounts, revocable) {
        (Some(accounts), Ok(true)) => accounts.revoke().await,
        (_, revocable) => revocable.map(drop),
    };
    match revoked {
        Ok(()) => {}
        Err(error) if request.force || request.dry_run => report.warn(format!("the member was not cleaned: {error}")),
        Err(error) => {
            return Err(Error::MemberNotCleaned { name: registration.name.into(), source: error.into() });
        }
    }
    Ok(report.build())
}

/// Makes sure that the accounts in this member are those of the registration that is ending.
async fn is_revocable(hub: &Server, accounts: &Accounts<'_>, cluster: Option<&Cluster>) -> Result<bool, Error> {
    let Accounts { member, registration, report } = accounts;
    if let Some(cluster) = cluster {
        registration.check_namespace(cluster)?;
        if !is_same_cluster(&cluster.spec, &cluster_id(member).await?, member.url()) {
            return Err(
                PreconditionError::WrongMember { name: registration.name.into(), url: member.url().into() }.into()
            );
        }
        return Ok(true);
    }
    // With no Cluster, either an earlier run was interrupted or this is the wrong hub.
    let is_foreign = accounts.serves_another_hub(cluster_id_if_readable(hub).await?.as_deref()).await?;
    if is_foreign {
        report.warn(format!("kept the member's account {}: it serves another hub", registration.account()));
    }
    Ok(!is_foreign)
}

/// Deletes the Cluster, and waits for the manager to withdraw its workloads and let it go.
pub(crate) async fn remove_cluster(
    hub: &Server,
    cluster: &Cluster,
    request: &UnjoinRequest,
    report: &ReportBuilder,
) -> Result<(), Error> {
    let clusters = hub.cluster_scoped::<Cluster>();
    let is_kept = cluster.annotations().get(annotation::KEEP_RESOURCES).is_some_and(|value| value == "true");
    if request.keep_resources && !is_kept {
        clusters
            .patch_object(cluster, json!({"metadata": {"annotations": {annotation::KEEP_RESOURCES: "true"}}}))
            .await?;
        if cluster.metadata.deletion_timestamp.is_some() {
            report.warn("the Cluster was already being deleted, so some of its workloads may have been withdrawn");
        }
    } else if is_kept && !request.keep_resources {
        report.warn(format!("nothing is withdrawn: the Cluster has the annotation {}", annotation::KEEP_RESOURCES));
    }
    clusters.delete_object(cluster).await?;
    if request.dry_run || wait_until_gone(&clusters, cluster, request.wait).await?.is_none() {
        return Ok(());
    }
    if !request.force {
        return Err(Error::ClusterStillTerminating { name: cluster.name_any(), waited: request.wait });
    }
    force_removal(hub, cluster, report).await
}

/// Returns the Cluster if it still exists after `timeout`. A failed read is tried again until then.
async fn wait_until_gone(
    clusters: &Objects<'_, Cluster>,
    cluster: &Cluster,
    timeout: Duration,
) -> Result<Option<Cluster>, RequestError> {
    let name = cluster.name_any();
    let read = || async { Ok(clusters.get(&name).await?.filter(|current| current.uid() == cluster.uid())) };
    poll(timeout, read, |found| matches!(found, Ok(None))).await
}

/// Cleans up the hub in the manager's place, and leaves the member as it is. The Cluster goes last, so that an
/// interrupted run finds it and comes back here.
async fn force_removal(hub: &Server, cluster: &Cluster, report: &ReportBuilder) -> Result<(), Error> {
    let name = cluster.name_any();
    let execution = execution_namespace(&name);
    let works = hub.namespaced::<Work>(&execution);
    let clusters = hub.cluster_scoped::<Cluster>();
    // The Works lose their finalizers before they are deleted, so that no manager can withdraw what should stay.
    for work in works.list_metadata().await? {
        remove_finalizer(&works, &work, finalizer::WORK).await?;
    }
    // Works that stayed in the namespace would be applied to the next cluster of this name.
    delete_by_name(&hub.cluster_scoped::<Namespace>(), &execution).await?;
    remove_finalizer(&clusters, cluster, finalizer::CLUSTER).await?;
    if let Some(held) = wait_until_gone(&clusters, cluster, Duration::ZERO).await? {
        return Err(Error::HeldByFinalizers { name, finalizers: held.finalizers().to_vec() });
    }
    report.warn(format!("{name} was removed by force, so objects that were propagated to it may remain there"));
    Ok(())
}

/// Removes one finalizer and leaves the others.
async fn remove_finalizer<K: Resource + DeserializeOwned>(
    objects: &Objects<'_, K>,
    object: &impl Resource,
    finalizer: &str,
) -> Result<(), Error> {
    let mut retries = 0;
    while let Some(current) = objects.get(&object.name_any()).await?.filter(|current| current.uid() == object.uid()) {
        let others: Vec<_> = current.finalizers().iter().filter(|other| *other != finalizer).collect();
        if others.len() == current.finalizers().len() {
            break;
        }
        let patch = json!({"metadata": {"resourceVersion": current.resource_version(), "finalizers": others}});
        match objects.patch_object(&current, patch).await {
            Err(error) if error.is_conflict() && retries < CONFLICT_RETRIES => retries += 1,
            Err(error) if !error.is_not_found() => return Err(error.into()),
            _ => break,
        }
    }
    Ok(())
}
