//! The events that the hub has about one object.

use std::fmt;

use k8s_openapi::api::core::v1::Event;
use keelson_core::object::ObjectExt;
use keelson_runtime::cache::Selection;
use serde_json::Value;

use crate::{Error, Reader};

pub struct EventSummary {
    /// When it last happened, in RFC 3339. Empty if the event doesn't say.
    pub time: String,
    pub is_warning: bool,
    pub reason: String,
    pub message: String,
}

impl fmt::Display for EventSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}: {}", self.time, self.reason, self.message)
    }
}

/// Newest first.
pub(super) async fn of(hub: &Reader, object: &Value) -> Result<Vec<EventSummary>, Error> {
    let namespace = Some(object.namespace()).filter(|name| !name.is_empty()).unwrap_or("default");
    let fields = Some(format!("involvedObject.uid={}", object.uid()));
    let mut events: Vec<Event> = hub.all(Selection { namespace: Some(namespace.into()), fields, labels: None }).await?;
    events.sort_by(|a, b| b.last_timestamp.cmp(&a.last_timestamp));
    let summary = |event: Event| EventSummary {
        time: event.last_timestamp.map(|time| time.0.to_string()).unwrap_or_default(),
        is_warning: event.type_.as_deref() == Some("Warning"),
        reason: event.reason.unwrap_or_default(),
        message: event.message.unwrap_or_default(),
    };
    Ok(events.into_iter().map(summary).collect())
}
