//! Finds out why a copy is unhealthy, and says so in its Work's conditions.
//!
//! Pods and events are listed, and only for a copy that has stayed unhealthy, so that no member needs a watch on them.

use std::time::Duration;

use k8s_openapi::{api::core::v1 as core, jiff::Timestamp};
use keelson_api::{
    meta::{Condition, Conditions, Time},
    work::{DEGRADED, FAILOVER_EXEMPT, Work},
};
use keelson_core::{
    object::ObjectExt,
    status::{
        self,
        diagnosis::{self, Problem},
    },
};
use keelson_runtime::{
    Key,
    api::{self, Api},
    cache::Selection,
};
use serde_json::Value;
use tokio::time::Instant;

use crate::executor::Executor;

/// How long a copy is unhealthy before the first look at it, and the least time between two looks.
const MIN_INTERVAL: Duration = Duration::from_secs(5);
const MAX_INTERVAL: Duration = Duration::from_secs(120);
/// How long a controller that says it is still at work is believed.
const START_TIME: Duration = Duration::from_secs(5 * 60);
/// The most pods or events that one look reads in a request.
const MAX_LISTED: usize = 200;

/// A copy that its rule has found unhealthy.
pub(crate) struct UnhealthyCopy {
    pub(crate) object: Value,
    pub(crate) allows_failover: bool,
}

/// What a Work's conditions say of an unhealthy copy. The default is for a Work that has none.
#[derive(Default)]
pub(crate) struct Diagnosis {
    degraded: Option<Condition>,
    failover_exempt: Option<Condition>,
    /// No watch reports a change in a pod, so the Work asks to be reconciled again.
    pub(crate) next_look: Option<Duration>,
}

impl Diagnosis {
    pub(crate) fn record(&self, conditions: &mut Conditions) {
        for (name, condition) in [(DEGRADED, &self.degraded), (FAILOVER_EXEMPT, &self.failover_exempt)] {
            match condition {
                Some(condition) => conditions.set(condition.clone(), Time::now()),
                None => conditions.remove(name),
            }
        }
    }
}

/// Paces the looks at one generation of a Work whose copy is unhealthy.
#[derive(Clone, Copy)]
pub(crate) struct DiagnosisTimer {
    generation: Option<i64>,
    unhealthy_since: Instant,
    last_look: Instant,
}

impl DiagnosisTimer {
    fn start(generation: Option<i64>) -> Self {
        Self { generation, unhealthy_since: Instant::now(), last_look: Instant::now() }
    }

    /// Counts a look, or says how long it has to wait.
    fn permit_look(&mut self) -> Result<(), Duration> {
        let wait = MIN_INTERVAL.saturating_sub(self.last_look.elapsed());
        if !wait.is_zero() {
            return Err(wait);
        }
        self.last_look = Instant::now();
        Ok(())
    }

    /// The longer a copy has been unhealthy, the less often it is looked at.
    fn interval(self) -> Duration {
        (self.unhealthy_since.elapsed() / 2).clamp(MIN_INTERVAL, MAX_INTERVAL)
    }
}

impl Executor {
    /// `unhealthy` is `None` if all of the Work's copies are healthy.
    pub(crate) async fn diagnose(&self, key: &Key, work: &Work, unhealthy: Option<&UnhealthyCopy>) -> Diagnosis {
        let timer = self.work_states.get_mut(key).and_then(|mut state| state.diagnosis_timer.take());
        let Some(UnhealthyCopy { object: copy, allows_failover }) = unhealthy else { return Diagnosis::default() };
        let generation = work.metadata.generation;
        let to_condition = |problem: &Problem| Condition { observed_generation: generation, ..problem.to_condition() };
        let exemption = || Condition::new(FAILOVER_EXEMPT, true, "NoFaultOfTheCluster", status::describe_copy(copy));
        let mut found = Diagnosis { failover_exempt: (!allows_failover).then(exemption), ..Default::default() };

        found.degraded = diagnosis::declared_failure(copy).as_ref().map(to_condition);
        if found.degraded.is_some() || !diagnosis::may_have_cause(copy) {
            return found;
        }
        let stored = status::degraded_condition(work);
        found.degraded = stored.cloned();
        let timer = timer.filter(|timer| timer.generation == generation);
        let mut timer = timer.unwrap_or_else(|| DiagnosisTimer::start(generation));
        let permission = timer.permit_look();
        self.work_states.entry(key.clone()).or_default().diagnosis_timer = Some(timer);
        found.next_look = Some(permission.err().unwrap_or_else(|| timer.interval()));
        if permission.is_err() {
            return found;
        }

        // A restart resets the timer, and must not take back what has been reported.
        let is_overdue = timer.unhealthy_since.elapsed() >= START_TIME || stored.is_some();
        match self.find_problems(copy, is_overdue).await {
            // With several pods in trouble, the one that has been named stays, or each look could cost a write.
            Ok(problems) if stored.is_some_and(|stored| problems.iter().any(|it| it.is_told_by(stored))) => {}
            Ok(problems) => found.degraded = problems.first().map(to_condition),
            Err(error) => tracing::debug!("cannot find out why the copy is unhealthy: {error}"),
        }
        found
    }

    /// The problems from the first source that has any. The sources that name a cause come first.
    async fn find_problems(&self, copy: &Value, is_overdue: bool) -> Result<Vec<Problem>, api::Error> {
        let now = Timestamp::now();
        let pods = self.pods_of(copy).await?;
        let mut problems: Vec<_> = pods.iter().filter_map(diagnosis::pod_problem).collect();
        if problems.is_empty() && diagnosis::is_explained_by_events(copy) {
            problems.extend(diagnosis::event_problem(&self.warnings_about(copy).await?, &pods));
        }
        if problems.is_empty()
            && let Some(pod) = diagnosis::longest_in_setup(&pods, now)
        {
            problems.extend(diagnosis::setup_problem(pod, &self.warnings_about(pod).await?));
        }
        if problems.is_empty() {
            problems.extend(pods.iter().filter_map(|pod| diagnosis::slow_start(pod, now)));
            problems.extend(diagnosis::lasting_condition(copy, is_overdue));
        }
        Ok(problems)
    }

    async fn pods_of(&self, copy: &Value) -> Result<Vec<Value>, api::Error> {
        if diagnosis::is_pod(copy) {
            return Ok(vec![copy.clone()]);
        }
        let Some(labels) = diagnosis::pod_selector(copy) else { return Ok(Vec::new()) };
        let api = Api::of::<core::Pod>(&self.member);
        let selection = |fields: &str| Selection {
            namespace: Some(copy.namespace().into()),
            labels: Some(labels.clone()),
            fields: Some(fields.into()),
        };
        let mut pods = list_if_allowed(&api, &selection("status.phase!=Succeeded,status.phase!=Failed")).await?;
        // Of a large workload only a sample is read, in which the few pods that can't start may be missing.
        if pods.len() >= MAX_LISTED {
            pods.extend(list_if_allowed(&api, &selection("status.phase=Pending")).await?);
        }
        pods.retain(|pod| diagnosis::is_pod_of(copy, pod));
        Ok(pods)
    }

    async fn warnings_about(&self, object: &Value) -> Result<Vec<Value>, api::Error> {
        let selection = Selection {
            namespace: Some(object.namespace().into()),
            labels: None,
            fields: Some(format!("involvedObject.uid={},type=Warning", object.uid())),
        };
        list_if_allowed(&Api::of::<core::Event>(&self.member), &selection).await
    }
}

/// An administrator may have narrowed the role in the member. The other sources are then still worth asking.
async fn list_if_allowed(api: &Api, selection: &Selection) -> Result<Vec<Value>, api::Error> {
    match api.list_first(selection, MAX_LISTED).await {
        Err(error) if error.is_forbidden() => Ok(Vec::new()),
        listed => listed,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn looks_begin_after_five_seconds_and_slow_to_one_in_two_minutes() {
        let mut timer = DiagnosisTimer::start(Some(1));
        assert_eq!(timer.permit_look(), Err(MIN_INTERVAL));
        let mut intervals = Vec::new();
        for _ in 0..11 {
            intervals.push(timer.interval().as_secs());
            tokio::time::sleep(timer.interval()).await;
            assert_eq!(timer.permit_look(), Ok(()));
        }
        assert_eq!(intervals, [5, 5, 5, 7, 11, 16, 25, 37, 56, 85, 120]);
    }
}
