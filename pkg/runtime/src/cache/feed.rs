//! Kubernetes' list and watch protocol, read as a stream: each object is scanned once, and is decoded only if it is
//! not the echo of this process's own write.

use std::{fmt::Write, time::Duration};

use bytes::Bytes;
use http::Response;
use http_body_util::BodyExt;
use kube::client::Body;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use tokio::time::timeout;

use super::framing::{Items, Lines};
use crate::{
    api::{Api, ApiStatus, Error},
    client::{DEADLINE, SendError, WatchConnection, WatchStatus},
    object::RawObject,
};

const PAGE_SIZE: u32 = 250;
/// The server ends each watch after this long, so one that is silent for longer is dead.
const WATCH_TIMEOUT: Duration = Duration::from_secs(290);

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
    connection: WatchConnection,
    sink: Box<dyn Sink>,
    /// The resourceVersion from which the next watch starts.
    version: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ListMeta {
    resource_version: String,
    r#continue: String,
}

fn parameter(name: &str, value: &str) -> String {
    format!("{name}={}", utf8_percent_encode(value, NON_ALPHANUMERIC))
}

impl StreamingFeed {
    pub(super) fn new(api: &Api, selection: &Selection, sink: Box<dyn Sink>) -> Self {
        let path = selection.path(api.resource());
        Self { path, connection: api.connection().for_watches(), sink, version: String::new() }
    }

    /// Passes every object to the sink. With no `resourceVersion`, a list is a consistent read.
    pub(super) async fn list(&mut self) -> Result<(), Error> {
        self.sink.begin_list();
        let mut page = ListMeta::default();
        loop {
            let mut body = self.open(&format!("limit={PAGE_SIZE}&{}", parameter("continue", &page.r#continue))).await?;
            let mut items = Items::default();
            while let Some(chunk) = next_chunk(&mut body, DEADLINE).await? {
                items.feed(&chunk, |item| self.observe_item(item))?;
            }
            page = list_metadata(&items)?;
            if page.r#continue.is_empty() {
                self.version = page.resource_version;
                self.sink.end_list();
                return Ok(());
            }
        }
    }

    fn observe_item(&self, item: &[u8]) -> Result<(), Error> {
        self.sink.observe(&serde_json::from_slice(item)?, false);
        Ok(())
    }

    /// Passes changes on until the server ends the watch. `on_event` is called for each.
    pub(super) async fn watch(&mut self, status: &WatchStatus, mut on_event: impl FnMut()) -> Result<(), Error> {
        let seconds = WATCH_TIMEOUT.as_secs();
        let from = parameter("resourceVersion", &self.version);
        let mut body =
            self.open(&format!("watch=true&allowWatchBookmarks=true&timeoutSeconds={seconds}&{from}")).await?;
        status.watch_accepted();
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

    async fn open(&mut self, query: &str) -> Result<Body, Error> {
        let response = self.connection.get(&format!("{}{query}", self.path)).await?;
        let (head, mut body) = response.into_parts();
        if head.status.is_success() {
            return Ok(body);
        }
        let reason = timeout(DEADLINE, (&mut body).collect()).await.ok().and_then(Result::ok).unwrap_or_default();
        Err(Error::from_response(&Response::from_parts(head, reason.to_bytes())))
    }
}

/// An HTTP/1 proxy ends an idle watch by closing its connection, which is no failure. hyper has no error kind for that,
/// so its message is matched.
fn ignore_closed_connection(error: SendError) -> Result<Option<Bytes>, SendError> {
    if error.to_string().contains("unexpected EOF during chunk") { Ok(None) } else { Err(error) }
}

fn list_metadata(items: &Items) -> Result<ListMeta, Error> {
    #[derive(Deserialize)]
    struct List {
        metadata: ListMeta,
    }
    let List { metadata } = serde_json::from_slice(items.envelope())?;
    if metadata.resource_version.is_empty() { Err(Error::Unversioned) } else { Ok(metadata) }
}

async fn next_chunk(body: &mut Body, limit: Duration) -> Result<Option<Bytes>, SendError> {
    let frame = timeout(limit, body.frame()).await.map_err(|_| SendError::Timeout)?.transpose()?;
    Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
}
