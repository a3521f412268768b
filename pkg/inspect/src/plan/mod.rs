//! What some files would create, change and delete in each member.
//!
//! The hub is forecast twice, as it is and with the files, so that what is under way anyway is not put down to them.

mod merge;
pub(crate) mod preview;
mod secrecy;

use keelson_api::{
    keys::annotation,
    policy::ResourceSelector,
    work::{APPLIED, Work},
};
use keelson_core::{
    object::{
        ObjectExt, ObjectId,
        meta::MetaExt,
        selector::{self, Selectable},
    },
    work::copy,
};
use keelson_state::Settings;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Error, Reader,
    forecast::{Forecast, Note, PlannedCopy},
    reading::{Address, HubReading, Place},
};

/// What would be done with the files.
#[derive(Clone, Debug)]
pub enum Verb {
    /// `kubectl apply`.
    Apply,
    /// `kubectl apply --server-side`, under this field manager.
    ApplyServerSide(String),
    Delete,
}

/// An object from a file.
pub struct Input {
    /// Its file and line.
    pub origin: String,
    pub object: Value,
}

pub struct Request {
    pub verb: Verb,
    /// With none, the plan is what a manager would do to the hub as it is.
    pub inputs: Option<Vec<Input>>,
    /// For the objects that name none.
    pub namespace: String,
    /// Whether an object that names another is a mistake, and with no inputs whether only that one is shown.
    pub is_namespace_binding: bool,
}

#[derive(Default, Serialize)]
pub struct Plan {
    /// By cluster, and then by object.
    pub changes: Vec<Change>,
    pub notes: Vec<String>,
    /// The objects whose fate can't be told, each with the cause.
    pub unknown: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    pub cluster: String,
    pub action: Action,
    #[serde(flatten)]
    pub object: ObjectId,
    /// The RolloutStrategy that an update waits for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub strategy: Option<String>,
    /// Why an update has no `before`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remark: Option<&'static str>,
    /// Like `after`, it shows none of a Secret's values.
    pub before: Option<Value>,
    pub after: Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Create,
    Update,
    Delete,
    /// The hub lets go of the copy, which stays in the member.
    Release,
}

pub async fn plan(hub: &Reader, settings: &Settings, mut request: Request) -> Result<Plan, Error> {
    preview::locate(hub, &mut request)?;
    let mut reading = HubReading::read(hub, settings, "").await?;
    let home = |input: &Input| Some(Address::of(&input.object).home().to_owned()).filter(|home| !home.is_empty());
    reading.focus = request.inputs.as_ref().and_then(|inputs| inputs.iter().map(home).collect());
    reading.read_bindings().await?;
    reading.read_works().await?;
    let baseline = Forecast::of(&mut reading).await?;
    let Some(inputs) = request.inputs else {
        let is_asked = |it: &ObjectId| !request.is_namespace_binding || Address::from(it).home() == request.namespace;
        let mut plan = compare(&reading, None, &baseline, |note| is_asked(&note.object));
        plan.changes.retain(|change| is_asked(&change.object));
        return Ok(plan);
    };
    let (edits, remarks) = preview::edit(&mut reading, request.verb, inputs).await?;
    reading.read_services().await?;
    let changed = Forecast::of(&mut reading).await?;
    for object in edits.iter().filter_map(|object| reading.objects.get(&Address::of(object))) {
        if let Some(read) = reading.version_read(&object.gvk()).filter(|read| **read != object.gvk()) {
            let (id, version) = (ObjectId::of(object), &read.api_version);
            return Err(Error::Refused(format!("{id} is selected as {version}; write it in that version to plan it")));
        }
    }
    let is_touched = |note: &Note| match note.is_unknown {
        true => edits.iter().any(|edit| bears_on(edit, &note.object, &reading)),
        false => !baseline.notes.contains(note) || edits.iter().any(|it| ObjectId::of(it).same_object(&note.object)),
    };
    let mut plan = compare(&reading, Some(&baseline), &changed, is_touched);
    plan.notes.extend(remarks);
    Ok(plan)
}

/// Whether an object from a file, in its old or its new form, can make a difference to a template.
fn bears_on(edit: &Value, template: &ObjectId, reading: &HubReading) -> bool {
    match edit.group_kind().0 {
        "policy.karmada.io" => {
            let selectors =
                Vec::<ResourceSelector>::deserialize(&edit["spec"]["resourceSelectors"]).unwrap_or_default();
            let namespace = Some(edit.namespace()).filter(|namespace| !namespace.is_empty());
            let selects = |it| selector::specificity(&selectors, namespace, &Selectable::of(it)).is_some();
            selectors.is_empty() || reading.objects.get(&template.into()).is_some_and(selects)
        }
        "cluster.karmada.io" | "config.karmada.io" => true,
        _ => ObjectId::of(edit).same_object(template),
    }
}

fn compare(
    reading: &HubReading,
    baseline: Option<&Forecast>,
    forecast: &Forecast,
    is_shown: impl Fn(&Note) -> bool,
) -> Plan {
    let mut plan = Plan::default();
    for (place, fate) in &forecast.copies {
        if !baseline.and_then(|baseline| baseline.copies.get(place)).is_some_and(|anyway| is_alike(anyway, fate)) {
            plan.changes.extend(change(reading, place, fate, baseline.is_none()));
        }
    }
    for Note { object, text, is_unknown } in forecast.notes.iter().filter(|note| is_shown(note)) {
        if *is_unknown { &mut plan.unknown } else { &mut plan.notes }.push(format!("{object}: {text}"));
    }
    plan
}

fn is_alike(one: &PlannedCopy, other: &PlannedCopy) -> bool {
    let gist = |fate: &PlannedCopy| match fate {
        PlannedCopy::Placed { manifest, strategy } => {
            Some((copy::user_content(manifest.clone()), overwrites(manifest), strategy.clone()))
        }
        _ => None,
    };
    one == other || gist(one).is_some_and(|one| Some(one) == gist(other))
}

fn overwrites(manifest: &Value) -> bool {
    manifest.annotation(annotation::CONFLICT_RESOLUTION) == Some("overwrite")
}

/// Why a manifest that stays the same would now be written, over something that the hub can't see.
fn unblocked(work: &Work, stored: &Value, manifest: &Value) -> Option<&'static str> {
    let applied = work.status.as_ref().and_then(|status| status.conditions.get(APPLIED));
    match applied {
        Some(it)
            if it.is_true() && it.observed_generation.is_none_or(|seen| Some(seen) == work.metadata.generation) =>
        {
            None
        }
        _ if work.spec.suspend_dispatching == Some(true) => Some("which its suspension has held back"),
        _ => {
            (overwrites(manifest) && !overwrites(stored)).then_some("over any object of that name that the member has")
        }
    }
}

/// Any edit moves the control plane's own marks, so they count only if `marks_count`, and only when nothing else differs.
fn change(reading: &HubReading, place: &Place, fate: &PlannedCopy, marks_count: bool) -> Option<Change> {
    let work = reading.works.get(place).filter(|work| !work.metadata.is_deleting());
    let stored: Option<Value> = work.and_then(|work| work.spec.workload.manifests.first()?.parse().ok());
    let (before, mut remark) = (stored.clone().map(copy::user_content), None);
    let (action, mut before, mut after, strategy) = match fate {
        PlannedCopy::Withdrawn => (Action::Delete, before, None, None),
        PlannedCopy::Released => (Action::Release, before.clone(), before, None),
        PlannedCopy::Placed { manifest, strategy } => {
            remark = work.zip(stored.as_ref()).and_then(|(work, stored)| unblocked(work, stored, manifest));
            match Some(copy::user_content(manifest.clone())) {
                after if before.is_none() => (Action::Create, None, after, None),
                after if remark.is_some() => (Action::Update, None, after, None),
                after if after != before => (Action::Update, before, after, strategy.clone()),
                _ if marks_count && strategy.is_none() && stored.as_ref() != Some(manifest) => {
                    (Action::Update, stored, Some(manifest.clone()), None)
                }
                _ => return None,
            }
        }
    };
    let strategy = strategy.filter(|_| before.iter().zip(&after).any(|(old, new)| is_more_than_scaling(old, new)));
    secrecy::hide(&mut before, &mut after);
    let object = ObjectId::of(before.as_ref().or(after.as_ref())?);
    Some(Change { cluster: place.cluster.clone(), action, object, strategy, remark, before, after })
}

fn is_more_than_scaling(old: &Value, new: &Value) -> bool {
    copy::differences(old, new, 2) != ["/spec/replicas"]
}
