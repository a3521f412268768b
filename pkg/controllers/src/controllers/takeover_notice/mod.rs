//! Logs a warning at start-up for each Karmada feature that Keelson lacks and the hub has objects of. Those objects are
//! left alone.

use std::{convert::Infallible, sync::Arc};

use keelson_runtime::{
    api,
    client::Connection,
    controller::{Controller, Requeue, Watches},
    queue::Priority,
};
use serde_json::Value;

use crate::wiring::{Context, ManagedController, RunsOn};

/// A feature that Keelson lacks.
struct Feature {
    api_version: &'static str,
    /// Each kind, and its plural.
    kinds: &'static [(&'static str, &'static str)],
    consequence: &'static str,
}

const FEATURES: &[Feature] = &[
    Feature {
        api_version: "networking.karmada.io/v1alpha1",
        kinds: &[("MultiClusterService", "multiclusterservices")],
        consequence: "their Services stay in place, but endpoints are no longer copied between members",
    },
    Feature {
        api_version: "networking.karmada.io/v1alpha1",
        kinds: &[("MultiClusterIngress", "multiclusteringresses")],
        consequence: "the endpoints that their ingress controller routes to are no longer kept current",
    },
    Feature {
        api_version: "multicluster.x-k8s.io/v1alpha1",
        kinds: &[("ServiceExport", "serviceexports"), ("ServiceImport", "serviceimports")],
        consequence: "they are propagated like any template, but no Service or endpoint is derived from them",
    },
];

pub(super) struct TakeoverNotice {
    hub: Connection,
}

impl ManagedController for TakeoverNotice {
    const RUNS_ON: RunsOn = RunsOn::EveryReplica;

    async fn build(context: &Context) -> Self {
        Self { hub: context.hub.connection.clone() }
    }
}

impl Controller for TakeoverNotice {
    type Key = &'static str;
    type Error = Infallible;

    fn name(&self) -> &str {
        "takeoverNotice"
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        watches.queue().add("start-up", Priority::Backlog);
    }

    async fn reconcile(&self, _: &Self::Key) -> Result<Requeue, Infallible> {
        // The checks run concurrently, because an aggregated API server may never answer.
        futures::future::join_all(FEATURES.iter().map(|feature| feature.warn_if_used(&self.hub))).await;
        Ok(Requeue::Never)
    }
}

impl Feature {
    async fn warn_if_used(&self, hub: &Connection) {
        let mut found = Vec::new();
        for (kind, plural) in self.kinds {
            let page = api::get(hub, &format!("/apis/{}/{plural}?limit=1", self.api_version), "application/json").await;
            match page.and_then(|body| Ok(serde_json::from_slice(&body)?)) {
                Ok(page) => found.extend(count(&page).map(|count| format!("{count} of kind {kind}"))),
                Err(error) if error.is_not_found() => {}
                Err(error) => tracing::info!(%error, "cannot tell whether the hub holds any {kind}"),
            }
        }
        if !found.is_empty() {
            let found = found.join(" and ");
            let consequence = self.consequence;
            tracing::warn!("the hub holds objects of a feature that Keelson lacks, {found}: {consequence}");
        }
    }
}

/// The length of a list, judged by its first page, or `None` if it is empty. A server may omit `remainingItemCount`,
/// and then only a lower bound is known.
fn count(page: &Value) -> Option<String> {
    let shown = page["items"].as_array().filter(|items| !items.is_empty())?.len() as u64;
    let has_more = page["metadata"]["continue"].as_str().is_some_and(|token| !token.is_empty());
    Some(match page["metadata"]["remainingItemCount"].as_u64() {
        None if has_more => format!("more than {shown}"),
        rest => shown.saturating_add(rest.unwrap_or(0)).to_string(),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_first_page_tells_the_length_as_well_as_it_can() {
        let cases = [
            (json!({"items": []}), None),
            (json!({"items": null}), None),
            (json!({"items": [{}], "metadata": {"continue": ""}}), Some("1")),
            (json!({"items": [{}], "metadata": {"continue": "x", "remainingItemCount": 41}}), Some("42")),
            (json!({"items": [{}], "metadata": {"continue": "x"}}), Some("more than 1")),
        ];
        for (page, expected) in cases {
            assert_eq!(count(&page).as_deref(), expected, "{page}");
        }
    }
}
