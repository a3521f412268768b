//! Kubernetes Events, sent in the background.
//!
//! kube's recorder makes its caller wait, has no rate limit, and keeps an old message when the cause changes.

use std::{collections::HashMap, fmt::Write, sync::Arc, time::Duration};

use futures::{StreamExt, stream};
use jiff::Timestamp;
use k8s_openapi::{
    api::core::v1::{Event, EventSource, ObjectReference},
    apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time},
};
use parking_lot::Mutex;
use ring::digest::{SHA256, digest};
use serde_json::json;
use tokio::{
    sync::mpsc,
    time::{Instant, sleep},
};

use crate::{
    api::{Api, Error, Part},
    client::{Connection, RateLimit, TokenBucket},
    object::Key,
};

/// Normal events share this rate limit, and the excess is dropped.
const RATE_LIMIT: RateLimit = RateLimit { per_second: 5.0, burst: 150 };
/// The part of the burst that [`Severity::Detail`] events may not use.
const HEADLINE_RESERVE: u32 = 75;
/// A Warning that still holds is repeated this seldom, which is enough to keep it from expiring.
const REPEAT_AFTER: Duration = Duration::from_secs(20 * 60);
const MESSAGE_LIMIT: usize = 1024;
const SENDERS: usize = 4;
const RETRY_DELAYS: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(5)];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// A transition on an object that few people look at. The first to be dropped.
    Detail,
    /// A transition on an object that a user wrote.
    Headline,
    /// Always sent, but not repeated.
    Warning,
}

#[derive(Clone)]
pub struct Recorder {
    component: &'static str,
    shared: Arc<Shared>,
}

struct Shared {
    /// Bounded by the rate limit and by one entry for each distinct Warning.
    outbox: mpsc::UnboundedSender<Event>,
    rate_limiter: TokenBucket,
    sent_warnings: Mutex<SentWarnings>,
}

/// When each Warning was last sent, by its [`event_hash`].
#[derive(Default)]
struct SentWarnings {
    at: HashMap<u64, Instant>,
    sweep_at_size: usize,
}

impl Recorder {
    /// The future sends the events, for as long as it is polled.
    pub fn new(connection: &Connection) -> (Self, impl Future<Output = ()> + Send + use<>) {
        let (outbox, mut inbox) = mpsc::unbounded_channel();
        let shared =
            Arc::new(Shared { outbox, rate_limiter: TokenBucket::new(RATE_LIMIT), sent_warnings: Mutex::default() });
        let api = Api::of::<Event>(connection);
        let recorder = Self { component: "keelson", shared: shared.clone() };
        let sending = async move {
            let events = stream::poll_fn(|context| inbox.poll_recv(context));
            events.for_each_concurrent(SENDERS, |event| deliver(&api, &shared, event)).await;
        };
        (recorder, sending)
    }

    /// The same recorder, under another source's name.
    pub fn as_source(&self, component: &'static str) -> Self {
        Self { component, shared: self.shared.clone() }
    }

    pub fn record(&self, severity: Severity, about: &ObjectReference, reason: &str, message: &str) {
        let admitted = match severity {
            Severity::Detail => self.shared.rate_limiter.try_take(HEADLINE_RESERVE),
            Severity::Headline => self.shared.rate_limiter.try_take(0),
            Severity::Warning => true,
        };
        if !admitted {
            return;
        }
        let message = &message[..message.floor_char_boundary(MESSAGE_LIMIT)];
        let id = event_hash(about, reason, message);
        if severity == Severity::Warning && !self.shared.sent_warnings.lock().should_send(id) {
            return;
        }
        let now = Some(Time(Timestamp::now()));
        let event = Event {
            metadata: ObjectMeta {
                name: Some(event_name(about.name.as_deref().unwrap_or_default(), id)),
                namespace: about.namespace.clone().or_else(|| Some("default".into())),
                ..Default::default()
            },
            involved_object: about.clone(),
            type_: Some(if severity == Severity::Warning { "Warning" } else { "Normal" }.into()),
            reason: Some(reason.into()),
            message: Some(message.into()),
            source: Some(EventSource { component: Some(self.component.into()), host: None }),
            reporting_component: Some(self.component.into()),
            first_timestamp: now.clone(),
            last_timestamp: now,
            count: Some(1),
            ..Default::default()
        };
        // The receiver is gone only while the process stops.
        let _ = self.shared.outbox.send(event);
    }
}

impl SentWarnings {
    fn should_send(&mut self, id: u64) -> bool {
        if self.at.get(&id).is_some_and(|at| at.elapsed() < REPEAT_AFTER) {
            return false;
        }
        if self.at.len() >= self.sweep_at_size {
            self.at.retain(|_, at| at.elapsed() < REPEAT_AFTER);
            self.sweep_at_size = 2 * self.at.len() + 64;
        }
        self.at.insert(id, Instant::now());
        true
    }
}

/// The same in every process, so that a restarted manager finds the Warnings that it has already given.
fn event_hash(about: &ObjectReference, reason: &str, message: &str) -> u64 {
    let text = json!([about.kind, about.namespace, about.name, about.uid, reason, message]).to_string();
    digest(&SHA256, text.as_bytes()).as_ref().first_chunk().map_or(0, |bytes| u64::from_be_bytes(*bytes))
}

fn event_name(object: &str, id: u64) -> String {
    let legal = object.chars().map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' });
    let mut name = legal.take(63).collect::<String>().trim_matches('-').to_owned();
    let _ = write!(name, "{}{id:016x}", if name.is_empty() { "" } else { "." });
    name
}

async fn deliver(api: &Api, shared: &Shared, event: Event) {
    let mut delays = RETRY_DELAYS.into_iter();
    while let Err(error) = write(api, &event).await {
        // A 4xx is not retried: the namespace is being deleted, or RBAC forbids the write.
        let is_final = error.status().is_some_and(|status| status.code < 500 && status.code != 429);
        match delays.next() {
            Some(delay) if !is_final => sleep(delay).await,
            _ => {
                let reason = event.reason.unwrap_or_default();
                let message = event.message.unwrap_or_default();
                shared.sent_warnings.lock().at.remove(&event_hash(&event.involved_object, &reason, &message));
                return tracing::debug!(reason, "cannot record an event: {error}");
            }
        }
    }
}

async fn write(api: &Api, event: &Event) -> Result<(), Error> {
    let key = Key::of(event);
    let is_warning = event.type_.as_deref() == Some("Warning");
    // A Normal event is nearly always new, so it is created at once. A Warning is read first: it may be there from
    // before a restart, and a restart must cause no writes.
    if !is_warning {
        match api.create(key.namespace(), event).await {
            Err(error) if error.is_conflict() => {}
            outcome => return outcome.map(drop),
        }
    }
    let stored = match api.get(&key).await {
        // The role that Karmada gives an agent lets it write events, but not read them.
        Err(error) if error.is_forbidden() => None,
        stored => stored?,
    };
    let Some(stored) = stored else { return api.create(key.namespace(), event).await.map(drop) };
    let stored: Event = stored.parse()?;
    let is_recent = stored
        .last_timestamp
        .is_some_and(|Time(at)| Timestamp::now().duration_since(at).unsigned_abs() < REPEAT_AFTER / 2);
    if is_recent && is_warning {
        return Ok(());
    }
    let repeat = json!({"count": stored.count.unwrap_or(1).saturating_add(1), "lastTimestamp": event.last_timestamp});
    api.patch(&key, Part::Main, &repeat).await.map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn recorder() -> (Recorder, mpsc::UnboundedReceiver<Event>) {
        let (outbox, inbox) = mpsc::unbounded_channel();
        let shared =
            Arc::new(Shared { outbox, rate_limiter: TokenBucket::new(RATE_LIMIT), sent_warnings: Mutex::default() });
        (Recorder { component: "test", shared }, inbox)
    }

    #[tokio::test(start_paused = true)]
    async fn a_flood_drops_details_first_and_no_warning() {
        let (recorder, inbox) = recorder();
        for (severity, total) in [(Severity::Detail, 75), (Severity::Headline, 150), (Severity::Warning, 1150)] {
            (0..1000).for_each(|n| recorder.record(severity, &ObjectReference::default(), "Reason", &n.to_string()));
            assert_eq!(inbox.len(), total);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_warning_is_repeated_only_when_it_changes_or_ages() {
        let (recorder, inbox) = recorder();
        let warn = |message| recorder.record(Severity::Warning, &ObjectReference::default(), "Failed", message);
        ["a", "a", "b", "a"].into_iter().for_each(warn);
        assert_eq!(inbox.len(), 2);
        sleep(REPEAT_AFTER).await;
        warn("a");
        assert_eq!(inbox.len(), 3);
    }

    #[test]
    fn any_object_gives_a_legal_event_name() {
        assert_eq!(event_name("System:a b.", 255), "system-a-b.00000000000000ff");
        assert_eq!(event_name(":", 255), "00000000000000ff");
        assert_eq!(event_name(&"x".repeat(253), 255).len(), 80);
    }
}
