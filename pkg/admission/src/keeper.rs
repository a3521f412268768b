//! Keeps the certificate and the deployed configurations in step.
//!
//! Every replica does this, leader or not, because an API server may call any of them. Each pass reads from the
//! server and each write is a compare-and-swap, so replicas that race agree on whatever came first.

use std::{collections::BTreeSet, convert::Infallible, fmt::Debug, sync::Arc, time::Duration};

use futures::StreamExt;
use k8s_openapi::api::admissionregistration::v1::{MutatingWebhookConfiguration, ValidatingWebhookConfiguration};

use keelson_api::keys::label;
use keelson_core::admission::{Phase, Selection};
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
    certificate::{Presented, Source},
    configurations::{Configuration, Slot},
};

const LONGEST_REST: Duration = Duration::from_secs(60);
/// After a failure, and after a write: replicas with different mounted certificates undo each other's bundles.
const BACKOFF: Backoff = Backoff { base: Duration::from_millis(50), max: Duration::from_secs(5) };
/// The backoff starts afresh after this long with neither.
const CALM: Duration = Duration::from_secs(10);
/// This many upsets in a row are more than anybody's applying the configurations again.
const CONTEST: u32 = 8;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Setback {
    #[error(transparent)]
    Api(#[from] api::Error),
    #[error(transparent)]
    Certificate(#[from] CertificateError),
}

impl Setback {
    fn is_conflict(&self) -> bool {
        matches!(self, Self::Api(error) if error.is_conflict())
    }
}

pub(crate) struct Keeper {
    hub: Connection,
    slots: [Slot; 2],
    source: Source,
    presented: Arc<Presented>,
    recorder: Recorder,
    enabled: Selection,
    patience: Duration,
    rest: Duration,
}

/// What one pass has found, even if it then failed.
#[derive(Default)]
struct Findings {
    is_configured: bool,
    has_written: bool,
    complaints: BTreeSet<String>,
}

impl Keeper {
    pub(crate) fn new(
        hub: &Connection,
        settings: &Settings,
        source: Source,
        presented: Arc<Presented>,
        recorder: Recorder,
    ) -> Self {
        Self {
            hub: hub.clone(),
            slots: Phase::BOTH.map(|phase| Slot::new(hub, phase)),
            source,
            presented,
            recorder,
            enabled: settings.enabled.clone(),
            patience: settings.configuration_timeout,
            rest: LONGEST_REST.min(settings.certificate_life / 10),
        }
    }

    pub(crate) async fn run(&self, unready: Pending) -> Error {
        let news = Notify::new();
        let [mutating, validating] = Phase::BOTH.map(Phase::configuration_name);
        tokio::select! {
            error = self.keep(unready, &news) => error,
            never = watch::<MutatingWebhookConfiguration>(&self.hub, Api::all, mutating, &news) => match never {},
            never = watch::<ValidatingWebhookConfiguration>(&self.hub, Api::all, validating, &news) => match never {},
            never = self.source.watch(&news) => match never {},
        }
    }

    async fn keep(&self, unready: Pending, news: &Notify) -> Error {
        let started = Instant::now();
        let mut unready = Some(unready);
        let mut logged = BTreeSet::new();
        // Configurations that go away later are being uninstalled or replaced, which is no reason to stop.
        let mut was_configured = false;
        let mut upsets = 0_u32;
        let mut last_upset = started;
        loop {
            let mut findings = Findings::default();
            let is_contested = upsets >= CONTEST && last_upset.elapsed() < CALM;
            let outcome = self.pass(&mut findings, is_contested).await;
            was_configured |= findings.is_configured;
            match (&outcome, &unready) {
                // It would be sent calls that it can't answer.
                (Err(setback), Some(unready)) if was_configured && self.presented.validity().is_none() => {
                    unready.set_error(setback.to_string());
                }
                _ => unready = None,
            }
            match &outcome {
                Err(setback) if setback.is_conflict() => findings.complaints.clone_from(&logged),
                Err(setback) => {
                    findings.complaints.insert(format!("cannot keep admission working: {setback}"));
                }
                Ok(()) => {}
            }
            findings.complaints.difference(&logged).for_each(|complaint| tracing::warn!("{complaint}"));
            logged = findings.complaints;

            let left = if was_configured { Duration::MAX } else { self.patience.saturating_sub(started.elapsed()) };
            if left.is_zero() {
                return Error::Unconfigured { waited: self.patience, obstacle: logged.pop_first() };
            }
            if outcome.is_err() || findings.has_written {
                upsets = if last_upset.elapsed() < CALM { upsets.saturating_add(1) } else { 1 };
                last_upset = Instant::now();
                sleep(BACKOFF.after(upsets)).await;
            } else {
                let _ = timeout(self.rest.min(left), news.notified()).await;
            }
        }
    }

    async fn pass(&self, findings: &mut Findings, is_contested: bool) -> Result<(), Setback> {
        let mut deployed = Vec::new();
        for slot in &self.slots {
            match slot.read().await? {
                Some(found) if found.is_ours() => deployed.push(found),
                Some(found) => {
                    let complaint = format!("it lacks the label {}=true, and is left alone", label::ADMISSION);
                    self.complain(findings, &found, "ForeignConfiguration", &complaint);
                }
                None => {}
            }
        }
        findings.is_configured = !deployed.is_empty();
        for configuration in &deployed {
            for complaint in configuration.strays(&self.enabled) {
                self.complain(findings, configuration, "WebhookDisabled", &complaint);
            }
        }

        let hosts: BTreeSet<String> = deployed.iter().flat_map(Configuration::hosts).collect();
        let certificate = self.source.certificate(&hosts).await.inspect_err(|setback| {
            if let Some(configuration) = deployed.first()
                && !setback.is_conflict()
            {
                let message = format!("cannot get the webhook's certificate: {setback}");
                self.recorder.record(Severity::Warning, &configuration.reference(), "InvalidCertificate", &message);
            }
        });
        let Some(certificate) = certificate? else { return Ok(()) };
        // Before any bundle, so that whoever sees one filled in can write at once.
        self.presented.set(&certificate);
        for configuration in &deployed {
            for fault in configuration.hosts().filter_map(|host| certificate.fault(&host)) {
                self.complain(findings, configuration, "InvalidCertificate", &fault);
            }
            if configuration.trust(&certificate).await? {
                findings.has_written = true;
                tracing::info!(configuration = configuration.name(), "filled in the CA bundles");
                if is_contested {
                    let complaint =
                        "something keeps replacing its CA bundles, perhaps a manager with another certificate";
                    self.complain(findings, configuration, "ContestedBundle", complaint);
                }
            }
        }
        Ok(())
    }

    fn complain(&self, findings: &mut Findings, about: &Configuration, reason: &str, complaint: &str) {
        self.recorder.record(Severity::Warning, &about.reference(), reason, complaint);
        findings.complaints.insert(format!("the webhook configuration {}: {complaint}", about.name()));
    }
}

/// Signals each change of one object. Selecting it by name lets an RBAC rule with `resourceNames` cover the watch.
pub(crate) async fn watch<K>(
    hub: &Connection,
    api: impl FnOnce(Client) -> Api<PartialObjectMeta<K>>,
    name: &str,
    news: &Notify,
) -> Infallible
where
    K: Resource<DynamicType = ()> + Clone + DeserializeOwned + Debug + Send + 'static,
{
    let mut events = watcher::watch(hub, api, Config::default().fields(&format!("metadata.name={name}")));
    // The watcher logs and retries its own errors.
    while let Some(event) = events.next().await {
        if let Ok(Event::InitDone | Event::Apply(_) | Event::Delete(_)) = event {
            news.notify_one();
        }
    }
    std::future::pending().await
}
