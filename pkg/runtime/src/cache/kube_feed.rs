//! Feeds a cache from kube-runtime's `watcher`.

use futures::{StreamExt, stream::BoxStream};
use kube::{
    api::{ApiResource, DynamicObject},
    runtime::watcher::{Config, Event},
};

use super::feed::{Selection, Sink};
use crate::{
    api::{Api, Error},
    client::{Connection, WatchStatus},
    watcher,
};

pub(super) struct KubeFeed {
    connection: Connection,
    resource: ApiResource,
    namespace: Option<String>,
    config: Config,
    sink: Box<dyn Sink>,
    events: BoxStream<'static, Result<Event<DynamicObject>, Error>>,
}

impl KubeFeed {
    pub(super) fn new(api: &Api, selection: &Selection, sink: Box<dyn Sink>) -> Self {
        let resource = api.resource();
        let (group, version) = resource.group_version();
        let resource = ApiResource {
            group: group.into(),
            version: version.into(),
            api_version: resource.api_version.clone(),
            kind: resource.kind.clone(),
            plural: resource.plural.clone(),
        };
        let config = Config {
            label_selector: selection.labels.clone(),
            field_selector: selection.fields.clone(),
            ..Default::default()
        };
        Self {
            connection: api.connection().clone(),
            resource,
            namespace: selection.namespace.clone(),
            config,
            sink,
            events: futures::stream::empty().boxed(),
        }
    }

    /// Starts a new watcher, which begins with a consistent list, and returns at the end of that list.
    pub(super) async fn list(&mut self) -> Result<(), Error> {
        let api = |client| match &self.namespace {
            Some(namespace) => kube::Api::namespaced_with(client, namespace, &self.resource),
            None => kube::Api::all_with(client, &self.resource),
        };
        self.events = watcher::watch(&self.connection, api, self.config.clone());
        while !matches!(self.next_event().await?, Event::InitDone) {}
        Ok(())
    }

    /// Passes changes on until the watcher fails. kube doesn't tell when a server accepts a watch, so the watch
    /// counts as accepted once the list before it has succeeded.
    pub(super) async fn watch(&mut self, status: &WatchStatus) -> Result<(), Error> {
        status.watch_accepted();
        loop {
            self.next_event().await?;
        }
    }

    async fn next_event(&mut self) -> Result<Event<DynamicObject>, Error> {
        let event = self.events.next().await.ok_or(Error::WatchEnded)??;
        match &event {
            Event::Init => self.sink.begin_list(),
            Event::InitDone => self.sink.end_list(),
            Event::InitApply(object) | Event::Apply(object) | Event::Delete(object) => {
                let text = serde_json::to_vec(object)?;
                self.sink.observe(&serde_json::from_slice(&text)?, matches!(event, Event::Delete(_)));
            }
        }
        Ok(event)
    }
}
