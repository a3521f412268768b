//! Which templates may have been edited, long before their kinds are listed whole.
//!
//! These watches hold only names and resourceVersions, and start from the hub's watch cache. They may be behind, which
//! can delay an edit but can't change what is delivered.

use std::{cmp::Reverse, convert::Infallible, sync::Arc, time::Duration};

use keelson_core::{
    envelope,
    object::{Gvk, ObjectId},
};
use keelson_runtime::{
    Subscription,
    api::Detail,
    cache::{CacheOptions, Indexed, Selection, unindexed},
    client::CatchUp,
    metrics::Metrics,
    queue::{Priority, Queue},
};
use keelson_state::{
    HubConfiguration, Template,
    kinds::{KindSource, KindState, KindWatches},
    object_id,
};
use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;

pub(super) const QUEUE: &str = "warmUpKinds";
/// How many of each kind's most recently written templates are checked for an edit that no leader has seen.
const NEWEST_PER_KIND: usize = 20;
const FIRST_LIST_WAIT: Duration = Duration::from_millis(500);
const POLL_PERIOD: Duration = Duration::from_millis(10);

/// Watches from when it is made until it is dropped, and so for as long as its process is a standby.
pub(crate) struct RecentEdits {
    versions: Arc<KindWatches<()>>,
    _new_kinds: Subscription,
    _watching: AbortOnDropHandle<Infallible>,
}

impl RecentEdits {
    /// Follows the same kinds as `templates`.
    pub(crate) fn watch(hub: &HubConfiguration, templates: &Arc<KindWatches<Template>>, metrics: &Metrics) -> Self {
        let source = KindSource {
            connection: hub.connection.clone(),
            discovery: hub.discovery.clone(),
            selection: Selection::default(),
            cache: CacheOptions { detail: Detail::Metadata, catch_up: CatchUp::Never, ..CacheOptions::LARGE },
            decode: |_| Ok(()),
            index: unindexed,
            keeps_managed_fields: |_| false,
        };
        let followed = templates.clone();
        let versions = KindWatches::new(source, move |gvk| followed.get(gvk).is_some());
        let follow = {
            let versions = versions.clone();
            move |gvk: &Gvk| {
                if !envelope::is_envelope_kind(&gvk.api_version, &gvk.kind) {
                    versions.get_or_start(gvk);
                }
            }
        };
        let new_kinds = templates.on_request(follow.clone());
        templates.kinds().iter().for_each(follow);
        let watching = {
            let versions = versions.clone();
            let metrics = metrics.clone();
            tokio::spawn(async move { versions.run(QUEUE.into(), &metrics).await })
        };
        Self { versions, _new_kinds: new_kinds, _watching: AbortOnDropHandle::new(watching) }
    }

    /// Ends when the first lists have, or soon after it began. They would take far longer beside those of the Works.
    pub(crate) fn until_listed(&self) -> impl Future<Output = ()> + use<> {
        let versions = self.versions.clone();
        async move {
            let started = Instant::now();
            let is_pending = |gvk: &Gvk| matches!(versions.get(gvk).as_deref(), Some(KindState::Pending));
            while versions.kinds().iter().any(is_pending) && started.elapsed() < FIRST_LIST_WAIT {
                sleep(POLL_PERIOD).await;
            }
        }
    }

    /// Queues the newest templates of each kind, and each one that changes from now on.
    pub(super) fn feed(&self, queue: Queue<ObjectId>) -> Subscription {
        let on_change = {
            let queue = queue.clone();
            self.versions.on_object_change(move |gvk, change| {
                if change.priority == Priority::Fresh && change.old.is_some() && change.new.is_some() {
                    queue.add(object_id(gvk, change.key), Priority::Fresh);
                }
            })
        };
        let on_list = {
            let queue = queue.clone();
            let versions = self.versions.clone();
            self.versions.on_state_change(move |gvk| {
                queue.add_all(newest(&versions, std::slice::from_ref(gvk)), Priority::Backlog)
            })
        };
        queue.add_all(newest(&self.versions, &self.versions.kinds()), Priority::Backlog);
        Subscription::new([on_change, on_list])
    }
}

/// The latest comes first.
fn newest(versions: &KindWatches<()>, kinds: &[Gvk]) -> Vec<ObjectId> {
    let mut newest = Vec::new();
    for gvk in kinds {
        let Some(store) = versions.store(gvk) else { continue };
        let mut keys = store.all_keys();
        keys.sort_by_cached_key(|key| Reverse(store.version_of(key)));
        newest.extend(keys.iter().take(NEWEST_PER_KIND).map(|key| (store.version_of(key), object_id(gvk, key))));
    }
    newest.sort_by_key(|(version, _)| Reverse(*version));
    newest.into_iter().map(|(_, id)| id).collect()
}
