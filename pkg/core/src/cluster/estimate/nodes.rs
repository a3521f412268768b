//! What each node has free. It follows the member's changes one by one, so an estimate looks at no pod.

use std::collections::BTreeMap;

use keelson_api::{
    meta::Requirement,
    work::{Component, NodeClaim, NodeSelectorTerm},
};

use super::{RoomQuestion, UNLIMITED, requests_of};
use crate::{
    cluster::summary::{Node, Pod, requests::Requests},
    schedule::tolerates,
};

/// Sets are placed one by one, so their count stops here.
const MOST_SETS: i64 = 100_000;

#[derive(Debug, Default)]
pub struct NodeLedger(BTreeMap<Box<str>, Entry>);

#[derive(Debug, Default)]
struct Entry {
    /// `None` while only its pods are known.
    node: Option<Node>,
    free: Requests,
}

impl NodeLedger {
    /// `old` is `None` for a new node, and `new` for one that has gone.
    pub fn replace_node(&mut self, old: Option<&Node>, new: Option<&Node>) {
        for (node, sign) in old.map(|node| (node, -1)).into_iter().chain(new.map(|node| (node, 1))) {
            let mut offered = Requests::default();
            offered.include(node.allocatable.iter().cloned(), i64::saturating_add);
            self.edit(&node.name, |entry| {
                entry.free.add_times(&offered, sign);
                entry.node = (sign > 0).then(|| node.clone());
            });
        }
    }

    pub fn replace_pod(&mut self, old: Option<&Pod>, new: Option<&Pod>) {
        for (pod, sign) in old.map(|pod| (pod, 1)).into_iter().chain(new.map(|pod| (pod, -1))) {
            if !pod.node.is_empty() {
                self.edit(&pod.node, |entry| entry.free.add_times(&pod.requests, sign));
            }
        }
    }

    fn edit(&mut self, name: &str, edit: impl FnOnce(&mut Entry)) {
        let entry = self.0.entry(name.into()).or_default();
        edit(entry);
        if entry.node.is_none() && entry.free == Requests::default() {
            self.0.remove(name);
        }
    }

    pub fn room(&self, RoomQuestion { demand, assumed, .. }: &RoomQuestion) -> i64 {
        let nodes = self.0.values().filter_map(|entry| Some((entry.node.as_ref()?, entry.free.clone())));
        let mut nodes: Vec<_> = nodes.collect();
        for load in assumed {
            for component in &load.demand.components {
                FirstFit::new(component).place(&mut nodes, i64::from(load.units) * i64::from(component.replicas));
            }
        }
        let mut components: Vec<_> = demand.components.iter().map(FirstFit::new).collect();
        if let [only] = &components[..] {
            let pods = nodes.iter().map(|(node, free)| only.room_on(node, free)).fold(0, i64::saturating_add);
            return (pods / only.replicas).min(UNLIMITED);
        }
        let mut place_set = || components.iter_mut().all(|component| component.place(&mut nodes, component.replicas));
        (0..MOST_SETS).find(|_| !place_set()).unwrap_or(MOST_SETS)
    }
}

/// Places one component's pods, each on the first node that has room.
struct FirstFit<'a> {
    replicas: i64,
    requests: Requests,
    claim: Option<&'a NodeClaim>,
    /// Room only shrinks, so the nodes before this one need no second look.
    next: usize,
}

impl<'a> FirstFit<'a> {
    fn new(component: &'a Component) -> Self {
        let claim = component.replica_requirements.as_ref().and_then(|it| it.node_claim.as_ref());
        Self { replicas: component.replicas.max(1).into(), requests: requests_of(component), claim, next: 0 }
    }

    fn room_on(&self, node: &Node, free: &Requests) -> i64 {
        let room = free.room_for(&self.requests);
        if room > 0 && is_eligible(node, self.claim) { room } else { 0 }
    }

    /// Returns whether all the pods fit.
    fn place(&mut self, nodes: &mut [(&Node, Requests)], mut pods: i64) -> bool {
        while pods > 0 {
            let Some((node, free)) = nodes.get_mut(self.next) else { return false };
            let placed = self.room_on(node, free).min(pods);
            free.add_times(&self.requests, -placed);
            pods -= placed;
            self.next += usize::from(pods > 0);
        }
        true
    }
}

fn is_eligible(node: &Node, claim: Option<&NodeClaim>) -> bool {
    let Some(claim) = claim else { return node.taints.is_empty() };
    let terms = claim.hard_node_affinity.as_ref().map(|affinity| &affinity.node_selector_terms);
    node.taints.iter().all(|taint| claim.tolerations.iter().any(|toleration| tolerates(toleration, taint)))
        && claim.node_selector.iter().all(|(key, value)| node.label(key) == Some(value))
        && terms.is_none_or(|terms| terms.iter().any(|term| matches_term(node, term)))
}

/// As in Kubernetes, an empty term matches no node.
fn matches_term(node: &Node, NodeSelectorTerm { match_expressions, match_fields }: &NodeSelectorTerm) -> bool {
    let field = |key: &str| (key == "metadata.name").then_some(&*node.name);
    !(match_expressions.is_empty() && match_fields.is_empty())
        && match_expressions.iter().all(|test| holds(test, node.label(&test.key)))
        && match_fields.iter().all(|test| holds(test, field(&test.key)))
}

pub(super) fn holds(test: &Requirement, actual: Option<&str>) -> bool {
    let is_listed = || test.values.iter().any(|value| Some(value.as_str()) == actual);
    let numbers = || Some((actual?.parse::<i64>().ok()?, test.values.first()?.parse::<i64>().ok()?));
    match test.operator.as_str() {
        "In" => is_listed(),
        "NotIn" => !is_listed(),
        "Exists" => actual.is_some(),
        "DoesNotExist" => actual.is_none(),
        "Gt" => numbers().is_some_and(|(actual, bound)| actual > bound),
        "Lt" => numbers().is_some_and(|(actual, bound)| actual < bound),
        _ => false,
    }
}
