//! Which change wakes which controller. Whatever a decision reads must be found here.

use std::{any::Any, collections::BTreeSet, sync::Arc, time::Duration};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_api::{
    cluster::Cluster,
    policy::{OverridePolicy, ResourceSelector},
    rollout::{RolloutRevision, RolloutStrategy},
    work::{ResourceBinding, Work},
};
use keelson_core::{
    binding,
    binding::dependency,
    object::{Gvk, ObjectId, meta::MetaExt, names::cluster_of},
    policy::{
        annotations,
        claim::{self, Claim, Policy},
    },
    rollout::Rollout,
    work::render,
};
use keelson_interpreter::AffectedKinds;
use keelson_runtime::{Key, cache::Change, queue::Priority};
use serde_json::Value;

use crate::{
    hub::{Hub, Template, index, is_deleting, is_ready},
    kinds::Interest,
    policy, scheduler,
};

/// Members report at nearly the same moment, so a binding's status waits this long for the rest.
const STATUS_GATHERING: Duration = Duration::from_millis(50);

/// Queues everything that exists as backlog, and then every change, until the result is dropped.
pub(crate) fn connect(hub: &Arc<Hub>) -> impl Any + Send + use<> {
    fn to<T>(hub: &Arc<Hub>, handler: fn(&Hub, &Change<T>)) -> impl Fn(&Change<T>) + Clone + use<T> {
        let hub = hub.clone();
        move |change| handler(&hub, change)
    }
    let (caches, listener) = (&hub.caches, hub.clone());
    let interpreter = hub.interpreter.on_change(move |affected| interpreter_changed(&listener, affected));
    policy::report_interpreter_faults(hub);
    (
        interpreter,
        caches.clusters.subscribe(to(hub, cluster_changed)),
        caches.namespaces.subscribe(to(hub, namespace_changed)),
        caches.policies.subscribe(to(hub, policy_changed)),
        caches.overrides.subscribe(to(hub, override_changed)),
        caches.bindings.subscribe(to(hub, binding_changed)),
        caches.works.subscribe(to(hub, work_changed)),
        caches.strategies.subscribe_to_changes(to(hub, strategy_changed)),
        caches.revisions.subscribe_to_changes(to(hub, revision_changed)),
    )
}

/// Whether anything but the status changed.
pub(crate) fn is_edited(old: &ObjectMeta, new: &ObjectMeta) -> bool {
    (
        &old.uid,
        old.generation,
        &old.labels,
        &old.annotations,
        &old.finalizers,
        &old.owner_references,
        &old.deletion_timestamp,
    ) != (
        &new.uid,
        new.generation,
        &new.labels,
        &new.annotations,
        &new.finalizers,
        &new.owner_references,
        &new.deletion_timestamp,
    )
}

fn policy_changed(hub: &Hub, change: &Change<Policy>) {
    hub.queues.policies.add(change.key.clone(), change.priority);
    let is_unseen = |policy: &Policy| policy.stored.metadata.finalizers.is_none();
    match change.new {
        None => hub.losers.forget(change.key),
        Some(new)
            if change.is(|old, new| old.spec != new.spec) && (change.priority == Priority::Fresh || is_unseen(new)) =>
        {
            hub.losers.listen(change.key);
        }
        Some(_) => {}
    }
    for policy in change.versions() {
        wake_selected(hub, policy, change.priority);
    }
    // A policy can hold claims that its selectors no longer show, as an invalid one does.
    if change.old.is_some() {
        for gvk in hub.templates.known() {
            let claimed = hub.templates.store(&gvk).map(|store| store.keys(&index::claimed_by(change.key)));
            hub.queues.templates.add_all(claimed.iter().flatten().map(|key| object_id(&gvk, key)), change.priority);
        }
    }
    if change.old.is_some_and(|old| old.spec.suspension.is_some() || old.spec.preserve_resources_on_deletion.is_some())
    {
        hub.queues.bindings.add_all(hub.caches.bindings.keys(&index::claimed_by(change.key)), Priority::Backlog);
    }
}

fn wake_selected(hub: &Hub, policy: &Policy, priority: Priority) {
    for selector in &policy.spec.resource_selectors {
        let namespace = if policy.claim.is_namespaced() { &policy.claim.namespace } else { &selector.namespace };
        let gvk = Gvk::new(&selector.api_version, &selector.kind);
        match labelled_templates(hub, selector, namespace) {
            Some(templates) => hub.queues.templates.add_all(templates, priority),
            None => wake_templates(hub, &gvk, namespace, &selector.name, priority),
        }
    }
}

/// The templates that have the label which a selector requires, if it requires one and the index can tell.
fn labelled_templates(hub: &Hub, selector: &ResourceSelector, namespace: &str) -> Option<Vec<ObjectId>> {
    let gvk = Gvk::new(&selector.api_version, &selector.kind);
    let store = hub.templates.store(&gvk).filter(|_| hub.better_version(&gvk).is_none())?;
    let keys = store.keys(&index::required_label(selector)?).into_iter();
    let in_reach = keys.filter(|key| namespace.is_empty() || [namespace, ""].contains(&key.namespace()));
    Some(in_reach.map(|key| object_id(&gvk, &key)).collect())
}

/// An empty namespace or name matches any. A kind that isn't watched yet queues all its objects once it is.
fn wake_templates(hub: &Hub, gvk: &Gvk, namespace: &str, name: &str, priority: Priority) {
    if !hub.options.scope.skips_kind(gvk) {
        hub.templates.get(gvk);
    }
    for gvk in hub.better_version(gvk).iter().chain([gvk]) {
        let Some(store) = hub.templates.store(gvk) else { continue };
        let keys = match (namespace, name) {
            ("", "") => store.all_keys(),
            ("", _) => store.keys(&index::named(name)),
            (_, "") => [namespace, ""].map(|namespace| store.keys(&index::in_namespace(namespace))).concat(),
            _ => [namespace, ""]
                .map(|namespace| Key::new(namespace, name))
                .into_iter()
                .filter(|key| store.contains(key))
                .collect(),
        };
        hub.queues.templates.add_all(keys.iter().map(|key| object_id(gvk, key)), priority);
    }
}

fn object_id(gvk: &Gvk, key: &Key) -> ObjectId {
    ObjectId { gvk: gvk.clone(), namespace: key.namespace().into(), name: key.name().into() }
}

fn override_changed(hub: &Hub, change: &Change<OverridePolicy>) {
    hub.queues.overrides.add(change.key.clone(), change.priority);
    let has_variables = |policy: &OverridePolicy| annotations::has_cluster_variables(&policy.metadata);
    let is_edited = change.is(|old, new| old.spec != new.spec || has_variables(old) != has_variables(new));
    if change.priority == Priority::Backlog || !is_edited {
        return;
    }
    for waiting in hub.caches.policies.find(&[index::awaits_override(change.key)]) {
        wake_selected(hub, &waiting, Priority::Fresh);
    }
    let any_object = [ResourceSelector::default()];
    for selectors in change.versions().map(|policy| &policy.spec.resource_selectors) {
        for selector in if selectors.is_empty() { &any_object[..] } else { selectors } {
            let namespace = if change.key.is_namespaced() { change.key.namespace() } else { &selector.namespace };
            hub.queues.bindings.add_all(bindings_selected(hub, selector, namespace), Priority::Fresh);
            if !change.key.is_namespaced() && matches!(selector.kind.as_str(), "" | "Namespace") {
                hub.caches.clusters.all().iter().for_each(|(cluster, _)| wake_namespaces(hub, cluster.name()));
            }
        }
    }
}

fn bindings_selected(hub: &Hub, selector: &ResourceSelector, namespace: &str) -> Vec<Key> {
    let (bindings, gvk) = (&hub.caches.bindings, Gvk::new(&selector.api_version, &selector.kind));
    if !hub.caches.overrides.any(index::RELABELS)
        && let Some(templates) = labelled_templates(hub, selector, namespace)
    {
        return templates.iter().flat_map(|template| bindings.keys(&index::binds(template))).collect();
    }
    let mut keys = match (namespace, selector.kind.as_str(), selector.name.as_str()) {
        ("", "", _) => bindings.all_keys(),
        ("", _, _) => bindings.keys(&index::names_kind(&gvk)),
        (_, _, "") => bindings.keys(&index::in_namespace(namespace)),
        (_, _, name) => bindings.keys(&index::binds(&object_id(&gvk, &Key::new(namespace, name)))),
    };
    let matches = |wanted: &str, actual: &str| wanted.is_empty() || wanted == actual;
    keys.retain(|key| {
        bindings.get(key).is_some_and(|it| {
            matches(&selector.kind, &it.spec.resource.kind) && matches(&selector.name, &it.spec.resource.name)
        })
    });
    keys
}

fn binding_changed(hub: &Hub, change: &Change<ResourceBinding>) {
    let (queues, key, priority) = (&hub.queues, change.key, change.priority);
    let is_edited = change.is(|old, new| is_edited(&old.metadata, &new.metadata));
    if is_edited || !change.is_own {
        queues.status.add(key.clone(), priority);
    }
    if !is_edited {
        return;
    }
    queues.scheduler.add(key.clone(), priority);
    hub.metrics
        .schedule_incoming
        .count(&[("event", if change.old.is_some() { "BindingUpdate" } else { "BindingAdd" })]);
    queues.bindings.add(key.clone(), priority);
    // Only the detector makes bindings, and it needs no telling.
    let is_just_made = change.is_own && change.old.is_none();
    for binding in change.versions() {
        let template = ObjectId::from(&binding.spec.resource);
        if !is_just_made {
            wake_templates(hub, &template.gvk, &template.namespace, &template.name, priority);
        }
        for needed in dependency::listed(binding) {
            wake_templates(
                hub,
                &Gvk::new(&needed.api_version, &needed.kind),
                &needed.namespace,
                &needed.name,
                priority,
            );
        }
    }
    if change.old.is_some() {
        wake_followers(hub, key);
    }
    if let Some(claim) = change.old.and_then(|old| Claim::read(&old.metadata)) {
        wake_if_deleting(hub, &index::key_of_claim(&claim));
    }
}

fn strategy_changed(hub: &Hub, change: &Change<RolloutStrategy>) {
    let term = index::follows(change.key.name());
    hub.queues.policies.add_all(hub.caches.policies.keys(&term), Priority::Backlog);
    hub.queues.bindings.add_all(hub.caches.bindings.keys(&term), Priority::Backlog);
}

fn revision_changed(hub: &Hub, change: &Change<RolloutRevision>) {
    for id in change.versions().filter_map(|it| render::binding_id(&it.metadata)).filter(|_| !change.is_own) {
        hub.queues.bindings.add_all(hub.caches.bindings.keys(&index::binding_id(id)), Priority::Backlog);
    }
}

/// A rollout goes by its clusters' health.
fn wake_rolling(hub: &Hub, bindings: impl IntoIterator<Item = Key>, priority: Priority) {
    let is_rolling = |key: &Key| {
        hub.caches.bindings.get(key).and_then(|it| Rollout::read(&it.metadata)).is_some_and(|it| it.is_open())
    };
    if hub.caches.bindings.any(index::ROLLING) {
        hub.queues.bindings.add_all(bindings.into_iter().filter(is_rolling), priority);
    }
}

fn wake_followers(hub: &Hub, parent: &Key) {
    for follower in hub.caches.bindings.find(&[index::required_by(parent)]) {
        hub.queues.templates.add((&follower.spec.resource).into(), Priority::Fresh);
    }
}

fn wake_if_deleting(hub: &Hub, policy: &Key) {
    if hub.caches.policies.get(policy).is_some_and(|policy| policy.is_deleting()) {
        hub.queues.policies.add(policy.clone(), Priority::Fresh);
    }
}

fn work_changed(hub: &Hub, change: &Change<Work>) {
    let (queues, priority) = (&hub.queues, change.priority);
    let Some(cluster) = cluster_of(change.key.namespace()) else { return };
    let is_edited = change.is(|old, new| is_edited(&old.metadata, &new.metadata));
    let is_just_stored = change.is_own && change.new.is_some_and(|work| !work.metadata.is_deleting());
    for work in change.versions() {
        let owners = match (render::binding_of(&work.metadata), render::binding_id(&work.metadata)) {
            (Some((namespace, name)), _) => vec![Key::new(namespace, name)],
            (None, id) => id.map(|id| hub.caches.bindings.keys(&index::binding_id(id))).unwrap_or_default(),
        };
        if is_edited {
            if !is_just_stored {
                queues.bindings.add_all(owners.iter().cloned(), priority);
            }
            if let Some(id) = render::object_of(work).filter(|id| id.gvk.kind == "Namespace") {
                queues.namespaces.add(Key::new(cluster, &id.name), priority);
            }
        }
        if !is_edited || is_just_stored {
            wake_rolling(hub, owners.iter().cloned(), priority);
        }
        if change.new.is_none() {
            owners.iter().for_each(|owner| wake_followers(hub, owner));
        }
        // The binding controller calls once it has stored all of a binding's new Works.
        if !(is_just_stored && change.old.is_none()) {
            owners.into_iter().for_each(|owner| queues.status.add_after(owner, priority, STATUS_GATHERING));
        }
    }
    if is_edited && hub.cluster(cluster).is_none_or(|cluster| cluster.metadata.is_deleting()) {
        queues.clusters.add(cluster.into(), priority);
    }
}

fn namespace_changed(hub: &Hub, change: &Change<Value>) {
    let Some(cluster) = cluster_of(change.key.name()) else {
        let keys =
            hub.caches.clusters.all().into_iter().map(|(cluster, _)| Key::new(cluster.name(), change.key.name()));
        return hub.queues.namespaces.add_all(keys, change.priority);
    };
    hub.queues.clusters.add(cluster.into(), change.priority);
    if change.priority == Priority::Fresh && change.is(|old, new| is_deleting(old) != is_deleting(new)) {
        wake_namespaces(hub, cluster);
        let placed = hub.caches.bindings.keys(&index::mentions_cluster(cluster));
        hub.queues.scheduler.add_all(placed.iter().cloned(), Priority::Backlog);
        hub.queues.bindings.add_all(placed, Priority::Backlog);
    }
}

fn wake_namespaces(hub: &Hub, cluster: &str) {
    let keys = hub.caches.namespaces.all().into_iter().map(|(namespace, _)| Key::new(cluster, namespace.name()));
    hub.queues.namespaces.add_all(keys, Priority::Backlog);
}

fn cluster_changed(hub: &Hub, change: &Change<Cluster>) {
    let (queues, bindings, name) = (&hub.queues, &hub.caches.bindings, change.key.name());
    hub.metrics.set_cluster_ready(name, change.new.map(is_ready));
    hub.metrics.capacity.set(name, change.new);
    queues.clusters.add(name.into(), change.priority);
    queues.members.add(name.into(), change.priority);
    if change.priority == Priority::Backlog {
        return;
    }
    if change.new.is_none() {
        queues.policies.add_all(hub.caches.policies.all_keys(), Priority::Backlog);
        queues.overrides.add_all(hub.caches.overrides.all_keys(), Priority::Backlog);
    }
    let placed = || bindings.keys(&index::mentions_cluster(name));
    let has_flipped = change.is(|old, new| is_ready(old) != is_ready(new));
    if has_flipped {
        queues.status.add_all(placed(), Priority::Backlog);
        wake_rolling(hub, placed(), Priority::Backlog);
    }
    let is_redefined = change.is(|old, new| {
        (&old.metadata.labels, old.metadata.is_deleting(), &old.spec)
            != (&new.metadata.labels, new.metadata.is_deleting(), &new.spec)
    });
    if is_redefined {
        queues.bindings.add_all(placed(), Priority::Backlog);
        wake_namespaces(hub, name);
    }
    let affected = match change.old.zip(change.new) {
        Some((old, new)) if !is_redefined && !has_flipped => {
            let mut keys = scheduler::awaiting_room_in(hub, old, new);
            if old.status.as_ref().map(|it| &it.api_enablements) != new.status.as_ref().map(|it| &it.api_enablements) {
                for (api_version, kind) in served_kinds(old).symmetric_difference(&served_kinds(new)) {
                    keys.extend(bindings.keys(&index::names_kind(&Gvk::new(api_version, kind))));
                }
            }
            keys
        }
        _ => scheduler::concerned_by(hub, name, change.new),
    };
    for key in affected {
        hub.metrics.schedule_incoming.count(&[("event", "ClusterChanged")]);
        queues.scheduler.add(key, Priority::Backlog);
    }
}

fn served_kinds(cluster: &Cluster) -> BTreeSet<(&str, &str)> {
    let groups = cluster.status.iter().flat_map(|status| &status.api_enablements);
    groups.flat_map(|group| group.resources.iter().map(|it| (group.group_version.as_str(), it.kind.as_str()))).collect()
}

/// Members' executors subscribe to the interpreter themselves.
fn interpreter_changed(hub: &Hub, affected: &AffectedKinds) {
    policy::report_interpreter_faults(hub);
    for gvk in hub.templates.known().iter().filter(|gvk| affected.includes(gvk)) {
        for binding in hub.caches.bindings.keys(&index::names_kind(gvk)) {
            hub.queues.bindings.add(binding, Priority::Backlog);
        }
        wake_templates(hub, gvk, "", "", Priority::Backlog);
    }
}

impl Interest<Template> for Hub {
    fn wants(&self, gvk: &Gvk) -> bool {
        self.names_kind(gvk)
    }

    fn kind_changed(&self, gvk: &Gvk) {
        let term = index::names_kind(gvk);
        self.queues.policies.add_all(self.caches.policies.keys(&term), Priority::Backlog);
        self.queues.bindings.add_all(self.caches.bindings.keys(&term), Priority::Backlog);
    }

    fn object_changed(&self, gvk: &Gvk, change: &Change<Template>) {
        // A rule that stamps the time would otherwise aggregate its own output for ever.
        if !change.is(|old, new| old.object.differs_beyond_status(&new.object)) {
            return;
        }
        let id = object_id(gvk, change.key);
        let bindings = self.caches.bindings.keys(&index::binds(&id));
        // A template with no binding is either new work or nothing at all, so it is no backlog. Nor is an edit.
        let is_bound = |template: &Template| {
            let (binding, template) = (self.binding_of(&id)?, template.object.parse::<Value>().ok()?);
            binding::is_current(&binding, &template, &claim::fingerprint(&template)).then_some(())
        };
        let is_backlog = change.priority == Priority::Backlog && change.new.and_then(is_bound).is_some();
        // The reconcile that writes a claim goes on with the response.
        let is_just_claimed = change.is_own && change.is(|old, new| old.policy != new.policy);
        if !is_just_claimed {
            self.queues.templates.add(id, if is_backlog { Priority::Backlog } else { Priority::Fresh });
        }
        self.queues.bindings.add_all(bindings, change.priority);
        if let Some(policy) = change.old.and_then(|old| old.policy.as_ref()) {
            wake_if_deleting(self, policy);
        }
    }
}
