//! Flux.

use keelson_core::object::ObjectExt;
use serde_json::Value;

use crate::{
    built_in::health::is_healthy_by_convention,
    bundled::{
        kind_rules::{
            KindRules,
            Reference::{self, ConfigMap, ConfigMapOrSecret, Secret, ServiceAccount},
        },
        status::{Merge, StatusRules},
    },
};

const SOURCE: &str = "source.toolkit.fluxcd.io/v1";

const CREDENTIALS: Reference = Secret(&["spec", "secretRef", "name"]);
const CERTIFICATES: Reference = Secret(&["spec", "certSecretRef", "name"]);
const PROXY: Reference = Secret(&["spec", "proxySecretRef", "name"]);
const SIGNING_KEYS: Reference = Secret(&["spec", "verify", "secretRef", "name"]);
const KUBECONFIG: Reference = Secret(&["spec", "kubeConfig", "secretRef", "name"]);
const REMOTE_CLUSTER: Reference = ConfigMap(&["spec", "kubeConfig", "configMapRef", "name"]);
const ACCOUNT: Reference = ServiceAccount(&["spec", "serviceAccountName"]);

const CONDITIONS: Merge = Merge::Conditions {
    true_if_any: &[
        "Reconciling",
        "Stalled",
        "Remediated",
        "Drifted",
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
        references: &[CREDENTIALS, SIGNING_KEYS, PROXY, ACCOUNT],
        ..flux_kind(SOURCE, "GitRepository")
    },
    KindRules {
        status: status_with(&["artifact", "url", "observedIgnore"]),
        references: &[
            CREDENTIALS,
            CERTIFICATES,
            PROXY,
            ACCOUNT,
            Secret(&["spec", "sts", "secretRef", "name"]),
            Secret(&["spec", "sts", "certSecretRef", "name"]),
        ],
        ..flux_kind(SOURCE, "Bucket")
    },
    KindRules {
        status: status_with(&["artifact", "url", "observedChartName", "observedSourceArtifactRevision"]),
        references: &[SIGNING_KEYS],
        ..flux_kind(SOURCE, "HelmChart")
    },
    KindRules {
        healthy: Some(|copy| is_static(copy) || is_ready(copy)),
        as_specified: |copy| is_static(copy) || is_healthy_by_convention(copy),
        status: status_with(&["artifact", "url"]),
        references: &[CREDENTIALS, CERTIFICATES],
        ..flux_kind(SOURCE, "HelmRepository")
    },
    KindRules {
        other_versions: &["v1beta2"],
        status: status_with(&["artifact", "url", "observedIgnore", "observedLayerSelector"]),
        references: &[
            CREDENTIALS,
            SIGNING_KEYS,
            CERTIFICATES,
            PROXY,
            ACCOUNT,
            Secret(&["spec", "verify", "trustedRootSecretRef", "name"]),
        ],
        ..flux_kind(SOURCE, "OCIRepository")
    },
    KindRules {
        status: status_with(&["lastAppliedRevision", "lastAppliedOriginRevision", "lastAttemptedRevision"]),
        references: &[
            Secret(&["spec", "decryption", "secretRef", "name"]),
            ServiceAccount(&["spec", "decryption", "serviceAccountName"]),
            ConfigMapOrSecret(&["spec", "postBuild", "substituteFrom", "*"]),
            KUBECONFIG,
            REMOTE_CLUSTER,
            ACCOUNT,
        ],
        ..flux_kind("kustomize.toolkit.fluxcd.io/v1", "Kustomization")
    },
    KindRules {
        other_versions: &["v2beta2", "v2beta1"],
        status: Some(StatusRules {
            reflected_fields: Some(&[
                "helmChart",
                "history",
                "lastAppliedRevision",
                "lastAttemptedConfigDigest",
                "lastAttemptedReleaseAction",
                "lastAttemptedRevision",
                "lastAttemptedValuesChecksum",
                "lastReleaseRevision",
                "storageNamespace",
            ]),
            merges: &[Merge::Sum(&["failures", "installFailures", "upgradeFailures"]), CONDITIONS],
            has_observed_generation: true,
            ..StatusRules::REFLECT_ALL
        }),
        references: &[
            ConfigMapOrSecret(&["spec", "valuesFrom", "*"]),
            Secret(&["spec", "chart", "spec", "verify", "secretRef", "name"]),
            KUBECONFIG,
            REMOTE_CLUSTER,
            ACCOUNT,
        ],
        ..flux_kind("helm.toolkit.fluxcd.io/v2", "HelmRelease")
    },
];

/// The rules that all Flux kinds share. `spec.suspend` is retained, so that `flux suspend` in a member isn't undone.
const fn flux_kind(api_version: &'static str, name: &'static str) -> KindRules {
    KindRules {
        other_versions: &["v1beta2", "v1beta1"],
        retained: &[&["spec", "suspend"]],
        healthy: Some(is_ready),
        as_specified: is_healthy_by_convention,
        ..KindRules::new(api_version, name)
    }
}

fn is_ready(copy: &Value) -> bool {
    copy["status"].is_condition_true("Ready")
}

/// Flux doesn't reconcile a HelmRepository of the type `oci`, which then has no conditions and observes no generation.
fn is_static(repository: &Value) -> bool {
    repository["spec"]["type"] == "oci" && repository["status"]["conditions"].is_zero_value()
}

const fn status_with(fields: &'static [&'static str]) -> Option<StatusRules> {
    Some(StatusRules {
        reflected_fields: Some(fields),
        merges: &[CONDITIONS],
        has_observed_generation: true,
        ..StatusRules::REFLECT_ALL
    })
}
