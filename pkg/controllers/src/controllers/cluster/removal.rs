//! Takes a deleted Cluster out of the hub, in bounded time whatever the member does.
//!
//! ```text
//! Works marked and deleted ──▶ Works gone, or abandoned ──▶ execution namespace gone ──▶ finalizer removed
//! ```

use std::{sync::Arc, time::Duration};

use futures::{StreamExt, stream};
use keelson_api::{
    cluster::Cluster,
    keys::{annotation, finalizer},
    work::{ResourceBinding, Work},
};
use keelson_core::{
    binding,
    cluster::is_ready,
    object::{Gvk, ObjectExt, meta::MetaExt, names::execution_namespace},
    work::render,
};
use keelson_propagation::{Error, HubWriter, Write};
use keelson_runtime::{Key, api::Part, cache::Indexed, controller::Requeue};
use keelson_state::{HubView, events::Audience, index};
use tokio::time::Instant;

use super::ClusterController;
use crate::queueing::deleting_for;

const WRITES_AT_ONCE: usize = 16;
const POLL_PERIOD: Duration = Duration::from_millis(500);
/// Put on Works by controllers of Karmada that Keelson lacks. Left alone, they would hold the namespace for ever.
const UNATTENDED_FINALIZERS: [&str; 3] = [
    "karmada.io/endpointslice-controller",
    "karmada.io/mcs-endpointslice-collect-controller",
    "karmada.io/mcs-endpointslice-dispatch-controller",
];

/// The least that has been left to do, and since when.
pub(super) struct Headway {
    remaining: usize,
    since: Instant,
}

impl ClusterController {
    pub(super) async fn remove(&self, name: &str, cluster: &Cluster) -> Result<Requeue, Error> {
        let (hub, namespace) = (&self.hub, execution_namespace(name));
        let audience = Audience::of_kind::<Cluster>(&cluster.metadata);
        let works = hub.works.find(&[index::works::in_namespace(&namespace)]);
        let bindings = hub.bindings.find(&[index::bindings::on_cluster(name)]);
        let namespace = hub.namespace(&namespace);
        let is_stalled = self.is_stalled(name, works.len() + bindings.len() + usize::from(namespace.is_some()));

        let keeps_all = cluster.metadata.annotation(annotation::KEEP_RESOURCES) == Some("true");
        let (going, standing): (Vec<_>, Vec<_>) = works.iter().cloned().partition(|work| work.metadata.is_deleting());
        let deleted = all(standing, |work| self.delete(work, keeps_all)).await;
        let left = all(bindings.clone(), |binding| self.leave(binding, name)).await;
        let freed = all(going.clone(), |work| self.release(work, &UNATTENDED_FINALIZERS)).await;
        let held: Vec<_> = going.into_iter().filter(|work| work.metadata.has_finalizer(finalizer::WORK)).collect();
        if !held.is_empty() && (is_stalled || !is_ready(cluster)) {
            let some: Vec<_> =
                held.iter().filter_map(|work| render::object_of(work)).take(10).map(|id| id.to_string()).collect();
            let message = format!(
                "The member does not answer or does not let go, so {} objects are abandoned in it, among them {}.",
                held.len(),
                some.join(", ")
            );
            tracing::warn!(cluster = name, "{message}");
            self.warn(&audience, "RemoveExecutionSpaceFailed", &message);
            return all(held, |work| self.abandon(work)).await.map(|()| Requeue::After(POLL_PERIOD));
        }
        if !is_stalled {
            deleted.and(left).and(freed)?;
            // A Work that the cache has yet to see would go with the namespace, and take along an object that should stay.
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
            self.announce(&audience, "RemoveExecutionSpaceSucceed", "The hub holds nothing more for it.");
        }
        Ok(Requeue::Never)
    }

    /// With no Cluster, or an agent whose rights went with the namespace, nobody executes a deleted Work.
    /// It goes after a while, and its object stays.
    pub(super) async fn release_stranded(&self, name: &str) -> Result<Requeue, Error> {
        let patience = self.removal_timeout;
        let mut works = self.hub.works.find(&[index::works::in_namespace(&execution_namespace(name))]);
        works.retain(|work| work.metadata.is_deleting() && work.metadata.has_finalizer(finalizer::WORK));
        let (overdue, waiting): (Vec<_>, Vec<_>) =
            works.into_iter().partition(|work| deleting_for(&work.metadata) >= Some(patience));
        all(overdue, |work| self.abandon(work)).await?;
        Ok(if waiting.is_empty() { Requeue::Never } else { Requeue::After(patience / 4) })
    }

    fn is_stalled(&self, name: &str, remaining: usize) -> bool {
        let fresh = || Headway { remaining, since: Instant::now() };
        let mut headway = self.removals.entry(name.into()).or_insert_with(fresh);
        if remaining < headway.remaining {
            *headway = fresh();
        }
        headway.since.elapsed() >= self.removal_timeout
    }

    /// A namespace stays in any case: it holds the member's own objects too.
    async fn delete(&self, work: Arc<Work>, keeps_all: bool) -> Result<(), Error> {
        let mut objects = work.spec.workload.manifests.iter().filter_map(render::identify);
        let preserve = keeps_all || objects.any(|id| id.gvk == Gvk::new("v1", "Namespace"));
        self.writer.write(Write::DeleteWork { work: work.clone(), preserve }).await.map(drop)
    }

    async fn abandon(&self, work: Arc<Work>) -> Result<(), Error> {
        self.release(work, &[finalizer::WORK]).await
    }

    async fn release(&self, work: Arc<Work>, finalizers: &[&str]) -> Result<(), Error> {
        if !finalizers.iter().any(|finalizer| work.metadata.has_finalizer(finalizer)) {
            return Ok(());
        }
        let mut released = Work::clone(&work);
        finalizers.iter().for_each(|finalizer| released.metadata.remove_finalizer(finalizer));
        Ok(self.hub.works.update(Part::Main, &work, &released).await.map(drop)?)
    }

    /// Our scheduler and detector take the cluster out of the bindings that they look after. This does the rest.
    async fn leave(&self, old: Arc<ResourceBinding>, cluster: &str) -> Result<(), Error> {
        let mut new = ResourceBinding::clone(&old);
        binding::remove_cluster(&mut new.spec, cluster);
        new.spec.required_by.clone_from(&old.spec.required_by);
        if self.hub.schedules(&old) {
            new.spec.clusters.clone_from(&old.spec.clusters);
        }
        Ok(self.hub.bindings.store(&Key::of(&*old)).update(Part::Main, &old, &new).await.map(drop)?)
    }
}

/// Tries every item, and returns the first failure.
async fn all<T, F: Future<Output = Result<(), Error>>>(items: Vec<T>, write: impl Fn(T) -> F) -> Result<(), Error> {
    let writes: Vec<F> = items.into_iter().map(write).collect();
    stream::iter(writes).buffer_unordered(WRITES_AT_ONCE).collect::<Vec<_>>().await.into_iter().collect()
}
