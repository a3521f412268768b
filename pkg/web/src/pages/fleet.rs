//! The first page: what is wrong, what is rolling out, and then every workload in every cluster.

use std::borrow::Cow;

use askama::Template;
use keelson_inspect::status::{State, Tally, Workload};

use super::{
    Page,
    filter::{ATTENTION, Filter},
    grid::Grid,
    problems::Problems,
    releases::{self, ReleaseRow},
};
use crate::{
    address::Address,
    components::{Badge, Notice, Pager, Tone},
    error::PageError,
    site::{Site, VisibleFleet},
    viewer::Viewer,
};

const ROWS: usize = 30;
const MAX_RELEASES: usize = 3;
const MAX_UNREADABLE: usize = 5;

#[derive(Template)]
#[template(path = "fleet.html")]
struct FleetPage<'a> {
    filter: &'a Filter,
    /// The namespace that is shown, or empty.
    namespace: &'a str,
    notices: Vec<Notice>,
    tiles: Vec<Tile>,
    problems: Problems,
    releases: Vec<ReleaseRow>,
    /// The states that some workload has, each as a link to just those.
    states: Vec<StateLink>,
    all_states: Address,
    grid: Grid,
    rows: Pager,
}

struct Tile {
    label: &'static str,
    count: usize,
    /// What the count is a part of.
    total: Option<usize>,
    tone: Tone,
    address: Address,
}

struct StateLink {
    badge: Badge,
    count: usize,
    address: Address,
}

pub(super) async fn show(site: &Site, viewer: &Viewer, address: &Address) -> Result<Page, PageError> {
    let filter = Filter::of(address)?;
    site.with_fleet(viewer, &filter.namespace, |fleet| render(&fleet, &filter, address)).await
}

fn render(fleet: &VisibleFleet, filter: &Filter, address: &Address) -> Result<Page, PageError> {
    let status = fleet.status;
    let matching = || status.workloads().filter(|workload| filter.matches(workload));
    // Without a filter, nothing here takes longer for a larger fleet.
    let tally = if filter.narrows() { Cow::Owned(Tally::of(matching())) } else { Cow::Borrowed(status.tally()) };
    let has_state = filter.matches_state();
    let shown = || matching().filter(|workload| has_state(workload));
    let total = if filter.state.is_empty() { tally.workloads() } else { shown().count() };
    let rows = Pager::new(address, "page", "workloads", total, ROWS);
    let workloads: Vec<&Workload> = rows.select(shown()).collect();

    let first_page = address.with("page", "");
    let problems = Problems::of(fleet, filter, &first_page);
    let open = releases::open(status, filter);
    let states = tally.by_state.iter().rev().filter(|(_, count)| **count > 0).map(|(state, count)| StateLink {
        badge: Badge::of_state(*state),
        count: *count,
        address: first_page.with("state", &format!("{state:?}")),
    });
    let page = FleetPage {
        filter,
        namespace: fleet.namespace,
        notices: notices(fleet),
        tiles: tiles(fleet, &tally, problems.total, open.len(), &first_page),
        releases: open.iter().take(MAX_RELEASES).filter_map(|it| ReleaseRow::of(it)).collect(),
        states: states.collect(),
        all_states: first_page.with("state", ""),
        grid: Grid::new(&workloads, &status.clusters, &tally, filter, address),
        problems,
        rows,
    };
    let title = match page.problems.total {
        0 => "Fleet".into(),
        count => format!("({count}) Fleet"),
    };
    Page::new("Fleet", title, &page)
}

/// What makes a page about the fleet less than the whole truth.
pub(super) fn notices(fleet: &VisibleFleet) -> Vec<Notice> {
    let mut notices = Vec::from_iter(fleet.staleness.iter().map(|cause| Notice::new(Tone::Bad, "Out of date", cause)));
    notices.extend(fleet.unreadable.iter().take(MAX_UNREADABLE).map(|it| Notice::new(Tone::Bad, "Left out", it)));
    if !fleet.status.gaps.is_empty() {
        let text = "This shows what your rights on the hub let you read, which may leave out the clusters' own state.";
        notices.push(Notice::new(Tone::Neutral, "Limited", text));
    }
    notices
}

fn tiles(fleet: &VisibleFleet, tally: &Tally, problems: usize, releases: usize, address: &Address) -> Vec<Tile> {
    let of_all = |label, count, total, address| Tile {
        label,
        count,
        total: Some(total),
        tone: if count == total { Tone::Good } else { Tone::Warning },
        address,
    };
    let in_namespace = |path| Address::new(path).with("namespace", fleet.namespace);
    let clusters = &fleet.status.clusters;
    let mut tiles = vec![Tile {
        label: "Need attention",
        count: problems,
        total: None,
        tone: if problems == 0 { Tone::Good } else { Tone::Bad },
        address: address.with("state", ATTENTION),
    }];
    if !clusters.is_empty() {
        let ready = clusters.values().filter(|cluster| cluster.is_ready).count();
        tiles.push(of_all("Clusters ready", ready, clusters.len(), in_namespace("/clusters")));
    }
    let healthy = tally.by_state.get(&State::Healthy).copied().unwrap_or_default();
    tiles.push(of_all("Workloads healthy", healthy, tally.workloads(), address.with("state", "Healthy")));
    tiles.push(Tile {
        label: "Open releases",
        count: releases,
        total: None,
        tone: if releases == 0 { Tone::Neutral } else { Tone::Busy },
        address: in_namespace("/releases"),
    });
    tiles
}
