//! Releases: sets of templates that go through a rollout's stages together.
//!
//! ```text
//! members ──▶ revisions ──▶ the owner's state ──▶ staging: which revision each cluster gets of one template
//!    ▲                            ▲           └──▶ pruned: Works for the templates that have been deleted
//! templates, bindings          progress ◀── Works
//! ```
//!
//! [`advance`] writes a release's state, and each binding then renders its own Works from that. A revision is stored
//! before the state that names it, and the state before the Works that follow from it.

pub mod cluster_overrides;
mod members;
mod owner;
mod progress;
pub(crate) mod pruned;
pub mod requests;
mod revisions;
mod staging;
mod target;

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use keelson_api::{
    strategy::{RolloutStrategy, Stage},
    work::ResourceBinding,
};
use keelson_core::{
    admission::validation::{self, Invalid},
    object::ObjectId,
    policy::{annotations, claim::Claim},
    rollout::{
        Advance, Clock, Phase, Rollout,
        gate::{GateRequest, GateVariables},
        revision,
    },
};
use keelson_runtime::{Key, controller::ReconcileFailure};
use keelson_state::{HubView, events::Event};
use serde_json::Value;

pub(crate) use self::staging::{Allowed, Staging};
use self::{members::Members, owner::Role};
pub use self::{
    members::is_configuration,
    owner::{Owner, StoredRelease, including, names_of, objects_of, owner_of_revision, policy_of, release_key},
};
use crate::{Changes, Error, HubWriter, Write};

const EVENT_SOURCE: &str = "rollout-controller";
/// The default of a strategy's `batchSeconds`.
const BATCH_SECONDS: i32 = 5;

/// Why a rollout strategy can't be followed.
#[derive(Debug, thiserror::Error)]
pub enum StrategyError {
    #[error("there is no RolloutStrategy {0}")]
    Missing(String),
    #[error("RolloutStrategy {name} is invalid: {source}")]
    Invalid { name: String, source: Invalid },
}

impl StrategyError {
    /// The message of the RolloutStalled event.
    pub fn advice(&self) -> String {
        match self {
            Self::Missing(_) => format!("Changes wait, because {self}: create it, or correct the annotation."),
            Self::Invalid { .. } => format!("Changes wait, because {self}."),
        }
    }
}

pub fn strategy(view: &dyn HubView, name: &str) -> Result<Arc<RolloutStrategy>, StrategyError> {
    let strategy = view.strategies().get(&Key::new("", name)).ok_or_else(|| StrategyError::Missing(name.into()))?;
    validation::rollout_strategy(&strategy.spec)
        .map_err(|source| StrategyError::Invalid { name: name.into(), source })?;
    Ok(strategy)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Advanced {
    /// The owner was written to, and has to be read again before anything else follows.
    Stored,
    /// The stored state stands until a watch fires, or until this time.
    Unchanged(Option<Timestamp>),
}

/// Moves on the release that is recorded on a binding, or takes the record off a binding that leads none.
pub(crate) async fn advance_binding(
    view: &dyn HubView,
    writer: &dyn HubWriter,
    binding: &ResourceBinding,
    clock: Clock,
) -> Result<Advanced, Error> {
    let stored = Rollout::read(&binding.metadata);
    let wanted = match Role::of(view, binding) {
        // Its policy has gone, and the Release with it. Each cluster keeps what it has.
        Role::Leads if stored.is_none() && view.claiming_policy(Claim::read(&binding.metadata)).is_none() => None,
        // Boxed, so that the bindings that have no strategy don't carry its state.
        Role::Leads => return Box::pin(advance(view, writer, &Owner::Binding(binding.clone().into()), clock)).await,
        Role::InPolicyRelease if !owner::has_release(view, binding) => stored.clone(),
        Role::Unstaged | Role::InPolicyRelease => None,
        Role::Follows => match view.template(&ObjectId::from(&binding.spec.resource))? {
            Some(template) => {
                let inputs = revision::inputs(&template, &view.overrides_for(&template));
                stored.clone().filter(|own| own.inputs == inputs).or_else(|| Some(Rollout::placeholder(inputs)))
            }
            None => stored.clone(),
        },
    };
    if wanted == stored && !revisions::exist(view, &binding.metadata) {
        return Ok(Advanced::Unchanged(None));
    }
    let owner = Owner::Binding(binding.clone().into());
    if wanted != stored {
        Changes::from(owner.store(wanted.as_ref())).apply(writer).await?;
        return Ok(Advanced::Stored);
    }
    revisions::prune(view, &owner, owner.stored().as_ref()).await?.apply(writer).await?;
    Ok(Advanced::Unchanged(None))
}

/// Creates, moves on or deletes the Release at `key`.
pub async fn advance_policy(
    view: &dyn HubView,
    writer: &dyn HubWriter,
    key: &Key,
    clock: Clock,
) -> Result<Advanced, Error> {
    let policy = policy_of(view, key).filter(|policy| members::has_claimed_any(view, policy));
    let write = match (policy, view.releases().get(key)) {
        (None, None) => return Ok(Advanced::Unchanged(None)),
        (Some(policy), None) => Write::Release { is_new: true, release: owner::new_release(view, key, &policy).into() },
        (Some(policy), Some(release)) if owner::is_release_of(&release, &policy) => {
            let owner = Owner::Policy { policy, release };
            return match advance(view, writer, &owner, clock).await {
                Err(error) if !error.is_transient() => Err(report_problem(writer, &owner, error).await),
                outcome => outcome,
            };
        }
        (_, Some(release)) => Write::DeleteRelease(release),
    };
    Changes::from(write).apply(writer).await?;
    Ok(Advanced::Stored)
}

/// A policy has no status, so what holds its release up goes into the Release and a Warning.
async fn report_problem(writer: &dyn HubWriter, owner: &Owner, error: Error) -> Error {
    let problem = format!("Every cluster keeps what it has: {error}");
    writer.record(&Event::warning(EVENT_SOURCE, owner.audience(), "RolloutStalled", &problem));
    let mut rollout = owner.stored().unwrap_or_default();
    if rollout.record.problem == problem {
        return error;
    }
    rollout.record.problem = problem;
    Changes::from(owner.store(Some(&rollout))).apply(writer).await.err().unwrap_or(error)
}

async fn advance(view: &dyn HubView, writer: &dyn HubWriter, owner: &Owner, clock: Clock) -> Result<Advanced, Error> {
    let stored = owner.stored();
    let mut rollout = stored.clone().unwrap_or_default();
    let Some(mut members) = Members::gather(view, owner, &rollout).await? else { return Ok(Advanced::Unchanged(None)) };
    for (template, write) in revisions::store(view, owner, &members) {
        Changes::from(write).apply(writer).await.map_err(|error| error.while_storing("RolloutRevision", template))?;
    }
    let strategy = strategy(view, owner.strategy_name());
    if target::update(view, owner, &members, &mut rollout, clock).await? {
        let seconds = strategy.as_ref().ok().and_then(|it| it.spec.batch_seconds).unwrap_or(BATCH_SECONDS);
        let has_several = rollout.record.objects.len() > 1 || matches!(owner, Owner::Policy { .. });
        rollout.record.batch_ends_at = has_several.then(|| clock.now + SignedDuration::from_secs(seconds.into()));
    }
    members.add_pruned(view, owner, &rollout);

    let is_first = stored.as_ref().is_none_or(Rollout::is_placeholder);
    let observed = progress::observe(view, owner, &members, &mut rollout, is_first).await?;
    let clusters = observed.progress();
    let advance = match strategy {
        Ok(strategy) => {
            let revision = rollout.target.clone();
            let ask_gate = |stage: &Stage| {
                let (namespace, name) = owner.subject();
                let variables = GateVariables { namespace, name, revision: &revision, stage: &stage.name };
                view.gate_answer(&GateRequest::new(&stage.gate.clone().unwrap_or_default(), variables))
            };
            rollout.advance(&strategy.spec, &clusters, &ask_gate, clock)
        }
        Err(error) => {
            rollout.wait_for_strategy(&error.advice(), &clusters);
            Advance { due_at: None, is_stalled: rollout.phase == Phase::Progressing }
        }
    };
    progress::follow_configuration(view, owner, &members, &mut rollout).await?;
    rollout.forget_unused(|object| members.names(&object.id));
    rollout.record.problem.clear();

    if advance.is_stalled {
        writer.record(&Event::warning(EVENT_SOURCE, owner.audience(), "RolloutStalled", &rollout.message));
    }
    if stored.as_ref() != Some(&rollout) {
        let event = progress_event(owner, &stored.unwrap_or_default(), &rollout).filter(|_| !advance.is_stalled);
        Changes { on_success: Vec::from_iter(event), ..owner.store(Some(&rollout)).into() }.apply(writer).await?;
        return Ok(Advanced::Stored);
    }
    revisions::prune(view, owner, Some(&rollout)).await?.apply(writer).await?;
    pruned::place(view, writer, owner, &members, &rollout).await?;
    Ok(Advanced::Unchanged(advance.due_at))
}

fn progress_event(owner: &Owner, old: &Rollout, new: &Rollout) -> Option<Event> {
    if (old.target == new.target && old.message == new.message) || new.steps.is_empty() {
        return None;
    }
    let audience = owner.audience();
    let message = format!("Revision {}: {}", new.target, new.message);
    let with_advice = format!("{message} Correct the change, or try it again with keelson rollout resume.");
    Some(match new.phase {
        Phase::Progressing => Event::normal(EVENT_SOURCE, audience, "RolloutProgressing", message),
        Phase::Complete if new.deferred_clusters().next().is_some() => {
            Event::warning(EVENT_SOURCE, audience, "ClusterDeferred", message)
        }
        Phase::Complete => Event::normal(EVENT_SOURCE, audience, "RolloutComplete", message),
        Phase::Halted => Event::warning(EVENT_SOURCE, audience, "RolloutHalted", with_advice),
        Phase::RolledBack => Event::warning(EVENT_SOURCE, audience, "RolledBack", with_advice),
    })
}

/// The versions of a template that its releases hold, and whether those are all that any of its copies may run.
pub(crate) async fn versions_of(
    view: &dyn HubView,
    binding: &ResourceBinding,
    template: &Value,
) -> Result<(Vec<Value>, bool), Error> {
    let id = ObjectId::of(template);
    let mut releases = including(view, &id);
    // A rollout that was stored without a record is in no index.
    if binding.metadata.uid.is_some() && !releases.iter().any(|release| release.owner.is_led_by(&id)) {
        releases.extend(StoredRelease::of(Owner::Binding(binding.clone().into())));
    }
    let mut versions = Vec::new();
    let mut are_all = !releases.is_empty() || annotations::rollout_strategy(&binding.metadata).is_none();
    for StoredRelease { owner, rollout } in &releases {
        are_all &= rollout.phase == Phase::Complete || rollout.stable.is_some();
        for digest in rollout.record.object(&id).into_iter().flat_map(|object| object.digests.values()) {
            let revision = revisions::load(view, owner, &id, digest).await?;
            are_all &= revision.is_some();
            versions.extend(revision.map(|revision| revision.template_with_metadata_of(template)));
        }
    }
    Ok((versions, are_all))
}
