//! The hub's answers to a push executor's questions.

use keelson_api::{config::DependentObjectReference, work::Work};
use keelson_core::{
    binding,
    binding::dependency,
    object::{Gvk, ObjectId, meta::MetaExt, names::execution_namespace, selector::Selectable},
    policy::claim,
    work::render,
};
use keelson_runtime::Key;
use serde_json::Value;

use crate::{
    execution::{DependencyGate, is_reported},
    hub::{Hub, index, is_deleting},
    kinds::Kind,
};

impl DependencyGate for Hub {
    fn is_leaving(&self, cluster: &str) -> bool {
        self.cluster(cluster).is_some_and(|cluster| cluster.metadata.is_deleting())
    }

    fn awaits_dependencies(&self, cluster: &str, work: &Work) -> bool {
        let parent = render::binding_of(&work.metadata)
            .and_then(|(namespace, name)| self.caches.bindings.get(&Key::new(namespace, name)));
        let Some(parent) = parent.filter(|parent| parent.spec.clusters.iter().any(|target| target.name == cluster))
        else {
            return false;
        };
        let is_pending = |template: &Value| {
            dependency::needs(&parent, &Selectable::of(template)) && self.is_underway(template, cluster)
        };
        dependency::listed(&parent)
            .iter()
            .any(|needed| self.candidates(needed).is_none_or(|all| all.iter().any(is_pending)))
    }
}

impl Hub {
    /// `None` while the kind is still being listed.
    fn candidates(&self, needed: &DependentObjectReference) -> Option<Vec<Value>> {
        let gvk = Gvk::new(&needed.api_version, &needed.kind);
        let gvk = self.better_version(&gvk).filter(|better| self.names_kind(better)).unwrap_or(gvk);
        if !self.names_kind(&gvk) {
            return Some(Vec::new());
        }
        let templates = match &*self.templates.get(&gvk) {
            Kind::Pending => return None,
            Kind::Watched(_, store) if needed.name.is_empty() => store.find(&index::in_namespace(&needed.namespace)),
            Kind::Watched(_, store) => store.get(&Key::new(&needed.namespace, &needed.name)).into_iter().collect(),
            _ => Vec::new(),
        };
        Some(templates.iter().filter_map(|template| template.object.parse().ok()).collect())
    }

    /// Whether the template's latest edit is on its way to the cluster. One that has failed or is suspended is not.
    fn is_underway(&self, template: &Value, cluster: &str) -> bool {
        if is_deleting(template) || self.options.scope.skips_object(template) {
            return false;
        }
        let bound = self
            .binding_of(&ObjectId::of(template))
            .filter(|bound| binding::is_current(bound, template, &claim::fingerprint(template)));
        let Some((rendering, bound)) = bound.and_then(|bound| Some((self.progress.rendering(&bound)?, bound))) else {
            return true;
        };
        if rendering.failures.iter().any(|(failed, _)| failed == cluster) || binding::is_suspended(&bound.spec, cluster)
        {
            return false;
        }
        let namespace = Some(execution_namespace(cluster));
        let works = self.works_of(&Key::of(&*bound), Some(&bound));
        !rendering.is_current || !works.iter().any(|work| work.metadata.namespace == namespace && is_reported(work))
    }
}
