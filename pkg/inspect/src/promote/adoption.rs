//! The writes of a promotion. Each is skipped if it has been made.
//!
//! The hub is held back, by a label on the namespace and a suspension on the policy, until the member's objects bear
//! their templates' UIDs. It would otherwise report a conflict.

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
use crate::{Error, Reader, error::Attempt, reader::key_of};

const POLL_PERIOD: Duration = Duration::from_millis(200);

impl Promotion {
    pub async fn carry_out(&self, hub: &Reader, member: &Reader) -> Result<(), Error> {
        let mut policy = self.policy.clone();
        policy["spec"]["suspension"] = json!({"dispatching": true});
        let (namespace, rest): (Vec<_>, Vec<_>) =
            self.adoptees.iter().partition(|it| it.object.name == policy.namespace() && it.object.namespace.is_empty());
        for adoptee in namespace {
            let mut held = self.unfinished(adoptee.template.clone());
            held.set_mark(Marks::Labels, label::SKIP_AUTO_PROPAGATION, "true");
            let stored = ensure(hub, &held).await?;
            if !adoptee.is_adopted {
                self.keep_in_member(hub, &stored).await?;
            }
            offer(member, adoptee, &stored).await?;
            finish(hub, &stored, json!({"metadata": {"labels": {label::SKIP_AUTO_PROPAGATION: null}}})).await?;
        }
        // First, so that no broader policy claims the object.
        let policy = ensure(hub, &self.unfinished(policy)).await?;
        for adoptee in rest {
            offer(member, adoptee, &ensure(hub, &adoptee.template).await?).await?;
        }
        finish(hub, &policy, json!({"spec": {"suspension": null}})).await
    }

    /// The member's namespace holds more than is promoted, and must not go with the hub's.
    async fn keep_in_member(&self, hub: &Reader, namespace: &Value) -> Result<(), Error> {
        let others = namespace.annotation(annotation::KEPT_IN).into_iter().flat_map(|keepers| keepers.split(','));
        let keepers = Vec::from_iter(BTreeSet::from_iter(others.chain([self.cluster.as_str()]))).join(",");
        let change = json!({"metadata": {"annotations": {annotation::KEPT_IN: keepers}}});
        amend(hub, namespace, &patch::guarded(change, namespace.str_at(&["metadata", "resourceVersion"]))).await
    }

    fn unfinished(&self, mut object: Value) -> Value {
        object.set_mark(Marks::Annotations, annotation::PROMOTING, &self.cluster);
        object
    }

    pub async fn until_adopted(&self, member: &Reader, patience: Duration) -> Result<(), Error> {
        let started = Instant::now();
        for Adoptee { object, .. } in self.adoptees.iter().filter(|adoptee| !adoptee.is_adopted) {
            while !copy::is_managed(&member.require(object).await?) {
                if started.elapsed() > patience {
                    let (cluster, seconds) = (&self.cluster, patience.as_secs());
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
    let created = hub.api(&id.gvk)?.create(&id.namespace, object).await.and_then(|it| Ok(it.parse()?));
    created.map_err(|error| {
        Error::Refused(format!("cannot create {id} on the hub: {}", copy::redact(object, &error.to_string())))
    })
}

async fn offer(member: &Reader, adoptee: &Adoptee, template: &Value) -> Result<(), Error> {
    if adoptee.is_adopted {
        return Ok(());
    }
    let mark = json!({"uid": adoptee.running.uid(), "annotations": {annotation::TEMPLATE_UID: template.uid()}});
    amend(member, &adoptee.running, &json!({"metadata": mark})).await
}

/// Lifts what held the hub back, if a promotion put it there.
async fn finish(hub: &Reader, stored: &Value, mut change: Value) -> Result<(), Error> {
    if stored.annotation(annotation::PROMOTING).is_none() {
        return Ok(());
    }
    change.map_at(&["metadata", "annotations"]).insert(annotation::PROMOTING.into(), Value::Null);
    amend(hub, stored, &change).await
}

async fn amend(server: &Reader, object: &Value, change: &Value) -> Result<(), Error> {
    let id = ObjectId::of(object);
    let outcome = server.api(&id.gvk)?.patch(&key_of(&id), Part::Main, change).await;
    outcome.map(drop).cannot(|| format!("update {id} in {}", server.name))
}
