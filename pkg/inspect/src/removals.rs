//! The copies that the removal rules keep or hold up, the consent that lets go of them, and what an unjoin would leave.

use std::sync::Arc;

use keelson_api::{cluster::Cluster, keys::annotation, work::Work};
use keelson_core::{
    object::{ObjectId, meta::MetaExt, names::execution_namespace},
    removal::{self, Consent, Reason, Removal, RemovalRecord, Stake, State, Verdict},
    work::{self, render},
};
use keelson_propagation::withdrawal::unjoin::departures;
use keelson_runtime::{Key, api::Part, patch};
use keelson_state::HubView;
use serde::Serialize;
use serde_json::json;

use crate::{
    Error, Reader,
    error::ErrorContext,
    hub_objects::{CopyKey, HubObjects},
    reader::{id_of, in_namespace},
};

/// The manager and the member write the same Work, so a consent may meet a few conflicts.
const ATTEMPTS: usize = 10;

/// A copy that the hub no longer wants, and that is still in its member.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct HeldCopy {
    pub cluster: String,
    #[serde(flatten)]
    pub object: ObjectId,
    pub state: State,
    pub reason: String,
    /// The part of the reason that says what is in the way.
    #[serde(skip)]
    pub obstacle: String,
    #[serde(skip)]
    template: Option<ObjectId>,
    #[serde(skip)]
    pub(crate) work: Key,
}

impl HeldCopy {
    pub(crate) fn of(work: &Work) -> Option<Self> {
        let record = RemovalRecord::of_held(&work.metadata)?;
        Some(Self {
            cluster: work::cluster_of(work)?.into(),
            object: render::object_of(work)?,
            state: record.state,
            reason: record.summary(),
            obstacle: record.obstacle,
            template: record.template,
            work: Key::of(work),
        })
    }

    /// Whether `id` is the copy's own name or its template's.
    pub fn is(&self, id: &ObjectId) -> bool {
        self.template.iter().chain([&self.object]).any(|known| known.same_object(id))
    }

    /// Gives the consent. It fails if the copy is wanted again by now.
    pub async fn let_go(&self, hub: &Reader, consent: Consent) -> Result<(), Error> {
        let id = id_of::<Work>(self.work.namespace(), self.work.name());
        for _ in 0..ATTEMPTS {
            let Some(work) = hub.get::<Work>(&id).await? else { return Ok(()) };
            if RemovalRecord::read(&work.metadata).is_none() {
                break;
            }
            let change = json!({"metadata": {"annotations": {annotation::WITHDRAW: consent.text()}}});
            let change = patch::guarded(change, work.metadata.resource_version.as_deref().unwrap_or_default());
            match hub.api(&id.gvk)?.patch(&self.work, Part::Main, &change).await {
                Err(error) if error.is_conflict() || error.is_not_found() => {}
                outcome => return outcome.map(drop).cannot(|| format!("update {id}")),
            }
        }
        Err(Error::Refused(format!("{} in {} has changed meanwhile; see keelson status", self.object, self.cluster)))
    }
}

/// The held copies in one cluster, or in all.
pub async fn held(hub: &Reader, cluster: Option<&str>) -> Result<Vec<HeldCopy>, Error> {
    hub.require_hub()?;
    let works = hub.all::<Work>(in_namespace(&cluster.map(execution_namespace).unwrap_or_default())).await?;
    Ok(works.iter().filter_map(HeldCopy::of).collect())
}

/// What an unjoin does to the copies in a member.
#[derive(Default)]
pub struct UnjoinOutcome {
    pub deleted: Vec<ObjectId>,
    /// Each with the reason why it stays.
    pub left: Vec<(ObjectId, String)>,
}

/// Predicts an unjoin. It is empty if the hub has no such cluster.
pub async fn unjoin_outcome(hub: &Reader, name: &str, keeps_resources: bool) -> Result<UnjoinOutcome, Error> {
    let settings = hub.settings().await?.unwrap_or_default();
    let mut objects = HubObjects::read(hub, &settings, "").await?;
    objects.read_bindings().await?;
    let works = hub.all::<Work>(in_namespace(&execution_namespace(name))).await?.into_iter();
    objects.works = works.filter_map(|work| Some((CopyKey::of(&work)?, Arc::new(work)))).collect();
    let snapshot = objects.snapshot()?;
    let mut outcome = UnjoinOutcome::default();
    let Some(mut cluster) = snapshot.cluster(name).map(|cluster| Cluster::clone(&cluster)) else { return Ok(outcome) };
    if keeps_resources {
        cluster.metadata.set_annotation(annotation::KEEP_RESOURCES, Some("true"));
    }
    for departure in departures(&snapshot, &cluster).await {
        let Some(object) = render::object_of(&departure.work) else { continue };
        if departure.verdict.deletes() {
            outcome.deleted.push(object);
            continue;
        }
        // An unjoin leaves whatever would be kept or wait at another time.
        let at_another_time = Removal { reason: Reason::PlacementChanged, ..departure.removal };
        let why = match removal::decide(&at_another_time) {
            _ if at_another_time.stake == Stake::Namespace => "it may hold the member's own objects too".into(),
            Verdict::Wait(obstacle) | Verdict::Keep(obstacle) => obstacle.to_string(),
            _ => "it is preserved".into(),
        };
        outcome.left.push((object, why));
    }
    Ok(outcome)
}
