use std::cmp::Ordering;

use serde_json::{Map, Number, Value};

use super::scalar;
use crate::overrides::{EditErrorKind, MAX_DOCUMENT_BYTES};

/// A scalar is folded at its first space beyond this column.
const WIDTH: usize = 80;
/// A longer key is introduced by `?`.
const MAX_KEY_BYTES: usize = 128;

pub(in crate::overrides) fn write(document: &Value) -> Result<String, EditErrorKind> {
    let mut writer = Writer::default();
    match document {
        Value::String(text) => writer.string(text, Some(2)),
        other => writer.value(other, 0),
    }
    writer.start_line(0);
    if writer.is_full() { Err(EditErrorKind::TooLarge) } else { Ok(writer.text) }
}

#[derive(Default)]
struct Writer {
    text: String,
    column: usize,
}

impl Writer {
    /// Indentation can multiply a document's size, so writing stops at the limit.
    fn is_full(&self) -> bool {
        self.text.len() > MAX_DOCUMENT_BYTES
    }

    fn put(&mut self, c: char) {
        if !self.is_full() {
            self.text.push(c);
        }
        self.column = if c == '\n' { 0 } else { self.column + 1 };
    }

    fn put_str(&mut self, text: &str) {
        text.chars().for_each(|c| self.put(c));
    }

    fn start_line(&mut self, indent: usize) {
        if self.column > 0 {
            self.put('\n');
        }
        (0..indent).for_each(|_| self.put(' '));
    }

    /// Writes a value from the current column on. Further lines get `indent`.
    fn value(&mut self, value: &Value, indent: usize) {
        match value {
            Value::Array(items) if !items.is_empty() => {
                for (index, item) in items.iter().enumerate() {
                    self.start_entry(index, indent);
                    self.put_str("- ");
                    self.value(item, indent + 2);
                }
            }
            Value::Object(members) if !members.is_empty() => self.map(members, indent),
            Value::String(text) => self.string(text, Some(indent)),
            Value::Number(value) => self.put_str(&number(value)),
            same_as_json => self.put_str(&same_as_json.to_string()),
        }
    }

    fn start_entry(&mut self, index: usize, indent: usize) {
        if index > 0 {
            self.start_line(indent);
        }
    }

    fn map(&mut self, members: &Map<String, Value>, indent: usize) {
        for (index, key) in in_natural_order(members.keys().collect()).into_iter().enumerate() {
            self.start_entry(index, indent);
            let value = &members[key];
            if key.len() > MAX_KEY_BYTES || key.contains(['\n', '\r']) {
                self.put_str("? ");
                self.string(key, Some(indent + 2));
                self.start_line(indent);
                self.put_str(": ");
                self.value(value, indent + 2);
                continue;
            }
            self.string(key, None);
            self.put(':');
            let indent = if value.is_array() { indent } else { indent + 2 };
            match value {
                Value::Array(items) if !items.is_empty() => self.start_line(indent),
                Value::Object(members) if !members.is_empty() => self.start_line(indent),
                _ => self.put(' '),
            }
            self.value(value, indent);
        }
    }

    /// With no `indent`, the string stays on one line.
    fn string(&mut self, text: &str, indent: Option<usize>) {
        let is_printable = text.chars().all(is_printable);
        match indent {
            Some(indent) if text.contains('\n') && is_printable && !text.ends_with(' ') && !text.contains(" \n") => {
                self.literal(text, indent);
            }
            _ if text.contains('\n') || !is_printable || scalar::looks_like_another_type(text) => {
                self.folded(text, Quotes::Double, indent);
            }
            _ if looks_like_syntax(text) => self.folded(text, Quotes::Single, indent),
            _ => self.folded(text, Quotes::None, indent),
        }
    }

    fn literal(&mut self, text: &str, indent: usize) {
        self.put_str(if text.starts_with([' ', '\n']) { "|2" } else { "|" });
        self.put_str(match text.strip_suffix('\n') {
            None => "-\n",
            Some(rest) if rest.is_empty() || rest.ends_with('\n') => "+\n",
            Some(_) => "\n",
        });
        for line in text.split_inclusive('\n') {
            self.start_line(if line == "\n" { 0 } else { indent });
            self.put_str(line);
        }
    }

    fn folded(&mut self, text: &str, quotes: Quotes, indent: Option<usize>) {
        let quote = match quotes {
            Quotes::None => "",
            Quotes::Single => "'",
            Quotes::Double => "\"",
        };
        self.put_str(quote);
        for (at, c) in text.char_indices() {
            let before = &text[..at];
            let after = &text[at + c.len_utf8()..];
            let is_gap = c == ' ' && !before.is_empty() && !after.is_empty() && !before.ends_with(' ');
            let fold = if is_gap && self.column > WIDTH { indent } else { None };
            match (fold, quotes, c) {
                (Some(indent), ..) if !after.starts_with(' ') => self.start_line(indent),
                (Some(indent), Quotes::Double, _) => {
                    self.start_line(indent);
                    self.put('\\');
                }
                (_, Quotes::Single, '\'') => self.put_str("''"),
                (_, Quotes::Double, c) if matches!(c, '"' | '\\' | '\n') || !is_printable(c) => {
                    self.put_str(&escape(c))
                }
                _ => self.put(c),
            }
        }
        self.put_str(quote);
    }
}

#[derive(Clone, Copy)]
enum Quotes {
    None,
    Single,
    Double,
}

fn is_printable(c: char) -> bool {
    matches!(c, '\n' | ' '..='~' | '\u{a0}'..='\u{fffd}') && !matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}')
}

fn looks_like_syntax(text: &str) -> bool {
    text.starts_with(|c| " #,[]{}&*!|>'\"%@`".contains(c))
        || ["- ", "? ", "---", "..."].iter().any(|prefix| text.starts_with(prefix))
        || matches!(text, "-" | "?")
        || text.ends_with([' ', ':'])
        || text.contains(": ")
        || text.contains(" #")
}

fn escape(c: char) -> String {
    const SPECIAL: &str = "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\\u{85}\u{2028}\u{2029}";
    const LETTERS: &str = "0abtnvfre\"\\NLP";
    match (SPECIAL.chars().zip(LETTERS.chars()).find(|&(special, _)| special == c), u32::from(c)) {
        (Some((_, letter)), _) => format!("\\{letter}"),
        (None, code @ ..=0xff) => format!("\\x{code:02X}"),
        (None, code @ ..=0xffff) => format!("\\u{code:04X}"),
        (None, code) => format!("\\U{code:08X}"),
    }
}

/// A whole number loses its point on its way through JSON. Any other is written as Go's `%g` writes it.
pub(super) fn number(number: &Number) -> String {
    if !number.is_f64() {
        return number.to_string();
    }
    let Some(float) = number.as_f64() else { return number.to_string() };
    let decimal = float.to_string();
    if let Ok(whole) = decimal.parse::<i128>()
        && (i128::from(i64::MIN)..=i128::from(u64::MAX)).contains(&whole)
    {
        return whole.to_string();
    }
    let scientific = format!("{float:e}");
    match scientific.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) if !(-4..6).contains(&exponent) => format!("{digits}e{exponent:+03}"),
        _ => decimal,
    }
}

/// A merge sort of our own, because Go's order has cycles (`a2`, `a10`, `a1b`), on which `sort_by` may panic.
fn in_natural_order(mut keys: Vec<&String>) -> Vec<&String> {
    if keys.len() < 2 {
        return keys;
    }
    let mut later = in_natural_order(keys.split_off(keys.len() / 2)).into_iter().peekable();
    let mut merged = Vec::new();
    for key in in_natural_order(keys) {
        merged.extend(std::iter::from_fn(|| later.next_if(|other| compare_keys(other, key).is_lt())));
        merged.push(key);
    }
    merged.extend(later);
    merged
}

/// At the first difference, punctuation comes before numbers, numbers go by value, and letters come last.
fn compare_keys(left: &str, right: &str) -> Ordering {
    let Some(((at, _), _)) = left.char_indices().zip(right.chars()).find(|((_, a), b)| a != b) else {
        return left.len().cmp(&right.len());
    };
    // After a nonzero digit, a zero is no padding.
    let mid_number = left[..at].chars().rev().take_while(char::is_ascii_digit).any(|digit| digit != '0');
    let rank = |rest: &str| {
        let digits = rest.bytes().take_while(u8::is_ascii_digit);
        let value = (digits.clone())
            .fold(u64::from(mid_number), |value, digit| value.saturating_mul(10).saturating_add((digit - b'0').into()));
        let first = rest.chars().next();
        (first.filter(|c| c.is_alphabetic()), value, digits.count(), first)
    };
    rank(&left[at..]).cmp(&rank(&right[at..]))
}
