//! Joins one watch of each member. Every event carries the versions of all of them, so a client can resume from it.

use std::time::Duration;

use bytes::Bytes;
use futures::{
    StreamExt,
    stream::{self, BoxStream, SelectAll},
};
use http::StatusCode;
use http_body_util::{BodyDataStream, StreamBody};
use hyper::body::Frame;
use keelson_core::{cluster::is_ready, object::ObjectExt};
use keelson_runtime::cache::Lines;
use serde_json::{Value, json};
use tokio::time::{Instant, Interval, interval_at, sleep, sleep_until};
use tower::BoxError;

use super::{
    Answer,
    fanout::{Fanout, MAX_OBJECT_BYTES, Read, parse_object},
    gaps::Gaps,
    origin,
    scope::{self, Scope, Target},
    version::Versions,
};
use crate::{
    call::Call,
    limits::Permit,
    response::{self, Body, StatusError, boxed},
};

/// How often the registries and the Clusters are compared with what is watched, and a missing member is tried again.
const RECHECK_PERIOD: Duration = Duration::from_secs(3);
const DEFAULT_TIMEOUT_SECONDS: u32 = 30 * 60;
/// A member's watch buffers little, so several share one of the caller's slots.
const MEMBERS_PER_SLOT: usize = 16;

/// A member's index and its next event. `None` ends its stream.
type MemberEvent = (usize, Option<Value>);

struct FleetWatch {
    fanout: Fanout,
    scope: Scope,
    namespace: String,
    targets: Vec<Target>,
    events: SelectAll<BoxStream<'static, MemberEvent>>,
    versions: Versions,
    recheck: Interval,
    deadline: Instant,
    is_over: bool,
    _permit: Permit,
}

pub(super) async fn watch(fanout: &Fanout, scope: Scope, mut call: Call) -> Answer {
    if call.query.is_true("sendInitialEvents") {
        return Err(StatusError::bad_request(
            "sendInitialEvents is not supported across clusters; list, and then watch",
        ));
    }
    let namespace = scope::namespace_of(&call);
    let targets = scope.targets(fanout, &namespace)?;
    call.permit.take(targets.len() / MEMBERS_PER_SLOT)?;
    let read = Read::of(&call);
    let versions = Versions::of_read(&read);
    if let Some(gone) = versions.0.keys().find(|name| targets.iter().all(|target| target.name() != *name)) {
        return Err(left_the_search(gone));
    }

    let opened =
        Fanout::each(&targets, |target| async { fanout.open(target, &versions.narrow(&read, target.name())).await })
            .await;
    let mut gaps = Gaps::default();
    let mut events = SelectAll::new();
    let mut is_answered = false;
    for (index, (target, opened)) in targets.iter().zip(opened).enumerate() {
        match opened {
            Ok(body) => {
                is_answered = true;
                events.push(events_of(index, body, call.permit.sibling()));
            }
            Err(error) if error.code == StatusCode::GONE => return Err(error),
            Err(error) => {
                if error.code != StatusCode::FORBIDDEN {
                    let reopening = reopen(
                        fanout.clone(),
                        index,
                        target.clone(),
                        versions.narrow(&read, target.name()),
                        call.permit.sibling(),
                    );
                    events.push(stream::once(reopening).flatten().boxed());
                }
                if error.code != StatusCode::NOT_FOUND {
                    gaps.add(target.name(), error);
                }
            }
        }
    }
    if !is_answered && !gaps.is_empty() {
        return Ok(gaps.into_failure());
    }

    let seconds = read.query.get("timeoutSeconds").and_then(|text| text.parse().ok()).filter(|seconds| *seconds > 0);
    let watch = FleetWatch {
        fanout: fanout.clone(),
        scope,
        namespace,
        targets,
        events,
        versions,
        recheck: interval_at(Instant::now() + RECHECK_PERIOD, RECHECK_PERIOD),
        deadline: Instant::now() + Duration::from_secs(seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS).into()),
        is_over: false,
        _permit: call.permit,
    };
    let lines = stream::unfold(watch, |mut watch| async {
        let line = Bytes::from(format!("{}\n", watch.next().await?));
        Some((Ok::<_, BoxError>(Frame::data(line)), watch))
    });
    Ok(gaps.warn_in(response::json_stream(boxed(StreamBody::new(lines)))))
}

/// The client must list again, which is how it learns that the member's objects are gone from the search.
fn left_the_search(cluster: &str) -> StatusError {
    StatusError::new(StatusCode::GONE, format!("what is searched in cluster {cluster} has changed; list again"))
}

/// Joins a member that was left out, once it answers.
async fn reopen(
    fanout: Fanout,
    index: usize,
    mut target: Target,
    read: Read,
    permit: Permit,
) -> BoxStream<'static, MemberEvent> {
    loop {
        sleep(RECHECK_PERIOD).await;
        let mut clusters = fanout.server.members.clusters().unwrap_or_default().into_iter();
        target.cluster =
            clusters.find(|now| now.metadata.name == target.cluster.metadata.name).unwrap_or(target.cluster);
        if let Ok(body) = fanout.open(&target, &read).await {
            return events_of(index, body, permit);
        }
    }
}

fn events_of(index: usize, body: Body, mut permit: Permit) -> BoxStream<'static, MemberEvent> {
    let mut framer = Lines::with_limit(MAX_OBJECT_BYTES);
    let events = BodyDataStream::new(body).flat_map(move |chunk| {
        let mut events = Vec::new();
        let is_sound = chunk.is_ok_and(|chunk| {
            let framed = framer.feed(&chunk, |line| {
                events.push(parse_object(line).ok());
                Ok(())
            });
            framed.is_ok() && permit.resize(framer.pending_bytes()).is_ok()
        });
        events.extend((!is_sound).then_some(None));
        stream::iter(events)
    });
    events.chain(stream::iter([None])).map(move |event| (index, event)).boxed()
}

impl FleetWatch {
    /// `None` ends the watch. It ends with any member's, so that the client asks again and is warned of that member.
    async fn next(&mut self) -> Option<Value> {
        while !self.is_over {
            tokio::select! {
                Some((index, event)) = self.events.next() => {
                    if let Some(event) = self.translate(index, event?) {
                        return Some(event);
                    }
                }
                _ = self.recheck.tick() => {
                    self.recheck.reset();
                    if let Some(error) = self.check_targets().await {
                        return Some(json!({"type": "ERROR", "object": error.to_status()}));
                    }
                }
                () = sleep_until(self.deadline) => break,
            }
        }
        None
    }

    /// `None` for an event that the client is not to see.
    fn translate(&mut self, index: usize, mut event: Value) -> Option<Value> {
        if event["type"] == "ERROR" {
            self.is_over = true;
            return Some(event);
        }
        let target = &self.targets[index];
        let is_bookmark = event["type"] == "BOOKMARK";
        // A watch from no version begins by adding what exists, in no order, so it can't be resumed from there.
        let is_resumable = event["type"] != "ADDED" || self.versions.0.contains_key(target.name());
        let object = event.get_mut("object").filter(|object| object.is_object())?;
        if is_resumable {
            self.versions.0.insert(target.name().into(), object.str_at(&["metadata", "resourceVersion"]).into());
        }
        object.map_at(&["metadata"]).insert("resourceVersion".into(), self.versions.encode().into());
        (is_bookmark || origin::mark(object, &self.scope, target)).then_some(event)
    }

    /// Ends the watch if other members or namespaces are searched now. Returns an error if resuming would not do.
    async fn check_targets(&mut self) -> Option<StatusError> {
        let now = self
            .scope
            .refreshed(&self.fanout, RECHECK_PERIOD / 2)
            .await
            .ok()?
            .targets(&self.fanout, &self.namespace)
            .ok()?;
        let is_unchanged = |old: &Target| {
            let found = now.binary_search_by(|new| new.name().cmp(old.name()));
            found.is_ok_and(|index| now[index].namespaces == old.namespaces)
        };
        let changed = self.targets.iter().find(|old| !is_unchanged(old));
        // A member that hangs ends no stream. The client's next request is told that it is left out.
        let has_gone_down =
            self.targets.iter().zip(&now).any(|(old, new)| is_ready(&old.cluster) && !is_ready(&new.cluster));
        self.is_over = changed.is_some() || now.len() != self.targets.len() || has_gone_down;
        changed.map(|target| left_the_search(target.name()))
    }
}
