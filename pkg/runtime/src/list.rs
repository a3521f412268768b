//! A paged list, read as a stream. It may take any time, as long as the server doesn't fall silent.

use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use tokio::time::Instant;

use crate::{
    api::Error,
    cache::Items,
    client::{DEADLINE, Streams, next_chunk},
};

const PAGE_SIZE: usize = 250;
/// etcd counts all the remaining keys for each page, so a long list of small objects asks for ever larger pages.
const MAX_PAGE_SIZE: usize = 2000;
/// Only a page that is smaller and quicker than these is followed by a larger one.
const SMALL_PAGE_BYTES: usize = 4 << 20;
const QUICK_PAGE: Duration = Duration::from_secs(2);
/// The limit that asks for everything in one page.
const UNPAGED: usize = 0;
/// A page that breaks off sooner than this was not too large for its link.
const SLOW_PAGE: Duration = Duration::from_secs(5);

/// What a list passes to its reader.
pub(crate) enum Listed<'a> {
    /// The list begins, or begins again. What came before is then void.
    Start,
    /// The JSON of one object.
    Item(&'a [u8]),
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ListMeta {
    resource_version: String,
    r#continue: String,
}

pub(crate) struct List<'a> {
    streams: &'a Streams,
    /// Ends with `?` or `&`.
    path: &'a str,
    accept: &'static str,
    /// Whether the server may answer from its watch cache, which costs it little.
    pub(crate) may_be_stale: bool,
    page_size: usize,
    /// How many items of the current page have arrived.
    received: usize,
    received_bytes: usize,
}

pub(crate) fn parameter(name: &str, value: &str) -> String {
    format!("{name}={}", utf8_percent_encode(value, NON_ALPHANUMERIC))
}

impl<'a> List<'a> {
    pub(crate) fn new(streams: &'a Streams, path: &'a str, accept: &'static str) -> Self {
        Self { streams, path, accept, may_be_stale: false, page_size: PAGE_SIZE, received: 0, received_bytes: 0 }
    }

    /// Returns the list's resourceVersion, which may be empty. With none in the request, a list is a consistent read.
    ///
    /// An API server gives each page a minute, and a whole list about five. So on a slow link the list begins again:
    /// with smaller pages if one was cut off, and with a single page if the continue token has expired.
    pub(crate) async fn read(mut self, mut reader: impl FnMut(Listed) -> Result<(), Error>) -> Result<String, Error> {
        let mut next = String::new();
        loop {
            if next.is_empty() {
                reader(Listed::Start)?;
            }
            let started = Instant::now();
            match self.read_page(&next, &mut reader).await {
                Ok(page) if page.r#continue.is_empty() => return Ok(page.resource_version),
                Ok(page) => {
                    next = page.r#continue;
                    self.page_size = self.next_page_size(started.elapsed());
                }
                Err(error) => {
                    let size = self.page_size_after(&error, started.elapsed(), !next.is_empty());
                    self.page_size = size.ok_or(error)?;
                    next.clear();
                }
            }
        }
    }

    /// A size that a slow link has forced down stays.
    fn next_page_size(&self, elapsed: Duration) -> usize {
        let may_grow = self.page_size >= PAGE_SIZE && elapsed < QUICK_PAGE && self.received_bytes < SMALL_PAGE_BYTES;
        if may_grow { (2 * self.page_size).min(MAX_PAGE_SIZE) } else { self.page_size }
    }

    /// `None` if no other size would help.
    fn page_size_after(&self, error: &Error, elapsed: Duration, is_continued: bool) -> Option<usize> {
        match error {
            _ if self.page_size == UNPAGED => None,
            Error::Refused(status) if status.code == 410 && is_continued => Some(UNPAGED),
            Error::Send(cause) if cause.is_timeout() => None,
            Error::Send(_) | Error::Truncated if elapsed >= SLOW_PAGE && self.received > 0 && self.page_size > 1 => {
                Some(self.received.min(self.page_size).div_ceil(2))
            }
            _ => None,
        }
    }

    async fn read_page(
        &mut self,
        next: &str,
        reader: &mut impl FnMut(Listed) -> Result<(), Error>,
    ) -> Result<ListMeta, Error> {
        #[derive(Deserialize)]
        struct Envelope {
            #[serde(default)]
            metadata: ListMeta,
        }
        self.received = 0;
        self.received_bytes = 0;
        let from = if self.may_be_stale && next.is_empty() {
            parameter("resourceVersion", "0")
        } else {
            parameter("continue", next)
        };
        let path = format!("{}limit={}&{from}", self.path, self.page_size);
        let mut body = self.streams.open(&path, self.accept).await?;
        let mut items = Items::default();
        while let Some(chunk) = next_chunk(&mut body, DEADLINE).await? {
            self.received_bytes += chunk.len();
            items.feed(&chunk, |item| {
                self.received += 1;
                reader(Listed::Item(item))
            })?;
        }
        match serde_json::from_slice::<Envelope>(items.envelope()) {
            Ok(envelope) => Ok(envelope.metadata),
            Err(error) if error.is_eof() => Err(Error::Truncated),
            Err(error) => Err(error.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        api::JSON,
        client::{Connection, Fence, SendError},
        history::must_list,
    };

    fn streams() -> Streams {
        let mut config = kube::Config::new(http::Uri::from_static("http://127.0.0.1:1"));
        config.accept_invalid_certs = true;
        Connection::new(&config, None, Fence::open()).unwrap().for_one_list()
    }

    #[tokio::test]
    async fn pages_grow_only_while_they_are_small_and_quick() {
        let streams = streams();
        for (page_size, received_bytes, elapsed, expected) in [
            (PAGE_SIZE, 1000, Duration::ZERO, 500),
            (MAX_PAGE_SIZE, 1000, Duration::ZERO, MAX_PAGE_SIZE),
            (PAGE_SIZE, SMALL_PAGE_BYTES, Duration::ZERO, PAGE_SIZE),
            (PAGE_SIZE, 1000, QUICK_PAGE, PAGE_SIZE),
            (30, 1000, Duration::ZERO, 30),
        ] {
            let list = List { page_size, received_bytes, ..List::new(&streams, "", JSON) };
            assert_eq!(list.next_page_size(elapsed), expected);
        }
    }

    #[tokio::test]
    async fn a_list_begins_again_only_if_another_page_size_can_help() {
        let streams = streams();
        let cases = [
            (PAGE_SIZE, 60, Error::Truncated, SLOW_PAGE, Some(30)),
            (2, 1, Error::Truncated, SLOW_PAGE, Some(1)),
            (1, 1, Error::Truncated, SLOW_PAGE, None),
            (PAGE_SIZE, 0, Error::Truncated, SLOW_PAGE, None),
            (PAGE_SIZE, 60, Error::Truncated, Duration::ZERO, None),
            (PAGE_SIZE, 60, SendError::Timeout.into(), SLOW_PAGE, None),
            (PAGE_SIZE, 0, must_list("expired"), Duration::ZERO, Some(UNPAGED)),
            (UNPAGED, 60, Error::Truncated, SLOW_PAGE, None),
        ];
        for (page_size, received, error, elapsed, next) in cases {
            let list = List { page_size, received, ..List::new(&streams, "", JSON) };
            assert_eq!(list.page_size_after(&error, elapsed, true), next, "{page_size}, {received}, {error}");
        }
    }
}
