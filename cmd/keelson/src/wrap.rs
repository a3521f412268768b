//! `keelson wrap`: a filter that puts objects for members only in envelopes.

use std::path::PathBuf;

use anyhow::{Context, anyhow, ensure};
use keelson_cli::{flags::List, output};
use keelson_core::{
    envelope,
    object::{Marks, ObjectExt, is_built_in_group},
    overrides::write_yaml,
};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::documents::{self, Depth};

/// The built-in kinds that act on the API server which stores them.
const NAMESPACED: [&str; 4] = ["LimitRange", "ResourceQuota", "Role", "RoleBinding"];
const CLUSTER_SCOPED: [&str; 11] = [
    "APIService",
    "ClusterRole",
    "ClusterRoleBinding",
    "FlowSchema",
    "MutatingAdmissionPolicy",
    "MutatingAdmissionPolicyBinding",
    "MutatingWebhookConfiguration",
    "PriorityLevelConfiguration",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
    "ValidatingWebhookConfiguration",
];

#[derive(clap::Args)]
#[command(after_help = "\
It wraps webhook configurations, admission policies, APIServices, RBAC, quotas, limit ranges and flow control. Every
other object passes through. It needs no cluster.

Examples:
  kubectl kustomize addons/ | keelson wrap | kubectl apply -f -
  helm template certs ./cert-manager | keelson wrap --keep-hooks")]
pub(crate) struct Args {
    /// A file, a directory, or - for standard input
    #[arg(short, long, value_name = "PATH", value_delimiter = ',', default_value = "-")]
    filename: Vec<PathBuf>,
    /// Further namespaced kinds to wrap, such as NetworkPolicy
    #[arg(long, value_name = "LIST", value_parser = kinds)]
    kinds: Vec<List<String>>,
    /// Further cluster-scoped kinds to wrap
    #[arg(long, value_name = "LIST", value_parser = kinds)]
    cluster_kinds: Vec<List<String>>,
    /// Leave install and upgrade hooks on the hub after they have run, for the clusters that join later
    #[arg(long)]
    keep_hooks: bool,
}

fn kinds(text: &str) -> Result<List<String>, String> {
    let is_kind = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_uppercase()) && word.chars().all(|c| c.is_ascii_alphanumeric())
    };
    List::parse(text, |word| is_kind(word).then(|| word.to_owned()).ok_or("expected a kind, such as NetworkPolicy"))
}

pub(crate) async fn run(args: Args, shutdown: CancellationToken) -> anyhow::Result<()> {
    // Nothing is printed unless all of it can be: half a release would be applied, and the rest pruned.
    let text = shutdown
        .run_until_cancelled(tokio::task::spawn_blocking(move || args.filter()))
        .await
        .context("interrupted")???;
    output::text(&text).map(drop)
}

impl Args {
    fn filter(&self) -> anyhow::Result<String> {
        let mut text = String::new();
        for path in &self.filename {
            for document in documents::read(path, Depth::OneDirectory)? {
                let origin = document.to_string();
                let object = self.edit(document.into_object()?).with_context(|| origin.clone())?;
                text += "---\n";
                text += &write_yaml(&object).ok_or_else(|| anyhow!("{origin}: the object is too large to store"))?;
            }
        }
        Ok(text)
    }

    fn edit(&self, mut object: Value) -> anyhow::Result<Value> {
        if self.keep_hooks {
            keep_hook(&mut object);
        }
        let (group, kind) = object.group_kind();
        let is_among = |built_in: &[&str], further: &[List<String>]| {
            (is_built_in_group(group) && built_in.contains(&kind)) || List::concat(further).iter().any(|it| it == kind)
        };
        let is_namespaced = is_among(&NAMESPACED, &self.kinds);
        if envelope::is_envelope(&object) || !(is_namespaced || is_among(&CLUSTER_SCOPED, &self.cluster_kinds)) {
            return Ok(object);
        }
        ensure!(!object.name().is_empty(), "the object has no metadata.name, which its envelope's is made from");
        Ok(envelope::wrap(object, is_namespaced))
    }
}

/// Has Helm or Argo CD delete a hook only to run it again.
fn keep_hook(object: &mut Value) {
    let is_run_by = |key: &str, phases: &[&str]| {
        object.annotation(key).is_some_and(|it| phases.iter().any(|phase| it.contains(phase)))
    };
    let policies = [
        is_run_by("helm.sh/hook", &["-install", "-upgrade"])
            .then_some(("helm.sh/hook-delete-policy", "before-hook-creation")),
        is_run_by("argocd.argoproj.io/hook", &["PreSync", "PostSync"])
            .then_some(("argocd.argoproj.io/hook-delete-policy", "BeforeHookCreation")),
    ];
    for (key, policy) in policies.into_iter().flatten() {
        object.set_mark(Marks::Annotations, key, policy);
        if object.group_kind() == ("batch", "Job") {
            object.remove_at(&["spec", "ttlSecondsAfterFinished"]);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::cli::{Command, parse};

    fn edited(flags: &[&str], object: &Value) -> Value {
        let Command::Wrap(args) = parse([&["keelson", "wrap"], flags].concat()).unwrap().command else { panic!() };
        args.edit(object.clone()).unwrap()
    }

    fn object(api_version: &str, kind: &str) -> Value {
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a", "namespace": "shop"}})
    }

    #[test]
    fn only_what_acts_on_the_hub_is_wrapped_and_only_once() {
        for (api_version, kind, flags, expected) in [
            ("v1", "ResourceQuota", &[][..], "Envelope"),
            ("rbac.authorization.k8s.io/v1", "ClusterRole", &[], "ClusterEnvelope"),
            ("iam.example.com/v1", "Role", &[], "Role"),
            ("iam.example.com/v1", "Role", &["--cluster-kinds=User,Role"], "ClusterEnvelope"),
            ("apps/v1", "Deployment", &[], "Deployment"),
        ] {
            let once = edited(flags, &object(api_version, kind));
            assert_eq!(once.kind(), expected);
            assert_eq!(edited(&["--kinds=Envelope"], &once), once);
        }
    }

    #[test]
    fn an_install_hook_is_kept_and_a_delete_hook_is_not() {
        for (hook, is_kept) in [("post-install,post-upgrade", true), ("pre-delete", false), ("test", false)] {
            let mut job = object("batch/v1", "Job");
            job["metadata"]["annotations"] =
                json!({"helm.sh/hook": hook, "helm.sh/hook-delete-policy": "hook-succeeded"});
            job["spec"] = json!({"ttlSecondsAfterFinished": 0});
            let kept = edited(&["--keep-hooks"], &job);
            assert_eq!(kept.annotation("helm.sh/hook-delete-policy") == Some("before-hook-creation"), is_kept);
            assert_eq!(kept["spec"]["ttlSecondsAfterFinished"].is_null(), is_kept);
            assert_eq!(edited(&[], &job), job);
        }
    }
}
