use std::fs;

use serde_json::{Value, json};

use super::*;
use crate::cli::{self, Command};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/interpreter");

/// `@name` stands for an example, and `@` for a file that holds `text`.
async fn interpret(line: &str, text: &str) -> (String, Result<(), String>) {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    let words = line.split(' ').map(|word| match word.strip_prefix('@') {
        Some("") => file.path().display().to_string(),
        Some(example) => format!("{EXAMPLES}/{example}.yaml"),
        None => word.into(),
    });
    let parsed = cli::parse(["keelson".into(), "interpret".into()].into_iter().chain(words)).unwrap();
    let Command::Interpret(args) = parsed.command else { unreachable!() };
    let mut report = Vec::new();
    let outcome = execute(args, &mut report).await;
    (report.join("\n"), outcome.map_err(|error| format!("{error:#}")))
}

fn customization(customizations: Value) -> String {
    let spec = json!({"target": {"apiVersion": "example.com/v1", "kind": "Widget"}, "customizations": customizations});
    let api_version = "config.karmada.io/v1alpha1";
    let kind = "ResourceInterpreterCustomization";
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "mine"}, "spec": spec}).to_string()
}

#[tokio::test]
async fn every_operation_runs_on_the_example() {
    let cases = [
        ("interpretReplica --desired-file @widget", "", json!(6)),
        ("InterpretComponent --desired-file @widget", "/0/replicas", json!(6)),
        ("revisereplica --desired-file @widget --desired-replica 2", "/spec/size", json!(2)),
        ("retain --desired-file @widget --observed-file @widget-in-member", "/spec/shard", json!("a")),
        ("interpretStatus --observed-file @widget-in-member", "", json!({"up": 2})),
        ("interpretHealth --observed-file @widget-in-member", "", json!(true)),
        ("aggregateStatus --desired-file @widget --status-file @statuses", "/status", json!({"up": 5})),
        ("interpretDependency --observed-file @widget", "/0/name", json!("settings")),
    ];
    for (line, pointer, expected) in cases {
        let (printed, outcome) = interpret(&format!("-f @customization --operation {line}"), "").await;
        assert_eq!(outcome, Ok(()), "{line}");
        assert!(printed.lines().next().unwrap().ends_with("script of customization widgets."), "{printed}");
        let results: Vec<Value> = serde_saphyr::from_multiple(&printed).unwrap();
        assert_eq!(results[0].pointer(pointer), Some(&expected), "{printed}");
    }
    assert_eq!(interpret("--check -f @customization", "").await.1, Ok(()));
}

#[tokio::test]
async fn the_answer_says_which_rule_gave_it() {
    let cases = [
        (
            "apps/v1, kind: Deployment",
            "# Answered by a built-in rule.\n---\n# [1/2] replica:\n3\n---\n# [2/2] requires:\nnull",
        ),
        ("apps.kruise.io/v1alpha1, kind: CloneSet", "# Answered by a bundled rule.\n---\n# [1/2] replica:\n3\n"),
        ("example.com/v2, kind: Widget", "# example.com/v2 Widget has no rule for InterpretReplica"),
    ];
    for (kind, start) in cases {
        let object = format!("{{apiVersion: {kind}, spec: {{replicas: 3}}}}");
        let (printed, _) = interpret("-f @customization --operation interpretReplica --observed-file @", &object).await;
        assert!(printed.starts_with(start), "{printed}");
    }
}

#[tokio::test]
async fn a_check_reports_every_script_and_fails_on_any_fault() {
    let scripts = customization(json!({
        "retention": {"luaScript": "function Retain(desired)\n  return desired +\nend"},
        "replicaResource": {"luaScript": "function getReplicas() end"},
        "healthInterpretation": {"luaScript": "function InterpretHealth() end"},
    }));
    let (printed, outcome) = interpret("--check -f @", &scripts).await;
    assert_eq!(outcome, Err("the check found 2 faults".into()));
    for line in [
        ":1: mine, for example.com/v1 Widget",
        "Retain               ERROR: line 3: unexpected symbol near 'end'",
        "InterpretReplica     ERROR: it defines no global function GetReplicas",
        "InterpretHealth      PASS",
        "ReviseReplica        UNSET",
    ] {
        assert!(printed.contains(line), "{printed}");
    }
}

#[tokio::test]
async fn a_mistake_is_named() {
    let empty = customization(json!({}));
    let failing = customization(json!({"healthInterpretation": {"luaScript": "\nerror('no')"}}));
    let cases = [
        ("--check -f @", empty.replace("Widget", ""), "spec.target.kind must be set"),
        ("--check -f @", customization(json!({"retain": {"luaScript": ""}})), r#"unknown field "retain""#),
        ("--check -f @", customization(json!({"retention": {"script": ""}})), "missing field `luaScript`"),
        ("--check -f @", empty.repeat(2), "the name mine is also used at"),
        ("--check -f @", "# nothing".into(), "holds no object"),
        ("--check -f @widget", "".into(), r#"not "example.com/v1" and "Widget""#),
        ("--check -f @absent", "".into(), "absent.yaml: No such file"),
        ("--check", "".into(), "needs --filename"),
        ("-f @ --edit", empty.clone(), "--edit is not supported"),
        ("-f @", empty.clone(), "pass --operation"),
        ("-f - --operation retain --desired-file -", "".into(), "only one file"),
        ("--operation retain --desired-file @widget", "".into(), "needs both"),
        ("--operation interpretHealth", "".into(), "needs one object"),
        ("--operation interpretHealth --observed-file @statuses", "".into(), "expected one object, and found 2"),
        ("--operation interpretHealth --observed-file @", "kind: Pod".into(), ":1: the object has no apiVersion"),
        ("--operation interpretHealth --observed-file @widget -f @", failing, "customization mine failed: line 2: no"),
    ];
    for (line, text, expected) in cases {
        let (printed, outcome) = interpret(line, &text).await;
        let message = printed + &outcome.unwrap_err();
        assert!(message.contains(expected), "{line}: {message}");
    }
}
