//! The namespace controller's part of a forecast.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Namespace;
use keelson_core::{
    object::{
        ObjectId,
        meta::{self, MetaExt},
    },
    overrides,
    work::render,
};
use serde_json::Value;

use super::{Forecast, PlannedCopy, copies::slot};
use crate::{
    judge::Evaluator,
    reader::gvk_of,
    world::{Address, Place},
};

pub(super) fn render_all(judge: &Evaluator, forecast: &mut Forecast) {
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
                Some(placed @ PlannedCopy::Placed { .. }) => {
                    forecast.copies.insert(place, placed);
                    continue;
                }
                Some(_) => render::remove_binding_marks(&mut work),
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
    spare_nothing_inside(forecast);
}

/// A copy that its Work lets go of still goes with its namespace.
fn spare_nothing_inside(forecast: &mut Forecast) {
    let is_doomed = |place: &&Place| {
        let object = Address::new(&gvk_of::<Namespace>(), "", &place.object.namespace);
        forecast.copies.get(&Place { cluster: place.cluster.clone(), object }) == Some(&PlannedCopy::Withdrawn)
    };
    let released = forecast.copies.iter().filter(|(_, fate)| **fate == PlannedCopy::Released).map(|(place, _)| place);
    let doomed: Vec<_> = released.filter(is_doomed).map(|place| (place.clone(), PlannedCopy::Withdrawn)).collect();
    forecast.copies.extend(doomed);
}
