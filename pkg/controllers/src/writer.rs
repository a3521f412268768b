//! Carries out a stage's [`Changes`] on the hub.

use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    sync::Arc,
};

use async_trait::async_trait;
use keelson_api::{
    keys::finalizer,
    work::{ResourceBinding, Work},
};
use keelson_core::object::{ObjectId, meta::MetaExt};
use keelson_propagation::{Changes, Error, HubWriter, Stored, Write, contention};
use keelson_runtime::{Key, api::Part, cache::Store, events::Recorder, patch};
use keelson_state::{HubState, HubView, Progress, Template, events::Event, key_of};
use serde_json::{Value, json};

/// Each response goes into the caches, so the next stage reads what the last one wrote.
#[derive(Clone)]
pub(crate) struct Writer {
    pub(crate) hub: Arc<HubState>,
    pub(crate) progress: Arc<Progress>,
    pub(crate) recorder: Recorder,
    /// Contended bindings take turns here, by the hash of their namespace.
    pub(crate) turns: Arc<[tokio::sync::Mutex<()>; 32]>,
}

#[async_trait]
impl HubWriter for Writer {
    async fn write(&self, write: Write) -> Result<Stored, Error> {
        let hub = &self.hub;
        match write {
            Write::TemplateMetadata { id, old, new } => {
                let difference = patch::between(&json!({"metadata": old}), &json!({"metadata": new}));
                let Some(difference) = difference else { return Ok(Stored::Nothing) };
                let difference = patch::guarded(difference, old.resource_version.as_deref().unwrap_or_default());
                let stored = self.templates(&id)?.patch(&key_of(&id), Part::Main, &difference).await?;
                return Ok(Stored::Template(stored.object.parse()?));
            }
            Write::TemplateStatus(template) => self.write_template_status(&template).await?,
            Write::Binding { old, new, decision } => {
                let stored = self.write_binding(old.clone(), &new).await?;
                if let Some(assumptions) = hub.assumptions() {
                    assumptions.record(old.as_deref(), &stored);
                }
                if let Some(decision) = decision {
                    self.progress.record_decision(&stored, decision);
                }
                return Ok(Stored::Binding(stored));
            }
            Write::BindingStatus { binding, status } => {
                hub.bindings.store(&Key::of(&*binding)).replace_status(&binding.metadata, &status).await?;
            }
            Write::DeleteBinding(binding) => {
                let key = Key::of(&*binding);
                hub.bindings.store(&key).delete(&key, binding.metadata.uid()).await?;
            }
            Write::Work { is_new: true, work } => drop(hub.works.create(&Key::of(&*work), &work).await?),
            Write::Work { is_new: false, mut work } => {
                // One blank entry ends the server's tracking of field owners, which is a third of what each of the status
                // writes that follow an edit would cost it. A creation can't opt out.
                work.metadata.managed_fields = Some(vec![Default::default()]);
                work.status = None;
                // Not a merge patch, which would drop every null from the manifest.
                hub.works.replace(&Key::of(&*work), Part::Main, &work).await?;
            }
            Write::DeleteWork { work, marked } => {
                if *marked != *work {
                    hub.works.update(Part::Main, &work, &marked).await?;
                }
                hub.works.delete(&Key::of(&*work), work.metadata.uid()).await?;
            }
            Write::AbandonWork(work) => {
                let mut abandoned = Work::clone(&work);
                abandoned.metadata.remove_finalizer(finalizer::WORK);
                hub.works.update(Part::Main, &work, &abandoned).await?;
            }
            Write::Revision { damaged, new } => {
                let key = Key::of(&*new);
                if let Some(damaged) = damaged {
                    hub.revisions.delete(&key, damaged.metadata.uid()).await?;
                }
                hub.revisions.create(&key, &new).await?;
            }
            Write::Release { is_new: true, release } => {
                hub.releases.create(&Key::of(&*release), &release).await?;
            }
            Write::Release { is_new: false, release } => {
                hub.releases.replace(&Key::of(&*release), Part::Main, &release).await?;
            }
            Write::DeleteRelease(release) => hub.releases.delete(&Key::of(&*release), release.metadata.uid()).await?,
            Write::ReplaceRevision(revision) => {
                hub.revisions.replace(&Key::of(&*revision), Part::Main, &revision).await?;
            }
            Write::DeleteRevision(revision) => {
                hub.revisions.delete(&Key::of(&*revision), revision.metadata.uid()).await?
            }
        }
        Ok(Stored::Nothing)
    }

    fn record(&self, event: &Event) {
        event.record(&self.recorder);
    }
}

impl Writer {
    pub(crate) async fn apply(&self, changes: Changes) -> Result<Stored, Error> {
        changes.apply(self).await
    }

    fn templates(&self, id: &ObjectId) -> Result<Store<Template>, Error> {
        self.hub.templates.store(&id.gvk).ok_or(Error::Waiting("its kind to be listed"))
    }

    async fn write_template_status(&self, template: &Value) -> Result<(), Error> {
        let id = ObjectId::of(template);
        let store = self.templates(&id)?;
        let key = key_of(&id);
        match store.replace(&key, Part::Status, template).await {
            Ok(_) => Ok(()),
            // Writing the status to the object itself would count as an edit, and so rewrite every copy.
            Err(error) if error.is_not_found() && store.api().get(&key).await?.is_some() => {
                Err(Error::NoStatusSubresource(id.gvk))
            }
            Err(error) => Err(Error::from(error).redacted(template)),
        }
    }

    async fn write_binding(
        &self,
        old: Option<Arc<ResourceBinding>>,
        new: &ResourceBinding,
    ) -> Result<Arc<ResourceBinding>, Error> {
        let key = Key::of(new);
        let store = self.hub.bindings.store(&key);
        let mut _turn = None;
        if contention::is_contended(&*self.hub, old.as_deref(), new) {
            let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(key.namespace());
            _turn = Some(self.turns[hash as usize % self.turns.len()].lock().await);
            contention::confirm(&*self.hub, old.as_deref(), new)?;
        }
        match old {
            Some(old) if *old == *new => Ok(old),
            Some(old) => Ok(store.update(Part::Main, &old, new).await?.unwrap_or(old)),
            None => {
                // One Rust type serves both kinds of binding.
                let mut body = serde_json::to_value(new)?;
                body["kind"] = store.api().resource().kind.as_str().into();
                Ok(store.create(&key, &body).await?)
            }
        }
    }
}
