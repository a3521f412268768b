//! `keelson join` and `keelson unjoin`.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use http::{HeaderName, HeaderValue};
use keelson_api::keys::namespace;
use keelson_cli::{
    flags::{
        self, GoDuration, List,
        ignored::{Ignored, Klog},
    },
    logging, output,
};
use keelson_core::object::names::ClusterName;
use keelson_core::removal::Stake;
use keelson_inspect::{
    Reader,
    removals::{self, UnjoinOutcome},
};
use keelson_membership::{JoinRequest, Report, UnjoinRequest};
use keelson_runtime::client::{Connection, Fence};
use keelson_runtime::kubeconfig::{self, Problem};
use kube::Config;
use tokio_util::sync::CancellationToken;

use crate::description;

const INTERRUPTED: &str = "interrupted; run the same command again to finish";

#[derive(clap::Args)]
struct CommonArgs {
    /// The cluster's name on the hub
    name: ClusterName,
    /// The hub's kubeconfig [default: KUBECONFIG, else ~/.kube/config]
    #[arg(long, value_name = "FILE", value_parser = flags::path())]
    kubeconfig: Option<PathBuf>,
    /// The hub's context [default: the current one]
    #[arg(long, visible_alias = "context", value_name = "NAME")]
    karmada_context: Option<String>,
    /// The member's kubeconfig
    #[arg(long, value_name = "FILE", value_parser = flags::path())]
    cluster_kubeconfig: Option<PathBuf>,
    /// The member's context
    #[arg(long, value_name = "NAME")]
    cluster_context: Option<String>,
    /// Holds the credentials, on the hub and in the member
    #[arg(long, value_name = "NAME", value_parser = flags::namespace, default_value = namespace::CLUSTER)]
    cluster_namespace: String,
    /// Check everything and list the writes, without making them
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    klog: Ignored<Klog>,
}

#[derive(clap::Args)]
pub(crate) struct JoinArgs {
    #[command(flatten)]
    common: CommonArgs,
    /// The member's provider, for policies to select by
    #[arg(long, value_name = "NAME", value_parser = flags::label_value)]
    cluster_provider: Option<String>,
    /// The member's region, for policies to select by
    #[arg(long, value_name = "NAME", value_parser = flags::label_value)]
    cluster_region: Option<String>,
    /// The member's zones, for policies to select by
    #[arg(long, value_name = "LIST", value_parser = |text: &str| List::parse(text, flags::label_value))]
    cluster_zones: Vec<List<String>>,
    #[command(flatten)]
    description: description::Args,
    /// Act on the hub as this user
    #[arg(long, value_name = "USER")]
    karmada_as: Option<String>,
    /// A group of that user; may be repeated
    #[arg(long, value_name = "GROUP", requires = "karmada_as")]
    karmada_as_group: Vec<String>,
    /// The UID of that user
    #[arg(long, value_name = "UID", requires = "karmada_as")]
    karmada_as_uid: Option<HeaderValue>,
}

#[derive(clap::Args)]
pub(crate) struct UnjoinArgs {
    #[command(flatten)]
    common: CommonArgs,
    /// Leave everything that was propagated running in the member
    #[arg(long)]
    keep_resources: bool,
    /// How long the manager gets to withdraw the workloads
    #[arg(long, value_name = "DURATION", value_parser = GoDuration::positive)]
    #[arg(default_value_t = GoDuration(UnjoinRequest::DEFAULT_WAIT))]
    wait: GoDuration,
    /// Remove the Cluster anyway once the wait is over, and succeed even if the member can't be cleaned
    #[arg(long)]
    force: bool,
}

pub(crate) async fn join(args: JoinArgs, shutdown: CancellationToken) -> anyhow::Result<()> {
    logging::to_stderr()?;
    let report = shutdown.run_until_cancelled(args.run()).await.context(INTERRUPTED)??;
    args.common.finish(&report, if report.changes.is_empty() { "had already joined" } else { "joined" })
}

pub(crate) async fn unjoin(args: UnjoinArgs, shutdown: CancellationToken) -> anyhow::Result<()> {
    logging::to_stderr()?;
    let report = shutdown.run_until_cancelled(args.run()).await.context(INTERRUPTED)??;
    args.common.finish(&report, if report.changes.is_empty() { "is not a member" } else { "unjoined" })
}

impl JoinArgs {
    async fn run(&self) -> anyhow::Result<Report> {
        let common = &self.common;
        let mut hub = common.hub().await?;
        if let Some(user) = self.karmada_as.clone().filter(|user| !user.is_empty()) {
            hub.auth_info.impersonate = Some(user);
            hub.auth_info.impersonate_groups = Some(self.karmada_as_group.clone());
            // The header is set by hand, because kube reads `impersonate_uid` and never sends it.
            hub.headers
                .extend(self.karmada_as_uid.clone().map(|uid| (HeaderName::from_static("impersonate-uid"), uid)));
        }
        let member = kubeconfig::read(common.cluster_kubeconfig.as_deref(), common.cluster_context.as_deref()).await?;
        ensure!(
            common.names_member() || member.cluster_url != hub.cluster_url,
            "the current context is the hub itself; name the member with --cluster-kubeconfig or --cluster-context"
        );

        let mut request = JoinRequest::new(common.name.clone());
        request.namespace = common.cluster_namespace.clone();
        request.provider = self.cluster_provider.clone().unwrap_or_default();
        request.region = self.cluster_region.clone().unwrap_or_default();
        request.zones = List::concat(&self.cluster_zones);
        request.labels = self.description.labels();
        request.taints = self.description.taints();
        // Only the kubeconfig's own proxy is recorded: the one in this shell's variables is not the manager's.
        request.proxy_url =
            member.proxy_url.as_ref().map(|url| url.to_string().trim_end_matches('/').into()).unwrap_or_default();
        request.dry_run = common.dry_run;
        Ok(keelson_membership::join(&hub, &kubeconfig::with_ambient_proxy(member)?, &request).await?)
    }
}

impl UnjoinArgs {
    async fn run(&self) -> anyhow::Result<Report> {
        let common = &self.common;
        let hub = common.hub().await?;
        let member = if common.names_member() { Some(self.member().await?) } else { None };

        let mut request = UnjoinRequest::new(common.name.clone());
        request.namespace = common.cluster_namespace.clone();
        request.wait = self.wait.0;
        request.force = self.force;
        request.keep_resources = self.keep_resources;
        request.dry_run = common.dry_run;
        let outcome = predict_unjoin(&hub, &request).await;
        let mut report = keelson_membership::unjoin(&hub, member.as_ref(), &request).await?;
        print_unjoin_outcome(outcome, request.dry_run);
        if member.is_none() && !report.changes.is_empty() {
            report
                .warnings
                .push("the hub's account stays in the member; unjoin with --cluster-kubeconfig to remove it".into());
        }
        Ok(report)
    }

    /// Without `--cluster-context`, this takes the context that has the cluster's name, as `karmadactl unjoin` does. If
    /// there is none, it takes the current one, as `join` does.
    async fn member(&self) -> Result<Config, kubeconfig::Error> {
        let CommonArgs { name, cluster_kubeconfig, cluster_context, .. } = &self.common;
        let path = cluster_kubeconfig.as_deref();
        let chosen = cluster_context.as_deref().filter(|name| !name.is_empty());
        match kubeconfig::load(path, chosen.or(Some(name.as_str()))).await {
            Err(kubeconfig::Error::Invalid { problem: Problem::UnknownContext { .. }, .. }) if chosen.is_none() => {
                kubeconfig::load(path, None).await
            }
            loaded => loaded,
        }
    }
}

impl CommonArgs {
    async fn hub(&self) -> Result<Config, kubeconfig::Error> {
        kubeconfig::load(self.kubeconfig.as_deref(), self.karmada_context.as_deref()).await
    }

    fn names_member(&self) -> bool {
        self.cluster_kubeconfig.as_ref().is_some_and(|path| !path.as_os_str().is_empty())
            || self.cluster_context.as_ref().is_some_and(|name| !name.is_empty())
    }

    fn finish(&self, report: &Report, outcome: &str) -> anyhow::Result<()> {
        self.klog.warnings().for_each(|warning| output::warning(&warning));
        print_report(report, self.dry_run, &format!("cluster {} {outcome}", self.name))
    }
}

/// Prints the warnings and then `outcome`. A dry run that would write something lists its writes instead of `outcome`.
pub(crate) fn print_report(report: &Report, is_dry_run: bool, outcome: &str) -> anyhow::Result<()> {
    report.warnings.iter().for_each(|warning| output::warning(warning));
    if is_dry_run && !report.changes.is_empty() {
        return report.changes.iter().try_for_each(|change| output::line(&format!("would {change}")));
    }
    output::line(outcome)
}

/// Has to be called before the unjoin, which takes the cluster's Works off the hub.
pub(crate) async fn predict_unjoin(hub: &Config, request: &UnjoinRequest) -> anyhow::Result<UnjoinOutcome> {
    let hub = Reader::new("the hub", Connection::new(hub, None, Fence::open())?).await?;
    Ok(removals::unjoin_outcome(&hub, request.name.as_str(), request.keep_resources).await?)
}

/// A dry run names every copy. A real one names those that stay, and counts the others.
pub(crate) fn print_unjoin_outcome(outcome: anyhow::Result<UnjoinOutcome>, is_dry_run: bool) {
    let UnjoinOutcome { deleted, left } = match outcome {
        Ok(outcome) => outcome,
        Err(error) => return output::note(&format!("cannot tell what stays in the member: {error}")),
    };
    let verb = if is_dry_run { "would keep" } else { "kept" };
    left.iter().for_each(|(object, why)| output::note(&format!("{verb} {object} in the member: {why}")));
    for object in &deleted {
        let is_definition = Stake::of_kind(&object.gvk) == Stake::CustomResources;
        match (is_dry_run, is_definition) {
            (true, false) => output::note(&format!("would delete {object} in the member")),
            (true, true) => output::note(&format!("would delete {object} in the member, unless it has such objects")),
            (false, true) => output::note(&format!("{object} stays if the member has such objects")),
            (false, false) => {}
        }
    }
    if !is_dry_run && !deleted.is_empty() {
        output::note(&format!("{} other objects were to be deleted in the member", deleted.len()));
    }
}
