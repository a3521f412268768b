//! Passes another server's answer on to the client: as a stream, or after an upgrade as bytes in both directions.

use std::{
    future::pending,
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use bytes::Bytes;
use futures::{FutureExt, future::BoxFuture};
use http::{HeaderMap, HeaderValue, Response, StatusCode, header};
use hyper::body::{Frame, SizeHint};
use hyper_util::rt::TokioIo;
use tokio::{io::copy_bidirectional_with_sizes, time::sleep};
use tokio_util::sync::CancellationToken;
use tower::BoxError;

use crate::{
    call::Call,
    response::{Body, boxed},
};

/// An API server ends an ordinary answer after a minute, so one that goes on for this long never ends.
const ORDINARY_ANSWER_TIMEOUT: Duration = Duration::from_secs(90);
const COPY_BUFFER_BYTES: usize = 32 << 10;

pub(crate) fn remove_hop_by_hop(headers: &mut HeaderMap) {
    // The names that `Connection` lists are left in: removing them would let a client take a header away.
    for name in [
        "connection",
        "keep-alive",
        "proxy-authorization",
        "proxy-connection",
        "te",
        "trailer",
        "transfer-encoding",
        "upgrade",
    ] {
        headers.remove(name);
    }
}

pub(crate) fn set_upgrade(headers: &mut HeaderMap, protocol: HeaderValue) {
    headers.insert(header::CONNECTION, HeaderValue::from_static("Upgrade"));
    headers.insert(header::UPGRADE, protocol);
}

/// The call's permit is held until the answer ends. `cut` ends it early, as a failure.
pub(crate) fn pass_on(call: Call, mut answer: Response<Body>, cut: CancellationToken) -> Response<Body> {
    let is_long_running = call.is_long_running();
    let Call { upgrade, permit, .. } = call;
    let protocol = answer.headers().get(header::UPGRADE).cloned();
    remove_hop_by_hop(answer.headers_mut());
    if answer.status() == StatusCode::SWITCHING_PROTOCOLS
        && let Some((protocol, (_, client))) = protocol.zip(upgrade)
    {
        set_upgrade(answer.headers_mut(), protocol);
        let server = hyper::upgrade::on(&mut answer);
        tokio::spawn(cut.run_until_cancelled_owned(async move {
            let _permit = permit;
            let Ok((client, server)) = tokio::try_join!(client, server) else { return };
            let [mut client, mut server] = [client, server].map(TokioIo::new);
            let _ = copy_bidirectional_with_sizes(&mut client, &mut server, COPY_BUFFER_BYTES, COPY_BUFFER_BYTES).await;
        }));
        return answer;
    }
    let end = async move {
        let _permit = permit;
        let overdue = async { if is_long_running { pending().await } else { sleep(ORDINARY_ANSWER_TIMEOUT).await } };
        cut.run_until_cancelled(overdue).await;
    };
    answer.map(|body| boxed(Interruptible { body, end: end.boxed() }))
}

/// A body that fails when `end` resolves, so that a client can't take what it got for the whole.
struct Interruptible {
    body: Body,
    end: BoxFuture<'static, ()>,
}

impl hyper::body::Body for Interruptible {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        if self.end.poll_unpin(cx).is_ready() {
            self.end = futures::future::ready(()).boxed();
            return Poll::Ready(Some(Err("the answer was cut off".into())));
        }
        Pin::new(&mut self.body).poll_frame(cx)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
