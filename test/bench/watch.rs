//! When each object, and each edit of it, first showed in a server.

use std::{
    collections::HashMap,
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use futures::{AsyncBufReadExt, StreamExt};
use http::Method;
use parking_lot::Mutex;
use serde::Deserialize;
use tokio_util::task::AbortOnDropHandle;

use crate::{
    harness::*,
    load::request,
    report::{log_progress, until_count},
};

/// How often the recorded times are polled. They are taken when an event arrives, so this adds nothing to them.
const POLL: Duration = Duration::from_millis(5);

#[derive(Deserialize)]
struct Event {
    #[serde(rename = "type")]
    verb: String,
    object: PartialObject,
}

/// Only this much of an object is parsed.
#[derive(Default, Deserialize)]
#[serde(default)]
struct PartialObject {
    metadata: Metadata,
    spec: Spec,
    data: Data,
    status: Status,
}

#[derive(Default, Deserialize)]
struct Metadata {
    name: String,
}

#[derive(Default, Deserialize)]
struct Spec {
    replicas: Option<u32>,
}

#[derive(Default, Deserialize)]
struct Data {
    edition: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    conditions: Vec<Condition>,
}

#[derive(Deserialize)]
struct Condition {
    #[serde(rename = "type")]
    name: String,
    status: String,
}

/// When each revision of an object was first seen. The key is its name, and a Deployment's replicas or a ConfigMap's
/// edition.
type FirstSeen = HashMap<(String, u32), Instant>;

pub(crate) struct Watch {
    seen: Arc<Mutex<FirstSeen>>,
    task: AbortOnDropHandle<()>,
}

impl Watch {
    /// Watches the objects with the kind and namespace of `like`.
    pub(crate) fn copies(member: &Server, like: &Value) -> Self {
        Self::start(member, like, |_| true)
    }

    /// Watches the bindings in the namespace of `like`, and records those that are FullyApplied.
    pub(crate) fn reports(hub: &Server, like: &Value) -> Self {
        Self::start(hub, &binding_of(like), |binding| {
            binding.status.conditions.iter().any(|it| it.name == "FullyApplied" && it.status == "True")
        })
    }

    fn start(server: &Server, like: &Value, counts: fn(&PartialObject) -> bool) -> Self {
        let cluster = server.cluster;
        let seen = Arc::<Mutex<FirstSeen>>::default();
        let path = format!("{}?watch=true&resourceVersion=0", collection_of(like));
        let record = seen.clone();
        let follow = async move {
            let client = cluster.client().unwrap();
            loop {
                let lines = client.request_stream(request(Method::GET, &path, String::new())).await.unwrap().lines();
                let mut lines = pin!(lines);
                while let Some(Ok(line)) = lines.next().await {
                    let now = Instant::now();
                    if line.starts_with(r#"{"type":"ERROR""#) {
                        break;
                    }
                    let Event { verb, object } = serde_json::from_str(&line).unwrap();
                    if verb != "DELETED" && counts(&object) {
                        let revision = object.spec.replicas.or_else(|| object.data.edition?.parse().ok());
                        record.lock().entry((object.metadata.name, revision.unwrap_or_default())).or_insert(now);
                    }
                }
                // A new watch begins with everything that exists, so nothing is missed.
                log_progress(format_args!("the watch {path} ended in {}, and starts again", cluster.name()));
            }
        };
        Self { seen, task: in_background(follow) }
    }

    fn read<T>(&self, look: impl FnOnce(&FirstSeen) -> T) -> T {
        assert!(!self.task.is_finished(), "a watch has failed");
        look(&self.seen.lock())
    }

    pub(crate) fn count(&self) -> usize {
        self.read(FirstSeen::len)
    }

    pub(crate) fn latest(&self) -> Instant {
        self.read(|seen| *seen.values().max().unwrap())
    }
}

/// Waits until every watch has seen this revision of the object, and says when the last one did.
#[track_caller]
pub(crate) fn arrival(watches: &[Watch], object: &Value, revision: u32) -> Instant {
    let key = (object.name().to_owned(), revision);
    let times = || watches.iter().filter_map(|watch| watch.read(|seen| seen.get(&key).copied()));
    until_count(&format!("members with revision {revision} of {}", key.0), watches.len(), POLL, || times().count());
    times().max().unwrap()
}
