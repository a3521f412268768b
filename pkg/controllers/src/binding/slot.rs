//! Where an object's Work goes in an execution namespace.

use std::sync::Arc;

use keelson_api::work::Work;
use keelson_core::{
    object::{
        ObjectId,
        meta::MetaExt,
        names::{execution_namespace, work_names},
    },
    work::render,
};
use keelson_runtime::{Key, api::Part};

use crate::{
    error::ReconcileError,
    hub::{Hub, fresh_id},
};

pub(crate) struct Slot {
    pub(crate) key: Key,
    pub(crate) stored: Option<Arc<Work>>,
}

impl Slot {
    /// The Work that holds the object already, else the first name that is free.
    pub(crate) fn find(hub: &Hub, cluster: &str, object: &ObjectId) -> Result<Self, ReconcileError> {
        let namespace = execution_namespace(cluster);
        let keys = work_names(object).into_iter().map(|name| Key::new(&namespace, &name));
        let mut slots: Vec<Self> = keys.map(|key| Self { stored: hub.caches.works.get(&key), key }).collect();
        let holds_it = |slot: &Self| {
            slot.stored.as_deref().and_then(render::object_of).is_some_and(|held| held.same_object(object))
        };
        let index = slots.iter().position(holds_it).or_else(|| slots.iter().position(|slot| slot.stored.is_none()));
        index
            .map(|index| slots.swap_remove(index))
            .ok_or_else(|| ReconcileError::Failed("other Works have taken every name that its Work could have".into()))
    }

    /// The Work to edit and then [`store`](Self::store).
    pub(crate) fn draft(&self) -> Result<Work, ReconcileError> {
        let mut work = match self.stored.as_deref() {
            Some(old) if old.metadata.is_deleting() => {
                return Err(ReconcileError::Waiting("its earlier Work to go".into()));
            }
            Some(old) => old.clone(),
            None => Work::new(self.key.name(), Default::default()),
        };
        work.metadata.namespace = Some(self.key.namespace().into());
        render::ensure_id_and_finalizer(&mut work.metadata, &fresh_id());
        Ok(work)
    }

    /// Writes the Work unless it is stored like this already.
    pub(crate) async fn store(&self, hub: &Hub, mut work: Work) -> Result<(), ReconcileError> {
        match self.stored.as_deref() {
            Some(old) if *old == work => {}
            Some(_) => {
                // One blank entry ends the server's tracking of field owners, which is a third of what each of the status
                // writes that follow an edit would cost it. A creation can't opt out.
                (work.metadata.managed_fields, work.status) = (Some(vec![Default::default()]), None);
                // Not a merge patch, which would drop every null from the manifest.
                hub.caches.works.replace(&self.key, Part::Main, &work).await?;
            }
            None => drop(hub.caches.works.create(self.key.namespace(), &work).await?),
        }
        Ok(())
    }
}
