use proptest::prelude::*;
use serde_json::{from_value, json};

use super::*;

fn policy(namespace: Option<&str>, name: &str, spec: Value) -> OverridePolicy {
    let mut policy = OverridePolicy::new(name, from_value(spec).unwrap());
    policy.metadata.namespace = namespace.map(Into::into);
    policy
}

fn pod(spec: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "shop", "name": "web"}, "spec": spec})
}

fn apply_in_m1(object: &mut Value, policies: &[OverridePolicy]) -> Result<Applied, String> {
    apply(object, &Vec::from_iter(policies), &Cluster::new("m1", Default::default())).map_err(|error| error.to_string())
}

fn overridden(mut object: Value, overriders: Value) -> Result<Value, String> {
    let policy = policy(Some("shop"), "p", json!({"overrideRules": [{"overriders": overriders}]}));
    apply_in_m1(&mut object, &[policy]).map(|_| object)
}

fn patched(spec: Value, operator: &str, path: &str, value: Value) -> Result<Value, String> {
    let plaintext = json!([{"path": path, "operator": operator, "value": value}]);
    overridden(pod(spec), json!({"plaintext": plaintext})).map(|object| object["spec"].clone())
}

/// Adds `/new: 1` to an embedded document.
fn embedded(format: &str, text: &str) -> Result<String, String> {
    let edit = json!({"fieldPath": "/spec", format: [{"subPath": "/new", "operator": "add", "value": 1}]});
    overridden(pod(text.into()), json!({"fieldOverrider": [edit]})).map(|object| object.str_at(&["spec"]).into())
}

fn appending(text: &str) -> Value {
    json!({"plaintext": [{"path": "/spec/-", "operator": "add", "value": text}]})
}

#[test]
fn policies_run_by_scope_then_specificity_then_name() {
    let selecting = |namespace, name: &str, mut selector: Value| {
        selector["apiVersion"] = "v1".into();
        selector["kind"] = "Pod".into();
        policy(namespace, name, json!({"resourceSelectors": [selector], "overriders": appending(name)}))
    };
    let policies = [
        selecting(Some("shop"), "a", json!({"name": "web"})),
        selecting(Some("shop"), "b", json!({"labelSelector": {}})),
        policy(Some("shop"), "d", json!({"overriders": appending("d")})),
        selecting(Some("shop"), "c", json!({})),
        selecting(None, "z", json!({"name": "web"})),
        selecting(None, "other-name", json!({"name": "db"})),
        policy(Some("other"), "other-namespace", json!({"overriders": appending("x")})),
        policy(None, "other-cluster", json!({"targetCluster": {"exclude": ["m1"]}, "overriders": appending("x")})),
    ];
    let mut object = pod(json!([]));
    let applied = apply_in_m1(&mut object, &policies).unwrap();
    assert_eq!(object["spec"], json!(["z", "c", "d", "b", "a"]));
    assert_eq!(applied.policies[..2], ["ClusterOverridePolicy z", "OverridePolicy shop/c"]);
    let records: Vec<Value> = serde_json::from_str(&applied.namespaced.unwrap()).unwrap();
    assert_eq!(Vec::from_iter(records.iter().map(|record| &record["policyName"])), ["a", "b", "c", "d"]);
    assert_eq!(apply_in_m1(&mut object, &policies[5..]), Ok(Applied::default()));
}

#[test]
fn only_the_next_scope_sees_a_label_that_an_override_added() {
    let labelled = json!([{"apiVersion": "v1", "kind": "Pod", "labelSelector": {"matchLabels": {"k": "v"}}}]);
    let policies = [
        policy(None, "a", json!({"overriders": {"labelsOverrider": [{"operator": "add", "value": {"k": "v"}}]}})),
        policy(None, "b", json!({"resourceSelectors": labelled, "overriders": appending("same tier")})),
        policy(Some("shop"), "c", json!({"resourceSelectors": labelled, "overriders": appending("next tier")})),
    ];
    let mut object = pod(json!([]));
    apply_in_m1(&mut object, &policies).unwrap();
    assert_eq!(object["spec"], json!(["next tier"]));
}

#[test]
fn the_annotation_has_gos_bytes() {
    let overriders = json!({
        "fieldOverrider": [{"fieldPath": "/spec/a", "json": [{"subPath": "/k", "operator": "remove"}]}],
        "plaintext": [{"path": "/spec/a", "operator": "remove"}, {"path": "/spec/b", "operator": "add", "value": "<&"}],
    });
    let policies = [policy(None, "p", json!({"overriders": overriders}))];
    let expected = concat!(
        r#"[{"policyName":"p","overriders":{"plaintext":[{"path":"/spec/a","operator":"remove","value":null},"#,
        r#"{"path":"/spec/b","operator":"add","value":"\u003c\u0026"}],"#,
        r#""fieldOverrider":[{"fieldPath":"/spec/a","json":[{"subPath":"/k","operator":"remove","value":null}]}]}}]"#,
    );
    assert_eq!(apply_in_m1(&mut pod(json!({"a": r#"{"k":1}"#})), &policies).unwrap().cluster_scoped.unwrap(), expected);
}

#[test]
fn overriders_reach_their_containers_and_plaintext_has_the_last_word() {
    let before = json!({
        "initContainers": [{"name": "app", "image": "a"}, {"name": "init", "image": "a"}],
        "containers": [{"name": "app", "image": "a", "args": ["-x", "-v", "-x"]}, {"name": "side", "image": "b"}],
    });
    let predicate = json!({"path": "/spec/initContainers/1/image"});
    let overriders = json!({
        "plaintext": [{"path": "/spec/containers/0/command/0", "operator": "replace", "value": "last"}],
        "imageOverrider": [
            {"component": "Tag", "operator": "add", "value": "1"},
            {"component": "Tag", "operator": "add", "value": "2", "predicate": predicate},
        ],
        "commandOverrider": [{"containerName": "app", "operator": "add", "value": ["first", "--eu"]}],
        "argsOverrider": [{"containerName": "app", "operator": "remove", "value": ["-x"]}],
    });
    let after = json!({
        "initContainers": [{"name": "app", "image": "a"}, {"name": "init", "image": "a:2"}],
        "containers": [
            {"name": "app", "image": "a:1", "command": ["last", "--eu"], "args": ["-v"]},
            {"name": "side", "image": "b:1"},
        ],
    });
    assert_eq!(overridden(pod(before), overriders), Ok(pod(after)));
}

#[test]
fn replacing_or_removing_an_absent_mark_does_nothing() {
    let edits = json!([
        {"operator": "add", "value": {"x.io/a": "1", "b": "1"}},
        {"operator": "replace", "value": {"x.io/a": "2", "c": "2"}},
        {"operator": "remove", "value": {"b": "", "d": ""}},
    ]);
    let object = overridden(pod(json!({})), json!({"labelsOverrider": edits, "annotationsOverrider": [edits[2]]}));
    assert_eq!(object.unwrap()["metadata"], json!({"namespace": "shop", "name": "web", "labels": {"x.io/a": "2"}}));
}

#[test]
fn indices_may_count_from_the_end() {
    for (operator, path, expected) in [
        ("add", "/spec/-1", Some(json!([1, [2], 0]))),
        ("add", "/spec/-3", Some(json!([0, 1, [2]]))),
        ("add", "/spec/2", Some(json!([1, [2], 0]))),
        ("replace", "/spec/-1/00", Some(json!([1, [0]]))),
        ("remove", "/spec/-2", Some(json!([[2]]))),
        ("add", "/spec/-4", None),
        ("add", "/spec/3", None),
        ("add", "/spec/0/a", None),
        ("replace", "/spec/-", None),
        ("remove", "/spec/2", None),
        ("remove", "/spec/-9223372036854775808", None),
    ] {
        assert_eq!(patched(json!([1, [2]]), operator, path, json!(0)).ok(), expected, "{operator} {path}");
    }
    assert_eq!(patched(json!({}), "add", "/spec/a~1b~0c~d~01", json!(0)), Ok(json!({"a/b~c~d~1": 0})));
}

#[test]
fn a_failure_names_the_policy_the_overrider_the_path_and_the_cause() {
    let failure =
        |operator, path: &str| patched(json!({"a": "hunter2"}), operator, path, json!("hunter2")).unwrap_err();
    let in_document = json!({"fieldPath": "/spec", "yaml": [{"subPath": "/b", "operator": "remove"}]});
    let image = json!({"imageOverrider": [{"component": "Tag", "operator": "remove"}]});
    for (message, expected) in [
        (failure("replace", "/spec/no/such"), r#"plaintext at /spec/no/such: "no" does not exist"#),
        (failure("add", "spec/b"), "plaintext at spec/b: the path must start with /"),
        (failure("remove", "/kind"), "plaintext at /kind: the object would be left without a kind"),
        (
            overridden(pod("a: hunter2".into()), json!({"fieldOverrider": [in_document]})).unwrap_err(),
            r#"fieldOverrider at /b in /spec: "b" does not exist"#,
        ),
        (
            embedded("json", "{\n\"a\": hunter2}").unwrap_err(),
            "fieldOverrider at /spec: the text is not valid JSON: see line 2, column 6",
        ),
        (
            embedded("yaml", "a: 1\nb: *hunter2").unwrap_err(),
            "fieldOverrider at /spec: the text is not valid YAML: see line 2, column 4",
        ),
        (
            overridden(pod(json!({"containers": [{"image": "hunter2!"}]})), image).unwrap_err(),
            "imageOverrider at /spec/containers/0/image: expected an image reference there",
        ),
        (
            overridden(pod(json!({})), json!({"fieldOverrider": [{"fieldPath": "/a"}]})).unwrap_err(),
            "spec.overrideRules[0].overriders.fieldOverrider[0]: needs exactly one of json and yaml",
        ),
    ] {
        assert_eq!(message, format!("OverridePolicy shop/p: {expected}"));
    }
}

#[test]
fn embedded_json_keeps_its_order_and_spelling() {
    let text = "\u{feff}{\r\n \"z\": [1.0, 1e3, \"a \\\" \\/<\\\\\" ],\r\n \"a&\": {\"y\": 1, \"x\": 2}}\r\n";
    assert_eq!(embedded("json", text).unwrap(), r#"{"z":[1.0,1e3,"a \" \/\u003c\\"],"a\u0026":{"y":1,"x":2},"new":1}"#);
}

/// The expected text is the output of `sigs.k8s.io/yaml` 1.6.
#[test]
fn embedded_yaml_has_gos_bytes() {
    let before = include_str!("testdata/before.yaml");
    let after = include_str!("testdata/after.yaml");
    assert_eq!(embedded("yaml", before).unwrap(), after);
    assert_eq!(embedded("yaml", &format!("\u{feff}{}---\r\n", before.replace('\n', "\r\n"))).unwrap(), after);
}

#[test]
fn a_final_block_scalar_gains_no_line_break() {
    assert_eq!(embedded("yaml", "a: |\n  é").unwrap(), "a: é\nnew: 1\n");
    assert_eq!(embedded("yaml", "a: |\n  é\n# end").unwrap(), "a: |\n  é\nnew: 1\n");
}

#[test]
fn a_document_that_would_be_damaged_or_is_beyond_the_limits_is_refused() {
    let nested = |levels| format!("{{\"a\": {}{}}}", "[".repeat(levels), "]".repeat(levels));
    let doubling = (1..40).map(|n| format!("k{n}: &k{n} [*k{0}, *k{0}]\n", n - 1));
    let doubling = format!("k0: &k0 {}\n{}", "x".repeat(100), String::from_iter(doubling));
    for (format, text, cause) in [
        ("yaml", "a: 1\n---\nb: 2".into(), "more than one document"),
        ("yaml", "a: .inf".into(), "not finite"),
        ("yaml", "a: &a [*a]".into(), "its own anchor"),
        ("yaml", doubling, "larger than 3 MiB"),
        ("yaml", nested(110), "deeper than 100"),
        ("json", nested(110), "deeper than 100"),
        ("json", " ".repeat(MAX_DOCUMENT_BYTES + 1), "larger than 3 MiB"),
    ] {
        let message = embedded(format, &text).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
    let deep = serde_json::from_str(&nested(99)).unwrap();
    assert!(patched(json!({}), "add", "/spec/a", deep).unwrap_err().contains("deeper than 100"));
}

fn any_document() -> impl Strategy<Value = Value> {
    let text = || prop_oneof![r#"[a1 :#'"\\\n\t.~|é😀-]{0,8}"#, "[ab ]{70,200}", "[a \n\t]{70,140}"];
    let leaf = prop_oneof![Just(Value::Null), any::<i64>().prop_map(Value::from), text().prop_map(Value::from)];
    leaf.prop_recursive(4, 24, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((text(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #[test]
    fn what_is_written_reads_back_the_same(document in any_document()) {
        let document = json!({"root": document});
        prop_assert_eq!(&yaml::read(&yaml::write(&document).unwrap()).unwrap(), &document);
        let compact = json::read(&format!("{document:#}")).unwrap().to_string();
        prop_assert_eq!(serde_json::from_str::<Value>(&compact).unwrap(), document);
    }
}

#[test]
fn an_override_that_multiplies_its_value_is_refused_while_it_grows() {
    let containers = vec![json!({"name": "a", "image": "app"}); 1000];
    let long = "r".repeat(300_000);
    let image = json!({"imageOverrider": [{"component": "Registry", "operator": "replace", "value": long}]});
    let args = json!({"argsOverrider": [{"containerName": "a", "operator": "add", "value": [long]}]});
    for overriders in [image, args] {
        let error = overridden(pod(json!({"containers": containers})), overriders).unwrap_err();
        assert!(error.contains("/spec/containers/10/") && error.contains("more than 3 MiB"), "{error}");
    }
    let many = Vec::from_iter((0..20).map(|n| policy(None, &format!("p{n}"), json!({"overriders": appending(&long)}))));
    assert!(apply_in_m1(&mut pod(json!([])), &many).unwrap_err().contains("larger than 3 MiB"));
}
