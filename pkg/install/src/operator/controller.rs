//! The operator's `Controller`: what it watches, which instances each change wakes, and how a failure is retried.

use std::{
    collections::HashMap,
    fmt::Debug,
    future::ready,
    panic::AssertUnwindSafe,
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use futures::{
    FutureExt, Stream, StreamExt,
    channel::{mpsc, oneshot},
    stream,
};
use jiff::Timestamp;
use k8s_openapi::api::{
    apps::v1::{Deployment, StatefulSet},
    core::v1::{Secret, Service},
    policy::v1::PodDisruptionBudget,
};
use keelson_api::operator::Karmada;
use keelson_runtime::{Backoff, Key, client::Connection, endpoints::Pending, watcher::watch};
use kube::{
    Api, Client, Resource,
    api::{ApiResource, DynamicObject, PartialObjectMeta},
    runtime::{
        Controller, WatchStreamExt,
        controller::{self, Action},
        reflector::ObjectRef,
        watcher::{self, Event},
    },
};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tracing::Instrument;

use super::{
    metrics::WorkqueueMetrics,
    reconcile::{ReconcileError, Reconciler},
    validation::secret_references,
};
use crate::{
    control_plane::{Identity, Installer, MANAGED_BY},
    objects,
};

/// The controller's name in logs and metrics.
pub(super) const CONTROLLER: &str = "karmada";
const WORKERS: u16 = 4;
const BACKOFF: Backoff = Backoff { base: Duration::from_millis(200), max: Duration::from_secs(30) };
/// A transient failure, such as a conflict, is logged as a warning only after this many failures in a row.
const TRANSIENT_FAILURES_TOLERATED: u32 = 6;

/// Lets the rest of the operator wait for the caches and start the reconciles.
pub(super) struct Handle {
    context: Arc<Context>,
    synced: oneshot::Receiver<()>,
}

impl Handle {
    /// Waits until every watched kind has been listed once.
    pub(super) async fn synced(&mut self) {
        let _ = (&mut self.synced).await;
    }

    /// A standby keeps its watches open, and reconciles nothing until this is called.
    pub(super) fn start_reconciling(&self) {
        self.context.leading_since.get_or_init(Timestamp::now);
        self.context.reconcile_all();
    }
}

struct Context {
    reconciler: Reconciler,
    metrics: WorkqueueMetrics,
    leading_since: OnceLock<Timestamp>,
    reconcile_all: mpsc::UnboundedSender<()>,
    /// How often in a row each instance has failed. kube's `Controller` has no backoff for each object.
    failures: Mutex<HashMap<Key, u32>>,
}

/// Each watch holds a share of this until its first list is complete. Dropping the last share makes the process ready.
struct InitialSync {
    readiness: Pending,
    _done: oneshot::Sender<()>,
}

/// Returns the controller as a future that never ends. Dropping that cancels the reconciles under way.
pub(super) fn new(
    host: &Connection,
    reconciler: Reconciler,
    metrics: WorkqueueMetrics,
    readiness: Pending,
) -> (Handle, impl Future<Output = ()> + use<>) {
    let (reconcile_all, reconcile_all_requests) = mpsc::unbounded();
    let (done, synced) = oneshot::channel();
    let store = reconciler.karmadas.store();
    let context = Arc::new(Context {
        reconciler,
        metrics,
        leading_since: OnceLock::new(),
        reconcile_all,
        failures: Mutex::default(),
    });
    let watches = Watches { host, context: &context, sync: Arc::new(InitialSync { readiness, _done: done }) };

    let ours = watcher::Config::default().labels(&format!("{MANAGED_BY}={}", Installer::Operator.label()));
    let reconcile_all_requests = reconcile_all_requests.inspect({
        let context = context.clone();
        move |()| context.reconciler.karmadas.all().iter().for_each(|karmada| context.count_add(karmada))
    });
    // The objects have no owner references, since they may outlive their instance, so `owns` would not find them.
    let controller = Controller::for_stream(watches.karmadas(), store)
        .watches_stream(watches.metadata::<Deployment>(ours.clone()), watches.affected_instances())
        .watches_stream(watches.metadata::<StatefulSet>(ours.clone()), watches.affected_instances())
        .watches_stream(watches.metadata::<Service>(ours.clone()), watches.affected_instances())
        .watches_stream(watches.metadata::<PodDisruptionBudget>(ours), watches.affected_instances())
        // A Secret that a `Karmada` resource refers to may have any name and no label.
        .watches_stream(watches.metadata::<Secret>(watcher::Config::default()), watches.affected_instances())
        .reconcile_all_on(reconcile_all_requests)
        .with_config(controller::Config::default().concurrency(WORKERS));

    let handle = Handle { context: context.clone(), synced };
    let running = controller.run(reconcile, error_policy, context.clone()).for_each(move |outcome| {
        if let Err(controller::Error::ObjectNotFound(deleted)) = outcome {
            context.forget(&Key::new(deleted.namespace.as_deref().unwrap_or_default(), &deleted.name));
        }
        ready(())
    });
    (handle, running)
}

async fn reconcile(karmada: Arc<Karmada>, context: Arc<Context>) -> Result<Action, ReconcileError> {
    let Some(&leading_since) = context.leading_since.get() else { return Ok(Action::await_change()) };
    let key = Key::of(&*karmada);
    context.metrics.dequeued(&key);
    let started = Instant::now();
    // kube opens a span too, but the default log level leaves out the libraries' spans.
    let span = tracing::info_span!("reconcile", controller = CONTROLLER, %key);
    let reconcile = context.reconciler.reconcile(karmada, leading_since).instrument(span);
    // kube's `Controller` would pass a panic on, and so stop every other instance's reconciles too.
    let outcome = AssertUnwindSafe(reconcile).catch_unwind().await;
    context.metrics.worked(started.elapsed());

    let requeue_after = outcome.unwrap_or(Err(ReconcileError::Panicked))?;
    context.failures.lock().remove(&key);
    let Some(delay) = requeue_after else { return Ok(Action::await_change()) };
    context.metrics.requeued(key, delay);
    Ok(Action::requeue(delay))
}

fn error_policy(karmada: Arc<Karmada>, error: &ReconcileError, context: Arc<Context>) -> Action {
    let key = Key::of(&*karmada);
    let failures = *context.failures.lock().entry(key.clone()).and_modify(|count| *count += 1).or_insert(1);
    if matches!(error, ReconcileError::Panicked) {
        tracing::error!(controller = CONTROLLER, %key, "{error}");
    } else if error.is_transient() && failures <= TRANSIENT_FAILURES_TOLERATED {
        tracing::debug!(controller = CONTROLLER, %key, "will retry: {error}");
    } else if failures.is_power_of_two() {
        tracing::warn!(controller = CONTROLLER, %key, failures, "{error}");
    } else {
        tracing::debug!(controller = CONTROLLER, %key, failures, "{error}");
    }
    let delay = BACKOFF.after(failures);
    context.metrics.retried(key, delay);
    Action::requeue(delay)
}

impl Context {
    fn reconcile_all(&self) {
        let _ = self.reconcile_all.unbounded_send(());
    }

    fn count_add(&self, karmada: &Karmada) {
        if self.leading_since.get().is_some() {
            self.metrics.added(Key::of(karmada));
        }
    }

    fn forget(&self, key: &Key) {
        self.metrics.dequeued(key);
        self.failures.lock().remove(key);
    }
}

/// Builds the streams that the controller reads.
struct Watches<'a> {
    host: &'a Connection,
    context: &'a Arc<Context>,
    sync: Arc<InitialSync>,
}

impl Watches<'_> {
    /// The instances to reconcile as `Karmada` resources change.
    fn karmadas(&self) -> impl Stream<Item = watcher::Result<Karmada>> + Send + use<> {
        const HINT: &str =
            "cannot list the Karmada resources; `keelson manifests operator` prints their CRD and the rights";
        // They are read untyped, because one resource that can't be decoded would fail a typed list.
        let api = |client| Api::<DynamicObject>::all_with(client, &ApiResource::erase::<Karmada>(&()));
        let context = self.context.clone();
        self.events(api, watcher::Config::default(), HINT).flat_map(move |event| {
            let affected = context.reconciler.karmadas.apply(event);
            affected.iter().for_each(|karmada| context.count_add(karmada));
            stream::iter(affected.into_iter().map(Ok))
        })
    }

    /// The objects of one kind as they change. Only metadata is fetched, so no Secret's data is.
    fn metadata<K>(
        &self,
        config: watcher::Config,
    ) -> impl Stream<Item = watcher::Result<PartialObjectMeta<K>>> + Send + use<K>
    where
        K: Resource<DynamicType = ()> + Clone + DeserializeOwned + Debug + Send + 'static,
    {
        let events = self.events(Api::all, config, "cannot list the host's objects");
        // The end of a list reconciles every instance, so the list's items need not.
        events.filter(|event| ready(!matches!(event, Event::InitApply(_)))).map(Ok).touched_objects()
    }

    /// Maps an object to the instance that manages it, and to those that refer to it.
    fn affected_instances<K: Resource<DynamicType = ()>>(
        &self,
    ) -> impl Fn(PartialObjectMeta<K>) -> Vec<ObjectRef<Karmada>> + Send + Sync + use<K> {
        let context = self.context.clone();
        move |object| {
            let mut affected = context.reconciler.karmadas.all();
            affected.retain(|karmada| depends_on(karmada, &K::kind(&()), &Key::of(&object)));
            affected.iter().for_each(|karmada| context.count_add(karmada));
            affected.iter().map(|karmada| ObjectRef::from_obj(&**karmada)).collect()
        }
    }

    /// A watch without its errors. On an error the `Controller` would pause all its watches, not only the failed one.
    fn events<K, F>(
        &self,
        api: F,
        config: watcher::Config,
        hint: &'static str,
    ) -> impl Stream<Item = Event<K>> + Send + use<K, F>
    where
        K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
        F: FnOnce(Client) -> Api<K>,
    {
        let context = self.context.clone();
        let mut initial_sync = Some(self.sync.clone());
        let mut logged = String::new();
        watch(self.host, api, config).filter_map(move |event| {
            match (&event, &initial_sync) {
                (Ok(Event::InitDone), _) => {
                    initial_sync = None;
                    context.reconcile_all();
                }
                (Err(error), Some(sync)) if error.to_string() != logged => {
                    logged = error.to_string();
                    tracing::warn!("{hint}: {error}");
                    sync.readiness.set_error(logged.clone());
                }
                _ => {}
            }
            ready(event.ok())
        })
    }
}

/// Goes by the object's name and not by its labels, because the change in question may have removed those.
fn depends_on(karmada: &Karmada, kind: &str, object: &Key) -> bool {
    let instance = Key::of(karmada);
    if instance.namespace() != object.namespace() {
        return false;
    }
    let identity = Identity::of_instance(instance.namespace(), instance.name());
    let is_referenced = kind == "Secret" && secret_references(&karmada.spec).any(|secret| secret.name == object.name());
    is_referenced || objects::is_managed_name(&identity, kind, object.name())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_instance_is_woken_by_its_own_objects_and_by_the_secrets_that_it_names() {
        let spec = json!({"customCertificate": {"apiServerCACert": {"name": "my-ca"}}});
        let karmada = json!({"metadata": {"namespace": "ns", "name": "a"}, "spec": spec});
        let karmada: Karmada = serde_json::from_value(karmada).unwrap();
        for (kind, namespace, name, expected) in [
            ("Deployment", "ns", "a-karmada-apiserver", true),
            ("Secret", "ns", "a-karmada-cert", true),
            ("Secret", "ns", "my-ca", true),
            ("Service", "ns", "my-ca", false),
            ("Secret", "other", "my-ca", false),
            ("Deployment", "ns", "b-karmada-apiserver", false),
        ] {
            assert_eq!(depends_on(&karmada, kind, &Key::new(namespace, name)), expected, "{kind} {namespace}/{name}");
        }
    }
}
