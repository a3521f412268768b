//! `keelson_api::rollout`, as released.

use std::fmt::Debug;

use keelson_api::{meta::RawJson, policy::ClusterAffinity, rollout::*};
use kube::{CustomResourceExt, Resource, api::ObjectMeta, core::object::HasSpec};
use serde::{Serialize, de::DeserializeOwned};

fields!(StrategySpec {
    stages: Vec<Stage>,
    progress_deadline_seconds: i32,
    max_failures: Option<Amount>,
    on_failure: OnFailure,
});
implements!(StrategySpec: Clone, Debug, PartialEq, Serialize, DeserializeOwned);

fields!(RolloutStrategy { metadata: ObjectMeta, spec: StrategySpec });
implements!(
    RolloutStrategy: Clone, Debug, PartialEq, Serialize, DeserializeOwned, Resource, CustomResourceExt, HasSpec
);
const _: fn(&str, StrategySpec) -> RolloutStrategy = RolloutStrategy::new;

fields!(Stage {
    name: String,
    clusters: Option<ClusterAffinity>,
    max_concurrency: Option<Amount>,
    approval: bool,
    soak_seconds: i32,
});
implements!(Stage: Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned);

variants!(OnFailure { Pause, Rollback });
implements!(OnFailure: Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, DeserializeOwned);

variants!(Amount { Count(i64), Share(String) });
implements!(Amount: Clone, Debug, PartialEq, Eq, Serialize, DeserializeOwned);
const _: fn(&Amount, usize) -> Option<usize> = Amount::of;

fields!(RevisionSpec { template: RawJson, sizeless: bool, overrides: Vec<RawJson> });
implements!(RevisionSpec: Clone, Debug, PartialEq, Serialize, DeserializeOwned);

fields!(RolloutRevision { metadata: ObjectMeta, spec: RevisionSpec });
implements!(
    RolloutRevision: Clone, Debug, PartialEq, Serialize, DeserializeOwned, Resource, CustomResourceExt, HasSpec
);
const _: fn(&str, RevisionSpec) -> RolloutRevision = RolloutRevision::new;
