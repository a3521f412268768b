//! Has the manager carry out a command, for a user who may not write the rollout's binding or Release.

use std::time::Duration;

use keelson_api::{
    keys::namespace,
    requests::{RequestOutcome, RequestStatus, RolloutApproval, RolloutRequest},
};
use keelson_core::{object::ObjectExt, rollout::RolloutCommand};
use keelson_runtime::server::poll;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Run;
use crate::{
    Error, Reader,
    error::ErrorContext,
    reader::{gvk_of, key_of},
};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);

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
    let mut namespace = run.owner.namespace.clone();
    if namespace.is_empty() {
        namespace = hub.settings().await?.map_or(namespace::DEFAULT_SYSTEM.into(), |it| it.system_namespace);
    }
    let metadata = json!({"generateName": if is_approval { "approval-" } else { "request-" }});
    let request = json!({"apiVersion": gvk.api_version, "kind": gvk.kind, "metadata": metadata, "spec": spec});

    let api = hub.api(&gvk)?;
    let role = if is_approval { "keelson-approver" } else { "karmada-edit" };
    let created = async { Ok::<Value, keelson_runtime::api::Error>(api.create(&namespace, &request).await?.parse()?) };
    let created = created.await.cannot(|| format!("create a {}, as the role {role} lets one do", gvk.kind))?;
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
