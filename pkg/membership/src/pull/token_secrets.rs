//! The Secrets that hold a hub's bootstrap tokens, and the `cluster-info` and RBAC that a token needs to be of use.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;
use k8s_openapi::{
    ByteString,
    api::{
        core::v1::{ConfigMap, Secret},
        rbac::v1::{ClusterRole, ClusterRoleBinding, PolicyRule, Role, RoleBinding, RoleRef, Subject},
    },
};
use keelson_core::cluster::registration::{BOOTSTRAPPERS, x509};
use keelson_runtime::{
    api::Detail,
    server::{POLL_PERIOD, Server},
};
use kube::{Config, api::ListParams};
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::{
    Token,
    discovery::{self, CLUSTER_INFO, PUBLIC_NAMESPACE},
};
use crate::{
    Error, PreconditionError,
    registration::{is_marked, marked},
    report::ReportBuilder,
    server::{HUB, get_or_create},
};

const NAMESPACE: &str = "kube-system";
const SECRET_TYPE: &str = "bootstrap.kubernetes.io/token";
const USAGE_PREFIX: &str = "usage-bootstrap-";
const BOOTSTRAP_ROLE: &str = "system:karmada:agent-bootstrap";
const DISCOVERY_ROLE: &str = "system:karmada:bootstrap-signer-clusterinfo";
const SIGNING_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TokenRequest {
    pub token: Token,
    /// A token with a `ttl` of zero never expires.
    pub ttl: Duration,
    pub usages: Vec<String>,
    pub groups: Vec<String>,
    pub description: String,
}

impl TokenRequest {
    pub const DEFAULT_TTL: Duration = Duration::from_secs(24 * 60 * 60);
    pub const USAGES: [&str; 2] = ["signing", "authentication"];

    pub fn new(token: Token) -> Self {
        let usages = Self::USAGES.map(String::from).into();
        let groups = vec![BOOTSTRAPPERS.into()];
        Self { token, ttl: Self::DEFAULT_TTL, usages, groups, description: String::new() }
    }

    fn has_usage(&self, usage: &str) -> bool {
        self.usages.iter().any(|given| given == usage)
    }

    fn secret(&self, now: Timestamp) -> Secret {
        let expiry = if self.ttl.is_zero() { None } else { now.checked_add(self.ttl).ok() };
        let fields = [
            ("token-id", self.token.id.clone()),
            ("token-secret", self.token.secret.clone()),
            ("expiration", expiry.map(|expiry| format!("{expiry:.0}")).unwrap_or_default()),
            ("auth-extra-groups", self.groups.join(",")),
            ("description", self.description.clone()),
        ];
        let usages = self.usages.iter().map(|usage| (format!("{USAGE_PREFIX}{usage}"), "true".into()));
        let data = fields.into_iter().map(|(key, value)| (key.to_owned(), value)).chain(usages);
        let data = data.filter(|(_, value)| !value.is_empty()).map(|(key, value)| (key, ByteString(value.into())));
        let metadata = marked(&secret_name(&self.token.id));
        Secret { metadata, type_: Some(SECRET_TYPE.into()), data: Some(data.collect()), ..Secret::default() }
    }
}

/// What a member needs, beside the token, to register.
#[derive(Debug)]
#[non_exhaustive]
pub struct CreatedToken {
    pub endpoint: String,
    /// The hash of each of the hub's authorities.
    pub pins: Vec<String>,
    pub warnings: Vec<String>,
}

/// Stores a token, after publishing `cluster-info` and granting the bootstrappers their rights where that is not done.
pub async fn create_token(config: &Config, request: &TokenRequest) -> Result<CreatedToken, Error> {
    let report = ReportBuilder::default();
    let hub = Server::connect(HUB, config)?;
    let authorities = publish_cluster_info(&hub, config.root_cert.as_deref().unwrap_or_default()).await?;
    grant_bootstrap_rights(&hub, &report).await?;
    match hub.namespaced(NAMESPACE).create(&request.secret(Timestamp::now())).await {
        Err(error) if error.is_conflict() => {
            return Err(PreconditionError::TokenExists { id: request.token.id.clone() }.into());
        }
        created => created?,
    };

    let has_group = request.groups.iter().any(|group| group == BOOTSTRAPPERS);
    if !has_group || !TokenRequest::USAGES.iter().all(|usage| request.has_usage(usage)) {
        report
            .warn(format!("this token can register no cluster: that takes both usages and the group {BOOTSTRAPPERS}"));
    } else if !is_signed_soon(&hub, &request.token).await? {
        report.warn("the hub has not signed cluster-info; its kube-controller-manager must run bootstrapsigner");
    }
    let pins = authorities.iter().filter_map(|authority| x509::pin(authority)).collect();
    Ok(CreatedToken { endpoint: hub.url().into(), pins, warnings: report.build().warnings })
}

/// Returns the authorities that `cluster-info` names. A `cluster-info` that is not ours is left as it is.
async fn publish_cluster_info(hub: &Server, trusted: &[Vec<u8>]) -> Result<Vec<Vec<u8>>, Error> {
    let maps = hub.namespaced::<ConfigMap>(PUBLIC_NAMESPACE);
    let existing = maps.get(CLUSTER_INFO).await?;
    let published = existing.as_ref().map(discovery::authorities).unwrap_or_default();
    let is_current = trusted.is_empty() || published == trusted || !existing.as_ref().is_some_and(is_marked);
    if !published.is_empty() && is_current {
        return Ok(published);
    }
    if trusted.is_empty() {
        return Err(PreconditionError::NoAuthority.into());
    }
    let data = discovery::cluster_info_data(hub.url(), trusted);
    match existing {
        Some(existing) => maps.patch_object(&existing, json!({"data": data})).await?,
        None => {
            let desired = ConfigMap { metadata: marked(CLUSTER_INFO), data: Some(data), ..Default::default() };
            get_or_create(&maps, &desired).await?;
        }
    }
    Ok(trusted.into())
}

/// Anyone may read `cluster-info`. A token may make signing requests, and read those whose names it knows.
async fn grant_bootstrap_rights(hub: &Server, report: &ReportBuilder) -> Result<(), Error> {
    let strings = |words: &[&str]| words.iter().map(|&word| word.to_owned()).collect::<Vec<_>>();
    let rule = |group, resource, verbs| PolicyRule {
        api_groups: Some(strings(&[group])),
        resources: Some(strings(&[resource])),
        verbs: strings(verbs),
        ..PolicyRule::default()
    };
    let role_ref = |kind: &str, name: &str| RoleRef { kind: kind.into(), name: name.into(), ..RoleRef::default() };
    let subjects =
        |kind: &str, name: &str| Some(vec![Subject { kind: kind.into(), name: name.into(), ..Subject::default() }]);

    let read = PolicyRule { resource_names: Some(strings(&[CLUSTER_INFO])), ..rule("", "configmaps", &["get"]) };
    let role = Role { metadata: marked(DISCOVERY_ROLE), rules: Some(vec![read]) };
    get_or_create(&hub.namespaced(PUBLIC_NAMESPACE), &role).await?;
    let binding = RoleBinding {
        metadata: marked(DISCOVERY_ROLE),
        role_ref: role_ref("Role", DISCOVERY_ROLE),
        subjects: subjects("User", "system:anonymous"),
    };
    get_or_create(&hub.namespaced(PUBLIC_NAMESPACE), &binding).await?;

    let rules = Some(vec![rule("certificates.k8s.io", "certificatesigningrequests", &["create", "get"])]);
    let role = ClusterRole { metadata: marked(BOOTSTRAP_ROLE), rules, aggregation_rule: None };
    get_or_create(&hub.cluster_scoped(), &role).await?;
    let binding = ClusterRoleBinding {
        metadata: marked(BOOTSTRAP_ROLE),
        role_ref: role_ref("ClusterRole", BOOTSTRAP_ROLE),
        subjects: subjects("Group", BOOTSTRAPPERS),
    };
    let binding = get_or_create(&hub.cluster_scoped(), &binding).await?;
    if binding.role_ref.name != BOOTSTRAP_ROLE {
        report.warn(format!(
            "the ClusterRoleBinding {BOOTSTRAP_ROLE} gives tokens the role {}, which may let one read other clusters' \
             requests and register in their place; delete it, and the next token create makes a narrower one",
            binding.role_ref.name
        ));
    }
    Ok(())
}

async fn is_signed_soon(hub: &Server, token: &Token) -> Result<bool, Error> {
    let start = Instant::now();
    while start.elapsed() < SIGNING_TIMEOUT {
        let info = hub.namespaced::<ConfigMap>(PUBLIC_NAMESPACE).get(CLUSTER_INFO).await?;
        if info.is_some_and(|info| discovery::is_signed(&info, token) == Some(true)) {
            return Ok(true);
        }
        sleep(POLL_PERIOD).await;
    }
    Ok(false)
}

/// A stored token, without its secret.
#[derive(Debug)]
#[non_exhaustive]
pub struct TokenSummary {
    pub id: String,
    /// The time of expiry as it is stored, which is empty if the token never expires.
    pub expires: String,
    pub usages: Vec<String>,
    pub groups: String,
    pub description: String,
}

pub async fn list_tokens(hub: &Config) -> Result<Vec<TokenSummary>, Error> {
    let hub = Server::connect(HUB, hub)?;
    let params = ListParams::default().fields(&format!("type={SECRET_TYPE}"));
    let secrets = hub.namespaced::<Secret>(NAMESPACE).described_as("list the bootstrap tokens");
    let secrets = secrets.list(&params, Detail::Whole).await?;
    Ok(secrets.into_iter().map(|secret| summarise(&secret.data.unwrap_or_default())).collect())
}

fn summarise(data: &BTreeMap<String, ByteString>) -> TokenSummary {
    let text = |key: &str| data.get(key).map(|value| String::from_utf8_lossy(&value.0).into()).unwrap_or_default();
    let usages = data.iter().filter(|(_, value)| value.0 == b"true");
    TokenSummary {
        id: text("token-id"),
        expires: text("expiration"),
        usages: usages.filter_map(|(key, _)| key.strip_prefix(USAGE_PREFIX)).map(String::from).collect(),
        groups: text("auth-extra-groups"),
        description: text("description"),
    }
}

/// Returns whether there was a token with this ID.
pub async fn delete_token(hub: &Config, id: &str) -> Result<bool, Error> {
    let hub = Server::connect(HUB, hub)?;
    let secrets = hub.namespaced::<Secret>(NAMESPACE);
    let Some(secret) = secrets.get(&secret_name(id)).await? else { return Ok(false) };
    secrets.delete_object(&secret).await?;
    Ok(true)
}

fn secret_name(id: &str) -> String {
    format!("bootstrap-token-{id}")
}
