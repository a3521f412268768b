//! Makes a release's members, as they are now, the target of its rollout.

use std::collections::{BTreeMap, BTreeSet, btree_map::Entry};

use jiff::{SignedDuration, Timestamp};
use keelson_api::work::ResourceBinding;
use keelson_core::{
    binding::{self, job},
    object::{ObjectId, meta, names},
    policy::claim::Claim,
    rollout::{
        Clock, Phase, Rollout,
        record::{Contents, ReleaseObject, UNKNOWN},
        revision,
    },
};
use keelson_state::HubView;

use super::{
    members::{self, Member, Members},
    owner::Owner,
    progress, pruned, revisions,
};
use crate::{Error, works};

/// How far behind a busy manager may be in seeing the objects of a policy's first placement.
const INSTALL_LAG: SignedDuration = SignedDuration::from_mins(5);

/// Returns whether the target has changed.
pub(super) async fn update(
    view: &dyn HubView,
    owner: &Owner,
    members: &Members,
    rollout: &mut Rollout,
    clock: Clock,
) -> Result<bool, Error> {
    let is_first = rollout.record.is_first_target && rollout.phase == Phase::Complete && !rollout.paused;
    let install_ends_at = rollout.record.batch_ends_at.filter(|end| is_first && clock.now < *end + INSTALL_LAG);
    let mut adoption = Adoption { view, owner, install_ends_at, now: clock.now, named_by_revision: BTreeMap::new() };
    let mut has_grown = false;
    let mut contents = Contents::new();
    for id in &members.named {
        rollout.record.object_mut(id).is_configuration = true;
    }
    for member in &members.all {
        let Some(latest) = &member.latest else { continue };
        let digest = latest.digest(owner.identity(&member.id));
        has_grown |= adoption.adopt(member, &digest, rollout).await?;
        let object = rollout.record.object_mut(&member.id);
        object.is_configuration = member.is_configuration;
        object.is_exclusive = member.is_own && matches!(owner, Owner::Policy { .. });
        object.pruned = None;
        contents.insert(member.id.clone(), digest);
    }
    for member in &members.all {
        // A template that has lost its policy gets no further, so there is nothing more to take in.
        let is_final = member.latest.is_some() || binding::has_lost_policy(&member.binding);
        let Some(template) = member.template.as_ref().filter(|_| is_final) else { continue };
        let overrides = view.overrides_for(template);
        let inputs = revision::inputs(template, &overrides);
        let has_cluster_wide = overrides.iter().any(|policy| policy.metadata.namespace.is_none());
        let namespaced = has_cluster_wide.then(|| revision::namespaced_inputs(template, &overrides));
        rollout.record.object_mut(&member.id).namespaced_inputs = namespaced.filter(|it| *it != inputs);
        if owner.is_led_by(&member.id) {
            rollout.inputs = inputs;
        } else {
            rollout.record.object_mut(&member.id).inputs = inputs;
        }
    }
    let Rollout { record, target, .. } = rollout;
    for object in &mut record.objects {
        if !contents.contains_key(&object.id) && carries_over(view, owner, members, object) {
            contents.extend(object.digest_in(target).map(|digest| (object.id.clone(), digest.into())));
        }
    }

    let preferred = [rollout.target.as_str(), rollout.stable.as_deref().unwrap_or(UNKNOWN)];
    let name = rollout.record.name_revision(&contents, &preferred);
    let has_changed = name != rollout.target;
    if has_changed {
        rollout.record.is_first_target = rollout.is_placeholder() && matches!(owner, Owner::Policy { .. });
    }
    rollout.set_target(&name);
    Ok(has_changed || (install_ends_at.is_some() && has_grown))
}

/// Brings the entry of an object that has no latest version up to date. Returns whether it stays in the target as it was.
fn carries_over(view: &dyn HubView, owner: &Owner, members: &Members, object: &mut ReleaseObject) -> bool {
    if members.get(&object.id).is_some() {
        return true;
    }
    let binding = view.binding_of(&object.id);
    if members::is_deleted(view, &object.id) || (object.pruned.is_some() && binding.is_none()) {
        // Placing a Job again would run it again.
        if job::has_identity(&binding.as_deref().map_or(object.id.gvk.clone(), binding::placed_kind)) {
            object.digests.clear();
        }
        object.inputs.clear();
        object.namespaced_inputs = None;
        if object.pruned.is_none() {
            object.pruned = Some(pruned::placement(owner, binding.as_deref()));
        }
        return !object.is_exclusive && members.names(&object.id);
    }
    object.pruned = None;
    // A template that exists may be about to get its binding back.
    if let Owner::Policy { policy, .. } = owner {
        let template = view.template(&object.id).ok().flatten();
        let claim = template.map(|template| Claim::read(&meta::of(&template)));
        let is_claimed = |claim: Option<Claim>| claim.map_or(binding.is_none(), |claim| claim == policy.claim);
        object.is_exclusive &= claim.is_some_and(is_claimed);
    }
    object.is_exclusive || members.names(&object.id)
}

/// Whether the binding has had copies. An agent can put a binding's marks on any of its Works, but it can choose neither a
/// Work's name nor its age.
fn was_placed(view: &dyn HubView, binding: &ResourceBinding) -> bool {
    let names = names::work_names(&binding::enveloped(binding).unwrap_or_else(|| (&binding.spec.resource).into()));
    view.works_of(binding).iter().any(|work| {
        work.metadata.name.as_ref().is_some_and(|name| names.contains(name))
            || work.metadata.creation_timestamp >= binding.metadata.creation_timestamp
    })
}

/// Adds an object to the revisions that were recorded without it, if it belongs to them. That starts no rollout, and
/// gives a later one something to return to.
struct Adoption<'a> {
    view: &'a dyn HubView,
    owner: &'a Owner,
    /// What a policy claims up to this time is part of its first placement.
    install_ends_at: Option<Timestamp>,
    now: Timestamp,
    /// `None` for a revision that is lost in part.
    named_by_revision: BTreeMap<String, Option<BTreeSet<ObjectId>>>,
}

impl Adoption<'_> {
    /// Returns whether the target has gained the member.
    async fn adopt(&mut self, member: &Member, digest: &str, rollout: &mut Rollout) -> Result<bool, Error> {
        let known = rollout.record.object(&member.id).map(|object| object.digests.clone()).unwrap_or_default();
        if known.contains_key(&rollout.target) || self.owner.is_led_by(&member.id) {
            return Ok(false);
        }
        let was_placed = was_placed(self.view, &member.binding);
        let created = member.template.as_ref().and_then(|template| meta::of(template).creation_timestamp);
        let arrived = created.map_or(self.now, |created| created.0.min(self.now));
        let is_installed = self.install_ends_at.is_some_and(|end| arrived < end);
        let mut adopting = Vec::new();
        for revision in rollout.revisions().into_iter().filter(|revision| !known.contains_key(*revision)) {
            let belongs = if member.is_own {
                known.is_empty() && (is_installed || was_placed)
            } else {
                self.is_named_in(rollout, revision, &member.id).await?
            };
            adopting.extend(belongs.then(|| revision.to_owned()));
        }
        if adopting.is_empty() {
            return Ok(false);
        }
        let digest = if self.has_pending_edit(member).await? { UNKNOWN } else { digest };
        let has_grown = adopting.contains(&rollout.target);
        let object = rollout.record.object_mut(&member.id);
        object.digests.extend(adopting.into_iter().map(|revision| (revision, digest.to_owned())));
        Ok(has_grown)
    }

    async fn is_named_in(&mut self, rollout: &Rollout, revision: &str, id: &ObjectId) -> Result<bool, Error> {
        let Self { view, owner, .. } = *self;
        let named = match self.named_by_revision.entry(revision.into()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let mut named = Some(BTreeSet::new());
                for (id, digest) in rollout.record.contents(revision) {
                    match (revisions::load(view, owner, &id, &digest).await?, &mut named) {
                        (Some(it), Some(named)) => {
                            named.extend(members::named_configuration(view, &it.template).await?)
                        }
                        _ => named = None,
                    }
                }
                entry.insert(named)
            }
        };
        Ok(named.as_ref().is_none_or(|named| named.contains(id)))
    }

    /// Whether some cluster has another version than the latest. That version is not on record.
    async fn has_pending_edit(&self, member: &Member) -> Result<bool, Error> {
        let Some(latest) = member.latest_input(self.view) else { return Ok(false) };
        for target in works::targets(self.view, &member.binding, &self.view.works_of(&member.binding)) {
            if target.work.is_some() && progress::differs_from_work(self.view, &latest, &target).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
