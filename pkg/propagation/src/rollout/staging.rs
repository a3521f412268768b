//! Which revision each cluster is given while a change rolls out, and how the latest one fares there.

use std::{borrow::Cow, collections::BTreeMap};

use jiff::Timestamp;
use keelson_api::config::Operation;
use keelson_core::{
    binding,
    object::ObjectExt,
    overrides::OverrideError,
    rollout::{ClusterProgress, Phase, RevisionHealth, Rollout, revision},
    status::ClusterReport,
    work::{self, copy, render},
};
use keelson_state::HubView;
use serde_json::Value;

use crate::{
    Error,
    manifest::RenderInput,
    works::{Revision, Target},
};

/// A binding's rollout, with the template and the overrides as they are now for its target.
pub struct StagedRevisions<'a> {
    pub rollout: Rollout,
    /// The clusters that lack the latest change.
    pub held_back: Vec<String>,
    /// When a soak or a deadline runs out next.
    pub due_at: Option<Timestamp>,
    /// The revision whose digest is the rollout's target.
    pub(super) target: revision::Revision,
    latest: &'a RenderInput<'a>,
    /// By digest.
    earlier: BTreeMap<String, RenderInput<'a>>,
}

impl<'a> StagedRevisions<'a> {
    /// A revision is stored with zero replicas, so that scaling is no change to roll out.
    pub(super) async fn new(view: &dyn HubView, latest: &'a RenderInput<'a>) -> Result<Self, Error> {
        let binding = latest.binding;
        let target = match latest.with_replicas(view, 0).await? {
            Some(sizeless) => revision::Revision::new(sizeless, true, &latest.overrides),
            None => {
                let mut is_scaled_to_zero = false;
                if binding.spec.components.is_empty() {
                    let replicas = view.interpreter().replicas(&latest.template).await;
                    let replicas = replicas.map_err(Error::interpreting(Operation::InterpretReplica))?;
                    is_scaled_to_zero = replicas.is_some_and(|replicas| replicas.count == 0);
                }
                revision::Revision::new(Value::clone(&latest.template), is_scaled_to_zero, &latest.overrides)
            }
        };
        let mut rollout = Rollout::read(&binding.metadata).unwrap_or_default();
        rollout.set_target(&target.digest(&binding.metadata));
        rollout.inputs = revision::inputs(&latest.template, &latest.overrides);
        Ok(Self { rollout, held_back: Vec::new(), due_at: None, target, latest, earlier: BTreeMap::new() })
    }

    /// Takes in the revisions that could be read. If the stable one is not among them, a rollback has nowhere to go.
    pub(super) fn add_stored_revisions(&mut self, revisions: Vec<(String, revision::Revision)>) {
        for (digest, revision) in revisions {
            // The rule that would give it its replicas again has gone.
            if revision.is_sizeless && !self.target.is_sizeless {
                continue;
            }
            let mut template = revision.template_with_metadata_of(&self.latest.template);
            // Every revision runs at the latest size, and for a Workflow that may be no limit at all.
            if revision.is_sizeless && render::is_unlimited_workflow(&self.latest.template) {
                template.remove_at(&["spec", "parallelism"]);
            }
            let mut input = RenderInput::new(self.latest.binding, Cow::Owned(template), revision.overrides);
            input.pods_per_replica = self.latest.pods_per_replica;
            input.is_sizeless = revision.is_sizeless;
            self.earlier.insert(digest, input);
        }
        self.rollout.stable.take_if(|digest| !self.earlier.contains_key(digest));
    }

    /// `None` if what the cluster should run is not stored. Its Work then stays as it is, or it gets none.
    pub fn revision_for(&self, target: &Target) -> Option<Revision<'_>> {
        let digest = self.rollout.revision_for(target.name());
        if digest == Some(&self.rollout.target) {
            return Some(Revision::Latest(self.latest));
        }
        match digest.and_then(|digest| self.earlier.get(digest)) {
            Some(earlier) => Some(Revision::Earlier(earlier)),
            None if target.work.is_none() && self.rollout.phase == Phase::Progressing => {
                Some(Revision::Latest(self.latest))
            }
            None => None,
        }
    }

    /// What an open rollout needs to know of each cluster.
    pub(super) async fn cluster_progress<'t>(
        &self,
        view: &dyn HubView,
        targets: &'t [Target],
    ) -> Result<Vec<ClusterProgress<'t>>, Error> {
        let mut clusters = Vec::new();
        if !self.rollout.is_open() {
            return Ok(clusters);
        }
        for target in targets {
            let wanted = user_content(view, self.latest, target).await?;
            let stored = target.work.as_deref().and_then(work::manifest_of).map(copy::user_content);
            let is_affected = match self.revision_for(target) {
                Some(Revision::Latest(_)) => false,
                Some(Revision::Earlier(earlier)) => {
                    wanted.is_err() || user_content(view, earlier, target).await?.ok().as_ref() != wanted.as_ref().ok()
                }
                None => wanted.as_ref().ok() != stored.as_ref(),
            };
            let health = match wanted {
                _ if binding::is_suspended(&self.latest.binding.spec, target.name()) => RevisionHealth::Suspended,
                Err(error) => RevisionHealth::Unhealthy(error.to_string()),
                Ok(wanted) if stored.as_ref() != Some(&wanted) => {
                    RevisionHealth::Unhealthy("its Work is not stored".into())
                }
                Ok(_) => ClusterReport::of(&target.cluster, target.work.as_deref()).revision_health(),
            };
            clusters.push(ClusterProgress { cluster: &target.cluster, is_affected, health });
        }
        Ok(clusters)
    }
}

/// A failed override is the revision's own fault, and counts against it. A failed interpreter leaves everything unknown.
async fn user_content(
    view: &dyn HubView,
    input: &RenderInput<'_>,
    target: &Target,
) -> Result<Result<Value, OverrideError>, Error> {
    match input.render(view, &target.cluster, target.replicas).await {
        Ok(rendered) => Ok(Ok(copy::user_content(rendered.object))),
        Err(Error::Override(error)) => Ok(Err(error)),
        Err(error) => Err(error),
    }
}
