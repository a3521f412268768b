//! Embedded JSON, written back byte for byte as Karmada does it: compact, with `<`, `>` and `&` escaped, and with
//! the author's key order and spelling of numbers.

use std::fmt::{self, Write};

use serde::{
    Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::{Value, value::RawValue};

use super::{
    EditErrorKind, MAX_DEPTH,
    patch::{self, Patchable},
};

/// A JSON value that stays as its original text until a patch reaches into it.
pub(super) enum Node {
    Text(Box<RawValue>),
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

pub(super) fn read(text: &str) -> Result<Node, EditErrorKind> {
    let syntax =
        |error: serde_json::Error| EditErrorKind::Syntax { format: "JSON", line: error.line(), column: error.column() };
    if patch::depth(&serde_json::from_str(text).map_err(syntax)?) > MAX_DEPTH {
        return Err(EditErrorKind::TooDeep);
    }
    serde_json::from_str(text).map(Node::Text).map_err(syntax)
}

impl Node {
    /// Splits the text of a list or a map into its entries.
    fn open(&mut self) -> &mut Self {
        if let Self::Text(text) = self
            && let Ok(opened) = Self::parse_entries(text)
        {
            *self = opened;
        }
        self
    }

    fn parse_entries(text: &RawValue) -> serde_json::Result<Self> {
        if text.get().starts_with('[') {
            let items: Vec<_> = serde_json::from_str(text.get())?;
            Ok(Self::List(items.into_iter().map(Self::Text).collect()))
        } else {
            text.deserialize_map(OrderedMapVisitor).map(Self::Map)
        }
    }

    fn members(&mut self) -> Option<&mut Vec<(String, Self)>> {
        if let Self::Map(members) = self.open() { Some(members) } else { None }
    }
}

struct OrderedMapVisitor;

impl<'de> Visitor<'de> for OrderedMapVisitor {
    type Value = Vec<(String, Node)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::new();
        while let Some((key, text)) = map.next_entry()? {
            members.push((key, Node::Text(text)));
        }
        Ok(members)
    }
}

impl Patchable for Node {
    fn of(value: &Value) -> Self {
        Self::Text(serde_json::value::to_raw_value(value).expect("a Value always serializes"))
    }

    fn items(&mut self) -> Option<&mut Vec<Self>> {
        if let Self::List(items) = self.open() { Some(items) } else { None }
    }

    /// If a key is repeated, the last one counts, as it does for JSON parsers.
    fn member(&mut self, key: &str) -> Option<&mut Self> {
        self.members()?.iter_mut().rfind(|(name, _)| name == key).map(|(_, value)| value)
    }

    fn insert(&mut self, key: &str, value: Self) -> Option<()> {
        match self.member(key) {
            Some(old) => *old = value,
            None => self.members()?.push((key.into(), value)),
        }
        Some(())
    }

    fn remove(&mut self, key: &str) -> Option<()> {
        self.member(key)?;
        self.members().map(|members| members.retain(|(name, _)| name != key))
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma = |index| if index == 0 { "" } else { "," };
        match self {
            Self::Text(text) => write_compact(f, text.get()),
            Self::List(items) => {
                f.write_char('[')?;
                items.iter().enumerate().try_for_each(|(index, item)| write!(f, "{}{item}", comma(index)))?;
                f.write_char(']')
            }
            Self::Map(members) => {
                f.write_char('{')?;
                for (index, (key, value)) in members.iter().enumerate() {
                    write!(f, "{}{}:{value}", comma(index), Self::of(&key.as_str().into()))?;
                }
                f.write_char('}')
            }
        }
    }
}

fn write_compact(f: &mut fmt::Formatter<'_>, json: &str) -> fmt::Result {
    let mut in_string = false;
    let mut escaped = false;
    for c in json.chars() {
        match c {
            '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => write!(f, "\\u{:04x}", u32::from(c))?,
            c if c.is_ascii_whitespace() && !in_string => {}
            c => f.write_char(c)?,
        }
        in_string ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
    }
    Ok(())
}
