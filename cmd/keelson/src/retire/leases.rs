//! Whether a manager or an agent is at work, as far as its Lease shows.

use std::time::Duration;

use futures::future::try_join_all;
use k8s_openapi::api::coordination::v1::Lease;
use keelson_api::keys::namespace;
use keelson_controllers::LeaderElection;
use keelson_core::object::ObjectExt;
use keelson_runtime::api::Resource;
use kube::api::ListParams;
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::editor::{Detail, Editor, key_of};

const POLL_PERIOD: Duration = Duration::from_millis(250);
const LONGEST_WATCH: Duration = Duration::from_secs(60);

/// Both projects name a holder alike, but the API server notes which program renewed.
pub(super) async fn is_karmada_leading(hub: &Editor) -> anyhow::Result<bool> {
    let by_karmada = |lease: &Value| {
        let mut writers = lease.at(&["metadata", "managedFields"]).as_array().into_iter().flatten();
        let renewer = writers.find(|writer| writer.at(&["fieldsV1", "f:spec", "f:renewTime"]).is_object());
        renewer.is_some_and(|renewer| renewer.str_at(&["manager"]).ends_with("controller-manager"))
    };
    is_renewed(hub, named(&LeaderElection::default().controllers_lease), by_karmada).await
}

pub(super) async fn is_anyone_at_work(hub: &Editor) -> anyhow::Result<bool> {
    let election = LeaderElection::default();
    let of_agents = ListParams::default().fields(&format!("metadata.namespace={}", namespace::CLUSTER));
    let groups = [named(&election.controllers_lease), named(&election.scheduler_lease), of_agents];
    Ok(try_join_all(groups.map(|group| is_renewed(hub, group, |_| true))).await?.contains(&true))
}

fn named(name: &str) -> ListParams {
    ListParams::default().fields(&format!("metadata.name={name}"))
}

/// Watches each held Lease of a group for one term, since this machine's clock need not agree with its holder's.
async fn is_renewed(hub: &Editor, group: ListParams, matters: impl Fn(&Value) -> bool) -> anyhow::Result<bool> {
    let resource = Resource::of::<Lease>();
    let is_held = |lease: &Value| !lease.str_at(&["spec", "holderIdentity"]).is_empty() && matters(lease);
    let (started, first) = (Instant::now(), hub.list(&resource, group.clone(), Detail::Whole, is_held).await?);
    let term = first.iter().filter_map(|lease| lease.at(&["spec", "leaseDurationSeconds"]).as_u64()).max();
    while started.elapsed() < Duration::from_secs(term.unwrap_or_default()).min(LONGEST_WATCH) {
        sleep(POLL_PERIOD).await;
        let now = hub.list(&resource, group.clone(), Detail::Whole, is_held).await?;
        if now.is_empty() {
            break;
        }
        if now.iter().any(|lease| !first.iter().any(|old| key_of(old) == key_of(lease) && old["spec"] == lease["spec"]))
        {
            return Ok(true);
        }
    }
    Ok(false)
}
