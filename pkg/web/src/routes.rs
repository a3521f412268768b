//! Which request gets which answer.

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    body::Body,
    extract::State,
    middleware,
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};
use futures::StreamExt;
use http::{HeaderMap, Uri, header};
use jiff::Timestamp;

use crate::{
    access::{self, Access, Credential},
    address::{Address, Fields},
    error::PageError,
    guard,
    pages::{self, Page, plan},
    site::Site,
    stream,
};

/// Every form but the plan's.
const MAX_FORM_BYTES: usize = 64 << 10;
const BODY_TIMEOUT: Duration = Duration::from_secs(30);
const ASSETS: [(&str, &str, &str); 3] = [
    ("/assets/view.css", "text/css; charset=utf-8", include_str!("../assets/view.css")),
    ("/assets/view.js", "text/javascript; charset=utf-8", include_str!("../assets/view.js")),
    ("/assets/icon.svg", "image/svg+xml", include_str!("../assets/icon.svg")),
];

pub(crate) fn router(site: Arc<Site>) -> Router {
    let mut router = Router::new()
        .route("/logs", get(stream::logs))
        .route("/plan", get(show).post(submit_plan))
        .route("/release", get(show).post(steer_release))
        .route("/sign-in", post(sign_in).get(async || Redirect::to("/")))
        .route("/sign-out", post(sign_out))
        .fallback(get(show));
    for (path, media_type, text) in ASSETS {
        router = router.route(path, get(([(header::CONTENT_TYPE, media_type)], text)));
    }
    router.layer(middleware::from_fn_with_state(site.clone(), guard::check)).with_state(site)
}

/// A page, or to an `EventSource` the stream of its versions.
async fn show(State(site): State<Arc<Site>>, uri: Uri, headers: HeaderMap) -> Response {
    let address = Address::of_request(&uri);
    let credential = site.access.credential(&headers);
    let mut session_cookie = None;
    if let Access::Local(sessions) = &site.access {
        let ticket = address.query.get("token");
        if sessions.redeem(ticket) || credential.is_ok() {
            session_cookie = Some([(header::SET_COOKIE, sessions.cookie(Timestamp::now()))]);
        }
        if !ticket.is_empty() {
            return (session_cookie, Redirect::to(&address.with("token", "").to_string())).into_response();
        }
    }
    if headers.get(header::ACCEPT).is_some_and(|accept| accept == "text/event-stream") {
        return (session_cookie, stream::versions(site, credential.ok(), address).await).into_response();
    }
    (session_cookie, pages::show(&site, credential.ok(), &address).await).into_response()
}

async fn submit_plan(State(site): State<Arc<Site>>, uri: Uri, headers: HeaderMap, body: Body) -> Page {
    let address = Address::of_request(&uri);
    let outcome = async {
        let viewer = site.viewers.get(&site.access.credential(&headers)?).await?;
        let _slot = site.plans.try_take(&viewer.name)?;
        // One byte of text takes up to three in a form.
        let form = read_form(body, 3 * plan::MAX_PASTE_BYTES + MAX_FORM_BYTES).await?;
        site.run(&viewer.clone(), async move |site| plan::submit(site, &viewer, &form).await).await
    };
    outcome.await.unwrap_or_else(|error| pages::failure(&site, &address, &error))
}

async fn steer_release(State(site): State<Arc<Site>>, uri: Uri, headers: HeaderMap, body: Body) -> Page {
    let address = Address::of_request(&uri);
    let outcome = async {
        let credential = site.access.credential(&headers)?;
        let form = read_form(body, MAX_FORM_BYTES).await?;
        let viewer = site.viewers.get(&credential).await?;
        let address = address.clone();
        site.run(&viewer.clone(), async move |site| pages::release::steer(site, &viewer, &address, &form).await).await
    };
    outcome.await.unwrap_or_else(|error| pages::failure(&site, &address, &error))
}

async fn sign_in(State(site): State<Arc<Site>>, uri: Uri, headers: HeaderMap, body: Body) -> Response {
    // The query is that of the page to return to, with its path as one more field.
    let request = Address::of_request(&uri);
    let destination = Address { path: request.query.get("to").into(), ..request.with("to", "") };
    let outcome = async {
        let Access::Team = site.access else { return Err(PageError::NoSuchPage) };
        let form = read_form(body, MAX_FORM_BYTES).await?;
        let token = access::pasted_token(form.get("token"))?;
        site.viewers.get(&Credential::Token(token.into())).await?;
        Ok(access::token_cookie(Some(token), guard::is_https(&headers)))
    };
    match outcome.await {
        Ok(cookie) => ([(header::SET_COOKIE, cookie)], Redirect::to(&destination.to_string())).into_response(),
        Err(error) => pages::sign_in(&site, &destination, &error).into_response(),
    }
}

async fn sign_out(headers: HeaderMap) -> impl IntoResponse {
    ([(header::SET_COOKIE, access::token_cookie(None, guard::is_https(&headers)))], Redirect::to("/"))
}

/// Reads the first `limit` bytes of a form. The rest is read too, and dropped, or a browser would not show the answer.
async fn read_form(body: Body, limit: usize) -> Result<Fields, PageError> {
    let mut bytes = Vec::new();
    let mut chunks = body.into_data_stream();
    let reading = async {
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.ok()?;
            bytes.extend(chunk.iter().take(limit - bytes.len()));
        }
        Some(())
    };
    match tokio::time::timeout(BODY_TIMEOUT, reading).await {
        Ok(Some(())) => Ok(Fields::parse(&bytes)),
        _ => Err(PageError::BadRequest("The form did not arrive whole.".into())),
    }
}
