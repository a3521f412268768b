//! `keelson promote`.

use std::path::PathBuf;

use anyhow::Context;
use clap::ArgAction;
use keelson_cli::{
    flags::{self, GoDuration},
    output,
};
use keelson_core::object::{ObjectId, names::ClusterName};
use keelson_inspect::{
    Reader,
    promote::{self, Adoptee, Promotion, Request},
};
use keelson_runtime::{
    client::{Connection, Fence},
    kubeconfig,
};
use tokio_util::sync::CancellationToken;

use crate::{
    screen::{Output, Page},
    target,
};

#[derive(clap::Args)]
#[command(after_help = "\
From then on the hub owns what was promoted: deleting it there deletes it in the member.

Examples:
  keelson promote deployment/web -n shop -C member1 --dry-run
  keelson promote deployment web -n shop -C edge7 --cluster-context edge7    # from a pull member")]
pub(crate) struct Args {
    /// An object in the member
    #[arg(value_name = "KIND/NAME", required = true, num_args = 1..=2)]
    object: Vec<String>,
    /// The member's name on the hub
    #[arg(short = 'C', long, value_name = "NAME")]
    cluster: ClusterName,
    /// The member's kubeconfig [default: the hub's credentials for a push member]
    #[arg(long, value_name = "FILE", value_parser = flags::path())]
    cluster_kubeconfig: Option<PathBuf>,
    /// The member's context, in --cluster-kubeconfig or else in the hub's kubeconfig
    #[arg(long, value_name = "NAME")]
    cluster_context: Option<String>,
    /// Take along the ConfigMaps, Secrets and other objects that it needs
    #[arg(short, long, action = ArgAction::Set, default_value_t = true)]
    dependencies: bool,
    /// The policy that places it [default: NAME-KIND]
    #[arg(long, value_name = "NAME", value_parser = flags::object_name)]
    policy_name: Option<String>,
    /// Check everything and say what would be done, without doing it
    #[arg(long)]
    dry_run: bool,
    /// How long to wait for the hub to adopt it, or 0 not to wait
    #[arg(long, value_name = "DURATION", default_value = "2m")]
    wait: GoDuration,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    target: target::Args,
}

pub(crate) async fn run(args: Args, shutdown: CancellationToken) -> anyhow::Result<()> {
    shutdown.run_until_cancelled(execute(args)).await.context("interrupted; run the same command again to finish")?
}

async fn execute(args: Args) -> anyhow::Result<()> {
    let (kind, name) = target::kind_and_name(&args.object)?;
    let session = args.target.open().await?;
    let cluster = args.cluster.to_string();
    let member = match (&args.cluster_kubeconfig, &args.cluster_context) {
        (None, None) => promote::connect(&session.hub, &cluster).await?,
        (file, context) => {
            let config = kubeconfig::load(file.as_deref().or(args.target.hub.kubeconfig()), context.as_deref()).await?;
            let connection = Connection::new(&config, None, Fence::open());
            Reader::new(&cluster, connection.context("cannot make a client for the member")?).await?
        }
    };
    let object = member.identify(kind, &session.namespace, name)?;
    let request = Request { cluster, object, with_dependencies: args.dependencies, policy_name: args.policy_name };
    let promotion = promote::prepare(&session.hub, &member, &session.settings().await?, request).await?;
    if !args.dry_run {
        promotion.apply(&session.hub, &member).await.context("not finished; run the same command again")?;
        if !args.wait.0.is_zero() {
            promotion.until_adopted(&member, args.wait.0).await?;
        }
    }
    args.output.print(&promotion, |page| draw(page, &promotion, args.dry_run))?;
    if args.dry_run {
        output::note("this was a dry run, and nothing has changed");
    }
    Ok(())
}

fn draw(page: &mut Page, promotion: &Promotion, is_dry_run: bool) {
    let cluster = &promotion.cluster;
    let tense = if is_dry_run { "would be " } else { "" };
    let describe = |adoptee: &Adoptee| match adoptee {
        Adoptee { is_adopted: true, is_on_hub: true, .. } => "is the hub's already".into(),
        Adoptee { is_adopted: true, .. } => format!("{tense}created on the hub"),
        Adoptee { is_on_hub: true, .. } => format!("is on the hub, and {tense}adopted in {cluster}"),
        _ if adoptee.object.gvk.kind == "Namespace" => {
            format!("{tense}created on the hub, adopted in {cluster}, and sent to every cluster")
        }
        _ => format!("{tense}created on the hub, and adopted in {cluster}"),
    };
    let mut rows: Vec<_> =
        promotion.adoptees.iter().map(|adoptee| vec![(&adoptee.object).into(), describe(adoptee).into()]).collect();
    let policy = if promotion.is_policy_on_hub {
        "is on the hub already".into()
    } else {
        format!("{tense}created, for {cluster} alone")
    };
    rows.push(vec![ObjectId::of(&promotion.policy).into(), policy.into()]);
    page.rows("", rows);
    if promotion.retains_replicas {
        page.line("The template is labelled to leave its replicas to the member's autoscaler.");
    }
    let left = promotion.left_behind.iter().map(|left| vec![(&left.object).into(), (&left.reason).into()]);
    page.section(&format!("Left behind in {cluster}"), left.collect());
}
