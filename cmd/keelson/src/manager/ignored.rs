//! The settings of karmada-controller-manager and karmada-scheduler that have no meaning here.

use keelson_cli::flags::ignored::{FlagTable, FlagType};

pub(super) struct Flags;

impl FlagTable for Flags {
    const ROWS: &[(FlagType, &str)] = &[
        (FlagType::Boolean, "insecure-skip-estimator-verify"),
        (
            FlagType::Duration,
            "federated-resource-quota-sync-period horizontal-pod-autoscaler-downscale-delay
             horizontal-pod-autoscaler-upscale-delay",
        ),
        (FlagType::Count, "concurrent-dependent-resource-syncs scheduler-estimator-port"),
        (
            FlagType::Text,
            "cluster-api-context cluster-api-kubeconfig plugins scheduler-estimator-ca-file
             scheduler-estimator-cert-file scheduler-estimator-key-file scheduler-estimator-service-namespace
             scheduler-estimator-service-prefix",
        ),
    ];
}
