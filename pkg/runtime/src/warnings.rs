//! What a server says in its `Warning` headers: that it dropped an unknown field, or that an API is deprecated.

use std::sync::Arc;

use http::{HeaderMap, header};
use parking_lot::Mutex;

/// Collects warnings. Clones share the collection.
#[derive(Clone, Default)]
pub struct Warnings(Arc<Mutex<Vec<String>>>);

impl Warnings {
    pub(crate) fn record(&self, headers: &HeaderMap) {
        let texts = headers.get_all(header::WARNING).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
        let mut recorded = self.0.lock();
        for text in texts.filter_map(|text| quoted(&text)) {
            if !recorded.contains(&text) {
                recorded.push(text);
            }
        }
    }

    /// Removes and returns the warnings, without duplicates.
    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock())
    }
}

/// The text of `299 - "text"`.
fn quoted(header: &str) -> Option<String> {
    let (_, after_quote) = header.split_once('"')?;
    let mut rest = after_quote.chars();
    let mut text = String::new();
    loop {
        match rest.next()? {
            '"' => return Some(text),
            '\\' => text.push(rest.next()?),
            other => text.push(other),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_warning_is_unquoted_and_recorded_once() {
        let warnings = Warnings::default();
        let mut headers = HeaderMap::new();
        for value in [r#"299 - "unknown field \"spec.x\"""#, r#"299 - "cut short"#, r#"299 - "é" "a date""#] {
            headers.append(header::WARNING, http::HeaderValue::from_bytes(value.as_bytes()).unwrap());
        }
        warnings.record(&headers);
        warnings.record(&headers);
        assert_eq!(warnings.take(), [r#"unknown field "spec.x""#, "é"]);
    }
}
