use super::*;

fn object(spec: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"uid": "copy"}, "spec": spec})
}

fn entry(spec: Value) -> Value {
    json!({"apiVersion": "v1", "fieldsV1": {"f:spec": spec}})
}

/// The spec of an update, for a copy that has no record.
fn by_owners(desired: Value, copy: Value, owned: Value) -> Value {
    with_member_fields(&object(desired), &object(copy), &[entry(owned)], &Mutations::default())["spec"].take()
}

fn named(names: &[&str]) -> Value {
    names.iter().map(|name| json!({"name": name})).collect()
}

fn owning(names: &[&str]) -> Value {
    names.iter().map(|name| (format!("k:{}", json!({"name": name})), json!({".": {}, "f:name": {}}))).collect()
}

#[test]
fn only_a_field_that_nobody_owns_stays() {
    let copy = json!({"edited": 1, "removed": 1, "class": "local", "inner": {"a": 1, "defaulted": 1}});
    let owned = json!({"f:edited": {}, "f:removed": {}, "f:inner": {".": {}, "f:a": {}}});
    assert_eq!(
        by_owners(json!({"edited": 2, "inner": {"a": 2}}), copy.clone(), owned.clone()),
        json!({"edited": 2, "class": "local", "inner": {"a": 2, "defaulted": 1}})
    );
    assert_eq!(by_owners(json!({"class": "chosen"}), copy, owned), json!({"class": "chosen"}));
}

#[test]
fn an_atomic_value_is_the_hubs_whole_even_when_it_is_emptied() {
    let copy = json!({"selector": {"a": "1", "b": "2"}, "args": ["a", "b"]});
    for desired in [json!({"selector": {"a": "1"}, "args": ["a"]}), json!({"selector": {}, "args": []}), json!({})] {
        assert_eq!(by_owners(desired.clone(), copy.clone(), json!({"f:selector": {}, "f:args": {}})), desired);
    }
}

#[test]
fn a_structure_that_was_sent_empty_keeps_what_admission_put_in_it() {
    let copy = json!({"resources": {"requests": {"cpu": "100m"}}});
    assert_eq!(by_owners(json!({"resources": {}}), copy.clone(), json!({"f:resources": {}})), copy);
}

#[test]
fn a_custom_resources_atomic_field_can_be_emptied_whatever_its_name() {
    for (had, emptied) in [(named(&["a"]), json!([])), (json!({"a": 1}), json!({}))] {
        let widget = |resources| json!({"apiVersion": "example.com/v1", "spec": {"resources": resources}});
        let entries = [json!({"apiVersion": "example.com/v1", "fieldsV1": {"f:spec": {"f:resources": {}}}})];
        let desired = widget(emptied);
        assert_eq!(with_member_fields(&desired, &widget(had), &entries, &Mutations::default()), desired);
    }
}

#[test]
fn an_object_includes_another_if_it_has_all_of_its_values() {
    let whole = object(json!({"image": "mirror/app", "env": named(&["a", "b"]), "more": 1}));
    for (part, expected) in [
        (json!({"image": "mirror/app", "env": named(&["b", "a"])}), true),
        (json!({"image": "app"}), false),
        (json!({"env": named(&["a", "c"])}), false),
        (json!({"other": 1}), false),
    ] {
        assert_eq!(includes_content(&whole, &object(part.clone())), expected, "{part}");
    }
}

#[test]
fn injected_items_keep_their_places_among_the_hubs() {
    let copy = json!({"env": named(&["first", "a", "middle", "b", "last"])});
    for (desired, expected) in [
        (&["a", "b"][..], &["first", "a", "middle", "b", "last"][..]),
        (&["new", "b"], &["first", "middle", "new", "b", "last"]),
        (&["b", "a"], &["first", "b", "last", "a", "middle"]),
    ] {
        let merged = by_owners(json!({"env": named(desired)}), copy.clone(), json!({"f:env": owning(&["a", "b"])}));
        assert_eq!(merged["env"], named(expected));
    }
}

#[test]
fn the_members_entries_outlast_the_last_of_the_hubs() {
    let copy = json!({"env": named(&["hub", "injected"]), "labels": {"hub": "1", "injected": "1"}});
    let owned = json!({"f:env": owning(&["hub"]), "f:labels": {".": {}, "f:hub": {}}});
    assert_eq!(by_owners(json!({}), copy, owned), json!({"env": named(&["injected"]), "labels": {"injected": "1"}}));
}

#[test]
fn a_list_that_admission_made_is_merged_only_if_kubernetes_merges_it() {
    let lists = |names| json!({"env": named(names), "workers": named(names)});
    assert_eq!(
        by_owners(lists(&["hub"]), lists(&["default"]), json!({"f:other": {}})),
        json!({"env": named(&["default", "hub"]), "workers": named(&["hub"])})
    );
}

#[test]
fn without_managed_fields_nothing_counts_as_unowned() {
    let desired = object(json!({"a": 1}));
    assert_eq!(with_member_fields(&desired, &object(json!({"a": 1, "b": 1})), &[], &Mutations::default()), desired);
}

#[test]
fn a_recorded_mutation_stays_until_the_hub_or_somebody_else_edits_that_value() {
    let spec = |image: &str, keys: &[&str]| json!({"image": image, "tolerations": Value::from_iter(keys.iter().map(|key| json!({"key": key})))});
    let created = spec("mirror/app:1", &["a", "gpu"]);
    let mutations = Mutations::between(&object(spec("app:1", &["a"])), &object(created.clone()));
    let entries = [entry(json!({"f:image": {}, "f:tolerations": {}}))];
    for (desired, copy, expected) in [
        (spec("app:1", &["a"]), created.clone(), created.clone()),
        (spec("app:2", &["a", "b"]), created.clone(), spec("app:2", &["a", "gpu", "b"])),
        (spec("app:1", &["b"]), created.clone(), spec("mirror/app:1", &["b", "gpu"])),
        (json!({"image": "app:1"}), created.clone(), spec("mirror/app:1", &["gpu"])),
        (spec("app:1", &["a"]), spec("drift", &["a", "gpu", "drift"]), spec("app:1", &["a", "gpu"])),
    ] {
        let desired = object(desired);
        let merged = with_member_fields(&desired, &object(copy), &entries, &mutations);
        assert_eq!(merged["spec"], expected);
        // The next record is made from this update, and gives the same result again.
        assert_eq!(with_member_fields(&desired, &merged, &entries, &Mutations::between(&desired, &merged)), merged);
    }
}

#[test]
fn a_record_keeps_no_field_that_has_an_owner() {
    // The server derives the alias before it credits the fields, so that it goes with the name.
    let copy = object(json!({"serviceAccountName": "a", "serviceAccount": "a"}));
    let mutations = Mutations::between(&object(json!({"serviceAccountName": "a"})), &copy);
    let entries = [entry(json!({"f:serviceAccountName": {}, "f:serviceAccount": {}}))];
    assert_eq!(with_member_fields(&object(json!({})), &copy, &entries, &mutations)["spec"], json!({}));
}

#[test]
fn a_dropped_field_and_a_secrets_string_data_are_no_mutations() {
    assert_eq!(Mutations::between(&object(json!({"unknown": 1})), &object(json!({}))), Mutations::default());
    let sent = json!({"data": {"a": "MQ=="}, "stringData": {"a": "2"}});
    assert_eq!(Mutations::between(&sent, &json!({"data": {"a": "Mg=="}})), Mutations::default());
}

#[test]
fn a_container_that_was_resized_in_place_keeps_its_size() {
    let sized = |cpu| json!({"containers": [{"name": "app", "resources": {"requests": {"cpu": cpu}}}]});
    let mut resize = entry(json!({"f:containers": {r#"k:{"name":"app"}"#: {"f:resources": {}}}}));
    resize["subresource"] = "resize".into();
    let entries = [entry(json!({"f:containers": owning(&["app"])})), resize];
    let copy = object(sized("2"));
    assert_eq!(with_member_fields(&object(sized("1")), &copy, &entries, &Mutations::default()), copy);
}

#[test]
fn an_edit_that_leaves_nothing_out_needs_no_managed_fields() {
    let workload = |containers| json!({"kind": "Deployment", "spec": {"containers": containers}});
    let copy = workload(json!([{"name": "app", "image": "app:1"}]));
    assert!(!needs_managed_fields(&workload(json!([{"name": "app", "image": "app:2"}, {"name": "new"}])), &copy));
    assert!(needs_managed_fields(&workload(json!([{"name": "app"}])), &copy));
    assert!(needs_managed_fields(&workload(json!([{"name": "other", "image": "app:1"}])), &copy));
}
