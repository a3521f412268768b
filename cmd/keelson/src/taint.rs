//! `keelson taint`, `cordon` and `uncordon`.

use anyhow::{Context, anyhow, bail, ensure};
use keelson_api::meta::Taint;
use keelson_cli::output;
use keelson_core::object::names::ClusterName;
use keelson_membership::taint::{self, TaintEdit, TaintRequest};
use tokio_util::sync::CancellationToken;

use crate::{drain, hub};

const INTERRUPTED: &str = "interrupted; run the same command again to finish";

#[derive(clap::Args)]
struct CommonArgs {
    #[command(flatten)]
    hub: hub::Args,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
pub(crate) struct CordonArgs {
    /// The cluster's name on the hub
    name: ClusterName,
    #[command(flatten)]
    common: CommonArgs,
}

#[derive(clap::Args)]
pub(crate) struct UncordonArgs {
    #[command(flatten)]
    cordon: CordonArgs,
    /// Also move back what `keelson drain` moved off it. The other copies go when the returned ones are healthy
    #[arg(long)]
    bring_back: bool,
    /// Also bring back the workloads that have volumes. What they wrote meanwhile stays in the other cluster
    #[arg(long, requires = "bring_back")]
    move_without_data: bool,
}

#[derive(clap::Args)]
#[command(override_usage = "keelson taint [OPTIONS] clusters <NAME>... <TAINT>...")]
pub(crate) struct Args {
    #[arg(value_name = "RESOURCE", value_parser = ["cluster", "clusters"], ignore_case = true, hide = true)]
    _resource: String,
    /// Clusters' names, and then KEY[=VALUE]:EFFECT to add a taint, or KEY:EFFECT- or KEY- to remove some
    #[arg(required = true, value_name = "NAME|TAINT")]
    words: Vec<String>,
    /// Let a taint take a new value
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    common: CommonArgs,
}

pub(crate) async fn cordon(args: CordonArgs, shutdown: CancellationToken) -> anyhow::Result<()> {
    args.common.edit_clusters(&[args.name], &TaintRequest::cordon(), "cordoned", shutdown).await
}

pub(crate) async fn uncordon(args: UncordonArgs, shutdown: CancellationToken) -> anyhow::Result<()> {
    let CordonArgs { name, common } = &args.cordon;
    common.edit_clusters(std::slice::from_ref(name), &TaintRequest::uncordon(), "uncordoned", shutdown.clone()).await?;
    if !args.bring_back {
        return Ok(());
    }
    shutdown
        .run_until_cancelled(drain::bring_back(&common.hub, name, args.move_without_data, common.dry_run))
        .await
        .context(INTERRUPTED)?
}

pub(crate) async fn run(args: Args, shutdown: CancellationToken) -> anyhow::Result<()> {
    let is_name = |word: &&String| !word.contains(['=', ':']) && !word.ends_with('-');
    let (names, edits) = args.words.split_at(args.words.iter().take_while(is_name).count());
    ensure!(!names.is_empty(), "name a cluster before the taints");
    ensure!(!edits.is_empty(), "after the clusters, give KEY[=VALUE]:EFFECT to add a taint or KEY- to remove one");
    let names = names.iter().map(|name| name.parse().with_context(|| format!("invalid cluster {name:?}")));
    let names: Vec<ClusterName> = names.collect::<Result<_, _>>()?;
    let edits = edits.iter().map(|edit| edit.parse().map_err(|cause| anyhow!("invalid taint {edit:?}: {cause}")));
    let edits: Vec<TaintEdit> = edits.collect::<Result<_, _>>()?;
    if let Some(Taint { key, effect, .. }) = taint::find_conflict(&edits) {
        bail!("the taint {key}:{effect:?} is given more than once");
    }
    let outcome = if edits.iter().any(|edit| matches!(edit, TaintEdit::Add(_))) { "tainted" } else { "untainted" };
    args.common.edit_clusters(&names, &TaintRequest { edits, overwrite: args.overwrite }, outcome, shutdown).await
}

impl CommonArgs {
    async fn edit_clusters(
        &self,
        names: &[ClusterName],
        request: &TaintRequest,
        outcome: &str,
        shutdown: CancellationToken,
    ) -> anyhow::Result<()> {
        let work = async {
            let hub = self.hub.connect().await?.with_dry_run(self.dry_run);
            for name in names {
                let edited = taint::edit_cluster(&hub, name, request).await;
                let has_changed = edited.with_context(|| format!("cannot edit Cluster {name} at {}", hub.url()))?;
                let tense = if !has_changed {
                    "was already "
                } else if self.dry_run {
                    "would be "
                } else {
                    ""
                };
                output::line(&format!("cluster {name} {tense}{outcome}"))?;
            }
            Ok(())
        };
        shutdown.run_until_cancelled(work).await.context(INTERRUPTED)?
    }
}
