//! Stores tokens of the member on the hub, under the names that Karmada's agent uses.
//!
//! Propagation needs none of them, so a failure here delays nothing else.

use std::{convert::Infallible, time::Duration};

use k8s_openapi::api::{
    core::v1::{Namespace, Secret, ServiceAccount},
    rbac::v1::{ClusterRole, ClusterRoleBinding},
};
use keelson_api::{
    cluster::{Cluster, SecretReference},
    keys::label,
};
use keelson_core::object::{ObjectExt, meta::MetaExt};
use keelson_runtime::{
    Key,
    api::{Api, Part},
    client::Connection,
    controller::ReconcileFailure,
    queue::Backoff,
};
use kube::Resource;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::{AgentContext, AgentOptions};
use crate::error::ReconcileError;

const IMPERSONATOR: &str = "impersonator";
const RESYNC_PERIOD: Duration = Duration::from_secs(5 * 60);
const BACKOFF: Backoff = Backoff { base: Duration::from_millis(200), max: RESYNC_PERIOD };
/// A member takes a moment to issue a token, so a transient failure is logged only at this count.
const FAILURES_BEFORE_WARNING: u32 = 6;

/// Whether a cluster of this name would share its ServiceAccount with the impersonator, which would then gain full
/// access.
pub(super) fn is_reserved(cluster: &str) -> bool {
    cluster == IMPERSONATOR
}

/// The hub's Secrets for the full-access token and for the impersonator's. Each is `None` if it isn't reported.
pub(super) fn references(options: &AgentOptions) -> [Option<SecretReference>; 2] {
    let name = &options.cluster_name;
    let wanted = options.report_secrets;
    let reference = |name| SecretReference { namespace: options.cluster_namespace.clone(), name };
    [
        wanted.credentials.then(|| reference(name.clone())),
        wanted.impersonator.then(|| reference(format!("{name}-{IMPERSONATOR}"))),
    ]
}

pub(super) async fn report(context: &AgentContext, cluster: &Cluster) -> Infallible {
    let mut failures = 0_u32;
    loop {
        match copy_tokens(context, cluster).await {
            Ok(()) => failures = 0,
            Err(error) => {
                failures = failures.saturating_add(1);
                if failures == FAILURES_BEFORE_WARNING || (failures == 1 && !error.is_transient()) {
                    tracing::warn!("cannot report the member's tokens (--report-secrets=None stops trying): {error}");
                }
            }
        }
        sleep(if failures == 0 { RESYNC_PERIOD } else { BACKOFF.after(failures) }).await;
    }
}

async fn copy_tokens(context: &AgentContext, cluster: &Cluster) -> Result<(), ReconcileError> {
    if context.deletion.was_seen() {
        return Ok(());
    }
    let [own, impersonator] = references(&context.options);
    if let Some(reference) = own {
        let account = format!("karmada-{}", context.options.cluster_name);
        let issued = ensure_token(&context.member, &reference.namespace, &account).await?;
        grant_full_access(&context.member, &reference.namespace, &account).await?;
        let data = json!({"token": issued.str_at(&["data", "token"]), "caBundle": issued.str_at(&["data", "ca.crt"])});
        store_on_hub(&context.hub, &reference, cluster, data).await?;
    }
    if let Some(reference) = impersonator {
        let issued = ensure_token(&context.member, &reference.namespace, &format!("karmada-{IMPERSONATOR}")).await?;
        store_on_hub(&context.hub, &reference, cluster, json!({"token": issued.str_at(&["data", "token"])})).await?;
    }
    Ok(())
}

/// Returns the member's Secret with a ServiceAccount's token. The namespace, account and Secret are created if they are
/// missing.
async fn ensure_token(member: &Connection, namespace: &str, account: &str) -> Result<Value, ReconcileError> {
    const ACCOUNT_NAME: &str = "kubernetes.io/service-account.name";
    let key = Key::new(namespace, account);
    ensure::<Namespace>(member, &Key::new("", namespace), json!({})).await?;
    ensure::<ServiceAccount>(member, &key, json!({})).await?;
    let request =
        json!({"metadata": {"annotations": {ACCOUNT_NAME: account}}, "type": "kubernetes.io/service-account-token"});
    let secret = ensure::<Secret>(member, &key, request).await?;
    if secret.annotation(ACCOUNT_NAME) != Some(account) {
        return Err(ReconcileError::Failed(format!("the member's Secret {key} is not that account's token")));
    }
    if secret.str_at(&["data", "token"]).is_empty() {
        return Err(ReconcileError::Waiting(format!("the member to issue the token {key}")));
    }
    Ok(secret)
}

/// Binds the account to a ClusterRole with full access. An existing role keeps its rules, because an administrator may
/// have narrowed them.
async fn grant_full_access(member: &Connection, namespace: &str, account: &str) -> Result<(), ReconcileError> {
    let key = Key::new("", &format!("karmada-controller-manager:{account}"));
    let rules = json!([
        {"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]},
        {"nonResourceURLs": ["*"], "verbs": ["get"]},
    ]);
    ensure::<ClusterRole>(member, &key, json!({"rules": rules})).await?;
    let binding = json!({
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": key.name()},
        "subjects": [{"kind": "ServiceAccount", "namespace": namespace, "name": account}],
    });
    ensure::<ClusterRoleBinding>(member, &key, binding).await.map(drop)
}

/// Writes a Secret to the hub. The Cluster owns it, so that it is garbage collected with the Cluster.
async fn store_on_hub(
    hub: &Connection,
    reference: &SecretReference,
    cluster: &Cluster,
    data: Value,
) -> Result<(), ReconcileError> {
    let key = Key::new(&reference.namespace, &reference.name);
    let mut desired = json!({"metadata": {"ownerReferences": [cluster.controller_owner_ref(&())]}, "data": data});
    let stored = ensure::<Secret>(hub, &key, desired.clone()).await?;
    let metadata = keelson_core::object::meta::of(&stored);
    let is_ours = match metadata.owner_references.iter().flatten().next() {
        Some(owner) => owner.kind == Cluster::kind(&()) && Some(&owner.name) == cluster.metadata.name.as_ref(),
        None => metadata.label(label::SYSTEM) == Some("true"),
    };
    if !is_ours {
        return Err(ReconcileError::Failed(format!("the hub's Secret {key} is used for something else")));
    }
    let is_owned = metadata.owner_references.iter().flatten().any(|owner| owner.uid == cluster.metadata.uid());
    let mut entries = data.as_object().into_iter().flatten();
    let is_outdated = entries.any(|(entry, value)| stored.at(&["data", entry]) != value);
    if !is_owned || is_outdated {
        desired.map_at(&["metadata"]).insert("resourceVersion".into(), json!(metadata.resource_version));
        Api::of::<Secret>(hub).patch(&key, Part::Main, &desired).await?;
    }
    Ok(())
}

/// Returns the existing object unchanged, or else creates it with this content.
async fn ensure<K: Resource<DynamicType = ()>>(
    server: &Connection,
    key: &Key,
    mut content: Value,
) -> Result<Value, ReconcileError> {
    let api = Api::of::<K>(server);
    if let Some(existing) = api.get(key).await? {
        return Ok(existing.parse()?);
    }
    content
        .map_at(&[])
        .extend([("apiVersion".into(), json!(K::api_version(&()))), ("kind".into(), json!(K::kind(&())))]);
    content.map_at(&["metadata"]).insert("name".into(), key.name().into());
    content.map_at(&["metadata", "labels"]).insert(label::SYSTEM.into(), "true".into());
    Ok(api.create(key.namespace(), &content).await?.parse()?)
}
