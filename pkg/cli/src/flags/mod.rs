//! Flags in the syntax of Go's pflag, so that arguments written for Karmada mean the same here.

pub mod address;
pub mod controllers;
mod duration;
pub mod gates;
pub mod ignored;

use std::{any::TypeId, ffi::OsString, path::PathBuf};

use clap::{
    Arg, ArgAction,
    builder::{OsStringValueParser, TypedValueParser},
};
pub use duration::GoDuration;
use keelson_core::object::syntax;

/// pflag reads `--log_dir` as `--log-dir`.
pub(crate) fn with_dashes(arg: OsString) -> OsString {
    match arg.to_str() {
        Some(flag) if flag.starts_with("--") => {
            let (name, value) = flag.split_at(flag.find('=').unwrap_or(flag.len()));
            (name.replace('_', "-") + value).into()
        }
        _ => arg,
    }
}

/// Makes a flag parse as in pflag. A boolean stands alone or takes `=false`. Any other flag takes the next word, even
/// `-foo` or `-1`.
pub(crate) fn in_go_style(arg: Arg) -> Arg {
    if arg.is_positional() {
        arg
    } else if arg.get_value_parser().type_id() == TypeId::of::<bool>() {
        let arg = if matches!(arg.get_action(), ArgAction::SetTrue) { arg.hide_default_value(true) } else { arg };
        let arg = if arg.get_default_values().is_empty() { arg.default_value("false") } else { arg };
        let arg = arg.action(ArgAction::Set).value_parser(boolean).value_name("BOOL");
        arg.num_args(0..=1).require_equals(true).default_missing_value("true")
    } else if arg.get_action().takes_values() {
        arg.allow_hyphen_values(true)
    } else {
        arg
    }
}

pub fn boolean(text: &str) -> Result<bool, &'static str> {
    match text {
        "1" | "t" | "T" | "true" | "TRUE" | "True" => Ok(true),
        "0" | "f" | "F" | "false" | "FALSE" | "False" => Ok(false),
        _ => Err("expected true or false"),
    }
}

/// Unlike clap's own parser, this takes an empty path, which Go programs read as none.
pub fn path() -> impl TypedValueParser<Value = PathBuf> {
    OsStringValueParser::new().map(PathBuf::from)
}

pub fn rate(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|rate| (0.001..=1e9).contains(rate)).ok_or("expected a number from 0.001 to 1e9")
}

pub fn workers(text: &str) -> Result<usize, &'static str> {
    text.parse().ok().filter(|count| (1..=10_000).contains(count)).ok_or("expected a whole number from 1 to 10000")
}

pub fn non_negative(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number| (0.0..=1e9).contains(number)).ok_or("expected a number from 0 to 1e9")
}

pub fn namespace(text: &str) -> Result<String, &'static str> {
    checked(text, syntax::is_dns_label, "expected up to 63 of a-z, 0-9 and '-', with a letter or digit at each end")
}

pub fn object_name(text: &str) -> Result<String, &'static str> {
    let expected = "expected up to 253 of a-z, 0-9, '-' and '.', with a letter or digit at each end";
    checked(text, syntax::is_dns_subdomain, expected)
}

pub fn label_value(text: &str) -> Result<String, &'static str> {
    let expected = "expected up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end";
    checked(text, syntax::is_label_value, expected)
}

fn checked(text: &str, is_valid: fn(&str) -> bool, expected: &'static str) -> Result<String, &'static str> {
    is_valid(text).then(|| text.into()).ok_or(expected)
}

/// One occurrence of a list flag. Commas separate the items, and an item that holds a comma is written in double
/// quotes.
#[derive(Clone, Debug)]
pub struct List<T>(Vec<T>);

impl<T: Clone> List<T> {
    pub fn parse<E: ToString>(text: &str, item: impl Fn(&str) -> Result<T, E>) -> Result<Self, String> {
        let mut is_quoted = false;
        let items: Vec<_> = text
            .split(|c| {
                is_quoted ^= c == '"';
                c == ',' && !is_quoted
            })
            .map(|item| item.trim().trim_matches('"'))
            .filter(|item| !item.is_empty())
            .collect();
        if is_quoted {
            return Err("a double quote is not closed".into());
        }
        items.into_iter().map(item).collect::<Result<_, _>>().map(Self).map_err(|error| error.to_string())
    }

    /// The items from every occurrence of the flag, in order.
    pub fn concat(uses: &[Self]) -> Vec<T> {
        uses.iter().flat_map(|list| list.0.iter().cloned()).collect()
    }
}

pub fn strings(text: &str) -> Result<List<String>, String> {
    List::parse(text, str::parse)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn underscores_become_dashes_in_a_flags_name_only() {
        for (given, expected) in
            [("--log_dir=/a_b=c_d", "--log-dir=/a_b=c_d"), ("--one_output", "--one-output"), ("a_b", "a_b")]
        {
            assert_eq!(with_dashes(given.into()), expected);
        }
    }

    #[test]
    fn a_list_splits_at_commas_outside_quotes() {
        assert_eq!(strings(r#"a, b,,"c{1,3}""#).unwrap().0, ["a", "b", "c{1,3}"]);
        assert!(strings("").unwrap().0.is_empty());
        assert!(strings(r#"a,"b"#).is_err());
    }
}
