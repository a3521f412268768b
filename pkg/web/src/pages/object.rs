//! One object: the way from its template to its pods, and why it is where it is.

use askama::Template;
use keelson_core::object::ObjectId;
use keelson_inspect::{
    Error,
    explain::{self, ClusterResult, Explanation, Outcome, OverrideEffect},
    removals::HeldCopy,
    status::{self, CopyStatus, ReadyCount, Workload},
};

use super::{
    Page,
    pods::{self, Pods},
};
use crate::{
    address::Address,
    components::{Badge, Notice, Pager, Tone},
    error::PageError,
    viewer::Viewer,
};

const COPIES: usize = 10;
const CLUSTERS: usize = 10;
const MAX_FINDINGS: usize = 10;

#[derive(Template)]
#[template(path = "object.html")]
struct ObjectPage<'a> {
    workload: &'a Workload,
    ready: Option<ReadyCount>,
    notices: Vec<Notice>,
    /// `None` if its template is gone, or the user may not read it.
    explanation: Option<&'a Explanation>,
    release: Option<Address>,
    branches: Vec<Branch<'a>>,
    branches_pager: Pager,
    clusters: Vec<&'a ClusterResult>,
    clusters_pager: Pager,
    kept: &'a [HeldCopy],
    /// Where its logs come from, if it has pods and they can be reached.
    logs: Option<Address>,
}

/// The part of the picture that leads to one cluster.
struct Branch<'a> {
    overrides: Vec<&'a OverrideEffect>,
    copy: &'a CopyStatus,
    ready: Option<ReadyCount>,
    pods: Option<Pods>,
}

pub(super) async fn show(viewer: &Viewer, address: &Address) -> Result<Page, PageError> {
    let hub = &viewer.hub;
    let id = address.object(hub)?;
    let settings = hub.settings().await?.unwrap_or_default();
    match explain::explain(hub, &settings, &id).await {
        Ok(explanation) => {
            let notices = explanation.gaps.iter().map(|gap| Notice::new(Tone::Neutral, "Limited", gap)).collect();
            render(viewer, address, &explanation.status, &explanation.kept, Some(&explanation), notices).await
        }
        // An approver may read bindings and no template, and copies can outlast their template.
        Err(error) if error.is_forbidden() || matches!(error, Error::NotFound { .. }) => {
            let report = status::of(hub, &id).await?;
            let Some(workload) = report.workloads.iter().find(|it| it.object.same_object(&id)) else {
                return Err(error.into());
            };
            let notice = Notice::new(Tone::Neutral, "Limited", &format!("Only its copies are shown: {error}"));
            render(viewer, address, workload, &report.kept, None, vec![notice]).await
        }
        Err(error) => Err(error.into()),
    }
}

async fn render(
    viewer: &Viewer,
    address: &Address,
    workload: &Workload,
    kept: &[HeldCopy],
    explanation: Option<&Explanation>,
    mut notices: Vec<Notice>,
) -> Result<Page, PageError> {
    let id = &workload.object;
    let mut copies: Vec<_> = workload.copies.iter().collect();
    copies.sort_by_key(|copy| std::cmp::Reverse(copy.state));
    let branches_pager = Pager::new(address, "page", "copies", copies.len(), COPIES);
    let copies: Vec<_> = branches_pager.select(copies).collect();

    let mut pods = None;
    if has_pods(id, workload) {
        match pods::read(viewer, id, &copies).await {
            Ok(found) => pods = Some(found),
            Err(cause) => notices.push(Notice::new(Tone::Neutral, "No pods or logs", &cause)),
        }
    }
    let logs = pods.is_some().then(|| Address::of_object("/logs", id));
    let overrides = explanation.map_or(&[][..], |explanation| &explanation.overrides);
    let branches = copies.into_iter().map(|copy| Branch {
        overrides: overrides.iter().filter(|effect| effect.cluster == copy.cluster).collect(),
        ready: ReadyCount::of(std::slice::from_ref(copy)),
        pods: pods.as_mut().and_then(|pods| pods.remove(&copy.cluster)),
        copy,
    });

    let mut clusters: Vec<_> = explanation.iter().flat_map(|explanation| &explanation.clusters).collect();
    clusters.sort_by_key(|cluster| (!cluster.is_chosen, &cluster.cluster));
    let clusters_pager = Pager::new(address, "clusters", "clusters", clusters.len(), CLUSTERS);
    let page = ObjectPage {
        workload,
        ready: ReadyCount::of(&workload.copies),
        notices,
        explanation,
        release: workload.rollout.as_ref().map(|_| Address::of_object("/release", id)),
        branches: branches.collect(),
        branches_pager,
        clusters: clusters_pager.select(clusters).collect(),
        clusters_pager,
        kept,
        logs,
    };
    Page::new("Fleet", id.to_string(), &page)
}

fn has_pods(id: &ObjectId, workload: &Workload) -> bool {
    !workload.copies.is_empty()
        && (matches!(id.gvk.kind.as_str(), "Pod" | "Job" | "CronJob") || ReadyCount::of(&workload.copies).is_some())
}

fn outcome_badge(outcome: &Outcome) -> Badge {
    match outcome {
        Outcome::Won => Badge::new(Tone::Good, "Won"),
        Outcome::Lost => Badge::new(Tone::Neutral, "Lost"),
        Outcome::Idle => Badge::new(Tone::Bad, "Idle"),
        Outcome::NearMiss => Badge::new(Tone::Warning, "Near miss"),
    }
}

fn choice_badge(cluster: &ClusterResult) -> Badge {
    if cluster.is_chosen { Badge::new(Tone::Good, "Chosen") } else { Badge::new(Tone::Neutral, "Dropped") }
}
