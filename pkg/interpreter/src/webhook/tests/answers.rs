use base64::{Engine, engine::general_purpose::STANDARD};
use keelson_api::{
    config::Operation::{self, *},
    work::{AggregatedStatusItem, Health},
};

use super::{server::response, *};
use crate::{Dependency, Reports};

async fn answering(fields: Value) -> (Hub, Server) {
    Hub::served_by(move |request| Reply::Body(response(request, &fields))).await
}

fn patch(steps: Value) -> Value {
    json!({"patchType": "JSONPatch", "patch": STANDARD.encode(steps.to_string())})
}

fn reports(items: &[AggregatedStatusItem]) -> Reports<'_> {
    Reports { items, settled: true, counting: Default::default() }
}

async fn error_of(hub: &Hub, operation: Operation, object: &Value) -> String {
    let interpreter = &hub.interpreter;
    let error = match operation {
        InterpretReplica => interpreter.replicas(object).await.err(),
        InterpretComponent => interpreter.components(object).await.err(),
        ReviseReplica => interpreter.revise_replicas(object, 2).await.err(),
        Retain => interpreter.retain(object.clone(), object).await.err(),
        InterpretStatus => interpreter.reflect_status(object).await.err(),
        InterpretHealth => interpreter.health(object).await.err(),
        AggregateStatus => interpreter.aggregate_status(object, &reports(&[])).await.err(),
        InterpretDependency => interpreter.dependencies(object).await.err(),
    };
    error.map(|error| error.to_string()).unwrap_or_default()
}

#[tokio::test]
async fn the_example_answers_all_eight_operations() {
    let (Hub { interpreter, .. }, _server) = Hub::served_by(as_widget).await;
    let template = widget("a");
    let mut copy = widget("a");
    json_patch::merge(&mut copy, &json!({"spec": {"size": 2, "shard": "x"}, "status": {"up": 2, "noise": 1}}));
    assert_eq!(interpreter.replicas(&template).await.unwrap().unwrap().count, 6);
    assert_eq!(interpreter.components(&template).await.unwrap().unwrap()[0].replicas, 6);
    assert_eq!(interpreter.revise_replicas(&template, 0).await.unwrap().unwrap()["spec"]["size"], 0);
    assert_eq!(interpreter.retain(template.clone(), &template).await.unwrap(), template);
    let retained = interpreter.retain(template.clone(), &copy).await.unwrap();
    assert_eq!(retained["spec"], json!({"size": 6, "config": "settings", "shard": "x"}));
    assert_eq!(interpreter.reflect_status(&copy).await.unwrap(), Some(json!({"up": 2})));
    assert_eq!(interpreter.health(&copy).await.unwrap(), Health::Healthy);
    assert_eq!(interpreter.health(&template).await.unwrap(), Health::Unhealthy);
    let items = [Some(json!({"up": 3})), None, Some(json!({"up": 1}))]
        .map(|status| AggregatedStatusItem { status: status.as_ref().map(Into::into), ..Default::default() });
    assert_eq!(interpreter.aggregate_status(&template, &reports(&items)).await.unwrap(), Some(json!({"up": 4})));
    let needed = json!([{"apiVersion": "v1", "kind": "ConfigMap", "namespace": "ns", "name": "settings"}]);
    assert_eq!(
        interpreter.dependencies(&template).await.unwrap(),
        serde_json::from_value::<Vec<Dependency>>(needed).unwrap()
    );
}

#[tokio::test]
async fn a_request_has_karmadas_form() {
    let (hub, server) = Hub::served_by(as_widget).await;
    hub.interpreter.retain(widget("a"), &widget("b")).await.unwrap();
    let (head, body) = server.seen.lock().requests.remove(0);
    assert!(head.starts_with("POST /interpret?timeout=30s HTTP/1.1\r\n"), "{head}");
    assert!(head.contains(&format!("host: hook.ns.svc:{}\r\n", server.address.port())), "{head}");
    assert!(head.contains("content-type: application/json\r\n"), "{head}");
    let request = json!({
        "uid": body["request"]["uid"].as_str().unwrap(), "operation": "Retain", "replicas": 0,
        "kind": {"group": "example.com", "version": "v1", "kind": "Widget"}, "namespace": "ns", "name": "a",
        "object": widget("a"), "observedObject": widget("b"),
    });
    let kind = "ResourceInterpreterContext";
    assert_eq!(body, json!({"apiVersion": "config.karmada.io/v1alpha1", "kind": kind, "request": request}));
}

#[tokio::test]
async fn an_empty_answer_is_an_answer() {
    let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "status": {"replicas": 1}, "spec": {
        "replicas": 3, "template": {"spec": {"serviceAccountName": "built-in-rule"}},
    }});
    let nulls = json!({"patch": null, "patchType": null, "dependencies": null, "components": null, "status": null});
    for fields in [json!({}), nulls, patch(json!([])), patch(json!(null))] {
        let (Hub { interpreter, .. }, _server) = answering(fields).await;
        assert_eq!(interpreter.revise_replicas(&deployment, 1).await.unwrap().unwrap(), deployment);
        assert_eq!(interpreter.aggregate_status(&deployment, &reports(&[])).await.unwrap(), None);
        assert_eq!(interpreter.dependencies(&deployment).await.unwrap(), []);
        assert_eq!(interpreter.components(&deployment).await.unwrap(), Some(vec![]));
    }
}

#[tokio::test]
async fn nulls_are_absent_fields_except_in_a_status() {
    let dependency = json!({"apiVersion": "v1", "kind": "Secret", "name": "a", "namespace": null});
    let (hub, _server) = answering(json!({"dependencies": [dependency], "rawStatus": {"a": null}})).await;
    assert_eq!(hub.interpreter.dependencies(&widget("a")).await.unwrap()[0].namespace, "");
    assert_eq!(hub.interpreter.reflect_status(&widget("a")).await.unwrap(), Some(json!({"a": null})));
}

#[tokio::test]
async fn a_bad_answer_names_the_hook_the_address_and_the_cause() {
    let set = |path: &str, value: Value| patch(json!([{"op": "add", "path": path, "value": value}]));
    let copies = |to: fn(usize) -> String| {
        patch((0..110).map(|step| json!({"op": "copy", "from": "/spec", "path": to(step)})).collect())
    };
    let needs = |dependency: Value| json!({"dependencies": [dependency]});
    let selector = json!({"matchExpressions": [{"key": "a", "operator": "in", "values": ["b"]}]});
    #[rustfmt::skip]
    let cases = [
        (InterpretReplica, json!({"uid": "other", "replicas": 1}), "response.uid is not the uid of the request"),
        (InterpretReplica, json!({"successful": false}), "it refused, and gave no reason"),
        (InterpretReplica, json!({"successful": null, "status": {"code": 400, "message": "a\nb"}}), "it refused with code 400: a b"),
        (InterpretReplica, json!({}), "the answer has no response.replicas"),
        (InterpretReplica, json!({"replicas": -1}), "the replica count is negative: -1"),
        (InterpretReplica, json!({"replicas": "6"}), "response.replicas is malformed: invalid type"),
        (InterpretReplica, json!({"replicas": 1_u64 << 31}), "response.replicas is malformed: invalid value"),
        (InterpretReplica, json!({"replicas": 1, "replicaRequirements": {"resourceRequest": {"cpu": "lots"}}}), "is not a quantity"),
        (InterpretComponent, json!({"components": [{"name": "a", "replicas": -2}]}), "components[0]: the replica count is negative"),
        (InterpretHealth, json!({}), "the answer has no response.healthy"),
        (InterpretStatus, json!({"rawStatus": null}), "the answer has no response.rawStatus"),
        (InterpretStatus, json!({"rawStatus": [1]}), "the status is not an object"),
        (InterpretDependency, needs(json!({"kind": "Secret", "name": "a"})), "dependencies[0]: it has no apiVersion"),
        (InterpretDependency, needs(json!({"apiVersion": "v1", "name": "a"})), "dependencies[0]: it has no kind"),
        (InterpretDependency, needs(json!({"apiVersion": "v1", "kind": "Secret"})), "neither a name nor a labelSelector"),
        (InterpretDependency, needs(json!({"apiVersion": "v1", "kind": "Secret", "labelSelector": selector})), "matchExpressions[0]: expected In"),
        (ReviseReplica, json!({"patch": "W10="}), "response.patchType must be JSONPatch"),
        (ReviseReplica, json!({"patch": "e30=", "patchType": "MergePatch"}), "response.patchType must be JSONPatch"),
        (ReviseReplica, json!({"patchType": "JSONPatch"}), "but no response.patch"),
        (ReviseReplica, json!({"patch": "[]", "patchType": "JSONPatch"}), "response.patch is malformed"),
        (ReviseReplica, json!({"patch": "Ww==", "patchType": "JSONPatch"}), "response.patch does not hold JSON"),
        (ReviseReplica, patch(json!([{"op": "scale"}])), "response.patch is not a JSON patch"),
        (ReviseReplica, set("/no/where", json!(1)), "step 0 of response.patch, at /no/where, failed: path is invalid"),
        (ReviseReplica, set("/kind", json!("Gadget")), "the object's kind was changed"),
        (ReviseReplica, set("", json!(7)), "the object's apiVersion was changed"),
        (Retain, set("/metadata/name", json!("b")), "the object's metadata.name was changed"),
        (Retain, patch(json!([{"op": "remove", "path": "/metadata/namespace"}])), "the object's metadata.namespace was changed"),
        (Retain, copies(|step| format!("/spec/{step}")), "the patch copies more than 8 MiB"),
        (Retain, copies(|_| "/spec/inner".into()), "would nest more than 100 levels deep"),
        (AggregateStatus, set("/metadata/name", json!("b")), "the object's metadata.name was changed"),
        (AggregateStatus, set("/status", json!("up")), "the status is not an object"),
    ];
    for (operation, fields, cause) in cases {
        let (hub, server) = answering(fields).await;
        let error = error_of(&hub, operation, &widget("a")).await;
        assert!(error.starts_with(&failure(&server, &format!("{operation}: "))), "{cause}: {error}");
        assert!(error.contains(cause), "{cause}: {error}");
        assert_eq!(error_of(&hub, operation, &widget("a")).await, error);
        assert_eq!(server.calls(), 2, "{cause} is no outage");
    }
}

#[tokio::test]
async fn what_is_not_an_answer_names_the_cause() {
    let not_json = "InterpretReplica: the answer is not JSON, or nests more than 127 levels deep";
    let broken = "the connection ended without a whole HTTP answer";
    let redirect = "HTTP/1.1 307 x\r\nlocation: /elsewhere\r\n\r\n";
    for (reply, text, cause) in [
        (Reply::Body as fn(_) -> _, "<html>".to_owned(), not_json),
        (Reply::Body, "[".repeat(100_000), not_json),
        (Reply::Body, "[]".into(), "InterpretReplica: the answer has no response"),
        (Reply::Body, " ".repeat((8 << 20) + 1), "the answer is larger than 8 MiB"),
        (Reply::Raw, "HTTP/1.1 500 x\r\n\r\n".into(), "it answered with HTTP status 500 Internal Server Error"),
        (Reply::Raw, redirect.into(), "it answered with HTTP status 307 Temporary Redirect"),
        (Reply::Raw, "HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\n{".into(), broken),
        (Reply::Raw, "SSH-2.0\r\n".into(), broken),
        (Reply::Raw, String::new(), broken),
    ] {
        let (hub, server) = Hub::served_by(move |_| reply(text.clone())).await;
        assert_eq!(hub.size().await, Err(failure(&server, cause)));
    }
}

#[tokio::test]
async fn an_answer_may_fill_the_limit_and_end_with_the_connection() {
    let (hub, _server) = Hub::served_by(|request| {
        let body = response(request, &json!({"replicas": 4}));
        Reply::Raw(format!("HTTP/1.0 200 OK\r\n\r\n{}{body}", " ".repeat((8 << 20) - body.len())))
    })
    .await;
    assert_eq!(hub.size().await, Ok(Some(4)));
}

#[tokio::test]
async fn a_refusal_is_short_and_the_same_each_time() {
    let (hub, server) = Hub::served_by(|request| {
        let message = format!("{} {}", request["uid"].as_str().unwrap(), "é".repeat(9000));
        Reply::Body(response(request, &json!({"successful": false, "status": {"message": message}})))
    })
    .await;
    let cause = format!("InterpretReplica: it refused: <uid> {}", "é".repeat(494));
    assert_eq!(hub.size().await, Err(failure(&server, &cause)));
}

#[tokio::test]
async fn no_error_quotes_a_secret() {
    for fields in [
        json!({"successful": false, "status": {"message": "hunter2"}}),
        json!({"replicas": "hunter2"}),
        patch(json!(["hunter2"])),
        patch(json!([{"op": "remove", "path": "/hunter2"}])),
    ] {
        let (hub, _server) = answering(fields).await;
        for (kind, is_quoted) in [("ConfigMap", true), ("Secret", false)] {
            let error = error_of(&hub, Retain, &json!({"apiVersion": "v1", "kind": kind})).await;
            assert_eq!((error.contains("hunter2"), error.contains("withheld")), (is_quoted, !is_quoted), "{error}");
        }
    }
}
