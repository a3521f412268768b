use mlua::{Lua, MultiValue};
use proptest::prelude::*;

use super::*;
use crate::lua::strings;

async fn assert_values(cases: &[(&str, Value)]) {
    for (expression, expected) in cases {
        let body = format!("local kube = require('kube') return {{value = {expression}\n}}");
        assert_eq!(run(&body).await.map(|status| status["value"].clone()).as_ref(), Ok(expected), "{expression}");
    }
}

#[tokio::test]
async fn numbers_print_with_every_digit() {
    assert_values(&[
        ("1e15 .. '/' .. 2 ^ 53 .. 1 + 2", json!("1000000000000000/90071992547409923")),
        ("''..0.1 + 0.2", json!("0.30000000000000004")),
        ("tostring(1e21) .. tostring(1.5e-7) .. tostring(-1 / 0)", json!("1e+211.5e-07-Inf")),
        ("table.concat({1e15, 0.25, 'x'}, ', ')", json!("1000000000000000, 0.25, x")),
        ("('%s %v %5s|%d %.1f%%'):format(1e15, true, nil, 3.7, 2)", json!("1000000000000000 true   nil|3 2.0%")),
        ("tostring({}) .. tostring(print)", json!("table: 1function: 2")),
    ])
    .await;
}

#[tokio::test]
async fn dots_in_strings_and_comments_are_left_alone() {
    assert_values(&[
        (r#"'a..\'..' .. "..\\" .. [==[..]]..]==]"#, json!(r"a..'....\..]]..")),
        ("1 --[[ ' ]] .. 1e15 -- it's \n .. '..'", json!("11000000000000000..")),
        ("(function(...) return 1e15 .. ... end)('x')", json!("1000000000000000x")),
        (&["'x'"; 150].join(" .. "), json!("x".repeat(150))),
    ])
    .await;
}

#[tokio::test]
async fn pairs_visits_keys_in_the_order_in_which_they_were_added() {
    let body = "local function first(t) return t[1] end
        local set, names = nil or{first{'zero'}}, {}
        for name in ('q w e r t y u i o p q'):gmatch('%a') do set[name] = true end
        set.e = nil
        for key in pairs(set) do names[#names + 1], set.y = key, nil end
        return {order = table.concat(names)}";
    assert_eq!(run(body).await, Ok(json!({"order": "1qwrtuiop"})));
}

#[tokio::test]
async fn the_standard_libraries_work() {
    let edited = "local t = {3, 1} table.insert(t, 2) table.insert(t, 1, 9) table.remove(t, 2) table.sort(t) return t";
    let pairs = "local t = {} for k, v in ('a=1, b=2'):gmatch('(%w+)=(%w+)') do t[k] = v end return t";
    let words = "local t = {} for word in string.gmatch('ab c', '%a*') do t[#t + 1] = word end return t";
    let added = "function string.twice(s) return s .. s end return ('a'):twice()";
    let preloaded = "package.preload.mine = function() return {size = 4} end return require('mine').size";
    assert_values(&[
        (&format!("(function() {edited} end)()"), json!([1, 2, 9])),
        (&format!("(function() {pairs} end)()"), json!({"a": "1", "b": "2"})),
        (&format!("(function() {words} end)()"), json!(["ab", "", "c", ""])),
        (&format!("(function() {added} end)()"), json!("aa")),
        (&format!("(function() {preloaded} end)()"), json!(4)),
        ("(function() os = object.spec.os return os == nil end)()", json!(true)),
        ("{unpack({1, 2, 3}, 2)}", json!([2, 3])),
        ("{string.find('a.b', '.', 1, true)}", json!([2, 2])),
        ("os.date('!%Y-%m-%dT%H:%M:%SZ', 86400)", json!("1970-01-02T00:00:00Z")),
        ("require('math').max(os.time(), 0) > 1e9", json!(true)),
        ("{pcall(error, 'no')}", json!([false, "no"])),
        ("{xpcall(function() error({code = 7}) end, function(e) return e.code end)}", json!([false, 7])),
        ("'caught: ' .. select(2, pcall(kube.getResourceQuantity, '-1'))", json!("caught: the quantity is negative")),
    ])
    .await;
}

#[tokio::test]
async fn the_kube_module_reads_quantities_and_pods() {
    let pod = "{spec = {volumes = {{configMap = {name = 'settings'}}}, nodeSelector = {}, containers = {
        {resources = {requests = {cpu = 0.5}}}, {resources = {limits = {cpu = '250m', memory = '1Gi'}}}}}}";
    let settings =
        |namespace| json!([{"apiVersion": "v1", "kind": "ConfigMap", "namespace": namespace, "name": "settings"}]);
    assert_values(&[
        ("kube.resourceAdd('100m', nil, '1', 2)", json!("3100m")),
        ("kube.resourceAdd('1Gi', '512Mi')", json!("1536Mi")),
        ("kube.resourceAdd()", json!("0")),
        ("kube.getResourceQuantity('100m')", json!(0.1)),
        (&format!("kube.accuratePodRequirements({pod})"), json!({"resourceRequest": {"cpu": "750m", "memory": "1Gi"}})),
        ("kube.accuratePodRequirements({}) == nil", json!(true)),
        (&format!("kube.getPodDependencies({pod}, 'shop')"), settings("shop")),
        (&format!("kube.getPodDependencies({pod}, nil)"), settings("default")),
        ("#kube.getPodDependencies({}, 'shop')", json!(0)),
    ])
    .await;
}

#[tokio::test]
async fn an_error_names_its_line_and_cause() {
    let cases = [
        ("\nreturn object.status.up", "line 2: attempt to index field 'status' (a nil value)"),
        ("\n\nlocal text = 'a' .. object.name", "line 3: attempt to concatenate a nil value"),
        ("\nerror('two\\nlines')", "line 2: two lines"),
        ("error({})", "line 1: it raised an error that is a table, not a string"),
        ("\ntable.insert(nil, 1)", "line 2: bad argument to 'insert' (table expected, got nil)"),
        ("\nreturn require('kube').accuratePodRequirements(nil)", "line 2: expected a pod template, not nil"),
        ("local found = ('a'):find('[a')", "line 1: the pattern has a [ with no ]"),
        ("\nif then", "line 2: unexpected symbol near 'then'"),
        ("return 3", "it returned a number, not a table of status fields"),
        ("end ReflectStatus = 1 do", "it defines no global function ReflectStatus"),
    ];
    for (body, problem) in cases {
        assert_eq!(run(body).await, Err(problem.into()), "{body}");
    }
}

#[test]
fn patterns_match_as_in_lua_itself() {
    let lua = Lua::new();
    let piece = r"([ab.1 ]|%[adswpAS(]|\[\^?(a-c|%d|\]a|b-)\])[*+?-]?|%b\(\)|%f\[%w\]|\(\)|\$";
    let pattern = format!(r"\^?({piece}){{0,2}}(\(({piece}){{1,2}}\)({piece})?(%1)?)?");
    let functions = [("find", lua.create_function(strings::find)), ("match", lua.create_function(strings::captures))];
    let pairs = functions.map(|(name, ours)| [ours.unwrap(), lua.load(format!("string.{name}")).eval().unwrap()]);
    let patterns = prop::string::string_regex(&pattern).unwrap();
    proptest!(ProptestConfig::with_cases(3000), |(text in "[ab1 ()-]{0,8}", pattern in patterns, start in -3..10)| {
        for pair in &pairs {
            let [ours, theirs] = pair.each_ref().map(|search| search.call::<MultiValue>((&*text, &*pattern, start)));
            // Lua finds a malformed pattern only if the match gets that far.
            prop_assume!(ours.is_ok());
            prop_assert_eq!(ours.unwrap().into_vec(), theirs.unwrap().into_vec());
        }
    });
}
