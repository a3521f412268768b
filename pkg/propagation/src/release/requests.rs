//! Carries out a RolloutApproval or a RolloutRequest.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_api::requests::{OwnerKind, RequestOutcome, RequestStatus, RolloutOwner};
use keelson_core::{
    object::meta::MetaExt,
    rollout::{Requester, RolloutCommand, unavailability},
};
use keelson_runtime::Key;
use keelson_state::{HubView, events::Event};

use super::{EVENT_SOURCE, Owner, policy_of};
use crate::{Changes, Error};

/// Requests are answered one at a time, so only the last few can lack their answer.
const REMEMBERED: usize = 8;

/// Either kind of request.
pub struct Request<'a> {
    pub metadata: &'a ObjectMeta,
    pub owner: &'a RolloutOwner,
    pub revision: &'a str,
    pub command: RolloutCommand,
    pub requester: Requester,
}

/// The write, and the answer to store after it.
pub async fn carry_out(
    view: &dyn HubView,
    request: &Request<'_>,
    now: Timestamp,
) -> Result<(Changes, RequestStatus), Error> {
    let answer = |outcome, message: String| Ok((Changes::default(), RequestStatus::new(outcome, message)));
    let owner = find_owner(view, request).await?;
    let Some((old, owner)) = owner.and_then(|owner| Some((owner.stored()?, owner))) else {
        return answer(RequestOutcome::Refused, format!("this namespace has no rollout on {}", request.owner.name));
    };
    let uid = request.metadata.uid();
    if old.record.requests.iter().any(|done| done == uid) {
        return answer(RequestOutcome::Done, String::new());
    }
    if old.is_placeholder() || old.target != request.revision {
        return answer(
            RequestOutcome::Refused,
            format!("its revision is now {}; look at it, and try again", old.target),
        );
    }
    if let RolloutCommand::Defer(name) = &request.command
        && view.cluster(name).is_some_and(|cluster| unavailability(&cluster).next().is_none())
    {
        return answer(RequestOutcome::Refused, format!("{name} is in service, and can't be deferred"));
    }
    let mut new = old.clone();
    if let Err(refusal) = new.apply_command_of(&request.command, &request.requester, now) {
        return answer(RequestOutcome::Refused, refusal.to_string());
    }
    if new == old {
        return answer(RequestOutcome::Unchanged, String::new());
    }
    new.record.requests.insert(0, uid.into());
    new.record.requests.truncate(REMEMBERED);
    let events = new.approvals().filter(|(stage, _)| !old.approved.contains(*stage)).map(|(stage, approval)| {
        let message = format!("{} approved the stage {stage} of revision {}.", approval.user, approval.revision);
        Event::normal(EVENT_SOURCE, owner.audience(), "StageApproved", message)
    });
    let changes = Changes { on_success: events.collect(), ..owner.store(Some(&new)).into() };
    Ok((changes, RequestStatus::new(RequestOutcome::Done, "")))
}

/// A request has a say only in its own namespace. The owner is read past the cache, which may be behind the user.
async fn find_owner(view: &dyn HubView, Request { metadata, owner, .. }: &Request<'_>) -> Result<Option<Owner>, Error> {
    let namespace = metadata.namespace.as_deref().unwrap_or_default();
    let key = match owner.kind {
        OwnerKind::ClusterResourceBinding if namespace == view.settings().system_namespace => Key::new("", &owner.name),
        OwnerKind::ResourceBinding | OwnerKind::Release => Key::new(namespace, &owner.name),
        _ => return Ok(None),
    };
    // The name goes into a path only if the cache knows it.
    Ok(if owner.kind == OwnerKind::Release {
        let Some(policy) = policy_of(view, &key) else { return Ok(None) };
        view.fetch_release(&key).await?.map(|release| Owner::Policy { policy, release })
    } else if view.bindings().contains(&key) {
        view.fetch_binding(&key).await?.map(Owner::Binding)
    } else {
        None
    })
}
