//! What `keelson up` says once the fleet is ready.

use std::{
    env, fs,
    io::{self, Write},
    path::Path,
};

use anyhow::Context;
use keelson_sandbox::Sandbox;

/// The examples are built into the binary, which may run far from a checkout.
const EXAMPLES: [(&str, &str); 4] = [
    ("1-namespace.yaml", include_str!("../../../../examples/1-namespace.yaml")),
    ("2-override-policy.yaml", include_str!("../../../../examples/2-override-policy.yaml")),
    ("3-propagation-policy.yaml", include_str!("../../../../examples/3-propagation-policy.yaml")),
    ("4-deployment.yaml", include_str!("../../../../examples/4-deployment.yaml")),
];

/// `others` are the hub's Clusters that this sandbox does not run.
pub(super) fn print(sandbox: &Sandbox, others: &[String], has_proxy: bool, view_url: &str) -> anyhow::Result<()> {
    let examples = sandbox.folder().join("examples");
    write_examples(&examples).with_context(|| format!("cannot write {}", examples.display()))?;

    let contexts = sandbox.clusters().map(|cluster| cluster.name()).collect::<Vec<_>>().join(", ");
    let mut lines = vec![
        format!("\nKeelson is up. The kubeconfig has the contexts {contexts}."),
        "The members' nodes are simulated: pods become Ready, but no container runs.".into(),
    ];
    if !others.is_empty() {
        lines.push(format!("Joined earlier, but not run by this start (see --members): {}.", others.join(", ")));
    }
    lines.push(format!("\nSee the fleet in a browser: {view_url}"));
    lines.push("\nTo try it, in another terminal:\n".into());
    lines.push(format!("  export KUBECONFIG={}", quoted(&sandbox.kubeconfig())));
    match sandbox.kubectl().and_then(Path::parent) {
        Some(folder) if !has_kubectl_on_path() => lines.push(format!("  export PATH=\"$PATH\":{}", quoted(folder))),
        Some(_) => {}
        None => lines.push("  # Install kubectl: https://kubernetes.io/docs/tasks/tools/".into()),
    }
    lines.extend([
        "  kubectl get clusters".into(),
        format!("  kubectl apply -f {}", quoted(&examples)),
        "  keelson status -n demo".into(),
        if has_proxy { "  keelson get pods -n demo" } else { "  kubectl -n demo get pods --context member1" }.into(),
        format!("\nThe logs are in {}. Ctrl-C stops the clusters and keeps their data.\n", sandbox.logs().display()),
    ]);
    io::stdout().write_all(lines.join("\n").as_bytes()).context("cannot write to standard output")
}

/// Files that exist are left alone, since the user may have edited them.
fn write_examples(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let files = EXAMPLES.iter().map(|(name, text)| (folder.join(name), text));
    files.filter(|(path, _)| !path.exists()).try_for_each(|(path, text)| fs::write(path, text))
}

fn has_kubectl_on_path() -> bool {
    env::var_os("PATH").is_some_and(|path| env::split_paths(&path).any(|folder| folder.join("kubectl").is_file()))
}

/// The path as one word for a POSIX shell.
fn quoted(path: &Path) -> String {
    let path = path.to_string_lossy();
    if path.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c)) {
        path.into()
    } else {
        format!("'{}'", path.replace('\'', r"'\''"))
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn a_shell_reads_a_quoted_path_back_unchanged() {
        for path in ["/home/ada/.local", "/home/Ada Lovelace", "/tmp/it's", "/tmp/$HOME*", "/tmp/a\"b\\c"] {
            let script = format!("printf %s {}", quoted(Path::new(path)));
            assert_eq!(Command::new("sh").args(["-c", &script]).output().unwrap().stdout, path.as_bytes());
        }
    }
}
