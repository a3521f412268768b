//! Jobs and Workflows, which are runs and not sets of interchangeable replicas.

use keelson_api::{meta::RawJson, work::ResourceBinding};
use keelson_core::object::ObjectExt;
use keelson_runtime::Key;
use serde_json::{Value, json};

use super::{
    hub::{Hub, NONE},
    objects::*,
};

fn job(spec: Value) -> Value {
    let job = patched(web(), json!({"apiVersion": "batch/v1", "kind": "Job", "spec": {"replicas": null}}));
    patched(job, json!({"spec": spec}))
}

fn indexed_job() -> Value {
    job(json!({"completionMode": "Indexed", "completions": 10, "parallelism": 6}))
}

fn workflow() -> Value {
    patched(web(), json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow", "spec": {"replicas": null}}))
}

/// A hub whose clusters serve the template's kind, and on which `policy` selects it.
fn hub_for(template: &Value, policy: Value) -> Hub {
    let resources = json!([{"name": "runs", "kind": template.kind()}]);
    let apis =
        json!({"status": {"apiEnablements": [{"groupVersion": template.api_version(), "resources": resources}]}});
    let [a, b] = ["a", "b"].map(|name| patched(cluster(name), apis.clone()));
    Hub::new([a, b, template.clone(), patched(policy, json!({"spec": {"resourceSelectors": [template.gvk()]}}))])
}

fn edit_binding(hub: &Hub, template: &Value, patch: Value) {
    let edited = patched(json!(hub.binding(template)), patch);
    let binding: ResourceBinding = serde_json::from_str(&edited.to_string()).unwrap();
    hub.view.bindings.insert(&Key::of(&binding), binding);
}

/// Each copy's parallelism and completions.
fn sizes(hub: &Hub, job: &Value) -> Vec<[i32; 2]> {
    let size = |manifest: Value| ["parallelism", "completions"].map(|field| manifest.count_at(&["spec", field]));
    hub.works().iter().map(|work| size(hub.manifest(job, &work[..1]))).collect()
}

#[tokio::test]
async fn only_an_indexed_job_that_would_be_divided_is_placed_whole() {
    let plain = job(json!({"completions": 10, "parallelism": 6}));
    for (job, policy, expected, warnings) in [
        (indexed_job(), dividing_policy(&["a", "b"]), &[[6, 10]][..], &["IndivisibleWorkload"][..]),
        (indexed_job(), policy(&["a", "b"]), &[[6, 10], [6, 10]], &[]),
        (plain, dividing_policy(&["a", "b"]), &[[3, 5], [3, 5]], &[]),
    ] {
        let hub = hub_for(&job, policy);
        assert_eq!(hub.bind(&job).await.warnings, warnings);
        hub.sync(&job).await;
        assert_eq!(sizes(&hub, &job), expected);
        assert_eq!(hub.bind(&job).await.writes, NONE);
    }
}

#[tokio::test]
async fn a_duplicated_indexed_job_keeps_one_whole_copy_when_its_policy_turns_to_dividing() {
    let job = indexed_job();
    let mut hub = hub_for(&job, policy(&["a", "b"]));
    hub.propagate(&job).await;
    hub.edit(&policy(&[]), json!({"spec": {"placement": dividing_policy(&["a", "b"])["spec"]["placement"]}}));
    hub.propagate(&job).await;
    assert_eq!(sizes(&hub, &job), [[6, 10]]);
}

#[tokio::test]
async fn an_indexed_job_that_another_control_plane_placed_stays_where_it_is() {
    let share = |name, replicas| json!({"name": name, "replicas": replicas});
    for clusters in [json!([share("a", 3), share("b", 3)]), json!([share("a", 6)]), json!([share("b", 6)])] {
        let job = indexed_job();
        let hub = hub_for(&job, dividing_policy(&["a", "b"]));
        hub.bind(&job).await;
        edit_binding(&hub, &job, json!({"spec": {"replicas": 6, "clusters": clusters}}));
        hub.sync(&job).await;

        assert_eq!(hub.bind(&job).await.warnings, ["IndivisibleWorkload"]);
        assert_eq!(hub.sync(&job).await.writes, NONE, "{clusters}");
    }
}

#[tokio::test]
async fn an_orphaned_binding_is_adopted_unless_it_is_an_earlier_jobs() {
    let later = "2025-01-02T00:00:00Z";
    for (template, bound_at, created_at, expected) in [
        (job(json!({})), LONG_AGO, later, "delete binding"),
        (job(json!({})), later, LONG_AGO, "update binding"),
        (web(), LONG_AGO, later, "update binding"),
    ] {
        let mut hub = hub_for(&template, policy(&["a"]));
        hub.propagate(&template).await;
        edit_binding(&hub, &template, json!({"metadata": {"ownerReferences": null, "creationTimestamp": bound_at}}));
        hub.create(patched(template.clone(), json!({"metadata": {"uid": "second", "creationTimestamp": created_at}})));
        assert_eq!(hub.bind(&template).await.writes, [expected]);
    }
}

#[tokio::test]
async fn a_workflow_gets_no_limit_and_one_that_karmada_gave_it_lasts_until_an_edit() {
    let mut hub = hub_for(&workflow(), dividing_policy(&["a"]));
    hub.propagate(&workflow()).await;
    let manifest = hub.manifest(&workflow(), "a");
    assert!(manifest["spec"]["parallelism"].is_null());

    let mut work = (*hub.work(&workflow(), "a")).clone();
    work.spec.workload.manifests = vec![RawJson::from(&patched(manifest, json!({"spec": {"parallelism": 1}})))];
    hub.view.works.insert(&Key::of(&work), work);
    hub.sync(&workflow()).await.assert_none();

    hub.edit(&workflow(), json!({"metadata": {"generation": 2}, "spec": {"entrypoint": "other"}}));
    hub.propagate(&workflow()).await;
    assert!(hub.manifest(&workflow(), "a")["spec"]["parallelism"].is_null());
}

#[tokio::test]
async fn a_workload_that_was_placed_whole_for_want_of_a_rule_is_divided_only_at_its_next_edit() {
    let clones =
        patched(web(), json!({"apiVersion": "apps.kruise.io/v1beta1", "kind": "CloneSet", "spec": {"replicas": 4}}));
    let mut hub = hub_for(&clones, dividing_policy(&["a", "b"]));
    hub.bind(&clones).await;
    let whole = json!({"replicas": 0, "replicaRequirements": null, "clusters": [{"name": "a"}, {"name": "b"}]});
    edit_binding(&hub, &clones, json!({"spec": whole}));
    hub.propagate(&clones).await;
    let sizes = |hub: &Hub| ["a", "b"].map(|cluster| hub.manifest(&clones, cluster).spec_replicas());
    assert_eq!(sizes(&hub), [4, 4]);

    hub.edit(&clones, json!({"spec": {"minReadySeconds": 1}}));
    hub.propagate(&clones).await;
    assert_eq!(sizes(&hub), [2, 2]);
}
