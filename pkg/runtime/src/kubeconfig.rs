//! Finds and reads a kubeconfig as kubectl does.
//!
//! kube's own loader has no size limit, quotes the file (tokens included) when it can't parse it, reports a missing
//! key only once a client is built, and ignores `NO_PROXY`.

mod file;
mod proxy;
#[cfg(test)]
mod tests;
mod token_store;

use std::{
    env, io,
    path::{Path, PathBuf},
};

use base64::prelude::{BASE64_STANDARD, Engine};
use kube::{
    Config,
    config::{AuthInfo, InClusterError, Kubeconfig, KubeconfigError},
};
pub use proxy::with_ambient_proxy;
use secrecy::ExposeSecret;
pub(crate) use token_store::{OidcTokens, TokenStore};

/// Each variant displays as one whole line.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("kubeconfig {files}: {problem}")]
    Invalid { files: String, problem: Problem },
    #[error("cannot use this pod's service account: {0}")]
    InCluster(InClusterError),
    #[error("no kubeconfig: pass --kubeconfig, set KUBECONFIG or create ~/.kube/config")]
    NotFound,
    #[error("the variable {0} is not a proxy's URL")]
    ProxyVariable(&'static str),
}

/// What is wrong with a kubeconfig. It may name contexts, clusters and paths, and never holds any other content.
#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("no such file")]
    Missing,
    #[error("it is a directory, not a file")]
    Directory,
    #[error("{0}")]
    Unreadable(io::Error),
    #[error("it is larger than {} MiB", file::MAX_BYTES >> 20)]
    TooLarge,
    #[error("it is not UTF-8 or UTF-16 text")]
    NotText,
    #[error("it is empty: it defines no context")]
    Empty,
    #[error(
        "it is not a kubeconfig in YAML or JSON{}",
        .line.map(|line| format!(" (see line {line})")).unwrap_or_default()
    )]
    Malformed { line: Option<u64> },
    #[error("its kind is not Config")]
    OtherKind,
    #[error("it has no current-context; choose one of {available:?}")]
    NoCurrentContext { available: Vec<String> },
    #[error("it has no context {name:?}; choose one of {available:?}")]
    UnknownContext { name: String, available: Vec<String> },
    #[error("context {context:?} uses the cluster {cluster:?}, which is not defined")]
    UnknownCluster { context: String, cluster: String },
    #[error("its cluster's server is missing, or is not an http or https URL")]
    BadServer,
    #[error("its proxy-url, or else the variable HTTPS_PROXY, is not a URL")]
    BadProxy,
    #[error("{field} {path:?}: {problem}")]
    Referenced { field: &'static str, path: String, problem: Box<Problem> },
    #[error("{0} is not base64")]
    NotBase64(&'static str),
    #[error("its certificate authority holds no PEM certificate")]
    NoCertificate,
    #[error("a client certificate and a client key must be given together")]
    IncompleteClientCertificate,
    #[error("it sets {0}, but must hold its credentials itself, and name no file or program")]
    NotSelfContained(&'static str),
}

/// Reads `path`, else the files in `KUBECONFIG`, else the pod's service account, else `~/.kube/config`, and applies
/// the proxy variables. An empty path or context counts as none.
pub async fn load(path: Option<&Path>, context: Option<&str>) -> Result<Config, Error> {
    with_ambient_proxy(read(path, context).await?)
}

/// As [`load`], but `proxy_url` is only what the kubeconfig says. For settings that another machine will use.
pub async fn read(path: Option<&Path>, context: Option<&str>) -> Result<Config, Error> {
    let context = context.filter(|name| !name.is_empty());
    if let Some(path) = path.filter(|path| !path.as_os_str().is_empty()) {
        return from_files(&[path.into()], context).await;
    }
    let listed = env::var_os("KUBECONFIG").unwrap_or_default();
    let listed: Vec<_> = env::split_paths(&listed).filter(|path| !path.as_os_str().is_empty()).collect();
    if !listed.is_empty() {
        return from_files(&listed, context).await;
    }
    let home = env::home_dir().map(|home| home.join(".kube/config")).filter(|path| path.exists());
    // A service account has no contexts, so naming one asks for a file.
    if context.is_none() && env::var_os("KUBERNETES_SERVICE_HOST").is_some_and(|host| !host.is_empty()) {
        match Config::incluster() {
            Ok(config) => return Ok(config),
            Err(error) if home.is_none() => return Err(Error::InCluster(error)),
            // A pod that mounts no token, such as a CI job.
            Err(_) => {}
        }
    }
    from_files(&[home.ok_or(Error::NotFound)?], context).await
}

/// Reads a kubeconfig that is stored in a Secret, which may name no file or program.
pub async fn from_secret(data: &[u8]) -> Result<Config, Problem> {
    select(file::parse_self_contained(data)?, None).await
}

/// The credentials as a kubeconfig would hold them.
pub fn user_of(config: &Config) -> AuthInfo {
    let mut user = config.auth_info.clone();
    if let Some(provider) = &mut user.auth_provider {
        TokenStore::forget(&mut provider.config);
    }
    user
}

/// The first file to define a name wins. Missing files are skipped, unless all are.
async fn from_files(paths: &[PathBuf], context: Option<&str>) -> Result<Config, Error> {
    let mut merged: Option<Kubeconfig> = None;
    for path in paths {
        match (file::parse(path).await, &mut merged) {
            (Ok(first), None) => merged = Some(first),
            (Ok(next), Some(merged)) => {
                merged.current_context = merged.current_context.take().or(next.current_context);
                merged.contexts.extend(next.contexts);
                merged.clusters.extend(next.clusters);
                merged.auth_infos.extend(next.auth_infos);
            }
            (Err(Problem::Missing), _) => {}
            (Err(problem), _) => return Err(invalid(std::slice::from_ref(path), problem)),
        }
    }
    let merged = merged.ok_or_else(|| invalid(paths, Problem::Missing))?;
    select(merged, context).await.map_err(|problem| invalid(paths, problem))
}

fn invalid(paths: &[PathBuf], problem: Problem) -> Error {
    let files: Vec<_> = paths.iter().map(|path| format!("{path:?}")).collect();
    Error::Invalid { files: files.join(", "), problem }
}

async fn select(mut kubeconfig: Kubeconfig, context: Option<&str>) -> Result<Config, Problem> {
    let mut available: Vec<_> = kubeconfig.contexts.iter().map(|named| named.name.clone()).collect();
    available.sort();
    available.dedup();
    if available.is_empty() {
        return Err(Problem::Empty);
    }
    let Some(name) = context.map(str::to_owned).or(kubeconfig.current_context.take()) else {
        return Err(Problem::NoCurrentContext { available });
    };
    let context = kubeconfig.contexts.iter().find(|named| named.name == name).and_then(|named| named.context.as_ref());
    let context = context.ok_or_else(|| Problem::UnknownContext { name: name.clone(), available })?;
    let cluster = kubeconfig.clusters.iter().find(|named| named.name == context.cluster);
    let Some(cluster) = cluster.and_then(|named| named.cluster.as_ref()) else {
        return Err(Problem::UnknownCluster { context: name, cluster: context.cluster.clone() });
    };
    let authority = cluster.certificate_authority_data.as_deref();
    check_inline_or_file(
        ("certificate-authority-data", authority),
        ("certificate-authority", &cluster.certificate_authority),
    )
    .await?;
    let has_own_proxy = cluster.proxy_url.is_some();

    kubeconfig.current_context = Some(name);
    let mut config = Config::try_from(kubeconfig).map_err(|error| match error {
        KubeconfigError::MissingClusterUrl | KubeconfigError::ParseClusterUrl(_) => Problem::BadServer,
        KubeconfigError::ParseProxyUrl(_) => Problem::BadProxy,
        KubeconfigError::LoadCertificateAuthority(_) | KubeconfigError::ParseCertificates(_) => Problem::NoCertificate,
        _ => Problem::Malformed { line: None },
    })?;
    if !matches!(config.cluster_url.scheme_str(), Some("http" | "https")) {
        return Err(Problem::BadServer);
    }
    if config.root_cert.as_ref().is_some_and(Vec::is_empty) {
        return Err(Problem::NoCertificate);
    }
    check_user(&config.auth_info).await?;
    if !has_own_proxy {
        config.proxy_url = None;
    }
    Ok(config)
}

async fn check_user(user: &AuthInfo) -> Result<(), Problem> {
    let certificate = ("client-certificate-data", user.client_certificate_data.as_deref());
    let has_certificate = check_inline_or_file(certificate, ("client-certificate", &user.client_certificate)).await?;
    let key = ("client-key-data", user.client_key_data.as_ref().map(ExposeSecret::expose_secret));
    // kubectl ignores a key that has no certificate.
    if has_certificate && !check_inline_or_file(key, ("client-key", &user.client_key)).await? {
        return Err(Problem::IncompleteClientCertificate);
    }
    match &user.token_file {
        Some(path) if user.token.is_none() => check_file("tokenFile", path).await,
        _ => Ok(()),
    }
}

/// Checks a value that is given inline or else in a file, and says whether it is given at all.
async fn check_inline_or_file(
    inline: (&'static str, Option<&str>),
    file: (&'static str, &Option<String>),
) -> Result<bool, Problem> {
    match (inline, file) {
        ((field, Some(data)), _) => BASE64_STANDARD.decode(data).map(|_| true).map_err(|_| Problem::NotBase64(field)),
        (_, (field, Some(path))) => check_file(field, path).await.map(|()| true),
        _ => Ok(false),
    }
}

async fn check_file(field: &'static str, path: &str) -> Result<(), Problem> {
    /// A longer path is most likely a key that was pasted into the field for its path.
    const LONGEST_SHOWN: usize = 200;
    let Err(problem) = file::bytes(Path::new(path)).await else { return Ok(()) };
    let shown = if path.len() > LONGEST_SHOWN || path.contains('\n') { "..." } else { path };
    Err(Problem::Referenced { field, path: shown.into(), problem: Box::new(problem) })
}
