use std::time::Duration;

use k8s_openapi::api::core::v1::{Namespace, Secret};
use keelson_api::{
    cluster::Cluster,
    keys::{annotation, finalizer, namespace},
    work::Work,
};
use keelson_core::object::names::{ClusterName, execution_namespace};
use kube::{Config, Resource, ResourceExt};
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::{
    Error, Refusal, Report, Side,
    account::Accounts,
    registration::{Registration, describes, is_marked},
    server::{Journal, Kind, Objects, POLL_PERIOD, Server},
};

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct UnjoinRequest {
    pub name: ClusterName,
    /// Holds the credentials, on the hub and in the member.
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
    let journal = Journal::new(request.dry_run);
    let hub = Server::connect(Side::Hub, hub, &journal)?;
    let member = member.map(|config| Server::connect(Side::Member, config, &journal)).transpose()?;
    let registration = Registration { name: request.name.as_str(), namespace: &request.namespace };
    let accounts = member.as_ref().map(|member| Accounts { member, registration: &registration });

    let clusters = hub.clusters().await?;
    let cluster = registration.find(&clusters)?;
    let revocable = match &accounts {
        Some(accounts) => is_revocable(&hub, accounts, cluster).await,
        None => Ok(false),
    };
    if let Err(Error::Refused(refusal)) = revocable {
        return Err(refusal.into());
    }

    if let Some(cluster) = cluster {
        remove_cluster(&hub, cluster, request).await?;
    }
    // The garbage collector would miss the Secrets of a join that stopped before they had an owner.
    for at in registration.secrets().iter().filter(|at| !registration.is_shared(at, &clusters)) {
        let secrets = hub.within::<Secret>(&at.namespace);
        if let Some(secret) = secrets.get(&at.name).await?.filter(is_marked) {
            secrets.delete(&secret).await?;
        }
    }

    let revoked = match (accounts, revocable) {
        (Some(accounts), Ok(true)) => accounts.revoke().await,
        (_, revocable) => revocable.map(drop),
    };
    match revoked {
        Ok(()) => {}
        Err(failure) if request.force || request.dry_run => {
            journal.warn(format!("the member was not cleaned: {failure}"))
        }
        Err(failure) => {
            return Err(Error::MemberNotCleaned { name: registration.name.into(), failure: failure.into() });
        }
    }
    Ok(journal.report())
}

/// Makes sure that the accounts in this member are those of the registration that is ending.
async fn is_revocable(hub: &Server<'_>, accounts: &Accounts<'_>, cluster: Option<&Cluster>) -> Result<bool, Error> {
    let Accounts { member, registration } = accounts;
    if let Some(cluster) = cluster {
        registration.check_namespace(cluster)?;
        if !describes(&cluster.spec, &member.id().await?, &member.url) {
            return Err(Refusal::WrongMember { name: registration.name.into(), url: member.url.clone() }.into());
        }
        return Ok(true);
    }
    // With no Cluster, either an earlier run was interrupted or this is the wrong hub.
    let is_foreign = accounts.serves_another_hub(hub.id_if_readable().await?.as_deref()).await?;
    if is_foreign {
        hub.journal.warn(format!("kept the member's account {}: it serves another hub", registration.account()));
    }
    Ok(!is_foreign)
}

pub(crate) async fn remove_cluster(hub: &Server<'_>, cluster: &Cluster, request: &UnjoinRequest) -> Result<(), Error> {
    let clusters = hub.all::<Cluster>();
    let is_kept = cluster.annotations().get(annotation::KEEP_RESOURCES).is_some_and(|value| value == "true");
    if request.keep_resources && !is_kept {
        clusters.patch(cluster, json!({"metadata": {"annotations": {annotation::KEEP_RESOURCES: "true"}}})).await?;
        if cluster.metadata.deletion_timestamp.is_some() {
            hub.journal.warn("the Cluster was already being deleted, so some of its workloads may have been withdrawn");
        }
    } else if is_kept && !request.keep_resources {
        hub.journal
            .warn(format!("nothing is withdrawn: the Cluster has the annotation {}", annotation::KEEP_RESOURCES));
    }
    clusters.delete(cluster).await?;
    if request.dry_run || remains_after(request.wait, &clusters, cluster).await?.is_none() {
        return Ok(());
    }
    if !request.force {
        return Err(Error::StillLeaving { name: cluster.name_any(), waited: request.wait });
    }
    abandon(hub, cluster).await
}

/// Waits for this very Cluster to go, and returns it if it doesn't.
async fn remains_after(
    wait: Duration,
    clusters: &Objects<'_, Cluster>,
    cluster: &Cluster,
) -> Result<Option<Cluster>, Error> {
    let start = Instant::now();
    loop {
        let found = clusters.get(&cluster.name_any()).await.map(|found| found.filter(|it| it.uid() == cluster.uid()));
        if matches!(found, Ok(None)) || start.elapsed() >= wait {
            return found;
        }
        sleep(POLL_PERIOD).await;
    }
}

/// Does the manager's part on the hub alone. The Cluster goes last, so that an interrupted run comes back here.
async fn abandon(hub: &Server<'_>, cluster: &Cluster) -> Result<(), Error> {
    let name = cluster.name_any();
    let execution = execution_namespace(&name);
    let (works, namespaces, clusters) = (hub.within::<Work>(&execution), hub.all::<Namespace>(), hub.all::<Cluster>());
    // Released before they are deleted, the Works give no manager the chance to withdraw what should stay.
    for work in works.list().await? {
        release(&works, &work, finalizer::WORK).await?;
    }
    // Left here, they would be applied to the next cluster of this name.
    if let Some(namespace) = namespaces.get(&execution).await? {
        namespaces.delete(&namespace).await?;
    }
    release(&clusters, cluster, finalizer::CLUSTER).await?;
    if let Some(held) = remains_after(Duration::ZERO, &clusters, cluster).await? {
        return Err(Error::Held { name, finalizers: held.finalizers().to_vec() });
    }
    hub.journal.warn(format!("{name} was removed by force, so objects that were propagated to it may remain there"));
    Ok(())
}

/// Removes one finalizer and leaves the others.
async fn release<K: Kind>(objects: &Objects<'_, K>, object: &impl Resource, finalizer: &str) -> Result<(), Error> {
    let mut retries = 0..5;
    while let Some(current) = objects.get(&object.name_any()).await?.filter(|current| current.uid() == object.uid()) {
        let others: Vec<_> = current.finalizers().iter().filter(|other| *other != finalizer).collect();
        if others.len() == current.finalizers().len() {
            break;
        }
        let patch = json!({"metadata": {"resourceVersion": current.resource_version(), "finalizers": others}});
        match objects.patch(&current, patch).await {
            Err(error) if error.has_code(409) && retries.next().is_some() => {}
            Err(error) if !error.has_code(404) => return Err(error),
            _ => break,
        }
    }
    Ok(())
}
