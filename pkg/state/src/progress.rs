//! What the scheduler and the binding controller have found out about each binding, kept in memory so that the binding's
//! status can be written once, with all of it.
//!
//! A restart loses nothing: every binding is reconciled again, and its status waits for that.

use std::{sync::Arc, time::Duration};

use dashmap::DashMap;
use keelson_api::work::ResourceBinding;
use keelson_core::{object::meta::MetaExt, rollout::template_status::RolloutNotice, schedule::Outcome};
use keelson_runtime::{Key, Subscribers, Subscription};

/// How the rendering of a binding's Works went.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RenderOutcome {
    /// Whether the Works were rendered from the template as it is now.
    pub is_from_latest_template: bool,
    /// Each cluster whose Work could not be rendered or stored, and why.
    pub failures: Vec<(String, String)>,
    /// Each cluster whose Work is to be written on a later try, such as once its dependencies have arrived, and why.
    pub unwritten: Vec<(String, String)>,
    /// Set while a rollout has yet to complete.
    pub rollout: Option<RolloutNotice>,
    /// Whether a release has yet to take in the template as it is now.
    pub awaits_release: bool,
    /// The clusters that a rollout keeps on an earlier revision.
    pub held_back: Vec<String>,
    /// The clusters that a rollout has completed without.
    pub deferred: Vec<String>,
}

/// How the scheduling of a binding went.
#[derive(Clone, Debug)]
pub struct ScheduleDecision {
    pub outcome: Outcome,
    /// The time that the algorithm took.
    pub duration: Duration,
    /// It ends when the decision has been stored, or is dropped.
    pub turn: Option<Arc<crate::SchedulingTurn>>,
}

/// Ties a result to the spec that it was worked out for.
#[derive(Clone, Debug, PartialEq, Eq)]
struct SpecVersion {
    uid: Box<str>,
    generation: Option<i64>,
}

impl SpecVersion {
    fn of(binding: &ResourceBinding) -> Self {
        Self { uid: binding.metadata.uid().into(), generation: binding.metadata.generation }
    }
}

#[derive(Default)]
struct Results {
    outcome: Option<(SpecVersion, Outcome)>,
    rendering: Option<(SpecVersion, Arc<RenderOutcome>)>,
}

type ResultHandler = dyn Fn(&Key) + Send + Sync;
type BindingHandler = dyn Fn(&ResourceBinding) + Send + Sync;
type DecisionHandler = dyn Fn(&ResourceBinding, &ScheduleDecision) + Send + Sync;

/// The latest results for each binding.
pub struct Progress {
    renders_works: bool,
    by_binding: DashMap<Key, Results>,
    on_result: Subscribers<ResultHandler>,
    on_decision: Subscribers<DecisionHandler>,
    on_unreleased_edit: Subscribers<BindingHandler>,
}

impl Progress {
    /// `renders_works` is false if the binding controller is off. The Works are then taken to be current.
    pub fn new(renders_works: bool) -> Self {
        Self {
            renders_works,
            by_binding: DashMap::new(),
            on_result: Subscribers::default(),
            on_decision: Subscribers::default(),
            on_unreleased_edit: Subscribers::default(),
        }
    }

    /// Calls `handler` with a binding's key when it has been rendered, or has a new scheduling outcome.
    pub fn on_result(&self, handler: impl Fn(&Key) + Send + Sync + 'static) -> Subscription {
        self.on_result.add(Arc::new(handler))
    }

    /// Calls `handler` for every scheduling decision, whichever controller stored it.
    pub fn on_decision(
        &self,
        handler: impl Fn(&ResourceBinding, &ScheduleDecision) + Send + Sync + 'static,
    ) -> Subscription {
        self.on_decision.add(Arc::new(handler))
    }

    /// Calls `handler` for a binding that was rendered while a release had yet to take in its template.
    pub fn on_unreleased_edit(&self, handler: impl Fn(&ResourceBinding) + Send + Sync + 'static) -> Subscription {
        self.on_unreleased_edit.add(Arc::new(handler))
    }

    /// `binding` is as the hub has stored it, with the decision in it.
    pub fn record_decision(&self, binding: &ResourceBinding, decision: ScheduleDecision) {
        self.on_decision.notify(|handler| handler(binding, &decision));
        if self.outcome(binding).as_ref() != Some(&decision.outcome) {
            let key = Key::of(binding);
            self.by_binding.entry(key.clone()).or_default().outcome =
                Some((SpecVersion::of(binding), decision.outcome));
            self.on_result.notify(|handler| handler(&key));
        }
    }

    pub fn record_rendering(&self, binding: &ResourceBinding, rendering: RenderOutcome) {
        if rendering.awaits_release {
            self.on_unreleased_edit.notify(|handler| handler(binding));
        }
        let key = Key::of(binding);
        self.by_binding.entry(key.clone()).or_default().rendering = Some((SpecVersion::of(binding), rendering.into()));
        self.on_result.notify(|handler| handler(&key));
    }

    /// `None` until this generation of the binding has been scheduled.
    pub fn outcome(&self, binding: &ResourceBinding) -> Option<Outcome> {
        let (version, outcome) = self.by_binding.get(&Key::of(binding))?.outcome.clone()?;
        (version == SpecVersion::of(binding)).then_some(outcome)
    }

    /// `None` until this generation of the binding has been rendered.
    pub fn rendering(&self, binding: &ResourceBinding) -> Option<Arc<RenderOutcome>> {
        if !self.renders_works {
            return Some(RenderOutcome { is_from_latest_template: true, ..Default::default() }.into());
        }
        let (version, rendering) = self.by_binding.get(&Key::of(binding))?.rendering.clone()?;
        (version == SpecVersion::of(binding)).then_some(rendering)
    }

    pub fn forget(&self, binding: &Key) {
        self.by_binding.remove(binding);
    }
}
