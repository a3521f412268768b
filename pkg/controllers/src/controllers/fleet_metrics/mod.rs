//! Counts what waits for somebody: the copies that are held, and the rollouts that are open.

use std::{convert::Infallible, sync::Arc, time::Duration};

use keelson_core::{
    removal::{self, RemovalRecord},
    rollout::{Phase, Rollout},
};
use keelson_runtime::{
    cache::Indexed,
    controller::{Controller, Requeue, Watches},
    metrics::Gauges,
    queue::{Priority, Queue},
};
use keelson_state::{HubState, index};

use crate::wiring::{Context, ManagedController};

/// Changes within this time share one count.
const BATCH_DELAY: Duration = Duration::from_secs(1);
const ROLLOUT_STATES: [&str; 5] = ["Progressing", "AwaitingApproval", "Paused", "Halted", "RolledBack"];

pub(super) struct FleetMetrics {
    hub: Arc<HubState>,
    held_copies: Gauges,
    open_rollouts: Gauges,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Count {
    HeldCopies,
    OpenRollouts,
}

impl std::fmt::Display for Count {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Debug::fmt(self, f)
    }
}

impl ManagedController for FleetMetrics {
    async fn build(Context { hub, metrics, .. }: &Context) -> Self {
        Self {
            hub: hub.clone(),
            held_copies: metrics.gauge("held_copies", "Copies that are no longer wanted, and are kept or wait"),
            open_rollouts: metrics.gauge("open_rollouts", "Releases whose rollouts are not complete"),
        }
    }
}

impl Controller for FleetMetrics {
    type Key = Count;
    type Error = Infallible;

    fn name(&self) -> &str {
        "fleetMetrics"
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        fn recount(queue: &Queue<Count>, count: Count) {
            queue.add_after(count, Priority::Backlog, BATCH_DELAY);
        }
        watches.changes(&self.hub.works, |_, queue, change| {
            if change.versions().any(|work| RemovalRecord::of_held(&work.metadata).is_some()) {
                recount(queue, Count::HeldCopies);
            }
        });
        watches.changes(&self.hub.bindings, |_, queue, change| {
            if change.versions().any(|binding| Rollout::is_recorded_on(&binding.metadata)) {
                recount(queue, Count::OpenRollouts);
            }
        });
        watches.changes(&self.hub.releases, |_, queue, _| recount(queue, Count::OpenRollouts));
        watches.queue().add_all([Count::HeldCopies, Count::OpenRollouts], Priority::Backlog);
    }

    async fn reconcile(&self, count: &Count) -> Result<Requeue, Infallible> {
        match count {
            Count::HeldCopies => self.count_held_copies(),
            Count::OpenRollouts => self.count_open_rollouts(),
        }
        Ok(Requeue::Never)
    }
}

impl FleetMetrics {
    fn count_held_copies(&self) {
        for state in [removal::State::Waiting, removal::State::AwaitingApproval, removal::State::Kept] {
            let count = self.hub.works.keys(&index::works::held(state)).len();
            self.held_copies.set(&[("state", &format!("{state:?}"))], count as i64);
        }
    }

    fn count_open_rollouts(&self) {
        let bindings = &self.hub.bindings;
        let on_bindings = bindings.keys(&index::bindings::with_rollout_in_motion()).into_iter();
        let on_bindings = on_bindings.filter_map(|key| Rollout::read(&bindings.get(&key)?.metadata));
        let on_releases = self.hub.releases.find(&[index::releases::in_motion()]).into_iter();
        let rollouts = on_bindings.chain(on_releases.filter_map(|release| Rollout::of_release(&release.spec)));
        let states: Vec<_> = rollouts.filter_map(|rollout| state_of(&rollout)).collect();
        for state in ROLLOUT_STATES {
            self.open_rollouts.set(&[("state", state)], states.iter().filter(|it| **it == state).count() as i64);
        }
    }
}

/// One of [`ROLLOUT_STATES`], or `None` if it is complete.
fn state_of(rollout: &Rollout) -> Option<&'static str> {
    Some(match rollout.phase {
        Phase::Complete => return None,
        Phase::Halted => "Halted",
        Phase::RolledBack => "RolledBack",
        Phase::Progressing if rollout.paused => "Paused",
        Phase::Progressing if rollout.awaiting.is_some() => "AwaitingApproval",
        Phase::Progressing => "Progressing",
    })
}
