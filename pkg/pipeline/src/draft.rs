//! A template, as one cluster is to have it.

use std::{borrow::Cow, sync::Arc};

use keelson_api::{
    cluster::Cluster,
    policy::OverridePolicy,
    work::{ResourceBinding, TargetCluster},
};
use keelson_core::{
    failover,
    object::{Marks, ObjectExt},
    overrides::{self, Applied, OverrideError},
    render,
};
use keelson_interpreter::Answer;
use serde_json::Value;

use crate::Pipeline;

/// What a binding's Works are made from.
pub struct Recipe<'a> {
    pub binding: &'a ResourceBinding,
    pub template: Cow<'a, Value>,
    /// Includes every policy that can select the template.
    pub overrides: Vec<Arc<OverridePolicy>>,
    completions: Vec<TargetCluster>,
}

impl<'a> Recipe<'a> {
    pub fn new(binding: &'a ResourceBinding, template: Cow<'a, Value>, overrides: Vec<Arc<OverridePolicy>>) -> Self {
        Self { completions: render::job_completions(&template, &binding.spec), binding, template, overrides }
    }
}

pub struct Draft {
    pub object: Value,
    pub applied: Applied,
}

#[derive(Debug, thiserror::Error)]
pub enum DraftError {
    #[error(transparent)]
    Interpreter(#[from] keelson_interpreter::Error),
    #[error(transparent)]
    Override(#[from] OverrideError),
}

impl Pipeline<'_> {
    pub async fn draft(self, recipe: &Recipe<'_>, replicas: i32, cluster: &Cluster) -> Result<Draft, DraftError> {
        let (spec, name) = (&recipe.binding.spec, cluster.metadata.name.as_deref().unwrap_or_default());
        let mut object = self.resized(recipe, replicas).await?.unwrap_or_else(|| Value::clone(&recipe.template));
        if let Some(share) = recipe.completions.iter().find(|share| share.name == name) {
            object.map_at(&["spec"]).insert("completions".into(), share.replicas.into());
        }
        let policies: Vec<_> = recipe.overrides.iter().map(Arc::as_ref).collect();
        let applied = overrides::apply(&mut object, &policies, cluster)?;
        let state = failover::inherited_labels(spec, name).filter(|_| self.settings.state_injection);
        state.into_iter().flatten().for_each(|(key, value)| object.set_mark(Marks::Labels, key, value));
        Ok(Draft { object, applied })
    }

    /// `None` if it goes whole.
    pub(crate) async fn resized(self, recipe: &Recipe<'_>, replicas: i32) -> Answer<Value> {
        match render::is_workload(&recipe.binding.spec) {
            true => self.interpreter.revise_replicas(&recipe.template, replicas).await,
            false => Ok(None),
        }
    }
}
