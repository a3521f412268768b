//! What a Widget means. `spec.size` is its replica count, `spec.config` names a ConfigMap, each member chooses
//! `spec.shard`, and `status.up` counts the replicas that run.

use k8s_openapi::ByteString;
use keelson_api::{
    config::{DependentObjectReference, InterpreterRequest, InterpreterResponse, JSON_PATCH, Operation, RequestStatus},
    work::{AggregatedStatusItem, Component},
};
use serde_json::{Value, json};

pub(crate) fn respond(request: &InterpreterRequest) -> InterpreterResponse {
    let uid = request.uid.clone();
    match interpret(request) {
        Ok(answer) => InterpreterResponse { uid, successful: true, ..answer },
        // A refusal goes in the body of a 200, and its message becomes a Warning event on the Widget.
        Err(message) => {
            let status = Some(RequestStatus { code: 422, message: message.into() });
            InterpreterResponse { uid, status, ..Default::default() }
        }
    }
}

fn interpret(request: &InterpreterRequest) -> Result<InterpreterResponse, &'static str> {
    let widget = &request.object;
    let size = || count(&widget["spec"]["size"]).ok_or("spec.size must be a whole number");
    let up = count(&widget["status"]["up"]);
    let mut answer = InterpreterResponse::default();
    match request.operation {
        Operation::InterpretReplica => answer.replicas = Some(size()?),
        Operation::InterpretComponent => {
            answer.components.push(Component { name: "widget".into(), replicas: size()?, replica_requirements: None });
        }
        Operation::ReviseReplica => answer = set("/spec/size", json!(request.replicas.ok_or("replicas is missing")?)),
        Operation::Retain => {
            if let Some(shard) = request.observed_object.as_ref().and_then(|copy| copy.pointer("/spec/shard")) {
                answer = set("/spec/shard", shard.clone());
            }
        }
        Operation::InterpretStatus => answer.raw_status = Some(json!({"up": up.unwrap_or(0)})),
        Operation::InterpretHealth => answer.healthy = Some(up == Some(size()?)),
        Operation::AggregateStatus => {
            let total: i64 = request.aggregated_status.iter().filter_map(reported_up).map(i64::from).sum();
            answer = set("/status", json!({"up": total}));
        }
        Operation::InterpretDependency => {
            answer.dependencies.extend(widget["spec"]["config"].as_str().map(|name| DependentObjectReference {
                api_version: "v1".into(),
                kind: "ConfigMap".into(),
                namespace: request.namespace.clone(),
                name: name.into(),
                label_selector: None,
            }));
        }
    }
    Ok(answer)
}

fn count(value: &Value) -> Option<i32> {
    value.as_i64()?.try_into().ok()
}

/// A cluster has no status until its copy has reported one.
fn reported_up(report: &AggregatedStatusItem) -> Option<i32> {
    count(&report.status.as_ref()?.parse::<Value>().ok()?["up"])
}

/// Sets a field whether or not it exists, since JSON patch's `add` also replaces.
fn set(path: &str, value: Value) -> InterpreterResponse {
    let patch = json!([{"op": "add", "path": path, "value": value}]).to_string();
    InterpreterResponse {
        patch: Some(ByteString(patch.into())),
        patch_type: Some(JSON_PATCH.into()),
        ..Default::default()
    }
}
