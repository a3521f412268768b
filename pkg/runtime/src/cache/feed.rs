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
const WATCH_LIFE: Duration = Duration::from_secs(290);

/// Which objects of a kind are watched. The default is all of them.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub namespace: Option<String>,
    pub labels: Option<String>,
    pub fields: Option<String>,
}

impl Selection {
    /// It is ready for one more parameter.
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

/// Keeps the protocol free of the cached type, so that it is compiled once.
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
    /// Where a watch resumes.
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

    /// Passes on what the server's storage holds now. With no `resourceVersion`, a list is a consistent read.
    pub(super) async fn list(&mut self) -> Result<(), Error> {
        self.sink.begin_list();
        let mut page = ListMeta::default();
        loop {
            let mut body = self.open(&format!("limit={PAGE_SIZE}&{}", parameter("continue", &page.r#continue))).await?;
            let mut items = Items::default();
            while let Some(chunk) = next_chunk(&mut body, DEADLINE).await? {
                items.feed(&chunk, |item| self.take_item(item))?;
            }
            page = list_metadata(&items)?;
            if page.r#continue.is_empty() {
                self.version = page.resource_version;
                self.sink.end_list();
                return Ok(());
            }
        }
    }

    fn take_item(&self, item: &[u8]) -> Result<(), Error> {
        self.sink.observe(&serde_json::from_slice(item)?, false);
        Ok(())
    }

    /// Passes changes on until the server ends the watch. `on_event` is called for each.
    pub(super) async fn watch(&mut self, status: &WatchStatus, mut on_event: impl FnMut()) -> Result<(), Error> {
        let (life, from) = (WATCH_LIFE.as_secs(), parameter("resourceVersion", &self.version));
        let mut body = self.open(&format!("watch=true&allowWatchBookmarks=true&timeoutSeconds={life}&{from}")).await?;
        status.watch_accepted();
        let mut lines = Lines::default();
        while let Some(chunk) = next_chunk(&mut body, WATCH_LIFE + DEADLINE).await.or_else(unless_cut)? {
            lines.feed(&chunk, |line| self.take_event(line).inspect(|()| on_event()))?;
        }
        Ok(())
    }

    fn take_event(&mut self, line: &[u8]) -> Result<(), Error> {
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
        self.version = Some(object.version()).filter(|version| !version.is_empty()).ok_or(Error::Unversioned)?;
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

/// An HTTP/1 proxy ends a quiet watch by closing its connection. hyper tells that case apart only in words.
fn unless_cut(error: SendError) -> Result<Option<Bytes>, SendError> {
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

async fn next_chunk(body: &mut Body, patience: Duration) -> Result<Option<Bytes>, SendError> {
    let frame = timeout(patience, body.frame()).await.map_err(|_| SendError::Timeout)?.transpose()?;
    Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
}
