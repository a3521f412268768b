//! Has the manager carry out a command, for a user who may not write the rollout's binding or Release.

use std::time::Duration;

use keelson_api::{
    keys::namespace,
    requests::{RequestOutcome, RequestStatus, RolloutApproval, RolloutRequest},
};
use keelson_core::{object::ObjectExt, rollout::RolloutCommand};
use keelson_runtime::{api::Resource, server::poll};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Run;
use crate::{
    Error, Reader,
    error::ErrorContext,
    reader::{gvk_of, key_of},
};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);

/// Which commands the hub would take from the user.
pub struct Rights {
    pub may_approve: bool,
    /// Pause, resume, undo and defer.
    pub may_steer: bool,
}

impl Run {
    pub async fn rights(&self, hub: &Reader) -> Result<Rights, Error> {
        let owner = &self.owner;
        if hub.may("patch", hub.api(&owner.gvk)?.resource(), &owner.namespace, &owner.name).await? {
            return Ok(Rights { may_approve: true, may_steer: true });
        }
        let namespace = namespace_of_requests(hub, self).await?;
        Ok(Rights {
            may_approve: hub.may("create", &Resource::of::<RolloutApproval>(), &namespace, "").await?,
            may_steer: hub.may("create", &Resource::of::<RolloutRequest>(), &namespace, "").await?,
        })
    }
}

async fn namespace_of_requests(hub: &Reader, run: &Run) -> Result<String, Error> {
    if !run.owner.namespace.is_empty() {
        return Ok(run.owner.namespace.clone());
    }
    Ok(hub.settings().await?.map_or(namespace::DEFAULT_SYSTEM.into(), |it| it.system_namespace))
}

/// Returns whether the rollout has changed, or why the manager refused.
pub(super) async fn send(hub: &Reader, run: &Run, command: &RolloutCommand) -> Result<Result<bool, String>, Error> {
    let mut spec = match command {
        RolloutCommand::Approve(stage) => {
            json!({"stage": stage.as_ref().or(run.rollout.awaiting.as_ref()), "approver": hub.user_name().await})
        }
        RolloutCommand::Pause => json!({"action": "Pause"}),
        RolloutCommand::Resume => json!({"action": "Resume"}),
        RolloutCommand::Undo => json!({"action": "Undo"}),
        RolloutCommand::Defer(cluster) => json!({"action": "Defer", "cluster": cluster}),
    };
    spec["owner"] = json!({"kind": run.owner.gvk.kind, "name": run.owner.name});
    spec["revision"] = run.rollout.target.as_str().into();
    let is_approval = matches!(command, RolloutCommand::Approve(_));
    let gvk = if is_approval { gvk_of::<RolloutApproval>() } else { gvk_of::<RolloutRequest>() };
    let namespace = namespace_of_requests(hub, run).await?;
    let metadata = json!({"generateName": if is_approval { "approval-" } else { "request-" }});
    let request = json!({"apiVersion": gvk.api_version, "kind": gvk.kind, "metadata": metadata, "spec": spec});

    let api = hub.api(&gvk)?;
    let role = if is_approval { "keelson-approver" } else { "karmada-edit" };
    let created = async { Ok::<Value, keelson_runtime::api::Error>(api.create(&namespace, &request).await?.parse()?) };
    let created = created.await.cannot(|| format!("create a {}, which takes the role {role}", gvk.kind))?;
    let id = keelson_core::object::ObjectId::of(&created);
    let answer = || async {
        let stored = hub.get::<Value>(&id).await?.unwrap_or_default();
        Ok::<_, Error>(RequestStatus::deserialize(&stored["status"]).ok())
    };
    match poll(ANSWER_TIMEOUT, answer, |answer| !matches!(answer, Ok(None))).await? {
        Some(status) if status.outcome == RequestOutcome::Refused => Ok(Err(status.message)),
        Some(status) => Ok(Ok(status.outcome == RequestOutcome::Done)),
        None => {
            // It must not take effect later, when the user has been told that it failed.
            api.delete(&key_of(&id), created.uid()).await.cannot(|| format!("withdraw {id}"))?;
            Err(Error::Refused(format!(
                "the manager has not answered in {} s; is it running?",
                ANSWER_TIMEOUT.as_secs()
            )))
        }
    }
}
