//! Reads a hub, with nothing but GETs. Whatever can't be read is an error, because it might have held a difference.

use std::{
    collections::{BTreeSet, HashSet},
    time::Duration,
};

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
    api::{Detail, Resource},
    discovery::{Discovery, Lookup},
    server::{RequestError, Server},
};
use kube::{CustomResourceExt, api::ListParams};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Error, comparison::is_lazy};

/// A hub's objects. A cluster-scoped policy or binding is held in the type of its namespaced counterpart.
#[derive(Default)]
pub struct Snapshot {
    pub(super) clusters: BTreeSet<String>,
    pub(super) has_own_cluster_crd: bool,
    pub(super) policies: Vec<Policy>,
    pub(super) overrides: Vec<OverridePolicy>,
    pub(super) bindings: Vec<ResourceBinding>,
    pub(super) works: Vec<Work>,
    /// The templates that Lazy policies have claimed.
    pub(super) lazy_claims: Vec<(ObjectId, Claim)>,
    /// The kinds that have a Retain script, which Karmada runs too.
    pub(super) scripted_retention: HashSet<Gvk>,
}

impl Snapshot {
    pub async fn read(hub: &Server) -> Result<Self, Error> {
        let clusters: Vec<Value> = list::<Cluster, _>(hub).await?;
        let customizations: Vec<Value> = list::<ResourceInterpreterCustomization, _>(hub).await?;
        let specs = customizations.iter().map(|customization| &customization["spec"]);
        let with_retain_script = specs.filter(|spec| spec["customizations"]["retention"].is_object());
        let policies = list_both_scopes::<PropagationPolicy, ClusterPropagationPolicy>(hub).await?;
        let policies: Vec<_> = policies.into_iter().map(Policy::new).collect();
        Ok(Self {
            clusters: clusters.iter().map(|cluster| cluster.name().into()).collect(),
            has_own_cluster_crd: has_own_cluster_crd(hub).await?,
            scripted_retention: with_retain_script.map(|spec| spec["target"].gvk()).collect(),
            lazy_claims: lazy_claims(hub, &policies).await?,
            overrides: list_both_scopes::<OverridePolicy, ClusterOverridePolicy>(hub).await?,
            bindings: list_both_scopes::<ResourceBinding, ClusterResourceBinding>(hub).await?,
            works: list::<Work, _>(hub).await?,
            policies,
        })
    }
}

async fn has_own_cluster_crd(hub: &Server) -> Result<bool, RequestError> {
    let crds = hub.objects::<Value>(&Resource::of::<CustomResourceDefinition>(), "");
    let crd = crds.described_as("read the CRD of Clusters").get(Cluster::crd_name()).await?;
    Ok(crd.is_some_and(|crd| crd.annotation(annotation::CRD_DIGEST).is_some()))
}

async fn lazy_claims(hub: &Server, policies: &[Policy]) -> Result<Vec<(ObjectId, Claim)>, Error> {
    let discovery = Discovery::new(hub.connection());
    let mut claims = Vec::new();
    for Policy { claim, spec, .. } in policies.iter().filter(|policy| is_lazy(policy)) {
        let catalog = discovery.fresh(Duration::from_secs(60)).await;
        let catalog = catalog.map_err(|error| hub.error("discover the APIs", error))?;
        let selectors = spec.resource_selectors.iter();
        let kinds: BTreeSet<_> = selectors.map(|selector| Gvk::new(&selector.api_version, &selector.kind)).collect();
        for gvk in kinds {
            let resource = match catalog.lookup(&gvk.api_version, &gvk.kind) {
                Lookup::Served(served) => &served.resource,
                Lookup::Unknown => return Err(Error::DiscoveryFailed(gvk)),
                Lookup::NotServed => continue,
            };
            let claimed = ListParams::default().labels(&format!("{}={}", claim.id_label(), claim.id));
            // Only metadata is read, because a template may be a Secret.
            for template in hub.objects::<Value>(resource, "").list(&claimed, Detail::Metadata).await? {
                if Claim::read(&meta::of(&template)).as_ref() == Some(claim) {
                    claims.push((ObjectId { gvk: gvk.clone(), ..ObjectId::of(&template) }, claim.clone()));
                }
            }
        }
    }
    Ok(claims)
}

/// Lists a namespaced kind and its cluster-scoped counterpart, both as the namespaced type.
async fn list_both_scopes<Namespaced, ClusterScoped>(hub: &Server) -> Result<Vec<Namespaced>, RequestError>
where
    Namespaced: kube::Resource<DynamicType = ()> + DeserializeOwned,
    ClusterScoped: kube::Resource<DynamicType = ()>,
{
    let mut objects = list::<Namespaced, _>(hub).await?;
    objects.extend(list::<ClusterScoped, _>(hub).await?);
    Ok(objects)
}

/// Lists the kind `K` in every namespace, as `T`.
async fn list<K: kube::Resource<DynamicType = ()>, T: DeserializeOwned>(hub: &Server) -> Result<Vec<T>, RequestError> {
    hub.objects(&Resource::of::<K>(), "").list(&ListParams::default(), Detail::Whole).await
}
