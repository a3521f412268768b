//! `keelson deinit`.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow, bail, ensure};
use keelson_cli::output;
use keelson_install::{DataPolicy, RemovalPlan};
use tokio_util::sync::CancellationToken;

use super::{
    ControlPlaneArgs, files,
    progress::{StepTimer, print_progress},
};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
pub(crate) struct DeinitArgs {
    #[command(flatten)]
    target: ControlPlaneArgs,
    /// List what would be removed, and remove nothing
    #[arg(long)]
    dry_run: bool,
    /// Don't ask first
    #[arg(short, long, visible_alias = "yes")]
    force: bool,
    /// Also delete the hub's CA, and its data unless that is in an external etcd
    #[arg(long)]
    purge_data: bool,
    /// Do as --purge-data does, and then delete the namespace with all that is in it, if init made it
    #[arg(long)]
    purge_namespace: bool,
    /// With a purge, leave what is in etcd's host paths, for when a node is gone or can't run the pod that erases it
    #[arg(long)]
    keep_host_paths: bool,
    /// How long each step may take, or 0 for no limit
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    timeout: u64,
    #[command(subcommand)]
    on_node: Option<OnNode>,
}

#[derive(clap::Subcommand)]
enum OnNode {
    /// Erase etcd's folder. A purge runs this in a pod on each of etcd's nodes
    #[command(hide = true)]
    Erase { folder: PathBuf },
}

pub(crate) async fn deinit(args: DeinitArgs, shutdown: CancellationToken) -> anyhow::Result<()> {
    if let Some(OnNode::Erase { folder }) = &args.on_node {
        return erase(folder).with_context(|| format!("cannot erase {}", folder.display()));
    }
    let outcome = shutdown.run_until_cancelled(Box::pin(remove(&args))).await;
    outcome.context("interrupted; run the same command again to finish")?
}

async fn remove(args: &DeinitArgs) -> anyhow::Result<()> {
    let (host, url) = args.target.connect().await?;
    let identity = args.target.identity();
    let namespace = &identity.namespace;
    let data = if !args.purge_data && !args.purge_namespace {
        DataPolicy::Keep
    } else if args.keep_host_paths {
        DataPolicy::PurgeObjects
    } else {
        DataPolicy::Purge
    };
    let removal_plan = host.removal_plan(&identity, data).await.with_context(|| format!("the host at {url}"))?;
    let RemovalPlan { lost, kept, kubeconfig, .. } = &removal_plan;
    let copies = match kubeconfig {
        Some(kubeconfig) => files::copies_of(kubeconfig, args.target.karmada_data.as_deref()),
        None => Vec::new(),
    };

    let mut to_remove = removal_plan.objects();
    let created_namespace = if args.purge_namespace { host.created_namespace(&identity).await? } else { None };
    match created_namespace {
        Some(true) => {
            let others = host.other_control_planes(&identity).await?.join(", ");
            ensure!(others.is_empty(), "the namespace {namespace} also holds {others}; use --purge-data instead");
            to_remove.push(format!("Namespace {namespace}, with all that is in it"));
        }
        Some(false) => output::warning(&format!("the namespace {namespace} stays, since init did not make it")),
        None => {}
    }
    to_remove.extend(copies.iter().map(|path| format!("file {}", path.display())));
    if to_remove.is_empty() {
        output::line(&format!("Nothing of init's is running in the namespace {namespace} of {url}."))?;
        return print_list("Kept, until deinit --purge-data", kept);
    }
    print_list(&format!("To be removed from {url}"), &to_remove)?;
    print_list("To be lost", lost)?;
    print_list("To be kept", kept)?;
    if args.dry_run {
        return Ok(());
    }
    ensure!(args.force || is_confirmed().await?, "nothing was removed; answer y, or pass --force");

    for path in &copies {
        fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))?;
    }
    let alternative =
        if removal_plan.needs_eraser_pods() { ", or with --keep-host-paths if a node can't erase its own" } else { "" };
    let advice = format!("run the same command again to finish{alternative}");
    let mut timer = StepTimer::new(args.timeout);
    while let Some(awaited) = host.remove(&identity, data).await.transpose() {
        match awaited {
            Err(error) if !error.is_transient() => bail!("{error}; {advice}"),
            awaited => timer.wait(awaited).await.map_err(|error| anyhow!("{error}; {advice}"))?,
        }
    }
    if created_namespace == Some(true) {
        host.remove_namespace(&identity).await?;
    }
    output::line("The control plane is removed.")
}

fn print_list(heading: &str, items: &[String]) -> anyhow::Result<()> {
    if items.is_empty() { Ok(()) } else { output::line(&format!("{heading}:\n  {}", items.join("\n  "))) }
}

async fn is_confirmed() -> anyhow::Result<bool> {
    let _ = write!(io::stderr(), "Go ahead? [y/N] ");
    let answer = tokio::task::spawn_blocking(|| io::stdin().lines().next().transpose()).await?;
    let Some(answer) = answer.context("cannot read the answer")? else {
        print_progress("");
        return Ok(false);
    };
    Ok(["y", "yes"].contains(&answer.trim().to_ascii_lowercase().as_str()))
}

/// Deletes etcd's data folder. A folder that holds anything else is refused, because the path may be a mistake.
pub(super) fn erase(folder: &Path) -> anyhow::Result<()> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        entries => entries?,
    };
    for entry in entries {
        ensure!(entry?.file_name() == "member", "it is not etcd's folder");
    }
    Ok(fs::remove_dir_all(folder)?)
}
