//! Labels the target of each propagated autoscaler, so that its replica count is left to the members.

use std::{sync::Arc, time::Duration};

use dashmap::DashSet;
use k8s_openapi::api::autoscaling::v2::HorizontalPodAutoscaler;
use keelson_api::keys::label;
use keelson_core::{
    object::{ObjectExt, ObjectId},
    policy::claim::Claim,
    schedule::autoscaling,
};
use keelson_propagation::Error;
use keelson_runtime::{
    Object,
    api::Part,
    cache::{CacheOptions, IndexKey, Indexed, Selection, Store},
    controller::{Controller, Requeue, Watches},
    queue::Lane,
};
use keelson_state::{HubState, key_of};
use serde_json::{Value, json};

use crate::{
    Controller as OptionalController, Options,
    wiring::{Context, ManagedController},
};

/// Replacing a template can drop the label without changing its binding, so no watch here would notice.
const RESYNC_PERIOD: Duration = Duration::from_secs(30);

struct Autoscaler {
    target: ObjectId,
    is_propagated: bool,
}

impl Autoscaler {
    fn decode(object: Object) -> serde_json::Result<Self> {
        let whole: Value = object.parse()?;
        Ok(Self {
            target: autoscaling::target_of(&whole),
            is_propagated: Claim::read(&keelson_core::object::meta::of(&whole)).is_some(),
        })
    }

    fn index_keys(&self) -> Vec<IndexKey<Self>> {
        if self.is_propagated { vec![propagated_scaling(&self.target)] } else { Vec::new() }
    }
}

/// The index key for a workload's propagated autoscalers. It leaves out the API version, so that any version matches.
fn propagated_scaling(ObjectId { gvk, namespace, name }: &ObjectId) -> IndexKey<Autoscaler> {
    IndexKey::new(format!("{}.{} {namespace}/{name}", gvk.kind, gvk.group()))
}

pub(super) struct ScaleTargetMarker {
    hub: Arc<HubState>,
    autoscalers: Store<Autoscaler>,
    /// The workloads that an autoscaler has stopped targeting. Only these lose the label, because on any other a user
    /// may have set it.
    former_targets: DashSet<ObjectId>,
}

impl ManagedController for ScaleTargetMarker {
    fn is_enabled(options: &Options) -> bool {
        options.runs(OptionalController::HpaScaleTargetMarker)
    }

    async fn build(context: &Context) -> Self {
        let all = Selection::default();
        let autoscalers = context.watch::<HorizontalPodAutoscaler, _>(
            &all,
            CacheOptions::LARGE,
            Autoscaler::decode,
            Autoscaler::index_keys,
        );
        Self { hub: context.hub.clone(), autoscalers: autoscalers.await, former_targets: DashSet::new() }
    }
}

impl Controller for ScaleTargetMarker {
    type Key = ObjectId;
    type Error = Error;

    fn name(&self) -> &str {
        "hpaScaleTargetMarker"
    }

    fn lane(&self, target: &ObjectId) -> Lane {
        Lane::new("", &target.namespace)
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        watches.objects(&self.autoscalers, |this, queue, change| {
            if let Some(old) = change.old
                && change.is(|old, new| old.target != new.target)
            {
                this.former_targets.insert(old.target.clone());
            }
            if change.is(|old, new| old.target != new.target || old.is_propagated != new.is_propagated) {
                queue.add_all(change.versions().map(|autoscaler| autoscaler.target.clone()), change.priority);
            }
        });
        watches.changes(&self.hub.bindings, |this, queue, change| {
            let template = change.new.map(|binding| ObjectId::from(&binding.spec.resource));
            queue.add_all(template.filter(|id| this.is_scaled(id)), change.priority);
        });
    }

    async fn reconcile(&self, target: &ObjectId) -> Result<Requeue, Error> {
        let was_target = self.former_targets.remove(target).is_some();
        if self.is_scaled(target) {
            self.set_label(target, Some("true")).await?;
            return Ok(Requeue::After(RESYNC_PERIOD));
        }
        if was_target && let Err(error) = self.set_label(target, None).await {
            self.former_targets.insert(target.clone());
            return Err(error);
        }
        Ok(Requeue::Never)
    }
}

impl ScaleTargetMarker {
    fn is_scaled(&self, target: &ObjectId) -> bool {
        self.autoscalers.any(&propagated_scaling(target))
    }

    async fn set_label(&self, target: &ObjectId, value: Option<&str>) -> Result<(), Error> {
        let key = key_of(target);
        let differs =
            |object: &Object| object.parse::<Value>().map(|object| object.label(label::RETAIN_REPLICAS) != value);
        let patch = json!({"metadata": {"labels": {label::RETAIN_REPLICAS: value}}});
        if let Some(store) = self.hub.templates.store(&target.gvk) {
            if store.get(&key).map_or(Ok(false), |cached| differs(&cached.object))? {
                store.patch(&key, Part::Main, &patch).await?;
            }
            return Ok(());
        }
        let Some(api) = self.hub.template_api(&target.gvk).await? else { return Ok(()) };
        if api.get(&key).await?.as_ref().map_or(Ok(false), differs)? {
            api.patch(&key, Part::Main, &patch).await?;
        }
        Ok(())
    }
}
