//! Whether a manager or an agent is running, as far as its Lease shows.

use std::time::Duration;

use futures::future::try_join_all;
use k8s_openapi::api::coordination::v1::Lease;
use keelson_api::keys::namespace;
use keelson_core::object::ObjectExt;
use keelson_runtime::{
    api::{Detail, Resource},
    server::{RequestError, Server},
};
use kube::api::ListParams;
use serde_json::Value;
use tokio::time::{Instant, sleep};

/// Karmada's names for its two Leases, which Keelson's manager uses too.
const CONTROLLER_MANAGER_LEASE: &str = "karmada-controller-manager";
const SCHEDULER_LEASE: &str = "karmada-scheduler";
const POLL_PERIOD: Duration = Duration::from_millis(250);
const MAX_OBSERVATION: Duration = Duration::from_secs(60);

/// Karmada and Keelson name a Lease's holder alike, but its `managedFields` show which program renewed it.
pub(super) async fn is_karmada_leading(hub: &Server) -> Result<bool, RequestError> {
    let is_renewed_by_karmada = |lease: &Value| {
        let mut writers = lease.at(&["metadata", "managedFields"]).as_array().into_iter().flatten();
        let renewer = writers.find(|writer| writer.at(&["fieldsV1", "f:spec", "f:renewTime"]).is_object());
        renewer.is_some_and(|renewer| renewer.str_at(&["manager"]).ends_with("controller-manager"))
    };
    is_any_renewed(hub, named(CONTROLLER_MANAGER_LEASE), is_renewed_by_karmada).await
}

/// Whether a manager, a scheduler or an agent of either project is running.
pub(super) async fn is_any_controller_running(hub: &Server) -> Result<bool, RequestError> {
    let of_agents = ListParams::default().fields(&format!("metadata.namespace={}", namespace::CLUSTER));
    let selectors = [named(CONTROLLER_MANAGER_LEASE), named(SCHEDULER_LEASE), of_agents];
    let renewed = try_join_all(selectors.map(|selector| is_any_renewed(hub, selector, |_| true))).await?;
    Ok(renewed.contains(&true))
}

fn named(name: &str) -> ListParams {
    ListParams::default().fields(&format!("metadata.name={name}"))
}

/// Observes the selected Leases for as long as one lasts. Their `renewTime` alone proves nothing, since this machine's
/// clock need not agree with a holder's.
async fn is_any_renewed(
    hub: &Server,
    selector: ListParams,
    is_relevant: impl Fn(&Value) -> bool,
) -> Result<bool, RequestError> {
    let leases = hub.objects::<Value>(&Resource::of::<Lease>(), "");
    let is_held = |lease: &Value| !lease.str_at(&["spec", "holderIdentity"]).is_empty() && is_relevant(lease);
    let started = Instant::now();
    let initial = leases.list_filtered(&selector, Detail::Whole, is_held).await?;
    let is_unchanged = |lease: &Value| {
        let same = initial.iter().find(|old| old.namespace() == lease.namespace() && old.name() == lease.name());
        same.is_some_and(|old| old["spec"] == lease["spec"])
    };

    let seconds = initial.iter().filter_map(|lease| lease.at(&["spec", "leaseDurationSeconds"]).as_u64()).max();
    let observation = Duration::from_secs(seconds.unwrap_or_default()).min(MAX_OBSERVATION);
    while started.elapsed() < observation {
        sleep(POLL_PERIOD).await;
        let current = leases.list_filtered(&selector, Detail::Whole, is_held).await?;
        if current.is_empty() {
            break;
        }
        if !current.iter().all(is_unchanged) {
            return Ok(true);
        }
    }
    Ok(false)
}
