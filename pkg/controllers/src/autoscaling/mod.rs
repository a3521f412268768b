//! Two optional controllers for workloads that a HorizontalPodAutoscaler sizes in each member.

mod marker;
mod syncer;

use std::sync::Arc;

use futures::future::OptionFuture;
use keelson_runtime::cache::{Informer, Store};

use crate::{Controller, hub::Hub};

pub(crate) async fn run(hub: Arc<Hub>) {
    futures::join!(
        OptionFuture::from(hub.runs(Controller::HpaScaleTargetMarker).then(|| marker::run(&hub))),
        OptionFuture::from(hub.runs(Controller::DeploymentReplicasSyncer).then(|| syncer::run(&hub))),
        std::future::pending::<()>(),
    );
}

async fn synced<T: Send + Sync + 'static>(informer: &mut Informer<T>, controller: Controller) -> Store<T> {
    loop {
        match informer.synced().await {
            Ok(store) => return store,
            Err(cause) => tracing::warn!(controller = controller.name(), "cannot start yet: {cause}"),
        }
    }
}
