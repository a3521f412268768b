//! JSON Patch's add, remove and replace, with the liberties that Karmada's users rely on: a negative index counts from
//! the end, an index may have a sign or leading zeros, and a `~` that escapes nothing is itself.
//!
//! The `json-patch` crate allows none of these, and can't keep the key order of an embedded document.

use keelson_api::policy::{DocumentPatch, Operator};
use serde_json::Value;

use super::{EditError, EditErrorKind, MAX_DEPTH};

/// A JSON value that can be patched.
pub(super) trait Patchable: Sized {
    fn of(value: &Value) -> Self;
    /// The entries, if this is a list.
    fn items(&mut self) -> Option<&mut Vec<Self>>;
    fn member(&mut self, key: &str) -> Option<&mut Self>;
    /// `None` if this is no map.
    fn insert(&mut self, key: &str, value: Self) -> Option<()>;
    /// `None` if there is no such member.
    fn remove(&mut self, key: &str) -> Option<()>;
}

impl Patchable for Value {
    fn of(value: &Value) -> Self {
        value.clone()
    }

    fn items(&mut self) -> Option<&mut Vec<Self>> {
        self.as_array_mut()
    }

    fn member(&mut self, key: &str) -> Option<&mut Self> {
        self.get_mut(key)
    }

    fn insert(&mut self, key: &str, value: Self) -> Option<()> {
        self.as_object_mut()?.insert(key.into(), value);
        Some(())
    }

    fn remove(&mut self, key: &str) -> Option<()> {
        self.as_object_mut()?.remove(key).map(drop)
    }
}

pub(super) fn apply<T: Patchable>(
    root: &mut T,
    operator: Operator,
    path: &str,
    value: &Value,
) -> Result<(), EditErrorKind> {
    let tokens = tokens(path)?;
    if tokens.len() + depth(value) > MAX_DEPTH {
        return Err(EditErrorKind::TooDeep);
    }
    let (last, parents) = match (operator, tokens.split_last()) {
        (Operator::Replace, _) | (Operator::Add, None) => return find(root, &tokens).map(|old| *old = T::of(value)),
        (Operator::Remove, None) => return Err(EditErrorKind::Expected("a key or an index")),
        (_, Some(split)) => split,
    };
    let parent = find(root, parents)?;
    match (operator, parent.items()) {
        (Operator::Add, Some(items)) if last == "-" => items.push(T::of(value)),
        (Operator::Add, Some(items)) => items.insert(position(last, items.len() + 1)?, T::of(value)),
        (Operator::Add, None) => parent.insert(last, T::of(value)).ok_or(EditErrorKind::Expected("a map or a list"))?,
        (_, Some(items)) => drop(items.remove(position(last, items.len())?)),
        (_, None) => parent.remove(last).ok_or_else(|| EditErrorKind::Missing(last.clone()))?,
    }
    Ok(())
}

/// `locate` turns the path of a patch that fails into an error that says where in the object that is.
pub(super) fn apply_all<T: Patchable>(
    root: &mut T,
    patches: &[DocumentPatch],
    locate: impl Fn(&str, EditErrorKind) -> EditError,
) -> Result<(), EditError> {
    patches.iter().try_for_each(|DocumentPatch { sub_path, operator, value }| {
        apply(root, *operator, sub_path, value).map_err(|cause| locate(sub_path, cause))
    })
}

pub(super) fn string_at<'a>(root: &'a mut Value, path: &str) -> Result<&'a mut String, EditErrorKind> {
    match find(root, &tokens(path)?)? {
        Value::String(text) => Ok(text),
        _ => Err(EditErrorKind::Expected("a string")),
    }
}

pub(super) fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or_default(),
        Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or_default(),
        _ => 0,
    }
}

fn tokens(path: &str) -> Result<Vec<String>, EditErrorKind> {
    let mut tokens = path.split('/');
    match tokens.next() {
        Some("") => Ok(tokens.map(|token| token.replace("~1", "/").replace("~0", "~")).collect()),
        _ => Err(EditErrorKind::RelativePath),
    }
}

fn find<'a, T: Patchable>(root: &'a mut T, tokens: &[String]) -> Result<&'a mut T, EditErrorKind> {
    tokens.iter().try_fold(root, |node, token| {
        let child = match node.items().map(|items| position(token, items.len())).transpose()? {
            Some(index) => node.items().and_then(|items| items.get_mut(index)),
            None => node.member(token),
        };
        child.ok_or_else(|| EditErrorKind::Missing(token.clone()))
    })
}

/// The index that `token` stands for, among `count` possible ones.
fn position(token: &str, count: usize) -> Result<usize, EditErrorKind> {
    let index = token.parse::<isize>().ok();
    let index = index.and_then(|index| if index < 0 { count } else { 0 }.checked_add_signed(index));
    index.filter(|&index| index < count).ok_or_else(|| EditErrorKind::BadIndex(token.into()))
}
