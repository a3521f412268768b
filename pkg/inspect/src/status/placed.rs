//! The status of one template, from only the objects that concern it.

use std::collections::BTreeSet;

use keelson_api::{
    cluster::Cluster,
    work::{ResourceBinding, Work},
};
use keelson_core::{
    binding,
    object::ObjectId,
    policy::{annotations, claim},
    work,
};
use serde_json::Value;

use super::{ClusterStatuses, Workload, by_name, clusters, is_held_back};
use crate::{
    Error, Reader,
    error::default_if_forbidden,
    reader::id_of,
    removals::HeldCopy,
    rollouts::recorded::{Recorded, RecordedRollouts},
};

/// For more than this many Clusters, one list costs less than a request for each.
pub(crate) const MOST_CLUSTERS_READ_SINGLY: usize = 50;

/// What the hub has stored about where one template is.
pub(crate) struct Placed {
    id: ObjectId,
    pub(crate) binding: Option<ResourceBinding>,
    works: Vec<Work>,
}

impl Placed {
    /// Fails if there is neither the template nor any trace of it.
    pub(crate) async fn read(hub: &Reader, id: &ObjectId, gaps: &mut Vec<String>) -> Result<Self, Error> {
        hub.require_hub()?;
        let binding = hub.binding_of(id).await?;
        let works = default_if_forbidden(hub.works_of(id, binding.as_ref()).await, gaps)?;
        if binding.is_none() && works.is_empty() {
            hub.require(id).await?;
        }
        Ok(Self { id: id.clone(), binding, works })
    }

    /// The clusters that have a copy, or are to get one.
    pub(crate) fn cluster_names(&self) -> BTreeSet<String> {
        let of_works = self.works.iter().filter_map(work::cluster_of).map(String::from);
        of_works.chain(self.binding.iter().flat_map(binding::clusters_with_copy)).collect()
    }

    /// The result has at least those of its Clusters that exist.
    pub(crate) async fn read_clusters(&self, hub: &Reader, gaps: &mut Vec<String>) -> Result<ClusterStatuses, Error> {
        let names = self.cluster_names();
        if names.len() <= MOST_CLUSTERS_READ_SINGLY {
            let reads = names.iter().map(async |name| hub.get::<Cluster>(&id_of::<Cluster>("", name)).await);
            match futures::future::try_join_all(reads).await {
                // A role may allow a list, and no get.
                Err(error) if error.is_forbidden() => {}
                found => return Ok(by_name(found?.iter().flatten())),
            }
        }
        clusters(hub, gaps).await
    }

    pub(crate) fn kept(&self) -> Vec<HeldCopy> {
        self.works.iter().filter_map(HeldCopy::of).collect()
    }

    /// The template in its binding's version, which may not be the one that the hub prefers.
    pub(crate) fn template_id(&self) -> ObjectId {
        self.binding.as_ref().map_or_else(|| self.id.clone(), |binding| (&binding.spec.resource).into())
    }

    /// `None` if it has gone or can't be read. Somebody who may not read a Secret may still see where it is.
    pub(crate) async fn read_template(&self, hub: &Reader, gaps: &mut Vec<String>) -> Option<Value> {
        match hub.get(&self.template_id()).await {
            Ok(template) => template,
            Err(error) if error.is_forbidden() => None,
            Err(error) => {
                gaps.push(format!("this may leave out the latest edit: {error}"));
                None
            }
        }
    }

    pub(crate) async fn workload(
        &self,
        hub: &Reader,
        template: Option<&Value>,
        clusters: &ClusterStatuses,
        gaps: &mut Vec<String>,
    ) -> Result<Workload, Error> {
        let mut rollouts = RecordedRollouts::default();
        let is_follower = |binding: &ResourceBinding| {
            let is_staged = annotations::rollout_strategy(&binding.metadata).is_some();
            Recorded::of_binding(binding).is_none() && (is_staged || is_held_back(binding))
        };
        if self.binding.as_ref().is_some_and(is_follower) {
            let bindings = default_if_forbidden(hub.bindings(&self.id.namespace).await, gaps)?;
            rollouts = RecordedRollouts::read(hub, &self.id.namespace, &bindings).await?;
        }
        let works = Vec::from_iter(&self.works);
        let mut workload = Workload::new(self.id.clone(), self.binding.as_ref(), &works, clusters, &rollouts);
        if let Some((binding, template)) = self.binding.as_ref().zip(template)
            && !binding::is_current(binding, template, &claim::fingerprint(template))
        {
            workload.note_unbound_edit(binding);
        }
        Ok(workload)
    }
}
