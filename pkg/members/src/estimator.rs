//! The scheduler estimator's reads in one member. Quotas and pending pods are listed when asked for, and never watched.

use k8s_openapi::{
    api::{
        apps::v1::{Deployment, ReplicaSet},
        core::v1::{Pod, ResourceQuota},
    },
    apimachinery::pkg::apis::meta::v1::LabelSelector,
    jiff::Timestamp,
};
use keelson_api::keys::label;
use keelson_core::{
    cluster::estimate::{RoomQuestion, room_in_quotas},
    object::{
        ObjectExt,
        meta::{self, MetaExt},
    },
    schedule::descheduling::{UnschedulableQuestion, is_unschedulable},
};
use keelson_runtime::{
    Key,
    api::{self, Api, Detail},
    cache::Selection,
};
use kube::core::Selector;
use serde::Deserialize;
use serde_json::Value;

use crate::{MemberClient, NodePodCache};

const REVISION: &str = "deployment.kubernetes.io/revision";

pub(crate) async fn room(
    member: &MemberClient,
    cache: Option<&NodePodCache>,
    question: &RoomQuestion,
) -> Result<i64, String> {
    let on_nodes = cache.and_then(|cache| cache.room(question)).ok_or("its Nodes and Pods are not being watched")?;
    if on_nodes == 0 || !question.counts_quotas {
        return Ok(on_nodes);
    }
    let selection = Selection { namespace: Some(question.demand.namespace.clone()), ..Default::default() };
    let quotas = list::<ResourceQuota>(member, &selection).await.map_err(|error| error.to_string())?;
    Ok(on_nodes.min(room_in_quotas(&quotas, question)))
}

/// Counts only the pods of the Deployment's current ReplicaSet.
pub(crate) async fn unschedulable_replicas(
    member: &MemberClient,
    UnschedulableQuestion { namespace, name, threshold }: &UnschedulableQuestion,
) -> Result<i32, String> {
    let counting = async {
        let deployment = Api::of::<Deployment>(&member.connection).get(&Key::new(namespace, name)).await?;
        let deployment = deployment.map(|object| object.parse::<Value>()).transpose()?.unwrap_or_default();
        let selector = LabelSelector::deserialize(&deployment["spec"]["selector"]).ok();
        // An agent tells the hub nothing of what the hub doesn't manage.
        let selector = selector.filter(|_| deployment.label(label::MANAGED) == Some("true"));
        let Some(selector) = selector.and_then(|it| Selector::try_from(it).ok()) else { return Ok(0) };

        let is_owned_by =
            |object: &Value, owner: &Value| meta::of(object).controller().is_some_and(|it| it.uid == owner.uid());
        let selection =
            Selection { namespace: Some(namespace.clone()), labels: Some(selector.to_string()), fields: None };
        let sets = list::<ReplicaSet>(member, &selection).await?;
        let is_current =
            |set: &&Value| is_owned_by(set, &deployment) && set.annotation(REVISION) == deployment.annotation(REVISION);
        let Some(current) = sets.iter().find(is_current) else { return Ok(0) };
        let unbound = list::<Pod>(member, &Selection { fields: Some("spec.nodeName=".into()), ..selection }).await?;
        let now = Timestamp::now();
        let stuck = unbound.iter().filter(|pod| is_owned_by(pod, current) && is_unschedulable(pod, *threshold, now));
        Ok(stuck.count().try_into().unwrap_or(i32::MAX))
    };
    counting.await.map_err(|error: api::Error| error.to_string())
}

async fn list<K: kube::Resource<DynamicType = ()>>(
    member: &MemberClient,
    selection: &Selection,
) -> Result<Vec<Value>, api::Error> {
    let objects = Api::of::<K>(&member.connection).list(selection, Detail::Whole).await?;
    Ok(objects.iter().map(|object| object.parse()).collect::<Result<_, _>>()?)
}
