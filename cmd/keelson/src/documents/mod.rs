//! Reads the files that a command is given, as kubectl does: YAML or JSON, from a file, a directory or `-`.

mod parse;
#[cfg(test)]
mod tests;

use std::{
    fmt,
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, anyhow, bail, ensure};
use keelson_core::object::ObjectExt;
use serde::de::DeserializeOwned;
use serde_json::Value;

const MAX_BYTES: u64 = 32 << 20;
/// In a directory, only files with these extensions are read.
const EXTENSIONS: [&str; 3] = ["json", "yaml", "yml"];

/// A map from a file: a whole document, or an item of a list. It is displayed as its file and line.
pub(crate) struct Document {
    pub(crate) value: Value,
    file: String,
    /// Where the whole document starts.
    line: u64,
    /// The position in the document's list, counted from 1.
    item: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Depth {
    OneDirectory,
    Recursive,
}

impl Document {
    pub(crate) fn parse<T: DeserializeOwned>(&self) -> anyhow::Result<T> {
        T::deserialize(&self.value).with_context(|| self.to_string())
    }

    pub(crate) fn into_object(self) -> anyhow::Result<Value> {
        match ["apiVersion", "kind"].into_iter().find(|field| self.value.str_at(&[field]).is_empty()) {
            Some(field) => bail!("{self}: the object has no {field}"),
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

pub(crate) fn is_standard_input(path: &Path) -> bool {
    path == "-"
}

/// This blocks the thread. Every error is one line, which names the file and never quotes it: it may hold a Secret.
pub(crate) fn read(path: &Path, depth: Depth) -> anyhow::Result<Vec<Document>> {
    if is_standard_input(path) {
        return from_reader("standard input", io::stdin());
    }
    if path.to_str().is_some_and(|path| path.starts_with("http://") || path.starts_with("https://")) {
        bail!("URLs are not fetched; pipe the download in, and name the file -");
    }
    let files = if path.is_dir() { files_in(path, depth)? } else { vec![path.into()] };
    if files.is_empty() {
        bail!("{}: the directory has no .json, .yaml or .yml file", path.display());
    }
    let mut documents = Vec::new();
    for file in files {
        let name = file.display().to_string();
        documents.extend(from_reader(&name, File::open(&file).with_context(|| name.clone())?)?);
    }
    Ok(documents)
}

/// Builds a kustomization with kubectl, so that the result is the one that `kubectl apply -k` would apply.
pub(crate) fn kustomize(directory: &Path) -> anyhow::Result<Vec<Document>> {
    let name = directory.display();
    ensure!(directory.is_dir(), "{name}: --kustomize takes a directory");
    let built = Command::new("kubectl").arg("kustomize").arg(std::path::absolute(directory)?).output();
    let built = built.context("--kustomize needs kubectl on the PATH")?;
    ensure!(built.status.success(), "kubectl cannot build {name}: {}", String::from_utf8_lossy(&built.stderr).trim());
    from_reader(&format!("kubectl kustomize {name}"), &built.stdout[..])
}

/// Lists the files in order of name. A link to a directory is not followed, since it may lead in a circle.
fn files_in(directory: &Path, depth: Depth) -> anyhow::Result<Vec<PathBuf>> {
    let entries = fs::read_dir(directory).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let mut paths: Vec<_> =
        entries.with_context(|| directory.display().to_string())?.iter().map(fs::DirEntry::path).collect();
    paths.sort();
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            let is_known =
                |extension: &std::ffi::OsStr| EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known));
            files.extend(path.extension().is_some_and(is_known).then_some(path));
        } else if depth == Depth::Recursive && !path.is_symlink() {
            files.extend(files_in(&path, depth)?);
        }
    }
    Ok(files)
}

fn from_reader(file: &str, reader: impl Read) -> anyhow::Result<Vec<Document>> {
    let mut bytes = Vec::new();
    if reader.take(MAX_BYTES + 1).read_to_end(&mut bytes).with_context(|| file.to_owned())? as u64 > MAX_BYTES {
        bail!("{file}: it is larger than {} MiB", MAX_BYTES >> 20);
    }
    let values = parse::values(&bytes).map_err(|error| anyhow!("{file}:{}: {}", error.line, error.message))?;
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
        Some(document) => bail!("{document}: expected a map of fields"),
        None => Ok(documents),
    }
}

/// The items of a sequence, a `List` or a list of one kind. Anything else is handed back.
fn items(mut value: Value) -> Result<Vec<Value>, Value> {
    if let Value::Array(items) = value {
        return Ok(items);
    }
    let Some(kind) = value.kind().strip_suffix("List").map(String::from) else { return Err(value) };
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
