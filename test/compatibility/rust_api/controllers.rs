//! `keelson_controllers`, as released.

use std::{
    collections::BTreeSet,
    fmt::{Debug, Display},
    io,
    net::SocketAddr,
    path::PathBuf,
    str::FromStr,
    time::Duration,
};

use keelson_api::policy::ClusterPurgeMode;
use keelson_controllers::{interpret::Rules, *};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

const _: fn(CancellationToken) -> tokio_util::sync::CancellationToken = |token| token;

implements!(Manager);
const _: fn(kube::Config, Options) -> Manager = Manager::new;

implements!(Agent);
const _: fn(kube::Config, kube::Config, AgentOptions) -> Agent = Agent::new;

// The futures can be spawned.
#[expect(dead_code, reason = "it only has to compile")]
fn run_manager(manager: Manager, rules: impl Rules + 'static) -> impl Future<Output = Result<(), Error>> + Send {
    Manager::run(manager.with_rules(rules), CancellationToken::new())
}

#[expect(dead_code, reason = "it only has to compile")]
fn run_agent(agent: Agent, rules: impl Rules + 'static) -> impl Future<Output = Result<(), Error>> + Send {
    Agent::run(agent.with_rules(rules), CancellationToken::new())
}

#[expect(dead_code, reason = "it only has to compile")]
fn install(hub: &kube::Config) -> impl Future<Output = Result<(), Error>> + Send {
    install_crds(hub)
}

implements!(Error: std::error::Error);
const _: [fn(String) -> Error; 7] = [
    Error::Config,
    Error::MemberConfig,
    Error::Options,
    Error::Refused,
    Error::NotReady,
    Error::Admission,
    Error::LeadershipLost,
];
const _: fn(String, String) -> Error = |url, cause| Error::Unreachable { url, cause };
const _: fn(SocketAddr, io::Error) -> Error = |address, cause| Error::Listen { address, cause };
const _: fn(String, String) -> Error = |what, cause| Error::Install { what, cause };
const _: fn(&'static str) -> Error = Error::Stopped;

fields!(Options {
    system_namespace: String,
    leader_election: Option<LeaderElection>,
    metrics_address: Option<SocketAddr>,
    health_address: Option<SocketAddr>,
    admission: Option<AdmissionOptions>,
    controllers: BTreeSet<Controller>,
    scope: Scope,
    preemption: bool,
    dependencies: bool,
    components: bool,
    scheduler_name: String,
    propagate_empty_workloads: bool,
    when_no_cluster_fits: WhenNoClusterFits,
    duplicated_status: DuplicatedStatus,
    hub_rate_limit: RateLimit,
    member_rate_limit: RateLimit,
    backoff: Backoff,
    concurrency: Concurrency,
    clusters: ClusterTiming,
    resource_modeling: bool,
    failover: Failover,
    sync_timeout: Duration,
    ..
});
implements!(Options: Clone, Debug, Default);

const _: [Controller; 14] = [
    Controller::Cluster,
    Controller::ClusterStatus,
    Controller::Binding,
    Controller::BindingStatus,
    Controller::Execution,
    Controller::WorkStatus,
    Controller::Namespace,
    Controller::GracefulEviction,
    Controller::ApplicationFailover,
    Controller::ClusterTaintPolicy,
    Controller::WorkloadRebalancer,
    Controller::AgentCsrApproving,
    Controller::HpaScaleTargetMarker,
    Controller::DeploymentReplicasSyncer,
];
implements!(Controller: Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord);
const _: &[Controller] = Controller::ALL;
const _: fn(Controller) -> bool = Controller::is_default;
const _: fn(Controller) -> &'static str = Controller::name;

fields!(LeaderElection {
    namespace: Option<String>,
    controllers_lease: String,
    scheduler_lease: String,
    timing: LeaseTiming,
    ..
});
implements!(LeaderElection: Clone, Debug, Default);

fields!(Concurrency {
    policies: usize,
    templates: usize,
    bindings: usize,
    works: usize,
    namespaces: usize,
    clusters: usize,
    ..
});
implements!(Concurrency: Clone, Debug, Default);

fields!(ClusterTiming {
    status_period: Duration,
    success_threshold: Duration,
    failure_threshold: Duration,
    removal_patience: Duration,
    monitor_period: Duration,
    monitor_grace: Duration,
    startup_grace: Duration,
    ..
});
implements!(ClusterTiming: Clone, Debug, Default);

fields!(Failover {
    enabled: bool,
    no_execute_eviction: bool,
    purge_mode: ClusterPurgeMode,
    eviction_rate: f64,
    graceful_timeout: Duration,
    state_injection: bool,
    ..
});
implements!(Failover: Clone, Debug, Default);

fields!(AdmissionOptions {
    address: SocketAddr,
    enabled: EnabledAdmission,
    mounted_certificate: Option<MountedCertificate>,
    certificate_life: Duration,
    configuration_timeout: Duration,
    allows_tls_1_2: bool,
    allows_no_execute_taints: bool,
    ..
});
implements!(AdmissionOptions: Clone, Debug);
const _: fn(SocketAddr) -> AdmissionOptions = AdmissionOptions::new;

fields!(MountedCertificate { chain: PathBuf, key: PathBuf, authorities: PathBuf });
implements!(MountedCertificate: Clone, Debug, PartialEq, Eq);

// `Scope` and `EnabledAdmission` have parameters and errors of types that are not exported, so `_` stands for those.
implements!(EnabledAdmission: Clone, Debug, Default, PartialEq, Eq, FromStr, Display);
implements!(<EnabledAdmission as FromStr>::Err: std::error::Error);
const _: () = {
    let _: fn(&EnabledAdmission, _) -> bool = EnabledAdmission::contains;
    let _ = EnabledAdmission::of_phase;
};

implements!(Scope: Clone, Debug, Default, Serialize, DeserializeOwned);
const _: fn(&str, &[String]) -> Result<Scope, Box<dyn std::error::Error + Send + Sync>> =
    |apis, namespaces| Ok(Scope::new(apis, namespaces)?);
const _: fn(Scope, &str) -> Scope = Scope::reserving;
const _: fn(&Scope, &str) -> bool = Scope::skips_namespace;
const _: fn(&Scope, &Value) -> bool = Scope::skips_object;
const _: fn(&Scope, &Value) -> bool = Scope::auto_propagates;
const _: () = {
    let _: fn(&Scope, &_) -> bool = Scope::skips_kind;
};

variants!(WhenNoClusterFits { Hold, Withdraw });
implements!(WhenNoClusterFits: Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, DeserializeOwned);

variants!(DuplicatedStatus { Sum, Slowest });
implements!(DuplicatedStatus: Clone, Copy, Debug, Default, PartialEq, Eq, FromStr, Display);
implements!(<DuplicatedStatus as FromStr>::Err: std::error::Error);

fields!(RateLimit { per_second: f64, burst: u32 });
implements!(RateLimit: Clone, Copy, Debug, PartialEq);

fields!(LeaseTiming { duration: Duration, renew_deadline: Duration, retry_period: Duration });
implements!(LeaseTiming: Clone, Copy, Debug, PartialEq, Eq);

fields!(Backoff { base: Duration, max: Duration });
implements!(Backoff: Clone, Copy, Debug, PartialEq, Eq);
const _: fn(Backoff, u32) -> Duration = Backoff::after;

fields!(AgentOptions {
    cluster_name: String,
    cluster_namespace: String,
    api_endpoint: Option<String>,
    proxy_url: Option<String>,
    provider: Option<String>,
    region: Option<String>,
    zones: Vec<String>,
    report_secrets: ReportSecrets,
    leader_election: Option<AgentElection>,
    metrics_address: Option<SocketAddr>,
    health_address: Option<SocketAddr>,
    reports_cluster: bool,
    executes: bool,
    reflects_status: bool,
    cert_rotation: Option<CertRotation>,
    hub_rate_limit: RateLimit,
    member_rate_limit: RateLimit,
    backoff: Backoff,
    concurrent_works: usize,
    clusters: ClusterTiming,
    lease_duration: Duration,
    lease_renew_fraction: f64,
    resource_modeling: bool,
    ..
});
implements!(AgentOptions: Clone, Debug);
const _: fn(String) -> AgentOptions = AgentOptions::new;
const _: fn(&'static str) -> AgentOptions = AgentOptions::new;

fields!(ReportSecrets { credentials: bool, impersonator: bool });
implements!(ReportSecrets: Clone, Copy, Debug, Default, PartialEq, Eq);

fields!(AgentElection { namespace: String, timing: LeaseTiming, .. });
implements!(AgentElection: Clone, Debug, Default);

fields!(CertRotation { check_period: Duration, remaining_threshold: f64, kubeconfig_namespace: String, .. });
implements!(CertRotation: Clone, Debug, Default);
