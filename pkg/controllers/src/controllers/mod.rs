//! A folder for each of the manager's controllers, and the list that starts them.
//!
//! No controller imports another. They meet through the hub's objects, and through the results in
//! [`Progress`](keelson_state::Progress).

mod agent_monitor;
mod application_failover;
mod binding;
mod binding_status;
mod cluster;
pub(crate) mod cluster_metrics;
pub(crate) mod cluster_profile;
pub(crate) mod cluster_status;
mod cron_federated_hpa;
mod csr_approver;
mod descheduler;
mod detector;
mod endpoint_collector;
pub(crate) mod execution;
mod federated_hpa;
mod federated_quota;
mod fleet_metrics;
mod graceful_eviction;
mod hpa_marker;
mod interpreter_config;
pub(crate) mod members;
mod moves;
mod multi_cluster_service;
mod namespace;
mod policy;
mod rebalancer;
mod registry_status;
mod release;
mod remedy;
mod replicas_syncer;
mod revision_overrides;
mod rollout_gate;
mod rollout_requests;
mod scheduler;
mod service_export;
mod service_import;
mod settings;
mod taint_manager;
mod taint_policy;
mod takeover_notice;
mod tenant_roles;
mod unified_auth;
mod unreadable;

use crate::wiring::Wiring;

pub(crate) fn start_all(wiring: &mut Wiring) {
    // From a template to its copies, and back.
    wiring.start::<detector::Detector>("detector");
    wiring.start::<scheduler::Scheduler>("scheduler");
    wiring.start::<binding::BindingController>("binding controller");
    wiring.start::<release::ReleaseController>("release controller");
    wiring.start::<rollout_gate::RolloutGates>("rollout gate checker");
    wiring.start::<rollout_requests::RolloutRequests>("rollout request controller");
    wiring.start::<revision_overrides::RevisionOverrides>("revision overrides controller");
    wiring.start::<namespace::NamespaceController>("namespace controller");
    wiring.start::<keelson_execution::Supervisor>("execution controller");
    wiring.start::<binding_status::BindingStatusController>("binding status controller");
    wiring.start::<fleet_metrics::FleetMetrics>("fleet metrics controller");

    // What is wrong with the rules that people write.
    wiring.start::<policy::PolicyController>("policy controller");
    wiring.start::<policy::OverridePolicyController>("override policy controller");
    wiring.start::<interpreter_config::InterpreterConfigController>("interpreter configuration controller");
    wiring.start::<unreadable::UnreadableObjects>("unreadable object reporter");

    // Member clusters.
    wiring.start::<cluster::ClusterController>("cluster controller");
    wiring.start::<cluster_status::ClusterStatusController>("cluster status controller");
    wiring.start::<cluster_metrics::ClusterMetricsController>("cluster metrics controller");
    wiring.start::<cluster_profile::ClusterProfileController>("ClusterProfile controller");
    wiring.start::<agent_monitor::AgentMonitor>("agent monitor");
    wiring.start::<remedy::RemedyController>("remedy controller");
    wiring.start::<csr_approver::CsrApprover>("agent approver");

    // Reaching members through the hub.
    wiring.start::<unified_auth::UnifiedAuth>("unified authentication controller");
    wiring.start::<registry_status::RegistryStatus>("resource registry controller");

    // Services across clusters.
    wiring.start::<keelson_execution::EndpointCollector>("endpoint collector");
    wiring.start::<multi_cluster_service::MultiClusterServiceController>("MultiClusterService controller");
    wiring.start::<service_export::ServiceExportController>("ServiceExport controller");
    wiring.start::<service_import::ServiceImportController>("ServiceImport controller");

    // Moving and resizing workloads.
    wiring.start::<descheduler::Descheduler>("descheduler");
    wiring.start::<taint_policy::TaintPolicyController>("taint policy controller");
    wiring.start::<taint_manager::TaintTimer>("taint manager");
    wiring.start::<application_failover::ApplicationFailover>("application failover controller");
    wiring.start::<graceful_eviction::GracefulEviction>("graceful eviction controller");
    wiring.start::<moves::MoveController>("move controller");
    wiring.start::<rebalancer::Rebalancer>("workload rebalancer");
    wiring.start::<federated_hpa::FederatedHpaController>("FederatedHPA controller");
    wiring.start::<cron_federated_hpa::CronFederatedHpaController>("CronFederatedHPA controller");
    wiring.start::<federated_quota::FederatedQuotaController>("FederatedResourceQuota controller");
    wiring.start::<hpa_marker::ScaleTargetMarker>("HPA scale target marker");
    wiring.start::<replicas_syncer::ReplicasSyncer>("Deployment replicas syncer");

    // Once, at the start.
    wiring.start::<settings::SettingsPublisher>("settings publisher");
    wiring.start::<tenant_roles::TenantRoles>("tenant role installer");
    wiring.start::<takeover_notice::TakeoverNotice>("takeover notice");
}
