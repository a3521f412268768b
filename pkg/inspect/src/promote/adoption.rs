//! The writes of a promotion. A write that has already been made is skipped, so an interrupted promotion can be run
//! again.
//!
//! Propagation is paused, by a label on the namespace and a suspension on the policy, until the member's objects are
//! annotated with their templates' UIDs. The manager would otherwise report a conflict.

use std::{collections::BTreeSet, time::Duration};

use keelson_api::keys::{annotation, label};
use keelson_core::{
    object::{Marks, ObjectExt, ObjectId},
    work::copy,
};
use keelson_runtime::{api::Part, patch};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::{Adoptee, Promotion};
use crate::{Error, Reader, error::ErrorContext, reader::key_of};

const POLL_PERIOD: Duration = Duration::from_millis(200);

impl Promotion {
    pub async fn apply(&self, hub: &Reader, member: &Reader) -> Result<(), Error> {
        let mut policy = self.policy.clone();
        policy["spec"]["suspension"] = json!({"dispatching": true});
        let (namespace, rest): (Vec<_>, Vec<_>) = self
            .adoptees
            .iter()
            .partition(|adoptee| adoptee.object.name == policy.namespace() && adoptee.object.namespace.is_empty());
        for adoptee in namespace {
            let mut held = self.mark_promoting(adoptee.template.clone());
            held.set_mark(Marks::Labels, label::SKIP_AUTO_PROPAGATION, "true");
            let stored = ensure(hub, &held).await?;
            if !adoptee.is_adopted {
                self.keep_in_member(hub, &stored).await?;
            }
            mark_for_adoption(member, adoptee, &stored).await?;
            resume_propagation(hub, &stored, json!({"metadata": {"labels": {label::SKIP_AUTO_PROPAGATION: null}}}))
                .await?;
        }
        // The policy is created before the templates, so that no broader policy claims them.
        let policy = ensure(hub, &self.mark_promoting(policy)).await?;
        for adoptee in rest {
            mark_for_adoption(member, adoptee, &ensure(hub, &adoptee.template).await?).await?;
        }
        resume_propagation(hub, &policy, json!({"spec": {"suspension": null}})).await
    }

    /// Annotates the hub's namespace so that deleting it leaves the member's, which holds more than the promoted
    /// objects.
    async fn keep_in_member(&self, hub: &Reader, namespace: &Value) -> Result<(), Error> {
        let others = namespace.annotation(annotation::KEPT_IN).into_iter().flat_map(|clusters| clusters.split(','));
        let clusters = Vec::from_iter(BTreeSet::from_iter(others.chain([self.cluster.as_str()]))).join(",");
        let change = json!({"metadata": {"annotations": {annotation::KEPT_IN: clusters}}});
        patch_object(hub, namespace, &patch::guarded(change, namespace.str_at(&["metadata", "resourceVersion"]))).await
    }

    /// Adds the annotation by which a later run recognises an unfinished promotion.
    fn mark_promoting(&self, mut object: Value) -> Value {
        object.set_mark(Marks::Annotations, annotation::PROMOTING, &self.cluster);
        object
    }

    pub async fn until_adopted(&self, member: &Reader, timeout: Duration) -> Result<(), Error> {
        let started = Instant::now();
        for Adoptee { object, .. } in self.adoptees.iter().filter(|adoptee| !adoptee.is_adopted) {
            while !copy::is_managed(&member.require(object).await?) {
                if started.elapsed() > timeout {
                    let cluster = &self.cluster;
                    let seconds = timeout.as_secs();
                    return Err(Error::Refused(format!(
                        "{object} is on the hub, but is not adopted in {cluster} after {seconds} s; keelson explain says why"
                    )));
                }
                sleep(POLL_PERIOD).await;
            }
        }
        Ok(())
    }
}

async fn ensure(hub: &Reader, object: &Value) -> Result<Value, Error> {
    let id = ObjectId::of(object);
    if let Some(stored) = hub.get(&id).await? {
        return Ok(stored);
    }
    let created = hub.api(&id.gvk)?.create(&id.namespace, object).await.and_then(|object| Ok(object.parse()?));
    created.map_err(|error| {
        Error::Refused(format!("cannot create {id} on the hub: {}", copy::redact(object, &error.to_string())))
    })
}

/// Annotates the member's object with its template's UID, which allows the hub to adopt it.
async fn mark_for_adoption(member: &Reader, adoptee: &Adoptee, template: &Value) -> Result<(), Error> {
    if adoptee.is_adopted {
        return Ok(());
    }
    let mark = json!({"uid": adoptee.running.uid(), "annotations": {annotation::TEMPLATE_UID: template.uid()}});
    patch_object(member, &adoptee.running, &json!({"metadata": mark})).await
}

/// Applies `change` to resume propagation, but only if it was a promotion that paused it.
async fn resume_propagation(hub: &Reader, stored: &Value, mut change: Value) -> Result<(), Error> {
    if stored.annotation(annotation::PROMOTING).is_none() {
        return Ok(());
    }
    change.map_at(&["metadata", "annotations"]).insert(annotation::PROMOTING.into(), Value::Null);
    patch_object(hub, stored, &change).await
}

async fn patch_object(server: &Reader, object: &Value, change: &Value) -> Result<(), Error> {
    let id = ObjectId::of(object);
    let outcome = server.api(&id.gvk)?.patch(&key_of(&id), Part::Main, change).await;
    outcome.map(drop).cannot(|| format!("update {id} in {}", server.name))
}
