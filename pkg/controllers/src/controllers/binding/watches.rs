//! Which bindings' Works each change can affect.

use std::collections::BTreeSet;

use keelson_api::{
    cluster::Cluster,
    policy::{OverridePolicy, ResourceSelector},
    rollout::RolloutRevision,
    strategy::{Release, RolloutStrategy},
    work::{ResourceBinding, Work},
};
use keelson_core::{
    binding,
    object::{Gvk, ObjectId, meta::MetaExt, names},
    policy::claim::Policy,
    removal::RemovalRecord,
    rollout::{Rollout, record::ReleaseObject},
};
use keelson_interpreter::AffectedKinds;
use keelson_propagation::release;
use keelson_runtime::{
    Key,
    cache::{Change, Indexed},
    controller::Watches,
    queue::{Priority, Queue},
};
use keelson_state::{
    HubView, Template,
    index::{self, bindings},
    object_id,
};
use serde_json::Value;

use super::BindingController;
use crate::predicates;

/// The objects of which every cluster gets the same version, each with that digest and whether it is the release's alone.
fn same_everywhere(rollout: &Rollout) -> BTreeSet<(ObjectId, String, bool)> {
    let living = rollout.record.objects.iter().filter(|object| object.pruned.is_none());
    living.filter_map(|it| Some((it.id.clone(), rollout.digest_everywhere(it)?.into(), it.is_exclusive))).collect()
}

impl BindingController {
    pub(super) fn watch_inputs(&self, watches: &mut Watches<Self>) {
        let hub = &self.hub;
        watches.changes(&hub.bindings, Self::binding_changed);
        watches.gradually(hub.bindings.all_keys(), |_, queue, key| queue.add(key, Priority::Backlog));
        // The existing Works too, since some may have lost their binding.
        watches.objects_gradually(&hub.works, Self::work_changed);
        watches.changes(&hub.policies, Self::policy_changed);
        watches.changes(&hub.overrides, Self::override_changed);
        watches.changes(&hub.clusters, Self::cluster_changed);
        watches.changes(&hub.namespaces, Self::namespace_changed);
        watches.changes(&hub.strategies, Self::strategy_changed);
        watches.changes(&hub.revisions, Self::revision_changed);
        watches.changes(&hub.releases, Self::release_changed);
        // An edit of an override changes no binding, and shows only when the binding is rendered.
        watches.other(|this, queue| {
            self.progress.on_unreleased_edit(move |binding| this.queue_releases_of(&queue, binding, Priority::Fresh))
        });
        watches.other(|this, queue| hub.interpreter.on_change(move |kinds| this.interpreter_changed(&queue, kinds)));
        watches.other(|this, queue| hub.templates.on_state_change(move |gvk| this.queue_kind(&queue, gvk)));
        watches.other(|this, queue| {
            hub.templates.on_object_change(move |gvk, change| this.template_changed(&queue, gvk, change))
        });
    }

    fn binding_changed(&self, queue: &Queue<Key>, change: &Change<ResourceBinding>) {
        if !predicates::is_edited(change) {
            return;
        }
        queue.add(change.key.clone(), change.priority);
        for binding in change.versions() {
            self.queue_objects_of(queue, Rollout::read(&binding.metadata), change.priority);
            if self.hub.has_rollouts() {
                self.queue_releases_of(queue, binding, change.priority);
            }
        }
    }

    /// A release is written at each cluster's every step, and most of a chart's objects take no part in a rollout. Its
    /// workloads always do, since their status shows it.
    fn release_changed(&self, queue: &Queue<Key>, change: &Change<Release>) {
        let rollouts = [change.old, change.new].map(|release| Rollout::of_release(&release?.spec));
        let [before, after] =
            rollouts.each_ref().map(|rollout| rollout.as_ref().map(same_everywhere).unwrap_or_default());
        let is_workload = |id: &ObjectId| self.hub.binding_of(id).is_none_or(|it| binding::is_workload(&it));
        let bystanders: BTreeSet<_> =
            before.intersection(&after).map(|(id, ..)| id).filter(|id| !is_workload(id)).collect();
        for mut rollout in rollouts.into_iter().flatten() {
            rollout.record.objects.retain(|object| !bystanders.contains(&object.id));
            self.queue_objects_of(queue, Some(rollout), change.priority);
        }
    }

    /// A pruned template has no binding any more, and its Works are found under the name that it had.
    fn queue_objects_of(&self, queue: &Queue<Key>, rollout: Option<Rollout>, priority: Priority) {
        for ReleaseObject { id, pruned, .. } in rollout.into_iter().flat_map(|rollout| rollout.record.objects) {
            queue.add_all(self.hub.bindings.keys(&bindings::of_template(&id)), priority);
            if pruned.is_some() {
                queue.add_all(names::binding_names(&id).iter().map(|name| Key::new(&id.namespace, name)), priority);
            }
        }
    }

    /// Queues the workloads whose releases have the binding's template as their configuration.
    fn queue_releases_of(&self, queue: &Queue<Key>, binding: &ResourceBinding, priority: Priority) {
        let mut workloads: Vec<_> = release::names_of(binding).iter().flat_map(|id| self.releasing(id)).collect();
        workloads.retain(|key| *key != Key::of(binding));
        queue.add_all(workloads, priority);
    }

    fn releasing(&self, id: &ObjectId) -> Vec<Key> {
        self.hub.bindings.keys(&bindings::releasing(id))
    }

    fn template_changed(&self, queue: &Queue<Key>, gvk: &Gvk, change: &Change<Template>) {
        if predicates::is_template_edited(change) {
            queue.add_all(self.hub.bindings.keys(&bindings::of_template(&object_id(gvk, change.key))), change.priority);
        }
    }

    fn work_changed(&self, queue: &Queue<Key>, change: &Change<Work>) {
        let is_own_write = change.is_own && change.new.is_some_and(|work| !work.metadata.is_deleting());
        let owners = change.versions().flat_map(|work| self.hub.bindings_of_work(work));
        // What holds a Work up may have gone while that was being recorded, and a kept Work goes with its copy.
        let is_held = change.new.is_some_and(|work| RemovalRecord::of_held(&work.metadata).is_some());
        if is_held || (predicates::is_edited(change) && !is_own_write) {
            queue.add_all(owners, change.priority);
        }
        self.queue_rollouts_of(queue, change);
        let waiting = self.hub.works.find(&[index::works::awaiting(change.key)]);
        queue.add_all(waiting.iter().flat_map(|work| self.hub.bindings_of_work(work)), change.priority);
    }

    /// A rollout goes by its Works' status and its clusters' readiness, which no other binding's Works depend on.
    fn queue_rollouts_of(&self, queue: &Queue<Key>, change: &Change<Work>) {
        let in_motion = bindings::with_rollout_in_motion();
        if self.hub.bindings.any(&in_motion) {
            let templates = change.versions().flat_map(|work| self.hub.templates_of_work(work));
            let leaders = templates.flat_map(|id| self.releasing(&id));
            queue.add_all(
                leaders.filter(|key| self.hub.bindings.store(key).is_indexed(key, &in_motion)),
                change.priority,
            );
        }
    }

    /// A policy's suspension and preservation apply even before the detector has copied them to the binding. Lifting
    /// them may therefore change no binding, so the bindings are queued here.
    fn policy_changed(&self, queue: &Queue<Key>, change: &Change<Policy>) {
        if change
            .old
            .is_some_and(|old| old.spec.suspension.is_some() || old.spec.preserve_resources_on_deletion.is_some())
        {
            queue.add_all(self.hub.bindings.keys(&bindings::claimed_by(change.key)), Priority::Backlog);
        }
    }

    fn override_changed(&self, queue: &Queue<Key>, change: &Change<OverridePolicy>) {
        if !predicates::is_override_edited(change) {
            return;
        }
        let any_object = [ResourceSelector::default()];
        for selectors in change.versions().map(|policy| &policy.spec.resource_selectors) {
            for selector in if selectors.is_empty() { &any_object[..] } else { selectors } {
                let namespace = if change.key.is_namespaced() { change.key.namespace() } else { &selector.namespace };
                queue.add_all(self.bindings_selected(selector, namespace), Priority::Fresh);
                queue.add_all(self.hub.bindings.keys(&bindings::enveloping(&selector.kind)), Priority::Fresh);
            }
        }
    }

    /// Includes every binding whose template an override policy's selector can match.
    fn bindings_selected(&self, selector: &ResourceSelector, namespace: &str) -> Vec<Key> {
        let all = &self.hub.bindings;
        if !self.hub.overrides.any(&index::overrides::changing_labels())
            && let Some(templates) = self.hub.templates_with_required_label(selector, namespace)
        {
            return templates.iter().flat_map(|template| all.keys(&bindings::of_template(template))).collect();
        }
        let gvk = Gvk::new(&selector.api_version, &selector.kind);
        let mut keys = match (namespace, selector.kind.as_str(), selector.name.as_str()) {
            ("", "", _) => all.all_keys(),
            ("", _, _) => all.keys(&bindings::using_kind(&gvk)),
            (_, _, "") => all.keys(&bindings::in_namespace(namespace)),
            (_, _, name) => all.keys(&bindings::of_template(&object_id(&gvk, &Key::new(namespace, name)))),
        };
        let matches = |wanted: &str, actual: &str| wanted.is_empty() || wanted == actual;
        keys.retain(|key| {
            all.get(key).is_some_and(|binding| {
                matches(&selector.kind, &binding.spec.resource.kind)
                    && matches(&selector.name, &binding.spec.resource.name)
            })
        });
        keys
    }

    fn cluster_changed(&self, queue: &Queue<Key>, change: &Change<Cluster>) {
        let on_cluster = || self.hub.bindings.keys(&bindings::on_cluster(change.key.name()));
        if predicates::is_cluster_redefined(change) {
            queue.add_all(on_cluster(), Priority::Backlog);
        }
        // A release may have only its configuration there.
        if predicates::is_cluster_redefined(change) || predicates::has_readiness_changed(change) {
            queue.add_all(self.hub.bindings.keys(&bindings::with_rollout_in_motion()), Priority::Backlog);
        }
    }

    fn namespace_changed(&self, queue: &Queue<Key>, change: &Change<Value>) {
        if predicates::has_cluster_limit_changed(change) {
            queue.add_all(self.hub.bindings.keys(&bindings::in_namespace(change.key.name())), Priority::Backlog);
        }
        if let Some(cluster) = predicates::execution_namespace_change(change) {
            queue.add_all(self.hub.bindings.keys(&bindings::on_cluster(cluster)), Priority::Backlog);
        }
    }

    fn strategy_changed(&self, queue: &Queue<Key>, change: &Change<RolloutStrategy>) {
        queue.add_all(self.hub.bindings.keys(&bindings::with_rollout_strategy(change.key.name())), Priority::Backlog);
    }

    fn revision_changed(&self, queue: &Queue<Key>, change: &Change<RolloutRevision>) {
        if change.is_own {
            return;
        }
        for kind in ["ResourceBinding", "ClusterResourceBinding"] {
            queue.add_all(change.versions().filter_map(|it| release::owner_of_revision(it, kind)), Priority::Backlog);
        }
    }

    fn interpreter_changed(&self, queue: &Queue<Key>, affected: &AffectedKinds) {
        for gvk in self.hub.templates.kinds().iter().filter(|gvk| affected.includes(gvk)) {
            self.queue_kind(queue, gvk);
        }
    }

    fn queue_kind(&self, queue: &Queue<Key>, gvk: &Gvk) {
        queue.add_all(self.hub.bindings.keys(&bindings::using_kind(gvk)), Priority::Backlog);
        if release::is_configuration(gvk) {
            queue.add_all(self.hub.bindings.keys(&bindings::with_any_rollout_strategy()), Priority::Backlog);
        }
    }
}
