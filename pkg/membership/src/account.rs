//! The member's half of a registration: the accounts that the hub acts as, their rights and their tokens.

use std::{collections::BTreeMap, time::Duration};

use k8s_openapi::api::{
    core::v1::{Namespace, Secret, ServiceAccount},
    rbac::v1::{ClusterRole, ClusterRoleBinding, PolicyRule, RoleRef, Subject},
};
use keelson_runtime::cause;
use kube::{ResourceExt, api::ObjectMeta};
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::{
    Error,
    occupants::first_foreign,
    registration::{ACCOUNT_PREFIX, IMPERSONATOR, Registration, is_marked, marked},
    server::{POLL_PERIOD, Server},
};

/// On an account: the ID of the hub that it was made for.
const HUB_ID: &str = "keelson.dev/hub-id";
pub(crate) const TOKEN_ACCOUNT_NAME: &str = "kubernetes.io/service-account.name";
const TOKEN_ACCOUNT_UID: &str = "kubernetes.io/service-account.uid";
const TOKEN_PATIENCE: Duration = Duration::from_secs(30);

/// Empty in a dry run, if the member has yet to issue it.
#[derive(Default)]
pub(crate) struct Token {
    pub(crate) bearer: Vec<u8>,
    pub(crate) authorities: Vec<u8>,
}

pub(crate) struct Accounts<'a> {
    pub(crate) member: &'a Server<'a>,
    pub(crate) registration: &'a Registration<'a>,
}

impl Accounts<'_> {
    /// Returns the manager's token, then the impersonator's.
    pub(crate) async fn grant(&self, hub_id: Option<String>) -> Result<[Token; 2], Error> {
        let namespace = self.registration.namespace;
        self.member.ensure_namespace(namespace).await?;
        let accounts = self.member.within::<ServiceAccount>(namespace);
        let annotations = hub_id.map(|id| BTreeMap::from([(HUB_ID.into(), id)]));
        let metadata = ObjectMeta { annotations, ..marked(&self.registration.account()) };
        let manager = accounts.ensure(ServiceAccount { metadata, ..Default::default() }).await?;
        let impersonator =
            accounts.ensure(ServiceAccount { metadata: marked(IMPERSONATOR), ..Default::default() }).await?;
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
        self.member
            .all()
            .ensure(ClusterRole { metadata: marked(&name), rules: Some(rules), ..Default::default() })
            .await?;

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
        let binding = self.member.all().ensure(desired).await?;
        let mut subjects = binding.subjects.clone().unwrap_or_default();
        if subjects.iter().any(|bound| self.is_ours(bound)) {
            return Ok(());
        }
        subjects.push(subject);
        self.rebind(&binding, &subjects).await
    }

    async fn token(&self, account: &ServiceAccount) -> Result<Token, Error> {
        let (name, start) = (account.name_any(), Instant::now());
        let secrets = self.member.within::<Secret>(self.registration.namespace);
        let annotations = Some([(TOKEN_ACCOUNT_NAME.into(), name.clone())].into());
        let request = Secret {
            metadata: ObjectMeta { annotations, ..marked(&name) },
            type_: Some("kubernetes.io/service-account-token".into()),
            ..Default::default()
        };
        loop {
            let secret = secrets.ensure(request.clone()).await?;
            let value = |key| secret.data.as_ref().and_then(|data| data.get(key)).map(|bytes| bytes.0.clone());
            // A token dies with its account, so one that was issued to an earlier namesake is of no use.
            let is_stale =
                secret.annotations().get(TOKEN_ACCOUNT_UID).is_some_and(|uid| Some(uid) != account.uid().as_ref());
            match value("token").filter(|bearer| !bearer.is_empty() && is_token_of(&secret, &name)) {
                Some(_) if is_stale => secrets.delete(&secret).await?,
                Some(bearer) => return Ok(Token { bearer, authorities: value("ca.crt").unwrap_or_default() }),
                None => {}
            }
            if self.member.journal.dry_run {
                return Ok(Token::default());
            }
            if start.elapsed() >= TOKEN_PATIENCE {
                return Err(Error::NoToken { account: secrets.describe(&name), waited: TOKEN_PATIENCE });
            }
            sleep(POLL_PERIOD).await;
        }
    }

    /// Whether the account was made for a hub other than this one.
    pub(crate) async fn serves_another_hub(&self, hub_id: Option<&str>) -> Result<bool, Error> {
        let accounts = self.member.within::<ServiceAccount>(self.registration.namespace);
        let account = accounts.get(&self.registration.account()).await?;
        let made_for = account.as_ref().and_then(|account| account.annotations().get(HUB_ID));
        Ok(made_for.zip(hub_id).is_some_and(|(made_for, hub_id)| made_for != hub_id))
    }

    pub(crate) async fn revoke(&self) -> Result<(), Error> {
        let (namespace, own) = (self.registration.namespace, self.registration.account());
        self.revoke_role().await?;
        self.remove(&own).await?;
        let accounts = self.member.within::<ServiceAccount>(namespace).list().await?;
        let mut names = accounts.iter().filter(|account| is_marked(*account)).map(ResourceExt::name_any);
        if let Some(other) = names.find(|name| name.starts_with(ACCOUNT_PREFIX) && name != IMPERSONATOR && *name != own)
        {
            self.keep_namespace(&format!("another registration's account, {other}, is in it"));
            return Ok(());
        }
        self.remove(IMPERSONATOR).await?;
        self.remove_namespace().await
    }

    async fn revoke_role(&self) -> Result<(), Error> {
        let name = self.registration.role();
        let (roles, bindings) = (self.member.all::<ClusterRole>(), self.member.all::<ClusterRoleBinding>());
        if let Some(binding) = bindings.get(&name).await? {
            let subjects = binding.subjects.clone().unwrap_or_default();
            let (ours, others): (Vec<_>, Vec<_>) = subjects.into_iter().partition(|subject| self.is_ours(subject));
            if let Some(Subject { kind, name: other, namespace, .. }) = others.first() {
                let place = namespace.as_ref().map(|namespace| format!(" in {namespace}")).unwrap_or_default();
                self.member
                    .journal
                    .warn(format!("kept the member's ClusterRole {name}: {kind} {other}{place} uses it"));
                return if ours.is_empty() { Ok(()) } else { self.rebind(&binding, &others).await };
            }
            bindings.delete(&binding).await?;
        }
        match roles.get(&name).await? {
            Some(role) => roles.delete(&role).await,
            None => Ok(()),
        }
    }

    /// The token goes first: `karmadactl` puts no mark on it, so only its account shows that it is ours.
    async fn remove(&self, name: &str) -> Result<(), Error> {
        let namespace = self.registration.namespace;
        let (accounts, secrets) =
            (self.member.within::<ServiceAccount>(namespace), self.member.within::<Secret>(namespace));
        let account = accounts.get(name).await?;
        let is_ours = account.as_ref().is_some_and(is_marked);
        let token = secrets.get(name).await?;
        if let Some(token) = token.filter(|token| is_token_of(token, name) && (is_ours || is_marked(token))) {
            secrets.delete(&token).await?;
        }
        match account {
            Some(account) if is_ours => accounts.delete(&account).await?,
            Some(_) => {
                self.member.journal.warn(format!("kept the member's {}: join didn't make it", accounts.describe(name)))
            }
            None => {}
        }
        Ok(())
    }

    async fn remove_namespace(&self) -> Result<(), Error> {
        let namespaces = self.member.all::<Namespace>();
        let namespace = namespaces.get(self.registration.namespace).await?;
        let Some(namespace) = namespace.filter(|namespace| namespace.metadata.deletion_timestamp.is_none()) else {
            return Ok(());
        };
        let reason = if is_marked(&namespace) {
            match first_foreign(self.member, self.registration).await {
                Ok(None) => return namespaces.delete(&namespace).await,
                Ok(Some(object)) => format!("it holds {object}"),
                Err(error) => format!("it may hold other objects: {}", cause(&error)),
            }
        } else {
            "join didn't make it".into()
        };
        self.keep_namespace(&reason);
        Ok(())
    }

    fn keep_namespace(&self, reason: &str) {
        self.member.journal.warn(format!("kept the member's namespace {}: {reason}", self.registration.namespace));
    }

    fn is_ours(&self, subject: &Subject) -> bool {
        subject.kind == "ServiceAccount"
            && subject.name == self.registration.account()
            && subject.namespace.as_deref() == Some(self.registration.namespace)
    }

    async fn rebind(&self, binding: &ClusterRoleBinding, subjects: &[Subject]) -> Result<(), Error> {
        let patch = json!({"metadata": {"resourceVersion": binding.resource_version()}, "subjects": subjects});
        self.member.all::<ClusterRoleBinding>().patch(binding, patch).await
    }
}

fn is_token_of(secret: &Secret, account: &str) -> bool {
    secret.annotations().get(TOKEN_ACCOUNT_NAME).is_some_and(|name| name == account)
}
