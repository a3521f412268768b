//! A status report as tables and trees.

use keelson_core::object::ObjectId;
use keelson_inspect::status::{ClusterStatus, CopyStatus, PolicyStatus, Report, State, Workload};

use crate::{
    screen::{Cell, Page, Tone},
    target::short,
};

/// Where the text of a table's last column is cut, unless the output is wide.
const REASON_WIDTH: usize = 80;
const MOST_CLUSTERS: usize = 3;

pub(crate) fn tone(state: State) -> Tone {
    match state {
        State::Healthy => Tone::Good,
        _ if state <= State::RollingOut => Tone::Busy,
        _ => Tone::Bad,
    }
}

fn state(state: State) -> Cell {
    tone(state).of(format!("{state:?}"))
}

pub(super) fn draw(page: &mut Page, report: &Report, object: Option<&ObjectId>, namespace: &str, is_wide: bool) {
    if let [workload] = &report.workloads[..]
        && object.is_some_and(|id| id.same_object(&workload.object))
    {
        return tree(page, workload);
    }
    let view = Tables { is_wide, shows_namespaces: object.map_or(namespace, |id| &id.namespace).is_empty() };
    page.table(
        &["CLUSTER", "STATUS", "MODE", "VERSION", "TAINTS", "REASON"],
        report.clusters.iter().map(|it| view.cluster(it)).collect(),
    );
    let headings = ["NAMESPACE", "WORKLOAD", "STATUS", "READY", "CLUSTERS", "POLICY", "REASON"];
    page.table(&headings, report.workloads.iter().map(|it| view.workload(it)).collect());
    let headings = ["NAMESPACE", "POLICY", "PRIORITY", "MATCHED", "WON", "LOST", "FAULT"];
    page.table(&headings, report.policies.iter().map(|it| view.policy(it)).collect());
    let losses = report.policies.iter().filter(|_| object.is_some()).flat_map(|policy| &policy.losses);
    page.section(
        "Lost",
        losses.map(|it| vec![(&it.object).into(), format!("{} {}", it.winner, it.reason).into()]).collect(),
    );
}

fn tree(page: &mut Page, workload: &Workload) {
    let origin = match (&workload.policy, &workload.needed_by[..]) {
        (Some(policy), _) => format!("by {policy}"),
        (None, []) => String::new(),
        (None, parents) => format!("needed by {}", parents.join(", ")),
    };
    let summary = vec![
        Tone::Heading.of(&workload.object),
        state(workload.state),
        ready(&workload.copies, " ready"),
        Tone::Faint.of(origin),
    ];
    page.rows("", vec![summary]);
    if !workload.reason.is_empty() {
        page.line(format!("{}{}", if workload.copies.is_empty() { "" } else { "│ " }, workload.reason));
    }
    let rollout = workload.rollout.as_ref().filter(|rollout| rollout.is_open());
    let branch = |(index, copy): (usize, &CopyStatus)| {
        let fork = if index + 1 == workload.copies.len() { '└' } else { '├' };
        let step =
            rollout.and_then(|it| it.step(&copy.cluster)).map(|it| format!("{:?} in stage {}", it.state, it.stage));
        let reasons: Vec<_> = [Some(&copy.reason).filter(|it| !it.is_empty()), copy.drift.as_ref()]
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
    let counted = copies.iter().filter(|copy| copy.state != State::Removing || copies.len() == 1);
    let total = counted
        .filter_map(|copy| Some((copy.ready, copy.desired?)))
        .reduce(|a, b| (a.0.zip(b.0).map(|(a, b)| a.saturating_add(b)), a.1.saturating_add(b.1)));
    match total {
        Some((Some(ready), desired)) => format!("{ready}/{desired}{unit}").into(),
        Some((None, desired)) => format!("?/{desired}{unit}").into(),
        None => Cell::default(),
    }
}

struct Tables {
    is_wide: bool,
    shows_namespaces: bool,
}

impl Tables {
    fn clipped(&self, text: &str) -> Cell {
        match text.char_indices().nth(REASON_WIDTH).filter(|_| !self.is_wide) {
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
            ClusterStatus { is_leaving: true, .. } => Tone::Busy.of("Leaving"),
            ClusterStatus { is_ready: true, .. } => Tone::Good.of("Ready"),
            _ => Tone::Bad.of("NotReady"),
        };
        let (mode, taints) = (format!("{:?}", cluster.mode), cluster.taints.join(","));
        vec![
            (&cluster.name).into(),
            status,
            mode.into(),
            (&cluster.version).into(),
            self.clipped(&taints),
            self.clipped(&cluster.reason),
        ]
    }

    fn workload(&self, workload: &Workload) -> Vec<Cell> {
        let names: Vec<_> = workload.copies.iter().map(|copy| copy.cluster.as_str()).collect();
        let clusters = match names.len() {
            count if count > MOST_CLUSTERS && !self.is_wide => {
                format!("{} of {count} healthy", workload.copies.iter().filter(|it| it.state == State::Healthy).count())
            }
            _ => names.join(","),
        };
        let worst = workload.copies.iter().rfind(|copy| copy.state == workload.state && copy.state != State::Healthy);
        let said = |copy: &CopyStatus| {
            format!(
                "{}: {}",
                copy.cluster,
                copy.drift.as_ref().filter(|_| copy.reason.is_empty()).unwrap_or(&copy.reason)
            )
        };
        vec![
            self.namespace(&workload.object.namespace),
            short(&workload.object).into(),
            state(workload.state),
            ready(&workload.copies, ""),
            clusters.into(),
            self.if_wide(workload.policy.as_deref().unwrap_or_default()),
            self.clipped(&worst.map_or_else(|| workload.reason.clone(), said)),
        ]
    }

    fn policy(&self, policy: &PolicyStatus) -> Vec<Cell> {
        vec![
            self.namespace(&policy.namespace),
            format!("{}/{}", if policy.namespace.is_empty() { "cpp" } else { "pp" }, policy.name).into(),
            self.if_wide(policy.priority),
            policy.matched.into(),
            policy.won.into(),
            policy.lost.into(),
            self.clipped(policy.fault.as_deref().unwrap_or_default()),
        ]
    }
}
