//! Finds staged rollouts, and sends them commands such as approve, pause and undo.

use keelson_api::{
    keys::annotation,
    policy::{ClusterOverridePolicy, OverridePolicy},
    work::{FULLY_APPLIED, ResourceBinding, SCHEDULED},
};
use keelson_core::{
    object::{ObjectId, meta::MetaExt, selector::Selectable},
    policy::{annotations, claim::Claim},
    rollout::{CommandRefused, Phase, Rollout, RolloutCommand, State, revision},
    status,
};
use keelson_runtime::{
    Key,
    api::Part,
    cache::{Indexed, MemoryCache},
    patch,
};
use keelson_state::index;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{Error, Reader, error::ErrorContext, reader::binding_id};

/// The manager writes the same binding, so a command's patch may meet a few conflicts.
const ATTEMPTS: usize = 10;

/// Which rollouts to look for.
pub enum Scope {
    /// Every rollout in a namespace, or in the whole hub if the name is empty.
    Namespace(String),
    /// A template, or a propagation policy for all that it has claimed.
    Object(ObjectId),
}

/// The state of one template's rollout.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    #[serde(flatten)]
    pub object: ObjectId,
    pub strategy: String,
    /// False until the manager has taken in the template and its overrides as they are now.
    pub is_current: bool,
    /// Whether every cluster's copy is applied and healthy.
    pub is_healthy: bool,
    pub rollout: Rollout,
    #[serde(skip)]
    binding: Key,
}

impl Run {
    /// `None` while the rollout is in progress. A first placement or a scaling has no stages and is Complete at once,
    /// so the copies' health counts too.
    pub fn has_succeeded(&self) -> Option<bool> {
        match self.rollout.phase {
            _ if !self.is_current => None,
            Phase::Progressing => None,
            Phase::Complete => {
                let has_failed_step = self.rollout.steps.iter().any(|step| step.state == State::Failed);
                if self.is_healthy || has_failed_step { Some(true) } else { None }
            }
            Phase::Halted | Phase::RolledBack => Some(false),
        }
    }

    /// Applies a command, and returns whether that changed the rollout. It fails if the rollout has moved on to another
    /// revision since it was read.
    pub async fn send(&self, hub: &Reader, command: &RolloutCommand) -> Result<Result<bool, CommandRefused>, Error> {
        let id = binding_id(self.binding.namespace(), self.binding.name());
        for _ in 0..ATTEMPTS {
            let binding = hub.get::<ResourceBinding>(&id).await?.unwrap_or_default().metadata;
            let Some(old) = Rollout::read(&binding).filter(|rollout| rollout.target == self.rollout.target) else {
                break;
            };
            let mut new = old.clone();
            if let Err(refusal) = new.apply_command(command) {
                return Ok(Err(refusal));
            }
            if new == old {
                return Ok(Ok(false));
            }
            let change = json!({"metadata": {"annotations": {annotation::ROLLOUT: new.text()}}});
            let change = patch::guarded(change, binding.resource_version.as_deref().unwrap_or_default());
            match hub.api(&id.gvk)?.patch(&self.binding, Part::Main, &change).await {
                Err(error) if error.is_conflict() => {}
                outcome => return outcome.map(|_| Ok(true)).cannot(|| format!("update {id}")),
            }
        }
        Err(Error::Refused(format!("{} has changed meanwhile; look at it, and try again", self.object)))
    }
}

/// Returns the rollout of each binding in `scope` that has a RolloutStrategy.
pub async fn find(hub: &Reader, scope: &Scope) -> Result<Vec<Run>, Error> {
    let (namespace, mut bindings) = match scope {
        Scope::Namespace(namespace) => (namespace, hub.bindings(namespace).await?),
        Scope::Object(id) if id.gvk.group() == "policy.karmada.io" => {
            hub.require(id).await?;
            let mut bindings = hub.bindings(&id.namespace).await?;
            bindings.retain(|binding| {
                Claim::read(&binding.metadata).is_some_and(|claim| claim.to_string() == id.to_string())
            });
            (&id.namespace, bindings)
        }
        Scope::Object(id) => {
            hub.require(id).await?;
            (&id.namespace, Vec::from_iter(hub.binding_of(id).await?))
        }
    };
    bindings.retain(|binding| {
        annotations::rollout_strategy(&binding.metadata).is_some() && !binding.metadata.is_deleting()
    });
    if bindings.is_empty() {
        return Ok(Vec::new());
    }
    let overrides = MemoryCache::new(index::overrides::index_keys);
    for policy in hub.list_both_scopes::<OverridePolicy, ClusterOverridePolicy>(namespace).await? {
        overrides.insert(&Key::of(&policy), policy);
    }
    let mut runs = Vec::new();
    for binding in bindings {
        let object = ObjectId::from(&binding.spec.resource);
        let rollout = Rollout::read(&binding.metadata).unwrap_or_default();
        let Some(template) = hub.get::<Value>(&object).await? else { continue };
        let inputs =
            revision::inputs(&template, &overrides.find(&index::overrides::may_select(&Selectable::of(&template))));
        let status = binding.status.clone().unwrap_or_default();
        let is_applied = status.conditions.is_true(FULLY_APPLIED)
            || (binding.spec.clusters.is_empty() && status.conditions.is_true(SCHEDULED));
        runs.push(Run {
            strategy: annotations::rollout_strategy(&binding.metadata).unwrap_or_default().into(),
            is_current: rollout.inputs == inputs,
            is_healthy: is_applied && status.aggregated_status.iter().all(status::is_rolled_out),
            binding: Key::of(&binding),
            object,
            rollout,
        });
    }
    Ok(runs)
}
