//! `keelson handback`.

use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use keelson_cli::output;
use keelson_migration::handback::{self, AffectedObject, Difference, Reading};
use tokio_util::sync::CancellationToken;

use crate::{cli, hub};

#[derive(clap::Args)]
#[command(after_help = "It writes nothing. The exit status is 0 if nothing differs, 1 if something does, 2 on error.")]
pub(crate) struct Args {
    #[command(flatten)]
    hub: hub::Args,
    /// Differences that you have looked into, and that are left out
    #[arg(long, value_name = "LIST", value_parser = difference_parser(), value_delimiter = ',')]
    accept: Vec<Difference>,
}

fn difference_parser() -> impl TypedValueParser<Value = Difference> {
    PossibleValuesParser::new(Difference::ALL.map(Difference::name))
        .try_map(|name| Difference::from_name(&name).ok_or("unknown difference"))
}

pub(crate) async fn run(args: Args, shutdown: CancellationToken) -> ExitCode {
    cli::diff_exit_code(shutdown.run_until_cancelled(execute(&args)).await)
}

/// Returns whether anything differs that the user has not accepted.
async fn execute(args: &Args) -> anyhow::Result<bool> {
    let reading = Reading::read(&args.hub.connect().await?).await?;
    let (accepted, remaining): (Vec<_>, Vec<_>) =
        handback::compare(&reading).into_iter().partition(|affected| args.accept.contains(&affected.difference));
    report(&remaining, accepted.len()).iter().try_for_each(|line| output::line(line))?;
    Ok(!remaining.is_empty())
}

fn report(objects: &[AffectedObject], accepted: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for group in objects.chunk_by(|one, next| one.difference == next.difference) {
        let difference = group[0].difference;
        let [consequence, remedy] = difference.advice();
        lines.push(format!("{}: {consequence}", difference.name()));
        for AffectedObject { object, detail, .. } in group {
            // Whoever can write to the hub chose this text, so control characters must not reach the terminal.
            lines.push(format!("  {object}: {detail}").replace(char::is_control, " "));
        }
        lines.extend([format!("  Next: {remedy}"), String::new()]);
    }
    let accepted = if accepted == 0 { String::new() } else { format!(", beyond the {accepted} that you accept") };
    lines.push(match objects.len() {
        0 => format!("No difference found{accepted}."),
        1 => format!("1 difference found{accepted}."),
        count => format!("{count} differences found{accepted}."),
    });
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_report_groups_objects_under_what_would_happen_to_them() {
        let objects = [
            (Difference::InvalidPolicy, "OverridePolicy shop/odd"),
            (Difference::InvalidPolicy, "PropagationPolicy shop/all"),
            (Difference::ClusterCrd, "Cluster a"),
            (Difference::ClusterCrd, "Cluster b"),
        ]
        .map(|(difference, object)| AffectedObject { difference, object: object.into(), detail: "why".into() });
        let lines = report(&objects, 2);
        let heads: Vec<_> = lines.iter().filter_map(|line| line.split(':').next()).collect();
        let invalid = ["invalid-policy", "  OverridePolicy shop/odd", "  PropagationPolicy shop/all", "  Next", ""];
        let clusters = ["cluster-crd", "  Cluster a", "  Cluster b", "  Next", ""];
        assert_eq!(heads, [&invalid[..], &clusters, &["4 differences found, beyond the 2 that you accept."]].concat());
        assert_eq!(report(&[], 0), ["No difference found."]);
    }
}
