//! The namespace controller: gives each of the hub's namespaces a Work in every cluster.

use std::{fmt, sync::Arc};

use keelson_api::{cluster::Cluster, policy::OverridePolicy, work::Work};
use keelson_core::{object::names::cluster_of, work::render};
use keelson_propagation::{Error, HubWriter, namespace};
use keelson_runtime::{
    cache::{Change, Indexed},
    controller::{Controller, ReconcileFailure, Requeue, Watches},
    queue::{Lane, Priority, Queue},
};
use keelson_state::{HubState, HubView, index};
use serde_json::Value;

use crate::{
    Controller as OptionalController, Options, predicates,
    wiring::{Context, ManagedController},
    writer::Writer,
};

pub(super) struct NamespaceController {
    hub: Arc<HubState>,
    writer: Writer,
    workers: usize,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct NamespaceInCluster {
    cluster: Box<str>,
    namespace: Box<str>,
}

impl NamespaceInCluster {
    fn new(cluster: &str, namespace: &str) -> Self {
        Self { cluster: cluster.into(), namespace: namespace.into() }
    }
}

impl fmt::Display for NamespaceInCluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.cluster, self.namespace)
    }
}

impl ManagedController for NamespaceController {
    fn is_enabled(options: &Options) -> bool {
        options.runs(OptionalController::Namespace)
    }

    async fn build(Context { hub, writer, options, .. }: &Context) -> Self {
        Self { hub: hub.clone(), writer: writer.clone(), workers: options.concurrency.namespaces }
    }
}

impl Controller for NamespaceController {
    type Key = NamespaceInCluster;
    type Error = Error;

    fn name(&self) -> &str {
        "namespace"
    }

    fn workers(&self) -> usize {
        self.workers
    }

    fn lane(&self, key: &NamespaceInCluster) -> Lane {
        Lane::new("", &key.cluster)
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        watches.objects(&self.hub.namespaces, Self::namespace_changed);
        watches.changes(&self.hub.clusters, Self::cluster_changed);
        watches.changes(&self.hub.overrides, Self::override_changed);
        watches.changes(&self.hub.works, Self::work_changed);
    }

    async fn reconcile(
        &self,
        NamespaceInCluster { cluster, namespace }: &NamespaceInCluster,
    ) -> Result<Requeue, Error> {
        let outcome = async {
            if let Some((_, changes)) = namespace::namespace_work(&*self.hub, cluster, namespace)? {
                self.writer.apply(changes).await?;
            }
            Ok(Requeue::Never)
        };
        outcome.await.inspect_err(|error: &Error| {
            if let Some(namespace) = self.hub.namespace(namespace)
                && !error.is_transient()
            {
                self.writer.record(&namespace::failure_event(&namespace, cluster, error));
            }
        })
    }
}

impl NamespaceController {
    fn namespace_changed(&self, queue: &Queue<NamespaceInCluster>, change: &Change<Value>) {
        let name = change.key.name();
        if cluster_of(name).is_none() {
            let clusters = self.hub.clusters.all_keys();
            queue
                .add_all(clusters.iter().map(|cluster| NamespaceInCluster::new(cluster.name(), name)), change.priority);
        } else if let Some(cluster) = predicates::execution_namespace_change(change)
            && change.priority == Priority::Fresh
        {
            self.queue_cluster(queue, cluster);
        }
    }

    fn cluster_changed(&self, queue: &Queue<NamespaceInCluster>, change: &Change<Cluster>) {
        if predicates::is_cluster_redefined(change) {
            self.queue_cluster(queue, change.key.name());
        }
    }

    fn override_changed(&self, queue: &Queue<NamespaceInCluster>, change: &Change<OverridePolicy>) {
        let may_select_namespaces = |policy: &OverridePolicy| {
            let selectors = &policy.spec.resource_selectors;
            selectors.is_empty() || selectors.iter().any(|selector| matches!(selector.kind.as_str(), "" | "Namespace"))
        };
        if !change.key.is_namespaced()
            && predicates::is_override_edited(change)
            && change.versions().any(may_select_namespaces)
        {
            self.hub.clusters.all_keys().iter().for_each(|cluster| self.queue_cluster(queue, cluster.name()));
        }
    }

    fn work_changed(&self, queue: &Queue<NamespaceInCluster>, change: &Change<Work>) {
        if let Some(cluster) = cluster_of(change.key.namespace())
            && predicates::is_edited(change)
        {
            let namespaces = change.versions().filter_map(render::object_of).filter(|id| id.gvk.kind == "Namespace");
            queue.add_all(namespaces.map(|id| NamespaceInCluster::new(cluster, &id.name)), change.priority);
        }
    }

    fn queue_cluster(&self, queue: &Queue<NamespaceInCluster>, cluster: &str) {
        let namespaces = self.hub.namespaces.keys(&index::namespaces::for_templates());
        queue.add_all(namespaces.iter().map(|key| NamespaceInCluster::new(cluster, key.name())), Priority::Backlog);
    }
}
