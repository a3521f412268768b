//! A resource template as it is cached.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_api::meta::StringMap;
use keelson_core::{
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
}

#[derive(Deserialize)]
struct Head {
    kind: String,
    metadata: ObjectMeta,
}

impl Template {
    /// The Warning for a template whose metadata can be read, and whose body can't. `None` if all of it can.
    pub fn unreadable_event(&self, id: &ObjectId) -> Option<Event> {
        let error = self.object.parse::<Value>().err()?;
        let Head { metadata, .. } = self.object.parse().ok()?;
        Some(Event::unreadable(Audience::of_template_id(id, metadata.uid()), &self.object.explain(&error)))
    }

    pub fn decode(object: Object) -> serde_json::Result<Self> {
        let Head { kind, metadata } = object.parse()?;
        let scale_target =
            if kind == autoscaling::KIND { Some(Box::new(autoscaling::target_of(&object.parse()?))) } else { None };
        let policy = Claim::read(&metadata).as_ref().map(key_of_policy);
        Ok(Self { object, policy, labels: metadata.labels.unwrap_or_default(), scale_target })
    }
}
