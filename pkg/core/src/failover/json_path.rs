//! The part of kubectl's JSONPath that picks one value: fields, indexes, and a filter on equality.

use serde_json::Value;

#[derive(Debug)]
enum Step<'a> {
    Field(String),
    /// A negative index counts from the end.
    Index(isize),
    /// The first item that has this text under these fields.
    Where(Vec<&'a str>, &'a str),
}

#[derive(Debug)]
pub(super) struct JsonPath<'a>(Vec<Step<'a>>);

impl<'a> JsonPath<'a> {
    pub(super) fn parse(text: &'a str) -> Option<Self> {
        let inner = text.trim().strip_prefix('{')?.strip_suffix('}')?.trim();
        let mut rest = inner.strip_prefix(['$', '@']).unwrap_or(inner);
        let mut steps = Vec::new();
        while !rest.is_empty() {
            let (step, after) = match rest.strip_prefix('.') {
                Some(name) => field(name)?,
                None => subscript(rest.strip_prefix('[')?)?,
            };
            steps.push(step);
            rest = after;
        }
        Some(Self(steps))
    }

    /// The string, number or boolean that the path leads to.
    pub(super) fn read(&self, root: &Value) -> Option<String> {
        let found = self.0.iter().try_fold(root, |value, step| match step {
            Step::Field(name) => value.get(name),
            Step::Index(index) => {
                let items = value.as_array()?;
                items.get(usize::try_from(*index).ok().or_else(|| items.len().checked_add_signed(*index))?)
            }
            Step::Where(fields, wanted) => value.as_array()?.iter().find(|&item| {
                fields.iter().try_fold(item, |inner, name| inner.get(name)).and_then(text).as_deref() == Some(wanted)
            }),
        });
        text(found?)
    }
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-' | '/')
}

/// A backslash makes the next character, such as a dot, part of the name.
fn field(text: &str) -> Option<(Step<'_>, &str)> {
    let mut name = String::new();
    let mut chars = text.chars();
    while let Some(c) = chars.clone().next().filter(|&c| is_name_char(c) || c == '\\') {
        chars.next();
        name.push(if c == '\\' { chars.next()? } else { c });
    }
    (!name.is_empty()).then_some((Step::Field(name), chars.as_str()))
}

fn subscript(text: &str) -> Option<(Step<'_>, &str)> {
    if let Some(filter) = text.strip_prefix("?(@.") {
        let (test, rest) = filter.split_once(")]")?;
        let (fields, wanted) = test.split_once("==")?;
        let fields = fields.trim().split('.').collect();
        let wanted = wanted.trim();
        return Some((Step::Where(fields, unquoted(wanted).unwrap_or(wanted)), rest));
    }
    let (inside, rest) = text.split_once(']')?;
    let step = unquoted(inside).map(|name| Step::Field(name.into())).or_else(|| inside.parse().ok().map(Step::Index));
    Some((step?, rest))
}

fn unquoted(text: &str) -> Option<&str> {
    ['\'', '"'].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote))
}

#[cfg(test)]
mod tests {
    use proptest::proptest;
    use serde_json::json;

    use super::*;

    fn status() -> Value {
        json!({"job": {"id": "a1", "a.b": true}, "runs": [{"of": {"kind": "x"}, "n": 1}, {"of": {"kind": "y"}, "n": 2}]})
    }

    #[test]
    fn a_path_picks_one_plain_value() {
        for (path, value) in [
            ("{ .job.id }", Some("a1")),
            ("{$.job['id']}", Some("a1")),
            (r"{.job.a\.b}", Some("true")),
            ("{.runs[0].n}", Some("1")),
            ("{.runs[-1].n}", Some("2")),
            (r#"{.runs[?(@.of.kind=="y")].n}"#, Some("2")),
            ("{.runs[?(@.n == 1)].of.kind}", Some("x")),
            ("{.runs[-3].n}", None),
            ("{.job.name}", None),
            ("{.job}", None),
        ] {
            assert_eq!(JsonPath::parse(path).unwrap().read(&status()).as_deref(), value, "{path}");
        }
    }

    #[test]
    fn what_could_pick_many_values_is_refused() {
        for path in ["", ".job", "{..id}", "{.runs[*].n}", "{.runs[0:1]}", "{.job.*}", "{.a}{.b}", "{range .runs}"] {
            assert!(JsonPath::parse(path).is_none(), "{path}");
        }
    }

    proptest! {
        #[test]
        fn no_path_invents_a_value(path in r#"\{(\.job|\.runs|\.n|\.id|\[-?[0-9]{1,20}\]|[\[\].\\'"é?(@)=])*\}"#) {
            let found = JsonPath::parse(&path).and_then(|path| path.read(&status()));
            assert!(found.is_none_or(|text| status().to_string().contains(&text)));
        }
    }
}
