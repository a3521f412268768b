//! Well-known namespaces, labels, annotations, finalizers and taints.

pub mod namespace {
    /// The default of `--system-namespace`.
    pub const DEFAULT_SYSTEM: &str = "karmada-system";
    /// Holds members' credentials, on the hub and in each member.
    pub const CLUSTER: &str = "karmada-cluster";
    /// Followed by a cluster's name, the namespace that holds its Works.
    pub const EXECUTION_PREFIX: &str = "karmada-es-";
}

pub mod label {
    pub const POLICY_ID: &str = "propagationpolicy.karmada.io/permanent-id";
    pub const CLUSTER_POLICY_ID: &str = "clusterpropagationpolicy.karmada.io/permanent-id";
    pub const BINDING_ID: &str = "resourcebinding.karmada.io/permanent-id";
    pub const CLUSTER_BINDING_ID: &str = "clusterresourcebinding.karmada.io/permanent-id";
    pub const WORK_ID: &str = "work.karmada.io/permanent-id";
    /// `true` on every member object that a Work controls.
    pub const MANAGED: &str = "karmada.io/managed";
    /// `true` on the namespaces and credentials that the control plane makes for itself.
    pub const SYSTEM: &str = "karmada.io/system";
    /// Marks a template that belongs to a controller, and that no policy may claim.
    pub const CLAIMED_BY: &str = "resourcetemplate.karmada.io/claimed-by";
    /// Marks a binding that a controller made without a policy.
    pub const BINDING_MANAGED_BY: &str = "binding.karmada.io/managed-by";
    /// Followed by a hash of a binding's name: on the bindings of its dependencies, with its ID as the value.
    pub const DEPENDED_BY_PREFIX: &str = "resourcebinding.karmada.io/depended-by-";
    /// `true` leaves a workload's replica count to each member.
    pub const RETAIN_REPLICAS: &str = "resourcetemplate.karmada.io/retain-replicas";
    /// `true` keeps a namespace on the hub.
    pub const SKIP_AUTO_PROPAGATION: &str = "namespace.karmada.io/skip-auto-propagation";
    /// `Always` has admission refuse to delete an object.
    pub const DELETION_PROTECTED: &str = "resourcetemplate.karmada.io/deletion-protected";

    /// `true` on the webhook configurations whose CA bundles the manager keeps, and on its certificate's Secret.
    pub const ADMISSION: &str = "keelson.dev/admission";
}

pub mod annotation {
    pub const POLICY_NAMESPACE: &str = "propagationpolicy.karmada.io/namespace";
    pub const POLICY_NAME: &str = "propagationpolicy.karmada.io/name";
    pub const CLUSTER_POLICY_NAME: &str = "clusterpropagationpolicy.karmada.io/name";
    pub const BINDING_NAMESPACE: &str = "resourcebinding.karmada.io/namespace";
    pub const BINDING_NAME: &str = "resourcebinding.karmada.io/name";
    pub const CLUSTER_BINDING_NAME: &str = "clusterresourcebinding.karmada.io/name";
    pub const WORK_NAMESPACE: &str = "work.karmada.io/namespace";
    pub const WORK_NAME: &str = "work.karmada.io/name";
    /// `abort` or `overwrite`. On a template, it beats the policy.
    pub const CONFLICT_RESOLUTION: &str = "work.karmada.io/conflict-resolution";
    pub const TEMPLATE_UID: &str = "resourcetemplate.karmada.io/uid";
    pub const TEMPLATE_GENERATION: &str = "resourcetemplate.karmada.io/generation";
    /// The label keys that came from the hub, sorted and joined by commas.
    pub const MANAGED_LABELS: &str = "resourcetemplate.karmada.io/managed-labels";
    /// The annotation keys that came from the hub, sorted and joined by commas.
    pub const MANAGED_ANNOTATIONS: &str = "resourcetemplate.karmada.io/managed-annotations";
    pub const APPLIED_OVERRIDES: &str = "policy.karmada.io/applied-overrides";
    pub const APPLIED_CLUSTER_OVERRIDES: &str = "policy.karmada.io/applied-cluster-overrides";
    /// On a binding: the objects, as JSON, that its template needs.
    pub const DEPENDENCIES: &str = "resourcebinding.karmada.io/dependencies";
    /// On a binding: the placement, as JSON, that its clusters follow from.
    pub const APPLIED_PLACEMENT: &str = "policy.karmada.io/applied-placement";
    /// What `kubectl apply` was last given.
    pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

    /// On a binding: a digest of the template that it was made from. On a template: a digest of what a Lazy policy
    /// claimed and has not placed yet.
    pub const FINGERPRINT: &str = "keelson.dev/fingerprint";
    /// On a binding: `<affinityName>@<status.lastScheduledTime>`, the group in use until that time changes.
    pub const AFFINITY_GROUP: &str = "keelson.dev/affinity-group";
    /// On a binding: the `rescheduleTriggeredAt` that was last acted on.
    pub const RESCHEDULED_FOR: &str = "keelson.dev/rescheduled-for";
    /// On a Lazy policy: `<uid>:<generation>:<resourceVersion>` as its author left it.
    pub const AUTHORED_VERSION: &str = "keelson.dev/authored-version";
    /// On a policy, and copied to its bindings: `sum` or `slowest`, in place of `--duplicated-status`.
    pub const DUPLICATED_STATUS: &str = "keelson.dev/duplicated-status";
    /// On a policy, and copied to its bindings: the name of the RolloutStrategy that its objects' changes follow.
    pub const ROLLOUT_STRATEGY: &str = "keelson.dev/rollout-strategy";
    /// On a binding: how far its rollout has come, as JSON.
    pub const ROLLOUT: &str = "keelson.dev/rollout";
    /// On a policy, and copied to its bindings and Works: `server-side` updates copies by server-side apply.
    pub const APPLY: &str = "keelson.dev/apply";
    /// On a policy, and copied to its bindings and Works: `report` leaves a copy that was changed in its member alone.
    pub const DRIFT: &str = "keelson.dev/drift";
    /// On an override policy: `true` has `${cluster.name}` and the like filled in.
    pub const CLUSTER_VARIABLES: &str = "keelson.dev/cluster-variables";
    /// On a namespace or a policy that `keelson promote` has made and is not done with: the member's name.
    pub const PROMOTING: &str = "keelson.dev/promoting";
    /// On a namespace: the members, joined by commas, that had it first and keep it when the hub's is deleted.
    pub const KEPT_IN: &str = "keelson.dev/kept-in";
    /// On a Cluster: `true` leaves everything in the member when the Cluster is deleted.
    pub const KEEP_RESOURCES: &str = "keelson.dev/keep-resources";
    /// On an agent's first signing request: what its cluster says about itself, as JSON.
    pub const APPLICANT: &str = "keelson.dev/applicant";
    /// On a Pull Cluster: `true` has the manager keep up its agent's rights on the hub.
    pub const ENROLLED: &str = "keelson.dev/enrolled";
    /// On a Cluster that `keelson retire` is copying: the objects, as JSON, that it is to own.
    pub const DEPENDENTS: &str = "keelson.dev/dependents";
    /// On a CRD that Keelson installed: a digest of its definition.
    pub const CRD_DIGEST: &str = "keelson.dev/crd-digest";
}

pub mod finalizer {
    pub const POLICY: &str = "karmada.io/propagation-policy-controller";
    pub const CLUSTER_POLICY: &str = "karmada.io/cluster-propagation-policy-controller";
    pub const BINDING: &str = "karmada.io/binding-controller";
    pub const CLUSTER_BINDING: &str = "karmada.io/cluster-resource-binding-controller";
    pub const DEPENDENCIES: &str = "karmada.io/binding-dependencies-distributor";
    pub const WORK: &str = "karmada.io/execution-controller";
    pub const CLUSTER: &str = "karmada.io/cluster-controller";
}

pub mod taint {
    /// The cluster's Ready condition is False.
    pub const NOT_READY: &str = "cluster.karmada.io/not-ready";
    /// The cluster's Ready condition is Unknown.
    pub const UNREACHABLE: &str = "cluster.karmada.io/unreachable";
    /// The cluster is cordoned.
    pub const UNSCHEDULABLE: &str = "cluster.karmada.io/unschedulable";
}
