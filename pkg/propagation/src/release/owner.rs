//! The object on which a release is recorded, and how a template finds the releases that it is part of.

use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_api::{
    rollout::RolloutRevision,
    strategy::{Release, ReleaseScope},
    work::ResourceBinding,
};
use keelson_core::{
    binding,
    object::{ObjectExt, ObjectId, meta::MetaExt},
    policy::{
        annotations,
        claim::{Claim, Policy},
    },
    rollout::{Phase, Rollout, revision::Identity},
};
use keelson_runtime::Key;
use keelson_state::{HubView, events::Audience, index, key_of_policy};
use serde_json::{Value, json};

use crate::Write;

#[derive(Clone)]
pub enum Owner {
    /// A template, with the configuration that it names.
    Binding(Arc<ResourceBinding>),
    /// All that a policy claims.
    Policy { policy: Arc<Policy>, release: Arc<Release> },
}

/// A release, as its owner records it.
pub struct StoredRelease {
    pub owner: Owner,
    pub rollout: Rollout,
}

impl StoredRelease {
    pub fn of(owner: Owner) -> Option<Self> {
        let rollout = owner.stored().filter(|rollout| !rollout.is_placeholder())?;
        Some(Self { owner, rollout })
    }
}

impl Owner {
    pub(super) fn metadata(&self) -> &ObjectMeta {
        match self {
            Self::Binding(binding) => &binding.metadata,
            Self::Policy { release, .. } => &release.metadata,
        }
    }

    /// What an owner reference is made from.
    pub(super) fn reference(&self) -> Value {
        let (api_version, kind) = match self {
            Self::Binding(binding) if binding.metadata.namespace.is_some() => {
                ("work.karmada.io/v1alpha2", "ResourceBinding")
            }
            Self::Binding(_) => ("work.karmada.io/v1alpha2", "ClusterResourceBinding"),
            Self::Policy { .. } => ("keelson.dev/v1alpha1", "Release"),
        };
        let ObjectMeta { name, uid, .. } = self.metadata();
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "uid": uid}})
    }

    /// The namespace and the name of the workload, or of the policy.
    pub(super) fn subject(&self) -> (&str, &str) {
        match self {
            Self::Binding(binding) => (&binding.spec.resource.namespace, &binding.spec.resource.name),
            Self::Policy { policy, .. } => (&policy.claim.namespace, &policy.claim.name),
        }
    }

    pub(super) fn describe(&self) -> String {
        match self {
            Self::Binding(binding) => ObjectId::from(&binding.spec.resource).to_string(),
            Self::Policy { policy, .. } => policy.claim.to_string(),
        }
    }

    pub(super) fn audience(&self) -> Audience {
        match self {
            Self::Binding(binding) => Audience::of_binding(binding),
            Self::Policy { policy, .. } => Audience::of_policy(policy),
        }
    }

    pub fn strategy_name(&self) -> &str {
        let annotated = match self {
            Self::Binding(binding) => &binding.metadata,
            Self::Policy { policy, .. } => &policy.stored.metadata,
        };
        annotations::rollout_strategy(annotated).unwrap_or_default()
    }

    pub(super) fn is_led_by(&self, id: &ObjectId) -> bool {
        matches!(self, Self::Binding(binding) if ObjectId::from(&binding.spec.resource).same_object(id))
    }

    /// Whether the workload is placed on the cluster. A policy's release has no one workload, and may be anywhere.
    pub(super) fn may_target(&self, cluster: &str) -> bool {
        match self {
            Self::Binding(binding) => binding::has_copy_in(binding, cluster),
            Self::Policy { .. } => true,
        }
    }

    /// Whoever may write in a namespace can forge a record there, so it has a say only in that namespace.
    pub(super) fn reaches(&self, id: &ObjectId) -> bool {
        let (namespace, _) = self.subject();
        namespace.is_empty() || namespace == id.namespace
    }

    pub(super) fn identity<'a>(&'a self, id: &'a ObjectId) -> Identity<'a> {
        if self.is_led_by(id) { Identity::Binding(self.metadata()) } else { Identity::Template(id) }
    }

    pub(super) fn stored(&self) -> Option<Rollout> {
        let binding = match self {
            Self::Binding(binding) => binding,
            Self::Policy { release, .. } => return Rollout::of_release(&release.spec),
        };
        let mut rollout = Rollout::read(&binding.metadata)?;
        // An earlier Keelson stored no record. Its revisions hold the binding's own template, and are named by that.
        if rollout.record.objects.is_empty() && !rollout.is_placeholder() {
            let digests = rollout.revisions().into_iter().map(|name| (name.into(), name.into())).collect();
            rollout.record.object_mut(&ObjectId::from(&binding.spec.resource)).digests = digests;
        }
        Some(rollout)
    }

    pub(crate) fn store(&self, rollout: Option<&Rollout>) -> Write {
        match self {
            Self::Binding(binding) => {
                let mut new = ResourceBinding::clone(binding);
                Rollout::write(rollout, &mut new.metadata);
                Write::Binding { old: Some(binding.clone()), new: new.into(), decision: None }
            }
            Self::Policy { release, .. } => {
                let mut new = Release::clone(release);
                rollout.cloned().unwrap_or_default().write_to_release(&mut new.spec);
                Write::Release { is_new: false, release: new.into() }
            }
        }
    }
}

/// Where a policy's Release is. No policy in the system namespace claims anything, so the names there can't clash.
pub fn release_key(view: &dyn HubView, policy: &Key) -> Key {
    Key::new(if policy.is_namespaced() { policy.namespace() } else { &view.settings().system_namespace }, policy.name())
}

/// The policy whose Release belongs at `key`, if it is to have one. While its strategy is missing, it stays as it was.
/// A change of the strategy's scope waits for the Release's rollout, whose pause or rollback it would otherwise end.
pub fn policy_of(view: &dyn HubView, key: &Key) -> Option<Arc<Policy>> {
    let namespace = if key.namespace() == view.settings().system_namespace { "" } else { key.namespace() };
    let policy = view.policies().get(&Key::new(namespace, key.name())).filter(|policy| !policy.is_deleting())?;
    let has_one = match view.strategies().get(&Key::new("", annotations::rollout_strategy(&policy.stored.metadata)?)) {
        Some(strategy) if strategy.spec.scope == Some(ReleaseScope::Policy) => true,
        Some(_) => {
            let rollout = view.releases().get(key).and_then(|release| Rollout::of_release(&release.spec));
            rollout.is_some_and(|rollout| rollout.paused || rollout.is_open() || rollout.record.has_cluster_behind())
        }
        None => view.releases().contains(key),
    };
    has_one.then_some(policy)
}

/// It starts paused if one of the rollouts that it replaces was paused or had stopped.
pub(super) fn new_release(view: &dyn HubView, key: &Key, policy: &Policy) -> Release {
    let gvk = policy.claim.object_id().gvk;
    let owner = json!({"apiVersion": gvk.api_version, "kind": gvk.kind, "metadata": policy.stored.metadata});
    let mut release = Release::new(key.name(), Default::default());
    release.metadata.namespace = Some(key.namespace().into());
    release.metadata.set_controller(&owner);
    let claimed = view.bindings().find(&[index::bindings::claimed_by(&Key::of(&policy.stored))]);
    let mut replaced = claimed.iter().filter_map(|binding| Rollout::read(&binding.metadata));
    if replaced.any(|rollout| rollout.paused || matches!(rollout.phase, Phase::Halted | Phase::RolledBack)) {
        Rollout { paused: true, ..Default::default() }.write_to_release(&mut release.spec);
    }
    release
}

/// Whether the Release of the policy that claims the binding has been created.
pub(super) fn has_release(view: &dyn HubView, binding: &ResourceBinding) -> bool {
    let key = Claim::read(&binding.metadata).map(|claim| release_key(view, &key_of_policy(&claim)));
    key.is_some_and(|key| view.releases().contains(&key))
}

/// False for the Release of an earlier policy that had the same name.
pub(super) fn is_release_of(release: &Release, policy: &Policy) -> bool {
    release.metadata.controller().is_none_or(|owner| owner.uid == policy.stored.metadata.uid())
}

/// The releases in which some revision holds the template.
pub fn including(view: &dyn HubView, id: &ObjectId) -> Vec<StoredRelease> {
    find_including(view, id, |_| true)
}

pub(super) fn others_including(view: &dyn HubView, own: &Owner, id: &ObjectId) -> Vec<StoredRelease> {
    find_including(view, id, |owner| owner.metadata().uid != own.metadata().uid)
}

fn find_including(view: &dyn HubView, id: &ObjectId, is_wanted: impl Fn(&Owner) -> bool) -> Vec<StoredRelease> {
    let bindings = view.bindings().find(&[index::bindings::releasing(id)]).into_iter();
    let of_workloads = bindings.filter(|binding| !binding.metadata.is_deleting()).map(Owner::Binding);
    let of_policies = view.releases().find(&[index::releases::including(id)]).into_iter().filter_map(|release| {
        let policy = policy_of(view, &Key::of(&*release)).filter(|policy| is_release_of(&release, policy))?;
        Some(Owner::Policy { policy, release })
    });
    let owners = of_workloads.chain(of_policies).filter(|owner| owner.reaches(id) && is_wanted(owner));
    let releases = owners.filter_map(StoredRelease::of);
    releases.filter(|it| it.rollout.record.object(id).is_some_and(|object| !object.digests.is_empty())).collect()
}

/// The names under which a release may list the binding's template: its own, that of the object in it if it is an
/// envelope, and the empty one that stands for a label selector.
pub fn names_of(binding: &ResourceBinding) -> Vec<ObjectId> {
    let mut names = vec![ObjectId::from(&binding.spec.resource)];
    names.extend(binding::enveloped(binding));
    let by_selector = names.last().map(|id| ObjectId { name: String::new(), ..id.clone() });
    names.extend(by_selector);
    names
}

/// The key of a revision's owner, if that is of the kind.
pub fn owner_of_revision(revision: &RolloutRevision, kind: &str) -> Option<Key> {
    let owner = revision.metadata.controller().filter(|owner| owner.kind == kind)?;
    let namespace = revision.metadata.namespace.as_deref().filter(|_| kind != "ClusterResourceBinding");
    Some(Key::new(namespace.unwrap_or_default(), &owner.name))
}

/// The templates that a rollout's record lists.
pub fn objects_of(rollout: Option<Rollout>) -> impl Iterator<Item = ObjectId> {
    rollout.into_iter().flat_map(|rollout| rollout.record.objects).map(|object| object.id)
}

/// What a binding has to do with rollouts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// It has no strategy. Other releases may still hold its template as their configuration.
    Unstaged,
    Leads,
    /// It has a strategy, and is configuration that goes out with the workloads that name it.
    Follows,
    InPolicyRelease,
}

impl Role {
    pub(super) fn of(view: &dyn HubView, binding: &ResourceBinding) -> Self {
        if annotations::rollout_strategy(&binding.metadata).is_none() {
            return Self::Unstaged;
        }
        let id = ObjectId::from(&binding.spec.resource);
        let release = Claim::read(&binding.metadata).map(|claim| release_key(view, &key_of_policy(&claim)));
        if release.is_some_and(|key| policy_of(view, &key).is_some()) && !is_hook(view, &id) {
            return Self::InPolicyRelease;
        }
        let is_in_target = |StoredRelease { owner, rollout }: &StoredRelease| {
            !owner.is_led_by(&id)
                && rollout.record.object(&id).is_some_and(|it| it.digest_in(&rollout.target).is_some())
        };
        let has_open_rollout = Rollout::read(&binding.metadata).is_some_and(|own| own.is_open());
        if !has_open_rollout && including(view, &id).iter().any(is_in_target) { Self::Follows } else { Self::Leads }
    }
}

/// Helm and Argo CD wait for a hook before they apply the rest, so it can't go out together with the rest.
fn is_hook(view: &dyn HubView, id: &ObjectId) -> bool {
    let template = view.template(id).ok().flatten().unwrap_or_default();
    ["helm.sh/hook", "argocd.argoproj.io/hook"].iter().any(|key| template.annotation(key).is_some())
}
