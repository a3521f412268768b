//! Takes a MultiClusterService's endpoints to its consumers, a Work for each slice, and says how far that has come.

use std::{collections::BTreeMap, sync::Arc};

use keelson_api::{
    keys::{annotation, label},
    meta::{Condition, Conditions, Time},
    networking::{ENDPOINT_SLICE_DISPATCHED, MultiClusterService, NamedCluster, SERVICE_APPLIED},
    work::{APPLIED, FULLY_APPLIED, PASSED_OVER, SCHEDULED, Work},
};
use keelson_core::{
    object::{
        Marks, ObjectExt, ObjectId,
        meta::MetaExt,
        names::{execution_namespace, work_names},
    },
    schedule::WhenNoClusterFits,
    services::{self, Role, Sharing, Slice},
    work::{self, render},
};
use keelson_runtime::Key;
use keelson_state::{HubView, index, key_of};
use serde_json::json;

use super::{
    Collection, Problem, Withdrawal,
    collection::{Request, is_absent},
    deletion,
    service::{service, service_id},
    works_in_role,
};
use crate::{Error, Write, slot::WorkSlot};

const SHARING: Sharing = Sharing::MultiClusterService;
/// The most problems that a condition lists.
const MAX_LISTED: usize = 5;

pub struct Dispatch {
    pub collection: Collection,
    /// Creates, updates and deletes the consumers' Works.
    pub writes: Vec<Write>,
    /// The first cluster that has yet to report its endpoints, or to apply a slice.
    awaited: Option<String>,
}

/// With `None`, everything is withdrawn.
pub fn dispatch(
    view: &dyn HubView,
    key: &Key,
    shared: Option<&MultiClusterService>,
    withdrawal: Withdrawal,
) -> Result<Dispatch, Error> {
    let mut held = Vec::new();
    let mut clusters = |list: fn(&MultiClusterService) -> &[NamedCluster], role: Role| {
        let Some(named) = shared.map(list) else { return Vec::new() };
        let names = named_or_all(view, key, named, role);
        let is_dropped = |name: &&String| !named.is_empty() && services::names(named).all(|listed| listed != **name);
        held.extend(names.iter().filter(is_dropped).map(|name| {
            Problem::new(format!(
                "{name} is no longer listed, but takes part until every name in that list is a Cluster's."
            ))
        }));
        names
    };
    let mut manifest = SHARING.request_manifest(key.namespace(), key.name());
    manifest["spec"] = json!(shared.map(|shared| &shared.spec));
    let mut labels: Vec<_> = SHARING.labels().into_iter().zip([key.namespace(), key.name()]).collect();
    let id = shared.and_then(|shared| shared.metadata.label(label::MULTI_CLUSTER_SERVICE_ID));
    labels.extend(id.map(|id| (label::MULTI_CLUSTER_SERVICE_ID, id)));
    let request = Request { sharing: SHARING, service: key, manifest, labels };
    let mut collection =
        Collection::new(view, &request, &clusters(|it| &it.spec.provider_clusters, Role::Request), withdrawal);
    collection.check_ports(service(view, key)?.unwrap_or_default().list_at(&["spec", "ports"]));
    let mut consumers = clusters(|it| &it.spec.consumer_clusters, Role::Copy);
    let absent: Vec<String> = consumers.iter().filter(|name| is_absent(view, name)).cloned().collect();
    consumers.retain(|name| collection.usable(view, key, name, "consumer").is_some());

    let mut copies = Copies::stored(view, key);
    for consumer in &consumers {
        for (provider, slice) in collection.slices().filter(|(provider, _)| provider != consumer) {
            if let Err(cause) = copies.place(consumer, provider, slice) {
                copies.problems.push(Problem::new(format!("{consumer} lacks endpoints of {provider}: {cause}")));
            }
        }
    }
    let Copies { unclaimed, mut writes, problems, awaited, .. } = copies;
    for ((consumer, provider, _), work) in unclaimed {
        let is_unknown = consumers.contains(&consumer) && collection.silent().any(|silent| silent == provider);
        if !is_unknown && !absent.contains(&consumer) && !work.metadata.is_deleting() {
            writes.push(deletion(work));
        }
    }
    collection.problems.extend(held.into_iter().chain(problems));
    let awaited = collection.silent().next().map(String::from).or(awaited);
    Ok(Dispatch { collection, writes, awaited })
}

/// An empty list means every cluster that the namespace may use. `role` is that of the Works that these clusters have.
fn named_or_all(view: &dyn HubView, service: &Key, named: &[NamedCluster], role: Role) -> Vec<String> {
    let mut names: Vec<_> = services::names(named).collect();
    let works = works_in_role(view, SHARING, service, role);
    let taking_part = works.iter().filter_map(|work| work::cluster_of(work));
    if names.is_empty() {
        let limit = view.cluster_limit(service.namespace());
        let all = view.clusters().all().into_iter().filter(|it| limit.as_ref().is_none_or(|limit| limit.allows(it)));
        names.extend(all.filter_map(|cluster| cluster.metadata.name.clone()));
        names.extend(taking_part.filter(|name| is_absent(view, name)).map(String::from));
    } else if view.settings().when_no_cluster_fits == WhenNoClusterFits::Hold
        && names.iter().any(|name| view.cluster(name).is_none())
        && let Some(binding) = view.binding_of(&service_id(service))
    {
        // The name may be mistyped, so a cluster that the list has lost takes part for as long as it has the Service.
        let has_service = |name: &&str| binding.spec.clusters.iter().any(|target| target.name == *name);
        names.extend(taking_part.filter(has_service).map(String::from));
    }
    names.sort();
    names.dedup();
    names
}

/// The consumers' Works, while they are brought in line with the reports.
struct Copies<'a> {
    view: &'a dyn HubView,
    service: &'a Key,
    /// The stored Works that no reported slice has claimed yet, by consumer, provider and the name of their slice.
    unclaimed: BTreeMap<(String, String, String), Arc<Work>>,
    writes: Vec<Write>,
    problems: Vec<Problem>,
    awaited: Option<String>,
}

impl<'a> Copies<'a> {
    fn stored(view: &'a dyn HubView, service: &'a Key) -> Self {
        let identify = |work: Arc<Work>| {
            let provider = work.metadata.annotation(annotation::PROVIDER)?.into();
            Some(((work::cluster_of(&work)?.into(), provider, render::object_of(&work)?.name), work))
        };
        let unclaimed = works_in_role(view, SHARING, service, Role::Copy).into_iter().filter_map(identify).collect();
        Self { view, service, unclaimed, writes: Vec::new(), problems: Vec::new(), awaited: None }
    }

    fn place(&mut self, consumer: &str, provider: &str, slice: &Slice) -> Result<(), String> {
        let service = self.service;
        let name = format!("{provider}-{}", slice.name);
        let stored = self.unclaimed.remove(&(consumer.into(), provider.into(), name.clone()));
        let is_current = |work: &&Work| work::manifest_of(work).is_some_and(|manifest| slice.is_content_of(&manifest));
        let is_leaving = stored.as_ref().is_some_and(|work| work.metadata.is_deleting());
        let current = stored.as_deref().filter(|_| !is_leaving).filter(is_current);
        if let Some(work) = current.filter(|work| work::is_reported(work)) {
            let applied = work.status.as_ref().and_then(|status| status.conditions.get(APPLIED));
            return applied.filter(|it| !it.is_true()).map_or(Ok(()), |refusal| Err(refusal.message.clone()));
        }
        self.awaited.get_or_insert_with(|| consumer.into());
        if current.is_some() || is_leaving {
            return Ok(());
        }

        let mut object = slice.to_object(SHARING, service.namespace(), &name, service.name());
        object.set_mark(Marks::Annotations, annotation::PROVIDER, provider);
        let key = match &stored {
            Some(work) => Key::of(&**work),
            None => self.free_key(consumer, &ObjectId::of(&object), &slice.name)?,
        };
        let slot = WorkSlot { key, stored };
        let mut work = slot.editable_work().map_err(|error| format!("{error}."))?;
        for (key, value) in SHARING.labels().into_iter().zip([service.namespace(), service.name()]) {
            work.metadata.set_label(key, Some(value));
        }
        work.metadata.set_annotation(annotation::PROVIDER, Some(provider));
        render::for_control_plane(&mut work, object).map_err(|error| format!("{error}."))?;
        self.writes.extend(slot.write(work));
        Ok(())
    }

    /// Karmada names the Work after the provider's own slice. That name is tried first, though two providers may share it.
    fn free_key(&self, consumer: &str, copy: &ObjectId, original: &str) -> Result<Key, String> {
        let namespace = execution_namespace(consumer);
        let works = self.view.works();
        let holders = works.find(&[index::works::with_object(&namespace, &copy.gvk, &key_of(copy))]);
        if holders.iter().any(|work| !render::is_report_only(work)) {
            return Err(format!("another Work places the EndpointSlice {} there.", copy.name));
        }
        let is_planned = |key: &Key| {
            self.writes.iter().any(|write| matches!(write, Write::Work { work, .. } if Key::of(&**work) == *key))
        };
        let karmadas = work_names(&ObjectId { name: original.into(), ..copy.clone() }).into_iter().take(1);
        let mut keys = karmadas.chain(work_names(copy)).map(|name| Key::new(&namespace, &name));
        keys.find(|key| !works.contains(key) && !is_planned(key)).ok_or_else(|| format!("{}.", Error::NoFreeWorkName))
    }
}

impl Dispatch {
    /// The MultiClusterService's conditions from now on.
    pub fn conditions(&self, view: &dyn HubView, shared: &MultiClusterService, now: Time) -> Result<Conditions, Error> {
        let mut conditions = shared.status.clone().unwrap_or_default().conditions;
        let generation = shared.metadata.generation;
        let mut set = |type_: &str, reason: &str, outcome: Result<&str, String>| {
            let reason = format!("{reason}{}", if outcome.is_ok() { "Succeed" } else { "Failed" });
            let condition = Condition::new(type_, outcome.is_ok(), &reason, outcome.map_or_else(|it| it, String::from));
            conditions.set(Condition { observed_generation: generation, ..condition }, now);
        };
        let applied = why_not_applied(view, &Key::of(shared))?;
        set(SERVICE_APPLIED, "ServiceApplied", applied.map_or(Ok("The Service is in its clusters."), Err));

        // Endpoints change all the time, so one that is merely on its way leaves a True condition alone.
        let last = shared.status.as_ref().and_then(|status| status.conditions.get(ENDPOINT_SLICE_DISPATCHED));
        let was_dispatched =
            last.is_some_and(|it| it.is_true() && it.observed_generation.is_none_or(|seen| Some(seen) == generation));
        let problems = self.collection.problems.iter().take(MAX_LISTED).map(|it| it.message.as_str());
        let problems = problems.collect::<Vec<_>>().join(" ");
        let outcome = match &self.awaited {
            _ if !problems.is_empty() => Err(problems),
            Some(cluster) if !was_dispatched || self.collection.silent().next().is_some() => {
                Err(format!("Waiting for {cluster}."))
            }
            _ => Ok("Every consumer is sent the providers' endpoints."),
        };
        set(ENDPOINT_SLICE_DISPATCHED, "EndpointSliceDispatched", outcome);
        Ok(conditions)
    }
}

fn why_not_applied(view: &dyn HubView, key: &Key) -> Result<Option<String>, Error> {
    if service(view, key)?.is_none() {
        return Ok(Some(format!("The hub has no Service {}: create it.", key.name())));
    }
    let conditions = view.binding_of(&service_id(key)).and_then(|it| it.status.clone()).unwrap_or_default().conditions;
    let failed = [SCHEDULED, FULLY_APPLIED].into_iter().filter_map(|it| conditions.get(it)).find(|it| !it.is_true());
    Ok(match failed.or(conditions.get(PASSED_OVER)) {
        Some(condition) => Some(condition.message.clone()),
        None if conditions.is_true(FULLY_APPLIED) => None,
        None => Some("The Service is on its way to its clusters.".into()),
    })
}
