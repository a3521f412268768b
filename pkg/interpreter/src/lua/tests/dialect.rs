//! What Karmada's Lua accepts and the C implementation does not, or does differently.

use super::*;

async fn assert_results(cases: &[(&str, Value)]) {
    for (body, expected) in cases {
        let outcome = run(&format!("return {{value = (function() {body}\nend)()}}")).await;
        assert_eq!(outcome.map(|status| status["value"].clone()).as_ref(), Ok(expected), "{body}");
    }
}

#[tokio::test]
async fn its_looser_syntax_compiles() {
    assert_results(&[
        ("; local a = 1;; if a then; a = 2; else; a = 3 end;; return a;", json!(2)),
        ("local function f(); return {1; 2} end repeat; until true for _ = 1, 2 do; end return f()", json!([1, 2])),
        ("local a = 1if a==1then return 1.5 .. 0x10 .. 1e2end", json!("1.516100")),
        ("return math.max -- the larger\n(1, 2)", json!(2)),
        ("--[[ a[[1 ]] return [[b[[=]=]2]]", json!("b[[=]=]2")),
        ("; return ';; goto x ::x::' -- then;", json!(";; goto x ::x::")),
        ("local t = {goto = 1} local a = t.goto return a", json!(1)),
    ])
    .await;
}

#[tokio::test]
async fn goto_jumps_forwards_backwards_and_out_of_blocks() {
    assert_results(&[
        (
            "local odd = {}
            for i = 1, 5 do if i % 2 == 0 then goto continue end local v = i odd[#odd + 1] = v ::continue:: end
            for i = 7, 8 do if i == 8 then goto continue end odd[#odd + 1] = i; ::continue:: ; end
            return odd",
            json!([1, 3, 5, 7]),
        ),
        ("local n = 0 ::again:: n = n + 1 if n < 4 then goto again end return n", json!(4)),
        (
            "local found for _, row in ipairs{{1}, {2, 3}} do for _, n in ipairs(row) do
              if n > 1 then found = n goto done end end end ::done:: return found",
            json!(2),
        ),
        ("local n = 0 while true do n = n + 1 if n < 3 then goto on end do break end ::on:: end return n", json!(3)),
        ("local n = 0 repeat local m = n n = n + 1 goto last ::last:: until m == 2 return n", json!(3)),
        ("local s = '' goto b ::a:: s = s .. 'a' goto c ::b:: s = s .. 'b' goto a ::c:: return s", json!("ba")),
        ("local s if false then goto x ::x:: else goto x local t s = 1 ::x:: end return s == nil", json!(true)),
    ])
    .await;
}

#[tokio::test]
async fn each_pass_of_a_goto_has_variables_of_its_own() {
    let results = "return {all[1](), all[2]()}";
    let keep = "local own = i all[i] = function() return own end";
    assert_results(&[
        (&format!("local all = {{}} for i = 1, 2 do do {keep} goto on end ::on:: end {results}"), json!([1, 2])),
        (
            &format!("local all, i = {{}}, 0 ::top:: i = i + 1 {keep} if i < 2 then goto top end {results}"),
            json!([1, 2]),
        ),
        ("local n = 1 local function f() return n end goto on ::on:: n = 2 return f()", json!(2)),
    ])
    .await;
}

#[tokio::test]
async fn a_goto_that_leads_nowhere_is_refused() {
    let cases = [
        ("\ngoto absent", "line 2: goto absent has no visible label"),
        ("do ::inner:: end\ngoto inner", "line 2: goto inner has no visible label"),
        ("::outer:: local function f()\ngoto outer end", "line 2: goto outer has no visible label"),
        ("\ngoto past local a ::past:: return a", "line 2: goto past jumps into the scope of a local variable"),
        ("repeat\ngoto past local a ::past:: until a", "line 2: goto past jumps into the scope of a local variable"),
        ("::twice::\n::twice::", "line 2: the label twice is defined twice"),
        ("::a::\nlocal b = __jump_to_1", "line 2: a name may not start with __jump_"),
        ("::a::\nlocal b = goto a", "line 2: unexpected symbol near 'do'"),
        ("do\ngoto inside for _ = 1, goto do ::inside:: end end", "line 2: goto inside has no visible label"),
        (";;\n\nif then", "line 3: unexpected symbol near 'then'"),
        ("::a:: goto b ::b::\nerror('here')", "line 2: here"),
        ("\n::spin:: goto spin", "line 2: it ran for more than 1 s"),
    ];
    for (body, problem) in cases {
        assert_eq!(run(body).await, Err(problem.into()), "{body}");
    }
}

#[tokio::test]
async fn format_takes_any_value_as_go_does() {
    let cases = [
        ("'%d/%d', nil, 3", "&{}/3"),
        ("'%d %d %d', '12', 'many', true", "12 0 %!d(lua.LBool=true)"),
        ("'%s and %d', 'one'", "one and &{}"),
        ("'%d%', 5", "5%!(NOVERB)"),
        ("'%.1f %t %i', 'x', false, 7.9", "%!f(string=x) false 7"),
        ("'%q %q %q', 'a', nil, 1e15", r#""a" "nil" "1000000000000000""#),
        ("'%05d %6.2f %x %d', -42, 3.14159, 255, 2 ^ 40", "-0042   3.14 ff 1099511627776"),
    ];
    for (arguments, expected) in cases {
        assert_results(&[(&format!("return string.format({arguments})"), json!(expected))]).await;
    }
}

#[tokio::test]
async fn sort_takes_any_comparison_and_orders_ties_as_go_does() {
    let by = |operator| {
        format!(
            "local t = {{'b1', 'a1', 'b2', 'a2', 'b3'}}
            table.sort(t, function(x, y) return x:sub(1, 1) {operator} y:sub(1, 1) end) return table.concat(t)"
        )
    };
    let long = |comparison| {
        format!(
            "local t, sum = {{}}, 0 for i = 1, 100 do t[i] = i * 37 % 10 end table.sort(t, {comparison})
            for i = 1, 100 do sum = sum + t[i] end return {{sum, t[1], t[10], t[11], t[55], t[100]}}"
        )
    };
    assert_results(&[
        (&by("<"), json!("a1a2b1b2b3")),
        (&by("<="), json!("a2a1b3b2b1")),
        (&long("function(x, y) return x <= y end"), json!([450, 0, 0, 1, 5, 9])),
        (&long("function(x, y) return x >= y end"), json!([450, 9, 9, 8, 4, 0])),
        (&long("nil"), json!([450, 0, 0, 1, 5, 9])),
    ])
    .await;
}

#[tokio::test]
async fn the_libraries_have_its_edge_cases() {
    assert_results(&[
        ("return math.huge", json!(f64::MAX)),
        ("return math.mod(-1, 3)", json!(2)),
        ("local t = {1, 2, 3} return {table.remove(t, -1), #t}", json!([3, 2])),
        ("return table.concat({'a', 'b'}, '', 0, 9)", json!("ab")),
    ])
    .await;
}
