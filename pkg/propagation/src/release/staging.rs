//! Which version of one template each cluster is given, by the releases that it is part of.
//!
//! A cluster has one copy of configuration that several releases share. It changes there only when all of them that are
//! placed on that cluster allow it, and goes back as soon as one of them does.

use keelson_api::work::ResourceBinding;
use keelson_core::{
    binding,
    object::ObjectId,
    rollout::{Phase, revision, template_status::RolloutNotice},
};
use keelson_state::{HubView, RenderOutcome};

use super::{
    members,
    owner::{self, Owner, Role, StoredRelease},
    progress,
    revisions::Versions,
};
use crate::{
    Error,
    manifest::RenderInput,
    works::{Revision, Target},
};

/// What one release says of a template in one cluster.
pub(super) enum Choice<'a> {
    Digest(&'a str),
    Absent,
    Unknown,
}

/// `None` if the release has no say there.
pub(super) fn choice<'a>(release: &'a StoredRelease, id: &ObjectId, cluster: &str) -> Option<Choice<'a>> {
    let StoredRelease { owner, rollout } = release;
    let object = rollout.record.object(id)?;
    // The release has yet to see the cluster, and may then leave it behind with the rest of its stage.
    let is_new = !rollout.record.clusters.contains_key(cluster) && owner.may_target(cluster);
    let is_undecided = is_new && (object.is_exclusive || matches!(owner, Owner::Binding(_)));
    match rollout.revision_of(object, cluster).map(|revision| object.digest_in(revision)) {
        _ if is_undecided && rollout.record.has_cluster_behind() => Some(Choice::Unknown),
        None => Some(Choice::Unknown),
        Some(Some(digest)) => Some(Choice::Digest(digest)),
        Some(None) => object.is_exclusive.then_some(Choice::Absent),
    }
}

/// What a cluster is given.
pub(crate) enum Allowed<'a> {
    Version(Revision<'a>),
    /// What it should run is not on record. Its Work stays as it is, or it gets none.
    Unchanged,
    /// Its revision of the release doesn't have the object.
    Nothing,
}

/// The releases that have a say in a template.
pub(crate) struct Staging {
    id: ObjectId,
    releases: Vec<StoredRelease>,
    latest: revision::Revision,
    /// Whether its policy's release has yet to take it in.
    is_unrecorded: bool,
}

/// A [`Staging`] with the template's versions.
pub(crate) struct StagedVersions<'a> {
    staging: &'a Staging,
    latest: &'a RenderInput<'a>,
    versions: Versions<'a>,
}

impl Staging {
    /// `None` if every cluster gets the latest template at once.
    pub(crate) async fn of(view: &dyn HubView, latest: &RenderInput<'_>) -> Result<Option<Self>, Error> {
        let id = ObjectId::from(&latest.binding.spec.resource);
        let releases = owner::including(view, &id);
        let is_unrecorded = match Role::of(view, latest.binding) {
            Role::Unstaged | Role::Follows => false,
            Role::Leads => !releases.iter().any(|release| release.owner.is_led_by(&id)),
            Role::InPolicyRelease => {
                !releases.iter().any(|release| release.rollout.record.object(&id).is_some_and(|it| it.is_exclusive))
            }
        };
        if releases.is_empty() && !is_unrecorded {
            return Ok(None);
        }
        Ok(Some(Self { id, releases, latest: members::revision_of(view, latest).await?, is_unrecorded }))
    }

    pub(crate) async fn load<'a>(
        &'a self,
        view: &dyn HubView,
        latest: &'a RenderInput<'a>,
    ) -> Result<StagedVersions<'a>, Error> {
        let mut versions = Versions::new(latest.binding, Some(latest.clone()), Some(&self.latest));
        for StoredRelease { owner, rollout } in &self.releases {
            if let Some(object) = rollout.record.object(&self.id) {
                versions.load(view, owner, object).await?;
            }
        }
        Ok(StagedVersions { staging: self, latest, versions })
    }
}

impl StagedVersions<'_> {
    pub(crate) fn allowed(&self, cluster: &str) -> Allowed<'_> {
        let Staging { id, releases, is_unrecorded, .. } = self.staging;
        if *is_unrecorded {
            return Allowed::Unchanged;
        }
        let mut with_say: Vec<_> = releases.iter().filter_map(|it| Some((it, choice(it, id, cluster)?))).collect();
        if with_say.iter().any(|(release, _)| release.rollout.record.is_placed_on(cluster)) {
            with_say.retain(|(release, _)| release.rollout.record.is_placed_on(cluster));
        }
        with_say.sort_by_key(|(release, _)| release.rollout.phase != Phase::RolledBack);
        let mut choices = with_say.into_iter().map(|(_, choice)| choice);
        match choices.find(|choice| !matches!(choice, Choice::Digest(digest) if self.versions.is_latest(digest))) {
            None => Allowed::Version(Revision::Latest(self.latest)),
            Some(Choice::Digest(digest)) => self.versions.get(digest).map_or(Allowed::Unchanged, Allowed::Version),
            Some(Choice::Unknown) => Allowed::Unchanged,
            Some(Choice::Absent) => Allowed::Nothing,
        }
    }

    /// Adds what the template's status needs to know of its rollouts.
    pub(crate) async fn describe(
        &self,
        view: &dyn HubView,
        targets: &[Target],
        outcome: &mut RenderOutcome,
    ) -> Result<(), Error> {
        let Staging { id, releases, is_unrecorded, .. } = self.staging;
        for target in targets {
            let lacks_latest = match self.allowed(target.name()) {
                Allowed::Version(Revision::Latest(_)) => false,
                Allowed::Version(Revision::Earlier(it)) => progress::differs(view, self.latest, it, target).await?,
                Allowed::Unchanged => progress::differs_from_work(view, self.latest, target).await?,
                Allowed::Nothing => true,
            };
            outcome.held_back.extend(lacks_latest.then(|| target.name().to_owned()));
        }
        outcome.awaits_release = *is_unrecorded;
        for StoredRelease { owner, rollout } in releases {
            let in_target = rollout.record.object(id).and_then(|object| object.digest_in(&rollout.target));
            let is_taken_in = in_target.is_none_or(|digest| self.versions.is_latest(digest));
            outcome.awaits_release |= !is_taken_in;
            if rollout.phase == Phase::Complete {
                outcome.deferred.extend(rollout.deferred_clusters().map(|step| step.cluster.clone()));
            }
            let is_concerned = is_judged_by(owner, self.latest.binding) || !outcome.held_back.is_empty();
            if rollout.is_open()
                && is_taken_in
                && is_concerned
                && outcome.rollout.as_ref().is_none_or(|it| !it.has_stopped)
            {
                let has_stopped = rollout.phase != Phase::Progressing;
                outcome.rollout = Some(RolloutNotice { has_stopped, message: rollout.message.clone() });
            }
        }
        if outcome.awaits_release {
            let message = "Its release has yet to take in the latest edit.".into();
            outcome.rollout = Some(RolloutNotice { has_stopped: false, message });
        }
        Ok(())
    }
}

fn is_judged_by(owner: &Owner, binding: &ResourceBinding) -> bool {
    owner.is_led_by(&ObjectId::from(&binding.spec.resource)) || binding::is_workload(binding)
}
