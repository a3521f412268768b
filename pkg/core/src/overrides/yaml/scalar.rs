//! What an unquoted scalar means, by Go's reading of YAML 1.1.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

pub(super) enum Plain {
    Text,
    /// `.inf` or `.nan`, which JSON can't hold.
    NotFinite,
    Other(Value),
}

pub(super) fn resolve(text: &str) -> Plain {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Plain::Other(Value::Null),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => Plain::Other(true.into()),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Plain::Other(false.into())
        }
        ".nan" | ".NaN" | ".NAN" => Plain::NotFinite,
        _ if matches!(split_sign(text).1, ".inf" | ".Inf" | ".INF") => Plain::NotFinite,
        _ => number(text).map_or(Plain::Text, Plain::Other),
    }
}

fn split_sign(text: &str) -> (&str, &str) {
    text.split_at(usize::from(text.starts_with(['+', '-'])))
}

fn number(text: &str) -> Option<Value> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) || text.starts_with("._") {
        return None;
    }
    let text = text.replace('_', "");
    integer(&text).or_else(|| text.parse().ok().filter(|float: &f64| float.is_finite()).map(Value::from))
}

fn integer(text: &str) -> Option<Value> {
    let (sign, digits) = split_sign(text);
    let (radix, digits) = match digits.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (16, digits),
        Some(("0o" | "0O", digits)) => (8, digits),
        Some(("0b" | "0B", digits)) => (2, digits),
        _ if digits.starts_with('0') => (8, digits),
        _ => (10, digits),
    };
    if digits.starts_with('+') {
        return None;
    }
    let magnitude = u64::from_str_radix(digits, radix).ok()?;
    if sign == "-" { 0i64.checked_sub_unsigned(magnitude).map(Value::from) } else { Some(magnitude.into()) }
}

/// Whether a string must be quoted to stay one, for this reader or for one that knows times and base 60.
pub(super) fn looks_like_another_type(text: &str) -> bool {
    static BASE_60: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+(\.[0-9_]*)?$"));
    !matches!(resolve(text), Plain::Text) || BASE_60.is_match(text) || is_time(text).is_some_and(|valid| valid)
}

fn is_time(text: &str) -> Option<bool> {
    static TIME: LazyLock<Regex> = LazyLock::new(|| {
        let clock = r"([01]?[0-9]|2[0-3])(:[0-5]?[0-9]){2}([.,][0-9]+)?";
        let zone = r"(Z|[-+][0-9]{2}:[0-9]{2})";
        pattern(&format!(r"^([0-9]{{4}})-([0-9]{{1,2}})-([0-9]{{1,2}})([Tt]{clock}{zone}| +{clock})?$"))
    });
    let parts = TIME.captures(text)?;
    Some(jiff::civil::Date::new(parts[1].parse().ok()?, parts[2].parse().ok()?, parts[3].parse().ok()?).is_ok())
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is a constant")
}
