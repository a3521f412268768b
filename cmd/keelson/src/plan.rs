//! `keelson plan`.

use std::{path::PathBuf, process::ExitCode, time::Duration};

use anyhow::{Context, anyhow, bail, ensure};
use keelson_cli::{output, program};
use keelson_core::removal::Stake;
use keelson_inspect::{
    Settings,
    plan::{self, Action, Change, Input, Plan, Request, Verb},
};
use serde_json::Value;
use similar::{ChangeTag, TextDiff};
use tokio_util::sync::CancellationToken;

use crate::{
    cli::{self, Cli, Command},
    documents::{self, Depth},
    screen::{self, CellStyle, Output, Page},
    target,
};

/// After this long, a diff is still right but may not be the shortest.
const DIFF_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
#[command(after_help = "\
It writes nothing. The exit status is 0 if nothing would change, 1 if something would, 2 on error.

Examples:
  keelson plan -f shop/                   # what kubectl apply -f shop/ would do in each cluster
  keelson plan -f policy.yaml --delete    # the same for kubectl delete
  keelson plan -- --feature-gates=PropagationPolicyPreemption=true
                                          # what a manager with these flags would do to the hub as it is")]
pub(crate) struct Args {
    /// Templates and policies: a file, a directory, or - for standard input [default: none, for the hub as it is]
    #[arg(short, long, value_name = "PATH", value_delimiter = ',')]
    filename: Vec<PathBuf>,
    /// Read the subdirectories of --filename too
    #[arg(short = 'R', long)]
    recursive: bool,
    /// Plan the deletion of the objects
    #[arg(long, requires = "filename", conflicts_with = "server_side")]
    delete: bool,
    /// Plan a server-side apply
    #[arg(long)]
    server_side: bool,
    /// The field manager of a server-side apply
    #[arg(long, value_name = "NAME", default_value = "kubectl")]
    field_manager: String,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    target: target::Args,
    /// The manager's flags [default: those of the hub's last manager]
    #[arg(last = true, value_name = "MANAGER FLAGS")]
    manager_flags: Vec<String>,
}

pub(crate) async fn run(args: Args, shutdown: CancellationToken) -> ExitCode {
    cli::diff_exit_code(shutdown.run_until_cancelled(execute(args)).await)
}

/// Returns whether any cluster would change.
async fn execute(args: Args) -> anyhow::Result<bool> {
    let given = (!args.manager_flags.is_empty()).then(|| settings_of(&args.manager_flags)).transpose()?;
    let paths = args.filename.clone();
    let depth = if args.recursive { Depth::Recursive } else { Depth::OneDirectory };
    let inputs = tokio::task::spawn_blocking(move || read(&paths, depth)).await??;
    let session = args.target.open().await?;
    let settings = match given {
        Some(settings) => settings,
        None => session.settings().await?,
    };
    let verb = if args.delete {
        Verb::Delete
    } else if args.server_side {
        Verb::ApplyServerSide(args.field_manager)
    } else {
        Verb::Apply
    };
    let request = Request {
        verb,
        inputs,
        namespace: session.namespace.clone(),
        is_namespace_explicit: args.target.namespace.is_some(),
    };
    let plan = plan::plan(&session.hub, &settings, request).await?;

    let texts = plan.changes.iter().map(|change| Ok([yaml(change.before.as_ref())?, yaml(change.after.as_ref())?]));
    let texts: Vec<_> = texts.collect::<anyhow::Result<_>>()?;
    args.output.print(&plan, |page| {
        for (change, texts) in plan.changes.iter().zip(&texts) {
            draw(page, change, texts, args.output.is_wide());
        }
    })?;
    session.warn_of_unreadable();
    plan.notes.iter().for_each(|note| output::note(note));
    output::note(&summary(&plan));
    plan.unknown.iter().for_each(|unknown| output::warning(unknown));
    ensure!(
        plan.unknown.is_empty(),
        "the plan is incomplete, because an interpreter failed; a webhook must be reachable from here"
    );
    Ok(!plan.changes.is_empty())
}

fn settings_of(flags: &[String]) -> anyhow::Result<Settings> {
    let words = ["keelson", "manager"].into_iter().chain(flags.iter().map(String::as_str));
    let parsed = program::parse::<Cli>(words).map_err(|error| anyhow!(program::usage_error_message(&error)));
    let Command::Manager(manager) = parsed.context("after --")?.command else {
        bail!("expected the manager's flags after --")
    };
    Ok(manager.options()?.settings())
}

fn read(paths: &[PathBuf], depth: Depth) -> anyhow::Result<Option<Vec<Input>>> {
    let mut inputs = Vec::new();
    for path in paths {
        for document in documents::read(path, depth)? {
            inputs.push(Input { origin: document.to_string(), object: document.into_object()? });
        }
    }
    ensure!(paths.is_empty() || !inputs.is_empty(), "the files hold no object");
    Ok((!paths.is_empty()).then_some(inputs))
}

fn yaml(object: Option<&Value>) -> anyhow::Result<String> {
    object.map_or(Ok(String::new()), screen::yaml)
}

fn draw(page: &mut Page, change: &Change, [before, after]: &[String; 2], is_wide: bool) {
    let (style, verb) = match change.action {
        Action::Create => (CellStyle::Success, "create"),
        Action::Update => (CellStyle::Pending, "update"),
        Action::Delete => (CellStyle::Failure, "DELETE"),
        Action::Release => (CellStyle::Pending, "release"),
        Action::Keep => (CellStyle::Pending, "keep"),
    };
    let stake = Stake::of_kind(&change.object.gvk);
    let suffix = match (&change.strategy, change.action) {
        (Some(strategy), _) => format!(", in its stage of RolloutStrategy {strategy}"),
        (_, Action::Release) => ", which stays in the cluster".into(),
        (_, Action::Delete) if stake == Stake::Namespace => ", with everything in it".into(),
        (_, Action::Delete) if stake == Stake::Volume => ", with its data".into(),
        (_, Action::Delete) if stake == Stake::CustomResources => {
            ", unless the cluster has objects of that kind".into()
        }
        _ => change.remark.as_ref().map(|remark| format!(", {remark}")).unwrap_or_default(),
    };
    page.blank_line();
    page.line(style.cell(format!("# {}: {verb} {}{suffix}", change.cluster, change.object)));
    let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(before, after);
    let context = if is_wide { before.len() } else { 3 };
    for hunk in diff.unified_diff().context_radius(context).iter_hunks() {
        page.line(CellStyle::Dim.cell(hunk.header()));
        for line in hunk.iter_changes() {
            let style = match line.tag() {
                ChangeTag::Equal => CellStyle::Plain,
                ChangeTag::Delete => CellStyle::Failure,
                ChangeTag::Insert => CellStyle::Success,
            };
            page.line(style.cell(format!("{}{}", line.tag(), line.value().trim_end_matches('\n'))));
        }
    }
}

fn summary(plan: &Plan) -> String {
    let count = |action| plan.changes.iter().filter(|change| change.action == action).count();
    if plan.changes.is_empty() {
        return "no cluster would change".into();
    }
    let [created, updated, deleted] = [Action::Create, Action::Update, Action::Delete].map(count);
    let mut summary = format!("{created} to create, {updated} to update, {deleted} to delete");
    for (number, verb) in [(count(Action::Release), "release"), (count(Action::Keep), "keep")] {
        if number > 0 {
            summary += &format!(", {number} to {verb}");
        }
    }
    summary
}
