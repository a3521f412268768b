//! Parses the bytes that an editor or a shell saved, in YAML or JSON, into JSON values.

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use serde_saphyr::{Error as YamlError, Spanned, budget::BudgetBreach};

const MAX_DEPTH: usize = 100;
/// Nodes are counted after aliases are expanded.
const MAX_NODES: usize = 2_000_000;
/// Only aliases inside anchors can make those hold far more parser events than the text has bytes.
const MAX_NESTED_ALIAS_EVENTS: usize = 50_000;

pub(super) struct ParseError {
    pub(super) line: u64,
    pub(super) message: String,
}

/// Each document, with the line on which it starts.
pub(super) fn values(bytes: &[u8]) -> Result<Vec<(u64, Value)>, ParseError> {
    let text = decode(bytes)?;
    // Both parsers are needed: only JSON's reads one value after another, as `jq` prints them, and only YAML's reads
    // `{a: 1}`.
    json(&text).map_or_else(|| yaml(&text), Ok)
}

/// Accepts UTF-16 as well as UTF-8, because that is what Windows PowerShell's `>` writes.
fn decode(bytes: &[u8]) -> Result<String, ParseError> {
    let not_text =
        |before: &str| ParseError { line: line_after(before), message: "it is not UTF-8 or UTF-16 text".into() };
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, odd) = bytes.as_chunks();
        let mut text = String::new();
        for decoded in char::decode_utf16(pairs.iter().copied().map(unit)) {
            text.push(decoded.map_err(|_| not_text(&text))?);
        }
        if odd.is_empty() { Ok(text) } else { Err(not_text(&text)) }
    };
    let text = match bytes {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes)?,
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes)?,
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => match str::from_utf8(rest) {
            Ok(text) => text.into(),
            Err(error) => return Err(not_text(&String::from_utf8_lossy(&rest[..error.valid_up_to()]))),
        },
    };
    // The YAML parser would take a NUL for the end of the file.
    match text.split_once('\0') {
        Some((before, _)) => Err(not_text(before)),
        None => Ok(text),
    }
}

fn line_after(text: &str) -> u64 {
    1 + text.bytes().filter(|byte| *byte == b'\n').count() as u64
}

fn json(text: &str) -> Option<Vec<(u64, Value)>> {
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    let mut values = Vec::new();
    let mut line = 1;
    let mut counted = 0;
    loop {
        let start = text.len() - text[stream.byte_offset()..].trim_start().len();
        line += line_after(&text[counted..start]) - 1;
        counted = start;
        match stream.next() {
            Some(value) => values.push((line, value.ok()?)),
            None => return Some(values),
        }
    }
}

fn yaml(text: &str) -> Result<Vec<(u64, Value)>, ParseError> {
    // A few lines of aliases can stand for millions of values, so they are counted before any is built.
    if text.contains('*') {
        yaml_as::<IgnoredAny>(text)?;
    }
    let documents = yaml_as::<Spanned<Value>>(text)?;
    Ok(documents.into_iter().map(|document| (document.referenced.line(), document.value)).collect())
}

fn yaml_as<T: DeserializeOwned>(text: &str) -> Result<Vec<T>, ParseError> {
    let options = serde_saphyr::options! {
        legacy_octal_numbers: true,
        with_snippet: false,
        emit_comments: false,
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_nodes: MAX_NODES,
            max_events: 4 * MAX_NODES,
            max_documents: MAX_NODES,
            max_recorded_anchor_events: MAX_NESTED_ALIAS_EVENTS + 4 * text.len(),
            enforce_alias_anchor_ratio: false,
        },
    };
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| ParseError {
        line: error.location().map_or(1, |at| at.line()),
        message: describe(&error, text),
    })
}

/// Words the error anew, because the parser's own message may quote the text, and so a Secret.
fn describe(error: &YamlError, text: &str) -> String {
    let too_deep = format!("it nests more than {MAX_DEPTH} levels deep");
    match (error.original_error(), error.budget_breach()) {
        (_, Some(BudgetBreach::Depth { .. })) => too_deep,
        // The scanner looks ahead for the end of a bracket, and so meets its own limit before the budget does.
        (cause, _) if cause.to_string().contains("recursion limit exceeded") => too_deep,
        (YamlError::AliasReplayLimitExceeded { .. }, _) | (_, Some(_)) => {
            "it holds too many values, once its aliases are expanded".into()
        }
        (YamlError::DuplicateMappingKey { .. }, _) => "a key appears twice; is a --- missing between objects?".into(),
        (YamlError::UnknownAnchor { .. }, _) => "an alias has no anchor; quote a value that starts with *".into(),
        (YamlError::NonFiniteFloat { .. }, _) => "JSON has no such number; quote it".into(),
        _ => {
            let (line, column) = error.location().map_or((1, 1), |at| (at.line(), at.column()));
            format!("it is not valid YAML or JSON at column {column}; {}", advice(text, line))
        }
    }
}

/// Looks for the hard-to-see mistakes that pasting leaves behind. The parser may notice one only on the next line, or
/// much later if it is on the first line, so those lines are searched too.
fn advice(text: &str, line: u64) -> &'static str {
    let nearby = text.lines().zip(1..=line).filter(|(_, number)| *number == 1 || number + 1 >= line);
    let hints = nearby.filter_map(|(line, _)| match line.trim_start_matches(' ') {
        line if line.starts_with("```") => Some("remove the Markdown fence"),
        line if line.starts_with('\t') && !text.starts_with('{') => Some("indent with spaces, not tabs"),
        line if line.trim_start().starts_with("//") => Some("remove the // comment"),
        line if line.contains('\u{a0}') => Some("replace the no-break space with a plain one"),
        _ => None,
    });
    hints.last().unwrap_or("check the indentation, quotes and brackets")
}
