//! The latest answers of rollouts' gates. A reconcile only reads these, so a gate that hangs holds up no worker.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use dashmap::DashMap;
use keelson_core::rollout::gate::{GateAnswer, GateRequest};
use keelson_runtime::{Subscribers, Subscription};

/// How long an answer stands before its gate is asked again. An older pass starts no cluster.
const PERIOD: Duration = Duration::from_secs(10);
/// How long any other answer stands while the next one is awaited.
const MAX_AGE: Duration = Duration::from_secs(30);

type RequestHandler = dyn Fn(&GateRequest) + Send + Sync;

#[derive(Default)]
pub struct GateAnswers {
    answers: DashMap<GateRequest, (GateAnswer, Instant)>,
    on_request: Subscribers<RequestHandler>,
}

impl GateAnswers {
    /// Calls `handler` whenever a rollout wants an answer that is due.
    pub fn on_request(&self, handler: impl Fn(&GateRequest) + Send + Sync + 'static) -> Subscription {
        self.on_request.add(Arc::new(handler))
    }

    pub fn is_due(&self, request: &GateRequest) -> bool {
        self.answers.get(request).is_none_or(|entry| entry.1.elapsed() >= PERIOD)
    }

    pub fn record(&self, request: GateRequest, answer: GateAnswer) {
        self.answers.retain(|_, (_, given)| given.elapsed() < MAX_AGE);
        self.answers.insert(request, (answer, Instant::now()));
    }

    pub(crate) fn latest(&self, request: &GateRequest) -> GateAnswer {
        if self.is_due(request) {
            self.on_request.notify(|handler| handler(request));
        }
        let stands = |(answer, given): &(GateAnswer, Instant)| {
            given.elapsed() < if *answer == GateAnswer::Passed { PERIOD } else { MAX_AGE }
        };
        let known = self.answers.get(request).map(|entry| entry.clone());
        known.filter(stands).map_or(GateAnswer::Pending, |(answer, _)| answer)
    }
}
