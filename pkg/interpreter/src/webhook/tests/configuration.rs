use super::*;

fn rules(operations: &[&str], group: &str, version: &str, kind: &str) -> Value {
    json!({"rules": [{"operations": operations, "apiGroups": [group], "apiVersions": [version], "kinds": [kind]}]})
}

#[tokio::test]
async fn a_rule_matches_on_operation_group_version_and_kind() {
    let (hub, server) = Hub::served_by(as_widget).await;
    for (rules, size) in [
        (rules(&["Retain", "InterpretReplica"], "example.com", "v1", "Widget"), Some(6)),
        (rules(&["Retain"], "*", "*", "*"), None),
        (rules(&["*"], "", "*", "*"), None),
        (rules(&["*"], "*", "v2", "*"), None),
        (rules(&["*"], "*", "*", "widget"), None),
        (json!({"rules": null}), None),
    ] {
        hub.configure("widgets", [hub.hook(server.address.port(), rules.clone())]);
        assert_eq!(hub.size().await, Ok(size), "{rules}");
    }
}

/// The joined name is what is compared, and `-` sorts before `/`.
#[tokio::test]
async fn the_least_configuration_and_hook_is_the_only_one_called() {
    let hub = Hub::new();
    let hook = |name: &str| hub.hook(1, json!({"name": name, "timeoutSeconds": 0}));
    hub.configure("a", [hook("z"), hook("y")]);
    hub.configure("a-b", [hook("z")]);
    hub.configure("b", [hook("a")]);
    for (least, configuration) in [("a-b/z", "a-b"), ("a/y", "a"), ("b/a", "b")] {
        let error = hub.size().await.unwrap_err();
        assert!(error.starts_with(&format!("webhook {least} failed")), "{error}");
        hub.webhooks.configure(configuration, None);
    }
    assert_eq!(hub.size().await, Ok(None));
}

#[tokio::test]
async fn an_invalid_hook_fails_in_place_of_the_built_in_rule() {
    let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "spec": {"replicas": 3}});
    let config = |config: Value| json!({"clientConfig": config});
    let url = |url: &str| (config(json!({"service": null, "url": url})), "clientConfig.url must give an https URL");
    let hub = Hub::new();
    for (edits, problem) in [
        (json!({"interpreterContextVersions": ["v2"]}), "interpreterContextVersions must list v1alpha1"),
        (json!({"timeoutSeconds": -1}), "timeoutSeconds must be from 1 to 30, not -1"),
        (json!({"timeoutSeconds": 31}), "timeoutSeconds must be from 1 to 30, not 31"),
        (rules(&["InterpretReplica", "Prune"], "*", "*", "*"), r#"rules[0].operations: "Prune" is not one of"#),
        (config(json!({"service": null})), "clientConfig has neither a url nor a service"),
        (config(json!({"service": {"port": 65536}})), "clientConfig.service.port must be from 1 to 65535"),
        (config(json!({"service": {"name": "a/b"}})), "clientConfig.service must have the name"),
        (config(json!({"service": {"path": "/a?b"}})), "clientConfig.service must give an https URL"),
        (config(json!({"caBundle": "bm90IFBFTQ=="})), "clientConfig.caBundle is not PEM"),
        (config(json!({"caBundle": "!"})), "clientConfig.caBundle is not PEM"),
        url("http://hooks.invalid"),
        url("https://me:hunter2@hooks.invalid:1"),
        url("https://hooks.invalid/?token=hunter2"),
        url("https://hooks.invalid/#a"),
        url("https://hooks.invalid:99999"),
        url(""),
    ] {
        hub.configure("widgets", [hub.hook(1, edits)]);
        let error = hub.size_of(&deployment).await.unwrap_err();
        assert!(
            error.starts_with(&format!("webhook widgets/all.example.com failed: it is invalid: {problem}")),
            "{error}"
        );
        assert!(!error.contains("hunter2"));
        assert_eq!(hub.webhooks.configuration_errors(), [("widgets".into(), error)]);
    }
    hub.webhooks.configure("widgets", None);
    assert_eq!((hub.size_of(&deployment).await, hub.webhooks.configuration_errors()), (Ok(Some(3)), vec![]));
}

#[tokio::test]
async fn hooks_that_share_a_name_fail_for_the_rules_of_both() {
    let hub = Hub::new();
    hub.configure("widgets", [hub.hook(1, json!({})), hub.hook(1, json!({"rules": null}))]);
    assert!(hub.size().await.unwrap_err().ends_with("has the same name"));
}

#[test]
fn a_change_concerns_the_kinds_of_the_old_and_the_new_rules() {
    let hub = Hub::new();
    for (kind, recorded) in
        [("Widget", &[true][..]), ("Widget", &[]), ("Gadget", &[true]), ("Gizmo", &[false]), ("*", &[true])]
    {
        hub.configure("widgets", [hub.hook(1, rules(&["Retain"], "*", "*", kind))]);
        assert_eq!(hub.take_changes(), recorded, "{kind}");
    }
    for (service, recorded) in [("hook", &[true][..]), ("other", &[])] {
        hub.webhooks.service_changed(&Key::new("ns", service));
        assert_eq!(hub.take_changes(), recorded, "{service}");
    }
    hub.webhooks.configure("widgets", None);
    assert_eq!(hub.take_changes(), [true]);
}
