//! `keelson explain`.

use std::collections::BTreeMap;

use anyhow::Context;
use keelson_cli::output;
use keelson_inspect::explain::{self, Explanation, Outcome};
use tokio_util::sync::CancellationToken;

use crate::{
    screen::{Output, Page, Tone},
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
        explanation.gaps.iter().for_each(|gap| output::warning(gap));
        args.output.print(&explanation, |page| draw(page, &explanation))
    };
    shutdown.run_until_cancelled(work).await.context("interrupted")?
}

fn draw(page: &mut Page, explanation: &Explanation) {
    let Explanation { status, policies, clusters, division, overrides, interpreter, stuck, warnings, .. } = explanation;
    page.rows(
        "",
        vec![vec![Tone::Heading.of(&status.object), status::tone(status.state).of(format!("{:?}", status.state))]],
    );

    let outcome = |outcome| match outcome {
        Outcome::Won => Tone::Good.of("won"),
        Outcome::Lost => Tone::Faint.of("lost"),
        Outcome::Idle => Tone::Bad.of("idle"),
        Outcome::NearMiss => Tone::Busy.of("near miss"),
    };
    page.section(
        "Policies",
        policies.iter().map(|it| vec![outcome(it.outcome), (&it.policy).into(), (&it.reason).into()]).collect(),
    );
    let choice = |is_chosen| if is_chosen { Tone::Good.of("chosen") } else { Tone::Faint.of("dropped") };
    page.section(
        "Clusters",
        clusters.iter().map(|it| vec![choice(it.is_chosen), (&it.cluster).into(), (&it.reason).into()]).collect(),
    );
    page.section("Replicas", division.iter().map(|it| vec![it.into()]).collect());
    let edits = |fields: &[String]| {
        if fields.is_empty() { "changes nothing".into() } else { format!("edits {}", fields.join(", ")) }
    };
    page.section(
        "Overrides",
        overrides.iter().map(|it| vec![(&it.cluster).into(), (&it.policy).into(), edits(&it.fields).into()]).collect(),
    );

    let mut rules = BTreeMap::<_, Vec<_>>::new();
    interpreter.iter().for_each(|it| rules.entry(it.rule.as_str()).or_default().push(it.operation.to_string()));
    let mut rules: Vec<_> =
        rules.into_iter().map(|(rule, operations)| vec![rule.into(), operations.join(", ").into()]).collect();
    if rules.is_empty() {
        rules.push(vec![
            "No rule knows this kind, so it is copied whole, and counts as healthy once it is applied.".into(),
        ]);
    }
    page.section("Interpreter", rules);
    page.section("Recent warnings", warnings.iter().map(|it| vec![it.into()]).collect());

    let findings = stuck.iter().flat_map(|it| [Tone::Bad.of(&it.problem), format!("  Next: {}", it.next).into()]);
    page.section("Stuck", findings.map(|line| vec![line]).collect());
    if stuck.is_empty() {
        page.gap();
        page.line(Tone::Good.of("Nothing is stuck."));
    }
}
