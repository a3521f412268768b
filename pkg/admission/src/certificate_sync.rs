//! Keeps the serving certificate and the CA bundles of the webhook configurations in step.
//!
//! Every replica does this, leader or not, because an API server may call any of them. Each sync reads from the server
//! and each write is a compare-and-swap, so replicas that race agree on whatever was written first.

use std::{collections::BTreeSet, convert::Infallible, fmt::Debug, sync::Arc, time::Duration};

use futures::StreamExt;
use k8s_openapi::api::admissionregistration::v1::{MutatingWebhookConfiguration, ValidatingWebhookConfiguration};
use keelson_api::keys::label;
use keelson_core::admission::{EnabledAdmission, Phase};
use keelson_runtime::{
    Backoff, api,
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

use crate::{
    CertificateError, Error, Settings,
    certificate::{CertificateResolver, CertificateSource},
    configurations::{Configuration, ConfigurationApi},
};

const MAX_RESYNC_PERIOD: Duration = Duration::from_secs(60);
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

pub(crate) struct CertificateSync {
    hub: Connection,
    configuration_apis: [ConfigurationApi; 2],
    source: CertificateSource,
    resolver: Arc<CertificateResolver>,
    recorder: Recorder,
    enabled: EnabledAdmission,
    configuration_timeout: Duration,
    resync_period: Duration,
}

/// What one sync has found, even if it then failed.
#[derive(Default)]
struct SyncReport {
    is_configured: bool,
    has_written: bool,
    warnings: BTreeSet<String>,
}

impl CertificateSync {
    pub(crate) fn new(
        hub: &Connection,
        settings: &Settings,
        source: CertificateSource,
        resolver: Arc<CertificateResolver>,
        recorder: Recorder,
    ) -> Self {
        Self {
            hub: hub.clone(),
            configuration_apis: Phase::BOTH.map(|phase| ConfigurationApi::new(hub, phase)),
            source,
            resolver,
            recorder,
            enabled: settings.enabled.clone(),
            configuration_timeout: settings.configuration_timeout,
            resync_period: MAX_RESYNC_PERIOD.min(settings.certificate_life / 10),
        }
    }

    pub(crate) async fn run(&self, readiness_gate: Pending) -> Error {
        let changed = Notify::new();
        let [mutating, validating] = Phase::BOTH.map(Phase::configuration_name);
        let mutating = notify_on_change::<MutatingWebhookConfiguration>(&self.hub, Api::all, mutating, &changed);
        let validating = notify_on_change::<ValidatingWebhookConfiguration>(&self.hub, Api::all, validating, &changed);
        tokio::select! {
            error = self.sync_loop(readiness_gate, &changed) => error,
            never = mutating => match never {},
            never = validating => match never {},
            never = self.source.watch(&changed) => match never {},
        }
    }

    async fn sync_loop(&self, readiness_gate: Pending, changed: &Notify) -> Error {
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
                    report.warnings.insert(format!("cannot keep admission working: {error}"));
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
                return Error::Unconfigured { waited: self.configuration_timeout, warning: logged.pop_first() };
            }
            if outcome.is_err() || report.has_written {
                backoffs = if last_backoff.elapsed() < BACKOFF_RESET_AFTER { backoffs.saturating_add(1) } else { 1 };
                last_backoff = Instant::now();
                sleep(BACKOFF.after(backoffs)).await;
            } else {
                let _ = timeout(self.resync_period.min(left), changed.notified()).await;
            }
        }
    }

    async fn sync_once(&self, report: &mut SyncReport, is_contested: bool) -> Result<(), SyncError> {
        let mut deployed = Vec::new();
        for configuration_api in &self.configuration_apis {
            match configuration_api.read().await? {
                Some(found) if found.is_ours() => deployed.push(found),
                Some(found) => {
                    let warning = format!("it lacks the label {}=true, and is left alone", label::ADMISSION);
                    self.warn(report, &found, "ForeignConfiguration", &warning);
                }
                None => {}
            }
        }
        report.is_configured = !deployed.is_empty();
        for configuration in &deployed {
            for warning in configuration.path_warnings(&self.enabled) {
                self.warn(report, configuration, "WebhookDisabled", &warning);
            }
        }

        let hosts: BTreeSet<String> = deployed.iter().flat_map(Configuration::hosts).collect();
        let certificate = self.source.certificate(&hosts).await.inspect_err(|error| {
            if let Some(configuration) = deployed.first()
                && !error.is_conflict()
            {
                let message = format!("cannot get the webhook's certificate: {error}");
                self.recorder.record(Severity::Warning, &configuration.reference(), "InvalidCertificate", &message);
            }
        });
        let Some(certificate) = certificate? else { return Ok(()) };
        // The certificate is served before any CA bundle is written, so that a client that sees the bundle can write at
        // once.
        self.resolver.set(&certificate);
        for configuration in &deployed {
            for reason in configuration.hosts().filter_map(|host| certificate.rejection_reason(&host)) {
                self.warn(report, configuration, "InvalidCertificate", &reason);
            }
            if configuration.inject_ca_bundle(&certificate).await? {
                report.has_written = true;
                tracing::info!(configuration = configuration.name(), "filled in the CA bundles");
                if is_contested {
                    let warning =
                        "something keeps replacing its CA bundles, perhaps a manager with another certificate";
                    self.warn(report, configuration, "ContestedBundle", warning);
                }
            }
        }
        Ok(())
    }

    fn warn(&self, report: &mut SyncReport, about: &Configuration, reason: &str, warning: &str) {
        self.recorder.record(Severity::Warning, &about.reference(), reason, warning);
        report.warnings.insert(format!("the webhook configuration {}: {warning}", about.name()));
    }
}

/// Signals each change of one object. Selecting it by name lets an RBAC rule with `resourceNames` cover the watch.
pub(crate) async fn notify_on_change<K>(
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
