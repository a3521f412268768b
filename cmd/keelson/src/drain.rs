//! `keelson drain`, and the part of `keelson uncordon` that takes one back.

use std::{
    collections::BTreeMap,
    io::{self, Write},
    time::Duration,
};

use anyhow::{Context, anyhow, ensure};
use keelson_cli::{flags::GoDuration, output};
use keelson_core::object::{ObjectId, names::ClusterName};
use keelson_inspect::{
    Error, Reader,
    drain::{self, Action, Drain, Item},
};
use keelson_membership::taint::{self, TaintRequest};
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use crate::{
    hub,
    screen::{self, Cell, CellStyle, Output, Page},
    target::{Session, short_name},
};

const GOES_ON: &str = "the moves that have started go on; run the same command again to follow them";
/// How many of the objects that stay for one reason are named, unless the output is wide.
const MAX_NAMED: usize = 3;

#[derive(clap::Args)]
#[command(after_help = "\
Old replicas go only when their replacements are healthy. Data, CRDs and whatever is in every selected cluster stay.

Examples:
  keelson drain member1 --dry-run
  keelson drain member1 --yes --timeout=30m
  keelson uncordon member1 --bring-back")]
pub(crate) struct Args {
    /// The cluster's name on the hub
    name: ClusterName,
    /// Don't ask
    #[arg(short, long)]
    yes: bool,
    /// Show the plan, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Also move the workloads that would start on empty volumes. Their data stays in the cluster
    #[arg(long)]
    move_without_data: bool,
    /// How long to wait for the moves, or 0 for ever
    #[arg(long, value_name = "DURATION", default_value = "0")]
    timeout: GoDuration,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    hub: hub::Args,
}

pub(crate) async fn run(args: Args, shutdown: CancellationToken) -> anyhow::Result<()> {
    shutdown.run_until_cancelled(args.run()).await.with_context(|| format!("interrupted; {GOES_ON}"))?
}

impl Args {
    async fn run(&self) -> anyhow::Result<()> {
        let name = &self.name;
        let session = Session::open(&self.hub).await?;
        let settings = session.settings().await?;
        let mut drain = Drain::plan(&session.hub, &settings, name.as_str(), self.move_without_data).await?;
        self.output.print(&drain.items, |page| draw(page, &drain.items, self.output.is_wide()))?;
        session.warn_of_unreadable();
        if self.dry_run {
            return Ok(());
        }
        if !self.yes {
            let count = drain.items.iter().filter(|item| item.moves()).count();
            let question = format!("Cordon {name}, and move {count} of its objects?");
            ensure!(
                tokio::task::spawn_blocking(move || confirm(&question)).await??,
                "nothing was changed; --yes skips the question"
            );
        }
        let cordoned = taint::edit_cluster(&self.hub.connect().await?, name, &TaintRequest::cordon()).await;
        cordoned.with_context(|| format!("cannot cordon {name}"))?;
        self.progress(&format!("cluster {name} cordoned"))?;
        drain.start(&session.hub).await?;

        let following = self.follow(&session.hub, &drain);
        match self.timeout.0 {
            Duration::ZERO => following.await?,
            limit => timeout(limit, following)
                .await
                .map_err(|_| anyhow!("not drained within {}; {GOES_ON}", self.timeout))??,
        }
        let mut stuck = 0;
        for Item { object, action, .. } in &drain.items {
            if let Action::Stuck { reason } = action {
                output::warning(&format!("{object} still runs in {name}: {reason}"));
                stuck += 1;
            }
        }
        let exception = if stuck > 0 { format!(", but for {stuck} that can't move") } else { String::new() };
        self.progress(&format!("cluster {name} drained{exception}"))
    }

    async fn follow(&self, hub: &Reader, drain: &Drain) -> anyhow::Result<()> {
        let moving = drain.items.iter().filter(|item| item.moves());
        let mut shown: BTreeMap<ObjectId, String> = moving.map(|item| (item.object.clone(), String::new())).collect();
        let total = shown.len();
        let mut last_error = None;
        while !shown.is_empty() {
            let last_read = Instant::now();
            match drain.waiting(hub).await {
                Ok(waiting) => {
                    let mut count = total - shown.len();
                    for (object, before) in &shown {
                        match waiting.get(object) {
                            None => {
                                count += 1;
                                self.progress(&format!("{object} has moved ({count} of {total})"))?;
                            }
                            Some(now) if now != before => self.progress(&format!("{object} waits: {now}"))?,
                            Some(_) => {}
                        }
                    }
                    shown = waiting;
                }
                // A drain may take hours, so following it must survive a restart of the hub's API server.
                Err(error @ Error::Request { .. }) => {
                    if last_error.replace(error.to_string()) != Some(error.to_string()) {
                        output::warning(&error.to_string());
                    }
                }
                Err(error) => return Err(error.into()),
            }
            if !shown.is_empty() {
                screen::sleep_before_refresh(last_read).await;
            }
        }
        Ok(())
    }

    /// With `-o json` or `-o yaml`, standard output has the plan alone.
    fn progress(&self, line: &str) -> anyhow::Result<()> {
        if !self.output.is_text() {
            output::note(line);
            return Ok(());
        }
        self.output.print(&(), |page| page.line(line.to_owned()))
    }
}

/// The end of the input is a no.
fn confirm(question: &str) -> io::Result<bool> {
    write!(io::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}

fn draw(page: &mut Page, items: &[Item], is_wide: bool) {
    let mut moving = Vec::new();
    let mut stuck = Vec::new();
    let mut staying = BTreeMap::<&str, Vec<String>>::new();
    for Item { object, action, .. } in items {
        match action {
            Action::Move { to } => {
                let share =
                    |name: &str, replicas| if replicas > 0 { format!("{name} ({replicas})") } else { name.into() };
                let shares: Vec<_> = to.iter().map(|target| share(&target.name, target.replicas)).collect();
                moving.push(vec![Cell::from(object), format!("to {}", shares.join(", ")).into()]);
            }
            Action::Stuck { reason } => stuck.push(vec![CellStyle::Failure.cell(object), reason.into()]),
            Action::Stay { reason } => staying.entry(reason).or_default().push(object.to_string()),
        }
    }
    let group = |(reason, mut names): (&str, Vec<String>)| {
        if !is_wide && names.len() > MAX_NAMED {
            let others = names.split_off(MAX_NAMED).len();
            names.push(format!("and {others} more"));
        }
        vec![format!("{reason}:").into(), names.join(", ").into()]
    };
    page.section("Moves", moving);
    page.section("Can't move", stuck);
    page.section("Stays", staying.into_iter().map(group).collect());
    if items.is_empty() {
        page.line("No policy has placed anything there.".to_owned());
    }
}

/// Starts to move back what was drained from a cluster that has just been uncordoned.
pub(crate) async fn bring_back(
    hub: &hub::Args,
    name: &ClusterName,
    moves_without_data: bool,
    is_dry_run: bool,
) -> anyhow::Result<()> {
    let session = Session::open(hub).await?;
    let items =
        drain::bring_back(&session.hub, &session.settings().await?, name.as_str(), moves_without_data, is_dry_run)
            .await?;
    if items.is_empty() {
        output::note(&format!("nothing that was drained from {name} is left to bring back"));
    }
    for Item { object, action, .. } in items {
        let outcome = match action {
            Action::Move { .. } if is_dry_run => format!("would return to {name}"),
            Action::Move { .. } => format!("returns to {name}"),
            Action::Stay { reason } | Action::Stuck { reason } => format!("stays where it is: {reason}"),
        };
        let namespace = if object.namespace.is_empty() { String::new() } else { format!(" in {}", object.namespace) };
        output::line(&format!("{}{namespace} {outcome}", short_name(&object)).replace(char::is_control, " "))?;
    }
    Ok(())
}
