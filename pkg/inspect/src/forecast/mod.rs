//! Where the controllers would take a World, if nothing else happened.
//!
//! It stops short of what takes time or news from a member: evictions, and the pace of a rollout.

mod binding;
mod copies;
mod namespaces;

use std::collections::{BTreeMap, BTreeSet};

use keelson_api::work::ResourceBinding;
use keelson_core::{
    binding::dependency,
    object::{Gvk, ObjectId},
    work::render,
};
use serde_json::Value;

use crate::{
    Error,
    judge::Evaluator,
    world::{Address, HubSnapshot, Place},
};

#[derive(Default)]
pub(crate) struct Forecast {
    /// A copy that is not here stays as it is.
    pub(crate) copies: BTreeMap<Place, PlannedCopy>,
    /// By their templates.
    pub(crate) bindings: BTreeMap<Address, ResourceBinding>,
    pub(crate) notes: BTreeSet<Note>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum PlannedCopy {
    Placed {
        manifest: Value,
        strategy: Option<String>,
    },
    Withdrawn,
    /// Its Work goes, and it stays in the member.
    Released,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Note {
    pub(crate) object: ObjectId,
    pub(crate) text: String,
    /// Whether an interpreter failed, so that what becomes of the object can't be told.
    pub(crate) is_unknown: bool,
}

impl Forecast {
    /// Reads the kinds of template that turn out to matter.
    pub(crate) async fn of(world: &mut HubSnapshot<'_>) -> Result<Self, Error> {
        let mut wanted = named_kinds(&Evaluator::new(world)?);
        world.read_kinds(&wanted).await?;
        loop {
            let (judge, mut forecast) = (Evaluator::new(world)?, Self::default());
            let cases = binding::govern_all(&judge, &mut forecast).await;
            let needed = cases.iter().flat_map(|case| case.binding.iter().flat_map(dependency::listed));
            wanted.extend(needed.map(|it| Gvk::new(&it.api_version, &it.kind)));
            wanted.retain(|gvk| !world.settings.scope.skips_kind(gvk));
            let mut is_complete = true;
            for gvk in &wanted {
                is_complete &= world.has_read(gvk) || world.hub.served(gvk)?.is_none();
            }
            if is_complete {
                let templates = binding::follow_parents(cases, &mut forecast);
                copies::render_all(&judge, &templates, &mut forecast).await;
                namespaces::render_all(&judge, &mut forecast);
                return Ok(forecast);
            }
            drop(judge);
            world.read_kinds(&wanted).await?;
        }
    }

    fn note(&mut self, object: ObjectId, text: impl Into<String>) {
        self.notes.insert(Note { object, text: text.into(), is_unknown: false });
    }

    fn give_up(&mut self, object: ObjectId, error: &impl ToString) {
        self.notes.insert(Note { object, text: error.to_string(), is_unknown: true });
    }
}

fn named_kinds(judge: &Evaluator) -> BTreeSet<Gvk> {
    let selectors = judge.policies.by_key.values().flat_map(|policy| &policy.spec.resource_selectors);
    let mut kinds: BTreeSet<_> = selectors.map(|it| Gvk::new(&it.api_version, &it.kind)).collect();
    for binding in judge.world.bindings.values() {
        kinds.insert(ObjectId::from(&binding.spec.resource).gvk);
        kinds.extend(dependency::listed(binding).iter().map(|it| Gvk::new(&it.api_version, &it.kind)));
    }
    let bound = judge.world.works.iter().filter(|(_, work)| render::binding_id(&work.metadata).is_some());
    let orphans = bound.filter(|(place, _)| !judge.world.bindings.contains_key(&place.object));
    kinds.extend(orphans.filter_map(|(_, work)| Some(render::object_of(work)?.gvk)));
    kinds.retain(|gvk| !judge.world.settings.scope.skips_kind(gvk));
    kinds
}
