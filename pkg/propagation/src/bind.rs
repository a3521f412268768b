//! A template's binding, short of its clusters.

use std::sync::Arc;

use keelson_api::{
    config::Operation,
    work::{ResourceBinding, TargetCluster, Work},
};
use keelson_core::{
    binding::{self, WorkloadSize, dependency},
    object::{meta::MetaExt, names},
    policy::{
        annotations,
        claim::{Claim, Policy},
    },
    rollout::{Phase, Rollout, revision::Revision},
};
use keelson_interpreter::Dependency;
use serde_json::Value;

use crate::Pipeline;

/// A template, with its claim already on it.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub template: &'a Value,
    pub fingerprint: &'a str,
    pub policy: Option<&'a Policy>,
    /// Whether the policy's rules apply now.
    pub is_active: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("{error}")]
pub struct InterpretError {
    pub operation: Operation,
    pub error: keelson_interpreter::Error,
}

fn failed(operation: Operation) -> impl FnOnce(keelson_interpreter::Error) -> InterpretError {
    move |error| InterpretError { operation, error }
}

impl Subject<'_> {
    /// Whether a policy keeps the binding up with the template.
    pub fn is_governed(&self, binding: &ResourceBinding) -> bool {
        self.policy.is_some() && binding.spec.placement.is_some()
    }

    /// Makes the binding follow the `parents` that need its template. Returns the settings on which they disagree.
    pub fn follow(&self, binding: &mut ResourceBinding, parents: &[&ResourceBinding]) -> Vec<&'static str> {
        if !self.is_governed(binding) && !parents.is_empty() {
            let demand = WorkloadSize::of(&binding.spec);
            binding::set_template(binding, self.template, self.fingerprint, demand);
        }
        dependency::attach(binding, parents)
    }
}

impl Pipeline<'_> {
    /// Gives the binding its claim, its policy's rules, and what the interpreter makes of the template. `revisions` are
    /// those that the binding's rollout names.
    pub async fn govern(
        self,
        binding: &mut ResourceBinding,
        subject: Subject<'_>,
        revisions: &[Revision],
    ) -> Result<(), InterpretError> {
        Claim::write(subject.policy.map(|policy| &policy.claim), &mut binding.metadata);
        if let Some(policy) = subject.policy.filter(|_| subject.is_active) {
            binding::apply_policy(binding, policy);
        }
        if !subject.is_governed(binding) {
            return Ok(());
        }
        let demand = self.demand(subject.template).await?;
        binding::set_template(binding, subject.template, subject.fingerprint, demand);
        if !binding.spec.propagate_deps {
            dependency::list(binding, Vec::new());
        } else if self.settings.dependencies {
            let mut needed = self.dependencies(subject.template).await?;
            for revision in revisions {
                needed.extend(self.dependencies(&revision.template_with_metadata_of(subject.template)).await?);
            }
            if binding::has_frozen_copy(&binding.spec) || has_unrecorded_copy(binding, revisions) {
                needed.extend(dependency::listed(binding));
            }
            dependency::list(binding, needed);
        }
        Ok(())
    }

    /// Where a binding that takes the place of a lost one starts from: the clusters that still have its Works.
    pub async fn former_targets(self, works: &[Arc<Work>]) -> Result<Vec<TargetCluster>, keelson_interpreter::Error> {
        let mut targets = Vec::new();
        for work in works.iter().filter(|work| !work.metadata.is_deleting()) {
            let cluster = work.metadata.namespace.as_deref().and_then(names::cluster_of);
            let object = work.spec.workload.manifests.first().and_then(|manifest| manifest.parse::<Value>().ok());
            if let Some((cluster, object)) = cluster.zip(object) {
                let replicas = self.interpreter.replicas(&object).await?.unwrap_or_default().count;
                targets.push(TargetCluster { name: cluster.into(), replicas });
            }
        }
        Ok(targets)
    }

    async fn demand(self, template: &Value) -> Result<WorkloadSize, InterpretError> {
        if self.settings.components
            && let Some(components) =
                self.interpreter.components(template).await.map_err(failed(Operation::InterpretComponent))?
        {
            return Ok(WorkloadSize { components, ..Default::default() });
        }
        let replicas = self.interpreter.replicas(template).await.map_err(failed(Operation::InterpretReplica))?;
        let replicas = replicas.unwrap_or_default();
        Ok(WorkloadSize { replicas: replicas.count, requirements: replicas.requirements, components: Vec::new() })
    }

    async fn dependencies(self, template: &Value) -> Result<Vec<Dependency>, InterpretError> {
        self.interpreter.dependencies(template).await.map_err(failed(Operation::InterpretDependency))
    }
}

/// Whether a rollout may keep a cluster on something that none of `revisions` describes.
fn has_unrecorded_copy(binding: &ResourceBinding, revisions: &[Revision]) -> bool {
    let is_recorded = |rollout: Rollout| match rollout.phase {
        Phase::Complete => !revisions.is_empty(),
        _ => rollout.stable.is_some() && rollout.revisions().len() == revisions.len(),
    };
    annotations::rollout_strategy(&binding.metadata).is_some()
        && !Rollout::read(&binding.metadata).is_some_and(is_recorded)
}
