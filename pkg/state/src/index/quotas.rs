//! Index keys of FederatedResourceQuotas.

use keelson_api::quota::FederatedResourceQuota;
use keelson_runtime::cache::IndexKey;

pub fn in_namespace(namespace: &str) -> IndexKey<FederatedResourceQuota> {
    IndexKey::new(namespace)
}

pub fn index_keys(quota: &FederatedResourceQuota) -> Vec<IndexKey<FederatedResourceQuota>> {
    vec![in_namespace(quota.metadata.namespace.as_deref().unwrap_or_default())]
}
