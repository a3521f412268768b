use keelson_api::{cluster::SyncMode, keys::namespace};
use kube::{Config, ResourceExt};

use super::installation::Installation;
use crate::{
    Error, Refusal, Report, Side, UnjoinRequest,
    account::Accounts,
    registration::{Registration, describes},
    server::{Journal, Server},
    unjoin::remove_cluster,
};

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct UnregisterRequest {
    /// How the Cluster leaves the hub.
    pub removal: UnjoinRequest,
    /// The member's namespace in which the agent runs.
    pub namespace: String,
    pub deployment: String,
}

impl UnregisterRequest {
    pub const DEFAULT_DEPLOYMENT: &str = "karmada-agent";

    pub fn new(removal: UnjoinRequest) -> Self {
        Self { removal, namespace: namespace::DEFAULT_SYSTEM.into(), deployment: Self::DEFAULT_DEPLOYMENT.into() }
    }
}

/// Removes a pull-mode cluster from the hub, and then its agent, which has withdrawn the workloads by then.
pub async fn unregister(config: &Config, member: &Config, request: &UnregisterRequest) -> Result<Report, Error> {
    let (journal, name) = (Journal::new(request.removal.dry_run), request.removal.name.as_str());
    let (hub, member) =
        (Server::connect(Side::Hub, config, &journal)?, Server::connect(Side::Member, member, &journal)?);
    let installation = Installation { member: &member, namespace: &request.namespace };

    let cluster = hub.clusters().await?.into_iter().find(|cluster| cluster.name_any() == name);
    let stored = installation.kubeconfig().await?;
    if stored.as_ref().is_some_and(|stored| !stored.is_for(config) || stored.credential.cluster.as_str() != name) {
        return Err(Refusal::OtherAgent { namespace: request.namespace.clone() }.into());
    }
    match &cluster {
        Some(cluster) if cluster.spec.sync_mode == SyncMode::Push => {
            return Err(Refusal::PushMode { name: name.into() }.into());
        }
        Some(cluster) if !describes(&cluster.spec, &member.id().await?, &member.url) => {
            return Err(Refusal::WrongMember { name: name.into(), url: member.url.clone() }.into());
        }
        Some(cluster) => remove_cluster(&hub, cluster, &request.removal).await?,
        // Nothing shows that an agent in this namespace is the one that is meant.
        None if stored.is_none() => return Ok(journal.report()),
        None => {}
    }
    let registration = Registration { name, namespace: &request.removal.namespace };
    Accounts { member: &member, registration: &registration }.revoke().await?;
    installation.remove(&request.deployment).await?;
    Ok(journal.report())
}
