//! Sends each member the roles that say whom the hub may impersonate there.

use keelson_core::{
    access::{
        apis::AggregatedApi,
        impersonation::{self, Impersonable, ImpersonatorRole},
    },
    object::{Gvk, ObjectId, meta::MetaExt},
    work::render,
};
use keelson_state::{
    HubView,
    events::{Audience, Event},
};
use serde_json::json;

use crate::{Changes, Error, Write, slot::WorkSlot};

const EVENT_SOURCE: &str = "unified-auth-controller";

/// A member that the hub can't impersonate in gets no roles. One whose owner has turned its tunnel off loses them.
pub fn impersonation_works(view: &dyn HubView, name: &str, impersonable: &Impersonable) -> Result<Changes, Error> {
    let Some(cluster) = view.cluster_accepting_works(name) else { return Ok(Changes::default()) };
    let metadata = json!({"name": name, "uid": cluster.metadata.uid});
    let owner = json!({"apiVersion": AggregatedApi::Cluster.api_version(), "kind": "Cluster", "metadata": metadata});
    let mut writes = Vec::new();
    for role in ImpersonatorRole::BOTH {
        let manifests = impersonable.manifests(role, impersonation::account_namespace(&cluster));
        let manifests = manifests.filter(|_| impersonation::has_impersonator(&cluster));
        for (index, kind) in ["ClusterRole", "ClusterRoleBinding"].into_iter().enumerate() {
            let gvk = Gvk::new("rbac.authorization.k8s.io/v1", kind);
            let slot =
                WorkSlot::find(view, name, &ObjectId { gvk, namespace: String::new(), name: role.name().into() })?;
            // A policy may propagate a role of this name, and then has the last word.
            if slot.stored.as_ref().is_some_and(|work| render::binding_id(&work.metadata).is_some()) {
                continue;
            }
            let Some(manifests) = &manifests else {
                let unwanted = slot.stored.filter(|work| !work.metadata.is_deleting());
                writes.extend(unwanted.map(|work| Write::DeleteWork { marked: Box::new((*work).clone()), work }));
                continue;
            };
            let mut work = slot.editable_work()?;
            work.metadata.set_controller(&owner);
            render::for_control_plane(&mut work, manifests[index].clone())?;
            writes.extend(slot.write(work));
        }
    }
    if writes.is_empty() {
        return Ok(Changes::default());
    }
    let audience = Audience::of_kind::<keelson_api::cluster::Cluster>(&cluster.metadata);
    let synced = "The member is sent the users that the hub may impersonate.";
    let failed = "The users that the hub may impersonate were not sent to the member";
    Ok(Changes {
        writes,
        events: Vec::new(),
        on_success: vec![Event::normal(EVENT_SOURCE, audience.clone(), "SyncImpersonationConfigSucceed", synced)],
        on_failure: Some(Event::warning(EVENT_SOURCE, audience, "SyncImpersonationConfigFailed", failed)),
    })
}
