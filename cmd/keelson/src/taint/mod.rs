//! `keelson taint`, `cordon` and `uncordon`.

mod edit;

use anyhow::{Context, anyhow, bail, ensure};
use keelson_api::{
    cluster::Cluster,
    keys::taint::UNSCHEDULABLE,
    meta::{Taint, TaintEffect},
};
use keelson_cli::output;
use keelson_core::object::names::ClusterName;
use keelson_runtime::{
    Key,
    api::{Api, Part},
    patch,
};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use self::edit::Edit;
use crate::hub;

/// A status report moves a Cluster's resourceVersion, so a write may lose a race or two.
const ATTEMPTS: usize = 10;

#[derive(clap::Args)]
struct Target {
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
    target: Target,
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
    target: Target,
}

/// What a command does to each of its clusters.
struct Plan {
    edits: Vec<Edit>,
    overwrite: bool,
    /// What a cluster is afterwards.
    outcome: &'static str,
}

pub(crate) async fn cordon(args: CordonArgs, shutdown: CancellationToken) -> anyhow::Result<()> {
    let taint =
        Taint { key: UNSCHEDULABLE.into(), value: String::new(), effect: TaintEffect::NoSchedule, time_added: None };
    let plan = Plan { edits: vec![Edit::Add(taint)], overwrite: true, outcome: "cordoned" };
    args.target.carry_out(&plan, &[args.name], shutdown).await
}

pub(crate) async fn uncordon(args: CordonArgs, shutdown: CancellationToken) -> anyhow::Result<()> {
    let removal = Edit::Remove { key: UNSCHEDULABLE.into(), effect: Some(TaintEffect::NoSchedule) };
    let plan = Plan { edits: vec![removal], overwrite: false, outcome: "uncordoned" };
    args.target.carry_out(&plan, &[args.name], shutdown).await
}

pub(crate) async fn run(args: Args, shutdown: CancellationToken) -> anyhow::Result<()> {
    let is_name = |word: &&String| !word.contains(['=', ':']) && !word.ends_with('-');
    let (names, edits) = args.words.split_at(args.words.iter().take_while(is_name).count());
    ensure!(!names.is_empty(), "name a cluster before the taints");
    ensure!(!edits.is_empty(), "after the clusters, give KEY[=VALUE]:EFFECT to add a taint or KEY- to remove one");
    let names = names.iter().map(|name| name.parse().with_context(|| format!("invalid cluster {name:?}")));
    let names: Vec<ClusterName> = names.collect::<Result<_, _>>()?;
    let edits = edits.iter().map(|edit| edit.parse().map_err(|cause| anyhow!("invalid taint {edit:?}: {cause}")));
    let edits: Vec<Edit> = edits.collect::<Result<_, _>>()?;
    if let Some(Taint { key, effect, .. }) = edit::contested(&edits) {
        bail!("the taint {key}:{effect:?} is given more than once");
    }
    let outcome = if edits.iter().any(|edit| matches!(edit, Edit::Add(_))) { "tainted" } else { "untainted" };
    args.target.carry_out(&Plan { edits, overwrite: args.overwrite, outcome }, &names, shutdown).await
}

impl Target {
    async fn carry_out(&self, plan: &Plan, names: &[ClusterName], shutdown: CancellationToken) -> anyhow::Result<()> {
        let work = async {
            let hub = self.hub.connect().await?;
            let clusters = Api::of::<Cluster>(hub.connection());
            for name in names {
                let changes = self.edit(&clusters, name, plan).await;
                let how = match changes.with_context(|| format!("cannot edit Cluster {name} at {}", hub.url()))? {
                    false => "was already ",
                    true if self.dry_run => "would be ",
                    true => "",
                };
                output::line(&format!("cluster {name} {how}{}", plan.outcome))?;
            }
            Ok(())
        };
        shutdown.run_until_cancelled(work).await.context("interrupted; run the same command again to finish")?
    }

    /// Whether the taints differed from the plan. A merge patch replaces the whole list, so it holds only for the
    /// version that was read: the controllers edit that list too.
    async fn edit(&self, clusters: &Api, name: &ClusterName, plan: &Plan) -> anyhow::Result<bool> {
        let key = Key::new("", name.as_str());
        for _ in 0..ATTEMPTS {
            let cluster: Cluster = clusters.get(&key).await?.context("there is no such Cluster")?.parse()?;
            let taints = edit::apply(&cluster.spec.taints, &plan.edits, plan.overwrite).map_err(|old| {
                anyhow!("it has the taint {}={}:{:?}; pass --overwrite to change it", old.key, old.value, old.effect)
            })?;
            if taints == cluster.spec.taints || self.dry_run {
                return Ok(taints != cluster.spec.taints);
            }
            let version = cluster.metadata.resource_version.unwrap_or_default();
            let change = json!({"spec": {"taints": Some(taints).filter(|taints| !taints.is_empty())}});
            match clusters.patch(&key, Part::Main, &patch::guarded(change, &version)).await {
                Err(error) if error.is_conflict() => {}
                outcome => return Ok(outcome.map(|_| true)?),
            }
        }
        bail!("something else keeps changing it; try again")
    }
}
