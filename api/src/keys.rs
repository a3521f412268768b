//! Well-known namespaces, labels, annotations, finalizers and taints.

/// Namespaces that the control plane uses for itself.
pub mod namespace {
    /// The default of `--system-namespace`.
    pub const DEFAULT_SYSTEM: &str = "karmada-system";
    /// Holds members' credentials, on the hub and in each member.
    pub const CLUSTER: &str = "karmada-cluster";
    /// Followed by a cluster's name, the namespace that holds its Works.
    pub const EXECUTION_PREFIX: &str = "karmada-es-";
}

/// Label keys.
pub mod label {
    /// On the Work of a static assignment: the namespace of its FederatedResourceQuota.
    pub const QUOTA_NAMESPACE: &str = "federatedresourcequota.karmada.io/namespace";
    /// On the same: that quota's name.
    pub const QUOTA_NAME: &str = "federatedresourcequota.karmada.io/name";
    /// A MultiClusterService's permanent ID: on itself, its Service, that Service's binding and its providers' Works.
    pub const MULTI_CLUSTER_SERVICE_ID: &str = "multiclusterservice.karmada.io/permanent-id";
    /// The namespace of a MultiClusterService: a label on its Works, and an annotation on its Service and binding.
    pub const MULTI_CLUSTER_SERVICE_NAMESPACE: &str = "multiclusterservice.karmada.io/namespace";
    /// The same, for its name.
    pub const MULTI_CLUSTER_SERVICE_NAME: &str = "multiclusterservice.karmada.io/name";
    /// On a Work in which Karmada reports an EndpointSlice: the namespace of the ServiceExport.
    pub const EXPORT_NAMESPACE: &str = "endpointslice.karmada.io/namespace";
    /// On the same: that ServiceExport's name.
    pub const EXPORT_NAME: &str = "endpointslice.karmada.io/name";
    /// On the same: the kinds, joined by dots, for which it is reported.
    pub const REPORTED_FOR: &str = "endpointslice.karmada.io/managed-by";
    /// A PropagationPolicy's permanent ID: on the policy, and on the templates and bindings that it has claimed.
    pub const POLICY_ID: &str = "propagationpolicy.karmada.io/permanent-id";
    /// A ClusterPropagationPolicy's permanent ID: on the policy, and on the templates and bindings that it has claimed.
    pub const CLUSTER_POLICY_ID: &str = "clusterpropagationpolicy.karmada.io/permanent-id";
    /// A ResourceBinding's permanent ID: on the binding, its Works and their copies.
    pub const BINDING_ID: &str = "resourcebinding.karmada.io/permanent-id";
    /// A ClusterResourceBinding's permanent ID: on the binding, its Works and their copies.
    pub const CLUSTER_BINDING_ID: &str = "clusterresourcebinding.karmada.io/permanent-id";
    /// A Work's permanent ID: on the Work and its copies.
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
    /// `true` on the APIServices whose CA bundles the manager keeps, on what goes with them, and on its certificate's
    /// Secret.
    pub const API: &str = "keelson.dev/api";
    /// `true` on a copy that was left in its member on purpose. Its namespace is kept for as long as it is there.
    pub const PRESERVED: &str = "keelson.dev/preserved";
}

/// Annotation keys.
pub mod annotation {
    /// On a template or a binding: the namespace of the PropagationPolicy that has claimed it.
    pub const POLICY_NAMESPACE: &str = "propagationpolicy.karmada.io/namespace";
    /// On a template or a binding: the name of the PropagationPolicy that has claimed it.
    pub const POLICY_NAME: &str = "propagationpolicy.karmada.io/name";
    /// On a template or a binding: the name of the ClusterPropagationPolicy that has claimed it.
    pub const CLUSTER_POLICY_NAME: &str = "clusterpropagationpolicy.karmada.io/name";
    /// On a Work or a copy: the namespace of the ResourceBinding that it came from.
    pub const BINDING_NAMESPACE: &str = "resourcebinding.karmada.io/namespace";
    /// On a Work or a copy: the name of the ResourceBinding that it came from.
    pub const BINDING_NAME: &str = "resourcebinding.karmada.io/name";
    /// On a Work or a copy: the name of the ClusterResourceBinding that it came from.
    pub const CLUSTER_BINDING_NAME: &str = "clusterresourcebinding.karmada.io/name";
    /// On a copy: the namespace of its Work.
    pub const WORK_NAMESPACE: &str = "work.karmada.io/namespace";
    /// On a copy: the name of its Work.
    pub const WORK_NAME: &str = "work.karmada.io/name";
    /// `abort` or `overwrite`. On a template, it beats the policy.
    pub const CONFLICT_RESOLUTION: &str = "work.karmada.io/conflict-resolution";
    /// On a copy: the UID of its template.
    pub const TEMPLATE_UID: &str = "resourcetemplate.karmada.io/uid";
    /// On a copy: the generation of the template that it was rendered from.
    pub const TEMPLATE_GENERATION: &str = "resourcetemplate.karmada.io/generation";
    /// The label keys that came from the hub, sorted and joined by commas.
    pub const MANAGED_LABELS: &str = "resourcetemplate.karmada.io/managed-labels";
    /// The annotation keys that came from the hub, sorted and joined by commas.
    pub const MANAGED_ANNOTATIONS: &str = "resourcetemplate.karmada.io/managed-annotations";
    /// On a Work: the rules of OverridePolicies, as JSON, that were applied to its manifest.
    pub const APPLIED_OVERRIDES: &str = "policy.karmada.io/applied-overrides";
    /// On a Work: the rules of ClusterOverridePolicies, as JSON, that were applied to its manifest.
    pub const APPLIED_CLUSTER_OVERRIDES: &str = "policy.karmada.io/applied-cluster-overrides";
    /// On a binding: the objects, as JSON, that its template needs.
    pub const DEPENDENCIES: &str = "resourcebinding.karmada.io/dependencies";
    /// On a binding: the placement, as JSON, that its clusters follow from.
    pub const APPLIED_PLACEMENT: &str = "policy.karmada.io/applied-placement";
    /// On an object that a search returns: the member that has it.
    pub const CACHED_FROM: &str = "resource.karmada.io/cached-from-cluster";
    /// On the metrics of a pod or a node: the member that has it.
    pub const QUERIED_FROM: &str = "resource.karmada.io/query-from-cluster";
    /// On a consumer's EndpointSlice and its Work: the cluster that has those endpoints.
    pub const PROVIDER: &str = "endpointslice.karmada.io/provision-cluster";
    /// What `kubectl apply` was last given.
    pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

    /// On a binding: a digest of the template that it was made from. On a template: a digest of what a Lazy policy
    /// claimed and has not placed yet.
    pub const FINGERPRINT: &str = "keelson.dev/fingerprint";
    /// On a ClusterProfile: the UID of the system namespace of the hub that publishes it.
    pub const PUBLISHED_BY: &str = "keelson.dev/published-by";
    /// On a binding: `<affinityName>@<status.lastScheduledTime>`, the group in use until that time changes.
    pub const AFFINITY_GROUP: &str = "keelson.dev/affinity-group";
    /// On a binding: the `rescheduleTriggeredAt` that was last acted on, or `requested` until the present one is.
    pub const RESCHEDULED_FOR: &str = "keelson.dev/rescheduled-for";
    /// On a Lazy policy: `<uid>:<generation>:<resourceVersion>` as its author left it.
    pub const AUTHORED_VERSION: &str = "keelson.dev/authored-version";
    /// On a policy, and copied to its bindings: `sum` or `slowest`, in place of `--duplicated-status`.
    pub const DUPLICATED_STATUS: &str = "keelson.dev/duplicated-status";
    /// On a policy, and copied to its bindings: the name of the RolloutStrategy that its objects' changes follow.
    pub const ROLLOUT_STRATEGY: &str = "keelson.dev/rollout-strategy";
    /// On a binding: how far its rollout has come, as JSON.
    pub const ROLLOUT: &str = "keelson.dev/rollout";
    /// On a binding: the objects in each revision of its release, and what each cluster runs, as JSON.
    pub const RELEASE: &str = "keelson.dev/release";
    /// On a policy, and copied to its bindings: `start-first` keeps replicas where they are until their replacements in
    /// other clusters are healthy.
    pub const MOVE_ORDER: &str = "keelson.dev/move-order";
    /// On a policy, and copied to its bindings: for how many seconds its first affinity group must be fit again before
    /// its objects return there.
    pub const FAILBACK_SECONDS: &str = "keelson.dev/failback-seconds";
    /// On a binding: the shares, as JSON, that stay until the clusters which take them over are healthy.
    pub const MOVING_FROM: &str = "keelson.dev/moving-from";
    /// On a binding: the clusters, joined by commas, that `keelson drain` moved it off.
    pub const DRAINED_FROM: &str = "keelson.dev/drained-from";
    /// On a binding: when, by cluster and as JSON, the descheduler last took replicas from there.
    pub const DESCHEDULED_FROM: &str = "keelson.dev/descheduled-from";
    /// On an envelope's binding: the apiVersion, the kind and the name of the object in it, joined by spaces.
    pub const ENVELOPED: &str = "keelson.dev/enveloped";
    /// On a ClusterPropagationPolicy: the skipped namespaces, joined by commas, in which it claims objects all the same.
    pub const INCLUDE_NAMESPACES: &str = "keelson.dev/include-namespaces";
    /// On a policy, and copied to its bindings: `strip` leaves Argo CD's tracking annotations off the copies.
    pub const TRACKING_ANNOTATIONS: &str = "keelson.dev/tracking-annotations";
    /// On a policy, and copied to its bindings and Works: `recreate` replaces a copy whose update is refused because a
    /// field is immutable.
    pub const ON_IMMUTABLE_CHANGE: &str = "keelson.dev/on-immutable-change";
    /// On a policy, and copied to its bindings and Works: `server-side` updates copies by server-side apply.
    pub const APPLY: &str = "keelson.dev/apply";
    /// On a policy, and copied to its bindings and Works: `report` leaves a copy that was changed in its member alone.
    pub const DRIFT: &str = "keelson.dev/drift";
    /// On a Work: JSON Pointers, joined by commas, to the fields of its manifest that the member chooses for itself.
    pub const HUB_DEFAULTS: &str = "keelson.dev/hub-defaults";
    /// On a Work that is no longer wanted: why, and whether its copy is kept or waits, as JSON.
    pub const REMOVAL: &str = "keelson.dev/removal";
    /// On a Work whose copy is kept or waits: `delete`, `orphan` or `approved`, as `keelson withdraw` sets it.
    pub const WITHDRAW: &str = "keelson.dev/withdraw";
    /// On a pull member's Work whose copy holds data: `true` says that the hub records why whenever it deletes the Work.
    pub const GUARDED: &str = "keelson.dev/guarded";
    /// On a Work: the objects, as JSON, that its copy may name until the member has applied the present manifest.
    pub const FORMERLY_NAMED: &str = "keelson.dev/formerly-named";
    /// On the binding of a volume that is a dependency: `true` once a workload that needed it has been deleted, and
    /// until another needs it.
    pub const USER_DELETED: &str = "keelson.dev/user-deleted";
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
    /// On a Pull Cluster: `true` has the manager maintain its agent's RBAC on the hub.
    pub const ENROLLED: &str = "keelson.dev/enrolled";
    /// On a Cluster that `keelson retire` is copying: the objects, as JSON, that it is to own.
    pub const DEPENDENTS: &str = "keelson.dev/dependents";
    /// On a Namespace: the names, joined by commas, of the clusters that its objects may be placed in.
    pub const ALLOWED_CLUSTERS: &str = "keelson.dev/allowed-clusters";
    /// On a Namespace: a label selector for further such clusters. A namespace that has neither may use any.
    pub const ALLOWED_CLUSTER_SELECTOR: &str = "keelson.dev/allowed-cluster-selector";
    /// On the RolloutRevision that holds another's cluster-wide overrides: that other one, as `namespace/name`.
    pub const OVERRIDES_OF: &str = "keelson.dev/overrides-of";
    /// On a ClusterRoleBinding that grants the cluster proxy to a group: `true` lets in the group's members, without a
    /// binding for each name.
    pub const IMPERSONATE_MEMBERS: &str = "keelson.dev/impersonate-members";
    /// On the metrics of a sandbox's pod or node: `true`, because they are made up.
    pub const SIMULATED: &str = "keelson.dev/simulated";
    /// On a CRD that Keelson installed: a digest of its definition.
    pub const CRD_DIGEST: &str = "keelson.dev/crd-digest";
}

/// Finalizers, with the names that Karmada's controllers give them.
pub mod finalizer {
    /// Keeps a PropagationPolicy until its claims are released.
    pub const POLICY: &str = "karmada.io/propagation-policy-controller";
    /// Keeps a ClusterPropagationPolicy until its claims are released.
    pub const CLUSTER_POLICY: &str = "karmada.io/cluster-propagation-policy-controller";
    /// Keeps a ResourceBinding until its Works are deleted.
    pub const BINDING: &str = "karmada.io/binding-controller";
    /// Keeps a ClusterResourceBinding until its Works are deleted.
    pub const CLUSTER_BINDING: &str = "karmada.io/cluster-resource-binding-controller";
    /// Keeps a ResourceBinding until its dependencies no longer follow it.
    pub const DEPENDENCIES: &str = "karmada.io/binding-dependencies-distributor";
    /// Keeps a Work until its copies are removed from the member, or released.
    pub const WORK: &str = "karmada.io/execution-controller";
    /// Keeps a MultiClusterService until its endpoints are withdrawn and its Service is released.
    pub const MULTI_CLUSTER_SERVICE: &str = "karmada.io/multiclusterservice-controller";
    /// Keeps one of Karmada's endpoint reports until the hub's EndpointSlice has gone.
    pub const EXPORT_REPORT: &str = "karmada.io/endpointslice-controller";
    /// Keeps one of Karmada's endpoint reports until the consumers' EndpointSlices have gone.
    pub const DISPATCH_REPORT: &str = "karmada.io/mcs-endpointslice-dispatch-controller";
    /// Keeps a Cluster until its Works and its execution namespace are gone.
    pub const CLUSTER: &str = "karmada.io/cluster-controller";
}

/// Keys of the taints that the control plane puts on Clusters.
pub mod taint {
    /// The cluster's Ready condition is False.
    pub const NOT_READY: &str = "cluster.karmada.io/not-ready";
    /// The cluster's Ready condition is Unknown.
    pub const UNREACHABLE: &str = "cluster.karmada.io/unreachable";
    /// The cluster is cordoned.
    pub const UNSCHEDULABLE: &str = "cluster.karmada.io/unschedulable";
}
