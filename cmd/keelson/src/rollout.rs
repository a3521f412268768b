//! `keelson rollout`.

use std::{collections::HashMap, time::Duration};

use anyhow::{Context, anyhow, bail, ensure};
use clap::{ArgAction, Subcommand};
use keelson_cli::{flags::GoDuration, output};
use keelson_core::rollout::{Phase, RolloutCommand, State};
use keelson_inspect::{
    Error, Reader,
    rollouts::{self, Run, Scope},
};
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use crate::{
    screen::{self, Cell, Output, Page, Tone},
    target::{self, short},
};

/// How long the manager may take over an edit that was made just before the command.
const UPTAKE: Duration = Duration::from_secs(5);

#[derive(Subcommand)]
#[command(after_help = "\
KIND/NAME is a template, or a propagation policy for all that it has claimed.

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
        subject: Subject,
        /// Approve this stage, even ahead of time [default: the one that waits]
        #[arg(long, value_name = "NAME")]
        stage: Option<String>,
    },
    /// Start no further cluster, for this change or a later one
    Pause(Subject),
    /// End a pause, or try again after a failure or an undo
    Resume(Subject),
    /// Return every cluster to the revision before, at once. The template stays as it is
    Undo(Subject),
}

#[derive(clap::Args)]
pub(crate) struct Subject {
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
            Command::Approve { subject, stage } => subject.tell(&RolloutCommand::Approve(stage), "approved").await,
            Command::Pause(subject) => subject.tell(&RolloutCommand::Pause, "paused").await,
            Command::Resume(subject) => subject.tell(&RolloutCommand::Resume, "resumed").await,
            Command::Undo(subject) => subject.tell(&RolloutCommand::Undo, "rolled back").await,
        }
    };
    shutdown.run_until_cancelled(work).await.context("interrupted")?
}

/// Gives the manager a moment to catch up.
async fn find(hub: &Reader, scope: &Scope) -> anyhow::Result<Vec<Run>> {
    let started = Instant::now();
    loop {
        let (looked, runs) = (Instant::now(), rollouts::find(hub, scope).await?);
        let is_late = started.elapsed() > UPTAKE;
        match scope {
            Scope::Object(id) if runs.is_empty() && is_late => {
                bail!(
                    "{id} has no staged rollout; name a RolloutStrategy in its policy's keelson.dev/rollout-strategy annotation"
                )
            }
            Scope::Object(_) if runs.is_empty() => {}
            _ if is_late || runs.iter().all(|run| run.is_current) => return Ok(runs),
            _ => {}
        }
        screen::rest(looked).await;
    }
}

impl Subject {
    /// Of a policy's rollouts, it is enough that one can obey.
    async fn tell(&self, order: &RolloutCommand, outcome: &str) -> anyhow::Result<()> {
        let session = self.target.open().await?;
        let id = session.identify(&self.object)?;
        let mut runs = find(&session.hub, &Scope::Object(id.clone())).await?;
        if let Some(run) = runs.iter().find(|run| !run.is_current && *order != RolloutCommand::Pause) {
            bail!("the manager has yet to take in the latest edit of {}; is it running?", run.object);
        }
        // The last change of any other object may be months old.
        if *order == RolloutCommand::Undo && runs.iter().any(|run| !run.object.same_object(&id)) {
            runs.retain(|run| run.rollout.is_open());
            ensure!(!runs.is_empty(), "none of the rollouts of {id} is open; to undo a complete one, name its object");
        }
        // Ending a pause must not send another object's failed change out again.
        if *order == RolloutCommand::Resume && runs.iter().any(|run| run.rollout.paused) {
            runs.retain(|run| run.rollout.paused);
        }
        let (mut refusals, count) = (Vec::new(), runs.len());
        for run in runs {
            match run.order(&session.hub, order).await? {
                Ok(is_news) => {
                    let said = if is_news { outcome.into() } else { format!("needs no {}", verb(order)) };
                    output::line(&format!("{} {said}", short(&run.object)).replace(char::is_control, " "))?;
                }
                Err(refusal) => refusals.push(format!("{}: {refusal}", run.object)),
            }
        }
        ensure!(refusals.len() < count, "{}", refusals.join("; "));
        refusals.iter().for_each(|refusal| output::note(refusal));
        Ok(())
    }
}

fn verb(order: &RolloutCommand) -> &'static str {
    match order {
        RolloutCommand::Approve(_) => "further approval",
        RolloutCommand::Pause => "further pause",
        RolloutCommand::Resume => "resuming",
        RolloutCommand::Undo => "further undo",
    }
}

async fn status(args: &StatusArgs) -> anyhow::Result<()> {
    let session = args.target.open().await?;
    let scope = match () {
        () if args.all_namespaces => Scope::Namespace(String::new()),
        () if args.object.is_empty() => Scope::Namespace(session.namespace.clone()),
        () => Scope::Object(session.identify(&args.object)?),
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

async fn follow(hub: &Reader, scope: &Scope, mut runs: Vec<Run>, form: Output) -> anyhow::Result<()> {
    let (mut looked, mut opening, mut complaint) = (Instant::now(), form.separator(), None);
    loop {
        if let Some(run) = runs.iter().find(|run| run.has_succeeded() == Some(false)) {
            bail!("the rollout of {} is {:?}", run.object, run.rollout.phase);
        }
        if runs.iter().all(|run| run.has_succeeded().is_some()) {
            return Ok(());
        }
        screen::rest(looked).await;
        looked = Instant::now();
        let latest = match rollouts::find(hub, scope).await {
            Ok(latest) => latest,
            // A rollout may take hours, and outlasts a restart of the hub's API server.
            Err(error @ Error::Request { .. }) => {
                if complaint.replace(error.to_string()) != Some(error.to_string()) {
                    output::warning(&error.to_string());
                }
                continue;
            }
            Err(error) => return Err(error.into()),
        };
        if let Some(gone) =
            runs.iter().find(|run| run.has_succeeded().is_none() && latest.iter().all(|it| it.object != run.object))
        {
            bail!("{} has been deleted, or has lost its strategy", gone.object);
        }
        let rows = news(&runs, &latest);
        if !rows.is_empty() {
            if !output::text(&(opening.to_owned() + &form.render(&latest, |page| page.rows("", rows))?))? {
                return Ok(());
            }
            opening = if form.is_text() { "" } else { opening };
        }
        runs = latest;
    }
}

fn headline(run: &Run) -> Cell {
    let rollout = &run.rollout;
    match rollout.phase {
        _ if !run.is_current => Tone::Busy.of("The manager has yet to take in the latest edit."),
        Phase::Complete if run.has_succeeded().is_none() => Tone::Busy.of("It is placed, and not healthy yet."),
        Phase::Complete if rollout.paused => Tone::Good.of(format!("{} The next change is paused.", rollout.message)),
        Phase::Complete => Tone::Good.of(&rollout.message),
        Phase::Progressing => Tone::Busy.of(&rollout.message),
        Phase::Halted | Phase::RolledBack => Tone::Bad.of(&rollout.message),
    }
}

fn state(state: State) -> Cell {
    let tone = match state {
        State::Waiting => Tone::Faint,
        State::Updating | State::Soaking => Tone::Busy,
        State::Passed => Tone::Good,
        State::Failed => Tone::Bad,
    };
    tone.of(format!("{state:?}"))
}

fn draw(page: &mut Page, run: &Run) {
    let origin = format!("revision {}, by RolloutStrategy {}", run.rollout.target, run.strategy);
    page.gap();
    page.rows(
        "",
        vec![vec![Tone::Heading.of(&run.object), format!("{:?}", run.rollout.phase).into(), Tone::Faint.of(origin)]],
    );
    let steps = run.rollout.steps.iter();
    page.rows(
        "  ",
        steps.map(|it| vec![(&it.stage).into(), (&it.cluster).into(), state(it.state), (&it.cause).into()]).collect(),
    );
    page.line(headline(run));
}

/// A line for each step that has moved, and for each new headline.
fn news(old: &[Run], new: &[Run]) -> Vec<Vec<Cell>> {
    let (old, mut rows): (HashMap<_, _>, _) = (old.iter().map(|run| (&run.object, run)).collect(), Vec::new());
    for run in new {
        let (last, name) =
            (old.get(&run.object).filter(|last| last.rollout.target == run.rollout.target), short(&run.object));
        for step in &run.rollout.steps {
            if last.and_then(|last| last.rollout.step(&step.cluster)).map_or(State::Waiting, |it| it.state)
                != step.state
            {
                let text = format!("{} ({}): {:?}", step.cluster, step.stage, step.state);
                rows.push(vec![Tone::Faint.of(&name), text.into()]);
            }
        }
        if last.is_none_or(|last| headline(last) != headline(run)) {
            rows.push(vec![Tone::Faint.of(&name), headline(run)]);
        }
    }
    rows
}
