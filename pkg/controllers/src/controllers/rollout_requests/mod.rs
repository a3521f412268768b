//! Answers RolloutApprovals and RolloutRequests, one at a time, and deletes them later.

use std::{fmt, sync::Arc, time::Duration};

use jiff::Timestamp;
use k8s_openapi::api::admissionregistration::v1::{ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding};
use keelson_api::requests::{RequestStatus, RolloutAction, RolloutApproval, RolloutRequest};
use keelson_core::{
    access::tenants::APPROVER_POLICY,
    object::meta::{self, MetaExt},
    rollout::{Requester, RolloutCommand},
};
use keelson_propagation::{
    Error,
    release::requests::{Request, carry_out},
};
use keelson_runtime::{
    Key,
    api::Api,
    cache::{Indexed, Store},
    controller::{Controller, Requeue, Watches},
};
use keelson_state::HubState;
use kube::api::ObjectMeta;
use serde::de::DeserializeOwned;

use crate::{
    wiring::{Context, ManagedController},
    writer::Writer,
};

const KEPT_FOR: Duration = Duration::from_secs(60 * 60);

pub(super) struct RolloutRequests {
    hub: Arc<HubState>,
    writer: Writer,
    approvals: Store<RolloutApproval>,
    requests: Store<RolloutRequest>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum RequestKey {
    Approval(Key),
    Request(Key),
}

impl fmt::Display for RequestKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Approval(key) | Self::Request(key)) = self;
        key.fmt(f)
    }
}

impl ManagedController for RolloutRequests {
    async fn build(context: &Context) -> Self {
        let (approvals, requests) = tokio::join!(context.watch_small_kind(), context.watch_small_kind());
        Self { hub: context.hub.clone(), writer: context.writer.clone(), approvals, requests }
    }
}

impl Controller for RolloutRequests {
    type Key = RequestKey;
    type Error = Error;

    fn name(&self) -> &str {
        "rolloutRequests"
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        watches.objects(&self.approvals, |_, queue, change| {
            queue.add(RequestKey::Approval(change.key.clone()), change.priority)
        });
        watches.objects(&self.requests, |_, queue, change| {
            queue.add(RequestKey::Request(change.key.clone()), change.priority)
        });
    }

    async fn reconcile(&self, key: &RequestKey) -> Result<Requeue, Error> {
        match key {
            RequestKey::Approval(key) => {
                let Some(approval) = self.approvals.get(key) else { return Ok(Requeue::Never) };
                let RolloutApproval { metadata, spec, status } = &*approval;
                if status.is_none() {
                    let requester =
                        Requester { name: spec.approver.clone(), is_verified: self.was_checked(metadata).await? };
                    let command = RolloutCommand::Approve(Some(spec.stage.clone()));
                    let request =
                        Request { metadata, owner: &spec.owner, revision: &spec.revision, command, requester };
                    self.approvals.replace_status(metadata, &self.answer(&request).await?).await?;
                }
                expire(&self.approvals, key, metadata).await
            }
            RequestKey::Request(key) => {
                let Some(request) = self.requests.get(key) else { return Ok(Requeue::Never) };
                let RolloutRequest { metadata, spec, status } = &*request;
                if status.is_none() {
                    let command = match spec.action {
                        RolloutAction::Resume => RolloutCommand::Resume,
                        RolloutAction::Undo => RolloutCommand::Undo,
                        RolloutAction::Defer => RolloutCommand::Defer(spec.cluster.clone()),
                        _ => RolloutCommand::Pause,
                    };
                    let requester = Requester { name: String::new(), is_verified: false };
                    let request =
                        Request { metadata, owner: &spec.owner, revision: &spec.revision, command, requester };
                    self.requests.replace_status(metadata, &self.answer(&request).await?).await?;
                }
                expire(&self.requests, key, metadata).await
            }
        }
    }
}

impl RolloutRequests {
    async fn answer(&self, request: &Request<'_>) -> Result<RequestStatus, Error> {
        let (changes, status) = carry_out(&*self.hub, request, Timestamp::now()).await?;
        self.writer.apply(changes).await?;
        Ok(status)
    }

    /// Whether the admission policy that checks the approver's name was there before the approval.
    async fn was_checked(&self, approval: &ObjectMeta) -> Result<bool, Error> {
        let connection = &self.hub.connection;
        for api in
            [Api::of::<ValidatingAdmissionPolicy>(connection), Api::of::<ValidatingAdmissionPolicyBinding>(connection)]
        {
            let stored = match api.get(&Key::new("", APPROVER_POLICY)).await {
                Err(error) if error.is_forbidden() => None,
                stored => stored?,
            };
            let created =
                stored.map(|object| object.parse()).transpose()?.and_then(|it| meta::of(&it).creation_timestamp);
            if created.is_none() || created >= approval.creation_timestamp {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

async fn expire<K>(store: &Store<K>, key: &Key, metadata: &ObjectMeta) -> Result<Requeue, Error>
where
    K: DeserializeOwned + Send + Sync + 'static,
{
    let age = metadata.creation_timestamp.as_ref().map(|created| Timestamp::now().duration_since(created.0));
    if let Some(left) = KEPT_FOR.checked_sub(age.and_then(|age| age.try_into().ok()).unwrap_or_default()) {
        return Ok(Requeue::After(left));
    }
    store.delete(key, metadata.uid()).await?;
    Ok(Requeue::Never)
}
