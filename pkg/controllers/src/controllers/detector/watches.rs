//! Which templates each change can affect.

use std::sync::Arc;

use keelson_api::{
    policy::OverridePolicy,
    strategy::Release,
    work::{ResourceBinding, Work},
};
use keelson_core::{
    binding,
    object::{Gvk, ObjectId},
    policy::claim::{self, Policy},
    rollout::Rollout,
};
use keelson_interpreter::AffectedKinds;
use keelson_propagation::release::is_configuration;
use keelson_runtime::{
    Key,
    cache::{Change, Indexed},
    controller::Watches,
    queue::{Priority, Queue},
};
use keelson_state::{HubView, Template, index, object_id, priority_class_kind};
use serde_json::Value;

use super::{Detector, autoscaler_warning};
use crate::predicates;

impl Detector {
    pub(super) fn watch_inputs(&self, watches: &mut Watches<Self>) {
        let hub = &self.hub;
        watches.objects(&hub.policies, Self::policy_changed);
        watches.changes(&hub.overrides, Self::override_changed);
        watches.changes(&hub.bindings, Self::binding_changed);
        watches.changes(&hub.works, Self::work_changed);
        watches.changes(&hub.releases, Self::release_changed);
        watches.other(|this, queue| hub.interpreter.on_change(move |kinds| this.interpreter_changed(&queue, kinds)));
        watches.other(|this, queue| {
            hub.templates.on_object_change(move |gvk, change| this.template_changed(&queue, gvk, change))
        });
        watches.gradually(self.existing_templates(), |this, queue, (gvk, key)| {
            if let Some(template) = this.hub.templates.store(&gvk).and_then(|templates| templates.get(&key)) {
                this.template_changed(queue, &gvk, &Change::existing(&key, &template));
            }
        });
    }

    /// Configuration comes first, so that an edit of it is found before one of a workload that names it.
    fn existing_templates(&self) -> Vec<(Arc<Gvk>, Key)> {
        let mut kinds = self.hub.templates.kinds();
        kinds.sort_by_key(|gvk| !is_configuration(gvk));
        let mut existing = Vec::new();
        for gvk in kinds.into_iter().map(Arc::new) {
            let keys = self.hub.templates.store(&gvk).map(|templates| templates.all_keys()).unwrap_or_default();
            existing.extend(keys.into_iter().map(|key| (gvk.clone(), key)));
        }
        existing
    }

    fn template_changed(&self, queue: &Queue<ObjectId>, gvk: &Gvk, change: &Change<Template>) {
        if !predicates::is_template_edited(change) {
            return;
        }
        if self.hub.settings().schedules_by_priority && *gvk == priority_class_kind() {
            let names_it = |policy: &&Arc<Policy>| {
                policy.spec.schedule_priority.as_ref().is_some_and(|it| it.priority_class_name == change.key.name())
            };
            self.hub.policies.all().iter().filter(names_it).for_each(|policy| self.queue_selected(queue, policy));
        }
        // The autoscaler may be claimed after its workload, so the workload is queued to check for the autoscaler
        // warning.
        let workload = change.new.and_then(|new| autoscaler_warning::scaled_workload(&*self.hub, gvk, new));
        queue.add_all(workload, Priority::Backlog);
        // The reconcile that wrote this claim continues with the API server's response, so no second one is needed.
        if change.is_own && change.is(|old, new| old.policy != new.policy) {
            return;
        }
        // Among the templates found at start-up, those that were made or edited meanwhile go first.
        let id = object_id(gvk, change.key);
        let is_backlog = change.priority == Priority::Backlog && change.new.is_some_and(|new| self.is_bound(&id, new));
        queue.add(id, if is_backlog { Priority::Backlog } else { Priority::Fresh });
    }

    /// Whether the template has a binding that was made from this version of it.
    fn is_bound(&self, id: &ObjectId, template: &Template) -> bool {
        let Some(binding) = self.hub.binding_of(id) else { return false };
        let is_current = |template: Value| binding::is_current(&binding, &template, &claim::fingerprint(&template));
        template.object.parse().is_ok_and(is_current)
    }

    fn policy_changed(&self, queue: &Queue<ObjectId>, change: &Change<Policy>) {
        let is_start_up = change.priority == Priority::Backlog;
        match change.new {
            None => self.outranked.forget(change.key),
            // A policy that has a finalizer was seen, and warned, by an earlier manager.
            Some(new) if is_start_up && new.stored.metadata.finalizers.is_some() => {}
            Some(_) if change.is(|old, new| old.spec != new.spec) => self.outranked.reset(change.key),
            Some(_) => {}
        }
        // At start-up every template is queued anyway.
        if is_start_up {
            return;
        }
        change.versions().for_each(|policy| self.queue_selected(queue, policy));
        // A policy can hold claims that its selectors no longer show, as an invalid one does.
        if change.old.is_some() {
            for gvk in self.hub.templates.kinds() {
                let claimed =
                    self.hub.templates.store(&gvk).map(|all| all.keys(&index::templates::claimed_by(change.key)));
                queue.add_all(claimed.iter().flatten().map(|key| object_id(&gvk, key)), Priority::Fresh);
            }
        }
    }

    /// A kind that isn't watched yet has all its templates queued once it is.
    fn queue_selected(&self, queue: &Queue<ObjectId>, policy: &Policy) {
        for selector in &policy.spec.resource_selectors {
            let namespace = if policy.claim.is_namespaced() { &policy.claim.namespace } else { &selector.namespace };
            let templates = self.hub.templates_with_required_label(selector, namespace).unwrap_or_else(|| {
                self.hub.matching_templates(&Gvk::new(&selector.api_version, &selector.kind), namespace, &selector.name)
            });
            queue.add_all(templates, Priority::Fresh);
        }
    }

    fn override_changed(&self, queue: &Queue<ObjectId>, change: &Change<OverridePolicy>) {
        if predicates::is_override_edited(change) {
            let waiting = self.hub.policies.find(&[index::policies::depending_on_override(change.key)]);
            waiting.iter().for_each(|policy| self.queue_selected(queue, policy));
        }
    }

    fn binding_changed(&self, queue: &Queue<ObjectId>, change: &Change<ResourceBinding>) {
        if !predicates::is_edited(change) {
            return;
        }
        // The template of a binding that this controller has just created needs no second reconcile.
        let is_just_made = change.is_own && change.old.is_none();
        for binding in change.versions() {
            if !is_just_made {
                let ObjectId { gvk, namespace, name } = ObjectId::from(&binding.spec.resource);
                queue.add_all(self.hub.matching_templates(&gvk, &namespace, &name), Priority::Fresh);
            }
            queue.add_all(self.hub.possible_dependencies(binding), Priority::Fresh);
        }
        if change.old.is_some() {
            queue.add_all(self.hub.current_dependencies(change.key), Priority::Fresh);
        }
    }

    /// A workload needs what any of its revisions names.
    fn release_changed(&self, queue: &Queue<ObjectId>, change: &Change<Release>) {
        let objects = |release: Option<&Release>| Some(Rollout::of_release(&release?.spec)?.record.objects);
        let before = objects(change.old).unwrap_or_default();
        let after = objects(change.new).unwrap_or_default();
        queue.add_all(before.into_iter().filter(|it| !after.contains(it)).map(|it| it.id), Priority::Backlog);
    }

    /// A dependency stays in a cluster until its parent's Work has gone from there.
    fn work_changed(&self, queue: &Queue<ObjectId>, change: &Change<Work>) {
        if let (Some(deleted), None) = (change.old, change.new) {
            for parent in self.hub.bindings_of_work(deleted) {
                queue.add_all(self.hub.current_dependencies(&parent), Priority::Fresh);
            }
        }
    }

    fn interpreter_changed(&self, queue: &Queue<ObjectId>, affected: &AffectedKinds) {
        for gvk in self.hub.templates.kinds().iter().filter(|gvk| affected.includes(gvk)) {
            queue.add_all(self.hub.matching_templates(gvk, "", ""), Priority::Backlog);
        }
    }
}
