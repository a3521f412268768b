use std::collections::HashMap;

use serde_json::{Map, Value};
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, StrInput, Tag};

use super::scalar::{self, Plain};
use crate::overrides::{EditErrorKind, MAX_DEPTH, MAX_DOCUMENT_BYTES, patch};

/// Expands aliases and merge keys, and drops comments.
pub(in crate::overrides) fn read(text: &str) -> Result<Value, EditErrorKind> {
    let ends_mid_line = text.rsplit(['\n', '\r']).next().is_some_and(|line| !line.trim().is_empty());
    let unterminated_end = ends_mid_line.then(|| text.chars().count());
    let mut reader = Reader { events: Parser::new_from_str(text), unterminated_end, anchors: HashMap::new(), size: 0 };
    let mut documents = Vec::new();
    while let Some(event) = reader.next()? {
        documents.push(reader.value(event, 0)?);
    }
    // A stray `---` makes an empty document. Karmada also drops every real one but the first.
    documents.retain(|document| !document.is_null());
    if documents.len() > 1 {
        return Err(EditErrorKind::Unrepresentable("more than one document"));
    }
    Ok(documents.pop().unwrap_or_default())
}

struct Reader<'a> {
    events: Parser<'a, StrInput<'a>>,
    /// Where the text ends, if its last line has no line break.
    unterminated_end: Option<usize>,
    /// Each anchor's value and size.
    anchors: HashMap<usize, (Value, usize)>,
    /// Roughly the bytes that all values read so far would take as text. This is limited, since aliases of aliases
    /// multiply.
    size: usize,
}

impl<'a> Reader<'a> {
    /// The event that starts the next value. `None` at the end of a list, a map or the text.
    fn next(&mut self) -> Result<Option<Event<'a>>, EditErrorKind> {
        for parsed in self.events.by_ref() {
            // The parser's own message may quote the text.
            let (mut event, span) = parsed.map_err(|error| {
                let position = error.marker();
                EditErrorKind::Syntax { format: "YAML", line: position.line(), column: position.col() + 1 }
            })?;
            // The parser supplies the line break that a final block scalar lacks. Go's doesn't.
            if let Event::Scalar { value, style: ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. }, .. } =
                &mut event
                && self.unterminated_end == Some(span.end.index())
                && value.ends_with('\n')
            {
                value.to_mut().pop();
            }
            match event {
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => break,
                event if event.is_node() => return Ok(Some(event)),
                _ => {}
            }
        }
        Ok(None)
    }

    fn value(&mut self, event: Event<'a>, depth: usize) -> Result<Value, EditErrorKind> {
        if depth > MAX_DEPTH {
            return Err(EditErrorKind::TooDeep);
        }
        let anchor = event.anchor_id();
        let size_before = self.size;
        self.grow(1 + event.scalar().map_or(0, |(text, _)| text.len()))?;
        let value = match event {
            Event::Scalar { value, style, tag, .. } => typed(&value, style, tag.as_deref())?,
            Event::SequenceStart { .. } => self.list(depth + 1)?,
            Event::MappingStart { .. } => self.map(depth + 1)?,
            alias => self.copy_of(alias.alias_id(), depth)?,
        };
        if let Some(anchor) = anchor {
            let size = self.size - size_before;
            self.grow(size)?;
            self.anchors.insert(anchor, (value.clone(), size));
        }
        Ok(value)
    }

    fn list(&mut self, depth: usize) -> Result<Value, EditErrorKind> {
        let mut items = Vec::new();
        while let Some(event) = self.next()? {
            items.push(self.value(event, depth)?);
        }
        Ok(items.into())
    }

    /// When a repeated key or a merge sets a key again, the later value wins.
    fn map(&mut self, depth: usize) -> Result<Value, EditErrorKind> {
        let mut members = Map::new();
        while let Some(event) = self.next()? {
            let is_merge = matches!(event.scalar(), Some(("<<", ScalarStyle::Plain { .. })));
            let key = self.value(event, depth)?;
            let Some(event) = self.next()? else { break };
            match (key, self.value(event, depth)?) {
                (_, Value::Array(maps)) if is_merge => {
                    maps.into_iter().rev().try_for_each(|map| merge(&mut members, map))?
                }
                (_, map) if is_merge => merge(&mut members, map)?,
                (Value::String(key), value) => drop(members.insert(key, value)),
                (Value::Bool(key), value) => drop(members.insert(key.to_string(), value)),
                (Value::Number(key), value) => drop(members.insert(super::writer::number(&key), value)),
                _ => return Err(EditErrorKind::Unrepresentable("a key that is null, a list or a map")),
            }
        }
        Ok(members.into())
    }

    fn copy_of(&mut self, anchor: Option<usize>, depth: usize) -> Result<Value, EditErrorKind> {
        let known = anchor.and_then(|anchor| self.anchors.get(&anchor));
        let (value, size) = known.cloned().ok_or(EditErrorKind::Unrepresentable("an alias inside its own anchor"))?;
        self.grow(size)?;
        if depth + patch::depth(&value) > MAX_DEPTH { Err(EditErrorKind::TooDeep) } else { Ok(value) }
    }

    fn grow(&mut self, size: usize) -> Result<(), EditErrorKind> {
        self.size += size;
        if self.size > MAX_DOCUMENT_BYTES { Err(EditErrorKind::TooLarge) } else { Ok(()) }
    }
}

fn merge(members: &mut Map<String, Value>, from: Value) -> Result<(), EditErrorKind> {
    let Value::Object(from) = from else {
        return Err(EditErrorKind::Unrepresentable("a merge of something that is no map"));
    };
    members.extend(from);
    Ok(())
}

fn typed(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value, EditErrorKind> {
    let is_text = match tag.map(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:")) {
        None => !matches!(style, ScalarStyle::Plain { .. }),
        Some(name) if name.as_deref() == Some("binary") => {
            return Err(EditErrorKind::Unrepresentable("a binary value"));
        }
        Some(name) => !matches!(name.as_deref(), Some("null" | "bool" | "int" | "float")),
    };
    match if is_text { Plain::Text } else { scalar::resolve(text) } {
        Plain::Text => Ok(text.into()),
        Plain::NotFinite => Err(EditErrorKind::Unrepresentable("a number that is not finite")),
        Plain::Other(value) => Ok(value),
    }
}
