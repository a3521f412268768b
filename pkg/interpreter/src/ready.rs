//! Builds an interpreter that follows a hub's configuration, once its three informers have synced.
//!
//! An interpreter that answered earlier would use the built-in rule for a customized kind. It would report no
//! dependencies for that kind, and their copies would then be deleted.

use std::{ops::Deref, sync::Arc, time::Duration};

use k8s_openapi::api::core::v1::{ObjectReference, Service};
use keelson_api::config::{ResourceInterpreterCustomization, ResourceInterpreterWebhookConfiguration};
use keelson_core::object::Gvk;
use keelson_runtime::{
    Key, Subscription,
    api::Api,
    cache::{self, CacheOptions, Change, Decoder, Indexed, Informer, Selection, Store},
    client::{Connection, WatchError},
    controller::{Replay, Watchable},
    endpoints::Readiness,
};
use kube::Resource;
use tokio_util::task::AbortOnDropHandle;

use crate::{
    AffectedKinds, Interpreter, Rules,
    bundled::Bundled,
    changes::Listeners,
    lua::Scripts,
    webhook::{ServiceAddress, SystemDns, Webhooks},
};

type Customization = ResourceInterpreterCustomization;
type Configuration = ResourceInterpreterWebhookConfiguration;
type Syncing<T> = AbortOnDropHandle<Store<T>>;

/// An interpreter whose informers may not have synced. [`ready`](Self::ready) turns it into one that can be used.
pub struct InterpreterLoader {
    services: Syncing<ServiceAddress>,
    configurations: Syncing<Configuration>,
    customizations: Syncing<Customization>,
    /// Tracks only these three informers, so that [`NotReady`] names nothing else that the process waits for.
    progress: Readiness,
}

#[derive(Debug, thiserror::Error)]
#[error("the interpreter is not ready after {timeout:?}: it still waits for {}", awaited.join(", "))]
pub struct NotReady {
    timeout: Duration,
    awaited: Vec<String>,
}

impl InterpreterLoader {
    /// Starts the informers. `readiness` names each, with its latest error, until it has synced.
    pub fn new(hub: &Connection, readiness: &Readiness) -> Self {
        let progress = Readiness::default();
        let readiness = [readiness, &progress];
        Self {
            services: start_informer(Api::of::<Service>(hub), CacheOptions::LARGE, ServiceAddress::decode, readiness),
            configurations: start_informer(Api::of::<Configuration>(hub), CacheOptions::SMALL, cache::typed, readiness),
            customizations: start_informer(Api::of::<Customization>(hub), CacheOptions::SMALL, cache::typed, readiness),
            progress,
        }
    }

    /// Sources are asked in this order: scripts, webhooks, each of `embedded`, bundled rules, built-in rules.
    pub async fn ready(
        mut self,
        embedded: Vec<Arc<dyn Rules>>,
        timeout: Duration,
    ) -> Result<LiveInterpreter, NotReady> {
        let synced = async { tokio::try_join!(&mut self.services, &mut self.configurations, &mut self.customizations) };
        let Ok(Ok((services, configurations, customizations))) = tokio::time::timeout(timeout, synced).await else {
            return Err(NotReady { timeout, awaited: self.progress.awaited() });
        };
        Ok(LiveInterpreter::follow(services, configurations, customizations, embedded))
    }
}

fn start_informer<T: Send + Sync + 'static>(
    api: Api,
    options: CacheOptions,
    decode: Decoder<T>,
    readiness: [&Readiness; 2],
) -> Syncing<T> {
    let what = format!("the interpreter's list of {}s", api.resource().kind);
    let pending = readiness.map(|readiness| readiness.wait_for(&what));
    let mut informer = Informer::start(api, &Selection::default(), options, decode, cache::unindexed);
    AbortOnDropHandle::new(tokio::spawn(async move {
        let report = |error: &WatchError| {
            for pending in &pending {
                pending.set_error(error.to_string().trim().into());
            }
        };
        informer.synced(report).await
    }))
}

/// An interpreter that has loaded the hub's configuration, and follows it for as long as any clone lives.
#[derive(Clone)]
pub struct LiveInterpreter {
    interpreter: Interpreter,
    listeners: Listeners,
    scripts: Arc<Scripts>,
    webhooks: Arc<Webhooks>,
    configurations: Store<Configuration>,
    customizations: Store<Customization>,
}

impl LiveInterpreter {
    fn follow(
        services: Store<ServiceAddress>,
        configurations: Store<Configuration>,
        customizations: Store<Customization>,
        embedded: Vec<Arc<dyn Rules>>,
    ) -> Self {
        let listeners = Listeners::default();
        let scripts = Arc::new(Scripts::default());
        let cached = services.clone();
        let webhooks = Arc::new(Webhooks::new(move |key| cached.get(key), Arc::new(SystemDns), listeners.clone()));
        // Each subscription is given every existing object before it returns.
        let subscriptions = [
            services.subscribe(Replay::Existing, {
                let webhooks = webhooks.clone();
                move |change| {
                    if change.is(|old, new| old != new) {
                        webhooks.service_changed(change.key);
                    }
                }
            }),
            configurations.subscribe(Replay::Existing, {
                let webhooks = webhooks.clone();
                move |change| webhooks.configure(change.key.name(), change.new)
            }),
            customizations.subscribe(Replay::Existing, {
                let scripts = scripts.clone();
                let listeners = listeners.clone();
                move |change| customization_changed(&scripts, change, &listeners)
            }),
        ];
        let configured: [Arc<dyn Rules>; 2] = [scripts.clone(), webhooks.clone()];
        let sources = configured.into_iter().chain(embedded).chain([Arc::new(Bundled) as _]);
        let interpreter = sources.rfold(Interpreter::built_in(), Interpreter::preceded_by);
        let interpreter = interpreter.kept_current_by(Arc::new((
            subscriptions,
            services,
            configurations.clone(),
            customizations.clone(),
        )));
        Self { interpreter, listeners, scripts, webhooks, configurations, customizations }
    }

    /// Calls `handler` once a change has taken effect: to a customization, a webhook configuration or a Service that a
    /// hook uses, or when a hook answers again after an outage. It must be quick, as for a cache's subscriber.
    pub fn on_change(&self, handler: impl Fn(&AffectedKinds) + Send + Sync + 'static) -> Subscription {
        Subscription::new(self.listeners.add(handler))
    }

    /// What is wrong with each configuration object now: a script that doesn't compile, a hook that is invalid, or one
    /// whose Service can't be dialled.
    pub fn configuration_errors(&self) -> Vec<(ObjectReference, String)> {
        let scripts = with_object_references(&self.customizations, self.scripts.configuration_errors());
        scripts.chain(with_object_references(&self.configurations, self.webhooks.configuration_errors())).collect()
    }
}

impl Deref for LiveInterpreter {
    type Target = Interpreter;

    fn deref(&self) -> &Interpreter {
        &self.interpreter
    }
}

fn customization_changed(scripts: &Scripts, change: &Change<Customization>, listeners: &Listeners) {
    if !change.is(|old, new| old.spec != new.spec) {
        return;
    }
    match change.new {
        Some(customization) => scripts.set(customization),
        None => scripts.remove(change.key.name()),
    }
    let targets = change.versions().map(|customization| &customization.spec.target);
    listeners.notify(&AffectedKinds::kinds(targets.map(|target| Gvk::new(&target.api_version, &target.kind))));
}

/// Replaces the name in each error by a reference to the object, and drops the errors of objects that are gone.
fn with_object_references<K>(
    store: &Store<K>,
    configuration_errors: Vec<(String, String)>,
) -> impl Iterator<Item = (ObjectReference, String)>
where
    K: Resource<DynamicType = ()> + Send + Sync + 'static,
{
    configuration_errors
        .into_iter()
        .filter_map(|(name, message)| Some((store.get(&Key::new("", &name))?.object_ref(&()), message)))
}

#[cfg(test)]
mod tests {
    use keelson_runtime::client::Fence;
    use tokio::net::TcpSocket;

    use super::*;

    #[tokio::test]
    async fn a_hub_that_is_down_gives_no_interpreter_and_says_what_is_missing() {
        let closed = TcpSocket::new_v4().unwrap();
        closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
        let mut config = kube::Config::new(format!("http://{}", closed.local_addr().unwrap()).parse().unwrap());
        config.accept_invalid_certs = true;
        let readiness = Readiness::default();
        let starting = InterpreterLoader::new(&Connection::new(&config, None, Fence::open()).unwrap(), &readiness);
        assert_eq!(readiness.awaited().len(), 3);
        while !readiness.awaited().iter().all(|awaited| awaited.contains('(')) {
            tokio::task::yield_now().await;
        }

        let _other = readiness.wait_for("something else");
        let error = starting.ready(Vec::new(), Duration::ZERO).await.err().unwrap().to_string();
        for kind in ["Service", "ResourceInterpreterWebhookConfiguration", "ResourceInterpreterCustomization"] {
            assert!(error.contains(&format!("list of {kind}s (Connection refused")), "{error}");
        }
        assert!(!error.contains("something else"), "{error}");
    }
}
