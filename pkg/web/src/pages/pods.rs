//! The pods of a workload's copies, read through the hub with the viewer's rights.

use std::{collections::BTreeMap, time::Duration};

use keelson_core::object::{ObjectExt, ObjectId};
use keelson_inspect::{
    members::{
        Member,
        pods::{self, PodQuery},
    },
    status::{CopyStatus, State},
};
use serde_json::Value;
use tokio::time::timeout;

use crate::{
    components::{Badge, Tone},
    viewer::Viewer,
};

/// A page doesn't wait longer than this for a member.
const MEMBER_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_PODS: usize = 8;

/// What one member has.
#[derive(Default)]
pub(super) struct Pods {
    /// Those that aren't ready come first.
    pub(super) shown: Vec<Pod>,
    pub(super) further: usize,
    /// Why they are not known.
    pub(super) gap: Option<String>,
}

pub(super) struct Pod {
    pub(super) name: String,
    pub(super) badge: Badge,
    pub(super) restarts: i64,
}

/// Each copy's pods, by its cluster. The error says why the hub leads to no member.
pub(super) async fn read(
    viewer: &Viewer,
    id: &ObjectId,
    copies: &[&CopyStatus],
) -> Result<BTreeMap<String, Pods>, String> {
    let members = viewer.members(Vec::new());
    members.require_proxy().await.map_err(|error| error.to_string())?;
    let query = PodQuery::of(id);
    let reads = copies.iter().map(async |copy| {
        let member = [Member::new(&copy.cluster, copy.state == State::Unreachable)];
        let pods = match timeout(MEMBER_TIMEOUT, members.pods(&member, &query)).await {
            Ok(mut found) => match found.answers.pop() {
                Some((_, pods)) => Pods::of(pods),
                None => Pods { gap: found.gaps.pop().map(|gap| with_hint(gap.cause)), ..Pods::default() },
            },
            Err(_) => Pods { gap: Some("it is slow to answer".into()), ..Pods::default() },
        };
        (copy.cluster.clone(), pods)
    });
    Ok(futures::future::join_all(reads).await.into_iter().collect())
}

fn with_hint(cause: String) -> String {
    if cause.contains(" is forbidden") { format!("{cause}. That takes a role in the member itself.") } else { cause }
}

impl Pods {
    fn of(mut pods: Vec<Value>) -> Self {
        pods.sort_by_key(pods::is_ready);
        let shown = pods.iter().take(MAX_PODS).map(Pod::of).collect();
        Self { shown, further: pods.len().saturating_sub(MAX_PODS), gap: None }
    }
}

impl Pod {
    fn of(pod: &Value) -> Self {
        let lists = ["initContainerStatuses", "containerStatuses"];
        let containers = || lists.iter().flat_map(|list| pod["status"][list].as_array()).flatten();
        let waiting = containers().find_map(|container| container["state"]["waiting"]["reason"].as_str());
        let badge = match (pod.str_at(&["status", "phase"]), waiting) {
            _ if pod.is_deleting() => Badge::new(Tone::Neutral, "Terminating"),
            _ if pods::is_ready(pod) => Badge::new(Tone::Good, "Ready"),
            (_, Some(reason @ ("ContainerCreating" | "PodInitializing"))) => Badge::new(Tone::Busy, reason),
            (_, Some(reason)) => Badge::new(Tone::Bad, reason),
            ("Succeeded", _) => Badge::new(Tone::Good, "Succeeded"),
            ("Failed", _) => Badge::new(Tone::Bad, "Failed"),
            ("Running", _) => Badge::new(Tone::Warning, "NotReady"),
            _ => Badge::new(Tone::Busy, "Pending"),
        };
        let restarts = containers()
            .map(|container| container["restartCount"].as_i64().unwrap_or_default())
            .fold(0, i64::saturating_add);
        Self { name: pod.name().into(), badge, restarts }
    }
}
