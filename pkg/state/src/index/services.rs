//! Index keys of MultiClusterServices.

use keelson_api::networking::MultiClusterService;
use keelson_runtime::cache::IndexKey;

pub fn any() -> IndexKey<MultiClusterService> {
    IndexKey::new("any")
}

pub fn index_keys(_: &MultiClusterService) -> Vec<IndexKey<MultiClusterService>> {
    vec![any()]
}
