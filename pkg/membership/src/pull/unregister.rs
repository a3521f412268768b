//! Removes a member in pull mode.

use keelson_api::{cluster::SyncMode, keys::namespace};
use kube::{Config, ResourceExt};

use super::installation::Installation;
use crate::{
    Error, PreconditionError, Report, UnjoinRequest,
    account::Accounts,
    registration::{Registration, is_same_cluster},
    report::ReportBuilder,
    server::{HUB, MEMBER, cluster_id, connect, list_clusters},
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
    let name = request.removal.name.as_str();
    let report = ReportBuilder::default();
    let hub = connect(HUB, config, request.removal.dry_run, &report)?;
    let member = connect(MEMBER, member, request.removal.dry_run, &report)?;
    let installation = Installation { member: &member, namespace: &request.namespace };

    let cluster = list_clusters(&hub).await?.into_iter().find(|cluster| cluster.name_any() == name);
    let stored = installation.kubeconfig().await?;
    if stored.as_ref().is_some_and(|stored| !stored.is_for(config) || stored.credential.cluster.as_str() != name) {
        return Err(PreconditionError::OtherAgent { namespace: request.namespace.clone() }.into());
    }
    match &cluster {
        Some(cluster) if cluster.spec.sync_mode == SyncMode::Push => {
            return Err(PreconditionError::PushMode { name: name.into() }.into());
        }
        Some(cluster) if !is_same_cluster(&cluster.spec, &cluster_id(&member).await?, member.url()) => {
            return Err(PreconditionError::WrongMember { name: name.into(), url: member.url().into() }.into());
        }
        Some(cluster) => remove_cluster(&hub, cluster, &request.removal, &report).await?,
        // With neither a Cluster nor a kubeconfig, nothing shows that an agent in this namespace is the one to remove.
        None if stored.is_none() => return Ok(report.build()),
        None => {}
    }
    let registration = Registration { name, namespace: &request.removal.namespace };
    Accounts { member: &member, registration: &registration, report: &report }.revoke().await?;
    installation.remove(&request.deployment).await?;
    Ok(report.build())
}
