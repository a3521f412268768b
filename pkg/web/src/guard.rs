//! Keeps other sites from driving the view, and from running anything in it.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    middleware::Next,
    response::{IntoResponse, Response},
};
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header, uri::Authority};

use crate::{access::Access, site::Site};

const SECURITY_HEADERS: [(HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    // With no-referrer, a browser would send its own forms with the Origin "null".
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

pub(crate) async fn check(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    let is_local = matches!(site.access, Access::Local(_));
    let mut response = match refusal(request.method(), request.headers(), is_local) {
        Some(cause) => (StatusCode::FORBIDDEN, cause).into_response(),
        None => next.run(request).await,
    };
    for (name, value) in SECURITY_HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

/// Whether the browser has the page over TLS, which may end at a proxy.
pub(crate) fn is_https(headers: &HeaderMap) -> bool {
    text(headers, "origin").is_some_and(|origin| origin.starts_with("https://"))
}

fn refusal(method: &Method, headers: &HeaderMap, is_local: bool) -> Option<&'static str> {
    let host = text(headers, "host").unwrap_or_default();
    // Another site's name can be made to resolve to this machine.
    let is_loopback = |host: Authority| ["127.0.0.1", "localhost", "[::1]"].contains(&host.host());
    if is_local && !host.parse().is_ok_and(is_loopback) {
        return Some("This view answers only at a loopback address.\n");
    }
    let is_same_origin = match (text(headers, "sec-fetch-site"), text(headers, "origin")) {
        (Some(site), _) => Some(site == "same-origin" || site == "none"),
        (None, Some(origin)) => Some(origin.split_once("://").is_some_and(|(_, authority)| authority == host)),
        (None, None) => None,
    };
    // Another site may link to a page, since that changes nothing.
    let is_allowed = if matches!(*method, Method::GET | Method::HEAD) {
        is_same_origin != Some(false) || text(headers, "sec-fetch-mode") == Some("navigate")
    } else {
        is_same_origin == Some(true)
    };
    (!is_allowed).then_some("This request did not come from one of the view's own pages.\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    type Headers<'a> = &'a [(&'a str, &'a str)];

    #[test]
    fn another_site_can_link_to_a_page_and_do_nothing_else() {
        let own = ("host", "127.0.0.1:8765");
        let cases: [(Method, Headers, bool); 11] = [
            (Method::GET, &[own], true),
            (Method::GET, &[("host", "localhost:9000")], true),
            (Method::GET, &[("host", "rebound.test:8765")], false),
            (Method::GET, &[("host", "127.0.0.1.rebound.test")], false),
            (Method::GET, &[own, ("sec-fetch-site", "cross-site"), ("sec-fetch-mode", "navigate")], true),
            (Method::GET, &[own, ("sec-fetch-site", "same-site"), ("sec-fetch-mode", "cors")], false),
            (Method::POST, &[own], false),
            (Method::POST, &[own, ("origin", "http://127.0.0.1:8765")], true),
            (Method::POST, &[own, ("origin", "http://127.0.0.1:3000")], false),
            (Method::POST, &[own, ("origin", "null")], false),
            (Method::POST, &[own, ("sec-fetch-site", "same-site"), ("sec-fetch-mode", "navigate")], false),
        ];
        for (method, pairs, is_allowed) in cases {
            let headers = pairs.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
            assert_eq!(refusal(&method, &headers, true).is_none(), is_allowed, "{method} {pairs:?}");
        }
    }
}
