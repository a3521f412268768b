//! OpenKruise.

use keelson_core::object::ObjectExt;
use serde_json::{Value, json};

use crate::{
    Error, Replicas,
    built_in::counts::{
        Role::{Other, Progress, Total, Updated},
        optional, required,
    },
    bundled::{
        kind::{FieldPath, Kind, Reference::Pod, Size},
        sizing,
        status::{Merge, Phase, Status},
    },
};

const V1ALPHA1: &str = "apps.kruise.io/v1alpha1";
const POD: FieldPath = &["spec", "template", "spec"];
/// Within the template of whichever kind of workload the object creates.
const NESTED_POD: FieldPath = &["spec", "template", "*", "spec", "template", "spec"];

pub(super) const KINDS: &[Kind] = &[
    Kind {
        size: Some(Size::At { count: &["spec", "replicas"], pod: POD }),
        healthy: Some(|copy| has_rolled_out(copy, &["spec", "replicas"], "updatedReplicas", "availableReplicas")),
        status: Some(Status {
            shown: Some(&["currentRevision", "updateRevision", "labelSelector"]),
            merged: &[Merge::Replicas(&[
                required("replicas", Total),
                required("updatedReplicas", Updated),
                required("updatedReadyReplicas", Updated),
                required("readyReplicas", Progress),
                required("availableReplicas", Progress),
                optional("expectedUpdatedReplicas", Other),
            ])],
            observes: true,
            ..Status::WHOLE
        }),
        references: &[Pod(POD)],
        ..Kind::new(V1ALPHA1, "CloneSet")
    },
    Kind {
        size: Some(Size::At { count: &["spec", "replicas"], pod: POD }),
        healthy: Some(|copy| has_rolled_out(copy, &["spec", "replicas"], "updatedReplicas", "availableReplicas")),
        status: Some(Status {
            shown: Some(&["currentRevision", "updateRevision"]),
            merged: &[Merge::Replicas(&[
                required("replicas", Total),
                required("updatedReplicas", Updated),
                optional("updatedReadyReplicas", Updated),
                required("currentReplicas", Progress),
                required("readyReplicas", Progress),
                required("availableReplicas", Progress),
            ])],
            observes: true,
            ..Status::WHOLE
        }),
        references: &[Pod(POD)],
        ..Kind::new("apps.kruise.io/v1beta1", "StatefulSet")
    },
    Kind {
        size: Some(Size::Computed { read: united_replicas, revise: Some(revise_united) }),
        healthy: Some(|copy| has_rolled_out(copy, &["spec", "replicas"], "updatedReplicas", "readyReplicas")),
        status: Some(Status {
            shown: Some(&["currentRevision"]),
            merged: &[
                Merge::Replicas(&[
                    required("replicas", Total),
                    required("updatedReplicas", Updated),
                    optional("readyReplicas", Progress),
                ]),
                Merge::Conditions { anywhere: &["SubsetFailure"] },
            ],
            observes: true,
            required: || json!({"currentRevision": ""}),
            ..Status::WHOLE
        }),
        references: &[Pod(NESTED_POD)],
        ..Kind::new(V1ALPHA1, "UnitedDeployment")
    },
    Kind {
        healthy: Some(|copy| {
            has_rolled_out(copy, &["status", "desiredNumberScheduled"], "updatedNumberScheduled", "numberAvailable")
        }),
        status: Some(Status {
            shown: Some(&["daemonSetHash"]),
            merged: &[Merge::Daemons(&[
                required("desiredNumberScheduled", Total),
                required("updatedNumberScheduled", Updated),
                required("currentNumberScheduled", Progress),
                required("numberReady", Progress),
                optional("numberAvailable", Progress),
                optional("numberUnavailable", Other),
                required("numberMisscheduled", Other),
            ])],
            observes: true,
            ..Status::WHOLE
        }),
        references: &[Pod(POD)],
        ..Kind::new(V1ALPHA1, "DaemonSet")
    },
    Kind {
        // It joins the pods of other workloads.
        size: Some(Size::Computed { read: |_| Ok(Replicas::default()), revise: None }),
        healthy: Some(|copy| {
            let status = &copy["status"];
            status.is_object() && status.count_at(&["updatedPods"]) >= status.count_at(&["matchedPods"])
        }),
        status: Some(Status {
            shown: Some(&[]),
            merged: &[Merge::Daemons(&[
                required("matchedPods", Total),
                required("updatedPods", Updated),
                required("readyPods", Progress),
            ])],
            observes: true,
            ..Status::WHOLE
        }),
        references: &[Pod(&["spec"])],
        ..Kind::new(V1ALPHA1, "SidecarSet")
    },
    Kind {
        size: Some(Size::At { count: &["spec", "parallelism"], pod: POD }),
        // The member's controller adds its own.
        retained: &[&["spec", "template", "metadata", "labels"]],
        healthy: Some(|copy| {
            let has = |pods| copy["status"].count_at(&[pods]) > 0;
            has("desired") && !has("failed") && (has("active") || has("succeeded"))
        }),
        status: Some(Status {
            shown: Some(&["phase"]),
            merged: &[
                Merge::Sum(&["desired", "active", "succeeded", "failed"]),
                Merge::Earliest("startTime"),
                Merge::End("completionTime"),
                Merge::Conditions { anywhere: &["Failed"] },
            ],
            phases: &[Phase {
                path: &["phase"],
                failed: &["failed"],
                underway: &["paused", "running"],
                done: "completed",
            }],
            ..Status::WHOLE
        }),
        references: &[Pod(POD)],
        ..Kind::new(V1ALPHA1, "BroadcastJob")
    },
    Kind {
        status: Some(Status { merged: &[Merge::Sum(&["active"]), Merge::Latest("lastScheduleTime")], ..Status::WHOLE }),
        references: &[Pod(NESTED_POD)],
        ..Kind::new(V1ALPHA1, "AdvancedCronJob")
    },
];

fn has_rolled_out(copy: &Value, wanted: &[&str], updated: &str, available: &str) -> bool {
    let status = &copy["status"];
    let wanted = copy.int_at(wanted);
    status.is_object()
        && status.int_at(&["observedGeneration"]) == copy.generation()
        && (wanted..=status.int_at(&[available])).contains(&status.int_at(&[updated]))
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
