//! FederatedResourceQuota: what a binding uses, and whether a change to it fits.

use std::collections::BTreeMap;

use keelson_api::{
    meta::{self, ResourceList},
    quota::{FederatedResourceQuota, QuotaSpec, QuotaStatus},
    work::BindingSpec,
};

use crate::{
    object::quantity::{Notation, Quantity},
    schedule,
};

/// Thousandths of each resource.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Usage(BTreeMap<String, i128>);

/// Its text ends with what Karmada's users, and their alerts, know such a refusal by.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "FederatedResourceQuota({quota}) exceeded for resource {resource}: requested sum {requested}, limit {limit}. Karmada \
     reports this as: admission webhook \"resourcebinding.karmada.io\" denied the request"
)]
pub struct QuotaExceeded {
    quota: String,
    resource: String,
    requested: String,
    limit: String,
}

impl Usage {
    /// What the binding's replicas request, in all its clusters together. Evicted ones that have nowhere to go still count, so
    /// that their quota is there for their replacements.
    pub fn of(spec: &BindingSpec) -> Self {
        let tasks = &spec.graceful_eviction_tasks;
        let count = |replicas: i32| i128::from(replicas.max(0));
        let copies = spec.clusters.len().max(tasks.len()) as i128;
        let mut usage = Self::default();
        for component in &spec.components {
            let requests = component.replica_requirements.iter().map(|it| &it.resource_request);
            requests.for_each(|requests| usage.add_list(requests, count(component.replicas) * copies));
        }
        if let Some(requirements) = spec.replica_requirements.as_ref().filter(|_| spec.components.is_empty()) {
            let placed: i128 = spec.clusters.iter().map(|target| count(target.replicas)).sum();
            let evicted: i128 = tasks.iter().filter_map(|task| task.replicas).map(count).sum();
            let wanted = count(spec.replicas) * if schedule::is_divided(spec) { 1 } else { copies };
            // A whole copy that stands in for its replacement follows the template's count.
            let follows_template = spec.clusters.is_empty() && !schedule::is_divided(spec);
            let replicas = if follows_template { wanted } else { wanted.clamp(placed, placed + evicted) };
            usage.add_list(&requirements.resource_request, replicas);
        }
        usage
    }

    /// An amount that is negative or can't be read counts as none.
    pub fn add_list(&mut self, list: &ResourceList, times: i128) {
        for (name, amount) in list {
            let total = self.0.entry(name.clone()).or_default();
            *total = total.saturating_add(millis(amount).saturating_mul(times.max(0)));
        }
    }

    pub fn add(&mut self, other: Self) {
        for (name, amount) in other.0 {
            let total = self.0.entry(name).or_default();
            *total = total.saturating_add(amount);
        }
    }

    fn get(&self, resource: &str) -> i128 {
        self.0.get(resource).copied().unwrap_or_default()
    }

    /// What counts against a key of `overall`, where `requests.cpu` means the same as `cpu`.
    fn against(&self, key: &str) -> i128 {
        self.0
            .get(key)
            .copied()
            .unwrap_or_else(|| key.strip_prefix("requests.").map_or(0, |resource| self.get(resource)))
    }

    /// Whether some resource is used more than in `other`.
    pub fn exceeds(&self, other: &Self) -> bool {
        self.0.iter().any(|(name, amount)| *amount > other.get(name))
    }

    /// The amounts that `limits` has a key for and that are in use, each in its limit's notation.
    pub fn within(&self, limits: &ResourceList) -> ResourceList {
        let used = limits.iter().filter(|(key, _)| self.against(key) > 0);
        used.map(|(key, limit)| (key.clone(), meta::Quantity(like(self.against(key), limit)))).collect()
    }

    /// Every amount, in the notation of the limit that has its key.
    pub fn to_list(&self, limits: &ResourceList) -> ResourceList {
        let text = |(key, amount): (&String, &i128)| like(*amount, &limits.get(key).cloned().unwrap_or_default());
        self.0.iter().map(|entry| (entry.0.clone(), meta::Quantity(text(entry)))).collect()
    }
}

fn millis(amount: &meta::Quantity) -> i128 {
    let amount: Quantity = amount.0.parse().unwrap_or_default();
    // Thousandths of a few pebibytes don't fit 64 bits.
    let millis =
        if amount.to_millis() < i64::MAX { amount.to_millis().into() } else { i128::from(amount.to_units()) * 1000 };
    millis.max(0)
}

fn like(millis: i128, limit: &meta::Quantity) -> String {
    let narrow = |amount: i128| i64::try_from(amount).unwrap_or(i64::MAX);
    if millis % 1000 != 0 {
        return Quantity::from_millis(narrow(millis)).to_string();
    }
    let notation = if limit.0.ends_with('i') { Notation::Binary } else { Notation::Decimal };
    Quantity::from_units(narrow(millis / 1000), notation).to_string()
}

/// Whether a binding may go from `old` to `new` beside `others`. Only a resource that it uses more of is looked at, so
/// scaling down is allowed even above a limit.
pub fn check(quota: &FederatedResourceQuota, others: &Usage, old: &Usage, new: &Usage) -> Result<(), QuotaExceeded> {
    for (key, limit) in &quota.spec.overall {
        let requested = others.against(key).saturating_add(new.against(key));
        if new.against(key) > old.against(key) && requested > millis(limit) {
            let [namespace, name] =
                [&quota.metadata.namespace, &quota.metadata.name].map(|it| it.as_deref().unwrap_or_default());
            return Err(QuotaExceeded {
                quota: format!("{namespace}/{name}"),
                resource: key.clone(),
                requested: like(requested, limit),
                limit: limit.0.clone(),
            });
        }
    }
    Ok(())
}

/// Says which of the limits nothing enforces: no member is assigned a part of it, and the scheduler doesn't count it.
pub fn unenforced(spec: &QuotaSpec, is_gate_on: bool) -> Option<String> {
    let is_counted = |key: &str| {
        let resource = key.strip_prefix("requests.").unwrap_or(key);
        let is_extended = resource.contains('/') && !resource.contains(".k8s.io/") && !resource.starts_with("count/");
        ["cpu", "memory", "ephemeral-storage"].contains(&resource)
            || resource.starts_with("hugepages-")
            || is_extended && !resource.starts_with("limits.")
    };
    let mut unassigned =
        spec.overall.keys().filter(|key| spec.static_assignments.iter().all(|it| !it.hard.contains_key(*key)));
    let key = unassigned.find(|key| !(is_gate_on && is_counted(key)))?;
    let remedy = if is_counted(key) { ", or the gate FederatedQuotaEnforcement" } else { "" };
    Some(format!("Nothing enforces its limit on {key}. That takes staticAssignments{remedy}."))
}

/// A resource of which more is used than its limit, as after the limit was lowered.
pub fn first_overdrawn(status: &QuotaStatus) -> Option<&str> {
    let mut used = status.overall_used.iter();
    let found = used.find(|(key, used)| status.overall.get(*key).is_some_and(|limit| millis(used) > millis(limit)));
    found.map(|(key, _)| key.as_str())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;

    fn usage(cpu: &str, shares: &[i32]) -> Usage {
        let clusters: Value = shares.iter().map(|replicas| json!({"name": "m", "replicas": replicas})).collect();
        let requirements = json!({"resourceRequest": {"cpu": cpu, "memory": "512Mi"}});
        let spec = json!({"resource": {"apiVersion": "v1", "kind": "A", "name": "a"}, "replicaRequirements": requirements, "clusters": clusters});
        Usage::of(&serde_json::from_value(spec).unwrap())
    }

    fn quota(overall: Value) -> FederatedResourceQuota {
        serde_json::from_value(json!({"metadata": {"namespace": "shop", "name": "q"}, "spec": {"overall": overall}}))
            .unwrap()
    }

    #[test]
    fn usage_is_counted_over_every_copy_under_either_spelling() {
        let quota = quota(json!({"requests.cpu": "1", "memory": "8Gi", "pods": "1"}));
        let used = usage("250m", &[2, 3]);
        assert_eq!(json!(used.within(&quota.spec.overall)), json!({"requests.cpu": "1250m", "memory": "2560Mi"}));
        let refusal = check(&quota, &Usage::default(), &Usage::default(), &used).unwrap_err().to_string();
        assert!(refusal.starts_with(
            "FederatedResourceQuota(shop/q) exceeded for resource requests.cpu: requested sum 1250m, limit 1."
        ));
    }

    #[test]
    fn only_what_pods_request_is_enforced_without_assignments() {
        for key in ["cpu", "requests.memory", "requests.nvidia.com/gpu", "hugepages-2Mi"] {
            let spec = quota(json!({key: "1"})).spec;
            assert!(unenforced(&spec, true).is_none() && unenforced(&spec, false).is_some(), "{key}");
        }
        for key in [
            "pods",
            "limits.cpu",
            "count/jobs.batch",
            "requests.storage",
            "ssd.storageclass.storage.k8s.io/requests.storage",
        ] {
            assert!(unenforced(&quota(json!({key: "1"})).spec, true).unwrap().contains(key));
        }
    }

    proptest! {
        #[test]
        fn growth_is_allowed_exactly_within_the_limit_and_shrinking_always(others in 0..20_i32, old in 0..20_i32, new in 0..20_i32, limit in 0..30_i32) {
            let [others_use, old_use, new_use] = [others, old, new].map(|replicas| usage("1", &[replicas]));
            let is_allowed = check(&quota(json!({"cpu": limit})), &others_use, &old_use, &new_use).is_ok();
            prop_assert_eq!(is_allowed, new <= old || others + new <= limit);
        }
    }
}
