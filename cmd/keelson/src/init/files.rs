//! The PEM files that `init` reads, and the kubeconfig that it writes.

use std::{
    env,
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use keelson_cli::output;
use keelson_core::object::names::digest;
use keelson_install::pki;
use kube::config::Kubeconfig;
use tempfile::NamedTempFile;

const KUBECONFIG: &str = "karmada-apiserver.config";
/// Three PEM files must fit in one Secret.
const MAX_PEM_BYTES: u64 = 256 << 10;

/// What `pick` takes from the file that a flag names.
pub(super) fn pem(flag: &str, path: &Path, pick: fn(&[u8]) -> Result<String, pki::Error>) -> anyhow::Result<Vec<u8>> {
    let read = || {
        let mut bytes = Vec::new();
        File::open(path)?.take(MAX_PEM_BYTES + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= MAX_PEM_BYTES, "it is larger than {} KiB", MAX_PEM_BYTES >> 10);
        Ok(pick(&bytes)?.into_bytes())
    };
    read().with_context(|| format!("{flag} {}", path.display()))
}

fn folders(given: Option<&Path>) -> Vec<PathBuf> {
    match given {
        Some(folder) => vec![folder.into()],
        None => ["/etc/karmada".into()].into_iter().chain(env::home_dir().map(|home| home.join(".kube"))).collect(),
    }
}

/// The first folder that can be written to. Call this before installing, so that a bad folder changes nothing.
pub(super) fn kubeconfig_destination(given: Option<&Path>) -> anyhow::Result<PathBuf> {
    let folders = folders(given);
    let probe = |folder: &PathBuf| {
        let file = fs::create_dir_all(folder).and_then(|()| NamedTempFile::new_in(folder));
        file.map(|_| folder.join(KUBECONFIG))
            .with_context(|| format!("cannot write to {}, so pass another --karmada-data", folder.display()))
    };
    folders[1..].iter().fold(probe(&folders[0]), |found, folder| found.or_else(|_| probe(folder)))
}

/// Replaces the file in one step, and lets only its owner read it. A kubeconfig for another hub is renamed, not lost.
pub(super) fn write_kubeconfig(path: &Path, kubeconfig: &str) -> anyhow::Result<()> {
    let write = || {
        match fs::read(path) {
            Ok(old) if old == kubeconfig.as_bytes() => return Ok(()),
            Ok(old) if !is_for_same_hub(&old, kubeconfig.as_bytes()) => {
                let aside = path.with_added_extension(digest(&old));
                fs::rename(path, &aside)?;
                output::warning(&format!(
                    "{} was for another hub or address, and is now {}",
                    path.display(),
                    aside.display()
                ));
            }
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => {}
        }
        let mut file = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        file.write_all(kubeconfig.as_bytes())?;
        file.persist(path)?.sync_all()
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// The files that `init` wrote for the hub that has this kubeconfig, with those that it has set aside since.
pub(super) fn copies_of(kubeconfig: &[u8], given: Option<&Path>) -> Vec<PathBuf> {
    let is_ours = |path: &PathBuf| {
        let Ok(file) = fs::read(path) else { return false };
        let default_path = path.with_file_name(KUBECONFIG);
        [default_path.with_added_extension(digest(&file)), default_path].contains(path)
            && is_for_same_hub(&file, kubeconfig)
    };
    let entries = folders(given).into_iter().flat_map(fs::read_dir).flatten().flatten();
    let named = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(KUBECONFIG));
    named.map(|entry| entry.path()).filter(is_ours).collect()
}

/// Whether two kubeconfigs each hold one cluster, with the same address and CA. The CA alone proves nothing, because
/// several hubs may have been given the same one.
fn is_for_same_hub(one: &[u8], other: &[u8]) -> bool {
    let hub = |file: &[u8]| {
        let [only] = <[_; 1]>::try_from(Kubeconfig::from_yaml(str::from_utf8(file).ok()?).ok()?.clusters).ok()?;
        only.cluster.and_then(|cluster| cluster.server.zip(cluster.certificate_authority_data))
    };
    hub(one).is_some_and(|one| hub(other) == Some(one))
}
