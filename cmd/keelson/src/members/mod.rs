//! The commands that reach members through the hub: `get`, `logs`, `exec`, `top` and `kubeconfig`.

pub(crate) mod exec;
pub(crate) mod get;
pub(crate) mod kubeconfig;
pub(crate) mod logs;
pub(crate) mod top;

use anyhow::{bail, ensure};
use keelson_cli::output;
use keelson_core::object::names::ClusterName;
use keelson_inspect::members::{Answers, Members};

use crate::target::{self, Session};

#[derive(clap::Args)]
#[group(skip)]
struct MemberArgs {
    #[command(flatten)]
    target: target::Args,
    /// Only these clusters [default: those that hold the object, else all]
    #[arg(short = 'C', long, visible_alias = "cluster", value_name = "NAMES", value_delimiter = ',')]
    clusters: Vec<ClusterName>,
}

impl MemberArgs {
    /// Also returns the namespace.
    async fn open(&self) -> anyhow::Result<(Members, String)> {
        let Session { hub, namespace, config } = self.target.open().await?;
        Ok((Members::new(hub, config, self.clusters.iter().map(ToString::to_string).collect()), namespace))
    }
}

/// Parses `KIND/NAME`, or a bare name as a pod's.
fn pod_or_workload(word: &str) -> anyhow::Result<(String, String)> {
    let words = if word.contains('/') { vec![word.into()] } else { vec!["pod".into(), word.into()] };
    let (kind, name) = target::kind_and_name(&words)?;
    Ok((kind.into(), name.into()))
}

/// Warns of each member that is left out, and fails if all are.
fn answered<T>(Answers { answers, gaps }: Answers<T>) -> anyhow::Result<Vec<(String, T)>> {
    if let ([], [only]) = (&answers[..], &gaps[..]) {
        bail!("{}: {}", only.cluster, only.cause);
    }
    gaps.iter().for_each(|gap| output::warning(&gap.to_string()));
    ensure!(!answers.is_empty() || gaps.is_empty(), "no member gave an answer");
    Ok(answers)
}
