//! A FederatedResourceQuota's static assignments, each a Work with a ResourceQuota, and its status.

use std::sync::Arc;

use keelson_api::{
    keys::label,
    quota::{ClusterQuotaStatus, FederatedResourceQuota, QuotaStatus},
    work::{APPLIED, Work},
};
use keelson_core::{
    object::{ObjectId, meta::MetaExt, size},
    quota::Usage,
    schedule::WhenNoClusterFits,
    work::{self, render},
};
use keelson_runtime::Key;
use keelson_state::{
    HubView,
    events::{Audience, Event},
    index,
};
use serde_json::json;

use crate::{Changes, Error, Write, contention, slot::WorkSlot};

pub const SYNC_SOURCE: &str = "federated-resource-quota-sync-controller";

/// An agent can put the labels on any of its Works, so what a Work holds is checked too.
fn works_of(view: &dyn HubView, key: &Key) -> Vec<Arc<Work>> {
    let mut works = view.works().find(&[index::works::of_quota(key)]);
    works.retain(|work| {
        let holds_it = |id: ObjectId| id.gvk.kind == "ResourceQuota" && Key::new(&id.namespace, &id.name) == *key;
        !work.metadata.is_deleting()
            && render::binding_id(&work.metadata).is_none()
            && render::object_of(work).is_some_and(holds_it)
    });
    works
}

/// `quota` is `None` once the hub has confirmed that it is gone.
pub fn assignment_works(
    view: &dyn HubView,
    key: &Key,
    quota: Option<&FederatedResourceQuota>,
) -> Result<Changes, Error> {
    let assignments = quota.map_or(&[][..], |quota| &quota.spec.static_assignments);
    let limit = view.cluster_limit(key.namespace());
    let mut writes = Vec::new();
    let mut events = Vec::new();
    let mut warn = |cluster: &str, cause: &str| {
        let audience = quota.map(|quota| Audience::of_kind::<FederatedResourceQuota>(&quota.metadata));
        let message = format!("{cluster} is not given its part: {cause}");
        events.extend(audience.map(|audience| Event::warning(SYNC_SOURCE, audience, "SyncWorkFailed", message)));
    };
    for assignment in assignments {
        let name = &assignment.cluster_name;
        let is_allowed = view.cluster(name).map(|cluster| limit.as_ref().is_none_or(|limit| limit.allows(&cluster)));
        match is_allowed {
            None => warn(name, "no Cluster has that name"),
            Some(false) => warn(name, "its namespace may not use that cluster"),
            Some(true) => {}
        }
        if is_allowed != Some(true) || view.cluster_accepting_works(name).is_none() {
            continue;
        }
        let metadata = json!({"namespace": key.namespace(), "name": key.name()});
        let object = json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata, "spec": {"hard": assignment.hard}});
        let slot = WorkSlot::find(view, &assignment.cluster_name, &ObjectId::of(&object))?;
        if let Some((namespace, name)) = slot.stored.as_ref().and_then(|work| render::binding_of(&work.metadata)) {
            return Err(Error::PlacedByAnotherBinding(Key::new(namespace, name)));
        }
        // Karmada renders the same limits in another form, and a takeover must not rewrite them.
        let stored = slot
            .stored
            .as_deref()
            .filter(|work| index::works::quota_of(work).is_some() && !work.metadata.is_deleting());
        if stored
            .and_then(work::manifest_of)
            .is_some_and(|stored| has_same_limits(&stored["spec"]["hard"], &assignment.hard))
        {
            let applied = stored.and_then(|work| work.status.as_ref()?.conditions.get(APPLIED));
            applied.filter(|it| !it.is_true()).inspect(|refusal| warn(name, &refusal.message));
            continue;
        }
        let mut work = slot.editable_work()?;
        work.metadata.set_label(label::QUOTA_NAMESPACE, Some(key.namespace()));
        work.metadata.set_label(label::QUOTA_NAME, Some(key.name()));
        render::for_control_plane(&mut work, object)?;
        writes.extend(slot.write(work));
    }
    let may_be_mistyped = view.settings().when_no_cluster_fits == WhenNoClusterFits::Hold
        && assignments.iter().any(|assignment| view.cluster(&assignment.cluster_name).is_none());
    for work in works_of(view, key) {
        let cluster = work::cluster_of(&work).unwrap_or_default();
        if assignments.iter().any(|assignment| assignment.cluster_name == cluster) {
            continue;
        }
        if may_be_mistyped {
            warn(cluster, "it is no longer named. It keeps its last one until every name is a Cluster's");
        } else {
            writes.push(Write::DeleteWork { marked: Box::new((*work).clone()), work });
        }
    }
    Ok(Changes { writes, events, ..Default::default() })
}

fn has_same_limits(stored: &serde_json::Value, wanted: &keelson_api::meta::ResourceList) -> bool {
    let [stored, wanted] = [&serde_json::from_value(stored.clone()).unwrap_or_default(), wanted].map(|list| {
        let mut amounts = Usage::default();
        amounts.add_list(list, 1);
        amounts
    });
    stored == wanted
}

pub fn status(view: &dyn HubView, quota: &FederatedResourceQuota) -> QuotaStatus {
    let key = Key::of(quota);
    let mut status = QuotaStatus::default();
    let mut reported = Usage::default();
    for work in works_of(view, &key) {
        let of_copy = work.status.as_ref().and_then(|status| status.manifest_statuses.first()?.status.as_ref());
        let Some(mut entry) = of_copy.and_then(|raw| raw.parse::<ClusterQuotaStatus>().ok()) else { continue };
        entry.cluster_name = work::cluster_of(&work).unwrap_or_default().into();
        reported.add_list(&entry.used, 1);
        status.aggregated_status.push(entry);
    }
    status.aggregated_status.sort_by(|a, b| a.cluster_name.cmp(&b.cluster_name));
    let room = size::MAX_LISTS_BYTES.saturating_sub(size::json_bytes(&quota.spec));
    status.aggregated_status = size::take_within(status.aggregated_status, room).collect();
    status.overall = quota.spec.overall.clone();
    status.overall_used = if view.settings().enforces_quotas {
        contention::usage_in(view, key.namespace(), None).within(&status.overall)
    } else {
        reported.to_list(&status.overall)
    };
    status
}
