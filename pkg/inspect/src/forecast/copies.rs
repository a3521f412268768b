//! The binding controller's part of a forecast.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use keelson_api::work::{ResourceBinding, Work};
use keelson_core::{
    binding,
    failover::{self, Deadline},
    object::{ObjectId, meta::MetaExt, names},
    policy::{annotations, claim},
    rollout::Phase,
    work::render,
};
use keelson_propagation::{RenderError, RenderInput, RenderedManifest, Staging, Target, Turn};
use keelson_runtime::Key;
use serde_json::Value;

use super::{Forecast, PlannedCopy, binding::recall};
use crate::{
    judge::Evaluator,
    world::{Address, Place},
};

type Holdings<'a> = Vec<(&'a Place, &'a Arc<Work>)>;

pub(super) async fn render_all(judge: &Evaluator<'_>, templates: &BTreeMap<Address, Value>, forecast: &mut Forecast) {
    let world = judge.world;
    let ids = world.bindings.iter().filter_map(|(template, it)| Some((binding::id(&it.metadata)?, template)));
    let (template_of, mut holdings) = (HashMap::<_, _>::from_iter(ids), BTreeMap::<_, Holdings>::new());
    for (place, work) in world.works.iter().filter(|(_, work)| !work.metadata.is_deleting()) {
        if let Some(id) = render::binding_id(&work.metadata) {
            holdings.entry(template_of.get(id).copied().unwrap_or(&place.object)).or_default().push((place, work));
        }
    }
    let bindings = std::mem::take(&mut forecast.bindings);
    let none = Holdings::new();
    for (address, binding) in &bindings {
        if world.is_in_focus(address) || world.bindings.get(address).is_none_or(|old| old.spec != binding.spec) {
            render_one(judge, binding, &templates[address], holdings.get(address).unwrap_or(&none), forecast).await;
        }
    }
    keep_what_lingering_copies_need(&bindings, &holdings, forecast);
    holdings.retain(|template, _| !bindings.contains_key(*template));
    forecast.bindings = bindings;

    for (template, held) in holdings {
        let (binding, stored) = (world.bindings.get(template), world.objects.get(template));
        let is_known = |work: &Work| render::object_of(work).is_some_and(|id| world.has_read(&id.gvk));
        let is_gone = match binding {
            // Nothing deletes a binding that has no owner.
            Some(it) if it.metadata.controller().is_none() && !it.metadata.is_deleting() => false,
            Some(_) if stored.is_some() => true,
            _ => stored.is_none() && (world.is_removed(template) || held.iter().all(|(_, work)| is_known(work))),
        };
        for (place, work) in held.into_iter().filter(|_| is_gone) {
            forecast.withdraw(place, work, binding);
        }
    }
}

/// A parent's copy can outlast its place among the targets, and keeps its dependencies until it goes.
fn keep_what_lingering_copies_need(
    bindings: &BTreeMap<Address, ResourceBinding>,
    holdings: &BTreeMap<&Address, Holdings>,
    forecast: &mut Forecast,
) {
    let places = |template: &Address| holdings.get(template).into_iter().flatten().map(|(place, _)| *place);
    let is_going = |place: &Place, forecast: &Forecast| {
        matches!(forecast.copies.get(place), Some(PlannedCopy::Withdrawn | PlannedCopy::Released))
    };
    let mut staying = BTreeSet::new();
    for (template, parent) in bindings.iter().filter(|(_, binding)| binding.spec.propagate_deps) {
        staying.extend(places(template).filter(|it| !is_going(it, forecast)).map(|it| (Key::of(parent), &it.cluster)));
    }
    for (template, binding) in bindings {
        for place in places(template) {
            let mut parents = binding.spec.required_by.iter().map(|it| Key::new(&it.namespace, &it.name));
            if is_going(place, forecast) && parents.any(|parent| staying.contains(&(parent, &place.cluster))) {
                forecast.copies.remove(place);
            }
        }
    }
}

async fn render_one(
    judge: &Evaluator<'_>,
    binding: &ResourceBinding,
    template: &Value,
    held: &Holdings<'_>,
    forecast: &mut Forecast,
) {
    let (id, when) = (ObjectId::of(template), judge.world.settings.when_no_cluster_fits);
    let work_in =
        |cluster: &str| held.iter().find(|(place, _)| place.cluster == cluster).map(|(_, work)| Arc::clone(work));
    let mut placed = Vec::new();
    if binding::is_current(binding, template, &claim::fingerprint(template)) {
        let latest = RenderInput::new(binding, Cow::Borrowed(template), judge.overrides_for(template));
        let stopped = match stopped_rollout(judge, &latest, forecast).await {
            Ok(stopped) => stopped,
            Err(error) => return forecast.give_up(id, &error),
        };
        for target in failover::targets_with_stand_ins(&binding.spec, |cluster| work_in(cluster).is_some(), when) {
            let Some(cluster) = judge.cluster(&target.name).cloned() else { continue };
            let post = Target { cluster, replicas: target.replicas, work: work_in(&target.name) };
            match stopped.as_ref().map_or(Turn::Latest, |staging| staging.turn(&post)) {
                Turn::Latest => placed.extend(place(judge, &latest, &post, forecast).await),
                Turn::Earlier(input) => placed.extend(place(judge, input, &post, forecast).await),
                Turn::Frozen => {}
            }
        }
    } else if claim::Claim::read(&binding.metadata).is_none() && !held.is_empty() {
        forecast.note(id, "No policy selects it, so its copies stay as they are.");
    }
    let holding: Vec<_> = held.iter().map(|(place, _)| place.cluster.as_str()).collect();
    let dropped = binding::clusters_to_withdraw_from(binding, &holding, !placed.is_empty(), when);
    for (place, work) in held.iter().filter(|(place, _)| !placed.contains(*place)) {
        if dropped.contains(&place.cluster.as_str()) || placed.iter().any(|new| new.cluster == place.cluster) {
            forecast.withdraw(place, work, Some(binding));
        }
    }
}

/// The rollout, if it keeps the latest revision from every cluster that lacks it until someone acts.
async fn stopped_rollout<'a>(
    judge: &Evaluator<'_>,
    latest: &'a RenderInput<'a>,
    forecast: &mut Forecast,
) -> Result<Option<Staging<'a>>, keelson_interpreter::Error> {
    let Some(strategy) = annotations::rollout_strategy(&latest.binding.metadata) else { return Ok(None) };
    let mut staging = judge.pipeline().stage(latest).await?;
    let cause = match staging.rollout.phase {
        Phase::Complete => None,
        Phase::Halted | Phase::RolledBack => Some("its rollout has stopped".into()),
        Phase::Progressing => judge.fault_of_strategy(strategy),
    };
    let Some(cause) = cause else { return Ok(None) };
    forecast.note(ObjectId::of(&latest.template), format!("Only its replicas can change, because {cause}."));
    recall(judge, latest.binding).into_iter().for_each(|(digest, revision)| staging.recall(&digest, revision));
    Ok(Some(staging))
}

async fn place(
    judge: &Evaluator<'_>,
    input: &RenderInput<'_>,
    post: &Target,
    forecast: &mut Forecast,
) -> Option<Place> {
    let (binding, name, id) = (input.binding, post.name(), ObjectId::of(&input.template));
    if failover::taint_deadline(&binding.spec, &post.cluster) != Deadline::Never {
        forecast.note(id.clone(), format!("A NoExecute taint may evict it from {name}, which this plan leaves out."));
    }
    let rendered = match judge.pipeline().draft(input, post.replicas, &post.cluster).await {
        Ok(RenderedManifest { object, applied }) => {
            let (place, mut work) = slot(judge, name, &object);
            let outcome = render::for_binding(&mut work, binding, name, object, &applied);
            outcome.map(|()| (place, work)).map_err(|error| error.to_string())
        }
        Err(RenderError::Override(error)) => Err(error.to_string()),
        Err(RenderError::Interpreter(error)) => {
            forecast.give_up(id, &error);
            return None;
        }
    };
    let (place, work) =
        rendered.inspect_err(|fault| forecast.note(id.clone(), format!("{name} keeps what it has: {fault}"))).ok()?;
    if binding::is_suspended(&binding.spec, name) {
        forecast.note(id, format!("Dispatching to {name} is suspended, so nothing is created or changed there."));
    } else {
        forecast.place(place.clone(), &work, annotations::rollout_strategy(&binding.metadata));
    }
    Some(place)
}

/// Where an object goes, and its Work as far as it has one.
pub(super) fn slot(judge: &Evaluator, cluster: &str, object: &Value) -> (Place, Work) {
    let place = Place { cluster: cluster.into(), object: Address::of(object) };
    let name = names::work_names(&ObjectId::of(object)).swap_remove(0);
    let mut work =
        judge.world.works.get(&place).map_or_else(|| Work::new(&name, Default::default()), |it| Work::clone(it));
    work.metadata.namespace = Some(names::execution_namespace(cluster));
    render::ensure_id_and_finalizer(&mut work.metadata, &name);
    (place, work)
}

impl Forecast {
    pub(super) fn place(&mut self, place: Place, work: &Work, strategy: Option<&str>) {
        if let Some(manifest) = work.spec.workload.manifests.first().and_then(|manifest| manifest.parse().ok()) {
            self.copies.insert(place, PlannedCopy::Placed { manifest, strategy: strategy.map(Into::into) });
        }
    }

    pub(super) fn withdraw(&mut self, place: &Place, work: &Work, binding: Option<&ResourceBinding>) {
        let asked =
            [work.spec.preserve_resources_on_deletion, binding.and_then(|it| it.spec.preserve_resources_on_deletion)];
        self.copies.insert(
            place.clone(),
            if asked.contains(&Some(true)) { PlannedCopy::Released } else { PlannedCopy::Withdrawn },
        );
    }
}
