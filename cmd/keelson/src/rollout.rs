//! `keelson rollout`.

use std::{collections::HashMap, time::Duration};

use anyhow::{Context, anyhow, bail, ensure};
use clap::{ArgAction, Subcommand};
use keelson_cli::{flags::GoDuration, output};
use keelson_core::{
    object::names::ClusterName,
    rollout::record::Approval,
    rollout::{RolloutCommand, State, Step},
};
use keelson_inspect::{
    Error, Reader,
    rollouts::{self, Run, Scope},
};
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use crate::{
    screen::{self, Cell, CellStyle, Output, Page},
    target::{self, short_name},
};

/// How long the manager gets to act on an edit that was made just before the command.
const CATCH_UP_TIMEOUT: Duration = Duration::from_secs(5);
/// How many of a release's other objects are named.
const MAX_NAMED: usize = 5;

#[derive(Subcommand)]
#[command(after_help = "\
KIND/NAME is a template for the release that it goes out with, or a propagation policy for all that it has claimed.

Examples:
  keelson rollout status deploy/web -n shop --timeout=30m
  keelson rollout approve pp/shop -n shop
  keelson rollout undo deploy/web -n shop")]
pub(crate) enum Command {
    /// Follow rollouts to their end. The exit status is 0 if all complete, 1 if not
    Status(StatusArgs),
    /// Let a stage start
    Approve {
        #[command(flatten)]
        object: ObjectArgs,
        /// Approve this stage, even ahead of time [default: the one that waits]
        #[arg(long, value_name = "NAME")]
        stage: Option<String>,
    },
    /// Start no further cluster, for this change or a later one
    Pause(ObjectArgs),
    /// End a pause, or try again after a failure or an undo
    Resume(ObjectArgs),
    /// Go on without a cluster that is cordoned or down. It catches up when it is back
    Defer {
        #[command(flatten)]
        object: ObjectArgs,
        /// The cluster
        #[arg(long, value_name = "NAME")]
        cluster: ClusterName,
    },
    /// Return every cluster to the revision before, at once. The template stays as it is
    Undo(ObjectArgs),
}

#[derive(clap::Args)]
pub(crate) struct ObjectArgs {
    /// A template, or a propagation policy
    #[arg(value_name = "KIND/NAME", required = true, num_args = 1..=2)]
    object: Vec<String>,
    #[command(flatten)]
    target: target::Args,
}

#[derive(clap::Args)]
pub(crate) struct StatusArgs {
    /// A template, or a propagation policy [default: everything in the namespace]
    #[arg(value_name = "KIND/NAME", num_args = 0..=2)]
    object: Vec<String>,
    /// Show every namespace, and cluster-scoped objects
    #[arg(short = 'A', long, conflicts_with = "object")]
    all_namespaces: bool,
    /// Wait for the end. With false, show how things stand and exit with 0
    #[arg(short, long, action = ArgAction::Set, default_value_t = true)]
    watch: bool,
    /// How long to wait, or 0 for ever
    #[arg(long, value_name = "DURATION", default_value = "0")]
    timeout: GoDuration,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    target: target::Args,
}

pub(crate) async fn run(command: Command, shutdown: CancellationToken) -> anyhow::Result<()> {
    let work = async {
        match command {
            Command::Status(args) => status(&args).await,
            Command::Approve { object, stage } => object.send(&RolloutCommand::Approve(stage), "approved").await,
            Command::Pause(object) => object.send(&RolloutCommand::Pause, "paused").await,
            Command::Resume(object) => object.send(&RolloutCommand::Resume, "resumed").await,
            Command::Defer { object, cluster } => {
                object.send(&RolloutCommand::Defer(cluster.to_string()), &format!("goes on without {cluster}")).await
            }
            Command::Undo(object) => object.send(&RolloutCommand::Undo, "rolled back").await,
        }
    };
    shutdown.run_until_cancelled(work).await.context("interrupted")?
}

/// Finds the rollouts in `scope`, and gives the manager a moment to catch up with the latest edit.
async fn find(hub: &Reader, scope: &Scope) -> anyhow::Result<Vec<Run>> {
    let started = Instant::now();
    loop {
        let last_read = Instant::now();
        let runs = rollouts::find(hub, scope).await?;
        let is_late = started.elapsed() > CATCH_UP_TIMEOUT;
        match scope {
            Scope::Object(id) if runs.is_empty() && is_late => {
                bail!(
                    "{id} has no staged rollout; name a RolloutStrategy in its policy's keelson.dev/rollout-strategy annotation"
                )
            }
            Scope::Object(_) if runs.is_empty() => {}
            _ if is_late || runs.iter().all(|run| run.is_current || !run.problem.is_empty()) => return Ok(runs),
            _ => {}
        }
        screen::sleep_before_refresh(last_read).await;
    }
}

impl ObjectArgs {
    /// Sends `command` to the object's rollout, or to each of a policy's. One rollout that accepts it is a success.
    async fn send(&self, command: &RolloutCommand, outcome: &str) -> anyhow::Result<()> {
        let session = self.target.open().await?;
        let id = session.identify(&self.object)?;
        if let RolloutCommand::Defer(cluster) = command {
            rollouts::require_unavailable(&session.hub, cluster).await?;
        }
        let mut runs = find(&session.hub, &Scope::Object(id.clone())).await?;
        runs.iter().try_for_each(|run| run.require_current(command))?;
        // For a policy, only open rollouts are undone, because the last change of its other objects may be months old.
        if *command == RolloutCommand::Undo && runs.iter().any(|run| !run.object.same_object(&id)) {
            runs.retain(|run| run.rollout.is_open());
            ensure!(
                !runs.is_empty(),
                "none of the rollouts of {id} is open; to undo a complete one, name its object, or the policy that is one release"
            );
        }
        // Ending a pause must not send another object's failed change out again.
        if *command == RolloutCommand::Resume && runs.iter().any(|run| run.rollout.paused) {
            runs.retain(|run| run.rollout.paused);
        }
        let count = runs.len();
        let mut errors = Vec::new();
        for run in runs {
            match run.send(&session.hub, command).await? {
                Ok(has_changed) => {
                    let message =
                        if has_changed { outcome.into() } else { format!("needs no {}", unneeded_action(command)) };
                    output::line(&format!("{} {message}", short_name(&run.object)).replace(char::is_control, " "))?;
                }
                Err(error) => errors.push(format!("{}: {error}", run.object)),
            }
        }
        ensure!(errors.len() < count, "{}", errors.join("; "));
        errors.iter().for_each(|error| output::note(error));
        Ok(())
    }
}

fn unneeded_action(command: &RolloutCommand) -> &'static str {
    match command {
        RolloutCommand::Approve(_) => "further approval",
        RolloutCommand::Pause => "further pause",
        RolloutCommand::Resume => "resuming",
        RolloutCommand::Defer(_) => "further deferral",
        RolloutCommand::Undo => "further undo",
    }
}

async fn status(args: &StatusArgs) -> anyhow::Result<()> {
    let session = args.target.open().await?;
    let scope = if args.all_namespaces {
        Scope::Namespace(String::new())
    } else if args.object.is_empty() {
        Scope::Namespace(session.namespace.clone())
    } else {
        Scope::Object(session.identify(&args.object)?)
    };
    let runs = find(&session.hub, &scope).await?;
    if runs.is_empty() {
        output::note("nothing here has a rollout strategy");
    }
    args.output.print(&runs, |page| runs.iter().for_each(|run| draw(page, run)))?;
    if !args.watch {
        return Ok(());
    }
    let following = follow(&session.hub, &scope, runs, args.output);
    match args.timeout.0 {
        Duration::ZERO => following.await,
        limit => timeout(limit, following).await.map_err(|_| anyhow!("it has not ended within {}", args.timeout))?,
    }
}

async fn follow(hub: &Reader, scope: &Scope, mut runs: Vec<Run>, format: Output) -> anyhow::Result<()> {
    let mut last_read = Instant::now();
    let mut separator = format.separator();
    let mut last_error = None;
    loop {
        if let Some(run) = runs.iter().find(|run| run.has_succeeded() == Some(false)) {
            ensure!(run.problem.is_empty(), "the rollout of {} is stalled", run.object);
            bail!("the rollout of {} is {:?}", run.object, run.rollout.phase);
        }
        if runs.iter().all(|run| run.has_succeeded().is_some()) {
            return Ok(());
        }
        screen::sleep_before_refresh(last_read).await;
        last_read = Instant::now();
        let latest = match rollouts::find(hub, scope).await {
            Ok(latest) => latest,
            // A rollout may take hours, so following it must survive a restart of the hub's API server.
            Err(error @ Error::Request { .. }) => {
                if last_error.replace(error.to_string()) != Some(error.to_string()) {
                    output::warning(&error.to_string());
                }
                continue;
            }
            Err(error) => return Err(error.into()),
        };
        if let Some(gone) = runs
            .iter()
            // An object that the manager had yet to see may turn out to be part of another's release.
            .filter(|run| !run.rollout.is_placeholder() && !latest.iter().any(|it| it.includes.contains(&run.object)))
            .find(|run| run.has_succeeded().is_none() && latest.iter().all(|other| other.object != run.object))
        {
            bail!("{} has been deleted, or has lost its strategy", gone.object);
        }
        let rows = changed_rows(&runs, &latest);
        if !rows.is_empty() {
            if !output::text(&(separator.to_owned() + &format.render(&latest, |page| page.rows("", rows))?))? {
                return Ok(());
            }
            if format.is_text() {
                separator = "";
            }
        }
        runs = latest;
    }
}

fn headline(run: &Run) -> Cell {
    let style = match run.has_succeeded() {
        Some(true) => CellStyle::Success,
        Some(false) => CellStyle::Failure,
        None => CellStyle::Pending,
    };
    style.cell(run.headline())
}

fn state(step: &Step) -> Cell {
    let state = step.state;
    let style = match state {
        _ if step.is_deferred() => return CellStyle::Dim.cell("Deferred"),
        State::Waiting => CellStyle::Dim,
        State::Updating | State::Soaking => CellStyle::Pending,
        State::Passed => CellStyle::Success,
        State::Failed => CellStyle::Failure,
    };
    style.cell(format!("{state:?}"))
}

fn draw(page: &mut Page, run: &Run) {
    let origin = format!("revision {}, by RolloutStrategy {}", run.rollout.target, run.strategy);
    page.blank_line();
    page.rows(
        "",
        vec![vec![
            CellStyle::Heading.cell(&run.object),
            format!("{:?}", run.rollout.phase).into(),
            CellStyle::Dim.cell(origin),
        ]],
    );
    if !run.includes.is_empty() {
        let mut names: Vec<_> = run.includes.iter().take(MAX_NAMED).map(short_name).collect();
        names.extend((run.includes.len() > MAX_NAMED).then(|| format!("and {} more", run.includes.len() - MAX_NAMED)));
        page.line(CellStyle::Dim.cell(format!("  with {}", names.join(", "))));
    }
    let steps = run.rollout.steps.iter();
    page.rows(
        "  ",
        steps
            .map(|step| {
                vec![
                    (&step.stage).into(),
                    (&step.cluster).into(),
                    state(step),
                    format!("{}{}", step.cause, step.deferred).into(),
                ]
            })
            .collect(),
    );
    for (stage, Approval { user, time, is_unverified, .. }) in &run.approvals {
        let doubt = if *is_unverified { " (unverified)" } else { "" };
        page.line(CellStyle::Dim.cell(format!("  {stage} was approved by {user}{doubt} at {time:.0}")));
    }
    page.line(headline(run));
}

/// A line for each step that has moved, and for each new headline.
fn changed_rows(old: &[Run], new: &[Run]) -> Vec<Vec<Cell>> {
    let old: HashMap<_, _> = old.iter().map(|run| (&run.object, run)).collect();
    let mut rows = Vec::new();
    for run in new {
        let last = old.get(&run.object).filter(|last| last.rollout.target == run.rollout.target);
        let name = short_name(&run.object);
        let last_steps = last.iter().flat_map(|last| &last.rollout.steps);
        let last_states: HashMap<_, _> = last_steps.map(|step| (&step.cluster, step.state)).collect();
        for step in &run.rollout.steps {
            if last_states.get(&step.cluster).copied().unwrap_or(State::Waiting) != step.state {
                let text = format!("{} ({}): {:?}", step.cluster, step.stage, step.state);
                rows.push(vec![CellStyle::Dim.cell(&name), text.into()]);
            }
        }
        if last.is_none_or(|last| headline(last) != headline(run)) {
            rows.push(vec![CellStyle::Dim.cell(&name), headline(run)]);
        }
    }
    rows
}
