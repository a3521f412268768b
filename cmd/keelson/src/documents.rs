//! Finds the files that a command is given, as kubectl does: a file, a directory, a kustomization or `-`.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, bail, ensure};
pub(crate) use keelson_inspect::documents::Document;
use keelson_inspect::documents::from_reader;

/// In a directory, only files with these extensions are read.
const EXTENSIONS: [&str; 3] = ["json", "yaml", "yml"];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Depth {
    OneDirectory,
    Recursive,
}

pub(crate) fn is_standard_input(path: &Path) -> bool {
    path == "-"
}

/// This blocks the thread. Every error is one line, which names the file and never quotes it: it may hold a Secret.
pub(crate) fn read(path: &Path, depth: Depth) -> anyhow::Result<Vec<Document>> {
    if is_standard_input(path) {
        return Ok(from_reader("standard input", io::stdin())?);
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
    Ok(from_reader(&format!("kubectl kustomize {name}"), &built.stdout[..])?)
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_directory_is_read_in_order_and_only_as_deep_as_asked() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("c")).unwrap();
        std::os::unix::fs::symlink(folder.path(), folder.path().join("c/circle")).unwrap();
        for file in ["b.yml", "a.json", "c/d.yaml", "notes.txt"] {
            fs::write(folder.path().join(file), json!({"from": file}).to_string()).unwrap();
        }
        let files = |depth| {
            read(folder.path(), depth).unwrap().iter().map(|read| read.value["from"].clone()).collect::<Vec<_>>()
        };
        assert_eq!(files(Depth::OneDirectory), ["a.json", "b.yml"]);
        assert_eq!(files(Depth::Recursive), ["a.json", "b.yml", "c/d.yaml"]);
    }
}
