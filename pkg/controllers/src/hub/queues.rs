use keelson_core::object::ObjectId;
use keelson_runtime::{
    Key,
    queue::{Lane, Queue},
};

use super::Caches;
use crate::{Options, metrics::Metrics};

/// Each hub controller's queue.
pub(crate) struct Queues {
    pub(crate) policies: Queue<Key>,
    pub(crate) overrides: Queue<Key>,
    pub(crate) templates: Queue<ObjectId>,
    pub(crate) scheduler: Queue<Key>,
    pub(crate) bindings: Queue<Key>,
    pub(crate) status: Queue<Key>,
    /// The key's namespace is a cluster's name, and its name a namespace's.
    pub(crate) namespaces: Queue<Key>,
    pub(crate) clusters: Queue<String>,
    pub(crate) members: Queue<String>,
}

impl Queues {
    /// Wherever the interpreter is asked, each kind has its own workers: one slow webhook holds up no other kind.
    pub(super) fn new(caches: &Caches, options: &Options, metrics: &Metrics) -> Self {
        let (backoff, meters) = (options.backoff, &metrics.queues);
        let by_namespace = |name| Queue::new(name, backoff, meters, |key: &Key| Lane::new("", key.namespace()));
        let by_template_kind = |name| {
            let bindings = caches.bindings.clone();
            Queue::new(name, backoff, meters, move |key: &Key| {
                Lane::new(bindings.get(key).as_ref().map_or("", |binding| &binding.spec.resource.kind), key.namespace())
            })
        };
        Self {
            policies: by_namespace("policy"),
            overrides: by_namespace("overridePolicy"),
            templates: Queue::new("detector", backoff, meters, |id: &ObjectId| Lane::new(&id.gvk.kind, &id.namespace)),
            scheduler: by_namespace("scheduler"),
            bindings: by_template_kind("binding"),
            status: by_template_kind("bindingStatus"),
            namespaces: by_namespace("namespace"),
            clusters: Queue::new("cluster", backoff, meters, |_| Lane::default()),
            members: Queue::new("member", backoff, meters, |_| Lane::default()),
        }
    }
}
