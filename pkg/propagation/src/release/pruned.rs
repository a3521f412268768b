//! Templates that have been deleted, and that some cluster's revision still holds.
//!
//! Such a template has no binding, so its release renders its Works. They carry the name of the binding that it had, and
//! are withdrawn like any Work that has outlasted its binding, once no revision holds them.

use jiff::{SignedDuration, Timestamp};
use keelson_api::work::{ObjectReference, ResourceBinding, TargetCluster};
use keelson_core::{
    binding, envelope,
    object::{ObjectExt, ObjectId, meta::MetaExt, names},
    policy::claim::Claim,
    rollout::{
        Clock, Rollout,
        record::{PrunedPlacement, ReleaseObject},
    },
    work::render,
};
use keelson_runtime::{Key, controller::ReconcileFailure, discovery::Lookup};
use keelson_state::{HubView, events::Event};

use super::{
    members::{self, Members},
    owner::{self, Owner, StoredRelease},
    progress,
    revisions::Versions,
};
use crate::{Error, HubWriter, works};

/// How long the binding of a release's template outlasts that template. Argo CD prunes before it applies the edit that
/// drops the name, and the release needs the binding to record where the template was placed.
const DELETION_DELAY: SignedDuration = SignedDuration::from_secs(5);

/// When a deleted binding's Works may be withdrawn, if that is not now.
pub(crate) fn deletion_due_at(view: &dyn HubView, binding: &ResourceBinding, clock: Clock) -> Option<Timestamp> {
    let id = ObjectId::from(&binding.spec.resource);
    let deleted_at = binding.metadata.deletion_timestamp.as_ref()?.0;
    let since = |release: &StoredRelease| {
        let is_recorded = release.rollout.record.object(&id).is_some_and(|object| object.pruned.is_some());
        if is_recorded { deleted_at } else { deleted_at.max(clock.watching_since) }
    };
    let due_at = owner::including(view, &id).iter().map(since).max()? + DELETION_DELAY;
    Some(due_at).filter(|due_at| *due_at > clock.now)
}

/// Names a release whose revision in the cluster holds the deleted template.
pub(crate) fn holder(view: &dyn HubView, id: &ObjectId, cluster: &str) -> Option<String> {
    let holds_it = |StoredRelease { owner, rollout }: &&StoredRelease| {
        rollout.record.is_placed_on(cluster)
            && rollout.record.object(id).is_some_and(|object| is_held(view, owner, rollout, object, cluster))
    };
    owner::including(view, id).iter().find(holds_it).map(|release| release.owner.describe())
}

fn is_held(view: &dyn HubView, owner: &Owner, rollout: &Rollout, object: &ReleaseObject, cluster: &str) -> bool {
    // Configuration that the latest workload still names was not pruned by an edit. Somebody wants it gone.
    let is_named = !object.is_exclusive && object.digest_in(&rollout.target).is_some();
    let has_successor = || view.template(&object.id).is_ok_and(|it| it.is_some_and(|it| !it.is_deleting()));
    let revisions = [rollout.revision_for(cluster), rollout.record.running(cluster)];
    revisions.into_iter().flatten().any(|revision| object.digest_in(revision).is_some())
        && owner.may_target(cluster)
        && !binding::job::has_identity(&object.id.gvk)
        && (!is_named || has_successor())
}

/// Where a template that has just been deleted may be placed from now on. `binding` is its own.
pub(super) fn placement(owner: &Owner, binding: Option<&ResourceBinding>) -> PrunedPlacement {
    let Some(binding) = binding else { return PrunedPlacement::Only(Vec::new()) };
    let claim = match owner {
        Owner::Binding(workload) => Claim::read(&workload.metadata),
        Owner::Policy { policy, .. } => Some(policy.claim.clone()),
    };
    let goes_along = binding.spec.placement.is_none() || Claim::read(&binding.metadata) == claim;
    if goes_along && !render::is_workload(&binding.spec) {
        return PrunedPlacement::WithRelease;
    }
    let mut targets: Vec<_> = binding::targets(&binding.spec).into_iter().cloned().collect();
    targets.sort_by(|one, other| one.name.cmp(&other.name));
    PrunedPlacement::Only(targets)
}

/// A binding for a pruned template, with the clusters whose revisions hold it. It is never stored.
pub(super) fn stand_in_binding(
    view: &dyn HubView,
    owner: &Owner,
    rollout: &Rollout,
    object: &ReleaseObject,
) -> Option<ResourceBinding> {
    let ObjectId { gvk, namespace, name } = &object.id;
    let mut clusters = match object.pruned.as_ref().filter(|_| may_place(view, owner, &object.id))? {
        PrunedPlacement::Only(targets) => targets.clone(),
        PrunedPlacement::WithRelease => {
            let placed = rollout.record.clusters.keys().filter(|name| rollout.record.is_placed_on(name));
            placed.map(|name| TargetCluster { name: name.clone(), replicas: 0 }).collect()
        }
    };
    clusters.retain(|target| is_held(view, owner, rollout, object, &target.name));
    let is_free = |name: &String| {
        let holder = view.bindings().get(&Key::new(namespace, name));
        holder.is_none_or(|holder| ObjectId::from(&holder.spec.resource).same_object(&object.id))
    };
    let mut binding =
        ResourceBinding::new(&names::binding_names(&object.id).into_iter().find(is_free)?, Default::default());
    binding.metadata.namespace = Some(namespace.clone()).filter(|namespace| !namespace.is_empty());
    binding::ensure_id_and_finalizer(&mut binding.metadata, owner.metadata().uid());
    match owner {
        Owner::Binding(workload) => {
            binding.spec.conflict_resolution = workload.spec.conflict_resolution;
            binding.spec.suspension.clone_from(&workload.spec.suspension);
            binding.spec.preserve_resources_on_deletion = workload.spec.preserve_resources_on_deletion;
        }
        Owner::Policy { policy, .. } => binding::apply_policy(&mut binding, policy),
    }
    binding.spec.resource = ObjectReference {
        api_version: gvk.api_version.clone(),
        kind: gvk.kind.clone(),
        namespace: namespace.clone(),
        name: name.clone(),
        ..Default::default()
    };
    binding.spec.replicas = clusters.iter().map(|target| target.replicas).fold(0, i32::saturating_add);
    binding.spec.clusters = clusters;
    Some(binding)
}

/// A record can be forged, so it may place no more than its owner could have: configuration, or a kind that the policy
/// selects, in the owner's namespace. A member ignores the namespace of a cluster-scoped kind.
fn may_place(view: &dyn HubView, owner: &Owner, id: &ObjectId) -> bool {
    let is_envelope = envelope::is_envelope_kind(&id.gvk.api_version, &id.gvk.kind);
    let is_selected = matches!(owner, Owner::Policy { policy, .. } if is_envelope || policy.selected_kinds().any(|gvk| gvk == id.gvk));
    let is_scoped_rightly = match view.catalog().lookup(&id.gvk.api_version, &id.gvk.kind) {
        Lookup::Served(served) => served.namespaced != id.namespace.is_empty(),
        Lookup::NotServed | Lookup::Unknown => owner.subject().0.is_empty(),
    };
    owner.reaches(id) && (members::is_configuration(&id.gvk) || (is_selected && is_scoped_rightly))
}

/// Gives each cluster the pruned templates that its revision holds.
pub(super) async fn place(
    view: &dyn HubView,
    writer: &dyn HubWriter,
    owner: &Owner,
    members: &Members,
    rollout: &Rollout,
) -> Result<(), Error> {
    for member in members.all.iter().filter(|member| member.is_pruned && view.binding_of(&member.id).is_none()) {
        let Some(object) = rollout.record.object(&member.id) else { continue };
        let versions = Versions::of_member(view, owner, member, object).await?;
        let is_shared = !owner::others_including(view, owner, &member.id).is_empty();
        for target in works::targets(view, &member.binding, &view.works_of(&member.binding)) {
            let digest = rollout.revision_of(object, target.name()).and_then(|revision| object.digest_in(revision));
            let Some(version) = digest.and_then(|digest| versions.get(digest)) else { continue };
            // Two releases that hold different versions must not take turns.
            if (is_shared && target.work.is_some())
                || !progress::differs_from_work(view, version.input(), &target).await?
            {
                continue;
            }
            // This Work must not hold up those of the templates that exist.
            let placed = async { works::work(view, version, &target).await?.1.apply(writer).await };
            if let Err(error) = placed.await.map_err(|error| error.redacted(&version.input().template)) {
                if error.is_transient() {
                    return Err(error);
                }
                let message = format!("{} can't be given {} from its revision: {error}", target.name(), member.id);
                writer.record(&Event::warning(super::EVENT_SOURCE, owner.audience(), "SyncWorkFailed", message));
            }
        }
    }
    Ok(())
}
