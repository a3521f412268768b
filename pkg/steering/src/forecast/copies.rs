//! The binding and namespace controllers' part of a forecast.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use k8s_openapi::api::core::v1::Namespace;
use keelson_api::work::{ResourceBinding, TargetCluster, Work};
use keelson_core::{
    annotations, binding, claim, failover,
    meta::{self, MetaExt},
    names,
    object::ObjectId,
    overrides, render,
    rollout::Phase,
};
use keelson_pipeline::{Draft, DraftError, Recipe};
use serde_json::Value;

use super::{Fate, Forecast};
use crate::{
    judge::Judge,
    reader::gvk_of,
    world::{Address, Place},
};

type Holdings<'a> = Vec<(&'a Place, &'a Work)>;

pub(super) async fn render_all(judge: &Judge<'_>, templates: &BTreeMap<Address, Value>, forecast: &mut Forecast) {
    let world = judge.world;
    let ids = world.bindings.iter().filter_map(|(template, it)| Some((binding::id(&it.metadata)?, template)));
    let (template_of, mut holdings) = (HashMap::<_, _>::from_iter(ids), BTreeMap::<_, Holdings>::new());
    for (place, work) in world.works.iter().filter(|(_, work)| !work.metadata.is_deleting()) {
        if let Some(id) = render::binding_id(&work.metadata) {
            holdings.entry(template_of.get(id).copied().unwrap_or(&place.object)).or_default().push((place, work));
        }
    }
    let bindings = std::mem::take(&mut forecast.bindings);
    for (address, binding) in &bindings {
        let held = holdings.remove(address).unwrap_or_default();
        if world.is_in_focus(address) || world.bindings.get(address).is_none_or(|old| old.spec != binding.spec) {
            render_one(judge, binding, &templates[address], &held, forecast).await;
        }
    }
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
    render_namespaces(judge, forecast);
}

async fn render_one(
    judge: &Judge<'_>,
    binding: &ResourceBinding,
    template: &Value,
    held: &Holdings<'_>,
    forecast: &mut Forecast,
) {
    let (id, when) = (ObjectId::of(template), judge.world.settings.when_no_cluster_fits);
    let mut placed = Vec::new();
    if binding::is_current(binding, template, &claim::fingerprint(template)) {
        let recipe = Recipe::new(binding, Cow::Borrowed(template), judge.overrides_for(template));
        let is_holding = |cluster: &str| held.iter().any(|(place, _)| place.cluster == cluster);
        let is_stopped = is_stopped(judge, &recipe, forecast).await;
        for target in failover::recipients(&binding.spec, is_holding, when) {
            if !(is_stopped && is_holding(&target.name)) {
                placed.extend(place(judge, &recipe, &target, forecast).await);
            }
        }
    } else if claim::Claim::read(&binding.metadata).is_none() && !held.is_empty() {
        forecast.note(id, "No policy selects it, so its copies stay as they are.");
    }
    let holding: Vec<_> = held.iter().map(|(place, _)| place.cluster.as_str()).collect();
    let dropped = binding::dropped(binding, &holding, !placed.is_empty(), when);
    for (place, work) in held.iter().filter(|(place, _)| !placed.contains(*place)) {
        if dropped.contains(&place.cluster.as_str()) || placed.iter().any(|new| new.cluster == place.cluster) {
            forecast.withdraw(place, work, Some(binding));
        }
    }
}

/// Whether a rollout keeps the latest revision from every cluster that lacks it, until someone acts.
async fn is_stopped(judge: &Judge<'_>, recipe: &Recipe<'_>, forecast: &mut Forecast) -> bool {
    let Some(strategy) = annotations::rollout_strategy(&recipe.binding.metadata) else { return false };
    let id = ObjectId::of(&recipe.template);
    let rollout = match judge.pipeline().stage(recipe).await {
        Ok(staging) => staging.rollout,
        Err(error) => {
            forecast.give_up(id, &error);
            return true;
        }
    };
    let cause = match rollout.phase {
        Phase::Complete => None,
        Phase::Halted | Phase::RolledBack => Some("its rollout has stopped".into()),
        Phase::Progressing => judge.fault_of_strategy(strategy),
    };
    cause.inspect(|cause| forecast.note(id, format!("Only its replicas can change, because {cause}."))).is_some()
}

async fn place(
    judge: &Judge<'_>,
    recipe: &Recipe<'_>,
    target: &TargetCluster,
    forecast: &mut Forecast,
) -> Option<Place> {
    let (binding, name, id) = (recipe.binding, &target.name, ObjectId::of(&recipe.template));
    let rendered = match judge.pipeline().draft(recipe, target.replicas, judge.cluster(name)?).await {
        Ok(Draft { object, applied }) => {
            let (place, mut work) = slot(judge, name, &object);
            let outcome = render::for_binding(&mut work, binding, name, object, &applied);
            outcome.map(|()| (place, work)).map_err(|error| error.to_string())
        }
        Err(DraftError::Override(error)) => Err(error.to_string()),
        Err(DraftError::Interpreter(error)) => {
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
fn slot(judge: &Judge, cluster: &str, object: &Value) -> (Place, Work) {
    let place = Place { cluster: cluster.into(), object: Address::of(object) };
    let name = names::work_names(&ObjectId::of(object)).swap_remove(0);
    let mut work =
        judge.world.works.get(&place).map_or_else(|| Work::new(&name, Default::default()), |it| Work::clone(it));
    work.metadata.namespace = Some(names::execution_namespace(cluster));
    render::admit(&mut work.metadata, &name);
    (place, work)
}

fn render_namespaces(judge: &Judge, forecast: &mut Forecast) {
    let world = judge.world;
    for (place, work) in world.works.iter().filter(|(place, _)| place.object.is_namespace()) {
        if work.metadata.controller().is_some_and(|it| it.kind == "Namespace")
            && world.namespace(&place.object.name).is_none()
        {
            forecast.withdraw(place, work, None);
        }
    }
    let spreads = |it: &&Value| !meta::of(it).is_deleting() && world.settings.scope.auto_propagates(it);
    for namespace in world.of_kind(&gvk_of::<Namespace>()).filter(spreads).filter(|_| world.settings.syncs_namespaces) {
        let policies = judge.overrides_for(namespace);
        let policies: Vec<_> = policies.iter().map(Arc::as_ref).collect();
        for cluster in judge.clusters().filter_map(|it| judge.cluster(it.metadata.name.as_deref()?)) {
            let name = cluster.metadata.name.as_deref().unwrap_or_default();
            let ((place, mut work), mut object) = (slot(judge, name, namespace), namespace.clone());
            // A binding's Work has the last word, for as long as the binding wants it.
            match forecast.copies.remove(&place) {
                Some(placed @ Fate::Placed { .. }) => {
                    forecast.copies.insert(place, placed);
                    continue;
                }
                Some(_) => render::disown(&mut work),
                None if render::binding_id(&work.metadata).is_some() => continue,
                None => {}
            }
            let rendered =
                overrides::apply(&mut object, &policies, cluster).map_err(|it| it.to_string()).and_then(|applied| {
                    render::for_namespace(&mut work, namespace, object, &applied).map_err(|it| it.to_string())
                });
            match rendered {
                Ok(()) => forecast.place(place, &work, None),
                Err(fault) => forecast.note(ObjectId::of(namespace), format!("{name} keeps what it has: {fault}")),
            }
        }
    }
}

impl Forecast {
    fn place(&mut self, place: Place, work: &Work, strategy: Option<&str>) {
        if let Some(manifest) = work.spec.workload.manifests.first().and_then(|manifest| manifest.parse().ok()) {
            self.copies.insert(place, Fate::Placed { manifest, strategy: strategy.map(Into::into) });
        }
    }

    fn withdraw(&mut self, place: &Place, work: &Work, binding: Option<&ResourceBinding>) {
        let asked =
            [work.spec.preserve_resources_on_deletion, binding.and_then(|it| it.spec.preserve_resources_on_deletion)];
        self.copies.insert(place.clone(), if asked.contains(&Some(true)) { Fate::Released } else { Fate::Withdrawn });
    }
}
