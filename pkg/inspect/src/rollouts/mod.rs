//! Finds staged rollouts, and sends them commands such as approve, pause and undo.

mod changes;
mod freshness;
pub(crate) mod recorded;
mod request;

use std::collections::{BTreeMap, BTreeSet};

use keelson_api::{
    cluster::Cluster,
    policy::PropagationPolicy,
    strategy::Release,
    work::{FULLY_APPLIED, ResourceBinding, SCHEDULED},
};
use keelson_core::{
    binding,
    object::{ObjectId, meta::MetaExt},
    policy::{annotations, claim::Claim},
    rollout::{Phase, Requester, Rollout, RolloutCommand, State, record::Approval, unavailability},
    status,
};
use keelson_runtime::{api::Part, patch};
use serde::Serialize;
use serde_json::json;

pub use self::changes::{ObjectChange, OverrideChange};
use self::{
    freshness::Inputs,
    recorded::{Recorded, RecordedRollouts},
};
use crate::{
    Error, Reader,
    error::{ErrorContext, default_if_forbidden},
    reader::{id_of, key_of},
};

/// The manager writes the same object, so a command's patch may meet a few conflicts.
const ATTEMPTS: usize = 10;

/// Which rollouts to look for.
pub enum Scope {
    /// Every rollout in a namespace, or in the whole hub if the name is empty.
    Namespace(String),
    /// A template, or a propagation policy for all that it has claimed.
    Object(ObjectId),
}

/// The state of one release's rollout.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    /// The workload, or the policy if all that it claims is one release.
    #[serde(flatten)]
    pub object: ObjectId,
    pub strategy: String,
    /// The other templates in the revision that is being rolled out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub includes: Vec<ObjectId>,
    /// False until the manager has taken in the templates and their overrides as they are now.
    pub is_current: bool,
    /// Whether every copy is applied and healthy, but for those in deferred clusters.
    pub is_healthy: bool,
    /// Why the manager can't take in the latest edits.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub problem: String,
    pub rollout: Rollout,
    /// Who approved each stage.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub approvals: BTreeMap<String, Approval>,
    /// The binding or the Release that has the state.
    #[serde(skip)]
    owner: ObjectId,
}

impl Run {
    /// `None` while the rollout is in progress. A first placement or a scaling has no stages and is Complete at once,
    /// so the copies' health counts too.
    pub fn has_succeeded(&self) -> Option<bool> {
        match self.rollout.phase {
            _ if !self.problem.is_empty() => Some(false),
            _ if !self.is_current => None,
            Phase::Progressing => None,
            Phase::Complete => {
                let has_failed_step = self.rollout.steps.iter().any(|step| step.state == State::Failed);
                if self.is_healthy || has_failed_step { Some(true) } else { None }
            }
            Phase::Halted | Phase::RolledBack => Some(false),
        }
    }

    pub fn is_of_policy(&self) -> bool {
        self.owner.gvk.kind == "Release"
    }

    /// What it waits for or what has come of it, as a sentence.
    pub fn headline(&self) -> String {
        let rollout = &self.rollout;
        match rollout.phase {
            _ if !self.problem.is_empty() => self.problem.clone(),
            _ if !self.is_current => "The manager has yet to take in the latest edit.".into(),
            Phase::Complete if self.has_succeeded().is_none() => "It is placed, and not healthy yet.".into(),
            Phase::Complete if rollout.paused => format!("{} The next change is paused.", rollout.message),
            _ => rollout.message.clone(),
        }
    }

    /// Fails if the command would act on the rollout before the latest edit. A pause is always safe, and a release
    /// that can't take in its edits must still be stopped, or undone.
    pub fn require_current(&self, command: &RolloutCommand) -> Result<(), Error> {
        if self.is_current || *command == RolloutCommand::Pause || !self.problem.is_empty() {
            return Ok(());
        }
        Err(Error::Refused(format!(
            "the manager has yet to take in the latest edit of {}; is it running?",
            self.object
        )))
    }

    /// Whether the command would change the rollout as it stands.
    pub fn is_changed_by(&self, command: &RolloutCommand) -> bool {
        let mut changed = self.rollout.clone();
        changed.apply_command(command).is_ok() && changed != self.rollout
    }

    /// Applies a command, and returns whether that changed the rollout, or why it is refused. It fails if the rollout has moved on to another
    /// revision since it was read.
    pub async fn send(&self, hub: &Reader, command: &RolloutCommand) -> Result<Result<bool, String>, Error> {
        let id = &self.owner;
        let name = if let RolloutCommand::Approve(_) = command { hub.user_name().await } else { String::new() };
        let user = Requester { is_verified: !name.is_empty(), name };
        for _ in 0..ATTEMPTS {
            let Some((old, version)) = self.read_state(hub).await?.filter(|(it, _)| it.target == self.rollout.target)
            else {
                break;
            };
            let mut new = old.clone();
            if let Err(refusal) = new.apply_command_of(command, &user, jiff::Timestamp::now()) {
                return Ok(Err(refusal.to_string()));
            }
            let Some(change) = patch::between(&self.stored_form(&old), &self.stored_form(&new)) else {
                return Ok(Ok(false));
            };
            match hub.api(&id.gvk)?.patch(&key_of(id), Part::Main, &patch::guarded(change, &version)).await {
                Err(error) if error.is_conflict() => {}
                Err(error) if error.is_forbidden() => return request::send(hub, self, command).await,
                outcome => return outcome.map(|_| Ok(true)).cannot(|| format!("update {id}")),
            }
        }
        Err(Error::Refused(format!("{} has changed meanwhile; look at it, and try again", self.object)))
    }

    /// The state as it is now, with its owner's resourceVersion.
    async fn read_state(&self, hub: &Reader) -> Result<Option<(Rollout, String)>, Error> {
        Ok(if self.is_of_policy() {
            let release = hub.get::<Release>(&self.owner).await?;
            release.and_then(|release| Rollout::of_release(&release.spec).zip(release.metadata.resource_version))
        } else {
            let binding = hub.get::<ResourceBinding>(&self.owner).await?.unwrap_or_default().metadata;
            Rollout::read(&binding).zip(binding.resource_version)
        })
    }

    fn stored_form(&self, rollout: &Rollout) -> serde_json::Value {
        if self.is_of_policy() {
            let mut spec = Default::default();
            rollout.write_to_release(&mut spec);
            return json!({"spec": spec});
        }
        let mut metadata = Default::default();
        Rollout::write(Some(rollout), &mut metadata);
        json!({"metadata": metadata})
    }
}

/// Fails unless the cluster is cordoned or not Ready, since a deferral ends as soon as it is neither.
pub async fn require_unavailable(hub: &Reader, name: &str) -> Result<(), Error> {
    let id = id_of::<Cluster>("", name);
    match hub.get::<Cluster>(&id).await {
        Err(error) if error.is_forbidden() => Ok(()),
        Err(error) => Err(error),
        Ok(None) => Err(Error::NotFound { server: hub.name.clone(), object: id.into() }),
        Ok(Some(cluster)) if unavailability(&cluster).next().is_some() => Ok(()),
        Ok(Some(_)) => Err(Error::Refused(format!(
            "{name} is in service; only a cluster that is cordoned or not Ready can be deferred"
        ))),
    }
}

/// Returns the rollouts of the releases in `scope`. For a template, those are the releases that it goes out with.
pub async fn find(hub: &Reader, scope: &Scope) -> Result<Vec<Run>, Error> {
    let (namespace, bindings, mut releases) = match scope {
        Scope::Namespace(namespace) => {
            let bindings = hub.bindings(namespace).await?;
            let releases = in_bindings(hub, namespace, &bindings).await?;
            (namespace, bindings, releases)
        }
        Scope::Object(id) if id.gvk.group() == "policy.karmada.io" => {
            hub.require(id).await?;
            let mut bindings = hub.bindings(&id.namespace).await?;
            bindings.retain(|it| Claim::read(&it.metadata).is_some_and(|claim| claim.object_id().same_object(id)));
            let mut releases = in_bindings(hub, &id.namespace, &bindings).await?;
            releases.retain(|release| !release.is_of_policy() || release.subject.same_object(id));
            // Beside the policy's own release there are only its hooks, which have run.
            if releases.iter().any(Recorded::is_of_policy) {
                releases.retain(|release| release.is_of_policy() || release.rollout.is_open());
            }
            (&id.namespace, bindings, releases)
        }
        Scope::Object(id) => {
            let (bindings, releases) = of_template(hub, id).await?;
            (&id.namespace, bindings, releases)
        }
    };
    if releases.is_empty() {
        return Ok(Vec::new());
    }
    let inputs = Inputs::read(hub, namespace, &releases).await?;
    releases.retain(|release| !inputs.is_deleted(&release.subject));
    let mut runs = Vec::new();
    for release in releases {
        let is_current = inputs.are_taken_in(&release, &bindings);
        let Recorded { subject, owner, rollout } = release;
        let is_own = |binding: &&ResourceBinding| {
            let id = ObjectId::from(&binding.spec.resource);
            id == subject || rollout.record.object(&id).is_some_and(|it| it.is_exclusive && it.pruned.is_none())
        };
        let own: Vec<_> = bindings.iter().filter(is_own).collect();
        let mut strategy =
            own.iter().find_map(|binding| annotations::rollout_strategy(&binding.metadata)).map(String::from);
        if strategy.is_none() {
            let policy = default_if_forbidden(hub.get::<PropagationPolicy>(&subject).await, &mut Vec::new())?
                .unwrap_or_default();
            strategy = annotations::rollout_strategy(&policy.metadata).map(String::from);
        }
        runs.push(Run {
            strategy: strategy.unwrap_or_default(),
            includes: rollout.record.contents(&rollout.target).into_keys().filter(|id| *id != subject).collect(),
            is_current,
            is_healthy: own.iter().all(|binding| is_healthy(binding, &rollout, binding_is(binding, &subject))),
            problem: rollout.record.problem.clone(),
            approvals: rollout.approvals().map(|(stage, approval)| (stage.clone(), approval.clone())).collect(),
            object: subject,
            owner,
            rollout,
        });
    }
    Ok(runs)
}

fn binding_is(binding: &ResourceBinding, template: &ObjectId) -> bool {
    ObjectId::from(&binding.spec.resource) == *template
}

/// The recorded rollouts, and a blank one for each binding with a strategy that the manager has yet to see.
async fn in_bindings(hub: &Reader, namespace: &str, bindings: &[ResourceBinding]) -> Result<Vec<Recorded>, Error> {
    let mut all = RecordedRollouts::read(hub, namespace, bindings).await?.into_all();
    let has_release = |claim: Claim| all.iter().any(|release| release.subject == claim.object_id());
    let is_unseen = |binding: &&ResourceBinding| {
        let meta = &binding.metadata;
        annotations::rollout_strategy(meta).is_some()
            && !meta.is_deleting()
            && Rollout::read(meta).is_none()
            && !Claim::read(meta).is_some_and(has_release)
    };
    let unseen: Vec<_> =
        bindings.iter().filter(is_unseen).map(|it| Recorded::on_binding(it, Rollout::default())).collect();
    all.extend(unseen);
    Ok(all)
}

async fn of_template(hub: &Reader, id: &ObjectId) -> Result<(Vec<ResourceBinding>, Vec<Recorded>), Error> {
    let Some(binding) = hub.binding_of(id).await? else {
        return hub.require(id).await.map(|_| Default::default());
    };
    let template = ObjectId::from(&binding.spec.resource);
    let own = Recorded::of_binding(&binding);
    // Configuration that has only ever been placed goes out with the workloads that name it from now on.
    let has_history = |own: &Recorded| own.rollout.is_open() || own.rollout.stable.is_some();
    if own.as_ref().is_some_and(|own| has_history(own) || binding::is_workload(&binding)) {
        return Ok((vec![binding], Vec::from_iter(own)));
    }
    let bindings = default_if_forbidden(hub.bindings(&id.namespace).await, &mut Vec::new())?;
    let recorded = RecordedRollouts::read(hub, &id.namespace, &bindings).await?;
    let others: Vec<_> = recorded.holding(&template).filter(|release| release.subject != template).cloned().collect();
    Ok(if others.is_empty() { (vec![binding], Vec::from_iter(own)) } else { (bindings, others) })
}

fn is_healthy(binding: &ResourceBinding, rollout: &Rollout, is_subject: bool) -> bool {
    let status = binding.status.clone().unwrap_or_default();
    let deferred: BTreeSet<_> = rollout.deferred_clusters().map(|step| &step.cluster).collect();
    let mut items = status.aggregated_status.iter().filter(|item| !deferred.contains(&item.cluster_name));
    let is_applied = status.conditions.is_true(FULLY_APPLIED)
        || (binding.spec.clusters.is_empty() && status.conditions.is_true(SCHEDULED))
        || !deferred.is_empty();
    let lists_every_fault = !status::ClusterItems::of(Some(binding)).is_truncated();
    is_applied
        && lists_every_fault
        && (!(is_subject || binding::is_workload(binding)) || items.all(status::is_rolled_out))
}
