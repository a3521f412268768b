use keelson_api::{
    rollout::Amount,
    strategy::{Gate, StrategySpec, Window},
};

use super::{Field, Invalid, SPEC, ValidationResult, cluster_affinity};
use crate::{
    object::syntax,
    rollout::{gate, window},
};

/// The checks of a RolloutStrategy that its schema can't express.
pub fn rollout_strategy(spec: &StrategySpec) -> Result<(), Invalid> {
    SPEC.child("stages").forbid(spec.stages.is_empty(), "needs at least one entry")?;
    amount(SPEC.child("maxFailures"), spec.max_failures.as_ref(), 0)?;
    for (index, (field, stage)) in SPEC.each("stages", &spec.stages).enumerate() {
        let name = field.child("name");
        name.require(syntax::is_dns_label(&stage.name), "must be lowercase letters, digits and '-'")?;
        name.forbid(
            spec.stages[..index].iter().any(|earlier| earlier.name == stage.name),
            "is already that of another stage",
        )?;
        amount(field.child("maxConcurrency"), stage.max_concurrency.as_ref(), 1)?;
        field.each("windows", &stage.windows).try_for_each(|(field, window)| time_window(field, window))?;
        stage.gate.iter().try_for_each(|gate| outside_gate(field.child("gate"), gate))?;
        match &stage.clusters {
            Some(clusters) => cluster_affinity(field.child("clusters"), clusters)?,
            None => field.child("clusters").require(
                index + 1 == spec.stages.len(),
                "is needed in every stage but the last, or the later stages would have no cluster",
            )?,
        }
    }
    Ok(())
}

fn amount(field: Field, amount: Option<&Amount>, min: usize) -> ValidationResult {
    let is_legal = amount.is_none_or(|amount| amount.of(100) >= Some(min));
    field.require(is_legal, &format!("must be a number from {min} up, or a percentage from {min}% to 100%"))
}

fn time_window(field: Field, window: &Window) -> ValidationResult {
    for (name, time) in [("start", &window.start), ("end", &window.end)] {
        field.child(name).require(window::time_of_day(time).is_some(), "must be a time from 00:00 to 23:59")?;
    }
    let unknown = format!("{:?} is not in the IANA time zone database, as Europe/Berlin is", window.time_zone);
    field.child("timeZone").require(window::time_zone(window).is_some(), &unknown)
}

fn outside_gate(field: Field, gate: &Gate) -> ValidationResult {
    let url = field.child("url");
    let rest = ["http://", "https://"].iter().find_map(|scheme| gate.url.strip_prefix(scheme)).unwrap_or_default();
    let host = rest.split(['/', '?']).next().unwrap_or_default();
    url.forbid(host.is_empty(), "must start with http:// or https://, and a host")?;
    url.forbid(host.contains("${"), "can't have a variable in its host, which whoever names a workload would choose")?;
    for (name, text) in [("url", &gate.url), ("query", &gate.query)] {
        let known = "has a variable other than ${namespace}, ${name}, ${revision} and ${stage}";
        field.child(name).forbid(gate::has_unknown_variable(text), known)?;
    }
    let has_bound = gate.min.is_some() || gate.max.is_some();
    field.child("query").require(gate.query.is_empty() != has_bound, "and one of min and max need each other")?;
    field.child("min").forbid(gate.min.zip(gate.max).is_some_and(|(min, max)| min > max), "is greater than max")
}
