//! The RolloutRevisions of a release: one for each version of each of its templates.

use std::{borrow::Cow, collections::BTreeMap, sync::Arc};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_api::{rollout::RolloutRevision, work::ResourceBinding};
use keelson_core::{
    binding,
    object::{ObjectExt, ObjectId, meta::MetaExt},
    rollout::{
        Rollout,
        record::{ReleaseObject, UNKNOWN},
        revision,
    },
    work::render,
};
use keelson_runtime::Key;
use keelson_state::{HubView, index};
use serde_json::Value;

use super::{
    cluster_overrides,
    members::{Member, Members},
    owner::Owner,
};
use crate::{Changes, Error, Write, manifest::RenderInput, works::Revision};

fn key_of(view: &dyn HubView, owner: &Owner, digest: &str) -> Key {
    let (namespace, name) = revision::location(owner.metadata(), digest, &view.settings().system_namespace);
    Key::new(namespace, &name)
}

/// The writes for the members' latest versions that are missing or damaged, each with its template.
pub(super) fn store<'a>(view: &dyn HubView, owner: &Owner, members: &'a Members) -> Vec<(&'a Value, Write)> {
    let write = |member: &'a Member| {
        let latest = member.latest.as_ref()?;
        let identity = owner.identity(&member.id);
        let digest = latest.digest(identity);
        let key = key_of(view, owner, &digest);
        let stored = view.revisions().get(&key);
        let stored_part = view.revisions().get(&cluster_overrides::key_for(view, &key));
        let read = |stored: &RolloutRevision, part| revision::Revision::from_object(stored, part, identity, &digest);
        let is_sound = |stored: &Arc<RolloutRevision>| {
            stored_part
                .as_ref()
                .and_then(|part| read(stored, &part.spec.overrides))
                .or_else(|| read(stored, &[]))
                .is_some()
        };
        if stored.as_ref().is_some_and(is_sound) {
            return None;
        }
        let mut new = RolloutRevision::new(key.name(), latest.to_spec());
        new.metadata.namespace = Some(key.namespace().into());
        new.metadata.set_controller(&owner.reference());
        if let Owner::Binding(binding) = owner {
            new.metadata.set_label(binding::id_label(&binding.metadata), binding::id(&binding.metadata));
        }
        // The revision goes first, because a part that has none is deleted.
        let part = revision::split_off_cluster_wide(&mut new, &view.settings().system_namespace);
        let writes = [(stored, Some(new)), (stored_part, part)].into_iter().filter_map(|(stored, new)| {
            let new = new.filter(|new| stored.as_ref().is_none_or(|stored| stored.spec != new.spec))?;
            Some((&latest.template, Write::Revision { damaged: stored, new: new.into() }))
        });
        Some(writes.collect::<Vec<_>>())
    };
    members.all.iter().filter_map(write).flatten().collect()
}

/// `None` if that version of the template is lost or damaged.
pub(super) async fn load(
    view: &dyn HubView,
    owner: &Owner,
    id: &ObjectId,
    digest: &str,
) -> Result<Option<revision::Revision>, Error> {
    if digest == UNKNOWN {
        return Ok(None);
    }
    let key = key_of(view, owner, digest);
    let Some(stored) = get_or_fetch(view, &key).await? else { return Ok(None) };
    let mut found = revision::Revision::from_object(&stored, &[], owner.identity(id), digest);
    if found.is_none()
        && let Some(part) = get_or_fetch(view, &cluster_overrides::key_for(view, &key)).await?
    {
        found = revision::Revision::from_object(&stored, &part.spec.overrides, owner.identity(id), digest);
    }
    // Anyone can work out a digest. A ClusterEnvelope that passed for an Envelope would reach beyond its namespace.
    let is_of_its_kind = |it: &revision::Revision| it.template.group_kind() == (id.gvk.group(), id.gvk.kind.as_str());
    Ok(found.filter(is_of_its_kind))
}

async fn get_or_fetch(view: &dyn HubView, key: &Key) -> Result<Option<Arc<RolloutRevision>>, Error> {
    match view.revisions().get(key) {
        None => Ok(view.fetch_revision(key).await?),
        cached => Ok(cached),
    }
}

pub(super) fn exist(view: &dyn HubView, owner: &ObjectMeta) -> bool {
    view.revisions().any(&index::revisions::owned_by(owner.uid()))
}

/// Deletes the owner's revisions that its rollout doesn't name, once the hub has confirmed that rollout.
pub(super) async fn prune(view: &dyn HubView, owner: &Owner, rollout: Option<&Rollout>) -> Result<Changes, Error> {
    let objects = rollout.iter().flat_map(|rollout| &rollout.record.objects);
    let mut unneeded = view.revisions().keys(&index::revisions::owned_by(owner.metadata().uid()));
    for needed in objects.flat_map(|object| object.digests.values()).map(|digest| key_of(view, owner, digest)) {
        unneeded.retain(|key| *key != needed);
    }
    if unneeded.is_empty() {
        return Ok(Changes::default());
    }
    let latest = match owner {
        Owner::Binding(binding) => view.fetch_binding(&Key::of(&**binding)).await?.map(Owner::Binding),
        Owner::Policy { policy, release } => {
            let latest = view.fetch_release(&Key::of(&**release)).await?;
            latest.map(|release| Owner::Policy { policy: policy.clone(), release })
        }
    };
    if latest.is_none_or(|latest| latest.stored().as_ref() != rollout) {
        return Err(Error::Waiting("the rollout's latest state"));
    }
    let unneeded = unneeded.iter().filter_map(|key| view.revisions().get(key));
    Ok(Changes { writes: unneeded.map(Write::DeleteRevision).collect(), ..Default::default() })
}

/// The versions of one template, ready to be rendered, by digest.
pub(super) struct Versions<'a> {
    binding: &'a ResourceBinding,
    /// `None` if the template has been deleted.
    current: Option<RenderInput<'a>>,
    latest: Option<&'a revision::Revision>,
    /// A digest depends on the release that it is in.
    latest_digests: Vec<String>,
    earlier: BTreeMap<String, RenderInput<'a>>,
}

impl<'a> Versions<'a> {
    pub(super) fn new(
        binding: &'a ResourceBinding,
        current: Option<RenderInput<'a>>,
        latest: Option<&'a revision::Revision>,
    ) -> Self {
        Self { binding, current, latest, latest_digests: Vec::new(), earlier: BTreeMap::new() }
    }

    pub(super) async fn of_member(
        view: &dyn HubView,
        owner: &Owner,
        member: &'a Member,
        object: &ReleaseObject,
    ) -> Result<Self, Error> {
        let mut versions = Self::new(&member.binding, member.latest_input(view), member.latest.as_ref());
        versions.load(view, owner, object).await?;
        Ok(versions)
    }

    /// Takes in the versions that one release holds, as far as they can be read.
    pub(super) async fn load(
        &mut self,
        view: &dyn HubView,
        owner: &Owner,
        object: &ReleaseObject,
    ) -> Result<(), Error> {
        self.latest_digests.extend(self.latest.map(|latest| latest.digest(owner.identity(&object.id))));
        for digest in object.digests.values() {
            if self.get(digest).is_some() {
                continue;
            }
            let Some(revision) = load(view, owner, &object.id, digest).await? else { continue };
            // The rule that would give it its replicas again has gone.
            if revision.is_sizeless && self.latest.is_some_and(|latest| !latest.is_sizeless) {
                continue;
            }
            self.earlier.insert(digest.clone(), self.input_of(&object.id, revision));
        }
        Ok(())
    }

    fn input_of(&self, id: &ObjectId, revision: revision::Revision) -> RenderInput<'a> {
        let mut template = match &self.current {
            Some(current) => revision.template_with_metadata_of(&current.template),
            None => revision.template_named(id),
        };
        // Every revision runs at the latest size, and for a Workflow that may be no limit at all.
        if revision.is_sizeless && self.current.as_ref().is_some_and(|it| render::is_unlimited_workflow(&it.template)) {
            template.remove_at(&["spec", "parallelism"]);
        }
        let mut input = RenderInput::new(self.binding, Cow::Owned(template), revision.overrides);
        input.pods_per_replica = self.current.as_ref().map_or(1, |current| current.pods_per_replica);
        input.is_sizeless = revision.is_sizeless;
        input
    }

    pub(super) fn is_latest(&self, digest: &str) -> bool {
        self.latest_digests.iter().any(|latest| latest == digest)
    }

    pub(super) fn get(&self, digest: &str) -> Option<Revision<'_>> {
        if self.is_latest(digest) {
            return self.current.as_ref().map(Revision::Latest);
        }
        self.earlier.get(digest).map(Revision::Earlier)
    }
}
