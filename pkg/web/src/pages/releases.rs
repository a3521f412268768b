//! The list of releases, and the words and colours of a rollout.

use std::collections::HashSet;

use askama::{Template, filters::HtmlSafe};
use keelson_core::rollout::{Phase, Rollout, State, Step};
use keelson_inspect::status::{self, FleetStatus, Workload};

use super::{Page, filter::Filter, fleet::notices};
use crate::{
    address::Address,
    components::{Badge, Notice, ObjectLink, Pager, Tone, shortened},
    error::PageError,
    site::Site,
    viewer::Viewer,
};

const ROWS: usize = 30;
const MAX_MESSAGE_CHARS: usize = 300;

#[derive(Template)]
#[template(path = "releases.html")]
struct ReleasesPage<'a> {
    filter: &'a Filter,
    notices: Vec<Notice>,
    rows: Vec<ReleaseRow>,
    pager: Pager,
}

#[derive(Template)]
#[template(path = "components/release_row.html")]
pub(super) struct ReleaseRow {
    link: ObjectLink,
    badge: Badge,
    message: String,
    stages: Vec<StageProgress>,
}

impl HtmlSafe for ReleaseRow {}

/// How far one stage has come.
pub(super) struct StageProgress {
    pub(super) name: String,
    pub(super) badge: Badge,
    pub(super) passed: usize,
    pub(super) total: usize,
}

pub(super) async fn list(site: &Site, viewer: &Viewer, address: &Address) -> Result<Page, PageError> {
    let filter = Filter::of(address)?;
    site.with_fleet(viewer, &filter.namespace, |fleet| {
        let mut releases = open(fleet.status, &filter);
        // The worst workload of each comes first, and stands for it.
        let complete = fleet.status.workloads().filter(|workload| !workload.has_open_rollout());
        releases.extend(one_of_each_release(complete, &filter));
        let pager = Pager::new(address, "page", "releases", releases.len(), ROWS);
        let rows = pager.select(releases).filter_map(ReleaseRow::of).collect();
        Page::new("Releases", "Releases", &ReleasesPage { filter: &filter, notices: notices(&fleet), rows, pager })
    })
    .await
}

/// One workload of each release that is not complete. Those that wait for approval come first.
pub(super) fn open<'a>(fleet: &'a FleetStatus, filter: &Filter) -> Vec<&'a Workload> {
    let mut open = one_of_each_release(fleet.workloads_with_open_rollouts(), filter);
    open.sort_by_key(|workload| workload.rollout.as_ref().is_none_or(|rollout| rollout.awaiting.is_none()));
    open
}

fn one_of_each_release<'a>(workloads: impl Iterator<Item = &'a Workload>, filter: &Filter) -> Vec<&'a Workload> {
    let mut seen = HashSet::new();
    workloads
        .filter(|it| it.release.as_ref().is_some_and(|release| filter.matches(it) && seen.insert(release)))
        .collect()
}

impl ReleaseRow {
    pub(super) fn of(workload: &Workload) -> Option<Self> {
        let rollout = workload.rollout.as_ref()?;
        let problem = &rollout.record.problem;
        let (badge, message) = match rollout.phase {
            _ if !problem.is_empty() => (Badge::new(Tone::Bad, "Stalled"), problem.as_str()),
            Phase::Complete if workload.state != status::State::Healthy => {
                (Badge::of_state(workload.state), "It is placed, and not healthy.")
            }
            _ => (phase_badge(rollout), rollout.message.as_str()),
        };
        Some(Self {
            link: ObjectLink::to_release(workload.release.as_ref()?),
            badge,
            message: shortened(message, MAX_MESSAGE_CHARS),
            stages: stages(rollout).map(|steps| StageProgress::of(rollout, steps)).collect(),
        })
    }
}

/// The steps of each stage that has any, in order.
pub(super) fn stages(rollout: &Rollout) -> impl Iterator<Item = &[Step]> {
    rollout.steps.chunk_by(|one, next| one.stage == next.stage)
}

impl StageProgress {
    pub(super) fn of(rollout: &Rollout, steps: &[Step]) -> Self {
        let name = steps.first().map(|step| step.stage.clone()).unwrap_or_default();
        let count = |state| steps.iter().filter(|step| step.state == state).count();
        let is_done = |step: &Step| step.state == State::Passed || step.is_deferred();
        let badge = match rollout.phase {
            _ if count(State::Failed) > 0 => Badge::new(Tone::Bad, "Failed"),
            Phase::RolledBack if count(State::Waiting) < steps.len() => Badge::new(Tone::Neutral, "Undone"),
            _ if steps.iter().all(Step::is_deferred) => Badge::new(Tone::Neutral, "Deferred"),
            _ if steps.iter().all(is_done) => Badge::new(Tone::Good, "Passed"),
            _ if rollout.awaiting.as_ref() == Some(&name) => Badge::new(Tone::Warning, "Needs approval"),
            _ if count(State::Waiting) < steps.len() => Badge::new(Tone::Busy, "Under way"),
            _ => Badge::new(Tone::Neutral, "Waiting"),
        };
        Self { name, badge, passed: count(State::Passed), total: steps.len() }
    }
}

pub(super) fn phase_badge(rollout: &Rollout) -> Badge {
    match rollout.phase {
        Phase::Halted => Badge::new(Tone::Bad, "Halted"),
        Phase::RolledBack => Badge::of_state(status::State::RolledBack),
        Phase::Complete => Badge::new(Tone::Good, "Complete"),
        Phase::Progressing if rollout.paused => Badge { symbol: "‖", ..Badge::new(Tone::Neutral, "Paused") },
        Phase::Progressing if rollout.awaiting.is_some() => Badge::new(Tone::Warning, "Needs approval"),
        Phase::Progressing => Badge::new(Tone::Busy, "Progressing"),
    }
}
