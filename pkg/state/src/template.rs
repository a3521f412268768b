//! A resource template as it is cached.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_api::meta::StringMap;
use keelson_core::{
    envelope,
    object::{ObjectId, meta::MetaExt},
    policy::claim::Claim,
    schedule::autoscaling,
};
use keelson_runtime::{Key, Object};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    events::{Audience, Event},
    key_of_policy,
};

/// A user's object on the hub: its JSON text, and the few fields that it is indexed by.
pub struct Template {
    pub object: Object,
    /// The propagation policy that has claimed the template.
    pub policy: Option<Key>,
    pub(crate) labels: StringMap,
    /// For a HorizontalPodAutoscaler, the workload that it scales.
    pub(crate) scale_target: Option<Box<ObjectId>>,
    /// For an envelope, the object that it holds.
    pub(crate) enveloped: Option<Box<ObjectId>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Head {
    api_version: String,
    kind: String,
    metadata: ObjectMeta,
}

impl Template {
    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key).map(String::as_str)
    }

    /// The Warning for a template whose metadata can be read, and whose body can't. `None` if all of it can.
    pub fn unreadable_event(&self, id: &ObjectId) -> Option<Event> {
        let error = self.object.parse::<Value>().err()?;
        let Head { metadata, .. } = self.object.parse().ok()?;
        Some(Event::unreadable(Audience::of_template_id(id, metadata.uid()), &self.object.explain(&error)))
    }

    pub fn decode(object: Object) -> serde_json::Result<Self> {
        let Head { api_version, kind, metadata } = object.parse()?;
        let scale_target =
            if kind == autoscaling::KIND { Some(Box::new(autoscaling::target_of(&object.parse()?))) } else { None };
        let mut enveloped = None;
        if envelope::is_envelope_kind(&api_version, &kind) {
            enveloped = object.parse().ok().as_ref().and_then(envelope::contents_id).map(Box::new);
        }
        let policy = Claim::read(&metadata).as_ref().map(key_of_policy);
        Ok(Self { object, policy, labels: metadata.labels.unwrap_or_default(), scale_target, enveloped })
    }
}
