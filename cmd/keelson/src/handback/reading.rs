//! Reads a hub, with nothing but GETs. Whatever can't be read is an error: it might have held a difference.

use std::{collections::BTreeSet, time::Duration};

use anyhow::{Context, bail};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use keelson_api::{
    cluster::Cluster,
    config::ResourceInterpreterCustomization,
    keys::annotation,
    policy::{ClusterOverridePolicy, ClusterPropagationPolicy, OverridePolicy, PropagationPolicy},
    work::{ClusterResourceBinding, ResourceBinding, Work},
};
use keelson_core::{
    object::{Gvk, ObjectExt, ObjectId, meta},
    policy::claim::{Claim, Policy},
};
use keelson_runtime::{
    Key,
    api::{self, Api, Detail, Resource},
    cache::Selection,
    client::Connection,
    discovery::{Discovery, Lookup},
};
use kube::Resource as _;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::judgement::{Snapshot, is_lazy};

pub(super) async fn snapshot(hub: &Connection) -> anyhow::Result<Snapshot> {
    let clusters: Vec<Value> = all::<Cluster, _>(hub).await?;
    let customizations: Vec<Value> = all::<ResourceInterpreterCustomization, _>(hub).await?;
    let retaining =
        customizations.iter().map(|it| &it["spec"]).filter(|it| it["customizations"]["retention"].is_object());
    let policies = both::<PropagationPolicy, ClusterPropagationPolicy>(hub).await?;
    let policies: Vec<_> = policies.into_iter().map(Policy::new).collect();
    Ok(Snapshot {
        clusters: clusters.iter().map(|cluster| cluster.name().into()).collect(),
        has_own_cluster_crd: has_own_cluster_crd(hub).await.context("cannot read the CRD of Clusters")?,
        scripted_retention: retaining.map(|spec| spec["target"].gvk()).collect(),
        lazy_claims: lazy_claims(hub, &policies).await?,
        overrides: both::<OverridePolicy, ClusterOverridePolicy>(hub).await?,
        bindings: both::<ResourceBinding, ClusterResourceBinding>(hub).await?,
        works: all::<Work, _>(hub).await?,
        policies,
    })
}

async fn has_own_cluster_crd(hub: &Connection) -> Result<bool, api::Error> {
    let key = Key::new("", &format!("{}.{}", Cluster::plural(&()), Cluster::group(&())));
    let crd = Api::of::<CustomResourceDefinition>(hub).get(&key).await?.map(|crd| crd.parse::<Value>()).transpose()?;
    Ok(crd.is_some_and(|crd| crd.annotation(annotation::CRD_DIGEST).is_some()))
}

async fn lazy_claims(hub: &Connection, policies: &[Policy]) -> anyhow::Result<Vec<(ObjectId, Claim)>> {
    let (discovery, mut claims) = (Discovery::new(hub), Vec::new());
    for Policy { claim, spec, .. } in policies.iter().filter(|policy| is_lazy(policy)) {
        let catalog = discovery.fresh(Duration::from_secs(60)).await.context("cannot discover the hub's kinds")?;
        let kinds: BTreeSet<_> = spec.resource_selectors.iter().map(|it| Gvk::new(&it.api_version, &it.kind)).collect();
        for gvk in kinds {
            let resource = match catalog.lookup(&gvk.api_version, &gvk.kind) {
                Lookup::Served(served) => &served.resource,
                Lookup::Unknown => bail!("the hub cannot say whether it serves {gvk}"),
                Lookup::NotServed => continue,
            };
            let claimed =
                Selection { labels: Some(format!("{}={}", claim.id_label(), claim.id)), ..Default::default() };
            // A template may be a Secret, whose values are none of this command's business.
            for template in list::<Value>(hub, resource, &claimed, Detail::Metadata).await? {
                if Claim::read(&meta::of(&template)).as_ref() == Some(claim) {
                    claims.push((ObjectId { gvk: gvk.clone(), ..ObjectId::of(&template) }, claim.clone()));
                }
            }
        }
    }
    Ok(claims)
}

async fn both<Namespaced, Twin>(hub: &Connection) -> anyhow::Result<Vec<Namespaced>>
where
    Namespaced: kube::Resource<DynamicType = ()> + DeserializeOwned,
    Twin: kube::Resource<DynamicType = ()>,
{
    let mut objects = all::<Namespaced, _>(hub).await?;
    objects.extend(all::<Twin, _>(hub).await?);
    Ok(objects)
}

async fn all<K: kube::Resource<DynamicType = ()>, T: DeserializeOwned>(hub: &Connection) -> anyhow::Result<Vec<T>> {
    list(hub, &Resource::of::<K>(), &Selection::default(), Detail::Whole).await
}

async fn list<T: DeserializeOwned>(
    hub: &Connection,
    resource: &Resource,
    selection: &Selection,
    detail: Detail,
) -> anyhow::Result<Vec<T>> {
    let objects = Api::new(hub, resource.clone()).list(selection, detail).await;
    let parsed = objects.and_then(|objects| objects.into_iter().map(|object| Ok(object.parse()?)).collect());
    parsed.with_context(|| format!("cannot list {} at {}", resource.plural, hub.url()))
}
