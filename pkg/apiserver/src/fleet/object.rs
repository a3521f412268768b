//! Requests that name an object: finds the members that have it.

use http::{Method, StatusCode};
use keelson_core::object::ObjectExt;
use serde_json::{Value, json};

use super::{
    Answer,
    fanout::{Fanout, Read},
    gaps::Gaps,
    origin,
    scope::{self, Scope, Target},
    version::{self, Versions},
};
use crate::{
    call::{Call, Query},
    limits::Permit,
    response::{self, JSON, StatusError},
};

struct Found {
    /// Each is marked with its member.
    copies: Vec<(Target, Value)>,
    gaps: Gaps,
    /// Whether any member has said if it has the object.
    is_answered: bool,
    permit: Permit,
}

async fn find(fanout: &Fanout, scope: &Scope, call: &Call, read: &Read) -> Result<Found, StatusError> {
    let targets = scope.targets(fanout, &scope::namespace_of(call))?;
    let read = read.with(version::PARAMETER, None);
    let answers = Fanout::each(&targets, |target| fanout.get(target, &read, call.permit.sibling())).await;
    let mut found =
        Found { copies: Vec::new(), gaps: Gaps::default(), is_answered: false, permit: call.permit.sibling() };
    for (target, answer) in targets.into_iter().zip(answers) {
        match answer {
            Ok((mut object, permit)) => {
                found.permit.absorb(permit)?;
                found.is_answered = true;
                origin::mark(&mut object, scope, &target);
                found.copies.push((target, object));
            }
            Err(error) if error.code == StatusCode::NOT_FOUND => found.is_answered = true,
            Err(error) => found.gaps.add(target.name(), error),
        }
    }
    Ok(found)
}

impl Found {
    /// The one copy. `None` if there is none as far as is known, which the gaps explain.
    fn take_only(&mut self, call: &Call) -> Result<Option<(Target, Value)>, StatusError> {
        let (resource, name) = call.path.resource().map(|it| (it.resource, it.name)).unwrap_or_default();
        if self.copies.len() > 1 {
            let clusters: Vec<_> = self.copies.iter().map(|(target, _)| target.name()).collect();
            let message = format!(
                "{resource} {name:?} is ambiguous: it exists in more than one cluster: {}; use one cluster's proxy",
                clusters.join(",")
            );
            return Err(StatusError::new(StatusCode::CONFLICT, message));
        }
        let is_known = self.gaps.is_empty() || (self.is_answered && self.gaps.first_unanswered().is_none());
        match self.copies.pop() {
            None if is_known => Err(StatusError::not_found(resource, name)),
            copy => Ok(copy),
        }
    }
}

/// The object, with a resourceVersion that names its member.
pub(super) async fn get(fanout: &Fanout, scope: &Scope, call: Call) -> Answer {
    let mut found = find(fanout, scope, &call, &Read::of(&call)).await?;
    let response = match found.take_only(&call) {
        Ok(Some((target, mut object))) => {
            let version = object.str_at(&["metadata", "resourceVersion"]);
            if !version.is_empty() {
                let combined = Versions([(target.name().into(), version.into())].into()).encode();
                object["metadata"]["resourceVersion"] = combined.into();
            }
            response::json(&object)
        }
        Ok(None) => return Ok(found.gaps.into_failure()),
        Err(error) => error.into_response(),
    };
    Ok(found.gaps.warn_in(response))
}

/// Each member's object of one name, as a list.
pub(super) async fn list_copies(fanout: &Fanout, scope: &Scope, call: Call) -> Answer {
    let found = find(fanout, scope, &call, &Read::of(&call)).await?;
    if !found.is_answered && !found.gaps.is_empty() {
        return Ok(found.gaps.into_failure());
    }
    let (api_version, kind) = scope.kind().map_or(("v1", ""), |kind| (&kind.api_version, &kind.kind));
    let items: Vec<_> = found.copies.iter().map(|(_, object)| object).collect();
    let list = json!({"apiVersion": api_version, "kind": format!("{kind}List"), "metadata": {}, "items": items});
    Ok(found.gaps.warn_in(response::json(&list)))
}

/// Sends the call to the one member that has its object.
pub(super) async fn relay(fanout: &Fanout, scope: &Scope, mut call: Call) -> Answer {
    let resource = call.path.resource().ok_or_else(StatusError::unknown_path)?;
    let connects = resource.connects();
    let read = Read { path: resource.object_path(), query: Query::default(), accept: JSON };
    let mut found = find(fanout, scope, &call, &read).await?;
    let target = match found.take_only(&call) {
        Ok(Some((target, _))) => target,
        Ok(None) => return Ok(found.gaps.into_failure()),
        Err(error) => return Ok(found.gaps.warn_in(error.into_response())),
    };
    // The caller may mean an object of the same name in the member that is silent.
    if (call.method != Method::GET || connects)
        && let Some(silent) = found.gaps.first_unanswered()
    {
        let message =
            format!("{silent} did not answer, and may have an object of this name too; use one cluster's proxy");
        return Ok(found.gaps.warn_in(StatusError::unavailable(message).into_response()));
    }
    if !connects {
        call.body = origin::unmark(call.body, target.name());
    }
    Ok(found.gaps.warn_in(fanout.server.members.relay(target.name(), &fanout.caller, call).await?))
}
