//! How a release's target fares in each cluster, by what the Works of its members report.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use keelson_api::cluster::Cluster;
use keelson_core::{
    binding,
    overrides::OverrideError,
    rollout::{ClusterProgress, Phase, RevisionHealth, Rollout, State, Step, record::ReleaseObject},
    status::ClusterReport,
    work::{self, copy},
};
use keelson_state::HubView;
use serde_json::Value;

use super::{
    members::{Member, Members},
    owner::{self, Owner, StoredRelease},
    revisions::{self, Versions},
    staging::{self, Choice},
};
use crate::{
    Error,
    manifest::RenderInput,
    works::{self, Target},
};

/// What is known of each cluster that the release is placed on, or was.
pub(super) struct Observed(BTreeMap<String, ObservedCluster>);

struct ObservedCluster {
    cluster: Arc<Cluster>,
    is_target: bool,
    is_affected: bool,
    /// Whether it lacks a copy, and its revision is not on record.
    lacks_copy: bool,
    health: RevisionHealth,
}

impl Observed {
    pub(super) fn progress(&self) -> Vec<ClusterProgress<'_>> {
        let all = self.0.values().map(|ObservedCluster { cluster, is_target, is_affected, health, .. }| {
            ClusterProgress { cluster, is_target: *is_target, is_affected: *is_affected, health: health.clone() }
        });
        all.collect()
    }
}

impl ObservedCluster {
    fn new(cluster: Arc<Cluster>, is_target: bool) -> Self {
        Self { cluster, is_target, is_affected: false, lacks_copy: false, health: RevisionHealth::Healthy }
    }

    /// Keeps the worst health. Waiting for somebody is the worst, since the other members may only be waiting for that.
    fn add_health(&mut self, health: RevisionHealth) {
        let rank = |health: &RevisionHealth| match health {
            RevisionHealth::Healthy => 0,
            RevisionHealth::HealthyUnconfirmed => 1,
            RevisionHealth::Unhealthy(_) => 2,
            RevisionHealth::Blocked(_) | RevisionHealth::Deadlocked(_) => 3,
            RevisionHealth::Suspended => 4,
        };
        if rank(&health) > rank(&self.health) {
            self.health = health;
        }
    }
}

fn targets_of(view: &dyn HubView, member: &Member) -> Vec<Target> {
    works::targets(view, &member.binding, &view.works_of(&member.binding))
}

/// `is_first` says that nothing was on record before. If the stable revision is lost, it is taken out of `rollout`.
pub(super) async fn observe(
    view: &dyn HubView,
    owner: &Owner,
    members: &Members,
    rollout: &mut Rollout,
    is_first: bool,
) -> Result<Observed, Error> {
    if !is_stable_intact(view, owner, members, rollout).await? {
        rollout.stable = None;
    }
    let mut placed: Vec<_> = members.all.iter().map(|member| (member, targets_of(view, member))).collect();
    // A cluster's first fault is the one that is told, and a workload may only be waiting for its configuration.
    placed.sort_by_key(|(member, _)| !member.is_configuration);
    let mut clusters = BTreeMap::new();
    for (member, targets) in placed.iter().filter(|(member, _)| member.adds_clusters(view)) {
        let scheduled: BTreeSet<&str> = member.binding.spec.clusters.iter().map(|it| it.name.as_str()).collect();
        for target in targets.iter().filter(|target| member.is_own || scheduled.contains(target.name())) {
            clusters
                .entry(target.name().to_owned())
                .or_insert_with(|| ObservedCluster::new(target.cluster.clone(), true));
        }
    }
    let has_copy =
        |(member, targets): &(&Member, Vec<Target>)| member.is_own && targets.iter().any(|it| it.work.is_some());
    if rollout.phase == Phase::Progressing && (!is_first || placed.iter().any(has_copy)) {
        for (member, targets) in &placed {
            let Some(object) = rollout.record.object(&member.id) else { continue };
            let versions = Versions::of_member(view, owner, member, object).await?;
            let observer = MemberObserver::new(view, owner, rollout, member, object, &versions);
            for target in targets {
                if let Some(cluster) = clusters.get_mut(target.name()) {
                    observer.observe(target, cluster).await?;
                }
            }
            let placed_on: BTreeSet<&str> = targets.iter().map(Target::name).collect();
            for (_, cluster) in clusters.iter_mut().filter(|(name, _)| !placed_on.contains(name.as_str())) {
                cluster.is_affected = cluster.is_affected || observer.would_change(&cluster.cluster).await?;
            }
        }
    }
    // Only a first placement reaches a cluster out of turn.
    if !is_first || clusters.values().any(|cluster| cluster.is_affected) {
        clusters.values_mut().for_each(|cluster| cluster.is_affected |= cluster.lacks_copy);
    }
    let had_steps = rollout.steps.iter().map(|step| &step.cluster);
    for name in rollout.record.clusters.keys().chain(had_steps) {
        if let Some(cluster) = view.cluster_unless_deleting(name).filter(|_| !clusters.contains_key(name)) {
            let is_affected = rollout.revision_for(name) != Some(&rollout.target);
            clusters.insert(name.clone(), ObservedCluster { is_affected, ..ObservedCluster::new(cluster, false) });
        }
    }
    Ok(Observed(clusters))
}

/// Whether a rollback would find every object that it has to change.
async fn is_stable_intact(
    view: &dyn HubView,
    owner: &Owner,
    members: &Members,
    rollout: &Rollout,
) -> Result<bool, Error> {
    let Some(stable) = &rollout.stable else { return Ok(true) };
    for object in &rollout.record.objects {
        let Some(digest) = object.digest_in(stable).filter(|it| Some(*it) != object.digest_in(&rollout.target)) else {
            continue;
        };
        let latest = members.get(&object.id).and_then(|member| member.latest.as_ref());
        let revision = revisions::load(view, owner, &object.id, digest).await?;
        if revision.is_none_or(|revision| revision.is_sizeless && latest.is_some_and(|latest| !latest.is_sizeless)) {
            return Ok(false);
        }
    }
    Ok(true)
}

struct MemberObserver<'a> {
    view: &'a dyn HubView,
    owner: &'a Owner,
    rollout: &'a Rollout,
    member: &'a Member,
    object: &'a ReleaseObject,
    versions: &'a Versions<'a>,
    /// The other releases that have a say in the member.
    others: Vec<StoredRelease>,
}

impl<'a> MemberObserver<'a> {
    fn new(
        view: &'a dyn HubView,
        owner: &'a Owner,
        rollout: &'a Rollout,
        member: &'a Member,
        object: &'a ReleaseObject,
        versions: &'a Versions<'a>,
    ) -> Self {
        let mut others =
            if member.is_configuration { owner::others_including(view, owner, &member.id) } else { Vec::new() };
        others.retain(|other| !other.owner.is_led_by(&member.id) || other.rollout.is_open());
        Self { view, owner, rollout, member, object, versions, others }
    }

    async fn observe(&self, target: &Target, cluster: &mut ObservedCluster) -> Result<(), Error> {
        let Self { view, rollout, member, object, versions, .. } = *self;
        let allowed = rollout.revision_for(target.name()).map(|revision| object.digest_in(revision));
        let Some(digest) = object.digest_in(&rollout.target) else {
            cluster.is_affected |= member.is_pruned && object.is_exclusive && allowed.flatten().is_some();
            return Ok(());
        };
        let Some(wanted) = versions.get(digest).map(|revision| revision.input()) else { return Ok(()) };
        cluster.is_affected |= match (allowed, allowed.flatten().and_then(|digest| versions.get(digest))) {
            (Some(allowed), _) if allowed == Some(digest) => false,
            (Some(None), _) => object.is_exclusive,
            (_, Some(earlier)) => differs(view, wanted, earlier.input(), target).await?,
            _ if !self.others.is_empty() => false,
            _ if target.work.is_some() => differs_from_work(view, wanted, target).await?,
            _ => {
                cluster.lacks_copy |= member.is_own;
                false
            }
        };

        // A release is as healthy as its workloads, and as whatever else it changes.
        let before =
            rollout.record.clusters.get(target.name()).and_then(|it| it.behind.as_ref()).or(rollout.stable.as_ref());
        let is_changed = before.map_or(self.others.is_empty(), |before| object.digest_in(before) != Some(digest));
        if !(is_changed || self.owner.is_led_by(&member.id) || binding::is_workload(&member.binding)) {
            return Ok(());
        }
        let has_started = rollout.step(target.name()).is_some_and(|step| step.state != State::Waiting);
        cluster.add_health(if binding::is_suspended(&member.binding.spec, target.name()) {
            RevisionHealth::Suspended
        } else if !has_started && rollout.stable.is_some() {
            RevisionHealth::Unhealthy("it has yet to start".into())
        } else if let Some(holder) = self.holder(target.name(), digest) {
            let blocker = format!("the release of {}, which shares {}", holder.owner.describe(), member.id);
            let waits_for_us =
                |step: &Step| step.is_held_up() && rollout.revision_for(&step.cluster) != Some(&rollout.target);
            if holder.rollout.phase == Phase::Progressing && holder.rollout.steps.iter().any(waits_for_us) {
                RevisionHealth::Deadlocked(blocker)
            } else {
                RevisionHealth::Blocked(blocker)
            }
        } else {
            self.health(wanted, target).await?
        });
        Ok(())
    }

    /// Whether the target would change the member's copy in a cluster that has none. It may get one at any time, as when a
    /// divided workload grows, and must not get it past its stage.
    async fn would_change(&self, cluster: &Arc<Cluster>) -> Result<bool, Error> {
        let Self { view, rollout, object, versions, .. } = *self;
        let target = Target { cluster: cluster.clone(), replicas: 0, work: None };
        let Some(wanted) = object.digest_in(&rollout.target) else { return Ok(false) };
        let allowed = match rollout.revision_for(target.name()).map(|revision| object.digest_in(revision)) {
            Some(Some(allowed)) if allowed != wanted => allowed,
            Some(Some(_)) => return Ok(false),
            Some(None) => return Ok(object.is_exclusive),
            // What it would run is not on record.
            None => return Ok(rollout.stable.is_some() || !rollout.steps.is_empty()),
        };
        match versions.get(wanted).zip(versions.get(allowed)) {
            Some((wanted, allowed)) => differs(view, wanted.input(), allowed.input(), &target).await,
            None => Ok(true),
        }
    }

    /// Another release that keeps the member from having this version in the cluster.
    fn holder(&self, cluster: &str, digest: &str) -> Option<&StoredRelease> {
        let holds_back = |other: &&StoredRelease| {
            other.rollout.record.is_placed_on(cluster)
                && match staging::choice(other, &self.member.id, cluster) {
                    Some(Choice::Digest(theirs)) => theirs != digest && !self.is_latest_in(other, theirs),
                    other => other.is_some(),
                }
        };
        self.others.iter().find(holds_back)
    }

    fn is_latest_in(&self, release: &StoredRelease, digest: &str) -> bool {
        self.member
            .latest
            .as_ref()
            .is_some_and(|latest| latest.digest(release.owner.identity(&self.member.id)) == digest)
    }

    async fn health(&self, wanted: &RenderInput<'_>, target: &Target) -> Result<RevisionHealth, Error> {
        let health = match user_content(self.view, wanted, target).await? {
            Err(error) => RevisionHealth::Unhealthy(error.to_string()),
            Ok(wanted) if stored_content(target).as_ref() != Some(&wanted) => {
                RevisionHealth::Unhealthy("its Work is not stored".into())
            }
            Ok(_) => ClusterReport::of(&target.cluster, target.work.as_deref()).revision_health(),
        };
        Ok(match health {
            RevisionHealth::Unhealthy(cause) if !self.owner.is_led_by(&self.member.id) => {
                RevisionHealth::Unhealthy(format!("{}: {cause}", self.member.id))
            }
            other => other,
        })
    }
}

/// Lets each cluster's workloads go on to the revision that the cluster is allowed, once that revision's configuration is
/// there. Pods read their environment only when they start, so this order holds for a rollback too.
pub(super) async fn follow_configuration(
    view: &dyn HubView,
    owner: &Owner,
    members: &Members,
    rollout: &mut Rollout,
) -> Result<(), Error> {
    let allowed = |name: &String| Some((name.clone(), rollout.revision_for(name)?.to_owned()));
    let mut moving: BTreeMap<String, String> = rollout.record.clusters.keys().filter_map(allowed).collect();
    moving.retain(|name, allowed| rollout.record.running(name) != Some(allowed));
    for member in members.all.iter().filter(|member| member.is_configuration && !owner.is_led_by(&member.id)) {
        let Some(object) = rollout.record.object(&member.id).filter(|_| !moving.is_empty()) else { continue };
        let versions = Versions::of_member(view, owner, member, object).await?;
        let observer = MemberObserver::new(view, owner, rollout, member, object, &versions);
        for target in targets_of(view, member) {
            let name = target.name();
            let Some((allowed, running)) = moving.get(name).zip(rollout.record.running(name)) else { continue };
            let Some(digest) = object.digest_in(allowed).filter(|it| Some(*it) != object.digest_in(running)) else {
                continue;
            };
            let Some(wanted) = versions.get(digest).filter(|_| rollout.record.is_placed_on(name)) else { continue };
            // A way back must not stay shut because the configuration can't take it.
            let is_forward = rollout.is_open() && *allowed == rollout.target;
            let may_follow = match user_content(view, wanted.input(), &target).await? {
                _ if observer.holder(name, digest).is_some() => !is_forward,
                Err(_) => !is_forward,
                Ok(wanted) if stored_content(&target).as_ref() != Some(&wanted) => false,
                Ok(_) => {
                    target.work.as_deref().is_some_and(if is_forward { work::is_applied } else { work::is_reported })
                }
            };
            if !may_follow {
                moving.remove(name);
            }
        }
    }
    for (name, allowed) in moving {
        rollout.record.clusters.entry(name).or_default().running = Some(allowed);
    }
    Ok(())
}

fn stored_content(target: &Target) -> Option<Value> {
    target.work.as_deref().and_then(work::manifest_of).map(copy::user_content)
}

/// Whether the two versions give the cluster different copies.
pub(super) async fn differs(
    view: &dyn HubView,
    wanted: &RenderInput<'_>,
    other: &RenderInput<'_>,
    target: &Target,
) -> Result<bool, Error> {
    let wanted = user_content(view, wanted, target).await?;
    Ok(wanted.is_err() || wanted.ok() != user_content(view, other, target).await?.ok())
}

pub(super) async fn differs_from_work(
    view: &dyn HubView,
    wanted: &RenderInput<'_>,
    target: &Target,
) -> Result<bool, Error> {
    Ok(user_content(view, wanted, target).await?.ok() != stored_content(target) || target.work.is_none())
}

/// A failed override is the revision's own fault, and counts against it. A failed interpreter leaves everything unknown.
async fn user_content(
    view: &dyn HubView,
    input: &RenderInput<'_>,
    target: &Target,
) -> Result<Result<Value, OverrideError>, Error> {
    match input.render(view, &target.cluster, target.replicas).await {
        Ok(rendered) => Ok(Ok(copy::user_content(rendered.object))),
        Err(Error::Override(error)) => Ok(Err(error)),
        Err(error) => Err(error),
    }
}
