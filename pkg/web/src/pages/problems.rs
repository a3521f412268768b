//! What is wrong in the fleet, each thing with its clusters and its cause.

use askama::{Template, filters::HtmlSafe};
use keelson_core::{
    object::{Gvk, ObjectId},
    removal,
};
use keelson_inspect::{
    removals::HeldCopy,
    status::{ClusterStatus, Problem, State, Workload},
};
use keelson_runtime::Key;

use super::filter::{ATTENTION, Filter};
use crate::{
    address::Address,
    components::{Badge, Pager, Tone, counted, shortened},
    site::VisibleFleet,
};

const ROWS: usize = 6;
const MAX_CAUSES: usize = 3;
const MAX_NAMED_CLUSTERS: usize = 4;
const MAX_CAUSE_CHARS: usize = 400;

#[derive(Template)]
#[template(path = "components/problems.html")]
pub(super) struct Problems {
    pub(super) total: usize,
    is_filtered: bool,
    rows: Vec<Row>,
    pager: Pager,
}

impl HtmlSafe for Problems {}

struct Row {
    badge: Badge,
    name: String,
    /// Its kind and namespace.
    detail: String,
    address: Option<Address>,
    causes: Vec<Cause>,
}

/// One cause, with the clusters that have it.
#[derive(Default)]
struct Cause {
    clusters: Vec<String>,
    further_clusters: usize,
    text: String,
}

/// One row's source. Only those on the page are made into rows.
enum Subject<'a> {
    Cluster(&'a ClusterStatus),
    Workload(&'a Workload),
    Policy(ObjectId, &'a str),
    Feature(&'a ObjectId, &'a str),
    Held(&'a HeldCopy),
}

impl Problems {
    pub(super) fn of(fleet: &VisibleFleet, filter: &Filter, address: &Address) -> Self {
        let status = fleet.status;
        let clusters = status.clusters.values().filter(|it| !it.is_ready && filter.matches_cluster(&it.name));
        let clusters: Vec<_> = clusters.map(Subject::Cluster).collect();

        let is_shown = |problem: &Problem| problem.cluster.is_none_or(|name| filter.matches_cluster(name));
        let has_problem = |it: &&Workload| filter.matches(it) && it.problems().any(|problem| is_shown(&problem));
        let workloads = || status.workloads_with_problems().filter(has_problem);
        let workload_count =
            if filter.narrows() { workloads().count() } else { status.workloads_with_problems().len() };

        let faults = status.policy_faults.iter().map(|(key, fault)| (policy_id(key), fault));
        let faults = faults.filter(|(id, _)| filter.matches_object(id)).map(|(id, fault)| Subject::Policy(id, fault));
        let features = fleet.features.iter().filter(|it| filter.matches_object(&it.object));
        let features = features.filter_map(|it| Some(Subject::Feature(&it.object, it.problem.as_ref()?)));
        let held = status.kept.values().filter(|copy| {
            copy.state != removal::State::Waiting
                && filter.matches_object(&copy.object)
                && filter.matches_cluster(&copy.cluster)
        });
        let others: Vec<_> = faults.chain(features).chain(held.map(Subject::Held)).collect();

        let total = clusters.len() + workload_count + others.len();
        let size = if filter.state == ATTENTION { 5 * ROWS } else { ROWS };
        let pager = Pager::new(address, "problems", "problems", total, size);
        let subjects = clusters.into_iter().chain(workloads().map(Subject::Workload)).chain(others);
        let rows = pager.select(subjects).map(|subject| match subject {
            Subject::Cluster(cluster) => {
                let copies = status.tally().by_cluster.get(&cluster.name).map_or(0, |counts| counts.total);
                let detail = format!("Cluster with {}", counted(copies, "copy", "copies"));
                let address = Some(Address::of_cluster(&cluster.name));
                let causes = vec![Cause::new(None, &cluster.reason)];
                Row { badge: Badge::new(Tone::Bad, "NotReady"), name: cluster.name.clone(), detail, address, causes }
            }
            Subject::Workload(workload) => Row::of_workload(workload, workload.problems().filter(is_shown).collect()),
            Subject::Policy(id, fault) => {
                Row::new(Badge::new(Tone::Warning, "Faulty"), &id, None, Cause::new(None, fault))
            }
            Subject::Feature(id, problem) => {
                Row::new(Badge::new(Tone::Bad, "Failing"), id, None, Cause::new(None, problem))
            }
            Subject::Held(copy) => {
                let badge = Badge::new(Tone::Warning, format!("{:?}", copy.state));
                let cause = Cause::new(Some(&copy.cluster), &copy.reason);
                Row::new(badge, &copy.object, Some(Address::of_cluster(&copy.cluster)), cause)
            }
        });
        Self { total, is_filtered: filter.narrows(), rows: rows.collect(), pager }
    }
}

fn policy_id(key: &Key) -> ObjectId {
    let kind = if key.is_namespaced() { "PropagationPolicy" } else { "ClusterPropagationPolicy" };
    keelson_state::object_id(&Gvk::new("policy.karmada.io/v1alpha1", kind), key)
}

impl Row {
    fn new(badge: Badge, id: &ObjectId, address: Option<Address>, cause: Cause) -> Self {
        let detail = match id.namespace.as_str() {
            "" => id.gvk.kind.clone(),
            namespace => format!("{} in {namespace}", id.gvk.kind),
        };
        Self { badge, name: id.name.clone(), detail, address, causes: vec![cause] }
    }

    fn of_workload(workload: &Workload, mut problems: Vec<Problem>) -> Self {
        problems.sort_by_key(|problem| std::cmp::Reverse(problem.state));
        let mut causes: Vec<(&str, Cause)> = Vec::new();
        let mut others = Cause { text: "For other causes".into(), ..Cause::default() };
        for problem in &problems {
            match causes.iter().position(|(text, _)| *text == problem.cause) {
                Some(known) => causes[known].1.add(problem.cluster),
                None if causes.len() < MAX_CAUSES => {
                    causes.push((problem.cause, Cause::new(problem.cluster, problem.cause)))
                }
                None => others.add(problem.cluster),
            }
        }
        let others = (!others.clusters.is_empty()).then_some(others);
        let state = problems.first().map_or(workload.state, |problem| problem.state);
        let path = if matches!(state, State::Halted | State::RolledBack) { "/release" } else { "/object" };
        let address = Address::of_object(path, &workload.object);
        let row = Self::new(Badge::of_state(state), &workload.object, Some(address), Cause::default());
        Self { causes: causes.into_iter().map(|(_, cause)| cause).chain(others).collect(), ..row }
    }
}

impl Cause {
    fn new(cluster: Option<&str>, text: &str) -> Self {
        let mut cause = Self { text: shortened(text, MAX_CAUSE_CHARS), ..Self::default() };
        cause.add(cluster);
        cause
    }

    fn add(&mut self, cluster: Option<&str>) {
        match cluster {
            Some(name) if self.clusters.len() < MAX_NAMED_CLUSTERS => self.clusters.push(name.into()),
            Some(_) => self.further_clusters += 1,
            None => {}
        }
    }
}
