//! The descheduler: asks the clusters in which a Deployment lacks ready replicas how many can't be scheduled there.

use std::{sync::Arc, time::Duration};

use keelson_api::{keys::label, meta::Time, work::TargetCluster};
use keelson_core::{
    object::{ObjectExt, ObjectId},
    schedule::descheduling::{UnschedulableQuestion, shortfalls},
};
use keelson_propagation::{Error, deschedule::deschedule};
use keelson_runtime::{
    Key,
    controller::{Controller, Requeue, Watches},
    queue::{Lane, Priority},
};
use keelson_state::{HubState, HubView};

use crate::{
    Controller as OptionalController, DeschedulerOptions, Options,
    member_reader::MemberReader,
    wiring::{Context, ManagedController},
    writer::Writer,
};

const MEMBER_TIMEOUT: Duration = Duration::from_secs(8);

pub(super) struct Descheduler {
    hub: Arc<HubState>,
    writer: Writer,
    reader: MemberReader,
    options: DeschedulerOptions,
    workers: usize,
}

impl ManagedController for Descheduler {
    fn is_enabled(options: &Options) -> bool {
        options.runs(OptionalController::Descheduler)
    }

    async fn build(Context { hub, writer, member_reader, options, .. }: &Context) -> Self {
        Self {
            hub: hub.clone(),
            writer: writer.clone(),
            reader: member_reader.clone(),
            options: options.descheduler.clone(),
            workers: options.concurrency.clusters,
        }
    }
}

impl Controller for Descheduler {
    type Key = Key;
    type Error = Error;

    fn name(&self) -> &str {
        "descheduler"
    }

    fn workers(&self) -> usize {
        self.workers
    }

    fn lane(&self, key: &Key) -> Lane {
        Lane::new("", key.namespace())
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        watches.objects_gradually(&self.hub.bindings, |this, queue, change| {
            if change.new.is_some_and(|binding| !shortfalls(binding).is_empty()) {
                queue.add_after(change.key.clone(), Priority::Backlog, this.options.interval);
            }
        });
    }

    async fn reconcile(&self, key: &Key) -> Result<Requeue, Error> {
        let Some(binding) = self.hub.binding_unless_deleting(key) else { return Ok(Requeue::Never) };
        let short = shortfalls(&binding);
        let id = ObjectId::from(&binding.spec.resource);
        // A lower share would have no effect on a member that keeps its own count.
        let keeps_counts = self.hub.template(&id)?.is_some_and(|it| it.label(label::RETAIN_REPLICAS) == Some("true"));
        if short.is_empty() || keeps_counts {
            return Ok(Requeue::Never);
        }
        if self.hub.is_scheduler_for(&binding) {
            let ObjectId { namespace, name, .. } = id;
            let question = &UnschedulableQuestion { namespace, name, threshold: self.options.unschedulable_threshold };
            let asking = short.into_iter().map(|TargetCluster { name, .. }| async move {
                let answer = self.reader.ask(&name, question, MEMBER_TIMEOUT).await;
                let answer =
                    answer.inspect_err(|cause| tracing::info!(cluster = name, "nothing is moved from it: {cause}"));
                TargetCluster { name, replicas: answer.unwrap_or_default() }
            });
            let unschedulable = futures::future::join_all(asking).await;
            self.writer.apply(deschedule(&*self.hub, binding, &unschedulable, Time::now()).await).await?;
        }
        Ok(Requeue::After(self.options.interval))
    }
}
