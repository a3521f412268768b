//! Which recipe each cluster follows while a change rolls out.

use std::{borrow::Cow, collections::BTreeMap, sync::Arc};

use keelson_api::{cluster::Cluster, work::Work};
use keelson_core::{
    binding,
    rollout::{
        ClusterProgress, Phase, RevisionHealth, Rollout,
        revision::{self, Revision},
    },
    status::ClusterReport,
    work::copy,
};
use serde_json::Value;

use crate::{Pipeline, RenderError, RenderInput};

/// One cluster that is to have a copy.
pub struct Target {
    pub cluster: Arc<Cluster>,
    pub replicas: i32,
    /// A Work that is being deleted doesn't count.
    pub work: Option<Arc<Work>>,
}

impl Target {
    pub fn name(&self) -> &str {
        self.cluster.metadata.name.as_deref().unwrap_or_default()
    }

    fn stored(&self) -> Option<Value> {
        self.work.as_ref()?.spec.workload.manifests.first()?.parse().ok().map(copy::user_content)
    }
}

/// What a cluster's Work is made from.
#[derive(Clone, Copy)]
pub enum Turn<'a> {
    Latest,
    Earlier(&'a RenderInput<'a>),
    /// What it runs is not on record, so its Work stays as it is, or it gets none.
    Frozen,
}

/// A binding's rollout, aimed at the template and the overrides as they are now.
pub struct Staging<'a> {
    pub rollout: Rollout,
    /// What the rollout's target stands for.
    pub revision: Revision,
    latest: &'a RenderInput<'a>,
    earlier: BTreeMap<String, RenderInput<'a>>,
}

impl<'a> Staging<'a> {
    /// Makes one of the rollout's earlier revisions known, unless the rule that would give it its replicas has gone.
    pub fn recall(&mut self, digest: &str, revision: Revision) {
        if revision.is_sizeless && !self.revision.is_sizeless {
            return;
        }
        let template = Cow::Owned(revision.template_with_metadata_of(&self.latest.template));
        let mut input = RenderInput::new(self.latest.binding, template, revision.overrides);
        input.is_sizeless = revision.is_sizeless;
        self.earlier.insert(digest.into(), input);
    }

    /// Whether a rollback has something to return to.
    pub fn knows_stable(&self) -> bool {
        self.rollout.stable.as_ref().is_some_and(|digest| self.earlier.contains_key(digest))
    }

    pub fn turn(&self, post: &Target) -> Turn<'_> {
        match self.rollout.revision_for(post.name()) {
            Some(digest) if digest == self.rollout.target => Turn::Latest,
            digest => match digest.and_then(|digest| self.earlier.get(digest)) {
                Some(input) => Turn::Earlier(input),
                None if post.work.is_some() || self.rollout.phase != Phase::Progressing => Turn::Frozen,
                None => Turn::Latest,
            },
        }
    }
}

impl Pipeline<'_> {
    pub async fn stage<'a>(self, latest: &'a RenderInput<'a>) -> Result<Staging<'a>, keelson_interpreter::Error> {
        let (owner, template) = (&latest.binding.metadata, &*latest.template);
        let revision = match self.resized(latest, 0).await? {
            Some(sizeless) => Revision::new(sizeless, true, &latest.overrides),
            None => {
                let is_whole = !latest.binding.spec.components.is_empty();
                let is_zero = !is_whole && self.interpreter.replicas(template).await?.is_some_and(|it| it.count == 0);
                Revision::new(template.clone(), is_zero, &latest.overrides)
            }
        };
        let mut rollout = Rollout::read(owner).unwrap_or_default();
        rollout.set_target(&revision.digest(owner));
        rollout.inputs = revision::inputs(&latest.template, &latest.overrides);
        Ok(Staging { rollout, revision, latest, earlier: BTreeMap::new() })
    }

    /// What the rollout needs to know of each cluster. An interpreter that fails leaves that unknown.
    pub async fn survey<'a>(
        self,
        staging: &Staging<'_>,
        posts: &'a [Target],
    ) -> Result<Vec<ClusterProgress<'a>>, keelson_interpreter::Error> {
        let mut sites = Vec::new();
        for post in posts.iter().filter(|_| staging.rollout.is_open()) {
            let wanted = self.user_content(staging.latest, post).await?;
            let is_affected = match staging.turn(post) {
                Turn::Latest => false,
                Turn::Earlier(input) => wanted.is_err() || self.user_content(input, post).await? != wanted,
                Turn::Frozen => wanted.as_ref().ok() != post.stored().as_ref(),
            };
            let health = match wanted {
                _ if binding::is_suspended(&staging.latest.binding.spec, post.name()) => RevisionHealth::Suspended,
                Err(fault) => RevisionHealth::Unhealthy(fault),
                Ok(wanted) if post.stored().as_ref() != Some(&wanted) => {
                    RevisionHealth::Unhealthy("its Work is not stored".into())
                }
                Ok(_) => ClusterReport::of(&post.cluster, post.work.as_deref()).revision_health(),
            };
            sites.push(ClusterProgress { cluster: &post.cluster, is_affected, health });
        }
        Ok(sites)
    }

    /// The inner error is an override's.
    async fn user_content(
        self,
        input: &RenderInput<'_>,
        post: &Target,
    ) -> Result<Result<Value, String>, keelson_interpreter::Error> {
        match self.draft(input, post.replicas, &post.cluster).await {
            Ok(draft) => Ok(Ok(copy::user_content(draft.object))),
            Err(RenderError::Override(fault)) => Ok(Err(fault.to_string())),
            Err(RenderError::Interpreter(error)) => Err(error),
        }
    }
}
