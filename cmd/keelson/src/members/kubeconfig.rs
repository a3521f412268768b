//! `keelson kubeconfig`.

use std::{
    fs,
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use keelson_cli::{flags, output};
use keelson_core::access::apis::proxy_path;
use keelson_runtime::kubeconfig;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::MemberArgs;
use crate::screen;

const HEADER: &str = "# Written by `keelson kubeconfig`. It holds your credentials for the hub.\n";
const USER: &str = "keelson-hub-user";

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  keelson kubeconfig fleet.config\n  k9s --kubeconfig fleet.config --context member1"
)]
pub(crate) struct Args {
    /// The file to write, or - for standard output. Only one that this command wrote is replaced
    #[arg(value_parser = flags::path())]
    file: PathBuf,
    #[command(flatten)]
    members: MemberArgs,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<()> {
    let (members, namespace) = args.members.open().await?;
    let names: Vec<_> = members.choose(&namespace, None).await?.into_iter().map(|member| member.name).collect();
    ensure!(!names.is_empty(), "found no member");
    let text = HEADER.to_owned() + &screen::yaml(&contexts(members.config(), &names, &namespace))?;
    if args.file == Path::new("-") {
        return output::text(&text).map(drop);
    }
    write(&args.file, &text).with_context(|| format!("cannot write {}", args.file.display()))?;
    output::line(&format!("wrote {}, with the contexts {}", args.file.display(), names.join(", ")))
}

fn contexts(hub: &kube::Config, names: &[String], namespace: &str) -> Value {
    let mut cluster = json!({});
    if let Some(roots) = &hub.root_cert {
        cluster["certificate-authority-data"] = BASE64_STANDARD.encode(keelson_pki::bundle::to_pem(roots)).into();
    }
    if hub.accept_invalid_certs {
        cluster["insecure-skip-tls-verify"] = true.into();
    }
    if let Some(name) = &hub.tls_server_name {
        cluster["tls-server-name"] = name.as_str().into();
    }
    if let Some(proxy) = &hub.proxy_url {
        cluster["proxy-url"] = proxy.to_string().into();
    }
    let clusters = names.iter().map(|name| {
        let mut cluster = cluster.clone();
        cluster["server"] = format!("{}{}", hub.cluster_url.to_string().trim_end_matches('/'), proxy_path(name)).into();
        json!({"name": name, "cluster": cluster})
    });
    let contexts = names
        .iter()
        .map(|name| json!({"name": name, "context": {"cluster": name, "user": USER, "namespace": namespace}}));
    json!({
        "apiVersion": "v1", "kind": "Config", "current-context": names.first(),
        "clusters": clusters.collect::<Value>(), "contexts": contexts.collect::<Value>(),
        "users": [{"name": USER, "user": kubeconfig::user_of(hub)}],
    })
}

/// Only its owner can read the file.
fn write(path: &Path, text: &str) -> anyhow::Result<()> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        old => {
            let old = String::from_utf8_lossy(&old?).into_owned();
            let users = kube::config::Kubeconfig::from_yaml(&old).map(|old| old.auth_infos).unwrap_or_default();
            let is_ours = matches!(&users[..], [user] if user.name == USER);
            ensure!(is_ours || old.is_empty(), "it exists, and holds something else; name another file");
        }
    }
    let path = std::path::absolute(path)?;
    let mut file = NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    file.write_all(text.as_bytes())?;
    Ok(file.persist(path).map(drop)?)
}
