use proptest::prelude::*;

use super::*;

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<u64>().prop_map(Value::from),
        // Neighbours that share a float, and whole floats.
        (-2..3i64).prop_map(|step| json!((1 << 53) + step)),
        (-2..3).prop_map(|whole| json!(f64::from(whole))),
        any::<f64>().prop_map(Value::from),
        any::<String>().prop_map(Value::from),
    ];
    leaf.prop_recursive(5, 60, 5, |inner| {
        let key = prop_oneof![any::<String>(), "[12.:*\\\\\0]{0,2}"];
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Value::from),
            prop::collection::vec((key, inner), 0..5).prop_map(Value::from_iter),
        ]
    })
}

/// Touches the maps of an object down to some depth, so that they are filled. The others are not converted at all.
const VISIT: &str = "function visit(value, depth)
    for _, inner in pairs(type(value) == 'table' and depth > 0 and value or {}) do visit(inner, depth - 1) end
end";

fn retain_after_visits(body: &str, depth: u8, desired: Value, observed: Value) -> Value {
    let script = format!("{VISIT} function Retain(a, b) visit(a, {depth}) visit(b, {depth}) {body} end");
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    runtime.block_on(scripted("retention", &script).retain(widget(desired), &widget(observed))).unwrap()
}

proptest! {
    #[test]
    fn an_identity_script_returns_any_object_unchanged(spec in any_json(), other in any_json(), depth in 0..12u8) {
        let retained = retain_after_visits("return a", depth, spec.clone(), other);
        prop_assert_eq!(retained.to_string(), widget(spec).to_string());
    }

    #[test]
    fn a_table_that_is_moved_arrives_unchanged(spec in any_json(), other in any_json(), depth in 0..12u8) {
        let retained = retain_after_visits("a.spec = {moved = b.spec} return a", depth, spec, json!([other]));
        prop_assert_eq!(retained, widget(json!({"moved": [other]})));
    }
}

#[tokio::test]
async fn a_map_is_whole_however_it_is_first_touched() {
    let cases = [
        ("a.m.k = nil", json!({"m": {"j": 2}})),
        ("a.m.new = 3", json!({"m": {"j": 2, "k": 1, "new": 3}})),
        ("a.m = next(a.m) ~= nil", json!({"m": true})),
        ("local sum = 0 for _, n in pairs(a.m) do sum = sum + n end a.m = sum", json!({"m": 3})),
    ];
    for (body, expected) in cases {
        assert_eq!(retain(body, json!({"m": {"j": 2, "k": 1}}), json!({})).await, Ok(expected), "{body}");
    }
    let pod = json!({"spec": {"containers": [{"resources": {"requests": {"cpu": "1"}}}]}});
    let needs = retain("x.spec = require('kube').accuratePodRequirements(a)", pod, json!({})).await;
    assert_eq!(needs, Ok(json!({"resourceRequest": {"cpu": "1"}})));
    let copies = retain("for i = 1, 99 do a[i] = b end", json!({}), json!({"text": "x".repeat(100_000)})).await;
    assert!(copies.unwrap_err().ends_with("it is larger than 8 MiB"));
}

/// Runs `body` with `a` and `b` as the specs of the desired and the observed object.
async fn retain(body: &str, desired: Value, observed: Value) -> Result<Value, String> {
    let script = format!("function Retain(x, y) local a, b = x.spec, y.spec; {body}; return x end");
    let retained = scripted("retention", &script).retain(widget(desired), &widget(observed)).await;
    retained.map(|object| object["spec"].clone()).map_err(|error| error.to_string())
}

#[tokio::test]
async fn an_empty_table_is_shaped_like_the_input_or_dropped() {
    let cases = [
        ("a.list, a.map = {}, {}", json!({"list": [1], "map": {"k": 1}}), json!({"list": [], "map": {}})),
        ("a.list[1], a.map.k = nil", json!({"list": [1], "map": {"k": 1}}), json!({"list": [], "map": {}})),
        ("a.observed = {}", json!({}), json!({"observed": []})),
        (
            "a.list[2] = {args = {}}",
            json!({"list": [{"args": ["x"]}]}),
            json!({"list": [{"args": ["x"]}, {"args": []}]}),
        ),
        ("a.unknown, a.size = {}, {}", json!({"size": 1}), json!({})),
        ("a.parent = {child = {}}", json!({}), json!({"parent": {}})),
        ("a.list = {{}, 'x'}", json!({}), json!({"list": ["x"]})),
        ("a.volume = {emptyDir = {}}", json!({}), json!({"volume": {"emptyDir": {}}})),
    ];
    for (body, desired, expected) in cases {
        assert_eq!(retain(body, desired, json!({"observed": [1]})).await, Ok(expected), "{body}");
    }
}

#[tokio::test]
async fn a_null_reads_as_nil_and_stays_unless_it_is_set() {
    let body = "assert(a.kept == nil and a.list[2] == nil and a.list[3] == 3); a.set, a.list[1] = 1, 5";
    let retained = retain(body, json!({"kept": null, "set": null, "list": [1, null, 3, null]}), json!({})).await;
    assert_eq!(retained, Ok(json!({"kept": null, "set": 1, "list": [5, null, 3, null]})));
}

#[tokio::test]
async fn a_large_integer_can_be_copied_unless_it_is_ambiguous() {
    let large = (1i64 << 60) + 1;
    assert_eq!(retain("a.id = b.id", json!({"id": 1}), json!({"id": large})).await, Ok(json!({"id": large})));
    let error = retain("a.id = b.id", json!({"twin": large + 1}), json!({"id": large})).await.unwrap_err();
    assert!(error.ends_with("spec.id is one of two large integers that Lua can't tell apart"), "{error}");
}

#[tokio::test]
async fn a_computed_whole_number_is_an_integer() {
    let retained = retain("a.half, a.third = a.size / 2, a.size / 4", json!({"size": 6}), json!({})).await;
    assert_eq!(retained.unwrap().to_string(), r#"{"half":3,"size":6,"third":1.5}"#);
}

#[tokio::test]
async fn a_result_that_json_cannot_hold_is_refused_with_its_place() {
    let cases = [
        ("local t = {} t.a = {t} return t", "a[1] is a table that contains itself"),
        ("return {a = {1, 2, x = 3}}", "a has both named and numbered entries"),
        ("return {a = {1, nil, 3}}", "a is a list with a gap"),
        ("return {a = {[2 ^ 40] = 1}}", "a is a list with a gap"),
        ("return {[true] = 1}", "it has a key that is neither a string nor a whole number from 1"),
        ("return {a = {b = print}}", "a.b is a function"),
        ("return {a = 0 / 0}", "a is not a finite number"),
        ("local t = {1} for i = 1, 500 do t = {t} end return t", "it nests more than 128 levels deep"),
        (
            "local s = 'x' for i = 1, 12 do s = s .. s end for i = 1, 60 do s = {s, s} end return s",
            "it is larger than 8 MiB",
        ),
    ];
    for (body, problem) in cases {
        assert_eq!(run(body).await, Err(format!("its result is invalid: {problem}")), "{body}");
    }
}
