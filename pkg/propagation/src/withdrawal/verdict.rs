//! Gathers what the hub knows about one unwanted Work, asks the removal rules, and turns their answer into writes.

use std::sync::Arc;

use keelson_api::{
    keys::annotation,
    work::{DISPATCHING, ResourceBinding, Work},
};
use keelson_core::{
    binding,
    object::{ObjectId, meta::MetaExt},
    policy::annotations,
    removal::{self, Consent, Reason, Removal, RemovalRecord, Stake, State, Verdict},
    schedule::WhenNoClusterFits,
    work::{self, render},
};
use keelson_state::{
    HubView,
    events::{Audience, Event},
};
use serde_json::Value;

use super::mass_withdrawal;
use crate::{Changes, Error, Write, references, release::pruned, works::event_source};

/// A Work that the hub no longer wants.
pub(super) struct Unwanted<'a> {
    pub(super) work: Arc<Work>,
    pub(super) reason: Reason,
    /// `None` if the Work has outlasted it.
    pub(super) binding: Option<&'a ResourceBinding>,
    /// `None` if the Work doesn't show which template it came from.
    pub(super) template: Option<ObjectId>,
}

/// What the Work itself says about its removal. `object` is its manifest.
pub(super) fn facts(view: &dyn HubView, work: &Work, object: &Value, reason: Reason) -> Removal {
    Removal {
        consent: Consent::read(&work.metadata),
        is_preserved: work.spec.preserve_resources_on_deletion == Some(true),
        // A kept Work is suspended too, and by no user.
        is_suspended: work.spec.suspend_dispatching == Some(true)
            && !RemovalRecord::is_kept(&work.metadata)
            && !render::is_report_only(work),
        follows_karmada: view.settings().when_no_cluster_fits == WhenNoClusterFits::Withdraw,
        ..Removal::new(reason, Stake::of(object))
    }
}

/// Deletes a Work, after marking it with whatever its executor needs to come to the same verdict.
pub(super) fn deletion(work: Arc<Work>, removal: &Removal, verdict: &Verdict) -> Write {
    let mut marked = Work::clone(&work);
    if *verdict == Verdict::Release {
        marked.spec.preserve_resources_on_deletion = Some(true);
    } else if removal.consent == Some(Consent::Delete) {
        marked.spec.preserve_resources_on_deletion.take_if(|is_preserved| *is_preserved);
    } else if removal.stake != Stake::Nothing && removal.follows_karmada {
        marked.metadata.set_annotation(annotation::WITHDRAW, Some(Consent::Delete.text()));
    }
    // An executor that releases a copy leaves a way back to it, if it knows that the template is still there.
    let may_return = *verdict == Verdict::Release && !removal.reason.is_deletion() && removal.reason != Reason::Unjoin;
    if may_return || removal.stake != Stake::Nothing || RemovalRecord::read(&work.metadata).is_some() {
        RemovalRecord::new(removal.reason, verdict).write(&mut marked.metadata);
    }
    Write::DeleteWork { work, marked: marked.into() }
}

impl Unwanted<'_> {
    fn cluster(&self) -> &str {
        work::cluster_of(&self.work).unwrap_or_default()
    }

    /// Adds the Work's deletion to `changes`, or else the record of why it stays, unless it has that already.
    pub(super) async fn add_to(self, view: &dyn HubView, changes: &mut Changes) {
        let object = work::manifest_of(&self.work).unwrap_or_default();
        let mut removal = facts(view, &self.work, &object, self.reason);
        if let Some(binding) = self.binding {
            removal.is_preserved |= binding.spec.preserve_resources_on_deletion == Some(true);
            removal.is_suspended = binding::is_suspended(&binding.spec, self.cluster());
        }
        if let Some(template) = self.template.as_ref().filter(|_| self.reason == Reason::TemplateDeleted) {
            removal.held_by_release = pruned::holder(view, template, self.cluster());
        }
        // These two facts take a search, so they are looked for only if the copy would otherwise be deleted.
        let mut user = None;
        if removal::decide(&removal).deletes() && self.reason == Reason::PlacementChanged {
            removal.exceeded_limit = mass_withdrawal::exceeded_limit(view, &self.work);
        }
        if removal::decide(&removal).deletes() && removal.consent != Some(Consent::Delete) && !removal.follows_karmada {
            user = self.first_user(view, &object).await;
            removal.named_by = user.as_deref().and_then(render::object_of).map(|id| id.to_string());
        }

        let mut verdict = removal::decide(&removal);
        if RemovalRecord::is_kept(&self.work.metadata) && !verdict.deletes() && has_no_copy(&self.work) {
            verdict = Verdict::Release;
        }
        if !matches!(verdict, Verdict::Wait(_) | Verdict::Keep(_)) {
            changes.writes.push(deletion(self.work, &removal, &verdict));
            return;
        }
        let mut record = RemovalRecord::new(self.reason, &verdict);
        // A volume that is kept already has nothing to wait for.
        if record.state == State::Waiting && removal.is_suspended && RemovalRecord::is_kept(&self.work.metadata) {
            return;
        }
        record.template.clone_from(&self.template);
        record.awaited_work = user.and_then(|user| user.metadata.name.clone());
        self.hold(&record, removal.is_suspended, &object, changes);
    }

    /// A kept Work is suspended, so that a copy which the member's owner deletes or edits is not restored.
    fn hold(&self, record: &RemovalRecord, is_suspended: bool, object: &Value, changes: &mut Changes) {
        let mut held = Work::clone(&self.work);
        record.write(&mut held.metadata);
        held.spec.suspend_dispatching = Some(is_suspended || record.state == State::Kept);
        if held == *self.work {
            return;
        }
        changes.writes.push(Write::Work { is_new: false, work: held.into() });
        let (source, audience) = match self.binding {
            Some(binding) => (event_source(binding), Audience::of_binding(binding)),
            None => ("binding-controller", Audience::of_work(&self.work.metadata, Some(object))),
        };
        let (reason, message) = record.event(&ObjectId::of(object), self.cluster());
        changes.on_success.push(if record.needs_user() || self.reason == Reason::TemplateDeleted {
            Event::warning(source, audience, reason, message)
        } else {
            Event::normal(source, audience, reason, message)
        });
    }

    /// A Work in the same cluster whose copy the removal has to wait for. One that can't be interpreted counts.
    async fn first_user(&self, view: &dyn HubView, object: &Value) -> Option<Arc<Work>> {
        let is_outright = self.reason == Reason::TemplateDeleted;
        if is_outright && view.strategies().all_keys().is_empty() {
            return None;
        }
        let was_dependency = matches!(self.reason, Reason::DependencyReleased | Reason::LastUserDeleted);
        for user in references::possible_users(view, &self.work, object, was_dependency) {
            if is_outright && !will_roll_off(view, &user, object).await.unwrap_or(true) {
                continue;
            }
            if references::is_named_by(view, &user, object).await.unwrap_or(true) {
                return Some(user);
            }
        }
        None
    }
}

/// Whether the changes of `user` roll out in stages, and its latest template doesn't name `object`.
async fn will_roll_off(view: &dyn HubView, user: &Work, object: &Value) -> Result<bool, Error> {
    let binding = view.bindings_of_work(user).first().and_then(|key| view.binding_unless_deleting(key));
    let Some(binding) = binding.filter(|binding| annotations::rollout_strategy(&binding.metadata).is_some()) else {
        return Ok(false);
    };
    let Some(latest) = view.template(&ObjectId::from(&binding.spec.resource))? else { return Ok(false) };
    Ok(!references::covers(&references::named_in(view, &latest).await?, object))
}

/// Whether the member has seen the Work's suspension, and reports no copy.
fn has_no_copy(work: &Work) -> bool {
    work.status.as_ref().is_some_and(|status| {
        let has_seen_suspension = status.conditions.get(DISPATCHING).is_some_and(|condition| !condition.is_true());
        has_seen_suspension && status.manifest_statuses.is_empty()
    })
}
