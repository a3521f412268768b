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
const REVIEW_PERIOD: Duration = Duration::from_secs(5 * 60);
const BACKOFF: Backoff = Backoff { base: Duration::from_millis(200), max: REVIEW_PERIOD };
/// A member takes a moment to issue a token.
const QUIET_FAILURES: u32 = 6;

/// A cluster of this name would share its account with the impersonator, which would gain every right.
pub(super) fn is_reserved(cluster: &str) -> bool {
    cluster == IMPERSONATOR
}

/// The hub's Secrets for the all-access token and the impersonator's, as far as they are reported.
pub(super) fn references(options: &AgentOptions) -> [Option<SecretReference>; 2] {
    let (name, wanted) = (&options.cluster_name, options.report_secrets);
    [(wanted.credentials, name.clone()), (wanted.impersonator, format!("{name}-{IMPERSONATOR}"))].map(
        |(is_wanted, name)| is_wanted.then(|| SecretReference { namespace: options.cluster_namespace.clone(), name }),
    )
}

pub(super) async fn report(post: &AgentContext, cluster: &Cluster) -> Infallible {
    let mut failures = 0_u32;
    loop {
        match copy_tokens(post, cluster).await {
            Ok(()) => failures = 0,
            Err(error) => {
                failures = failures.saturating_add(1);
                if failures == QUIET_FAILURES || (failures == 1 && !error.is_transient()) {
                    tracing::warn!("cannot report the member's tokens (--report-secrets=None stops trying): {error}");
                }
            }
        }
        sleep(if failures == 0 { REVIEW_PERIOD } else { BACKOFF.after(failures) }).await;
    }
}

async fn copy_tokens(post: &AgentContext, cluster: &Cluster) -> Result<(), ReconcileError> {
    if post.deletion.was_seen() {
        return Ok(());
    }
    let [own, impersonator] = references(&post.options);
    if let Some(at) = own {
        let account = format!("karmada-{}", post.options.cluster_name);
        let issued = token(&post.member, &at.namespace, &account).await?;
        empower(&post.member, &at.namespace, &account).await?;
        let data = json!({"token": issued.str_at(&["data", "token"]), "caBundle": issued.str_at(&["data", "ca.crt"])});
        store(&post.hub, &at, cluster, data).await?;
    }
    if let Some(at) = impersonator {
        let issued = token(&post.member, &at.namespace, &format!("karmada-{IMPERSONATOR}")).await?;
        store(&post.hub, &at, cluster, json!({"token": issued.str_at(&["data", "token"])})).await?;
    }
    Ok(())
}

/// The member's Secret with an account's token.
async fn token(member: &Connection, namespace: &str, account: &str) -> Result<Value, ReconcileError> {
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

/// A role that exists keeps its rules: an administrator may have narrowed them.
async fn empower(member: &Connection, namespace: &str, account: &str) -> Result<(), ReconcileError> {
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

/// The Cluster owns the Secret, so that they go together.
async fn store(hub: &Connection, at: &SecretReference, cluster: &Cluster, data: Value) -> Result<(), ReconcileError> {
    let key = Key::new(&at.namespace, &at.name);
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
    if !is_owned || data.as_object().into_iter().flatten().any(|(entry, value)| stored.at(&["data", entry]) != value) {
        desired.map_at(&["metadata"]).insert("resourceVersion".into(), json!(metadata.resource_version));
        Api::of::<Secret>(hub).patch(&key, Part::Main, &desired).await?;
    }
    Ok(())
}

/// The object that exists, whatever it holds, or else a new one with this content.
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
