use keelson_api::cluster::{ClusterSpec, ResourceModel};

use super::{Invalid, SPEC, ValidationResult, label_key};
use crate::object::{quantity::Quantity, syntax};

const LABEL_VALUE: &str = "must have the form of a label value: up to 63 letters, digits, dashes, dots and underscores";

/// Validates a spec that has its defaults. Whatever keeps a member from being reached shows in its Ready condition
/// instead.
pub fn cluster(spec: &ClusterSpec) -> Result<(), Invalid> {
    let is_zone_ignored = !spec.zone.is_empty() && !spec.zones.contains(&spec.zone);
    SPEC.child("zone").forbid(is_zone_ignored, "has no effect beside zones; write the zone there")?;
    SPEC.child("provider").require(syntax::is_label_value(&spec.provider), LABEL_VALUE)?;
    SPEC.child("region").require(syntax::is_label_value(&spec.region), LABEL_VALUE)?;
    for (field, zone) in SPEC.each("zones", &spec.zones) {
        field.require(syntax::is_label_value(zone), LABEL_VALUE)?;
    }
    for (field, taint) in SPEC.each("taints", &spec.taints) {
        label_key(field.child("key"), &taint.key)?;
        field.child("value").require(syntax::is_label_value(&taint.value), LABEL_VALUE)?;
    }
    resource_models(&spec.resource_models)
}

fn resource_models(models: &[ResourceModel]) -> ValidationResult {
    let mut below: Option<&ResourceModel> = None;
    for (field, model) in SPEC.each("resourceModels", models) {
        let names = |model: &ResourceModel| model.ranges.iter().map(|range| range.name.clone()).collect::<Vec<_>>();
        field.child("grade").forbid(below.is_some_and(|below| below.grade == model.grade), "is another model's too")?;
        let has_same_resources = below.is_none_or(|below| names(below) == names(model));
        field
            .child("ranges")
            .require(has_same_resources, "must name the resources of the grade below, in the same order")?;
        for (index, (field, range)) in field.each("ranges", &model.ranges).enumerate() {
            let [min, max] = [&range.min, &range.max].map(|bound| bound.0.parse::<Quantity>().ok());
            field.require(min.is_some() && min < max, "must have a min that is less than its max")?;
            let is_contiguous = below.is_none_or(|below| below.ranges[index].max.0.parse().ok() == min);
            field.child("min").require(is_contiguous, "must be the max of the grade below")?;
        }
        below = Some(model);
    }
    Ok(())
}
