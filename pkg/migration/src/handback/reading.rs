//! Reads a hub, with nothing but GETs. Whatever can't be read is an error, because it might have held a difference.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use k8s_openapi::{
    api::core::v1::Namespace, apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition,
};
use keelson_api::{
    cluster::Cluster,
    config::ResourceInterpreterCustomization,
    keys::annotation,
    policy::{ClusterOverridePolicy, ClusterPropagationPolicy, OverridePolicy, PropagationPolicy},
    strategy::Release,
    work::{ClusterResourceBinding, ResourceBinding, Work},
};
use keelson_core::{
    object::{ObjectExt, ObjectId, meta},
    policy::{annotations, claim::Claim},
    rollout::Rollout,
};
use keelson_runtime::{
    Key,
    api::{Detail, Resource},
    discovery::{Discovery, Lookup},
    server::{RequestError, Server},
};
use keelson_state::{HubView, Settings, Snapshot};
use kube::{CustomResourceExt, api::ListParams};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Error, comparison::is_lazy};

/// What [`compare`](super::compare) needs to know of a hub.
pub struct Reading {
    /// Has the Clusters, policies, interpreter scripts, bindings, Releases and Works. It has no templates, webhooks or catalog, and
    /// default settings, so the stages can't be run on it.
    pub(super) snapshot: Snapshot,
    pub(super) has_own_cluster_crd: bool,
    /// The templates that Lazy policies have claimed.
    pub(super) lazy_claims: Vec<(ObjectId, Claim)>,
}

impl Reading {
    pub async fn read(hub: &Server) -> Result<Self, Error> {
        let mut objects = list::<Cluster, Value>(hub).await?;
        objects.extend(list::<ResourceInterpreterCustomization, _>(hub).await?);
        objects.extend(list::<PropagationPolicy, _>(hub).await?);
        objects.extend(list::<ClusterPropagationPolicy, _>(hub).await?);
        objects.extend(list::<OverridePolicy, _>(hub).await?);
        objects.extend(list::<ClusterOverridePolicy, _>(hub).await?);
        // Namespaces are read only for their limits, and a role from before there were any may not list them.
        match list::<Namespace, Value>(hub).await {
            Err(error) if error.is_forbidden() => {}
            namespaces => objects.extend(namespaces?),
        }
        let snapshot = Snapshot::new(Settings::default(), Arc::default(), &objects, &[])?;
        let has_own_cluster_crd = has_own_cluster_crd(hub).await?;
        // Claims are read before bindings, so that a template which is placed meanwhile is not seen without its binding.
        let lazy_claims = lazy_claims(hub, &snapshot).await?;

        // These are many, and take far less memory in their own types than as JSON values.
        let mut bindings = list::<ResourceBinding, ResourceBinding>(hub).await?;
        bindings.extend(list::<ClusterResourceBinding, _>(hub).await?);
        // Only a policy's release leaves a staged binding without a rollout of its own. An older hub has no such kind.
        let is_in_release = |binding: &ResourceBinding| {
            annotations::rollout_strategy(&binding.metadata).is_some() && Rollout::read(&binding.metadata).is_none()
        };
        if bindings.iter().any(is_in_release) {
            for release in list::<Release, Release>(hub).await? {
                snapshot.releases.insert(&Key::of(&release), release);
            }
        }
        for binding in bindings {
            snapshot.bindings.insert(&Key::of(&binding), binding);
        }
        for work in list::<Work, Work>(hub).await? {
            snapshot.works.insert(&Key::of(&work), work);
        }
        Ok(Self { snapshot, has_own_cluster_crd, lazy_claims })
    }
}

async fn has_own_cluster_crd(hub: &Server) -> Result<bool, RequestError> {
    let crds = hub.objects::<Value>(&Resource::of::<CustomResourceDefinition>(), "");
    let crd = crds.described_as("read the CRD of Clusters").get(Cluster::crd_name()).await?;
    Ok(crd.is_some_and(|crd| crd.annotation(annotation::CRD_DIGEST).is_some()))
}

async fn lazy_claims(hub: &Server, view: &dyn HubView) -> Result<Vec<(ObjectId, Claim)>, Error> {
    let discovery = Discovery::new(hub.connection());
    let mut claims = Vec::new();
    for policy in view.policies().all().iter().filter(|policy| is_lazy(policy)) {
        let claim = &policy.claim;
        let catalog = discovery.fresh(Duration::from_secs(60)).await;
        let catalog = catalog.map_err(|error| hub.error("discover the APIs", error))?;
        let kinds: BTreeSet<_> = policy.selected_kinds().collect();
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

/// Lists the kind `K` in every namespace, as `T`.
async fn list<K: kube::Resource<DynamicType = ()>, T: DeserializeOwned>(hub: &Server) -> Result<Vec<T>, RequestError> {
    hub.objects(&Resource::of::<K>(), "").list(&ListParams::default(), Detail::Whole).await
}
