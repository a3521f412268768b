//! Flux.

use keelson_core::object::ObjectExt;

use crate::bundled::{
    kind::{
        Kind,
        Reference::{self, ConfigMapOrSecret, Secret, ServiceAccount},
    },
    status::{Merge, Status},
};

const SOURCE_V1BETA2: &str = "source.toolkit.fluxcd.io/v1beta2";

const CREDENTIALS: Reference = Secret(&["spec", "secretRef", "name"]);
const SIGNING_KEYS: Reference = Secret(&["spec", "verify", "secretRef", "name"]);
const KUBECONFIG: Reference = Secret(&["spec", "kubeConfig", "secretRef", "name"]);
const ACCOUNT: Reference = ServiceAccount(&["spec", "serviceAccountName"]);

const CONDITIONS: Merge = Merge::Conditions {
    anywhere: &[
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

pub(super) const KINDS: &[Kind] = &[
    Kind {
        status: showing(&["artifact", "observedIgnore", "observedRecurseSubmodules"]),
        references: &[CREDENTIALS, SIGNING_KEYS],
        ..reconciled("source.toolkit.fluxcd.io/v1", "GitRepository")
    },
    Kind {
        status: showing(&["artifact", "url", "observedIgnore"]),
        references: &[CREDENTIALS],
        ..reconciled(SOURCE_V1BETA2, "Bucket")
    },
    Kind {
        status: showing(&["artifact", "url", "observedChartName", "observedSourceArtifactRevision"]),
        references: &[SIGNING_KEYS],
        ..reconciled(SOURCE_V1BETA2, "HelmChart")
    },
    Kind {
        // Flux doesn't reconcile an OCI repository, which then has no conditions.
        healthy: Some(|copy| {
            copy["status"].is_condition_true("Ready")
                || (copy["spec"]["type"] == "oci" && copy["status"]["conditions"].is_zero_value())
        }),
        status: showing(&["artifact", "url"]),
        references: &[CREDENTIALS],
        ..reconciled(SOURCE_V1BETA2, "HelmRepository")
    },
    Kind {
        status: showing(&["artifact", "url", "observedIgnore", "observedLayerSelector"]),
        references: &[CREDENTIALS, SIGNING_KEYS, Secret(&["spec", "certSecretRef", "name"]), ACCOUNT],
        ..reconciled(SOURCE_V1BETA2, "OCIRepository")
    },
    Kind {
        status: showing(&["lastAppliedRevision", "lastAttemptedRevision"]),
        references: &[Secret(&["spec", "decryption", "secretRef", "name"]), KUBECONFIG, ACCOUNT],
        ..reconciled("kustomize.toolkit.fluxcd.io/v1", "Kustomization")
    },
    Kind {
        status: Some(Status {
            shown: Some(&[
                "helmChart",
                "lastAppliedRevision",
                "lastAttemptedRevision",
                "lastAttemptedValuesChecksum",
                "lastReleaseRevision",
            ]),
            merged: &[Merge::Sum(&["failures", "installFailures", "upgradeFailures"]), CONDITIONS],
            observes: true,
            ..Status::WHOLE
        }),
        references: &[
            ConfigMapOrSecret(&["spec", "valuesFrom", "*"]),
            Secret(&["spec", "chart", "spec", "verify", "secretRef", "name"]),
            KUBECONFIG,
            ACCOUNT,
        ],
        ..reconciled("helm.toolkit.fluxcd.io/v2beta1", "HelmRelease")
    },
];

/// `flux suspend` in a member stands.
const fn reconciled(api_version: &'static str, name: &'static str) -> Kind {
    Kind {
        retained: &[&["spec", "suspend"]],
        healthy: Some(|copy| copy["status"].is_condition_true("Ready")),
        ..Kind::new(api_version, name)
    }
}

const fn showing(fields: &'static [&'static str]) -> Option<Status> {
    Some(Status { shown: Some(fields), merged: &[CONDITIONS], observes: true, ..Status::WHOLE })
}
