//! Moves a binding's staged rollout on, ahead of its Works.
//!
//! A revision is stored before the state that names it, and the state before the Works that follow from it.

pub(crate) mod revisions;
mod staging;

use std::sync::Arc;

use keelson_api::{keys::annotation, rollout::RolloutStrategy, work::ResourceBinding};
use keelson_core::{
    admission::validation::{self, Invalid},
    object::meta::MetaExt,
    policy::annotations,
    rollout::{Clock, Phase, Rollout},
};
use keelson_runtime::Key;
use keelson_state::{
    HubView,
    events::{Audience, Event},
};

pub use self::staging::StagedRevisions;
use crate::{Changes, Error, Write, manifest::RenderInput, works::Target};

const EVENT_SOURCE: &str = "rollout-controller";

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

pub enum RolloutStep<'a> {
    /// The rollout's state must be stored before any Work is. The binding is then looked at again.
    WriteFirst(Changes),
    /// The Works may be written. With no `staging`, every cluster gets the latest template at once.
    Proceed { clean_up: Changes, staging: Option<Box<StagedRevisions<'a>>> },
}

/// Reads the binding's rollout, if it has a strategy. The changes store the latest revision, and must be applied before
/// [`advance`] is called.
pub async fn prepare<'a>(
    view: &dyn HubView,
    latest: &'a RenderInput<'a>,
) -> Result<(Option<Box<StagedRevisions<'a>>>, Changes), Error> {
    if annotations::rollout_strategy(&latest.binding.metadata).is_none() {
        return Ok((None, Changes::default()));
    }
    let staging = Box::new(StagedRevisions::new(view, latest).await?);
    let write = revisions::store(view, latest.binding, &staging.target, &staging.rollout.target);
    Ok((Some(staging), write.map(Changes::from).unwrap_or_default()))
}

/// Decides the rollout's next step from what its clusters report.
pub async fn advance<'a>(
    view: &dyn HubView,
    binding: &ResourceBinding,
    staging: Option<Box<StagedRevisions<'a>>>,
    targets: &[Target],
    clock: Clock,
) -> Result<RolloutStep<'a>, Error> {
    let Some((strategy_name, mut staging)) = annotations::rollout_strategy(&binding.metadata).zip(staging) else {
        if binding.metadata.annotation(annotation::ROLLOUT).is_some() {
            return Ok(RolloutStep::WriteFirst(store_state(binding, None)));
        }
        return Ok(RolloutStep::Proceed { clean_up: revisions::prune(view, binding, None).await?, staging: None });
    };
    staging.add_stored_revisions(revisions::load(view, binding, &staging.rollout).await?);

    let clusters = staging.cluster_progress(view, targets).await?;
    let mut stalled = None;
    match strategy(view, strategy_name) {
        Ok(strategy) => staging.due_at = staging.rollout.advance(&strategy.spec, &clusters, clock),
        Err(error) => {
            staging.rollout.wait_for_strategy(&error.advice(), &clusters);
            if staging.rollout.phase == Phase::Progressing {
                stalled =
                    Some(Event::warning(EVENT_SOURCE, Audience::of_binding(binding), "RolloutStalled", error.advice()));
            }
        }
    }
    let stored = Rollout::read(&binding.metadata);
    if stored.as_ref() != Some(&staging.rollout) {
        let mut changes = store_state(binding, Some(&staging.rollout));
        changes.events.extend(stalled);
        changes.on_success.extend(progress_event(binding, &stored.unwrap_or_default(), &staging.rollout));
        return Ok(RolloutStep::WriteFirst(changes));
    }
    let mut clean_up = revisions::prune(view, binding, Some(&staging.rollout)).await?;
    clean_up.events.extend(stalled);
    let held_back = clusters.iter().filter(|progress| progress.is_affected);
    staging.held_back = held_back.filter_map(|progress| progress.cluster.metadata.name.clone()).collect();
    Ok(RolloutStep::Proceed { clean_up, staging: Some(staging) })
}

fn store_state(binding: &ResourceBinding, rollout: Option<&Rollout>) -> Changes {
    let mut new = binding.clone();
    new.metadata.set_annotation(annotation::ROLLOUT, rollout.map(Rollout::text).as_deref());
    Write::Binding { old: Some(binding.clone().into()), new: new.into(), decision: None }.into()
}

fn progress_event(binding: &ResourceBinding, old: &Rollout, new: &Rollout) -> Option<Event> {
    if (old.target == new.target && old.message == new.message) || new.steps.is_empty() {
        return None;
    }
    let audience = Audience::of_binding(binding);
    let message = format!("Revision {}: {}", new.target, new.message);
    let with_advice = format!("{message} Correct the change, or try it again with keelson rollout resume.");
    Some(match new.phase {
        Phase::Progressing => Event::normal(EVENT_SOURCE, audience, "RolloutProgressing", message),
        Phase::Complete => Event::normal(EVENT_SOURCE, audience, "RolloutComplete", message),
        Phase::Halted => Event::warning(EVENT_SOURCE, audience, "RolloutHalted", with_advice),
        Phase::RolledBack => Event::warning(EVENT_SOURCE, audience, "RolledBack", with_advice),
    })
}
