//! The member's half of a registration: the accounts that the hub acts as, their rights and their tokens.

use std::{collections::BTreeMap, time::Duration};

use k8s_openapi::api::{
    core::v1::{Namespace, Secret, ServiceAccount},
    rbac::v1::{ClusterRole, ClusterRoleBinding, PolicyRule, RoleRef, Subject},
};
use keelson_runtime::{
    cause,
    server::{POLL_PERIOD, Server},
};
use kube::{ResourceExt, api::ObjectMeta};
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::{
    Error,
    namespace_contents::first_foreign_object,
    registration::{ACCOUNT_PREFIX, IMPERSONATOR, Registration, is_marked, marked},
    report::ReportBuilder,
    server::{delete_by_name, ensure_namespace, get_or_create},
};

/// An annotation on a ServiceAccount, with the ID of the hub that the account was made for.
const HUB_ID: &str = "keelson.dev/hub-id";
pub(crate) const TOKEN_ACCOUNT_NAME: &str = "kubernetes.io/service-account.name";
const TOKEN_ACCOUNT_UID: &str = "kubernetes.io/service-account.uid";
const TOKEN_TIMEOUT: Duration = Duration::from_secs(30);

/// A ServiceAccount's token. In a dry run it is empty if the member has yet to issue it.
#[derive(Default)]
pub(crate) struct AccountToken {
    pub(crate) bearer: Vec<u8>,
    pub(crate) authorities: Vec<u8>,
}

pub(crate) struct Accounts<'a> {
    pub(crate) member: &'a Server,
    pub(crate) registration: &'a Registration<'a>,
    pub(crate) report: &'a ReportBuilder,
}

impl Accounts<'_> {
    /// Returns the manager's token, then the impersonator's.
    pub(crate) async fn grant(&self, hub_id: Option<String>) -> Result<[AccountToken; 2], Error> {
        let namespace = self.registration.namespace;
        ensure_namespace(self.member, namespace).await?;
        let accounts = self.member.namespaced::<ServiceAccount>(namespace);
        let annotations = hub_id.map(|id| BTreeMap::from([(HUB_ID.into(), id)]));
        let metadata = ObjectMeta { annotations, ..marked(&self.registration.account()) };
        let manager = get_or_create(&accounts, &ServiceAccount { metadata, ..Default::default() }).await?;
        let impersonator =
            get_or_create(&accounts, &ServiceAccount { metadata: marked(IMPERSONATOR), ..Default::default() }).await?;
        self.grant_role().await?;
        Ok([self.token(&manager).await?, self.token(&impersonator).await?])
    }

    /// A role that exists keeps its rules: an administrator may have narrowed them.
    async fn grant_role(&self) -> Result<(), Error> {
        let name = self.registration.role();
        let any = || vec!["*".to_owned()];
        let rules = vec![
            PolicyRule { verbs: any(), api_groups: Some(any()), resources: Some(any()), ..Default::default() },
            PolicyRule { verbs: vec!["get".into()], non_resource_urls: Some(any()), ..Default::default() },
        ];
        let role = ClusterRole { metadata: marked(&name), rules: Some(rules), ..Default::default() };
        get_or_create(&self.member.cluster_scoped(), &role).await?;

        let subject = Subject {
            kind: "ServiceAccount".into(),
            name: self.registration.account(),
            namespace: Some(self.registration.namespace.into()),
            api_group: None,
        };
        let desired = ClusterRoleBinding {
            metadata: marked(&name),
            role_ref: RoleRef { kind: "ClusterRole".into(), name, ..Default::default() },
            subjects: Some(vec![subject.clone()]),
        };
        let binding = get_or_create(&self.member.cluster_scoped(), &desired).await?;
        let mut subjects = binding.subjects.clone().unwrap_or_default();
        if subjects.iter().any(|bound| self.is_ours(bound)) {
            return Ok(());
        }
        subjects.push(subject);
        self.set_subjects(&binding, &subjects).await
    }

    async fn token(&self, account: &ServiceAccount) -> Result<AccountToken, Error> {
        let name = account.name_any();
        let start = Instant::now();
        let secrets = self.member.namespaced::<Secret>(self.registration.namespace);
        let annotations = Some([(TOKEN_ACCOUNT_NAME.into(), name.clone())].into());
        let request = Secret {
            metadata: ObjectMeta { annotations, ..marked(&name) },
            type_: Some("kubernetes.io/service-account-token".into()),
            ..Default::default()
        };
        loop {
            let secret = get_or_create(&secrets, &request).await?;
            let value = |key| secret.data.as_ref().and_then(|data| data.get(key)).map(|bytes| bytes.0.clone());
            // A token dies with its account, so one that was issued to an earlier account of this name is useless.
            let is_stale =
                secret.annotations().get(TOKEN_ACCOUNT_UID).is_some_and(|uid| Some(uid) != account.uid().as_ref());
            match value("token").filter(|bearer| !bearer.is_empty() && is_token_of(&secret, &name)) {
                Some(_) if is_stale => secrets.delete_object(&secret).await?,
                Some(bearer) => return Ok(AccountToken { bearer, authorities: value("ca.crt").unwrap_or_default() }),
                None => {}
            }
            if self.member.is_dry_run() {
                return Ok(AccountToken::default());
            }
            if start.elapsed() >= TOKEN_TIMEOUT {
                return Err(Error::NoToken { account: secrets.describe(&name), waited: TOKEN_TIMEOUT });
            }
            sleep(POLL_PERIOD).await;
        }
    }

    /// Whether the account was made for a hub other than this one.
    pub(crate) async fn serves_another_hub(&self, hub_id: Option<&str>) -> Result<bool, Error> {
        let accounts = self.member.namespaced::<ServiceAccount>(self.registration.namespace);
        let account = accounts.get(&self.registration.account()).await?;
        let made_for = account.as_ref().and_then(|account| account.annotations().get(HUB_ID));
        Ok(made_for.zip(hub_id).is_some_and(|(made_for, hub_id)| made_for != hub_id))
    }

    pub(crate) async fn revoke(&self) -> Result<(), Error> {
        let namespace = self.registration.namespace;
        let own = self.registration.account();
        self.revoke_role().await?;
        self.remove_account(&own).await?;
        let accounts = self.member.namespaced::<ServiceAccount>(namespace).list_metadata().await?;
        let mut names = accounts.iter().filter(|account| is_marked(*account)).map(ResourceExt::name_any);
        if let Some(other) = names.find(|name| name.starts_with(ACCOUNT_PREFIX) && name != IMPERSONATOR && *name != own)
        {
            self.warn_namespace_kept(&format!("another registration's account, {other}, is in it"));
            return Ok(());
        }
        self.remove_account(IMPERSONATOR).await?;
        self.remove_namespace().await
    }

    async fn revoke_role(&self) -> Result<(), Error> {
        let name = self.registration.role();
        let bindings = self.member.cluster_scoped::<ClusterRoleBinding>();
        if let Some(binding) = bindings.get(&name).await? {
            let subjects = binding.subjects.clone().unwrap_or_default();
            let (ours, others): (Vec<_>, Vec<_>) = subjects.into_iter().partition(|subject| self.is_ours(subject));
            if let Some(Subject { kind, name: other, namespace, .. }) = others.first() {
                let place = namespace.as_ref().map(|namespace| format!(" in {namespace}")).unwrap_or_default();
                self.report.warn(format!("kept the member's ClusterRole {name}: {kind} {other}{place} uses it"));
                return if ours.is_empty() { Ok(()) } else { self.set_subjects(&binding, &others).await };
            }
            bindings.delete_object(&binding).await?;
        }
        delete_by_name(&self.member.cluster_scoped::<ClusterRole>(), &name).await
    }

    /// The token is deleted before its account: `karmadactl` doesn't label it, so only the account shows it is ours.
    async fn remove_account(&self, name: &str) -> Result<(), Error> {
        let namespace = self.registration.namespace;
        let accounts = self.member.namespaced::<ServiceAccount>(namespace);
        let secrets = self.member.namespaced::<Secret>(namespace);
        let account = accounts.get(name).await?;
        let is_ours = account.as_ref().is_some_and(is_marked);
        let token = secrets.get(name).await?;
        if let Some(token) = token.filter(|token| is_token_of(token, name) && (is_ours || is_marked(token))) {
            secrets.delete_object(&token).await?;
        }
        match account {
            Some(account) if is_ours => accounts.delete_object(&account).await?,
            Some(_) => self.report.warn(format!("kept the member's {}: join didn't make it", accounts.describe(name))),
            None => {}
        }
        Ok(())
    }

    async fn remove_namespace(&self) -> Result<(), Error> {
        let namespaces = self.member.cluster_scoped::<Namespace>();
        let namespace = namespaces.get(self.registration.namespace).await?;
        let Some(namespace) = namespace.filter(|namespace| namespace.metadata.deletion_timestamp.is_none()) else {
            return Ok(());
        };
        let reason = if is_marked(&namespace) {
            match first_foreign_object(self.member, self.registration).await {
                Ok(None) => return Ok(namespaces.delete_object(&namespace).await?),
                Ok(Some(object)) => format!("it holds {object}"),
                Err(error) => format!("it may hold other objects: {}", cause(&error)),
            }
        } else {
            "join didn't make it".into()
        };
        self.warn_namespace_kept(&reason);
        Ok(())
    }

    fn warn_namespace_kept(&self, reason: &str) {
        self.report.warn(format!("kept the member's namespace {}: {reason}", self.registration.namespace));
    }

    fn is_ours(&self, subject: &Subject) -> bool {
        subject.kind == "ServiceAccount"
            && subject.name == self.registration.account()
            && subject.namespace.as_deref() == Some(self.registration.namespace)
    }

    async fn set_subjects(&self, binding: &ClusterRoleBinding, subjects: &[Subject]) -> Result<(), Error> {
        let patch = json!({"metadata": {"resourceVersion": binding.resource_version()}, "subjects": subjects});
        Ok(self.member.cluster_scoped::<ClusterRoleBinding>().patch_object(binding, patch).await?)
    }
}

fn is_token_of(secret: &Secret, account: &str) -> bool {
    secret.annotations().get(TOKEN_ACCOUNT_NAME).is_some_and(|name| name == account)
}
