//! Cuts a response into objects as it arrives, so that a list of any length is read in the memory of one object.

use crate::api::Error;

/// Bounds the memory that a faulty server can make us use. etcd stores no object of nearly this size.
const OBJECT_LIMIT: usize = 64 << 20;

/// What has arrived of the object that is being read.
struct Partial {
    bytes: Vec<u8>,
    limit: usize,
}

impl Default for Partial {
    fn default() -> Self {
        Self::with_limit(OBJECT_LIMIT)
    }
}

impl Partial {
    fn with_limit(limit: usize) -> Self {
        Self { bytes: Vec::new(), limit }
    }

    fn extend(&mut self, bytes: &[u8]) -> Result<(), Error> {
        if self.bytes.len() + bytes.len() > self.limit {
            return Err(Error::Oversized(self.limit));
        }
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }

    fn finish(&mut self, rest: &[u8], on_item: &mut impl FnMut(&[u8]) -> Result<(), Error>) -> Result<(), Error> {
        if self.bytes.is_empty() {
            return on_item(rest);
        }
        self.extend(rest)?;
        on_item(&std::mem::take(&mut self.bytes))
    }
}

/// Splits a watch response into its events, of which each line holds one.
#[derive(Default)]
pub struct Lines(Partial);

impl Lines {
    /// Refuses an event of more than `bytes`.
    pub fn with_limit(bytes: usize) -> Self {
        Self(Partial::with_limit(bytes))
    }

    /// The size of the event that is still incomplete.
    pub fn pending_bytes(&self) -> usize {
        self.0.bytes.len()
    }

    pub fn feed(&mut self, chunk: &[u8], mut on_item: impl FnMut(&[u8]) -> Result<(), Error>) -> Result<(), Error> {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', chunk) {
            self.0.finish(&chunk[start..end], &mut on_item)?;
            start = end + 1;
        }
        self.0.extend(&chunk[start..])
    }
}

/// Splits a list response into the objects in its top-level arrays. It only counts brackets: the JSON parser
/// validates each part afterwards.
#[derive(Default)]
pub struct Items {
    item: Partial,
    envelope: Partial,
    depth: usize,
    is_in_array: bool,
    quoting: Quoting,
}

#[derive(Clone, Copy, Default)]
enum Quoting {
    #[default]
    Outside,
    Inside,
    AfterBackslash,
}

impl Items {
    /// The size of the item that is still incomplete.
    pub fn pending_bytes(&self) -> usize {
        self.item.bytes.len()
    }

    /// Refuses an item of more than `bytes`, and more than 1 MiB around the items.
    pub fn with_limit(bytes: usize) -> Self {
        Self { item: Partial::with_limit(bytes), envelope: Partial::with_limit(1 << 20), ..Self::default() }
    }

    pub fn feed(&mut self, chunk: &[u8], mut on_item: impl FnMut(&[u8]) -> Result<(), Error>) -> Result<(), Error> {
        let mut start = 0;
        for (at, byte) in chunk.iter().enumerate() {
            match (self.quoting, byte) {
                (Quoting::Inside, b'"') => self.quoting = Quoting::Outside,
                (Quoting::Inside, b'\\') => self.quoting = Quoting::AfterBackslash,
                (Quoting::AfterBackslash, _) | (Quoting::Outside, b'"') => self.quoting = Quoting::Inside,
                (Quoting::Outside, b'{' | b'[') => {
                    self.depth += 1;
                    if self.depth == 2 && *byte == b'[' {
                        self.envelope.extend(&chunk[start..=at])?;
                        self.is_in_array = true;
                    } else if self.depth == 3 && self.is_in_array {
                        start = at;
                    }
                }
                (Quoting::Outside, b'}' | b']') => {
                    self.depth = self.depth.saturating_sub(1);
                    if self.depth == 2 && self.is_in_array {
                        self.item.finish(&chunk[start..=at], &mut on_item)?;
                    } else if self.depth == 1 && self.is_in_array {
                        self.is_in_array = false;
                        start = at;
                    }
                }
                _ => {}
            }
        }
        if !self.is_in_array {
            self.envelope.extend(&chunk[start..])?;
        } else if self.depth >= 3 {
            self.item.extend(&chunk[start..])?;
        }
        Ok(())
    }

    /// The response without its items. A truncated response leaves invalid JSON here, which is how it is noticed.
    pub fn envelope(&self) -> &[u8] {
        &self.envelope.bytes
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn cut(text: &[u8], size: usize) -> (Vec<Value>, Option<Value>) {
        let mut framer = Items::default();
        let mut items = Vec::new();
        for chunk in text.chunks(size) {
            framer.feed(chunk, |item| Ok(serde_json::from_slice(item).map(|item| items.push(item))?)).unwrap();
        }
        (items, serde_json::from_slice(framer.envelope()).ok())
    }

    #[test]
    fn a_list_reads_the_same_wherever_it_is_cut_and_a_part_of_one_is_no_list() {
        let items = vec![json!({"a": "]}\\\"{[é\\", "items": [[{}], {}]}), json!({}), json!({"\"": null})];
        let list = |items: &[Value]| json!({"apiVersion": "[", "items": items, "metadata": {"more": {"a": [{}]}}});
        for text in [list(&items).to_string(), format!("{:#}", list(&items))] {
            for size in 1..=text.len() {
                assert_eq!(cut(text.as_bytes(), size), (items.clone(), Some(list(&[]))), "in chunks of {size}");
                assert_eq!(cut(&text.as_bytes()[..size - 1], 7).1, None, "the first {size} bytes");
            }
        }
        assert_eq!(cut(br#"{"items":null}"#, 3), (vec![], Some(json!({"items": null}))));
    }

    #[test]
    fn only_whole_lines_are_events() {
        for size in 1..12 {
            let mut framer = Lines::default();
            let mut lines = Vec::new();
            for chunk in b"111\n222\n333".chunks(size) {
                framer.feed(chunk, |line| Ok(serde_json::from_slice(line).map(|n: u32| lines.push(n))?)).unwrap();
            }
            assert_eq!(lines, [111, 222]);
        }
    }

    #[test]
    fn an_endless_event_is_refused() {
        let mut framer = Lines::default();
        let chunk = vec![b' '; OBJECT_LIMIT / 2 + 1];
        assert!(framer.feed(&chunk, |_| Ok(())).is_ok());
        assert!(matches!(framer.feed(&chunk, |_| Ok(())), Err(Error::Oversized(_))));
    }
}
