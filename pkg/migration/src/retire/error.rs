use std::time::Duration;

use keelson_api::keys::annotation;
use keelson_runtime::server::RequestError;

/// Why a retirement stopped. Each variant displays as one whole line.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Request(#[from] RequestError),
    #[error("karmada-controller-manager is still at work, and needs both programs; replace it with Keelson first")]
    KarmadaIsLeading,
    #[error("a policy propagates the {kind} {name}, so changing it would change the members; narrow that policy first")]
    Propagated { kind: String, name: String },
    #[error("the CRD {crd} does not store {version}; upgrade Karmada's CRDs first")]
    OutdatedCrd { crd: String, version: String },
    #[error("the hub serves no Clusters; is this the hub's kubeconfig?")]
    NoClusterApi,
    #[error(
        "the hub has a CRD {crd} that Keelson did not install; do not delete it, since that may delete the Clusters"
    )]
    ForeignCrd { crd: String },
    #[error("no CRD {crd}")]
    CrdNotBundled { crd: String },
    #[error(transparent)]
    EncodeCrd(serde_json::Error),
    #[error("the Cluster {cluster} is being deleted; wait until it has gone")]
    ClusterTerminating { cluster: String },
    #[error("a Cluster joined or left just now; run this again")]
    ClustersChangedBetweenLists,
    #[error("a Cluster joined or left; run this again")]
    ClustersChangedWhileCopying,
    #[error(
        "the aggregated server has storage of its own, so the Clusters must be copied; stop the manager, \
         karmada-scheduler and every agent, and run this again"
    )]
    ControllersRunning,
    #[error("the CRD holds a Cluster {cluster} that the aggregated server lacks; delete it in {api_version}")]
    ExtraCluster { cluster: String, api_version: String },
    #[error(
        "the CRD does not keep {field} of the Cluster {cluster}; if that was just edited run this again, and if not \
         remove the field, which Keelson does not know"
    )]
    FieldDropped { cluster: String, field: String },
    #[error("the API {api_version} does not answer, and may hold what a Cluster owns; mend or remove it")]
    ApiUnavailable { api_version: String },
    #[error("the annotation {} of the Cluster {cluster} is damaged: {source}", annotation::DEPENDENTS)]
    DamagedAnnotation { cluster: String, source: serde_json::Error },
    #[error("the hub can't reach a manager at that address, so Karmada's servers keep their APIs: {cause}")]
    ManagerUnreachable { cause: String },
    #[error("the APIService {name} leads to the manager, and is not available: {cause}")]
    HandoverUnavailable { name: String, cause: String },
    #[error("the hub has no Service that leads to the manager; pass --api-host and --api-port")]
    NoManagerAddress,
    #[error(
        "the hub leads to the manager at another address; leave out --api-host, or move it with `keelson manifests api`"
    )]
    OtherAddress,
    #[error("the aggregated server still answers")]
    StillAggregated,
    #[error("waited {} s in vain until {condition}: {source}", waited.as_secs())]
    Timeout { condition: &'static str, waited: Duration, source: Box<Error> },
}
