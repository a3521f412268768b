//! The options of an [`Agent`](crate::Agent).

use std::{net::SocketAddr, time::Duration};

use keelson_api::keys::namespace;

use crate::{Backoff, ClusterTiming, LeaderElection, LeaseTiming, Options, RateLimit, TunnelMode};

/// An agent's settings. Start from [`AgentOptions::new`] and change the fields that matter.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct AgentOptions {
    /// The name of this member's Cluster on the hub.
    pub cluster_name: String,
    /// The namespace of the reported Secrets on the hub, and of their ServiceAccounts in the member.
    pub cluster_namespace: String,
    /// The Cluster's `spec.apiEndpoint`, which the cluster proxy uses if there is no tunnel. `None` keeps the stored
    /// value.
    pub api_endpoint: Option<String>,
    /// The URL of a proxy through which the hub reaches `api_endpoint`. `None` keeps the stored value.
    pub proxy_url: Option<String>,
    /// The Cluster's `spec.provider`. `None` keeps the stored value.
    pub provider: Option<String>,
    /// The Cluster's `spec.region`. `None` keeps the stored value.
    pub region: Option<String>,
    /// The Cluster's `spec.zones`. An empty list keeps the stored value.
    pub zones: Vec<String>,
    /// Which of the member's tokens are stored on the hub.
    pub report_secrets: ReportSecrets,
    /// What the hub's users may do through the tunnel, if the hub offers one.
    pub tunnel: TunnelMode,
    /// `None` starts work at once, with no Lease in the member.
    pub leader_election: Option<AgentElection>,
    /// Where `/metrics` is served.
    pub metrics_address: Option<SocketAddr>,
    /// Where `/healthz` and `/readyz` are served.
    pub health_address: Option<SocketAddr>,
    /// Karmada's `clusterStatus` controller: whether the Cluster's status is reported and its Lease renewed.
    pub reports_cluster: bool,
    /// Karmada's `execution` controller: whether Works are applied.
    pub executes: bool,
    /// Karmada's `workStatus` controller: whether the status of the copies is reflected in their Works.
    pub reflects_status: bool,
    /// Karmada's `endpointsliceCollect` controller: whether endpoints are reported when a MultiClusterService asks.
    pub collects_for_multi_cluster_services: bool,
    /// Karmada's `serviceExport` controller: whether endpoints are reported when a ServiceExport asks.
    pub collects_for_service_exports: bool,
    /// Karmada's `certRotation` controller. `None` turns it off. It does nothing unless the hub's kubeconfig holds an
    /// agent's client certificate.
    pub cert_rotation: Option<CertRotation>,
    /// The client-side limit on requests to the hub.
    pub hub_rate_limit: RateLimit,
    /// The client-side limit on requests to the member.
    pub member_rate_limit: RateLimit,
    /// How soon a failed reconcile is tried again.
    pub backoff: Backoff,
    /// How many Works are executed at once.
    pub concurrent_works: usize,
    /// How the member is probed. An agent reads only `status_period`, `success_threshold` and `failure_threshold`.
    pub clusters: ClusterTiming,
    /// The `leaseDurationSeconds` of the Cluster's Lease on the hub. It must be at least a second.
    pub lease_duration: Duration,
    /// The share of `lease_duration` after which that Lease is renewed: above 0 and below 1.
    pub lease_renew_fraction: f64,
    /// Whether the member's Nodes and Pods are watched, and summed up in its Cluster's status.
    pub resource_modeling: bool,
}

impl AgentOptions {
    /// The default options for the agent of the Cluster with this name.
    pub fn new(cluster_name: impl Into<String>) -> Self {
        let manager = Options::default();
        Self {
            cluster_name: cluster_name.into(),
            cluster_namespace: namespace::CLUSTER.into(),
            api_endpoint: None,
            proxy_url: None,
            provider: None,
            region: None,
            zones: Vec::new(),
            report_secrets: ReportSecrets { credentials: true, impersonator: true },
            tunnel: TunnelMode::default(),
            leader_election: Some(AgentElection::default()),
            metrics_address: None,
            health_address: None,
            reports_cluster: true,
            executes: true,
            reflects_status: true,
            collects_for_multi_cluster_services: true,
            collects_for_service_exports: true,
            cert_rotation: Some(CertRotation::default()),
            hub_rate_limit: manager.member_rate_limit,
            member_rate_limit: manager.member_rate_limit,
            backoff: manager.backoff,
            concurrent_works: manager.concurrency.works,
            clusters: manager.clusters,
            lease_duration: Duration::from_secs(40),
            lease_renew_fraction: 0.25,
            resource_modeling: manager.resource_modeling,
        }
    }
}

/// The tokens of the member that are stored on the hub, for a cluster proxy that has no tunnel, and for Karmada's search.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ReportSecrets {
    /// `KubeCredentials`: a token that may do anything in the member.
    pub credentials: bool,
    /// `KubeImpersonator`: a token that the hub may later allow to impersonate its users.
    pub impersonator: bool,
}

/// The election among an agent's replicas, on the member's Lease `karmada-agent-<cluster>`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct AgentElection {
    /// The member's namespace that holds the Lease.
    pub namespace: String,
    /// The Lease's duration and renewal.
    pub timing: LeaseTiming,
}

impl Default for AgentElection {
    fn default() -> Self {
        Self { namespace: namespace::DEFAULT_SYSTEM.into(), timing: LeaderElection::default().timing }
    }
}

/// When the agent renews its client certificate for the hub.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CertRotation {
    /// The longest time between two checks of the certificate and of the Secret that stores it.
    pub check_period: Duration,
    /// The share of the certificate's life that is left when it is renewed.
    pub remaining_threshold: f64,
    /// The member's namespace that holds the Secret with the hub's kubeconfig.
    pub kubeconfig_namespace: String,
}

impl Default for CertRotation {
    fn default() -> Self {
        Self {
            check_period: Duration::from_secs(5 * 60),
            remaining_threshold: 0.2,
            kubeconfig_namespace: namespace::DEFAULT_SYSTEM.into(),
        }
    }
}
