//! Index keys of the templates of one kind.

use keelson_api::policy::ResourceSelector;
use keelson_core::object::{Gvk, ObjectId};
use keelson_runtime::{Key, cache::IndexKey};

use super::unversioned;
use crate::Template;

pub fn in_namespace(namespace: &str) -> IndexKey<Template> {
    IndexKey::new(format!("in {namespace}"))
}

/// Templates of this name, in any namespace.
pub fn named(name: &str) -> IndexKey<Template> {
    IndexKey::new(format!("named {name}"))
}

fn labelled((key, value): (&String, &String)) -> IndexKey<Template> {
    IndexKey::new(format!("label {key}={value}"))
}

/// Templates with a label that the selector requires. `None` if it selects by name, or requires no label.
pub fn with_required_label(selector: &ResourceSelector) -> Option<IndexKey<Template>> {
    if !selector.name.is_empty() {
        return None;
    }
    selector.label_selector.as_ref()?.match_labels.first_key_value().map(labelled)
}

pub fn claimed_by(policy: &Key) -> IndexKey<Template> {
    IndexKey::new(format!("claim {policy}"))
}

/// HorizontalPodAutoscalers that scale the workload.
pub fn scaling(workload: &ObjectId) -> IndexKey<Template> {
    IndexKey::new(format!("scales {}", unversioned(&workload.gvk, &workload.namespace, &workload.name)))
}

/// Envelopes that hold an object of the kind. An empty name finds any.
pub fn holding(gvk: &Gvk, name: &str) -> IndexKey<Template> {
    IndexKey::new(format!("holds {}", unversioned(gvk, "", name)))
}

pub(crate) fn index_keys(template: &Template) -> Vec<IndexKey<Template>> {
    let key = template.object.key();
    let mut keys = vec![in_namespace(key.namespace()), named(key.name())];
    keys.extend(template.policy.as_ref().map(claimed_by));
    keys.extend(template.labels.iter().map(labelled));
    keys.extend(template.scale_target.as_deref().map(scaling));
    keys.extend(template.enveloped.iter().flat_map(|id| [holding(&id.gvk, ""), holding(&id.gvk, &id.name)]));
    keys
}
