//! Keeps the serving certificate and the CA bundles of its registrations in step.
//!
//! Every replica does this, leader or not, because an API server may call any of them. Each sync reads from the server
//! and each write is a compare-and-swap, so replicas that race agree on whatever was written first.

use std::{collections::BTreeSet, convert::Infallible, fmt::Debug, sync::Arc, time::Duration};

use futures::StreamExt;
use keelson_core::object::ObjectExt;
use keelson_runtime::{
    Backoff, Key, api,
    client::Connection,
    endpoints::Pending,
    events::{Recorder, Severity},
    watcher,
};
use kube::{
    Api, Client, Resource,
    api::PartialObjectMeta,
    runtime::watcher::{Config, Event},
};
use serde::de::DeserializeOwned;
use tokio::{
    sync::Notify,
    time::{Instant, sleep, timeout},
};

use crate::{CertificateError, CertificateResolver, CertificateSource, Registrations, registration::Registration};

/// Applies after a write as well as a failure, since replicas with different mounted certificates undo each other's CA
/// bundles.
const BACKOFF: Backoff = Backoff { base: Duration::from_millis(50), max: Duration::from_secs(5) };
/// The backoff starts afresh after this long without a failure or a write.
const BACKOFF_RESET_AFTER: Duration = Duration::from_secs(10);
/// This many backoffs in a row suggest a competing writer, since applying the configurations again causes fewer.
const BACKOFFS_UNTIL_CONTESTED: u32 = 8;

#[derive(Debug, thiserror::Error)]
pub(crate) enum SyncError {
    #[error(transparent)]
    Api(#[from] api::Error),
    #[error(transparent)]
    Certificate(#[from] CertificateError),
}

impl SyncError {
    fn is_conflict(&self) -> bool {
        matches!(self, Self::Api(error) if error.is_conflict())
    }
}

/// No registration has appeared in time.
#[derive(Debug)]
pub struct Unconfigured {
    pub waited: Duration,
    /// What may explain it.
    pub warning: Option<String>,
}

pub struct CertificateSync<R> {
    pub hub: Connection,
    pub registrations: R,
    pub source: CertificateSource,
    pub resolver: Arc<CertificateResolver>,
    pub recorder: Recorder,
    /// How long the first registration may take to appear.
    pub configuration_timeout: Duration,
}

/// What one sync has found, even if it then failed.
#[derive(Default)]
struct SyncReport {
    is_configured: bool,
    has_written: bool,
    warnings: BTreeSet<String>,
}

impl<R: Registrations> CertificateSync<R> {
    /// Releases `readiness_gate` once it has looked for the certificate.
    pub async fn run(&self, readiness_gate: Pending) -> Unconfigured {
        let changed = Notify::new();
        tokio::select! {
            unconfigured = self.sync_loop(readiness_gate, &changed) => unconfigured,
            never = self.registrations.watch(&self.hub, &changed) => match never {},
            never = self.source.watch(&changed) => match never {},
        }
    }

    async fn sync_loop(&self, readiness_gate: Pending, changed: &Notify) -> Unconfigured {
        let started = Instant::now();
        let mut readiness_gate = Some(readiness_gate);
        let mut logged = BTreeSet::new();
        // Configurations that go away later are being uninstalled or replaced, which is no reason to stop.
        let mut was_configured = false;
        let mut backoffs = 0_u32;
        let mut last_backoff = started;
        loop {
            let mut report = SyncReport::default();
            let is_contested = backoffs >= BACKOFFS_UNTIL_CONTESTED && last_backoff.elapsed() < BACKOFF_RESET_AFTER;
            let outcome = self.sync_once(&mut report, is_contested).await;
            was_configured |= report.is_configured;
            match (&outcome, &readiness_gate) {
                // A ready replica without a certificate would be sent calls that it can't answer.
                (Err(error), Some(readiness_gate)) if was_configured && self.resolver.validity().is_none() => {
                    readiness_gate.set_error(error.to_string());
                }
                _ => readiness_gate = None,
            }
            match &outcome {
                Err(error) if error.is_conflict() => report.warnings.clone_from(&logged),
                Err(error) => {
                    report.warnings.insert(format!("cannot keep {} working: {error}", R::NAMES.feature));
                }
                Ok(()) => {}
            }
            report.warnings.difference(&logged).for_each(|warning| tracing::warn!("{warning}"));
            logged = report.warnings;

            let left = if was_configured {
                Duration::MAX
            } else {
                self.configuration_timeout.saturating_sub(started.elapsed())
            };
            if left.is_zero() {
                return Unconfigured { waited: self.configuration_timeout, warning: logged.pop_first() };
            }
            if outcome.is_err() || report.has_written {
                backoffs = if last_backoff.elapsed() < BACKOFF_RESET_AFTER { backoffs.saturating_add(1) } else { 1 };
                last_backoff = Instant::now();
                sleep(BACKOFF.after(backoffs)).await;
            } else {
                let _ = timeout(self.source.resync_period().min(left), changed.notified()).await;
            }
        }
    }

    async fn sync_once(&self, report: &mut SyncReport, is_contested: bool) -> Result<(), SyncError> {
        let mut deployed = Vec::new();
        for (kind, name) in self.registrations.candidates() {
            let api = api::Api::new(&self.hub, kind);
            let Some(stored) = api.get(&Key::new("", &name)).await? else { continue };
            let found = Registration { api, object: stored.parse().map_err(api::Error::from)? };
            // This goes by the label, because somebody else's registration could have the same name.
            let is_ours = found.object.label(R::NAMES.label) == Some("true");
            for (reason, warning) in self.registrations.warnings(&found.object, is_ours) {
                self.warn(report, &found, reason, &warning);
            }
            if is_ours {
                deployed.push(found);
            }
        }
        report.is_configured = !deployed.is_empty();

        let hosts: BTreeSet<String> = deployed.iter().flat_map(Registration::hosts::<R>).collect();
        let certificate = self.source.certificate(&hosts).await.inspect_err(|error| {
            if let Some(configuration) = deployed.first()
                && !error.is_conflict()
            {
                let message = format!("cannot get {}: {error}", R::NAMES.certificate);
                self.recorder.record(Severity::Warning, &configuration.reference(), "InvalidCertificate", &message);
            }
        });
        let Some(certificate) = certificate?.map(Arc::new) else { return Ok(()) };
        // The certificate is served before any CA bundle is written, so that a client that sees the bundle can write at
        // once.
        self.resolver.set(certificate.clone());
        for configuration in &deployed {
            for reason in configuration.hosts::<R>().iter().filter_map(|host| certificate.rejection_reason(host)) {
                self.warn(report, configuration, "InvalidCertificate", &format!("{} {reason}", R::NAMES.certificate));
            }
            if configuration.inject_ca_bundle::<R>(&certificate).await? {
                report.has_written = true;
                tracing::info!(configuration = configuration.object.name(), "filled in the CA bundles");
                if is_contested {
                    let warning =
                        "something keeps replacing its CA bundles, perhaps a manager with another certificate";
                    self.warn(report, configuration, "ContestedBundle", warning);
                }
            }
        }
        Ok(())
    }

    fn warn(&self, report: &mut SyncReport, about: &Registration, reason: &str, warning: &str) {
        self.recorder.record(Severity::Warning, &about.reference(), reason, warning);
        report.warnings.insert(format!("{} {}: {warning}", R::NAMES.registration, about.object.name()));
    }
}

/// Signals each change of one object. Selecting it by name lets an RBAC rule with `resourceNames` cover the watch.
pub async fn notify_on_change<K>(
    hub: &Connection,
    api: impl FnOnce(Client) -> Api<PartialObjectMeta<K>>,
    name: &str,
    changed: &Notify,
) -> Infallible
where
    K: Resource<DynamicType = ()> + Clone + DeserializeOwned + Debug + Send + 'static,
{
    let mut events = watcher::watch(hub, api, Config::default().fields(&format!("metadata.name={name}")));
    // The watcher logs and retries its own errors.
    while let Some(event) = events.next().await {
        if let Ok(Event::InitDone | Event::Apply(_) | Event::Delete(_)) = event {
            changed.notify_one();
        }
    }
    std::future::pending().await
}
