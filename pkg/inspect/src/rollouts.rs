//! Finding staged rollouts, and giving them orders.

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

use crate::{Error, Reader, error::Attempt, reader::binding_id};

/// The manager writes the same binding, so an order may lose a race or two.
const ATTEMPTS: usize = 10;

/// Which rollouts are meant.
pub enum Scope {
    /// With an empty name, the whole hub.
    Namespace(String),
    /// A template, or a propagation policy for all that it has claimed.
    Object(ObjectId),
}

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
    /// `None` while it goes on. A first placement or a change of size has no stages, so health counts too.
    pub fn has_succeeded(&self) -> Option<bool> {
        match self.rollout.phase {
            _ if !self.is_current => None,
            Phase::Progressing => None,
            Phase::Complete => {
                (self.is_healthy || self.rollout.steps.iter().any(|it| it.state == State::Failed)).then_some(true)
            }
            Phase::Halted | Phase::RolledBack => Some(false),
        }
    }

    /// Returns whether it made a difference. It is not given to a later revision than the one that was looked at.
    pub async fn order(&self, hub: &Reader, order: &RolloutCommand) -> Result<Result<bool, CommandRefused>, Error> {
        let id = binding_id(self.binding.namespace(), self.binding.name());
        for _ in 0..ATTEMPTS {
            let binding = hub.get::<ResourceBinding>(&id).await?.unwrap_or_default().metadata;
            let Some(old) = Rollout::read(&binding).filter(|it| it.target == self.rollout.target) else { break };
            let mut new = old.clone();
            if let Err(refusal) = new.apply_command(order) {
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

/// Those that have a strategy, in order.
pub async fn find(hub: &Reader, scope: &Scope) -> Result<Vec<Run>, Error> {
    let (namespace, mut bindings) = match scope {
        Scope::Namespace(namespace) => (namespace, hub.bindings(namespace).await?),
        Scope::Object(id) if id.gvk.group() == "policy.karmada.io" => {
            hub.require(id).await?;
            let mut bindings = hub.bindings(&id.namespace).await?;
            bindings.retain(|it| Claim::read(&it.metadata).is_some_and(|claim| claim.to_string() == id.to_string()));
            (&id.namespace, bindings)
        }
        Scope::Object(id) => {
            hub.require(id).await?;
            (&id.namespace, Vec::from_iter(hub.binding_of(id).await?))
        }
    };
    bindings.retain(|it| annotations::rollout_strategy(&it.metadata).is_some() && !it.metadata.is_deleting());
    if bindings.is_empty() {
        return Ok(Vec::new());
    }
    let overrides = MemoryCache::new(index::overrides::index_keys);
    for policy in hub.twins::<OverridePolicy, ClusterOverridePolicy>(namespace).await? {
        overrides.insert(&Key::of(&policy), policy);
    }
    let mut runs = Vec::new();
    for binding in bindings {
        let (object, rollout) =
            (ObjectId::from(&binding.spec.resource), Rollout::read(&binding.metadata).unwrap_or_default());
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
