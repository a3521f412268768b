//! The rollouts that a hub has on record, on bindings and on Releases.

use std::collections::{BTreeMap, BTreeSet};

use keelson_api::{
    policy::{ClusterPropagationPolicy, PropagationPolicy},
    strategy::Release,
    work::ResourceBinding,
};
use keelson_core::{
    object::{ObjectId, meta::MetaExt},
    policy::annotations,
    rollout::Rollout,
};
use keelson_runtime::Key;

use crate::{
    Error, Reader,
    error::default_if_forbidden,
    hub_objects::ObjectKey,
    reader::{binding_id, id_of, in_namespace},
};

/// One release's rollout.
#[derive(Clone, PartialEq)]
pub(crate) struct Recorded {
    /// The workload, or the policy.
    pub(crate) subject: ObjectId,
    /// The binding or the Release that has the state.
    pub(crate) owner: ObjectId,
    pub(crate) rollout: Rollout,
}

impl Recorded {
    /// `None` for a binding that leads no release.
    pub(crate) fn of_binding(binding: &ResourceBinding) -> Option<Self> {
        let rollout = Rollout::read(&binding.metadata).filter(|rollout| !rollout.is_placeholder())?;
        let is_staged = annotations::rollout_strategy(&binding.metadata).is_some() && !binding.metadata.is_deleting();
        is_staged.then(|| Self::on_binding(binding, rollout))
    }

    pub(super) fn on_binding(binding: &ResourceBinding, rollout: Rollout) -> Self {
        let key = Key::of(binding);
        Self { subject: (&binding.spec.resource).into(), owner: binding_id(key.namespace(), key.name()), rollout }
    }

    pub(crate) fn of_release(release: &Release) -> Self {
        let key = Key::of(release);
        let subject = match release.metadata.controller() {
            Some(owner) if owner.kind == "ClusterPropagationPolicy" => {
                id_of::<ClusterPropagationPolicy>("", key.name())
            }
            _ => id_of::<PropagationPolicy>(key.namespace(), key.name()),
        };
        let owner = id_of::<Release>(key.namespace(), key.name());
        Self { subject, owner, rollout: Rollout::of_release(&release.spec).unwrap_or_default() }
    }

    pub(crate) fn is_of_policy(&self) -> bool {
        self.owner.gvk.kind == "Release"
    }

    /// The templates that some revision holds.
    fn templates(&self) -> impl Iterator<Item = &ObjectId> {
        self.rollout.record.objects.iter().filter(|object| !object.digests.is_empty()).map(|object| &object.id)
    }
}

/// The rollouts of one namespace or of the whole hub, and the templates that each of them holds.
#[derive(Default)]
pub(crate) struct RecordedRollouts {
    by_owner: BTreeMap<ObjectKey, Recorded>,
    /// For each template, the owners of its releases.
    holding: BTreeMap<ObjectKey, BTreeSet<ObjectKey>>,
}

impl RecordedRollouts {
    /// `bindings` are those of `namespace`. The Releases that the user may not read are left out.
    pub(crate) async fn read(hub: &Reader, namespace: &str, bindings: &[ResourceBinding]) -> Result<Self, Error> {
        let mut all: Vec<_> = bindings.iter().filter_map(Recorded::of_binding).collect();
        if bindings.iter().any(|binding| annotations::rollout_strategy(&binding.metadata).is_some()) {
            // A ClusterPropagationPolicy's Release is in the system namespace.
            let releases = match hub.all::<Release>(in_namespace("")).await {
                Err(error) if error.is_forbidden() => {
                    default_if_forbidden(hub.all(in_namespace(namespace)).await, &mut Vec::new())?
                }
                outcome => outcome?,
            };
            let is_near = |it: &Recorded| {
                let mut objects = it.rollout.record.objects.iter();
                ["", &it.subject.namespace].contains(&namespace)
                    || (it.subject.namespace.is_empty() && objects.any(|object| object.id.namespace == namespace))
            };
            all.extend(releases.iter().map(Recorded::of_release).filter(is_near));
        }
        let mut rollouts = Self::default();
        for recorded in all {
            rollouts.set(&recorded.owner.clone(), Some(recorded));
        }
        Ok(rollouts)
    }

    /// Adds, replaces or removes the rollout on a binding or a Release. Returns the templates that this concerns.
    pub(crate) fn set(&mut self, owner: &ObjectId, new: Option<Recorded>) -> Vec<ObjectId> {
        let owner = ObjectKey::from(owner);
        if self.by_owner.get(&owner) == new.as_ref() {
            return Vec::new();
        }
        let old = self.by_owner.remove(&owner);
        for template in old.iter().flat_map(Recorded::templates).map(ObjectKey::from) {
            if let Some(owners) = self.holding.get_mut(&template)
                && owners.remove(&owner)
                && owners.is_empty()
            {
                self.holding.remove(&template);
            }
        }
        for template in new.iter().flat_map(Recorded::templates) {
            self.holding.entry(template.into()).or_default().insert(owner.clone());
        }
        let concerned = old.iter().chain(&new).flat_map(Recorded::templates).cloned().collect();
        self.by_owner.extend(new.map(|new| (owner, new)));
        concerned
    }

    /// Those on bindings first.
    pub(crate) fn into_all(self) -> Vec<Recorded> {
        let mut all: Vec<_> = self.by_owner.into_values().collect();
        all.sort_by_key(|recorded| (recorded.is_of_policy(), recorded.owner.namespace.is_empty()));
        all
    }

    pub(crate) fn holding<'a>(&'a self, template: &ObjectId) -> impl Iterator<Item = &'a Recorded> + use<'a> {
        self.holding.get(&template.into()).into_iter().flatten().filter_map(|owner| self.by_owner.get(owner))
    }
}
