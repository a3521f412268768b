//! Reads objects from text, as kubectl does: YAML or JSON, in any number of documents and lists.

mod parse;
#[cfg(test)]
mod tests;

use std::{fmt, io::Read};

use keelson_core::object::ObjectExt;
use serde::de::DeserializeOwned;
use serde_json::Value;

const MAX_BYTES: u64 = 32 << 20;

/// Why a text can't be read. It is one line, which names the place and never quotes the text: that may hold a Secret.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {cause}")]
pub struct DocumentError {
    place: String,
    cause: String,
}

impl DocumentError {
    fn at(place: impl ToString, cause: impl ToString) -> Self {
        Self { place: place.to_string(), cause: cause.to_string() }
    }
}

/// A map from a file: a whole document, or an item of a list. It is displayed as its file and line.
pub struct Document {
    pub value: Value,
    file: String,
    /// Where the whole document starts.
    line: u64,
    /// The position in the document's list, counted from 1.
    item: Option<usize>,
}

impl Document {
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, DocumentError> {
        T::deserialize(&self.value).map_err(|error| DocumentError::at(self, error))
    }

    pub fn into_object(self) -> Result<Value, DocumentError> {
        match ["apiVersion", "kind"].into_iter().find(|field| self.value.str_at(&[field]).is_empty()) {
            Some(field) => Err(DocumentError::at(&self, format!("the object has no {field}"))),
            None => Ok(self.value),
        }
    }
}

impl fmt::Display for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)?;
        self.item.map_or(Ok(()), |item| write!(f, " (item {item})"))
    }
}

/// `file` is what errors and documents call their source.
pub fn from_reader(file: &str, reader: impl Read) -> Result<Vec<Document>, DocumentError> {
    let mut bytes = Vec::new();
    let length = reader.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(|error| DocumentError::at(file, error))?;
    if length as u64 > MAX_BYTES {
        return Err(DocumentError::at(file, format!("it is larger than {} MiB", MAX_BYTES >> 20)));
    }
    let values = parse::values(&bytes).map_err(|it| DocumentError::at(format!("{file}:{}", it.line), it.message))?;
    let mut documents = Vec::new();
    for (line, value) in values {
        let document = |value, item| Document { value, file: file.into(), line, item };
        match items(value) {
            Ok(items) => documents.extend(items.into_iter().zip(1..).map(|(value, item)| document(value, Some(item)))),
            Err(Value::Null) => {}
            Err(value) => documents.push(document(value, None)),
        }
    }
    match documents.iter().find(|document| !document.value.is_object()) {
        Some(document) => Err(DocumentError::at(document, "expected a map of fields")),
        None => Ok(documents),
    }
}

/// A group of 253 bytes, with a version and a kind of 63 each.
const MAX_TYPE_BYTES: usize = 380;

/// The items of a sequence, a `List` or a list of one kind. Anything else is handed back.
fn items(mut value: Value) -> Result<Vec<Value>, Value> {
    if let Value::Array(items) = value {
        return Ok(items);
    }
    let Some(kind) = value.kind().strip_suffix("List").map(String::from) else { return Err(value) };
    // Both are copied into every item, and no real kind has longer ones.
    if kind.len() + value.api_version().len() > MAX_TYPE_BYTES {
        return Err(value);
    }
    let mut items = match value.get_mut("items") {
        Some(Value::Array(items)) => std::mem::take(items),
        Some(Value::Null) => Vec::new(),
        _ => return Err(value),
    };
    // An API server leaves `apiVersion` and `kind` out of the items of a list of one kind, such as a DeploymentList.
    if !kind.is_empty() {
        for item in items.iter_mut().filter_map(Value::as_object_mut) {
            item.entry("apiVersion").or_insert(value.api_version().into());
            item.entry("kind").or_insert(kind.as_str().into());
        }
    }
    Ok(items)
}
