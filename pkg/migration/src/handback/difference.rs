//! The ways in which Karmada would treat a hub differently.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Difference {
    NoClusterFits,
    HeldWithdrawal,
    LastCopy,
    KeptCopy,
    AbsentCluster,
    OpenMove,
    OpenRollout,
    RolloutStrategy,
    Envelope,
    PolicyAnnotation,
    SharedOwnership,
    ClusterVariables,
    FinishedJob,
    IndexedJob,
    LazyPolicy,
    RetainedField,
    ImageDigest,
    HashedBinding,
    HashedWork,
    ClusterScopedParent,
    InvalidPolicy,
    MissingDefaults,
    ClusterCrd,
    ClusterLimit,
    EndpointReport,
}

const RENAME_TEMPLATE: &str = "Rename the template: its name is too long, or gives the same name as another object's.";

impl Difference {
    pub const ALL: [Self; 25] = [
        Self::NoClusterFits,
        Self::HeldWithdrawal,
        Self::LastCopy,
        Self::KeptCopy,
        Self::AbsentCluster,
        Self::OpenMove,
        Self::OpenRollout,
        Self::RolloutStrategy,
        Self::Envelope,
        Self::PolicyAnnotation,
        Self::SharedOwnership,
        Self::ClusterVariables,
        Self::FinishedJob,
        Self::IndexedJob,
        Self::LazyPolicy,
        Self::RetainedField,
        Self::ImageDigest,
        Self::HashedBinding,
        Self::HashedWork,
        Self::ClusterScopedParent,
        Self::InvalidPolicy,
        Self::MissingDefaults,
        Self::ClusterCrd,
        Self::ClusterLimit,
        Self::EndpointReport,
    ];

    /// The name that the report shows, and that `--accept` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::NoClusterFits => "no-cluster-fits",
            Self::HeldWithdrawal => "held-withdrawal",
            Self::LastCopy => "last-copy",
            Self::KeptCopy => "kept-copy",
            Self::AbsentCluster => "absent-cluster",
            Self::OpenMove => "open-move",
            Self::OpenRollout => "open-rollout",
            Self::RolloutStrategy => "rollout-strategy",
            Self::Envelope => "envelope",
            Self::PolicyAnnotation => "policy-annotation",
            Self::SharedOwnership => "shared-ownership",
            Self::ClusterVariables => "cluster-variables",
            Self::FinishedJob => "finished-job",
            Self::IndexedJob => "indexed-job",
            Self::LazyPolicy => "lazy-policy",
            Self::RetainedField => "retained-field",
            Self::ImageDigest => "image-digest",
            Self::HashedBinding => "hashed-binding",
            Self::HashedWork => "hashed-work",
            Self::ClusterScopedParent => "cluster-scoped-parent",
            Self::InvalidPolicy => "invalid-policy",
            Self::MissingDefaults => "missing-defaults",
            Self::ClusterCrd => "cluster-crd",
            Self::ClusterLimit => "cluster-limit",
            Self::EndpointReport => "endpoint-report",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|difference| difference.name() == name)
    }

    /// Two sentences: what Karmada would do, and how to prevent it.
    pub fn advice(self) -> [&'static str; 2] {
        match self {
            Self::NoClusterFits => [
                "Karmada would delete every copy, because no cluster fits the placement.",
                "Correct the policy or the clusters.",
            ],
            Self::HeldWithdrawal => [
                "Karmada would delete the copies that a policy edit dropped.",
                "Correct or remove the unknown cluster's name.",
            ],
            Self::LastCopy => [
                "Karmada would delete the evicted copy, at once or after its grace period, with no replacement.",
                "Give the workload a cluster to go to.",
            ],
            Self::KeptCopy => [
                "Karmada would delete the copy that is kept or waits, and whatever goes with it.",
                "Leave it to its member with keelson withdraw --orphan, or place it there again.",
            ],
            Self::AbsentCluster => [
                "Karmada would drop the target and move its replicas, and delete its copy if the Cluster came back.",
                "Restore the Cluster, or take it out of the policy.",
            ],
            Self::OpenMove => [
                "Karmada would remove the old replicas at once, before their replacements are healthy.",
                "Let the move finish.",
            ],
            Self::OpenRollout => [
                "Karmada would send the latest template to every cluster at once, even one that was rolled back.",
                "Let the rollout complete, or take the edit back.",
            ],
            Self::RolloutStrategy => [
                "Karmada would send every later change to all clusters at once.",
                "Take the annotation off the policy, and stage changes in another way.",
            ],
            Self::Envelope => [
                "Karmada would place the envelope itself in place of its object, or stop updating that object.",
                "Put the object itself on the hub, or install it in the members in another way.",
            ],
            Self::PolicyAnnotation => [
                "Karmada would ignore the annotation.",
                "Take it off the policy, once you can do without what it asks for.",
            ],
            Self::SharedOwnership => [
                "Karmada would replace each copy whole, and so undo what others have changed in the member.",
                "Move those changes into the template or an override, and take the annotation off the policy.",
            ],
            Self::ClusterVariables => [
                "Karmada would write the variables into the copies as they stand, in place of their values.",
                "Write a rule for each cluster, and take the annotation off the policy.",
            ],
            Self::FinishedJob => [
                "Karmada would run the Job again wherever its copy has been removed, which the hub can't see.",
                "Delete the Job on the hub, or make sure that its copies are still there.",
            ],
            Self::IndexedJob => [
                "Karmada would divide the Indexed Job, and so run its first indexes twice.",
                "Let the Job finish and delete it, or give it a policy that names one cluster.",
            ],
            Self::LazyPolicy => [
                "Karmada would apply the Lazy policy at once, because it takes its own start for an edit.",
                "Edit the template when it suits you, or take the policy's change back.",
            ],
            Self::RetainedField => [
                "Karmada would overwrite a field that belongs to the member, or fail to update the copy.",
                "Set the field in the template, or give the kind a customization with a Retain script.",
            ],
            Self::ImageDigest => [
                "Karmada's image overrider would drop the digest, which restarts the pods on an unpinned image.",
                "Write the image with a digest and no tag, or replace it with a plaintext overrider.",
            ],
            Self::HashedBinding => [
                "Karmada would look for the binding under another name, so replica and policy edits would not reach it.",
                RENAME_TEMPLATE,
            ],
            Self::HashedWork => [
                "Karmada would write the Work under another name, which is refused or belongs to another object.",
                RENAME_TEMPLATE,
            ],
            Self::ClusterScopedParent => [
                "Karmada would leave the dependencies of a cluster-scoped object where they are, wherever it went.",
                "Give the dependencies a policy of their own, and turn propagateDeps off.",
            ],
            Self::InvalidPolicy => [
                "Karmada's controllers would act on the policy as it is, while its admission refused to update it.",
                "Correct or delete the policy.",
            ],
            Self::MissingDefaults => [
                "Karmada would read the policy without the defaults that its admission adds, and may fail to schedule.",
                "Update the policy in any way while Karmada's webhook runs, or spell the defaults out.",
            ],
            Self::ClusterLimit => [
                "Karmada would place the namespace's objects in any cluster that their policies select.",
                "Correct the policies, and enforce the limit in another way.",
            ],
            Self::EndpointReport => [
                "Karmada would not read the endpoints that Keelson's agent reports, so other clusters would keep the old ones.",
                "Switch the member to Karmada's agent first.",
            ],
            Self::ClusterCrd => [
                "Karmada's aggregated API server would take the Cluster API over, and may show none of these Clusters.",
                "With no controllers running, save the Clusters, install that server, and create any that it lacks.",
            ],
        }
    }
}

/// One object that a difference applies to.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AffectedObject {
    pub difference: Difference,
    pub object: String,
    pub detail: String,
}
