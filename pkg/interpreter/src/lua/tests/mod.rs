mod dialect;
mod language;
mod limits;
mod operations;
mod round_trip;

use std::sync::Arc;

use keelson_api::config::ResourceInterpreterCustomization;
use serde_json::{Value, json};

use super::Scripts;
use crate::Interpreter;

fn widget(spec: Value) -> Value {
    let metadata = json!({"name": "one", "namespace": "shop"});
    json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": metadata, "spec": spec})
}

/// A customization with one script, under `field`, for the kind of `like`.
fn customization(name: &str, like: &Value, field: &str, script: &str) -> ResourceInterpreterCustomization {
    let target = json!({"apiVersion": like["apiVersion"], "kind": like["kind"]});
    let spec = json!({"target": target, "customizations": {field: {"luaScript": script}}});
    ResourceInterpreterCustomization::new(name, serde_json::from_value(spec).unwrap())
}

fn with_scripts(scripts: &Arc<Scripts>) -> Interpreter {
    Interpreter::built_in().preceded_by(scripts.clone())
}

/// An interpreter with one script for Widgets, in the customization `widgets`.
fn scripted(field: &str, script: &str) -> Interpreter {
    let scripts = Arc::new(Scripts::default());
    scripts.set(&customization("widgets", &widget(json!({})), field, script));
    with_scripts(&scripts)
}

/// Runs `body` as `ReflectStatus(object)`, which can return any map. The body starts on line 1.
async fn run(body: &str) -> Result<Value, String> {
    let interpreter = scripted("statusReflection", &format!("function ReflectStatus(object) {body}\nend"));
    let status = interpreter.reflect_status(&widget(json!({"size": 2}))).await.map_err(|error| error.to_string());
    status.map(Option::unwrap).map_err(|error| {
        error.strip_prefix("the InterpretStatus script of customization widgets failed: ").expect(&error).into()
    })
}
