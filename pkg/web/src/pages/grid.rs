//! The grid of workloads by clusters.

use std::collections::BTreeSet;

use askama::{Template, filters::HtmlSafe};
use keelson_inspect::status::{ClusterStatuses, CopyStatus, ReadyCount, State, Tally, Workload};

use super::filter::Filter;
use crate::{
    address::Address,
    components::{Badge, ObjectLink, Pager, shortened},
};

const COLUMNS: usize = 50;
/// With no more clusters than this, each cell has room for words.
const MAX_ROOMY_COLUMNS: usize = 6;
/// A cell's tooltip is kept short, since a page can have 1,500 of them.
const MAX_HINT_CHARS: usize = 60;

#[derive(Template)]
#[template(path = "components/grid.html")]
pub(super) struct Grid {
    columns: Vec<Column>,
    rows: Vec<Row>,
    pager: Pager,
    is_roomy: bool,
    /// What each symbol on this page means.
    legend: Vec<Badge>,
    has_earlier_revision: bool,
}

impl HtmlSafe for Grid {}

struct Column {
    name: String,
    is_down: bool,
}

struct Row {
    link: ObjectLink,
    badge: Badge,
    ready: Option<ReadyCount>,
    cells: Vec<Option<Cell>>,
}

struct Cell {
    badge: Badge,
    is_on_earlier_revision: bool,
    ready: Option<ReadyCount>,
    hint: String,
}

impl Grid {
    pub(super) fn new(
        workloads: &[&Workload],
        clusters: &ClusterStatuses,
        tally: &Tally,
        filter: &Filter,
        address: &Address,
    ) -> Self {
        let mut names: BTreeSet<&String> = tally.by_cluster.keys().collect();
        if !filter.narrows() {
            names.extend(clusters.keys());
        }
        let mut names: Vec<_> = names.into_iter().filter(|name| filter.matches_cluster(name)).collect();
        let is_down = |name: &str| clusters.get(name).is_some_and(|cluster| !cluster.is_ready);
        if names.len() > COLUMNS {
            let has_failure = |name: &str| tally.by_cluster.get(name).is_some_and(|counts| counts.failing > 0);
            names.sort_by_cached_key(|name| (!is_down(name), !has_failure(name)));
        }
        let pager = Pager::new(address, "clusters", "clusters", names.len(), COLUMNS);
        let columns: Vec<_> =
            pager.select(names).map(|name| Column { name: name.clone(), is_down: is_down(name) }).collect();

        let mut states = BTreeSet::<State>::new();
        let mut rows = Vec::new();
        for workload in workloads {
            let copies = columns.iter().map(|column| workload.copy_in(&column.name));
            let copies = copies.inspect(|copy| states.extend(copy.map(|copy| copy.state)));
            rows.push(Row {
                link: ObjectLink::new(&workload.object),
                badge: Badge::of_state(workload.state),
                ready: ReadyCount::of(&workload.copies),
                cells: copies.map(|copy| copy.map(Cell::of)).collect(),
            });
        }
        Self {
            is_roomy: columns.len() <= MAX_ROOMY_COLUMNS,
            legend: states.into_iter().map(Badge::of_state).collect(),
            has_earlier_revision: rows.iter().flat_map(|row| &row.cells).flatten().any(|it| it.is_on_earlier_revision),
            columns,
            rows,
            pager,
        }
    }
}

impl Cell {
    fn of(copy: &CopyStatus) -> Self {
        let badge = Badge::of_state(copy.state);
        let mut hint = badge.label.clone();
        if copy.is_on_earlier_revision {
            hint += ", on an earlier revision";
        }
        if !copy.cause().is_empty() && copy.state != State::Unreachable {
            hint = shortened(&format!("{hint}: {}", copy.cause()), MAX_HINT_CHARS);
        }
        let ready = ReadyCount::of(std::slice::from_ref(copy));
        Self { badge, is_on_earlier_revision: copy.is_on_earlier_revision, ready, hint }
    }
}
