//! The order in which a binding goes through the stages that write its Works. The binding controller and the simulation
//! both call [`sync_binding`].
//!
//! ```text
//! finalizer and permanent ID ──▶ rollout ──▶ a Work for each cluster ──▶ withdrawal of the other Works
//! ```
//!
//! Each step depends on what came of the writes before it. Above all, an old copy goes only after a new Work is stored.

use std::{borrow::Cow, collections::HashSet, sync::Arc};

use futures::{StreamExt, stream};
use jiff::{SignedDuration, Timestamp};
use keelson_api::{
    keys::finalizer,
    work::{ResourceBinding, Work},
};
use keelson_core::{
    binding,
    object::{ObjectId, meta::MetaExt, names::cluster_of},
    policy::claim::Claim,
    removal::RemovalRecord,
    rollout::Clock,
    status::WORK_UNWRITTEN,
};
use keelson_runtime::{Key, controller::ReconcileFailure};
use keelson_state::{
    HubView, RenderOutcome, Templates,
    events::{Audience, Event},
};

use crate::{
    Changes, Error, HubWriter, Write,
    changes::WRITES_AT_ONCE,
    manifest::{self, RenderInput},
    new_id,
    release::{self, Advanced, Allowed, Staging, pruned},
    withdrawal,
    works::{self, Revision, Target, event_source},
};

/// A removal may be waiting for an interpreter to answer, which no watch reports.
const WAITING_RECHECK: SignedDuration = SignedDuration::from_secs(60);

/// What came of [`sync_binding`].
#[derive(Default)]
pub struct SyncReport {
    /// `None` if the sync stopped before it rendered anything, as when the rollout's state had to be stored first. Nothing
    /// is withdrawn then.
    pub rendering: Option<RenderOutcome>,
    /// The Works that were rendered, and are stored.
    pub placed: Vec<Key>,
    /// Each failure, with its cluster unless it concerns them all.
    pub errors: Vec<(Option<String>, Error)>,
    /// When the binding is to be synced again, even if nothing changes: at once after the rollout's state was stored,
    /// or when a rollout's time runs out.
    pub due_at: Option<Timestamp>,
    /// Whether the sync succeeded, and found that the template which owns the binding may have gone.
    pub may_be_ownerless: bool,
}

/// Gives a binding one Work for each of its clusters and none for any other, or removes them all if it is being deleted.
pub async fn sync_binding(
    view: &dyn HubView,
    writer: &dyn HubWriter,
    stored: &Arc<ResourceBinding>,
    clock: Clock,
) -> SyncReport {
    // A suspension or a preservation that the policy asks for counts even before it has been copied to `stored`.
    let binding = match view.claiming_policy(Claim::read(&stored.metadata)) {
        Some(policy) => binding::with_policy_safeguards(stored, &policy),
        None => Cow::Borrowed(&**stored),
    };
    let mut sync = BindingSync { view, writer, binding: &binding, clock, report: SyncReport::default() };
    if let Err(error) = sync.run(stored).await {
        sync.report.errors.push((None, error));
    }
    sync.report
}

struct BindingSync<'a> {
    view: &'a dyn HubView,
    writer: &'a dyn HubWriter,
    binding: &'a ResourceBinding,
    clock: Clock,
    report: SyncReport,
}

impl BindingSync<'_> {
    async fn run(&mut self, stored: &Arc<ResourceBinding>) -> Result<(), Error> {
        let Self { view, writer, binding, .. } = *self;
        let mut metadata = stored.metadata.clone();
        if metadata.is_deleting() {
            self.report.due_at = pruned::deletion_due_at(view, binding, self.clock);
            if self.report.due_at.is_some() {
                return Ok(());
            }
            withdrawal::withdraw_all(view, binding).await?.apply(writer).await?;
            metadata.remove_finalizer(binding::finalizer(&stored.metadata));
            metadata.remove_finalizer(finalizer::DEPENDENCIES);
        } else {
            binding::ensure_id_and_finalizer(&mut metadata, &new_id());
        }
        if metadata != stored.metadata || metadata.is_deleting() {
            let new = ResourceBinding { metadata, ..ResourceBinding::clone(stored) }.into();
            Changes::from(Write::Binding { old: Some(stored.clone()), new, decision: None }).apply(writer).await?;
            return Ok(());
        }

        let gvk = ObjectId::from(&binding.spec.resource).gvk;
        match view.templates(&gvk) {
            _ if view.settings().scope.skips_kind(&gvk) => {}
            Templates::Pending => return Ok(()),
            Templates::Unavailable(cause) => {
                self.warn(format!("Its copies stay as they are, because the hub {cause}."))
            }
            Templates::Listed(_) => {}
        }
        let mut may_render = true;
        match release::advance_binding(view, writer, binding, self.clock).await {
            Ok(Advanced::Stored) => {
                self.report.due_at = Some(self.clock.now);
                return Ok(());
            }
            Ok(Advanced::Unchanged(due_at)) => self.report.due_at = due_at,
            Err(error) => {
                may_render = false;
                self.report.rendering = Some(RenderOutcome { is_from_latest_template: true, ..Default::default() });
                self.fail(None, error);
            }
        }
        let stored_works = view.works_of(binding);
        let template = works::renderable_template(view, binding, &stored_works)?;
        let is_from_latest_template = template.is_some();
        self.report.rendering.get_or_insert_with(|| RenderOutcome { is_from_latest_template, ..Default::default() });
        if let Some(template) = template.as_ref().filter(|_| may_render) {
            let latest = RenderInput::new(binding, Cow::Borrowed(template), view.overrides_for(template));
            if let Err(error) = self.place(&latest, &works::targets(view, binding, &stored_works)).await {
                self.fail(None, error);
            }
        }

        let leftovers = withdrawal::leftovers(view, binding, &self.report.placed);
        let is_awaiting =
            |work: &Arc<Work>| RemovalRecord::read(&work.metadata).is_some_and(|it| it.awaited_work.is_some());
        if leftovers.unwanted.iter().any(is_awaiting) {
            self.report.due_at = self.report.due_at.into_iter().chain([self.clock.now + WAITING_RECHECK]).min();
        }
        // A Work that can't be updated in one cluster must not delay a withdrawal from another.
        let updated = leftovers.updates.apply(writer).await;
        withdrawal::withdraw(view, binding, leftovers.unwanted).await?.apply(writer).await?;
        updated?;
        self.report.may_be_ownerless = template.is_none() && withdrawal::has_lost_its_template(view, binding)?;
        Ok(())
    }

    /// Writes each target's Work from the version that the template's releases allow it.
    async fn place(&mut self, latest: &RenderInput<'_>, targets: &[Target]) -> Result<(), Error> {
        let Self { view, writer, .. } = *self;
        let staging = Staging::of(view, latest).await?;
        let mut versions = None;
        if let Some((staging, rendering)) = staging.as_ref().zip(self.report.rendering.as_mut()) {
            versions.insert(Box::new(staging.load(view, latest).await?)).describe(view, targets, rendering).await?;
        }

        let mut placements = Vec::new();
        let mut rolled_back = Vec::new();
        for target in targets {
            let revision = match versions.as_ref().map(|versions| versions.allowed(target.name())) {
                None => Revision::Latest(latest),
                Some(Allowed::Version(revision)) => revision,
                Some(Allowed::Unchanged) => continue,
                Some(Allowed::Nothing) => {
                    rolled_back.extend(target.work.clone());
                    continue;
                }
            };
            placements.push(async move { (target.name(), place_one(view, writer, revision, target).await) });
        }
        let outcomes: Vec<_> = stream::iter(placements).buffered(WRITES_AT_ONCE).collect().await;
        for (cluster, outcome) in outcomes {
            match outcome {
                Ok(work) => self.report.placed.push(work),
                Err(error) => self.fail(Some(cluster), error),
            }
        }
        withdrawal::withdraw_rolled_back(view, latest.binding, rolled_back).await?.apply(writer).await.map(drop)
    }

    /// Notes that a cluster's Work, or with no `cluster` every Work, could not be rendered or stored.
    fn fail(&mut self, cluster: Option<&str>, error: Error) {
        let mut rendering = self.report.rendering.take().unwrap_or_default();
        let all = || binding::targets(&self.binding.spec).iter().map(|target| target.name.as_str()).collect();
        let mut clusters: Vec<&str> = cluster.map_or_else(all, |one| vec![one]);
        if error.is_transient() {
            rendering.is_from_latest_template = false;
            if cluster.is_none() {
                let placed: HashSet<&str> =
                    self.report.placed.iter().filter_map(|work| cluster_of(work.namespace())).collect();
                clusters.retain(|cluster| !placed.contains(cluster));
            }
            let cause = format!("{WORK_UNWRITTEN}: {error}");
            rendering.unwritten.extend(clusters.into_iter().map(|cluster| (cluster.into(), cause.clone())));
        } else {
            self.warn(format!("{} keeps what it has: {error}", cluster.unwrap_or("Every cluster")));
            rendering.failures.extend(clusters.into_iter().map(|cluster| (cluster.into(), error.to_string())));
        }
        self.report.rendering = Some(rendering);
        self.report.errors.push((cluster.map(String::from), error));
    }

    fn warn(&self, message: String) {
        let audience = Audience::of_binding(self.binding);
        self.writer.record(&Event::warning(event_source(self.binding), audience, "SyncWorkFailed", message));
    }
}

async fn place_one(
    view: &dyn HubView,
    writer: &dyn HubWriter,
    revision: Revision<'_>,
    target: &Target,
) -> Result<Key, Error> {
    let input = revision.input();
    let (key, changes) = works::work(view, revision, target).await.inspect_err(|error| {
        if let Error::Override(error) = error {
            writer.record(&manifest::override_warning(&input.template, target.name(), error));
        }
    })?;
    changes.apply(writer).await.map_err(|error| error.while_storing("Work", &input.template))?;
    Ok(key)
}
