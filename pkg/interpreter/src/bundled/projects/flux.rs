//! Flux.

use keelson_core::object::ObjectExt;

use crate::bundled::{
    kind_rules::{
        KindRules,
        Reference::{self, ConfigMapOrSecret, Secret, ServiceAccount},
    },
    status::{Merge, StatusRules},
};

const SOURCE_V1BETA2: &str = "source.toolkit.fluxcd.io/v1beta2";

const CREDENTIALS: Reference = Secret(&["spec", "secretRef", "name"]);
const SIGNING_KEYS: Reference = Secret(&["spec", "verify", "secretRef", "name"]);
const KUBECONFIG: Reference = Secret(&["spec", "kubeConfig", "secretRef", "name"]);
const ACCOUNT: Reference = ServiceAccount(&["spec", "serviceAccountName"]);

const CONDITIONS: Merge = Merge::Conditions {
    true_if_any: &[
        "Reconciling",
        "Stalled",
        "Remediated",
        "ArtifactOutdated",
        "BuildFailed",
        "FetchFailed",
        "IncludeUnavailable",
        "StorageOperationFailed",
    ],
};

pub(super) const KINDS: &[KindRules] = &[
    KindRules {
        status: status_with(&["artifact", "observedIgnore", "observedRecurseSubmodules"]),
        references: &[CREDENTIALS, SIGNING_KEYS],
        ..flux_kind("source.toolkit.fluxcd.io/v1", "GitRepository")
    },
    KindRules {
        status: status_with(&["artifact", "url", "observedIgnore"]),
        references: &[CREDENTIALS],
        ..flux_kind(SOURCE_V1BETA2, "Bucket")
    },
    KindRules {
        status: status_with(&["artifact", "url", "observedChartName", "observedSourceArtifactRevision"]),
        references: &[SIGNING_KEYS],
        ..flux_kind(SOURCE_V1BETA2, "HelmChart")
    },
    KindRules {
        // Flux doesn't reconcile an OCI repository, which then has no conditions.
        healthy: Some(|copy| {
            copy["status"].is_condition_true("Ready")
                || (copy["spec"]["type"] == "oci" && copy["status"]["conditions"].is_zero_value())
        }),
        status: status_with(&["artifact", "url"]),
        references: &[CREDENTIALS],
        ..flux_kind(SOURCE_V1BETA2, "HelmRepository")
    },
    KindRules {
        status: status_with(&["artifact", "url", "observedIgnore", "observedLayerSelector"]),
        references: &[CREDENTIALS, SIGNING_KEYS, Secret(&["spec", "certSecretRef", "name"]), ACCOUNT],
        ..flux_kind(SOURCE_V1BETA2, "OCIRepository")
    },
    KindRules {
        status: status_with(&["lastAppliedRevision", "lastAttemptedRevision"]),
        references: &[Secret(&["spec", "decryption", "secretRef", "name"]), KUBECONFIG, ACCOUNT],
        ..flux_kind("kustomize.toolkit.fluxcd.io/v1", "Kustomization")
    },
    KindRules {
        status: Some(StatusRules {
            reflected_fields: Some(&[
                "helmChart",
                "lastAppliedRevision",
                "lastAttemptedRevision",
                "lastAttemptedValuesChecksum",
                "lastReleaseRevision",
            ]),
            merges: &[Merge::Sum(&["failures", "installFailures", "upgradeFailures"]), CONDITIONS],
            has_observed_generation: true,
            ..StatusRules::REFLECT_ALL
        }),
        references: &[
            ConfigMapOrSecret(&["spec", "valuesFrom", "*"]),
            Secret(&["spec", "chart", "spec", "verify", "secretRef", "name"]),
            KUBECONFIG,
            ACCOUNT,
        ],
        ..flux_kind("helm.toolkit.fluxcd.io/v2beta1", "HelmRelease")
    },
];

/// The rules that all Flux kinds share. `spec.suspend` is retained, so that `flux suspend` in a member isn't undone.
const fn flux_kind(api_version: &'static str, name: &'static str) -> KindRules {
    KindRules {
        retained: &[&["spec", "suspend"]],
        healthy: Some(|copy| copy["status"].is_condition_true("Ready")),
        ..KindRules::new(api_version, name)
    }
}

const fn status_with(fields: &'static [&'static str]) -> Option<StatusRules> {
    Some(StatusRules {
        reflected_fields: Some(fields),
        merges: &[CONDITIONS],
        has_observed_generation: true,
        ..StatusRules::REFLECT_ALL
    })
}
