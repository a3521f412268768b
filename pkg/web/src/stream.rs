//! Server-sent events: the versions of a page, and the lines of logs.

use std::{convert::Infallible, future::pending, sync::Arc, time::Duration};

use axum::{
    extract::State,
    response::{
        IntoResponse, Response, Sse,
        sse::{Event, KeepAlive},
    },
};
use futures::{Stream, StreamExt, stream};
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
/// The script takes a stream that is silent for much longer than this for broken.
const PING_PERIOD: Duration = Duration::from_secs(10);
const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
/// To spare a slow hub, a page waits this many times as long as it took to make.
const IDLE_FACTOR: u32 = 4;
/// How often a page is made again for what no watch reports, such as pods and events.
const REFRESH_PERIOD: Duration = Duration::from_secs(3);
const MAX_FOLLOWED_CONTAINERS: usize = 20;
const EARLIER_LINES: i64 = 50;
const MAX_LINE_BYTES: usize = 4096;

fn events(values: impl Stream<Item = Value> + Send + 'static) -> Response {
    let events = values.map(|value| Ok::<_, Infallible>(Event::default().data(value.to_string())));
    let ping = KeepAlive::new().interval(PING_PERIOD).event(Event::default().event("ping").data("."));
    // The header keeps nginx from holding events back.
    ([("x-accel-buffering", "no")], Sse::new(events.take_until(sleep(STREAM_LIFE))).keep_alive(ping)).into_response()
}

/// Sends the page at once, and again whenever it has changed.
pub(crate) fn versions(site: Arc<Site>, credential: Option<Credential>, address: Address) -> Response {
    let Ok(slot) = site.page_streams.clone().try_acquire_owned() else {
        return StatusCode::SERVICE_UNAVAILABLE.into_response();
    };
    let follower = PageFollower { site, credential, address, sent: None, changes: None, pause: Duration::ZERO };
    events(stream::unfold((follower, slot), async |(mut follower, slot)| {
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
    async fn next(&mut self) -> Option<Value> {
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
                return Some(event);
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
        let _slot = site.log_streams.clone().try_acquire_owned().map_err(|_| PageError::Busy)?;
        let viewer = site.viewers.get(&credential?).await?;
        on_own_thread(async move || {
            let address = Address::of_request(&uri);
            let id = address.object(&viewer.hub)?;
            let cluster = Some(address.query.label("cluster")?).filter(|name| !name.is_empty());
            let request = LogRequest {
                pods: PodQuery::of(&id),
                containers: Containers::Default,
                params: LogParams { follow: true, tail_lines: Some(EARLIER_LINES), ..Default::default() },
                max_streams: MAX_FOLLOWED_CONTAINERS,
            };
            Ok(viewer.members(cluster.map(String::from).into_iter().collect()).follow_logs(&request, &sender).await?)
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
    events(stream::select(lines, end))
}
