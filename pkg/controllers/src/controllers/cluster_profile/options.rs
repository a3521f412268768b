//! Where and how ClusterProfiles are published.

use std::collections::BTreeSet;

use keelson_core::object::syntax::is_dns_label;
use keelson_runtime::client::{Connection, Fence};

use crate::Error;

/// Where each Cluster is published in SIG Multicluster's inventory API, whose CRD must be installed there.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ClusterProfileOptions {
    /// Each is an inventory, and gets a profile for every Cluster.
    pub namespaces: BTreeSet<String>,
    /// The cluster that has those namespaces. `None` is the hub.
    pub destination: Option<kube::Config>,
    /// The name of the profiles' cluster manager, and of their access provider.
    pub manager_name: String,
    /// The hub's address, as consumers reach it. `None` is the one that the manager uses.
    pub hub_url: Option<http::Uri>,
    /// The certificates, as DER, by which consumers trust the hub. `None` is those that the manager uses.
    pub hub_authorities: Option<Vec<Vec<u8>>>,
}

impl ClusterProfileOptions {
    /// Publishes in these namespaces of the hub.
    pub fn new(namespaces: impl IntoIterator<Item = String>) -> Self {
        Self {
            namespaces: namespaces.into_iter().collect(),
            destination: None,
            manager_name: "keelson".into(),
            hub_url: None,
            hub_authorities: None,
        }
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        if let Some(name) = self.namespaces.iter().chain([&self.manager_name]).find(|name| !is_dns_label(name)) {
            return Err(Error::Options(format!("ClusterProfiles: {name:?} is no DNS label")));
        }
        let connection = self.destination.as_ref().map(|config| Connection::new(config, None, Fence::open()));
        connection.transpose().map(drop).map_err(|error| Error::Options(format!("ClusterProfiles: {error}")))
    }
}
