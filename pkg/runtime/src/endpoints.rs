//! `/healthz`, `/readyz` and `/metrics`.

use std::{collections::BTreeMap, io, sync::Arc};

use axum::{Router, routing::get};
use http::{StatusCode, header};
use parking_lot::Mutex;
use tokio::net::TcpListener;

use crate::metrics::Metrics;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// What the process still waits for. It is ready when that is nothing.
#[derive(Clone, Default)]
pub struct Readiness(Arc<Mutex<BTreeMap<String, Option<String>>>>);

/// Keeps the process unready until it is dropped.
#[must_use]
pub struct Pending {
    readiness: Readiness,
    what: String,
}

impl Readiness {
    pub fn wait_for(&self, what: &str) -> Pending {
        self.0.lock().insert(what.into(), None);
        Pending { readiness: self.clone(), what: what.into() }
    }

    /// Each thing that is awaited, with its latest error.
    pub fn awaited(&self) -> Vec<String> {
        let describe = |(what, error): (&String, &Option<String>)| match error {
            Some(error) => format!("{what} ({error})"),
            None => what.clone(),
        };
        self.0.lock().iter().map(describe).collect()
    }
}

impl Pending {
    pub fn set_error(&self, error: String) {
        self.readiness.0.lock().insert(self.what.clone(), Some(error));
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        self.readiness.0.lock().remove(&self.what);
    }
}

pub async fn serve_health(listener: TcpListener, readiness: Readiness) -> io::Result<()> {
    let ready = async move || match readiness.awaited() {
        awaited if awaited.is_empty() => (StatusCode::OK, "ok".to_owned()),
        awaited => (StatusCode::SERVICE_UNAVAILABLE, format!("waiting for {}\n", awaited.join(", "))),
    };
    axum::serve(listener, Router::new().route("/healthz", get("ok")).route("/readyz", get(ready))).await
}

pub async fn serve_metrics(listener: TcpListener, metrics: Metrics) -> io::Result<()> {
    let encode = async move || {
        let text = metrics.encode().map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
        Ok::<_, StatusCode>(([(header::CONTENT_TYPE, OPEN_METRICS)], text))
    };
    axum::serve(listener, Router::new().route("/metrics", get(encode))).await
}
