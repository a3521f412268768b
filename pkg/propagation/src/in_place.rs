//! The stages for an edit that changes existing Works and nothing else: no cluster gains or loses a copy, and no other
//! binding has a say.
//!
//! Such an edit can be decided on a view that has the whole configuration, but of the templates, bindings and Works only
//! its own. Each function here runs the usual stage on that view, and answers `None` if the result could differ on a full
//! one. A stage that comes to read other objects' bindings or Works needs a condition here.

use std::borrow::Cow;

use keelson_api::{keys::label, work::ResourceBinding};
use keelson_core::{
    binding::{self, targets},
    object::{Gvk, ObjectId, is_built_in_group, meta::MetaExt},
    policy::{annotations, claim::Claim},
    removal::RemovalRecord,
    rollout::Rollout,
    schedule::{Outcome, moves},
};
use keelson_runtime::Key;
use keelson_state::{HubView, index};
use serde_json::Value;

pub use crate::references::is_applied;
use crate::{
    Changes, Error, Write,
    claim::Claimed,
    contention, cordon,
    manifest::RenderInput,
    references,
    release::Staging,
    works::{self, Revision},
};

/// Whether the binding takes no part in a rollout, an eviction, a move, an affinity group or a cordon, and no edit
/// can have its copies deleted and created again.
///
/// A release that some workload leads may still hold the template, and only that workload's binding says so. The caller
/// rules that out: such a release has RolloutRevisions.
pub fn is_independent(view: &dyn HubView, binding: &ResourceBinding) -> bool {
    let ResourceBinding { metadata, spec, .. } = binding;
    let staged_policies = view.policies().find(&[index::policies::with_any_rollout_strategy()]);
    let may_be_staged = annotations::rollout_strategy(metadata).is_some()
        || Rollout::read(metadata).is_some()
        || staged_policies.iter().any(|it| !it.claim.is_namespaced() || it.claim.namespace == spec.resource.namespace);
    let is_moving = !spec.graceful_eviction_tasks.is_empty() || !moves::origins(metadata).is_empty();
    let is_cordoned = |name: &str| view.cluster(name).is_some_and(|cluster| cordon::predates_cordon(binding, &cluster));
    !may_be_staged
        && !is_moving
        && !metadata.is_deleting()
        && !annotations::recreates_immutable(metadata)
        && metadata.label(label::BINDING_MANAGED_BY).is_none()
        && spec.workload_affinity_groups.is_none()
        && !targets(spec).iter().any(|target| is_cordoned(&target.name))
}

/// What has to reach a cluster before the template's edit: the objects that it names, and its CRD. `None` if it selects
/// some by their labels.
pub async fn prerequisites(view: &dyn HubView, template: &Value) -> Result<Option<Vec<ObjectId>>, Error> {
    let mut ids = Vec::new();
    for named in references::named_in(view, template).await? {
        if named.name.is_empty() {
            return Ok(None);
        }
        let gvk = Gvk::new(&named.api_version, &named.kind);
        let is_namespaced = view.catalog().preferred(gvk.group(), &gvk.kind).is_none_or(|served| served.namespaced);
        let namespace = if is_namespaced { named.namespace } else { String::new() };
        ids.push(ObjectId { gvk, namespace, name: named.name });
    }
    let gvk = ObjectId::of(template).gvk;
    let crd_kind = Gvk::new("apiextensions.k8s.io/v1", "CustomResourceDefinition");
    if !is_built_in_group(gvk.group())
        && view.is_kind_in_use(&crd_kind)
        && let Some(served) = view.catalog().preferred(gvk.group(), &gvk.kind)
    {
        ids.push(ObjectId {
            gvk: crd_kind,
            namespace: String::new(),
            name: format!("{}.{}", served.resource.plural, gvk.group()),
        });
    }
    Ok(Some(ids))
}

/// The [binding stage](crate::binding::binding), if it keeps the binding's placement, clusters and parents.
pub async fn binding(view: &dyn HubView, claimed: &Claimed) -> Result<Option<Changes>, Error> {
    let changes = crate::binding::binding(view, claimed).await?;
    let is_in_place = |write: &Write| match write {
        Write::Binding { old: Some(old), new, .. } => {
            old.spec.placement == new.spec.placement
                && cluster_names(old) == cluster_names(new)
                && parents(old).eq(parents(new))
                && is_independent(view, new)
                && !contention::is_contended(view, Some(old), new)
        }
        _ => false,
    };
    let is_placed = changes.outcome().is_none_or(|outcome| *outcome == Outcome::Placed);
    Ok((is_placed && changes.writes.iter().all(is_in_place)).then_some(changes))
}

/// The names of the clusters that are to have a copy, in order.
pub fn cluster_names(binding: &ResourceBinding) -> Vec<String> {
    let mut names: Vec<String> = targets(&binding.spec).iter().map(|target| target.name.clone()).collect();
    names.sort();
    names
}

fn parents(binding: &ResourceBinding) -> impl Iterator<Item = (&String, &String)> {
    binding.spec.required_by.iter().map(|parent| (&parent.namespace, &parent.name))
}

/// The updates of the binding's Works, if each of its clusters has one that is wanted there.
pub async fn works(view: &dyn HubView, stored: &ResourceBinding) -> Result<Option<Changes>, Error> {
    let binding = match view.claiming_policy(Claim::read(&stored.metadata)) {
        Some(policy) => binding::with_policy_safeguards(stored, &policy),
        None => Cow::Borrowed(stored),
    };
    let stored_works = view.works_of(&binding);
    let Some(template) = works::renderable_template(view, &binding, &stored_works)? else { return Ok(None) };
    let latest = RenderInput::new(&binding, Cow::Borrowed(&template), view.overrides_for(&template));
    if Staging::of(view, &latest).await?.is_some() {
        return Ok(None);
    }
    let mut changes = Changes::default();
    for target in works::targets(view, &binding, &stored_works) {
        let Some(work) = target.work.as_deref().filter(|work| RemovalRecord::read(&work.metadata).is_none()) else {
            return Ok(None);
        };
        let (key, update) = works::work(view, Revision::Latest(&latest), &target).await?;
        if key != Key::of(work) {
            return Ok(None);
        }
        changes.writes.extend(update.writes);
    }
    Ok(Some(changes))
}
