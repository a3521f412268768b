//! Adds the templates, bindings, Works and revisions to a [`HubConfiguration`].

use std::{
    convert::Infallible,
    sync::{Arc, OnceLock, Weak},
};

use keelson_api::{
    rollout::RolloutRevision,
    work::{ClusterResourceBinding, ResourceBinding, Work},
};
use keelson_core::{
    binding, envelope,
    object::{Gvk, meta},
    policy::claim::Policy,
    services,
    work::hub_defaults,
};
use keelson_runtime::{
    api::Api,
    cache::{CacheOptions, Change, Selection, Store, typed},
    controller::{Replay, Watchable},
    endpoints::Readiness,
    metrics::Metrics,
};

use crate::{
    HubConfiguration, HubState, HubView, Scoped, Template,
    cache_loader::CacheLoader,
    index,
    kinds::{KIND_CACHE, KindSource, KindWatches},
    priority_class_kind,
};

/// A binding is read several times as it goes through the stages, so the latest ones stay decoded. A wide one is
/// read for each change of one of its Works.
const BINDING_CACHE: CacheOptions =
    CacheOptions { recent: 128, recent_includes_large: true, ..CacheOptions::COMPRESSED };
/// How Works are cached, by the manager and by an agent.
pub const WORK_CACHE: CacheOptions = CacheOptions { recent: 96, ..CacheOptions::COMPRESSED };

/// Builds the [`HubState`] that follows the whole hub.
#[derive(Clone)]
pub struct HubLoader {
    configuration: Arc<HubConfiguration>,
    pub templates: Arc<KindWatches<Template>>,
    loaded: Arc<OnceLock<Weak<HubState>>>,
}

fn template_source(configuration: &HubConfiguration) -> KindSource<Template> {
    KindSource {
        connection: configuration.connection.clone(),
        discovery: configuration.discovery.clone(),
        selection: Selection::default(),
        cache: KIND_CACHE,
        decode: Template::decode,
        index: index::templates::index_keys,
        keeps_managed_fields: hub_defaults::concern,
    }
}

fn reads_priorities_from(configuration: &HubConfiguration, gvk: &Gvk) -> bool {
    configuration.settings.schedules_by_priority && *gvk == priority_class_kind()
}

impl HubLoader {
    pub fn new(configuration: Arc<HubConfiguration>) -> Self {
        let loaded: Arc<OnceLock<Weak<HubState>>> = Arc::default();
        let is_wanted = {
            let loaded = loaded.clone();
            // Until the bindings are listed, no kind is known to be unused.
            move |gvk: &Gvk| {
                let is_used = |hub: Arc<HubState>| hub.is_kind_in_use(gvk) || reads_priorities_from(&hub, gvk);
                loaded.get().is_none_or(|hub| hub.upgrade().is_some_and(is_used))
            }
        };
        let templates = KindWatches::new(template_source(&configuration), is_wanted);
        Self { configuration, templates, loaded }
    }

    /// Watches each kind of template for as long as a policy or a binding names it. The kinds that policies name
    /// are asked for at once, and the future runs until it is dropped.
    pub fn watch_templates(self, metrics: Metrics) -> impl Future<Output = Infallible> {
        envelope::kinds().iter().for_each(|gvk| self.watch_kind(gvk));
        if reads_priorities_from(&self.configuration, &priority_class_kind()) {
            self.templates.get_or_start(&priority_class_kind());
        }
        let services = self.configuration.multi_cluster_services.as_ref().map(|all| {
            let this = self.clone();
            all.subscribe(Replay::Existing, move |_| this.watch_kind(&services::service_kind()))
        });
        let this = self.clone();
        let policies = self.configuration.policies.subscribe(Replay::Existing, move |change: &Change<Policy>| {
            change.new.into_iter().flat_map(Policy::selected_kinds).for_each(|gvk| this.watch_kind(&gvk));
        });
        async move {
            let _subscriptions = (services, policies);
            self.templates.run("templateKinds".into(), &metrics).await
        }
    }

    /// Returns once the bindings, Works and revisions have been listed. Until then `readiness` names those that are missing.
    pub async fn load(self, readiness: &Readiness) -> Arc<HubState> {
        let loader = CacheLoader { connection: &self.configuration.connection, readiness };
        let (bindings, works, revisions) = futures::join!(
            loader.load_both::<ResourceBinding, ClusterResourceBinding, _>(
                BINDING_CACHE,
                typed,
                index::bindings::index_keys
            ),
            loader.load::<Work, _>(WORK_CACHE, typed, index::works::index_keys),
            loader.load::<RolloutRevision, _>(CacheOptions::COMPRESSED, typed, index::revisions::index_keys),
        );
        let this = self.clone();
        let bound_kinds = bindings.subscribe(Replay::Existing, move |change: &Change<ResourceBinding>| {
            if let Some(binding) = change.new
                && change.is(|old, new| meta::is_edited(&old.metadata, &new.metadata))
            {
                binding::kinds_used(binding).for_each(|gvk| this.watch_kind(&gvk));
            }
        });
        let Self { configuration, templates, loaded } = self;
        let hub = Arc::new(HubState {
            configuration,
            bindings,
            works,
            revisions,
            templates,
            _bound_kinds: Some(bound_kinds),
        });
        loaded.get_or_init(|| Arc::downgrade(&hub));
        hub
    }

    fn watch_kind(&self, gvk: &Gvk) {
        if !self.configuration.settings.scope.skips_kind(gvk) {
            self.templates.get_or_start(gvk);
        }
    }
}

impl HubState {
    /// A view whose templates, bindings, Works and revisions are [detached](Store::detached), and so start empty. It is
    /// only for decisions that read none but those that have been loaded into it.
    pub fn detached(configuration: Arc<HubConfiguration>) -> Arc<Self> {
        let connection = &configuration.connection;
        let bindings = |api| Store::detached(api, typed, index::bindings::index_keys);
        Arc::new(Self {
            bindings: Scoped {
                namespaced: bindings(Api::of::<ResourceBinding>(connection)),
                cluster_scoped: bindings(Api::of::<ClusterResourceBinding>(connection)),
            },
            works: Store::detached(Api::of::<Work>(connection), typed, index::works::index_keys),
            revisions: Store::detached(Api::of::<RolloutRevision>(connection), typed, index::revisions::index_keys),
            templates: KindWatches::new(template_source(&configuration), |_| false),
            _bound_kinds: None,
            configuration,
        })
    }
}
