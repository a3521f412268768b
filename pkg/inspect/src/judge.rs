//! A World's rules, in the form in which the controllers hold them.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use k8s_openapi::api::core::v1::Namespace;
use keelson_api::{
    cluster::Cluster,
    config::{ResourceInterpreterCustomization as Customization, ResourceInterpreterWebhookConfiguration as Hooks},
    policy::{ClusterOverridePolicy, ClusterPropagationPolicy, OverridePolicy, PropagationPolicy, ResourceSelector},
    rollout::RolloutStrategy,
    work::ResourceBinding,
};
use keelson_core::{
    admission::validation,
    object::{
        ObjectExt,
        meta::{self, MetaExt},
        names::{cluster_of, execution_namespace},
        selector::Selectable,
    },
    policy::{
        claim::{Claim, ClaimDecision, Policy, PolicyMatcher},
        lookup::{self, ByLabels},
    },
    schedule::{ClusterInfo, Fleet},
};
use keelson_interpreter::{Interpreter, OfflineRules};
use keelson_propagation::Pipeline;
use keelson_runtime::Key;
use serde_json::Value;

use crate::{Error, reader::gvk_of, world::HubSnapshot};

/// Policies, found by what they can select.
pub(crate) struct PolicyIndex<T> {
    pub(crate) by_key: BTreeMap<Key, Arc<T>>,
    by_term: HashMap<String, Vec<Key>>,
    by_labels: ByLabels,
}

impl<T> PolicyIndex<T> {
    fn new(items: Vec<T>, by_labels: ByLabels, describe: fn(&T) -> (Key, &[ResourceSelector])) -> Self {
        let mut shelf = Self { by_key: BTreeMap::new(), by_term: HashMap::new(), by_labels };
        for item in items {
            let (key, selectors) = describe(&item);
            for term in lookup::policy_terms(selectors, key.namespace(), by_labels) {
                shelf.by_term.entry(term).or_default().push(key.clone());
            }
            shelf.by_key.insert(key, Arc::new(item));
        }
        shelf
    }

    /// Includes every one that selects the object.
    pub(crate) fn near(&self, object: &Value) -> impl Iterator<Item = &Arc<T>> + use<'_, T> {
        let terms = lookup::object_terms(&Selectable::of(object), self.by_labels);
        let keys: BTreeSet<_> = terms.iter().filter_map(|term| self.by_term.get(term)).flatten().collect();
        keys.into_iter().filter_map(|key| self.by_key.get(key))
    }
}

impl PolicyIndex<Policy> {
    pub(crate) fn of_policies(stored: Vec<PropagationPolicy>) -> Self {
        let policies = stored.into_iter().map(Policy::new).collect();
        Self::new(policies, ByLabels::Yes, |it| (Key::of(&it.stored), &it.spec.resource_selectors))
    }
}

impl PolicyIndex<OverridePolicy> {
    pub(crate) fn of_overrides(stored: Vec<OverridePolicy>) -> Self {
        Self::new(stored, ByLabels::No, |it| (Key::of(it), &it.spec.resource_selectors))
    }
}

pub(crate) struct Evaluator<'a> {
    pub(crate) world: &'a HubSnapshot<'a>,
    pub(crate) policies: PolicyIndex<Policy>,
    pub(crate) overrides: PolicyIndex<OverridePolicy>,
    pub(crate) configured: OfflineRules,
    interpreter: Interpreter,
    strategies: Vec<RolloutStrategy>,
    profiles: BTreeMap<String, ClusterInfo>,
}

impl<'a> Evaluator<'a> {
    pub(crate) fn new(world: &'a HubSnapshot<'a>) -> Result<Self, Error> {
        let policies = [world.typed::<PropagationPolicy, _>()?, world.typed::<ClusterPropagationPolicy, _>()?];
        let overrides = [world.typed::<OverridePolicy, _>()?, world.typed::<ClusterOverridePolicy, _>()?];
        let configured =
            OfflineRules::new(&world.typed::<Customization, _>()?, &world.typed::<Hooks, _>()?, &world.services);
        let profiles = world.typed::<Cluster, _>()?.into_iter().map(ClusterInfo::new);
        Ok(Self {
            policies: PolicyIndex::of_policies(policies.concat()),
            overrides: PolicyIndex::of_overrides(overrides.concat()),
            interpreter: configured.interpreter(),
            strategies: world.typed::<RolloutStrategy, _>()?,
            profiles: profiles.map(|profile| (profile.name().into(), profile)).collect(),
            configured,
            world,
        })
    }

    pub(crate) fn pipeline(&self) -> Pipeline<'_> {
        Pipeline { interpreter: &self.interpreter, settings: self.world.settings }
    }

    pub(crate) fn policy_of(&self, claim: &Claim) -> Option<&Policy> {
        self.policies.by_key.get(&Key::new(&claim.namespace, &claim.name)).map(Arc::as_ref)
    }

    /// A version that the hub doesn't prefer keeps the claims that it has, and makes no new ones.
    pub(crate) fn candidates(&self, template: &Value) -> Vec<&Policy> {
        let near = self.policies.near(template).map(Arc::as_ref).filter(|_| self.world.is_preferred(&template.gvk()));
        near.chain(Claim::read(&meta::of(template)).and_then(|claim| self.policy_of(&claim))).collect()
    }

    pub(crate) fn rule(
        &self,
        template: &Value,
        fingerprint: &str,
        binding: Option<&ResourceBinding>,
    ) -> ClaimDecision<'_> {
        let overrides = &self.overrides.by_key;
        let has_override = |namespace: &str, name: &str| overrides.contains_key(&Key::new(namespace, name));
        let (candidates, preemption) = (self.candidates(template), self.world.settings.preemption);
        let matcher = PolicyMatcher { candidates: &candidates, preemption, has_override: &has_override };
        matcher.decide(template, fingerprint, binding.map(|binding| &binding.metadata))
    }

    pub(crate) fn overrides_for(&self, object: &Value) -> Vec<Arc<OverridePolicy>> {
        self.overrides.near(object).cloned().collect()
    }

    /// Why changes would wait for ever.
    pub(crate) fn fault_of_strategy(&self, name: &str) -> Option<String> {
        match self.strategies.iter().find(|it| it.metadata.name.as_deref() == Some(name)) {
            Some(it) => validation::rollout_strategy(&it.spec)
                .err()
                .map(|fault| format!("RolloutStrategy {name} is invalid: {fault}")),
            None => Some(format!("there is no RolloutStrategy {name}")),
        }
    }

    pub(crate) fn fleet(&self) -> Fleet<'_> {
        let namespaces = self.world.of_kind(&gvk_of::<Namespace>());
        let homes = namespaces.filter(|it| !meta::of(it).is_deleting()).filter_map(|it| cluster_of(it.name()));
        let absent = homes.filter(|name| !self.profiles.contains_key(*name)).collect();
        Fleet { clusters: self.profiles.values().collect(), absent }
    }

    pub(crate) fn clusters(&self) -> impl Iterator<Item = &Arc<Cluster>> {
        self.profiles.values().map(ClusterInfo::cluster)
    }

    /// `None` for a cluster that can be given no Work.
    pub(crate) fn cluster(&self, name: &str) -> Option<&Arc<Cluster>> {
        let is_closing = self.world.namespace(&execution_namespace(name)).is_some_and(|it| meta::of(it).is_deleting());
        self.profiles.get(name).map(ClusterInfo::cluster).filter(|it| !it.metadata.is_deleting() && !is_closing)
    }
}
