//! The scheduler's side of the estimator.

use std::time::{Duration, Instant};

use async_trait::async_trait;
use dashmap::DashMap;
use keelson_api::cluster::SyncMode;
use keelson_core::cluster::estimate::RoomQuestion;
use keelson_runtime::metrics::{Counters, Metrics, Timers, result_label};
use keelson_state::Estimator;

use crate::{
    EstimatorOptions,
    member_reader::{MemberReader, TIMED_OUT},
};

/// A member that has timed out is left alone for this long, so that it delays few decisions.
const PAUSE: Duration = Duration::from_secs(30);

pub(crate) struct MemberEstimator {
    reader: MemberReader,
    options: EstimatorOptions,
    /// The members whose last estimate failed, each with the cause and the time.
    failures: DashMap<String, (String, Instant)>,
    requests: Counters,
    duration: Timers,
}

impl MemberEstimator {
    pub(crate) fn new(reader: MemberReader, options: EstimatorOptions, metrics: &Metrics) -> Self {
        Self {
            reader,
            options,
            failures: DashMap::new(),
            requests: metrics.counter("karmada_scheduler_estimator_estimating_request", "Estimates asked of members"),
            duration: metrics.timer(
                "karmada_scheduler_estimator_estimating_algorithm_duration_seconds",
                "Time until a member's estimate is known",
            ),
        }
    }
}

#[async_trait]
impl Estimator for MemberEstimator {
    async fn room(&self, cluster: &str, question: RoomQuestion) -> Option<i64> {
        let is_pull = self.reader.cluster(cluster)?.spec.sync_mode == SyncMode::Pull;
        let is_paused = self.failures.get(cluster).is_some_and(|it| it.0 == TIMED_OUT && it.1.elapsed() < PAUSE);
        if is_paused || is_pull && !self.options.asks_pull_members {
            return None;
        }
        let started = Instant::now();
        let answer = self.reader.ask(cluster, &question, self.options.timeout).await;
        let is_of_sets = question.demand.components.len() > 1;
        let labels = [
            result_label(&answer),
            ("type", if is_of_sets { "MaxAvailableComponentSets" } else { "MaxAvailableReplicas" }),
        ];
        self.duration.observe(&labels, started.elapsed());
        self.requests.increment(&labels);
        match &answer {
            Ok(_) => drop(self.failures.remove(cluster)),
            Err(cause) => {
                let last = self.failures.insert(cluster.into(), (cause.clone(), Instant::now()));
                if last.is_none_or(|(last, _)| last != *cause) {
                    tracing::warn!(cluster, "its resource summary stands in for an estimate: {cause}");
                }
            }
        }
        answer.ok()
    }
}
