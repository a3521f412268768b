//! Takes a deleted Cluster out of the hub, in bounded time whatever the member does.
//!
//! ```text
//! Works marked and deleted ──▶ Works gone, or abandoned ──▶ execution namespace gone ──▶ finalizer removed
//! ```

use std::{sync::Arc, time::Duration};

use futures::{StreamExt, stream};
use keelson_api::{
    cluster::Cluster,
    keys::finalizer,
    work::{ResourceBinding, Work},
};
use keelson_core::{
    binding,
    cluster::is_ready,
    object::{ObjectExt, meta::MetaExt, names::execution_namespace},
    work::render,
};
use keelson_propagation::{Error, HubWriter, Write, withdrawal::unjoin::unjoin};
use keelson_runtime::{Key, api::Part, cache::Indexed, controller::Requeue};
use keelson_state::{HubView, events::Audience, index};
use tokio::time::Instant;

use super::ClusterController;
use crate::queueing::deleting_for;

const CONCURRENT_WRITES: usize = 16;
const POLL_PERIOD: Duration = Duration::from_millis(500);
/// The finalizers on Karmada's endpoint reports. A cluster that leaves loses its endpoints whether they are there or not,
/// and with the gate MultiClusterService off nothing else would remove them.
const REPORT_FINALIZERS: [&str; 3] =
    [finalizer::EXPORT_REPORT, finalizer::DISPATCH_REPORT, "karmada.io/mcs-endpointslice-collect-controller"];

/// The lowest number of objects that a removal has had left, and when it reached that number.
pub(super) struct RemovalProgress {
    remaining: usize,
    since: Instant,
}

impl ClusterController {
    pub(super) async fn remove(&self, name: &str, cluster: &Cluster) -> Result<Requeue, Error> {
        let hub = &self.hub;
        let namespace = execution_namespace(name);
        let audience = Audience::of_kind::<Cluster>(&cluster.metadata);
        let works = hub.works.find(&[index::works::in_namespace(&namespace)]);
        let bindings = hub.bindings.find(&[index::bindings::on_cluster(name)]);
        let namespace = hub.namespace(&namespace);
        let is_stalled = self.is_stalled(name, works.len() + bindings.len() + usize::from(namespace.is_some()));

        let terminating: Vec<_> = works.iter().filter(|work| work.metadata.is_deleting()).cloned().collect();
        // These errors are returned further down, and only if the removal hasn't stalled.
        let deleted = self.writer.apply(unjoin(&**hub, cluster).await).await.map(drop);
        let bindings_updated = write_all(bindings.clone(), |binding| self.remove_from_binding(binding, name)).await;
        let finalizers_removed =
            write_all(terminating.clone(), |work| self.remove_finalizers(work, &REPORT_FINALIZERS)).await;
        let held: Vec<_> =
            terminating.into_iter().filter(|work| work.metadata.has_finalizer(finalizer::WORK)).collect();
        if !held.is_empty() && (is_stalled || !is_ready(cluster)) {
            let examples: Vec<_> =
                held.iter().filter_map(|work| render::object_of(work)).take(10).map(|id| id.to_string()).collect();
            let message = format!(
                "The member does not answer or does not let go, so {} objects are abandoned in it, among them {}.",
                held.len(),
                examples.join(", ")
            );
            tracing::warn!(cluster = name, "{message}");
            self.record_warning(&audience, "RemoveExecutionSpaceFailed", &message);
            return write_all(held, |work| self.abandon(work)).await.map(|()| Requeue::After(POLL_PERIOD));
        }
        if !is_stalled {
            deleted.and(bindings_updated).and(finalizers_removed)?;
            // The API server is asked too. A Work that the cache has yet to see would be deleted with the namespace,
            // and that would delete an object in the member that should stay.
            if !works.is_empty() || !hub.works.api().is_empty(&execution_namespace(name)).await? {
                return Ok(Requeue::After(POLL_PERIOD));
            }
        }
        if let Some(namespace) = namespace.as_ref().filter(|namespace| !namespace.is_deleting()) {
            hub.namespaces.delete(&Key::new("", namespace.name()), namespace.uid()).await?;
        }
        if !is_stalled && (namespace.is_some() || !bindings.is_empty()) {
            return Ok(Requeue::After(POLL_PERIOD));
        }
        let mut released = cluster.clone();
        released.metadata.remove_finalizer(finalizer::CLUSTER);
        if hub.clusters.update(Part::Main, cluster, &released).await?.is_some() {
            self.record_normal(&audience, "RemoveExecutionSpaceSucceed", "The hub holds nothing more for it.");
        }
        Ok(Requeue::Never)
    }

    /// Removes the finalizer from Works that have been terminating for too long, and leaves their objects in the
    /// member. Nothing executes a Work once its Cluster is gone, or once its agent's Role has been deleted with the
    /// namespace.
    pub(super) async fn abandon_stuck_works(&self, name: &str) -> Result<Requeue, Error> {
        let mut works = self.hub.works.find(&[index::works::in_namespace(&execution_namespace(name))]);
        works.retain(|work| work.metadata.is_deleting() && work.metadata.has_finalizer(finalizer::WORK));
        let (overdue, waiting): (Vec<_>, Vec<_>) =
            works.into_iter().partition(|work| deleting_for(&work.metadata) >= Some(self.removal_timeout));
        write_all(overdue, |work| self.abandon(work)).await?;
        Ok(if waiting.is_empty() { Requeue::Never } else { Requeue::After(self.removal_timeout / 4) })
    }

    fn is_stalled(&self, name: &str, remaining: usize) -> bool {
        let fresh = || RemovalProgress { remaining, since: Instant::now() };
        let mut progress = self.removals.entry(name.into()).or_insert_with(fresh);
        if remaining < progress.remaining {
            *progress = fresh();
        }
        progress.since.elapsed() >= self.removal_timeout
    }

    async fn abandon(&self, work: Arc<Work>) -> Result<(), Error> {
        self.writer.write(Write::AbandonWork(work)).await.map(drop)
    }

    async fn remove_finalizers(&self, work: Arc<Work>, finalizers: &[&str]) -> Result<(), Error> {
        if !finalizers.iter().any(|finalizer| work.metadata.has_finalizer(finalizer)) {
            return Ok(());
        }
        let mut released = Work::clone(&work);
        for finalizer in finalizers {
            released.metadata.remove_finalizer(finalizer);
        }
        Ok(self.hub.works.update(Part::Main, &work, &released).await.map(drop)?)
    }

    /// Removes the cluster from a binding, except from the fields that another controller updates: `requiredBy` is the
    /// detector's, and `clusters` is the scheduler's if it schedules this binding.
    async fn remove_from_binding(&self, old: Arc<ResourceBinding>, cluster: &str) -> Result<(), Error> {
        let mut new = ResourceBinding::clone(&old);
        binding::remove_cluster(&mut new.spec, cluster);
        new.spec.required_by.clone_from(&old.spec.required_by);
        if self.hub.is_scheduler_for(&old) {
            new.spec.clusters.clone_from(&old.spec.clusters);
        }
        Ok(self.hub.bindings.store(&Key::of(&*old)).update(Part::Main, &old, &new).await.map(drop)?)
    }
}

/// Tries every item, and returns the first failure.
async fn write_all<T, F: Future<Output = Result<(), Error>>>(
    items: Vec<T>,
    write: impl Fn(T) -> F,
) -> Result<(), Error> {
    let writes: Vec<F> = items.into_iter().map(write).collect();
    stream::iter(writes).buffer_unordered(CONCURRENT_WRITES).collect::<Vec<_>>().await.into_iter().collect()
}
