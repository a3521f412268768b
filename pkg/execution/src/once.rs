//! Executes one Work while no [`Supervisor`](crate::Supervisor) runs, without listing anything in its member.

use std::{sync::Arc, time::Duration};

use keelson_api::work::Work;
use keelson_core::work::render;
use keelson_members::{MemberClient, Members};
use keelson_runtime::{Key, controller::Controller};
use keelson_state::key_of;
use tokio::time::sleep;

use crate::{HubAccess, Settings, direct_reads::is_managed, error::ReconcileError, executor::Executor};

const CONNECTION_POLL: Duration = Duration::from_millis(10);

/// Returns whether the Work was reconciled without an error. It waits for as long as the push member `cluster` is not
/// connected. `work` must be in `hub.works`, and hold one manifest.
pub async fn execute_once(cluster: &str, members: &Members, hub: HubAccess, settings: Settings, work: &Work) -> bool {
    let executor = Executor::new(cluster, &verified_client(members, cluster).await, hub, settings, Arc::default());
    let outcome = load_and_reconcile(&executor, work).await;
    outcome.inspect_err(|error| tracing::debug!(cluster, "not executed: {error}")).is_ok()
}

async fn verified_client(members: &Members, cluster: &str) -> MemberClient {
    loop {
        if let Some(client) = members.get(cluster).and_then(|member| member.verified_client().cloned()) {
            return client;
        }
        sleep(CONNECTION_POLL).await;
    }
}

async fn load_and_reconcile(executor: &Executor, work: &Work) -> Result<(), ReconcileError> {
    if let Some(id) = render::object_of(work) {
        executor.copies.load(&id.gvk, &key_of(&id), is_managed).await?;
    }
    executor.reconcile(&Key::of(work)).await.map(drop)
}
