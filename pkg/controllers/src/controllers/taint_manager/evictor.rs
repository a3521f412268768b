//! Evicts the bindings that are due, one at a time and at a limited rate.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use keelson_api::policy::ClusterPurgeMode;
use keelson_core::failover::EvictionCause;
use keelson_propagation::{Error, eviction};
use keelson_runtime::{
    Key,
    controller::{Controller, Requeue, Watches},
    metrics::{Counters, Timers, result_label},
    queue::{Lane, Priority},
};
use keelson_state::{HubState, HubView};
use parking_lot::Mutex;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};

use super::{
    TaintDeadlines, TaintTimer,
    due::{DueEvictions, queue_label},
};
use crate::writer::Writer;

pub(super) struct Evictor {
    hub: Arc<HubState>,
    writer: Writer,
    due: Arc<DueEvictions>,
    purge_mode: ClusterPurgeMode,
    /// `None` for a rate of zero, which pauses evictions.
    interval: Option<Duration>,
    /// Only an eviction that was stored counts against the rate.
    last_eviction: Mutex<Option<Instant>>,
    processed: Counters,
    latency: Timers,
}

impl Evictor {
    pub(super) fn new(
        TaintTimer { hub, writer, due, metrics, purge_mode, evictions_per_second, .. }: &TaintTimer,
    ) -> Self {
        let histogram = || Histogram::new(exponential_buckets(0.001, 2.0, 15));
        Self {
            hub: hub.clone(),
            writer: writer.clone(),
            due: due.clone(),
            purge_mode: *purge_mode,
            interval: Duration::try_from_secs_f64(evictions_per_second.recip()).ok(),
            last_eviction: Mutex::default(),
            processed: metrics.counter("eviction_processing", "Evictions that have had their turn"),
            latency: metrics.timer_with("eviction_processing_latency_seconds", "Time to store an eviction", histogram),
        }
    }
}

impl Controller for Evictor {
    type Key = Key;
    type Error = Error;

    fn name(&self) -> &str {
        "eviction"
    }

    fn lane(&self, key: &Key) -> Lane {
        Lane::new("", key.namespace())
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        watches.other(|_, queue| self.due.subscribe(move |key| queue.add(key.clone(), Priority::Fresh)));
    }

    async fn reconcile(&self, key: &Key) -> Result<Requeue, Error> {
        let Some(interval) = self.interval else { return Ok(Requeue::Never) };
        let pause = self.last_eviction.lock().map(|last| interval.saturating_sub(last.elapsed()));
        tokio::time::sleep(pause.unwrap_or_default()).await;

        // The taint may have gone while the binding waited.
        let started = Instant::now();
        let binding = self.hub.binding_unless_deleting(key);
        let leaving =
            binding.as_ref().map(|binding| TaintDeadlines::of(&*self.hub, binding).passed).unwrap_or_default();
        let binding = match binding {
            Some(binding) if !leaving.is_empty() => binding,
            _ => {
                self.due.set(key, &[]);
                return Ok(Requeue::Never);
            }
        };
        let cause = EvictionCause::Taint(self.purge_mode);
        let (changes, outcome) = eviction::start(&*self.hub, &binding, &leaving, cause, Timestamp::now()).await;
        let outcome = self.writer.apply(changes).await.and(outcome);
        self.processed.increment(&[queue_label(key), result_label(&outcome)]);
        self.latency.observe(&[queue_label(key)], started.elapsed());
        outcome?;
        *self.last_eviction.lock() = Some(Instant::now());
        Ok(Requeue::Never)
    }
}
