//! Edits an object for one cluster, as its override policies say.
//!
//! The object may be a Secret, and so may an override's value. Errors name paths and never quote content.

mod container;
mod error;
mod image;
mod json;
mod patch;
#[cfg(test)]
mod tests;
pub(crate) mod variables;
mod yaml;

use std::borrow::Cow;

use keelson_api::{
    cluster::Cluster,
    policy::{FieldOverrider, MetadataOverrider, Operator, OverridePolicy, OverrideSpec, Overriders},
};
use serde::Serialize;
use serde_json::Value;

use self::error::{EditError, EditErrorKind, OverrideErrorKind};
pub use self::{container::containers_path, error::OverrideError};
use crate::{
    admission::validation,
    object::{
        Marks, ObjectExt, ObjectId,
        selector::{self, Selectable, Specificity},
    },
    policy::annotations,
};

/// The deepest nesting that an override may read or make. It leaves room for the Work around the object, within the
/// 128 levels that can be read back.
const MAX_DEPTH: usize = 100;
/// The largest embedded document, before and after its edit. No larger object can be stored.
const MAX_DOCUMENT_BYTES: usize = 3 * 1024 * 1024;

/// How many bytes one rule may still add. An overrider can repeat its value in every container, so the growth is
/// checked while it happens.
struct Allowance(usize);

impl Allowance {
    fn spend(&mut self, bytes: usize) -> Result<(), EditErrorKind> {
        self.0 = self.0.checked_sub(bytes).ok_or(EditErrorKind::GrowsTooMuch)?;
        Ok(())
    }

    fn replace(&mut self, old: &mut String, new: String) -> Result<(), EditErrorKind> {
        self.0 += old.len();
        self.spend(new.len())?;
        *old = new;
        Ok(())
    }
}

/// What was applied to one object for one cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Applied {
    /// The value of the `applied-cluster-overrides` annotation.
    pub cluster_scoped: Option<String>,
    /// The value of the `applied-overrides` annotation.
    pub namespaced: Option<String>,
    /// Each policy's kind and name, in the order in which they ran.
    pub policies: Vec<String>,
}

/// Whether the policy applies to the object in any cluster that its rules target.
pub fn selects(policy: &OverridePolicy, object: &Selectable) -> bool {
    specificity(policy, object).is_some()
}

/// Whether the policy can change labels, and so what a later one selects.
pub fn relabels(policy: &OverridePolicy) -> bool {
    let rules = policy.spec.override_rules.iter().map(|rule| &rule.overriders);
    rules.chain([&policy.spec.overriders]).any(|overriders| {
        let plaintext_paths = overriders.plaintext.iter().map(|edit| &edit.path);
        let mut paths = plaintext_paths.chain(overriders.field_overrider.iter().map(|edit| &edit.field_path));
        !overriders.labels_overrider.is_empty()
            || paths.any(|path| "/metadata".starts_with(path) || path.starts_with("/metadata/labels"))
    })
}

/// Runs those of `policies` that select the object and target the cluster: cluster-scoped ones first, and among equals
/// the less specific first, then by name. After an error the object is half edited, and must be thrown away.
pub fn apply(object: &mut Value, policies: &[&OverridePolicy], cluster: &Cluster) -> Result<Applied, OverrideError> {
    let (namespaced, cluster_scoped): (Vec<_>, _) =
        policies.iter().partition(|policy| policy.metadata.namespace.is_some());
    let mut titles = Vec::new();
    let cluster_scoped = apply_scope(object, cluster_scoped, cluster, &mut titles)?;
    let namespaced = apply_scope(object, namespaced, cluster, &mut titles)?;
    titles.dedup();
    Ok(Applied { cluster_scoped, namespaced, policies: titles })
}

/// One entry of an applied-overrides annotation.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct AppliedOverride<'a> {
    policy_name: &'a str,
    overriders: Cow<'a, Overriders>,
}

/// Runs the policies of one scope, cluster-wide or namespaced. They are all matched against the object as it is before
/// the first of them runs.
fn apply_scope(
    object: &mut Value,
    policies: Vec<&OverridePolicy>,
    cluster: &Cluster,
    titles: &mut Vec<String>,
) -> Result<Option<String>, OverrideError> {
    if policies.is_empty() {
        return Ok(None);
    }
    let selectable = Selectable::of(object);
    let mut selected: Vec<_> =
        policies.into_iter().filter_map(|policy| Some((specificity(policy, &selectable)?, policy))).collect();
    selected.sort_by_key(|&(specificity, policy)| (specificity, name_of(policy)));

    let mut records = Vec::new();
    for (_, policy) in selected {
        let in_policy = |kind| OverrideError { policy: title(policy), kind };
        validation::override_policy(policy).map_err(OverrideErrorKind::Invalid).map_err(in_policy)?;
        for overriders in rules_for(&policy.spec, cluster) {
            let before = ObjectId::of(object);
            let mut overriders = Cow::Borrowed(overriders);
            if annotations::has_cluster_variables(&policy.metadata) {
                variables::fill_in(overriders.to_mut(), cluster)
                    .map_err(OverrideErrorKind::Variable)
                    .map_err(in_policy)?;
            }
            apply_overriders(object, &overriders).map_err(in_policy)?;
            if object.to_string().len() > MAX_DOCUMENT_BYTES {
                return Err(in_policy(OverrideErrorKind::TooLarge));
            }
            // A namespaced policy may not change the kind either, since the new kind could be cluster-scoped.
            if policy.metadata.namespace.is_some()
                && (object.namespace(), object.group_kind())
                    != (&before.namespace, (before.gvk.group(), &before.gvk.kind))
            {
                return Err(in_policy(OverrideErrorKind::OutOfScope));
            }
            records.push(AppliedOverride { policy_name: name_of(policy), overriders });
            titles.push(title(policy));
        }
    }
    records.sort_by_key(|record| record.policy_name);
    Ok(if records.is_empty() { None } else { annotation(&records) })
}

fn specificity(policy: &OverridePolicy, object: &Selectable) -> Option<Specificity> {
    let namespace = policy.metadata.namespace.as_deref();
    match policy.spec.resource_selectors.as_slice() {
        [] => object.is_within(namespace).then_some(Specificity::All),
        selectors => selector::specificity(selectors, namespace, object),
    }
}

fn name_of(policy: &OverridePolicy) -> &str {
    policy.metadata.name.as_deref().unwrap_or_default()
}

/// The policy's kind and name, for messages.
pub fn title(policy: &OverridePolicy) -> String {
    match &policy.metadata.namespace {
        Some(namespace) => format!("OverridePolicy {namespace}/{}", name_of(policy)),
        None => format!("ClusterOverridePolicy {}", name_of(policy)),
    }
}

fn rules_for<'a>(spec: &'a OverrideSpec, cluster: &Cluster) -> impl Iterator<Item = &'a Overriders> {
    let older_form = spec.override_rules.is_empty().then_some((&spec.target_cluster, &spec.overriders));
    (spec.override_rules.iter().map(|rule| (&rule.target_cluster, &rule.overriders)))
        .chain(older_form)
        .filter(|(target, _)| target.as_ref().is_none_or(|target| selector::cluster_matches(target, cluster)))
        .map(|(_, overriders)| overriders)
}

/// The value of an applied-overrides annotation, in the same bytes as Karmada writes, so that a takeover finds its
/// Works current.
fn annotation(records: &[AppliedOverride]) -> Option<String> {
    let mut list = json::Node::Text(serde_json::value::to_raw_value(records).ok()?);
    // Karmada writes `"value":null` for a patch that has no value.
    let mut add_null_value = |record, patch: String, value: &Value| {
        let path = format!("/{record}/overriders/{patch}/value");
        if value.is_null() { patch::apply(&mut list, Operator::Add, &path, value).ok() } else { Some(()) }
    };
    for (record, AppliedOverride { overriders, .. }) in records.iter().enumerate() {
        for (index, patch) in overriders.plaintext.iter().enumerate() {
            add_null_value(record, format!("plaintext/{index}"), &patch.value)?;
        }
        for (field, edit) in overriders.field_overrider.iter().enumerate() {
            for (format, patches) in [("json", &edit.json), ("yaml", &edit.yaml)] {
                for (index, patch) in patches.iter().enumerate() {
                    add_null_value(record, format!("fieldOverrider/{field}/{format}/{index}"), &patch.value)?;
                }
            }
        }
    }
    Some(list.to_string())
}

fn apply_overriders(object: &mut Value, overriders: &Overriders) -> Result<(), OverrideErrorKind> {
    fn each<T>(
        overrider: &'static str,
        list: &[T],
        edit: impl FnMut(&T) -> Result<(), EditError>,
    ) -> Result<(), OverrideErrorKind> {
        list.iter().try_for_each(edit).map_err(|error| OverrideErrorKind::Overrider { overrider, error })
    }
    let allowance = &mut Allowance(MAX_DOCUMENT_BYTES);
    each("imageOverrider", &overriders.image_overrider, |edit| image::apply(object, edit, allowance))?;
    each("commandOverrider", &overriders.command_overrider, |edit| {
        container::edit_list(object, "command", edit, allowance)
    })?;
    each("argsOverrider", &overriders.args_overrider, |edit| container::edit_list(object, "args", edit, allowance))?;
    overriders.labels_overrider.iter().for_each(|edit| edit_marks(object, Marks::Labels, edit));
    overriders.annotations_overrider.iter().for_each(|edit| edit_marks(object, Marks::Annotations, edit));
    each("fieldOverrider", &overriders.field_overrider, |edit| edit_document(object, edit, allowance))?;
    each("plaintext", &overriders.plaintext, |edit| {
        patch::apply(object, edit.operator, &edit.path, &edit.value).map_err(|cause| cause.at(&edit.path))
    })?;
    if object.kind().is_empty()
        && let Some(last) = overriders.plaintext.last()
    {
        return Err(OverrideErrorKind::Overrider {
            overrider: "plaintext",
            error: EditErrorKind::NoKind.at(&last.path),
        });
    }
    Ok(())
}

fn edit_marks(object: &mut Value, marks: Marks, edit: &MetadataOverrider) {
    for (key, value) in &edit.value {
        match edit.operator {
            Operator::Remove => drop(object.remove_at(&["metadata", marks.field(), key])),
            Operator::Replace if object.mark(marks, key).is_none() => {}
            Operator::Add | Operator::Replace => object.set_mark(marks, key, value),
        }
    }
}

fn edit_document(object: &mut Value, edit: &FieldOverrider, allowance: &mut Allowance) -> Result<(), EditError> {
    let here = |cause: EditErrorKind| cause.at(&edit.field_path);
    let inside = |path: &str, cause: EditErrorKind| cause.at(&format!("{path} in {}", edit.field_path));
    let within_limit =
        |text: &str| if text.len() > MAX_DOCUMENT_BYTES { Err(here(EditErrorKind::TooLarge)) } else { Ok(()) };

    let field = patch::string_at(object, &edit.field_path).map_err(here)?;
    within_limit(field)?;
    let text = field.trim_start_matches('\u{feff}');
    let edited = if !edit.yaml.is_empty() {
        let mut document = yaml::read(text).map_err(here)?;
        patch::apply_all(&mut document, &edit.yaml, inside)?;
        yaml::write(&document).map_err(here)?
    } else if !edit.json.is_empty() {
        let mut document = json::read(text).map_err(here)?;
        patch::apply_all(&mut document, &edit.json, inside)?;
        document.to_string()
    } else {
        return Err(here(EditErrorKind::NoPatches));
    };
    within_limit(&edited)?;
    allowance.replace(field, edited).map_err(here)
}

/// Writes a YAML document that every Kubernetes tool reads back as it is. `None` if it is too large for any API server.
pub fn write_yaml(document: &Value) -> Option<String> {
    yaml::write(document).ok()
}
