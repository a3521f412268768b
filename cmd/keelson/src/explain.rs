//! `keelson explain`.

use std::collections::BTreeMap;

use anyhow::Context;
use keelson_cli::output;
use keelson_inspect::explain::{self, Explanation, Outcome};
use tokio_util::sync::CancellationToken;

use crate::{
    screen::{CellStyle, Output, Page},
    status, target,
};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  keelson explain deployment/web -n shop
  keelson explain cm settings -o json")]
pub(crate) struct Args {
    /// An object on the hub
    #[arg(value_name = "KIND/NAME", required = true, num_args = 1..=2)]
    object: Vec<String>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    target: target::Args,
}

pub(crate) async fn run(args: Args, shutdown: CancellationToken) -> anyhow::Result<()> {
    let work = async {
        let session = args.target.open().await?;
        let id = session.identify(&args.object)?;
        let explanation = explain::explain(&session.hub, &session.settings().await?, &id).await?;
        session.warn_of_unreadable();
        explanation.gaps.iter().for_each(|gap| output::warning(gap));
        args.output.print(&explanation, |page| draw(page, &explanation))
    };
    shutdown.run_until_cancelled(work).await.context("interrupted")?
}

fn draw(page: &mut Page, explanation: &Explanation) {
    let Explanation { status, policies, clusters, division, overrides, interpreter, stuck, warnings, .. } = explanation;
    page.rows(
        "",
        vec![vec![
            CellStyle::Heading.cell(&status.object),
            status::state_style(status.state).cell(format!("{:?}", status.state)),
        ]],
    );

    let outcome = |outcome| match outcome {
        Outcome::Won => CellStyle::Success.cell("won"),
        Outcome::Lost => CellStyle::Dim.cell("lost"),
        Outcome::Idle => CellStyle::Failure.cell("idle"),
        Outcome::NearMiss => CellStyle::Pending.cell("near miss"),
    };
    page.section(
        "Policies",
        policies.iter().map(|row| vec![outcome(row.outcome), (&row.policy).into(), (&row.reason).into()]).collect(),
    );
    let choice = |is_chosen| if is_chosen { CellStyle::Success.cell("chosen") } else { CellStyle::Dim.cell("dropped") };
    page.section(
        "Clusters",
        clusters.iter().map(|row| vec![choice(row.is_chosen), (&row.cluster).into(), (&row.reason).into()]).collect(),
    );
    let limit = explanation.allowed_clusters.iter().map(|allowed| format!("Its namespace may use {allowed}."));
    page.section("Limit", limit.map(|line| vec![line.into()]).collect());
    page.section("Replicas", division.iter().chain(&explanation.scheduling).map(|line| vec![line.into()]).collect());
    let features =
        explanation.features.iter().map(|feature| vec![format!("{} {}.", feature.object, feature.summary).into()]);
    page.section("Controls", features.collect());
    let edits = |fields: &[String]| {
        if fields.is_empty() { "changes nothing".into() } else { format!("edits {}", fields.join(", ")) }
    };
    page.section(
        "Overrides",
        overrides
            .iter()
            .map(|row| vec![(&row.cluster).into(), (&row.policy).into(), edits(&row.fields).into()])
            .collect(),
    );

    let mut rules = BTreeMap::<_, Vec<_>>::new();
    for used in interpreter {
        rules.entry(used.rule.as_str()).or_default().push(used.operation.to_string());
    }
    let mut rules: Vec<_> =
        rules.into_iter().map(|(rule, operations)| vec![rule.into(), operations.join(", ").into()]).collect();
    if rules.is_empty() {
        rules.push(vec![
            "No rule knows this kind, so it is copied whole, and counts as healthy once it is applied.".into(),
        ]);
    }
    page.section("Interpreter", rules);
    page.section("Recent warnings", warnings.iter().map(|line| vec![line.into()]).collect());

    let problems = stuck
        .iter()
        .flat_map(|cause| [CellStyle::Failure.cell(&cause.problem), format!("  Next: {}", cause.next).into()]);
    page.section("Stuck", problems.map(|line| vec![line]).collect());
    if stuck.is_empty() {
        page.blank_line();
        page.line(CellStyle::Success.cell("Nothing is stuck."));
    }
}
