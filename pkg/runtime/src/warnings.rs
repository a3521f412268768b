//! What a server says in its `Warning` headers: that it dropped an unknown field, or that an API is deprecated.

use std::sync::Arc;

use http::{HeaderMap, header};
use parking_lot::Mutex;

/// Clones share what was heard.
#[derive(Clone, Default)]
pub struct Warnings(Arc<Mutex<Vec<String>>>);

impl Warnings {
    pub(crate) fn hear(&self, headers: &HeaderMap) {
        let texts = headers.get_all(header::WARNING).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
        let mut heard = self.0.lock();
        for text in texts.filter_map(|text| quoted(&text)) {
            if !heard.contains(&text) {
                heard.push(text);
            }
        }
    }

    /// Each one once.
    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock())
    }
}

/// The text of `299 - "text"`.
fn quoted(header: &str) -> Option<String> {
    let (mut rest, mut text) = (header.split_once('"')?.1.chars(), String::new());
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
    fn a_warning_is_unquoted_and_heard_once() {
        let (warnings, mut headers) = (Warnings::default(), HeaderMap::new());
        for value in [r#"299 - "unknown field \"spec.x\"""#, r#"299 - "cut short"#, r#"299 - "é" "a date""#] {
            headers.append(header::WARNING, http::HeaderValue::from_bytes(value.as_bytes()).unwrap());
        }
        warnings.hear(&headers);
        warnings.hear(&headers);
        assert_eq!(warnings.take(), [r#"unknown field "spec.x""#, "é"]);
    }
}
