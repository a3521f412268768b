//! What some files would create, change and delete in each member.
//!
//! The hub is simulated twice, without the files and with them, so that changes that are already under way aren't
//! attributed to the files.

mod merge;
mod outcome;
pub(crate) mod preview;
mod prune;
mod scripts;

use std::collections::BTreeSet;

use keelson_api::{
    keys::annotation,
    policy::ResourceSelector,
    quota::FederatedResourceQuota,
    work::{APPLIED, Work},
};
use keelson_core::{
    envelope,
    object::{
        ObjectExt, ObjectId,
        meta::MetaExt,
        selector::{self, Selectable},
    },
    work::{self, copy},
};
use keelson_state::Settings;
use serde::Deserialize;
use serde_json::Value;

pub use self::{
    outcome::{Action, Change, Plan},
    prune::Prune,
};
use crate::{
    Error, Reader,
    documents::{Document, DocumentError},
    forecast::{Forecast, Note, PlannedCopy},
    hub_objects::{CopyKey, HubObjects, ObjectKey},
    reader::gvk_of,
    secret_mask,
    status::features,
    tenant,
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

impl TryFrom<Document> for Input {
    type Error = DocumentError;

    fn try_from(document: Document) -> Result<Self, DocumentError> {
        Ok(Self { origin: document.to_string(), object: document.into_object()? })
    }
}

pub struct Request {
    pub verb: Verb,
    /// With `None`, the plan is what a manager would do to the hub as it is.
    pub inputs: Option<Vec<Input>>,
    pub prune: Option<Prune>,
    /// The namespace for objects that don't specify one.
    pub namespace: String,
    /// Whether the user passed `--namespace`. If so, an input in another namespace is an error, and a plan without
    /// inputs shows only this namespace.
    pub is_namespace_explicit: bool,
}

pub async fn plan(hub: &Reader, settings: &Settings, mut request: Request) -> Result<Plan, Error> {
    preview::resolve_namespaces(hub, &mut request)?;
    let mut pruned = Vec::new();
    if let Some((prune, inputs)) = request.prune.as_ref().zip(request.inputs.as_mut()) {
        pruned = prune::pruned(hub, prune, inputs).await?;
    }
    let mut objects = match read_whole_hub(hub, settings).await {
        Err(error) if error.is_forbidden() => read_as_tenant(hub, settings, &request, error).await?,
        objects => objects?,
    };
    let tenant_namespace = objects.is_tenant.then(|| only_namespace(&request).unwrap_or_default().to_owned());
    let namespace_of =
        |object: &Value| Some(ObjectKey::of(object).enclosing_namespace().to_owned()).filter(|it| !it.is_empty());
    objects.simulated_namespaces = (request.inputs.as_ref())
        .and_then(|inputs| inputs.iter().map(|input| &input.object).chain(&pruned).map(namespace_of).collect());
    let quotas = gvk_of::<FederatedResourceQuota>();
    if request.inputs.iter().flatten().map(|input| &input.object).chain(&pruned).any(|object| object.gvk() == quotas) {
        objects.read_kinds(&[quotas].into()).await?;
    }
    let confirmed_clusters = if objects.is_tenant { objects.clusters_in_use() } else { Default::default() };
    let mut baseline = Forecast::of(&mut objects).await?;
    if objects.is_tenant {
        objects.works = std::mem::take(&mut baseline.works);
        objects.bindings.extend(baseline.bindings.clone());
        objects.forget_rollouts();
    }
    let Some(inputs) = request.inputs else {
        let is_asked = |id: &ObjectId| {
            !request.is_namespace_explicit || ObjectKey::from(id).enclosing_namespace() == request.namespace
        };
        let mut plan = compare(&objects, None, &baseline, |note| is_asked(&note.object));
        plan.changes.retain(|change| is_asked(&change.object));
        plan.notes.extend(scripts::broken(&objects, |_| true));
        return Ok(plan);
    };
    let (mut edits, remarks) = preview::apply_inputs(&mut objects, request.verb, inputs).await?;
    pruned.iter().for_each(|object| objects.remove(object));
    edits.extend(pruned);
    objects.read_services().await?;
    if let Some(namespace) = &tenant_namespace {
        objects.add_stand_ins(namespace);
    }
    let changed = Forecast::of(&mut objects).await?;
    for object in edits.iter().filter_map(|object| objects.stored.get(&ObjectKey::of(object))) {
        if let Some(read) = objects.version_read(&object.gvk()).filter(|read| **read != object.gvk()) {
            let id = ObjectId::of(object);
            let version = &read.api_version;
            return Err(Error::Refused(format!("{id} is selected as {version}; write it in that version to plan it")));
        }
    }
    let is_touched = |note: &Note| {
        if note.is_unknown {
            edits.iter().any(|edit| can_affect(edit, &note.object, &objects))
        } else {
            !baseline.notes.contains(note) || edits.iter().any(|edit| ObjectId::of(edit).same_object(&note.object))
        }
    };
    let mut plan = compare(&objects, Some(&baseline), &changed, is_touched);
    plan.notes.extend(remarks);
    plan.notes.extend(undelivered_note(&objects, &baseline, &changed, &edits));
    plan.notes.extend(autoscaler_notes(hub, &edits).await?);
    if tenant_namespace.is_some() {
        // The namespace is in every cluster already, which a stand-in doesn't show.
        plan.changes.retain(|change| !change.object.namespace.is_empty());
        plan.notes.push(tenant::CAVEAT.into());
        for id in objects.held_back().filter(|id| plan.changes.iter().any(|change| change.object.same_object(id))) {
            plan.notes.push(format!(
                "a rollout keeps some copies of {id} on an earlier revision; its differences here are from the hub's \
                 template, and not from what those clusters run"
            ));
        }
        for name in objects.unconfirmed_clusters(&confirmed_clusters) {
            if plan.changes.iter().any(|change| change.cluster == name) {
                plan.notes
                    .push(format!("this takes {name} for a cluster; if it is a typo, no copy is created or deleted"));
            }
        }
        let unpredictable = edits.iter().filter(|edit| objects.are_clusters_hidden && tenant::reads_clusters(edit));
        let ids: BTreeSet<_> = unpredictable.map(ObjectId::of).collect();
        plan.unknown
            .extend(ids.iter().map(|id| format!("{id}: its effect depends on Clusters, which you may not read")));
    }
    plan.notes.extend(scripts::broken(&objects, |id| edits.iter().any(|edit| ObjectId::of(edit).same_object(id))));
    Ok(plan)
}

/// Says if objects that the files concern would change even without the files, which the plan leaves out.
fn undelivered_note(objects: &HubObjects, baseline: &Forecast, forecast: &Forecast, edits: &[Value]) -> Option<String> {
    let undelivered: BTreeSet<ObjectId> = (forecast.copies.iter())
        .filter(|(copy_key, planned)| is_expected(baseline, copy_key, planned))
        .filter_map(|(copy_key, planned)| Some(change(objects, copy_key, planned, false)?.object))
        .collect();
    let opened: Vec<_> = edits.iter().map(envelope::open).collect();
    let mut concerned = undelivered.iter().filter(|id| opened.iter().any(|edit| can_affect(edit, id, objects)));
    let first = concerned.next()?;
    let subject = match concerned.count() {
        0 => first.to_string(),
        others => format!("{first} and {others} more"),
    };
    Some(format!("{subject}: an earlier change has yet to reach some clusters; a plan without files shows it"))
}

/// An autoscaler changes the replicas after the files are applied, which no plan can foresee.
async fn autoscaler_notes(hub: &Reader, edits: &[Value]) -> Result<BTreeSet<String>, Error> {
    let mut notes = BTreeSet::new();
    for edit in edits.iter().filter(|edit| edit.group_kind().0 == "autoscaling.karmada.io") {
        let target = &edit["spec"]["scaleTargetRef"];
        let kind = target.kind();
        let name = target.str_at(&["name"]);
        notes.insert(format!("{}: it scales {kind} {name}, which this plan leaves out.", ObjectId::of(edit)));
    }
    let counted: Vec<_> = edits.iter().filter(|edit| edit["spec"]["replicas"].is_number()).map(ObjectId::of).collect();
    for namespace in counted.iter().map(|id| &id.namespace).collect::<BTreeSet<_>>() {
        for feature in features::read(hub, namespace).await? {
            if let Some(target) = feature.target.as_ref().filter(|it| counted.iter().any(|id| id.same_object(it))) {
                notes.insert(format!("{target}: {} {}, whatever the file says.", feature.object, feature.summary));
            }
        }
    }
    Ok(notes)
}

async fn read_whole_hub<'a>(hub: &'a Reader, settings: &'a Settings) -> Result<HubObjects<'a>, Error> {
    let mut objects = HubObjects::read(hub, settings, "").await?;
    objects.read_bindings().await?;
    objects.read_works().await?;
    Ok(objects)
}

/// Fails with `refusal` unless the plan is for files in one namespace. Without files, only the real Works would tell.
async fn read_as_tenant<'a>(
    hub: &'a Reader,
    settings: &'a Settings,
    request: &Request,
    refusal: Error,
) -> Result<HubObjects<'a>, Error> {
    let advice = "without rights to the whole hub, plan files whose objects are all in one namespace";
    let namespace = only_namespace(request).ok_or_else(|| Error::Refused(format!("{advice}: {refusal}")))?;
    let mut objects = HubObjects::read_as_tenant(hub, settings, namespace).await?;
    objects.forget_rollouts();
    Ok(objects)
}

fn only_namespace(request: &Request) -> Option<&str> {
    let mut namespaces = request.inputs.iter().flatten().map(|input| input.object.namespace());
    let first = namespaces.next().filter(|first| !first.is_empty())?;
    namespaces.all(|other| other == first).then_some(first)
}

/// Whether an object from a file, in its old or its new form, can make a difference to a template.
fn can_affect(edit: &Value, template: &ObjectId, objects: &HubObjects) -> bool {
    match edit.group_kind().0 {
        "policy.karmada.io" => {
            let selectors =
                Vec::<ResourceSelector>::deserialize(&edit["spec"]["resourceSelectors"]).unwrap_or_default();
            let namespace = Some(edit.namespace()).filter(|namespace| !namespace.is_empty());
            let selects = |object| selector::specificity(&selectors, namespace, &Selectable::of(object)).is_some();
            selectors.is_empty() || objects.stored.get(&template.into()).is_some_and(selects)
        }
        "cluster.karmada.io" | "config.karmada.io" => true,
        _ => ObjectId::of(edit).same_object(template),
    }
}

fn compare(
    objects: &HubObjects,
    baseline: Option<&Forecast>,
    forecast: &Forecast,
    is_shown: impl Fn(&Note) -> bool,
) -> Plan {
    let mut plan = Plan::default();
    for (copy_key, planned) in &forecast.copies {
        if !baseline.is_some_and(|baseline| is_expected(baseline, copy_key, planned)) {
            plan.changes.extend(change(objects, copy_key, planned, baseline.is_none()));
        }
    }
    for Note { object, text, is_unknown } in forecast.notes.iter().filter(|note| is_shown(note)) {
        let lines = if *is_unknown { &mut plan.unknown } else { &mut plan.notes };
        lines.push(format!("{object}: {text}"));
    }
    plan
}

/// Whether the copy would come out the same without the files.
fn is_expected(baseline: &Forecast, copy_key: &CopyKey, planned: &PlannedCopy) -> bool {
    baseline.copies.get(copy_key).is_some_and(|expected| is_equivalent(expected, planned))
}

/// Whether two planned copies are the same, apart from the control plane's own labels and annotations.
fn is_equivalent(one: &PlannedCopy, other: &PlannedCopy) -> bool {
    let comparable = |planned: &PlannedCopy| match planned {
        PlannedCopy::Placed { manifest, strategy } => {
            Some((copy::user_content(manifest.clone()), overwrites(manifest), strategy.clone()))
        }
        _ => None,
    };
    one == other || comparable(one).is_some_and(|one| Some(one) == comparable(other))
}

fn overwrites(manifest: &Value) -> bool {
    manifest.annotation(annotation::CONFLICT_RESOLUTION) == Some("overwrite")
}

/// Why a Work that isn't applied would now be: its suspension ends, or it may now overwrite the member's object. The
/// hub can't see what the member holds, so such an update has no `before`.
fn unblocking_reason(work: &Work, stored: &Value, manifest: &Value) -> Option<&'static str> {
    let applied = work.status.as_ref().and_then(|status| status.conditions.get(APPLIED));
    if applied.is_some_and(|applied| applied.is_true()) && work::is_reported(work) {
        None
    } else if work.spec.suspend_dispatching == Some(true) {
        Some("which its suspension has held back")
    } else if overwrites(manifest) && !overwrites(stored) {
        Some("over any object of that name that the member has")
    } else {
        None
    }
}

/// The change from a copy's stored Work to the planned copy, if there is one. Every edit changes the control plane's
/// own labels and annotations, so they are shown only with `shows_system_metadata`, and only when nothing else differs.
fn change(
    objects: &HubObjects,
    copy_key: &CopyKey,
    planned: &PlannedCopy,
    shows_system_metadata: bool,
) -> Option<Change> {
    let work = objects.works.get(copy_key).filter(|work| !work.metadata.is_deleting());
    let stored = work.and_then(|work| work::manifest_of(work));
    let before = stored.clone().map(copy::user_content);
    let mut remark = None;
    let (action, mut before, mut after, mut strategy) = match planned {
        PlannedCopy::Withdrawn => (Action::Delete, before, None, None),
        PlannedCopy::Released => (Action::Release, before.clone(), before, None),
        PlannedCopy::Held(why) => {
            remark = Some(why.clone());
            (Action::Keep, before.clone(), before, None)
        }
        PlannedCopy::Placed { manifest, strategy } => {
            let unblocking =
                work.zip(stored.as_ref()).and_then(|(work, stored)| unblocking_reason(work, stored, manifest));
            remark = unblocking.map(String::from);
            match Some(copy::user_content(manifest.clone())) {
                after if before.is_none() => (Action::Create, None, after, None),
                after if remark.is_some() => (Action::Update, None, after, None),
                after if after != before => (Action::Update, before, after, strategy.clone()),
                _ if shows_system_metadata && strategy.is_none() && stored.as_ref() != Some(manifest) => {
                    (Action::Update, stored, Some(manifest.clone()), None)
                }
                _ => return None,
            }
        }
    };
    // Scaling is not staged, so only an update of something else waits for the strategy.
    let is_staged = matches!((&before, &after), (Some(old), Some(new)) if is_more_than_scaling(old, new));
    if !is_staged {
        strategy = None;
    }
    secret_mask::mask_values(&mut before, &mut after);
    let object = ObjectId::of(before.as_ref().or(after.as_ref())?);
    Some(Change { cluster: copy_key.cluster.clone(), action, object, strategy, remark, before, after })
}

fn is_more_than_scaling(old: &Value, new: &Value) -> bool {
    copy::differences(old, new, 2) != ["/spec/replicas"]
}
