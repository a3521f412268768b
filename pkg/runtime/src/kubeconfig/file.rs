//! One kubeconfig file, from the bytes that an editor or a shell saved to a normalized [`Kubeconfig`].

use std::{io::ErrorKind, path::Path};

use kube::config::{AuthInfo, Cluster, Kubeconfig, KubeconfigError};
use secrecy::ExposeSecret;
use tokio::{fs::File, io::AsyncReadExt};

use super::{Problem, TokenStore};

/// Room for about a thousand clusters with their certificates inline.
pub(super) const MAX_BYTES: u64 = 8 << 20;

pub(super) async fn parse_as_written(path: &Path) -> Result<Kubeconfig, Problem> {
    parse_bytes(&bytes(path).await?)
}

/// For a kubeconfig that somebody else wrote. It may not read this process's files, or run its programs.
pub(super) fn parse_self_contained(bytes: &[u8]) -> Result<Kubeconfig, Problem> {
    let mut kubeconfig = parse_bytes(bytes)?;
    let refuse = |field, is_set| if is_set { Err(Problem::NotSelfContained(field)) } else { Ok(()) };
    for cluster in kubeconfig.clusters.iter_mut().filter_map(|named| named.cluster.as_mut()) {
        normalize_cluster(cluster, Path::new(""));
        refuse("certificate-authority", cluster.certificate_authority.is_some())?;
    }
    for user in kubeconfig.auth_infos.iter_mut().filter_map(|named| named.auth_info.as_mut()) {
        normalize_user(user, Path::new(""));
        refuse("exec", user.exec.is_some())?;
        refuse("auth-provider", user.auth_provider.is_some())?;
        refuse("client-certificate", user.client_certificate.is_some())?;
        refuse("client-key", user.client_key.is_some())?;
        refuse("tokenFile", user.token_file.is_some())?;
    }
    Ok(kubeconfig)
}

fn parse_bytes(bytes: &[u8]) -> Result<Kubeconfig, Problem> {
    let text = decode(bytes).ok_or(Problem::NotText)?;
    let kubeconfig = Kubeconfig::from_yaml(&text).map_err(|error| match error {
        // The parser's message quotes the lines around the fault.
        KubeconfigError::Parse(error) => Problem::Malformed { line: error.location().map(|at| at.line()) },
        _ => Problem::OtherKind,
    })?;
    if kubeconfig.kind.as_deref().is_some_and(|kind| !matches!(kind, "" | "Config")) {
        return Err(Problem::OtherKind);
    }
    Ok(kubeconfig)
}

pub(super) async fn parse(path: &Path) -> Result<Kubeconfig, Problem> {
    let mut kubeconfig = parse_as_written(path).await?;
    let path = std::path::absolute(path).map_err(Problem::Unreadable)?;
    let folder = path.parent().unwrap_or(&path);
    drop_if_empty(&mut kubeconfig.current_context);
    for cluster in kubeconfig.clusters.iter_mut().filter_map(|named| named.cluster.as_mut()) {
        normalize_cluster(cluster, folder);
    }
    for named in &mut kubeconfig.auth_infos {
        let Some(user) = &mut named.auth_info else { continue };
        normalize_user(user, folder);
        if let Some(provider) = &mut user.auth_provider {
            TokenStore::record(&mut provider.config, &path, &named.name);
        }
    }
    Ok(kubeconfig)
}

/// Reads up to the limit without asking for a length, which a pipe or a device doesn't have.
pub(super) async fn bytes(path: &Path) -> Result<Vec<u8>, Problem> {
    let mut bytes = Vec::new();
    let read = async { File::open(path).await?.take(MAX_BYTES + 1).read_to_end(&mut bytes).await };
    match read.await {
        Ok(length) if length as u64 > MAX_BYTES => Err(Problem::TooLarge),
        Ok(_) => Ok(bytes),
        Err(error) if error.kind() == ErrorKind::NotFound => Err(Problem::Missing),
        Err(error) if error.kind() == ErrorKind::IsADirectory => Err(Problem::Directory),
        Err(error) => Err(Problem::Unreadable(error)),
    }
}

/// Windows PowerShell's `>` writes UTF-16.
fn decode(bytes: &[u8]) -> Option<String> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| match bytes.as_chunks() {
        (pairs, []) => char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>().ok(),
        _ => None,
    };
    match bytes {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => str::from_utf8(rest).ok().map(str::to_owned),
    }
}

fn normalize_cluster(cluster: &mut Cluster, folder: &Path) {
    if let Some(server) = cluster.server.as_mut().filter(|server| !server.contains("://")) {
        server.insert_str(0, "https://");
    }
    drop_if_empty(&mut cluster.proxy_url);
    drop_if_empty(&mut cluster.tls_server_name);
    cluster.certificate_authority_data = cluster.certificate_authority_data.as_deref().and_then(without_whitespace);
    make_absolute(&mut cluster.certificate_authority, folder);
}

fn normalize_user(user: &mut AuthInfo, folder: &Path) {
    user.client_certificate_data = user.client_certificate_data.as_deref().and_then(without_whitespace);
    for secret in [&mut user.client_key_data, &mut user.token] {
        *secret = secret.as_ref().and_then(|secret| without_whitespace(secret.expose_secret())).map(Into::into);
    }
    for path in [&mut user.client_certificate, &mut user.client_key, &mut user.token_file] {
        make_absolute(path, folder);
    }
    // A bare command is looked up on PATH.
    if let Some(exec) = &mut user.exec
        && exec.command.as_ref().is_some_and(|command| command.contains(std::path::is_separator))
    {
        make_absolute(&mut exec.command, folder);
    }
}

/// Go reads an empty string as an absent field.
fn drop_if_empty(field: &mut Option<String>) {
    field.take_if(|value| value.is_empty());
}

/// `base64` wraps its output, and a YAML block ends with a line break.
fn without_whitespace(data: &str) -> Option<String> {
    Some(data.split_ascii_whitespace().collect::<String>()).filter(|data| !data.is_empty())
}

/// A relative path starts from the kubeconfig's folder.
fn make_absolute(path: &mut Option<String>, folder: &Path) {
    drop_if_empty(path);
    if let Some(path) = path {
        *path = folder.join(&path).to_string_lossy().into_owned();
    }
}
