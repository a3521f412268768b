//! The templates that make up a release as it is now.

use std::{borrow::Cow, collections::BTreeSet, sync::Arc};

use keelson_api::{config::Operation, work::ResourceBinding};
use keelson_core::{
    binding::{self, dependency},
    envelope,
    object::{Gvk, ObjectExt, ObjectId, meta::MetaExt, selector::Selectable},
    policy::claim::{self, Claim, Policy},
    rollout::{Rollout, revision},
};
use keelson_interpreter::Dependency;
use keelson_runtime::Key;
use keelson_state::{HubView, index};
use serde_json::Value;

use super::{
    owner::{Owner, Role},
    pruned,
};
use crate::{Error, manifest::RenderInput, references};

/// The most objects that one release may have. Its record, with several revisions of each, must fit in one object.
const MAX_OBJECTS: usize = 500;
/// The same for a workload with its configuration, whose record is an annotation.
const MAX_NAMED: usize = 200;

/// One template of a release.
pub(super) struct Member {
    pub(super) id: ObjectId,
    /// For a pruned template, one that exists only in memory.
    pub(super) binding: Arc<ResourceBinding>,
    /// `None` if it has been deleted, or its kind is not listed.
    pub(super) template: Option<Value>,
    /// The template as it is now. `None` too while its binding has yet to follow an edit.
    pub(super) latest: Option<revision::Revision>,
    pub(super) is_configuration: bool,
    /// Whether it is the workload, or the release's policy claims it. The others are there because these name them.
    pub(super) is_own: bool,
    pub(super) is_pruned: bool,
}

#[derive(Default)]
pub(super) struct Members {
    pub(super) all: Vec<Member>,
    /// The configuration that is named, whether it exists or not.
    pub(super) named: BTreeSet<ObjectId>,
}

pub fn is_configuration(gvk: &Gvk) -> bool {
    gvk.group().is_empty() && matches!(gvk.kind.as_str(), "ConfigMap" | "Secret")
}

/// The bindings that are the policy's release. Its hooks are not, and may outlast an uninstall.
fn claimed_bindings(view: &dyn HubView, policy: &Policy) -> impl Iterator<Item = Arc<ResourceBinding>> {
    let mut keys = view.bindings().keys(&index::bindings::claimed_by(&Key::of(&policy.stored)));
    keys.sort();
    let living = keys.into_iter().filter_map(|key| view.binding_unless_deleting(&key));
    living.filter(move |binding| {
        Claim::read(&binding.metadata).as_ref() == Some(&policy.claim)
            && Role::of(view, binding) == Role::InPolicyRelease
    })
}

pub(super) fn has_claimed_any(view: &dyn HubView, policy: &Policy) -> bool {
    claimed_bindings(view, policy).next().is_some()
}

/// Whether the template is known to be absent, or on its way out.
pub(super) fn is_deleted(view: &dyn HubView, id: &ObjectId) -> bool {
    view.templates(&id.gvk).listed().is_some() && view.template(id).is_ok_and(|it| it.is_none_or(|it| it.is_deleting()))
}

/// The template as a revision holds it. Its replicas are set to zero, so that scaling is no change to roll out.
pub(super) async fn revision_of(view: &dyn HubView, latest: &RenderInput<'_>) -> Result<revision::Revision, Error> {
    if let Some(sizeless) = latest.with_replicas(view, 0).await? {
        return Ok(revision::Revision::new(sizeless, true, &latest.overrides));
    }
    let mut is_scaled_to_zero = false;
    if latest.binding.spec.components.is_empty() {
        let replicas = view.interpreter().replicas(&latest.template).await;
        let replicas = replicas.map_err(Error::interpreting(Operation::InterpretReplica))?;
        is_scaled_to_zero = replicas.is_some_and(|replicas| replicas.count == 0);
    }
    Ok(revision::Revision::new(Value::clone(&latest.template), is_scaled_to_zero, &latest.overrides))
}

impl Member {
    async fn read(view: &dyn HubView, binding: Arc<ResourceBinding>, is_own: bool) -> Result<Self, Error> {
        let id = ObjectId::from(&binding.spec.resource);
        let template = view.template(&id)?.filter(|template| !template.is_deleting());
        let is_configuration =
            is_configuration(&template.as_ref().map_or(id.gvk.clone(), |it| envelope::contents(it).gvk()));
        let mut member = Self { id, binding, template, latest: None, is_configuration, is_own, is_pruned: false };
        let is_current = |it: &Value| binding::is_current(&member.binding, it, &claim::fingerprint(it));
        if let Some(input) = member.latest_input(view).filter(|input| is_current(&input.template)) {
            member.latest = Some(revision_of(view, &input).await?);
        }
        Ok(member)
    }

    pub(super) fn latest_input(&self, view: &dyn HubView) -> Option<RenderInput<'_>> {
        let template = self.template.as_ref()?;
        Some(RenderInput::new(&self.binding, Cow::Borrowed(template), view.overrides_for(template)))
    }

    /// Whether the clusters that it is placed on are the release's.
    pub(super) fn adds_clusters(&self, view: &dyn HubView) -> bool {
        self.is_own || (!self.is_pruned && Role::of(view, &self.binding) == Role::Follows)
    }
}

impl Members {
    /// `None` if there is nothing to record yet, or the workload is being deleted.
    pub(super) async fn gather(view: &dyn HubView, owner: &Owner, rollout: &Rollout) -> Result<Option<Self>, Error> {
        let (own, limit) = match owner {
            Owner::Binding(binding) => (vec![binding.clone()], MAX_NAMED),
            Owner::Policy { policy, .. } => {
                (claimed_bindings(view, policy).take(MAX_OBJECTS + 1).collect(), MAX_OBJECTS)
            }
        };
        if own.len() > limit {
            return Err(Error::ReleaseTooLarge(limit));
        }
        let mut members = Self::default();
        for binding in own {
            members.all.push(Member::read(view, binding, true).await?);
        }
        members.all.retain(|member| member.template.is_some() || !is_deleted(view, &member.id));
        let is_known = |member: &Member| member.latest.is_some() || rollout.record.object(&member.id).is_some();
        if !members.all.iter().any(is_known) {
            return Ok(None);
        }

        // Configuration can name more of it, if a custom rule says so.
        let mut references = Vec::new();
        let mut next = 0;
        while let Some(member) = members.all.get(next) {
            let named = match (&member.template, &member.latest) {
                (Some(template), Some(_)) => named_configuration(view, template).await?,
                _ => still_named(member, rollout),
            };
            for id in named.into_iter().filter(|id| owner.reaches(id)) {
                references.push((members.all[next].id.clone(), id.clone()));
                if members.named.insert(id.clone()) && members.get(&id).is_none() {
                    let binding = view.binding_of(&id).filter(|binding| may_join(view, binding, rollout));
                    if let Some(binding) = binding.filter(|_| !is_deleted(view, &id)) {
                        members.all.push(Member::read(view, binding, false).await?);
                    }
                }
            }
            if members.all.len().max(members.named.len()) > limit {
                return Err(Error::ReleaseTooLarge(limit));
            }
            next += 1;
        }
        match in_cycle(references) {
            Some(id) => Err(Error::ReferenceCycle(id.into())),
            None => Ok(Some(members)),
        }
    }

    /// Adds the deleted templates that some cluster's revision still holds.
    pub(super) fn add_pruned(&mut self, view: &dyn HubView, owner: &Owner, rollout: &Rollout) {
        for object in &rollout.record.objects {
            if let Some(binding) = pruned::stand_in_binding(view, owner, rollout, object) {
                self.all.push(Member {
                    id: object.id.clone(),
                    binding: binding.into(),
                    template: None,
                    latest: None,
                    is_configuration: object.is_configuration,
                    is_own: object.is_exclusive,
                    is_pruned: true,
                });
            }
        }
    }

    pub(super) fn get(&self, id: &ObjectId) -> Option<&Member> {
        self.all.iter().find(|member| member.id.same_object(id))
    }

    pub(super) fn names(&self, id: &ObjectId) -> bool {
        self.named.contains(id)
    }
}

/// The ConfigMaps and Secrets that a template names, or their envelopes. One that doesn't exist yet is listed too, and a
/// label selector with an empty name, so that the release is looked at when they come.
pub(super) async fn named_configuration(view: &dyn HubView, template: &Value) -> Result<Vec<ObjectId>, Error> {
    let mut named = Vec::new();
    for needed in references::named_in(view, template).await? {
        let Dependency { api_version, kind, namespace, name, .. } = &needed;
        let gvk = Gvk::new(api_version, kind);
        if !is_configuration(&gvk) {
            continue;
        }
        for id in view.matching_templates(&gvk, namespace, name) {
            if !name.is_empty()
                || view.template(&id)?.is_some_and(|it| dependency::covers(&needed, &Selectable::of(&it)))
            {
                named.push(id);
            }
        }
        named.push(ObjectId { gvk, namespace: namespace.clone(), name: name.clone() });
    }
    Ok(named)
}

/// What a template whose latest edit can't be read is taken to name: all the configuration that the target has.
fn still_named(member: &Member, rollout: &Rollout) -> Vec<ObjectId> {
    let objects = rollout.record.objects.iter().filter(|object| object.is_configuration && !member.is_configuration);
    let current = objects.filter(|object| object.digests.is_empty() || object.digest_in(&rollout.target).is_some());
    current.map(|object| object.id.clone()).collect()
}

/// Configuration that has a rollout of its own joins a release only once that is complete.
fn may_join(view: &dyn HubView, binding: &ResourceBinding, rollout: &Rollout) -> bool {
    let id = ObjectId::from(&binding.spec.resource);
    if binding.metadata.is_deleting() {
        return false;
    }
    if rollout.record.object(&id).is_some_and(|it| !it.digests.is_empty()) || Role::of(view, binding) != Role::Leads {
        return true;
    }
    let own = Rollout::read(&binding.metadata).filter(|own| !own.is_open());
    let template = view.template(&id).ok().flatten();
    own.zip(template).is_some_and(|(own, it)| own.inputs == revision::inputs(&it, &view.overrides_for(&it)))
}

/// An object that is on a cycle of references, or leads to one. Each reference is from the first object to the second.
fn in_cycle(mut references: Vec<(ObjectId, ObjectId)>) -> Option<ObjectId> {
    references.retain(|(from, to)| from != to);
    loop {
        let naming: BTreeSet<ObjectId> = references.iter().map(|(from, _)| from.clone()).collect();
        let before = references.len();
        references.retain(|(_, to)| naming.contains(to));
        if references.len() == before {
            return references.pop().map(|(_, to)| to);
        }
    }
}
