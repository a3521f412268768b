//! Adds a member in push mode.

use std::collections::BTreeMap;

use k8s_openapi::{ByteString, api::core::v1::Secret};
use keelson_api::meta::{StringMap, Taint};
use keelson_api::{
    cluster::{Cluster, ClusterSpec, SecretReference, SyncMode},
    keys::namespace,
};
use keelson_core::object::names::ClusterName;
use keelson_runtime::server::Server;
use kube::{Config, Resource, ResourceExt, api::ObjectMeta};
use serde_json::json;

use crate::{
    Error, PreconditionError, Report,
    account::Accounts,
    registration::{self, Registration, is_marked, marked},
    report::ReportBuilder,
    server::{
        HUB, MEMBER, cluster_id, cluster_id_if_readable, connect, ensure_namespace, get_unless_terminating,
        list_clusters,
    },
    taint::{self, TaintEdit},
};

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct JoinRequest {
    pub name: ClusterName,
    /// The namespace that holds the credentials, on the hub and in the member.
    pub namespace: String,
    /// If this is empty, an existing Cluster keeps its value. So it is with `region`, `zones` and `proxy_url`.
    pub provider: String,
    pub region: String,
    pub zones: Vec<String>,
    /// An existing Cluster gains these, and keeps its other labels and taints.
    pub labels: StringMap,
    pub taints: Vec<Taint>,
    /// The proxy through which the manager reaches the member, which need not be the one that this process uses.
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
            labels: StringMap::new(),
            taints: Vec::new(),
            proxy_url: String::new(),
            dry_run: false,
        }
    }
}

/// Registers a member with a hub in push mode, without waiting for its Cluster to become Ready. A member that has
/// already joined gets its credentials and its endpoint refreshed.
pub async fn join(hub_config: &Config, member_config: &Config, request: &JoinRequest) -> Result<Report, Error> {
    let report = ReportBuilder::default();
    let hub = connect(HUB, hub_config, request.dry_run, &report)?;
    let member = connect(MEMBER, member_config, request.dry_run, &report)?;
    let registration = Registration { name: request.name.as_str(), namespace: &request.namespace };
    let [own_secret, impersonator_secret] = registration.secrets();

    let clusters = list_clusters(&hub).await?;
    let id = cluster_id(&member).await?;
    let existing = registration.check_join(&clusters, &id, member.url())?;
    for secret in [&own_secret, &impersonator_secret] {
        check_secret_is_ours(&hub, secret, existing).await?;
    }

    let accounts = Accounts { member: &member, registration: &registration, report: &report };
    let [own, impersonator] = accounts.grant(cluster_id_if_readable(&hub).await?).await?;
    let authorities = registration::ca_bundle(&own.authorities, member_config.root_cert.as_deref().unwrap_or_default());

    // The Secrets come before their owner: a Cluster that the manager finds without them starts out as failed.
    ensure_namespace(&hub, &request.namespace).await?;
    let secrets = [
        store_secret(&hub, &own_secret, [("caBundle", authorities), ("token", own.bearer)], existing).await?,
        store_secret(&hub, &impersonator_secret, [("token", impersonator.bearer)], existing).await?,
    ];
    let spec = ClusterSpec {
        id,
        sync_mode: SyncMode::Push,
        api_endpoint: member.url().into(),
        secret_ref: Some(own_secret),
        impersonator_secret_ref: Some(impersonator_secret),
        insecure_skip_tls_verification: member_config.accept_invalid_certs,
        proxy_url: request.proxy_url.clone(),
        provider: request.provider.clone(),
        region: request.region.clone(),
        zones: request.zones.clone(),
        taints: request.taints.clone(),
        ..ClusterSpec::default()
    };
    let mut desired = Cluster::new(registration.name, spec);
    desired.metadata.labels = Some(request.labels.clone()).filter(|labels| !labels.is_empty());
    let cluster = write_cluster(&hub, desired, existing).await?;
    for secret in secrets.iter().filter(|secret| secret.owner_references().is_empty()) {
        let patch = json!({"metadata": {"ownerReferences": [cluster.controller_owner_ref(&())]}});
        hub.namespaced::<Secret>(&request.namespace).patch_object(secret, patch).await?;
    }

    if member_config.tls_server_name.is_some() && !member_config.accept_invalid_certs {
        report
            .warn(format!("a Cluster has no tls-server-name, so the member's certificate must name {}", member.url()));
    }
    Ok(report.build())
}

/// A Secret that an interrupted join left has our label and no owner. Someone else's is never overwritten.
async fn check_secret_is_ours(
    hub: &Server,
    reference: &SecretReference,
    cluster: Option<&Cluster>,
) -> Result<(), Error> {
    match hub.namespaced::<Secret>(&reference.namespace).get(&reference.name).await? {
        Some(secret)
            if !is_marked(&secret) && !cluster.is_some_and(|cluster| registration::uses_secret(cluster, reference)) =>
        {
            Err(PreconditionError::SecretTaken { secret: format!("{}/{}", reference.namespace, reference.name) }.into())
        }
        _ => Ok(()),
    }
}

async fn store_secret<const N: usize>(
    hub: &Server,
    reference: &SecretReference,
    data: [(&str, Vec<u8>); N],
    cluster: Option<&Cluster>,
) -> Result<Secret, Error> {
    let secrets = hub.namespaced::<Secret>(&reference.namespace);
    let data = BTreeMap::from(data.map(|(key, value)| (key.to_owned(), ByteString(value))));
    if let Some(secret) = get_unless_terminating(&secrets, &reference.name).await? {
        let uid = cluster.and_then(ResourceExt::uid);
        let mut owners = secret.owner_references().iter();
        if !owners.any(|owner| owner.kind == Cluster::kind(&()) && Some(&owner.uid) != uid.as_ref()) {
            if data.iter().any(|(key, value)| secret.data.as_ref().and_then(|held| held.get(key)) != Some(value)) {
                secrets.patch_object(&secret, json!({"data": data})).await?;
            }
            return Ok(secret);
        }
        // The Secret's owner is an earlier Cluster of this name, so the garbage collector may be about to delete it.
        secrets.delete_object(&secret).await?;
    }
    let owner_references = cluster.and_then(|cluster| cluster.controller_owner_ref(&())).map(|owner| vec![owner]);
    let metadata = ObjectMeta { owner_references, ..marked(&reference.name) };
    Ok(secrets.create(&Secret { metadata, data: Some(data), ..Secret::default() }).await?)
}

async fn write_cluster(hub: &Server, mut desired: Cluster, existing: Option<&Cluster>) -> Result<Cluster, Error> {
    let Some(existing) = existing else { return Ok(hub.cluster_scoped().create(&desired).await?) };
    if !desired.spec.taints.is_empty() {
        let edits: Vec<_> = desired.spec.taints.drain(..).map(TaintEdit::Add).collect();
        desired.spec.taints = taint::apply(&existing.spec.taints, &edits, true).unwrap_or_default();
    }
    let spec = registration::rejoin_patch(&existing.spec, &desired.spec);
    let mut labels = desired.metadata.labels.unwrap_or_default();
    labels.retain(|key, value| existing.labels().get(key) != Some(value));
    if !spec.is_empty() || !labels.is_empty() {
        let mut patch = json!({"metadata": {"labels": labels}, "spec": spec});
        // The patch replaces the whole list, which controllers edit too.
        if spec.contains_key("taints") {
            patch["metadata"]["resourceVersion"] = json!(existing.metadata.resource_version);
        }
        hub.cluster_scoped::<Cluster>().patch_object(existing, patch).await?;
    }
    Ok(existing.clone())
}
