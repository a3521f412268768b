mod aggregation;
mod reading;
mod retention;
mod rollouts;

use keelson_api::work::{AggregatedStatusItem, Health};
use keelson_core::object::ObjectExt;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::{aggregate::aggregate, dependencies::dependencies, health::is_healthy, reflect::reflect, *};
use crate::DuplicatedStatus::{self, Slowest, Sum};

const NOW: &str = "2026-01-01T12:00:00Z";
const LATER: &str = "2026-01-01T13:00:00Z";

const KINDS: [(&str, &str); 21] = [
    ("v1", "PersistentVolume"),
    ("v1", "PersistentVolumeClaim"),
    ("v1", "Pod"),
    ("v1", "Secret"),
    ("v1", "Service"),
    ("v1", "ServiceAccount"),
    ("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration"),
    ("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"),
    ("apiextensions.k8s.io/v1", "CustomResourceDefinition"),
    ("apiregistration.k8s.io/v1", "APIService"),
    ("apps/v1", "DaemonSet"),
    ("apps/v1", "Deployment"),
    ("apps/v1", "ReplicaSet"),
    ("apps/v1", "StatefulSet"),
    ("autoscaling/v2", "HorizontalPodAutoscaler"),
    ("batch/v1", "CronJob"),
    ("batch/v1", "Job"),
    ("multicluster.x-k8s.io/v1alpha1", "ServiceImport"),
    ("networking.k8s.io/v1", "Ingress"),
    ("policy/v1", "PodDisruptionBudget"),
    ("rbac.authorization.k8s.io/v1", "ClusterRole"),
];

/// Serves as a template at generation 2, and as a copy that was made from one.
fn object(kind: &str, mut body: Value) -> Value {
    let (api_version, _) = KINDS.iter().find(|(_, known)| *known == kind).unwrap();
    body.set_at(&["apiVersion"], *api_version);
    body.set_at(&["kind"], kind);
    let annotations = json!({"resourcetemplate.karmada.io/generation": "2"});
    body.set_at(
        &["metadata"],
        json!({"namespace": "shop", "name": "web", "generation": 2, "annotations": annotations}),
    );
    body
}

/// What a cluster reports of a copy with the template's spec and this status.
fn report(template: &Value, status: Value) -> AggregatedStatusItem {
    let mut copy = template.clone();
    copy.set_at(&["status"], status);
    let status = reflect(&copy).unwrap_or_else(|| Some(copy["status"].clone()));
    let health = if is_healthy(&copy) == Some(false) { Health::Unhealthy } else { Health::Healthy };
    AggregatedStatusItem { status: status.as_ref().map(Into::into), applied: true, health: Some(health), ..silent() }
}

fn silent() -> AggregatedStatusItem {
    AggregatedStatusItem::default()
}

fn unreachable(item: AggregatedStatusItem) -> AggregatedStatusItem {
    AggregatedStatusItem { health: Some(Health::Unknown), ..item }
}

/// The template's status afterwards. Clusters are named `m1`, `m2`…. Also checks that a second pass changes nothing.
fn merged(template: &Value, counting: DuplicatedStatus, items: &[AggregatedStatusItem]) -> Value {
    let named = |(item, n): (&AggregatedStatusItem, i32)| AggregatedStatusItem {
        cluster_name: format!("m{n}"),
        ..item.clone()
    };
    let items: Vec<_> = items.iter().zip(1..).map(named).collect();
    let reports = Reports { items: &items, settled: items.iter().all(|item| item.applied), counting };
    let pass = |template: &Value, now: &str| {
        aggregate(template, &reports, now.parse::<jiff::Timestamp>().unwrap().into()).unwrap().flatten()
    };
    let mut template = template.clone();
    if let Some(status) = pass(&template, NOW) {
        template.set_at(&["status"], status);
    }
    assert_eq!(pass(&template, LATER), None, "aggregation is idempotent");
    template["status"].clone()
}

/// JSON of any shape, built from the field names that the rules read, so that it reaches their branches.
fn any_shape() -> impl Strategy<Value = Value> {
    let words = "spec status template containers initContainers resources requests cpu replicas readyReplicas \
        availableReplicas specReplicas observedGeneration conditions type True Failed Complete Available phase name \
        ports nodePort NodePort LoadBalancer loadBalancer ingress ip webhooks clientConfig caBundle secrets volumes \
        containerStatuses state terminated restartPolicy Never startTime completions disruptedPods updateRevision";
    let word = proptest::sample::select(words.split_whitespace().map(String::from).collect::<Vec<_>>());
    let number = prop_oneof![-1..4i64, Just(i32::MAX.into()), any::<i64>()];
    let leaf = prop_oneof![Just(Value::Null), number.prop_map(Value::from), word.clone().prop_map(Value::from)];
    leaf.prop_recursive(4, 256, 24, move |inner| {
        prop_oneof![
            1 => proptest::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            3 => proptest::collection::btree_map(word.clone(), inner, 0..24).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn no_shape_causes_a_panic_or_a_second_write(spec in any_shape(), status in any_shape(), observed in any_shape()) {
        for (_, kind) in KINDS {
            let template = object(kind, json!({"spec": spec, "status": status}));
            prop_assert!(matches!(replicas::read(&template), Ok(_) | Err(crate::Error::Field { .. })), "{}", kind);
            prop_assert!(dependencies(&template).iter().flatten().all(|dependency| dependency.namespace == "shop"));
            if let Some(revised) = replicas::revise(&template, 0) {
                prop_assert!(replicas::read(&revised).ok().flatten().is_none_or(|replicas| replicas.count == 0));
            }
            if let Some(retained) = retain::retain(&template, &json!({"spec": observed})) {
                prop_assert_eq!(retained.kind(), kind);
            }
            for counting in [Sum, Slowest] {
                merged(&template, counting, &[report(&template, observed.clone()), report(&template, status.clone())]);
            }
        }
    }
}
