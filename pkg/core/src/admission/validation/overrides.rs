use std::{borrow::Cow, slice};

use keelson_api::policy::{FieldOverrider, Operator, OverridePolicy, Overriders};

use super::{Field, Invalid, SPEC, ValidationResult, cluster_affinity, resource_selectors};
use crate::{
    object::{selector, syntax},
    overrides::variables,
    policy::annotations,
};

/// Kubernetes' limit on all of an object's annotations.
const MAX_ANNOTATION_BYTES: usize = 256 * 1024;

pub fn override_policy(policy: &OverridePolicy) -> Result<(), Invalid> {
    super::readable(&policy.metadata)?;
    let spec = &policy.spec;
    resource_selectors(&spec.resource_selectors, policy.metadata.namespace.as_deref())?;

    // Karmada doesn't validate the older `spec.overriders`, so stored policies may rely on that. Errors in it show when
    // it is applied.
    let has_rules = !spec.override_rules.is_empty();
    let conflict = "can't be used with overrideRules: move it into a rule";
    SPEC.child("overriders").forbid(has_rules && spec.overriders != Overriders::default(), conflict)?;
    if let Some(target) = &spec.target_cluster {
        SPEC.child("targetCluster").forbid(has_rules, conflict)?;
        cluster_affinity(SPEC.child("targetCluster"), target)?;
    }
    for (field, rule) in SPEC.each("overrideRules", &spec.override_rules) {
        rule.target_cluster.iter().try_for_each(|target| cluster_affinity(field.child("targetCluster"), target))?;
        let field = field.child("overriders");
        let mut edits = Cow::Borrowed(&rule.overriders);
        if annotations::has_cluster_variables(&policy.metadata) {
            variables::fill_in_samples(edits.to_mut()).or_else(|error| field.reject(error.to_string()))?;
        }
        overriders(field, &edits)?;
    }
    Ok(())
}

fn overriders(parent: Field, overriders: &Overriders) -> ValidationResult {
    for (field, image) in parent.each("imageOverrider", &overriders.image_overrider) {
        image.predicate.iter().try_for_each(|predicate| pointer(field.child("predicate.path"), &predicate.path))?;
    }
    for (field, labels) in parent.each("labelsOverrider", &overriders.labels_overrider) {
        for (key, value) in &labels.value {
            if let Some(problem) = selector::label_error(key, slice::from_ref(value)) {
                return field.child("value").reject(format!("{key:?} {problem}"));
            }
        }
    }
    for (field, annotations) in parent.each("annotationsOverrider", &overriders.annotations_overrider) {
        let field = field.child("value");
        if let Some(key) = annotations.value.keys().find(|key| !syntax::is_label_key(&key.to_lowercase())) {
            return field.reject(format!("{key:?} is not a legal annotation key"));
        }
        let size: usize = annotations.value.iter().map(|(key, value)| key.len() + value.len()).sum();
        field.require(size <= MAX_ANNOTATION_BYTES, "exceeds the 256 KiB that an object's annotations may have")?;
    }
    parent.each("fieldOverrider", &overriders.field_overrider).try_for_each(|(field, edit)| document(field, edit))
}

fn document(field: Field, overrider: &FieldOverrider) -> ValidationResult {
    pointer(field.child("fieldPath"), &overrider.field_path)?;
    field.require(overrider.json.is_empty() != overrider.yaml.is_empty(), "needs exactly one of json and yaml")?;
    for (field, patch) in field.each("json", &overrider.json).chain(field.each("yaml", &overrider.yaml)) {
        pointer(field.child("subPath"), &patch.sub_path)?;
        match patch.operator {
            Operator::Remove => field.child("value").require(patch.value.is_null(), "can't be given to remove")?,
            _ => field.child("value").forbid(patch.value.is_null(), "is needed by add and replace")?,
        }
    }
    Ok(())
}

fn pointer(field: Field, path: &str) -> ValidationResult {
    field.require(path.is_empty() || path.starts_with('/'), "must be a JSON Pointer, which starts with /")
}
