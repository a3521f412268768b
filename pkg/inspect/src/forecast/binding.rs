//! The detector's and the scheduler's part of a forecast.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use keelson_api::work::ResourceBinding;
use keelson_core::{
    binding,
    binding::dependency,
    object::{
        ObjectExt, ObjectId,
        meta::{self, MetaExt},
        names,
        selector::Selectable,
    },
    policy::{
        annotations,
        claim::{self, ClaimDecision, Policy},
    },
    rollout::{
        Rollout,
        revision::{self, Revision},
    },
    schedule::{self, ClusterInfo, Fleet, Outcome},
    work::render,
};
use keelson_propagation::{RenderInput, Subject};
use keelson_runtime::Key;
use serde_json::{Value, json};

use super::Forecast;
use crate::{
    judge::Evaluator,
    world::{Address, Place},
};

/// One UID for each way in which a tie between clusters can fall.
const UIDS: [&str; 2] = ["a", "b"];

/// One template.
pub(super) struct Case<'a> {
    /// With its claim.
    template: Value,
    fingerprint: String,
    policy: Option<&'a Policy>,
    is_active: bool,
    pub(super) binding: Option<ResourceBinding>,
    /// Whether the detector leaves it alone.
    is_skipped: bool,
}

impl Case<'_> {
    fn subject(&self) -> Subject<'_> {
        let Self { template, fingerprint, policy, is_active, .. } = self;
        Subject { template, fingerprint, policy: *policy, is_active: *is_active }
    }
}

fn blank(template: &ObjectId) -> ResourceBinding {
    let name = names::binding_names(template).pop().unwrap_or_default();
    let mut binding = ResourceBinding::new(&name, Default::default());
    binding.metadata.namespace = Some(template.namespace.clone()).filter(|namespace| !namespace.is_empty());
    binding::ensure_id_and_finalizer(&mut binding.metadata, &name);
    binding
}

pub(super) async fn govern_all<'a>(judge: &'a Evaluator<'_>, forecast: &mut Forecast) -> Vec<Case<'a>> {
    let (world, fleet, mut cases) = (judge.world, judge.fleet(), Vec::new());
    for (address, template) in &world.objects {
        let is_going = |object: &Value| meta::of(object).is_deleting();
        let owner_differs = |it: &ResourceBinding| it.metadata.controller().is_some_and(|it| it.uid != template.uid());
        let old = world.bindings.get(address).filter(|it| !it.metadata.is_deleting() && !owner_differs(it));
        if is_going(template) || world.namespace(&address.namespace).is_some_and(is_going) {
            continue;
        }
        let (fingerprint, binding) = (claim::fingerprint(template), old.cloned());
        let is_skipped = world.settings.scope.skips_object(template);
        let mut case =
            Case { template: template.clone(), fingerprint, policy: None, is_active: false, binding, is_skipped };
        if !is_skipped
            && world.is_in_focus(address)
            && let Err(error) = govern(judge, &fleet, &mut case, forecast).await
        {
            forecast.give_up(ObjectId::of(template), &error);
            (case.binding, case.is_skipped) = (old.cloned(), true);
        }
        cases.push(case);
    }
    cases
}

async fn govern<'a>(
    judge: &'a Evaluator<'_>,
    fleet: &Fleet<'_>,
    case: &mut Case<'a>,
    forecast: &mut Forecast,
) -> Result<(), keelson_interpreter::Error> {
    let (pipeline, settings, id) = (judge.pipeline(), judge.world.settings, ObjectId::of(&case.template));
    let ClaimDecision { choice, marked, is_active, obstacle } =
        judge.rule(&case.template, &case.fingerprint, case.binding.as_ref());
    (case.policy, case.is_active, case.template["metadata"]) = (choice.policy(), is_active, json!(marked));
    obstacle.into_iter().for_each(|obstacle| forecast.note(id.clone(), obstacle));
    let is_new = case.binding.is_none();
    let mut binding = match case.binding.take() {
        Some(binding) => binding,
        None if is_active => {
            let place = |cluster: &ClusterInfo| Place { cluster: cluster.name().into(), object: (&id).into() };
            let works = fleet.clusters.iter().filter_map(|cluster| judge.world.works.get(&place(cluster)));
            let orphans: Vec<_> = works.filter(|work| render::binding_id(&work.metadata).is_some()).cloned().collect();
            let mut binding = blank(&id);
            binding.spec.clusters = pipeline.former_targets(&orphans).await?;
            binding
        }
        None => return Ok(()),
    };
    let mut revisions = recall(judge, &binding);
    let kept = |revisions: &BTreeMap<_, Revision>| revisions.values().cloned().collect::<Vec<_>>();
    pipeline.govern(&mut binding, case.subject(), &kept(&revisions)).await.map_err(|it| it.error)?;
    // Once a rollout is over, only the revision before it keeps its dependencies.
    if binding.spec.propagate_deps && !revisions.is_empty() {
        let input = RenderInput::new(&binding, Cow::Borrowed(&case.template), judge.overrides_for(&case.template));
        let rollout = pipeline.stage(&input).await?.rollout;
        let is_staged = annotations::rollout_strategy(&binding.metadata).is_some();
        revisions.retain(|digest, _| is_staged && rollout.revisions().contains(digest.as_str()));
        pipeline.govern(&mut binding, case.subject(), &kept(&revisions)).await.map_err(|it| it.error)?;
    }
    if schedule::is_for_scheduler(&binding, &settings.scheduler_name) {
        if is_new && has_tie(&binding, fleet, settings.scheduling()) {
            forecast
                .note(id.clone(), "Clusters tie for a replica. Its UID will decide, so the shares may differ by one.");
        }
        let outcome = schedule::schedule_in_place(&mut binding, fleet, settings.scheduling());
        if outcome != Outcome::Placed {
            forecast.note(id, outcome.condition().message);
        }
    }
    case.binding = Some(binding);
    Ok(())
}

fn has_tie(binding: &ResourceBinding, fleet: &Fleet, settings: schedule::Settings) -> bool {
    let [one, other] = UIDS.map(|uid| {
        let mut binding = binding.clone();
        binding.spec.resource.uid = uid.into();
        schedule::schedule(&binding, fleet, settings).clusters
    });
    one != other
}

pub(super) fn recall(judge: &Evaluator, binding: &ResourceBinding) -> BTreeMap<String, Revision> {
    let (world, rollout) = (judge.world, Rollout::read(&binding.metadata));
    let read = |digest: &str| {
        let (namespace, name) = revision::location(&binding.metadata, digest, &world.settings.system_namespace);
        let stored = world.revisions.get(&Key::new(namespace, &name))?;
        Some((digest.into(), Revision::from_object(stored, &binding.metadata, digest)?))
    };
    rollout.iter().flat_map(Rollout::revisions).filter_map(read).collect()
}

/// Gives the forecast its bindings, and returns their templates.
pub(super) fn follow_parents(cases: Vec<Case>, forecast: &mut Forecast) -> BTreeMap<Address, Value> {
    let all: Vec<_> =
        cases.iter().filter_map(|case| case.binding.clone()).filter(|it| it.spec.propagate_deps).collect();
    // By what they need. With no name, that is anything of a kind that has the right labels.
    let mut needy = BTreeMap::<_, BTreeSet<usize>>::new();
    for (index, parent) in all.iter().enumerate() {
        for needed in dependency::listed(parent) {
            needy.entry((needed.kind, needed.name)).or_default().insert(index);
        }
    }
    let mut templates = BTreeMap::new();
    for mut case in cases {
        let (object, mut binding) = (Selectable::of(&case.template), case.binding.take());
        if !case.is_skipped {
            let near = [object.name, ""].map(|name| needy.get(&(object.kind.into(), name.into())));
            let near: BTreeSet<_> = near.into_iter().flatten().flatten().collect();
            let mut parents: Vec<_> = near.into_iter().map(|&index| &all[index]).collect();
            parents.retain(|parent| dependency::needs(parent, &object));
            if binding.is_some() || !parents.is_empty() {
                case.subject().follow(binding.get_or_insert_with(|| blank(&ObjectId::of(&case.template))), &parents);
            }
        }
        if let Some(binding) = binding {
            forecast.bindings.insert(Address::of(&case.template), binding);
            templates.insert(Address::of(&case.template), case.template);
        }
    }
    templates
}
