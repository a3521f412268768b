//! Feeds a cache from kube-runtime's `watcher`.

use std::borrow::Cow;

use futures::{StreamExt, stream::BoxStream};
use kube::{
    api::{ApiResource, DynamicObject, ObjectMeta},
    core::DynamicResourceScope,
    runtime::watcher::{Config, Event},
};
use serde::{Deserialize, Deserializer, de::Error as _};
use serde_json::value::RawValue;

use super::feed::{Selection, Sink};
use crate::{
    api::{Api, Error},
    client::{Connection, WatchStatus},
    object::RawObject,
    watcher,
};

pub(super) struct KubeFeed {
    connection: Connection,
    resource: ApiResource,
    namespace: Option<String>,
    config: Config,
    sink: Box<dyn Sink>,
    events: BoxStream<'static, Result<Event<Undecoded>, Error>>,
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

    async fn next_event(&mut self) -> Result<Event<Undecoded>, Error> {
        let event = self.events.next().await.ok_or(Error::WatchEnded)??;
        match &event {
            Event::Init => self.sink.begin_list(),
            Event::InitDone => self.sink.end_list(),
            Event::InitApply(object) | Event::Apply(object) | Event::Delete(object) => {
                self.sink.observe(&serde_json::from_str(object.text.get())?, matches!(event, Event::Delete(_)));
            }
        }
        Ok(event)
    }
}

/// An object as the server sent it. kube fails a whole list if one item can't be decoded, as for a date that Go accepts
/// and jiff doesn't, so only the resourceVersion is read here.
#[derive(Clone, Debug)]
struct Undecoded {
    metadata: ObjectMeta,
    text: Box<RawValue>,
}

impl<'de> Deserialize<'de> for Undecoded {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Box::<RawValue>::deserialize(deserializer)?;
        let version = serde_json::from_str::<RawObject>(text.get()).map_err(D::Error::custom)?.version();
        Ok(Self { metadata: ObjectMeta { resource_version: Some(version), ..Default::default() }, text })
    }
}

impl kube::Resource for Undecoded {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::kind(resource)
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::group(resource)
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::version(resource)
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::plural(resource)
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}

#[cfg(test)]
mod tests {
    use kube::core::{ObjectList, WatchEvent};

    use super::*;

    #[test]
    fn an_object_that_cannot_be_decoded_fails_neither_its_list_nor_its_watch() {
        let object = r#"{"metadata":{"resourceVersion":"7","managedFields":[{"time":"9999-12-31T23:59:59Z"}]}}"#;
        let list = format!(r#"{{"metadata":{{}},"items":[{object}]}}"#);
        assert!(serde_json::from_str::<ObjectList<DynamicObject>>(&list).is_err());
        let list: ObjectList<Undecoded> = serde_json::from_str(&list).unwrap();
        assert_eq!(list.items[0].text.get(), object);

        let event = serde_json::from_str(&format!(r#"{{"type":"ADDED","object":{object}}}"#)).unwrap();
        let WatchEvent::<Undecoded>::Added(added) = event else { panic!("not an addition") };
        assert_eq!(added.metadata.resource_version.as_deref(), Some("7"));
    }
}
