//! Recognizes the kinds that have a built-in rule.

use keelson_core::object::ObjectExt;
use serde_json::Value;

/// A kind that has a built-in rule. The rule applies at one API version only, since fields move between versions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    ApiService,
    HorizontalPodAutoscaler,
    ClusterRole,
    Crd,
    CronJob,
    DaemonSet,
    Deployment,
    PodDisruptionBudget,
    Ingress,
    Job,
    Pod,
    ReplicaSet,
    Secret,
    Service,
    ServiceAccount,
    ServiceImport,
    StatefulSet,
    PersistentVolume,
    PersistentVolumeClaim,
    WebhookConfiguration,
    Other,
}

impl Kind {
    pub(super) fn of(object: &Value) -> Self {
        Self::from_gvk(object.api_version(), object.kind())
    }

    pub(super) fn from_gvk(api_version: &str, kind: &str) -> Self {
        match (api_version, kind) {
            ("v1", "PersistentVolume") => Self::PersistentVolume,
            ("v1", "PersistentVolumeClaim") => Self::PersistentVolumeClaim,
            ("v1", "Pod") => Self::Pod,
            ("v1", "Secret") => Self::Secret,
            ("v1", "Service") => Self::Service,
            ("v1", "ServiceAccount") => Self::ServiceAccount,
            ("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration") => {
                Self::WebhookConfiguration
            }
            ("apiextensions.k8s.io/v1", "CustomResourceDefinition") => Self::Crd,
            ("apiregistration.k8s.io/v1", "APIService") => Self::ApiService,
            ("apps/v1", "DaemonSet") => Self::DaemonSet,
            ("apps/v1", "Deployment") => Self::Deployment,
            ("apps/v1", "ReplicaSet") => Self::ReplicaSet,
            ("apps/v1", "StatefulSet") => Self::StatefulSet,
            ("autoscaling/v2", "HorizontalPodAutoscaler") => Self::HorizontalPodAutoscaler,
            ("batch/v1", "CronJob") => Self::CronJob,
            ("batch/v1", "Job") => Self::Job,
            ("multicluster.x-k8s.io/v1alpha1", "ServiceImport") => Self::ServiceImport,
            ("networking.k8s.io/v1", "Ingress") => Self::Ingress,
            ("policy/v1", "PodDisruptionBudget") => Self::PodDisruptionBudget,
            ("rbac.authorization.k8s.io/v1", "ClusterRole") => Self::ClusterRole,
            _ => Self::Other,
        }
    }

    /// The field of `spec` that says how many pods run at once.
    pub(super) fn replicas_field(self) -> Option<&'static str> {
        match self {
            Self::Deployment | Self::ReplicaSet | Self::StatefulSet => Some("replicas"),
            Self::Job => Some("parallelism"),
            _ => None,
        }
    }

    pub(super) fn pod_spec_path(self) -> Option<&'static [&'static str]> {
        match self {
            Self::Pod => Some(&["spec"]),
            Self::DaemonSet | Self::Deployment | Self::Job | Self::ReplicaSet | Self::StatefulSet => {
                Some(&["spec", "template", "spec"])
            }
            Self::CronJob => Some(&["spec", "jobTemplate", "spec", "template", "spec"]),
            _ => None,
        }
    }
}
