//! Asks a member how it is, and writes the answer to its Cluster's status when it has changed.

use std::{sync::Arc, time::Duration};

use keelson_api::{
    cluster::{ApiEnablement, COMPLETE_API_ENABLEMENTS, Cluster, ClusterStatus, READY, ServedResource},
    meta::Condition,
};
use keelson_runtime::{
    api::{self, Part},
    client::Connection,
    discovery::{Catalog, Discovery},
};
use serde::Deserialize;
use tokio::time::{Instant, timeout};

use crate::{
    ClusterTiming,
    hub::{Hub, now},
};

const DEADLINE: Duration = Duration::from_secs(10);

pub(super) enum Finding {
    /// The version and the APIs, as far as they could be read.
    Healthy {
        version: Option<String>,
        catalog: Option<Arc<Catalog>>,
    },
    Unhealthy {
        reason: &'static str,
        message: String,
    },
}

impl Finding {
    pub(super) fn without_access(cause: &str) -> Self {
        Self::Unhealthy { reason: "StatusCollectionFailed", message: format!("The member can't be called: {cause}.") }
    }
}

pub(super) async fn examine(member: &Connection, discovery: &Discovery) -> Finding {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Version {
        git_version: String,
    }
    let health = async {
        match api::get(member, "/readyz", "*/*").await {
            Err(error) if error.is_not_found() => api::get(member, "/healthz", "*/*").await,
            answer => answer,
        }
    };
    let unhealthy = |reason, cause: String| Finding::Unhealthy {
        reason,
        message: format!("The API server at {}: {cause}.", member.url()),
    };
    match timeout(DEADLINE, health).await {
        Ok(Ok(_)) => {}
        Ok(Err(error)) if error.refusal().is_some_and(|refusal| refusal.code >= 500) => {
            return unhealthy("ClusterNotReady", "it says that it is not ready".into());
        }
        Ok(Err(error)) => return unhealthy("ClusterNotReachable", error.to_string()),
        Err(_) => return unhealthy("ClusterNotReachable", format!("no answer within {} s", DEADLINE.as_secs())),
    }
    let (version, catalog) = futures::join!(
        timeout(DEADLINE, api::get(member, "/version", "application/json")),
        timeout(DEADLINE, discovery.fresh(Duration::ZERO))
    );
    let version = version.ok().and_then(|body| serde_json::from_slice::<Version>(&body.ok()?).ok());
    Finding::Healthy { version: version.map(|version| version.git_version), catalog: catalog.ok().and_then(Result::ok) }
}

/// Lets the Ready condition flip only once the findings have said so for a threshold's length.
#[derive(Default)]
pub(super) struct Reporter {
    /// Since when the findings have contradicted the condition.
    dissent_since: Option<Instant>,
}

impl Reporter {
    /// `started` is when the examination began.
    pub(super) async fn report(
        &mut self,
        hub: &Hub,
        name: &str,
        finding: &Finding,
        started: Instant,
    ) -> Result<(), api::Error> {
        let Some(old) = hub.cluster(name) else { return Ok(()) };
        let status = self.status(old.status.clone().unwrap_or_default(), finding, started, &hub.options.clusters);
        if old.status.as_ref() != Some(&status) {
            hub.caches
                .clusters
                .update(Part::Status, &old, &Cluster { status: Some(status), ..Cluster::clone(&old) })
                .await?;
        }
        Ok(())
    }

    fn status(
        &mut self,
        mut status: ClusterStatus,
        finding: &Finding,
        started: Instant,
        timing: &ClusterTiming,
    ) -> ClusterStatus {
        let (ready, threshold) = match finding {
            Finding::Healthy { .. } => {
                (Condition::new(READY, true, "ClusterReady", "The API server answers."), timing.success_threshold)
            }
            Finding::Unhealthy { reason, message } => {
                (Condition::new(READY, false, reason, message), timing.failure_threshold)
            }
        };
        // A cluster that has never answered has no past to steady it against.
        let dissents = !status.kubernetes_version.is_empty() && status.conditions.is_true(READY) != ready.is_true();
        self.dissent_since = dissents.then(|| self.dissent_since.unwrap_or(started));
        if self.dissent_since.is_some_and(|since| since.elapsed() < threshold) {
            return status;
        }
        match finding {
            Finding::Unhealthy { .. } => status.conditions.set(ready, now()),
            Finding::Healthy { version, catalog } => {
                status.conditions.set_unless_equivalent(ready, now());
                if let Some(version) = version {
                    status.kubernetes_version.clone_from(version);
                }
                list_apis(&mut status, catalog.as_deref());
            }
        }
        status
    }
}

/// A group that can't be read keeps its last known kinds: gone from the list, it would look uninstalled.
fn list_apis(status: &mut ClusterStatus, catalog: Option<&Catalog>) {
    let incomplete = |reason, message: String| Condition::new(COMPLETE_API_ENABLEMENTS, false, reason, message);
    let Some(catalog) = catalog else {
        let reason = if status.api_enablements.is_empty() { "Empty" } else { "Partial" };
        return status
            .conditions
            .set(incomplete(reason, "Discovery failed, so the list is the last one known.".into()), now());
    };
    let known = std::mem::take(&mut status.api_enablements);
    for version in catalog.versions() {
        let last = known.iter().find(|it| !version.readable && it.group_version == version.api_version).cloned();
        let kinds = version
            .kinds
            .iter()
            .map(|it| ServedResource { name: it.resource.plural.clone(), kind: it.resource.kind.clone() });
        let mut listed = last.unwrap_or_else(|| ApiEnablement {
            group_version: version.api_version.clone(),
            resources: kinds.collect(),
        });
        listed.resources.sort_by(|a, b| a.name.cmp(&b.name));
        status.api_enablements.push(listed);
    }
    status.api_enablements.sort_by(|a, b| a.group_version.cmp(&b.group_version));
    let unreadable: Vec<&str> =
        catalog.versions().filter(|it| !it.readable).map(|it| it.api_version.as_str()).collect();
    match unreadable.is_empty() {
        true => status.conditions.set_unless_equivalent(
            Condition::new(COMPLETE_API_ENABLEMENTS, true, "Complete", "Every API group was read."),
            now(),
        ),
        false => status
            .conditions
            .set(incomplete("Partial", format!("These can't be read: {}.", unreadable.join(", "))), now()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn ready_flips_only_after_an_unbroken_threshold() {
        let timing = ClusterTiming {
            success_threshold: Duration::from_secs(10),
            failure_threshold: Duration::from_secs(20),
            ..Default::default()
        };
        let (mut reporter, mut status, mut seen) = (Reporter::default(), ClusterStatus::default(), String::new());
        for answer in "-+--+---+-++".chars() {
            let finding = match answer {
                '+' => Finding::Healthy { version: Some("v1".into()), catalog: None },
                _ => Finding::without_access("down"),
            };
            status = reporter.status(status, &finding, Instant::now(), &timing);
            seen.push(if status.conditions.is_true(READY) { '+' } else { '-' });
            tokio::time::sleep(Duration::from_secs(10)).await;
        }
        assert_eq!(seen, "-++++++----+");
    }
}
