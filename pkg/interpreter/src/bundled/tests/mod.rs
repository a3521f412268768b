mod aggregation;
mod reading;

use keelson_api::work::AggregatedStatusItem;
use keelson_core::object::ObjectExt;
use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::DuplicatedStatus;

/// Turns a dotted path, which keeps a table of cases short, into its fields.
fn split(dotted: &str) -> Vec<&str> {
    dotted.split('.').collect()
}

/// Serves as a template at generation 2, and as a copy at generation 2 that was made from one.
fn object(kind: &str, mut body: Value) -> Value {
    body.set_at(&["apiVersion"], projects::all().find(|known| known.name == kind).unwrap().api_version);
    body.set_at(&["kind"], kind);
    let annotations = json!({"resourcetemplate.karmada.io/generation": "2"});
    body.set_at(
        &["metadata"],
        json!({"namespace": "shop", "name": "web", "generation": 2, "annotations": annotations}),
    );
    body
}

/// What clusters `m1`, `m2`… report of copies with these statuses. Null is a cluster that has not reported.
async fn reports(template: &Value, statuses: &[Value]) -> Vec<AggregatedStatusItem> {
    let mut items = Vec::new();
    for (status, number) in statuses.iter().zip(1..) {
        let mut copy = template.clone();
        copy.set_at(&["status"], status.clone());
        items.push(AggregatedStatusItem {
            cluster_name: format!("m{number}"),
            status: Bundled.reflect_status(&copy).await.unwrap().flatten().as_ref().map(Into::into),
            applied: true,
            health: Bundled.health(&copy).await.unwrap(),
            ..Default::default()
        });
    }
    items
}

fn settled(items: &[AggregatedStatusItem]) -> Reports<'_> {
    Reports { items, settled: true, counting: DuplicatedStatus::Sum }
}

/// The template's new status, or null. Also checks that a second pass changes nothing.
async fn merged(template: &Value, reports: Reports<'_>) -> Value {
    let Some(status) = Bundled.aggregate_status(template, &reports).await.unwrap().flatten() else {
        return Value::Null;
    };
    let mut written = template.clone();
    written.set_at(&["status"], status.clone());
    assert_eq!(Bundled.aggregate_status(&written, &reports).await.unwrap(), Some(None));
    status
}

#[tokio::test]
async fn each_kind_has_the_operations_that_the_docs_list() {
    let rows = include_str!("../../../../../docs/bundled-rules.md").lines().filter(|line| line.contains("| `"));
    let mut listed = 0;
    for row in rows.map(|row| row.split('|').map(|cell| cell.trim_matches([' ', '`'])).collect::<Vec<_>>()) {
        let (group, versions) = row[2].split_once('/').unwrap();
        let pairs = row[1].split(", ").flat_map(|kind| versions.split("`, `").map(move |version| (kind, version)));
        for (kind, version) in pairs {
            let object = json!({"apiVersion": format!("{group}/{version}"), "kind": kind});
            let answered = [
                Bundled.replicas(&object).await.unwrap().is_some(),
                Bundled.revise_replicas(&object, 1).await.unwrap().is_some(),
                Bundled.components(&object).await.unwrap().is_some(),
                Bundled.retain(&object, &object).await.unwrap().is_some(),
                Bundled.health(&object).await.unwrap().is_some(),
                Bundled.aggregate_status(&object, &settled(&[])).await.unwrap().is_some(),
                Bundled.dependencies(&object).await.unwrap().is_some(),
            ];
            assert_eq!(row[3..10].iter().map(|cell| !cell.is_empty()).collect::<Vec<_>>(), answered, "{kind}");
            listed += 1;
        }
    }
    assert_eq!(listed, projects::all().map(|kind| 1 + kind.other_versions.len()).sum::<usize>());
}

#[test]
fn the_same_name_in_another_group_or_version_has_no_rule() {
    for (api_version, kind) in [("batch/v1", "Job"), ("apps.kruise.io/v2", "StatefulSet")] {
        assert!(KindRules::of(&json!({"apiVersion": api_version, "kind": kind})).is_none());
    }
}

/// JSON of any shape, under the field names that the rules read.
fn any_json() -> impl Strategy<Value = Value> {
    let words = |text: &'static str| prop::sample::select(text.split(' ').collect::<Vec<_>>());
    let field = words(
        "spec template replicas conditions type status state phase active observedGeneration replicaStatuses tasks \
         rayClusterConfig workerGroupSpecs headGroupSpec executor taskManager resource memory desiredCPU startTime",
    );
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        prop::sample::select(vec![i64::MIN, -1, 0, 3, i32::MAX.into(), i64::MAX]).prop_map(Value::from),
        words("True Ready Completed ready 1e29 2g é 2026-01-01T00:00:00Z").prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 96, 10, move |inner| {
        prop_oneof![
            1 => prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            3 => prop::collection::vec((field.clone(), inner), 0..10).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #[test]
    fn no_shape_causes_a_panic_or_a_second_write(
        spec in any_json(),
        statuses in prop::collection::vec(any_json(), 0..3),
    ) {
        tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
            for kind in projects::all() {
                let template = object(kind.name, json!({"spec": spec, "status": statuses.first()}));
                if let Ok(Some(replicas)) = Bundled.replicas(&template).await {
                    assert!(replicas.count >= 0);
                }
                let _ = (Bundled.components(&template).await, Bundled.revise_replicas(&template, i32::MAX).await);
                Bundled.retain(&template, &spec).await.unwrap();
                Bundled.dependencies(&template).await.unwrap();
                merged(&template, settled(&reports(&template, &statuses).await)).await;
            }
        });
    }
}
