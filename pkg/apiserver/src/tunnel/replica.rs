//! Forwards a request to the replica that holds a member's tunnel, which a Lease names.

use std::{net::SocketAddr, sync::Arc};

use base64::{Engine, engine::general_purpose::STANDARD};
use bytes::Bytes;
use http::{Request, Response};
use k8s_openapi::api::coordination::v1::Lease;
use keelson_api::cluster::Cluster;
use keelson_core::object::selector::name_of;
use keelson_runtime::{
    Key,
    api::{Api, Effect},
    client::{Connection, Fence},
};
use keelson_serving::{CertificateResolver, ServingCertificate};
use kube::Resource;
use parking_lot::Mutex;
use serde_json::json;

use crate::response::{Body, StatusError, boxed};

/// The first segment of a forwarded request's path. The second is the cluster.
pub(crate) const PATH_PREFIX: &str = "replica";
/// Replicas come and go, so only the latest few are remembered.
const MAX_PEERS: usize = 16;

pub(super) struct Replicas {
    leases: Api,
    /// The system namespace, in which no agent may write.
    namespace: String,
    certificate: Arc<CertificateResolver>,
    peers: Mutex<Vec<Peer>>,
}

struct Peer {
    address: SocketAddr,
    /// The chain that the connection was made with.
    chain: Vec<u8>,
    connection: Connection,
}

impl Replicas {
    pub(super) fn new(hub: &Connection, namespace: String, certificate: Arc<CertificateResolver>) -> Self {
        Self { leases: Api::of::<Lease>(hub), namespace, certificate, peers: Mutex::default() }
    }

    fn lease_key(&self, cluster: &str) -> Key {
        Key::new(&self.namespace, &format!("keelson-tunnel-{cluster}"))
    }

    /// The Lease is never renewed: a replica that has lost the tunnel says so, and one that is gone refuses connections.
    pub(super) async fn record_holder(&self, cluster: &Cluster, address: SocketAddr) -> Result<(), StatusError> {
        let key = self.lease_key(name_of(cluster));
        let lease = json!({
            "apiVersion": Lease::api_version(&()), "kind": "Lease",
            "metadata": {"name": key.name(), "ownerReferences": [cluster.owner_ref(&())]},
            "spec": {"holderIdentity": SocketAddr::new(address.ip().to_canonical(), address.port()).to_string()},
        });
        let applied = self.leases.apply(&key, &lease, "keelson", Effect::Store).await;
        applied.map(drop).map_err(|error| StatusError::unavailable(format!("cannot write the Lease {key}: {error}")))
    }

    pub(super) async fn forward(&self, cluster: &str, request: &Request<Bytes>) -> Result<Response<Body>, StatusError> {
        let key = self.lease_key(cluster);
        let lease = self.leases.get(&key).await;
        let lease = lease.map_err(|error| StatusError::unavailable(format!("cannot read the Lease {key}: {error}")))?;
        let holder = lease.and_then(|lease| lease.parse::<Lease>().ok()?.spec?.holder_identity?.parse().ok());
        let connection = holder.and_then(|address| self.connection(address));
        let connection = connection.ok_or_else(|| StatusError::unavailable("no replica holds its tunnel"))?;

        let mut forwarded = request.clone();
        let path = format!("/{PATH_PREFIX}/{cluster}{}", request.uri());
        *forwarded.uri_mut() = path.parse().map_err(StatusError::bad_request)?;
        let answer = connection.relay(&forwarded).await;
        Ok(answer.map_err(|error| StatusError::unanswered("the replica that held its tunnel", &error))?.map(boxed))
    }

    fn connection(&self, address: SocketAddr) -> Option<Connection> {
        let certificate = self.certificate.current()?;
        let (chain, _) = certificate.to_pem();
        let mut peers = self.peers.lock();
        if let Some(peer) = peers.iter().find(|peer| peer.address == address && peer.chain == chain) {
            return Some(peer.connection.clone());
        }
        let connection = connect(address, &certificate)?;
        peers.truncate(MAX_PEERS - 1);
        peers.insert(0, Peer { address, chain: chain.into(), connection: connection.clone() });
        Some(connection)
    }
}

/// Each side presents the certificate that all replicas share, and accepts only that one.
fn connect(address: SocketAddr, certificate: &ServingCertificate) -> Option<Connection> {
    let (chain, key) = certificate.to_pem();
    let mut config = kube::Config::new(format!("https://{address}").parse().ok()?);
    config.root_cert = Some(vec![certificate.leaf()?.to_vec()]);
    config.tls_server_name = Some(certificate.first_host()?);
    config.auth_info.client_certificate_data = Some(STANDARD.encode(chain));
    config.auth_info.client_key_data = Some(STANDARD.encode(key).into());
    Connection::new(&config, None, Fence::open()).ok()
}
