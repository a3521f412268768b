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
    work::render,
};
use keelson_interpreter::Answer;
use serde_json::Value;

use crate::Pipeline;

/// What a binding's Works are made from.
pub struct RenderInput<'a> {
    pub binding: &'a ResourceBinding,
    pub template: Cow<'a, Value>,
    /// Includes every policy that can select the template.
    pub overrides: Vec<Arc<OverridePolicy>>,
    completions: Vec<TargetCluster>,
    /// Whether the template's count was set to zero for storage, and so says nothing.
    pub(crate) is_sizeless: bool,
}

impl<'a> RenderInput<'a> {
    pub fn new(binding: &'a ResourceBinding, template: Cow<'a, Value>, overrides: Vec<Arc<OverridePolicy>>) -> Self {
        let completions = render::job_completions(&template, &binding.spec);
        Self { binding, template, overrides, completions, is_sizeless: false }
    }
}

pub struct RenderedManifest {
    pub object: Value,
    pub applied: Applied,
}

#[derive(Debug, thiserror::Error)]
pub enum RenderError {
    #[error(transparent)]
    Interpreter(#[from] keelson_interpreter::Error),
    #[error(transparent)]
    Override(#[from] OverrideError),
}

impl Pipeline<'_> {
    pub async fn draft(
        self,
        input: &RenderInput<'_>,
        replicas: i32,
        cluster: &Cluster,
    ) -> Result<RenderedManifest, RenderError> {
        let (spec, name) = (&input.binding.spec, cluster.metadata.name.as_deref().unwrap_or_default());
        let mut object = match self.resized(input, replicas).await? {
            Some(resized) => resized,
            // The rule can go at any moment, also after the rollout has looked for it.
            None if input.is_sizeless && replicas != 0 => {
                let (rule, problem) = ("ReviseReplica".into(), "no rule sets an earlier revision's replicas".into());
                return Err(keelson_interpreter::Error::Rule { rule, problem }.into());
            }
            None => Value::clone(&input.template),
        };
        if let Some(share) = input.completions.iter().find(|share| share.name == name) {
            object.map_at(&["spec"]).insert("completions".into(), share.replicas.into());
        }
        let policies: Vec<_> = input.overrides.iter().map(Arc::as_ref).collect();
        let applied = overrides::apply(&mut object, &policies, cluster)?;
        let state = failover::inherited_labels(spec, name).filter(|_| self.settings.state_injection);
        state.into_iter().flatten().for_each(|(key, value)| object.set_mark(Marks::Labels, key, value));
        Ok(RenderedManifest { object, applied })
    }

    /// `None` if it goes whole.
    pub(crate) async fn resized(self, input: &RenderInput<'_>, replicas: i32) -> Answer<Value> {
        match render::is_workload(&input.binding.spec) {
            true => self.interpreter.revise_replicas(&input.template, replicas).await,
            false => Ok(None),
        }
    }
}
