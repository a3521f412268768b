//! `keelson interpret`: tries the interpreter on files, with no cluster.

mod check;
mod invocation;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use keelson_api::config::Operation;
use tokio_util::sync::CancellationToken;

use self::invocation::Invocation;
use crate::{
    documents::{self, Depth, Document},
    logging, output,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// ResourceInterpreterCustomizations: a file, a directory, or - for standard input
    #[arg(short, long, value_name = "PATH", value_delimiter = ',')]
    filename: Vec<PathBuf>,
    /// Read the subdirectories of --filename too
    #[arg(short = 'R', long)]
    recursive: bool,
    /// Check the customizations and their scripts, in place of running an operation
    #[arg(long)]
    check: bool,
    /// InterpretReplica, InterpretComponent, ReviseReplica, Retain, InterpretStatus, InterpretHealth, AggregateStatus
    /// or InterpretDependency, in any case
    #[arg(long, value_parser = operation)]
    operation: Option<Operation>,
    /// The object. For Retain, the copy that is in the member
    #[arg(long, value_name = "PATH")]
    observed_file: Option<PathBuf>,
    /// The object. For Retain, what the copy should become
    #[arg(long, value_name = "PATH")]
    desired_file: Option<PathBuf>,
    /// For ReviseReplica, the cluster's share of the replicas
    #[arg(long, value_name = "COUNT", default_value_t = 0, value_parser = clap::value_parser!(i32).range(0..))]
    desired_replica: i32,
    /// For AggregateStatus, the items of a binding's status.aggregatedStatus
    #[arg(long, value_name = "PATH")]
    status_file: Option<PathBuf>,
    #[arg(long, hide = true, alias = "show-doc")]
    edit: bool,
    /// karmadactl takes these, and has no use for them either.
    #[arg(long = "kubeconfig", hide = true, alias = "karmada-context")]
    _hub: Option<String>,
}

pub(crate) async fn run(args: Args, shutdown: CancellationToken) -> anyhow::Result<()> {
    logging::to_stderr()?;
    let mut report = Vec::new();
    let outcome = shutdown.run_until_cancelled(execute(args, &mut report)).await.context("interrupted")?;
    report.iter().try_for_each(|line| output::line(line))?;
    outcome
}

/// Adds the lines to print to `report`, even if it then fails.
async fn execute(args: Args, report: &mut Vec<String>) -> anyhow::Result<()> {
    ensure!(!args.edit, "--edit is not supported; change the file in your editor, then run --check");
    let paths = args.filename.iter().chain(&args.observed_file).chain(&args.desired_file).chain(&args.status_file);
    let from_input = paths.filter(|path| documents::is_standard_input(path)).count();
    ensure!(from_input <= 1, "only one file can be read from standard input");

    // Reading files and checking scripts both block, so they run off the async threads.
    match args.operation {
        _ if args.check => {
            ensure!(!args.filename.is_empty(), "--check needs --filename");
            let checked = tokio::task::spawn_blocking(move || args.customizations().map(|read| check::all(&read)));
            let checked = checked.await??;
            report.extend(checked.lines);
            ensure!(checked.errors == 0, "the check found {} fault{}", checked.errors, plural(checked.errors));
        }
        Some(operation) => {
            let invocation = tokio::task::spawn_blocking(move || Invocation::read(operation, &args)).await??;
            report.extend(invocation.run().await?);
        }
        None => bail!("pass --operation to run a rule, or --check to check customizations"),
    }
    Ok(())
}

impl Args {
    fn customizations(&self) -> anyhow::Result<Vec<Document>> {
        let depth = if self.recursive { Depth::Recursive } else { Depth::OneDirectory };
        let mut found = Vec::new();
        for path in &self.filename {
            found.extend(documents::read(path, depth)?);
        }
        ensure!(self.filename.is_empty() || !found.is_empty(), "--filename holds no object");
        Ok(found)
    }
}

fn operation(text: &str) -> Result<Operation, String> {
    let named = Operation::ALL.into_iter().find(|operation| operation.as_str().eq_ignore_ascii_case(text));
    named.ok_or_else(|| format!("expected one of {}", Operation::ALL.map(Operation::as_str).join(", ")))
}

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}
