//! What becomes of the Works of a cluster that is leaving the hub.

use std::sync::Arc;

use keelson_api::{cluster::Cluster, keys::annotation, work::Work};
use keelson_core::{
    object::{meta::MetaExt, names::execution_namespace, selector::name_of},
    removal::{self, Reason, Removal, RemovalRecord, Stake, Verdict},
    work::{self, render},
};
use keelson_state::{HubView, index};

use super::verdict::{deletion, facts};
use crate::{Changes, Write, references};

/// One Work of a leaving cluster.
pub struct Departure {
    pub work: Arc<Work>,
    pub removal: Removal,
    pub verdict: Verdict,
}

/// Decides each of the cluster's Works that is not being deleted yet.
pub async fn departures(view: &dyn HubView, cluster: &Cluster) -> Vec<Departure> {
    let keeps_all = cluster.metadata.annotation(annotation::KEEP_RESOURCES) == Some("true");
    let removal_of = |work: &Work| {
        let mut removal = facts(view, work, &work::manifest_of(work).unwrap_or_default(), Reason::Unjoin);
        // A Work that someone else wrote may have several manifests, and has one flag for them all.
        let mut objects = work.spec.workload.manifests.iter().filter_map(render::identify);
        removal.is_preserved |= keeps_all || objects.any(|id| Stake::of_kind(&id.gvk) == Stake::Namespace);
        removal
    };
    let mut works = view.works().find(&[index::works::in_namespace(&execution_namespace(name_of(cluster)))]);
    works.retain(|work| !work.metadata.is_deleting());
    let is_any_user_left = works.iter().any(|work| {
        let removal = removal_of(work);
        removal.is_preserved && removal.stake != Stake::Namespace || removal.is_suspended
    });

    let mut departures = Vec::new();
    for work in works {
        let mut removal = removal_of(&work);
        if is_any_user_left
            && removal::decide(&removal).deletes()
            && let Some(object) = work::manifest_of(&work)
        {
            for user in references::possible_users(view, &work, &object, false) {
                // A broken interpreter must not hold up the unjoin, nor cost a copy what it may need.
                let is_left = removal::decide(&removal_of(&user)) == Verdict::Release;
                if is_left && references::is_named_by(view, &user, &object).await.unwrap_or(true) {
                    removal.named_by = render::object_of(&user).map(|id| id.to_string());
                }
            }
        }
        departures.push(Departure { verdict: removal::decide(&removal), work, removal });
    }
    departures
}

/// Deletes the cluster's Works. A Work that stays only for another's sake is marked first, in a step of its own, because
/// once the other has gone nothing shows why it should stay.
pub async fn unjoin(view: &dyn HubView, cluster: &Cluster) -> Changes {
    let departures = departures(view, cluster).await;
    let mut writes = Vec::new();
    for departure in &departures {
        if departure.removal.named_by.is_some() && departure.verdict == Verdict::Release {
            let mut work = Work::clone(&departure.work);
            work.spec.preserve_resources_on_deletion = Some(true);
            writes.push(Write::Work { is_new: false, work: work.into() });
        }
    }
    if writes.is_empty() {
        writes.extend(departures.into_iter().map(|it| deletion(it.work, &it.removal, &it.verdict)));
    }
    // A member looks at a copy that it holds only now and then. This has it let go at once.
    let works = view.works().find(&[index::works::in_namespace(&execution_namespace(name_of(cluster)))]);
    for work in works.into_iter().filter(|work| work.metadata.is_deleting()) {
        if RemovalRecord::of_held(&work.metadata).is_some_and(|record| record.reason != Reason::Unjoin) {
            writes.push(deletion(work, &Removal::new(Reason::Unjoin, Stake::Nothing), &Verdict::Release));
        }
    }
    Changes { writes, ..Default::default() }
}
