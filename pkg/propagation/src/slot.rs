//! Chooses the name of an object's Work in an execution namespace.

use std::sync::Arc;

use keelson_api::{keys::finalizer, work::Work};
use keelson_core::{
    object::{
        ObjectId,
        meta::MetaExt,
        names::{execution_namespace, work_names},
    },
    removal::RemovalRecord,
    work::render,
};
use keelson_runtime::Key;
use keelson_state::HubView;

use crate::{Error, Write, new_id};

/// A name for a Work, and the Work that has it now.
pub(crate) struct WorkSlot {
    pub(crate) key: Key,
    pub(crate) stored: Option<Arc<Work>>,
}

impl WorkSlot {
    /// The Work that holds the object already, or else the first of its possible names that is free.
    pub(crate) fn find(view: &dyn HubView, cluster: &str, object: &ObjectId) -> Result<Self, Error> {
        let namespace = execution_namespace(cluster);
        let mut first_free = None;
        for name in work_names(object) {
            let key = Key::new(&namespace, &name);
            match view.works().get(&key) {
                Some(work) if render::object_of(&work).is_some_and(|held| held.same_object(object)) => {
                    return Ok(Self { key, stored: Some(work) });
                }
                Some(_) => {}
                None => first_free = first_free.or(Some(key)),
            }
        }
        first_free.map(|key| Self { key, stored: None }).ok_or(Error::NoFreeWorkName)
    }

    /// Ends a deleted Work that its member holds on to for a kept copy, so that a new Work can take that copy up.
    pub(crate) fn take_up_kept_copy(&self) -> Option<Write> {
        let stored = self.stored.as_ref()?;
        let meta = &stored.metadata;
        let is_held =
            meta.is_deleting() && meta.has_finalizer(finalizer::WORK) && RemovalRecord::of_held(meta).is_some();
        is_held.then(|| Write::AbandonWork(stored.clone()))
    }

    /// A copy of the stored Work, or a blank one, to render into.
    pub(crate) fn editable_work(&self) -> Result<Work, Error> {
        let mut work = match self.stored.as_deref() {
            Some(stored) if stored.metadata.is_deleting() => return Err(Error::Waiting("its earlier Work to go")),
            Some(stored) => stored.clone(),
            None => Work::new(self.key.name(), Default::default()),
        };
        work.metadata.namespace = Some(self.key.namespace().into());
        RemovalRecord::clear(&mut work.metadata);
        render::ensure_id_and_finalizer(&mut work.metadata, &new_id());
        Ok(work)
    }

    /// `None` if the Work is stored like this already.
    pub(crate) fn write(&self, work: Work) -> Option<Write> {
        (self.stored.as_deref() != Some(&work))
            .then(|| Write::Work { is_new: self.stored.is_none(), work: work.into() })
    }
}
