use serde_json::json;

use super::*;

fn parsed(bytes: impl AsRef<[u8]>) -> Result<Vec<(String, Value)>, String> {
    let documents = from_reader("f", bytes.as_ref()).map_err(|error| format!("{error:#}"))?;
    Ok(documents.into_iter().map(|document| (document.to_string(), document.value)).collect())
}

fn values(bytes: impl AsRef<[u8]>) -> Vec<Value> {
    parsed(bytes).unwrap().into_iter().map(|(_, value)| value).collect()
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let text = "# notes\r\n---\r\n---\r\nname: é\r\nscript: |\r\n  a\r\n  b\r\n...\r\n---\r\n# nothing\r\n";
    let utf16 = |unit: fn(u16) -> [u8; 2]| format!("\u{feff}{text}").encode_utf16().flat_map(unit).collect();
    let forms: [Vec<u8>; 6] = [
        text.into(),
        format!("\u{feff}{text}").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        "{\n\t\"name\": \"\\u00e9\",\n\t\"script\": \"a\\nb\\n\"\n}".into(),
        r#"{name: é, script: "a\nb\n"}"#.into(),
    ];
    for form in forms {
        assert_eq!(values(form), [json!({"name": "é", "script": "a\nb\n"})]);
    }
}

#[test]
fn scalars_mean_what_they_do_to_kubectl() {
    let cases = [
        ("[yes, No, on, OFF, y, n, 'yes']", json!([true, false, true, false, true, false, "yes"])),
        ("[0644, 0o17, 0x1F, 1_000, 1e3, -.5]", json!([420, 15, 31, 1000, 1000.0, -0.5])),
        (
            "[9007199254740993, 100m, 1.2.3, 12:30, 2024-01-02]",
            json!([9007199254740993u64, "100m", "1.2.3", "12:30", "2024-01-02"]),
        ),
        ("[~, null, '', !!str 1, inf, nan, Infinity]", json!([null, null, "", "1", "inf", "nan", "Infinity"])),
        ("{80: a, <<: {b: 1}}", json!({"80": "a", "b": 1})),
    ];
    for (text, expected) in cases {
        assert_eq!(values(format!("value: {text}")), [json!({"value": expected})], "{text}");
    }
}

#[test]
fn documents_and_the_items_of_lists_know_their_place() {
    let places = |text| parsed(text).unwrap().into_iter().map(|(place, _)| place).collect::<Vec<_>>();
    assert_eq!(
        places("# one\na: 1\n---\nkind: List\nitems: [{a: 2}, {a: 3}]"),
        ["f:2", "f:4 (item 1)", "f:4 (item 2)"]
    );
    assert_eq!(places("{\"a\":\n1}\n\n[{}]"), ["f:1", "f:4 (item 1)"]);
    assert_eq!(values("{apiVersion: v1, kind: PodList, items: [{}]}"), [json!({"apiVersion": "v1", "kind": "Pod"})]);
    assert_eq!(values("kind: AllowList"), [json!({"kind": "AllowList"})]);
    assert_eq!(values("a: 1\n---\n".repeat(3000)).len(), 3000);
}

/// Each line doubles the values of the one before.
fn alias_bomb(lines: usize) -> String {
    let doubling: String = (1..lines).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    format!("a0: &a0 hunter2\n{doubling}")
}

#[test]
fn nested_aliases_are_refused_long_before_they_reach_the_limit_on_values() {
    assert_eq!(values(alias_bomb(10)).len(), 1);
    // This stands for 131,000 values, and the limit is two million.
    let error = parsed(alias_bomb(16)).unwrap_err();
    assert!(error.contains("too many values"), "{error}");
}

#[test]
fn a_fault_is_one_line_that_names_the_place_and_quotes_nothing() {
    let cases: [(Vec<u8>, _); 13] = [
        ("```yaml\na: 1\n```".into(), "f:1: it is not valid YAML or JSON at column 1; remove the Markdown fence"),
        ("a:\n\tb: 1".into(), "indent with spaces, not tabs"),
        ("a:\u{a0}1\nb: 2".into(), "no-break space"),
        ("a: 1\nb: hunter2: x".into(), "f:2: it is not valid YAML"),
        ("a: 1\nb: *hunter2".into(), "f:2: an alias has no anchor"),
        ("hunter2: 1\nhunter2: 2".into(), "f:2: a key appears twice"),
        ("a: .inf".into(), "f:1: JSON has no such number"),
        ("a: 1\n---\nhunter2".into(), "f:3: expected a map"),
        (b"a: 1\nb: caf\xe9".into(), "f:2: it is not UTF-8"),
        (b"a: 1\n\0b: 2".into(), "f:2: it is not UTF-8"),
        (format!("a: {}{}", "[".repeat(101), "]".repeat(101)).into(), "more than 100 levels"),
        (alias_bomb(40).into(), "too many values"),
        (vec![b' '; 33 << 20], "f: it is larger than 32 MiB"),
    ];
    for (bytes, expected) in cases {
        let error = parsed(bytes).unwrap_err();
        assert!(error.contains(expected) && !error.contains("hunter2") && !error.contains('\n'), "{expected}: {error}");
    }
}
