//! OpenKruise.

use keelson_core::{object::ObjectExt, status::is_current};
use serde_json::{Value, json};

use crate::{
    Error, Replicas,
    built_in::counters::{
        CounterRole::{Other, Progress, Total, Updated},
        optional, required,
    },
    bundled::{
        kind_rules::{FieldPath, KindRules, Reference::Pod, ReplicaRule},
        sizing,
        status::{Merge, PhaseOrder, StatusRules},
    },
    update_strategy::{self, has_old_pods, held_back},
};

const POD: FieldPath = &["spec", "template", "spec"];
/// The pod spec within the template of whichever kind of workload the object creates.
const NESTED_POD: FieldPath = &["spec", "template", "*", "spec", "template", "spec"];

pub(super) const KINDS: &[KindRules] = &[
    KindRules {
        replicas: Some(ReplicaRule::At { count: &["spec", "replicas"], pod: POD }),
        healthy: Some(|copy| has_rolled_out(copy, &["spec", "replicas"], "updatedReplicas", "availableReplicas")),
        as_specified: |copy| is_current(copy) && !has_old_pods(copy),
        status: Some(StatusRules {
            reflected_fields: Some(&["currentRevision", "updateRevision", "labelSelector"]),
            merges: &[Merge::Replicas(&[
                required("replicas", Total),
                required("updatedReplicas", Updated),
                required("updatedReadyReplicas", Updated),
                required("readyReplicas", Progress),
                required("availableReplicas", Progress),
                optional("expectedUpdatedReplicas", Other),
            ])],
            has_observed_generation: true,
            ..StatusRules::REFLECT_ALL
        }),
        references: &[Pod(POD)],
        ..kruise_kind("CloneSet")
    },
    KindRules {
        replicas: Some(ReplicaRule::At { count: &["spec", "replicas"], pod: POD }),
        healthy: Some(|copy| has_rolled_out(copy, &["spec", "replicas"], "updatedReplicas", "availableReplicas")),
        status: Some(StatusRules {
            reflected_fields: Some(&["currentRevision", "updateRevision"]),
            merges: &[Merge::Replicas(&[
                required("replicas", Total),
                required("updatedReplicas", Updated),
                optional("updatedReadyReplicas", Updated),
                required("currentReplicas", Progress),
                required("readyReplicas", Progress),
                required("availableReplicas", Progress),
            ])],
            has_observed_generation: true,
            ..StatusRules::REFLECT_ALL
        }),
        references: &[Pod(POD)],
        other_versions: &["v1alpha1"],
        ..KindRules::new("apps.kruise.io/v1beta1", "StatefulSet")
    },
    KindRules {
        replicas: Some(ReplicaRule::Computed { read: united_replicas, revise: Some(revise_united) }),
        healthy: Some(|copy| has_rolled_out(copy, &["spec", "replicas"], "updatedReplicas", "readyReplicas")),
        status: Some(StatusRules {
            reflected_fields: Some(&["currentRevision"]),
            merges: &[
                Merge::Replicas(&[
                    required("replicas", Total),
                    required("updatedReplicas", Updated),
                    optional("readyReplicas", Progress),
                ]),
                Merge::Conditions { true_if_any: &["SubsetFailure"] },
            ],
            has_observed_generation: true,
            required: || json!({"currentRevision": ""}),
            ..StatusRules::REFLECT_ALL
        }),
        references: &[Pod(NESTED_POD)],
        ..kruise_kind("UnitedDeployment")
    },
    KindRules {
        healthy: Some(|copy| {
            has_rolled_out(copy, &["status", "desiredNumberScheduled"], "updatedNumberScheduled", "numberAvailable")
        }),
        status: Some(StatusRules {
            reflected_fields: Some(&["daemonSetHash", "updateRevision"]),
            merges: &[Merge::Daemons(&[
                required("desiredNumberScheduled", Total),
                required("updatedNumberScheduled", Updated),
                required("currentNumberScheduled", Progress),
                required("numberReady", Progress),
                optional("numberAvailable", Progress),
                optional("numberUnavailable", Other),
                required("numberMisscheduled", Other),
            ])],
            has_observed_generation: true,
            ..StatusRules::REFLECT_ALL
        }),
        references: &[Pod(POD)],
        ..kruise_kind("DaemonSet")
    },
    KindRules {
        // A SidecarSet has no replicas of its own: its containers join the pods of other workloads.
        replicas: Some(ReplicaRule::Computed { read: |_| Ok(Replicas::default()), revise: None }),
        healthy: Some(|copy| {
            let status = &copy["status"];
            let matched = status.count_at(&["matchedPods"]);
            status.is_object() && status.count_at(&["updatedPods"]) >= matched - held_back(copy, matched)
        }),
        status: Some(StatusRules {
            reflected_fields: Some(&[]),
            merges: &[Merge::Daemons(&[
                required("matchedPods", Total),
                required("updatedPods", Updated),
                required("readyPods", Progress),
            ])],
            has_observed_generation: true,
            ..StatusRules::REFLECT_ALL
        }),
        references: &[Pod(&["spec"])],
        ..kruise_kind("SidecarSet")
    },
    KindRules {
        replicas: Some(ReplicaRule::At { count: &["spec", "parallelism"], pod: POD }),
        // The member's controller adds pod labels of its own.
        retained: &[&["spec", "template", "metadata", "labels"]],
        healthy: Some(|copy| {
            let has = |pods| copy["status"].count_at(&[pods]) > 0;
            has("desired") && !has("failed") && (has("active") || has("succeeded"))
        }),
        status: Some(StatusRules {
            reflected_fields: Some(&["phase"]),
            merges: &[
                Merge::Sum(&["desired", "active", "succeeded", "failed"]),
                Merge::Earliest("startTime"),
                Merge::LatestOfAll("completionTime"),
                Merge::Conditions { true_if_any: &["Failed"] },
            ],
            phases: &[PhaseOrder {
                path: &["phase"],
                failed: &["failed"],
                in_progress: &["paused", "running"],
                done: "completed",
            }],
            ..StatusRules::REFLECT_ALL
        }),
        references: &[Pod(POD)],
        ..kruise_kind("BroadcastJob")
    },
    KindRules {
        status: Some(StatusRules {
            merges: &[Merge::Sum(&["active"]), Merge::Latest("lastScheduleTime")],
            ..StatusRules::REFLECT_ALL
        }),
        references: &[Pod(NESTED_POD)],
        ..kruise_kind("AdvancedCronJob")
    },
];

const fn kruise_kind(name: &'static str) -> KindRules {
    KindRules { other_versions: &["v1beta1"], ..KindRules::new("apps.kruise.io/v1alpha1", name) }
}

fn has_rolled_out(copy: &Value, wanted: &[&str], updated: &str, available: &str) -> bool {
    copy["status"].is_object() && update_strategy::has_rolled_out(copy, copy.count_at(wanted), updated, available)
}

/// Without `spec.replicas` each subset has its own size, and there is nothing to divide.
fn united_replicas(object: &Value) -> Result<Replicas, Error> {
    let Some(count) = sizing::count(object, &["spec", "replicas"])? else { return Ok(Replicas::default()) };
    sizing::replicas(count, object.all_at(NESTED_POD).first().unwrap_or(&&Value::Null))
}

fn revise_united(object: &mut Value, replicas: i32) -> Result<(), Error> {
    if sizing::count(object, &["spec", "replicas"])?.is_some() {
        object.set_at(&["spec", "replicas"], replicas);
    }
    Ok(())
}
