//! Executes the Works of the push members. The controller is in `keelson-execution`, since an agent runs it too.

use std::sync::Arc;

use keelson_api::work::Work;
use keelson_core::object::meta::MetaExt;
use keelson_execution::{HubAccess, Settings, Supervisor};
use keelson_propagation::dependencies;
use keelson_runtime::metrics::Metrics;
use keelson_state::HubView;

use crate::{
    Controller as OptionalController, Options, WhenNoClusterFits,
    wiring::{Context, ManagedController},
    writer::Writer,
};

impl ManagedController for Supervisor {
    fn is_enabled(options: &Options) -> bool {
        options.runs(OptionalController::Execution) || options.runs(OptionalController::WorkStatus)
    }

    async fn build(Context { hub, members, progress, writer, options, metrics, .. }: &Context) -> Self {
        let dependency_gate = {
            let hub = hub.clone();
            let progress = progress.clone();
            move |work: &Work| dependencies::are_pending(&*hub, &progress, work)
        };
        let access = HubAccess { dependency_gate: Some(Arc::new(dependency_gate)), ..hub_access(writer, metrics) };
        Self::new(hub.clusters.clone(), members.clone(), access, settings(options))
    }
}

/// Has no dependency gate.
pub(crate) fn hub_access(Writer { hub, recorder, .. }: &Writer, metrics: &Metrics) -> HubAccess {
    let is_leaving = {
        let hub = hub.clone();
        move |name: &str| hub.cluster(name).is_some_and(|cluster| cluster.metadata.is_deleting())
    };
    HubAccess {
        works: hub.works.clone(),
        interpreter: hub.interpreter.clone(),
        recorder: recorder.clone(),
        metrics: metrics.clone(),
        is_leaving: Arc::new(is_leaving),
        dependency_gate: None,
    }
}

pub(crate) fn settings(options: &Options) -> Settings {
    Settings {
        backoff: options.backoff,
        workers: options.concurrency.works,
        applies: options.runs(OptionalController::Execution),
        reflects: options.runs(OptionalController::WorkStatus),
        follows_karmada: options.when_no_cluster_fits == WhenNoClusterFits::Withdraw,
        hub_records_removals: options.runs(OptionalController::Binding),
    }
}
