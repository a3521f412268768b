//! Server-sent events: the versions of a page, and the lines of logs.

use std::{convert::Infallible, future::pending, sync::Arc, time::Duration};

use axum::{
    extract::State,
    response::{
        IntoResponse, Response, Sse,
        sse::{Event, KeepAlive},
    },
};
use futures::{Stream, StreamExt, future::OptionFuture, stream};
use http::{HeaderMap, StatusCode, Uri};
use keelson_inspect::members::{
    logs::{Containers, LogEvent, LogRequest},
    pods::PodQuery,
};
use kube::api::LogParams;
use serde_json::{Value, json};
use tokio::{
    sync::{mpsc, watch},
    time::{Instant, sleep, timeout},
};

use crate::{
    access::Credential,
    address::Address,
    error::PageError,
    pages,
    site::{Site, on_own_thread},
};

/// A stream ends after this long, and the browser opens another. That renews its session, and checks it.
const STREAM_LIFE: Duration = Duration::from_secs(300);
/// A ping says that the page has been made again, and is the same. The script takes a long silence for an outage.
const PING_PERIOD: Duration = Duration::from_secs(3);
const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
/// To spare a slow hub, a page waits this many times as long as it took to make.
const IDLE_FACTOR: u32 = 4;
/// How often a page is made again for what no watch reports, such as pods and events.
const REFRESH_PERIOD: Duration = Duration::from_secs(3);
const MAX_FOLLOWED_CONTAINERS: usize = 20;
const EARLIER_LINES: i64 = 50;
const MAX_LINE_BYTES: usize = 4096;

fn data(value: &Value) -> Event {
    Event::default().data(value.to_string())
}

fn respond(events: impl Stream<Item = Event> + Send + 'static) -> Response {
    let events = events.map(Ok::<_, Infallible>).take_until(sleep(STREAM_LIFE));
    // The header keeps nginx from holding events back.
    ([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::new())).into_response()
}

/// Sends the page at once, and again whenever it has changed.
pub(crate) async fn versions(site: Arc<Site>, credential: Option<Credential>, address: Address) -> Response {
    let viewer = OptionFuture::from(credential.as_ref().map(|credential| site.viewers.get(credential))).await;
    let user = viewer.and_then(Result::ok).map(|viewer| viewer.name.clone());
    let Ok(slot) = site.page_streams.try_take(&user.unwrap_or_default()) else {
        return StatusCode::SERVICE_UNAVAILABLE.into_response();
    };
    let follower = PageFollower { site, credential, address, sent: None, changes: None, pause: Duration::ZERO };
    respond(stream::unfold((follower, slot), async |(mut follower, slot)| {
        Some((follower.next().await?, (follower, slot)))
    }))
}

struct PageFollower {
    site: Arc<Site>,
    credential: Option<Credential>,
    address: Address,
    /// The latest version, with its status.
    sent: Option<(StatusCode, String)>,
    changes: Option<watch::Receiver<()>>,
    pause: Duration,
}

impl PageFollower {
    /// `None` once the browser has been told that it isn't signed in. It must not keep a stream for that.
    async fn next(&mut self) -> Option<Event> {
        let silent_since = Instant::now();
        loop {
            match &self.sent {
                Some((StatusCode::UNAUTHORIZED, _)) => return None,
                Some(_) => self.wait_for_change().await,
                None => {}
            }
            self.changes = self.site.changes();
            let started = Instant::now();
            let page = pages::show(&self.site, self.credential.clone(), &self.address).await;
            self.pause = SHORTEST_PAUSE.max(started.elapsed().min(REFRESH_PERIOD) * IDLE_FACTOR);
            if self.sent.as_ref().is_none_or(|(_, main)| *main != page.main) {
                let event = json!({"title": page.title, "main": page.main, "status": page.status.as_u16()});
                self.sent = Some((page.status, page.main));
                return Some(data(&event));
            }
            if silent_since.elapsed() >= PING_PERIOD {
                return Some(Event::default().event("ping").data("."));
            }
        }
    }

    async fn wait_for_change(&mut self) {
        let changed = async {
            match &mut self.changes {
                Some(changes) => drop(changes.changed().await),
                None => pending().await,
            }
        };
        let _ = futures::join!(sleep(self.pause), timeout(REFRESH_PERIOD, changed));
    }
}

/// Follows the logs of one object's pods.
pub(crate) async fn logs(State(site): State<Arc<Site>>, uri: Uri, headers: HeaderMap) -> Response {
    let (sender, mut receiver) = mpsc::channel(64);
    let credential = site.access.credential(&headers);
    let following = async move {
        let viewer = site.viewers.get(&credential?).await?;
        let slot = site.log_streams.try_take(&viewer.name)?;
        on_own_thread(async move || {
            let _slot = slot;
            let address = Address::of_request(&uri);
            let id = address.object(&viewer.hub)?;
            let cluster = Some(address.query.label("cluster")?).filter(|name| !name.is_empty());
            let request = LogRequest {
                pods: PodQuery::of(&id),
                containers: Containers::Default,
                params: LogParams { follow: true, tail_lines: Some(EARLIER_LINES), ..Default::default() },
                max_streams: MAX_FOLLOWED_CONTAINERS,
            };
            let members = viewer.members(cluster.map(String::from).into_iter().collect());
            // The response ends first, unless its client has stopped reading.
            let outcome = timeout(STREAM_LIFE + REFRESH_PERIOD, members.follow_logs(&request, &sender)).await;
            Ok(outcome.map_err(|_| PageError::Busy)??)
        })
        .await
    };
    let end = stream::once(following).map(|outcome: Result<(), PageError>| {
        json!({"end": outcome.map_or_else(|error| error.to_string(), |()| "The pod has stopped.".into())})
    });
    let lines = stream::poll_fn(move |context| receiver.poll_recv(context)).map(|event| match event {
        LogEvent::Line { source, text, .. } => {
            let text = &text[..text.floor_char_boundary(MAX_LINE_BYTES)];
            json!({"source": format!("{}/{}", source.cluster, source.pod), "text": text})
        }
        LogEvent::Gap(note) | LogEvent::Note(note) => json!({"note": note}),
    });
    respond(stream::select(lines, end).map(|value| data(&value)))
}
