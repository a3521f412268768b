//! Warns on OverridePolicies and ClusterOverridePolicies that can't have the effect that they ask for.

use std::sync::Arc;

use keelson_api::policy::ResourceSelector;
use keelson_core::{admission::validation, object::Gvk, policy::annotations};
use keelson_runtime::{
    Key,
    api::{self, Resource},
    cache::Indexed,
    controller::{Controller, Requeue, Watches},
    discovery::{Catalog, Lookup},
    events::Recorder,
    queue::{Lane, Priority},
};
use keelson_state::{HubState, events::Audience};

use super::warnings::{PolicyWarnings, SETTLING_TIME, Warning, unknown_clusters};
use crate::wiring::{Context, ManagedController};

pub(crate) struct OverridePolicyController {
    hub: Arc<HubState>,
    recorder: Recorder,
}

impl ManagedController for OverridePolicyController {
    async fn build(Context { hub, writer, .. }: &Context) -> Self {
        Self { hub: hub.clone(), recorder: writer.recorder.clone() }
    }
}

impl Controller for OverridePolicyController {
    type Key = Key;
    type Error = api::Error;

    fn name(&self) -> &str {
        "overridePolicy"
    }

    fn lane(&self, key: &Key) -> Lane {
        Lane::new("", key.namespace())
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        watches.objects(&self.hub.overrides, |_, queue, change| queue.add(change.key.clone(), change.priority));
        watches.changes(&self.hub.clusters, |this, queue, change| {
            if change.new.is_none() {
                queue.add_all(this.hub.overrides.all_keys(), Priority::Backlog);
            }
        });
    }

    async fn reconcile(&self, key: &Key) -> Result<Requeue, api::Error> {
        let Some(policy) = self.hub.overrides.get(key) else { return Ok(Requeue::Never) };
        let invalid = validation::override_policy(&policy).err().map(|invalid| {
            format!("{invalid}. Until that is corrected, the objects that it selects keep their last good copies.")
        });
        let messages =
            invalid.into_iter().chain(annotations::warnings(&policy.metadata, annotations::ON_OVERRIDE_POLICIES));
        let warnings = messages.map(|message| ("InvalidPolicy", message)).collect();
        let catalog = self.hub.discovery.fresh(SETTLING_TIME / 2).await?;
        let missing = || {
            let kinds =
                policy.spec.resource_selectors.iter().filter_map(|selector| unselectable_kind(&catalog, selector));
            kinds.chain(unknown_clusters(&*self.hub, &*policy)).collect()
        };
        let audience = Audience::of_override_policy(&policy);
        let events =
            PolicyWarnings { recorder: &self.recorder, source: "override-manager", audience, policy: &policy.metadata };
        Ok(events.record(warnings, missing))
    }
}

fn unselectable_kind(
    catalog: &Catalog,
    ResourceSelector { api_version, kind, .. }: &ResourceSelector,
) -> Option<Warning> {
    let advice = match catalog.instead_of(api_version, kind) {
        Some(Resource { api_version, kind, .. }) => format!("write apiVersion {api_version}, kind {kind}"),
        None if catalog.lookup(api_version, kind) == Lookup::NotServed => "the hub does not serve it".into(),
        None => return None,
    };
    Some(("UnselectableKind", format!("The selector for {} matches nothing: {advice}.", Gvk::new(api_version, kind))))
}
