//! The hub's objects that an agent needs and may not create. Its Cluster owns them, so they go when it does.

use k8s_openapi::api::{
    coordination::v1::Lease,
    core::v1::Secret,
    rbac::v1::{ClusterRole, ClusterRoleBinding, Role, RoleBinding},
};
use keelson_api::{cluster::Cluster, keys::namespace};
use keelson_core::{
    cluster::registration::{self, rights},
    object::{
        meta::{self, MetaExt},
        names::execution_namespace,
    },
};
use keelson_runtime::{
    Key,
    api::{Api, Part},
    patch,
};
use keelson_state::{HubState, HubView};
use kube::{Resource, ResourceExt};
use serde_json::{Value, json};

use crate::{bootstrap, error::ReconcileError};

/// Gives the Cluster's agent its execution namespace, Secrets, Lease and RBAC. Only what is missing or differs is
/// written.
pub(super) async fn provision(hub: &HubState, cluster: &Cluster) -> Result<(), ReconcileError> {
    let name = cluster.name_any();
    let objects = OwnedObjects { cluster };
    let connection = &hub.connection;
    if hub.namespace(&execution_namespace(&name)).is_none() {
        bootstrap::ensure_namespace(connection, &execution_namespace(&name))
            .await
            .map_err(ReconcileError::CreateNamespace)?;
    }
    if !hub.has_execution_namespace(&name) {
        return Err(ReconcileError::Waiting(format!("the namespace {}", execution_namespace(&name))));
    }

    let secrets = registration::secrets(&name);
    let mut owned = Vec::new();
    for reference in &secrets {
        // A Secret that someone else made is neither adopted nor shown to the agent.
        let stored = objects
            .ensure(&Api::of::<Secret>(connection), &Key::new(&reference.namespace, &reference.name), json!({}))
            .await?;
        if objects.owns(&stored) {
            owned.push(reference.name.as_str());
        }
    }
    objects.ensure(&Api::of::<Lease>(connection), &Key::new(namespace::CLUSTER, &name), json!({})).await?;

    for grant in rights::of(&name, &owned) {
        let key = Key::new(&grant.namespace, &grant.role.name);
        let (roles, bindings) = if key.is_namespaced() {
            (Api::of::<Role>(connection), Api::of::<RoleBinding>(connection))
        } else {
            (Api::of::<ClusterRole>(connection), Api::of::<ClusterRoleBinding>(connection))
        };
        objects.create_or_update(&roles, &key, json!({"rules": grant.rules})).await?;
        objects.create_or_update(&bindings, &key, json!({"roleRef": grant.role, "subjects": [grant.subject]})).await?;
    }
    Ok(())
}

/// Writes objects that have one Cluster as their owner.
struct OwnedObjects<'a> {
    cluster: &'a Cluster,
}

impl OwnedObjects<'_> {
    fn owns(&self, object: &Value) -> bool {
        rights::owner(&meta::of(object), &self.cluster.name_any()) == Some(self.cluster.metadata.uid())
    }

    /// Adds the name and the owner reference to `content`, which must be a JSON object.
    fn with_metadata(&self, key: &Key, mut content: Value) -> Value {
        content["metadata"] = json!({"name": key.name(), "ownerReferences": [self.cluster.controller_owner_ref(&())]});
        content
    }

    /// Returns the existing object, or else creates it with this content.
    async fn ensure(&self, api: &Api, key: &Key, content: Value) -> Result<Value, ReconcileError> {
        if let Some(stored) = api.get(key).await? {
            let stored: Value = stored.parse()?;
            let metadata = meta::of(&stored);
            if self.owns(&stored) || rights::owner(&metadata, &self.cluster.name_any()).is_none() {
                return Ok(stored);
            }
            // An earlier Cluster of this name owns it. It may hold that member's token, and the garbage collector is
            // about to delete it.
            api.delete(key, metadata.uid()).await?;
        }
        Ok(api.create(key.namespace(), &self.with_metadata(key, content)).await?.parse()?)
    }

    /// Creates the object, or patches it if its owner or any field of `content` differs.
    async fn create_or_update(&self, api: &Api, key: &Key, content: Value) -> Result<(), ReconcileError> {
        let stored = self.ensure(api, key, content.clone()).await?;
        let mut fields = content.as_object().into_iter().flatten();
        if !self.owns(&stored) || fields.any(|(field, value)| stored.get(field) != Some(value)) {
            let version = meta::of(&stored).resource_version.unwrap_or_default();
            api.patch(key, Part::Main, &patch::guarded(self.with_metadata(key, content), &version)).await?;
        }
        Ok(())
    }
}
