//! Asks a Service's providers for their endpoints, and reads their answers.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use jiff::Timestamp;
use keelson_api::{
    cluster::{Cluster, READY},
    keys::{finalizer, label},
    work::Work,
};
use keelson_core::{
    object::{ObjectId, meta::MetaExt},
    services::{EndpointReport, Role, Sharing, Slice, slice_kind},
    work::{self, render},
};
use keelson_runtime::Key;
use keelson_state::HubView;
use serde_json::Value;

use super::{deletion, works_in_role};
use crate::{Error, Write, slot::WorkSlot};

/// When an unreachable provider's endpoints go.
#[derive(Clone, Copy)]
pub struct Withdrawal {
    pub now: Timestamp,
    pub grace_period: Duration,
}

/// Something that keeps endpoints from a consumer, for a Warning and a condition.
pub struct Problem {
    /// `None` for the controller's usual reason.
    pub reason: Option<&'static str>,
    pub message: String,
}

impl Problem {
    pub(super) fn new(message: String) -> Self {
        Self { reason: None, message }
    }
}

/// What one Service's providers have reported.
#[derive(Default)]
pub struct Collection {
    /// By provider. `None` is unknown, so that provider's slices stay as they are.
    pub(super) reports: BTreeMap<String, Option<EndpointReport>>,
    pub problems: Vec<Problem>,
    /// Creates the missing requests.
    pub requests: Vec<Write>,
    /// Removes the requests and reports that are no longer read. It must wait until the slices have been written, since
    /// a report that Karmada's agent has deleted is the only sign that its slice has gone.
    pub cleanup: Vec<Write>,
    /// When the next grace period ends.
    pub due_at: Option<Timestamp>,
}

/// The Service, and the manifest and labels of its requests.
pub(super) struct Request<'a> {
    pub(super) sharing: Sharing,
    pub(super) service: &'a Key,
    pub(super) manifest: Value,
    pub(super) labels: Vec<(&'static str, &'a str)>,
}

impl Collection {
    pub(super) fn new(view: &dyn HubView, request: &Request, providers: &[String], withdrawal: Withdrawal) -> Self {
        let Request { sharing, service, .. } = *request;
        let mut collection = Self::default();
        let mut requests = works_in_role(view, sharing, service, Role::Request);
        let mut of_karmada = works_in_role(view, sharing, service, Role::KarmadaReport);
        for name in providers {
            let is_its = |work: &mut Arc<Work>| work::cluster_of(work) == Some(name);
            let Some(cluster) = collection.usable(view, service, name, "provider") else {
                if is_absent(view, name) {
                    requests.retain_mut(|work| !is_its(work));
                    of_karmada.retain_mut(|work| !is_its(work));
                    collection.reports.insert(name.clone(), None);
                }
                continue;
            };
            let stored = requests.extract_if(.., is_its).next();
            let mut report = stored.as_deref().and_then(EndpointReport::read);
            if stored.is_none() {
                match new_request(view, request, name) {
                    Ok(write) => collection.requests.extend(write),
                    Err(error) => collection.problems.push(Problem::new(format!("{name} was not asked: {error}."))),
                }
            }
            if report.is_none() && of_karmada.iter_mut().any(is_its) {
                let current = of_karmada.extract_if(.., |work| is_its(work) && !work.metadata.is_deleting());
                let slices = current.filter_map(|work| work::manifest_of(&work)).map(|slice| Slice::of(&slice));
                report = Some(EndpointReport::new(slices.collect()));
            }
            // Its last report is not sent again: a change from False to Unknown starts a new grace period.
            if let Some(since) = unready_since(&cluster) {
                report = collection.has_outlasted_grace(name, since, withdrawal).then(EndpointReport::default);
            }
            if let Some(omitted) = report.as_ref().map(|report| report.omitted_endpoints).filter(|count| *count > 0) {
                let message = format!(
                    "{omitted} endpoints of {name} are left out: a provider shares at most 200 EndpointSlices and 1 MiB for a Service."
                );
                collection.problems.push(Problem { reason: Some("TooManyEndpoints"), message });
            }
            collection.reports.insert(name.clone(), report);
        }
        collection.cleanup.extend(requests.into_iter().map(deletion));
        collection.cleanup.extend(of_karmada.into_iter().filter_map(|report| release_report(sharing, report)));
        collection
    }

    /// The cluster, if it can take part. `part` is "provider" or "consumer".
    pub(super) fn usable(&mut self, view: &dyn HubView, service: &Key, name: &str, part: &str) -> Option<Arc<Cluster>> {
        let (reason, cause) = match view.cluster(name) {
            None => (Some("ClusterNotFound"), "no Cluster has that name"),
            Some(cluster) if view.cluster_limit(service.namespace()).is_some_and(|it| !it.allows(&cluster)) => {
                (None, "its namespace may not use that cluster")
            }
            Some(cluster) if lacks_endpoint_slices(&cluster) => {
                (Some("APIIncompatible"), "it does not serve discovery.k8s.io/v1")
            }
            Some(_) => return view.cluster_accepting_works(name),
        };
        self.problems.push(Problem { reason, message: format!("The {part} {name} is left out: {cause}.") });
        None
    }

    fn has_outlasted_grace(&mut self, name: &str, since: Timestamp, withdrawal: Withdrawal) -> bool {
        let Withdrawal { now, grace_period } = withdrawal;
        let deadline = since.saturating_add(grace_period).unwrap_or(Timestamp::MAX);
        let is_over = deadline <= now;
        if !is_over {
            self.due_at = self.due_at.into_iter().chain([deadline]).min();
        }
        let fate = if is_over { "are withdrawn" } else { "will be withdrawn" };
        self.problems.push(Problem::new(format!("The provider {name} is not Ready, so its endpoints {fate}.")));
        is_over
    }

    /// Notes each provider whose endpoints don't serve one of the Service's `ports`.
    pub(super) fn check_ports(&mut self, ports: &[Value]) {
        for (name, report) in &self.reports {
            if let Some(port) = report.as_ref().and_then(|report| report.unserved_port(ports)) {
                let message = format!("The endpoints of {name} have no port {port}, so they get none of its traffic.");
                self.problems.push(Problem { reason: Some("PortConflict"), message });
            }
        }
    }

    /// Each slice that has been reported, with its provider.
    pub(super) fn slices(&self) -> impl Iterator<Item = (&str, &Slice)> {
        let known = self.reports.iter().filter_map(|(name, report)| Some((name.as_str(), report.as_ref()?)));
        known.flat_map(|(name, report)| report.slices.iter().map(move |slice| (name, slice)))
    }

    /// The providers that have yet to report.
    pub(super) fn silent(&self) -> impl Iterator<Item = &str> {
        self.reports.iter().filter(|(_, report)| report.is_none()).map(|(name, _)| name.as_str())
    }
}

/// Whether the Cluster may be missing only for the moment, as in a restore.
pub(super) fn is_absent(view: &dyn HubView, cluster: &str) -> bool {
    view.cluster(cluster).is_none() && view.has_execution_namespace(cluster)
}

fn unready_since(cluster: &Cluster) -> Option<Timestamp> {
    let ready = cluster.status.as_ref()?.conditions.get(READY)?;
    (!ready.is_true()).then(|| ready.last_transition_time.timestamp())
}

fn lacks_endpoint_slices(cluster: &Cluster) -> bool {
    let apis = cluster.status.as_ref().map_or(&[][..], |status| &status.api_enablements);
    let api_version = slice_kind().api_version;
    !apis.is_empty() && apis.iter().all(|api| api.group_version != api_version)
}

fn new_request(view: &dyn HubView, request: &Request, cluster: &str) -> Result<Option<Write>, Error> {
    let slot = WorkSlot::find(view, cluster, &ObjectId::of(&request.manifest))?;
    let mut work = slot.editable_work()?;
    work.metadata.remove_finalizer(finalizer::WORK);
    work.spec.suspend_dispatching = Some(true);
    request.labels.iter().for_each(|(key, value)| work.metadata.set_label(key, Some(value)));
    render::for_control_plane(&mut work, request.manifest.clone())?;
    Ok(slot.write(work))
}

/// Deletes one of Karmada's reports, unless the other kind of sharing still has a use for it.
fn release_report(sharing: Sharing, report: Arc<Work>) -> Option<Write> {
    let other = Sharing::BOTH.into_iter().find(|other| *other != sharing)?;
    let mut released = Work::clone(&report);
    let meta = &mut released.metadata;
    meta.remove_finalizer(sharing.report_finalizer());
    if meta.label(other.labels()[1]).is_none() {
        meta.remove_finalizer(other.report_finalizer());
        return Some(Write::DeleteWork { work: report, marked: released.into() });
    }
    sharing.labels().iter().for_each(|key| meta.set_label(key, None));
    meta.set_label(label::REPORTED_FOR, Some(other.kind()));
    Some(Write::Work { is_new: false, work: released.into() })
}
