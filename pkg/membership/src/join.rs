use std::collections::BTreeMap;

use k8s_openapi::{ByteString, api::core::v1::Secret};
use keelson_api::{
    cluster::{Cluster, ClusterSpec, SecretReference, SyncMode},
    keys::namespace,
};
use keelson_core::object::names::ClusterName;
use kube::{Config, Resource, ResourceExt, api::ObjectMeta};
use serde_json::json;

use crate::{
    Error, Refusal, Report, Side,
    account::Accounts,
    registration::{self, Registration, is_marked, marked},
    server::{Journal, Server},
};

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct JoinRequest {
    pub name: ClusterName,
    /// Holds the credentials, on the hub and in the member.
    pub namespace: String,
    /// Like `region`, `zones` and `proxy_url`, left as it is on an existing Cluster when empty.
    pub provider: String,
    pub region: String,
    pub zones: Vec<String>,
    /// The proxy through which the manager reaches the member. It need not be the one that this process uses.
    pub proxy_url: String,
    /// Reads and checks, and reports the writes without making them.
    pub dry_run: bool,
}

impl JoinRequest {
    pub fn new(name: ClusterName) -> Self {
        Self {
            name,
            namespace: namespace::CLUSTER.into(),
            provider: String::new(),
            region: String::new(),
            zones: Vec::new(),
            proxy_url: String::new(),
            dry_run: false,
        }
    }
}

/// Registers `member` with `hub` in push mode. For a cluster that has joined, it refreshes the credentials and the
/// endpoint. It doesn't wait for the Cluster to become Ready.
pub async fn join(hub: &Config, member: &Config, request: &JoinRequest) -> Result<Report, Error> {
    let (journal, config) = (Journal::new(request.dry_run), member);
    let (hub, member) = (Server::connect(Side::Hub, hub, &journal)?, Server::connect(Side::Member, config, &journal)?);
    let registration = Registration { name: request.name.as_str(), namespace: &request.namespace };
    let [own_secret, impersonator_secret] = registration.secrets();

    let clusters = hub.clusters().await?;
    let id = member.id().await?;
    let existing = registration.admit(&clusters, &id, &member.url)?;
    for secret in [&own_secret, &impersonator_secret] {
        check_free(&hub, secret, existing).await?;
    }

    let accounts = Accounts { member: &member, registration: &registration };
    let [own, impersonator] = accounts.grant(hub.id_if_readable().await?).await?;
    let authorities = registration::ca_bundle(&own.authorities, config.root_cert.as_deref().unwrap_or_default());

    // The Secrets come before their owner: a Cluster that the manager finds without them starts out as failed.
    hub.ensure_namespace(&request.namespace).await?;
    let secrets = [
        store(&hub, &own_secret, [("caBundle", authorities), ("token", own.bearer)], existing).await?,
        store(&hub, &impersonator_secret, [("token", impersonator.bearer)], existing).await?,
    ];
    let spec = ClusterSpec {
        id,
        sync_mode: SyncMode::Push,
        api_endpoint: member.url.clone(),
        secret_ref: Some(own_secret),
        impersonator_secret_ref: Some(impersonator_secret),
        insecure_skip_tls_verification: config.accept_invalid_certs,
        proxy_url: request.proxy_url.clone(),
        provider: request.provider.clone(),
        region: request.region.clone(),
        zones: request.zones.clone(),
        ..ClusterSpec::default()
    };
    let cluster = register(&hub, Cluster::new(registration.name, spec), existing).await?;
    for secret in secrets.iter().filter(|secret| secret.owner_references().is_empty()) {
        let patch = json!({"metadata": {"ownerReferences": [cluster.controller_owner_ref(&())]}});
        hub.within::<Secret>(&request.namespace).patch(secret, patch).await?;
    }

    if config.tls_server_name.is_some() && !config.accept_invalid_certs {
        journal.warn(format!("a Cluster has no tls-server-name, so the member's certificate must name {}", member.url));
    }
    Ok(journal.report())
}

/// A Secret that an interrupted join left has our mark and no owner. One from someone else is never overwritten.
async fn check_free(hub: &Server<'_>, at: &SecretReference, cluster: Option<&Cluster>) -> Result<(), Error> {
    match hub.within::<Secret>(&at.namespace).get(&at.name).await? {
        Some(secret) if !is_marked(&secret) && !cluster.is_some_and(|cluster| registration::uses(cluster, at)) => {
            Err(Refusal::SecretTaken { secret: format!("{}/{}", at.namespace, at.name) }.into())
        }
        _ => Ok(()),
    }
}

async fn store<const N: usize>(
    hub: &Server<'_>,
    at: &SecretReference,
    data: [(&str, Vec<u8>); N],
    cluster: Option<&Cluster>,
) -> Result<Secret, Error> {
    let secrets = hub.within::<Secret>(&at.namespace);
    let data = BTreeMap::from(data.map(|(key, value)| (key.to_owned(), ByteString(value))));
    if let Some(secret) = secrets.get_settled(&at.name).await? {
        let uid = cluster.and_then(ResourceExt::uid);
        let mut owners = secret.owner_references().iter();
        if !owners.any(|owner| owner.kind == Cluster::kind(&()) && Some(&owner.uid) != uid.as_ref()) {
            if data.iter().any(|(key, value)| secret.data.as_ref().and_then(|held| held.get(key)) != Some(value)) {
                secrets.patch(&secret, json!({"data": data})).await?;
            }
            return Ok(secret);
        }
        // Its owner is an earlier Cluster of this name, so the garbage collector may already have condemned it.
        secrets.delete(&secret).await?;
    }
    let owner_references = cluster.and_then(|cluster| cluster.controller_owner_ref(&())).map(|owner| vec![owner]);
    let metadata = ObjectMeta { owner_references, ..marked(&at.name) };
    secrets.create(Secret { metadata, data: Some(data), ..Secret::default() }).await
}

async fn register(hub: &Server<'_>, desired: Cluster, existing: Option<&Cluster>) -> Result<Cluster, Error> {
    let Some(existing) = existing else { return hub.all().create(desired).await };
    let patch = registration::refresh(&existing.spec, &desired.spec);
    if !patch.is_empty() {
        hub.all::<Cluster>().patch(existing, json!({"spec": patch})).await?;
    }
    Ok(existing.clone())
}
