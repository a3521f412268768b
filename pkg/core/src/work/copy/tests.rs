use keelson_api::meta::{Conditions, RawJson, Time};

use super::*;
use crate::work::render::mark_as_managed;

fn manifest() -> Value {
    let mut object = json!({"apiVersion": "v1", "kind": "ConfigMap", "data": {"a": "1"}, "metadata": {
        "name": "settings", "labels": {"app": "web"}, "annotations": {annotation::TEMPLATE_UID: "template"}}});
    mark_as_managed(&mut object, &serde_json::from_value(json!({"name": "work", "namespace": "es"})).unwrap());
    object
}

fn edited(mut object: Value, patch: Value) -> Value {
    json_patch::merge(&mut object, &patch);
    object
}

fn copy() -> Value {
    edited(manifest(), json!({"metadata": {"uid": "copy", "resourceVersion": "5"}, "defaulted": true}))
}

#[test]
fn the_members_own_marks_stay_and_the_hubs_old_ones_go() {
    let existing = edited(copy(), json!({"metadata": {"labels": {"local": "yes"}, "finalizers": ["theirs"]}}));
    let merged = merge(&edited(manifest(), json!({"metadata": {"labels": {"app": null}}})), &existing);
    assert_eq!((merged.label("local"), merged.label("app")), (Some("yes"), None));
    assert_eq!(merged["metadata"]["finalizers"], json!(["theirs"]));
}

#[test]
fn only_a_managed_or_adoptable_object_is_overwritten_unasked() {
    let overwriting =
        edited(manifest(), json!({"metadata": {"annotations": {annotation::CONFLICT_RESOLUTION: "overwrite"}}}));
    for (existing, expected) in [
        (copy(), true),
        (edited(copy(), release(Release::UntilRejoin)), true),
        (edited(copy(), release(Release::UntilWanted)), true),
        (edited(copy(), release(Release::Permanently)), false),
        (edited(copy(), json!({"metadata": {"labels": {label::MANAGED: null}}})), false),
    ] {
        assert_eq!(may_overwrite(&manifest(), &existing), expected, "{existing}");
        assert!(may_overwrite(&overwriting, &existing));
    }
    let released = edited(copy(), release(Release::Permanently));
    assert_eq!(
        (&released["metadata"]["labels"], &released["metadata"]["annotations"]),
        (&json!({"app": "web", label::PRESERVED: "true"}), &json!({}))
    );
}

#[test]
fn another_works_or_hubs_copy_is_not_ours_to_delete() {
    assert!(belongs_to(&manifest(), &copy()));
    for key in [annotation::WORK_NAME, annotation::TEMPLATE_UID] {
        assert!(!belongs_to(&manifest(), &edited(copy(), json!({"metadata": {"annotations": {key: "other"}}}))));
    }
    assert!(!belongs_to(&manifest(), &edited(copy(), release(Release::UntilRejoin))));
}

#[test]
fn a_record_outlasts_the_members_bookkeeping_but_no_drift() {
    let record = |manifest: &Value, copy: &Value| ApplyRecord::new(&RawJson::from(manifest), manifest, copy);
    let mut conditions = Conditions::default();
    conditions.set(ApplyRecords(vec![record(&manifest(), &copy())]).to_condition(), Time::default());
    let records = ApplyRecords::read(&conditions);
    for (patch, is_current) in [
        (json!({"status": {"phase": "Up"}, "metadata": {"resourceVersion": "6", "labels": {"local": "yes"}}}), true),
        (json!({"data": {"extra": "1"}}), false),
        (json!({"metadata": {"labels": {"app": null}}}), false),
        (json!({"metadata": {"uid": "recreated"}}), false),
    ] {
        let now = record(&manifest(), &edited(copy(), patch));
        assert_eq!((records.is_up_to_date(&now), records.has_manifest_changed(&now)), (is_current, false));
    }
    assert!(records.has_manifest_changed(&record(&edited(manifest(), json!({"data": {"a": "2"}})), &copy())));
}

#[test]
fn a_record_stores_the_mutations_of_its_own_copy() {
    let mutations = Mutations::between(&manifest(), &copy());
    assert_ne!(mutations, Mutations::default());
    let record = ApplyRecord::new(&RawJson::from(&manifest()), &manifest(), &copy());
    let mut conditions = Conditions::default();
    conditions
        .set(ApplyRecords(vec![record.clone().with_mutations(mutations.clone())]).to_condition(), Time::default());
    let records = ApplyRecords::read(&conditions);
    assert!(records.is_up_to_date(&record));
    assert_eq!(records.mutations_of(&copy()), mutations);
    assert_eq!(records.mutations_of(&json!({"metadata": {"uid": "recreated"}})), Mutations::default());
}

#[test]
fn a_difference_is_named_by_its_path() {
    let differs = |patch| first_difference(&copy(), &edited(copy(), patch));
    assert_eq!(differs(json!({"status": {"a": 1}, "metadata": {"generation": 2}})), None);
    assert_eq!(differs(json!({"data": {"status": "x"}})).as_deref(), Some("/data/status"));
}

#[test]
fn a_members_broken_webhook_is_blamed_on_the_member() {
    let refusal = r#"Internal error occurred: failed calling webhook "gate.example.com": dial tcp: lookup gate.svc: no such host"#;
    let message = explain_refusal("member1", &manifest(), refusal);
    assert!(message.contains("not in Keelson") && message.ends_with(refusal) && message.len() < 900, "{message}");
    assert_eq!(explain_refusal("member1", &manifest(), "quota exceeded"), "member1 refused it: quota exceeded");
}

#[test]
fn a_secrets_values_are_hidden() {
    let secret =
        json!({"apiVersion": "v1", "kind": "Secret", "data": {"a": "aHVudGVyMgo="}, "stringData": {"b": "say \"hi\""}});
    let message = explain_refusal("m", &secret, r#"aHVudGVyMgo= is hunter2, and "say \"hi\"" is weak"#);
    assert_eq!(message, r#"m refused it: [hidden] is [hidden], and "[hidden]" is weak"#);
}
