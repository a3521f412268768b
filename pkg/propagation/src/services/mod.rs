//! Services across clusters. [`keelson_core::services`] draws the flow.

mod collection;
mod dispatch;
mod export;
mod service;

use std::sync::Arc;

use keelson_api::work::Work;
use keelson_core::services::{self, Role, Sharing};
use keelson_runtime::Key;
use keelson_state::{HubView, index};

pub use self::{
    collection::{Collection, Problem, Withdrawal},
    dispatch::{Dispatch, dispatch},
    export::{Export, ImportedSlice, export, export_kind, import_kind},
    service::{bind_service, claim_service, is_shared, service_id, why_unshared},
};
use crate::Write;

fn works_in_role(view: &dyn HubView, sharing: Sharing, service: &Key, role: Role) -> Vec<Arc<Work>> {
    let mut works = view.works().find(&[index::works::of_shared_service(sharing, service)]);
    works.retain(|work| services::parts_of(work).iter().any(|part| part.sharing == sharing && part.role == role));
    works
}

fn deletion(work: Arc<Work>) -> Write {
    Write::DeleteWork { marked: Box::new((*work).clone()), work }
}

/// The Services that a Work helps to share in this way.
pub fn services_of(work: &Work, sharing: Sharing) -> impl Iterator<Item = Key> + use<> {
    let parts = services::parts_of(work).into_iter().filter(move |part| part.sharing == sharing);
    parts.map(|part| Key::new(&part.namespace, &part.name))
}
