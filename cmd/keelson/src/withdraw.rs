//! `keelson withdraw`.

use anyhow::{Context, bail, ensure};
use keelson_cli::output;
use keelson_core::{
    object::names::ClusterName,
    removal::{Consent, State},
};
use keelson_inspect::removals::{self, HeldCopy};
use tokio_util::sync::CancellationToken;

use crate::target::{self, Session, short_name};

#[derive(clap::Args)]
#[command(after_help = "\
It acts only on copies that `keelson status -A` lists as kept or waiting.

Examples:
  keelson withdraw pvc/data -n shop --cluster member1             # delete a kept claim, and its data
  keelson withdraw pvc/data -n shop --cluster member1 --orphan    # leave it to the member instead
  keelson withdraw --approve --cluster member1                    # let a mass withdrawal go on")]
pub(crate) struct Args {
    /// The copy, or its template
    #[arg(value_name = "KIND/NAME", num_args = 1..=2, required_unless_present = "approve")]
    object: Vec<String>,
    /// The cluster. It is needed if several have such a copy
    #[arg(long, value_name = "NAME")]
    cluster: Option<ClusterName>,
    /// Leave the copy in the member, which owns it from then on
    #[arg(long)]
    orphan: bool,
    /// Let the copies go that wait because of --max-withdrawals, in every namespace unless -n names one. Data is still kept
    #[arg(long, conflicts_with_all = ["object", "orphan"])]
    approve: bool,
    /// Only list the copies
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    target: target::Args,
}

pub(crate) async fn run(args: Args, shutdown: CancellationToken) -> anyhow::Result<()> {
    shutdown.run_until_cancelled(args.run()).await.context("interrupted")?
}

impl Args {
    async fn run(&self) -> anyhow::Result<()> {
        let session = self.target.open().await?;
        let (consent, outcome) = if self.approve {
            (Consent::MassWithdrawal, "may leave")
        } else if self.orphan {
            (Consent::Orphan, "is left to")
        } else {
            (Consent::Delete, "is being deleted from")
        };
        for copy in self.find(&session).await? {
            if !self.dry_run {
                copy.let_go(&session.hub, consent).await?;
            }
            let loss = if consent == Consent::Delete { format!(", although {}", copy.obstacle) } else { String::new() };
            let suffix = loss + if self.dry_run { " (dry run)" } else { "" };
            output::line(
                &format!("{} {outcome} {}{suffix}", copy.object, copy.cluster).replace(char::is_control, " "),
            )?;
        }
        Ok(())
    }

    async fn find(&self, session: &Session) -> anyhow::Result<Vec<HeldCopy>> {
        let mut copies = removals::held(&session.hub, self.cluster.as_ref().map(ClusterName::as_str)).await?;
        let place = self.cluster.as_ref().map(|cluster| format!(" in {cluster}")).unwrap_or_default();
        if self.approve {
            copies.retain(|copy| copy.state == State::AwaitingApproval);
            copies.retain(|copy| self.target.namespace.as_ref().is_none_or(|only| *only == copy.object.namespace));
            ensure!(!copies.is_empty(), "no withdrawal waits for approval{place}");
            return Ok(copies);
        }
        match session.identify(&self.object) {
            Ok(id) => copies.retain(|copy| copy.is(&id)),
            // The hub may have stopped serving the kind.
            Err(unknown) => {
                let name = self.object.join("/");
                copies.retain(|copy| short_name(&copy.object) == name);
                copies.retain(|copy| ["", &session.namespace].contains(&copy.object.namespace.as_str()));
                ensure!(!copies.is_empty(), unknown);
            }
        }
        let clusters: Vec<_> = copies.iter().map(|copy| copy.cluster.as_str()).collect();
        match clusters[..] {
            [] => bail!("no copy of {} is kept or waits{place}; keelson status -A lists those", self.object.join("/")),
            [first, ..] if clusters.iter().all(|other| *other == first) => Ok(copies),
            _ => bail!("it has such copies in {}; choose one with --cluster", clusters.join(", ")),
        }
    }
}
