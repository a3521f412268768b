//! Whether the manager has taken in a release's templates and overrides as they are now. A command that follows an edit
//! at once would otherwise act on the rollout before it.

use std::collections::{BTreeMap, BTreeSet};

use keelson_api::{
    policy::{ClusterOverridePolicy, OverridePolicy},
    work::ResourceBinding,
};
use keelson_core::{
    object::{Gvk, ObjectExt, ObjectId, meta::MetaExt, selector::Selectable},
    policy::claim::Claim,
    rollout::{Rollout, record::ReleaseObject, revision},
};
use keelson_runtime::{
    Key,
    api::Detail,
    cache::{Indexed, MemoryCache},
};
use keelson_state::index;
use serde_json::Value;

use super::recorded::Recorded;
use crate::{Error, Reader, reader::in_namespace};

/// More templates of one kind and namespace than this are listed, and not read one by one.
const MOST_READ_SINGLY: usize = 4;

/// The present [`revision::inputs`] of templates. `None` stands for one that has been deleted, and one that the user may
/// not read has no entry.
pub(super) struct Inputs {
    present: BTreeMap<ObjectId, Option<String>>,
    /// The user may not read the cluster-wide overrides, so they are left out.
    is_namespaced: bool,
}

fn in_target(rollout: &Rollout) -> impl Iterator<Item = &ReleaseObject> {
    rollout.record.objects.iter().filter(|object| object.digest_in(&rollout.target).is_some())
}

impl Inputs {
    pub(super) async fn read(hub: &Reader, namespace: &str, releases: &[Recorded]) -> Result<Self, Error> {
        let overrides = MemoryCache::new(index::overrides::index_keys);
        let is_wide = releases.iter().any(|release| release.subject.namespace.is_empty() && release.is_of_policy());
        let namespace = if is_wide { "" } else { namespace };
        let all = hub.list_both_scopes::<OverridePolicy, ClusterOverridePolicy>(namespace).await;
        let is_namespaced = all.as_ref().is_err_and(Error::is_forbidden);
        let policies = if is_namespaced { hub.all(in_namespace(namespace)).await } else { all };
        for policy in policies? {
            overrides.insert(&Key::of(&policy), policy);
        }
        let mut wanted = BTreeMap::<(&Gvk, &str), BTreeSet<&ObjectId>>::new();
        for release in releases {
            let own = (!release.is_of_policy()).then_some(&release.subject);
            for id in in_target(&release.rollout).map(|object| &object.id).chain(own) {
                wanted.entry((&id.gvk, &id.namespace)).or_default().insert(id);
            }
        }
        let mut inputs = BTreeMap::new();
        for ((gvk, namespace), ids) in wanted {
            let templates = match read_templates(hub, gvk, namespace, &ids).await {
                Err(error) if error.is_forbidden() => continue,
                outcome => outcome?,
            };
            for id in ids {
                let template = templates.iter().find(|template| template.name() == id.name && !template.is_deleting());
                let selecting = |template| overrides.find(&index::overrides::may_select(&Selectable::of(template)));
                inputs.insert(id.clone(), template.map(|template| revision::inputs(template, &selecting(template))));
            }
        }
        Ok(Self { present: inputs, is_namespaced })
    }

    pub(super) fn is_deleted(&self, template: &ObjectId) -> bool {
        self.present.get(template) == Some(&None)
    }

    pub(super) fn are_taken_in(&self, release: &Recorded, bindings: &[ResourceBinding]) -> bool {
        let Recorded { subject, rollout, .. } = release;
        let is_current = |id: &ObjectId, recorded: &str| {
            let namespaced = rollout.record.object(id).and_then(|object| object.namespaced_inputs.as_deref());
            let recorded = if self.is_namespaced { namespaced.unwrap_or(recorded) } else { recorded };
            self.present.get(id).is_none_or(|now| now.as_deref().unwrap_or_default() == recorded)
        };
        let mut others = in_target(rollout).filter(|object| object.id != *subject);
        if !others.all(|object| is_current(&object.id, &object.inputs)) {
            return false;
        }
        if !release.is_of_policy() {
            return is_current(subject, &rollout.inputs);
        }
        // A hook has a rollout of its own.
        let is_awaited = |binding: &&ResourceBinding| {
            Claim::read(&binding.metadata).is_some_and(|claim| claim.object_id().same_object(subject))
                && !binding.metadata.is_deleting()
                && Rollout::read(&binding.metadata).is_none()
        };
        let known: BTreeSet<&ObjectId> = in_target(rollout).map(|object| &object.id).collect();
        bindings.iter().filter(is_awaited).all(|binding| known.contains(&ObjectId::from(&binding.spec.resource)))
    }
}

async fn read_templates(
    hub: &Reader,
    gvk: &Gvk,
    namespace: &str,
    ids: &BTreeSet<&ObjectId>,
) -> Result<Vec<Value>, Error> {
    if ids.len() > MOST_READ_SINGLY {
        return hub.list(gvk, in_namespace(namespace), Detail::Whole).await;
    }
    let found = futures::future::try_join_all(ids.iter().map(|id| hub.get::<Value>(id))).await?;
    Ok(found.into_iter().flatten().collect())
}
