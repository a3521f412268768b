//! `keelson top`.

use std::cmp::Reverse;

use anyhow::ensure;
use clap::ValueEnum;
use keelson_cli::output;
use keelson_inspect::members::{pods::PodQuery, usage::Usage};

use super::{MemberArgs, answered};
use crate::{screen::Output, target};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  keelson top pods -n shop\n  keelson top deploy/web\n  keelson top nodes")]
pub(crate) struct Args {
    /// pods, nodes, one of those with a name, or a workload such as deployment/web
    #[arg(value_name = "KIND[/NAME]", num_args = 1..=2, default_value = "pods")]
    words: Vec<String>,
    /// Every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// A label selector, such as app=web
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    selector: Option<String>,
    /// Put the largest first [default: by cluster and name]
    #[arg(long, value_name = "RESOURCE")]
    sort_by: Option<SortBy>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    members: MemberArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum SortBy {
    Cpu,
    Memory,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<()> {
    let (kind, name) = match &args.words[..] {
        [kind] if !kind.contains('/') => (kind.as_str(), ""),
        words => target::kind_and_name(words)?,
    };
    let is_nodes = ["node", "nodes", "no"].contains(&kind);
    let is_pods = ["pod", "pods", "po"].contains(&kind);
    ensure!(is_nodes || is_pods || !name.is_empty(), "expected pods, nodes, or a workload such as deployment/web");
    ensure!(name.is_empty() || !args.all_namespaces, "a name doesn't go with -A");
    let (members, namespace) = args.members.open().await?;
    let label_selector = args.selector.unwrap_or_default();
    let answers = if is_nodes {
        members.node_usage(&members.choose(&namespace, None).await?, name, &label_selector).await
    } else {
        let namespace = if args.all_namespaces { String::new() } else { namespace };
        let query =
            PodQuery { namespace, object: (!name.is_empty()).then(|| (kind.into(), name.into())), label_selector };
        members.pod_usage(&members.choose_for_pods(&query).await?, &query).await
    };
    let mut usages: Vec<Usage> = answered(answers)?.into_iter().flat_map(|(_, usages)| usages).collect();
    match args.sort_by {
        Some(SortBy::Cpu) => usages.sort_by_key(|usage| Reverse(usage.cpu_millicores)),
        Some(SortBy::Memory) => usages.sort_by_key(|usage| Reverse(usage.memory_bytes)),
        None => {}
    }
    if usages.is_empty() {
        ensure!(name.is_empty(), "found no metrics for {kind}/{name}");
        output::note(&format!("found no metrics for any {}", if is_nodes { "node" } else { "pod" }));
    }
    args.output.print(&usages, |page| {
        let row = |usage: &Usage| {
            let namespace = if args.all_namespaces { usage.namespace.as_str() } else { "" };
            let cpu = format!("{}m", usage.cpu_millicores);
            let memory = format!("{}Mi", usage.memory_bytes >> 20);
            let note = if usage.simulated { "simulated" } else { "" };
            [&usage.cluster, namespace, &usage.name, &cpu, &memory, note].map(Into::into).into()
        };
        page.table(&["CLUSTER", "NAMESPACE", "NAME", "CPU", "MEMORY", "NOTE"], usages.iter().map(row).collect());
    })
}
