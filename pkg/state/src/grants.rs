//! The hub's ClusterRoles and their bindings, as far as they say who may reach a member.

use k8s_openapi::api::rbac::v1::{ClusterRole, ClusterRoleBinding};
use keelson_core::access::impersonation::{self, Grant, Impersonable};
use keelson_runtime::{
    Key, Object,
    api::Api,
    cache::{CacheOptions, IndexKey, Indexed, Informer, Selection, Store, typed},
    client::{Connection, WatchError},
};

/// These are watched only while the aggregated APIs are served.
#[derive(Clone)]
pub struct ProxyGrants {
    /// What each ClusterRole grants, which for most is nothing.
    pub roles: Store<Vec<Grant>>,
    pub bindings: Store<ClusterRoleBinding>,
}

impl ProxyGrants {
    /// Waits for both kinds to be listed, however long that takes.
    pub async fn sync(hub: &Connection) -> Self {
        let all = Selection::default();
        let decode = |role: Object| Ok(impersonation::grants(&role.parse()?));
        let by_cluster = |grants: &Vec<Grant>| grants.iter().map(|grant| opening(grant.cluster.as_deref())).collect();
        let by_role = |binding: &ClusterRoleBinding| vec![IndexKey::new(&binding.role_ref.name)];
        let mut roles = Informer::start(Api::of::<ClusterRole>(hub), &all, CacheOptions::LARGE, decode, by_cluster);
        let mut bindings =
            Informer::start(Api::of::<ClusterRoleBinding>(hub), &all, CacheOptions::COMPRESSED, typed, by_role);
        let warn = |error: &WatchError| tracing::warn!("no member can be reached until RBAC can be listed: {error}");
        Self { roles: roles.synced(warn).await, bindings: bindings.synced(warn).await }
    }

    pub fn impersonable_in(&self, cluster: &str) -> Impersonable {
        let mut impersonable = Impersonable::default();
        for role in [None, Some(cluster)].into_iter().flat_map(|cluster| self.roles.keys(&opening(cluster))) {
            let Some(grants) = self.roles.get(&role) else { continue };
            let bindings = self.bindings.find(&[IndexKey::new(role.name())]);
            for grant in grants.iter().filter(|grant| grant.cluster.as_ref().is_none_or(|name| name == cluster)) {
                bindings.iter().for_each(|binding| impersonable.add(binding, grant.listed_in));
            }
        }
        impersonable
    }

    pub fn of_binding(&self, binding: &ClusterRoleBinding) -> Vec<Grant> {
        self.roles.get(&Key::new("", &binding.role_ref.name)).map(|grants| grants.to_vec()).unwrap_or_default()
    }
}

fn opening(cluster: Option<&str>) -> IndexKey<Vec<Grant>> {
    IndexKey::new(cluster.unwrap_or("*"))
}
