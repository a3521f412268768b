//! A stage's outside check: what is asked, and what the answer means.

use std::fmt;

use keelson_api::strategy::Gate;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::object::ObjectExt;

/// The status with which a plain endpoint refuses: Precondition Failed. Any other error may be the endpoint's own.
const REFUSAL: u16 = 412;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// The values of a gate's variables.
#[derive(Clone, Copy, Default)]
pub struct GateVariables<'a> {
    pub namespace: &'a str,
    /// The workload's name, or the policy's.
    pub name: &'a str,
    pub revision: &'a str,
    pub stage: &'a str,
}

/// One question to a gate.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GateRequest {
    pub url: String,
    pub token_secret_name: String,
    /// For a Prometheus query, the least and the greatest value that pass, as the bits of an `f64`.
    bounds: Option<[u64; 2]>,
    /// Names the release, the revision and the stage. An answer counts for no other, even if the URL is the same.
    subject: String,
}

/// No message quotes the endpoint, whose answer the users of a strategy may have no right to read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GateAnswer {
    /// There is no recent answer.
    Pending,
    Passed,
    Refused(String),
    Unusable(String),
}

impl GateVariables<'_> {
    /// Fills in every variable in one pass, so that no value is read as a variable.
    fn fill(self, text: &str, escape: impl Fn(&str) -> String) -> String {
        let Self { namespace, name, revision, stage } = self;
        let values = [("namespace}", namespace), ("name}", name), ("revision}", revision), ("stage}", stage)];
        let mut parts = text.split("${");
        let mut filled = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            match values.iter().find_map(|(variable, value)| Some((value, part.strip_prefix(variable)?))) {
                Some((value, rest)) => filled += &(escape(value) + rest),
                None => filled += &format!("${{{part}"),
            }
        }
        filled
    }
}

/// Whether the text has a `${` that starts no variable.
pub fn has_unknown_variable(text: &str) -> bool {
    GateVariables::default().fill(text, str::to_owned).contains("${")
}

impl GateRequest {
    pub fn new(gate: &Gate, variables: GateVariables) -> Self {
        let encode = |text: &str| utf8_percent_encode(text, RESERVED).to_string();
        let mut url = variables.fill(&gate.url, encode);
        let mut bounds = None;
        if !gate.query.is_empty() {
            let query = variables.fill(&gate.query, |value| value.escape_default().to_string());
            url = format!("{}/api/v1/query?query={}", url.trim_end_matches('/'), encode(&query));
            bounds = Some([gate.min.unwrap_or(f64::NEG_INFINITY), gate.max.unwrap_or(f64::INFINITY)].map(f64::to_bits));
        }
        let GateVariables { namespace, name, revision, stage } = variables;
        let subject = format!("{namespace}/{name} {revision} {stage}");
        Self { url, token_secret_name: gate.token_secret_name.clone(), bounds, subject }
    }

    pub fn judge(&self, status: u16, body: &[u8]) -> GateAnswer {
        match (status, self.bounds) {
            (200..300, None) => GateAnswer::Passed,
            (200..300, Some(bounds)) => judge_samples(body, bounds.map(f64::from_bits)),
            (REFUSAL, None) => GateAnswer::Refused(format!("it answers with HTTP status {status}")),
            _ => GateAnswer::Unusable(format!("it answers with HTTP status {status}")),
        }
    }
}

/// Leaves the URL out, since it may hold a credential.
impl fmt::Display for GateRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.subject)
    }
}

fn judge_samples(body: &[u8], [min, max]: [f64; 2]) -> GateAnswer {
    let answer: Value = serde_json::from_slice(body).unwrap_or_default();
    let samples = match answer.str_at(&["data", "resultType"]) {
        "vector" => answer.list_at(&["data", "result"]).iter().map(|series| &series["value"][1]).collect(),
        "scalar" => vec![&answer["data"]["result"][1]],
        _ => return GateAnswer::Unusable("that is not Prometheus' answer to an instant query".into()),
    };
    let number = |sample: &Value| sample.as_str()?.parse().ok().filter(|value: &f64| !value.is_nan());
    let values: Vec<Option<f64>> = samples.into_iter().map(number).collect();
    if values.iter().flatten().any(|value| *value > max) {
        GateAnswer::Refused(format!("its query is above {max}"))
    } else if values.iter().flatten().any(|value| *value < min) {
        GateAnswer::Refused(format!("its query is below {min}"))
    } else if values.is_empty() {
        GateAnswer::Unusable("its query has no samples".into())
    } else if values.contains(&None) {
        GateAnswer::Unusable("its query has a sample that is not a number".into())
    } else {
        GateAnswer::Passed
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn request(gate: Value, name: &str) -> GateRequest {
        let variables = GateVariables { namespace: "shop", name, revision: "r1", stage: "prod" };
        GateRequest::new(&serde_json::from_value(gate).unwrap(), variables)
    }

    #[test]
    fn a_name_stays_text_in_a_url_and_in_a_query() {
        let plain = request(json!({"url": "http://check/${namespace}/${name}?r=${revision}"}), "a/../b?${stage}");
        assert_eq!(plain.url, "http://check/shop/a%2F..%2Fb%3F%24%7Bstage%7D?r=r1");
        let query = request(json!({"url": "http://prom/", "query": r#"up{job="${name}"}"#, "min": 1}), r#"x"} or 1"#);
        assert_eq!(query.url, "http://prom/api/v1/query?query=up%7Bjob%3D%22x%5C%22%7D%20or%201%22%7D");
        assert!(has_unknown_variable("${cluster}") && !has_unknown_variable("${name}{a}"));
    }

    #[test]
    fn only_a_clear_answer_passes_or_refuses() {
        let vector = |values: &[&str]| {
            let result: Vec<_> = values.iter().map(|value| json!({"value": [1, value]})).collect();
            json!({"data": {"resultType": "vector", "result": result}}).to_string()
        };
        let plain = request(json!({"url": "http://check"}), "web");
        let query = request(json!({"url": "http://prom", "query": "errors", "min": 0, "max": 0.5}), "web");
        for (request, status, body, expected) in [
            (&plain, 204, String::new(), "Passed"),
            (&plain, 412, String::new(), "Refused"),
            (&plain, 302, String::new(), "Unusable"),
            (&plain, 503, String::new(), "Unusable"),
            (&query, 200, vector(&["0", "0.5"]), "Passed"),
            (&query, 200, json!({"data": {"resultType": "scalar", "result": [1, "0.1"]}}).to_string(), "Passed"),
            (&query, 200, vector(&["0", "+Inf"]), "Refused"),
            (&query, 200, vector(&["-1", "NaN"]), "Refused"),
            (&query, 200, vector(&["0", "NaN"]), "Unusable"),
            (&query, 200, vector(&[]), "Unusable"),
            (&query, 200, "<html>".into(), "Unusable"),
            (&query, 412, vector(&["0"]), "Unusable"),
        ] {
            let answer = format!("{:?}", request.judge(status, body.as_bytes()));
            assert!(answer.starts_with(expected), "{status} {body}: {answer}");
        }
    }
}
