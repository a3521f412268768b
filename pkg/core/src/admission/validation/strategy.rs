use keelson_api::rollout::{Amount, StrategySpec};

use super::{Field, Invalid, SPEC, ValidationResult, cluster_affinity};
use crate::object::syntax;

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
