//! Warns on each hub object that a cache can't decode. No other controller ever sees such an object's latest version.

use std::{sync::Arc, time::Duration};

use keelson_propagation::{Error, HubWriter};
use keelson_runtime::{
    controller::{Controller, Requeue, Watches},
    queue::Priority,
};
use keelson_state::events::{Audience, Event};

use crate::{
    wiring::{Context, ManagedController},
    writer::Writer,
};

/// A look costs no request, and the recorder drops repeats.
const PERIOD: Duration = Duration::from_secs(5);

pub(super) struct UnreadableObjects {
    writer: Writer,
}

impl ManagedController for UnreadableObjects {
    async fn build(Context { writer, .. }: &Context) -> Self {
        Self { writer: writer.clone() }
    }
}

impl Controller for UnreadableObjects {
    type Key = &'static str;
    type Error = Error;

    fn name(&self) -> &str {
        "unreadable"
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        watches.queue().add("hub", Priority::Backlog);
    }

    async fn reconcile(&self, _: &Self::Key) -> Result<Requeue, Error> {
        for unreadable in self.writer.hub.connection.unreadable_objects() {
            self.writer.record(&Event::unreadable(Audience::of(unreadable.object), &unreadable.cause));
        }
        Ok(Requeue::After(PERIOD))
    }
}
