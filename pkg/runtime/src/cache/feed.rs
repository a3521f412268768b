//! Kubernetes' list and watch protocol, read as a stream: each object is scanned once, and is decoded only if it is
//! not the echo of this process's own write.

use std::{fmt::Write, time::Duration};

use bytes::Bytes;
use hyper::body::Incoming;
use serde::Deserialize;
use tokio::time::Instant;

use super::{CacheOptions, framing::Lines};
use crate::{
    api::{Api, ApiStatus, Detail, Error},
    client::{CatchUp, DEADLINE, SendError, Streams, WatchStatus, next_chunk},
    history,
    list::{List, Listed, parameter},
    object::RawObject,
};

/// The server ends each watch after this long, so one that is silent for longer is dead.
const WATCH_TIMEOUT: Duration = Duration::from_secs(290);
/// No server is restored and started again this fast. One that was away for longer may have been, and may also have
/// passed our resourceVersion since, so that only a list can tell.
const LONGEST_RESUMABLE_GAP: Duration = Duration::from_secs(3);

/// Which objects of a kind are watched. The default is all of them.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub namespace: Option<String>,
    pub labels: Option<String>,
    pub fields: Option<String>,
}

impl Selection {
    /// The list URL. It ends with `?` or `&`, so that another query parameter can be appended.
    pub(crate) fn path(&self, resource: &crate::api::Resource) -> String {
        let mut path = resource.collection(self.namespace.as_deref().unwrap_or_default()) + "?";
        for (name, value) in [("labelSelector", &self.labels), ("fieldSelector", &self.fields)] {
            if let Some(value) = value {
                let _ = write!(path, "{}&", parameter(name, value));
            }
        }
        path
    }
}

/// Receives a feed's objects. It is a trait object, so that the feeds are not compiled again for each cached type.
pub(super) trait Sink: Send + Sync {
    fn begin_list(&self);
    fn end_list(&self);
    fn observe(&self, object: &RawObject, is_deleted: bool);
}

pub(super) struct StreamingFeed {
    /// Ends with `?` or `&`.
    path: String,
    detail: Detail,
    may_be_stale: bool,
    streams: Streams,
    sink: Box<dyn Sink>,
    /// The resourceVersion from which the next watch starts.
    version: String,
    latest: LatestRead,
}

/// How the latest list or watch ended, which decides what the next watch has to check first.
#[derive(Clone, Copy)]
enum LatestRead {
    Listed,
    /// The watch ran for its whole time, so the server has just been there.
    Completed,
    Interrupted(Instant),
    /// Nobody knows since when the server has been away.
    TimedOut,
}

impl StreamingFeed {
    pub(super) fn new(api: &Api, selection: &Selection, options: CacheOptions, sink: Box<dyn Sink>) -> Self {
        let path = selection.path(api.resource());
        Self {
            path,
            detail: options.detail,
            may_be_stale: options.catch_up == CatchUp::Never,
            streams: api.connection().for_watches(),
            sink,
            version: String::new(),
            latest: LatestRead::Listed,
        }
    }

    /// Passes every object to the sink.
    pub(super) async fn list(&mut self) -> Result<(), Error> {
        let mut list = List::new(&self.streams, &self.path, self.detail.media_type());
        list.may_be_stale = self.may_be_stale;
        let version = list.read(|listed| self.observe_listed(listed)).await?;
        if version.is_empty() {
            return Err(Error::Unversioned);
        }
        self.version = version;
        self.latest = LatestRead::Listed;
        self.sink.end_list();
        Ok(())
    }

    fn observe_listed(&self, listed: Listed) -> Result<(), Error> {
        match listed {
            Listed::Start => self.sink.begin_list(),
            Listed::Item(item) => self.observe_item(item)?,
        }
        Ok(())
    }

    fn observe_item(&self, item: &[u8]) -> Result<(), Error> {
        self.sink.observe(&serde_json::from_slice(item)?, false);
        Ok(())
    }

    /// Passes changes on until the server ends the watch. `on_event` is called for each.
    pub(super) async fn watch(&mut self, status: &WatchStatus, on_event: impl FnMut()) -> Result<(), Error> {
        if matches!(self.latest, LatestRead::Listed | LatestRead::Completed) {
            self.latest = LatestRead::Interrupted(Instant::now());
        } else {
            self.check_resumable().await?;
        }
        let seconds = WATCH_TIMEOUT.as_secs();
        let from = parameter("resourceVersion", &self.version);
        let path = format!("{}watch=true&allowWatchBookmarks=true&timeoutSeconds={seconds}&{from}", self.path);
        let started = Instant::now();
        let body = self.streams.open(&path, self.detail.watch_media_type()).await?;
        status.watch_accepted();
        let outcome = self.read_events(body, on_event).await;
        self.latest = match &outcome {
            Ok(()) if started.elapsed() >= WATCH_TIMEOUT => LatestRead::Completed,
            Err(Error::Send(error)) if error.is_timeout() => LatestRead::TimedOut,
            _ => LatestRead::Interrupted(Instant::now()),
        };
        outcome
    }

    async fn check_resumable(&self) -> Result<(), Error> {
        history::check_reached(&self.streams, &self.path, &self.version).await?;
        match self.latest {
            LatestRead::Interrupted(since) if since.elapsed() <= LONGEST_RESUMABLE_GAP => Ok(()),
            _ => Err(history::must_list("the server was away")),
        }
    }

    async fn read_events(&mut self, mut body: Incoming, mut on_event: impl FnMut()) -> Result<(), Error> {
        let mut lines = Lines::default();
        while let Some(chunk) =
            next_chunk(&mut body, WATCH_TIMEOUT + DEADLINE).await.or_else(ignore_closed_connection)?
        {
            lines.feed(&chunk, |line| self.observe_event(line).inspect(|()| on_event()))?;
        }
        Ok(())
    }

    fn observe_event(&mut self, line: &[u8]) -> Result<(), Error> {
        #[derive(Deserialize)]
        struct Event<T> {
            r#type: Type,
            object: T,
        }
        #[derive(Deserialize, PartialEq)]
        #[serde(rename_all = "UPPERCASE")]
        enum Type {
            Added,
            Modified,
            Deleted,
            Bookmark,
            Error,
        }
        let Event::<RawObject> { r#type, object } = serde_json::from_slice(line)?;
        match r#type {
            Type::Error => return Err(Error::Refused(serde_json::from_slice::<Event<Box<ApiStatus>>>(line)?.object)),
            Type::Bookmark => {}
            Type::Added | Type::Modified | Type::Deleted => self.sink.observe(&object, r#type == Type::Deleted),
        }
        let version = object.version();
        if version.is_empty() {
            return Err(Error::Unversioned);
        }
        self.version = version;
        Ok(())
    }
}

/// An HTTP/1 proxy ends an idle watch by closing its connection, which is no failure. hyper has no error kind for that,
/// so its message is matched.
fn ignore_closed_connection(error: SendError) -> Result<Option<Bytes>, SendError> {
    if error.to_string().contains("unexpected EOF during chunk") { Ok(None) } else { Err(error) }
}
