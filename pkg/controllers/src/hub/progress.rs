//! What the scheduler and the binding controller have found, kept for the status controller to write in one go.
//!
//! Losing it loses nothing: every binding is looked at again after a restart, and its status waits for that.

use std::time::Duration;

use dashmap::DashMap;
use keelson_api::work::ResourceBinding;
use keelson_core::{object::meta::MetaExt, schedule::Outcome};
use keelson_runtime::Key;
use tokio::time::Instant;

/// Ties a finding to the spec that it was made for.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Revision {
    uid: Box<str>,
    generation: Option<i64>,
}

impl Revision {
    fn of(binding: &ResourceBinding) -> Self {
        Self { uid: binding.metadata.uid().into(), generation: binding.metadata.generation }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Rendering {
    /// Whether the Works were rendered from the template as it is now.
    pub(crate) is_current: bool,
    /// Each cluster whose Work could not be made, and why.
    pub(crate) failures: Vec<(String, String)>,
    /// Whether a rollout has yet to complete.
    pub(crate) is_rolling: bool,
    /// The clusters that it keeps on an earlier revision.
    pub(crate) held: Vec<String>,
}

#[derive(Default)]
struct Notes {
    outcome: Option<(Revision, Outcome)>,
    rendering: Option<(Revision, Rendering)>,
    waiting_since: Option<Instant>,
    held_since: Option<(Revision, Instant)>,
    ownerless_since: Option<Instant>,
}

#[derive(Default)]
pub(crate) struct Progress(DashMap<Key, Notes>);

impl Progress {
    pub(crate) fn note_outcome(&self, binding: &ResourceBinding, outcome: Outcome) {
        self.0.entry(Key::of(binding)).or_default().outcome = Some((Revision::of(binding), outcome));
    }

    pub(crate) fn note_rendering(&self, binding: &ResourceBinding, rendering: Rendering) {
        self.0.entry(Key::of(binding)).or_default().rendering = Some((Revision::of(binding), rendering));
    }

    pub(crate) fn outcome(&self, binding: &ResourceBinding) -> Option<Outcome> {
        let (revision, outcome) = self.0.get(&Key::of(binding))?.outcome.clone()?;
        (revision == Revision::of(binding)).then_some(outcome)
    }

    pub(crate) fn rendering(&self, binding: &ResourceBinding) -> Option<Rendering> {
        let (revision, rendering) = self.0.get(&Key::of(binding))?.rendering.clone()?;
        (revision == Revision::of(binding)).then_some(rendering)
    }

    /// When the binding's status began to wait for news, if it still does.
    pub(crate) fn waiting_since(&self, key: &Key, is_waiting: bool) -> Option<Instant> {
        let mut notes = self.0.entry(key.clone()).or_default();
        notes.waiting_since = is_waiting.then(|| notes.waiting_since.unwrap_or_else(Instant::now));
        notes.waiting_since
    }

    /// How long ago this version of the binding first had a Work held back.
    pub(crate) fn held_for(&self, binding: &ResourceBinding) -> Duration {
        let (mut notes, revision) = (self.0.entry(Key::of(binding)).or_default(), Revision::of(binding));
        notes.held_since.take_if(|(held, _)| *held != revision);
        notes.held_since.get_or_insert_with(|| (revision, Instant::now())).1.elapsed()
    }

    /// How long ago the binding's template was first found to be gone.
    pub(crate) fn ownerless_for(&self, key: &Key) -> Duration {
        self.0.entry(key.clone()).or_default().ownerless_since.get_or_insert_with(Instant::now).elapsed()
    }

    pub(crate) fn forget(&self, key: &Key) {
        self.0.remove(key);
    }
}
