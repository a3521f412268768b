//! `keelson plan`.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
    slice,
};

use anyhow::{Context, ensure};
use clap::ArgGroup;
use keelson_cli::output;
use keelson_core::object::{Gvk, Marks, ObjectExt, selector};
use keelson_inspect::{
    Settings,
    diff::{self, DiffLine, LineKind},
    plan::{self, Action, Change, Input, Prune, Request, Verb},
};
use tokio_util::sync::CancellationToken;

use crate::{
    cli,
    documents::{self, Depth},
    manager,
    screen::{CellStyle, Output, Page},
    target,
};

#[derive(clap::Args)]
#[command(group = ArgGroup::new("input").args(["filename", "kustomize"]))]
#[command(group = ArgGroup::new("pruned").args(["selector", "all", "applyset"]))]
#[command(after_help = "\
It writes nothing. The exit status is 0 if nothing would change, 1 if something would, 2 on error.

Examples:
  keelson plan -f shop/                   # what kubectl apply -f shop/ would do in each cluster
  keelson plan -k shop/ --prune -l app=shop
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
    /// A directory with a kustomization, which kubectl builds
    #[arg(short, long, value_name = "DIRECTORY", conflicts_with = "recursive")]
    kustomize: Option<PathBuf>,
    /// Take only the objects with these labels, such as app=shop,tier!=cache
    #[arg(short = 'l', long, value_name = "SELECTOR", requires = "input")]
    selector: Option<String>,
    /// Also plan the deletions of kubectl apply --prune. It needs --selector, --all or --applyset
    #[arg(long, requires_all = ["input", "pruned"], conflicts_with = "delete")]
    prune: bool,
    /// Prune whatever its labels
    #[arg(long, requires = "prune")]
    all: bool,
    /// A kind to prune, as GROUP/VERSION/KIND with core for no group; may be repeated [default: kubectl's list]
    #[arg(long, value_name = "KIND", requires = "prune", conflicts_with = "applyset", value_parser = allowed_kind)]
    prune_allowlist: Vec<Gvk>,
    /// Prune the members of the ApplySet that has this parent, which is a Secret unless a kind is given
    #[arg(long, value_name = "[KIND/]NAME", requires = "prune")]
    applyset: Option<String>,
    /// Plan the deletion of the objects
    #[arg(long, requires = "input", conflicts_with = "server_side")]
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
    let kustomization = args.kustomize.clone();
    let mut inputs = tokio::task::spawn_blocking(move || read(&paths, depth, kustomization.as_deref())).await??;
    if let Some((text, inputs)) = args.selector.as_ref().zip(inputs.as_mut()) {
        let labels = selector::parse(text).with_context(|| format!("--selector: {text:?} is no label selector"))?;
        inputs.retain(|input| selector::labels_match(&labels, &input.object.marks(Marks::Labels)));
        ensure!(!inputs.is_empty(), "the files hold no object with the labels {text}");
    }
    let session = args.target.open().await?;
    let prune = match &args.applyset {
        Some(parent) if parent.contains('/') => Some(Prune::ApplySet(session.identify(slice::from_ref(parent))?)),
        Some(name) => Some(Prune::ApplySet(session.identify(&["secrets".into(), name.clone()])?)),
        None => args.prune.then_some(Prune::Applied { selector: args.selector, kinds: args.prune_allowlist }),
    };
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
        prune,
        namespace: session.namespace.clone(),
        is_namespace_explicit: args.target.namespace.is_some(),
    };
    let plan = plan::plan(&session.hub, &settings, request).await?;

    let context = if args.output.is_wide() { diff::Context::WholeObject } else { diff::Context::AroundChanges };
    let diffs = plan.changes.iter().map(|change| diff::lines(change.before.as_ref(), change.after.as_ref(), context));
    let diffs: Vec<_> = diffs.collect::<Result<_, _>>()?;
    args.output.print(&plan, |page| {
        for (change, lines) in plan.changes.iter().zip(&diffs) {
            draw(page, change, lines);
        }
    })?;
    session.warn_of_unreadable();
    plan.notes.iter().for_each(|note| output::note(note));
    output::note(&plan.summary());
    plan.unknown.iter().for_each(|unknown| output::warning(unknown));
    ensure!(plan.unknown.is_empty(), "the plan is incomplete; the warnings say why");
    Ok(!plan.changes.is_empty())
}

fn settings_of(flags: &[String]) -> anyhow::Result<Settings> {
    Ok(manager::Args::from_flags(flags.iter().map(String::as_str))?.options()?.settings())
}

fn allowed_kind(text: &str) -> Result<Gvk, &'static str> {
    match text.split('/').collect::<Vec<_>>()[..] {
        ["core" | "", version, kind] => Ok(Gvk::new(version, kind)),
        [group, version, kind] => Ok(Gvk::new(&format!("{group}/{version}"), kind)),
        _ => Err("expected GROUP/VERSION/KIND, such as core/v1/ConfigMap"),
    }
}

/// `None` if no input was named.
fn read(paths: &[PathBuf], depth: Depth, kustomization: Option<&Path>) -> anyhow::Result<Option<Vec<Input>>> {
    if paths.is_empty() && kustomization.is_none() {
        return Ok(None);
    }
    let mut all = kustomization.map(documents::kustomize).transpose()?.unwrap_or_default();
    for path in paths {
        all.extend(documents::read(path, depth)?);
    }
    ensure!(!all.is_empty(), "the files hold no object");
    Ok(Some(all.into_iter().map(Input::try_from).collect::<Result<_, _>>()?))
}

fn draw(page: &mut Page, change: &Change, lines: &[DiffLine]) {
    let (style, verb) = match change.action {
        Action::Create => (CellStyle::Success, "create"),
        Action::Update => (CellStyle::Pending, "update"),
        Action::Delete => (CellStyle::Failure, "DELETE"),
        Action::Release => (CellStyle::Pending, "release"),
        Action::Keep => (CellStyle::Pending, "keep"),
    };
    page.blank_line();
    page.line(style.cell(format!("# {}: {verb} {}{}", change.cluster, change.object, change.qualifier())));
    for line in lines {
        let style = match line.kind {
            LineKind::HunkHeader => CellStyle::Dim,
            LineKind::Unchanged => CellStyle::Plain,
            LineKind::Removed => CellStyle::Failure,
            LineKind::Added => CellStyle::Success,
        };
        page.line(style.cell(&line.text));
    }
}
