//! The list of clusters, and the page of one.

use std::collections::BTreeSet;

use askama::Template;
use keelson_api::cluster::{COMPLETE_API_ENABLEMENTS, COMPLETE_WATCHES, READY};
use keelson_api::{
    cluster::{Cluster, ResourceSummary},
    meta::{Condition, ResourceList},
};
use keelson_core::object::quantity::Quantity;
use keelson_inspect::{
    removals::HeldCopy,
    status::{self, ClusterStatus, CopyCounts, CopyStatus, ReadyCount},
};

use super::{Page, filter::Filter, fleet::notices};
use crate::{
    address::Address,
    components::{Badge, Notice, ObjectLink, Pager, Tone, shortened},
    error::PageError,
    site::Site,
    viewer::Viewer,
};

const CARDS: usize = 120;
const ROWS: usize = 50;
const MAX_TEXT_CHARS: usize = 400;

#[derive(Template)]
#[template(path = "clusters.html")]
struct ClustersPage<'a> {
    filter: &'a Filter,
    notices: Vec<Notice>,
    cards: Vec<Card<'a>>,
    pager: Pager,
}

struct Card<'a> {
    name: &'a str,
    address: Address,
    /// `None` if the user may not read Clusters.
    status: Option<&'a ClusterStatus>,
    copies: CopyCounts,
}

pub(super) async fn list(site: &Site, viewer: &Viewer, address: &Address) -> Result<Page, PageError> {
    let filter = Filter::of(address)?;
    site.with_fleet(viewer, &filter.namespace, |fleet| {
        let counts = &fleet.status.tally().by_cluster;
        let names: BTreeSet<&String> = fleet.status.clusters.keys().chain(counts.keys()).collect();
        let cards = names.into_iter().filter(|name| name.contains(&filter.text)).map(|name| Card {
            name,
            address: Address::of_cluster(name).with("namespace", fleet.namespace),
            status: fleet.status.clusters.get(name),
            copies: counts.get(name).copied().unwrap_or_default(),
        });
        let mut cards: Vec<_> = cards.collect();
        cards.sort_by_key(|card| (card.status.is_none_or(|status| status.is_ready), card.copies.failing == 0));
        let pager = Pager::new(address, "page", "clusters", cards.len(), CARDS);
        let cards = pager.select(cards).collect();
        Page::new("Clusters", "Clusters", &ClustersPage { filter: &filter, notices: notices(&fleet), cards, pager })
    })
    .await
}

#[derive(Template)]
#[template(path = "cluster.html")]
struct ClusterPage<'a> {
    name: &'a str,
    notices: Vec<Notice>,
    details: Option<Details>,
    copies: Vec<(ObjectLink, &'a CopyStatus)>,
    copies_pager: Pager,
    kept: Vec<&'a HeldCopy>,
    kept_pager: Pager,
}

/// What only those who may read the Cluster see.
struct Details {
    status: ClusterStatus,
    facts: Vec<(&'static str, String)>,
    labels: Vec<String>,
    conditions: Vec<Condition>,
    capacity: Vec<Usage>,
}

struct Usage {
    resource: &'static str,
    used: f64,
    total: f64,
    unit: &'static str,
}

pub(super) async fn show(site: &Site, viewer: &Viewer, address: &Address) -> Result<Page, PageError> {
    let name = address.query.label("name")?;
    if name.is_empty() {
        return Err(PageError::NoSuchPage);
    }
    let details = match status::cluster(&viewer.hub, name).await {
        Err(error) if error.is_forbidden() => None,
        cluster => Some(Details::of(&cluster?)),
    };
    let filter = Filter::of(address)?;
    site.with_fleet(viewer, &filter.namespace, |fleet| {
        let workloads = fleet.status.workloads().filter(|workload| filter.matches_object(&workload.object));
        let mut copies: Vec<_> = workloads.filter_map(|it| Some((&it.object, it.copy_in(name)?))).collect();
        copies.sort_by_key(|(object, copy)| (std::cmp::Reverse(copy.state), &object.namespace, &object.name));
        let copies_pager = Pager::new(address, "page", "copies", copies.len(), ROWS);
        let kept = fleet.status.kept.values().filter(|it| it.cluster == name && filter.matches_object(&it.object));
        let kept: Vec<_> = kept.collect();
        let kept_pager = Pager::new(address, "kept", "kept copies", kept.len(), ROWS);
        let page = ClusterPage {
            name,
            notices: notices(&fleet),
            details,
            copies: copies_pager.select(copies).map(|(object, copy)| (ObjectLink::new(object), copy)).collect(),
            kept: kept_pager.select(kept).collect(),
            copies_pager,
            kept_pager,
        };
        Page::new("Clusters", name, &page)
    })
    .await
}

impl Details {
    fn of(cluster: &Cluster) -> Self {
        let reported = cluster.status.clone().unwrap_or_default();
        let nodes = reported.node_summary.map(|nodes| format!("{} of {} Ready", nodes.ready_num, nodes.total_num));
        let mut facts = vec![
            ("Mode", format!("{:?}", cluster.spec.sync_mode)),
            ("Kubernetes", reported.kubernetes_version),
            ("Nodes", nodes.unwrap_or_default()),
            ("Provider", cluster.spec.provider.clone()),
            ("Region", cluster.spec.region.clone()),
            ("Zones", cluster.spec.zones.join(", ")),
            ("Remedies", reported.remedy_actions.join(", ")),
        ];
        facts.retain(|(_, value)| !value.is_empty());
        Self {
            status: ClusterStatus::of(cluster),
            facts,
            labels: cluster.metadata.labels.iter().flatten().map(|(key, value)| format!("{key}={value}")).collect(),
            conditions: reported.conditions.0,
            capacity: reported.resource_summary.as_ref().map(Usage::all).unwrap_or_default(),
        }
    }
}

impl Usage {
    fn all(summary: &ResourceSummary) -> Vec<Self> {
        let amount = |list: &ResourceList, name: &str| list.get(name)?.0.parse().ok().map(Quantity::to_f64);
        let resources =
            [("CPU", "cpu", "cores", 1.0), ("Memory", "memory", "GiB", f64::from(1 << 30)), ("Pods", "pods", "", 1.0)];
        let usage = |(resource, name, unit, scale): (&'static str, &str, &'static str, f64)| {
            let rounded = |amount: f64| (amount / scale * 10.0).round() / 10.0;
            let total = rounded(amount(&summary.allocatable, name)?);
            Some(Self { resource, used: rounded(amount(&summary.allocated, name).unwrap_or_default()), total, unit })
        };
        resources.into_iter().filter_map(usage).collect()
    }
}

fn ready_count(copy: &CopyStatus) -> String {
    ReadyCount::of(std::slice::from_ref(copy)).map(|count| count.to_string()).unwrap_or_default()
}

/// Whether True is good news is known only for the conditions that Keelson sets.
fn condition_badge(condition: &Condition) -> Badge {
    let tone = match condition.type_.as_str() {
        READY | COMPLETE_API_ENABLEMENTS | COMPLETE_WATCHES if condition.is_true() => Tone::Good,
        READY | COMPLETE_API_ENABLEMENTS | COMPLETE_WATCHES => Tone::Bad,
        _ => Tone::Neutral,
    };
    Badge::new(tone, format!("{:?}", condition.status))
}

fn brief(text: &str) -> String {
    shortened(text, MAX_TEXT_CHARS)
}
