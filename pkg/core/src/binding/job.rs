//! What sets Jobs apart: each one is a run of its own, and an Indexed one can't be divided.
//!
//! Every copy of an Indexed Job counts its indexes from zero. So under a dividing placement its binding asks for one
//! replica, which stands for the whole Job, and any scheduler then chooses one cluster.

use keelson_api::work::{BindingSpec, ResourceBinding};
use serde_json::Value;

use super::WorkloadSize;
use crate::{
    object::{Gvk, ObjectExt, meta},
    policy::support,
};

/// Whether the binding is left from a deleted Job of the same name. A client that deletes a Job with no options orphans
/// what the Job owns, and the new Job must not take over the old one's run.
///
/// A binding that is newer than the Job was restored from a backup along with it.
pub fn is_for_earlier_run(binding: &ResourceBinding, template: &Value) -> bool {
    is_job(template)
        && ![template.uid(), ""].contains(&binding.spec.resource.uid.as_str())
        && binding.metadata.creation_timestamp <= meta::of(template).creation_timestamp
}

/// Whether each copy of the kind is a run of its own, so that placing it again would repeat that run.
pub fn has_identity(gvk: &Gvk) -> bool {
    matches!((gvk.group(), gvk.kind.as_str()), ("batch", "Job") | ("argoproj.io", "Workflow"))
}

/// What became of an Indexed Job whose placement would divide it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IndexedJob {
    Whole,
    /// Another control plane divided it. Its copies are running, so they are left as they are.
    AlreadyDivided,
}

/// Makes one replica of an Indexed Job that would be divided. `spec` has the new placement, and still the old size.
pub fn keep_whole(spec: &mut BindingSpec, template: &Value, size: &mut WorkloadSize) -> Option<IndexedJob> {
    if !is_indivisible(spec, template) || size.replicas <= 1 {
        return None;
    }
    // A binding that replaces a lost one has clusters, and no size yet.
    let total = if spec.replicas > 0 { spec.replicas } else { size.replicas };
    let shares = || spec.clusters.iter().map(|target| target.replicas).filter(|share| *share > 0);
    if shares().count() > 1 && shares().any(|share| share < total) {
        return Some(IndexedJob::AlreadyDivided);
    }
    size.replicas = 1;
    for target in &mut spec.clusters {
        target.replicas = target.replicas.min(1);
    }
    Some(IndexedJob::Whole)
}

/// How many pods one of the binding's replicas stands for.
pub fn pods_per_replica(spec: &BindingSpec, template: &Value) -> i32 {
    if spec.replicas != 1 || !is_indivisible(spec, template) {
        return 1;
    }
    let [parallelism, completions] = ["parallelism", "completions"].map(|field| template.count_at(&["spec", field]));
    parallelism.min(completions).max(1)
}

fn is_job(template: &Value) -> bool {
    template.group_kind() == ("batch", "Job")
}

fn is_indivisible(spec: &BindingSpec, template: &Value) -> bool {
    is_job(template)
        && template["spec"]["completionMode"] == "Indexed"
        && spec.placement.as_ref().and_then(support::division).is_some()
}
