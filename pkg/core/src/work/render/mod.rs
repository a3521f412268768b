//! Renders a template into the Work for one cluster, with Karmada's labels and annotations.
//!
//! These manifests must equal Karmada's, key for key, or a takeover would rewrite objects in the members.

#[cfg(test)]
mod tests;

use std::borrow::Cow;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_api::{
    keys::{annotation, finalizer, label},
    meta::RawJson,
    policy::{ConflictResolution, ReplicaSchedulingType},
    work::{BindingSpec, ResourceBinding, TargetCluster, Work},
};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    binding,
    object::{Gvk, Marks, ObjectExt, ObjectId, meta::MetaExt, names::cluster_of, prune::prune},
    overrides::Applied,
    policy::{annotations, claim::Claim},
    removal::RemovalRecord,
    schedule,
};

/// etcd's default limit on a request.
pub const WORK_SIZE_LIMIT: usize = 1536 * 1024;

const BINDING_LABELS: [&str; 2] = [label::BINDING_ID, label::CLUSTER_BINDING_ID];
const BINDING_ANNOTATIONS: [&str; 3] =
    [annotation::BINDING_NAMESPACE, annotation::BINDING_NAME, annotation::CLUSTER_BINDING_NAME];

#[derive(Debug, thiserror::Error)]
#[error("its manifest has {0} bytes, and a Work holds at most {WORK_SIZE_LIMIT}: make the object smaller, or split it")]
pub struct TooLarge(usize);

/// The object that a manifest describes, read without building the rest of it.
pub fn identify(manifest: &RawJson) -> Option<ObjectId> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Head<'a> {
        #[serde(borrow)]
        api_version: Cow<'a, str>,
        #[serde(borrow)]
        kind: Cow<'a, str>,
        metadata: Names,
    }
    #[derive(Deserialize)]
    struct Names {
        namespace: Option<String>,
        name: String,
    }
    let Head { api_version, kind, metadata: Names { namespace, name } } = manifest.parse().ok()?;
    let id = ObjectId { gvk: Gvk::new(&api_version, &kind), namespace: namespace.unwrap_or_default(), name };
    Some(id).filter(|id| !id.name.is_empty())
}

/// The object in a Work that the control plane wrote, which holds just one.
pub fn object_of(work: &Work) -> Option<ObjectId> {
    identify(work.spec.workload.manifests.first()?)
}

/// The binding's ID, if the Work carries one. Only such a Work can be an orphan.
pub fn binding_id(work: &ObjectMeta) -> Option<&str> {
    BINDING_LABELS.iter().find_map(|key| work.label(key))
}

/// The namespace, which may be empty, and the name of the binding that a Work came from.
pub fn binding_of(work: &ObjectMeta) -> Option<(&str, &str)> {
    binding_id(work)?;
    let namespaced = work.annotation(annotation::BINDING_NAMESPACE).zip(work.annotation(annotation::BINDING_NAME));
    namespaced.or_else(|| Some(("", work.annotation(annotation::CLUSTER_BINDING_NAME)?)))
}

/// Whether a Work only describes an object. Karmada's service discovery writes such Works about a member's own
/// EndpointSlices, and executing their deletion would delete those.
pub fn is_report_only(work: &Work) -> bool {
    work.spec.suspend_dispatching == Some(true)
        && binding_id(&work.metadata).is_none()
        && !work.metadata.has_finalizer(finalizer::WORK)
}

/// Takes a binding's labels, annotations and settings off a Work.
pub fn remove_binding_marks(work: &mut Work) {
    BINDING_LABELS.iter().for_each(|key| work.metadata.set_label(key, None));
    BINDING_ANNOTATIONS.iter().chain(&annotations::ON_WORKS).for_each(|key| work.metadata.set_annotation(key, None));
    work.metadata.set_annotation(annotation::CONFLICT_RESOLUTION, None);
    RemovalRecord::clear(&mut work.metadata);
    work.spec.suspend_dispatching = None;
    work.spec.preserve_resources_on_deletion = None;
}

/// Gives a Work its finalizer, and `fresh_id` unless it has an ID.
pub fn ensure_id_and_finalizer(work: &mut ObjectMeta, fresh_id: &str) {
    if work.label(label::WORK_ID).is_none_or(str::is_empty) {
        work.set_label(label::WORK_ID, Some(fresh_id));
    }
    work.add_finalizer(finalizer::WORK);
}

/// Whether each cluster's copy gets its own replica count. A workload of components has no one count, and goes whole.
pub fn is_workload(spec: &BindingSpec) -> bool {
    spec.replicas > 0 || spec.replica_requirements.is_some()
}

/// Each cluster's share of a divided Job's completions. Empty for anything else.
pub fn job_completions(template: &Value, spec: &BindingSpec) -> Vec<TargetCluster> {
    let scheduling = spec.placement.as_ref().and_then(|placement| placement.replica_scheduling.as_ref());
    let is_divided =
        scheduling.is_some_and(|scheduling| scheduling.replica_scheduling_type == ReplicaSchedulingType::Divided);
    match template.at(&["spec", "completions"]).as_i64().and_then(|count| count.try_into().ok()) {
        Some(completions) if template.group_kind() == ("batch", "Job") && is_divided && spec.replicas > 0 => {
            let targets: Vec<_> = binding::targets(spec).into_iter().cloned().collect();
            schedule::job_completions(completions, &targets, template.uid())
        }
        _ => Vec::new(),
    }
}

/// Sets the parts of a Work that don't depend on its manifest. They follow the binding even when nothing can be rendered.
pub fn copy_binding_settings(work: &mut Work, binding: &ResourceBinding, cluster: &str) {
    let meta = &mut work.metadata;
    let owner = &binding.metadata;
    meta.set_label(binding::id_label(owner), binding::id(owner));
    meta.set_annotation(annotation::BINDING_NAMESPACE, owner.namespace.as_deref());
    let name_key = if owner.namespace.is_some() { annotation::BINDING_NAME } else { annotation::CLUSTER_BINDING_NAME };
    meta.set_annotation(name_key, owner.name.as_deref());
    annotations::ON_WORKS.iter().for_each(|key| meta.set_annotation(key, owner.annotation(key)));
    work.spec.suspend_dispatching = Some(binding::is_suspended(&binding.spec, cluster));
    work.spec.preserve_resources_on_deletion = Some(binding.spec.preserve_resources_on_deletion == Some(true));
}

/// Puts `object`, which has its replicas and overrides, into a binding's Work.
pub fn for_binding(
    work: &mut Work,
    binding: &ResourceBinding,
    cluster: &str,
    mut object: Value,
    applied: &Applied,
) -> Result<(), TooLarge> {
    copy_binding_settings(work, binding, cluster);
    let on_conflict = match (object.annotation(annotation::CONFLICT_RESOLUTION), binding.spec.conflict_resolution) {
        (Some("abort"), _) => "abort",
        (Some("overwrite"), _) | (_, ConflictResolution::Overwrite) => "overwrite",
        (_, ConflictResolution::Abort) => "abort",
    };
    let meta = &mut work.metadata;
    meta.set_annotation(annotation::CONFLICT_RESOLUTION, Some(on_conflict));
    object.set_mark(Marks::Annotations, annotation::CONFLICT_RESOLUTION, on_conflict);
    let labels = BINDING_LABELS.map(|key| (Marks::Labels, key, meta.label(key)));
    let annotations = BINDING_ANNOTATIONS.map(|key| (Marks::Annotations, key, meta.annotation(key)));
    for (marks, key, value) in labels.into_iter().chain(annotations) {
        value.inspect(|value| object.set_mark(marks, key, value));
    }
    if object.generation() > 0 {
        object.set_mark(Marks::Annotations, annotation::TEMPLATE_GENERATION, &object.generation().to_string());
    }
    keep_implied_parallelism(&mut object, work, applied);
    let previous = work.spec.workload.manifests.clone();
    let is_unclaimed = Claim::LABELS.iter().all(|key| object.label(key).is_none());
    set_manifest(work, object, applied)?;
    // Deleting a policy leaves its workloads exactly as they are.
    if is_unclaimed
        && binding.spec.placement.is_some()
        && let ([old], [new]) = (&previous[..], &work.spec.workload.manifests[..])
        && without_claim(old) == without_claim(new)
    {
        work.spec.workload.manifests = previous;
    }
    Ok(())
}

/// Whether the object is an Argo Workflow that sets no limit on its parallelism.
pub fn is_unlimited_workflow(object: &Value) -> bool {
    object.group_kind() == ("argoproj.io", "Workflow") && object["spec"]["parallelism"].is_null()
}

/// Karmada, like earlier releases, limits a Workflow that has no `parallelism` to one pod. Such a Work keeps that limit
/// until the Workflow or its overrides are edited, so that a takeover rewrites no copy.
fn keep_implied_parallelism(object: &mut Value, work: &Work, applied: &Applied) {
    if is_unlimited_workflow(object)
        && let Some(stored) = super::manifest_of(work)
        && stored["spec"]["parallelism"] == 1
        && stored.annotation(annotation::TEMPLATE_UID) == Some(object.uid())
        && stored.annotation(annotation::TEMPLATE_GENERATION) == object.annotation(annotation::TEMPLATE_GENERATION)
        && work.metadata.annotation(annotation::APPLIED_CLUSTER_OVERRIDES) == applied.cluster_scoped.as_deref()
        && work.metadata.annotation(annotation::APPLIED_OVERRIDES) == applied.namespaced.as_deref()
    {
        object.set_at(&["spec", "parallelism"], 1);
    }
}

/// Gives a Work back the manifest that is `stored`, unless the new one differs in more than the annotations that say
/// which edit it came from. A cluster that waits for a rollout is not written to for those.
pub fn keep_stored_manifest(work: &mut Work, stored: &Work) {
    let edit_annotations = [annotation::TEMPLATE_GENERATION, annotation::LAST_APPLIED, annotation::MANAGED_ANNOTATIONS];
    let without_edit_annotations = |work: &Work| {
        let mut object: Value = work.spec.workload.manifests.first()?.parse().ok()?;
        object.retain_marks(Marks::Annotations, |key| !edit_annotations.contains(&key));
        Some(object)
    };
    if without_edit_annotations(work) == without_edit_annotations(stored) {
        work.spec.workload = stored.spec.workload.clone();
    }
}

/// Puts a namespace, which has its overrides, into the Work that goes with it to every cluster.
pub fn for_namespace(work: &mut Work, namespace: &Value, object: Value, applied: &Applied) -> Result<(), TooLarge> {
    work.metadata.set_controller(namespace);
    let work_namespace = work.metadata.namespace.as_deref();
    let kept_in = namespace.annotation(annotation::KEPT_IN);
    if kept_in
        .zip(work_namespace.and_then(cluster_of))
        .is_some_and(|(kept_in, own)| kept_in.split(',').any(|cluster| cluster == own))
    {
        work.spec.preserve_resources_on_deletion = Some(true);
    }
    set_manifest(work, object, applied)
}

/// Puts an object that the control plane makes for its own use into a Work.
pub fn for_control_plane(work: &mut Work, object: Value) -> Result<(), TooLarge> {
    set_manifest(work, object, &Applied::default())
}

fn set_manifest(work: &mut Work, mut object: Value, applied: &Applied) -> Result<(), TooLarge> {
    work.metadata.set_annotation(annotation::APPLIED_CLUSTER_OVERRIDES, applied.cluster_scoped.as_deref());
    work.metadata.set_annotation(annotation::APPLIED_OVERRIDES, applied.namespaced.as_deref());
    let uid = object.uid().to_owned();
    object.set_mark(Marks::Annotations, annotation::TEMPLATE_UID, &uid);
    mark_as_managed(&mut object, &work.metadata);
    let manifest = RawJson::from(&object);
    if manifest.as_str().len() > WORK_SIZE_LIMIT {
        return Err(TooLarge(manifest.as_str().len()));
    }
    work.spec.workload.manifests = vec![manifest];
    Ok(())
}

/// Prunes an object and marks it as this Work's. Admission does this to a Work that someone else wrote.
pub fn mark_as_managed(object: &mut Value, work: &ObjectMeta) {
    prune(object);
    object.set_mark(Marks::Labels, label::MANAGED, "true");
    work.label(label::WORK_ID).inspect(|id| object.set_mark(Marks::Labels, label::WORK_ID, id));
    for (key, value) in [
        (annotation::WORK_NAME, work.name.as_deref()),
        (annotation::WORK_NAMESPACE, work.namespace.as_deref()),
        (annotation::CONFLICT_RESOLUTION, work.annotation(annotation::CONFLICT_RESOLUTION)),
        (annotation::MANAGED_LABELS, Some("")),
        (annotation::MANAGED_ANNOTATIONS, Some("")),
    ] {
        value.inspect(|value| object.set_mark(Marks::Annotations, key, value));
    }
    for marks in Marks::BOTH {
        let keys = object.marks(marks).into_keys().collect::<Vec<_>>().join(",");
        object.set_mark(Marks::Annotations, managed_list(marks), &keys);
    }
}

/// The annotation that lists which of these marks came from the hub.
pub(crate) fn managed_list(marks: Marks) -> &'static str {
    match marks {
        Marks::Labels => annotation::MANAGED_LABELS,
        Marks::Annotations => annotation::MANAGED_ANNOTATIONS,
    }
}

fn without_claim(manifest: &RawJson) -> Option<Value> {
    let follows_claim = [annotation::TEMPLATE_GENERATION, annotation::MANAGED_LABELS, annotation::MANAGED_ANNOTATIONS];
    let mut object: Value = manifest.parse().ok()?;
    object.retain_marks(Marks::Labels, |key| !Claim::LABELS.contains(&key));
    object.retain_marks(Marks::Annotations, |key| !Claim::ANNOTATIONS.contains(&key) && !follows_claim.contains(&key));
    Some(object)
}
