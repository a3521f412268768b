//! The members that an answer has had to leave out. Each is named in a Warning header, which kubectl prints.

use http::{HeaderValue, Response, StatusCode, header};

use crate::response::{Body, StatusError};

/// So many get a warning of their own, with the cause. The others are only named.
const EXPLAINED: usize = 10;
const NAMED: usize = 200;
const MAX_CAUSE_CHARS: usize = 400;

#[derive(Default)]
pub(super) struct Gaps(Vec<(String, StatusError)>);

impl Gaps {
    pub(super) fn add(&mut self, cluster: &str, error: StatusError) {
        self.0.push((cluster.into(), error));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A member that would not say what it has, as opposed to one that the caller may not read.
    pub(super) fn first_unanswered(&self) -> Option<&str> {
        self.0.iter().find(|(_, error)| error.code != StatusCode::FORBIDDEN).map(|(cluster, _)| cluster.as_str())
    }

    fn lines(&self) -> Vec<String> {
        let (explained, others) = self.0.split_at(self.0.len().min(EXPLAINED));
        let explain = |(cluster, error): &(String, StatusError)| {
            format!(
                "cluster {cluster} is left out: {}",
                error.message.chars().take(MAX_CAUSE_CHARS).collect::<String>()
            )
        };
        let mut lines: Vec<_> = explained.iter().map(explain).collect();
        if !others.is_empty() {
            let names: Vec<_> = others.iter().take(NAMED).map(|(cluster, _)| cluster.as_str()).collect();
            let among = if others.len() > NAMED { ", among them" } else { ":" };
            lines.push(format!("{} more clusters are left out{among} {}", others.len(), names.join(", ")));
        }
        lines
    }

    pub(super) fn warn_in(&self, mut response: Response<Body>) -> Response<Body> {
        for line in self.lines() {
            let printable = line.replace(|c: char| c != ' ' && !c.is_ascii_graphic(), "?");
            let quoted = printable.replace('\\', r"\\").replace('"', "\\\"");
            if let Ok(warning) = HeaderValue::try_from(format!("299 - \"{quoted}\"")) {
                response.headers_mut().append(header::WARNING, warning);
            }
        }
        response
    }

    /// The answer when no member has given one. A refusal that all of them share is the caller's to correct.
    pub(super) fn into_failure(self) -> Response<Body> {
        let mut codes = self.0.iter().map(|(_, error)| error.code);
        let shared = codes.next().filter(|first| first.is_client_error() && codes.all(|code| code == *first));
        self.warn_in(
            StatusError::new(shared.unwrap_or(StatusCode::SERVICE_UNAVAILABLE), self.lines().join("; "))
                .into_response(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_members_text_stays_text_and_a_wide_outage_stays_short() {
        let mut gaps = Gaps::default();
        (0..3000)
            .for_each(|number| gaps.add(&format!("m{number}"), StatusError::forbidden("no \"x\\\"\r\nSet-Cookie: é")));
        let response = gaps.into_failure();
        let warnings: Vec<_> =
            response.headers().get_all(header::WARNING).iter().map(|it| it.to_str().unwrap()).collect();
        assert_eq!((response.status(), warnings.len()), (StatusCode::FORBIDDEN, EXPLAINED + 1));
        assert_eq!(warnings[0], r#"299 - "cluster m0 is left out: no \"x\\\"??Set-Cookie: ?""#);
        assert!(warnings[EXPLAINED].starts_with("299 - \"2990 more clusters are left out, among them m10, m11"));
    }
}
