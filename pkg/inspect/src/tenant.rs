//! Stands in for what a user with one namespace may not read, so that `explain` and `plan` can still simulate it.
//!
//! The namespace's bindings say enough: which clusters there are, and what the cluster-wide policies ask for.

use std::collections::{BTreeMap, BTreeSet};

use keelson_api::{
    keys::{annotation, label},
    policy::PropagationPolicy,
    work::ResourceBinding,
};
use keelson_core::{
    binding,
    object::{ObjectExt, ObjectId, meta::MetaExt, names::execution_namespace},
    policy::{annotations, claim::Claim},
    rollout::Rollout,
    schedule,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    hub_objects::{HubObjects, ObjectKey},
    status::is_held_back,
};

/// What a simulation with stand-ins can't know.
pub(crate) const CAVEAT: &str = "you may read only this namespace, so this leaves out cluster-wide overrides and \
                                 interpreter rules, the clusters' labels and taints, and whether a rollout can go on";

impl HubObjects<'_> {
    /// The templates of which a rollout keeps some copy on an earlier revision.
    pub(crate) fn held_back(&self) -> impl Iterator<Item = ObjectId> {
        let bindings = self.stored.values().filter(|object| object.kind() == "ResourceBinding");
        let bindings = bindings.filter_map(|object| ResourceBinding::deserialize(object).ok());
        bindings.filter(is_held_back).map(|binding| (&binding.spec.resource).into())
    }

    /// Adds what is still missing, so it can be called again after an edit.
    pub(crate) fn add_stand_ins(&mut self, namespace: &str) {
        let own = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}});
        let mut stand_ins = vec![own];
        stand_ins.extend(self.cluster_policies());
        for name in self.cluster_names() {
            stand_ins.push(self.cluster(&name));
            stand_ins.push(
                json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": execution_namespace(&name)}}),
            );
        }
        let all = self.stored.values().chain(&stand_ins).map(keelson_core::object::meta::of);
        let strategies: BTreeSet<String> =
            all.filter_map(|meta| annotations::rollout_strategy(&meta).map(String::from)).collect();
        stand_ins.extend(strategies.into_iter().map(|name| {
            let spec = json!({"stages": [{"name": "all"}]});
            json!({"apiVersion": "keelson.dev/v1alpha1", "kind": "RolloutStrategy", "metadata": {"name": name}, "spec": spec})
        }));
        for object in stand_ins {
            self.stored.entry(ObjectKey::of(&object)).or_insert(object);
        }
    }

    /// Revisions can't be put together without their cluster-wide overrides, so every copy counts as up to date.
    pub(crate) fn forget_rollouts(&mut self) {
        for binding in self.bindings.values_mut() {
            Rollout::write(None, &mut std::sync::Arc::make_mut(binding).metadata);
        }
    }

    /// The clusters that are taken to exist only because a policy names them.
    pub(crate) fn unconfirmed_clusters(&self, confirmed: &BTreeSet<String>) -> Vec<String> {
        self.cluster_names().into_iter().filter(|name| self.are_clusters_hidden && !confirmed.contains(name)).collect()
    }

    /// The clusters that the namespace has a copy in.
    pub(crate) fn clusters_in_use(&self) -> BTreeSet<String> {
        self.bindings.values().flat_map(|it| binding::clusters_with_copy(it)).collect()
    }

    fn cluster_names(&self) -> BTreeSet<String> {
        let mut names = self.clusters_in_use();
        for policy in self.stored.values().filter(|object| object.kind() == "PropagationPolicy") {
            let mut binding = ResourceBinding::default();
            binding.spec.placement = PropagationPolicy::deserialize(policy).ok().map(|policy| policy.spec.placement);
            names.extend(schedule::selectable_names(&binding.spec).into_iter().flatten().map(String::from));
        }
        names
    }

    /// It is Ready, and serves what the hub serves.
    fn cluster(&self, name: &str) -> Value {
        let served = self.reader.catalog.versions().map(|version| {
            let kinds = version.kinds.iter().map(|it| json!({"name": it.resource.plural, "kind": it.resource.kind}));
            json!({"groupVersion": version.api_version, "resources": kinds.collect::<Value>()})
        });
        let ready = json!({"type": "Ready", "status": "True", "reason": "", "message": "", "lastTransitionTime": "2000-01-01T00:00:00Z"});
        json!({
            "apiVersion": "cluster.karmada.io/v1alpha1", "kind": "Cluster", "metadata": {"name": name},
            "spec": {"syncMode": "Push"}, "status": {"conditions": [ready], "apiEnablements": served.collect::<Value>()},
        })
    }

    /// Each selects just the templates that it has claimed here.
    fn cluster_policies(&self) -> Vec<Value> {
        let mut policies = BTreeMap::<String, Value>::new();
        for binding in self.bindings.values() {
            let Some(claim) = Claim::read(&binding.metadata).filter(|claim| !claim.is_namespaced()) else { continue };
            let policy = policies.entry(claim.name.clone()).or_insert_with(|| cluster_policy(&claim, binding));
            let template = &binding.spec.resource;
            let selector = json!({
                "apiVersion": template.api_version, "kind": template.kind, "namespace": template.namespace, "name": template.name,
            });
            policy["spec"]["resourceSelectors"]
                .as_array_mut()
                .into_iter()
                .for_each(|selectors| selectors.push(selector.clone()));
        }
        policies.into_values().collect()
    }
}

/// Whether an override policy's effect depends on more of a cluster than its name.
pub(crate) fn reads_clusters(policy: &Value) -> bool {
    let spec = &policy["spec"];
    let mut targets =
        spec["overrideRules"].as_array().into_iter().flatten().chain([spec]).map(|rule| &rule["targetCluster"]);
    policy.kind() == "OverridePolicy"
        && (policy.annotation(annotation::CLUSTER_VARIABLES).is_some()
            || targets.any(|target| target["labelSelector"].is_object() || target["fieldSelector"].is_object()))
}

fn cluster_policy(claim: &Claim, binding: &ResourceBinding) -> Value {
    let stored = json!(binding.spec);
    let mut spec = json!({"resourceSelectors": []});
    let copied = [
        "placement",
        "propagateDeps",
        "schedulerName",
        "failover",
        "conflictResolution",
        "preserveResourcesOnDeletion",
        "suspension",
    ];
    for field in copied.into_iter().filter(|field| !stored[field].is_null()) {
        spec[field] = stored[field].clone();
    }
    let keys = annotations::ON_PROPAGATION_POLICIES.iter().map(|(key, _)| *key);
    let annotations: BTreeMap<_, _> = keys.filter_map(|key| Some((key, binding.metadata.annotation(key)?))).collect();
    let metadata =
        json!({"name": claim.name, "labels": {label::CLUSTER_POLICY_ID: claim.id}, "annotations": annotations});
    json!({"apiVersion": claim.object_id().gvk.api_version, "kind": "ClusterPropagationPolicy", "metadata": metadata, "spec": spec})
}
