//! Moves a binding's rollout on, ahead of its Works.
//!
//! A revision is stored before the state that names it, and the state before the Works that follow from it.

use std::sync::Arc;

use jiff::Timestamp;
use keelson_api::{keys::annotation, rollout::RolloutStrategy, work::ResourceBinding};
use keelson_core::{
    admission::validation,
    object::meta::MetaExt,
    policy::annotations,
    rollout::{Clock, Phase, Rollout},
};
use keelson_propagation::{RenderInput, Staging, Target};
use keelson_runtime::{Key, api::Part, queue::Priority};
use serde_json::json;

use super::revisions;
use crate::{error::ReconcileError, events::Audience, hub::Hub};

const SOURCE: &str = "rollout-controller";

pub(super) enum Pace<'a> {
    /// There is no strategy.
    AtOnce,
    /// The state has just been written.
    Moved,
    Staged {
        staging: Box<Staging<'a>>,
        /// The clusters that lack the latest change.
        held: Vec<String>,
    },
}

/// An error is a sentence for the strategy's users.
pub(crate) fn strategy(hub: &Hub, name: &str) -> Result<Arc<RolloutStrategy>, String> {
    let found = hub.caches.strategies.get(&Key::new("", name)).ok_or_else(|| {
        format!("Changes wait, because there is no RolloutStrategy {name}: create it, or correct the annotation.")
    })?;
    let validity = validation::rollout_strategy(&found.spec);
    validity
        .map(|()| found)
        .map_err(|fault| format!("Changes wait, because RolloutStrategy {name} is invalid: {fault}."))
}

pub(super) async fn pace<'a>(
    hub: &Hub,
    input: &'a RenderInput<'a>,
    posts: &[Target],
) -> Result<Pace<'a>, ReconcileError> {
    let binding = input.binding;
    let Some(name) = annotations::rollout_strategy(&binding.metadata) else {
        if binding.metadata.annotation(annotation::ROLLOUT).is_some() {
            return store(hub, binding, None).await;
        }
        return revisions::prune(hub, binding, None).await.map(|()| Pace::AtOnce);
    };
    let mut staging = Box::new(hub.pipeline().stage(input).await?);
    revisions::keep(hub, binding, &staging.revision, &staging.rollout.target).await?;
    for (digest, revision) in revisions::recall(hub, binding, &staging.rollout).await? {
        staging.recall(&digest, revision);
    }
    if !staging.knows_stable() {
        staging.rollout.stable = None;
    }

    let sites = hub.pipeline().survey(&staging, posts).await?;
    let (now, rollout) = (Timestamp::now(), &mut staging.rollout);
    let alarm = match strategy(hub, name) {
        Ok(strategy) => rollout.advance(&strategy.spec, &sites, Clock { now, watching_since: hub.leading_since }),
        Err(fault) => {
            rollout.stall(&fault, &sites);
            if rollout.phase == Phase::Progressing {
                hub.events.by(SOURCE).warn(&Audience::of_binding(binding), "RolloutStalled", &fault);
            }
            None
        }
    };
    let old = Rollout::read(&binding.metadata);
    if old.as_ref() != Some(rollout) {
        let moved = store(hub, binding, Some(rollout)).await?;
        tell(hub, binding, &old.unwrap_or_default(), rollout);
        return Ok(moved);
    }
    revisions::prune(hub, binding, Some(rollout)).await?;
    let held = sites.iter().filter(|site| site.is_affected).filter_map(|site| site.cluster.metadata.name.clone());
    // Not the reconcile's own answer, which any cluster's setback would replace.
    if let Some(alarm) = alarm {
        hub.queues.bindings.add_after(Key::of(binding), Priority::Fresh, now.duration_until(alarm).unsigned_abs());
    }
    Ok(Pace::Staged { held: held.collect(), staging })
}

async fn store(
    hub: &Hub,
    binding: &ResourceBinding,
    rollout: Option<&Rollout>,
) -> Result<Pace<'static>, ReconcileError> {
    let change = json!({"metadata": {"annotations": {annotation::ROLLOUT: rollout.map(Rollout::text)}}});
    hub.caches.bindings.store(&Key::of(binding)).patch_if_current(Part::Main, binding, change).await?;
    Ok(Pace::Moved)
}

fn tell(hub: &Hub, binding: &ResourceBinding, old: &Rollout, new: &Rollout) {
    if (&old.target, &old.message) == (&new.target, &new.message) || new.steps.is_empty() {
        return;
    }
    let (events, audience) = (hub.events.by(SOURCE), Audience::of_binding(binding));
    let message = format!("Revision {}: {}", new.target, new.message);
    let advised = format!("{message} Correct the change, or try it again with keelson rollout resume.");
    match new.phase {
        Phase::Progressing => events.announce(&audience, "RolloutProgressing", &message),
        Phase::Complete => events.announce(&audience, "RolloutComplete", &message),
        Phase::Halted => events.warn(&audience, "RolloutHalted", &advised),
        Phase::RolledBack => events.warn(&audience, "RolledBack", &advised),
    }
}
