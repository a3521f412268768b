//! Connects to the push members, on every replica. The controller is in `keelson-members`.

use std::sync::Arc;

use keelson_members::{Members, ProbeSettings, PushMembers, PushSettings};
use keelson_state::HubConfiguration;

use crate::{Controller as OptionalController, Options, leadership::WriteFences};

/// It starts before the other controllers, since it needs only the Clusters, and the warm-up needs the members.
pub(crate) fn push_members(
    hub: &HubConfiguration,
    members: Arc<Members>,
    options: &Options,
    fences: &WriteFences,
) -> PushMembers {
    let probes = ProbeSettings {
        period: options.clusters.status_period,
        watches_nodes_and_pods: options.estimator.is_some()
            || options.resource_modeling && options.runs(OptionalController::ClusterStatus),
    };
    let settings = PushSettings { probes, rate_limit: options.member_rate_limit, fence: fences.controllers.clone() };
    PushMembers::new(hub.connection.clone(), hub.clusters.clone(), members, settings)
}
