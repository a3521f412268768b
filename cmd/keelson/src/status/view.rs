//! A status report as tables and trees.

use std::collections::HashMap;

use keelson_core::{envelope, object::ObjectId, removal, rollout::Step};
use keelson_inspect::{
    removals::HeldCopy,
    status::{ClusterStatus, CopyStatus, FeatureStatus, PolicyStatus, ReadyCount, Report, State, Workload},
};

use crate::{
    screen::{Cell, CellStyle, Page},
    target::short_name,
};

/// Where the text of a table's last column is cut, unless the output is wide.
const REASON_WIDTH: usize = 80;
/// A workload in more clusters than this gets a count in place of their names, unless the output is wide.
const MAX_NAMED_CLUSTERS: usize = 3;

pub(crate) fn state_style(state: State) -> CellStyle {
    match state {
        State::Healthy => CellStyle::Success,
        _ if state.is_failure() => CellStyle::Failure,
        _ => CellStyle::Pending,
    }
}

fn state(state: State) -> Cell {
    state_style(state).cell(format!("{state:?}"))
}

pub(super) fn draw(page: &mut Page, report: &Report, object: Option<&ObjectId>, namespace: &str, is_wide: bool) {
    let view = Tables { is_wide, shows_namespaces: object.map_or(namespace, |id| &id.namespace).is_empty() };
    if let [workload] = &report.workloads[..]
        && object.is_some_and(|id| {
            id.same_object(&workload.object) || envelope::is_envelope_kind(&id.gvk.api_version, &id.gvk.kind)
        })
    {
        tree(page, workload);
        view.features(page, &report.features);
        return kept(page, &report.kept);
    }
    page.table(
        &["CLUSTER", "STATUS", "MODE", "VERSION", "TAINTS", "REMEDIES", "REASON"],
        report.clusters.iter().map(|cluster| view.cluster(cluster)).collect(),
    );
    let headings = ["NAMESPACE", "WORKLOAD", "STATUS", "READY", "CLUSTERS", "POLICY", "REASON"];
    page.table(&headings, report.workloads.iter().map(|workload| view.workload(workload)).collect());
    view.features(page, &report.features);
    kept(page, &report.kept);
    let headings = ["NAMESPACE", "POLICY", "PRIORITY", "MATCHED", "WON", "LOST", "FAULT"];
    page.table(&headings, report.policies.iter().map(|policy| view.policy(policy)).collect());
    if object.is_some() {
        let losses = report.policies.iter().flat_map(|policy| &policy.losses);
        let rows = losses.map(|loss| vec![(&loss.object).into(), format!("{} {}", loss.winner, loss.reason).into()]);
        page.section("Lost", rows.collect());
    }
}

fn kept(page: &mut Page, copies: &[HeldCopy]) {
    let row = |copy: &HeldCopy| {
        vec![
            (&copy.object.namespace).into(),
            short_name(&copy.object).into(),
            CellStyle::Pending.cell(format!("{:?}", copy.state)),
            (&copy.cluster).into(),
            (&copy.reason).into(),
        ]
    };
    page.table(&["NAMESPACE", "UNWANTED COPY", "STATUS", "CLUSTER", "REASON"], copies.iter().map(row).collect());
    if copies.iter().any(|copy| copy.state != removal::State::Waiting) {
        page.line(CellStyle::Dim.cell("keelson withdraw lets go of these."));
    }
}

fn tree(page: &mut Page, workload: &Workload) {
    let origin = match (&workload.policy, &workload.needed_by[..]) {
        (Some(policy), _) => format!("by {policy}"),
        (None, []) => String::new(),
        (None, parents) => format!("needed by {}", parents.join(", ")),
    };
    let origin =
        origin + &workload.envelope.as_ref().map(|name| format!(", in the envelope {name}")).unwrap_or_default();
    let summary = vec![
        CellStyle::Heading.cell(&workload.object),
        state(workload.state),
        ready(&workload.copies, " ready"),
        CellStyle::Dim.cell(origin),
    ];
    page.rows("", vec![summary]);
    if !workload.reason.is_empty() {
        page.line(format!("{}{}", if workload.copies.is_empty() { "" } else { "│ " }, workload.reason));
    }
    let rollout = workload.rollout.as_ref().filter(|it| it.is_open() || it.deferred_clusters().next().is_some());
    let steps: HashMap<&str, &Step> =
        rollout.iter().flat_map(|it| &it.steps).map(|it| (it.cluster.as_str(), it)).collect();
    let branch = |(index, copy): (usize, &CopyStatus)| {
        let fork = if index + 1 == workload.copies.len() { '└' } else { '├' };
        let step = steps.get(copy.cluster.as_str());
        let state_of = |step: &Step| if step.is_deferred() { "Deferred".into() } else { format!("{:?}", step.state) };
        let step = step.map(|step| format!("{} in stage {}", state_of(step), step.stage));
        let reasons: Vec<_> = [Some(&copy.reason).filter(|reason| !reason.is_empty()), copy.drift.as_ref()]
            .into_iter()
            .flatten()
            .cloned()
            .collect();
        let counts = ready(std::slice::from_ref(copy), " ready");
        vec![
            format!("{fork}─ {}", copy.cluster).into(),
            state(copy.state),
            counts,
            step.unwrap_or_default().into(),
            reasons.join("; ").into(),
        ]
    };
    page.rows("", workload.copies.iter().enumerate().map(branch).collect());
}

fn ready(copies: &[CopyStatus], unit: &str) -> Cell {
    ReadyCount::of(copies).map(|count| format!("{count}{unit}").into()).unwrap_or_default()
}

struct Tables {
    is_wide: bool,
    shows_namespaces: bool,
}

impl Tables {
    fn truncated(&self, text: &str) -> Cell {
        if self.is_wide {
            return text.into();
        }
        match text.char_indices().nth(REASON_WIDTH) {
            Some((end, _)) => format!("{}…", &text[..end]).into(),
            None => text.into(),
        }
    }

    fn if_wide(&self, text: impl Into<Cell>) -> Cell {
        if self.is_wide { text.into() } else { Cell::default() }
    }

    fn namespace(&self, name: &str) -> Cell {
        if self.shows_namespaces { name.into() } else { Cell::default() }
    }

    fn cluster(&self, cluster: &ClusterStatus) -> Vec<Cell> {
        let status = match cluster {
            ClusterStatus { is_leaving: true, .. } => CellStyle::Pending.cell("Leaving"),
            ClusterStatus { is_ready: true, .. } => CellStyle::Success.cell("Ready"),
            _ => CellStyle::Failure.cell("NotReady"),
        };
        let mode = format!("{:?}", cluster.mode);
        let taints = cluster.taints.join(",");
        vec![
            (&cluster.name).into(),
            status,
            mode.into(),
            (&cluster.version).into(),
            self.truncated(&taints),
            cluster.remedy_actions.join(",").into(),
            self.truncated(&cluster.reason),
        ]
    }

    fn workload(&self, workload: &Workload) -> Vec<Cell> {
        let names: Vec<_> = workload.copies.iter().map(|copy| copy.cluster.as_str()).collect();
        let clusters = match names.len() {
            count if count > MAX_NAMED_CLUSTERS && !self.is_wide => {
                let healthy = workload.copies.iter().filter(|copy| copy.state == State::Healthy).count();
                format!("{healthy} of {count} healthy")
            }
            _ => names.join(","),
        };
        let worst = workload.copies.iter().rfind(|copy| copy.state == workload.state && copy.state != State::Healthy);
        let message = |copy: &CopyStatus| format!("{}: {}", copy.cluster, copy.cause());
        vec![
            self.namespace(&workload.object.namespace),
            short_name(&workload.object).into(),
            state(workload.state),
            ready(&workload.copies, ""),
            clusters.into(),
            self.if_wide(workload.policy.as_deref().unwrap_or_default()),
            self.truncated(&worst.map_or_else(|| workload.reason.clone(), message)),
        ]
    }

    fn features(&self, page: &mut Page, features: &[FeatureStatus]) {
        let row = |feature: &FeatureStatus| {
            vec![
                self.namespace(&feature.object.namespace),
                short_name(&feature.object).into(),
                if feature.problem.is_some() {
                    CellStyle::Failure.cell("Failing")
                } else {
                    CellStyle::Success.cell("Active")
                },
                feature.target.as_ref().map(short_name).unwrap_or_default().into(),
                self.truncated(feature.problem.as_ref().unwrap_or(&feature.summary)),
            ]
        };
        page.table(&["NAMESPACE", "CONTROL", "STATUS", "TARGET", "DETAIL"], features.iter().map(row).collect());
    }

    fn policy(&self, policy: &PolicyStatus) -> Vec<Cell> {
        vec![
            self.namespace(&policy.namespace),
            format!("{}/{}", if policy.namespace.is_empty() { "cpp" } else { "pp" }, policy.name).into(),
            self.if_wide(policy.priority),
            policy.matched.into(),
            policy.won.into(),
            policy.lost.into(),
            self.truncated(policy.fault.as_deref().unwrap_or_default()),
        ]
    }
}
