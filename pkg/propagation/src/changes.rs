//! What a stage wants done to the hub, as data.

use std::sync::Arc;

use async_trait::async_trait;
use futures::{StreamExt, stream};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_api::{
    rollout::RolloutRevision,
    strategy::Release,
    work::{BindingStatus, ResourceBinding, Work},
};
use keelson_core::{
    object::{ObjectId, meta::MetaExt},
    schedule::Outcome,
};
use keelson_runtime::controller::ReconcileFailure;
use keelson_state::{ScheduleDecision, events::Event};
use serde_json::Value;

use crate::Error;

/// How many writes for one object are under way at once.
pub(crate) const WRITES_AT_ONCE: usize = 16;

/// One write to the hub. An update fails with a conflict unless the hub still has the version that it was made from, and
/// a deletion unless the object has the same UID.
#[derive(Debug)]
pub enum Write {
    /// Changes the labels and annotations by which a policy claims a template.
    TemplateMetadata {
        id: ObjectId,
        old: Box<ObjectMeta>,
        new: Box<ObjectMeta>,
    },
    /// Holds the whole template, with its new status.
    TemplateStatus(Value),
    /// Creates a binding, or updates all but its status. `old` may equal `new`, to record a `decision` that stands.
    Binding {
        old: Option<Arc<ResourceBinding>>,
        new: Box<ResourceBinding>,
        decision: Option<ScheduleDecision>,
    },
    BindingStatus {
        binding: Arc<ResourceBinding>,
        status: BindingStatus,
    },
    DeleteBinding(Arc<ResourceBinding>),
    /// Creates a Work, or replaces all but its status.
    Work {
        is_new: bool,
        work: Box<Work>,
    },
    /// Deletes a Work, and so its copy in the member. It is first updated to `marked`, if that differs.
    DeleteWork {
        work: Arc<Work>,
        marked: Box<Work>,
    },
    /// Takes the finalizer off a deleted Work, and so leaves its copy as it is.
    AbandonWork(Arc<Work>),
    /// Creates a revision, after deleting the `damaged` one that has its name.
    Revision {
        damaged: Option<Arc<RolloutRevision>>,
        new: Box<RolloutRevision>,
    },
    /// Replaces a revision, at the resourceVersion that this has.
    ReplaceRevision(Box<RolloutRevision>),
    DeleteRevision(Arc<RolloutRevision>),
    Release {
        is_new: bool,
        release: Box<Release>,
    },
    DeleteRelease(Arc<Release>),
}

/// The hub's response to a write, for the kinds that a later stage goes on with.
#[derive(Debug, Default)]
pub enum Stored {
    #[default]
    Nothing,
    Template(Value),
    Binding(Arc<ResourceBinding>),
}

/// Carries out writes and records events: on a real hub, or on a snapshot.
#[async_trait]
pub trait HubWriter: Send + Sync {
    async fn write(&self, write: Write) -> Result<Stored, Error>;
    fn record(&self, event: &Event);
}

/// The result of a stage. The default is to do nothing.
#[derive(Debug, Default)]
#[must_use]
pub struct Changes {
    /// These don't depend on each other, and are sent together.
    pub writes: Vec<Write>,
    /// Recorded whatever comes of the writes.
    pub events: Vec<Event>,
    /// Recorded once every write has succeeded.
    pub on_success: Vec<Event>,
    /// Recorded, with the cause added to its message, if a write fails for a reason that won't pass by itself.
    pub on_failure: Option<Event>,
}

impl From<Write> for Changes {
    fn from(write: Write) -> Self {
        Self { writes: vec![write], ..Default::default() }
    }
}

impl Changes {
    /// The outcome of the scheduling that these changes store, if they store one.
    pub fn outcome(&self) -> Option<&Outcome> {
        self.writes.iter().find_map(|write| match write {
            Write::Binding { decision, .. } => Some(&decision.as_ref()?.outcome),
            _ => None,
        })
    }

    /// Tries every write. Returns the first failure, or else the response to the last write.
    pub async fn apply(self, writer: &dyn HubWriter) -> Result<Stored, Error> {
        self.events.iter().for_each(|event| writer.record(event));
        let writes: Vec<_> = self.writes.into_iter().map(|write| writer.write(write)).collect();
        let responses: Vec<_> = stream::iter(writes).buffered(WRITES_AT_ONCE).collect().await;
        let outcome = responses.into_iter().try_fold(Stored::Nothing, |_, response| response);
        match &outcome {
            Ok(stored) => {
                for mut event in self.on_success {
                    if let Stored::Binding(binding) = stored {
                        event.set_binding_uid(binding.metadata.uid());
                    }
                    writer.record(&event);
                }
            }
            Err(error) if error.is_transient() => {}
            Err(error) => {
                if let Some(event) = self.on_failure {
                    writer.record(&Event { message: format!("{}: {error}", event.message), ..event });
                }
            }
        }
        outcome
    }
}
