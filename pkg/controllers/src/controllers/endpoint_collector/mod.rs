//! Reports the endpoints of the push members. The controller is in `keelson-execution`, since an agent runs it too.

use keelson_core::services::Sharing;
use keelson_execution::EndpointCollector;

use crate::{
    Controller as OptionalController,
    wiring::{Context, ManagedController},
};

impl ManagedController for EndpointCollector {
    async fn build(Context { hub, members, options, .. }: &Context) -> Self {
        let mut sharings = Vec::new();
        if options.multi_cluster_services && options.runs(OptionalController::EndpointSliceCollect) {
            sharings.push(Sharing::MultiClusterService);
        }
        if options.runs(OptionalController::ServiceExport) {
            sharings.push(Sharing::ServiceExport);
        }
        Self::new(hub.works.clone(), members.clone(), sharings)
    }
}
