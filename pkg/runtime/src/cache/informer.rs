use std::{borrow::Cow, panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures::{FutureExt, StreamExt};
use kube::{
    api::{ApiResource, ObjectMeta},
    core::DynamicResourceScope,
    runtime::watcher::{self, Event, watcher},
};
use serde::{Deserialize, Deserializer, de};
use serde_json::value::RawValue;
use tokio::{
    sync::watch,
    time::{Instant, sleep},
};
use tokio_util::task::AbortOnDropHandle;

use super::{Decoder, Indexer, Store, packing::Packer, table::Table};
use crate::{
    api::Api,
    client::{SendError, WatchHealth},
    object::{Key, Object},
    queue::Backoff,
};

const PAGE_SIZE: u32 = 250;
const BACKOFF: Backoff = Backoff { base: Duration::from_millis(200), max: Duration::from_secs(5) };
/// The watcher lists again only after a 410 inside the stream. Other errors can be just as final.
const FAILURES_BEFORE_RELIST: u32 = 4;
const FAILURES_FORGOTTEN_AFTER: Duration = Duration::from_secs(60);

/// Which objects of a kind are watched. The default is all of them.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub namespace: Option<String>,
    pub labels: Option<String>,
    pub fields: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
enum Progress {
    Listing,
    Failing(String),
    Synced,
}

/// Keeps a cache current for as long as it lives.
pub struct Informer<T> {
    store: Store<T>,
    progress: watch::Receiver<Progress>,
    _task: AbortOnDropHandle<()>,
}

impl<T: Send + Sync + 'static> Informer<T> {
    pub fn start(api: Api, selection: Selection, decode: Decoder<T>, indexer: Indexer<T>) -> Self {
        Self::with(None, api, selection, decode, indexer)
    }

    /// For a kind with many objects. They are kept compressed, and each read decodes one, which takes microseconds.
    pub fn start_packed(api: Api, selection: Selection, decode: Decoder<T>, indexer: Indexer<T>) -> Self {
        Self::with(Some(Arc::default()), api, selection, decode, indexer)
    }

    fn with(
        packer: Option<Arc<Packer>>,
        api: Api,
        selection: Selection,
        decode: Decoder<T>,
        index: Indexer<T>,
    ) -> Self {
        let store = Store { api, table: Arc::new(Table::new(index)), decode, packer, health: WatchHealth::default() };
        let (report, progress) = watch::channel(Progress::Listing);
        let task =
            tokio::spawn(follow(store.api.clone(), selection, Box::new(store.clone()), store.health.clone(), report));
        Self { store, progress, _task: AbortOnDropHandle::new(task) }
    }

    /// Waits for the first complete list. An error says why an attempt failed; attempts go on, and the next call
    /// waits for different news.
    pub async fn synced(&mut self) -> Result<Store<T>, String> {
        while *self.progress.borrow() != Progress::Synced {
            self.progress.changed().await.map_err(|_| "the watch has stopped".to_owned())?;
            if let Progress::Failing(cause) = &*self.progress.borrow_and_update() {
                return Err(cause.clone());
            }
        }
        Ok(self.store.clone())
    }
}

/// Keeps the watch loop free of the cached type, so that it is compiled once.
trait Sink: Send + Sync {
    fn take(&self, event: Event<Wire>);
}

impl<T: Send + Sync> Sink for Store<T> {
    fn take(&self, event: Event<Wire>) {
        let (wire, deleted) = match event {
            Event::Init => return self.table.begin_list(),
            Event::InitDone => return self.table.end_list(),
            Event::InitApply(wire) | Event::Apply(wire) => (wire, false),
            Event::Delete(wire) => (wire, true),
        };
        let resource = self.api.resource();
        let (key, version) = (wire.key, wire.meta.resource_version.and_then(|version| version.parse().ok()));
        let complain = |error: &serde_json::Error| {
            tracing::error!(kind = resource.kind, %key, column = error.column(), "ignoring an unreadable version");
        };
        let decode = || {
            let object = Object::read(wire.json.get().as_bytes(), resource);
            object.and_then(|object| self.take_in(object)).inspect_err(complain).ok()
        };
        match deleted {
            true => self.table.observe_deletion(&key, version, decode),
            false => self.table.observe(&key, version, decode),
        }
    }
}

async fn follow(
    api: Api,
    selection: Selection,
    sink: Box<dyn Sink>,
    health: WatchHealth,
    report: watch::Sender<Progress>,
) {
    let (resource, client) = (api.resource(), api.connection().watch_client(&health));
    let (group, version) = resource.group_version();
    let kind = ApiResource {
        group: group.into(),
        version: version.into(),
        api_version: resource.api_version.clone(),
        kind: resource.kind.clone(),
        plural: resource.plural.clone(),
    };
    let source: kube::Api<Wire> = match &selection.namespace {
        Some(namespace) => kube::Api::namespaced_with(client, namespace, &kind),
        None => kube::Api::all_with(client, &kind),
    };
    let config = watcher::Config {
        label_selector: selection.labels,
        field_selector: selection.fields,
        page_size: Some(PAGE_SIZE),
        ..Default::default()
    };
    let announce = |news: Progress| {
        report.send_if_modified(|now| *now != Progress::Synced && std::mem::replace(now, news.clone()) != news)
    };

    let (mut failures, mut last_failure) = (0, Instant::now());
    let mut events = watcher(source.clone(), config.clone()).boxed();
    loop {
        let step = async {
            let event = events.next().await.ok_or_else(|| "the watch ended".to_owned())?.map_err(describe)?;
            // `Init` comes before every list, even one that fails.
            let (is_headway, is_synced) =
                (!matches!(event, Event::Init | Event::InitApply(_)), matches!(event, Event::InitDone));
            sink.take(event);
            Ok::<_, String>((is_headway, is_synced))
        };
        let (cause, relist) = match AssertUnwindSafe(step).catch_unwind().await {
            Ok(Ok((is_headway, is_synced))) => {
                failures = if is_headway { 0 } else { failures };
                if is_synced {
                    announce(Progress::Synced);
                }
                continue;
            }
            Ok(Err(cause)) => (cause, false),
            Err(_) => ("a subscriber panicked".to_owned(), true),
        };
        failures = if last_failure.elapsed() > FAILURES_FORGOTTEN_AFTER { 1 } else { failures + 1 };
        last_failure = Instant::now();
        if failures == FAILURES_BEFORE_RELIST {
            tracing::warn!(kind = resource.kind, server = %api.connection().url(), "cannot watch: {cause}");
        }
        health.failed(&resource.kind, &cause);
        announce(Progress::Failing(cause));
        if relist || failures >= FAILURES_BEFORE_RELIST {
            events = watcher(source.clone(), config.clone()).boxed();
        }
        sleep(BACKOFF.after(failures)).await;
    }
}

fn describe(error: watcher::Error) -> String {
    use watcher::Error::{InitialListFailed, NoResourceVersion, WatchError, WatchFailed, WatchStartFailed};
    match error {
        InitialListFailed(error) | WatchStartFailed(error) | WatchFailed(error) => match error {
            kube::Error::Api(status) => status.message,
            error => SendError::from(error).to_string(),
        },
        WatchError(status) => status.message,
        NoResourceVersion => "the server gives no resourceVersion".into(),
    }
}

/// An object as the watcher sees it: its text, and just enough to know an echo and to resume. Reading one can't fail on
/// its content, so one odd object doesn't fail a whole list.
#[derive(Clone, Debug)]
struct Wire {
    key: Key,
    meta: ObjectMeta,
    json: Box<RawValue>,
}

impl<'de> Deserialize<'de> for Wire {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Head {
            metadata: Identity,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Identity {
            namespace: Option<String>,
            name: Option<String>,
            resource_version: Option<String>,
        }
        let json = Box::<RawValue>::deserialize(deserializer)?;
        let Identity { namespace, name, resource_version } =
            serde_json::from_str::<Head>(json.get()).map_err(de::Error::custom)?.metadata;
        let key = Key::new(&namespace.unwrap_or_default(), &name.unwrap_or_default());
        Ok(Self { key, meta: ObjectMeta { resource_version, ..Default::default() }, json })
    }
}

impl kube::Resource for Wire {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        resource.kind.as_str().into()
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        resource.group.as_str().into()
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        resource.version.as_str().into()
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        resource.plural.as_str().into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.meta
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.meta
    }
}
