//! Connects to the push members, on every replica. The controller is in `keelson-members`.

use keelson_members::{ProbeSettings, PushMembers, PushSettings};

use crate::{
    Controller as OptionalController,
    wiring::{Context, ManagedController, RunsOn},
};

impl ManagedController for PushMembers {
    const RUNS_ON: RunsOn = RunsOn::EveryReplica;

    async fn build(Context { hub, members, options, fences, .. }: &Context) -> Self {
        let probes = ProbeSettings {
            period: options.clusters.status_period,
            watches_nodes_and_pods: options.estimator.is_some()
                || options.resource_modeling && options.runs(OptionalController::ClusterStatus),
        };
        let settings =
            PushSettings { probes, rate_limit: options.member_rate_limit, fence: fences.controllers.clone() };
        Self::new(hub.connection.clone(), hub.clusters.clone(), members.clone(), settings)
    }
}
