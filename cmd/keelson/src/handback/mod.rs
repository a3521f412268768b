//! `keelson handback`: what Karmada would do differently if it were given this hub back.

mod difference;
mod judgement;
mod manifest;
mod reading;
#[cfg(test)]
mod tests;

use std::process::ExitCode;

use clap::ValueEnum;
use keelson_cli::output;
use tokio_util::sync::CancellationToken;

use self::difference::{Difference, Finding};
use crate::{cli, hub};

#[derive(clap::Args)]
#[command(after_help = "It writes nothing. The exit status is 0 if nothing differs, 1 if something does, 2 on error.")]
pub(crate) struct Args {
    #[command(flatten)]
    hub: hub::Args,
    /// Differences that you have looked into, and that are left out
    #[arg(long, value_name = "LIST", value_enum, value_delimiter = ',')]
    accept: Vec<Difference>,
}

pub(crate) async fn run(args: Args, shutdown: CancellationToken) -> ExitCode {
    cli::as_diff(shutdown.run_until_cancelled(differs(&args)).await)
}

async fn differs(args: &Args) -> anyhow::Result<bool> {
    let findings = judgement::judge(&reading::snapshot(&args.hub.connect().await?).await?);
    let (accepted, open): (Vec<_>, Vec<_>) = findings.into_iter().partition(|it| args.accept.contains(&it.difference));
    report(&open, accepted.len()).iter().try_for_each(|line| output::line(line))?;
    Ok(!open.is_empty())
}

fn report(findings: &[Finding], accepted: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for group in findings.chunk_by(|one, next| one.difference == next.difference) {
        let difference = group[0].difference;
        let (name, [consequence, remedy]) = (difference.to_possible_value().unwrap_or_default(), difference.advice());
        lines.push(format!("{}: {consequence}", name.get_name()));
        // Whoever can write to the hub chose this text.
        lines.extend(group.iter().map(|it| format!("  {}: {}", it.object, it.detail).replace(char::is_control, " ")));
        lines.extend([format!("  Next: {remedy}"), String::new()]);
    }
    let accepted = if accepted == 0 { String::new() } else { format!(", beyond the {accepted} that you accept") };
    lines.push(match findings.len() {
        0 => format!("No difference found{accepted}."),
        1 => format!("1 difference found{accepted}."),
        count => format!("{count} differences found{accepted}."),
    });
    lines
}
