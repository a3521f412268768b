//! Warns on each interpreter customization and webhook configuration that can't work.

use std::{convert::Infallible, sync::Arc};

use keelson_interpreter::LiveInterpreter;
use keelson_runtime::{
    controller::{Controller, Requeue, Watches},
    events::Recorder,
    queue::Priority,
};
use keelson_state::events::{Audience, Event};

use crate::wiring::{Context, ManagedController};

/// The one key: all configurations are checked together.
const ALL: &str = "all";

pub(super) struct InterpreterConfigController {
    interpreter: LiveInterpreter,
    recorder: Recorder,
}

impl ManagedController for InterpreterConfigController {
    async fn build(Context { hub, writer, .. }: &Context) -> Self {
        Self { interpreter: hub.interpreter.clone(), recorder: writer.recorder.clone() }
    }
}

impl Controller for InterpreterConfigController {
    type Key = &'static str;
    type Error = Infallible;

    fn name(&self) -> &str {
        "interpreterConfiguration"
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        watches.other(|_, queue| self.interpreter.on_change(move |_| queue.add(ALL, Priority::Fresh)));
        watches.queue().add(ALL, Priority::Backlog);
    }

    async fn reconcile(&self, _: &Self::Key) -> Result<Requeue, Infallible> {
        for (configuration, error) in self.interpreter.configuration_errors() {
            Event::warning("resource-interpreter", Audience::of(configuration), "InvalidConfiguration", error)
                .record(&self.recorder);
        }
        Ok(Requeue::Never)
    }
}
