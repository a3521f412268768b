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

/// Writes only what is missing or differs.
pub(super) async fn equip(hub: &HubState, cluster: &Cluster) -> Result<(), ReconcileError> {
    let (name, outfit, connection) = (cluster.name_any(), Outfit { cluster }, &hub.connection);
    if hub.namespace(&execution_namespace(&name)).is_none() {
        let made = bootstrap::namespace(connection, &execution_namespace(&name)).await;
        made.map_err(|error| ReconcileError::Failed(error.to_string()))?;
    }
    if !hub.has_execution_namespace(&name) {
        return Err(ReconcileError::Waiting(format!("the namespace {}", execution_namespace(&name))));
    }

    let (secrets, mut owned) = (registration::secrets(&name), Vec::new());
    for at in &secrets {
        // A Secret that someone else made is neither adopted nor shown to the agent.
        let stored =
            outfit.ensure(&Api::of::<Secret>(connection), &Key::new(&at.namespace, &at.name), json!({})).await?;
        owned.extend(outfit.owns(&stored).then_some(at.name.as_str()));
    }
    outfit.ensure(&Api::of::<Lease>(connection), &Key::new(namespace::CLUSTER, &name), json!({})).await?;

    for grant in rights::of(&name, &owned) {
        let key = Key::new(&grant.namespace, &grant.role.name);
        let (roles, bindings) = if key.is_namespaced() {
            (Api::of::<Role>(connection), Api::of::<RoleBinding>(connection))
        } else {
            (Api::of::<ClusterRole>(connection), Api::of::<ClusterRoleBinding>(connection))
        };
        outfit.converge(&roles, &key, json!({"rules": grant.rules})).await?;
        outfit.converge(&bindings, &key, json!({"roleRef": grant.role, "subjects": [grant.subject]})).await?;
    }
    Ok(())
}

struct Outfit<'a> {
    cluster: &'a Cluster,
}

impl Outfit<'_> {
    fn owns(&self, object: &Value) -> bool {
        rights::owner(&meta::of(object), &self.cluster.name_any()) == Some(self.cluster.metadata.uid())
    }

    /// `content` is an object that was written here.
    fn owned(&self, key: &Key, mut content: Value) -> Value {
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
            // It is an earlier Cluster's: it may hold that member's token, and the garbage collector is after it.
            api.delete(key, metadata.uid()).await?;
        }
        Ok(api.create(key.namespace(), &self.owned(key, content)).await?.parse()?)
    }

    async fn converge(&self, api: &Api, key: &Key, content: Value) -> Result<(), ReconcileError> {
        let stored = self.ensure(api, key, content.clone()).await?;
        let mut fields = content.as_object().into_iter().flatten();
        if !self.owns(&stored) || fields.any(|(field, value)| stored.get(field) != Some(value)) {
            let version = meta::of(&stored).resource_version.unwrap_or_default();
            api.patch(key, Part::Main, &patch::guarded(self.owned(key, content), &version)).await?;
        }
        Ok(())
    }
}
