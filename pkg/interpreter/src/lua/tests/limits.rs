use tokio::task::JoinSet;

use super::*;

#[tokio::test]
async fn nothing_outside_the_script_is_in_reach() {
    let absent = "io, debug, coroutine, kube, os.execute, os.getenv, os.remove, os.exit, package.loadlib";
    assert_eq!(run(&format!("return {{found = next({{{absent}}}) ~= nil}}")).await, Ok(json!({"found": false})));
    assert_eq!(run("require('io')").await, Err("line 1: there is no module io".into()));
    for name in ["loadstring", "load", "dofile", "getfenv", "getmetatable", "newproxy", "string.dump", "string.rep"] {
        assert_eq!(run(&format!("{name}('')")).await, Err(format!("line 1: {name} is not available to scripts")));
    }
}

#[tokio::test]
async fn bytecode_is_not_loaded() {
    let code = mlua::Lua::new().load("function InterpretHealth() end").into_function().unwrap().dump(true);
    let interpreter = scripted("healthInterpretation", &String::from_utf8_lossy(&code));
    let error = interpreter.health(&widget(json!({}))).await.unwrap_err().to_string();
    assert!(error.contains("binary chunk"), "{error}");
}

#[tokio::test]
async fn no_call_sees_what_an_earlier_one_left() {
    let script = "
        local calls = 0
        function InterpretHealth()
          local kube = require('kube')
          calls = calls + 1
          local clean = calls == 1 and not (seen or string.seen or ('').seen or kube.seen or package.loaded.seen)
          seen, string.seen, kube.seen, package.loaded.seen = true, true, true, true
          clean = clean and math.floor(1.5) == 1 and type(1) == 'number'
          math.floor, type = nil, error
          return clean
        end";
    let interpreter = scripted("healthInterpretation", script);
    for _ in 0..3 {
        assert_eq!(interpreter.health(&widget(json!({}))).await.unwrap(), keelson_api::work::Health::Healthy);
    }
}

#[tokio::test]
async fn nothing_runs_past_the_time_limit() {
    let bodies = [
        "\nwhile true do end",
        "local function idle() end\nwhile true do idle() end",
        "\nwhile true do pcall(function() while true do end end) end",
        "\nxpcall(function() while true do end end, function() while true do end end) return {}",
        "\nlocal function again() return again() end again()",
        "local s = 'a' for i = 1, 7 do s = s .. s end\npcall(string.find, s, 'a*a*a*a*a*a*a*a*a*a*a*a*b') return {}",
    ];
    let mut running = JoinSet::new();
    for body in bodies {
        running.spawn(async move { (body, run(body).await) });
    }
    for (body, outcome) in running.join_all().await {
        assert_eq!(outcome, Err("line 2: it ran for more than 1 s".into()), "{body}");
    }
}

#[tokio::test]
async fn running_out_of_memory_cannot_be_caught() {
    let grow = "function() local s = 'x' while true do s = s .. s end end";
    for body in [format!("({grow})()"), format!("pcall(pcall, {grow}) return {{}}"), format!("xpcall({grow}, type)")] {
        assert_eq!(run(&body).await, Err("line 1: it needed more than 64 MiB".into()), "{body}");
    }
}

#[tokio::test]
async fn deep_recursion_is_an_error() {
    let cases = [
        ("local function f() return 1 + f() end f()", "stack overflow"),
        ("local function f() table.sort({1, 2}, f) end f()", "stack overflow"),
        ("local function f() assert(pcall(f)) end f()", "line 1: "),
        ("local p = 'a?' for i = 1, 10 do p = p .. p end string.find('a', p)", "more than 200 repetitions"),
        ("local all = {unpack({}, 0, 2 ^ 31 - 1)}", "too many results to unpack"),
    ];
    for (body, problem) in cases {
        let error = run(body).await.unwrap_err();
        assert!(error.starts_with("line 1: ") && error.contains(problem), "{body}: {error}");
    }
}

#[tokio::test]
async fn any_number_of_results_is_passed_on() {
    let body = "local count = select('#', xpcall(function() return unpack({}, 1, 500) end, error))
        return {count = count}, unpack({}, 1, 500)";
    assert_eq!(run(body).await, Ok(json!({"count": 501})));
}

#[tokio::test]
async fn a_script_that_overruns_for_many_objects_is_paused_until_it_is_edited() {
    let scripts = Arc::new(Scripts::default());
    let object = widget(json!({}));
    let set = |script| scripts.set(&customization("widgets", &object, "healthInterpretation", script));
    let looping = "function InterpretHealth() while true do end end";
    set(looping);
    let mut calls = JoinSet::new();
    for size in 0..40 {
        let interpreter = with_scripts(&scripts);
        calls.spawn(async move { interpreter.health(&widget(json!(size))).await.unwrap_err().to_string() });
    }
    let errors = calls.join_all().await;
    let runs = errors.iter().filter(|error| error.ends_with("it ran for more than 1 s")).count();
    assert!((3..=4).contains(&runs), "{errors:?}");

    set(looping);
    let error = with_scripts(&scripts).health(&object).await.unwrap_err().to_string();
    assert!(error.ends_with("it is paused, having gone over its limits for several objects"), "{error}");
    set("function InterpretHealth() return true end");
    assert!(with_scripts(&scripts).health(&object).await.is_ok());
}

#[tokio::test]
async fn an_error_about_a_secret_quotes_nothing() {
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "data": {"key": "aHVudGVyMg=="}});
    let cases = [
        ("\nerror(secret.data.key:reverse())", "line 2: "),
        ("require('kube').resourceAdd(secret.data.key)", "line 1: "),
        ("error('script:1234: ', 0)", "line 1: "),
        ("return {[secret.data.key] = print}", "its result is invalid: "),
        ("return 1, {nodeClaim = secret.data.key}", "its result is invalid: "),
    ];
    for (body, start) in cases {
        let scripts = Arc::new(Scripts::default());
        scripts.set(&customization(
            "keys",
            &secret,
            "replicaResource",
            &format!("function GetReplicas(secret) {body} end"),
        ));
        let error = with_scripts(&scripts).replicas(&secret).await.unwrap_err().to_string();
        assert!(
            error.ends_with(&format!("failed: {start}the reason is withheld, because the object is a Secret")),
            "{error}"
        );
    }
}
