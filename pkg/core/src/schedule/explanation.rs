//! Why each cluster was dropped or chosen. The reasons become text only when someone asks for it.

use std::{collections::BTreeMap, fmt};

use keelson_api::{meta::Taint, policy::SpreadField};

use super::filter::effect_of;

/// The most names, reasons or groups that a message lists.
pub(super) const MAX_LISTED: usize = 5;

/// The result of trying one affinity group.
#[derive(Clone, Debug, PartialEq)]
pub struct GroupAttempt<'a> {
    /// `None` for a placement without `clusterAffinities`.
    pub group: Option<&'a str>,
    /// One result for each Cluster, sorted by name.
    pub results: Vec<ClusterResult<'a>>,
    /// Why the group could not take the binding.
    pub failure: Option<GroupFailure>,
}

/// What the scheduler made of one cluster.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ClusterResult<'a> {
    pub cluster: &'a str,
    pub reason: Reason<'a>,
    /// How many more replicas the cluster has room for, if the placement goes by capacity.
    pub free: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason<'a> {
    Terminating,
    NotSelected,
    NotAllowed,
    Evicting,
    /// A spread constraint goes by a field that the cluster doesn't have.
    Lacks(SpreadField),
    /// Holds the apiVersion and the kind.
    NotServing([&'a str; 2]),
    Tainted(&'a Taint),
    AwayFromGroup,
    TakenByGroup,
    /// The cluster passed the filters, but its group ended in a [`GroupFailure`].
    Fits,
    OutsideSpread,
    NoShare,
    Chosen,
    /// The cluster is a target, and nothing called for a new decision.
    Stays,
    /// The cluster is not a target, and nothing called for a new decision.
    NotConsidered,
}

/// Why an affinity group could not take a binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GroupFailure {
    NothingFits,
    /// A spread constraint asks for more clusters or regions than can be had.
    TooFew {
        by: SpreadField,
        wanted: usize,
    },
    InsufficientCapacity,
}

impl Reason<'_> {
    /// Whether a filter ruled the cluster out.
    pub fn is_rejection(self) -> bool {
        use Reason::*;
        matches!(
            self,
            Terminating
                | NotSelected
                | NotAllowed
                | Evicting
                | Lacks(_)
                | NotServing(_)
                | Tainted(_)
                | AwayFromGroup
                | TakenByGroup
        )
    }
}

/// Worded to follow the cluster's name.
impl fmt::Display for Reason<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Terminating => f.write_str("being deleted"),
            Self::NotSelected => f.write_str("not selected by clusterAffinity"),
            Self::NotAllowed => f.write_str("not among the clusters that its namespace may use"),
            Self::Evicting => f.write_str("this object is being evicted from it"),
            Self::Lacks(field) => write!(f, "no {} to spread by", noun(*field)),
            Self::NotServing([api_version, kind]) => {
                write!(f, "not known to serve {} {}", clipped(api_version), clipped(kind))
            }
            Self::Tainted(taint) => write!(f, "untolerated taint {}:{}", clipped(&taint.key), effect_of(taint)),
            Self::AwayFromGroup => f.write_str("it lacks a workload of the same affinity group"),
            Self::TakenByGroup => f.write_str("it has a workload of the same anti-affinity group"),
            Self::Fits => f.write_str("fits"),
            Self::OutsideSpread => f.write_str("outranked under spreadConstraints"),
            Self::NoShare => f.write_str("no replica falls to it"),
            Self::Chosen => f.write_str("chosen"),
            Self::Stays => f.write_str("chosen earlier"),
            Self::NotConsidered => f.write_str("the earlier decision stands"),
        }
    }
}

impl GroupAttempt<'_> {
    /// Says what stood in the way, at a bounded length. `unknown` are the group's names that no Cluster has.
    ///
    /// The text gives no figure for free capacity, or every pod that starts would change the message.
    pub(super) fn explain(&self, replicas: i32, unknown: &[&str]) -> String {
        let mut fitting = Vec::new();
        let mut rejected = BTreeMap::<_, Vec<_>>::new();
        for run in self.results.chunk_by(|left, right| left.reason == right.reason) {
            let names = match run[0].reason {
                reason if reason.is_rejection() => rejected.entry(reason.to_string()).or_default(),
                _ => &mut fitting,
            };
            names.extend(run.iter().map(|result| result.cluster));
        }

        let mut text = self.group.map(|name| format!("Group {}: ", clipped(name))).unwrap_or_default();
        text += &match self.failure {
            Some(GroupFailure::InsufficientCapacity) => {
                let wanted = if replicas > 0 { format!("{replicas} replicas") } else { "its components".into() };
                format!(
                    "There is too little free capacity for {wanted} in {}. Add some, or ask for less.",
                    list_names(&fitting)
                )
            }
            Some(GroupFailure::TooFew { by, wanted }) => {
                format!(
                    "spreadConstraints need {wanted} {}s, which can't be had from {}.",
                    noun(by),
                    list_names(&fitting)
                )
            }
            _ if self.results.is_empty() => "No cluster fits, because none has joined.".into(),
            _ => "No cluster fits.".into(),
        };
        if !unknown.is_empty() {
            text += &format!(" No Cluster is named {}: check clusterNames.", list_names(unknown));
        }
        let mut reasons: Vec<_> = rejected
            .iter()
            .take(MAX_LISTED)
            .map(|(reason, names)| format!("{} ({reason})", list_names(names)))
            .collect();
        let unlisted: usize = rejected.values().skip(MAX_LISTED).map(Vec::len).sum();
        if unlisted > 0 {
            reasons.push(format!("{unlisted} more for other reasons"));
        }
        if !reasons.is_empty() {
            text += &format!(" Ruled out: {}.", reasons.join("; "));
        }
        text
    }
}

fn noun(field: SpreadField) -> &'static str {
    match field {
        SpreadField::Cluster => "cluster",
        SpreadField::Region => "region",
        SpreadField::Zone => "zone",
        SpreadField::Provider => "provider",
    }
}

/// The first few names, and how many more there are.
pub(crate) fn list_names(names: &[impl AsRef<str>]) -> String {
    let first = names.iter().take(MAX_LISTED).map(|name| clipped(name.as_ref())).collect::<Vec<_>>().join(", ");
    if names.len() > MAX_LISTED { format!("{first} and {} more", names.len() - MAX_LISTED) } else { first }
}

fn clipped(text: &str) -> &str {
    &text[..text.floor_char_boundary(64)]
}
